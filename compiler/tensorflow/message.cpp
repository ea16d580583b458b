#include "compiler/tensorflow/message.h"

#include <google/protobuf/io/coded_stream.h>

#include <climits>

namespace systola::tensorflow_import {
namespace {

using google::protobuf::UnknownField;

void append_packed(const std::string& bytes, Message::Encoding encoding, std::vector<uint64_t>& numbers) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  while (!stream.ExpectAtEnd()) {
    uint32_t narrow = 0;
    uint64_t wide = 0;
    const bool read = encoding == UnknownField::TYPE_FIXED32   ? stream.ReadLittleEndian32(&narrow)
                      : encoding == UnknownField::TYPE_FIXED64 ? stream.ReadLittleEndian64(&wide)
                                                               : stream.ReadVarint64(&wide);
    if (!read) throw Malformed{};
    numbers.push_back(wide | narrow);
  }
}

}  // namespace

Message::Message(std::string_view bytes) {
  if (bytes.size() > INT_MAX || !fields_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Malformed{};
}

std::vector<const UnknownField*> Message::find(int number) const {
  std::vector<const UnknownField*> found;
  for (int i = 0; i < fields_.field_count(); ++i) {
    if (fields_.field(i).number() == number) found.push_back(&fields_.field(i));
  }
  return found;
}

bool Message::has(int number) const { return !find(number).empty(); }

std::vector<std::string_view> Message::strings(int number) const {
  std::vector<std::string_view> values;
  for (const UnknownField* field : find(number)) {
    if (field->type() != UnknownField::TYPE_LENGTH_DELIMITED) throw Malformed{};
    values.emplace_back(field->length_delimited());
  }
  return values;
}

std::vector<uint64_t> Message::numbers(int number, Encoding encoding) const {
  std::vector<uint64_t> values;
  for (const UnknownField* field : find(number)) {
    if (field->type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      append_packed(field->length_delimited(), encoding, values);
      continue;
    }
    if (field->type() != encoding) throw Malformed{};
    values.push_back(encoding == UnknownField::TYPE_FIXED32   ? field->fixed32()
                     : encoding == UnknownField::TYPE_FIXED64 ? field->fixed64()
                                                              : field->varint());
  }
  return values;
}

std::string_view Message::string(int number) const {
  const std::vector<std::string_view> values = strings(number);
  return values.empty() ? "" : values.back();
}

int64_t Message::integer(int number) const {
  const std::vector<uint64_t> values = numbers(number);
  return values.empty() ? 0 : static_cast<int64_t>(values.back());
}

}  // namespace systola::tensorflow_import
