// What only the C driver has. The rest of it is tested through ZynqDevice, and tests/cli/test_export_c.py runs whole
// models from a C program.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "arch/artifacts/port_layout.h"
#include "runtime/driver/systola_model.h"
#include "runtime/loader/driver_tables.h"
#include "runtime/port.h"
#include "runtime/zynq/driver_bridge.h"
#include "runtime/zynq/window.h"
#include "tests/runtime/zynq/board/moving_core.h"
#include "tests/runtime/zynq/board/moving_model.h"

namespace systola {
namespace {

/// On infinities, ties, and values of which some saturate.
void expect_packs_as_a_session_does(const Architecture& arch, const Port& port) {
  std::mt19937 random(1);
  Tensor tensor{ElementType::Float32, port.shape, {INFINITY, -INFINITY, 0.5F / 256, -0.5F / 256}};
  std::normal_distribution<float> values(0, static_cast<float>(arch.format().largest()) / 2);
  while (std::ssize(tensor.floats) < tensor.size()) tensor.floats.push_back(values(random));
  Overflow overflow;
  const Vectors vectors = pack_port(tensor, port, arch, &overflow);

  const PortLayout layout(port, arch.array_size);
  const std::vector<int8_t> zero_points(port.zero_points.begin(), port.zero_points.end());
  const SystolaPort c_port{0,
                           static_cast<size_t>(layout.outer),
                           static_cast<size_t>(layout.channels),
                           static_cast<size_t>(layout.inner),
                           port.scales.empty() ? nullptr : port.scales.data(),
                           static_cast<size_t>(port.digits),
                           zero_points.empty() ? nullptr : zero_points.data()};
  const CoreTables tables(arch);
  Bytes bytes(to_bytes(layout.vectors(), arch), 0xA5);
  const SystolaBuffer dram0{bytes.data(), 0, bytes.size()};
  size_t saturated = 0;
  ASSERT_EQ(systola_pack(&tables.core(), &c_port, tensor.floats.data(), &dram0, &saturated), SYSTOLA_OK);
  EXPECT_EQ(bytes, arch.format().store(vectors));
  EXPECT_EQ(static_cast<int64_t>(saturated), overflow.count);
  systola_unpack(&tables.core(), &c_port, &dram0, tensor.floats.data());
  EXPECT_EQ(tensor, unpack_port(vectors, port, arch));

  tensor.floats[9] = NAN;
  EXPECT_EQ(systola_pack(&tables.core(), &c_port, tensor.floats.data(), &dram0, &saturated), SYSTOLA_NOT_A_NUMBER);
}

TEST(CDriver, PacksAndUnpacksAsASessionDoes) {
  for (const DataType type : {DataType::Fp8Bp4, DataType::Fp16Bp8, DataType::Fp18Bp10, DataType::Fp32Bp16}) {
    const Architecture arch{.data_type = type, .array_size = 3};
    expect_packs_as_a_session_does(arch, {"x", {2, 4, 7}, 1, 0, {0.5F, -3, 0.013F, 1}});
    expect_packs_as_a_session_does(arch, {"x", {2, 4, 7}, 2});
  }
}

TEST(CDriver, PacksAndUnpacksDigitsAsASessionDoes) {
  const Architecture arch{.data_type = DataType::Int8, .array_size = 8};
  for (const int digits : {1, 2}) {
    expect_packs_as_a_session_does(arch, {"x", {2, 4, 17}, 1, 0, {0.5F, -3, 0.013F, 1}, digits});
    expect_packs_as_a_session_does(arch, {"x", {2, 4, 17}, 2, 0, {}, digits, {-128, 0, 127}});
  }
}

TEST(CDriver, RunsFromOneBlockOfExactlyTheSizeThatItAsksFor) {
  const MovingModel model({}, 100, 1, true);
  const DriverTables tables(model.artifacts);
  const size_t size = systola_memory_bytes(&tables.binary());
  for (const uint64_t address : {0x1000'0000U, 0x1000'0001U, 0xFFF0'1000U}) {
    SimulatedBoard board(moving_core({}), {.pool_address = address});
    const Window block(board, size, 1, "the test");
    SystolaMemory memory{};
    ASSERT_EQ(systola_divide_memory(&tables.binary(), &block.buffer(), &memory), SYSTOLA_OK);
    EXPECT_LE(memory.streams.bytes + memory.streams.size_bytes, block.buffer().bytes + size);

    const SystolaPlatform platform = platform_of(board);
    SystolaDriver driver{};
    ASSERT_EQ(systola_load(&driver, &platform, &tables.binary(), &memory, 0), SYSTOLA_OK);
    const Bytes input = model.inputs(1)[0];
    systola_write(&memory.dram0, 0, input.data(), input.size());
    ASSERT_EQ(systola_execute(&driver, 0), SYSTOLA_OK);
    const uint8_t* const output = systola_read(&memory.dram0, input.size(), input.size());
    EXPECT_EQ(Bytes(output, output + input.size()), model.outputs(1)[0]);
    EXPECT_EQ(systola_execute(&driver, 1), SYSTOLA_NOT_LOADED);
  }
}

TEST(CDriver, RefusesMemoryThatDoesNotSuit) {
  const MovingModel model({}, 100, 1);
  const DriverTables tables(model.artifacts);
  Bytes bytes(systola_memory_bytes(&tables.binary()));
  SystolaMemory memory{};
  const auto divide = [&](const SystolaBuffer& block) {
    return systola_divide_memory(&tables.binary(), &block, &memory);
  };
  EXPECT_EQ(divide({bytes.data(), 0, bytes.size() - 1}), SYSTOLA_BAD_MEMORY);
  EXPECT_EQ(divide({bytes.data(), 0xFFFF'0000, bytes.size()}), SYSTOLA_BAD_MEMORY);
  ASSERT_EQ(divide({bytes.data(), 0, bytes.size()}), SYSTOLA_OK);

  memory.dram1.address += 4096;
  const SystolaPlatform nothing{};
  SystolaDriver driver{};
  EXPECT_EQ(systola_load(&driver, &nothing, &tables.binary(), &memory, 0), SYSTOLA_BAD_MEMORY);
  EXPECT_EQ(systola_execute(&driver, 0), SYSTOLA_NOT_LOADED);
}

TEST(CDriver, ExplainsEveryStatus) {
  for (int status = SYSTOLA_OK; status <= SYSTOLA_HOST_STEP_FAILED; ++status) {
    const SystolaExplanation explanation = systola_explain(static_cast<SystolaStatus>(status));
    EXPECT_TRUE(explanation.cause != nullptr && explanation.remedy != nullptr) << status;
  }
}

}  // namespace
}  // namespace systola
