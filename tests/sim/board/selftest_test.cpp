#include "runtime/selftest/selftest.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "arch/architecture_file.h"
#include "arch/isa/program_check.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "runtime/selftest/known_answers.h"
#include "tests/sim/board/faulty_core.h"
#include "tests/sim/board/rtl/rtl_core.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const Architecture kSmall{.local_depth = 1024, .accumulator_depth = 512, .accumulator_bits = 48};
const BoardSettings kClocked{.clock_mhz = 100, .closed_mhz = 100};

SelftestReport test_board(const CoreMaker& core, const Architecture& arch = kSmall,
                          const BoardSettings& settings = kClocked) {
  SimulatedBoard board(core, settings);
  SelftestReport report = selftest(board, board, arch, {0.005});
  EXPECT_EQ(board.counts().stray_writes, 0);
  return report;
}

void expect_all_pass(const SelftestReport& report) {
  EXPECT_TRUE(std::ranges::all_of(report.findings, [](const PartFinding& f) { return f.verdict == Verdict::Passed; }))
      << report.text();
}

/// Those parts fail and no others, and the text has the words.
void expect_blame(const SelftestReport& report, const std::vector<std::string>& parts, const std::string& words) {
  EXPECT_EQ(report.failed_parts(), parts) << report.text();
  EXPECT_NE(report.text().find(words), std::string::npos) << report.text();
}

auto of(Unit unit) {
  return [unit](const Instruction& instruction) { return unit_of(instruction) == unit; };
}

auto of(Opcode opcode) {
  return [opcode](const Instruction& instruction) { return instruction.opcode == opcode; };
}

void stick_bit(int64_t /*index*/, std::vector<Scalar>& lanes) { lanes[2] |= 1 << 5; }

SelftestReport test_fault(const CoreFault& fault) { return test_board(faulty_core(kSmall, fault)); }

constexpr std::array kPorts = {Unit::Dram0Read, Unit::Dram0Write, Unit::Dram1Read, Unit::Dram1Write};

TEST(Selftest, PassesTheRtl) {
  expect_all_pass(test_board(pynq_core(), {}));
  const Architecture extended = read_architecture("pynqz1_ext");
  expect_all_pass(test_board(rtl_core(extended), extended));
}

TEST(Selftest, NamesThePortAtWhichABusErrorStopsTheRtl) {
  expect_blame(test_board(rtl_core({}), {}, {.fails_dram_reads = true}), {"DRAM0 read"}, "stops when it reads DRAM0");
}

TEST(Selftest, NamesWhatDiffersInTheRtl) {
  expect_blame(test_board(rtl_core({}), {.accumulator_bits = 48}), {"bitstream"}, "accumulator_bits");
  expect_blame(test_board(rtl_core({}), read_architecture("ultra96v2")), {"bitstream"}, "another architecture");
}

TEST(Selftest, PassesEveryNumberFormatAndOddSizes) {
  for (const DataType type : {DataType::Fp8Bp4, DataType::Fp16Bp8, DataType::Fp18Bp10, DataType::Fp32Bp16}) {
    for (const bool is_wide : {false, true}) {
      if (is_wide && type == DataType::Fp32Bp16) continue;
      const Architecture arch{.data_type = type,
                              .array_size = is_wide ? 12 : 3,
                              .dram0_depth = 1000,
                              .local_depth = 1100,
                              .accumulator_depth = 100,
                              .stride1_depth = 3,
                              .accumulator_bits = is_wide ? 2 * format_of(type).bits : 0};
      expect_all_pass(test_board(faulty_core(arch), arch));
    }
  }
}

TEST(Selftest, SaysWhatATinyCoreHasNoRoomFor) {
  const Architecture arch{.dram0_depth = 16, .dram1_depth = 16, .local_depth = 8, .accumulator_depth = 4};
  expect_blame(test_board(faulty_core(arch), arch), {}, "too small for its test");
}

TEST(KnownAnswers, CoverEveryUnitAndAreSafeOnEveryPreset) {
  for (const std::string& preset : preset_names()) {
    const Architecture arch = read_architecture(preset);
    if (Target(arch).has(Capability::Digits)) continue;  // int8_board_test.cpp has those
    std::set<std::string> parts = {spec_of(Unit::Dram0Write).name};
    std::set<Opcode> opcodes;
    for (const KnownAnswer& answer : known_answers(arch)) {
      ASSERT_TRUE(answer.fits(arch)) << preset << ": " << answer.task;
      EXPECT_EQ(find_broken_rule(answer.program, answer.model(arch)).value_or(""), "") << preset << ": " << answer.task;
      parts.insert(answer.part);
      for (const Instruction& instruction : answer.program) opcodes.insert(instruction.opcode);
    }
    for (const UnitSpec& unit : unit_table()) {
      EXPECT_TRUE(parts.contains(unit.name)) << unit.name;
      for (const InstructionKind& kind : unit.instructions) {
        const bool is_needed = kind.opcode != Opcode::Identify && Target(arch).has(Capability::Drain);
        EXPECT_TRUE(!is_needed || opcodes.contains(kind.opcode)) << preset << ": " << unit.name;
      }
    }
  }
}

TEST(Selftest, NamesAWrongBitstream) {
  Architecture other = kSmall;
  other.array_size = 4;
  expect_blame(test_board(faulty_core(other)), {"bitstream"}, "array_size: 4 in the bitstream, 8 in the model");
  expect_blame(test_board(faulty_core(kSmall), kSmall, {.has_scatter_gather = true}), {"DMA"}, "scatter-gather");
  expect_blame(test_board(faulty_core(kSmall), kSmall, {.dma_error = 0x40}), {"DMA"}, "decode error");
}

TEST(Selftest, TellsACoreThatFailsLateFromAHostWithoutMemory) {
  int questions = 0;
  const auto later = [&](const Instruction& next) { return next.opcode == Opcode::Identify && ++questions > 60; };
  expect_blame(test_fault({.strikes = later, .hangs = true}), {"bitstream"}, "DRAM0 read    passed");
  EXPECT_REFUSAL(test_board(faulty_core(kSmall), kSmall, {.pool_bytes = 200'000}), "cannot allocate", "for the test");
}

TEST(Selftest, NamesAWrongClock) {
  const auto at = [](const BoardSettings& settings) { return test_board(faulty_core(kSmall), kSmall, settings); };
  const SelftestReport fast = at({.clock_mhz = 100, .closed_mhz = 62.5});
  expect_blame(fast, {"clock"}, "it runs at 100 MHz, and timing closed at 62.5 MHz");
  EXPECT_EQ(fast.findings.back().verdict, Verdict::Untested) << "such a core could write anywhere";
  const SelftestReport slow = at({.clock_mhz = 50, .closed_mhz = 62.5});
  expect_blame(slow, {"clock"}, "50 MHz, though timing closed at 62.5 MHz");
  EXPECT_EQ(slow.findings.back().verdict, Verdict::Passed);
  expect_blame(at({.clock_mhz = 100}), {}, "does not record");
  expect_blame(at({.clock_mhz = 100, .closed_mhz = 100, .lowest_mhz = 60, .is_locked = false}), {"clock"},
               "not locked");
}

TEST(Selftest, NamesADeadPort) {
  for (const Unit port : kPorts) {
    const bool writes = port == Unit::Dram0Write || port == Unit::Dram1Write;
    const CoreFault lost{.strikes = of(port), .misreads = [](Instruction& write) { write = {}; }};
    const CoreFault stopped{.strikes = of(port), .hangs = true};
    expect_blame(test_fault(writes ? lost : stopped), {spec_of(port).name}, writes ? "nothing arrives" : "stops");
  }
}

TEST(Selftest, NamesAStuckBit) {
  for (const Unit port : kPorts) {
    expect_blame(test_fault({.strikes = of(port), .corrupts = stick_bit}), {spec_of(port).name},
                 "bit 5 of lane 2 is stuck at 1");
  }
  const auto always = [](const Instruction&) { return true; };
  const auto clear_sign = [](int64_t, std::vector<Scalar>& lanes) { lanes[7] &= 0x7FFF; };
  expect_blame(test_fault({.strikes = always, .corrupts = clear_sign}), {"local memory"},
               "bit 15 of lane 7 is stuck at 0");
}

TEST(Selftest, NamesAPortThatCorruptsOnlyLongBursts) {
  const auto swap_lanes = [](int64_t index, std::vector<Scalar>& lanes) {
    if (index >= 200) std::swap(lanes[0], lanes[1]);
  };
  for (const Unit port : kPorts) {
    expect_blame(test_fault({.strikes = of(port), .corrupts = swap_lanes}), {spec_of(port).name},
                 "wrong, in lanes 0, 1");
  }
}

TEST(Selftest, NamesAFaultyUnit) {
  const SelftestReport weights = test_fault({.strikes = of(Unit::Weights), .corrupts = stick_bit});
  expect_blame(weights, {"weights"}, "when loading biases, bit 5 of lane 2 is stuck at 1");
  expect_blame(weights, {"weights"}, "array         untested");
  expect_blame(test_fault({.strikes = of(Unit::Array), .corrupts = stick_bit}), {"array"}, "when multiplying");
  expect_blame(test_fault({.strikes = of(Unit::Array), .hangs = true}), {"array"}, "the core hangs");
  expect_blame(test_fault({.strikes = of(Opcode::Load), .corrupts = stick_bit}), {"vector"}, "scaling with Load");
  expect_blame(test_fault({.strikes = of(Opcode::Drain), .corrupts = stick_bit}), {"vector"}, "with Drain, bit 5");
  for (const ParameterSet set : {ParameterSet::Load, ParameterSet::Drain, ParameterSet::Table}) {
    const auto loads_set = [set](const Instruction& next) {
      return next.opcode == Opcode::LoadParameters && next.flags == static_cast<uint8_t>(set);
    };
    expect_blame(test_fault({.strikes = loads_set, .corrupts = stick_bit}), {"vector"}, "lane 2");
  }
  const auto max_is_min = [](Instruction& next) {
    if (next.simd.op == SimdOp::Max) next.simd.op = SimdOp::Min;
  };
  expect_blame(test_fault({.strikes = of(Opcode::Simd), .misreads = max_is_min}), {"vector"}, "SIMD");
  const auto no_stride = [](Instruction& next) { next.second.stride_log2 &= 3; };
  expect_blame(test_fault({.strikes = of(Opcode::DataMove), .misreads = no_stride}), {"decoder"}, "came back wrong");
}

TEST(Selftest, NamesAFaultyMemory) {
  const auto at = [](int64_t faulty) {
    return [faulty](int64_t index, std::vector<Scalar>& lanes) { lanes[0] ^= index == faulty ? 0x101 : 0; };
  };
  expect_blame(test_fault({.strikes = of(Unit::Dram0Read), .corrupts = at(1000)}), {"local memory"},
               "1 of 8,184 values");
  expect_blame(test_fault({.strikes = of(Unit::Vector), .corrupts = at(500)}), {"accumulators"}, "1 of 4,096 values");
}

}  // namespace
}  // namespace systola
