#include "runtime/session.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <exception>
#include <future>
#include <map>
#include <utility>

#include "arch/artifacts/programs.h"
#include "graph/graph_json.h"
#include "graph/run_time_sizes.h"
#include "runtime/session/host_steps.h"
#include "runtime/session/output_spans.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

using Clock = std::chrono::steady_clock;

enum Step : uint8_t { kHostBefore, kPack, kDevice, kUnpack, kHostAfter, kHostBetween };
constexpr std::array kStepNames = {"host before", "pack", "device", "unpack", "host after", "host between"};

bool has_scales(const std::vector<Port>& ports) {
  return std::ranges::any_of(ports, [](const Port& port) { return !port.scales.empty() || port.digits != 0; });
}

/// Follows tensors from step to step by name and size alone, so that a broken chain is refused before anything runs.
class Handover {
 public:
  explicit Handover(std::string remedy) : remedy_(std::move(remedy)) {}

  template <typename Named>
  void give(const std::vector<Named>& tensors) {
    for (const Named& tensor : tensors) sizes_[tensor.name] = size_of(tensor.shape);
  }

  template <typename Named>
  void take(const std::vector<Named>& tensors) const {
    for (const Named& tensor : tensors) {
      const auto found = sizes_.find(tensor.name);
      if (found != sizes_.end() && found->second == size_of(tensor.shape)) continue;
      refuse("no earlier step gives the tensor \"{}\" {}; {}", printable(tensor.name), to_string(tensor.shape),
             remedy_);
    }
  }

  void pass_through(const std::vector<Graph>& graphs) {
    for (const Graph& graph : graphs) {
      take(types_of(graph, graph.inputs));
      give(types_of(graph, graph.outputs));
    }
  }

 private:
  static int64_t size_of(const Shape& shape) { return has_run_time_size(shape) ? kRunTimeSize : element_count(shape); }

  std::string remedy_;
  std::map<std::string, int64_t> sizes_;
};

}  // namespace

/// One run, on its way through the steps.
struct Session::Frame {
  /// Charges the time since the last lap to `step`.
  void lap(Step step) {
    const Clock::time_point now = Clock::now();
    seconds[step] += std::chrono::duration<double>(now - lap_start).count();
    lap_start = now;
  }

  int64_t run = 0;
  NamedTensors values;
  std::vector<Bytes> stored;  ///< the device's inputs, and then its outputs
  std::vector<Tensor> output_tensors;
  std::vector<Vectors> output_vectors;
  std::map<std::string, Overflow> overflows;
  std::array<double, kStepNames.size()> seconds{};
  Clock::time_point lap_start;
};

Session::Session(Artifacts artifacts, Device& device) : Session(std::move(artifacts), std::vector{&device}) {}

Session::Session(Artifacts artifacts, std::vector<Device*> devices)
    : artifacts_(std::move(artifacts)), devices_(std::move(devices)) {
  SYSTOLA_CHECK(!devices_.empty(), "a session needs a device");
  for (const ProgramPart& part : program_parts(artifacts_)) {
    const size_t first_input = stages_.empty() ? 0 : stages_.back().first_input + stages_.back().inputs;
    stages_.push_back({.first_input = first_input, .inputs = part.inputs.size()});
  }
  if (artifacts_.metadata) {
    size_t next = 0;
    for (const RunStep& step : artifacts_.metadata->steps) {
      if (const auto* host = std::get_if<HostStep>(&step)) {
        (next < stages_.size() ? stages_[next].before : after_).push_back(graph_from_json(host->graph_json));
      } else {
        stages_.at(next++).ports = std::get<ProgramStep>(step);
      }
    }
    uses_device_ = next > 0;
    check_steps(Form::Tensors);
  }
  if (!uses_device_) return;
  for (Device* device : devices_) device->load(artifacts_);
}

void Session::check_steps(Form input_form) const {
  if (!artifacts_.metadata) {
    refuse("{} has no .tmeta to give its tensors' shapes, so its outputs can only be raw vectors", artifacts_.name);
  }
  const bool from_tensors = input_form == Form::Tensors;
  Handover handover(from_tensors ? "the .tmeta is damaged, so compile the model again"
                                 : "raw vectors skip the host's first operators, so give the inputs as tensors");
  if (!from_tensors && stages_.size() > 1) {
    refuse("raw vectors skip the host's operators between the programs of {}, so give the inputs as tensors",
           artifacts_.name);
  }
  if (from_tensors) handover.give(artifacts_.metadata->inputs);
  for (const Stage& stage : stages_) {
    if (from_tensors) {
      handover.pass_through(stage.before);
      handover.take(stage.ports.inputs);
    } else {
      handover.give(stage.ports.inputs);
    }
    handover.give(stage.ports.outputs);
  }
  handover.pass_through(after_);
  handover.take(artifacts_.metadata->outputs);
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
  return std::get<std::vector<Tensor>>(run_batch(inputs, Form::Tensors));
}

std::vector<Vectors> Session::run_vectors(const std::vector<Vectors>& inputs) {
  return std::get<std::vector<Vectors>>(run_batch(inputs, Form::Vectors));
}

Batch Session::run_batch(const Batch& inputs, Form output_form) {
  std::vector<Batch> runs = run_each(inputs, output_form);
  std::vector<OutputSpan> spans = output_spans(artifacts_, output_form, 1);
  for (OutputSpan& span : spans) span.runs = std::ssize(runs);
  return join_runs(std::move(runs), spans);
}

std::vector<Batch> Session::run_each(const Batch& inputs, Form output_form) {
  std::vector<Frame> frames(count_runs(inputs, artifacts_));
  if (output_form == Form::Tensors) check_steps(form_of(inputs));
  for (int64_t run = 0; run < std::ssize(frames); ++run) frames[run].run = run;

  const size_t shares = std::min(devices_.size(), frames.size());
  const auto run_share = [&](size_t share) {
    const size_t first = frames.size() * share / shares;
    const size_t end = frames.size() * (share + 1) / shares;
    run_on(*devices_[share], inputs, output_form, std::span(frames).subspan(first, end - first));
  };
  std::vector<std::future<void>> others;
  for (size_t share = 1; share < shares; ++share) others.push_back(std::async(std::launch::async, run_share, share));
  run_share(0);
  for (std::future<void>& other : others) other.get();

  report_on(frames, form_of(inputs), output_form);
  std::vector<Batch> runs;
  runs.reserve(frames.size());
  for (Frame& frame : frames) {
    runs.push_back(output_form == Form::Tensors ? Batch(std::move(frame.output_tensors))
                                                : Batch(std::move(frame.output_vectors)));
  }
  return runs;
}

void Session::run_on(Device& device, const Batch& inputs, Form output_form, std::span<Frame> frames) const {
  prepare(frames[0], 0, inputs, output_form);
  for (size_t i = 0; i < frames.size(); ++i) {
    Frame& frame = frames[i];
    frame.lap_start = Clock::now();
    if (uses_device_) start(device, 0, frame);
    // The device must be idle again before a refusal leaves, or the session's next run would find it busy.
    std::exception_ptr failure;
    try {
      if (i > 0) complete(frames[i - 1], output_form);
      if (i + 1 < frames.size()) prepare(frames[i + 1], 0, inputs, output_form);
    } catch (...) {
      failure = std::current_exception();
    }
    if (uses_device_) {
      frame.stored = device.finish();
      frame.lap(kDevice);
    }
    if (failure) std::rethrow_exception(failure);
    for (size_t stage = 1; stage < stages_.size(); ++stage) {
      collect(frame, stage - 1, output_form, form_of(inputs) == Form::Tensors);
      prepare(frame, stage, inputs, output_form);
      start(device, stage, frame);
      frame.stored = device.finish();
      frame.lap(kDevice);
    }
  }
  complete(frames.back(), output_form);
}

void Session::start(Device& device, size_t stage, const Frame& frame) const {
  if (stages_.size() > 1 && !device.select(stage)) {
    device.load(single_program(artifacts_, program_parts(artifacts_)[stage]));
  }
  device.start(frame.stored);
}

/// Leaves the inputs of a stage's program in `frame.stored`.
void Session::prepare(Frame& frame, size_t stage, const Batch& inputs, Form output_form) const {
  const Architecture& arch = artifacts_.arch;
  const Stage& own = stages_[stage];
  frame.lap_start = Clock::now();
  if (const auto* tensors = std::get_if<std::vector<Tensor>>(&inputs)) {
    const std::vector<TensorType>& types = artifacts_.metadata->inputs;
    if (stage == 0) frame.values = name_tensors(types, select_run(*tensors, types, frame.run));
    frame.lap(kPack);
    for (const Graph& graph : own.before) run_on_host(graph, frame.values);
    frame.lap(stage == 0 ? kHostBefore : kHostBetween);
    frame.stored = pack_ports(own.ports.inputs, frame.values, arch, frame.overflows);
    if (std::ranges::any_of(frame.overflows, [](const auto& entry) { return std::isinf(entry.second.worst); })) {
      refuse_infinite_inputs(types, *tensors);
    }
  } else {
    for (size_t i = own.first_input; i < own.first_input + own.inputs; ++i) {
      const int64_t size = artifacts_.inputs[i].size * arch.array_size;
      const auto vectors = std::span(std::get<std::vector<Vectors>>(inputs)[i]).subspan(frame.run * size, size);
      frame.stored.push_back(arch.format().store(vectors));
    }
    if (output_form == Form::Tensors) unpack_ports(own.ports.inputs, frame.stored, arch, frame.values);
  }
  frame.lap(kPack);
}

/// Takes the outputs of a stage's program from `frame.stored`.
void Session::collect(Frame& frame, size_t stage, Form output_form, bool needs_tensors) const {
  const Architecture& arch = artifacts_.arch;
  frame.lap_start = Clock::now();
  const std::vector<Bytes> stored = std::exchange(frame.stored, {});
  if (output_form == Form::Vectors) {
    for (const Bytes& bytes : stored) frame.output_vectors.push_back(arch.format().load(bytes));
  }
  if (needs_tensors) unpack_ports(stages_[stage].ports.outputs, stored, arch, frame.values);
  frame.lap(kUnpack);
}

void Session::complete(Frame& frame, Form output_form) const {
  collect(frame, stages_.size() - 1, output_form, output_form == Form::Tensors);
  NamedTensors values = std::exchange(frame.values, {});
  if (output_form == Form::Vectors) return;
  for (const Graph& graph : after_) run_on_host(graph, values);
  frame.lap(kHostAfter);
  for (const TensorType& type : artifacts_.metadata->outputs) {
    frame.output_tensors.push_back(conform(values.at(type.name), type));
  }
  frame.lap(kUnpack);
}

void Session::report_on(std::span<const Frame> frames, Form input_form, Form output_form) {
  step_times_.clear();
  for (const char* name : kStepNames) step_times_.push_back({name});
  if (stages_.size() == 1) step_times_.pop_back();
  std::map<std::string, Overflow> overflows;
  for (const Frame& frame : frames) {
    for (size_t step = 0; step < step_times_.size(); ++step) step_times_[step].seconds += frame.seconds.at(step);
    for (const auto& [name, overflow] : frame.overflows) overflows[name].merge(overflow);
  }

  warnings_.clear();
  for (const auto& [name, overflow] : overflows) {
    if (overflow.count > 0) warnings_.push_back(overflow.describe(name));
  }
  if (input_form == Form::Vectors && stages_.size() > 1) {
    warnings_.emplace_back("raw input vectors go straight to each program, and skip the host operators between them");
  } else if (input_form == Form::Vectors && (!stages_[0].before.empty() || has_scales(stages_[0].ports.inputs))) {
    warnings_.emplace_back(
        "raw input vectors skip the model's input scales and first host operators; tensors get them");
  }
  if (output_form == Form::Vectors &&
      std::ranges::any_of(stages_, [](const Stage& stage) { return has_scales(stage.ports.outputs); })) {
    warnings_.emplace_back("raw output vectors lack the scales that the .tmeta records; tensors have them");
  }
}

}  // namespace systola
