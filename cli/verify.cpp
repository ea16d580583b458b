#include <fmt/core.h>

#include "arch/architecture_file.h"
#include "cli/support/command.h"
#include "cli/support/model_options.h"
#include "compiler/precision.h"
#include "compiler/verify/verify_model.h"
#include "graph/run_time_sizes.h"
#include "runtime/session/classes.h"
#include "runtime/session/labels.h"
#include "sim/emulator.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

class Verify : public Command {
 public:
  void declare(Options& options) override {
    declare_architecture(options, architecture_);
    model_.declare(options, false);
    options.paths("-i,--inputs", inputs_, "A .npy or .npz file, a picture or a folder of them for each input")
        .required();
    options.paths(
        "--labels", labels_,
        "A .npy or .npz file with each sample's true class, for the top-1 accuracies; a text file with the classes' "
        "names, to print the top classes; or both");
    options.integer("--top", "N", top_, 1, 1000, "How many classes to print for each sample; by default 1");
    options.real("--tolerance", "PART", tolerance_, 0, 1e6,
                 "The relative RMS error that an output may have; by default --max-error, or its default");
    options.integer("--layer-runs", "N", options_.layer_runs, 1, 1'000'000,
                    "Compare the layers on this many runs, those with the worst outputs; by default 8");
  }

  int run() override {
    const Architecture arch = read_architecture(architecture_);
    std::vector<std::filesystem::path> samples = model_.calibration;
    samples.insert(samples.end(), inputs_.begin(), inputs_.end());
    warn_if_unused(model_.image, samples);
    const LoadedModel loaded = model_.load(model_.bus.for_architecture_file(architecture_, arch));
    const InputFiles inputs(inputs_, loaded.inputs, loaded.options.image);
    for (const std::string& warning : inputs.warnings()) warn(warning);
    const TensorType& scores = loaded.graph.values[loaded.graph.outputs.at(0)].type;
    if ((top_ || !labels_.empty()) && has_run_time_size(scores.shape)) {
      refuse("the size of output \"{}\" depends on the data, so it holds no classes; leave out --labels and --top",
             printable(scores.name));
    }
    std::vector<std::string> class_names;
    for (const std::filesystem::path& path : labels_) {
      if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
        options_.true_classes = read_true_classes(path);
      } else {
        class_names = read_class_names(path, scores);
      }
    }
    options_.tolerance = tolerance_.value_or(max_error_of(model_.compile, Target(arch)));
    const bool lists_classes = top_ || !class_names.empty();
    options_.keeps_scores = lists_classes;
    if (class_names.empty()) class_names = names_for(scores, loaded.graph.class_names);
    if (!options_.true_classes) take_labels(label_by_folders(inputs, scores, class_names));
    Emulator emulator;
    const Verification result = verify_stream(loaded.graph, arch, loaded.options, inputs.runs(), options_, emulator);
    model_.bus.explain(loaded.options.schedule.bus, architecture_);
    for (const std::string& warning : result.warnings) warn(warning);
    if (lists_classes) {
      const auto classes = [&](const Tensor& scores) {
        return print_classes(scores, result.classes, top_.value_or(1), class_names, inputs.picture_names());
      };
      say("Float model:\n{}\nCompiled model:\n{}\n", classes(result.float_scores), classes(result.compiled_scores));
    }
    say("{}", print_verification(result));
    return result.fault.empty() ? 0 : kExitMismatch;
  }

 private:
  void take_labels(FolderLabels labels) {
    if (labels.classes) say("{}\n", labels.note);
    if (!labels.classes && !labels.note.empty()) warn(labels.note);
    options_.true_classes = std::move(labels.classes);
  }

  std::filesystem::path architecture_;
  ModelOptions model_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> labels_;
  std::optional<int> top_;
  std::optional<double> tolerance_;
  VerifyOptions options_;
};

const Registration<Verify> kRegistration("verify", "Compare a compiled model with the float model, layer by layer");

}  // namespace
}  // namespace systola
