#pragma once

#include <vector>

#include "compiler/ir/geometry/conv_geometry.h"
#include "compiler/partition/stages.h"

namespace systola {

/// What a node can do with pixels that are packed along one axis.
enum class Role : uint8_t {
  Plain,    ///< nothing: it reads and writes unpacked tensors
  Follows,  ///< it works on packed tensors as it would on others, if all are packed alike
  Bands,    ///< it is a convolution, or repeats each position, and so can read one packing and write another
  Sums,     ///< it sums the whole axis with one weight, as a global mean does, and so reads any packing and writes none
};

/// Neighbouring channels of a tensor that are neighbours in the buffer that holds them.
struct ChannelRange {
  int64_t first = 0;
  int64_t count = 0;
  int holder = 0;  ///< the slot that has the buffer
  int64_t holder_first = 0;
  int64_t holder_channels = 0;
};

/// A tensor that one program may hold packed.
struct Slot {
  ValueId value = 0;
  int stage = 0;
  bool is_made = false;        ///< by a node that is not Plain; otherwise a copy has to pack it
  bool is_read_plain = false;  ///< then, if it is made packed, a copy has to unpack it
  bool is_port = false;        ///< unpacked, it comes from a port or goes to one, with no product between
  /// A Concat or a Take moves nothing, and leaves the channels in the buffers of other slots. Padding has no range.
  std::vector<ChannelRange> ranges;
};

constexpr int kNoSlot = -1;

struct NodeRole {
  Role role = Role::Plain;
  std::vector<int> inputs;  ///< a slot for each input that it can read packed, and kNoSlot for the others
  int result = kNoSlot;
};

struct Roles {
  int axis = 2;
  std::vector<NodeRole> nodes;
  std::vector<Slot> slots;  ///< in the order of their first use
};

Roles find_roles(const Graph& graph, const Stages& stages, int axis);

/// For a node that Bands.
ConvShapes banding_shapes(const Graph& graph, const Node& node);

/// The size of an operand along an axis of the tensor of `rank` axes that it is broadcast to.
int64_t broadcast_size(const Shape& operand, int axis, size_t rank);

}  // namespace systola
