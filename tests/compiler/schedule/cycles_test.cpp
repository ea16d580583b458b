// Cycle counts are exact, so a change that slows a small model shows here. Lower a bound when a change beats it.

#include <gtest/gtest.h>

#include "arch/architecture_file.h"
#include "arch/bus.h"
#include "compiler/compile.h"
#include "sim/rtl_device.h"

namespace systola {
namespace {

void expect_demo_within(const std::string& preset, Strategy strategy, int64_t most_cycles, const Bus& bus = {}) {
  CompileOptions options;
  options.schedule.strategy = strategy;
  options.schedule.bus = bus;
  const Architecture arch = read_architecture("arch/" + preset + ".tarch");
  const Artifacts artifacts = compile("demo/fashion.onnx", arch, options).artifacts;
  RtlDevice device({.testbench = {.bus = bus}});
  device.load(artifacts);
  device.start({Bytes(artifacts.inputs.at(0).size * arch.vector_bytes())});
  device.finish();
  const int64_t cycles = device.run_cycles().at(0);
  EXPECT_LE(cycles, most_cycles);
  EXPECT_NEAR(static_cast<double>(artifacts.metadata->estimated_cycles) / static_cast<double>(cycles), 1, 0.03);
}

TEST(Cycles, DemoOnStockHardware) { expect_demo_within("pynqz1", Strategy::LocalVars, 14700); }

TEST(Cycles, DemoThroughDram) { expect_demo_within("pynqz1", Strategy::LocalIsolated, 14500); }

TEST(Cycles, DemoOnExtendedHardware) { expect_demo_within("pynqz1_ext", Strategy::LocalVars, 9700); }

TEST(Cycles, DemoOnABoardsMemory) {
  const Bus bus = board_bus(find_board_memory("pynqz1"), 250);
  expect_demo_within("pynqz1", Strategy::LocalIsolated, 22100, bus);
  expect_demo_within("pynqz1_ext", Strategy::LocalVars, 12700, bus);
}

}  // namespace
}  // namespace systola
