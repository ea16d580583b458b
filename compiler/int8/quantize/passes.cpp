#include "compiler/int8/quantize/passes.h"

#include <llvm/ADT/StringMap.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/int8/calibrate/bounds.h"
#include "compiler/int8/quantize/rounding.h"
#include "compiler/int8/quantize/sum_format.h"
#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// Rounds rows of N weights to two digits, of which the low one is zero unless `low_steps` is 256, and leaves in
/// `weights` what the digits stand for.
SYSTOLA_WIDEST_VECTORS void round_weights(float* __restrict weights, int rows, int lanes, const float* steps,
                                          const float* inverse_steps, float low_steps, int8_t* __restrict highs,
                                          int8_t* __restrict lows) {
  const auto digit = [](float value) { return std::rint(std::min(std::max(value, -127.0F), 127.0F)); };
  for (int row = 0; row < rows; ++row, weights += lanes, highs += lanes, lows += lanes) {
    for (int j = 0; j < lanes; ++j) {
      const float level = weights[j] * inverse_steps[j];
      const float high = digit(level);
      const float low = digit((level - high) * low_steps);
      highs[j] = static_cast<int8_t>(high);
      lows[j] = static_cast<int8_t>(low);
      weights[j] = (high + low / 256) * steps[j];
    }
  }
}

class PassWriter {
 public:
  PassWriter(const StageContext& context, const SumFormat& sums, DigitStage& written)
      : context_(context),
        stage_(context.stage()),
        sums_(sums),
        written_(written),
        lanes_(context.network.lanes),
        rows_(rows_of_a_product(stage_, lanes_)),
        steered_(steer_weights(context, sums)),
        losses_(stage_.gain.size()),
        exact_(static_cast<size_t>(rows_) * lanes_),
        rounded_(exact_.size()),
        highs_(exact_.size()),
        lows_(exact_.size()) {
    for (size_t lane = 0; lane < losses_.size(); ++lane) {
      steps_.push_back(static_cast<float>(sums.step(lane)));
      inverse_steps_.push_back(std::isnormal(steps_.back()) ? 1 / steps_.back() : 0);
    }
    for (const Tap& tap : stage_.outline.taps) {
      coverages_.push_back(static_cast<double>(pair_count(tap)) / stage_.outline.pixels);
    }
  }

  std::vector<double> run() {
    written_.wide_maximum = stage_.work == Work::Maximum || stage_.work == Work::LaneMaximum;
    for (int block = 0; block < stage_.outline.blocks; ++block) {
      std::vector<Pass>& passes = written_.passes.emplace_back();
      for (const Product& product : stage_.products[block]) {
        if (stage_.work == Work::ComputedTiles) {
          const bool is_wide = context_.buffers[stage_.computed_tiles[product.tile].buffer].digits > 1;
          add_passes(product.source, product.tile, is_wide ? std::optional(product.tile) : std::nullopt);
        } else if (stage_.work == Work::Tiles || stage_.work == Work::Filter) {
          add_weighted(block, product);
        } else {
          passes.push_back({product.source});
          written_.wide_maximum &= context_.buffer_of(product.source).digits > 1;
        }
      }
      // One Filter takes several taps of a kind. The array would rather keep its tile.
      if (stage_.work == Work::Filter) {
        std::ranges::stable_sort(passes, {}, [](const Pass& pass) { return pass.is_high ? 0 : 2 - pass.digit; });
      }
    }
    return std::move(losses_);
  }

 private:
  void add_passes(const Source& source, std::optional<int> high_tile, std::optional<int> low_tile) {
    std::vector<Pass>& passes = written_.passes.back();
    const DigitBuffer& buffer = context_.buffer_of(source);
    const auto zero_point = static_cast<int8_t>(buffer.zero_points[source.block]);
    if (high_tile) passes.push_back({source, kHighDigit, zero_point, *high_tile, kHighDigit, sums_.is_high});
    if (!sums_.is_high) return;
    if (high_tile && buffer.digits > 1) passes.push_back({source, kLowDigit, 0, *high_tile, kHighDigit, false});
    const int digit = stage_.work == Work::ComputedTiles ? kLowDigit : kHighDigit;
    if (low_tile) passes.push_back({source, kHighDigit, zero_point, *low_tile, digit, false});
  }

  /// Nothing if all its weights are zero. Equal tiles are stored once.
  std::optional<int> add_tile(const std::vector<int8_t>& rows) {
    if (std::ranges::all_of(rows, [](int8_t weight) { return weight == 0; })) return std::nullopt;
    const auto [found, is_new] =
        tiles_.try_emplace({reinterpret_cast<const char*>(rows.data()), rows.size()}, static_cast<int>(tiles_.size()));
    if (is_new) {
      written_.weights.resize(written_.weights.size() + rows.size());
      int8_t* columns = &written_.weights[found->second * rows.size()];
      for (int i = 0; i < rows_; ++i) {
        for (int j = 0; j < lanes_; ++j) columns[j * rows_ + i] = rows[i * lanes_ + j];
      }
    }
    return found->second;
  }

  void add_weighted(int64_t block, const Product& product) {
    scale_weights(context_, stage_.weights, product, exact_.data());
    scale_weights(context_, steered_.empty() ? stage_.weights : steered_, product, rounded_.data());
    round_weights(rounded_.data(), rows_, lanes_, &steps_[block * lanes_], &inverse_steps_[block * lanes_],
                  sums_.has_wide_weights ? 256 : 0, highs_.data(), lows_.data());
    const std::optional<int> high_tile = add_tile(highs_);
    add_passes(product.source, high_tile, sums_.has_wide_weights ? add_tile(lows_) : std::nullopt);
    if (!context_.calibration.is_synthetic) add_losses(block, product.source);
  }

  void add_losses(int64_t block, const Source& source) {
    const LaneObservation* seen =
        &context_.calibration.seen.buffers[context_.id_of(source)][int64_t{source.block} * lanes_];
    const float* scales = context_.scales_of(source);
    double* losses = &losses_[block * lanes_];
    for (int i = 0; i < lanes_; ++i) {
      const double mean = coverages_[source.tap] * trusted_mean(seen[i]) / scales[i];
      if (stage_.work == Work::Filter) {
        losses[i] += mean * (exact_[i] - rounded_[i]);
        continue;
      }
      for (int j = 0; j < lanes_; ++j) losses[j] += mean * (exact_[i * lanes_ + j] - rounded_[i * lanes_ + j]);
    }
  }

  const StageContext& context_;
  const Stage& stage_;
  const SumFormat& sums_;
  DigitStage& written_;
  int lanes_;
  int rows_;
  std::vector<float> steered_;
  std::vector<double> losses_;
  std::vector<float> steps_;
  std::vector<float> inverse_steps_;
  std::vector<double> coverages_;  ///< for each tap, the inputs that it brings to the average pixel
  llvm::StringMap<int> tiles_;

  // Of the product in hand.
  std::vector<float> exact_;
  std::vector<float> rounded_;
  std::vector<int8_t> highs_;
  std::vector<int8_t> lows_;
};

}  // namespace

std::vector<double> write_passes(const StageContext& context, const SumFormat& sums, DigitStage& written) {
  return PassWriter(context, sums, written).run();
}

}  // namespace systola::int8
