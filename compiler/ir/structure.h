#pragma once

// What a layer's taps and tiles are an instance of. Tiles can spell any linear map, and so hide that a map is depthwise
// or a pooling, which a target may have a better unit for than the array.

#include <cstdint>
#include <vector>

namespace systola {

struct Pair;

/// A convolution or a pooling along one spatial axis.
struct ConvAxis {
  bool transposed = false;
  int64_t in_size = 1;
  int64_t out_size = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  bool operator==(const ConvAxis&) const = default;

  /// The positions that one tap of the kernel joins, without those in the padding.
  std::vector<Pair> pairs(int64_t tap) const;
};

enum class StructureKind : uint8_t {
  Dense,      ///< every output channel weighs every input channel
  Grouped,    ///< it weighs those of its group
  Depthwise,  ///< it weighs one
  Copy,       ///< it is one, brought into its lane
  SumPool,    ///< it sums a window of one, with weights that depend on the pixel and a factor of its own
  MaxPool,    ///< it is the largest in a window of one; steps do this, not products
  MinPool,
};

/// One convolution, product, pooling or copy. A layer has several once their sum has become one contraction. Its taps
/// name their structure, and its tiles are the only copy of the weights, so a pass cannot leave the two at odds.
struct Structure {
  StructureKind kind = StructureKind::Dense;
  int64_t groups = 1;
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;
  /// The places of a convolution's kernel in row-major order, or the matrices of a batched product. The taps of a
  /// pooling do not follow its window's places, so it counts as one.
  int64_t positions = 1;
  /// How the kernel or the window slides along each axis of the pixels, the batch included. Empty where nothing slides
  /// evenly, as in a product of matrices or a Resize.
  std::vector<ConvAxis> axes;
  /// The input is the whole of one buffer, with its channels and pixels in order. Otherwise it is a view, which the
  /// taps and tiles gather as they go.
  bool reads_in_order = false;

  bool operator==(const Structure&) const = default;
};

/// In place of an index into a layer's structures, for the operand of an element-wise step.
constexpr int kNoStructure = -1;

}  // namespace systola
