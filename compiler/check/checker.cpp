#include "compiler/check/checker.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/check/synthetic_samples.h"
#include "compiler/check/tensor_error.h"
#include "compiler/partition/costs.h"
#include "compiler/simplify/products.h"
#include "graph/functions.h"
#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"
#include "runtime/batch.h"
#include "runtime/session/host_steps.h"
#include "sim/emulator.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kMostSamples = 64;
constexpr int64_t kMostSamplesOfAKind = 4;

bool is_computed_real(const Graph& graph, ValueId id) {
  return graph.constant(id) == nullptr && is_floating(graph.values[id].type.element);
}

/// Whether the node has two answers, so that counting the wrong ones makes sense.
bool says_yes_or_no(const Node& node) {
  if (const auto* binary = std::get_if<op::Binary>(&node.operation)) {
    return kind_of(binary->function) == BinaryKind::Comparison;
  }
  return node.operation == Operation(op::Unary{op::UnaryFunction::Sign});
}

bool rounds(const Node& node) {
  using enum op::UnaryFunction;
  const auto* unary = std::get_if<op::Unary>(&node.operation);
  return std::holds_alternative<op::Quantize>(node.operation) ||
         (unary != nullptr && llvm::is_contained({Floor, Ceil, Round}, unary->function));
}

/// Whether the least change in an operand can make the result jump.
bool decides(const Graph& graph, const Node& node) {
  if (llvm::none_of(node.inputs, [&](ValueId id) { return is_computed_real(graph, id); })) return false;
  if (std::holds_alternative<op::ShapeOf>(node.operation)) return false;
  // x == x only asks whether x is a number.
  if (says_yes_or_no(node)) return node.inputs.size() == 1 || node.inputs[0] != node.inputs[1];
  if (!is_floating(graph.values[node.result].type.element) || rounds(node)) return true;
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  return binary != nullptr && llvm::is_contained({op::BinaryFunction::Mod, op::BinaryFunction::Fmod}, binary->function);
}

/// Whether so many values were rounded the other way that no input is likely to be spared.
bool rounds_apart(const Tensor& expected, const Tensor& found) {
  constexpr int64_t kMostNearTies = 4;
  int64_t changed = 0;
  for (int64_t i = 0, size = std::min(expected.size(), found.size()); i < size; ++i) {
    if (expected.at(i) != found.at(i)) ++changed;
  }
  return changed > kMostNearTies;
}

/// Counts the answers of a yes-or-no node that rounding changed. Near ties change a few; exact ties that the array
/// breaks, as in a binary network, change many.
struct Flips {
  static constexpr double kExcused = 2;
  static constexpr double kWeight = 0.25;

  void add(const Tensor& expected, const Tensor& found) {
    for (int64_t i = 0, size = std::min(expected.size(), found.size()); i < size; ++i) {
      ++(expected.at(i) > 0 ? yes : no);
      if (expected.at(i) != found.at(i)) ++changed;
    }
  }

  double error() const { return kWeight * (changed - kExcused) / std::max({std::min(yes, no), changed, 1.0}); }

  double yes = 0;
  double no = 0;
  double changed = 0;
};

}  // namespace

/// The errors of one compiled model on the samples of one kind.
class Checker::Run {
 public:
  Run(const Checker& checker, const Build& build, Emulator& emulator)
      : checker_(checker), graph_(checker.graph_), build_(build), emulator_(emulator) {
    for (const ValueId id : graph_.outputs) outputs_.emplace_back(graph_, id);
  }

  void add(const Reference& reference) {
    const Artifacts& artifacts = build_.compilation.artifacts;
    const Metadata& metadata = artifacts.metadata.value();
    NamedTensors values = name_tensors(metadata.inputs, reference.inputs);
    std::map<std::string, Overflow> overflows;
    size_t programs = 0;
    for (const auto& [part, step] : llvm::zip(build_.partition.parts, metadata.steps)) {
      if (!part.is_on_array) {
        const Graph& graph = part.graph;
        run_on_host(graph, values, [&](const Node& node, const auto& operands, Tensor& result) {
          const auto found = reference.decisions.find(graph.name(node.result));
          if (found != reference.decisions.end()) decide_as(found->first, found->second, operands, result);
        });
        continue;
      }
      const auto& ports = std::get<ProgramStep>(step);
      emulator_.select(programs++);
      emulator_.start(pack_ports(ports.inputs, values, artifacts.arch, overflows));
      unpack_ports(ports.outputs, emulator_.finish(), artifacts.arch, values);
    }
    for (size_t i = 0; i < outputs_.size(); ++i)
      outputs_[i].add(reference.outputs[i], values.at(metadata.outputs[i].name));
  }

  Finding worst() const {
    Finding worst;
    const auto consider = [&](const PartError& found, const std::string& place) {
      if (found.error <= worst.error) return;
      worst = {found.error, found.part.empty()
                                ? place
                                : fmt::format("the part of {} that comes from \"{}\"", place, printable(found.part))};
    };
    const auto consider_parts = [&](const TensorError& errors, const std::string& place) {
      for (const PartError& part : errors.parts())
        consider({checker_.counts_rms_ ? part.rms : part.error, part.part}, place);
    };
    for (size_t i = 0; i < outputs_.size(); ++i) {
      consider_parts(outputs_[i], fmt::format("output \"{}\"", printable(graph_.name(graph_.outputs[i]))));
    }
    for (const auto& [id, errors] : grounds_) {
      consider_parts(errors, fmt::format("tensor \"{}\"", printable(graph_.name(id))));
    }
    for (const auto& [name, flips] : flips_) consider({flips.error()}, fmt::format("tensor \"{}\"", printable(name)));
    return worst;
  }

 private:
  void decide_as(const std::string& name, const Decision& decision, const std::vector<const Tensor*>& operands,
                 Tensor& result) {
    const Node& node = *checker_.deciding_.at(name);
    for (size_t i = 0; i < operands.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (!is_computed_real(graph_, id)) continue;
      grounds_.try_emplace(id, graph_, id).first->second.add(decision.operands[i], *operands[i]);
    }
    if (says_yes_or_no(node)) flips_[name].add(decision.result, result);
    if (!rounds(node) || !rounds_apart(decision.result, result)) result = decision.result;
  }

  const Checker& checker_;
  const Graph& graph_;
  const Build& build_;
  Emulator& emulator_;
  std::vector<TensorError> outputs_;
  std::map<ValueId, TensorError> grounds_;  ///< of the decisions
  std::map<std::string, Flips> flips_;
};

Checker::Checker(const Graph& model, const Graph& graph, const SampleStream& samples, const CheckOptions& options)
    : graph_(graph), is_synthetic_(samples.empty()), counts_rms_(options.counts_rms) {
  const Marks products = mark_results(graph, is_product);
  const Marks feeds_product = with_ancestors(graph, products);
  int64_t macs = 1;
  for (const Node& node : graph.nodes) {
    macs += product_macs(graph, node) + element_count(assume_size(graph.shape(node.result), 1));
    if (decides(graph, node) && (is_synthetic_ || !feeds_product[node.result]))
      deciding_[graph.name(node.result)] = &node;
  }
  // Simplifying drops fine rounding, which then counts as error too. But decisions are known by their simplified form.
  const Graph& reference = deciding_.empty() ? model : graph;
  const int64_t affordable = std::clamp<int64_t>(options.macs / macs, 1, kMostSamples);
  if (is_synthetic_) {
    const std::array kinds = {SampleKind::Normal, SampleKind::Unit, SampleKind::Sparse};
    const int64_t each = std::clamp<int64_t>(affordable / std::ssize(kinds), 1, kMostSamplesOfAKind);
    for (const SampleKind kind : kinds) {
      if (std::ssize(kinds_) >= affordable) break;
      std::vector<Reference>& references = kinds_.emplace_back();
      for (uint32_t seed = 0; seed < each; ++seed)
        add_reference(reference, synthetic_sample(graph, kind, seed), references);
      if (references.empty()) kinds_.pop_back();
    }
  } else {
    const int64_t count = std::min(affordable, std::ssize(samples));
    std::vector<Reference>& references = kinds_.emplace_back();
    for (int64_t i = 0; i < count; ++i) add_reference(reference, samples[i * samples.size() / count], references);
    if (references.empty()) kinds_.pop_back();
  }
  for (const std::vector<Reference>& references : kinds_) macs_ += macs * std::ssize(references);
}

std::future<Checker> Checker::prepare(const Graph& model, const Graph& graph, const SampleStream& samples,
                                      const CheckOptions& options) {
  double macs = 0;
  double elements = 0;
  for (const Node& node : graph.nodes) {
    macs += static_cast<double>(product_macs(graph, node));
    elements += static_cast<double>(element_count(assume_size(graph.shape(node.result), 1)));
  }
  const bool is_quick = macs < 3e10 && elements < 2e8;
  return std::async(is_quick ? std::launch::async : std::launch::deferred,
                    [&, samples, options] { return Checker(model, graph, samples, options); });
}

/// Leaves out a sample that lies outside the model's domain.
void Checker::add_reference(const Graph& graph, std::vector<Tensor> inputs, std::vector<Reference>& references) const {
  Reference reference{std::move(inputs)};
  bool is_defined = true;
  const auto record = [&](const Node& node, const std::vector<const Tensor*>& operands, Tensor& result) {
    // No port takes a NaN.
    if (is_product(node)) is_defined &= llvm::all_of(result.floats, [](float value) { return std::isfinite(value); });
    if (!deciding_.contains(graph.name(node.result))) return;
    Decision& decision = reference.decisions[graph.name(node.result)];
    for (size_t i = 0; i < operands.size(); ++i) {
      decision.operands.push_back(is_computed_real(graph, node.inputs[i]) ? *operands[i] : Tensor{});
    }
    decision.result = result;
  };
  try {
    reference.outputs = interpret(graph, reference.inputs, record);
  } catch (const UserError&) {
    return;
  }
  for (const Tensor& output : reference.outputs) {
    is_defined &= !is_synthetic_ || llvm::none_of(output.floats, [](float value) { return std::isnan(value); });
  }
  if (is_defined) references.push_back(std::move(reference));
}

std::optional<Finding> Checker::check(const Build& build) const {
  if (kinds_.empty()) return std::nullopt;
  Emulator emulator;
  emulator.load(build.compilation.artifacts);
  std::vector<Finding> findings;
  for (const std::vector<Reference>& references : kinds_) {
    Run run(*this, build, emulator);
    try {
      for (const Reference& reference : references) run.add(reference);
      findings.push_back(run.worst());
    } catch (const UserError& error) {
      findings.push_back({std::numeric_limits<double>::infinity(), fmt::format("a value ({})", error.what())});
    }
  }
  // One kind of synthetic sample may lie far outside what the model was trained on, so the middle one counts.
  std::ranges::stable_sort(findings, {}, &Finding::error);
  return findings[findings.size() / 2];
}

}  // namespace systola
