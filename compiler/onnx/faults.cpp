#include "compiler/onnx/faults.h"

#include <algorithm>

#include "compiler/cut_refusal.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

constexpr size_t kShownCauses = 8;

/// What to do about the operators that people meet most.
std::string_view remedy(const std::string& type) {
  if (type.starts_with("Var") || type == "ReadVariableOp" || type.ends_with("PartitionedCall")) {
    return "; freeze the graph with TensorFlow's convert_variables_to_constants_v2";
  }
  if (type == "Switch" || type == "Merge")
    return "; freeze the graph for inference, with no loop or condition left in it";
  if (type.starts_with("Random") || type == "Bernoulli")
    return "; export in evaluation mode, or make the noise an input";
  if (type.starts_with("com.microsoft.")) return "; compile the model as it was before onnxruntime's tools rewrote it";
  return "";
}

}  // namespace

void Faults::add_unsupported(const std::string& type, const std::string& node) { unsupported_[type].push_back(node); }

void Faults::add(const std::string& type, const std::string& node, const std::string& cause) {
  causes_.push_back(fmt::format("node '{}' ({}): {}", printable(node), printable(type), cause));
}

std::vector<std::string> Faults::withdraw_after(size_t kept) {
  std::vector<std::string> later(causes_.begin() + static_cast<std::ptrdiff_t>(kept), causes_.end());
  causes_.resize(kept);
  return later;
}

void Faults::report(const std::vector<std::string>& cut) const {
  std::vector<std::string> lines = causes_;
  if (lines.size() > kShownCauses) {
    lines.resize(kShownCauses);
    lines.push_back(fmt::format("and {} more", counted(std::ssize(causes_) - std::ssize(lines), "node")));
  }
  if (!unsupported_.empty())
    lines.emplace_back("these operators are not supported (docs/operators.md lists those that are):");
  for (const auto& [type, nodes] : unsupported_) {
    const std::string others = nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "";
    lines.push_back(fmt::format("  {}, at node '{}'{}{}", printable(type), printable(nodes[0]), others, remedy(type)));
  }
  throw CutRefusal(join(lines, "\n"), "To compile what comes before, cut the graph with:", cut);
}

}  // namespace systola::onnx_import
