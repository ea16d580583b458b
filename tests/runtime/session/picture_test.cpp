#include "runtime/io/picture.h"

#include <gtest/gtest.h>

#include "tests/support/refusal.h"

namespace systola {
namespace {

void append(Bytes& bytes, const Bytes& more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

/// One pixel of three components, each of which is 128, with scans of only the first `scans`.
Bytes grey_jpeg(uint8_t scans) {
  Bytes jpeg = {0xff, 0xd8, 0xff, 0xdb, 0, 67, 0};
  append(jpeg, Bytes(64, 1));
  append(jpeg, {0xff, 0xc0, 0, 17, 8, 0, 1, 0, 1, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0});
  for (const uint8_t table : {0x00, 0x10}) {
    append(jpeg, {0xff, 0xc4, 0, 20, table, 1});
    append(jpeg, Bytes(16, 0));
  }
  for (uint8_t component = 1; component <= scans; ++component) {
    append(jpeg, {0xff, 0xda, 0, 8, 1, component, 0, 0, 63, 0, 0x3f});
  }
  append(jpeg, {0xff, 0xd9});
  return jpeg;
}

TEST(Picture, ReadsAJpegOnlyWithAScanOfEachComponent) {
  EXPECT_EQ(decode_picture(grey_jpeg(3), 4, "x.jpg").pixels, (Bytes{128, 128, 128, 255}));
  for (uint8_t scans = 0; scans < 3; ++scans) {
    EXPECT_REFUSAL(decode_picture(grey_jpeg(scans), 3, "x.jpg"), "x.jpg is damaged");
  }
}

TEST(Picture, RefusesEveryTruncationOfAJpeg) {
  const Bytes whole = grey_jpeg(3);
  for (size_t size = 2; size < whole.size(); ++size) {
    EXPECT_REFUSAL(decode_picture(std::span(whole).first(size), 3, "x.jpg"), "x.jpg is truncated") << size;
  }
}

TEST(Picture, RefusesAHuffmanTableOfTooManyCodes) {
  Bytes jpeg = grey_jpeg(3);
  Bytes table = {0xff, 0xc4, 0, 19, 0};
  append(table, Bytes(16, 255));
  jpeg.insert(jpeg.begin() + 2, table.begin(), table.end());
  EXPECT_REFUSAL(decode_picture(jpeg, 3, "x.jpg"), "x.jpg is damaged", "Huffman table");
}

TEST(Picture, ResizingInterpolatesAndAverages) {
  EXPECT_EQ(resize_picture({2, 1, 1, {0, 200}}, 4, 2).pixels, (Bytes{0, 50, 150, 200, 0, 50, 150, 200}));
  EXPECT_EQ(resize_picture({1, 4, 1, {0, 80, 160, 240}}, 1, 2).pixels, (Bytes{50, 190}));
  EXPECT_REFUSAL(resize_picture({1, 1, 1, {0}}, 1 << 20, 1 << 20), "the resized picture is 1048576x1048576");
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
  for (size_t size = 4; size < png.size(); ++size) {
    EXPECT_REFUSAL(decode_picture(Bytes(png.begin(), png.begin() + size), 1, "x.png"), "x.png is truncated") << size;
  }
}

}  // namespace
}  // namespace systola
