#include "runtime/session.h"

#include <algorithm>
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
#include "runtime/session/run_state.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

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

Batch join_all(std::vector<Batch> runs, const Artifacts& artifacts, Form form) {
  std::vector<OutputSpan> spans = output_spans(artifacts, form, 1);
  for (OutputSpan& span : spans) span.runs = std::ssize(runs);
  return join_runs(std::move(runs), spans);
}

}  // namespace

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
    std::vector<Graph> graphs;
    for (const RunStep& step : artifacts_.metadata->steps) {
      if (const auto* host = std::get_if<HostStep>(&step)) {
        graphs.push_back(graph_from_json(host->graph_json));
        (next < stages_.size() ? stages_[next].before : after_).push_back(graphs.back());
      } else {
        stages_.at(next++).ports = std::get<ProgramStep>(step);
      }
    }
    uses_device_ = next > 0;
    check_steps(Form::Tensors);
    std::vector<HostWork> work = divide_host_work(*artifacts_.metadata, std::move(graphs), artifacts_.arch);
    work.resize(stages_.size() + 1);
    Plans plans;
    for (HostWork& gap : work) plans.gaps.emplace_back(std::move(gap), artifacts_.arch);
    plans_ = std::make_shared<const Plans>(std::move(plans));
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
  // A Batch would be a copy. Without metadata, run_each has the refusal.
  std::vector<Batch> runs = artifacts_.metadata ? run_tensors(inputs, Form::Tensors) : run_each(inputs, Form::Tensors);
  return std::get<std::vector<Tensor>>(join_all(std::move(runs), artifacts_, Form::Tensors));
}

std::vector<Vectors> Session::run_vectors(const std::vector<Vectors>& inputs) {
  return std::get<std::vector<Vectors>>(run_batch(inputs, Form::Vectors));
}

Batch Session::run_batch(const Batch& inputs, Form output_form) {
  return join_all(run_each(inputs, output_form), artifacts_, output_form);
}

std::vector<Batch> Session::run_each(const Batch& inputs, Form output_form) {
  const auto* tensors = std::get_if<std::vector<Tensor>>(&inputs);
  if (tensors != nullptr && artifacts_.metadata) return run_tensors(*tensors, output_form);
  std::vector<Batch> runs(count_runs(inputs, artifacts_));
  const auto take = [&](int64_t run, Batch outputs) { runs[run] = std::move(outputs); };
  run_all(std::ssize(runs), {Form::Vectors, output_form, nullptr, &std::get<std::vector<Vectors>>(inputs), {}, take});
  return runs;
}

std::vector<Batch> Session::run_tensors(const std::vector<Tensor>& inputs, Form output_form) {
  const std::vector<TensorType>& types = artifacts_.metadata->inputs;
  std::vector<Batch> runs(count_runs(inputs, types));
  const auto read = [&](int64_t run) { return select_run(inputs, types, run); };
  const auto take = [&](int64_t run, Batch outputs) { runs[run] = std::move(outputs); };
  run_all(std::ssize(runs), {Form::Tensors, output_form, &inputs, nullptr, read, take});
  return runs;
}

void Session::run_stream(const SampleStream& inputs, Form output_form, const OutputTaker& take) {
  const auto read = [&](int64_t run) {
    const std::vector<TensorType>& types = artifacts_.metadata->inputs;
    std::vector<Tensor> sample = inputs[run];
    const int64_t runs = count_runs(sample, types);
    if (runs != 1) refuse("sample {} of the stream holds {} runs; give one in each", run, runs);
    for (size_t i = 0; i < types.size(); ++i) sample[i] = conform(std::move(sample[i]), types[i]);
    return sample;
  };
  check_steps(Form::Tensors);
  if (!inputs.empty()) run_all(std::ssize(inputs), {Form::Tensors, output_form, nullptr, nullptr, read, take});
}

void Session::run_all(int64_t runs, const Feed& feed) {
  check_no_frame_is_running();
  if (feed.output_form == Form::Tensors) check_steps(feed.input_form);
  std::vector<Frame> frames(runs);
  for (int64_t run = 0; run < runs; ++run) frames[run].run = run;

  const size_t shares = std::min(devices_.size(), frames.size());
  const auto run_share = [&](size_t share) {
    const size_t first = frames.size() * share / shares;
    const size_t end = frames.size() * (share + 1) / shares;
    run_on(*devices_[share], feed, std::span(frames).subspan(first, end - first));
  };
  std::vector<std::future<void>> others;
  for (size_t share = 1; share < shares; ++share) others.push_back(std::async(std::launch::async, run_share, share));
  run_share(0);
  for (std::future<void>& other : others) other.get();
  report_on(frames, feed.input_form, feed.output_form);
}

void Session::run_on(Device& device, const Feed& feed, std::span<Frame> frames) const {
  prepare(frames[0], 0, feed);
  for (size_t i = 0; i < frames.size(); ++i) {
    Frame& frame = frames[i];
    frame.start_lap();
    if (uses_device_) start(device, 0, frame);
    // The device must be idle again before a refusal leaves, or the session's next run would find it busy.
    std::exception_ptr failure;
    try {
      if (i > 0) complete(frames[i - 1], feed);
      if (i + 1 < frames.size()) prepare(frames[i + 1], 0, feed);
    } catch (...) {
      failure = std::current_exception();
    }
    finish(device, frame);
    if (failure) std::rethrow_exception(failure);
    run_later_stages(device, frame, feed);
  }
  complete(frames.back(), feed);
}

/// Leaves a program's outputs in `frame.stored`, and gives back the inputs that were there.
std::vector<Bytes> Session::finish(Device& device, Frame& frame) const {
  if (!uses_device_) return {};
  std::vector<Bytes> inputs = std::exchange(frame.stored, device.finish());
  frame.lap(Frame::kDevice);
  return inputs;
}

void Session::run_later_stages(Device& device, Frame& frame, const Feed& feed) const {
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    collect(frame, stage - 1, feed.output_form, feed.input_form == Form::Tensors);
    prepare(frame, stage, feed);
    start(device, stage, frame);
    finish(device, frame);
  }
}

void Session::start(Device& device, size_t stage, const Frame& frame) const {
  if (stages_.size() > 1 && !device.select(stage)) {
    device.load(single_program(artifacts_, program_parts(artifacts_)[stage]));
  }
  device.start(frame.stored);
}

/// Leaves the inputs of a stage's program in `frame.stored`.
void Session::prepare(Frame& frame, size_t stage, const Feed& feed) const {
  const Architecture& arch = artifacts_.arch;
  const Stage& own = stages_[stage];
  frame.start_lap();
  if (feed.input_form == Form::Tensors) {
    const std::vector<TensorType>& types = artifacts_.metadata->inputs;
    if (stage == 0 && feed.read) frame.values = name_tensors(types, feed.read(frame.run));
    frame.lap(Frame::kPack);
    plans_->gaps[stage].compute(frame.values);
    frame.lap(stage == 0 ? Frame::kHostBefore : Frame::kHostBetween);
    frame.stored = plans_->gaps[stage].pack(frame.values, frame.overflows);
    const auto is_infinite = [](const auto& entry) { return std::isinf(entry.second.worst); };
    if (feed.read && std::ranges::any_of(frame.overflows, is_infinite)) {
      refuse_infinite_inputs(types, feed.tensors != nullptr ? *feed.tensors : feed.read(frame.run));
    }
  } else {
    for (size_t i = own.first_input; i < own.first_input + own.inputs; ++i) {
      const int64_t size = artifacts_.inputs[i].size * arch.array_size;
      const auto vectors = std::span((*feed.vectors)[i]).subspan(frame.run * size, size);
      frame.stored.push_back(arch.format().store(vectors));
    }
    if (feed.output_form == Form::Tensors) unpack_ports(own.ports.inputs, frame.stored, arch, frame.values);
  }
  frame.lap(Frame::kPack);
}

/// Takes the outputs of a stage's program from `frame.stored`.
void Session::collect(Frame& frame, size_t stage, Form output_form, bool needs_tensors) const {
  const Architecture& arch = artifacts_.arch;
  frame.start_lap();
  const std::vector<Bytes> stored = std::exchange(frame.stored, {});
  if (output_form == Form::Vectors) {
    for (const Bytes& bytes : stored) frame.output_vectors.push_back(arch.format().load(bytes));
  }
  if (needs_tensors) plans_->gaps[stage + 1].unpack(stored, frame.values);
  frame.lap(Frame::kUnpack);
}

void Session::complete(Frame& frame, const Feed& feed) const {
  collect(frame, stages_.size() - 1, feed.output_form, feed.output_form == Form::Tensors);
  NamedTensors values = std::exchange(frame.values, {});
  if (feed.output_form == Form::Vectors) return feed.take(frame.run, std::move(frame.output_vectors));
  plans_->gaps.back().compute(values);
  frame.lap(Frame::kHostAfter);
  const std::vector<TensorType>& types = artifacts_.metadata->outputs;
  std::map<std::string_view, int> uses;
  for (const TensorType& type : types) ++uses[type.name];
  for (const TensorType& type : types) {
    Tensor& value = values.at(type.name);
    frame.output_tensors.push_back(conform(--uses[type.name] > 0 ? Tensor(value) : std::move(value), type));
  }
  frame.lap(Frame::kUnpack);
  if (feed.take) feed.take(frame.run, std::move(frame.output_tensors));
}

void Session::report_on(std::span<const Frame> frames, Form input_form, Form output_form) {
  step_times_.clear();
  for (const char* name : Frame::kStepNames) step_times_.push_back({name});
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
