#include "tests/fuzz/targets.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "arch/architecture_file.h"
#include "arch/artifacts/metadata_file.h"
#include "arch/artifacts/model_file.h"
#include "arch/int8/check.h"
#include "arch/int8/definedness.h"
#include "arch/int8/encoding.h"
#include "arch/int8/text.h"
#include "arch/int8/timing.h"
#include "arch/isa/disassemble.h"
#include "arch/isa/encoding.h"
#include "arch/isa/program_check.h"
#include "compiler/onnx/class_names.h"
#include "compiler/onnx/import.h"
#include "compiler/simplify/simplify.h"
#include "compiler/tensorflow/import.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "graph/shapes.h"
#include "runtime/io/csv.h"
#include "runtime/io/npy.h"
#include "runtime/io/npz.h"
#include "runtime/io/picture.h"
#include "sim/int8/machine.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/fuzz/run_targets.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

/// A graph that passed the verifier must be safe to print, store and run.
void use_graph(const Graph& graph) {
  print_graph(graph);
  if (!is_quick(graph)) return;
  const std::string json = graph_to_json(graph);
  SYSTOLA_CHECK(graph_to_json(graph_from_json(json)) == json, "the graph changes on its way through JSON");
  std::vector<Tensor> inputs;
  for (const ValueId id : graph.inputs) {
    Tensor& input = inputs.emplace_back(Tensor{graph.values[id].type.element, graph.shape(id), {}, {}});
    with_storage(input.element, [&](auto data) { (input.*data).resize(input.size(), 1); });
  }
  interpret(graph, inputs);
}

/// The tables along a long axis may take up to 1 GiB, and the simplifier's copies of them would pass the fuzzer's
/// limit.
void try_model(Graph graph) {
  constexpr int64_t kLongestAxis = 1 << 16;
  for (const Value& value : graph.values) {
    if (std::ranges::any_of(value.type.shape, [](int64_t size) { return size > kLongestAxis; })) return;
  }
  simplify(graph);
  use_graph(graph);
}

void try_architecture(std::string_view bytes) {
  const Architecture arch = parse_architecture(bytes, "x.tarch");
  SYSTOLA_CHECK(parse_architecture(print_architecture(arch), "") == arch, "the architecture changes when printed");
}

/// The first byte chooses between a stock and an extended architecture.
void try_program(std::string_view bytes) {
  static const std::vector<Architecture> architectures = {*find_preset("pynqz1"), *find_preset("pynqz1_ext")};
  if (bytes.empty()) return;
  const Architecture& arch = architectures[bytes[0] & 1];
  const Program program = decode_program(bytes_of(bytes.substr(1)), arch);
  for (const Instruction& instruction : program) to_string(instruction);
  check_program(program, arch);
}

/// A program that passes the check must be safe to run and to time. The first byte chooses the number of lanes.
void try_int8_program(std::string_view bytes) {
  if (bytes.empty()) return;
  Artifacts artifacts{.arch = *find_preset("pynqz1_int8"), .program = {bytes.begin() + 1, bytes.end()}};
  artifacts.arch.array_size = 8 + 8 * (bytes[0] & 7);
  for (const int8::Instruction& instruction : int8::decode_program(artifacts.program)) to_string(instruction);
  const int8::Program program = int8::checked_program(artifacts);
  SYSTOLA_CHECK(int8::decode_program(int8::encode_program(program)) == program, "the program changes when encoded");
  constexpr int64_t kQuickVectors = 20'000;
  int64_t vectors = 0;
  for (const int8::Instruction& instruction : program) vectors += instruction.vectors();
  if (vectors > kQuickVectors) return;
  int8::find_broken_rule(program, artifacts);
  int8::estimate_cycles(program, systola::Target(artifacts.arch));
  int8::Machine machine(artifacts.arch);
  for (const int8::Instruction& instruction : program) machine.execute(instruction);
}

void try_archive(std::string_view bytes) {
  static const ScratchFolder folder;
  std::ofstream(folder / "x.npz", std::ios::binary) << bytes;
  read_npz(folder / "x.npz", {"x"}, [](const Tensor& array) { return array.shape.size() == 2; });
}

/// Metadata that lists no classes is no fault of a model, but counts as a refusal here.
void try_class_names(std::string_view bytes) {
  if (onnx_import::class_names_in("names", bytes).empty()) refuse("there are no names");
}

/// A value that names a file is the npy target's.
void try_pin(std::string_view bytes) {
  if (!trim(bytes).ends_with(".npy")) parse_pinned_input(bytes);
}

using Target = void (*)(std::string_view);

Target find_target(std::string_view name) {
  static const std::map<std::string_view, Target> targets = {
      {"classes", try_class_names},
      {"csv", [](std::string_view bytes) { parse_csv(normalize_text(bytes), 4, "x.csv"); }},
      {"findings", try_findings},
      {"graph", [](std::string_view bytes) { use_graph(graph_from_json(std::string(bytes))); }},
      {"npy", [](std::string_view bytes) { encode_npy(parse_npy(bytes_of(bytes), "x.npy")); }},
      {"npz", try_archive},
      {"onnx", [](std::string_view bytes) { try_model(import_onnx_bytes(bytes)); }},
      {"picture", [](std::string_view bytes) { decode_picture(bytes_of(bytes), 3, "x.jpg"); }},
      {"pin", try_pin},
      {"session", try_session},
      {"shapes", [](std::string_view bytes) { parse_input_shapes(bytes); }},
      {"tarch", try_architecture},
      {"tensorflow", [](std::string_view bytes) { try_model(import_frozen_graph(bytes)); }},
      {"tmeta", [](std::string_view bytes) { print_metadata(parse_metadata(bytes, "x.tmeta")); }},
      {"tmodel", [](std::string_view bytes) { print_model_file(parse_model_file(bytes, "x.tmodel")); }},
      {"tprog", try_program},
      {"tprog_int8", try_int8_program},
  };
  SYSTOLA_CHECK(targets.contains(name), "there is no fuzz target '{}'", name);
  return targets.at(name);
}

}  // namespace

bool is_accepted(std::string_view target, std::string_view bytes) {
  try {
    find_target(target)(bytes);
    return true;
  } catch (const UserError&) {
    return false;
  }
}

}  // namespace systola
