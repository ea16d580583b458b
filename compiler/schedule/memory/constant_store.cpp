#include "compiler/schedule/memory/constant_store.h"

#include <algorithm>
#include <bit>

namespace systola {
namespace {

/// Our core starts on a chunk of constants only when all of it has arrived, so they are short. Tensil's pays DRAM's
/// latency for each, so there they are long.
int64_t chunk_vectors(int64_t ring_vectors, const Target& target) {
  const auto quarter = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(ring_vectors / 4)));
  return std::clamp<int64_t>(quarter, 1, target.has(Capability::OverlappedUnits) ? 2 * kHazardChunk : 1024);
}

}  // namespace

ConstantStore::ConstantStore(const Target& target, const Plan& plan, bool preloaded)
    : weights_(target, {0, plan.dram1_vectors - plan.parameter_vectors}, {0, plan.rings.weights},
               chunk_vectors(plan.rings.weights, target), preloaded) {
  if (plan.shares_constants) shared_.emplace();
  if (plan.rings.parameters == 0) return;
  parameters_.emplace(target, Extent{plan.dram1_vectors - plan.parameter_vectors, plan.dram1_vectors},
                      Extent{plan.rings.weights, plan.rings.vectors()}, chunk_vectors(plan.rings.parameters, target),
                      preloaded);
}

Extent ConstantStore::store(std::span<const Scalar> vectors, ConstantKind kind) {
  ConstantStream& stream = kind == ConstantKind::Parameters ? parameters() : weights();
  const auto append = [&] { return stream.append(vectors, kind == ConstantKind::Divisible); };
  return shared_ ? shared_->find_or_make(vectors, kind, append) : append();
}

void ConstantStore::end_chunks() {
  weights().end_chunk();
  parameters().end_chunk();
}

Bytes ConstantStore::finish() {
  Bytes image = weights_.finish();
  const Bytes rest = parameters_ ? parameters_->finish() : Bytes();
  image.insert(image.end(), rest.begin(), rest.end());
  return image;
}

}  // namespace systola
