#include "runtime/zynq/handshake.h"

#include <algorithm>
#include <array>

#include "arch/isa/encoding.h"
#include "arch/isa/identity.h"
#include "arch/target.h"
#include "runtime/driver/driver_program.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

// The scratch window holds DRAM0, whose first vector takes the answers, then the stream, then DRAM1, whose first
// vectors are all ones, all twos and all threes.
constexpr size_t kLongestVectorBytes = 1024;
constexpr size_t kStreamOffset = 4096;
constexpr size_t kDram1Offset = kDramAlignmentBytes;
constexpr int kMarkers = 3;
constexpr uint8_t kUnwritten = 0xFF;

/// The sizes of instruction that a wrong bitstream is likely to have. The greeting is a whole number of each, so that
/// it leaves such a core ready for the right model.
constexpr std::array<size_t, 6> kUsualSizes = {6, 7, 8, 9, 10, 12};
constexpr size_t kGreetingBytes = kWidestBeatBytes * 9 * 5 * 7;

constexpr std::string_view kRemedy =
    "Compile the model with the .tarch that the bitstream was built from, and load the bitstream again";

Instruction fetch_marker(uint32_t marker, uint32_t local) {
  return data_move(Flow::Dram1ToLocal, {local}, {marker}, 1);
}
Instruction give_answer() { return data_move(Flow::LocalToDram0, {}, {}, 1); }
Instruction identify(uint32_t index) { return {Opcode::Identify, 0, {}, {}, {index}}; }

/// Whether a core with another size of instruction would take one of these bytes for a write to DRAM.
bool is_misread_as_write(const Bytes& instruction, size_t position) {
  for (size_t i = 0; i < instruction.size(); ++i) {
    const auto flow = static_cast<Flow>(instruction[i] & 15);
    if (static_cast<Opcode>(instruction[i] >> 4) != Opcode::DataMove) continue;
    if (flow != Flow::LocalToDram0 && flow != Flow::LocalToDram1) continue;
    const auto ends_here = [&](size_t size) { return size != instruction.size() && (position + i + 1) % size == 0; };
    if (std::ranges::any_of(kUsualSizes, ends_here)) return true;
  }
  return false;
}

/// Each instruction, after as many NoOps as make it safe. If the other size divides ours, no number does.
Bytes space_out(const Program& program, const Architecture& arch) {
  constexpr size_t kMostNoOps = 64;
  Bytes stream;
  for (const Instruction& instruction : program) {
    const Bytes bytes = encode_program({&instruction, 1}, arch);
    for (size_t i = 0; i < kMostNoOps && is_misread_as_write(bytes, stream.size()); ++i) {
      stream.resize(stream.size() + bytes.size());
    }
    stream.insert(stream.end(), bytes.begin(), bytes.end());
  }
  const size_t unit = stream_unit_bytes(InstructionLayout(arch).size_bytes());
  stream.resize(round_up(kGreetingBytes, unit));
  return stream;
}

[[noreturn]] void refuse_architecture(std::string_view difference) {
  refuse("the bitstream is for another architecture: {}. {}", difference, kRemedy);
}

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

Handshake::Handshake(AxiDma& dma, ContiguousMemory& memory, const Architecture& arch, Seconds timeout)
    : dma_(&dma),
      arch_(arch),
      timeout_(timeout),
      scratch_(memory, kDram1Offset + kMarkers * kLongestVectorBytes, kDramAlignmentBytes, "the driver") {
  for (int i = 0; i < kMarkers; ++i) {
    scratch_.write(kDram1Offset + static_cast<size_t>(i * arch.vector_bytes()), vector_of(i + 1));
  }
}

CoreKind Handshake::check() {
  greet();
  const Bytes first = ask({fetch_marker(0, 0), identify(0)});
  if (!first.empty() && first.front() == kIdentityMark) {
    check_identity();
    return CoreKind::Systola;
  }
  check_tensil_core();
  return CoreKind::Tensil;
}

void Handshake::greet() {
  Program program = driver_preamble({scratch_.address(), scratch_.address() + kDramAlignmentBytes, kAxiCacheBits});
  program.push_back(fetch_marker(0, 0));
  program.push_back(give_answer());
  answer_bytes_ = arch_.vector_bytes();
  answer_bytes_ = exchange(space_out(program, arch_)).size();
  if (answer_bytes_ == 0) {
    refuse(
        "the core does not answer. Most likely the bitstream is for another architecture, whose instructions are not "
        "{} bytes long, or an earlier run has left the core stopped. {}",
        InstructionLayout(arch_).size_bytes(), kRemedy);
  }
}

void Handshake::check_identity() {
  const Bytes wanted = identity_of(arch_);
  Bytes found(wanted.size());
  found.front() = kIdentityMark;
  for (uint32_t i = 1; i < found.size(); ++i) {
    const Bytes answer = ask({identify(i)});
    found.at(i) = answer.empty() ? kUnwritten : answer.front();
    if (answer.empty()) break;
  }
  if (found != wanted) refuse_architecture(describe_identity_difference(found, arch_));
}

void Handshake::check_tensil_core() {
  if (!Target(arch_).runs_on_tensil()) {
    refuse_architecture("it holds Tensil's core, which would skip this model's extended instructions");
  }
  if (answer_bytes_ != static_cast<size_t>(arch_.vector_bytes())) {
    refuse_architecture(fmt::format("its vectors have {} bytes and the model's {}, so array_size or data_type differs",
                                    answer_bytes_, arch_.vector_bytes()));
  }
  for (const Trial& trial : trials_for(arch_)) {
    if (ask(trial.body) != vector_of(trial.result)) {
      refuse_architecture(fmt::format("it holds Tensil's core, most likely with another {}", trial.keys));
    }
  }
}

Bytes Handshake::ask(Program body) {
  body.push_back(give_answer());
  Bytes stream = encode_program(body, arch_);
  stream.resize(round_up(stream.size(), stream_unit_bytes(InstructionLayout(arch_).size_bytes())));
  return exchange(stream);
}

Bytes Handshake::exchange(std::span<const uint8_t> stream) {
  scratch_.write(0, Bytes(kLongestVectorBytes, kUnwritten));
  scratch_.write(kStreamOffset, stream);
  const uint32_t address = scratch_.address() + kStreamOffset;
  if (dma_->send(address, stream.size(), InstructionLayout(arch_).size_bytes(), timeout_) < stream.size()) return {};

  Bytes answer;
  poll(timeout_, [&] {
    dma_->check_idle();
    answer = scratch_.read(0, kLongestVectorBytes);
    return answer[answer_bytes_ - 1] != kUnwritten;
  });
  while (!answer.empty() && answer.back() == kUnwritten) answer.pop_back();
  return answer;
}

Bytes Handshake::vector_of(double value) const {
  return arch_.format().store(std::vector<Scalar>(arch_.array_size, arch_.format().from_real(value)));
}

}  // namespace systola
