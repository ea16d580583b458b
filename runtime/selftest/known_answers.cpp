#include "runtime/selftest/known_answers.h"

#include <algorithm>
#include <iterator>

#include "arch/access.h"
#include "arch/isa/encoding.h"
#include "runtime/loader/driver_program.h"

namespace systola {

bool KnownAnswer::fits(const Architecture& arch) const {
  const auto is_within = [&](const Access& access) {
    const int reserved = access.memory == Memory::Dram0 ? kProbeVectors : (access.memory == Memory::Local ? 1 : 0);
    return access.last() + reserved < arch.depth(access.memory);
  };
  return std::ranges::all_of(program,
                             [&](const Instruction& next) { return std::ranges::all_of(Accesses(next), is_within); });
}

Artifacts KnownAnswer::model(const Architecture& arch) const {
  return {.name = task,
          .arch = arch,
          .program = encode_program(program, arch),
          .constants = {{0, arch.format().store(constants)}},
          .inputs = {{"input", 0, std::ssize(input) / arch.array_size}},
          .outputs = {{"answer", 0, std::ssize(expected) / arch.array_size}}};
}

std::vector<Scalar> Noise::vectors(int64_t count, int bits) {
  std::vector<Scalar> scalars(static_cast<size_t>(count) * lanes_);
  std::ranges::generate(scalars, [&] { return number(bits); });
  return scalars;
}

std::vector<KnownAnswer> known_answers(const Architecture& arch) {
  std::vector<KnownAnswer> answers = movement_answers(arch);
  std::ranges::move(arithmetic_answers(arch), std::back_inserter(answers));
  return answers;
}

}  // namespace systola
