#include "cli/support/job.h"

#include <algorithm>
#include <iterator>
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
#include "support/escape.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr int kLargestCount = std::numeric_limits<int>::max();
constexpr int kDefaultTopClasses = 5;

/// Tensil reads and writes CSV under any name, so whatever is not named as a tensor holds raw vectors.
Form form_of_path(const fs::path& path) {
  std::error_code error;
  const std::string extension = extension_of(path);
  const bool is_tensor = extension == ".npy" || extension == ".npz" || holds_picture(path) || is_directory(path, error);
  return is_tensor ? Form::Tensors : Form::Vectors;
}

Form common_form(const std::vector<fs::path>& paths, const Job& job) {
  const Form form = form_of_path(paths.front());
  for (const fs::path& path : paths) {
    if (form_of_path(path) == form) continue;
    refuse("{} and {} are a tensor and raw vectors; use .npy or .csv throughout", escaped(paths.front().string()),
           escaped(path.string()));
  }
  if (form == Form::Tensors && !job.artifacts.metadata) {
    refuse(
        "{} needs the shapes in a .tmeta, and {} has none beside it; use .csv files of raw vectors, or compile the "
        "model with Systola",
        escaped(paths.front().string()), escaped(job.options.model.string()));
  }
  return form;
}

void apply_local_consts(Artifacts& artifacts, const std::optional<bool>& wanted) {
  if (!wanted || *wanted == artifacts.load_consts_to_local) return;
  if (!*wanted) {
    refuse("{} was compiled to find its constants in local memory; leave out --local-consts false", artifacts.name);
  }
  if (artifacts.arch.data_type == DataType::Int8) {
    refuse("an 8-bit core's programs load their own constants; leave out --local-consts");
  }
  artifacts.load_consts_to_local = true;
}

std::vector<double> read_csv(const fs::path& path, const Region& region, const Architecture& arch) {
  return parse_csv(text_of(read_file(path)), arch.array_size, escaped(path.string()), region.size);
}

Vectors read_vectors(const fs::path& path, const Region& region, const Architecture& arch) {
  Vectors vectors;
  Overflow overflow;
  for (const double value : read_csv(path, region, arch))
    vectors.push_back(to_scalar(value, 1, arch.format(), overflow));
  if (overflow.count > 0) warn(overflow.describe(region.name));
  return vectors;
}

ImageOptions image_options(const Job& job) {
  return job.options.image.over(job.artifacts.metadata ? job.artifacts.metadata->image : ImageOptions());
}

void read_inputs(Job& job) {
  const std::vector<fs::path>& paths = job.options.inputs;
  const Artifacts& artifacts = job.artifacts;
  if (paths.empty()) {
    check_entries(artifacts);  // no file vouches for the sizes
    job.vectors = zero_inputs(artifacts);
  } else if (common_form(paths, job) == Form::Tensors) {
    job.tensors.emplace(paths, artifacts.metadata.value().inputs, image_options(job));
    for (const std::string& warning : job.tensors->warnings()) warn(warning);
  } else {
    check_count(paths.size(), artifacts.inputs, "input");
    auto& inputs = job.vectors.emplace<std::vector<Vectors>>();
    for (size_t i = 0; i < paths.size(); ++i) {
      inputs.push_back(read_vectors(paths[i], artifacts.inputs[i], artifacts.arch));
    }
  }
  job.runs = job.tensors ? std::ssize(job.tensors->runs()) : count_runs(job.vectors, artifacts);
}

/// A model that was compiled as a detector also gives raw vectors to whoever asks only for those.
bool wants_objects(const Job& job) {
  if (image_options(job).detector == Detector::None) return false;
  return job.options.image.detector || (job.tensors && job.output_form == Form::Tensors);
}

bool wants_classes(const JobOptions& options) { return !options.labels.empty() || options.top; }

Form choose_output_form(const Job& job) {
  std::vector<fs::path> paths = job.options.outputs;
  paths.insert(paths.end(), job.options.compare.begin(), job.options.compare.end());
  if (!paths.empty()) return common_form(paths, job);
  return wants_classes(job.options) && job.artifacts.metadata ? Form::Tensors : job.input_form();
}

void check_output_files(const std::vector<fs::path>& paths, const Job& job) {
  if (paths.empty()) return;
  const bool are_vectors = job.output_form == Form::Vectors;
  for (const fs::path& path : paths) {
    // After tensors in, raw vectors out would surprise anyone who did not ask for them by name.
    const bool any_name = are_vectors && job.input_form() == Form::Vectors;
    if (any_name || extension_of(path) == (are_vectors ? ".csv" : ".npy")) continue;
    refuse("{} cannot hold an output; name a .npy or .csv file", escaped(path.string()));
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
void check_nothing_is_lost(const Job& job, std::vector<fs::path> written) {
  const JobOptions& options = job.options;
  if (job.findings) std::ranges::move(job.findings->files(), std::back_inserter(written));
  std::erase(written, fs::path());
  written.insert(written.end(), options.outputs.begin(), options.outputs.end());
  const std::vector<fs::path> labels(options.labels.empty() ? 0 : 1, options.labels);
  std::set<fs::path> taken;
  std::error_code error;
  for (const auto* paths : {job.tensors ? &job.tensors->files() : &options.inputs, &options.compare, &labels}) {
    for (const fs::path& path : *paths) taken.insert(weakly_canonical(absolute(path), error));
  }
  taken.insert(weakly_canonical(absolute(options.model), error));
  for (const fs::path& path : written) {
    if (is_other(path, error) || taken.insert(weakly_canonical(absolute(path), error)).second) continue;
    refuse("{} is named twice, and an output would overwrite it; give each output a file of its own",
           escaped(path.string()));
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
  const TensorType& scores = classified_output(job.artifacts);
  job.class_names = job.options.labels.empty() ? names_for(scores, job.artifacts.metadata->class_names)
                                               : read_class_names(job.options.labels, scores);
}

void open_findings(Job& job) {
  FindingsRequest request = job.options.findings;
  const bool detects = wants_objects(job);
  if (!detects && (request.reading.score || request.reading.iou)) refuse("--score and --iou need --detect");
  if (detects && job.options.top) refuse("--top is for a classifier; a detector takes --score");
  if (!detects && wants_classes(job.options)) read_classes(job);
  if (!detects && !request.wants_files()) return;
  if (!job.tensors || job.output_form != Form::Tensors) {
    refuse("--detect, --draw and --results need inputs and outputs as tensors, and so a .tmeta and no CSV");
  }
  if (!job.options.labels.empty()) request.reading.class_names = read_class_names(job.options.labels);
  request.reading.top = job.options.top.value_or(kDefaultTopClasses);
  job.findings.emplace(std::move(request), job.artifacts.metadata.value(), image_options(job), *job.tensors);
}

/// The lines of --labels and --top for one run.
std::string list_classes(const Job& job, const Artifacts& artifacts, int64_t run, const Tensor& scores) {
  const int64_t classes = class_count(classified_output(artifacts).shape);
  const int64_t count = scores.size() / classes;
  const bool are_pictures =
      job.tensors && std::ssize(job.tensors->samples()) == job.runs * count && job.tensors->samples()[0].is_picture;
  std::vector<std::string> names;
  for (int64_t sample = run * count; sample < (run + 1) * count; ++sample) {
    names.push_back(are_pictures ? job.tensors->samples()[sample].path.string() : fmt::format("sample {}", sample));
  }
  return print_classes(scores, classes, job.options.top.value_or(kDefaultTopClasses), job.class_names, names);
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
    const Comparison comparison =
        compare_result(results[i], job.expected[i], tolerance, escaped(job.options.compare[i].string()));
    say("{}", comparison.text);
    all_match = all_match && comparison.matches;
  }
  return all_match;
}

}  // namespace

void JobOptions::declare_inputs(Options& options, bool required) {
  declare_compiled_model(options, model);
  options
      .paths("-i,--inputs", inputs,
             fmt::format("For each input: a .npy or .npz file, a picture, a folder of them, or a CSV of raw vectors{}",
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
  options.path("--labels", "FILE", labels, "Class names, one a line; prints a classifier's top classes");
  options.integer("--top", "N", top, 1, kLargestCount, "How many classes to print; by default 5");
  findings.declare(options);
  reads_outputs = true;
  mismatch_fails = !options.invoked_as_tensil();
}

Job read_job(const JobOptions& options, const std::vector<fs::path>& reports) {
  Job job{options, read_artifacts(options.model)};
  apply_local_consts(job.artifacts, options.local_consts);
  warn_if_unused(options.image, options.inputs);
  read_inputs(job);
  if (options.runs && *options.runs != job.runs) {
    refuse("-r asks for {}, but the inputs hold {}; runs follow one another in each file",
           counted(*options.runs, "run"), job.runs);
  }
  job.output_form = choose_output_form(job);
  check_output_files(options.outputs, job);
  check_output_files(options.compare, job);
  job.options.outputs = files_of_spans(options.outputs, job);
  job.options.compare = files_of_spans(options.compare, job);
  if (options.reads_outputs) open_findings(job);
  check_nothing_is_lost(job, reports);
  for (size_t i = 0; i < job.options.compare.size(); ++i) {
    job.expected.push_back(job.output_form == Form::Tensors
                               ? reals_of(read_npy_or_empty(job.options.compare[i]))
                               : read_csv(options.compare[i], job.artifacts.outputs[i], job.artifacts.arch));
  }
  return job;
}

int run_job(Job& job, Session& session) {
  const JobOptions& options = job.options;
  const Artifacts& artifacts = session.artifacts();
  const bool lists_classes = wants_classes(options) && !(job.findings && job.findings->detects());
  const bool prints_outputs = !lists_classes && !job.findings && options.outputs.empty() && options.compare.empty();
  const bool keeps_outputs = prints_outputs || !options.outputs.empty() || !options.compare.empty();

  std::vector<Batch> runs(job.runs);
  std::vector<std::string> class_lines(job.runs);
  const auto take = [&](int64_t run, Batch outputs) {
    const auto* tensors = std::get_if<std::vector<Tensor>>(&outputs);
    if (lists_classes) class_lines[run] = list_classes(job, artifacts, run, tensors->at(0));
    if (job.findings) job.findings->take(run, *tensors);
    if (keeps_outputs) runs[run] = std::move(outputs);
  };
  if (job.tensors) {
    session.run_stream(job.tensors->runs(), job.output_form, take);
  } else {
    int64_t run = 0;
    for (Batch& outputs : session.run_each(job.vectors, job.output_form)) take(run++, std::move(outputs));
  }
  for (const std::string& warning : session.warnings()) warn(warning);
  say("{}", join(class_lines, ""));
  if (job.findings) job.findings->finish();
  if (!keeps_outputs) return 0;

  const std::vector<OutputSpan> spans = output_spans(artifacts, job.output_form, job.runs);
  const Batch outputs = join_runs(std::move(runs), spans);
  write_outputs(options.outputs, outputs, artifacts.arch);
  for (size_t i = 0; i < options.outputs.size(); ++i) {
    if (spans[i].runs == job.runs || spans[i].first_run > 0) continue;
    say("The size of output \"{}\" depends on the data, so each run has a file: {} to {}\n",
        printable(artifacts.metadata->outputs[spans[i].output].name), escaped(options.outputs[i].string()),
        escaped(options.outputs[i + job.runs - 1].string()));
  }

  if (prints_outputs) {
    for (const Result& result : results_of(outputs, spans, artifacts)) say("{}", print_result(result));
  }
  const bool differs =
      !options.compare.empty() && !compare_outputs(job, results_of(outputs, spans, artifacts), artifacts);
  return differs && options.mismatch_fails ? kExitMismatch : 0;
}

}  // namespace systola
