#include "runtime/picture.h"

#include <gtest/gtest.h>

#include "tests/support/refusal.h"

namespace systola {
namespace {

TEST(Picture, RefusesAHuffmanTableOfTooManyCodes) {
  // A whole header of one grey pixel, so that only the table is at fault.
  Bytes jpeg = {0xff, 0xd8, 0xff, 0xc0, 0, 11, 8, 0, 1, 0, 1, 1, 1, 0x11, 0, 0xff, 0xc4, 0, 19, 0};
  jpeg.resize(jpeg.size() + 16, 255);
  EXPECT_REFUSAL(decode_picture(jpeg, 3, "x.jpg"), "x.jpg is damaged");
}

}  // namespace
}  // namespace systola
