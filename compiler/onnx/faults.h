#pragma once

#include <map>
#include <string>
#include <vector>

namespace systola::onnx_import {

/// Collects what is wrong with a model's nodes, so that one refusal tells all of it.
class Faults {
 public:
  void add_unsupported(const std::string& type, const std::string& node);
  void add(const std::string& type, const std::string& node, const std::string& cause);

  bool empty() const { return unsupported_.empty() && causes_.empty(); }

  /// Of the faults that `add` took.
  size_t count() const { return causes_.size(); }
  /// Gives back those after the first `kept`, which then no longer count.
  std::vector<std::string> withdraw_after(size_t kept);

  /// `cut` names the tensors that can still be computed, for -o.
  [[noreturn]] void report(const std::vector<std::string>& cut) const;

 private:
  std::map<std::string, std::vector<std::string>> unsupported_;  ///< the nodes of each type
  std::vector<std::string> causes_;
};

}  // namespace systola::onnx_import
