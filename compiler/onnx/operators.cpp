#include "compiler/onnx/operators.h"

#include <algorithm>
#include <string>
#include <utility>

#include "compiler/onnx/run_time/forms.h"
#include "compiler/onnx/run_time/integers.h"
#include "support/error.h"

namespace systola::onnx_import {
namespace {

std::vector<Operator> collect_operators() {
  std::vector<Operator> operators;
  for (const auto table : {activation_operators(),
                           arithmetic_operators(),
                           attention_operators(),
                           classical_operators(),
                           constant_operators(),
                           control_operators(),
                           einsum_operators(),
                           indexing_operators(),
                           integer_product_operators(),
                           layout_operators(),
                           linear_operators(),
                           low_bit_operators(),
                           mask_operators(),
                           normalization_operators(),
                           pooling_operators(),
                           qonnx_operators(),
                           recurrent_operators(),
                           reduction_operators(),
                           resize_operators(),
                           sampling_operators(),
                           scatter_operators(),
                           selection_operators(),
                           signal_operators(),
                           splitting_operators(),
                           static_quantization_operators()}) {
    operators.insert(operators.end(), table.begin(), table.end());
  }
  std::ranges::sort(operators, {}, &Operator::type);
  for (const auto table : {run_time::branching_forms(), run_time::indexing_forms(), run_time::shaping_forms()}) {
    for (const run_time::Form& form : table) {
      const auto usual = std::ranges::find(operators, form.type, &Operator::type);
      SYSTOLA_CHECK(usual != operators.end(), "{} has only a run-time form", form.type);
      usual->run_time_form = &form;
    }
  }
  return operators;
}

/// Brevitas, FINN and the converter from QKeras each have their own name for QONNX's domains.
std::string with_current_domain(std::string_view type) {
  const size_t dot = type.rfind('.');
  const std::string_view domain = type.substr(0, dot);
  if (dot == std::string_view::npos) return std::string(type);
  if (domain == "onnx.brevitas" || domain == "finn.custom_op.general" || domain == "qonnx") {
    return "qonnx.custom_op.general" + std::string(type.substr(dot));
  }
  return domain == "finn.custom_op.channels_last" ? "qonnx.custom_op.channels_last" + std::string(type.substr(dot))
                                                  : std::string(type);
}

}  // namespace

std::vector<Operand> Operator::run(NodeReader& node, std::vector<bool> wanted) const {
  const bool at_run_time = run_time_form != nullptr && node.depends_on_data(run_time_form->first_setting);
  std::vector<Operand> outputs = node.convert(at_run_time ? run_time_form->convert : convert, std::move(wanted));
  for (Operand& output : outputs) {
    if (auto* value = std::get_if<ValueId>(&output)) *value = run_time::fold_fixed_sizes(node.builder(), *value);
  }
  return outputs;
}

const std::vector<Operator>& all_operators() {
  static const std::vector<Operator> operators = collect_operators();
  return operators;
}

const Operator* find_operator(std::string_view type) {
  const std::string name = with_current_domain(type);
  const auto found = std::ranges::lower_bound(all_operators(), std::string_view(name), {}, &Operator::type);
  return found != all_operators().end() && found->type == name ? &*found : nullptr;
}

}  // namespace systola::onnx_import
