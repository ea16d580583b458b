#include "arch/artifacts/validate_artifacts.h"

#include <algorithm>

#include "arch/architecture_file.h"
#include "arch/artifacts/port_layout.h"
#include "arch/artifacts/programs.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

void check_not_empty(const std::vector<Region>& regions) {
  for (const Region& region : regions) {
    if (region.size <= 0) refuse("\"{}\" has no vectors. Compile the model again", printable(region.name));
  }
}

void check_inputs_apart(std::vector<Region> inputs) {
  std::ranges::sort(inputs, {}, &Region::base);
  const auto first = std::ranges::adjacent_find(inputs, [](auto& a, auto& b) { return a.base + a.size > b.base; });
  if (first == inputs.end()) return;
  refuse(R"(inputs "{}" and "{}" overlap in DRAM0. Compile the model again)", printable(first[0].name),
         printable(first[1].name));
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
    const bool has_digits = (port.digits != 0) == (arch.data_type == DataType::Int8) &&
                            (port.zero_points.empty() || std::ssize(port.zero_points) == layout.blocks);
    expect(has_axis && has_scales && has_digits && port.base == regions[i].base && layout.vectors() == regions[i].size,
           fmt::format("the port \"{}\"", printable(port.name)));
  }
}

void check_metadata(const Metadata& metadata, const Artifacts& artifacts) {
  validate_bus(metadata.bus);
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  auto part = parts.begin();
  for (const RunStep& step : metadata.steps) {
    const auto* program = std::get_if<ProgramStep>(&step);
    if (program == nullptr) continue;
    check_ports(program->inputs, part->inputs, artifacts.arch);
    check_ports(program->outputs, part->outputs, artifacts.arch);
    ++part;
  }
  expect(metadata.program_count() > 0 || artifacts.outputs.empty(), "its steps");

  const int64_t instruction_count = std::ssize(artifacts.program) / instruction_size_bytes(artifacts.arch);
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
  if (artifacts.load_consts_to_local && artifacts.arch.data_type == DataType::Int8) {
    refuse("it has load_consts_to_local, but an 8-bit core's programs load their own constants. Compile it again");
  }
  check_not_empty(artifacts.inputs);
  check_not_empty(artifacts.outputs);
  for (const ProgramPart& part : program_parts(artifacts)) check_inputs_apart(part.inputs);
  if (artifacts.metadata) check_metadata(*artifacts.metadata, artifacts);
}

}  // namespace systola
