#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace systola::tensorflow_import {

/// Thrown for bytes that are no protobuf message.
struct Malformed {};

/// A protobuf message whose fields are read by number. The few that a frozen graph needs do not warrant generated code.
class Message {
 public:
  using Encoding = google::protobuf::UnknownField::Type;

  explicit Message(std::string_view bytes);

  bool has(int number) const;

  /// Every string, or inner message, of a repeated field. They last as long as this message.
  std::vector<std::string_view> strings(int number) const;
  /// The bits of every number of a repeated field, packed or not.
  std::vector<uint64_t> numbers(int number, Encoding encoding = Encoding::TYPE_VARINT) const;

  // A single field, which is empty or zero where it is left out.
  std::string_view string(int number) const;
  int64_t integer(int number) const;
  Message message(int number) const { return Message(string(number)); }

 private:
  std::vector<const google::protobuf::UnknownField*> find(int number) const;

  google::protobuf::UnknownFieldSet fields_;
};

}  // namespace systola::tensorflow_import
