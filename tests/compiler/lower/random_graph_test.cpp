// Lowers random graphs and compares them with the interpreter. SYSTOLA_SEED and SYSTOLA_COUNT choose the graphs.

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/compiler/lower/random_model.h"

namespace systola {
namespace {

unsigned setting(const char* name, unsigned usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : static_cast<unsigned>(std::stoul(text));
}

TEST(RandomGraphs, LoweringKeepsTheirMeaning) {
  const unsigned first = setting("SYSTOLA_SEED", 1);
  for (unsigned seed = first; seed < first + setting("SYSTOLA_COUNT", 1500) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const Picker pick = [&](int64_t low, int64_t high) { return static_cast<int>(low + random() % (high - low + 1)); };
    RandomModel model(seed, pick);
    const int lanes = pick(2, 9);
    const Tune tune = pick(0, 1) == 0 ? Tune::Systola : Tune::Tensil;
    const Architecture arch = pick(0, 1) == 0 ? stock_with(lanes) : extended_with(lanes);
    ASSERT_NO_THROW(model.check(arch, tune, seed % 2 == 0)) << print_graph(model.graph());
  }
}

TEST(RandomGraphs, StagesKeepTheirMeaning) {
  const unsigned first = setting("SYSTOLA_SEED", 1);
  for (unsigned seed = first; seed < first + setting("SYSTOLA_COUNT", 1000) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const Picker pick = [&](int64_t low, int64_t high) { return static_cast<int>(low + random() % (high - low + 1)); };
    RandomModel model(seed, pick);
    ASSERT_NO_THROW(model.check_stages(pick(2, 9))) << print_graph(model.graph());
  }
}

}  // namespace
}  // namespace systola
