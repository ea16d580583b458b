#include "arch/validate_artifacts.h"

#include <algorithm>
#include <array>

#include "arch/access.h"
#include "arch/architecture_file.h"
#include "arch/encoding.h"
#include "arch/error.h"
#include "arch/port_layout.h"
#include "arch/text.h"

namespace systola {
namespace {

constexpr std::array kMemoryNames = {"local memory", "the accumulators", "DRAM0", "DRAM1"};

void check_fits(const std::string& what, int64_t base, int64_t size, Memory memory, const Architecture& arch) {
  if (base >= 0 && base + size <= arch.depth(memory)) return;
  refuse("{} is out of range: it takes vectors {} to {} of {}, whose depth is {}. Compile the model again", what, base,
         base + size - 1, kMemoryNames.at(static_cast<size_t>(memory)), arch.depth(memory));
}

void check_regions(const std::vector<Region>& regions, std::string_view role, const Architecture& arch) {
  for (const Region& region : regions) {
    const std::string what = fmt::format("{} \"{}\"", role, printable(region.name));
    if (region.size <= 0) refuse("{} has no vectors. Compile the model again", what);
    check_fits(what, region.base, region.size, Memory::Dram0, arch);
  }
}

void check_inputs_apart(std::vector<Region> inputs) {
  std::ranges::sort(inputs, {}, &Region::base);
  const auto first = std::ranges::adjacent_find(inputs, [](auto& a, auto& b) { return a.base + a.size > b.base; });
  if (first == inputs.end()) return;
  refuse("inputs \"{}\" and \"{}\" overlap in DRAM0. Compile the model again", printable(first[0].name),
         printable(first[1].name));
}

void check_constants(const Artifacts& artifacts) {
  for (const Constants& block : artifacts.constants) {
    const int64_t size = std::ssize(block.bytes) / artifacts.arch.vector_bytes();
    check_fits("the .tdata", block.base, size, Memory::Dram1, artifacts.arch);
    if (artifacts.load_consts_to_local) check_fits("the .tdata", block.base, size, Memory::Local, artifacts.arch);
  }
}

void check_addresses(const Program& program, const Architecture& arch) {
  for (size_t index = 0; index < program.size(); ++index) {
    for (const Access& access : Accesses(program[index])) {
      if (access.last() < arch.depth(access.memory)) continue;
      check_fits(fmt::format("instruction {}", index), access.first, access.last() - access.first + 1, access.memory,
                 arch);
    }
  }
}

void expect(bool consistent, std::string_view what) {
  if (!consistent) refuse("its .tmeta is damaged in {}. Compile the model again", what);
}

void check_ports(const std::vector<Port>& ports, const std::vector<Region>& regions, const Architecture& arch) {
  expect(ports.size() == regions.size(), "the number of ports");
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const PortLayout layout(port, arch.array_size);
    const bool has_axis = port.channel_axis < std::max<int64_t>(std::ssize(port.shape), 1);
    const bool has_scales = port.scales.empty() || (std::ssize(port.scales) == layout.channels &&
                                                    std::ranges::find(port.scales, 0.0F) == port.scales.end());
    expect(has_axis && has_scales && port.base == regions[i].base && layout.vectors() == regions[i].size,
           fmt::format("the port \"{}\"", printable(port.name)));
  }
}

void check_metadata(const Metadata& metadata, const Artifacts& artifacts, int64_t instruction_count) {
  validate_bus(metadata.bus);
  int programs = 0;
  for (const RunStep& step : metadata.steps) {
    const auto* program = std::get_if<ProgramStep>(&step);
    if (program == nullptr) continue;
    ++programs;
    check_ports(program->inputs, artifacts.inputs, artifacts.arch);
    check_ports(program->outputs, artifacts.outputs, artifacts.arch);
  }
  expect(programs == 1 || (programs == 0 && artifacts.outputs.empty()), "its steps");

  int64_t covered = 0;
  for (const LayerRange& range : metadata.ranges) {
    expect(range.layer >= 0 && range.layer < std::ssize(metadata.layers) && range.count >= 0, "its ranges");
    covered += range.count;
  }
  expect(metadata.ranges.empty() || covered == instruction_count, "its ranges");
  expect(metadata.dram0_vectors <= artifacts.arch.dram0_depth && metadata.dram1_vectors <= artifacts.arch.dram1_depth,
         "its use of DRAM");
}

}  // namespace

void validate_artifacts(const Artifacts& artifacts) {
  validate_architecture(artifacts.arch);
  check_regions(artifacts.inputs, "input", artifacts.arch);
  check_regions(artifacts.outputs, "output", artifacts.arch);
  check_inputs_apart(artifacts.inputs);
  check_constants(artifacts);
  const Program program = decode_program(artifacts.program, artifacts.arch);
  check_addresses(program, artifacts.arch);
  if (artifacts.metadata) check_metadata(*artifacts.metadata, artifacts, std::ssize(program));
}

}  // namespace systola
