#include "cli/support/job.h"

#include <algorithm>
#include <limits>
#include <set>

#include "arch/artifact_files.h"
#include "arch/isa/program_check.h"
#include "cli/support/command.h"
#include "cli/support/shared_options.h"
#include "graph/run_time_sizes.h"
#include "runtime/io/csv.h"
#include "runtime/io/npy.h"
#include "runtime/session/classes.h"
#include "runtime/session/results.h"
#include "runtime/tensor_files.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr int kLargestCount = std::numeric_limits<int>::max();
constexpr int kDefaultTopClasses = 5;

/// Tensil reads and writes CSV under any name, so whatever is not named as a tensor holds raw vectors.
Form form_of_path(const fs::path& path) {
  std::error_code error;
  const std::string extension = extension_of(path);
  const bool is_tensor = extension == ".npy" || extension == ".npz" || is_image_file(path) || is_directory(path, error);
  return is_tensor ? Form::Tensors : Form::Vectors;
}

Form common_form(const std::vector<fs::path>& paths, const Job& job) {
  const Form form = form_of_path(paths.front());
  for (const fs::path& path : paths) {
    if (form_of_path(path) == form) continue;
    refuse("{} and {} are a tensor and raw vectors; use .npy or .csv throughout", paths.front().string(),
           path.string());
  }
  if (form == Form::Tensors && !job.artifacts.metadata) {
    refuse(
        "{} needs the shapes in a .tmeta, and {} has none beside it; use .csv files of raw vectors, or compile the "
        "model with Systola",
        paths.front().string(), job.options.model.string());
  }
  return form;
}

void apply_local_consts(Artifacts& artifacts, const std::optional<bool>& wanted) {
  if (!wanted || *wanted == artifacts.load_consts_to_local) return;
  if (!*wanted) {
    refuse("{} was compiled to find its constants in local memory; leave out --local-consts false", artifacts.name);
  }
  artifacts.load_consts_to_local = true;
}

std::vector<double> read_csv(const fs::path& path, const Region& region, const Architecture& arch) {
  return parse_csv(text_of(read_file(path)), arch.array_size, path.string(), region.size);
}

Vectors read_vectors(const fs::path& path, const Region& region, const Architecture& arch) {
  Vectors vectors;
  Overflow overflow;
  for (const double value : read_csv(path, region, arch))
    vectors.push_back(to_scalar(value, 1, arch.format(), overflow));
  if (overflow.count > 0) warn(overflow.describe(region.name));
  return vectors;
}

Batch read_inputs(Job& job) {
  const std::vector<fs::path>& paths = job.options.inputs;
  const Artifacts& artifacts = job.artifacts;
  if (paths.empty()) {
    check_entries(artifacts);  // no file vouches for the sizes
    return zero_inputs(artifacts);
  }
  if (common_form(paths, job) == Form::Tensors) {
    InputTensors read = read_input_tensors(paths, artifacts.metadata.value().inputs, job.options.image);
    job.picture_names = std::move(read.picture_names);
    return std::move(read.tensors);
  }
  check_count(paths.size(), artifacts.inputs, "input");
  std::vector<Vectors> inputs;
  inputs.reserve(paths.size());
  for (size_t i = 0; i < paths.size(); ++i)
    inputs.push_back(read_vectors(paths[i], artifacts.inputs[i], artifacts.arch));
  return inputs;
}

bool wants_classes(const JobOptions& options) { return !options.labels.empty() || options.top; }

Form choose_output_form(const Job& job) {
  std::vector<fs::path> paths = job.options.outputs;
  paths.insert(paths.end(), job.options.compare.begin(), job.options.compare.end());
  if (!paths.empty()) return common_form(paths, job);
  return wants_classes(job.options) && job.artifacts.metadata ? Form::Tensors : form_of(job.inputs);
}

void check_output_files(const std::vector<fs::path>& paths, const Job& job) {
  if (paths.empty()) return;
  const bool are_vectors = job.output_form == Form::Vectors;
  for (const fs::path& path : paths) {
    // After tensors in, raw vectors out would surprise anyone who did not ask for them by name.
    const bool any_name = are_vectors && form_of(job.inputs) == Form::Vectors;
    if (any_name || extension_of(path) == (are_vectors ? ".csv" : ".npy")) continue;
    refuse("{} cannot hold an output; name a .npy or .csv file", path.string());
  }
  if (are_vectors) return check_count(paths.size(), job.artifacts.outputs, "output");
  check_count(paths.size(), job.artifacts.metadata.value().outputs, "output");
}

/// From a file for each output to one for each span: y.npy becomes y.0.npy and so on where the runs are kept apart.
std::vector<fs::path> files_of_spans(const std::vector<fs::path>& paths, const Job& job) {
  std::vector<fs::path> files;
  if (paths.empty()) return files;
  for (const OutputSpan& span : output_spans(job.artifacts, job.output_form, job.runs)) {
    fs::path& file = files.emplace_back(paths[span.output]);
    if (span.runs < job.runs) file.replace_extension(fmt::format("{}{}", span.first_run, file.extension().string()));
  }
  return files;
}

/// An output must not replace another, or a file that the same command reads.
void check_nothing_is_lost(const JobOptions& options, std::vector<fs::path> written) {
  std::erase(written, fs::path());
  written.insert(written.end(), options.outputs.begin(), options.outputs.end());
  std::set<fs::path> taken;
  std::error_code error;
  for (const auto* paths : {&options.inputs, &options.compare}) {
    for (const fs::path& path : *paths) taken.insert(weakly_canonical(absolute(path), error));
  }
  taken.insert(weakly_canonical(absolute(options.model), error));
  for (const fs::path& path : written) {
    if (is_other(path, error) || taken.insert(weakly_canonical(absolute(path), error)).second) continue;
    refuse("{} is named twice, and an output would overwrite it; give each output a file of its own", path.string());
  }
}

const TensorType& classified_output(const Artifacts& artifacts) { return artifacts.metadata.value().outputs.at(0); }

void read_classes(Job& job) {
  if (job.output_form != Form::Tensors)
    refuse("--labels and --top need outputs as tensors, and so a .tmeta and no CSV");
  if (has_run_time_size(classified_output(job.artifacts).shape)) {
    refuse(
        "--labels and --top need scores of a fixed size, and the first output's depends on the data; leave them out");
  }
  if (job.options.labels.empty()) return;
  job.class_names = read_class_names(job.options.labels, classified_output(job.artifacts));
}

void write_outputs(const std::vector<fs::path>& paths, const Batch& outputs, const Architecture& arch) {
  FileSet files;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (const auto* tensors = std::get_if<std::vector<Tensor>>(&outputs)) {
      files.add(paths[i], encode_npy((*tensors)[i]));
    } else {
      files.add(paths[i], print_csv(std::get<std::vector<Vectors>>(outputs)[i], arch));
    }
  }
  files.commit();
}

bool compare_outputs(const Job& job, const std::vector<Result>& results, const Artifacts& artifacts) {
  const double tolerance = comparison_tolerance(artifacts.arch.data_type);
  bool all_match = true;
  for (size_t i = 0; i < results.size(); ++i) {
    const Comparison comparison = compare_result(results[i], job.expected[i], tolerance, job.options.compare[i]);
    fmt::print("{}", comparison.text);
    all_match = all_match && comparison.matches;
  }
  return all_match;
}

}  // namespace

void JobOptions::declare_inputs(Options& options, bool required) {
  declare_compiled_model(options, model);
  options
      .paths("-i,--inputs", inputs,
             fmt::format("For each input: a .npy file, a picture, a folder of either, or a CSV of raw vectors{}",
                         required ? "" : "; by default zeros"))
      .is_required = required;
  options.flag("--local-consts", local_consts, "Preload the constants to local memory; by default as the .tmodel says");
  declare_image_options(options, image);
}

void JobOptions::declare(Options& options) {
  declare_inputs(options, true);
  options.paths("-o,--outputs", outputs, "For each output: a .npy or CSV file to write; by default they are printed");
  options.paths("-c,--compare", compare, "For each output: a .npy or CSV file of expected values");
  options.integer("-r,--number-of-runs", "N", runs, 1, kLargestCount, "The number of runs that the inputs must hold");
  options.path("--labels", "FILE", labels, "Class names, one a line; prints the first output's top classes");
  options.integer("--top", "N", top, 1, kLargestCount, "How many classes to print; by default 5");
  mismatch_fails = !options.invoked_as_tensil();
}

Job read_job(const JobOptions& options, const std::vector<fs::path>& reports) {
  Job job{options, read_artifacts(options.model)};
  apply_local_consts(job.artifacts, options.local_consts);
  warn_if_unused(options.image, options.inputs);
  job.inputs = read_inputs(job);
  job.runs = count_runs(job.inputs, job.artifacts);
  if (options.runs && *options.runs != job.runs) {
    refuse("-r asks for {}, but the inputs hold {}; runs follow one another in each file",
           counted(*options.runs, "run"), job.runs);
  }
  job.output_form = choose_output_form(job);
  check_output_files(options.outputs, job);
  check_output_files(options.compare, job);
  job.options.outputs = files_of_spans(options.outputs, job);
  job.options.compare = files_of_spans(options.compare, job);
  check_nothing_is_lost(job.options, reports);
  for (size_t i = 0; i < job.options.compare.size(); ++i) {
    job.expected.push_back(job.output_form == Form::Tensors
                               ? reals_of(read_npy_or_empty(job.options.compare[i]))
                               : read_csv(options.compare[i], job.artifacts.outputs[i], job.artifacts.arch));
  }
  if (wants_classes(options)) read_classes(job);
  return job;
}

int run_job(const Job& job, Session& session) {
  const JobOptions& options = job.options;
  const Artifacts& artifacts = session.artifacts();
  const std::vector<OutputSpan> spans = output_spans(artifacts, job.output_form, job.runs);
  const Batch outputs = join_runs(session.run_each(job.inputs, job.output_form), spans);
  for (const std::string& warning : session.warnings()) warn(warning);
  write_outputs(options.outputs, outputs, artifacts.arch);
  for (size_t i = 0; i < options.outputs.size(); ++i) {
    if (spans[i].runs == job.runs || spans[i].first_run > 0) continue;
    fmt::print("The size of output \"{}\" depends on the data, so each run has a file: {} to {}\n",
               printable(artifacts.metadata->outputs[spans[i].output].name), options.outputs[i].string(),
               options.outputs[i + job.runs - 1].string());
  }

  if (wants_classes(options)) {
    fmt::print("{}", print_classes(std::get<std::vector<Tensor>>(outputs).at(0),
                                   class_count(classified_output(artifacts).shape),
                                   options.top.value_or(kDefaultTopClasses), job.class_names, job.picture_names));
  } else if (options.outputs.empty() && options.compare.empty()) {
    for (const Result& result : results_of(outputs, spans, artifacts)) fmt::print("{}", print_result(result));
  }
  const bool differs =
      !options.compare.empty() && !compare_outputs(job, results_of(outputs, spans, artifacts), artifacts);
  return differs && options.mismatch_fails ? kExitMismatch : 0;
}

}  // namespace systola
