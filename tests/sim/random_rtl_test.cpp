// The RTL against the emulator. SYSTOLA_PROGRAMS sets how many programs each core runs, and SYSTOLA_SEED the first.

#include <gtest/gtest.h>

#include "sim/emulator.h"
#include "sim/rtl_device.h"
#include "tests/sim/programs.h"
#include "tests/sim/random_program.h"

namespace systola {
namespace {

struct Hardware {
  Architecture arch;
  int axi_width_bits;
};

Hardware hardware(Architecture arch, int axi_width_bits, int registers = 1, int strides0 = 8, int strides1 = 8) {
  arch.simd_registers_depth = registers;
  arch.stride0_depth = strides0;
  arch.stride1_depth = strides1;
  return {arch, axi_width_bits};
}

void PrintTo(const Hardware& hardware, std::ostream* out) {
  *out << hardware.arch.format().name << "_size" << hardware.arch.array_size << "_bus" << hardware.axi_width_bits;
}

class RandomPrograms : public testing::TestWithParam<Hardware> {};

TEST_P(RandomPrograms, LeaveWhatTheyDoOnTheEmulator) {
  const auto& [arch, axi_width_bits] = GetParam();
  for (const uint64_t seed : test_seeds(100)) {
    SCOPED_TRACE("SYSTOLA_SEED=" + std::to_string(seed));
    const RandomCase random = random_case(arch, seed);
    // Some hazards show only when nothing stalls, and some only when DRAM answers at once.
    TestbenchOptions options{.bus = {axi_width_bits, seed % 3 == 0 ? 1 : static_cast<int>(1 + seed % 40)}};
    if (seed % 4 != 0) options.stall_seed = seed;
    RtlDevice rtl({options});
    Emulator emulator;
    const Bytes found = run_once(rtl, random.artifacts, random.inputs).front();
    const Bytes expected = run_once(emulator, random.artifacts, random.inputs).front();
    const int64_t same_bytes = std::ranges::mismatch(found, expected).in1 - found.begin();
    ASSERT_EQ(same_bytes, std::ssize(expected))
        << "they differ at dram0[" << random.artifacts.outputs.front().base + same_bytes / arch.vector_bytes() << "]";
  }
}

// A vector is one beat, two, one and a half, less than a third of one, and three.
INSTANTIATE_TEST_SUITE_P(Stock, RandomPrograms,
                         testing::Values(hardware(small_architecture(4), 64), hardware(small_architecture(8), 64),
                                         hardware(small_architecture(12), 128, 2, 4, 2),
                                         hardware(small_architecture(5, DataType::Fp8Bp4), 128, 16, 1, 1),
                                         hardware(small_architecture(3, DataType::Fp32Bp16), 32, 3)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(Extended, RandomPrograms,
                         testing::Values(hardware(small_architecture(8, DataType::Fp16Bp8, 48), 64),
                                         hardware(small_architecture(2, DataType::Fp18Bp10, 36), 256, 2)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace systola
