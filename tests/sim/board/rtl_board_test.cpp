// The Zynq driver, on a simulated board whose core is the RTL.
//
// SYSTOLA_BOARD_MODEL names another ONNX model than the demo's.

#include <gtest/gtest.h>

#include <cstdlib>

#include "arch/architecture_file.h"
#include "compiler/compile.h"
#include "explore/confirm.h"
#include "runtime/zynq/zynq_device.h"
#include "sim/emulator.h"
#include "tests/runtime/zynq/board/moving_model.h"
#include "tests/sim/board/rtl/rtl_core.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const Architecture kPynq;
constexpr ZynqOptions kImpatient{0.005};

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

Artifacts compile_model(const Architecture& arch) {
  return compile(setting("SYSTOLA_BOARD_MODEL", "demo/fashion.onnx"), arch, {}).artifacts;
}

void expect_the_emulators_bits(Device& device, const Artifacts& model, uint32_t seed) {
  Emulator emulator;
  emulator.load(model);
  emulator.start(made_up_inputs(model, seed));
  device.start(made_up_inputs(model, seed));
  EXPECT_EQ(device.finish(), emulator.finish()) << "seed " << seed;
}

TEST(RtlBoard, RunsAModelRepeatedlyThroughA14BitDma) {
  const Artifacts model = compile_model(kPynq);
  SimulatedBoard board(pynq_core(), {.dma_length_bits = 14});
  ZynqDevice device(board, board);
  device.load(model);
  const int64_t before = board.counts().transfers;
  expect_the_emulators_bits(device, model, 1);
  expect_the_emulators_bits(device, model, 2);
  EXPECT_GT(board.counts().transfers - before, 2 * (std::ssize(model.program) >> 14));
  EXPECT_EQ(board.counts().stray_writes, 0);
}

TEST(RtlBoard, RunsTwoModelsInTurn) {
  const Artifacts first = compile_model(kPynq);
  const MovingModel second(kPynq, 1500, 1, true);
  SimulatedBoard board(pynq_core());
  ZynqDevice one(board, board);
  ZynqDevice other(board, board);
  other.load(second.artifacts);
  one.load(first);
  expect_the_emulators_bits(one, first, 1);
  EXPECT_TRUE(second.runs_right(other, 2)) << "its constants in local memory were overwritten";
  one.load(second.artifacts);
  EXPECT_TRUE(second.runs_right(one, 3));
}

TEST(RtlBoard, RunsAnExtendedModelOnASlowBus) {
  const Architecture arch = read_architecture("pynqz1_ext");
  const Artifacts model = compile_model(arch);
  SimulatedBoard board(rtl_core(arch, {.stall_seed = 1}), {.dma_length_bits = 14});
  ZynqDevice device(board, board);
  device.load(model);
  expect_the_emulators_bits(device, model, 1);
}

TEST(RtlBoard, RefusesEveryOtherPresetWithoutHarm) {
  SimulatedBoard board(pynq_core());
  ZynqDevice device(board, board, kImpatient);
  for (const std::string& preset : preset_names()) {
    if (read_architecture(preset) == kPynq) continue;
    EXPECT_REFUSAL(device.load(MovingModel(read_architecture(preset), 10, 1).artifacts), "another architecture")
        << preset;
    board.load_bitstream(pynq_core());
  }
  EXPECT_REFUSAL(device.load(MovingModel({.array_size = 12}, 10, 1).artifacts), "array_size");
  EXPECT_REFUSAL(device.load(MovingModel({.local_depth = 4096}, 10, 1).artifacts), "local_depth");
  EXPECT_REFUSAL(device.load(MovingModel({.accumulator_depth = 4096}, 10, 1).artifacts), "accumulator_depth");
  EXPECT_EQ(board.counts().stray_writes, 0);
}

TEST(RtlBoard, ReportsACoreThatABusErrorHasStopped) {
  SimulatedBoard board(rtl_core(kPynq));
  ZynqDevice device(board, board, kImpatient);
  const MovingModel model(kPynq, 100, 1);
  device.load(model.artifacts);
  board.settings.fails_dram_reads = true;
  EXPECT_REFUSAL(model.runs_right(device, 1), "the core hangs", "bus error");
}

}  // namespace
}  // namespace systola
