#pragma once

// What the tiled IR shares before and after quantization.
//
// A buffer is a table of vectors, `blocks` by `pixels`; a block is N lanes, usually N channels. A layer computes such a
// table: first a contraction, the sum of weight tiles times runs of input vectors, then a few steps on each vector.

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/structure.h"

namespace systola {

/// An index into a network's buffers.
using BufferId = int32_t;

enum class BufferKind : uint8_t {
  Temporary,  ///< one layer stores all of it, and later ones read it
  Input,      ///< a port; the lanes past its last channel are zero
  Output,     ///< a port; stored like a temporary, and later layers may read it
  Constant,   ///< a constant that varies from pixel to pixel
};

struct Buffer {
  std::string name;
  BufferKind kind = BufferKind::Temporary;
  int blocks = 0;
  int pixels = 0;

  int64_t vectors() const { return int64_t{blocks} * pixels; }
};

/// For i < count, output pixel out + i * out_step reads input pixel in + i * in_step. No step is negative; a zero
/// broadcasts or reduces. Steps that are powers of two run as one instruction, others as one for each vector.
struct Run {
  int out = 0;
  int in = 0;
  int count = 0;
  int out_step = 1;
  int in_step = 1;

  bool operator==(const Run&) const = default;
};

/// One way to pair the layer's pixels with those of a buffer, such as one position of a convolution's kernel.
struct Tap {
  BufferId source = 0;
  std::vector<Run> runs;
  int structure = kNoStructure;
  int position = 0;  ///< among those of its structure
};

/// One block of a buffer, as a tap sees it.
struct Source {
  int tap = -1;  ///< index into the layer's taps; -1 for nothing
  int block = 0;

  bool operator==(const Source&) const = default;
};

/// Adds the source's vectors times a weight tile.
struct Product {
  Source source;
  int tile = 0;  ///< products may share one
};

template <typename Number>
struct Contraction {
  /// For each output block. All are empty in a layer that has only steps.
  std::vector<std::vector<Product>> products;
  /// N * N numbers a tile: the weight from input lane i to output lane j is at i * N + j.
  std::vector<Number> tiles;
  /// blocks * N numbers; empty in a layer that has only steps, whose first step then gives the value.
  std::vector<Number> bias;

  bool empty() const { return bias.empty(); }
};

/// What a layer is, apart from its numbers.
struct LayerOutline {
  std::string name;
  std::string operators;  ///< such as "Conv+Add+Relu"
  int64_t macs = 0;       ///< of its Conv, Gemm and MatMul nodes, without products with padding
  int blocks = 0;
  int pixels = 0;
  int row_pixels = 1;  ///< cutting the pixels at multiples of this keeps runs whole
  std::vector<Tap> taps;
  std::vector<Structure> structures;
};

}  // namespace systola
