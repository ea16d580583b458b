#pragma once

// --detect's options, --draw and --results.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/options.h"
#include "runtime/findings.h"
#include "runtime/input_files.h"

namespace systola {

struct FindingsRequest {
  /// --score, --iou, --draw, --draw-as and --results.
  void declare(Options& options);

  bool wants_files() const { return !draw.empty() || !results.empty(); }

  FindingOptions reading;
  std::filesystem::path draw;
  std::filesystem::path results;
};

/// Reads and draws the outputs of each run as it ends, and keeps only their text.
class FindingsJob {
 public:
  /// Refuses what the model's outputs cannot give.
  FindingsJob(FindingsRequest request, const Metadata& metadata, const ImageOptions& image, InputFiles inputs);

  bool detects() const { return reader_.detects(); }

  /// Every file that it will write.
  std::vector<std::filesystem::path> files() const;

  /// Several threads may call it, each with runs of its own.
  void take(int64_t run, const std::vector<Tensor>& outputs);

  /// Writes the results, and prints the objects.
  void finish() const;

 private:
  std::filesystem::path drawing_of(size_t sample) const;

  FindingsRequest request_;
  OutputReader reader_;
  InputFiles inputs_;
  std::vector<std::string> entries_;  ///< of the results, for each sample
  std::vector<std::string> listings_;
};

}  // namespace systola
