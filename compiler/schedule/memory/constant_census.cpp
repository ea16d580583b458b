#include "compiler/schedule/memory/constant_census.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <array>

namespace systola {
namespace {

/// Constants are shared if this part of them all repeats, or that smaller part repeats among trained weights, which are
/// never equal by chance and so lie together.
constexpr double kLeastRepeats = 0.4;
constexpr double kLeastRepeatedWeights = 0.02;
/// A larger ring must save this part of the lost cycles.
constexpr double kLeastGain = 0.1;

}  // namespace

ConstantCensus::ConstantCensus(const MachineNetwork& network, const Target& target) : target_(target) {
  ByContents<int> numbers;
  int64_t used_vectors = 0;
  int64_t distinct_vectors = 0;
  const auto number_of = [&](std::span<const Scalar> values, ConstantKind kind) {
    const int64_t vectors = std::ssize(values) / target.array_size;
    used_vectors += vectors;
    return numbers.find_or_make(values, kind, [&] {
      distinct_vectors += vectors;
      constants_.push_back({vectors, kind == ConstantKind::Parameters});
      return static_cast<int>(constants_.size() - 1);
    });
  };

  std::vector<int64_t> first_addresses;  // by number
  std::vector<int64_t> shared_addresses(network.buffers.size());
  buffer_addresses_.resize(network.buffers.size());
  for (auto [buffer, own, shared] : llvm::zip_equal(network.buffers, buffer_addresses_, shared_addresses)) {
    if (buffer.kind != BufferKind::Constant) continue;
    own = used_vectors;
    first_addresses.resize(constants_.size());
    first_addresses.push_back(distinct_vectors);
    shared = first_addresses[number_of(buffer.values, ConstantKind::Divisible)];
  }
  int64_t repeated_weights = 0;
  for (const MachineLayer& layer : network.layers) {
    const int64_t before = used_vectors;
    llvm::SetVector<int> uses;
    store_constants(layer, group_blocks(layer, 1), target.array_size, [&](auto values, ConstantKind kind) {
      const int64_t repeats = used_vectors - distinct_vectors;
      uses.insert(number_of(values, kind));
      if (kind == ConstantKind::Divisible && layer.outline.macs > 0)
        repeated_weights += used_vectors - distinct_vectors - repeats;
      return Extent{};
    });
    uses_.push_back(uses.takeVector());
    layer_vectors_.push_back(used_vectors - before);
  }

  const auto exceeds = [&](int64_t vectors, double part) {
    return static_cast<double>(vectors) > part * static_cast<double>(used_vectors);
  };
  shares_ = exceeds(used_vectors - distinct_vectors, kLeastRepeats) || exceeds(repeated_weights, kLeastRepeatedWeights);
  stored_vectors_ = shares_ ? distinct_vectors : used_vectors;
  if (!shares_) return;
  buffer_addresses_ = std::move(shared_addresses);
  for (const Constant& constant : constants_) stored_parameter_vectors_ += constant.is_parameter ? constant.vectors : 0;
  for (auto [vectors, uses] : llvm::zip_equal(layer_vectors_, uses_)) {
    vectors = 0;
    for (const int number : uses) vectors += constants_[number].vectors;
  }
}

double ConstantCensus::lost_cycles(Rings rings) const {
  if (!shares_) return 0;
  constexpr int64_t kNever = -1;
  std::vector<int64_t> positions(constants_.size(), kNever);  // of each latest copy, as in ConstantStream
  std::array<int64_t, 2> heads{};
  int64_t reloaded = 0;
  int64_t contended = 0;
  for (const std::vector<int>& uses : uses_) {
    for (const int number : uses) {
      const Constant& constant = constants_[number];
      const bool is_apart = constant.is_parameter && rings.parameters > 0;
      if (constant.is_parameter && !is_apart) contended += constant.vectors;
      int64_t& head = heads.at(is_apart ? 1 : 0);
      int64_t& position = positions[number];
      // Chunks leave some of a ring unused.
      if (position != kNever && position + (is_apart ? rings.parameters : rings.weights) * 15 / 16 >= head) continue;
      if (position != kNever) reloaded += constant.vectors;
      position = head;
      head += constant.vectors;
    }
    for (int64_t& head : heads) head = round_up<int64_t>(head, kHazardChunk);
  }
  const double vector_cycles = std::max(1.0, static_cast<double>(target_.vector_bytes()) / target_.memory.beat_bytes);
  return static_cast<double>(reloaded) * vector_cycles + static_cast<double>(contended);
}

Rings ConstantCensus::best_rings() const {
  const int64_t bank = target_.local_bank_depth();
  Rings best;
  double fewest = lost_cycles({bank});
  for (int64_t vectors = 2 * bank; shares_ && 4 * vectors <= int64_t{3} * target_.local_depth; vectors += bank) {
    for (const Rings rings : {Rings{vectors}, Rings{vectors - bank, bank}}) {
      const double cycles = lost_cycles(rings);
      if (cycles >= (1 - kLeastGain) * fewest) continue;
      fewest = cycles;
      best = rings;
    }
  }
  return best;
}

}  // namespace systola
