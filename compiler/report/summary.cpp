#include "compiler/report/summary.h"

#include <algorithm>

#include "arch/artifacts/programs.h"
#include "arch/artifacts/utilization.h"
#include "arch/boards.h"
#include "arch/bus.h"
#include "arch/target.h"
#include "support/error.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string percent(double part, double whole) { return whole == 0 ? "-" : fmt::format("{:.1f}%", 100 * part / whole); }

std::string print_utilization(int64_t macs, int64_t made_products, int64_t cycles, const Architecture& arch) {
  return cycles == 0 ? "-" : percent(utilization(macs, made_products, cycles, peak_products(arch)), 1);
}

std::string memory_use(int64_t vectors, Memory memory, const Architecture& arch) {
  return fmt::format("{} of {} vectors ({}), {} bytes", with_commas(vectors), with_commas(arch.depth(memory)),
                     percent(static_cast<double>(vectors), static_cast<double>(arch.depth(memory))),
                     with_commas(vectors * arch.vector_bytes()));
}

void add_tensors(Rows& rows, const char* role, const std::vector<TensorType>& types) {
  for (const TensorType& type : types) {
    rows.push_back(
        {role, fmt::format("{} {} {}", printable(type.name, 60), to_string(type.element), to_string(type.shape))});
  }
}

/// A model of many programs repeats itself, so only its first steps are listed.
void add_steps(Rows& rows, const Metadata& metadata) {
  constexpr size_t kMostListed = 24;
  double seconds = 0;
  for (size_t index = 0; index < metadata.steps.size(); ++index) {
    const auto* host = std::get_if<HostStep>(&metadata.steps[index]);
    if (host != nullptr) seconds += host->estimated_seconds;
    if (index >= kMostListed || (metadata.steps.size() == 1 && host == nullptr)) continue;
    rows.push_back({fmt::format("Step {}", index + 1),
                    host != nullptr ? fmt::format("host: {} (an estimated {:.3f} ms)", printable(host->operators, 100),
                                                  1e3 * host->estimated_seconds)
                                    : "array: " + counted(std::get<ProgramStep>(metadata.steps[index]).instructions,
                                                          "instruction")});
  }
  if (metadata.steps.size() > kMostListed) {
    rows.push_back({"", fmt::format("and {}, which `systola profile` lists",
                                    counted(std::ssize(metadata.steps) - int64_t{kMostListed}, "more step"))});
  }
  const bool is_zynq_7000 = metadata.bus.board != nullptr && metadata.bus.board->family == ZynqFamily::Zynq7000;
  rows.push_back({"On the host", std::ssize(metadata.steps) == metadata.program_count()
                                     ? "nothing"
                                     : fmt::format("an estimated {:.3f} ms on one Cortex-{}, with {}", 1e3 * seconds,
                                                   is_zynq_7000 ? "A9" : "A53",
                                                   counted(metadata.host_macs(), "multiply-accumulate"))});
}

void add_speed(Rows& rows, const Artifacts& artifacts, double clock_mhz) {
  const Metadata& metadata = artifacts.metadata.value();
  rows.push_back({"Estimated cycles",
                  fmt::format("{} with {}", with_commas(metadata.estimated_cycles), describe_bus(metadata.bus))});
  if (metadata.estimated_cycles == 0) return;
  const double seconds = static_cast<double>(metadata.estimated_cycles) / (clock_mhz * 1e6);
  rows.push_back({"Estimated utilization", print_utilization(metadata.macs, count_made_products(artifacts).total,
                                                             metadata.estimated_cycles, artifacts.arch)});
  rows.push_back(
      {"Estimated speed", fmt::format("{:.1f} frames a second ({:.3f} ms each) at {:g} MHz, without host time",
                                      1 / seconds, 1e3 * seconds, clock_mhz)});
}

}  // namespace

std::string print_summary(const Artifacts& artifacts, double clock_mhz) {
  const Metadata& metadata = artifacts.metadata.value();
  const Architecture& arch = artifacts.arch;
  int64_t local_vectors = 0;
  for (const LayerInfo& layer : metadata.layers) local_vectors = std::max(local_vectors, layer.local_vectors);
  const int64_t program_bytes = std::ssize(artifacts.program);

  Rows rows = {{"Model", artifacts.name},
               {"Architecture",
                fmt::format("{0}x{0}, {1}, {2}", arch.array_size, arch.format().name, Target(arch).family_name())}};
  add_tensors(rows, "Input", metadata.inputs);
  add_tensors(rows, "Output", metadata.outputs);
  rows.push_back({"Layers", with_commas(std::ssize(metadata.layers))});
  rows.push_back({"Multiply-accumulates", with_commas(metadata.macs)});
  rows.push_back(
      {"Program", fmt::format("{}, {} bytes", counted(program_bytes / instruction_size_bytes(arch), "instruction"),
                              with_commas(program_bytes))});
  rows.push_back({"DRAM0 memory (activations)", memory_use(metadata.dram0_vectors, Memory::Dram0, arch)});
  rows.push_back({"DRAM1 memory (constants)", memory_use(metadata.dram1_vectors, Memory::Dram1, arch)});
  rows.push_back({"Local memory (activations)", memory_use(local_vectors, Memory::Local, arch)});
  add_speed(rows, artifacts, clock_mhz);
  add_steps(rows, metadata);
  return print_table(rows, 2);
}

std::string print_layers(const Artifacts& artifacts) {
  Rows rows = {{"Layer", "Operators", "MACs", "Est. cycles", "Est. utilization", "Local vectors", "DRAM0 vectors"}};
  const std::vector<int64_t> made = count_made_products(artifacts).by_layer;
  for (size_t index = 0; index < made.size(); ++index) {
    const LayerInfo& layer = artifacts.metadata.value().layers[index];
    rows.push_back({layer.name, layer.operators, with_commas(layer.macs), with_commas(layer.estimated_cycles),
                    print_utilization(layer.macs, made[index], layer.estimated_cycles, artifacts.arch),
                    with_commas(layer.local_vectors), with_commas(layer.dram0_vectors)});
  }
  return print_table(rows, 2);
}

}  // namespace systola
