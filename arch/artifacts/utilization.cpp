#include "arch/artifacts/utilization.h"

#include <algorithm>

#include "arch/isa/encoding.h"
#include "arch/layer_map.h"

namespace systola {

MadeProducts count_made_products(const Artifacts& artifacts) {
  const int64_t array_size = artifacts.arch.array_size;
  const Program program = decode_program(artifacts.program, artifacts.arch);
  const LayerMap layers(artifacts.metadata);
  MadeProducts made{.by_layer = std::vector<int64_t>(layers.layer_count())};
  for (int64_t index = 0; index < std::ssize(program); ++index) {
    const Instruction& instruction = program[index];
    if (instruction.opcode != Opcode::MatMul || instruction.has(kMatMulZeros)) continue;
    const int64_t products = instruction.count * array_size * array_size;
    made.total += products;
    if (const int layer = layers.layer_of(index); layer != LayerMap::kNoLayer) made.by_layer[layer] += products;
  }
  return made;
}

double utilization(int64_t macs, int64_t made_products, int64_t cycles, int array_size) {
  if (cycles == 0) return 0;
  return static_cast<double>(std::min(macs, made_products)) / static_cast<double>(cycles) / (array_size * array_size);
}

}  // namespace systola
