#pragma once

#include <span>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "graph/graph.h"
#include "runtime/batch.h"
#include "runtime/device.h"

namespace systola {

/// Wall time, summed over the runs of one call.
struct StepTime {
  std::string
      name;  ///< "host before", "pack", "device", "unpack", "host after" or, with several programs, "host between"
  double seconds = 0;
};

/// Runs a compiled model: evaluates its host operators, packs and unpacks its tensors, and drives a Device.
/// One thread at a time may use a session.
class Session {
 public:
  /// Loads the artifacts into the device, which must outlive the session.
  Session(Artifacts artifacts, Device& device);

  /// With several devices, the runs of one call are spread over them, each on a thread of its own.
  Session(Artifacts artifacts, std::vector<Device*> devices);

  const Artifacts& artifacts() const { return artifacts_; }

  /// From the model's inputs to its outputs, both in the model's order. A longer first axis is several runs; each is
  /// prepared while the one before it is on the device. Needs metadata.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

  /// From the .tmodel's input entries to its output entries, as Tensil's drivers run a model: no host operators.
  std::vector<Vectors> run_vectors(const std::vector<Vectors>& inputs);

  /// From either form to either form. Host operators run only on the side that has tensors.
  Batch run_batch(const Batch& inputs, Form output_form);

  /// The same, with the outputs of each run apart, as those need whose size depends on the data.
  std::vector<Batch> run_each(const Batch& inputs, Form output_form);

  /// Of the last call. "device" runs from start to finish, so it includes the host's work on other runs meanwhile.
  const std::vector<StepTime>& step_times() const { return step_times_; }

  /// Of the last call: a sentence for each input that had values outside the number format's range, and for raw
  /// vectors that are not the model's own values.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Frame;

  /// A program, and the host's steps that lead up to it.
  struct Stage {
    std::vector<Graph> before;
    ProgramStep ports;
    size_t first_input = 0;  ///< among the .tmodel's entries
    size_t inputs = 0;
  };

  void check_steps(Form input_form) const;
  void run_on(Device& device, const Batch& inputs, Form output_form, std::span<Frame> frames) const;
  void start(Device& device, size_t stage, const Frame& frame) const;
  void prepare(Frame& frame, size_t stage, const Batch& inputs, Form output_form) const;
  void collect(Frame& frame, size_t stage, Form output_form, bool needs_tensors) const;
  void complete(Frame& frame, Form output_form) const;
  void report_on(std::span<const Frame> frames, Form input_form, Form output_form);

  Artifacts artifacts_;
  std::vector<Device*> devices_;
  std::vector<Stage> stages_;  ///< at least one
  std::vector<Graph> after_;
  bool uses_device_ = true;  ///< false if the host does everything

  std::vector<StepTime> step_times_;
  std::vector<std::string> warnings_;
};

}  // namespace systola
