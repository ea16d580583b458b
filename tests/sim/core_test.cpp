// What the core does besides computing: its observers, its halts, its reset and its promises to a driver.

#include <gtest/gtest.h>

#include "arch/isa/identity.h"
#include "arch/isa/program_check.h"
#include "runtime/loader/driver_program.h"
#include "sim/emulator.h"
#include "sim/profile/profile.h"
#include "sim/rtl_device.h"
#include "tests/sim/flat_memory.h"
#include "tests/sim/programs.h"
#include "tests/sim/random_program.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

constexpr int kSampleBlock = 3;
constexpr int kVectorBytes = 8;

Architecture core_architecture() {
  Architecture arch = small_architecture();
  arch.dram0_depth = 8192;
  return arch;
}

TestbenchOptions observed_core() { return {.rtl = {.sample_block_size = kSampleBlock, .enable_status = true}}; }

class Core : public testing::Test {
 protected:
  void offer(Program program) {
    program.resize(round_up<size_t>(program.size(), 8));
    bench_.offer(encode_program(program, arch_));
  }

  void run(const Program& program) {
    offer(program);
    bench_.step(1000);
  }

  HaltCause halt_cause() const { return bench_.trace().value().halt_cause(); }

  /// Whether the core still carries out instructions.
  bool responds() {
    memory_.bytes[0] = 0;
    run({{Opcode::Identify}, data_move(Flow::LocalToDram0, {}, {}, 1)});
    return memory_.bytes[0] == kIdentityMark;
  }

  Architecture arch_ = core_architecture();
  FlatMemory memory_;
  Testbench bench_{arch_, observed_core(), memory_};
};

TEST_F(Core, IdentifiesItself) {
  Program program;
  for (uint32_t i = 0; i < kIdentityBytes; ++i) program.push_back({Opcode::Identify, 0, {}, {i}, {i}});
  program.push_back(data_move(Flow::LocalToDram0, {}, {}, kIdentityBytes));
  run(program);
  Bytes expected(memory_.bytes.size());
  for (size_t i = 0; i < kIdentityBytes; ++i) expected[i * kVectorBytes] = identity_of(arch_).at(i);
  EXPECT_EQ(memory_.bytes, expected);
}

TEST_F(Core, EchoesInstructionsOnItsStatusPort) {
  Program program = {load_zero_weights(5), mat_mul({3, 1}, {9}, 4), simd({SimdOp::Zero, 0, 0, 1}, 0, 0, 0)};
  program.resize(8);
  run(program);
  Bytes echo;
  for (const StreamWord& word : bench_.take_status()) echo.insert(echo.end(), word.data.begin(), word.data.end());
  EXPECT_EQ(decode_program(echo, arch_), program);
}

TEST_F(Core, SamplesItsProgramCounterInBlocks) {
  run({});
  EXPECT_TRUE(bench_.take_samples().empty());
  run({configure(ConfigureRegister::SampleInterval, 10), configure(ConfigureRegister::ProgramCounter, 100)});
  const std::vector<StreamWord> samples = bench_.take_samples();
  ASSERT_GT(samples.size(), 90);
  for (size_t i = 0; i < samples.size(); ++i) EXPECT_EQ(samples[i].last, i % kSampleBlock == kSampleBlock - 1) << i;
  EXPECT_EQ(samples.back().data.front(), 106);
  bench_.step(200);
  EXPECT_EQ(bench_.take_samples().size(), 20);
}

TEST_F(Core, HaltsOnAnIllegalInstructionUntilReset) {
  for (const Instruction& illegal : {Instruction{static_cast<Opcode>(9)}, Instruction{Opcode::DataMove, 7},
                                     Instruction{Opcode::Drain}, mat_mul({}, {599}, 2), load_weights({1098, 1}, 2)}) {
    run({illegal});
    EXPECT_EQ(halt_cause(), HaltCause::IllegalInstruction);
    EXPECT_FALSE(responds());
    bench_.reset();
    EXPECT_TRUE(responds());
  }
}

TEST_F(Core, HaltsOnAnErrorResponseUntilReset) {
  for (const Flow flow : {Flow::Dram0ToLocal, Flow::LocalToDram0, Flow::Dram1ToLocal, Flow::LocalToDram1}) {
    const bool is_dram0 = flow <= Flow::LocalToDram0;
    const ConfigureRegister offset = is_dram0 ? ConfigureRegister::Dram0Offset : ConfigureRegister::Dram1Offset;
    run({configure(offset, 1), data_move(flow, {}, {}, 3), configure(offset, 0)});
    EXPECT_EQ(halt_cause(), is_dram0 ? HaltCause::Dram0Error : HaltCause::Dram1Error);
    EXPECT_FALSE(responds());
    bench_.reset();
    EXPECT_TRUE(responds());
  }
}

TEST_F(Core, LetsNoProbeOvertakeAWriteToDram1) {
  constexpr uint32_t kLong = 500;
  const auto last = static_cast<uint32_t>(arch_.dram0_depth - 2);
  const Program tensils = {data_move(Flow::Dram0ToLocal, {1099}, {last + 1}, 1),
                           data_move(Flow::LocalToDram0, {1099}, {last}, 1)};
  for (const auto& [target, probe] : {std::pair(last, tensils), {7000, driver_probe(arch_, {.probe_target = 7000})}}) {
    std::ranges::fill(memory_.bytes, 0);
    memory_.bytes[size_t{target + 1} * kVectorBytes] = 1;
    Program program = {{Opcode::Identify, 0, {}, {kLong - 1}}, data_move(Flow::LocalToDram1, {}, {}, kLong)};
    program.insert(program.end(), probe.begin(), probe.end());
    offer(program);
    for (int cycle = 0; memory_.bytes[size_t{target} * kVectorBytes] == 0; ++cycle, bench_.step())
      ASSERT_LT(cycle, 2000);
    EXPECT_EQ(memory_.bytes[size_t{kLong - 1} * kVectorBytes], kIdentityMark);
  }
}

TEST(CoreDevice, RecoversFromAResetInMidRun) {
  struct Interruption {};
  int64_t cycles_left = 0;
  TestbenchOptions options = observed_core();
  options.stall_seed = 1;
  RtlDevice rtl({.testbench = options, .trace = [&](int64_t, Trace) {
                   if (--cycles_left == 0) throw Interruption();
                 }});
  for (const uint64_t seed : test_seeds(20)) {
    const RandomCase random = random_case(core_architecture(), seed);
    cycles_left = static_cast<int64_t>(1 + seed * 37 % 500);
    EXPECT_THROW(run_once(rtl, random.artifacts, random.inputs), Interruption);
    Emulator emulator;
    EXPECT_TRUE(run_once(rtl, random.artifacts, random.inputs) == run_once(emulator, random.artifacts, random.inputs))
        << "SYSTOLA_SEED=" << seed;
  }
}

TEST(CoreDevice, NamesTheInstructionAndTheLayerThatItStoppedAt) {
  // A core with fewer accumulators than the model expects, but the same encoding.
  const ScratchFolder folder;
  write_rtl(core_architecture(), "small", {}, folder.path());
  Architecture larger = core_architecture();
  larger.accumulator_depth = 700;
  Artifacts artifacts = artifacts_of(larger, {{}, {}, mat_mul({}, {650}, 2), {}});
  artifacts.metadata = Metadata{.layers = {{"first"}, {"second"}}, .ranges = {{0, 2}, {1, 2}}};
  RtlDevice rtl({.testbench = {.verilog = folder.path()}});
  EXPECT_REFUSAL(run_once(rtl, artifacts, {Bytes(kVectorBytes)}), "halted", "instruction 2 (matmul", "layer second");
}

TEST(CoreDevice, RepeatsRunsOnPreloadedConstantsInEqualTime) {
  const Program program = {data_move(Flow::Dram0ToLocal, {}, {}, 1), load_weights({10}, 5), mat_mul({}, {}, 1),
                           data_move(Flow::AccumulatorToLocal, {}, {}, 1), data_move(Flow::LocalToDram0, {}, {}, 1)};
  Artifacts artifacts = artifacts_of(core_architecture(), program);
  const NumberFormat& format = artifacts.arch.format();
  artifacts.constants = {{10, format.store(std::vector(20, 256))}};
  artifacts.load_consts_to_local = true;
  RtlDevice rtl({observed_core()});
  rtl.load(artifacts);
  for (const Scalar x : {1, -7}) {
    rtl.start({format.store(std::vector(4, x))});
    EXPECT_EQ(format.load(rtl.finish().front()), std::vector(4, 256 + 4 * x));
  }
  EXPECT_EQ(rtl.run_cycles().at(0), rtl.run_cycles().at(1));
}

TEST(CoreDevice, TracesEveryInstructionAndEveryCycle) {
  for (const uint64_t seed : test_seeds(10)) {
    SCOPED_TRACE("SYSTOLA_SEED=" + std::to_string(seed));
    const RandomCase random = random_case(core_architecture(), seed);
    const Program program = checked_program(random.artifacts);
    TimelineRecorder recorder(program);
    RtlDevice rtl({.testbench = observed_core(), .trace = [&](int64_t, Trace trace) { recorder.record(trace); }});
    run_once(rtl, random.artifacts, random.inputs);
    const Profile profile = make_profile(random.artifacts, program, {}, recorder.timeline());
    int64_t multiplied = 0;
    for (size_t i = 0; i < program.size(); ++i) {
      const Timing& timing = profile.timeline.timings[i];
      ASSERT_TRUE(0 < timing.start && timing.start < timing.end && timing.end < profile.summary.cycles) << i;
      if (program[i].opcode == Opcode::MatMul) multiplied += program[i].count;
    }
    EXPECT_EQ(profile.total.cycles(), rtl.run_cycles().front());
    EXPECT_EQ(profile.total.cycles_in(ArrayState::Busy), multiplied);
  }
}

TEST(CoreWithTwoPrograms, AddsTheirCyclesUpInWhateverOrderTheyRun) {
  const Program program = {data_move(Flow::Dram0ToLocal, {}, {}, 1), data_move(Flow::LocalToDram0, {}, {1}, 1),
                           data_move(Flow::Dram0ToLocal, {}, {2}, 200), data_move(Flow::LocalToDram0, {}, {3}, 1)};
  Artifacts artifacts = artifacts_of(core_architecture(), program);
  artifacts.inputs = {{"a", 0, 1}, {"c", 2, 1}};
  artifacts.outputs = {{"b", 1, 1}, {"d", 3, 1}};
  artifacts.metadata = Metadata{.steps = {ProgramStep{{{}}, {{}}, 0, 2}, ProgramStep{{{}}, {{}}, 2, 2}}};
  RtlDevice device({.testbench = observed_core()});
  device.load(artifacts);
  uint8_t value = 0;
  for (const size_t number : {0, 0, 1, 0, 1, 1}) {
    const std::vector<Bytes> entries = {Bytes(kVectorBytes, ++value)};
    ASSERT_TRUE(device.select(number));
    device.start(entries);
    EXPECT_EQ(device.finish(), entries);
  }
  const std::vector<RtlDevice::ProgramCost> costs = device.program_costs();
  EXPECT_EQ(device.run_cycles(), std::vector(3, costs.at(0).cycles + costs.at(1).cycles));
  // The probe reads a vector and writes one.
  EXPECT_EQ(costs[0].traffic.data_bytes, 4 * kVectorBytes);
  EXPECT_EQ(costs[1].traffic.data_bytes, 203 * kVectorBytes);
}

}  // namespace
}  // namespace systola
