#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "compiler/int8/ir/digits.h"
#include "compiler/int8/ir/evaluate_digits.h"

namespace systola::int8 {

/// A buffer seen as a picture.
struct Picture {
  BufferId buffer = 0;
  int height = 1;
  int width = 1;
};

struct Window {
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
};

/// Builds a DigitNetwork with random weights, whose results stay spread over their range.
class DigitNetworkBuilder {
 public:
  DigitNetworkBuilder(int lanes, uint32_t seed) : network_{lanes}, random_(seed) {}

  int number(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  Picture input(int blocks, int height, int width, int digits = 1, BufferKind kind = BufferKind::Input);

  /// A convolution or a pooling with "same" padding. Only the array can change the number of blocks.
  Picture slide(Work work, const Picture& source, int blocks, const Window& window, int digits = 1);

  /// Gives each row twice, by a tap for the even rows and one for the odd.
  Picture double_rows(const Picture& source);

  /// Each pixel sums a few that are picked at random, or none.
  Picture gather(Work work, const Picture& source, int height, int width);

  /// Multiplies by the pixels of `weights`, as columns.
  Picture multiply(const Picture& source, const Picture& weights);

  /// Gives the last stage an operand, whose pixels are scattered unless it has as many as the stage.
  void combine(Combination combination, const Picture& operand);

  void add_table();
  void output(const Picture& picture);

  int blocks(const Picture& picture) const { return network_.buffers[picture.buffer].blocks; }
  const DigitNetwork& network() const { return network_; }
  const std::vector<Planes>& inputs() const { return inputs_; }

 private:
  std::vector<int8_t> bytes(size_t count);
  Picture add_buffer(BufferKind kind, int blocks, int height, int width, int digits);
  Picture add_stage(DigitStage stage, int blocks, int height, int width, int digits);
  void add_passes(DigitStage& stage, const Picture& source, int blocks);

  DigitNetwork network_;
  std::vector<Planes> inputs_;
  std::mt19937 random_;
};

}  // namespace systola::int8
