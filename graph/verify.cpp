#include <string_view>
#include <unordered_set>

#include "graph/graph.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "support/error.h"

namespace systola {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), defined_(graph.values.size()) {}

  void run() {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) check_value(id);
    for (const ValueId id : graph_.inputs) define(id, "an input");
    for (const Node& node : graph_.nodes) check_node(node);
    for (const ValueId id : graph_.outputs) expect_defined(id, "an output");
  }

 private:
  void check_value(ValueId id) {
    const auto& [type, constant] = graph_.values[id];
    SYSTOLA_CHECK(names_.insert(type.name).second, "two values are named '{}'", type.name);
    try {
      check_shape(constant ? type.shape : assume_size(type.shape, 1));
    } catch (const UserError& error) {
      bug("value '{}': {}", type.name, error.what());
    }
    if (!constant) return;
    const auto stored = is_floating(type.element) ? std::ssize(constant->floats) : std::ssize(constant->integers);
    SYSTOLA_CHECK(constant->shape == type.shape && constant->element == type.element && stored == constant->size(),
                  "constant '{}' of shape {} holds {} values of shape {}", type.name, to_string(type.shape), stored,
                  to_string(constant->shape));
    defined_[id] = true;
  }

  void check_node(const Node& node) {
    for (const ValueId id : node.inputs) expect_defined(id, node.name);
    define(node.result, node.name);
    const TensorType& stated = graph_.values[node.result].type;
    TensorType inferred;
    try {
      inferred = infer_result(graph_, node.operation, node.inputs, stated);
    } catch (const UserError& error) {
      bug("node '{}' ({}): {}", node.name, operation_name(node.operation), error.what());
    }
    const bool same_element =
        inferred.element == stated.element || (is_floating(inferred.element) && is_floating(stated.element));
    SYSTOLA_CHECK(same_element && inferred.shape == stated.shape, "node '{}' ({}) gives {} {}, but its result is {} {}",
                  node.name, operation_name(node.operation), to_string(inferred.element), to_string(inferred.shape),
                  to_string(stated.element), to_string(stated.shape));
  }

  bool exists(ValueId id) const { return id >= 0 && id < std::ssize(defined_); }

  void define(ValueId id, std::string_view by) {
    SYSTOLA_CHECK(exists(id) && !defined_[id], "{} defines value {}, which is missing or defined already", by, id);
    defined_[id] = true;
  }

  void expect_defined(ValueId id, std::string_view by) const {
    SYSTOLA_CHECK(exists(id) && defined_[id], "{} reads value {} before it is defined", by, id);
  }

  const Graph& graph_;
  std::vector<bool> defined_;
  std::unordered_set<std::string_view> names_;
};

}  // namespace

void verify_graph(const Graph& graph) { Verifier(graph).run(); }

}  // namespace systola
