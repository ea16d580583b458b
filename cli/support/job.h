#pragma once

// What emulate, simulate and run share: everything but the device.
//
//   Job job = read_job(options_);
//   Session session(std::move(job.artifacts), device);
//   return run_job(job, session);

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/findings_job.h"
#include "cli/support/options.h"
#include "runtime/image.h"
#include "runtime/session.h"

namespace systola {

struct JobOptions {
  /// -m, -i, the image options and --local-consts. Without -i, if it is not required, the inputs are zeros.
  void declare_inputs(Options& options, bool required);

  /// Those, with -i required, and -o, -c, -r, --labels, --top and the options of the findings.
  void declare(Options& options);

  std::filesystem::path model;
  std::vector<std::filesystem::path> inputs;
  std::vector<std::filesystem::path> outputs;
  std::vector<std::filesystem::path> compare;
  std::optional<int> runs;
  std::optional<bool> local_consts;
  ImageRequest image;
  FindingsRequest findings;
  std::filesystem::path labels;
  std::optional<int> top;
  bool reads_outputs = false;  ///< whether `declare` was called
  bool mismatch_fails = true;  ///< Tensil only shows differences
};

/// Everything that a command reads, checked before a device is made, since that can take minutes.
struct Job {
  JobOptions options;
  Artifacts artifacts;
  std::optional<InputFiles> tensors;  ///< the inputs, unless they are raw vectors
  Batch vectors;
  int64_t runs = 0;
  Form output_form = Form::Tensors;
  std::vector<std::vector<double>> expected;  ///< for each file of -c
  std::vector<std::string> class_names;
  std::optional<FindingsJob> findings;

  Form input_form() const { return tensors ? Form::Tensors : Form::Vectors; }
};

/// `reports` are other files that the command will write; one that was not asked for is empty.
Job read_job(const JobOptions& options, const std::vector<std::filesystem::path>& reports = {});

/// Runs the inputs; writes, prints and compares the outputs; and gives the exit status.
int run_job(Job& job, Session& session);

}  // namespace systola
