// Resize and Upsample. Sizes and coordinates are computed in float32 and in onnxruntime's order, since one rounding
// more or less moves a nearest neighbour by a whole pixel.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"
#include "graph/interpolation.h"

namespace systola::onnx_import {
namespace {

struct Settings {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  std::string_view rounding;  ///< empty before opset 11
  float cubic_a = -0.75F;
  bool exclude_outside = false;
  bool antialias = false;
  float extrapolation = 0;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

struct ResizedAxis {
  int axis = 0;
  int64_t from = 0;
  int64_t to = 0;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
};

Settings read_settings(NodeReader& node, bool modern) {
  Settings settings;
  if (!modern) {
    settings.mode = node.choice("mode", {"nearest", "linear", "bilinear"});
    return settings;
  }
  settings.mode = node.choice("mode", {"nearest", "linear", "cubic"});
  settings.coordinates = node.choice("coordinate_transformation_mode",
                                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  settings.rounding = node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  settings.cubic_a = node.real("cubic_coeff_a", -0.75F);
  settings.exclude_outside = node.flag("exclude_outside");
  settings.antialias = node.flag("antialias");
  settings.extrapolation = node.real("extrapolation_value", 0);
  if (settings.antialias && settings.mode == "nearest") refuse("'antialias' needs the mode linear or cubic");
  return settings;
}

int64_t checked_size(float size) {
  if (!(size >= 1 && size < kMaxTensorElements)) refuse("an axis cannot be resized to {}", size);
  return static_cast<int64_t>(size);
}

void apply_scales(const Settings& settings, const std::vector<float>& scales, std::vector<ResizedAxis>& axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& axis = axes[i];
    axis.scale = scales[i];
    const float exact = axis.scale * static_cast<float>(axis.from);
    axis.to = checked_size(exact);
    // ONNX's published results for this put the far corner at the fractional size, and onnxruntime at the whole one.
    if (settings.coordinates == "align_corners" && axis.scale < 1 && exact - static_cast<float>(axis.to) > 1e-3F) {
      refuse("with align_corners, runtimes disagree on shrinking {} by {} to a fractional size; give sizes, not scales",
             axis.from, axis.scale);
    }
  }
}

void apply_sizes(std::string_view policy, const Shape& sizes, std::vector<ResizedAxis>& axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    checked_size(static_cast<float>(sizes[i]));
    axes[i].to = sizes[i];
    axes[i].scale = static_cast<float>(sizes[i]) / static_cast<float>(axes[i].from);
  }
  if (policy == "stretch") return;
  const auto [least, greatest] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& axis : axes) {
    axis.scale = policy == "not_larger" ? least.scale : greatest.scale;
    axis.to = checked_size(std::round(axis.scale * static_cast<float>(axis.from)));
  }
}

std::vector<ResizedAxis> read_axes(NodeReader& node, const Settings& settings, bool modern) {
  if (element_count(node.shape(0)) == 0) refuse("its input is empty");
  std::vector<ResizedAxis> axes;
  for (const int axis : resolve_axes(node.integers("axes"), node.rank(0))) axes.push_back({axis, node.shape(0)[axis]});
  const std::vector<float> scales = node.reals("scales", modern ? 2 : 1);
  const Shape sizes = modern && node.has_input(3) ? node.constant_integers(3, "sizes") : Shape{};
  const std::string_view policy = node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != axes.size()) {
    refuse("it has {} scales and {} sizes, but needs {} of one and none of the other", scales.size(), sizes.size(),
           axes.size());
  }
  sizes.empty() ? apply_scales(settings, scales, axes) : apply_sizes(policy, sizes, axes);

  if (modern && node.has_input(1)) node.input(1);  // the region counts only when cropping
  if (!settings.crops()) return axes;
  const std::vector<float> roi = node.reals("roi", 1);
  if (roi.size() != 2 * axes.size()) refuse("'roi' has {} entries, but needs {}", roi.size(), 2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].roi_start = roi[i];
    axes[i].roi_end = roi[i + axes.size()];
  }
  return axes;
}

float source_coordinate(const Settings& settings, const ResizedAxis& axis, int64_t output) {
  const auto x = static_cast<float>(output);
  const auto from = static_cast<float>(axis.from);
  const auto to = static_cast<float>(axis.to);
  const std::string_view mode = settings.coordinates;
  if (mode == "asymmetric") return x / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
  if (mode == "align_corners") return axis.to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (settings.crops()) {
    if (axis.to == 1) return 0.5F * (axis.roi_start + axis.roi_end) * (from - 1);
    return axis.roi_start * (from - 1) + x * (axis.roi_end - axis.roi_start) * (from - 1) / (to - 1);
  }
  if (mode == "pytorch_half_pixel" && axis.to == 1) return 0;
  const float shift = mode == "half_pixel_symmetric" ? from / 2 * (1 - to / (axis.scale * from)) : 0;
  return shift + (x + 0.5F) / axis.scale - 0.5F;
}

bool is_extrapolated(const Settings& settings, const ResizedAxis& axis, float x) {
  return settings.crops() && !(x >= 0 && x <= static_cast<float>(axis.from - 1));
}

int64_t nearest_position(const Settings& settings, const ResizedAxis& axis, float x) {
  const std::string_view rounding = settings.rounding;
  float position = std::floor(x);
  const float fraction = x - position;
  // Dividing by a float scale can land an exact half just beside it. Within this, onnxruntime too sees a tie.
  constexpr float kTie = 1e-6F;
  if (rounding == "round_prefer_floor" && fraction - 0.5F > kTie) ++position;
  if (rounding == "round_prefer_ceil" && fraction - 0.5F >= -kTie) ++position;
  if (rounding == "ceil" || (rounding.empty() && axis.scale < 1)) position = std::ceil(x);
  return std::clamp<int64_t>(static_cast<int64_t>(position), 0, axis.from - 1);
}

double filter_weight(const Settings& settings, double distance) {
  return settings.mode == "cubic" ? cubic_weight<double>(settings.cubic_a, distance) : std::max(1 - distance, 0.0);
}

/// How far apart the filter's unit steps lie in the input: antialiasing widens it when shrinking.
double filter_stretch(const Settings& settings, const ResizedAxis& axis) {
  return settings.antialias && axis.scale < 1 ? 1 / double{axis.scale} : 1;
}

int64_t filter_radius(const Settings& settings, const ResizedAxis& axis) {
  return static_cast<int64_t>(std::ceil((settings.mode == "cubic" ? 2 : 1) * filter_stretch(settings, axis)));
}

/// Positions outside the input repeat its edge, unless they are excluded.
std::vector<op::WindowTap> filter_taps(const Settings& settings, const ResizedAxis& axis, float x) {
  const auto centre = static_cast<int64_t>(std::floor(x));
  const int64_t radius = filter_radius(settings, axis);
  std::vector<op::WindowTap> taps;
  double total = 0;
  for (int64_t position = centre - radius + 1; position <= centre + radius; ++position) {
    const int64_t index = std::clamp<int64_t>(position, 0, axis.from - 1);
    const double weight =
        filter_weight(settings, std::abs(static_cast<double>(position) - x) / filter_stretch(settings, axis));
    if (weight == 0 || (settings.exclude_outside && index != position)) continue;
    if (taps.empty() || taps.back().index != index) taps.push_back({index, 0});
    taps.back().weight += static_cast<float>(weight);
    total += weight;
  }
  for (op::WindowTap& tap : taps) tap.weight = static_cast<float>(tap.weight / total);
  return taps;
}

ValueId interpolate(GraphBuilder& builder, ValueId x, const Settings& settings, const std::vector<ResizedAxis>& axes) {
  op::Window window{op::Reduction::Sum, {}};
  for (const ResizedAxis& axis : axes) {
    auto& along =
        window.axes.emplace_back(empty_windows(builder, axis.axis, axis.to, 2 * filter_radius(settings, axis)));
    for (int64_t i = 0; i < axis.to; ++i) {
      const float source = source_coordinate(settings, axis, i);
      if (!is_extrapolated(settings, axis, source)) along.windows[i] = filter_taps(settings, axis, source);
    }
  }
  const ElementType element = builder.element(x);
  const ValueId result = builder.add(std::move(window), {as_real(builder, x)});
  if (is_floating(element)) return result;
  // onnxruntime truncates plain linear interpolation of integers. The wider filters round, and may overshoot.
  if (settings.mode != "cubic" && !settings.antialias) return builder.cast(result, element);
  return builder.add(op::Quantize{}, {result, builder.constant({}, {1}), scalar(builder, 0, element)});
}

ValueId resample(NodeReader& node, bool modern) {
  const Settings settings = read_settings(node, modern);
  std::vector<ResizedAxis> axes = read_axes(node, settings, modern);
  std::erase_if(axes,
                [](const ResizedAxis& axis) { return axis.scale == 1 && axis.roi_start == 0 && axis.roi_end == 1; });
  std::ranges::sort(axes, {}, &ResizedAxis::axis);
  ValueId x = node.input(0);
  // Scales too close to 1 to change any size make a copy in onnxruntime.
  const auto keeps_size = [&](const ResizedAxis& axis) { return !settings.crops() && axis.to == axis.from; };
  if (!settings.crops() && std::ranges::all_of(axes, keeps_size)) return x;
  if (const auto kept = std::ranges::find_if(axes, keeps_size); settings.antialias && kept != axes.end()) {
    refuse("with 'antialias', runtimes disagree on the scale {}, which leaves axis {} its size; make it 1", kept->scale,
           kept->axis);
  }
  const bool nearest = settings.mode == "nearest";
  if (!nearest && !axes.empty()) x = interpolate(node.builder(), x, settings, axes);
  for (const ResizedAxis& axis : axes) {
    const auto source = [&](int64_t i) -> int64_t {
      const float coordinate = source_coordinate(settings, axis, i);
      if (is_extrapolated(settings, axis, coordinate)) return -1;
      return nearest ? nearest_position(settings, axis, coordinate) : i;
    };
    x = take(node.builder(), x, axis.axis, axis.to, source, settings.extrapolation);
  }
  return x;
}

}  // namespace

std::span<const Operator> resize_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Resize", [](NodeReader& node) -> Operand { return resample(node, node.opset() >= 11); }, Place::Array,
       "`align_corners` cannot shrink by `scales` to a fractional size"},
      {"Upsample", [](NodeReader& node) -> Operand { return resample(node, false); }, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
