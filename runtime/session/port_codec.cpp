#include "runtime/session/port_codec.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "arch/int8/arithmetic.h"
#include "runtime/session/port_values.h"
#include "support/error.h"

namespace systola {
namespace {

constexpr ptrdiff_t kLanes = PortStrip::kLanes;

/// Somewhat more than half the first cache of a board's processor.
constexpr ptrdiff_t kTileFloats = 5120;
/// In a tensor with its channels first, so many fill a line of that cache.
constexpr ptrdiff_t kLeastTilePixels = 16;

/// The strip that stands in for one with fewer lanes, which must not touch the bytes beside it.
PortStrip spare_strip(PortStrip strip) {
  strip.byte_step = 2 * kLanes;
  strip.low_digits = kLanes;
  return strip;
}

void copy_words(const PortStrip& from_strip, const uint8_t* from, const PortStrip& to_strip, uint8_t* to,
                ptrdiff_t lanes) {
  const ptrdiff_t bytes = from_strip.word == PortStrip::Word::TwoBytes ? 2 * lanes : lanes;
  for (ptrdiff_t pixel = 0; pixel < from_strip.pixels; ++pixel) {
    const uint8_t* read = from + pixel * from_strip.byte_step;
    uint8_t* written = to + pixel * to_strip.byte_step;
    std::copy_n(read, bytes, written);
    if (from_strip.word != PortStrip::Word::TwoDigits) continue;
    std::copy_n(read + from_strip.low_digits, bytes, written + to_strip.low_digits);
  }
}

}  // namespace

bool PortCodec::suits(const Port& port, const Architecture& arch) {
  // Within these, nothing that matters is subnormal, which ARMv7's vector instructions would take for zero.
  const auto is_moderate = [](float scale) { return std::abs(scale) >= 0x1p-75F && std::abs(scale) <= 0x1p100F; };
  const PortLayout layout(port, arch.array_size);
  return arch.format().stored_bytes <= 2 && std::ranges::all_of(port.scales, is_moderate) && layout.vectors() > 0 &&
         layout.vectors() * arch.vector_bytes() <= INT32_MAX;
}

PortCodec::PortCodec(Port port, const Architecture& arch, PortRoute route)
    : port_(std::move(port)),
      format_(&arch.format()),
      layout_(port_, arch.array_size),
      route_(std::move(route)),
      stored_bytes_(layout_.vectors() * arch.vector_bytes()) {
  const auto pixels = static_cast<ptrdiff_t>(layout_.pixels());
  const auto channels = static_cast<ptrdiff_t>(layout_.channels);
  // A pixel's vectors follow one another, except that digits lie in planes of one vector for each pixel.
  const ptrdiff_t together = (port_.digits == 0 ? static_cast<ptrdiff_t>(layout_.blocks) : 1) * arch.array_size;
  if (format_->stored_bytes == 2) strip_.word = PortStrip::Word::TwoBytes;
  if (port_.digits == 2) strip_.word = PortStrip::Word::TwoDigits;
  // The last strip may begin at any channel.
  strip_.float_step = round_up(channels, kLanes) + kLanes;
  strip_.pixels = std::min(pixels, std::max(kLeastTilePixels, kTileFloats / strip_.float_step / 4 * 4));
  strip_.byte_step = together * format_->stored_bytes;
  strip_.low_digits = pixels * together;

  // The factor, the product, the addend and the sum are each rounded, by 2^-24 of their size at most. Where the word
  // fits, the sum and the addend are within 2^(bits + 15) and the product within twice that, which comes to
  // 6 * 2^(bits - 9). Cutting off the fraction adds less than one.
  margin_ = (strip_.word == PortStrip::Word::Byte ? 3 : 3 * 256) + 2;
  for (ptrdiff_t first = 0, block = 0; first < channels; first += together, ++block) {
    for (ptrdiff_t lane = 0; lane < together && first + lane < channels; lane += kLanes) {
      add_lanes(first + lane, std::min(kLanes, together - lane),
                first * port_.digits * pixels + lane * format_->stored_bytes, zero_point_of(port_, block));
    }
  }
}

void PortCodec::add_lanes(ptrdiff_t first_channel, ptrdiff_t count, ptrdiff_t first_byte, int zero_point) {
  constexpr double kOne = 1 << PortStrip::kFractionBits;
  const bool has_two_digits = strip_.word == PortStrip::Word::TwoDigits;
  const double fineness = has_two_digits ? 256 : 1 << format_->fraction_bits;
  const int zero_word = has_two_digits ? int8::word_of(static_cast<int8_t>(zero_point)) : zero_point;
  Lanes& lanes = lanes_.emplace_back(Lanes{first_channel, count, first_byte, zero_point, zero_word});
  // With the margin added, whatever is within it of a whole number has a small fraction.
  lanes.addends.fill(static_cast<float>((zero_word + 0.5) * kOne + margin_));
  for (ptrdiff_t lane = 0; lane < count && first_channel + lane < layout_.channels; ++lane) {
    const double step = scale_of(port_, first_channel + lane) / fineness;
    lanes.to_fixed[lane] = static_cast<float>(kOne / step);
    lanes.from_word[lane] = static_cast<float>(step);
  }
}

Bytes PortCodec::pack(const float* tensor, Overflow& overflow) const {
  Bytes stored(stored_bytes_);
  std::vector<float> floats(strip_.pixels * strip_.float_step);
  std::vector<uint16_t> doubts(lanes_.size() * strip_.pixels * kLanes);
  const auto doubts_of = [&](size_t strip, ptrdiff_t pixel) {
    return &doubts[(strip * strip_.pixels + pixel) * kLanes];
  };
  std::vector<size_t> doubted;
  const auto pixels = static_cast<ptrdiff_t>(layout_.pixels());
  for (ptrdiff_t first = 0; first < pixels; first += strip_.pixels) {
    const PortRoute::Tile tile{floats.data(), strip_.float_step, first, std::min(strip_.pixels, pixels - first)};
    route_.gather(tensor, tile);
    fill_unused_lanes(tile, stored.data());
    doubted.clear();
    for (size_t strip = 0; strip < lanes_.size(); ++strip) {
      if (quantize(tile, lanes_[strip], stored.data(), doubts_of(strip, 0))) doubted.push_back(strip);
    }
    // In `pack_port`'s order, which decides the value that a warning or a refusal names.
    for (ptrdiff_t pixel = 0; pixel < tile.pixels && !doubted.empty(); ++pixel) {
      for (const size_t strip : doubted) {
        std::array<uint64_t, 2> eight{};
        std::memcpy(eight.data(), doubts_of(strip, pixel), sizeof eight);
        if ((eight[0] | eight[1]) == 0) continue;
        settle(tile, pixel, lanes_[strip], doubts_of(strip, pixel), stored.data(), overflow);
      }
    }
  }
  return stored;
}

/// Those that no strip reaches need only the last block's zero point, since the bytes begin as zeros.
void PortCodec::fill_unused_lanes(const PortRoute::Tile& tile, uint8_t* stored) const {
  if (port_.digits == 0 || layout_.channels % strip_.byte_step == 0) return;
  uint8_t* plane = stored + (layout_.blocks - 1) * port_.digits * strip_.low_digits;
  std::fill_n(plane + tile.first_pixel * strip_.byte_step, tile.pixels * strip_.byte_step,
              static_cast<uint8_t>(lanes_.back().zero_point));
}

bool PortCodec::quantize(const PortRoute::Tile& tile, const Lanes& lanes, uint8_t* stored, uint16_t* doubts) const {
  PortStrip strip = strip_;
  strip.pixels = tile.pixels;
  uint8_t* to = stored + lanes.first_byte + tile.first_pixel * strip.byte_step;
  const auto quantize_to = [&](const PortStrip& where, uint8_t* bytes) {
    return quantize_strip(where, tile.floats + lanes.first_channel, lanes.to_fixed, lanes.addends, 2 * margin_, bytes,
                          doubts);
  };
  if (lanes.count == kLanes) return quantize_to(strip, to);
  const PortStrip spare = spare_strip(strip);
  Bytes bytes(spare.pixels * spare.byte_step);
  const bool has_doubts = quantize_to(spare, bytes.data());
  copy_words(spare, bytes.data(), strip, to, lanes.count);
  return has_doubts;
}

/// Stores the exact words of the lanes of one of a tile's pixels that are in doubt.
void PortCodec::settle(const PortRoute::Tile& tile, ptrdiff_t pixel, const Lanes& lanes, const uint16_t* doubts,
                       uint8_t* stored, Overflow& overflow) const {
  const int64_t port_pixel = tile.first_pixel + pixel;
  uint8_t* to = stored + lanes.first_byte + port_pixel * strip_.byte_step;
  for (ptrdiff_t lane = 0; lane < lanes.count; ++lane) {
    if (doubts[lane] == 0) continue;
    const ptrdiff_t channel = lanes.first_channel + lane;
    const double value = tile.floats[pixel * tile.pixel_step + channel];
    if (std::isnan(value)) {
      refuse_nan(port_, (port_pixel / layout_.inner * layout_.channels + channel) * layout_.inner +
                            port_pixel % layout_.inner);
    }
    const double scale = channel < layout_.channels ? scale_of(port_, channel) : 1;
    if (port_.digits == 0) {
      const Scalar scalar = to_scalar(value, scale, *format_, overflow);
      to[lane * format_->stored_bytes] = static_cast<uint8_t>(scalar);
      if (format_->stored_bytes == 2) to[2 * lane + 1] = static_cast<uint8_t>(scalar >> 8);
    } else {
      const int word = to_word(value, scale, lanes.zero_point, port_.digits, overflow);
      to[lane] = static_cast<uint8_t>(int8::high_digit(word));
      if (port_.digits == 2) to[lane + strip_.low_digits] = static_cast<uint8_t>(int8::low_digit(word));
    }
  }
}

void PortCodec::unpack(std::span<const uint8_t> stored, float* tensor) const {
  SYSTOLA_CHECK(stored.size() == stored_bytes_, "port {} has {} bytes, but got {}", port_.name, stored_bytes_,
                stored.size());
  std::vector<float> floats(strip_.pixels * strip_.float_step);
  const auto pixels = static_cast<ptrdiff_t>(layout_.pixels());
  for (ptrdiff_t first = 0; first < pixels; first += strip_.pixels) {
    const PortRoute::Tile tile{floats.data(), strip_.float_step, first, std::min(strip_.pixels, pixels - first)};
    // A strip with fewer lanes spills into the floats of the next, which then overwrites them.
    for (const Lanes& lanes : lanes_) dequantize(stored.data(), lanes, tile);
    route_.scatter(tile, tensor);
  }
}

void PortCodec::dequantize(const uint8_t* stored, const Lanes& lanes, const PortRoute::Tile& tile) const {
  PortStrip strip = strip_;
  strip.pixels = tile.pixels;
  const uint8_t* from = stored + lanes.first_byte + tile.first_pixel * strip.byte_step;
  float* to = tile.floats + lanes.first_channel;
  if (lanes.count == kLanes) return dequantize_strip(strip, from, lanes.zero_word, lanes.from_word, to);
  const PortStrip spare = spare_strip(strip);
  Bytes bytes(spare.pixels * spare.byte_step);
  copy_words(strip, from, spare, bytes.data(), lanes.count);
  dequantize_strip(spare, bytes.data(), lanes.zero_word, lanes.from_word, to);
}

}  // namespace systola
