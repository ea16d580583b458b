#include "graph/graph_json.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "graph/fields.h"
#include "support/error.h"

namespace systola {
namespace {

using Json = nlohmann::json;

/// The form itself nests eight deep.
constexpr int kMaxDepth = 16;

template <typename T>
constexpr bool is_list = requires(T list) {
  list.emplace_back();
};

template <typename Field>
Json encode(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return std::string(enumerator_name(field));
  } else if constexpr (std::is_floating_point_v<Field>) {
    // JSON has no numbers for these.
    return std::isfinite(field) ? Json(field) : Json(std::isnan(field) ? "nan" : fmt::format("{}", field));
  } else if constexpr (std::is_integral_v<Field> || std::is_same_v<Field, std::string>) {
    return field;
  } else if constexpr (is_list<Field>) {
    Json list = Json::array();
    for (const auto& entry : field) list.push_back(encode(entry));
    return list;
  } else {
    Json object = Json::object();
    for_each_field(field, [&](const char* name, const auto& part) { object[name] = encode(part); });
    return object;
  }
}

size_t position_of(const Json& json, std::span<const std::string_view> names) {
  const auto name = json.get<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("'{}' is unknown to this version of Systola", name);
  return found - names.begin();
}

float decode_float(const Json& json) {
  if (json.is_string()) {
    constexpr auto names = std::to_array<std::string_view>({"inf", "-inf", "nan"});
    return std::array{INFINITY, -INFINITY, NAN}[position_of(json, names)];
  }
  const auto value = json.get<double>();
  if (std::abs(value) > std::numeric_limits<float>::max()) refuse("{} is too large for float32", value);
  return static_cast<float>(value);
}

const Json::array_t& entries(const Json& json) { return json.get_ref<const Json::array_t&>(); }

template <typename Field>
void decode(const Json& json, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    field = static_cast<Field>(position_of(json, enumerator_names(field)));
  } else if constexpr (std::is_floating_point_v<Field>) {
    field = decode_float(json);
  } else if constexpr (std::is_same_v<Field, bool> || std::is_same_v<Field, std::string>) {
    field = json.get<Field>();
  } else if constexpr (std::is_integral_v<Field>) {
    if (!json.is_number_integer() || !std::in_range<Field>(json.get<int64_t>())) refuse("an integer is malformed");
    field = json.get<Field>();
  } else if constexpr (is_list<Field>) {
    for (const Json& entry : entries(json)) decode(entry, field.emplace_back());
  } else {
    for_each_field(field, [&](const char* name, auto& part) { decode(json.at(name), part); });
  }
}

template <size_t Index = 0>
Operation operation_of_kind(size_t kind) {
  if constexpr (Index + 1 < std::variant_size_v<Operation>) {
    if (kind != Index) return operation_of_kind<Index + 1>(kind);
  }
  return Operation(std::in_place_index<Index>);
}

ElementType decode_element(const Json& json) {
  using enum ElementType;
  for (const ElementType type : {Float32, Uint8, Int8, Uint16, Int16, Int32, Int64, Bool, Float16, Float64, Uint32,
                                 Uint64, Uint4, Int4, Uint2, Int2}) {
    if (json == to_string(type)) return type;
  }
  refuse("the element type '{}' is unknown", json.get<std::string>());
}

constexpr size_t kDigitsOfAFloat = 8;

/// A table of embeddings has millions of numbers, so a long list is one string, with the bits of each in hexadecimal.
Json encode_floats(const std::vector<float>& floats) {
  constexpr size_t kLongestList = 1024;
  if (floats.size() <= kLongestList) return encode(floats);
  std::string digits(kDigitsOfAFloat * floats.size(), '0');
  char* next = digits.data();
  for (const float value : floats) next = fmt::format_to(next, "{:08x}", std::bit_cast<uint32_t>(value));
  return digits;
}

void decode_floats(const Json& json, std::vector<float>& floats) {
  if (!json.is_string()) return decode(json, floats);
  const auto& digits = json.get_ref<const std::string&>();
  floats.reserve(digits.size() / kDigitsOfAFloat);
  for (size_t first = 0; first < digits.size(); first += kDigitsOfAFloat) {
    const char* start = digits.data() + first;
    uint32_t bits = 0;
    const char* end = std::from_chars(start, start + std::min(kDigitsOfAFloat, digits.size() - first), bits, 16).ptr;
    if (std::cmp_not_equal(end - start, kDigitsOfAFloat)) refuse("a constant's digits are damaged");
    floats.push_back(std::bit_cast<float>(bits));
  }
}

Json encode_value(const Value& value) {
  const auto& [name, element, shape] = value.type;
  Json json = {{"name", name}, {"element", to_string(element)}, {"shape", encode(shape)}};
  if (value.constant) {
    json["data"] = is_floating(element) ? encode_floats(value.constant->floats) : encode(value.constant->integers);
  }
  return json;
}

Value decode_value(const Json& json) {
  Value value{{json.at("name").get<std::string>(), decode_element(json.at("element")), {}}, nullptr};
  decode(json.at("shape"), value.type.shape);
  if (json.contains("data")) {
    Tensor tensor{value.type.element, value.type.shape, {}, {}};
    is_floating(tensor.element) ? decode_floats(json["data"], tensor.floats) : decode(json["data"], tensor.integers);
    value.constant = std::make_shared<const Tensor>(std::move(tensor));
  }
  return value;
}

Json encode_node(const Node& node) {
  return {{"name", node.name},
          {"origin", node.origin},
          {"operation", std::string(kOperationKinds[node.operation.index()])},
          {"fields", std::visit([](const auto& op) { return encode(op); }, node.operation)},
          {"inputs", encode(node.inputs)},
          {"result", node.result}};
}

Node decode_node(const Json& json) {
  Node node{json.at("name").get<std::string>(),
            json.at("origin").get<std::string>(),
            operation_of_kind(position_of(json.at("operation"), kOperationKinds)),
            {},
            0};
  std::visit([&](auto& op) { decode(json.at("fields"), op); }, node.operation);
  decode(json.at("inputs"), node.inputs);
  decode(json.at("result"), node.result);
  return node;
}

Graph decode_graph(const std::string& text) {
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    if (depth > kMaxDepth) refuse("they nest more than {} deep", kMaxDepth);
    return true;
  });
  Graph graph;
  for (const Json& value : entries(json.at("values"))) graph.values.push_back(decode_value(value));
  for (const Json& node : entries(json.at("nodes"))) graph.nodes.push_back(decode_node(node));
  decode(json.at("inputs"), graph.inputs);
  decode(json.at("outputs"), graph.outputs);
  verify_graph(graph);
  return graph;
}

[[noreturn]] void refuse_damaged(const std::exception& cause) {
  refuse("the host operators in the .tmeta cannot be read ({}); compile the model again", cause.what());
}

}  // namespace

std::string graph_to_json(const Graph& graph) {
  Json json = {{"values", Json::array()},
               {"nodes", Json::array()},
               {"inputs", encode(graph.inputs)},
               {"outputs", encode(graph.outputs)}};
  for (const Value& value : graph.values) json["values"].push_back(encode_value(value));
  for (const Node& node : graph.nodes) json["nodes"].push_back(encode_node(node));
  return json.dump();
}

Graph graph_from_json(const std::string& text) {
  try {
    return decode_graph(text);
  } catch (const Json::exception& error) {
    refuse_damaged(error);
  } catch (const UserError& error) {
    refuse_damaged(error);
  } catch (const InternalError& error) {  // from the verifier: here the file is at fault
    refuse_damaged(error);
  }
}

}  // namespace systola
