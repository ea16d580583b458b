#pragma once

// The tiled IR in the machine's own numbers and operations: all that is left to choose is where and when.
//
// A layer works on `planes` accumulators for each pixel. The contraction leaves its sums in plane 0. The scheduler cuts
// the layer into pieces of one block and some pixels, and runs all of the actions, in order, on each piece.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "arch/instruction.h"
#include "arch/target.h"
#include "compiler/ir/tiled_network.h"

namespace systola {

/// The same number of vectors for each block: lane j of row r of block b is at (b * rows + r) * N + j.
using BlockRows = std::vector<Scalar>;

namespace action {

/// Copies or adds local vectors into a plane, along the block's tap. A block without a source is skipped.
struct Fetch {
  std::vector<Source> sources;
  int plane = 0;
  bool adds = false;
  /// kLoadParameterRows rows make this an extended Load; empty, it is a DataMove.
  BlockRows multipliers;
};

/// Puts one vector in a SIMD register: a constant, or the one pixel that a broadcasting tap reads.
struct SetRegister {
  uint8_t target = 1;
  BlockRows values;             ///< one row; empty when there are sources
  std::vector<Source> sources;  ///< every run of their taps reads the same single pixel
};

/// It reads `read_plane` exactly when the op is not Zero and a source field is 0. It has either a register destination
/// or a plane to write, never both.
struct PlaneOperation {
  SimdOperation operation;
  int read_plane = 0;
  int write_plane = 0;
  bool adds = false;
};

/// Runs the whole body for one pixel, then for the next.
struct SimdLoop {
  std::vector<PlaneOperation> body;
};

struct DrainSettings {
  BlockRows parameters;  ///< kDrainParameterRows rows
  DrainActivation activation = DrainActivation::None;
  std::vector<Scalar> table;  ///< with DrainActivation::Table: its rows, for all blocks or for each
  bool maximum = false;       ///< with what an earlier Store of this layer put in the buffer
};

/// Moves a plane to a buffer: by an extended Drain if it has settings, else by a DataMove.
struct Store {
  BufferId buffer = 0;
  int plane = 0;
  std::optional<DrainSettings> drain;
};

}  // namespace action

using Action = std::variant<action::Fetch, action::SetRegister, action::SimdLoop, action::Store>;

struct MachineLayer {
  LayerOutline outline;
  Contraction<Scalar> contraction;
  int planes = 1;  ///< fewer than accumulator_depth, since SetRegister takes one more accumulator
  std::vector<Action> actions;
};

struct MachineBuffer : Buffer {
  std::vector<Scalar> values;  ///< for a constant, ordered as in TiledBuffer
};

struct MachineNetwork {
  std::vector<MachineBuffer> buffers;
  std::vector<MachineLayer> layers;
  std::vector<BoundPort> inputs;  ///< with their scales
  std::vector<BoundPort> outputs;
};

std::string print_layer(const MachineLayer& layer, const Target& target);
std::string print_machine(const MachineNetwork& network, const Target& target);

/// Throws an InternalError that shows the first layer to break a rule above.
void verify_machine(const MachineNetwork& network, const Target& target);

}  // namespace systola
