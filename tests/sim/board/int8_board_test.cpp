// The Zynq driver and the selftest, on a simulated board with an 8-bit core.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "arch/architecture_file.h"
#include "arch/int8/encoding.h"
#include "runtime/selftest/known_answers.h"
#include "runtime/selftest/selftest.h"
#include "sim/emulator.h"
#include "sim/int8/machine.h"
#include "tests/runtime/zynq/board/moving_model.h"
#include "tests/sim/board/rtl/rtl_core.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

/// A shape of tests/sim/int8_core_test.cpp, whose simulator is built anyway.
const Architecture kSmall{
    .data_type = DataType::Int8, .array_size = 16, .local_depth = 4104, .accumulator_depth = 64, .dram_ports = 4};

CoreMaker small_rtl_core() { return rtl_core(kSmall, {.bus = {32}, .rtl = {.use_ultra_ram = true}}); }

using Misreading = std::function<void(int8::Instruction&)>;

/// The emulator's machine as the core of a board. It may change each instruction before it runs it.
class EmulatedCore final : public BoardCore {
 public:
  EmulatedCore(Misreading misreads, BusMemory& dram) : misreads_(std::move(misreads)), dram_(&dram) {}

  void offer(std::span<const uint8_t> bytes) override { stream_.insert(stream_.end(), bytes.begin(), bytes.end()); }
  bool has_taken_all() const override { return stream_.empty(); }

  void advance() override {
    const Bytes stream = std::exchange(stream_, {});
    for (size_t at = 0; at < stream.size(); at += int8::kInstructionBytes) {
      if (stream[at] != 0)
        execute(int8::decode_program(std::span(stream).subspan(at, int8::kInstructionBytes)).front());
    }
  }

 private:
  void execute(int8::Instruction instruction) {
    misreads_(instruction);
    if (instruction.opcode == int8::Opcode::Configure) registers_.at(instruction.target) = instruction.number;
    const bool stores = instruction.opcode == int8::Opcode::Store;
    if (!stores && instruction.opcode != int8::Opcode::Load) return void(machine_.execute(instruction));

    const auto offset = instruction.target == 0 ? ConfigureRegister::Dram0Offset : ConfigureRegister::Dram1Offset;
    const uint32_t address =
        registers_.at(static_cast<size_t>(offset)) * kDramAlignmentBytes + instruction.number * kSmall.array_size;
    Bytes bytes(size_t{instruction.count} * kSmall.array_size);
    instruction.number = instruction.target = 0;
    if (!stores && dram_->read(address, bytes)) machine_.dram(Memory::Dram0).write(0, bytes);
    machine_.execute(instruction);
    if (stores) dram_->write(address, machine_.dram(Memory::Dram0).read(0, bytes.size()));
  }

  Misreading misreads_;
  BusMemory* dram_;
  int8::Machine machine_{kSmall};
  Bytes stream_;
  std::array<uint32_t, 16> registers_{};
};

SelftestReport test_board(const CoreMaker& core) {
  SimulatedBoard board(core, {.clock_mhz = 200, .closed_mhz = 200});
  SelftestReport report = selftest(board, board, kSmall, {0.005});
  EXPECT_EQ(board.counts().stray_writes, 0);
  return report;
}

void expect_blame(const Misreading& misreads, const std::string& part, const std::string& words) {
  const SelftestReport report =
      test_board([&](BusMemory& dram) { return std::make_unique<EmulatedCore>(misreads, dram); });
  EXPECT_EQ(report.failed_parts(), std::vector{part}) << report.text();
  EXPECT_NE(report.text().find(words), std::string::npos) << report.text();
}

TEST(Int8KnownAnswers, AreTheEmulatorsOnEveryPreset) {
  for (const char* preset : {"pynqz1_int8", "ultra96v2_int8", "kv260_int8"}) {
    const Architecture arch = read_architecture(preset);
    std::set<int8::Opcode> opcodes;
    for (const KnownAnswer& answer : int8_answers(arch)) {
      ASSERT_TRUE(answer.fits(arch)) << preset << ": " << answer.task;
      Emulator emulator;
      emulator.load(answer.model(arch));
      emulator.start({arch.format().store(answer.input)});
      EXPECT_TRUE(emulator.finish().front() == arch.format().store(answer.expected)) << preset << ": " << answer.task;
      EXPECT_GT(std::set(answer.expected.begin(), answer.expected.end()).size(), 100) << answer.task << " saturates";
      for (const int8::Instruction& instruction : answer.int8_program) opcodes.insert(instruction.opcode);
    }
    using enum int8::Opcode;
    for (const auto opcode : {MatMul, Filter, Maximum, LaneMaximum, Drain, LoadTable})
      EXPECT_TRUE(opcodes.contains(opcode));
  }
}

TEST(Int8Selftest, NamesAFaultyUnit) {
  using int8::Instruction;
  using enum int8::Opcode;
  expect_blame([](Instruction& it) { it.is_high &= it.opcode != MatMul; }, "array", "when multiplying,");
  expect_blame([](Instruction& it) { it.is_high &= it.opcode != Filter; }, "window engine", "when filtering,");
  expect_blame([](Instruction& it) { it.wide_source &= it.opcode != Maximum; }, "window engine", "taking maxima,");
  expect_blame([](Instruction& it) { it.uses_table = false; }, "drain", "following a table");
  expect_blame([](Instruction& it) { it.wide_source = false; }, "drain", "array         untested");
  expect_blame([](Instruction& it) { it.accumulator.step &= it.count < 64 ? 1 : 0; }, "accumulators", "the array's");
  expect_blame([](Instruction& it) { it.source.first &= it.count > 1000 ? 1023 : 0xFFFF; }, "local memory",
               "filling it");
}

TEST(Int8Selftest, PassesTheRtl) {
  const SelftestReport report = test_board(small_rtl_core());
  EXPECT_TRUE(std::ranges::all_of(report.findings, [](const PartFinding& f) { return f.verdict == Verdict::Passed; }))
      << report.text();
}

TEST(Int8RtlBoard, RunsItsOwnModelAfterRefusingEveryPreset) {
  SimulatedBoard board(small_rtl_core(), {.dma_length_bits = 14, .pool_address = 0x2132'0000});
  ZynqDevice device(board, board, {0.005});
  for (const std::string& preset : preset_names()) {
    EXPECT_REFUSAL(device.load(MovingModel(read_architecture(preset), 10, 1).artifacts), "another architecture")
        << preset;
  }
  const MovingModel model(kSmall, 600, 1);
  device.load(model.artifacts);
  EXPECT_TRUE(model.runs_right(device, 1));
  EXPECT_TRUE(model.runs_right(device, 2));
  EXPECT_EQ(board.counts().stray_writes, 0);
}

}  // namespace
}  // namespace systola
