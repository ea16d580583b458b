#include "compiler/verify/layer_emulator.h"

#include <algorithm>

#include "runtime/port.h"

namespace systola {

LayerEmulator::LayerEmulator(const MachineNetwork& network, const Target& target, Strategy strategy)
    : network_(network), target_(target), schedule_(schedule_in_order(network, target, strategy)), machine_(target) {
  machine_.dram(Memory::Dram1).write(0, schedule_.constants);
  if (!preloads_constants(strategy)) return;
  Assembler preload(target_);
  preload.move(Flow::Dram1ToLocal, {}, {}, std::ssize(schedule_.constants) / target_.vector_bytes());
  for (const Instruction& instruction : preload.finish().program) machine_.execute(instruction);
}

std::vector<Tensor> LayerEmulator::run(const std::vector<Tensor>& inputs, const Observer& observer) {
  const NumberFormat& format = target_.types.activation;
  SparseMemory& ports = machine_.dram(Memory::Dram0);
  const auto first_byte = [&](BufferId id) { return schedule_.placement.homes[id].base * target_.vector_bytes(); };
  for (size_t i = 0; i < network_.inputs.size(); ++i) {
    const BoundPort& input = network_.inputs[i];
    ports.write(first_byte(input.buffer), format.store(pack_port(inputs.at(i), input.port, target_)));
    if (observer) observer({.buffer = input.buffer, .values = read_buffer(input.buffer)});
  }

  const Listing& listing = schedule_.listing;
  size_t next = 0;
  for (int layer = 0; layer < std::ssize(network_.layers); ++layer) {
    int64_t saturated = 0;
    while (next < listing.size() && listing.layers[next] == layer)
      saturated += machine_.execute(listing.program[next++]);
    for (const Action& action : network_.layers[layer].actions) {
      const auto* store = std::get_if<action::Store>(&action);
      const bool is_first = store != nullptr && !(store->drain && store->drain->maximum);
      if (is_first && observer) observer({layer, store->buffer, read_buffer(store->buffer), saturated});
    }
  }

  std::vector<Tensor> outputs;
  for (const BoundPort& output : network_.outputs) {
    const int64_t size = network_.buffers[output.buffer].vectors() * target_.vector_bytes();
    outputs.push_back(unpack_port(format.load(ports.read(first_byte(output.buffer), size)), output.port, target_));
  }
  return outputs;
}

std::vector<Scalar> LayerEmulator::read_buffer(BufferId buffer) const {
  const Buffer& shape = network_.buffers[buffer];
  const Home& home = schedule_.placement.homes[buffer];
  const int64_t lanes = target_.array_size;
  const std::vector<int64_t> held = machine_.read(home.memory, home.base, shape.vectors());
  std::vector<Scalar> values;
  values.reserve(held.size());
  for (int block = 0; block < shape.blocks; ++block) {
    for (int pixel = 0; pixel < shape.pixels; ++pixel) {
      const auto first = held.begin() + (home.address(block, pixel) - home.base) * lanes;
      values.insert(values.end(), first, first + lanes);
    }
  }
  return values;
}

}  // namespace systola
