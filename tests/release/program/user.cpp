// Uses the public interface of release 0.1.0, and prints what it finds: user MODEL.onnx MODEL.tmodel PICTURE FOLDER
//
// It includes only the headers that the manual names, and relies on what they include. Do not adapt it to a change of
// the library: a user's program would break in the same place.

#include <algorithm>
#include <iostream>

#include "arch/artifact_files.h"
#include "compiler/compile.h"
#include "explore/search.h"
#include "rtl/generator.h"
#include "runtime/session.h"
#include "runtime/tensor_files.h"
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/zynq_device.h"
#include "sim/emulator.h"
#include "sim/rtl_device.h"

namespace {

using namespace systola;

/// A device with the three members that the release asks for, and no more.
class CountingDevice : public Device {
 public:
  void load(const Artifacts& artifacts) override { emulator_.load(artifacts); }
  void start(const std::vector<Bytes>& inputs) override { emulator_.start(inputs); }
  std::vector<Bytes> finish() override {
    ++runs;
    return emulator_.finish();
  }

  int runs = 0;

 private:
  Emulator emulator_;
};

/// A system with no DMA at the address and no memory to give.
class AbsentRegisters : public Registers {
 public:
  uint32_t read(uint32_t /*offset_bytes*/) override { return 0; }
  void write(uint32_t /*offset_bytes*/, uint32_t /*value*/) override {}
};

class AbsentMemory : public ContiguousMemory {
 public:
  std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) override { refuse("no room for {} bytes", size_bytes); }
};

int64_t class_of(const std::vector<Tensor>& outputs) {
  const std::vector<float>& scores = outputs.front().floats;
  return std::ranges::max_element(scores) - scores.begin();
}

template <typename Action>
const char* outcome_of(Action action) {
  try {
    action();
  } catch (const UserError&) {
    return "refused";
  }
  return "accepted";
}

void run_stored(const Artifacts& model, const std::vector<Tensor>& inputs) {
  CountingDevice device;
  Session session(model, device);
  std::cout << "stored class: " << class_of(session.run(inputs)) << '\n';
  const Batch raw = session.run_batch(inputs, Form::Vectors);
  std::cout << "raw scalars: " << std::get<std::vector<Vectors>>(raw).at(0).size() << '\n';
  session.run_vectors(std::get<std::vector<Vectors>>(zero_inputs(session.artifacts())));
  std::cout << "device runs: " << device.runs << '\n';
  std::cout << "device timed: " << std::ranges::count(session.step_times(), "device", &StepTime::name) << '\n';
  std::cout << "no inputs: " << outcome_of([&] { session.run({}); }) << '\n';

  const Metadata& metadata = model.metadata.value();
  const Port& port = std::get<ProgramStep>(metadata.steps.at(0)).inputs.at(0);
  const Tensor unpacked = unpack_port(pack_port(inputs.at(0), port, model.arch), port, model.arch);
  std::cout << "port: " << to_string(unpacked.shape) << ' ' << to_string(unpacked.element) << '\n';
  std::cout << "macs: " << with_commas(metadata.macs) << '\n';
}

void compile_anew(const char* onnx, const std::vector<Tensor>& inputs, const std::filesystem::path& folder) {
  const Architecture arch{DataType::Fp16Bp8, 8, 1 << 20, 1 << 20, 8192, 2048, 1, 8, 8, 1, 8, 48};
  const CompileOptions options{ImportOptions{}, {Bus{128, 16}, Tune::Systola, Strategy::LocalVars}, true, {inputs}};
  CompileObserver observer;
  observer.graph = [](const Graph& graph) { std::cout << "graph input: " << graph.name(graph.inputs.at(0)) << '\n'; };
  Compilation compilation = compile(onnx, arch, options, observer);
  compilation.artifacts.name = artifact_name(onnx, "mine.tarch");
  const Artifacts model = read_artifacts(write_artifacts(compilation.artifacts, folder));
  std::cout << "written: " << model.name << (model.arch.is_extended() ? " extended " : " stock ")
            << model.arch.format().name << '\n';

  Emulator emulator;
  int64_t products = 0;
  emulator.observe([&](int64_t, const Instruction& instruction, const Machine&) {
    products += instruction.opcode == Opcode::MatMul ? instruction.count : 0;
  });
  std::cout << "compiled class: " << class_of(Session(model, emulator).run(inputs)) << '\n';
  std::cout << "array used: " << (products > 0) << '\n';
}

void describe_hardware(const Artifacts& model) {
  const Board& board = find_board("PYNQ-Z1");
  const RtlOptions options = choose_memories(model.arch, {board.axi_width_bits()}, board);
  const std::vector<RtlFile> files = rtl_files(model.arch, "mine", options);
  std::cout << "top files: " << std::ranges::count(files, top_module_name("mine") + ".v", &RtlFile::name) << '\n';
  std::cout << "fits: " << core_resources(model.arch, options).fits(search_limit(board)) << '\n';

  RtlDeviceOptions simulation;
  simulation.testbench.bus = {128, 16};
  std::cout << "simulated bus: " << RtlDevice(simulation).bus().axi_width_bits << '\n';

  AbsentRegisters registers;
  AbsentMemory memory;
  ZynqDevice device(registers, memory, {0.01});
  std::cout << "absent board: " << outcome_of([&] { device.load(model); }) << '\n';
}

// These take long, or need a board, so they are only linked.
[[maybe_unused]] Search (*const volatile search)(const Graph&, const Board&,
                                                 const SearchOptions&) = search_architectures;
[[maybe_unused]] LinuxHost (*const volatile open_host)(const LinuxOptions&) = open_linux_host;

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const Artifacts model = read_artifacts(argv[2]);
  const InputTensors picture = read_input_tensors({argv[3]}, model.metadata.value().inputs, ImageOptions{});
  run_stored(model, picture.tensors);
  compile_anew(argv[1], picture.tensors, argv[4]);
  describe_hardware(model);
}
