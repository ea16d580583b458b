#pragma once

// Walks over tables, in which lane j of pixel p of block b is at (b * pixels + p) * N + j.

#include <cstdint>

#include "arch/metadata.h"
#include "compiler/ir/contraction.h"

namespace systola {

/// Calls `visit(index in the port's tensor, index in its table)` for every element.
template <typename Visit>
void for_each_element(const Port& port, int lanes, Visit visit) {
  const int64_t total = element_count(port.shape);
  if (total == 0) return;
  const int64_t channels = port.shape.empty() ? 1 : port.shape[port.channel_axis];
  int64_t inner = 1;
  for (size_t axis = port.channel_axis + 1; axis < port.shape.size(); ++axis) inner *= port.shape[axis];
  const int64_t pixels = total / channels;
  int64_t index = 0;
  for (int64_t first = 0; first < pixels; first += inner) {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t p = first; p < first + inner; ++p) visit(index++, (c / lanes * pixels + p) * lanes + c % lanes);
    }
  }
}

/// Calls `visit(lane counted across blocks, index in the table)` for every value, in order.
template <typename Visit>
void for_each_value(const Buffer& buffer, size_t lanes, Visit visit) {
  size_t index = 0;
  for (int block = 0; block < buffer.blocks; ++block) {
    for (int pixel = 0; pixel < buffer.pixels; ++pixel) {
      for (size_t j = 0; j < lanes; ++j) visit(block * lanes + j, index++);
    }
  }
}

/// Calls `visit(input pixel, output pixel)` for every pair that a tap makes.
template <typename Visit>
void for_each_pixel_pair(const Tap& tap, Visit visit) {
  for (const Run& run : tap.runs) {
    for (int64_t i = 0; i < run.count; ++i) visit(run.in + i * run.in_step, run.out + i * run.out_step);
  }
}

}  // namespace systola
