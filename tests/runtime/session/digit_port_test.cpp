#include <gtest/gtest.h>

#include <numeric>

#include "arch/artifacts/metadata_file.h"
#include "arch/artifacts/validate_artifacts.h"
#include "runtime/port.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const Architecture kArch{.data_type = DataType::Int8, .array_size = 8, .accumulator_depth = 64};

TEST(DigitPort, HasAPlaneForEachDigitOfEachBlock) {
  const Port port{"x", {9, 2}, 0, 0, std::vector(9, 0.5F), 2, {0, -3}};
  Tensor tensor{ElementType::Float32, port.shape, std::vector<float>(18)};
  tensor.floats[2] = 0.625F;   // channel 1 of pixel 0: 1 + 64 / 256
  tensor.floats[17] = 1.875F;  // channel 8 of pixel 1: 4 - 64 / 256
  const std::vector<Vectors> rows = {
      {0, 1, 0, 0, 0, 0, 0, 0},        Vectors(8), {0, 64, 0, 0, 0, 0, 0, 0}, Vectors(8), Vectors(8, -3),
      {1, -3, -3, -3, -3, -3, -3, -3}, Vectors(8), {-64, 0, 0, 0, 0, 0, 0, 0}};
  Vectors expected;
  for (const Vectors& row : rows) expected.insert(expected.end(), row.begin(), row.end());
  EXPECT_EQ(pack_port(tensor, port, kArch), expected);
  EXPECT_EQ(unpack_port(expected, port, kArch), tensor);
}

TEST(DigitPort, TakesEveryByteOfAPictureAsItIs) {
  const Port port{"x", {32, 8}, 1, 0, {}, 1, {-128}};
  Tensor picture{ElementType::Uint8, port.shape, {}, std::vector<int64_t>(256)};
  std::iota(picture.integers.begin(), picture.integers.end(), 0);
  Vectors expected(256);
  std::iota(expected.begin(), expected.end(), -128);
  Overflow overflow;
  EXPECT_EQ(pack_port(picture, port, kArch, &overflow), expected);
  EXPECT_EQ(overflow.count, 0);
}

TEST(DigitPort, SaturatesAndNamesTheLimitThatWasPassed) {
  for (const int digits : {1, 2}) {
    const Port port{"x", {1}, 0, 0, {2}, digits, {-100}};
    Overflow overflow;
    const Vectors low = pack_port({ElementType::Float32, {1}, {-90}}, port, kArch, &overflow);
    EXPECT_EQ(unpack_port(low, port, kArch).floats[0], digits == 1 ? -56 : -57);
    EXPECT_EQ(overflow.count, 1);
    EXPECT_EQ(overflow.limit, digits == 1 ? -56 : -57);
    const Vectors high = pack_port({ElementType::Float32, {1}, {1e30F}}, port, kArch);
    EXPECT_EQ(unpack_port(high, port, kArch).floats[0], digits == 1 ? 454 : 454 + 127 / 128.0);
  }
}

TEST(DigitPort, IsKeptInTheMetadataAndChecked) {
  const auto model = [](const Port& port) {
    return Artifacts{.arch = kArch, .inputs = {{"x", 0, 12}}, .metadata = Metadata{.steps = {ProgramStep{{port}}}}};
  };
  const Artifacts right = model({"x", {3, 9}, 1, 0, {}, 2, {-128, 127}});
  validate_artifacts(right);
  EXPECT_EQ(parse_metadata(print_metadata({*right.metadata}), "a.tmeta").metadata, *right.metadata);
  EXPECT_REFUSAL(validate_artifacts(model({"x", {3, 9}, 1, 0, {}, 2, {5}})), "damaged", "\"x\"");
  EXPECT_REFUSAL(validate_artifacts(model({"x", {6, 9}, 1})), "damaged", "\"x\"");
  EXPECT_REFUSAL(parse_metadata(print_metadata({*model({"x", {3, 9}, 1, 0, {}, 3}).metadata}), "a.tmeta"), "digits");
}

}  // namespace
}  // namespace systola
