#include "runtime/loader/core_tables.h"

#include <bit>
#include <utility>

#include "arch/artifacts/programs.h"
#include "arch/int8/instruction.h"
#include "arch/isa/encoding.h"
#include "arch/isa/identity.h"
#include "arch/target.h"
#include "runtime/driver/systola_handshake.h"
#include "runtime/loader/driver_encoding.h"
#include "runtime/loader/driver_program.h"
#include "support/error.h"

namespace systola {
namespace {

static_assert(kDramAlignmentBytes == SYSTOLA_BANK_ALIGNMENT_BYTES);
static_assert(int8::kInstructionBytes == SYSTOLA_INT8_INSTRUCTION_BYTES);

/// The first vectors of DRAM1 are all ones, all twos and all threes.
constexpr int kMarkers = 3;

Instruction fetch_marker(uint32_t marker, uint32_t local) {
  return data_move(Flow::Dram1ToLocal, {local}, {marker}, 1);
}
Instruction give_answer() { return data_move(Flow::LocalToDram0, {}, {}, 1); }
Instruction identify(uint32_t index) { return {Opcode::Identify, 0, {}, {}, {index}}; }

/// A few instructions, what they leave in local vector 0, and the keys of the .tarch to suspect if they do not.
struct Trial {
  const char* keys;
  Program body;
  double result;
};

/// Tensil's core cannot describe itself. But a smaller memory folds its last address onto the one that lacks the top
/// bit, a wider address field takes the stride for part of the address, and another number format has another 1.
std::vector<Trial> trials_for(const Architecture& arch) {
  const auto to_accumulator = [](uint32_t local, uint32_t accumulator) {
    return data_move(Flow::LocalToAccumulator, {local}, {accumulator}, 1);
  };
  const auto to_answer = [](uint32_t accumulator) { return data_move(Flow::AccumulatorToLocal, {}, {accumulator}, 1); };
  const auto folded = [](uint32_t address) { return address - std::bit_floor(address); };
  const auto local = static_cast<uint32_t>(arch.local_depth - 1);
  const auto accumulator = static_cast<uint32_t>(arch.accumulator_depth - 1);

  std::vector<Trial> trials = {
      {"local_depth",
       {fetch_marker(1, local), fetch_marker(2, folded(local)), to_accumulator(local, 0), to_answer(0)},
       2},
      {"accumulator_depth",
       {fetch_marker(1, 0), to_accumulator(0, accumulator), fetch_marker(2, 0), to_accumulator(0, folded(accumulator)),
        to_answer(accumulator)},
       2},
      {"data_type or simd_registers_depth",
       {fetch_marker(1, 0), to_accumulator(0, 0), simd({SimdOp::Increment}, kSimdRead | kSimdWrite, 0, 0),
        to_answer(0)},
       3},
  };
  const auto strided = [&](const char* keys, Operand to, Operand from, double result) {
    const Instruction move = data_move(Flow::Dram1ToLocal, to, from, 2);
    trials.push_back({keys, {fetch_marker(0, 2), move, to_accumulator(2, 0), to_answer(0)}, result});
  };
  if (arch.local_depth > 2 && arch.stride0_depth > 1) strided("local_depth or stride0_depth", {0, 1}, {0}, 2);
  if (arch.local_depth > 2 && arch.stride1_depth > 1)
    strided("dram0_depth, dram1_depth or stride1_depth", {1}, {0, 1}, 3);
  return trials;
}

}  // namespace

Bytes greeting_of(const Program& body, const Architecture& arch) {
  Program program = driver_preamble({.axi_cache_bits = kAxiCacheBits});
  program.insert(program.end(), body.begin(), body.end());
  return encode_for_driver(program, arch);
}

CoreTables::CoreTables(const Architecture& arch) {
  const NumberFormat& format = arch.format();
  if (format.is_float()) {
    refuse("no hardware computes in FLOAT32. Compile the model for the bitstream's fixed-point architecture");
  }
  const auto lanes = static_cast<size_t>(arch.array_size);
  std::vector<Scalar> markers;
  for (int i = 0; i < kMarkers; ++i) markers.insert(markers.end(), lanes, format.from_real(i + 1));

  const Bytes identity = identity_of(arch);
  SYSTOLA_CHECK(identity.size() <= SYSTOLA_LONGEST_IDENTITY_BYTES, "an identity of {} bytes", identity.size());
  // Tensil's core skips Identify, and so answers with the marker.
  Program questions;
  for (uint32_t i = 0; i < identity.size(); ++i) {
    questions.insert(questions.end(), {fetch_marker(0, 0), identify(i), give_answer()});
  }

  if (Target(arch).runs_on_tensil()) {
    for (Trial& trial : trials_for(arch)) {
      trial.body.push_back(give_answer());
      texts_.push_back(fmt::format("it holds Tensil's core, most likely with another {}", trial.keys));
      trials_.push_back({keep(encode_program(trial.body, arch)),
                         keep(format.store(std::vector(lanes, format.from_real(trial.result)))),
                         texts_.back().c_str()});
    }
  }

  core_ = {.instruction_bytes = static_cast<size_t>(instruction_size_bytes(arch)),
           .vector_bytes = static_cast<size_t>(arch.vector_bytes()),
           .lanes = lanes,
           .scalar_bits = format.bits,
           .fraction_bits = format.fraction_bits,
           .markers = keep(format.store(markers)),
           .greeting = keep(greeting_of({fetch_marker(0, 0), give_answer()}, arch)),
           .identity = keep(identity),
           .identify = keep(encode_for_driver(questions, arch)),
           .trials = trials_.data(),
           .trial_count = trials_.size()};
}

SystolaBytes CoreTables::keep(Bytes bytes) { return view_of(bytes_.emplace_back(std::move(bytes))); }

}  // namespace systola
