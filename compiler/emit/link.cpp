#include "compiler/emit/link.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "arch/access.h"
#include "arch/artifacts/programs.h"
#include "arch/int8/encoding.h"
#include "arch/isa/encoding.h"
#include "support/error.h"

namespace systola {
namespace {

class Linker {
 public:
  explicit Linker(const Target& target) : target_(target), model_{.arch = target, .constants = {{}}} {
    metadata_.bus = target.bus;
  }

  void add(HostStep step) { metadata_.steps.emplace_back(std::move(step)); }

  void add(Artifacts program) {
    if (program.load_consts_to_local && metadata_.program_count() > 0) {
      refuse(
          "host operators cut this model into several programs, which cannot all keep their constants in local "
          "memory; use --strategy local-vars");
    }
    model_.load_consts_to_local = program.load_consts_to_local;
    relocate(program.program, place(std::move(program.constants.at(0).bytes)));

    Metadata& own = program.metadata.value();
    const int64_t instruction_bytes = instruction_size_bytes(target_);
    ProgramStep& step = std::get<ProgramStep>(metadata_.steps.emplace_back(std::move(own.steps.at(0))));
    step.first_instruction = std::ssize(model_.program) / instruction_bytes;
    step.instructions = std::ssize(program.program) / instruction_bytes;
    llvm::append_range(model_.program, program.program);
    llvm::append_range(model_.inputs, program.inputs);
    llvm::append_range(model_.outputs, program.outputs);

    for (LayerRange& range : own.ranges) range.layer += static_cast<int32_t>(metadata_.layers.size());
    llvm::append_range(metadata_.ranges, own.ranges);
    llvm::append_range(metadata_.layers, own.layers);
    metadata_.macs += own.macs;
    metadata_.estimated_cycles += own.estimated_cycles;
    metadata_.dram0_vectors = std::max(metadata_.dram0_vectors, own.dram0_vectors);
  }

  Artifacts finish() {
    // Tensil's C driver wants exactly one constants entry, and not an empty one.
    if (constants().empty()) constants().resize(target_.vector_bytes());
    metadata_.dram1_vectors = std::ssize(constants()) / target_.vector_bytes();
    model_.metadata = std::move(metadata_);
    return std::move(model_);
  }

 private:
  Bytes& constants() { return model_.constants.front().bytes; }

  /// Gives the DRAM1 address of the first vector.
  int64_t place(Bytes bytes) {
    const auto same = llvm::find_if(placed_, [&](std::pair<size_t, size_t> range) {
      return std::ranges::equal(std::span(constants()).subspan(range.first, range.second), bytes);
    });
    if (same != placed_.end()) return static_cast<int64_t>(same->first) / target_.vector_bytes();
    const int64_t base = std::ssize(constants()) / target_.vector_bytes();
    placed_.emplace_back(constants().size(), bytes.size());
    if (base == 0) {
      constants() = std::move(bytes);
    } else {
      llvm::append_range(constants(), bytes);
    }
    if (std::ssize(constants()) / target_.vector_bytes() > target_.dram1_depth) {
      refuse("the model's weights need more than the {} vectors of DRAM1. Raise dram1_depth, or use a smaller model",
             target_.dram1_depth);
    }
    return base;
  }

  void relocate(Bytes& encoded, int64_t base) const {
    if (base == 0) return;
    if (target_.has(Capability::Digits)) {
      int8::Program program = int8::decode_program(encoded);
      for (int8::Instruction& instruction : program) {
        if (instruction.opcode == int8::Opcode::Load && instruction.target == 1) instruction.number += base;
      }
      encoded = int8::encode_program(program);
      return;
    }
    Program program = decode_program(encoded, target_);
    for (Instruction& instruction : program) {
      const Unit unit = unit_of(instruction);
      if (unit == Unit::Dram1Read || unit == Unit::Dram1Write) instruction.second.address += base;
    }
    encoded = encode_program(program, target_);
  }

  const Target& target_;
  Artifacts model_;
  Metadata metadata_;
  std::vector<std::pair<size_t, size_t>> placed_;  ///< the start and the length of each program's constants, in bytes
};

}  // namespace

Artifacts link(std::vector<LinkedStep> steps, const Target& target) {
  Linker linker(target);
  for (LinkedStep& step : steps) std::visit([&](auto& kind) { linker.add(std::move(kind)); }, step);
  return linker.finish();
}

}  // namespace systola
