#pragma once

#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "compiler/schedule/memory/layer_constants.h"

namespace systola {

/// The sizes of the rings at the bottom of local memory, in vectors.
struct Rings {
  int64_t weights = 0;
  /// For the vector unit's constants, in a bank of their own above the weights. If 0, they share the weights' ring.
  int64_t parameters = 0;

  bool operator==(const Rings&) const = default;
  int64_t vectors() const { return weights + parameters; }
};

/// Which constants the layers use, in order, and which of those are equal.
class ConstantCensus {
 public:
  ConstantCensus(const MachineNetwork& network, const Target& target);

  /// Whether equal constants are stored once. Few repeats are not worth it: a stream of chunks brings a second copy
  /// with its neighbours, where going back for the first would bring a whole chunk more.
  bool shares() const { return shares_; }

  /// What DRAM1 holds, and the part of that which is the vector unit's.
  int64_t stored_vectors() const { return stored_vectors_; }
  int64_t stored_parameter_vectors() const { return stored_parameter_vectors_; }
  /// What one layer needs of it, without the constant buffers.
  int64_t layer_vectors(size_t layer) const { return layer_vectors_[layer]; }
  /// For each buffer that is a constant, its address. They come first in DRAM1.
  const std::vector<int64_t>& buffer_addresses() const { return buffer_addresses_; }

  /// Roughly the cycles that rings of these sizes lose: by loading shared constants again, and by making the vector
  /// unit wait for the bank that the weight loader reads.
  double lost_cycles(Rings rings) const;

  /// The smallest rings that lose about the fewest, among those that leave a quarter of local memory to activations.
  /// Empty if nothing is shared.
  Rings best_rings() const;

 private:
  struct Constant {
    int64_t vectors = 0;
    bool is_parameter = false;
  };

  const Target& target_;
  std::vector<Constant> constants_;     ///< all different
  std::vector<std::vector<int>> uses_;  ///< for each layer, indices into those
  bool shares_ = false;
  int64_t stored_vectors_ = 0;
  int64_t stored_parameter_vectors_ = 0;
  std::vector<int64_t> layer_vectors_;
  std::vector<int64_t> buffer_addresses_;
};

}  // namespace systola
