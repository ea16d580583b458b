#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/shell_word.h"
#include "support/text.h"

namespace systola {

/// A refusal of some of a model's nodes, which ends by advising the -o that leaves them out.
class CutRefusal : public UserError {
 public:
  /// `advice` leads up to the option. Without a cut, there is none.
  CutRefusal(std::string faults, std::string advice, std::vector<std::string> cut)
      : UserError(cut.empty() ? faults : fmt::format("{}\n{} -o {}", faults, advice, shell_word(join(cut, ",")))),
        faults_(std::move(faults)),
        advice_(std::move(advice)),
        cut_(std::move(cut)) {}

  const std::vector<std::string>& cut() const { return cut_; }
  CutRefusal with_cut(std::vector<std::string> cut) const { return {faults_, advice_, std::move(cut)}; }

 private:
  std::string faults_;
  std::string advice_;
  std::vector<std::string> cut_;
};

}  // namespace systola
