#include "compiler/int8/ir/stage_text.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <string_view>

#include "compiler/int8/ir/digits.h"
#include "compiler/ir/outline_text.h"
#include "graph/graph.h"

namespace systola::int8 {
namespace {

/// `count` says how many products or passes there are.
std::string work_text(Work work, const std::string& count, size_t weights, const std::vector<ComputedTile>& computed,
                      int lanes) {
  const auto vectors = static_cast<int64_t>(weights) / lanes;
  switch (work) {
    case Work::Tiles: return fmt::format("  array: {} of {}\n", count, counted(vectors / lanes, "tile"));
    case Work::ComputedTiles: return fmt::format("  array: {} of {}\n", count, list_text(computed, tile_text));
    case Work::Filter: return fmt::format("  filter: {} of {}\n", count, counted(vectors, "vector"));
    case Work::Maximum: return fmt::format("  maximum: {}\n", count);
    default: return fmt::format("  lane maximum: {}\n", count);
  }
}

std::string operands_text(Combination combination, const std::vector<Source>& operands) {
  if (combination == Combination::None) return "";
  return fmt::format("  {} {}\n", combination == Combination::Add ? "add" : "multiply",
                     list_text(operands, source_text));
}

/// The drain's numbers, without those that change nothing. The lanes past `channels` are left out.
std::string drain_text(const Stage& stage, size_t channels) {
  std::string text;
  const auto show = [&](std::string_view name, LaneValues values, float neutral) {
    values.resize(std::min(values.size(), channels));
    if (!all_equal(values, neutral)) text += fmt::format("  {} {}\n", name, values_text(values));
  };
  show("gain", stage.gain, 1);
  show("bias", stage.bias, 0);
  text += operands_text(stage.combination, stage.operands);
  if (const auto& curve = stage.curve) {
    text += fmt::format("  curve {:.4g} * {}({:.4g} * v) + {:.4g}\n", curve->outer, operation_name(curve->function),
                        curve->inner, curve->offset);
  }
  show("positive", stage.positive, 1);
  show("negative", stage.negative, 1);
  show("intercept", stage.intercept, 0);
  show("low", stage.low, -INFINITY);
  show("high", stage.high, INFINITY);
  return text;
}

std::string stage_text(const Stage& stage, int lanes, size_t channels) {
  return outline_text("stage", stage.outline) +
         work_text(stage.work, counted(count_items(stage.products), "product"), stage.weights.size(),
                   stage.computed_tiles, lanes) +
         drain_text(stage, channels) + fmt::format("  store b{}\n", stage.result);
}

std::string digit_stage_text(const DigitStage& stage, int lanes) {
  const int64_t passes = count_items(stage.passes);
  const std::string count = fmt::format("{} {}", passes, passes == 1 ? "pass" : "passes");
  std::string text = outline_text("stage", stage.outline) +
                     work_text(stage.work, count, stage.weights.size(), stage.computed_tiles, lanes) +
                     operands_text(stage.combination, stage.operands);
  const auto range = [&](int32_t LaneParameters::*field) {
    LaneValues values;
    for (const LaneParameters& lane : stage.parameters) values.push_back(static_cast<float>(lane.*field));
    return values_text(values);
  };
  return text + fmt::format("  shift {}, multiplier {}, offset {}, {}\n  store b{}\n", range(&LaneParameters::shift),
                            range(&LaneParameters::multiplier), range(&LaneParameters::offset),
                            stage.table.empty() ? "slope " + range(&LaneParameters::positive) : "a table",
                            stage.result);
}

}  // namespace

std::string print_stage(const Stage& stage, int lanes) { return stage_text(stage, lanes, stage.gain.size()); }

std::string print_stages(const StageNetwork& network) {
  std::string text;
  for (const auto& [id, buffer] : llvm::enumerate(network.buffers)) {
    text += buffer_text(id, buffer, buffer.channels) + "\n";
  }
  text += ports_text("input", network.inputs);
  for (const Stage& stage : network.stages) {
    text += stage_text(stage, network.lanes, network.buffers[stage.result].channels);
  }
  return text + ports_text("output", network.outputs);
}

std::string print_digits(const DigitNetwork& network) {
  std::string text;
  for (const auto& [id, buffer] : llvm::enumerate(network.buffers)) {
    text += fmt::format("{}, {}\n", buffer_text(id, buffer, buffer.channels), counted(buffer.digits, "digit"));
  }
  text += ports_text("input", network.inputs);
  for (const DigitStage& stage : network.stages) text += digit_stage_text(stage, network.lanes);
  return text + ports_text("output", network.outputs);
}

}  // namespace systola::int8
