#include "graph/node_set.h"

#include <functional>
#include <ranges>

#include "graph/fields.h"

namespace systola {
namespace {

template <typename Field>
void mix(size_t& hash, const Field& field) {
  if constexpr (std::is_scalar_v<Field>) {
    hash = (hash ^ std::hash<Field>()(field)) * 0x9e3779b97f4a7c15 + 1;
  } else if constexpr (std::ranges::range<Field>) {
    for (const auto& entry : field) mix(hash, entry);
  } else {
    for_each_field(field, [&](const char* /*name*/, const auto& part) { mix(hash, part); });
  }
}

size_t hash_of(const Operation& operation, const std::vector<ValueId>& inputs, const Shape& shape) {
  size_t hash = operation.index();
  std::visit([&](const auto& op) { mix(hash, op); }, operation);
  mix(hash, inputs);
  mix(hash, shape);
  return hash;
}

}  // namespace

std::optional<ValueId> NodeSet::find(const Operation& operation, const std::vector<ValueId>& inputs,
                                     const TensorType& type) const {
  for (auto [found, end] = entries_.equal_range(hash_of(operation, inputs, type.shape)); found != end; ++found) {
    const Entry& entry = found->second;
    if (entry.inputs == inputs && entry.operation == operation && entry.shape == type.shape &&
        entry.element == type.element) {
      return entry.result;
    }
  }
  return std::nullopt;
}

void NodeSet::insert(Operation operation, std::vector<ValueId> inputs, const TensorType& type, ValueId result) {
  const size_t hash = hash_of(operation, inputs, type.shape);
  entries_.emplace(hash, Entry{std::move(operation), std::move(inputs), type.element, type.shape, result});
}

}  // namespace systola
