#include "arch/artifacts/utilization.h"

#include <algorithm>

#include "arch/artifacts/for_each_instruction.h"
#include "arch/layer_map.h"
#include "arch/target.h"

namespace systola {
namespace {

int64_t products_of(const Instruction& instruction, int64_t lanes) {
  const bool multiplies = instruction.opcode == Opcode::MatMul && !instruction.has(kMatMulZeros);
  return multiplies ? instruction.count * lanes * lanes : 0;
}

int64_t products_of(const int8::Instruction& instruction, int64_t lanes) {
  if (instruction.reads_zeros) return 0;
  if (instruction.opcode == int8::Opcode::Filter) return instruction.vectors() * instruction.taps * lanes;
  return instruction.opcode == int8::Opcode::MatMul ? instruction.vectors() * lanes * lanes : 0;
}

}  // namespace

MadeProducts count_made_products(const Artifacts& artifacts) {
  const LayerMap layers(artifacts.metadata);
  MadeProducts made{.by_layer = std::vector<int64_t>(layers.layer_count())};
  for_each_instruction(artifacts, [&](int64_t index, const auto& instruction) {
    const int64_t products = products_of(instruction, artifacts.arch.array_size);
    if (products == 0) return;
    made.total += products;
    if (const int layer = layers.layer_of(index); layer != LayerMap::kNoLayer) made.by_layer[layer] += products;
  });
  return made;
}

int64_t peak_products(const Architecture& arch) {
  const int64_t lanes = arch.array_size;
  return lanes * (lanes + (Target(arch).has(Capability::WindowEngine) ? int8::kFilterTaps : 0));
}

double utilization(int64_t macs, int64_t made_products, int64_t cycles, int64_t peak) {
  if (cycles == 0) return 0;
  const auto served = static_cast<double>(std::min(macs, made_products));
  return std::min(1.0, served / static_cast<double>(cycles) / static_cast<double>(peak));
}

}  // namespace systola
