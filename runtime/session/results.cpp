#include "runtime/session/results.h"

#include <algorithm>
#include <cmath>

#include "support/text_table.h"

namespace systola {
namespace {

constexpr size_t kDifferencesShown = 20;
constexpr int64_t kValuesPerLine = 16;

}  // namespace

std::vector<double> reals_of(const Tensor& tensor) {
  if (is_floating(tensor.element)) return {tensor.floats.begin(), tensor.floats.end()};
  return {tensor.integers.begin(), tensor.integers.end()};
}

std::vector<Result> results_of(const Batch& outputs, const std::vector<OutputSpan>& spans, const Artifacts& artifacts) {
  std::vector<Result> results;
  if (const auto* tensors = std::get_if<std::vector<Tensor>>(&outputs)) {
    for (const Tensor& tensor : *tensors) {
      const auto [output, first_run, runs] = spans[results.size()];
      const TensorType& type = artifacts.metadata.value().outputs[output];
      const Shape& shape = runs == 1 ? tensor.shape : type.shape;
      results.push_back(
          {type.name, runs, shape.empty() ? 1 : shape.back(), to_string(shape), reals_of(tensor), first_run});
    }
    return results;
  }
  for (const Vectors& vectors : std::get<std::vector<Vectors>>(outputs)) {
    const Region& region = artifacts.outputs[results.size()];
    Result& result = results.emplace_back(
        Result{region.name, spans[0].runs, artifacts.arch.array_size, counted(region.size, "vector")});
    for (const Scalar scalar : vectors) result.values.push_back(artifacts.arch.format().to_real(scalar));
  }
  return results;
}

std::string print_result(const Result& result) {
  const int64_t run_length = std::ssize(result.values) / result.runs;
  std::string text;
  for (int64_t run = 0; run < result.runs; ++run) {
    text += fmt::format("Output \"{}\" ({}), run {}:", printable(result.name), result.shape, result.first_run + run);
    for (int64_t i = 0; i < run_length; ++i) {
      const int64_t column = i % result.row_length;
      if (column == 0) text += fmt::format("\n{:>8}:", i / result.row_length);
      if (column != 0 && column % kValuesPerLine == 0) text += fmt::format("\n{:9}", "");
      text += fmt::format(" {:>9.4f}", result.values[run * run_length + i]);
    }
    text += '\n';
  }
  return text;
}

double comparison_tolerance(DataType type) {
  switch (type) {
    case DataType::Fp18Bp10: return 0.05;
    case DataType::Fp32Bp16: return 0.01;
    case DataType::Float32: return 0.0001;
    default: return 0.2;
  }
}

Comparison compare_result(const Result& result, std::span<const double> expected, double tolerance,
                          const std::string& origin) {
  if (expected.size() != result.values.size()) {
    refuse("{} holds {}, but output \"{}\" has {} in {}", origin, counted(std::ssize(expected), "value"),
           printable(result.name), with_commas(std::ssize(result.values)), counted(result.runs, "run"));
  }
  const int64_t run_length = std::ssize(expected) / result.runs;
  std::vector<std::vector<std::string>> rows = {{"run", "row", "column", "result", "expected", "difference"}};
  int64_t differing = 0;
  double largest = 0;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const double difference = result.values[i] - expected[i];
    largest = std::max(largest, std::abs(difference));
    if (std::abs(difference) <= tolerance) continue;
    ++differing;
    if (rows.size() > kDifferencesShown) continue;
    rows.push_back({std::to_string(result.first_run + i / run_length),
                    std::to_string(i % run_length / result.row_length), std::to_string(i % result.row_length),
                    fmt::format("{:.4f}", result.values[i]), fmt::format("{:.4f}", expected[i]),
                    fmt::format("{:.4f}", difference)});
  }
  const std::string name = printable(result.name);
  if (differing == 0) {
    return {true, fmt::format("Output \"{}\" matches {} within {:g}; the largest error is {:g}.\n", name, origin,
                              tolerance, largest)};
  }
  return {false, fmt::format("Output \"{}\" differs from {} by more than {:g} in {} of {}, and by up to {:g}:\n{}",
                             name, origin, tolerance, with_commas(differing), counted(std::ssize(expected), "value"),
                             largest, print_table(rows, 0))};
}

}  // namespace systola
