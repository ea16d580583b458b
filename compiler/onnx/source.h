#pragma once

// An ONNX model, or a TensorFlow graph, as plain data. Only the files that fill it know protobuf.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/tensor.h"

namespace systola::onnx_import {

/// The limits on a model, far above real use.
inline constexpr int64_t kMaxNodes = 500'000;
inline constexpr int kMaxNesting = 24;  ///< of functions and branches
inline constexpr int64_t kNewestOpset = 29;

struct Operator;
struct SourceGraph;

/// Decodes on demand, so that weights which no output needs are neither judged nor copied.
using StoredTensor = std::function<Tensor()>;

/// In a function's body: whatever the call gives for one of the function's attributes.
struct AttributeReference {
  std::string name;
};

/// The monostate stands for the kinds that no supported operator has.
using Attribute =
    std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                 std::vector<std::string>, StoredTensor, std::shared_ptr<const SourceGraph>, AttributeReference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct SourceNode {
  std::string name;                 ///< its first output's, where the model gives none
  std::string type;                 ///< such as "Conv", or outside the default domain "com.microsoft.Gelu"
  std::vector<std::string> inputs;  ///< an empty name is an input left out
  std::vector<std::string> outputs;
  std::vector<std::string> captures;  ///< what its subgraphs read from outside
  Attributes attributes;
};

struct SourceDimension {
  std::optional<int64_t> size;
  std::string symbol;
};

/// An input or output, as the model declares it.
struct SourcePort {
  std::string name;
  int element_code = 0;  ///< 0 for anything but a tensor
  std::optional<std::vector<SourceDimension>> shape;
};

struct SourceGraph {
  std::vector<SourcePort> inputs;  ///< without those that are initializers
  std::vector<SourcePort> outputs;
  std::map<std::string, StoredTensor> initializers;
  std::vector<SourceNode> nodes;
};

struct SourceFunction {
  SourceGraph body;
  int64_t opset = 0;
  std::vector<std::string> attribute_names;
  Attributes defaults;
};

struct SourceModel {
  int64_t opset = 0;  ///< of the default domain
  SourceGraph graph;
  std::map<std::string, SourceFunction> functions;                    ///< by the type of the nodes that call them
  std::shared_ptr<void> storage;                                      ///< what the stored tensors read
  const Operator* (*find_operator)(std::string_view type) = nullptr;  ///< in the table of the model's format
  bool keeps_unread_inputs = true;
  std::vector<std::string> class_names;
};

SourceModel read_source(const std::filesystem::path& path);
SourceModel parse_source(std::string_view bytes);

std::vector<std::string> names_of(const std::vector<SourcePort>& ports);

/// Refuses ONNX's types that we cannot hold, such as strings and 8-bit floats.
ElementType element_type_of(int64_t code);

}  // namespace systola::onnx_import
