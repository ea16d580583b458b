#include "compiler/int8/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/int8/quantize/drain.h"
#include "compiler/int8/quantize/operands.h"
#include "compiler/int8/quantize/passes.h"
#include "compiler/int8/quantize/ranges.h"
#include "compiler/int8/quantize/sum_format.h"
#include "compiler/ir/tables.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::int8 {
namespace {

/// Fills in a constant's digits. Low digits that are all zero are left out, unless `keeps_width`.
void encode_constant(const TiledBuffer& real, size_t lanes, bool keeps_width, DigitBuffer& buffer) {
  std::vector<int> words(real.values.size());
  for_each_value(real, lanes, [&](size_t lane, size_t index) {
    const double word = 256.0 * real.values[index] / buffer.scales[lane] +
                        word_of(static_cast<int8_t>(buffer.zero_points[lane / lanes]));
    words[index] = static_cast<int>(std::rint(std::clamp(word, -32768.0, 32767.0)));
  });
  if (!keeps_width && std::ranges::all_of(words, [](int word) { return low_digit(word) == 0; })) buffer.digits = 1;
  const size_t plane = real.pixels * lanes;
  buffer.values.resize(words.size() * buffer.digits);
  for (size_t index = 0; index < words.size(); ++index) {
    const size_t at = index / plane * buffer.digits * plane + index % plane;
    buffer.values[at] = high_digit(words[index]);
    if (buffer.digits > 1) buffer.values[at + plane] = low_digit(words[index]);
  }
}

std::vector<BoundPort> with_formats(std::vector<BoundPort> ports, const std::vector<DigitBuffer>& buffers) {
  for (auto& [port, id] : ports) {
    const DigitBuffer& buffer = buffers[id];
    port.digits = buffer.digits;
    port.scales.assign(buffer.scales.begin(),
                       buffer.scales.begin() + (port.shape.empty() ? 1 : port.shape[port.channel_axis]));
    port.zero_points = buffer.zero_points;
  }
  return ports;
}

}  // namespace

struct Quantizer::Formats {
  StageContext context(const Quantizer& quantizer, int stage) const {
    return {quantizer.network_, quantizer.calibration_, ranges, buffers, stage};
  }

  /// Coarsens a lane's scale, and those that are tied to it, and notes when that happened.
  void raise(const Ties& ties, BufferId buffer, int lane, double floor) {
    // A little more than is needed, so that lanes which push each other up soon stop.
    constexpr double kOvershoot = 1.02;
    if (floor <= buffers[buffer].scales[lane]) return;
    if (!(floor < kEnormous)) {
      refuse(
          "the values of \"{}\" grow beyond any scale; give --calibration inputs on which the model's values stay "
          "moderate",
          printable(buffers[buffer].name));
    }
    for (const LaneId& member : ties.scale_groups[ties.scale_group_of[buffer][lane]]) {
      buffers[member.buffer].scales[member.lane] = static_cast<float>(kOvershoot * floor);
      changed_at[member.buffer] = clock;
    }
  }

  std::vector<DigitBuffer> buffers;
  PerLane<Interval> ranges;
  std::vector<std::vector<Reach>> reaches;  ///< for each stage
  std::vector<SumFormat> sums;

  int clock = 0;  ///< counts the stages that have been fitted
  std::vector<int> changed_at;
};

Quantizer::Quantizer(StageNetwork network, const Evidence& evidence, const std::vector<ByteGrid>& grids)
    : network_(std::move(network)), calibration_(calibrate(network_, evidence)) {
  if (move_quiet_operands(network_, calibration_)) calibration_ = calibrate(network_, evidence);
  ties_ = find_ties(network_, calibration_, grids);
}

Widths Quantizer::uniform_widths(bool is_wide) const {
  Widths widths{{}, std::vector(network_.stages.size(), is_wide)};
  for (const std::optional<ByteGrid>& grid : ties_.grids) widths.buffers.push_back(is_wide && !grid);
  return widths;
}

/// The scales begin as fine as the ranges allow. Where a stage's drain cannot work with them they grow, which may in
/// turn affect other stages, until none changes.
Quantizer::Formats Quantizer::choose_formats(const Widths& widths) const {
  constexpr int kMostRounds = 16;
  Formats formats;
  for (size_t id = 0; id < network_.buffers.size(); ++id) {
    formats.buffers.push_back({network_.buffers[id], network_.buffers[id].channels, widths.buffers[id] ? 2 : 1});
  }
  formats.ranges = choose_ranges(network_, calibration_, ties_, widths);
  choose_scales(formats.ranges, ties_, network_.lanes, formats.buffers);
  const auto stages = static_cast<int>(network_.stages.size());
  for (int index = 0; index < stages; ++index) formats.reaches.push_back(find_reaches(formats.context(*this, index)));
  formats.sums.resize(stages);
  formats.changed_at.resize(network_.buffers.size());

  std::vector<int> fitted_at(stages);
  for (int round = 1; round <= kMostRounds; ++round) {
    for (int index = 0; index < stages; ++index) {
      const StageContext context = formats.context(*this, index);
      const auto has_changed = [&](BufferId id) { return formats.changed_at[id] >= fitted_at[index]; };
      if (round > 1 && std::ranges::none_of(stage_inputs(context.stage()), has_changed)) continue;
      fitted_at[index] = ++formats.clock;
      formats.sums[index] = choose_sum_format(context, formats.reaches[index], widths.weights[index]);
      // The last round only brings the sums up to date.
      if (round == kMostRounds) continue;
      const ScaleFloors floors = find_scale_floors(context, formats.reaches[index], formats.sums[index]);
      for (int lane = 0; lane < context.result().channels; ++lane) {
        formats.raise(ties_, context.stage().result, lane, floors.result[lane]);
        const Source operand = context.operand(lane);
        if (operand.tap < 0) continue;
        formats.raise(ties_, context.id_of(operand), operand.block * network_.lanes + lane % network_.lanes,
                      floors.operand[lane]);
      }
    }
  }
  return formats;
}

std::vector<Widening> Quantizer::widenings() const {
  const Formats formats = choose_formats(uniform_widths(false));
  return rate_widenings(network_, calibration_, ties_, formats.buffers, formats.sums);
}

DigitNetwork Quantizer::quantize(const Widths& widths) const {
  Formats formats = choose_formats(widths);
  for (const std::vector<BufferId>& group : ties_.width_groups) {
    for (const BufferId id : group) {
      if (network_.buffers[id].kind != BufferKind::Constant) continue;
      encode_constant(network_.buffers[id], network_.lanes, group.size() > 1, formats.buffers[id]);
    }
  }
  DigitNetwork result{network_.lanes};
  for (int index = 0; index < std::ssize(network_.stages); ++index) {
    const StageContext context = formats.context(*this, index);
    const Stage& stage = context.stage();
    DigitStage& written = result.stages.emplace_back(DigitStage{
        .outline = stage.outline, .work = stage.work, .computed_tiles = stage.computed_tiles, .result = stage.result});
    const std::vector<double> losses = write_passes(context, formats.sums[index], written);
    write_drain(context, formats.reaches[index], formats.sums[index], losses, written);
  }
  result.inputs = with_formats(network_.inputs, formats.buffers);
  result.outputs = with_formats(network_.outputs, formats.buffers);
  result.buffers = std::move(formats.buffers);
  return result;
}

}  // namespace systola::int8
