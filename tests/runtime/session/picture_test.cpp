#include "runtime/io/picture.h"

#include <gtest/gtest.h>

#include "tests/support/refusal.h"

namespace systola {
namespace {

TEST(Picture, RefusesAHuffmanTableOfTooManyCodes) {
  // A whole header of one grey pixel, so that only the table is at fault.
  Bytes jpeg = {0xff, 0xd8, 0xff, 0xc0, 0, 11, 8, 0, 1, 0, 1, 1, 1, 0x11, 0, 0xff, 0xc4, 0, 19, 0};
  jpeg.resize(jpeg.size() + 16, 255);
  jpeg.insert(jpeg.end(), {0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0, 0xff, 0xd9});
  EXPECT_REFUSAL(decode_picture(jpeg, 3, "x.jpg"), "x.jpg is damaged");
}

TEST(Picture, RefusesAJpegWithoutAScanOfEachComponent) {
  const Bytes header = {0xff, 0xd8, 0xff, 0xc0, 0, 17, 8, 0, 1, 0, 1, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0};
  for (const Bytes& rest : {Bytes{0xff, 0xd9}, Bytes{0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0, 0xff, 0xd9}}) {
    Bytes jpeg = header;
    jpeg.insert(jpeg.end(), rest.begin(), rest.end());
    EXPECT_REFUSAL(decode_picture(jpeg, 3, "x.jpg"), "x.jpg is damaged");
  }
}

TEST(Picture, ReadsAPngWhoseFirstDataChunkIsEmpty) {
  using std::string_view_literals::operator""sv;
  const std::string_view png =
      "\211PNG\15\12\32\12"
      "\0\0\0\15IHDR\0\0\0\1\0\0\0\1\10\0\0\0\0\72\176\233U"
      "\0\0\0\0IDAT\65\257\6\36"
      "\0\0\0\12IDATx\234c\360\5\0\0O\0Ni\213\1l"
      "\0\0\0\0IEND\256B\140\202"sv;
  EXPECT_EQ(decode_picture(Bytes(png.begin(), png.end()), 1, "x.png").pixels, Bytes{77});
}

}  // namespace
}  // namespace systola
