#include "runtime/selftest/known_answers.h"

#include <algorithm>
#include <iterator>

#include "arch/access.h"
#include "arch/int8/encoding.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "runtime/loader/driver_encoding.h"
#include "runtime/loader/driver_program.h"

namespace systola {
namespace {

const char* part_of(int8::Unit unit) {
  switch (unit) {
    case int8::Unit::Reader: return spec_of(Unit::Dram0Read).name;
    case int8::Unit::Writer: return spec_of(Unit::Dram0Write).name;
    case int8::Unit::Array: return kArrayPart;
    case int8::Unit::Window: return kWindowPart;
    default: return kDrainPart;
  }
}

}  // namespace

std::vector<std::string> core_parts(const Architecture& arch) {
  const bool is_int8 = Target(arch).has(Capability::Digits);
  std::vector<std::string> parts;
  for (const UnitSpec& unit : unit_table()) {
    if (!is_int8 || unit.uses_dram()) parts.emplace_back(unit.name);
  }
  if (is_int8) parts.insert(parts.end(), {kArrayPart, kWindowPart, kDrainPart, spec_of(Unit::Decoder).name});
  parts.insert(parts.end(), {kLocalMemoryPart, kAccumulatorsPart});
  return parts;
}

std::vector<std::string> KnownAnswer::parts_used() const {
  std::vector<std::string> parts;
  for (const Instruction& instruction : program) {
    parts.emplace_back(spec_of(unit_of(instruction)).name);
    for (const Access& access : Accesses(instruction)) {
      if (access.memory == Memory::Accumulator) parts.emplace_back(kAccumulatorsPart);
    }
  }
  for (const int8::Instruction& instruction : int8_program)
    parts.emplace_back(part_of(int8::unit_of(instruction).value()));
  return parts;
}

bool KnownAnswer::fits(const Architecture& arch) const {
  const int64_t dram0_vectors = std::max(std::ssize(input), std::ssize(expected)) / arch.array_size;
  if (!int8_program.empty()) return dram0_vectors + kProbeVectors <= arch.dram0_depth;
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
          .program = int8_program.empty() ? encode_for_driver(program, arch) : int8::encode_program(int8_program),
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
  std::ranges::move(Target(arch).has(Capability::Digits) ? int8_answers(arch) : arithmetic_answers(arch),
                    std::back_inserter(answers));
  return answers;
}

}  // namespace systola
