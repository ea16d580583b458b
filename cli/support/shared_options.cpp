#include "cli/support/shared_options.h"

#include "arch/architecture_file.h"
#include "cli/support/command.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int kLongestImageSide = 1 << 14;

ImageSize parse_image_size(const std::string& value) {
  const std::string lower = to_lower(value);
  std::vector<int> sides;
  for (const std::string_view piece : split(lower, 'x')) {
    const int64_t side = parse_integer(piece).value_or(0);
    if (side < 1 || side > kLongestImageSide || sides.size() == 2) {
      refuse("\"{}\" must be WIDTHxHEIGHT or the shorter side, each from 1 to {}", printable(value), kLongestImageSide);
    }
    sides.push_back(static_cast<int>(side));
  }
  return {sides[0], sides.size() == 2 ? sides[1] : 0};
}

/// Sets one field of a bus, and lets `validate_bus` judge it.
void declare_bus_field(Options& options, const char* names, const char* placeholder, const char* help, int Bus::*field,
                       std::optional<int>& target) {
  options.add(names, placeholder, help, [field, &target](const std::string& value) {
    const std::optional<int64_t> number = parse_integer(value);
    if (!number || !std::in_range<int>(*number)) refuse("\"{}\" must be a whole number", printable(value));
    Bus bus;
    bus.*field = static_cast<int>(*number);
    validate_bus(bus);
    target = bus.*field;
  });
}

}  // namespace

void declare_architecture(Options& options, std::filesystem::path& target) {
  options.path("-a,--arch", "FILE", target, "A .tarch file, or a preset's name such as pynqz1").required();
}

void declare_compiled_model(Options& options, std::filesystem::path& target) {
  options.path("-m,--model", "FILE", target, "The .tmodel file").required();
}

void declare_target_folder(Options& options, std::filesystem::path& target) {
  target = ".";
  options.path("-t,--target", "DIR", target, "The folder to write to; by default the current one");
}

void declare_axi_width(Options& options, std::optional<int>& target) {
  declare_bus_field(options, "-d,--axi-width,--dram-axi-width", "BITS",
                    "The width of the DRAM ports, 32 to 1024; by default a compiled model's own, a board's, or 64",
                    &Bus::axi_width_bits, target);
}

void declare_image_options(Options& options, ImageRequest& target) {
  options.add("--image-size", "WxH|SIDE",
              "Resize pictures to this, or their shorter side to SIDE, then cut out the centre; by default the input's "
              "size",
              [&target](const std::string& value) { target.size = parse_image_size(value); });
  options.reals("--image-mean", target.mean, "Subtract this from 0-255 pixel values, for all channels or each");
  options.reals("--image-scale", target.scale, "Then multiply by this; by default 1/255, or 1 for an integer input");
  options.flag("--image-bgr", target.bgr, "Order the channels blue, green, red");
  std::vector<std::pair<std::string, std::optional<Detector>>> detectors;
  for (const auto& [name, detector] : detector_names()) detectors.emplace_back(name, detector);
  options.choice("--detect", target.detector, detectors,
                 "The model is a detector of this family: letterbox its pictures, and list the objects");
}

void warn_if_unused(const ImageRequest& image, const std::vector<std::filesystem::path>& paths) {
  if (!image.size && image.mean.empty() && image.scale.empty() && !image.bgr) return;
  std::error_code error;
  for (const std::filesystem::path& path : paths) {
    if (holds_picture(path) || is_directory(path, error)) return;
  }
  warn("the --image options apply only to pictures, and this command reads none");
}

void BusOptions::declare(Options& options) {
  declare_board(options);
  declare_all_but_board(options);
}

void BusOptions::declare_board(Options& options) {
  options.add("--board", "NAME", "The board whose memory and bus to assume: " + list_boards(),
              [this](const std::string& name) { board = &find_board_memory(name); });
}

void BusOptions::declare_all_but_board(Options& options) {
  options.real("--clock", "MHZ", clock_mhz, 1, 10000,
               "The core's clock; by default a compiled model's own, 50 on Zynq-7000, and otherwise 100, or twice "
               "those for an 8-bit core");
  declare_axi_width(options, axi_width_bits);
  declare_bus_field(
      options, "--dram-latency", "CYCLES",
      "From an address to its data, in a memory with no other limit; by default a compiled model's own, or 32",
      &Bus::dram_latency_cycles, dram_latency_cycles);
}

Bus BusOptions::for_architecture_file(const std::filesystem::path& architecture, const Architecture& arch) const {
  return for_architecture(architecture_name(architecture), arch);
}

void BusOptions::explain(const Bus& bus, const std::filesystem::path& architecture) const {
  warn_if_dropped(implied_board(architecture_name(architecture)), bus);
  if (board != nullptr || bus.board == nullptr) return;
  say("Scheduled for {} at {:g} MHz, since the architecture is named after that board.\n", describe_bus(bus),
      bus.clock_mhz);
}

void BusOptions::warn_if_dropped(const BoardMemory* usual, const Bus& bus) const {
  if (usual == nullptr || bus.board != nullptr || axi_width_bits || dram_latency_cycles) return;
  warn(fmt::format("the clock of {} is from {:g} to {:g} MHz, so this assumes {} in place of its memory", usual->name,
                   kLowestClockMhz, highest_clock_mhz(usual->family), describe_bus(bus)));
}

}  // namespace systola
