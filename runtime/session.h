#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "graph/graph.h"
#include "runtime/batch.h"
#include "runtime/device.h"
#include "runtime/frame.h"
#include "runtime/sample_stream.h"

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

  using OutputTaker = std::function<void(int64_t run, Batch outputs)>;

  /// The same for runs that are too many to hold. Each is read, and its outputs are taken, while the device runs
  /// another. With several devices, several threads call `take` at once.
  void run_stream(const SampleStream& inputs, Form output_form, const OutputTaker& take);

  /// One turn of a camera's loop, for a model whose only input is a picture. It resizes and packs the frame while the
  /// device runs the frame before, starts it, and then gives the outputs of that earlier frame, if there is one. So
  /// the device also runs while the caller uses those and fetches the next frame. The frame's memory is not kept.
  std::optional<FrameOutputs> push_frame(const FrameView& frame);

  /// Waits for the last frame that was pushed, and gives its outputs. No other kind of run may come before this.
  std::optional<FrameOutputs> finish_frames();

  /// For the frames from now on, in place of the options that the model was compiled with.
  void set_image_options(const ImageOptions& options);

  /// Of the last call, or of the frame that it gave. "device" runs from start to finish, so it includes the host's work
  /// on other runs meanwhile.
  const std::vector<StepTime>& step_times() const { return step_times_; }

  /// Of the last call: a sentence for each input that had values outside the number format's range, and for raw
  /// vectors that are not the model's own values.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Camera;
  struct Feed;
  struct Frame;
  struct Plans;

  /// A program, and the host's steps that lead up to it.
  struct Stage {
    std::vector<Graph> before;
    ProgramStep ports;
    size_t first_input = 0;  ///< among the .tmodel's entries
    size_t inputs = 0;
  };

  void check_steps(Form input_form) const;
  void check_no_frame_is_running() const;
  std::vector<Batch> run_tensors(const std::vector<Tensor>& inputs, Form output_form);
  void run_all(int64_t runs, const Feed& feed);
  void run_on(Device& device, const Feed& feed, std::span<Frame> frames) const;
  void start(Device& device, size_t stage, const Frame& frame) const;
  std::vector<Bytes> finish(Device& device, Frame& frame) const;
  void run_later_stages(Device& device, Frame& frame, const Feed& feed) const;
  void prepare(Frame& frame, size_t stage, const Feed& feed) const;
  void collect(Frame& frame, size_t stage, Form output_form, bool needs_tensors) const;
  void complete(Frame& frame, const Feed& feed) const;
  void report_on(std::span<const Frame> frames, Form input_form, Form output_form);

  Artifacts artifacts_;
  std::vector<Device*> devices_;
  std::vector<Stage> stages_;  ///< at least one
  std::vector<Graph> after_;
  bool uses_device_ = true;  ///< false if the host does everything
  std::shared_ptr<const Plans> plans_;

  std::shared_ptr<Camera> camera_;  ///< from the first frame on

  std::vector<StepTime> step_times_;
  std::vector<std::string> warnings_;
};

}  // namespace systola
