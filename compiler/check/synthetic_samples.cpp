#include "compiler/check/synthetic_samples.h"

#include <cmath>
#include <numbers>
#include <random>

#include "compiler/check/standardisation.h"
#include "graph/shapes.h"

namespace systola {
namespace {

/// The standard library's distributions differ from one implementation to the next.
float draw(SampleKind kind, std::mt19937& random) {
  const auto unit = [&] { return (static_cast<float>(random() >> 8) + 0.5F) / (1 << 24); };
  if (kind == SampleKind::Unit) return unit();
  if (kind == SampleKind::Sparse && random() % 2 == 0) return 0;
  const float radius = std::sqrt(-2 * std::log(unit()));
  const float normal = radius * std::cos(2 * std::numbers::pi_v<float> * unit());
  return kind == SampleKind::Sparse ? std::abs(normal) : normal;
}

Tensor draw_integers(const TensorType& type, std::mt19937& random) {
  const bool is_byte = type.element == ElementType::Uint8 || type.element == ElementType::Int8;
  const int64_t least = is_byte ? integer_range(type.element).first : 0;
  Tensor tensor{type.element, type.shape, {}, std::vector<int64_t>(element_count(type.shape))};
  for (int64_t& value : tensor.integers) value = least + static_cast<int64_t>(random() % (is_byte ? 256 : 2));
  return tensor;
}

}  // namespace

std::vector<Tensor> synthetic_sample(const Graph& graph, SampleKind kind, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Tensor> sample;
  sample.reserve(graph.inputs.size());
  for (const ValueId id : graph.inputs) {
    const TensorType& type = graph.values[id].type;
    sample.push_back(is_floating(type.element) ? undo_standardisation(graph, id, [&] { return draw(kind, random); })
                                               : draw_integers(type, random));
  }
  return sample;
}

}  // namespace systola
