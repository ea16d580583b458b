#include "support/json_reader.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

using Json = nlohmann::json;

constexpr size_t kDeepestNesting = 32;

struct EditedText : rapidjson::StringStream {
  using rapidjson::StringStream::StringStream;
};

/// RapidJSON's hook for what may lie between two tokens. It knows C's comments itself; we add # and no-break spaces.
void SkipWhitespace(EditedText& text) {
  for (const char* before = nullptr; std::exchange(before, text.src_) != text.src_;) {
    text.src_ += text.Peek() == '#' ? std::strcspn(text.src_, "\n") : std::strspn(text.src_, " \t\r\n");
    if (std::strncmp(text.src_, "\u00a0", 2) == 0) text.src_ += 2;
  }
}

/// Builds the document from the reader's events, whose names are RapidJSON's.
class DocumentBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DocumentBuilder> {
 public:
  DocumentBuilder(Json& root, const std::string& origin) : next_(&root), origin_(origin) {}

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, size_t size, bool /*copy*/) { return add(std::string_view(text, size)); }
  bool StartObject() { return open(Json::object()); }
  bool StartArray() { return open(Json::array()); }
  bool EndObject(size_t /*members*/) { return close(); }
  bool EndArray(size_t /*items*/) { return close(); }

  /// RapidJSON's own conversion may be wrong in the last bit.
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    Json number = Json::parse(text, text + size, nullptr, false);
    return !number.is_discarded() && add(std::move(number));
  }

  bool Key(const char* text, size_t size, bool /*copy*/) {
    const auto [member, is_new] = open_.back()->emplace(std::string(text, size), nullptr);
    if (!is_new) refuse("{} has the key \"{}\" twice; keep one", origin_, printable(member.key()));
    next_ = &*member;
    return true;
  }

 private:
  bool add(Json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() > kDeepestNesting) refuse("{} nests deeper than {} levels", origin_, kDeepestNesting);
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;  ///< where a value goes
  std::vector<Json*> open_;
  const std::string& origin_;
};

}  // namespace

Json read_json(const std::string& text, const std::string& origin) {
  constexpr unsigned kFlags =
      rapidjson::kParseCommentsFlag | rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNumbersAsStringsFlag;
  Json root;
  DocumentBuilder builder(root, origin);
  EditedText stream(text.c_str());
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (!result.IsError()) return root;

  const std::string_view read = std::string_view(text).substr(0, result.Offset());
  const bool is_huge_number = result.Code() == rapidjson::kParseErrorTermination;
  const bool has_curly_quotes = text.find("\u201c") != std::string::npos;
  refuse("{} is cut short or is not JSON, at line {}, column {}, before \"{}\": {}{}", origin,
         std::ranges::count(read, '\n') + 1, read.size() - (read.rfind('\n') + 1) + 1,
         printable(trim(std::string_view(text).substr(read.size())), 16),
         rapidjson::GetParseError_En(is_huge_number ? rapidjson::kParseErrorNumberTooBig : result.Code()),
         has_curly_quotes ? " Replace its curly quotes with straight ones." : "");
}

}  // namespace systola
