#include "runtime/loader/c_export.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <utility>

#include "arch/artifacts/port_layout.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "runtime/batch.h"
#include "runtime/driver/systola_driver.h"
#include "runtime/loader/c_definitions.h"
#include "runtime/loader/driver_tables.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

template <typename Items, typename Print>
std::vector<std::string> print_each(const Items& items, Print print) {
  std::vector<std::string> printed;
  printed.reserve(std::size(items));
  for (const auto& item : items) printed.push_back(print(item));
  return printed;
}

/// The semicolon keeps a backslash in a name from joining the next line to the comment.
std::string comment(std::string_view line) { return fmt::format("//   {};\n", printable(line, 400)); }

std::string print_binary(const SystolaBinary& binary, CDefinitions& file) {
  const auto bytes = [&](std::string_view role, const SystolaBytes& view) {
    return fmt::format("{{{}, {}}}", file.bytes(role, {view.data, view.size_bytes}), view.size_bytes);
  };
  const auto trial = [&](const SystolaTrial& item) {
    const std::string question = bytes("question", item.question);
    return fmt::format("{{{}, {}, {}}}", question, bytes("answer", item.answer), c_string(item.difference));
  };
  const auto constants = [&](const SystolaConstants& item) {
    return fmt::format("{{{}, {}}}", item.offset_bytes, bytes("weights", item.bytes));
  };
  const auto program = [](const SystolaProgram& item) {
    return fmt::format("{{{}, {}, {}}}", item.offset_bytes, item.size_bytes, item.longest_us);
  };
  std::string text;
  const auto set = [&](const char* field, const auto& value) {
    text += fmt::format("    .binary.{} = {},\n", field, value);
  };
  const SystolaCore& core = binary.core;
  set("core.instruction_bytes", core.instruction_bytes);
  set("core.vector_bytes", core.vector_bytes);
  set("core.lanes", core.lanes);
  set("core.scalar_bits", core.scalar_bits);
  set("core.fraction_bits", core.fraction_bits);
  set("core.markers", bytes("markers", core.markers));
  set("core.greeting", bytes("greeting", core.greeting));
  set("core.identity", bytes("identity", core.identity));
  set("core.identify", bytes("identify", core.identify));
  set("core.trials",
      file.array("const struct SystolaTrial", "trials", print_each(std::span(core.trials, core.trial_count), trial)));
  set("core.trial_count", core.trial_count);
  set("dram0_bytes", binary.dram0_bytes);
  set("dram1_bytes", binary.dram1_bytes);
  set("probe_marker", bytes("probe_marker", binary.probe_marker));
  set("constants", file.array("const struct SystolaConstants", "constants",
                              print_each(std::span(binary.constants, binary.constants_count), constants)));
  set("constants_count", binary.constants_count);
  set("streams", bytes("streams", binary.streams));
  set("preload", program(binary.preload));
  set("programs", file.array("const struct SystolaProgram", "programs",
                             print_each(std::span(binary.programs, binary.program_count), program)));
  set("program_count", binary.program_count);
  return text;
}

/// Without a .tmeta, each entry of the .tmodel is a matrix with a row for each vector.
Metadata steps_of(const Artifacts& artifacts) {
  if (artifacts.metadata) return *artifacts.metadata;
  Metadata metadata;
  ProgramStep step;
  std::map<std::string, int> uses;
  const auto add = [&](const std::vector<Region>& regions, std::vector<TensorType>& types, std::vector<Port>& ports) {
    for (const Region& region : regions) {
      // Tensil splits a scattered tensor into several entries of one name.
      const int earlier = uses[region.name]++;
      const std::string name = earlier == 0 ? region.name : fmt::format("{} ({})", region.name, earlier + 1);
      types.push_back({name, ElementType::Float32, {region.size, artifacts.arch.array_size}});
      ports.push_back({name, types.back().shape, 1, region.base});
    }
  };
  add(artifacts.inputs, metadata.inputs, step.inputs);
  add(artifacts.outputs, metadata.outputs, step.outputs);
  metadata.steps.emplace_back(std::move(step));
  return metadata;
}

/// Whether the graph only rearranges one tensor, and one so small that floats can number its values. The driver holds
/// every type as floats, so a conversion to float leaves it nothing to do.
bool is_gather(const Graph& graph) {
  constexpr int64_t kLargestWholeFloat = 1 << 24;
  const auto rearranges = [&](const Node& node) {
    if (graph.constant(node.inputs.front()) != nullptr) return false;
    if (std::holds_alternative<op::Cast>(node.operation))
      return graph.values[node.result].type.element == ElementType::Float32;
    if (const auto* take = std::get_if<op::Take>(&node.operation)) return take->fill == 0;
    return std::holds_alternative<op::Reshape>(node.operation) || std::holds_alternative<op::Transpose>(node.operation);
  };
  return graph.inputs.size() == 1 && graph.outputs.size() == 1 && graph.constant(graph.outputs[0]) == nullptr &&
         graph.values[graph.outputs[0]].type.element == ElementType::Float32 &&
         element_count(graph.shape(graph.inputs[0])) < kLargestWholeFloat &&
         std::ranges::all_of(graph.nodes, rearranges);
}

/// Writes the steps in order, and gives each tensor that passes between them an array.
class StepWriter {
 public:
  StepWriter(const Architecture& arch, CDefinitions& file) : arch_(arch), file_(&file) {}

  /// Initializers of tensors that get their values here.
  template <typename Named>
  std::vector<std::string> give(const std::vector<Named>& tensors) {
    for (const Named& tensor : tensors) {
      const int64_t size = element_count(tensor.shape);
      arrays_[{tensor.name, size}] = file_->zeros("float", "values", size);
    }
    return take(tensors);
  }

  /// The same for tensors that have had them before.
  template <typename Named>
  std::vector<std::string> take(const std::vector<Named>& tensors) {
    return print_each(tensors, [&](const Named& tensor) {
      const auto found = arrays_.find({tensor.name, element_count(tensor.shape)});
      if (found == arrays_.end()) {
        refuse("no step gives the tensor \"{}\": the .tmeta is damaged. Compile the model again",
               printable(tensor.name));
      }
      return print_tensor(tensor.name, tensor.shape, found->second);
    });
  }

  std::string list(const std::vector<std::string>& tensors) {
    return fmt::format("{{{}, {}}}", file_->array("const struct SystolaTensor", "tensors", tensors), tensors.size());
  }

  std::string operator()(const ProgramStep& step) {
    std::vector<Port> ports = step.inputs;
    ports.insert(ports.end(), step.outputs.begin(), step.outputs.end());
    const std::string array = file_->array("const struct SystolaPort", "ports",
                                           print_each(ports, [&](auto& port) { return print_port(port); }));
    const std::vector<std::string> inputs = take(step.inputs);
    return print_step("PROGRAM", inputs, give(step.outputs), ".ports = " + array);
  }

  std::string operator()(const HostStep& step) {
    const Graph graph = graph_from_json(step.graph_json);
    const auto types = [&](const std::vector<ValueId>& ids) {
      std::vector<TensorType> found;
      found.reserve(ids.size());
      for (const ValueId id : ids) found.push_back(graph.values[id].type);
      return found;
    };
    std::vector<std::string> inputs = take(types(graph.inputs));
    const std::vector<std::string> outputs = give(types(graph.outputs));
    if (is_gather(graph)) return print_step("GATHER", inputs, outputs, ".sources = " + print_sources(graph));

    listing_ += fmt::format("//\n// Host step {}:\n", counts_["HOST"]);
    const std::string text = print_graph(graph);
    for (const std::string_view line : split(trim(text), '\n')) listing_ += comment(line);
    std::vector<ValueId> read;
    for (const Node& node : graph.nodes) read.insert(read.end(), node.inputs.begin(), node.inputs.end());
    for (const ValueId id : read) {
      if (graph.constant(id) != nullptr && graph.constant(id)->size() != 1) inputs.push_back(print_constant(graph, id));
    }
    const auto operators = print_each(graph.nodes, [](const Node& node) { return operation_name(node.operation); });
    return print_step("HOST", inputs, outputs, ".operators = " + c_string(join(operators, ", ")));
  }

  int host_steps() { return counts_["HOST"]; }
  /// Comments that say what each host step computes.
  const std::string& listing() const { return listing_; }

 private:
  std::string print_step(const std::string& kind, const std::vector<std::string>& inputs,
                         const std::vector<std::string>& outputs, const std::string& rest) {
    const std::string input_list = list(inputs);
    return fmt::format("{{.kind = SYSTOLA_STEP_{}, .index = {}, .inputs = {}, .outputs = {}, {}}}", kind,
                       counts_[kind]++, input_list, list(outputs), rest);
  }

  std::string print_tensor(const std::string& name, const Shape& shape, const std::string& values) {
    const auto sizes = print_each(shape, [](int64_t size) { return std::to_string(size); });
    return fmt::format("{{{}, {}, {}, {}, {}}}", c_string(name), file_->array("const size_t", "shape", sizes),
                       shape.size(), element_count(shape), values);
  }

  std::string print_port(const Port& port) {
    const PortLayout layout(port, arch_.array_size);
    const std::string scales = file_->array("const float", "scales", print_each(port.scales, c_float));
    const auto zero_points = print_each(port.zero_points, [](int point) { return std::to_string(point); });
    return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", to_bytes(port.base, arch_), layout.outer, layout.channels,
                       layout.inner, scales, port.digits, file_->array("const int8_t", "zero_points", zero_points));
  }

  std::string print_constant(const Graph& graph, ValueId id) {
    const Tensor& tensor = *graph.constant(id);
    std::vector<std::string> values;
    for (int64_t i = 0; i < tensor.size(); ++i) values.push_back(c_float(static_cast<float>(tensor.at(i))));
    return print_tensor(graph.name(id), tensor.shape, file_->array("float", "values", values));
  }

  std::string print_sources(const Graph& graph) {
    Tensor numbers{ElementType::Float32, graph.shape(graph.inputs[0])};
    numbers.floats.resize(static_cast<size_t>(numbers.size()));
    std::iota(numbers.floats.begin(), numbers.floats.end(), 1.0F);
    numbers = conform(std::move(numbers), graph.values[graph.inputs[0]].type);
    const auto whole = [](float number) { return std::to_string(static_cast<uint32_t>(number)); };
    return file_->array("const uint32_t", "sources", print_each(interpret(graph, {numbers})[0].floats, whole));
  }

  Architecture arch_;
  CDefinitions* file_;
  std::map<std::pair<std::string, int64_t>, std::string> arrays_;  ///< by a tensor's name and size
  std::map<std::string, int> counts_;                              ///< of steps, by kind
  std::string listing_;
};

std::string print_header(const std::string& name, const Metadata& metadata, const std::string& listing,
                         size_t memory_bytes) {
  std::string tensors;
  for (const auto& [role, types] : {std::pair("inputs", &metadata.inputs), {"outputs", &metadata.outputs}}) {
    for (size_t i = 0; i < types->size(); ++i) {
      const TensorType& type = (*types)[i];
      tensors += comment(fmt::format("{}.items[{}] is {}: {}", role, i, type.name, to_string(type.shape)));
    }
  }
  std::string capitals = name;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return fmt::format(R"(#pragma once

// Written by systola export-c.
//
{}{}
#include "systola_model.h"

// The contiguous memory that systola_divide_memory needs for it.
#define {}_MEMORY_BYTES {}

#ifdef __cplusplus
extern "C" {{
#endif

extern const struct SystolaModel {};

#ifdef __cplusplus
}}
#endif
)",
                     tensors, listing, capitals, memory_bytes, name);
}

}  // namespace

std::string c_identifier(std::string_view name) {
  std::string identifier;
  for (const unsigned char letter : name) {
    // Underscores would give all the names of one length in another script the same files.
    if (letter >= 0x80) {
      identifier += fmt::format("x{:02x}", letter);
    } else {
      identifier += std::isalnum(letter) != 0 ? static_cast<char>(letter) : '_';
    }
  }
  if (identifier.empty() || std::isalpha(identifier.front()) == 0 || to_lower(identifier).starts_with("systola")) {
    identifier.insert(0, "model_");
  }
  return identifier;
}

CModel export_c(const Artifacts& artifacts, const std::string& name) {
  const DriverTables tables(artifacts);
  const Metadata metadata = steps_of(artifacts);
  CDefinitions file(name);
  std::string fields = print_binary(tables.binary(), file);

  StepWriter writer(artifacts.arch, file);
  fields += fmt::format("    .inputs = {},\n", writer.list(writer.give(metadata.inputs)));
  const auto steps = print_each(metadata.steps, [&](const RunStep& step) { return std::visit(writer, step); });
  fields += fmt::format("    .outputs = {},\n", writer.list(writer.take(metadata.outputs)));
  fields += fmt::format("    .steps = {},\n    .step_count = {},\n",
                        file.array("const struct SystolaStep", "steps", steps), steps.size());

  CModel model{.memory_bytes = systola_memory_bytes(&tables.binary()), .host_steps = writer.host_steps()};
  model.header = print_header(name, metadata, writer.listing(), model.memory_bytes);
  model.source = file.take_text();
  model.source.insert(0, fmt::format("// Written by systola export-c.\n\n#include \"{}.h\"\n\n", name));
  model.source += fmt::format("\nconst struct SystolaModel {} = {{\n{}}};\n", name, fields);
  return model;
}

}  // namespace systola
