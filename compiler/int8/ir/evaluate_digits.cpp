#include "compiler/int8/ir/evaluate_digits.h"

#include <algorithm>
#include <utility>

namespace systola::int8 {
namespace {

class DigitEvaluator {
 public:
  DigitEvaluator(const DigitNetwork& network, std::vector<Planes> inputs) : network_(network), lanes_(network.lanes) {
    for (const DigitBuffer& buffer : network.buffers) {
      values_.push_back(buffer.values);
      values_.back().resize(lanes_ * buffer.planes() * buffer.pixels);
    }
    for (size_t input = 0; input < inputs.size(); ++input)
      values_[network.inputs[input].buffer] = std::move(inputs[input]);
  }

  std::vector<Planes> run() {
    for (const DigitStage& stage : network_.stages) {
      for (int block = 0; block < stage.outline.blocks; ++block) {
        sums_.assign(lanes_ * stage.outline.pixels, 0);
        for (const Pass& pass : stage.passes[block]) add(stage, pass);
        drain(stage, block);
      }
    }
    return std::move(values_);
  }

 private:
  int8_t* vector(BufferId id, int block, int digit, int pixel) {
    const DigitBuffer& buffer = network_.buffers[id];
    return &values_[id][(static_cast<size_t>(buffer.plane(block, digit)) * buffer.pixels + pixel) * lanes_];
  }

  int word(BufferId id, int block, int pixel, size_t lane, bool is_wide) {
    const int8_t high = vector(id, block, kHighDigit, pixel)[lane];
    return is_wide && network_.buffers[id].digits > 1 ? word_of(high, vector(id, block, kLowDigit, pixel)[lane])
                                                      : word_of(high);
  }

  template <typename Visit>
  static void for_each_pair(const Tap& tap, Visit visit) {
    for (const Run& run : tap.runs) {
      for (int i = 0; i < run.count; ++i) visit(run.out + i * run.out_step, run.in + i * run.in_step);
    }
  }

  /// The sum that a pass's weights make of one vector in one lane.
  int64_t product(const DigitStage& stage, const Pass& pass, const int8_t* input, size_t lane) {
    if (stage.work == Work::Filter) {
      return int64_t{input[lane] - pass.zero_point} * as_weight(stage.weights[pass.tile * lanes_ + lane]);
    }
    const int8_t* column = nullptr;
    if (stage.work == Work::Tiles) {
      column = &stage.weights[(pass.tile * lanes_ + lane) * lanes_];
    } else {
      const ComputedTile& tile = stage.computed_tiles[pass.tile];
      if (static_cast<int>(lane) >= tile.columns) return 0;
      column = vector(tile.buffer, tile.block, pass.tile_digit, tile.first_pixel + static_cast<int>(lane));
    }
    int32_t sum = 0;
    for (size_t row = 0; row < lanes_; ++row) sum += (input[row] - pass.zero_point) * as_weight(column[row]);
    return sum;
  }

  void add(const DigitStage& stage, const Pass& pass) {
    const Tap& tap = stage.outline.taps[pass.source.tap];
    const int block = pass.source.block;
    const int used = std::clamp(network_.buffers[tap.source].channels - block * network_.lanes, 1, network_.lanes);
    for_each_pair(tap, [&](int out, int in) {
      const auto term = [&](size_t lane) {
        return maximum_term(word(tap.source, block, in, lane, stage.wide_maximum));
      };
      int64_t largest = 0;
      for (int lane = 0; stage.work == Work::LaneMaximum && lane < used; ++lane)
        largest = std::max(largest, term(lane));
      for (size_t lane = 0; lane < lanes_; ++lane) {
        int64_t& sum = sums_[out * lanes_ + lane];
        if (stage.work == Work::Maximum || stage.work == Work::LaneMaximum) {
          sum = std::max(sum, stage.work == Work::Maximum ? term(lane) : largest);
        } else {
          sum += product(stage, pass, vector(tap.source, block, pass.digit, in), lane) * (pass.is_high ? 256 : 1);
        }
      }
    });
  }

  void drain(const DigitStage& stage, int block) {
    const Source operand = stage.combination == Combination::None ? Source() : stage.operands[block];
    std::vector<int> operands(sums_.size());
    if (operand.tap >= 0) {
      const Tap& tap = stage.outline.taps[operand.tap];
      for_each_pair(tap, [&](int out, int in) {
        for (size_t lane = 0; lane < lanes_; ++lane) {
          operands[out * lanes_ + lane] = word(tap.source, operand.block, in, lane, stage.wide_operands);
        }
      });
    }
    int8_t* high = vector(stage.result, block, kHighDigit, 0);
    int8_t* low = network_.buffers[stage.result].digits > 1 ? vector(stage.result, block, kLowDigit, 0) : nullptr;
    for (size_t index = 0; index < sums_.size(); ++index) {
      const LaneParameters& lane = stage.parameters[block * lanes_ + index % lanes_];
      const int32_t value = drain_value(wrap(sums_[index], kAccumulatorBits), lane, stage.combination, operands[index]);
      const Line line = stage.table.empty() ? own_line(value, lane) : stage.table[table_entry(value)];
      const int result = limit_word(follow_line(value, line), lane);
      high[index] = high_digit(result);
      if (low != nullptr) low[index] = low_digit(result);
    }
  }

  const DigitNetwork& network_;
  size_t lanes_;
  std::vector<Planes> values_;
  std::vector<int64_t> sums_;
};

}  // namespace

std::vector<Planes> evaluate_digits(const DigitNetwork& network, std::vector<Planes> inputs) {
  return DigitEvaluator(network, std::move(inputs)).run();
}

}  // namespace systola::int8
