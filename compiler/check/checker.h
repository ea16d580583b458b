#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/build.h"
#include "graph/graph.h"

namespace systola {

/// The largest error of a compiled model.
struct Finding {
  double error = 0;   ///< as TensorError measures it
  std::string place;  ///< such as `output "scores"`
};

struct CheckOptions {
  /// The check takes as many samples as fit this many multiply-accumulates, and at least one.
  int64_t macs = 300'000'000;
  /// Whether the relative RMS error counts even where the largest error is small beside the largest value.
  bool counts_rms = false;
};

/// Runs compiled models from end to end on the emulator, and compares them with the float model.
///
/// A near tie at an ArgMax or a threshold can fall either way, however small the error, and says nothing about the
/// compiler. So such a *decision* is made as the float model made it, and the values on which it rests are compared
/// instead. Real samples are trusted further: their decisions are left alone wherever a product follows. Nor
/// is a rounding excused that falls the other way many times in one run.
class Checker {
 public:
  /// `graph` is `model` simplified. Without samples the checker makes some up. Both graphs must outlive it.
  Checker(const Graph& model, const Graph& graph, const SampleStream& samples, const CheckOptions& options);

  /// Makes one on another thread while the caller builds the model. That of a huge model waits until it is needed, so
  /// that a refusal does not wait for it.
  static std::future<Checker> prepare(const Graph& model, const Graph& graph, const SampleStream& samples,
                                      const CheckOptions& options);

  bool is_synthetic() const { return is_synthetic_; }

  /// The multiply-accumulates of one check.
  int64_t macs() const { return macs_; }

  /// Nothing if the float model itself gives no finite answer for any sample.
  std::optional<Finding> check(const Build& build) const;

 private:
  struct Decision {
    std::vector<Tensor> operands;  ///< those that the array can affect; the others are empty
    Tensor result;
  };

  /// One run of the float model.
  struct Reference {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    std::map<std::string, Decision> decisions;  ///< by the name of the result
  };

  class Run;

  void add_reference(const Graph& graph, std::vector<Tensor> inputs, std::vector<Reference>& references) const;

  const Graph& graph_;
  bool is_synthetic_;
  bool counts_rms_;
  int64_t macs_ = 0;
  std::map<std::string, const Node*> deciding_;  ///< the nodes whose results are taken from the float model
  std::vector<std::vector<Reference>> kinds_;    ///< real samples are of one kind, and synthetic ones of several
};

}  // namespace systola
