// A slice of the leading channels moves no data, so one layer may store a tensor and then a narrower one.

#include <gtest/gtest.h>

#include "compiler/compile.h"
#include "graph/builder.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "tests/compiler/quantize/networks.h"

namespace systola::test {
namespace {

Graph wide_then_narrow() {
  GraphBuilder builder;
  const ValueId wide = builder.relu(builder.input("x", {1, 3}));
  builder.output(wide, "wide");
  const ValueId narrow = builder.add(op::Take{1, {0, 1}}, {wide});
  builder.output(builder.unary(op::UnaryFunction::Clip, narrow, 0, 1), "narrow");
  return builder.finish();
}

TEST(Narrowing, TheWiderTensorKeepsEveryChannel) {
  const std::vector<Tensor> input = {{ElementType::Float32, {1, 3}, {0.5F, 2, 3}}};
  const std::vector<std::vector<float>> expected = {{0.5F, 2, 3}, {0.5F, 1}};
  for (const Architecture& arch : {stock(), extended()}) {
    for (const bool calibrates : {false, true}) {
      SCOPED_TRACE(testing::Message() << "extended " << arch.is_extended() << ", calibrated " << calibrates);
      CompileOptions options;
      if (calibrates) options.calibration = {input};
      Emulator emulator;
      const std::vector<Tensor> outputs =
          Session(compile(wide_then_narrow(), arch, options).artifacts, emulator).run(input);
      for (size_t output = 0; output < expected.size(); ++output) {
        for (size_t i = 0; i < expected[output].size(); ++i) {
          EXPECT_NEAR(outputs[output].floats[i], expected[output][i], 0.01) << output << ", " << i;
        }
      }
    }
  }
}

}  // namespace
}  // namespace systola::test
