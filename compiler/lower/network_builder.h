#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/geometry/view.h"
#include "compiler/ir/tiled_network.h"
#include "compiler/lower/kernel.h"
#include "graph/graph.h"

namespace systola {

/// Refuses a tensor of more vectors than any memory holds.
void check_room(const std::string& name, const Shape& shape, int64_t vectors, const Target& target);

/// A layer that has not been stored yet, and the tensor that it computes.
struct DraftLayer : TiledLayer {
  Shape shape;
  Layout layout;
};

/// A Softmax is its exponentials times a factor for each pixel, which fills the lanes of one block.
struct SoftmaxParts {
  BufferId exponentials = 0;
  BufferId factors = 0;
};

/// What the lowering of every operation shares: the network so far, and a view of each value of the graph.
class NetworkBuilder {
 public:
  NetworkBuilder(const Graph& graph, const Target& target);

  const Graph& graph() const { return graph_; }
  const Target& target() const { return target_; }
  int lanes() const { return target_.array_size; }
  TiledNetwork& network() { return network_; }

  /// Names the layers and buffers that follow.
  void label(const std::string& layer, const std::string& operators, const std::string& tensor);

  /// A constant gets a buffer the first time, with its channels along `constant_axis`.
  View& view(ValueId id, int constant_axis = kNoAxis);
  void set_view(ValueId id, View view) { views_[id] = std::move(view); }

  /// See wanted_channel_axes.
  std::optional<int> wanted_axis(ValueId id) const { return wanted_axes_[id]; }

  /// See the function of this name. Heads side by side make two axes as good as each other, and a target that runs
  /// attention takes the longer.
  int natural_axis(const View& view, const std::vector<int>& excluded = {}) const;

  void note_softmax(BufferId result, const SoftmaxParts& parts) { softmaxes_[result] = parts; }
  /// Null for a buffer that is no Softmax.
  const SoftmaxParts* softmax_parts(BufferId buffer) const;

  /// A constant of N pixels, in which pixel i has a one in lane i.
  BufferId identity_matrix();

  /// Refuses a buffer that no memory holds.
  void check_fits(const Shape& shape, const Layout& layout) const;
  View add_buffer(BufferKind kind, const Shape& shape, const Layout& layout);
  /// A buffer that holds the constant, broadcast to `shape`.
  View add_constant(const Tensor& constant, const Shape& shape, const Layout& layout);

  DraftLayer start_layer(const Shape& shape, const Layout& layout) const;
  /// A layer with a contraction that has no products yet.
  DraftLayer start_sums(const Shape& shape, const Layout& layout) const;
  /// Stores the layer's value in a new buffer.
  View finish_layer(DraftLayer layer);

  /// Gives the layer its contraction. Where the kernel would pass over a scattered input so often that a copy is
  /// cheaper, `input` becomes a view of that copy.
  void contract(DraftLayer& layer, const Kernel& kernel, View& input, const Layout& input_layout);

  /// The view, broadcast to `shape`, as an operand that aligned_blocks accepts: a copy if need be.
  TableOperand aligned_operand(const View& view, const Shape& shape, const Layout& layout);

  /// Appends a step that reads an aligned operand through `pairs`.
  void combine(DraftLayer& layer, step::Combiner combiner, const TableOperand& operand, const Pairs& pairs,
               float scale = 1) const;

  /// A new buffer with the operand's contents.
  View copy(const TableOperand& operand, const Shape& shape, const Layout& layout);

  /// The view as the whole of one buffer in this layout: a copy if need be.
  View plain_view(const View& view, const Layout& layout);

  /// One value for each lane of the layer. Lanes past the last channel get `padding`.
  LaneValues lane_values(const DraftLayer& layer, std::span<const float> channels, float padding) const;

 private:
  const Graph& graph_;
  const Target& target_;
  TiledNetwork network_;
  std::vector<View> views_;
  std::vector<std::optional<int>> wanted_axes_;
  std::map<BufferId, SoftmaxParts> softmaxes_;
  BufferId identity_ = kNoBuffer;
  std::string layer_name_;
  std::string operators_;
  std::string tensor_name_;
  int buffers_of_tensor_ = 0;
};

}  // namespace systola
