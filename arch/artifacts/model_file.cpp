#include "arch/artifacts/model_file.h"

#include "arch/architecture_file.h"
#include "support/error.h"
#include "support/json.h"

namespace systola {
namespace {

constexpr int64_t kLargestNumber = int64_t{1} << 32;

std::string print_region(const Region& region) {
  return fmt::format(R"({{"name":{},"base":{},"size":{}}})", json_quote(region.name), region.base, region.size);
}

std::string print_constants(const ConstantsEntry& entry) {
  return fmt::format(R"({{"file_name":{},"base":{},"size":{}}})", json_quote(entry.file_name), entry.base, entry.size);
}

/// Constants and regions differ only in what their name is called.
template <typename Entry>
std::vector<Entry> entries_from_json(const JsonValue& list, const std::string& name_key) {
  std::vector<Entry> entries;
  for (const JsonValue& item : list.items()) {
    item.allow_only({name_key, "base", "size"});
    entries.push_back(
        {item[name_key].text(), item["base"].integer(0, kLargestNumber), item["size"].integer(0, kLargestNumber)});
  }
  return entries;
}

}  // namespace

std::string print_model_file(const ModelFile& file) {
  std::string arch = print_architecture(file.arch);
  std::erase_if(arch, [](char letter) { return letter == ' ' || letter == '\n'; });
  return fmt::format(R"({{"name":{},"prog":{{"file_name":{},"size":{}}},"consts":{},"inputs":{},"outputs":{},)"
                     R"("arch":{},"load_consts_to_local":{}{}}})",
                     json_quote(file.name), json_quote(file.program_file_name), file.program_size_bytes,
                     json_array(file.constants, print_constants), json_array(file.inputs, print_region),
                     json_array(file.outputs, print_region), arch, file.load_consts_to_local,
                     file.programs > 1 ? fmt::format(R"(,"programs":{})", file.programs) : "");
}

ModelFile parse_model_file(std::string_view text, const std::string& origin) {
  const JsonValue root = JsonValue::parse(text, origin);
  if (root.has("array_size") || root.has("checksums")) root.reject("is not a compiled model; name the .tmodel");
  root.allow_only({"name", "prog", "consts", "inputs", "outputs", "arch", "load_consts_to_local", "programs"});
  const JsonValue program = root["prog"];
  program.allow_only({"file_name", "size"});

  ModelFile file;
  file.name = root["name"].text();
  file.program_file_name = program["file_name"].text();
  file.program_size_bytes = program["size"].integer(0, kLargestNumber);
  file.constants = entries_from_json<ConstantsEntry>(root["consts"], "file_name");
  file.inputs = entries_from_json<Region>(root["inputs"], "name");
  file.outputs = entries_from_json<Region>(root["outputs"], "name");
  file.arch = architecture_from_json(root["arch"]);
  file.load_consts_to_local = root.has("load_consts_to_local") && root["load_consts_to_local"].boolean();
  if (root.has("programs")) file.programs = static_cast<int>(root["programs"].integer(1, 1 << 30));
  return file;
}

}  // namespace systola
