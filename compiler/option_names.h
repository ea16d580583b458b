#pragma once

// How the command line and Python spell the compiler's options.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/options.h"

namespace systola {

inline std::vector<std::pair<std::string, Tune>> tune_names() {
  return {{"systola", Tune::Systola}, {"tensil", Tune::Tensil}};
}

inline std::vector<std::pair<std::string, Strategy>> strategy_names() {
  return {{"local-isolated", Strategy::LocalIsolated},
          {"local-vars", Strategy::LocalVars},
          {"local-consts", Strategy::LocalConsts},
          {"local-vars-and-consts", Strategy::LocalVarsAndConsts}};
}

inline std::vector<std::pair<std::string, Precision>> precision_names() {
  return {{"8", Precision::Bits8}, {"16", Precision::Bits16}, {"auto", Precision::Auto}};
}

/// "ends" is a third answer to whether the host may run operators.
constexpr std::string_view kHostOpsAtEnds = "ends";

}  // namespace systola
