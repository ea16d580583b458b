#include "compiler/lower/network_builder.h"

#include <algorithm>
#include <array>

#include "compiler/ir/geometry/channel_axes.h"
#include "compiler/lower/turn.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// The width of an image, whether its channels come first or last.
int64_t row_pixels(const Shape& shape, const Layout& layout) {
  if (shape.size() < 4) return 1;
  const bool channels_last = layout.channel_stride == 1 && layout.channels == shape.back();
  const int64_t width = shape[shape.size() - (channels_last ? 2 : 1)];
  return layout.pixels % width == 0 ? width : 1;
}

bool is_worth_copying(const TableOperand& input, const Kernel& kernel, int lanes) {
  const OperandCost cost = estimate_cost(input, lanes);
  double passes = 0;
  for (const Pairs& pairs : kernel.positions) {
    // A position with few pairs still has to load its tiles.
    passes += static_cast<double>(std::max<int64_t>(std::ssize(pairs), std::min<int64_t>(input.pixels, lanes))) /
              static_cast<double>(input.pixels);
  }
  passes *= static_cast<double>(ceil_div<int64_t>(kernel.group_outputs, lanes));
  const int64_t saved_by_pass = (kernel.groups == 1 ? cost.dense : cost.diagonal) - cost.plain;
  return passes * static_cast<double>(saved_by_pass) > static_cast<double>(cost.diagonal + cost.plain);
}

/// Whether a copy would let the window engine run a kernel that is lane by lane, and takes several passes.
bool is_filter_out_of_lane(const TableOperand& input, const Kernel& kernel, int lanes) {
  if (kernel.group_inputs != 1 || kernel.group_outputs != 1) return false;
  int64_t pairs = 0;
  for (const Pairs& position : kernel.positions) pairs += std::ssize(position);
  if (pairs <= input.pixels) return false;
  for (int channel = 0; channel < std::ssize(input.channels); ++channel) {
    for (const TableOperand::Term& term : input.channels[channel]) {
      if (term.channel % lanes != channel % lanes) return true;
    }
  }
  return false;
}

}  // namespace

void check_room(const std::string& name, const Shape& shape, int64_t vectors, const Target& target) {
  // Pixels are counted in an int.
  constexpr int64_t kMostVectors = int64_t{1} << 30;
  if (vectors <= std::clamp<int64_t>(target.dram0_depth, target.local_depth, kMostVectors)) return;
  refuse("tensor '{}' {} takes at least {} vectors, but dram0_depth is {}. Raise dram0_depth, or use a smaller input",
         printable(name), to_string(shape), with_commas(vectors), with_commas(target.dram0_depth));
}

NetworkBuilder::NetworkBuilder(const Graph& graph, const Target& target)
    : graph_(graph),
      target_(target),
      network_{.lanes = target.array_size},
      views_(graph.values.size()),
      wanted_axes_(wanted_channel_axes(graph, target.has(Capability::ComputedWeights))) {}

void NetworkBuilder::label(const std::string& layer, const std::string& operators, const std::string& tensor) {
  layer_name_ = layer;
  operators_ = operators;
  tensor_name_ = tensor;
  buffers_of_tensor_ = 0;
}

View& NetworkBuilder::view(ValueId id, int constant_axis) {
  const Tensor* constant = graph_.constant(id);
  if (constant != nullptr && views_[id].buffer == kNoBuffer) {
    views_[id] = add_constant(*constant, constant->shape, layout_along(constant->shape, constant_axis));
  }
  return views_[id];
}

int NetworkBuilder::natural_axis(const View& view, const std::vector<int>& excluded) const {
  int best = systola::natural_axis(view, excluded);
  if (best == kNoAxis || !target_.has(Capability::ComputedWeights)) return best;
  const double affinity = lane_affinity(view, best);
  for (int axis = 0; axis < std::ssize(view.shape); ++axis) {
    if (std::ranges::count(excluded, axis) > 0 || view.shape[axis] <= view.shape[best]) continue;
    if (lane_affinity(view, axis) >= affinity) best = axis;
  }
  return best;
}

const SoftmaxParts* NetworkBuilder::softmax_parts(BufferId buffer) const {
  const auto found = softmaxes_.find(buffer);
  return found == softmaxes_.end() ? nullptr : &found->second;
}

BufferId NetworkBuilder::identity_matrix() {
  if (identity_ != kNoBuffer) return identity_;
  Tensor matrix{.shape = {lanes(), lanes()}};
  matrix.floats.resize(matrix.size());
  for (int64_t lane = 0; lane < lanes(); ++lane) matrix.floats[lane * lanes() + lane] = 1;
  identity_ = add_constant(matrix, matrix.shape, layout_along(matrix.shape, 1)).buffer;
  network_.buffers[identity_].name = "#identity";
  return identity_;
}

void NetworkBuilder::check_fits(const Shape& shape, const Layout& layout) const {
  check_room(tensor_name_, shape, layout.vectors(lanes()), target_);
}

View NetworkBuilder::add_buffer(BufferKind kind, const Shape& shape, const Layout& layout) {
  check_fits(shape, layout);
  const auto channels = static_cast<int>(layout.channels);
  const std::string name = fmt::format("{}#{}", tensor_name_, ++buffers_of_tensor_);
  network_.buffers.push_back({{name, kind, ceil_div(channels, lanes()), static_cast<int>(layout.pixels)}, channels});
  return {shape, static_cast<BufferId>(network_.buffers.size() - 1), layout};
}

View NetworkBuilder::add_constant(const Tensor& constant, const Shape& shape, const Layout& layout) {
  View view = add_buffer(BufferKind::Constant, shape, layout);
  const Offsets offsets = broadcast_offsets(layout, shape, constant.shape);
  std::vector<float>& values = network_.buffers.back().values;
  values.resize(layout.vectors(lanes()) * lanes());
  for (int64_t channel = 0; channel < layout.channels; ++channel) {
    for (int64_t pixel = 0; pixel < layout.pixels; ++pixel) {
      values[(channel / lanes() * layout.pixels + pixel) * lanes() + channel % lanes()] =
          constant.floats[offsets.pixel_offsets[pixel] + offsets.channel_offsets[channel]];
    }
  }
  return view;
}

DraftLayer NetworkBuilder::start_layer(const Shape& shape, const Layout& layout) const {
  check_fits(shape, layout);
  DraftLayer layer{{}, shape, layout};
  layer.outline = {.name = layer_name_,
                   .operators = operators_,
                   .blocks = static_cast<int>(layout.blocks(lanes())),
                   .pixels = static_cast<int>(layout.pixels),
                   .row_pixels = static_cast<int>(row_pixels(shape, layout))};
  // The queries of a single head are no row of a picture, and may be cut anywhere.
  if (target_.has(Capability::ComputedWeights) && layer.outline.row_pixels == layout.pixels)
    layer.outline.row_pixels = 1;
  return layer;
}

DraftLayer NetworkBuilder::start_sums(const Shape& shape, const Layout& layout) const {
  DraftLayer layer = start_layer(shape, layout);
  layer.contraction.products.resize(layer.outline.blocks);
  layer.contraction.bias = lane_values(layer, {}, 0);
  return layer;
}

View NetworkBuilder::finish_layer(DraftLayer layer) {
  View view = add_buffer(BufferKind::Temporary, layer.shape, layer.layout);
  layer.steps.emplace_back(step::Store{view.buffer});
  layer.contraction.products.resize(layer.outline.blocks);
  network_.layers.push_back(std::move(layer));
  return view;
}

void NetworkBuilder::contract(DraftLayer& layer, const Kernel& kernel, View& input, const Layout& input_layout) {
  // A single vector is gathered by the weights, at no cost.
  if (input_layout.pixels > 1) input = turn(*this, input, input_layout);
  TableOperand operand = make_operand(input, input.shape, input_layout);
  if (is_worth_copying(operand, kernel, lanes()) ||
      (target_.has(Capability::WindowEngine) && is_filter_out_of_lane(operand, kernel, lanes()))) {
    input = copy(operand, input.shape, input_layout);
    operand = make_operand(input, input.shape, input_layout);
  }
  build_contraction(layer, kernel, operand, lanes());
}

TableOperand NetworkBuilder::aligned_operand(const View& view, const Shape& shape, const Layout& layout) {
  check_fits(shape, layout);
  TableOperand operand = make_operand(turn(*this, view, layout), shape, layout);
  if (aligned_blocks(operand, lanes())) return operand;
  return make_operand(copy(operand, shape, layout), shape, layout);
}

void NetworkBuilder::combine(DraftLayer& layer, step::Combiner combiner, const TableOperand& operand,
                             const Pairs& pairs, float scale) const {
  step::Combine combine{combiner, aligned_blocks(operand, lanes()).value_or(std::vector<Source>())};
  SYSTOLA_CHECK(!combine.sources.empty(), "an operand of layer '{}' is not aligned", layer.outline.name);
  for (Source& source : combine.sources) source.tap += static_cast<int>(layer.outline.taps.size());
  for (Tap& tap : PairTracer(operand).taps(pairs)) layer.outline.taps.push_back(std::move(tap));
  if (scale != 1) combine.scale = lane_values(layer, {}, scale);
  layer.steps.emplace_back(std::move(combine));
}

View NetworkBuilder::copy(const TableOperand& operand, const Shape& shape, const Layout& layout) {
  static constexpr std::array<float, 1> kOne{1};
  DraftLayer layer = start_layer(shape, layout);
  layer.outline.operators = "Copy";
  const Pairs pairs = identity_pairs(layout.pixels);
  if (aligned_blocks(operand, lanes())) {
    combine(layer, step::Combiner::Assign, operand, pairs);
  } else {
    build_contraction(layer, diagonal_kernel(StructureKind::Copy, layout.channels, {pairs}, kOne), operand, lanes());
  }
  return finish_layer(std::move(layer));
}

View NetworkBuilder::plain_view(const View& view, const Layout& layout) {
  View turned = turn(*this, view, layout);
  if (turned.is_plain() && turned.layout == layout) return turned;
  check_fits(view.shape, layout);
  return copy(make_operand(turned, view.shape, layout), view.shape, layout);
}

LaneValues NetworkBuilder::lane_values(const DraftLayer& layer, std::span<const float> channels, float padding) const {
  LaneValues values(channels.begin(), channels.end());
  values.resize(int64_t{layer.outline.blocks} * lanes(), padding);
  return values;
}

}  // namespace systola
