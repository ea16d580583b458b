#include "tests/compiler/int8_schedule/digit_networks.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "compiler/ir/geometry/runs.h"

namespace systola::int8 {

std::vector<int8_t> DigitNetworkBuilder::bytes(size_t count) {
  std::vector<int8_t> values(count);
  for (int8_t& value : values) value = static_cast<int8_t>(random_());
  return values;
}

Picture DigitNetworkBuilder::add_buffer(BufferKind kind, int blocks, int height, int width, int digits) {
  const auto id = static_cast<BufferId>(network_.buffers.size());
  network_.buffers.push_back(
      {{"b" + std::to_string(id), kind, blocks, height * width}, blocks * network_.lanes - number(0, 3), digits});
  return {id, height, width};
}

Picture DigitNetworkBuilder::input(int blocks, int height, int width, int digits, BufferKind kind) {
  const Picture picture = add_buffer(kind, blocks, height, width, digits);
  Planes values = bytes(size_t{1} * blocks * digits * height * width * network_.lanes);
  if (kind == BufferKind::Constant) {
    network_.buffers.back().values = std::move(values);
  } else {
    network_.inputs.push_back({{network_.buffers.back().name}, picture.buffer});
    inputs_.push_back(std::move(values));
  }
  return picture;
}

void DigitNetworkBuilder::output(const Picture& picture) {
  DigitBuffer& buffer = network_.buffers[picture.buffer];
  if (buffer.kind != BufferKind::Temporary) return;
  buffer.kind = BufferKind::Output;
  network_.outputs.push_back({{buffer.name}, picture.buffer});
}

void DigitNetworkBuilder::add_passes(DigitStage& stage, const Picture& source, int blocks) {
  const DigitBuffer& buffer = network_.buffers[source.buffer];
  const bool mixes_blocks = stage.work == Work::Tiles || stage.work == Work::LaneMaximum;
  const bool has_weights = stage.work == Work::Tiles || stage.work == Work::Filter;
  const auto zero_point = static_cast<int8_t>(number(-20, 20));
  int tiles = 0;
  stage.passes.resize(blocks);
  for (int block = 0; block < blocks; ++block) {
    for (int tap = 0; tap < std::ssize(stage.outline.taps); ++tap) {
      for (int from = mixes_blocks ? 0 : block; from < (mixes_blocks ? buffer.blocks : block + 1); ++from, ++tiles) {
        stage.passes[block].push_back({{tap, from}, kHighDigit, zero_point, tiles});
        if (buffer.digits == 1 || !has_weights) continue;
        stage.passes[block].push_back({.source = {tap, from}, .digit = kLowDigit, .tile = tiles, .is_high = false});
      }
    }
  }
  const size_t lanes = network_.lanes;
  if (has_weights) stage.weights = bytes(tiles * lanes * (stage.work == Work::Tiles ? lanes : 1));
  // Some tiles lack their last columns.
  if (stage.work == Work::Tiles) std::fill_n(stage.weights.rbegin(), number(0, network_.lanes) * lanes, 0);
  stage.wide_maximum = number(0, 1) == 1;
}

Picture DigitNetworkBuilder::add_stage(DigitStage stage, int blocks, int height, int width, int digits) {
  const Picture result = add_buffer(BufferKind::Temporary, blocks, height, width, digits);
  stage.result = result.buffer;
  stage.outline.name = network_.buffers.back().name;
  stage.outline.blocks = blocks;
  stage.outline.pixels = height * width;
  stage.outline.row_pixels = width;
  const double terms =
      static_cast<double>(stage.passes[0].size()) * (unit_for(stage.work) == Unit::Array ? network_.lanes : 1);
  for (int lane = 0; lane < blocks * network_.lanes; ++lane) {
    if (stage.work == Work::Maximum || stage.work == Work::LaneMaximum) {
      stage.parameters.push_back(
          {.multiplier = 1 << 14, .shift = 1, .offset = -45000, .positive = 60000, .negative = 50000});
    } else {
      const auto multiplier = static_cast<int32_t>(number(20000, 40000) / std::sqrt(terms));
      stage.parameters.push_back({multiplier, 1, number(-999, 999), 100000, number(50000, 100000), number(-99, 99)});
    }
  }
  network_.stages.push_back(std::move(stage));
  return result;
}

Picture DigitNetworkBuilder::slide(Work work, const Picture& source, int blocks, const Window& window, int digits) {
  const auto axis = [&](int size) {
    return ConvAxis{.in_size = size,
                    .out_size = (size - 1) / window.stride + 1,
                    .kernel = window.kernel,
                    .stride = window.stride,
                    .dilation = window.dilation,
                    .pad = (window.kernel - 1) / 2 * int64_t{window.dilation}};
  };
  const ConvAxis down = axis(source.height);
  const ConvAxis across = axis(source.width);
  DigitStage stage{.work = work};
  for (int place = 0; place < window.kernel * window.kernel; ++place) {
    const Pairs pairs = pairs_across_axes({down.pairs(place / window.kernel), across.pairs(place % window.kernel)},
                                          {down.out_size, across.out_size}, {down.in_size, across.in_size});
    if (!pairs.empty()) stage.outline.taps.push_back({source.buffer, find_runs(pairs)});
  }
  if (work != Work::Tiles) blocks = this->blocks(source);
  add_passes(stage, source, blocks);
  return add_stage(std::move(stage), blocks, static_cast<int>(down.out_size), static_cast<int>(across.out_size),
                   digits);
}

Picture DigitNetworkBuilder::double_rows(const Picture& source) {
  DigitStage stage{.work = Work::Tiles};
  for (int parity = 0; parity < 2; ++parity) {
    Tap& tap = stage.outline.taps.emplace_back(Tap{source.buffer});
    for (int row = 0; row < source.height; ++row)
      tap.runs.push_back({(2 * row + parity) * source.width, row * source.width, source.width});
  }
  add_passes(stage, source, blocks(source));
  return add_stage(std::move(stage), blocks(source), 2 * source.height, source.width, 1);
}

Picture DigitNetworkBuilder::gather(Work work, const Picture& source, int height, int width) {
  const int pixels = source.height * source.width;
  DigitStage stage{.work = work};
  for (int taps = number(1, 3); taps > 0; --taps) {
    Tap& tap = stage.outline.taps.emplace_back(Tap{source.buffer});
    for (int runs = number(1, 6); runs > 0; --runs) {
      Run run{number(0, height * width - 1), number(0, pixels - 1), number(1, 200), number(0, 2) * number(1, 9),
              number(0, 2) * number(1, 9)};
      if (run.out_step > 0) run.count = std::min(run.count, (height * width - 1 - run.out) / run.out_step + 1);
      if (run.in_step > 0) run.count = std::min(run.count, (pixels - 1 - run.in) / run.in_step + 1);
      tap.runs.push_back(run);
    }
  }
  add_passes(stage, source, blocks(source));
  return add_stage(std::move(stage), blocks(source), height, width, number(1, 2));
}

Picture DigitNetworkBuilder::multiply(const Picture& source, const Picture& weights) {
  DigitStage stage{.work = Work::ComputedTiles};
  stage.outline.taps.push_back({source.buffer, {{0, 0, source.height * source.width}}});
  const int columns = std::min(weights.height * weights.width, 4 * network_.lanes);
  for (int first = 0; first < columns; first += network_.lanes) {
    std::vector<Pass>& passes = stage.passes.emplace_back();
    for (int block = 0; block < std::min(blocks(source), blocks(weights)); ++block) {
      for (int digit = 0; digit < network_.buffers[weights.buffer].digits; ++digit) {
        passes.push_back({{0, block}, kHighDigit, 0, static_cast<int>(stage.computed_tiles.size()), digit, digit == 0});
      }
      stage.computed_tiles.push_back({weights.buffer, block, first, std::min(columns - first, network_.lanes)});
    }
  }
  const auto blocks = static_cast<int>(stage.passes.size());
  return add_stage(std::move(stage), blocks, source.height, source.width, number(1, 2));
}

void DigitNetworkBuilder::combine(Combination combination, const Picture& operand) {
  DigitStage& stage = network_.stages.back();
  const int pixels = operand.height * operand.width;
  const int step = pixels == stage.outline.pixels ? 1 : number(0, 40);
  Pairs pairs;
  for (int pixel = 0; pixel < stage.outline.pixels; ++pixel) pairs.push_back({pixel, pixel * step % pixels});
  stage.outline.taps.push_back({operand.buffer, find_runs(pairs)});
  stage.combination = combination;
  stage.wide_operands = number(0, 1) == 1;
  for (int block = 0; block < stage.outline.blocks; ++block) {
    const bool is_absent = combination == Combination::Add && block >= blocks(operand);
    stage.operands.push_back(
        {is_absent ? -1 : static_cast<int>(stage.outline.taps.size()) - 1, block % blocks(operand)});
  }
  for (LaneParameters& lane : stage.parameters) lane.positive = lane.negative = 14000;
}

void DigitNetworkBuilder::add_table() {
  for (int entry = 0; entry < kTableEntries; ++entry) {
    network_.stages.back().table.push_back({number(-60000, 60000), number(-9999, 9999)});
  }
}

}  // namespace systola::int8
