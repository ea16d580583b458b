#include "compiler/emit/emit.h"

#include <algorithm>
#include <future>
#include <utility>

#include "arch/isa/program_check.h"
#include "compiler/emit/cure_hazards.h"
#include "compiler/ir/layer_kind.h"
#include "compiler/schedule/cost/cycle_model.h"
#include "compiler/schedule/cost/tensil_cycles.h"
#include "support/error.h"

namespace systola {
namespace {

void describe_ports(const std::vector<BoundPort>& bound, const MachineNetwork& network, const Placement& placement,
                    std::vector<Region>& regions, std::vector<Port>& ports) {
  for (const BoundPort& each : bound) {
    Port& port = ports.emplace_back(each.port);
    port.base = placement.homes[each.buffer].base;
    regions.push_back({port.name, port.base, network.buffers[each.buffer].vectors()});
  }
}

std::vector<LayerRange> ranges_of(const std::vector<int32_t>& layers) {
  std::vector<LayerRange> ranges;
  for (const int32_t layer : layers) {
    if (ranges.empty() || ranges.back().layer != layer) ranges.push_back({layer, 0});
    ++ranges.back().count;
  }
  return ranges;
}

/// The cycle in which each instruction ends, then that in which the run does, on the hardware that it is tuned for.
std::vector<int64_t> estimate_ends(const Program& program, const Target& target) {
  if (!target.has(Capability::OverlappedUnits)) return estimate_tensil_ends(program, target);
  const Estimate estimate = estimate_cycles(program, target);
  std::vector<int64_t> ends;
  ends.reserve(program.size() + 1);
  for (const Timing& timing : estimate.timings) ends.push_back(timing.end);
  ends.push_back(estimate.cycles);
  return ends;
}

/// The layers of a chain end together, so they share its cycles as their own estimates do.
void share_cycles(const Chain& chain, const std::vector<Tiling>& tilings, std::vector<int64_t>& layer_ends) {
  const int64_t start = chain.first == 0 ? 0 : layer_ends[chain.first - 1];
  double total = 0;
  for (int index = chain.first; index <= chain.last(); ++index) total += tilings[index].cycles;
  const double scale = static_cast<double>(layer_ends[chain.last()] - start) / total;
  double done = 0;
  for (int index = chain.first; index < chain.last(); ++index) {
    done += tilings[index].cycles;
    layer_ends[index] = start + static_cast<int64_t>(scale * done);
  }
}

/// Layers overlap, so each is given the cycles from the end of the one before it to its own: where the array is done
/// with it or, if it has no products, where the other units are.
void describe_layers(const Schedule& schedule, const MachineNetwork& network, const std::vector<int64_t>& ends,
                     Metadata& metadata) {
  std::vector<int64_t> layer_ends(network.layers.size());
  std::vector<int64_t> busy_cycles(network.layers.size());
  for (size_t index = 0; index < schedule.listing.size(); ++index) {
    const int32_t layer = schedule.listing.layers[index];
    const Instruction& instruction = schedule.listing.program[index];
    if (instruction.opcode == Opcode::MatMul) busy_cycles[layer] += instruction.count;
    if (network.layers[layer].contraction.empty() || instruction.opcode == Opcode::MatMul) {
      layer_ends[layer] = std::max(layer_ends[layer], ends[index]);
    }
  }
  // A layer keeps the cycles in which the array works for it, even if the one before it is still under way.
  for (size_t index = layer_ends.size(); index-- > 1;) {
    if (busy_cycles[index] == 0) continue;
    const int64_t start = layer_ends[index] - busy_cycles[index];
    for (size_t earlier = index; earlier-- > 0 && busy_cycles[earlier] == 0;) {
      layer_ends[earlier] = std::min(layer_ends[earlier], start);
    }
  }
  for (const Chain& chain : schedule.chains) share_cycles(chain, schedule.tilings, layer_ends);
  metadata.estimated_cycles = ends.back();
  int64_t now = 0;
  for (size_t index = 0; index < network.layers.size(); ++index) {
    const LayerOutline& outline = network.layers[index].outline;
    const LayerRoom& room = schedule.placement.rooms[index];
    const int64_t end = index + 1 == network.layers.size() ? ends.back() : std::max(now, layer_ends[index]);
    metadata.layers.push_back({outline.name, outline.operators, outline.macs, end - now, room.local_vectors,
                               room.dram0_vectors, layer_kind(outline)});
    metadata.macs += outline.macs;
    now = end;
  }
}

void check_addresses(const Program& program, const Target& target) {
  try {
    check_program(program, target);
  } catch (const UserError& error) {
    bug("the scheduler wrote a bad program: {}", error.what());
  }
}

void check_rules(const Program& program, const Artifacts& artifacts) {
  const std::optional<std::string> broken = find_broken_rule(program, artifacts);
  SYSTOLA_CHECK(!broken, "the scheduler wrote a program that is unsafe on hardware: {}", *broken);
}

}  // namespace

Artifacts emit(Schedule schedule, const MachineNetwork& network, const Target& target, Strategy strategy) {
  Listing& listing = schedule.listing;
  if (!target.has(Capability::Forwarding)) listing = cure_hazards(listing, target);

  Artifacts artifacts;
  artifacts.arch = target;
  artifacts.load_consts_to_local = preloads_constants(strategy);
  // Tensil's C driver wants exactly one constants entry, and not an empty one.
  if (schedule.constants.empty()) schedule.constants.resize(target.vector_bytes());
  Metadata metadata;
  metadata.dram1_vectors = std::ssize(schedule.constants) / target.vector_bytes();
  artifacts.constants.push_back({0, std::move(schedule.constants)});
  ProgramStep step;
  describe_ports(network.inputs, network, schedule.placement, artifacts.inputs, step.inputs);
  describe_ports(network.outputs, network, schedule.placement, artifacts.outputs, step.outputs);
  check_addresses(listing.program, target);
  auto ends = std::async([&] { return estimate_ends(listing.program, target); });
  check_rules(listing.program, artifacts);
  artifacts.program = encode_program(listing.program, target);

  metadata.steps.emplace_back(std::move(step));
  metadata.ranges = ranges_of(listing.layers);
  metadata.bus = target.bus;
  metadata.dram0_vectors = schedule.placement.dram0_vectors;
  describe_layers(schedule, network, ends.get(), metadata);
  artifacts.metadata = std::move(metadata);
  return artifacts;
}

}  // namespace systola
