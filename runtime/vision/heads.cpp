#include "runtime/vision/heads.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kMostObjects = 300;

float intersection_over_union(const std::array<float, 4>& a, const std::array<float, 4>& b) {
  const auto area = [](const std::array<float, 4>& box) {
    return std::max(box[2] - box[0], 0.0F) * std::max(box[3] - box[1], 0.0F);
  };
  const float common = area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return common > 0 ? common / (area(a) + area(b) - common) : 0;
}

}  // namespace

bool is_filled_array(const TensorType& type, size_t axes) {
  return is_floating(type.element) && type.shape.size() == axes && std::ranges::min(type.shape) > 0;
}

std::optional<size_t> find_prototypes(const std::vector<TensorType>& outputs) {
  const auto is_planes = [](const TensorType& type) { return is_filled_array(type, 4); };
  if (std::ranges::count_if(outputs, is_planes) != 1) return std::nullopt;
  return std::ranges::find_if(outputs, is_planes) - outputs.begin();
}

std::string list_outputs(const std::vector<TensorType>& outputs) {
  std::vector<std::string> items;
  items.reserve(outputs.size());
  for (const TensorType& type : outputs) {
    items.push_back(fmt::format("\"{}\" {}", printable(type.name), to_string(type.shape)));
  }
  return join(items, ", ");
}

std::vector<Candidate> suppress_overlaps(std::vector<Candidate> candidates, double iou) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    const auto hides = [&](const Candidate& better) {
      return better.class_index == candidate.class_index && intersection_over_union(better.box, candidate.box) > iou;
    };
    const bool is_finite = std::ranges::all_of(candidate.box, [](float side) { return std::isfinite(side); });
    if (is_finite && std::ranges::none_of(kept, hides)) kept.push_back(std::move(candidate));
    if (kept.size() == kMostObjects) break;
  }
  return kept;
}

}  // namespace systola
