#include "compiler/check/synthetic_samples.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <numbers>
#include <optional>
#include <random>

#include "compiler/partition/stages.h"
#include "graph/interpreter.h"
#include "graph/shapes.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// The standard library's distributions differ from one implementation to the next.
float draw(SampleKind kind, std::mt19937& random) {
  const auto unit = [&] { return (static_cast<float>(random() >> 8) + 0.5F) / (1 << 24); };
  if (kind == SampleKind::Unit) return unit();
  if (kind == SampleKind::Sparse && random() % 2 == 0) return 0;
  const float radius = std::sqrt(-2 * std::log(unit()));
  return radius * std::cos(2 * std::numbers::pi_v<float> * unit());
}

/// What undoes a node that applies a constant to its first input, or adds or multiplies by one on either side.
std::optional<op::Binary> inverse_of(const Graph& graph, const Node& node, ValueId input) {
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  if (binary == nullptr || !maps_each_element(graph, node) || graph.shape(node.result) != graph.shape(input)) return {};
  if (binary->function == Add) return op::Binary{Sub};
  if (binary->function == Mul) return op::Binary{Div};
  if (node.inputs[0] != input) return {};
  if (binary->function == Sub) return op::Binary{Add};
  return binary->function == Div ? std::optional(op::Binary{Mul}) : std::nullopt;
}

class Synthesizer {
 public:
  Synthesizer(const Graph& graph, SampleKind kind, uint32_t seed)
      : graph_(graph), kind_(kind), random_(seed), only_readers_(graph.values.size()) {
    const std::vector<int> readers = count_readers(graph);
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) only_readers_[id] = readers[id] == 1 ? &node : nullptr;
    }
  }

  Tensor make(ValueId id) {
    const TensorType& type = graph_.values[id].type;
    Tensor tensor{type.element, type.shape};
    if (is_floating(type.element)) {
      if (std::optional<Tensor> earlier = make_by_undoing_reader(id)) return std::move(*earlier);
      for (int64_t i = 0, size = tensor.size(); i < size; ++i) tensor.floats.push_back(draw(kind_, random_));
      return tensor;
    }
    const bool is_byte = type.element == ElementType::Uint8 || type.element == ElementType::Int8;
    const int64_t least = is_byte ? integer_range(type.element).first : 0;
    for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
      tensor.integers.push_back(least + static_cast<int64_t>(random_() % (is_byte ? 256 : 2)));
    }
    return tensor;
  }

 private:
  std::optional<Tensor> make_by_undoing_reader(ValueId id) {
    const Node* reader = only_readers_[id];
    if (reader == nullptr) return {};
    const TensorType& type = graph_.values[id].type;
    if (std::holds_alternative<op::Reshape>(reader->operation)) {
      const Tensor result = make(reader->result);
      return evaluate(op::Reshape{}, {&result}, type);
    }
    if (const auto* transpose = std::get_if<op::Transpose>(&reader->operation)) {
      op::Transpose back = *transpose;
      for (const auto& [to, from] : llvm::enumerate(transpose->permutation))
        back.permutation[from] = static_cast<int>(to);
      const Tensor result = make(reader->result);
      return evaluate(back, {&result}, type);
    }
    const std::optional<op::Binary> inverse = inverse_of(graph_, *reader, id);
    if (!inverse) return {};
    const Tensor result = make(reader->result);
    Tensor input =
        evaluate(*inverse, {&result, graph_.constant(reader->inputs[reader->inputs[0] == id ? 1 : 0])}, type);
    // A factor of zero has no inverse.
    std::ranges::replace_if(
        input.floats, [](float value) { return !std::isfinite(value); }, 0.0F);
    return input;
  }

  const Graph& graph_;
  SampleKind kind_;
  std::mt19937 random_;
  std::vector<const Node*> only_readers_;
};

}  // namespace

std::vector<Tensor> synthetic_sample(const Graph& graph, SampleKind kind, uint32_t seed) {
  Synthesizer synthesizer(graph, kind, seed);
  std::vector<Tensor> sample;
  sample.reserve(graph.inputs.size());
  for (const ValueId id : graph.inputs) sample.push_back(synthesizer.make(id));
  return sample;
}

}  // namespace systola
