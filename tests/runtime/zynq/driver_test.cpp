#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <thread>
#include <tuple>

#include "arch/architecture_file.h"
#include "arch/isa/encoding.h"
#include "runtime/zynq/timing_report.h"
#include "runtime/zynq/zynq_device.h"
#include "tests/runtime/zynq/board/moving_core.h"
#include "tests/runtime/zynq/board/moving_model.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const Architecture kPynq;
constexpr ZynqOptions kImpatient{0.002};

struct Bench {
  explicit Bench(BoardSettings settings = {}, const Architecture& arch = kPynq, CoreKind kind = CoreKind::Systola)
      : board(moving_core(arch, kind), settings), device(board, board, kImpatient) {}

  SimulatedBoard board;
  ZynqDevice device;
};

TEST(ZynqDevice, RunsRepeatedlyAndUploadsOnce) {
  Bench bench;
  const MovingModel model(kPynq, 500, 1);
  bench.device.load(model.artifacts);
  const BoardCounts loaded = bench.board.counts();
  for (const uint32_t seed : {1, 2, 2, 3}) EXPECT_TRUE(model.runs_right(bench.device, seed));

  const BoardCounts ran = bench.board.counts();
  EXPECT_EQ(ran.transfers - loaded.transfers, 4);
  EXPECT_EQ(ran.flushed_bytes - loaded.flushed_bytes, 4 * (500 + 1) * 16) << "only the input and the probe";
  EXPECT_EQ(ran.stray_writes, 0);
  EXPECT_EQ(bench.device.report().runs, 4);
}

TEST(ZynqDevice, AllocatesWhatTheModelUses) {
  const Architecture arch = read_architecture("ultra96v2");  // whose banks have 64 MiB each
  Bench bench({.beat_bytes = 16, .pool_bytes = 400'000}, arch);
  const MovingModel model(arch, 500, 1);
  bench.device.load(model.artifacts);
  EXPECT_TRUE(model.runs_right(bench.device, 1));
  EXPECT_EQ(bench.device.report().allocated_bytes, bench.board.counts().allocated_bytes);

  bench.device.load(model.artifacts);  // fits only if the first is freed first
  EXPECT_TRUE(model.runs_right(bench.device, 2));
}

TEST(ZynqDevice, SplitsAProgramToSuitTheLengthRegister) {
  for (const char* preset : {"pynqz1", "ultra96v2", "pynqz1_int8"}) {
    for (const int bits : {8, 14, 23, 26}) {
      const Architecture arch = read_architecture(preset);
      Bench bench({.dma_length_bits = bits, .beat_bytes = 16}, arch);
      const MovingModel model(arch, 3000, 1);
      bench.device.load(model.artifacts);
      const int64_t before = bench.board.counts().transfers;
      EXPECT_TRUE(model.runs_right(bench.device, 1)) << preset << " " << bits;
      EXPECT_EQ(bench.device.report().dma_length_bits, bits);
      EXPECT_GT(bench.board.counts().transfers - before, std::ssize(model.artifacts.program) >> bits);
    }
  }
}

TEST(ZynqDevice, FeedsTheCoreWhileTheCallerIsAway) {
  Bench bench({.dma_length_bits = 14});
  const MovingModel model(kPynq, 3000, 1);
  bench.device.load(model.artifacts);
  const int64_t before = bench.board.counts().transfers;
  bench.device.start(model.inputs(1));
  EXPECT_TRUE(poll(Seconds{30}, [&] { return bench.board.counts().transfers == before + 3; }));
  EXPECT_EQ(bench.device.finish(), model.outputs(1));
}

TEST(ZynqDevice, TwoModelsTakeTurnsOnOneCore) {
  Bench bench;
  ZynqDevice other(bench.board, bench.board, kImpatient);
  const MovingModel first(kPynq, 100, 1, true);
  const MovingModel second(kPynq, 200, 2, true);
  bench.device.load(first.artifacts);
  other.load(second.artifacts);

  const auto run_many = [](const MovingModel& model, Device& device) {
    for (uint32_t seed = 0; seed < 10; ++seed) EXPECT_TRUE(model.runs_right(device, seed));
  };
  run_many(first, bench.device);
  run_many(second, other);
  const std::jthread meanwhile([&] { run_many(first, bench.device); });
  run_many(second, other);
}

TEST(ZynqDevice, RunsEachOfSeveralPrograms) {
  const std::array models = {MovingModel(kPynq, 30, 1), MovingModel(kPynq, 500, 1)};
  Artifacts both{.constants = models[0].artifacts.constants, .metadata = Metadata()};
  for (const MovingModel& model : models) {
    const Artifacts& part = model.artifacts;
    both.metadata->steps.emplace_back(ProgramStep{std::vector<Port>(1), std::vector<Port>(2),
                                                  std::ssize(both.program) / 8, std::ssize(part.program) / 8});
    both.program.insert(both.program.end(), part.program.begin(), part.program.end());
    both.inputs.push_back(part.inputs[0]);
    both.outputs.insert(both.outputs.end(), part.outputs.begin(), part.outputs.end());
  }
  Bench bench;
  bench.device.load(both);
  const int64_t before = bench.board.counts().transfers;
  for (const uint32_t turn : {0, 1, 2, 3}) {
    ASSERT_TRUE(bench.device.select(turn % 2));
    EXPECT_TRUE(models.at(turn % 2).runs_right(bench.device, turn));
  }
  EXPECT_EQ(bench.board.counts().transfers - before, 4);
  EXPECT_EQ(bench.device.report().runs, 2);
}

TEST(ZynqDevice, RefusesAClockAboveTheOneAtWhichTimingClosed) {
  const MovingModel model(kPynq, 10, 1);
  Bench fast({.clock_mhz = 100, .closed_mhz = 90.909});
  EXPECT_REFUSAL(fast.device.load(model.artifacts), "runs at 100 MHz, and timing closed at 90.909 MHz", "fclk0_mhz");
  EXPECT_EQ(fast.board.counts().transfers, 0);

  for (const auto& [closed, words] : {std::pair<std::optional<double>, const char*>(99.999, "at which timing closed\n"),
                                      {125, "though timing closed at 125 MHz"},
                                      {std::nullopt, "does not record"}}) {
    Bench bench({.clock_mhz = 100, .closed_mhz = closed});
    bench.device.load(model.artifacts);
    EXPECT_TRUE(model.runs_right(bench.device, 1));
    EXPECT_NE(timing_report(bench.device.report(), {}).find(words), std::string::npos) << words;
  }
}

TEST(ZynqDevice, LeavesTheDmaAloneUnlessItsMmcmIsLockedAndWithinItsRange) {
  const Architecture arch = read_architecture("pynqz1_int8");
  const MovingModel model(arch, 10, 1);
  Bench bench({.clock_mhz = 50, .closed_mhz = 200, .lowest_mhz = 120, .is_locked = false}, arch);
  EXPECT_REFUSAL(bench.device.load(model.artifacts), "slower", "runs at 100 MHz", "fclk0 of 100 MHz",
                 "Bitstream.download");
  bench.board.settings.clock_mhz = 150;
  EXPECT_REFUSAL(bench.device.load(model.artifacts), "faster", "runs at 300 MHz, and timing closed at 200 MHz",
                 "Bitstream.download");
  bench.board.settings.clock_mhz = 60;
  EXPECT_REFUSAL(bench.device.load(model.artifacts), "not locked", "Bitstream.download");

  bench.board.settings.is_locked = true;
  bench.device.load(model.artifacts);
  EXPECT_TRUE(model.runs_right(bench.device, 1));
  EXPECT_NE(timing_report(bench.device.report(), {}).find("fclk0_mhz to 100, and then reset the MMCM"),
            std::string::npos);

  bench.board.settings.is_locked = false;
  EXPECT_REFUSAL(model.runs_right(bench.device, 2), "not locked");
  bench.board.settings.is_locked = true;
  bench.board.load_bitstream(moving_core(arch, CoreKind::Systola));
  EXPECT_TRUE(model.runs_right(bench.device, 3));
}

TEST(ZynqDevice, NoticesANewBitstream) {
  Bench bench;
  const MovingModel model(kPynq, 100, 1, true);
  bench.device.load(model.artifacts);
  bench.board.load_bitstream(moving_core(kPynq));
  EXPECT_TRUE(model.runs_right(bench.device, 1)) << "local memory was wiped";

  bench.board.load_bitstream(moving_core({.array_size = 12}));
  EXPECT_REFUSAL(model.runs_right(bench.device, 1), "array_size: 12 in the bitstream, 8 in the model");
}

TEST(ZynqDevice, SurvivesAnAbandonedRun) {
  Bench bench;
  const MovingModel model(kPynq, 3000, 1);
  bench.device.load(model.artifacts);
  bench.device.start(model.inputs(1));
  EXPECT_TRUE(model.runs_right(bench.device, 2));
  bench.device.start(model.inputs(3));
}

TEST(SimulatedBoard, ShowsMissingCacheMaintenance) {
  for (bool BoardSettings::*const fault : {&BoardSettings::ignores_flushes, &BoardSettings::ignores_invalidations}) {
    Bench bench;
    const MovingModel model(kPynq, 100, 1);
    bench.device.load(model.artifacts);
    ASSERT_TRUE(model.runs_right(bench.device, 1));
    bench.board.settings.*fault = true;
    if (fault == &BoardSettings::ignores_flushes) {
      EXPECT_FALSE(model.runs_right(bench.device, 2));
    } else {
      EXPECT_REFUSAL(model.runs_right(bench.device, 2), "hangs");
    }
  }
}

TEST(ZynqDevice, ReportsAHangAndRecoversWithANewBitstream) {
  Bench bench({.dma_length_bits = 14});
  MovingModel model(kPynq, 3000, 1);
  const Bytes stop = encode_program(Program{mat_mul({}, {}, 1, kMatMulZeros)}, kPynq);
  Artifacts hanging = model.artifacts;
  hanging.program.insert(hanging.program.begin() + std::ptrdiff_t{8} * 2500, stop.begin(), stop.end());
  bench.device.load(hanging);
  EXPECT_REFUSAL(model.runs_right(bench.device, 1), "the core hangs", "2,032 of 6,016 instructions", "misses timing");
  EXPECT_REFUSAL(model.runs_right(bench.device, 1), "an earlier run has left the core stopped");

  bench.board.load_bitstream(moving_core(kPynq));
  bench.device.load(model.artifacts);
  EXPECT_TRUE(model.runs_right(bench.device, 1));
}

TEST(ZynqDevice, ReportsEachDmaErrorAndRecovers) {
  Bench bench;
  const MovingModel model(kPynq, 100, 1);
  bench.device.load(model.artifacts);
  for (const auto& [bit, words] : {std::pair(4, "an internal error"), {5, "a slave error"}, {6, "address map"}}) {
    bench.board.settings.dma_error = 1U << bit;
    EXPECT_REFUSAL(model.runs_right(bench.device, 1), words);
    EXPECT_TRUE(model.runs_right(bench.device, 1));
  }
}

TEST(ZynqDevice, RefusesWhatTheBoardCannotDo) {
  const Artifacts model = MovingModel(kPynq, 30000, 1).artifacts;
  Bench small({.pool_bytes = 500'000});
  EXPECT_REFUSAL(small.device.load(model), "1,028,096 bytes of contiguous memory for activations", "pool is used up");
  EXPECT_EQ(small.board.counts().allocated_bytes, 0);

  EXPECT_REFUSAL(Bench({.pool_address = uint64_t{8} << 32}).device.load(model), "beyond the 32 address bits");
  EXPECT_REFUSAL(Bench({.has_scatter_gather = true}).device.load(model), "scatter-gather");
  EXPECT_REFUSAL(Bench({.dma_length_bits = 0}).device.load(model), "no AXI DMA answers");
  EXPECT_REFUSAL(Bench().device.load({.arch = {.data_type = DataType::Float32}}), "FLOAT32");
}

/// pynqz1 with one key changed, and the words that name the key.
std::vector<std::pair<Architecture, std::string>> near_misses() {
  return {{{.data_type = DataType::Fp8Bp4, .array_size = 16}, "data_type"},
          {{.data_type = DataType::Fp18Bp10}, "data_type"},
          {{.array_size = 4}, "array_size"},
          {{.array_size = 14}, "array_size"},
          {{.dram0_depth = 1 << 21}, "dram0_depth"},
          {{.dram1_depth = 1 << 21}, "dram1_depth"},
          {{.local_depth = 4096}, "local_depth"},
          {{.local_depth = 6144}, "local_depth"},
          {{.accumulator_depth = 1024}, "accumulator_depth"},
          {{.simd_registers_depth = 3}, "simd_registers_depth"}};
}

TEST(Handshake, NamesTheKeyThatDiffers) {
  const MovingModel model(kPynq, 100, 1);
  for (const CoreKind kind : {CoreKind::Systola, CoreKind::Tensil}) {
    for (const auto& [arch, key] : near_misses()) {
      Bench bench({}, arch, kind);
      EXPECT_REFUSAL(bench.device.load(model.artifacts), "another architecture", key) << print_architecture(arch);
      EXPECT_EQ(bench.board.counts().stray_writes, 0);
    }
  }
  EXPECT_REFUSAL(Bench({}, {.accumulator_bits = 48}).device.load(model.artifacts), "accumulator_bits");
  EXPECT_REFUSAL(Bench({}, {.stride0_depth = 4}).device.load(model.artifacts), "stride0_depth: 4 in the bitstream");
}

TEST(Handshake, NamesTheKeyThatDiffersOnAnEightBitCore) {
  const Architecture arch = read_architecture("pynqz1_int8");
  for (const auto& [key, value, words] :
       {std::tuple(&Architecture::array_size, 32, "array_size: 32 in the bitstream, 24"),
        {&Architecture::local_depth, 8192, "local_depth: 8192 in the bitstream"},
        {&Architecture::dram_ports, 1, "dram_ports: 1 in the bitstream, 2"}}) {
    Architecture loaded = arch;
    loaded.*key = value;
    EXPECT_REFUSAL(Bench({}, loaded).device.load(MovingModel(arch, 1, 1).artifacts), "another architecture", words);
  }
}

TEST(ZynqDevice, PlacesAnEightBitCoresBanksAtAnyAddress) {
  const Architecture arch = read_architecture("ultra96v2_int8");
  const MovingModel model(arch, 100, 1);
  for (const uint64_t address : {0x0001'0000U, 0x5AA5'0000U, 0xF7FF'0000U}) {
    Bench bench({.pool_address = address}, arch);
    bench.device.load(model.artifacts);
    EXPECT_TRUE(model.runs_right(bench.device, 1)) << address;
    EXPECT_EQ(bench.board.counts().stray_writes, 0);
  }
}

TEST(Handshake, AcceptsTensilsCoreForStockModelsOnly) {
  for (const std::string& preset : preset_names()) {
    const Architecture arch = read_architecture(preset);
    if (arch.data_type == DataType::Int8) {
      EXPECT_REFUSAL(Bench({}, kPynq, CoreKind::Tensil).device.load(MovingModel(arch, 1, 1).artifacts),
                     "another architecture");
      continue;
    }
    Bench bench({}, arch, CoreKind::Tensil);
    const MovingModel model(arch, 100, 1);
    if (arch.is_extended()) {
      EXPECT_REFUSAL(bench.device.load(model.artifacts), "Tensil's core", "extended instructions");
      continue;
    }
    bench.device.load(model.artifacts);
    EXPECT_EQ(bench.device.report().core, CoreKind::Tensil);
    EXPECT_TRUE(model.runs_right(bench.device, 1)) << preset;
  }
}

TEST(Handshake, LeavesMemoryAndTheCoreUnharmedByAnyOtherPreset) {
  for (const std::string& loaded : preset_names()) {
    const Architecture arch = read_architecture(loaded);
    // At this address, the instructions that place the banks hold bytes that read as writes to DRAM.
    Bench bench({.pool_address = 0x2132'0000}, arch);
    for (const std::string& wanted : preset_names()) {
      if (read_architecture(wanted) == arch) continue;
      const Artifacts wrong = MovingModel(read_architecture(wanted), 10, 1).artifacts;
      EXPECT_REFUSAL(bench.device.load(wrong), "another architecture") << loaded << " for " << wanted;
      EXPECT_EQ(bench.board.counts().stray_writes, 0) << loaded << " for " << wanted;
    }
    const MovingModel right(arch, 10, 1);
    bench.device.load(right.artifacts);
    EXPECT_TRUE(right.runs_right(bench.device, 1)) << loaded;
  }
}

TEST(TimingReport, GivesEachStepPerRun) {
  const ZynqReport report{CoreKind::Tensil, 14, 2 << 20, 0.0125, 2, 0.001, 0.04, 0.002};
  EXPECT_EQ(timing_report(report, {{"pack", 0.003}, {"device", 9}, {"host after", 0.005}}),
            "Tensil's core, 14-bit DMA, 2,048 KiB of contiguous memory, loaded in 12.5 ms\n"
            "Milliseconds a run, over 2 runs:\n"
            "  pack             1.500\n"
            "  copy in          0.500\n"
            "  core            20.000\n"
            "  copy out         1.000\n"
            "  host after       2.500\n");
}

}  // namespace
}  // namespace systola
