// A core at the lower limit of every size, where most address fields have one bit or none.

#include <gtest/gtest.h>

#include "arch/isa/encoding.h"
#include "sim/testbench.h"
#include "tests/sim/flat_memory.h"

namespace systola {
namespace {

constexpr Architecture kSmallest{.data_type = DataType::Fp8Bp4,
                                 .array_size = 2,
                                 .dram0_depth = 3,
                                 .dram1_depth = 2,
                                 .local_depth = 2,
                                 .accumulator_depth = 2,
                                 .stride0_depth = 1,
                                 .stride1_depth = 1};

TEST(SmallestCore, MultipliesAndWithoutValidationSkipsWhatIsIllegal) {
  const Program program = {
      data_move(Flow::Dram0ToLocal, {0}, {0}, 2),
      load_weights({0}, 2),
      load_zero_weights(1),
      {static_cast<Opcode>(9)},
      mat_mul({0}, {0}, 2),
      mat_mul({1}, {0}, 2),  // past the end of local memory
      {Opcode::Drain},
      data_move(Flow::AccumulatorToLocal, {0}, {0}, 2),
      data_move(Flow::LocalToDram0, {0}, {1}, 2),
  };
  FlatMemory memory;
  // The matrix [[1, 2], [0.5, -1]], whose square is twice the identity.
  std::ranges::copy(Bytes{16, 32, 8, 240, 99, 99, 99}, memory.bytes.begin());

  Testbench bench(kSmallest, {.bus = {1024, 4}, .rtl = {.validate_instructions = false}}, memory);
  Bytes stream = encode_program(program, kSmallest);
  stream.resize(128);
  bench.offer(stream);
  bench.step(200);

  EXPECT_EQ(bench.trace().value_or(Trace{~0U}).halt_cause(), HaltCause::None);
  EXPECT_EQ(Bytes(memory.bytes.begin(), memory.bytes.begin() + 7), (Bytes{16, 32, 32, 0, 0, 32, 99}));
}

}  // namespace
}  // namespace systola
