#include "compiler/partition/describe.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

#include "compiler/partition/costs.h"
#include "compiler/partition/pack_inputs.h"
#include "compiler/simplify/products.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

void add_operators(const Graph& graph, std::vector<std::string>& origins) {
  for (const Node& node : graph.nodes) {
    const std::string origin = printable(node.origin);
    if (!llvm::is_contained(origins, origin)) origins.push_back(origin);
  }
}

/// Of the host's parts, without the packing, which has a note of its own.
std::string list_host_operators(llvm::ArrayRef<Part> parts) {
  std::vector<std::string> origins;
  for (const Part& part : parts) {
    if (!part.is_on_array) add_operators(part.graph, origins);
  }
  std::erase(origins, kPackingOrigin);
  return join(origins, ", ");
}

std::string list_tensors(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> tensors;
  tensors.reserve(ids.size());
  for (const ValueId id : ids) {
    tensors.push_back(fmt::format("'{}' {}", printable(graph.name(id)), to_string(graph.shape(id))));
  }
  return join(tensors, ", ");
}

void describe_ends(llvm::ArrayRef<Part> parts, bool suits_tensil, std::vector<std::string>& notes) {
  const size_t index = llvm::find_if(parts, [](const Part& part) { return part.is_on_array; }) - parts.begin();
  const Graph& array = parts[index].graph;
  const auto without_host = [&](std::string_view verb, const std::vector<ValueId>& ports) {
    return suits_tensil ? fmt::format(" A Tensil driver does not, and {} {}.", verb, list_tensors(array, ports)) : "";
  };
  if (const std::string before = list_host_operators(parts.take_front(index)); !before.empty()) {
    notes.push_back(
        fmt::format("The host runs {} before the array.{}", before, without_host("must supply", array.inputs)));
  }
  if (index + 1 == parts.size()) return;
  const std::string after = list_host_operators(parts.drop_front(index));
  notes.push_back(fmt::format("The host {} after the array.{}",
                              after.empty() ? "adds the constant outputs" : "runs " + after,
                              without_host("sees", array.outputs)));
}

void warn_of_products(Partition& partition) {
  const Node* first = nullptr;
  int64_t nodes = 0;
  int64_t macs = 0;
  for (const Part& part : partition.parts) {
    for (const Node& node : part.graph.nodes) {
      if (part.is_on_array || !is_product(node)) continue;
      if (nodes++ == 0) first = &node;
      macs += product_macs(part.graph, node);
    }
  }
  if (first == nullptr) return;
  partition.warnings.push_back(fmt::format(
      "the host makes {} in node '{}' ({}){}, which is slow on a board; the summary (-s) estimates its time",
      counted(macs, "multiply-accumulate"), printable(first->name), printable(first->origin),
      nodes == 1 ? "" : " and " + counted(nodes - 1, "other product")));
}

/// An If has a node for each of its outputs, which all say the same.
void warn_of_lost_branches(Partition& partition) {
  for (const Part& part : partition.parts) {
    for (const Node& node : part.graph.nodes) {
      const auto* require = std::get_if<op::Require>(&node.operation);
      if (require == nullptr || node.origin != "If") continue;
      std::string warning =
          fmt::format("node '{}' (If) will refuse a run if {}", printable(node.name), require->message);
      if (!llvm::is_contained(partition.warnings, warning)) partition.warnings.push_back(std::move(warning));
    }
  }
}

}  // namespace

std::string list_operators(const Graph& graph) {
  std::vector<std::string> origins;
  add_operators(graph, origins);
  return join(origins, ", ");
}

void describe_host_work(Partition& partition, const Target& target) {
  // Only our own drivers pack ports.
  const bool suits_tensil = !target.has(Capability::PackedPorts);
  const char* consequence = suits_tensil ? ", so a Tensil driver cannot run this model" : "";
  const int64_t programs = std::ranges::count(partition.parts, true, &Part::is_on_array);
  const std::string operators = list_host_operators(partition.parts);
  if (programs == 0) {
    partition.host_notes.push_back(fmt::format("Nothing is left for the array{}{}{}.",
                                               operators.empty() ? "" : " once the host has run ", operators,
                                               consequence));
  } else if (programs == 1) {
    describe_ends(partition.parts, suits_tensil, partition.host_notes);
  } else {
    partition.host_notes.push_back(fmt::format("The array runs {}, and the host runs {} around them{}.",
                                               counted(programs, "program"), operators, consequence));
  }
  warn_of_products(partition);
  warn_of_lost_branches(partition);
}

}  // namespace systola
