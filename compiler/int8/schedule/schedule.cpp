#include "compiler/int8/schedule/schedule.h"

#include <algorithm>
#include <utility>

#include "arch/int8/check.h"
#include "arch/int8/encoding.h"
#include "arch/int8/timing.h"
#include "arch/int8/waits.h"
#include "compiler/int8/schedule/allocate.h"
#include "compiler/int8/schedule/chains.h"
#include "compiler/int8/schedule/interleave.h"
#include "compiler/int8/schedule/order.h"
#include "compiler/int8/schedule/room.h"
#include "compiler/int8/schedule/stage_constants.h"
#include "compiler/int8/schedule/tasks.h"
#include "compiler/ir/layer_kind.h"
#include "runtime/loader/driver_program.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::int8 {
namespace {

int64_t vectors_of(const DigitBuffer& buffer) { return int64_t{buffer.planes()} * buffer.pixels; }

/// Where the ports lie in DRAM0.
struct PortArea {
  std::vector<std::optional<int64_t>> bases;  ///< for each buffer
  int64_t vectors = 0;

  void add(const std::vector<BoundPort>& bound, const DigitNetwork& network, std::vector<Region>& regions,
           std::vector<Port>& ports) {
    bases.resize(network.buffers.size());
    for (const auto& [port, buffer] : bound) {
      regions.push_back({port.name, vectors, vectors_of(network.buffers[buffer])});
      ports.emplace_back(port).base = vectors;
      bases[buffer] = std::exchange(vectors, vectors + regions.back().size);
    }
  }
};

BufferPieces make_pieces(const DigitBuffer& buffer, Cuts cuts, std::optional<int64_t> base, size_t lanes,
                         ConstantPool& pool, std::vector<Piece>& pieces) {
  BufferPieces own{std::move(cuts)};
  for (int64_t plane = 0; plane < buffer.planes(); ++plane) {
    for (int chunk = 0; chunk < own.chunks(); ++chunk) {
      const int64_t first = plane * buffer.pixels + own.cuts[chunk];
      const int size = own.cuts[chunk + 1] - own.cuts[chunk];
      if (buffer.kind == BufferKind::Constant) {
        own.pieces.push_back(pool.add_piece(std::span(buffer.values).subspan(first * lanes, size * lanes)));
        continue;
      }
      own.pieces.push_back(static_cast<PieceId>(pieces.size()));
      pieces.push_back({size, base ? std::optional(DramAddress{0, *base + first}) : std::nullopt});
    }
  }
  return own;
}

void check_fits(int64_t dram0_vectors, int64_t dram1_vectors, const Target& target) {
  if (dram0_vectors > target.dram0_depth) {
    refuse("the model's activations need {} vectors of DRAM0, but dram0_depth is {}. Raise it, or use a smaller input",
           dram0_vectors, target.dram0_depth);
  }
  if (dram1_vectors > target.dram1_depth) {
    refuse("the model's weights need {} vectors of DRAM1, but dram1_depth is {}. Raise it, or use a smaller model",
           dram1_vectors, target.dram1_depth);
  }
}

/// Stages overlap, so each cycle goes to the one whose sums are made next.
void describe_layers(const DigitNetwork& network, const Program& program, const std::vector<int>& stages,
                     const std::vector<StageRoom>& rooms, const Estimate& estimate, Metadata& metadata) {
  for (size_t index = 0; index < network.stages.size(); ++index) {
    const LayerOutline& outline = network.stages[index].outline;
    metadata.layers.push_back({outline.name, outline.operators, outline.macs, 0, rooms[index].local, rooms[index].dram0,
                               layer_kind(outline)});
    metadata.macs += outline.macs;
  }
  std::vector<std::pair<int64_t, int>> ends;
  for (size_t index = 0; index < program.size(); ++index) {
    if (metadata.ranges.empty() || metadata.ranges.back().layer != stages[index]) {
      metadata.ranges.push_back({stages[index], 0});
    }
    ++metadata.ranges.back().count;
    const Unit unit = *unit_of(program[index]);
    if (program[index].opcode == Opcode::NoOp || (unit != Unit::Array && unit != Unit::Window)) continue;
    ends.emplace_back(estimate.timings[index].end, stages[index]);
  }
  metadata.estimated_cycles = estimate.cycles;
  if (ends.empty()) return;
  std::ranges::sort(ends);
  ends.back().first = estimate.cycles;
  int64_t now = 0;
  for (const auto& [end, stage] : ends) metadata.layers[stage].estimated_cycles += end - std::exchange(now, end);
}

std::string print_plan(const DigitNetwork& network, const std::vector<Chain>& chains,
                       const std::vector<BufferPieces>& buffers, const Program& program, const std::vector<int>& stages,
                       const Metadata& metadata) {
  std::vector<ByUnit<int64_t>> busy(network.stages.size());
  for (size_t index = 0; index < program.size(); ++index) {
    busy[stages[index]][*unit_of(program[index])] += busy_cycles(program[index]);
  }
  std::string text;
  for (const Chain& chain : chains) {
    text += fmt::format("a chain in {}\n", counted(chain.stripes, "stripe"));
    for (int index = chain.first; index < chain.end; ++index) {
      const DigitStage& stage = network.stages[index];
      const ByUnit<int64_t>& own = busy[index];
      text += fmt::format(
          "  {} ({}): {} x {} in {}, about {} cycles; array {}, window {}, drain {}, loaded {}, stored {}\n",
          printable(stage.outline.name), stage.outline.operators, stage.outline.blocks, stage.outline.pixels,
          counted(buffers[stage.result].chunks(), "chunk"), metadata.layers[index].estimated_cycles, own[Unit::Array],
          own[Unit::Window], own[Unit::Drain], own[Unit::Reader], own[Unit::Writer]);
    }
  }
  return text;
}

}  // namespace

Scheduled schedule(const DigitNetwork& network, const Target& target, Strategy strategy) {
  if (strategy == Strategy::LocalConsts || strategy == Strategy::LocalVarsAndConsts) {
    refuse("the 8-bit core keeps nothing in local memory from run to run; use --strategy local-vars");
  }
  Artifacts artifacts{.arch = target};
  ProgramStep step;
  PortArea ports;
  ports.add(network.inputs, network, artifacts.inputs, step.inputs);
  ports.add(network.outputs, network, artifacts.outputs, step.outputs);

  std::vector<Piece> pieces;
  ConstantPool pool(network.lanes, Room(target).constants, pieces);
  std::vector<SweptStage> swept = sweep_stages(network, target);
  for (size_t index = 0; index < swept.size(); ++index)
    add_constants(network.stages[index], network.lanes, swept[index], pool);
  const std::vector<Chain> chains = plan_chains(network, swept, target);
  std::vector<BufferPieces> buffers;
  for (Cuts& cuts : cut_buffers(network, chains, target)) {
    const size_t id = buffers.size();
    buffers.push_back(make_pieces(network.buffers[id], std::move(cuts), ports.bases[id], network.lanes, pool, pieces));
  }
  const Allocation allocation = allocate(order_tasks(write_tasks(network, swept, buffers), chains, pieces, target),
                                         pieces, ports.vectors, target);
  artifacts.constants.push_back({0, pool.take_bytes()});
  const int64_t dram1_vectors = std::ssize(artifacts.constants.front().bytes) / target.vector_bytes();
  check_fits(allocation.dram0_vectors + kProbeVectors, dram1_vectors, target);
  const StagedProgram staged = interleave(allocation.steps, target);
  const auto [program, origins] = synchronise(staged.program, network.lanes);
  const std::optional<std::string> fault = find_fault(program, target);
  SYSTOLA_CHECK(!fault, "the scheduler wrote a bad program: {}", *fault);
  std::vector<int> stages;
  stages.reserve(origins.size());
  for (const int32_t origin : origins) stages.push_back(staged.stages[origin]);

  Metadata metadata{.steps = {std::move(step)}, .bus = target.bus, .dram0_vectors = allocation.dram0_vectors};
  metadata.dram1_vectors = dram1_vectors;
  describe_layers(network, program, stages, allocation.rooms, estimate_cycles(program, target), metadata);
  std::string plan = print_plan(network, chains, buffers, program, stages, metadata);
  artifacts.program = encode_program(program);
  artifacts.metadata = std::move(metadata);
  return {std::move(artifacts), std::move(plan)};
}

}  // namespace systola::int8
