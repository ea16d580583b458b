// An If whose condition depends on the data. Both branches are computed, and the host chooses. Where only one suits the
// model's shapes, a run that asks for the other is refused with that one's fault.

#include <array>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/remedies.h"
#include "compiler/onnx/run_time/forms.h"

namespace systola::onnx_import::run_time {
namespace {

struct Branch {
  Branch(NodeReader& node, std::string_view name) {
    const std::vector<Operand> operands = node.run(node.subgraph(name), {}, &faults);
    if (!faults.empty()) return;
    for (const Operand& operand : operands) {
      if (!std::holds_alternative<ValueId>(operand)) refuse("its branches must give tensors");
      outputs.push_back(std::get<ValueId>(operand));
    }
  }

  std::vector<std::string> faults;
  std::vector<ValueId> outputs;
};

std::vector<ValueId> require_branch(GraphBuilder& builder, ValueId holds, const Branch& sound, const Branch& faulty) {
  const op::Require require{"the inputs choose a branch that could not be compiled: " + faulty.faults[0]};
  std::vector<ValueId> outputs = sound.outputs;
  for (ValueId& output : outputs) output = builder.add(require, {output, holds});
  return outputs;
}

std::vector<ValueId> join_branches(GraphBuilder& builder, ValueId condition, const Branch& taken,
                                   const Branch& otherwise) {
  if (!otherwise.faults.empty()) return require_branch(builder, condition, taken, otherwise);
  if (!taken.faults.empty()) {
    return require_branch(builder, with_scalar(builder, BinaryFunction::Equal, condition, 0), otherwise, taken);
  }
  if (taken.outputs.size() != otherwise.outputs.size()) refuse("its branches have different numbers of outputs");
  std::vector<ValueId> outputs = taken.outputs;
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = builder.add(op::Choose{}, {condition, outputs[i], otherwise.outputs[i]});
  return outputs;
}

Operand branch(NodeReader& node) {
  const ValueId condition = node.input(0);
  const Branch taken(node, "then_branch");
  const Branch otherwise(node, "else_branch");
  if (!taken.faults.empty() && !otherwise.faults.empty()) {
    refuse("neither branch compiles:\n  {}\n  {}", taken.faults[0], otherwise.faults[0]);
  }
  try {
    const std::vector<ValueId> outputs = join_branches(node.builder(), condition, taken, otherwise);
    for (size_t i = 1; i < outputs.size(); ++i) node.set_output(i, outputs[i]);
    return outputs.empty() ? Operand() : outputs[0];
  } catch (const UserError& error) {
    refuse("{}, and its condition depends on the model's input{}", error.what(),
           advise_pinning(node.builder(), condition));
  }
}

}  // namespace

std::span<const Form> branching_forms() {
  static constexpr auto table = std::to_array<Form>({{"If", branch, 0}});
  return table;
}

}  // namespace systola::onnx_import::run_time
