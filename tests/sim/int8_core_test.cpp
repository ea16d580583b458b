// The RTL of the 8-bit core: against the emulator, and in what it does besides computing. Each of the three shapes
// costs a Verilator build. SYSTOLA_ARCH names another for the random programs, which then run on it alone.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "arch/architecture_file.h"
#include "arch/boards.h"
#include "arch/bus.h"
#include "arch/int8/core_sizes.h"
#include "arch/int8/encoding.h"
#include "arch/int8/text.h"
#include "arch/isa/identity.h"
#include "sim/emulator.h"
#include "sim/profile/profile.h"
#include "sim/rtl_device.h"
#include "tests/sim/flat_memory.h"
#include "tests/sim/programs.h"
#include "tests/sim/random_int8_program.h"

namespace systola {
namespace {

struct Rig {
  Architecture arch;
  TestbenchOptions options;
};

Rig shape(int array_size, int ports, int dsp_generation, int axi_width_bits, const RtlOptions& rtl = {}) {
  return {{.data_type = DataType::Int8,
           .array_size = array_size,
           .local_depth = 4104,
           .accumulator_depth = 64,
           .dram_ports = ports,
           .dsp_generation = dsp_generation},
          {.bus = {axi_width_bits}, .rtl = rtl}};
}

/// A vector is a quarter of a beat.
Rig observed_shape() { return shape(8, 1, 2, 256, {.sample_block_size = 3, .enable_status = true}); }
/// One and a half beats.
Rig uneven_shape() { return shape(24, 2, 1, 128); }
/// Four beats, so that it takes all four ports to move a vector a cycle.
Rig four_port_shape() { return shape(16, 4, 2, 32, {.use_ultra_ram = true}); }

std::vector<Rig> random_shapes() {
  const char* name = std::getenv("SYSTOLA_ARCH");
  if (name == nullptr) return {observed_shape(), uneven_shape(), four_port_shape()};
  const Architecture arch = read_architecture(name);
  return {{arch, {.bus = BusRequest().for_architecture(architecture_name(name), arch)}}};
}

TEST(Int8CoreOnRandomPrograms, LeavesWhatTheEmulatorDoes) {
  for (const Rig& tried : random_shapes()) {
    for (const uint64_t seed : test_seeds(24)) {
      SCOPED_TRACE(fmt::format("array_size {}, SYSTOLA_SEED={}", tried.arch.array_size, seed));
      const RandomCase random = random_int8_case(tried.arch, seed);
      // Some hazards show only when nothing stalls, and some only when DRAM answers at once.
      TestbenchOptions options = tried.options;
      options.bus = {options.bus.axi_width_bits, seed % 3 == 0 ? 1 : static_cast<int>(1 + seed % 40)};
      if (seed % 4 != 0) options.stall_seed = seed;
      RtlDevice rtl({options});
      Emulator emulator;
      const Bytes found = run_once(rtl, random.artifacts, random.inputs).front();
      const Bytes expected = run_once(emulator, random.artifacts, random.inputs).front();
      const int64_t same_bytes = std::ranges::mismatch(found, expected).in1 - found.begin();
      ASSERT_EQ(same_bytes, std::ssize(expected))
          << "they differ at dram0[" << random.artifacts.outputs.front().base + same_bytes / tried.arch.array_size
          << "]";
    }
  }
}

TEST(Int8CoreOnRandomPrograms, TracesEveryInstructionAndEveryCycle) {
  const Rig rig = observed_shape();
  for (const uint64_t seed : test_seeds(4)) {
    SCOPED_TRACE(fmt::format("SYSTOLA_SEED={}", seed));
    const RandomCase random = random_int8_case(rig.arch, seed);
    const ProfiledProgram program(random.artifacts);
    TimelineRecorder recorder(*program.int8_instructions());
    RtlDevice rtl({.testbench = rig.options, .trace = [&](int64_t, Trace trace) { recorder.record(trace); }});
    run_once(rtl, random.artifacts, random.inputs);
    const Profile profile = make_profile(random.artifacts, program, {}, recorder.timeline());
    int64_t multiplied = 0;
    for (int64_t i = 0; i < program.size(); ++i) {
      const Timing& timing = profile.timeline.timings[i];
      ASSERT_TRUE(0 < timing.start && timing.start < timing.end && timing.end < profile.summary.cycles) << i;
      if (program.unit(i) == Unit::Array) multiplied += program.vectors(i);
    }
    EXPECT_EQ(profile.total.cycles(), rtl.run_cycles().front());
    EXPECT_EQ(profile.total.cycles_in(ArrayState::Busy), multiplied);
  }
}

TEST(Int8CoreDevice, RecoversFromAResetInMidRun) {
  struct Interruption {};
  int64_t cycles_left = 0;
  Rig tried = observed_shape();
  tried.options.stall_seed = 1;
  RtlDevice rtl({.testbench = tried.options, .trace = [&](int64_t, Trace) {
                   if (--cycles_left == 0) throw Interruption();
                 }});
  for (const uint64_t seed : test_seeds(8)) {
    const RandomCase random = random_int8_case(tried.arch, seed);
    Emulator emulator;
    const std::vector<Bytes> expected = run_once(emulator, random.artifacts, random.inputs);
    EXPECT_TRUE(run_once(rtl, random.artifacts, random.inputs) == expected) << "SYSTOLA_SEED=" << seed;
    cycles_left = 1 + rtl.run_cycles().front() * static_cast<int64_t>(seed % 8) / 12;
    EXPECT_THROW(run_once(rtl, random.artifacts, random.inputs), Interruption);
  }
}

}  // namespace

namespace int8 {
namespace {

Instruction load(uint16_t local, uint32_t address, uint32_t count, uint8_t dram = 0) {
  return {.opcode = Opcode::Load, .count = count, .source = {local}, .number = address, .target = dram};
}

Instruction store(uint16_t local, uint32_t address, uint32_t count, uint8_t dram = 0) {
  return {.opcode = Opcode::Store, .count = count, .source = {local}, .number = address, .target = dram};
}

Instruction identify(uint16_t local, uint32_t byte) {
  return {.opcode = Opcode::Identify, .source = {local}, .number = byte};
}

Instruction set(ConfigureRegister target, uint32_t value) {
  return {.opcode = Opcode::Configure, .number = value, .target = static_cast<uint8_t>(target)};
}

/// Keeps the array busy for `rows` times `count` cycles.
Instruction clear_sums(uint32_t count, uint16_t rows = 1) {
  return {.opcode = Opcode::MatMul, .count = count, .rows = rows, .accumulator = {0, 1, 0}, .reads_zeros = true};
}

Instruction after(Unit unit, uint8_t pending, Instruction instruction) {
  instruction.wait = Wait{unit, pending};
  return instruction;
}

/// A core without a driver, and the cycles in which each unit's instructions started and retired.
class Bench {
 public:
  explicit Bench(const Rig& shape = observed_shape()) : arch(shape.arch), core(arch, shape.options, memory) {}

  void run(Program program, int cycles = 1000) {
    program.resize(round_up<size_t>(program.size(), 2));
    core.offer(encode_program(program));
    for (int i = 0; i < cycles; ++i) {
      core.step();
      for (const Unit unit : kUnits) {
        if (trace().started(trace_unit(unit))) starts[unit].push_back(core.cycles());
        if (trace().retired(trace_unit(unit))) ends[unit].push_back(core.cycles());
      }
    }
  }

  Trace trace() const { return core.trace().value(); }

  /// Whether the core still carries out instructions.
  bool responds() {
    memory.bytes[0] = 0;
    run({identify(0, 0), after(Unit::Reader, 0, store(0, 0, 1))});
    return memory.bytes[0] == kIdentityMark;
  }

  Architecture arch;
  FlatMemory memory;
  Testbench core;
  ByUnit<std::vector<int64_t>> starts, ends;
};

TEST(Int8Core, IdentifiesItselfBetweenLoads) {
  Bench bench;
  const Bytes identity = identity_of(bench.arch);
  const auto count = static_cast<uint16_t>(identity.size());
  std::fill_n(bench.memory.bytes.begin(), 8 * count, 0xff);
  Program program = {load(0, 0, count), after(Unit::Reader, 0, {})};
  for (uint16_t i = 0; i < count; ++i) program.insert(program.end(), {identify(i, i), load(100 + 3 * i, i, 3)});
  program.push_back(after(Unit::Reader, 0, store(0, 0, count)));
  bench.run(program);
  Bytes expected(bench.memory.bytes.size());
  for (size_t i = 0; i < count; ++i) expected[8 * i] = identity[i];
  EXPECT_EQ(bench.memory.bytes, expected);
}

TEST(Int8Core, EchoesInstructionsAndSamplesItsProgramCounter) {
  Bench bench;
  const Program program = {set(ConfigureRegister::SampleInterval, 10),
                           set(ConfigureRegister::Tracepoint, 103),
                           set(ConfigureRegister::ProgramCounter, 100),
                           clear_sums(5),
                           load(7, 9, 2),
                           {}};
  bench.run(program);
  Bytes echo;
  for (const StreamWord& word : bench.core.take_status()) echo.insert(echo.end(), word.data.begin(), word.data.end());
  EXPECT_EQ(decode_program(echo), program);
  const std::vector<StreamWord> samples = bench.core.take_samples();
  ASSERT_GT(samples.size(), 90);
  EXPECT_EQ(samples.back().data.front(), 103);
  EXPECT_TRUE(bench.trace().at_tracepoint());
}

TEST(Int8Core, FlagsADecoderThatStallsBeyondItsTimeout) {
  Bench bench;
  bench.run({set(ConfigureRegister::Timeout, 300), clear_sums(50, 10), set(ConfigureRegister::Timeout, 0)}, 250);
  EXPECT_FALSE(bench.trace().timed_out());
  bench.run({}, 150);
  EXPECT_TRUE(bench.trace().timed_out());
  bench.run({});
  EXPECT_FALSE(bench.trace().timed_out());
}

TEST(Int8Core, HaltsOnAnIllegalInstructionOnceTheEarlierOnesFinish) {
  constexpr auto kNoUnit = static_cast<Unit>(kUnitCount);
  const Program illegal = {{.opcode = static_cast<Opcode>(9)},
                           {.unit = kNoUnit},
                           after(kNoUnit, 0, load(0, 0, 1)),
                           {.opcode = Opcode::Drain, .unit = Unit::Writer},
                           {.opcode = Opcode::Drain, .unit = Unit::Array, .combination = static_cast<Combination>(3)}};
  for (const Instruction& instruction : illegal) {
    Bench bench;
    bench.run({identify(0, 0), after(Unit::Reader, 0, store(0, 1, 1)), instruction});
    EXPECT_EQ(bench.trace().halt_cause(), HaltCause::IllegalInstruction);
    EXPECT_EQ(bench.memory.bytes[8], kIdentityMark);
    EXPECT_FALSE(bench.responds());
    bench.core.reset();
    EXPECT_TRUE(bench.responds());
  }
}

TEST(Int8Core, StartsNothingThatWaitedForAMoveThatFailed) {
  for (const Instruction& move : {load(8, 0, 3, 1), store(8, 0, 3, 1)}) {
    Bench bench;
    bench.run({set(ConfigureRegister::Dram1Offset, 1), move, after(unit_of(move).value(), 0, clear_sums(1))});
    EXPECT_EQ(bench.trace().halt_cause(), HaltCause::Dram0Error);
    EXPECT_TRUE(bench.starts[Unit::Array].empty());
    EXPECT_FALSE(bench.responds());
    bench.core.reset();
    EXPECT_TRUE(bench.responds());
  }
}

TEST(Int8Core, StartsAnInstructionTwoCyclesAfterItsWaitHolds) {
  for (const uint8_t pending : {0, 1, 2}) {
    Bench bench;
    const Program program = {load(0, 0, 40), load(40, 0, 40), load(80, 0, 40),
                             after(Unit::Reader, pending, store(500, 500, 1)), load(120, 0, 40)};
    bench.run(program);
    EXPECT_EQ(bench.starts[Unit::Writer].at(0), bench.ends[Unit::Reader].at(2 - pending) + 2);
  }
}

TEST(Int8Core, LosesNoCycleBetweenRowsOrInstructions) {
  // The source lies in a bank that the tile does not.
  const auto product = [](uint32_t count, uint16_t rows) {
    return Instruction{
        .opcode = Opcode::MatMul, .count = count, .rows = rows, .source = {7}, .lanes = 6, .loads_constants = true};
  };
  const auto filter = [](uint8_t taps, uint8_t lead, uint8_t trail) {
    return Instruction{.opcode = Opcode::Filter, .count = 7, .rows = 5, .taps = taps, .lead = lead, .trail = trail};
  };
  const std::vector<std::pair<Instruction, int>> steps = {
      {product(7, 5), 35},
      {product(2, 1), 6 + 4},
      {filter(3, 0, 0), 3 + 5 * 9},
      {filter(3, 1, 1), 3 + 5 * 7 + 1},
      {filter(2, 3, 2), 2 + 5 * 7},
      {{.opcode = Opcode::Maximum, .count = 7, .rows = 5}, 35},
      {{.opcode = Opcode::LaneMaximum, .count = 7, .wide_source = true}, 14},
      {{.opcode = Opcode::LoadTable, .count = 20}, 20},
      {{.opcode = Opcode::Drain, .unit = Unit::Array, .count = 40}, 40},
      {{.opcode = Opcode::Drain, .unit = Unit::Array, .count = 40, .loads_constants = true}, 16 + 40},
      {{.opcode = Opcode::Drain, .unit = Unit::Array, .count = 40, .low_result = 40, .wide_result = true}, 80},
  };
  Instruction sums = clear_sums(40);
  sums.finishes = true;
  for (const auto& [instruction, cycles] : steps) {
    Program program;
    for (int i = 0; i < 4; ++i) {
      if (instruction.opcode == Opcode::Drain) program.push_back(sums);
      program.push_back(instruction);
    }
    Bench bench;
    bench.run(program);
    const std::vector<int64_t>& ends = bench.ends[unit_of(instruction).value_or(Unit::Reader)];
    EXPECT_EQ(ends.at(3) - ends.at(2), cycles) << to_string(instruction);
  }
}

TEST(Int8Core, RetiresANoOpInOrderWithoutHoldingBackItsUnit) {
  Bench bench;
  bench.run({load(0, 0, 4), {}, load(4, 0, 4), after(Unit::Reader, 1, store(0, 500, 1))});
  EXPECT_EQ(bench.starts[Unit::Reader].at(2), bench.starts[Unit::Reader].at(0) + 2);
  EXPECT_EQ(bench.ends[Unit::Reader].at(1), bench.ends[Unit::Reader].at(0) + 1);
  EXPECT_EQ(bench.starts[Unit::Writer].at(0), bench.ends[Unit::Reader].at(1) + 2);
}

TEST(Int8Core, KeepsAWaitThatManyLaterInstructionsOvertake) {
  // The Store's wait for the reader holds from the start, but is tested only once the array is done. By then the
  // reader could have finished half as many NoOps as a ticket can count.
  constexpr int kOvertaking = 2 * kTicketPeriod + 100;
  Bench bench;
  Program program = {identify(0, 0),
                     clear_sums(64, 512),
                     clear_sums(64, 512),
                     clear_sums(64, 512),
                     clear_sums(64, 512),
                     clear_sums(64, 8),
                     after(Unit::Array, 0, {.unit = Unit::Writer}),
                     after(Unit::Reader, 0, store(0, 0, 1))};
  program.resize(kOvertaking);
  bench.run(program, kOvertaking + 1000);
  EXPECT_EQ(bench.memory.bytes[0], kIdentityMark);
}

TEST(Int8Core, MovesAsFastAsTheBoardAllowsEvenInShortPieces) {
  constexpr int kVectors = 2000;
  Rig tried = uneven_shape();
  tried.options.bus = board_bus(find_board_memory("ultra96v2"), 200);
  for (const auto move : {load, store}) {
    for (const int count : {8, kVectors}) {
      Bench bench(tried);
      Program program;
      for (int first = 0; first < kVectors; first += count) program.push_back(move(first, first, count, 0));
      bench.run(program, 4000);
      const Unit unit = unit_of(program.front()).value();
      const int64_t bytes = kVectors * 24 + std::ssize(program) * kInstructionBytes;
      EXPECT_LT(bench.ends[unit].at(program.size() - 1) - bench.starts[unit].front(), bytes / 16 + 80) << count;
    }
  }
}

TEST(Int8Core, LoadsAVectorACycleWhileTheDrainWrites) {
  constexpr int kVectors = 1000;
  for (const bool wide : {false, true}) {
    Bench bench(four_port_shape());
    Instruction sums = clear_sums(50, kVectors / 50);
    sums.finishes = true;
    const Instruction drain{.opcode = Opcode::Drain,
                            .unit = Unit::Array,
                            .count = kVectors,
                            .result = 2000,
                            .low_result = 3004,
                            .wide_result = wide};
    bench.run({sums, drain, load(0, 0, kVectors)}, 1200);
    EXPECT_LT(bench.ends[Unit::Reader].at(0) - bench.starts[Unit::Reader].at(0), kVectors + 64);
  }
}

}  // namespace
}  // namespace int8
}  // namespace systola
