#include "tests/runtime/zynq/board/moving_model.h"

#include <random>

#include "runtime/loader/driver_encoding.h"

namespace systola {
namespace {

constexpr uint32_t kConstantVectors = 20;

Bytes random_vectors(const Architecture& arch, int64_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Scalar> scalars(static_cast<size_t>(count * arch.array_size));
  for (Scalar& scalar : scalars)
    scalar = static_cast<Scalar>(sign_extend(static_cast<int64_t>(random()), arch.format().bits));
  return arch.format().store(scalars);
}

}  // namespace

MovingModel::MovingModel(const Architecture& arch, uint32_t input_vectors, uint32_t seed, bool has_local_constants) {
  Program program;
  for (uint32_t i = 0; i < input_vectors; ++i) {
    const Operand local{kConstantVectors + i % 100};
    program.push_back(data_move(Flow::Dram0ToLocal, local, {i}, 1));
    program.push_back(data_move(Flow::LocalToDram0, local, {2 * input_vectors - 1 - i}, 1));
  }
  if (!has_local_constants) program.push_back(data_move(Flow::Dram1ToLocal, {0}, {0}, kConstantVectors));
  program.push_back(data_move(Flow::LocalToDram0, {0}, {2 * input_vectors}, kConstantVectors));
  program.push_back(data_move(Flow::LocalToDram0, {0}, {0}, 1));

  artifacts.name = "moving";
  artifacts.arch = arch;
  artifacts.program = encode_for_driver(program, arch);
  artifacts.constants = {{0, random_vectors(arch, kConstantVectors, seed)}};
  artifacts.inputs = {{"x", 0, input_vectors}};
  artifacts.outputs = {{"backwards", input_vectors, input_vectors},
                       {"constants", int64_t{2} * input_vectors, kConstantVectors}};
  artifacts.load_consts_to_local = has_local_constants;
}

std::vector<Bytes> MovingModel::inputs(uint32_t seed) const {
  return {random_vectors(artifacts.arch, artifacts.inputs[0].size, seed)};
}

std::vector<Bytes> MovingModel::outputs(uint32_t seed) const {
  const Bytes input = inputs(seed)[0];
  const int vector_bytes = artifacts.arch.vector_bytes();
  Bytes backwards;
  for (auto end = input.end(); end != input.begin(); end -= vector_bytes) {
    backwards.insert(backwards.end(), end - vector_bytes, end);
  }
  return {backwards, artifacts.constants[0].bytes};
}

bool MovingModel::runs_right(Device& device, uint32_t seed) const {
  device.start(inputs(seed));
  return device.finish() == outputs(seed);
}

}  // namespace systola
