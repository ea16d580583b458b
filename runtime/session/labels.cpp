#include "runtime/session/labels.h"

#include <algorithm>
#include <map>

#include "graph/run_time_sizes.h"
#include "runtime/io/npy.h"
#include "runtime/io/npz.h"
#include "runtime/session/classes.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

using Numbering = std::map<std::string, int64_t>;

/// "Ankle boot" and "ankle_boot" are the same.
std::string plain(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char letter) { return letter == ' ' || letter == '_' || letter == '-' || letter == '/'; });
  return letters;
}

bool number_by_names(Numbering& numbering, std::vector<std::string> names) {
  for (std::string& name : names) name = plain(name);
  for (auto& [folder, number] : numbering) {
    if (std::ranges::count(names, plain(folder)) != 1) return false;
    number = std::ranges::find(names, plain(folder)) - names.begin();
  }
  return true;
}

bool number_by_digits(Numbering& numbering, int64_t classes) {
  for (auto& [folder, number] : numbering) {
    number = parse_integer(folder).value_or(-1);
    if (number < 0 || number >= classes) return false;
  }
  return true;
}

bool number_in_order(Numbering& numbering, int64_t classes) {
  int64_t next = 0;
  for (auto& entry : numbering) entry.second = next++;
  return next == classes;
}

}  // namespace

Tensor read_true_classes(const std::filesystem::path& path) {
  if (extension_of(path) != ".npz") return read_npy(path);
  return read_npz(path, {"labels", "label", "targets", "target", "y"},
                  [](const Tensor& array) { return !is_floating(array.element) && array.shape.size() == 1; });
}

FolderLabels label_by_folders(const InputFiles& inputs, const TensorType& scores,
                              const std::vector<std::string>& class_names) {
  const std::vector<SampleFile>& samples = inputs.samples();
  Numbering numbering;
  for (const SampleFile& sample : samples) numbering[sample.subfolder] = 0;
  if (has_run_time_size(scores.shape) || numbering.size() == numbering.count("")) return {};
  const int64_t classes = class_count(scores.shape);
  if (classes == 1 || std::ssize(inputs.runs()) * element_count(scores.shape) != std::ssize(samples) * classes)
    return {};
  if (numbering.contains("")) return {{}, "some samples lie in no subfolder, so the subfolders give no labels"};

  std::string way = "names";
  if (!number_by_names(numbering, class_names)) {
    way = number_by_digits(numbering, classes) ? "numbers" : number_in_order(numbering, classes) ? "order" : "";
  }
  if (way.empty()) {
    return {{},
            fmt::format("the {} give no labels for the {} classes; name them by class number, or give the classes' "
                        "names with --labels",
                        counted(std::ssize(numbering), "subfolder"), classes)};
  }
  Tensor labels{ElementType::Int64, {std::ssize(samples)}};
  for (const SampleFile& sample : samples) labels.integers.push_back(numbering[sample.subfolder]);
  const auto& [folder, number] = *numbering.rbegin();
  return {std::move(labels), fmt::format("The subfolders' {} give the labels: \"{}\" is class {}.",
                                         way == "order" ? "sorted names" : way, printable(folder), number)};
}

}  // namespace systola
