// The part of Session that takes a camera's frames.

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/camera/frame_packer.h"
#include "runtime/session.h"
#include "runtime/session/run_state.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

const TensorType& camera_input(const Artifacts& artifacts) {
  if (!artifacts.metadata) refuse("{} has no .tmeta to give its input's shape, so it takes no frames", artifacts.name);
  const std::vector<TensorType>& inputs = artifacts.metadata->inputs;
  if (inputs.size() != 1) {
    refuse("a frame is one input, and the model has {}; make the others constants with --pin", inputs.size());
  }
  if (!inputs[0].shape.empty() && inputs[0].shape[0] != 1) {
    refuse("input \"{}\" takes pictures in batches of {}; compile with -i \"[1]\" to run one frame at a time",
           printable(inputs[0].name), inputs[0].shape[0]);
  }
  return inputs[0];
}

/// Refuses options that give values which an input of integers cannot hold.
void check_values(const PictureInput& input, const TensorType& type) {
  for (int colour = 0; colour < input.channels(); ++colour) {
    const Tensor values{ElementType::Float32, {256}, {input.values_of(colour).begin(), input.values_of(colour).end()}};
    count_runs({values}, {{type.name, type.element, values.shape}});
  }
}

}  // namespace

struct Session::Camera {
  struct Shot {
    Frame frame;
    Framing framing;
  };

  Camera(const Session& session, const ImageOptions& options)
      : type(camera_input(session.artifacts_)), input(type, options) {
    check_values(input, type);
    if (!session.uses_device_) return;
    const Stage& first = session.stages_[0];
    const std::optional<PixelTrace> trace = trace_pixels(input, type, first.before);
    if (!trace || needs_early_tensors(session)) return;
    for (const Port& port : first.ports.inputs) {
      std::optional<FramePacker> packer = FramePacker::plan(*trace, port, session.artifacts_.arch);
      if (packer) packers.push_back(std::move(*packer));
    }
    if (packers.size() != first.ports.inputs.size()) packers.clear();
  }

  /// Whether anything after the first program reads a tensor from before it.
  bool needs_early_tensors(const Session& session) const {
    std::set<std::string> early = {type.name};
    for (const Graph& graph : session.stages_[0].before) {
      for (const ValueId id : graph.outputs) early.insert(graph.name(id));
    }
    const auto has_early = [&](const auto& tensors) {
      return std::ranges::any_of(tensors, [&](const auto& tensor) { return early.contains(tensor.name); });
    };
    const auto reads_early = [&](const Graph& graph) { return has_early(types_of(graph, graph.inputs)); };
    for (const Stage& stage : std::span(session.stages_).subspan(1)) {
      if (has_early(stage.ports.inputs) || std::ranges::any_of(stage.before, reads_early)) return true;
    }
    return std::ranges::any_of(session.after_, reads_early) || has_early(session.artifacts_.metadata->outputs);
  }

  Shot prepare(const Session& session, const FrameView& view) {
    Shot shot;
    Frame& frame = shot.frame;
    frame.start_lap();
    shot.framing = input.fit(view, fitted);
    if (packers.empty()) {
      frame.values[type.name] = conform(input.to_tensor(fitted), type);
      frame.lap(Frame::kPack);
      session.prepare(frame, 0, {});
      return shot;
    }
    frame.stored = std::exchange(spare, {});
    frame.stored.resize(packers.size());
    for (size_t i = 0; i < packers.size(); ++i) {
      packers[i].pack(fitted, frame.stored[i], frame.overflows[session.stages_[0].ports.inputs[i].name]);
    }
    frame.lap(Frame::kPack);
    return shot;
  }

  /// Leaves the device idle, and gives the shot that was on it.
  std::optional<Shot> wait(const Session& session) {
    std::optional<Shot> shot = std::exchange(running, std::nullopt);
    if (!shot) return shot;
    spare = session.finish(*session.devices_[0], shot->frame);
    session.run_later_stages(*session.devices_[0], shot->frame, {});
    return shot;
  }

  static std::optional<FrameOutputs> complete(Session& session, std::optional<Shot> shot) {
    if (!shot) return std::nullopt;
    session.complete(shot->frame, {});
    session.report_on({&shot->frame, 1}, Form::Tensors, Form::Tensors);
    return FrameOutputs{std::move(shot->frame.output_tensors), shot->framing};
  }

  TensorType type;
  PictureInput input;
  std::vector<FramePacker> packers;  ///< for each port of the first program, or none if the frame goes by tensors
  Picture fitted;
  std::vector<Bytes> spare;  ///< the inputs of an earlier frame, for their memory
  std::optional<Shot> running;
};

void Session::set_image_options(const ImageOptions& options) {
  check_no_frame_is_running();
  if (!camera_ || camera_->input.options() != options) camera_ = std::make_shared<Camera>(*this, options);
}

void Session::check_no_frame_is_running() const {
  if (camera_ && camera_->running) refuse("a frame is still running; call finish_frames first");
}

std::optional<FrameOutputs> Session::push_frame(const FrameView& frame) {
  if (!camera_) set_image_options(artifacts_.metadata ? artifacts_.metadata->image : ImageOptions());
  Camera::Shot next = camera_->prepare(*this, frame);
  std::optional<Camera::Shot> last = camera_->wait(*this);
  next.frame.start_lap();
  if (uses_device_) start(*devices_[0], 0, next.frame);
  camera_->running = std::move(next);
  return Camera::complete(*this, std::move(last));
}

std::optional<FrameOutputs> Session::finish_frames() {
  return camera_ ? Camera::complete(*this, camera_->wait(*this)) : std::nullopt;
}

}  // namespace systola
