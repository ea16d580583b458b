// A product of two activations. One side streams through the array, and the other's vectors become the columns of its
// tiles, so both want the axis that is summed over in their lanes.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "compiler/lower/lower_operation.h"
#include "compiler/lower/turn.h"
#include "support/error.h"

namespace systola {
namespace {

/// One side of the product: matrices of `rows` vectors, each with a channel for each term of the sum.
struct Side {
  View view;
  Layout layout;
  int rows = 0;

  Side(View tensor, int sum_axis_from_end)
      : view(std::move(tensor)),
        layout(layout_along(view.shape, static_cast<int>(view.shape.size()) - sum_axis_from_end)),
        rows(static_cast<int>(view.shape[view.shape.size() - 3 + sum_axis_from_end])) {}

  Shape batch() const { return {view.shape.begin(), view.shape.end() - 2}; }
  int64_t matrices() const { return layout.pixels / rows; }
  Place at(int64_t matrix, int row, int64_t term) const { return view.at(layout.element(matrix * rows + row, term)); }
};

/// Neighbouring vectors of one block, which hold some of the terms of all the rows of a matrix.
struct Strip {
  BufferId buffer = 0;
  int block = 0;
  int first_pixel = 0;
  std::vector<int64_t> terms;  ///< for each lane, or -1
};

/// For each matrix, the strips that hold it. Nothing if it lies otherwise, or would waste tiles.
std::optional<std::vector<std::vector<Strip>>> find_strips(const Side& side, int lanes) {
  const bool is_in_order = side.view.is_plain() && side.view.layout == side.layout;
  std::vector<std::vector<Strip>> matrices(side.matrices());
  for (int64_t matrix = 0; matrix < side.matrices(); ++matrix) {
    std::vector<Strip>& strips = matrices[matrix];
    for (int64_t term = 0; term < side.layout.channels; ++term) {
      const Place first = side.at(matrix, 0, term);
      if (first.buffer == kNoBuffer) return std::nullopt;
      for (int row = 1; row < side.rows && !is_in_order; ++row) {
        if (side.at(matrix, row, term) != Place{first.buffer, first.pixel + row, first.channel}) return std::nullopt;
      }
      const bool goes_on = !strips.empty() && strips.back().buffer == first.buffer &&
                           strips.back().block == first.channel / lanes && strips.back().first_pixel == first.pixel &&
                           strips.back().terms[first.channel % lanes] < 0;
      if (!goes_on)
        strips.push_back({first.buffer, first.channel / lanes, first.pixel, std::vector<int64_t>(lanes, -1)});
      strips.back().terms[first.channel % lanes] = term;
      if (std::ssize(strips) > side.layout.blocks(lanes) + 1) return std::nullopt;
    }
  }
  return matrices;
}

class ProductWriter {
 public:
  ProductWriter(NetworkBuilder& builder, Side stream, Side columns, const Shape& shape)
      : builder_(builder),
        stream_(std::move(stream)),
        columns_(std::move(columns)),
        shape_(shape),
        batch_(shape.begin(), shape.end() - 2) {}

  /// The result has the stream's rows as its pixels.
  View write(const Layout& layout) {
    const int64_t terms = stream_.layout.channels;
    place_columns();
    place_stream();
    DraftLayer layer = builder_.start_sums(shape_, layout);
    layer.outline.macs = element_count(shape_) * terms;
    for (int64_t matrix = 0; matrix < element_count(batch_); ++matrix) add_matrix(layer, matrix);
    normalise_last(layer);
    return builder_.finish_layer(std::move(layer));
  }

 private:
  const std::vector<Strip>& column_strips(int64_t matrix) const {
    return column_strips_[broadcast_element(matrix, batch_, columns_.batch())];
  }
  int64_t stream_matrix(int64_t matrix) const { return broadcast_element(matrix, batch_, stream_.batch()); }

  void place_columns() {
    columns_.view = turn(builder_, columns_.view, columns_.layout);
    auto strips = find_strips(columns_, builder_.lanes());
    if (!strips) {
      columns_.view = builder_.plain_view(columns_.view, columns_.layout);
      strips = find_strips(columns_, builder_.lanes());
    }
    SYSTOLA_CHECK(strips.has_value(), "a whole buffer is not made of strips");
    column_strips_ = std::move(*strips);
  }

  /// Whether the strip's other lanes are past the last channel, and so are zero.
  bool fills_its_block(const Strip& strip) const {
    const int lanes = builder_.lanes();
    const int channels = std::min(lanes, builder_.network().buffers[strip.buffer].channels - strip.block * lanes);
    return lanes - llvm::count(strip.terms, -1) == channels;
  }

  bool meet(const Strip& a, const Strip& b) const {
    return a.terms == b.terms && (fills_its_block(a) || fills_its_block(b));
  }

  /// The stream's terms must lie in the same lanes as those of the columns, and one of the two must be zero in the
  /// others. Where heads share a block, that takes a copy.
  void place_stream() {
    stream_.view = turn(builder_, stream_.view, stream_.layout);
    if (const auto strips = find_strips(stream_, builder_.lanes())) {
      for (int64_t matrix = 0; matrix < element_count(batch_); ++matrix) {
        const std::vector<Strip>& own = (*strips)[stream_matrix(matrix)];
        if (!std::ranges::equal(own, column_strips(matrix), [&](auto& a, auto& b) { return this->meet(a, b); })) break;
        stream_strips_.push_back(own);
      }
    }
    if (std::ssize(stream_strips_) < element_count(batch_)) copy_stream();
  }

  void copy_stream() {
    const int lanes = builder_.lanes();
    size_t blocks = 0;
    for (const std::vector<Strip>& strips : column_strips_) blocks = std::max(blocks, strips.size());
    const Shape shape{element_count(batch_) * stream_.rows, static_cast<int64_t>(blocks) * lanes};
    auto places = std::make_shared<std::vector<Place>>(element_count(shape));
    for (int64_t matrix = 0; matrix < element_count(batch_); ++matrix) {
      const int64_t own = stream_matrix(matrix);
      for (int row = 0; row < stream_.rows; ++row) {
        auto place = places->begin() + (matrix * stream_.rows + row) * shape[1];
        for (const Strip& strip : column_strips(matrix)) {
          for (const int64_t term : strip.terms) *place++ = term < 0 ? Place() : stream_.at(own, row, term);
        }
      }
    }
    const Layout layout = layout_along(shape, 1);
    const View copy = builder_.copy(make_operand({.shape = shape, .places = places}, shape, layout), shape, layout);
    stream_strips_.assign(element_count(batch_), {});
    for (int matrix = 0; matrix < element_count(batch_); ++matrix) {
      for (int block = 0; block < std::ssize(column_strips(matrix)); ++block) {
        stream_strips_[matrix].push_back({copy.buffer, block, matrix * stream_.rows});
      }
    }
  }

  void add_matrix(DraftLayer& layer, int64_t matrix) {
    const int lanes = builder_.lanes();
    std::vector<Tap>& taps = layer.outline.taps;
    for (const auto& [stream, columns] : llvm::zip_equal(stream_strips_[matrix], column_strips(matrix))) {
      const Tap tap{stream.buffer, {{static_cast<int>(matrix) * stream_.rows, stream.first_pixel, stream_.rows}}};
      if (taps.empty() || taps.back().source != tap.source || taps.back().runs != tap.runs) taps.push_back(tap);
      for (int block = 0; block < layer.outline.blocks; ++block) {
        const Source source{static_cast<int>(taps.size()) - 1, stream.block};
        layer.contraction.products[block].push_back({source, static_cast<int>(layer.computed_tiles.size())});
        layer.computed_tiles.push_back({columns.buffer, columns.block, columns.first_pixel + block * lanes,
                                        std::min(lanes, columns_.rows - block * lanes)});
      }
    }
  }

  /// Where the stream is a Softmax, its exponentials take its place, and the sums are divided instead. That saves a
  /// pass over the scores, and every row of exponentials uses the whole range of its digits.
  void normalise_last(DraftLayer& layer) const {
    std::vector<Tap>& taps = layer.outline.taps;
    const BufferId buffer = taps.front().source;
    const SoftmaxParts* parts = builder_.softmax_parts(buffer);
    if (parts == nullptr || std::ssize(taps) != element_count(batch_)) return;
    if (llvm::any_of(taps, [&](const Tap& tap) { return tap.source != buffer; })) return;
    Tap factors{parts->factors};
    for (Tap& tap : taps) {
      tap.source = parts->exponentials;
      factors.runs.push_back(tap.runs.front());
    }
    const Source source{static_cast<int>(taps.size()), 0};
    taps.push_back(std::move(factors));
    layer.steps.emplace_back(step::Combine{step::Combiner::Multiply, std::vector(layer.outline.blocks, source)});
  }

  NetworkBuilder& builder_;
  Side stream_;
  Side columns_;
  const Shape& shape_;
  Shape batch_;
  std::vector<std::vector<Strip>> column_strips_;  ///< for each of the columns' own matrices
  std::vector<std::vector<Strip>> stream_strips_;  ///< for each matrix of the result
};

}  // namespace

View lower_activation_product(NetworkBuilder& builder, const Node& node) {
  const Shape& shape = builder.graph().shape(node.result);
  const int last = static_cast<int>(shape.size()) - 1;
  Side left(builder.view(node.inputs[0]), 1);
  Side right(builder.view(node.inputs[1]), 2);
  const auto is_softmax = [&](const Side& side) { return builder.softmax_parts(side.at(0, 0, 0).buffer) != nullptr; };
  const bool streams_right =
      !is_softmax(left) && (is_softmax(right) || (builder.wanted_axis(node.result) == last - 1 && shape[last - 1] > 1));
  if (streams_right) std::swap(left, right);
  return ProductWriter(builder, std::move(left), std::move(right), shape)
      .write(layout_along(shape, streams_right ? last - 1 : last));
}

}  // namespace systola
