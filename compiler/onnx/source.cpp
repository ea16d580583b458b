#include "compiler/onnx/source.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "compiler/onnx/class_names.h"
#include "compiler/onnx/foreign_files.h"
#include "compiler/onnx/operators.h"
#include "compiler/onnx/weights.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

namespace fs = std::filesystem;

constexpr int kReadBlockBytes = 1 << 18;

// Fields that are newer than the packaged ONNX classes.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

/// What a SourceModel's stored tensors point into.
struct Storage {
  onnx::ModelProto model;
  google::protobuf::RepeatedPtrField<onnx::AttributeProto> defaults;
  ModelFolder folder;
};

template <typename Message>
std::vector<std::string> unknown_strings(const Message& message, int number) {
  std::vector<std::string> values;
  const google::protobuf::UnknownFieldSet& fields = message.unknown_fields();
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.push_back(field.length_delimited());
    }
  }
  return values;
}

/// Names reach JSON and terminals, so control characters and bytes that are not UTF-8 are spelt out.
std::string clean(const std::string& name) { return escaped(name); }

std::vector<std::string> clean(const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::vector<std::string> cleaned;
  for (const std::string& name : names) cleaned.push_back(clean(name));
  return cleaned;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string type_name(const std::string& domain, const std::string& name, const std::vector<std::string>& overload) {
  const std::string suffix = overload.empty() || overload.back().empty() ? "" : ":" + overload.back();
  return clean((is_default_domain(domain) ? name : domain + "." + name) + suffix);
}

int64_t default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, int64_t otherwise) {
  int64_t opset = otherwise;
  for (const auto& entry : imports) {
    if (is_default_domain(entry.domain())) opset = entry.version();
  }
  return opset;
}

SourcePort convert_port(const onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  SourcePort port{clean(proto.name()), tensor.elem_type(), std::nullopt};
  if (!tensor.has_shape()) return port;
  auto& shape = port.shape.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    // Exporters also write an unknown size as 0 or -1.
    const bool known = dimension.dim_value() > 0;
    shape.push_back({known ? std::optional(dimension.dim_value()) : std::nullopt, clean(dimension.dim_param())});
  }
  return port;
}

/// The names that a subgraph reads but does not define.
void append_captures(const SourceGraph& graph, std::vector<std::string>& captures) {
  std::set<std::string> names;
  for (const SourcePort& port : graph.outputs) names.insert(port.name);
  for (const SourceNode& node : graph.nodes) {
    names.insert(node.inputs.begin(), node.inputs.end());
    names.insert(node.captures.begin(), node.captures.end());
  }
  for (const SourcePort& port : graph.inputs) names.erase(port.name);
  for (const auto& initializer : graph.initializers) names.erase(initializer.first);
  for (const SourceNode& node : graph.nodes) {
    for (const std::string& name : node.outputs) names.erase(name);
  }
  captures.insert(captures.end(), names.begin(), names.end());
}

class Converter {
 public:
  /// Outside functions each tensor is decoded once, so its bytes can be freed then: `read_once`.
  Converter(Storage& storage, bool read_once) : storage_(storage), read_once_(read_once) {}

  SourceGraph graph(onnx::GraphProto& proto) const {
    SourceGraph graph;
    for (auto& tensor : *proto.mutable_initializer()) graph.initializers[clean(tensor.name())] = stored(tensor);
    for (auto& sparse : *proto.mutable_sparse_initializer()) {
      graph.initializers[clean(sparse.values().name())] = stored(sparse);
    }
    for (const auto& input : proto.input()) {
      if (!graph.initializers.contains(clean(input.name()))) graph.inputs.push_back(convert_port(input));
    }
    for (const auto& output : proto.output()) graph.outputs.push_back(convert_port(output));
    graph.nodes = nodes(*proto.mutable_node());
    return graph;
  }

  SourceFunction function(onnx::FunctionProto& proto, int64_t model_opset) const {
    SourceFunction function{{}, default_opset(proto.opset_import(), model_opset), clean(proto.attribute()), {}};
    for (const std::string& name : clean(proto.input())) function.body.inputs.push_back({name});
    for (const std::string& name : clean(proto.output())) function.body.outputs.push_back({name});
    function.body.nodes = nodes(*proto.mutable_node());
    for (const std::string& bytes : unknown_strings(proto, kFunctionDefaultsField)) {
      onnx::AttributeProto& value = *storage_.defaults.Add();
      if (!value.ParseFromString(bytes)) refuse("function '{}' is damaged", printable(clean(proto.name())));
      function.attribute_names.push_back(clean(value.name()));
      function.defaults[clean(value.name())] = attribute(value);
    }
    return function;
  }

 private:
  template <typename TensorProto>
  StoredTensor stored(TensorProto& proto) const {
    return [&proto, &folder = storage_.folder, read_once = read_once_] {
      Tensor tensor = decode_tensor(proto, folder);
      if (read_once) TensorProto().Swap(&proto);
      return tensor;
    };
  }

  /// By the field that is filled: the earliest models do not state an attribute's kind.
  Attribute attribute(onnx::AttributeProto& proto) const {
    using Proto = onnx::AttributeProto;
    const auto is = [&](Proto::AttributeType type, bool filled) {
      return proto.type() == Proto::UNDEFINED ? filled : proto.type() == type;
    };
    if (!proto.ref_attr_name().empty()) return AttributeReference{clean(proto.ref_attr_name())};
    if (is(Proto::INT, proto.has_i())) return proto.i();
    if (is(Proto::FLOAT, proto.has_f())) return proto.f();
    if (is(Proto::STRING, proto.has_s())) return clean(proto.s());
    if (is(Proto::INTS, proto.ints_size() > 0)) return std::vector(proto.ints().begin(), proto.ints().end());
    if (is(Proto::FLOATS, proto.floats_size() > 0)) return std::vector(proto.floats().begin(), proto.floats().end());
    if (is(Proto::STRINGS, proto.strings_size() > 0)) return clean(proto.strings());
    if (is(Proto::TENSOR, proto.has_t())) return stored(*proto.mutable_t());
    if (is(Proto::SPARSE_TENSOR, proto.has_sparse_tensor())) return stored(*proto.mutable_sparse_tensor());
    if (is(Proto::GRAPH, proto.has_g())) return std::make_shared<const SourceGraph>(graph(*proto.mutable_g()));
    return {};
  }

  SourceNode node(onnx::NodeProto& proto) const {
    SourceNode node{clean(proto.name()),
                    type_name(proto.domain(), proto.op_type(), unknown_strings(proto, kNodeOverloadField)),
                    clean(proto.input()),
                    clean(proto.output()),
                    {},
                    {}};
    if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
    // A function may refer to an attribute of its call many times.
    const Converter converter(storage_, read_once_ && (node.type == "Constant" || node.type == "If"));
    for (auto& entry : *proto.mutable_attribute()) {
      const auto [added, fresh] = node.attributes.emplace(clean(entry.name()), converter.attribute(entry));
      if (!fresh) refuse("node '{}' has the attribute '{}' twice", printable(node.name), printable(added->first));
      if (const auto* subgraph = std::get_if<std::shared_ptr<const SourceGraph>>(&added->second)) {
        append_captures(**subgraph, node.captures);
      }
    }
    return node;
  }

  std::vector<SourceNode> nodes(google::protobuf::RepeatedPtrField<onnx::NodeProto>& protos) const {
    if (protos.size() > kMaxNodes) refuse("the model has {} nodes; the limit is {}", protos.size(), kMaxNodes);
    std::vector<SourceNode> nodes;
    nodes.reserve(protos.size());
    for (auto& proto : protos) nodes.push_back(node(proto));
    return nodes;
  }

  Storage& storage_;
  bool read_once_;
};

/// A file that was cut between two fields still parses, but lacks what exporters write last: the opsets.
bool is_whole(const onnx::ModelProto& model) {
  return model.has_graph() && (model.opset_import_size() > 0 || (model.has_ir_version() && model.ir_version() < 3));
}

SourceModel convert_model(const std::shared_ptr<Storage>& storage) {
  onnx::ModelProto& proto = storage->model;
  SourceModel model{default_opset(proto.opset_import(), 1), {}, {}, storage, find_operator};
  if (model.opset < 1 || model.opset > kNewestOpset) {
    refuse("the model has opset {}; export it with an opset from 7 to {}", model.opset, kNewestOpset);
  }
  model.graph = Converter(*storage, true).graph(*proto.mutable_graph());
  for (auto& function : *proto.mutable_functions()) {
    const auto overload = unknown_strings(function, kFunctionOverloadField);
    model.functions[type_name(function.domain(), function.name(), overload)] =
        Converter(*storage, false).function(function, model.opset);
  }
  for (const auto& entry : proto.metadata_props()) {
    if (model.class_names.empty()) model.class_names = class_names_in(entry.key(), entry.value());
  }
  return model;
}

}  // namespace

std::vector<std::string> names_of(const std::vector<SourcePort>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &SourcePort::name);
  return names;
}

SourceModel read_source(const fs::path& path) {
  const std::string head = read_model_head(path);
  const auto storage = std::make_shared<Storage>();
  storage->folder = folder_of_model(path);
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream stream(&file, kReadBlockBytes);
  if (!storage->model.ParseFromZeroCopyStream(&stream) || !is_whole(storage->model)) refuse_foreign_file(head, path);
  return convert_model(storage);
}

SourceModel parse_source(std::string_view bytes) {
  const std::string name = "the model";
  check_model_size(bytes.size(), name);
  const auto storage = std::make_shared<Storage>();
  if (!storage->model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !is_whole(storage->model)) {
    refuse_foreign_file(bytes.substr(0, kHeadBytes), name);
  }
  return convert_model(storage);
}

}  // namespace systola::onnx_import
