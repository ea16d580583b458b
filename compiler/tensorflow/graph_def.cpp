#include "compiler/tensorflow/graph_def.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <set>

#include "compiler/onnx/weights.h"
#include "compiler/tensorflow/conditions.h"
#include "compiler/tensorflow/message.h"
#include "compiler/tensorflow/operations.h"
#include "support/error.h"
#include "support/escape.h"

namespace systola::tensorflow_import {
namespace {

using namespace onnx_import;
using Encoding = Message::Encoding;
using OnnxTensor = onnx::TensorProto;

// The numbers of the fields that we read, from TensorFlow's graph.proto and the files that it imports.
enum GraphField : uint8_t { kGraphNode = 1, kGraphVersions = 4 };
enum VersionField : uint8_t { kProducer = 1 };
enum NodeField : uint8_t { kNodeName = 1, kNodeOp = 2, kNodeInput = 3, kNodeAttribute = 5 };
enum EntryField : uint8_t { kKey = 1, kValue = 2 };
enum AttributeField : uint8_t { kList = 1, kString, kInteger, kReal, kBool, kType, kShape, kTensor };
enum ShapeField : uint8_t { kDimension = 2, kUnknownRank = 3 };
enum DimensionField : uint8_t { kSize = 1 };
enum TensorField : uint8_t { kTensorType = 1, kTensorShape = 2, kContent = 4 };

/// Up to this version of the format, a Placeholder with no axes has an unknown shape.
constexpr int64_t kLastWithoutScalarInputs = 21;

/// One of TensorFlow's element types.
struct Element {
  int64_t code = 0;
  int onnx_code = 0;
  int size_bytes = 0;
  int field = 0;  ///< of a tensor, which lists the values if they are not its content
  Encoding encoding = Encoding::TYPE_VARINT;
};

constexpr auto kElements = std::to_array<Element>({
    {1, OnnxTensor::FLOAT, 4, 5, Encoding::TYPE_FIXED32},
    {2, OnnxTensor::DOUBLE, 8, 6, Encoding::TYPE_FIXED64},
    {3, OnnxTensor::INT32, 4, 7},
    {4, OnnxTensor::UINT8, 1, 7},
    {5, OnnxTensor::INT16, 2, 7},
    {6, OnnxTensor::INT8, 1, 7},
    {7, OnnxTensor::STRING, 1},
    {8, OnnxTensor::COMPLEX64, 1},
    {9, OnnxTensor::INT64, 8, 10},
    {10, OnnxTensor::BOOL, 1, 11},
    {14, OnnxTensor::BFLOAT16, 2, 13},
    {17, OnnxTensor::UINT16, 2, 7},
    {19, OnnxTensor::FLOAT16, 2, 13},
    {22, OnnxTensor::UINT32, 4, 16},
    {23, OnnxTensor::UINT64, 8, 17},
});

/// Any other type is ONNX's undefined one, which is refused where it is used.
Element element_of(int64_t code) {
  const auto* found = std::ranges::find(kElements, code, &Element::code);
  return found != kElements.end() ? *found : Element{code, OnnxTensor::UNDEFINED, 1};
}

Shape read_shape(const Message& shape) {
  Shape sizes;
  for (const std::string_view dimension : shape.strings(kDimension)) sizes.push_back(Message(dimension).integer(kSize));
  return sizes;
}

/// The values that a tensor stores, as a list. They may be fewer than its shape holds.
StoredTensor read_values(const Message& tensor, const std::string& name) {
  const Element element = element_of(tensor.integer(kTensorType));
  const auto proto = std::make_shared<OnnxTensor>();
  std::string& bytes = *proto->mutable_raw_data();
  bytes = tensor.string(kContent);
  const bool listed = bytes.empty();
  for (const uint64_t bits : listed ? tensor.numbers(element.field, element.encoding) : std::vector<uint64_t>{}) {
    bytes.append(std::bit_cast<std::array<char, sizeof bits>>(bits).data(), element.size_bytes);
  }
  proto->set_name(name);
  proto->set_data_type(element.onnx_code);
  for (const int64_t size :
       listed ? Shape{std::ssize(bytes) / element.size_bytes} : read_shape(tensor.message(kTensorShape))) {
    proto->add_dims(size);
  }
  return [proto] { return decode_tensor(*proto, std::nullopt); };
}

Attribute read_attribute(const Message& value) {
  if (value.has(kString)) return escaped(value.string(kString));
  if (value.has(kInteger)) return value.integer(kInteger);
  if (value.has(kBool)) return value.integer(kBool);
  if (value.has(kType)) return int64_t{element_of(value.integer(kType)).onnx_code};
  if (const auto bits = value.numbers(kReal, Encoding::TYPE_FIXED32); !bits.empty()) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits.back()));
  }
  if (!value.has(kList)) return {};
  const std::vector<uint64_t> list = value.message(kList).numbers(kInteger);
  return Shape(list.begin(), list.end());
}

/// Attributes that restate the inputs' types or number, or that only advise TensorFlow's own runtime.
bool is_redundant(std::string_view name) {
  static const std::set<std::string_view> names = {"N",
                                                   "U",
                                                   "SrcT",
                                                   "Index",
                                                   "dtype",
                                                   "use_cudnn_on_gpu",
                                                   "grad_a",
                                                   "grad_b",
                                                   "grad_x",
                                                   "grad_y",
                                                   "incompatible_shape_error",
                                                   "validate_indices",
                                                   "bad_indices_policy"};
  return name.starts_with('_') || name.starts_with('T') || names.contains(name);
}

class Reader {
 public:
  SourceModel read(const Message& graph) {
    const std::vector<std::string_view> nodes = graph.strings(kGraphNode);
    scalars_are_unknown_ = graph.message(kGraphVersions).integer(kProducer) <= kLastWithoutScalarInputs;
    for (const std::string_view bytes : nodes) read_node(Message(bytes));
    const std::set<std::string> unread = unread_nodes();
    resolve_conditions(graph_.nodes);
    for (SourceNode& node : graph_.nodes) {
      node.captures.clear();
      if (!unread.contains(node.name)) continue;
      for (const std::string& name : node.outputs) graph_.outputs.push_back({name});
    }
    return {
        .opset = kOnnxOpset, .graph = std::move(graph_), .find_operator = find_operation, .keeps_unread_inputs = false};
  }

 private:
  void read_node(const Message& proto) {
    SourceNode node{escaped(proto.string(kNodeName)), escaped(proto.string(kNodeOp))};
    if (node.name.empty() || node.type.empty()) throw Malformed{};
    SourcePort port{node.name};
    for (const std::string_view bytes : proto.strings(kNodeAttribute)) {
      const Message entry(bytes);
      const std::string key = escaped(entry.string(kKey));
      const Message value = entry.message(kValue);
      if (key == "dtype") port.element_code = element_of(value.integer(kType)).onnx_code;
      if (key == "shape") port.shape = declared_shape(value.message(kShape));
      if (value.has(kTensor)) {
        const Message tensor = value.message(kTensor);
        node.attributes[key] = read_values(tensor, node.name);
        node.attributes["shape"] = read_shape(tensor.message(kTensorShape));
      } else if (!is_redundant(key)) {
        node.attributes[key] = read_attribute(value);
      }
    }
    if (node.type == "Placeholder") return graph_.inputs.push_back(std::move(port));
    for (const std::string_view input : proto.strings(kNodeInput)) {
      const bool orders = input.starts_with('^');  // it carries no data, and only makes this node wait
      const std::string_view name = input.substr(orders ? 1 : 0);
      (orders ? node.captures : node.inputs)
          .push_back(escaped(name.substr(0, name.size() - (name.ends_with(":0") ? 2 : 0))));
    }
    name_outputs(node);
    graph_.nodes.push_back(std::move(node));
  }

  std::optional<std::vector<SourceDimension>> declared_shape(const Message& shape) const {
    std::vector<SourceDimension> dimensions;
    for (const int64_t size : read_shape(shape)) dimensions.push_back({size > 0 ? std::optional(size) : std::nullopt});
    if (shape.integer(kUnknownRank) != 0 || (dimensions.empty() && scalars_are_unknown_)) return std::nullopt;
    return dimensions;
  }

  void name_outputs(SourceNode& node) {
    int64_t count = node.type == "TopKV2" || node.type == "Switch" ? 2 : 1;
    if (node.type == "IdentityN") count = std::ssize(node.inputs);
    for (const std::string_view key : {"num_split", "num"}) {
      const auto stated = node.attributes.find(key);
      if (stated == node.attributes.end() || !std::holds_alternative<int64_t>(stated->second)) continue;
      count = std::get<int64_t>(stated->second);
      node.attributes.erase(stated);
    }
    if (count > kMaxNodes - tensors_) refuse("the model passes the limit of {} nodes and outputs of nodes", kMaxNodes);
    node.outputs = {node.name};
    for (int64_t i = 1; i < count; ++i) node.outputs.push_back(fmt::format("{}:{}", node.name, i));
    tensors_ += std::ssize(node.outputs);
  }

  /// These give the outputs. Checks, and nodes that only pass on a constant, do not count.
  std::set<std::string> unread_nodes() const {
    const ConstantFinder constants(graph_.nodes);
    std::set<std::string> names;
    for (const SourceNode& node : graph_.nodes) {
      if (!node.inputs.empty() && node.type != "Assert" && constants.find(node.name) == nullptr)
        names.insert(node.name);
    }
    for (const SourceNode& node : graph_.nodes) {
      for (const std::string& input : node.inputs) names.erase(input.substr(0, input.rfind(':')));
    }
    return names;
  }

  SourceGraph graph_;
  bool scalars_are_unknown_ = false;
  int64_t tensors_ = 0;
};

}  // namespace

// A GraphDef starts with its first node, field 1, whose own first field is its name.
bool looks_like_graph_def(std::string_view head) {
  if (!head.starts_with('\n')) return false;
  size_t last = 1;
  while (last < head.size() && (head[last] & 0x80) != 0) ++last;
  return last + 1 < head.size() && head[last + 1] == '\n';
}

std::optional<SourceModel> parse_graph_def(std::string_view bytes) {
  try {
    return Reader().read(Message(bytes));
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace systola::tensorflow_import
