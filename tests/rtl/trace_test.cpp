#include "rtl/trace.h"

#include <gtest/gtest.h>

namespace systola {
namespace {

TEST(Trace, KeepsItsPublishedBits) {
  EXPECT_TRUE(Trace{1U << 0}.started(Unit::Dram0Read));
  EXPECT_TRUE(Trace{1U << 7}.started(Unit::Decoder));
  EXPECT_TRUE(Trace{1U << 8}.retired(Unit::Dram0Read));
  EXPECT_TRUE(Trace{1U << 15}.retired(Unit::Decoder));
  EXPECT_EQ(Trace{5U << 16}.array_state(), ArrayState::Busy);
  EXPECT_EQ(Trace{3U << 19}.halt_cause(), HaltCause::Dram1Error);
  EXPECT_TRUE(Trace{1U << 21}.timed_out());
  EXPECT_TRUE(Trace{1U << 22}.at_tracepoint());
}

TEST(Trace, HasBitsOfTheirOwnForFourMoreUnits) {
  uint64_t used = 0x7F'0000;  // the fields that are not a unit's
  for (int index = 0; index <= static_cast<int>(Unit::Decoder) + 4; ++index) {
    const auto unit = static_cast<Unit>(index);
    for (const int bit : {Trace::started_bit(unit), Trace::retired_bit(unit)}) {
      EXPECT_EQ(used >> bit & 1, 0U) << "unit " << index;
      used |= uint64_t{1} << bit;
    }
  }
  EXPECT_EQ(used, 0x7FFF'FFFFU);
}

}  // namespace
}  // namespace systola
