#include "compiler/partition/host_time.h"

#include <utility>

#include "arch/artifacts/port_layout.h"
#include "compiler/partition/costs.h"
#include "runtime/session/host_work.h"
#include "runtime/session/port_codec.h"

namespace systola {
namespace {

/// The instructions of a PortCodec for each element, as docs/host-steps.md counts them.
struct CodecRates {
  double one_byte;
  double two_bytes;
};
constexpr CodecRates kPacking{5.5, 11};
constexpr CodecRates kUnpacking{4.5, 5};
/// Those of `pack_port` and `unpack_port`, for the ports that no codec suits.
constexpr double kPlainInstructions = 80;
/// A guess at what clearing or copying a byte of DRAM is worth.
constexpr double kInstructionsOfAByte = 0.5;

/// A Cortex-A53 at 1.2 GHz that completes an instruction in each cycle does so many in the time of one of its
/// multiply-accumulates.
constexpr double kInstructionsOfAMac = 2.4;

double crossings_seconds(const std::vector<Crossing>& crossings, const std::vector<Port>& ports, CodecRates rates,
                         const Target& target) {
  double instructions = 0;
  for (const Crossing& crossing : crossings) {
    int64_t floats = 0;
    for (const size_t index : crossing.ports) {
      const Port& port = ports[index];
      const PortLayout layout(port, target.array_size);
      const bool is_wide = port.digits == 2 || format_of(target.data_type).stored_bytes == 2;
      const double rate = is_wide ? rates.two_bytes : rates.one_byte;
      instructions += static_cast<double>(layout.pixels() * round_up<int64_t>(layout.channels, PortStrip::kLanes)) *
                      (PortCodec::suits(port, target) ? rate : kPlainInstructions);
      // The stored bytes are cleared, and copied to the core's memory or from it.
      instructions += 2 * kInstructionsOfAByte * static_cast<double>(layout.vectors() * target.vector_bytes());
      floats += element_count(port.shape);
    }
    if (crossing.moves.inputs.size() == 1) floats = element_count(crossing.moves.shape(crossing.moves.inputs[0]));
    instructions += kInstructionsOfAByte * sizeof(float) * static_cast<double>(floats);
  }
  const double empty_crossing = crossing_seconds({0}, target);
  return static_cast<double>(ports.size()) * empty_crossing + work_seconds(instructions / kInstructionsOfAMac, target);
}

}  // namespace

void estimate_host_times(const std::vector<Part>& parts, const Target& target, Metadata& metadata) {
  std::vector<Graph> graphs;
  for (const Part& part : parts) {
    if (!part.is_on_array) graphs.push_back(part.graph);
  }
  const std::vector<HostWork> gaps = divide_host_work(metadata, std::move(graphs), target);
  auto gap = gaps.begin();
  double unclaimed = 0;
  const auto add_gap = [&] {
    unclaimed += crossings_seconds(gap->unpacked, gap->outputs, kUnpacking, target) +
                 crossings_seconds(gap->packed, gap->inputs, kPacking, target);
    for (const Graph& graph : gap->graphs) {
      for (const Node& node : graph.nodes) unclaimed += host_seconds(graph, node, target);
    }
    ++gap;
  };
  add_gap();
  HostStep* last = nullptr;
  for (RunStep& step : metadata.steps) {
    if (auto* host = std::get_if<HostStep>(&step)) {
      host->estimated_seconds = std::exchange(unclaimed, 0);
      last = host;
    } else {
      add_gap();
    }
  }
  if (last != nullptr) last->estimated_seconds += unclaimed;
}

double weigh_host_work(const std::vector<Part>& parts, const Target& target) {
  double seconds = 0;
  const auto add_ports = [&](const Part& neighbour, const std::vector<ValueId>& ports) {
    if (!neighbour.is_on_array) return;
    for (const ValueId id : ports) seconds += crossing_seconds(neighbour.graph.shape(id), target);
  };
  for (size_t index = 0; index < parts.size(); ++index) {
    if (parts[index].is_on_array) continue;
    for (const Node& node : parts[index].graph.nodes) seconds += host_seconds(parts[index].graph, node, target);
    if (index > 0) add_ports(parts[index - 1], parts[index - 1].graph.outputs);
    if (index + 1 < parts.size()) add_ports(parts[index + 1], parts[index + 1].graph.inputs);
  }
  return seconds;
}

}  // namespace systola
