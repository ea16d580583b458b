#include "compiler/compile.h"

#include <array>
#include <chrono>
#include <sstream>

#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "arch/isa/disassemble.h"
#include "cli/support/command.h"
#include "cli/support/heap.h"
#include "cli/support/model_options.h"
#include "compiler/int8/ir/digits.h"
#include "compiler/quantize/quantize.h"
#include "compiler/report/driver_notes.h"
#include "compiler/report/program_tables.h"
#include "compiler/report/summary.h"
#include "compiler/schedule/schedule.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola {
namespace {

struct TableOption {
  const char* name;
  const char* help;
  std::string (*print)(const Artifacts&);
};

constexpr std::array<TableOption, 5> kTables = {{
    {"--layers-summary", "Print each layer's work, cycles and memory", print_layers},
    {"--scheduler-summary", "Print the vectors that each layer sends through each unit", print_unit_work},
    {"--partitions-summary", "Print how each layer is cut into tiles", print_partitions},
    {"--strides-summary", "Print the use of each stride", print_strides},
    {"--instructions-summary", "Print the count of each kind of instruction", print_instruction_counts},
}};

enum Ir : uint8_t { kGraph, kTiled, kStages, kMachine, kSchedule, kProgram };

std::string assembly_of(const Artifacts& artifacts) {
  std::ostringstream text;
  disassemble(artifacts, text);
  return std::move(text).str();
}

class Compile : public Command {
 public:
  void declare(Options& options) override {
    declare_architecture(options, architecture_);
    model_.declare(options, true);
    declare_target_folder(options, target_);
    options.flag("-v,--verbose", verbose_, "Report each stage as it ends");
    options.flag("-s,--summary", summary_, "Print the layers, memory, estimated speed and host operators");
    for (size_t i = 0; i < kTables.size(); ++i) options.flag(kTables[i].name, tables_[i], kTables[i].help);
    options.flag("--write-graph", write_graph_, "Also write the simplified graph, as a .dot file");
    options.flag("--write-program-assembly", write_assembly_, "Also write the program as text, in a .tasm file");
    options.choices("--print-ir", printed_, {"graph", "tiled", "stages", "machine", "schedule", "program"},
                    "Print these intermediate representations");
  }

  int run() override {
    prepare_heap(model_.model);
    const Architecture arch = read_architecture(architecture_);
    const Bus bus = model_.bus.for_architecture_file(architecture_, arch);
    LoadedModel loaded = model_.load(bus);
    finished(fmt::format("Imported {}", counted(std::ssize(loaded.graph.nodes), "operation")));
    Compilation compilation = compile(std::move(loaded.graph), arch, loaded.options, observer(arch));
    Artifacts& artifacts = compilation.artifacts;
    artifacts.name = unclaimed_artifact_name(model_.model, architecture_, target_);
    finished("Checked and encoded the program");
    if (printed_.contains(kProgram)) say("{}", assembly_of(artifacts));

    const std::filesystem::path tmodel = write(artifacts);
    if (summary_) say("{}\n", print_summary(artifacts, model_.bus.quoted_clock_mhz(bus)));
    for (size_t i = 0; i < kTables.size(); ++i) {
      const bool in_summary = summary_ && kTables[i].print == print_layers;
      if (tables_[i] || in_summary) say("{}\n", kTables[i].print(artifacts));
    }
    for (const std::string& note : compilation.host_notes) say("{}\n", note);
    for (const std::string& warning : compilation.warnings) warn(warning);
    for (const std::string& warning : driver_notes(artifacts, loaded.options.schedule.tune)) warn(warning);
    model_.bus.explain(bus, architecture_);
    say("Wrote {}\n", escaped(tmodel.string()));
    return 0;
  }

 private:
  CompileObserver observer(const Architecture& arch) {
    // A model that has to be built again is built once more for an observer.
    if (!verbose_ && !write_graph_ && printed_.empty()) return {};
    return {[this](const Graph& graph) {
              finished(fmt::format("Simplified to {}", counted(std::ssize(graph.nodes), "operation")));
              if (printed_.contains(kGraph)) say("{}\n", print_graph(graph));
              if (write_graph_) dot_ = graph_to_dot(graph);
            },
            [this](const TiledNetwork& network) {
              finished("Lowered to tiles");
              if (printed_.contains(kTiled)) say("{}\n", print_tiled(network));
            },
            [this, arch](const Quantized& quantized) {
              finished("Quantized");
              if (printed_.contains(kMachine)) say("{}\n", print_machine(quantized.network, Target(arch)));
            },
            [this](const Schedule& schedule, const MachineNetwork& network) {
              finished("Scheduled");
              if (printed_.contains(kSchedule)) say("{}\n", print_schedule(schedule, network));
            },
            [] { say("That was too inaccurate, so the following replaces it.\n"); },
            [this](const int8::DigitNetwork& network) {
              finished("Quantized");
              if (printed_.contains(kMachine)) say("{}\n", int8::print_digits(network));
            },
            [this](const std::string& plan) {
              finished("Scheduled");
              if (printed_.contains(kSchedule)) say("{}\n", plan);
            },
            [this](const int8::StageNetwork& network) {
              finished("Cut into stages");
              if (printed_.contains(kStages)) say("{}\n", int8::print_stages(network));
            }};
  }

  std::filesystem::path write(const Artifacts& artifacts) const {
    FileSet files;
    if (write_graph_) files.add(target_ / (artifacts.name + ".dot"), dot_);
    if (write_assembly_) files.add(target_ / (artifacts.name + ".tasm"), assembly_of(artifacts));
    std::filesystem::path tmodel = add_artifacts(files, artifacts, target_, model_.model);
    files.commit();
    return tmodel;
  }

  void finished(const std::string& stage) const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    if (verbose_) say("[{:6.2f} s] {}\n", elapsed.count(), stage);
    std::fflush(stdout);
  }

  std::filesystem::path architecture_;
  std::filesystem::path target_;
  ModelOptions model_;
  bool verbose_ = false;
  bool summary_ = false;
  std::array<bool, kTables.size()> tables_{};
  bool write_graph_ = false;
  bool write_assembly_ = false;
  std::set<size_t> printed_;
  std::string dot_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

const Registration<Compile> kRegistration("compile", "Compile an ONNX model for an architecture");

}  // namespace
}  // namespace systola
