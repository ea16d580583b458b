#include "arch/artifacts/metadata_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "arch/artifacts/picture_record.h"
#include "arch/boards.h"
#include "graph/element_storage.h"
#include "graph/run_time_sizes.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kLargestCount = int64_t{1} << 53;
constexpr int64_t kLargestTensorElements = int64_t{1} << 32;
constexpr int kLargestInt = std::numeric_limits<int>::max();
constexpr std::string_view kItemPerLine = ",\n    ";

std::string print_type(const TensorType& type) {
  return fmt::format(R"({{"name": {}, "element": "{}", "shape": {}}})", json_quote(type.name), to_string(type.element),
                     to_string(type.shape));
}

std::string print_port(const Port& port) {
  const auto whole = [](int number) { return std::to_string(number); };
  const std::string digits = port.digits == 0 ? ""
                                              : fmt::format(R"(, "digits": {}, "zero_points": {})", port.digits,
                                                            json_array(port.zero_points, whole));
  return fmt::format(R"({{"name": {}, "shape": {}, "channel_axis": {}, "base": {}, "scales": {}{}}})",
                     json_quote(port.name), to_string(port.shape), port.channel_axis, port.base,
                     json_array(port.scales, [](float scale) { return fmt::format("{:.9g}", scale); }), digits);
}

std::string print_step(const RunStep& step) {
  if (const auto* host = std::get_if<HostStep>(&step)) {
    return fmt::format(R"({{"kind": "host", "operators": {}, "macs": {}, "estimated_seconds": {}, "graph": {}}})",
                       json_quote(host->operators), host->macs, host->estimated_seconds, json_quote(host->graph_json));
  }
  const auto& program = std::get<ProgramStep>(step);
  return fmt::format(
      R"({{"kind": "program", "first_instruction": {}, "instructions": {}, "inputs": {}, "outputs": {}}})",
      program.first_instruction, program.instructions, json_array(program.inputs, print_port),
      json_array(program.outputs, print_port));
}

std::string print_layer(const LayerInfo& layer) {
  return fmt::format(R"({{"name": {}, "operators": {}, "macs": {}, "estimated_cycles": {}, "local_vectors": {}, )"
                     R"("dram0_vectors": {}{}}})",
                     json_quote(layer.name), json_quote(layer.operators), layer.macs, layer.estimated_cycles,
                     layer.local_vectors, layer.dram0_vectors,
                     layer.kind.empty() ? "" : ", \"kind\": " + json_quote(layer.kind));
}

/// There can be a million, so they share one string and not a JSON value each: "0:12 1:3 0:4 ".
std::string print_ranges(const std::vector<LayerRange>& ranges) {
  std::string text;
  for (const LayerRange& range : ranges) {
    text.append(std::to_string(range.layer)).append(1, ':').append(std::to_string(range.count)).append(1, ' ');
  }
  return text;
}

std::vector<LayerRange> ranges_from_json(const JsonValue& value) {
  const std::string text = value.text();
  const char* next = text.data();
  const char* const end = next + text.size();
  const auto number_before = [&](char terminator) {
    int32_t number = 0;
    const auto [stop, error] = std::from_chars(next, end, number);
    if (error != std::errc() || stop == end || *stop != terminator) value.reject("is damaged; compile the model again");
    next = stop + 1;
    return number;
  };
  std::vector<LayerRange> ranges;
  while (next != end) ranges.push_back({number_before(':'), number_before(' ')});
  return ranges;
}

template <typename Read>
auto list_from_json(const JsonValue& list, Read read) {
  std::vector<decltype(read(list))> results;
  for (const JsonValue& item : list.items()) results.push_back(read(item));
  return results;
}

int64_t count_from_json(const JsonValue& value) { return value.integer(0, kLargestCount); }

Shape shape_from_json(const JsonValue& value, int64_t least_size = 0) {
  Shape shape = list_from_json(value, [&](const JsonValue& size) { return size.integer(least_size, kLargestCount); });
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(std::max<int64_t>(size, 1));
  if (elements > kLargestTensorElements) {
    value.reject(fmt::format("has more than the {} elements that a tensor may", with_commas(kLargestTensorElements)));
  }
  return shape;
}

template <int64_t LeastSize>
TensorType type_from_json(const JsonValue& value) {
  const std::string element = value["element"].text();
  for (const ElementStorage& known : kElementStorages) {
    if (to_string(known.type) == element)
      return {value["name"].text(), known.type, shape_from_json(value["shape"], LeastSize)};
  }
  value["element"].reject(fmt::format("is \"{}\", which is no element type", printable(element)));
}

float scale_from_json(const JsonValue& value) {
  const double scale = value.real();
  constexpr double kLargest = std::numeric_limits<float>::max();
  // The largest float grows a little when it is printed.
  if (std::abs(scale) > kLargest * (1 + 1e-8)) value.reject("is too large for a scale");
  return static_cast<float>(std::clamp(scale, -kLargest, kLargest));
}

Port port_from_json(const JsonValue& value) {
  Port port{value["name"].text(), shape_from_json(value["shape"]),
            static_cast<int>(value["channel_axis"].integer(0, kLargestInt)), count_from_json(value["base"]),
            list_from_json(value["scales"], scale_from_json)};
  if (!value.has("digits")) return port;
  port.digits = static_cast<int>(value["digits"].integer(1, 2));
  port.zero_points = list_from_json(
      value["zero_points"], [](const JsonValue& point) { return static_cast<int>(point.integer(INT8_MIN, INT8_MAX)); });
  return port;
}

/// Version 1 had one program at most, and told nothing about a host step but its graph.
RunStep step_from_json(const JsonValue& value, int64_t version) {
  const std::string kind = value["kind"].text();
  if (kind == "host") {
    if (version == 1) return HostStep{value["graph"].text()};
    return HostStep{value["graph"].text(), value["operators"].text(), count_from_json(value["macs"]),
                    value["estimated_seconds"].real()};
  }
  if (kind != "program") value["kind"].reject(R"(must be "host" or "program")");
  ProgramStep step{list_from_json(value["inputs"], port_from_json), list_from_json(value["outputs"], port_from_json)};
  if (version == 1) return step;
  step.first_instruction = count_from_json(value["first_instruction"]);
  step.instructions = count_from_json(value["instructions"]);
  return step;
}

LayerInfo layer_from_json(const JsonValue& value) {
  return {value["name"].text(),
          value["operators"].text(),
          count_from_json(value["macs"]),
          count_from_json(value["estimated_cycles"]),
          count_from_json(value["local_vectors"]),
          count_from_json(value["dram0_vectors"]),
          value.has("kind") ? value["kind"].text() : ""};
}

std::string print_board(const Bus& bus) {
  if (bus.board == nullptr) return "";
  return fmt::format("\n  \"board\": {},\n  \"clock_mhz\": {},", json_quote(bus.board->name), bus.clock_mhz);
}

}  // namespace

std::string print_metadata(const MetadataFile& file) {
  const Metadata& metadata = file.metadata;
  std::vector<std::string> checksums;
  checksums.reserve(file.checksums.size());
  for (const auto& [role, sum] : file.checksums) checksums.push_back(fmt::format("{}: {}", json_quote(role), sum));
  const std::string source = file.source.empty() ? "" : fmt::format("\n  \"source\": {},", json_quote(file.source));
  return fmt::format(
      R"({{
  "version": {},{}
  "checksums": {{{}}},
  "axi_width_bits": {},
  "dram_latency_cycles": {},{}
  "macs": {},
  "estimated_cycles": {},
  "dram0_vectors": {},
  "dram1_vectors": {},
  "inputs": {},
  "outputs": {},
  "steps": {},
  "layers": {},
  "ranges": "{}"
}}
)",
      kMetadataVersion, source, join(checksums, ", "), metadata.bus.axi_width_bits, metadata.bus.dram_latency_cycles,
      print_board(metadata.bus) + print_picture_record(metadata), metadata.macs, metadata.estimated_cycles,
      metadata.dram0_vectors, metadata.dram1_vectors, json_array(metadata.inputs, print_type, kItemPerLine),
      json_array(metadata.outputs, print_type, kItemPerLine), json_array(metadata.steps, print_step, kItemPerLine),
      json_array(metadata.layers, print_layer, kItemPerLine), print_ranges(metadata.ranges));
}

MetadataFile parse_metadata(std::string_view text, const std::string& origin) {
  const JsonValue root = JsonValue::parse(text, origin);
  const int64_t version = root["version"].integer(1, kLargestInt);
  if (version > kMetadataVersion) {
    refuse("{} has format version {}, and this Systola reads up to version {}; update it, or compile the model again",
           origin, version, kMetadataVersion);
  }

  MetadataFile file;
  if (root.has("source")) file.source = root["source"].text();
  const JsonValue checksums = root["checksums"];
  for (const std::string& role : checksums.keys()) {
    file.checksums[role] = checksums[role].integer(0, std::numeric_limits<uint32_t>::max());
  }
  Metadata& metadata = file.metadata;
  metadata.bus.axi_width_bits = static_cast<int>(root["axi_width_bits"].integer(0, kLargestInt));
  metadata.bus.dram_latency_cycles = static_cast<int>(root["dram_latency_cycles"].integer(0, kLargestInt));
  if (root.has("board")) {
    metadata.bus.board = &find_board_memory(root["board"].text());
    metadata.bus.clock_mhz = root["clock_mhz"].real();
  }
  metadata.macs = count_from_json(root["macs"]);
  metadata.estimated_cycles = count_from_json(root["estimated_cycles"]);
  metadata.dram0_vectors = count_from_json(root["dram0_vectors"]);
  metadata.dram1_vectors = count_from_json(root["dram1_vectors"]);
  metadata.inputs = list_from_json(root["inputs"], type_from_json<0>);
  metadata.outputs = list_from_json(root["outputs"], type_from_json<kRunTimeSize>);
  metadata.steps = list_from_json(root["steps"], [&](const JsonValue& step) { return step_from_json(step, version); });
  metadata.layers = list_from_json(root["layers"], layer_from_json);
  metadata.ranges = ranges_from_json(root["ranges"]);
  parse_picture_record(root, metadata);
  return file;
}

}  // namespace systola
