#include "compiler/import.h"

#include "compiler/build.h"
#include "compiler/cut_refusal.h"
#include "compiler/onnx/foreign_files.h"
#include "compiler/onnx/import.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/simplify.h"
#include "compiler/tensorflow/graph_def.h"
#include "compiler/tensorflow/import.h"
#include "support/files.h"

namespace systola {
namespace {

Graph import_any_format(const std::filesystem::path& model, const ImportOptions& options) {
  if (!tensorflow_import::looks_like_graph_def(onnx_import::read_model_head(model))) return import_onnx(model, options);
  const Bytes bytes = read_file(model);
  return import_frozen_graph(text_of(bytes), options, model);
}

/// Tries a cut, and gives an earlier one if the partition refuses it.
std::vector<std::string> cut_for_partition(const std::filesystem::path& model, CompileOptions options,
                                           const std::vector<std::string>& cut) {
  options.import.outputs = cut;
  try {
    Graph graph = import_any_format(model, options.import);
    simplify(graph);
    // What suits a stock array suits every other.
    stages_at_ends(graph, Marks(graph.values.size()), Target(Architecture()), options.host_ops);
    return cut;
  } catch (const CutRefusal& refusal) {
    return refusal.cut();
  }
}

}  // namespace

Graph import_model(const std::filesystem::path& model, const CompileOptions& options) {
  try {
    return import_any_format(model, options.import);
  } catch (const CutRefusal& refusal) {
    if (refusal.cut().empty() || host_ops_of(options) == HostOps::Anywhere) throw;
    throw refusal.with_cut(cut_for_partition(model, options, refusal.cut()));
  }
}

}  // namespace systola
