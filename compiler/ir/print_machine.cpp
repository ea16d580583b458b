#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "arch/isa/disassemble.h"
#include "compiler/ir/machine_network.h"
#include "support/text.h"

namespace systola {
namespace {

std::string describe_values(const std::vector<Scalar>& values, const NumberFormat& format) {
  if (values.empty()) return "nothing";
  const auto [least, most] = std::ranges::minmax(values, {}, [&](Scalar value) { return format.to_real(value); });
  if (least == most) return fmt::format("{:g}", format.to_real(least));
  return fmt::format("{:g}..{:g}", format.to_real(least), format.to_real(most));
}

class ActionPrinter {
 public:
  ActionPrinter(const LayerOutline& outline, const NumberFormat& format) : outline_(outline), format_(format) {}

  std::string operator()(const action::Fetch& fetch) const {
    return fmt::format("acc[{}] {} {}{}", fetch.plane, fetch.adds ? "+=" : "=", describe_sources(fetch.sources),
                       fetch.multipliers.empty() ? "" : " * multipliers");
  }

  std::string operator()(const action::SetRegister& set) const {
    return fmt::format("r{} = {}", set.target,
                       set.sources.empty() ? describe_values(set.values, format_) : describe_sources(set.sources));
  }

  std::string operator()(const action::SimdLoop& loop) const {
    std::vector<std::string> steps;
    for (const action::PlaneOperation& step : loop.body) steps.push_back(describe_operation(step));
    return join(steps, "; ");
  }

  std::string operator()(const action::Store& store) const {
    if (!store.drain) return fmt::format("%{} = acc[{}]", store.buffer, store.plane);
    constexpr std::array<std::string_view, 3> kActivations = {"", ", slope", ", table"};
    return fmt::format("%{} {} drain(acc[{}]{})", store.buffer, store.drain->maximum ? "max=" : "=", store.plane,
                       kActivations.at(static_cast<size_t>(store.drain->activation)));
  }

 private:
  std::string describe_sources(const std::vector<Source>& sources) const {
    llvm::SmallSetVector<BufferId, 4> buffers;
    for (const Source& source : sources) {
      if (source.tap >= 0 && source.tap < std::ssize(outline_.taps)) buffers.insert(outline_.taps[source.tap].source);
    }
    std::vector<std::string> names;
    for (const BufferId buffer : buffers) names.push_back(fmt::format("%{}", buffer));
    return join(names, "|");
  }

  static std::string describe_operation(const action::PlaneOperation& step) {
    const int flags =
        kSimdRead | (step.operation.destination == 0 ? kSimdWrite : 0) | (step.adds ? kSimdAccumulate : 0);
    return to_string(simd(step.operation, static_cast<uint8_t>(flags), step.write_plane, step.read_plane));
  }

  const LayerOutline& outline_;
  const NumberFormat& format_;
};

}  // namespace

std::string print_layer(const MachineLayer& layer, const Target& target) {
  const LayerOutline& outline = layer.outline;
  std::string text =
      fmt::format("layer {} ({}): {} x {} in {}\n", outline.name, outline.operators, counted(outline.blocks, "block"),
                  counted(outline.pixels, "pixel"), counted(layer.planes, "plane"));
  const Contraction<Scalar>& contraction = layer.contraction;
  if (!contraction.empty()) {
    text += fmt::format("  acc[0] = {} of {}, bias {}\n",
                        counted(std::ssize(contraction.tiles) / target.array_size / target.array_size, "tile"),
                        describe_values(contraction.tiles, target.types.weight),
                        describe_values(contraction.bias, target.types.weight));
  }
  for (const Action& action : layer.actions)
    text += "  " + std::visit(ActionPrinter(outline, target.types.activation), action) + "\n";
  return text;
}

std::string print_machine(const MachineNetwork& network, const Target& target) {
  constexpr std::array<std::string_view, 4> kKinds = {"temporary", "input", "output", "constant"};
  std::string text;
  for (const auto& [id, buffer] : llvm::enumerate(network.buffers)) {
    text += fmt::format("%{}: {} {}, {} x {}\n", id, kKinds.at(static_cast<size_t>(buffer.kind)), buffer.name,
                        buffer.blocks, buffer.pixels);
  }
  for (const MachineLayer& layer : network.layers) text += print_layer(layer, target);
  return text;
}

}  // namespace systola
