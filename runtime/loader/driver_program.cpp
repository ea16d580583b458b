#include "runtime/loader/driver_program.h"

#include <numeric>

#include "arch/access.h"
#include "arch/artifacts/programs.h"
#include "arch/int8/access.h"
#include "arch/int8/check.h"
#include "arch/isa/encoding.h"
#include "arch/isa/program_check.h"
#include "arch/target.h"
#include "runtime/loader/driver_encoding.h"
#include "support/error.h"

namespace systola {
namespace {

void reach(DramFootprint& used, Memory memory, int64_t end) {
  if (memory == Memory::Dram0) used.dram0_vectors = std::max(used.dram0_vectors, end);
  if (memory == Memory::Dram1) used.dram1_vectors = std::max(used.dram1_vectors, end);
}

/// Adds the entries and the constants to what a program uses.
DramFootprint with_entries(DramFootprint used, const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  for (const Region& input : artifacts.inputs) reach(used, Memory::Dram0, input.base + input.size);
  for (const Region& output : artifacts.outputs) reach(used, Memory::Dram0, output.base + output.size);
  for (const Constants& constants : artifacts.constants) {
    reach(used, Memory::Dram1, constants.base + std::ssize(constants.bytes) / arch.vector_bytes());
  }
  if (used.dram0_vectors + kProbeVectors > arch.dram0_depth) {
    refuse("the model uses the last two vectors of DRAM0, where drivers detect the end of a run. Compile it again");
  }
  return used;
}

}  // namespace

DramFootprint dram_footprint(std::span<const Instruction> program, const Artifacts& artifacts) {
  DramFootprint used;
  for (const Instruction& instruction : program) {
    for (const Access& access : Accesses(instruction)) reach(used, access.memory, access.last() + 1);
  }
  return with_entries(used, artifacts);
}

DramFootprint checked_footprint(const Artifacts& artifacts) {
  if (!Target(artifacts.arch).has(Capability::Digits)) return dram_footprint(checked_program(artifacts), artifacts);
  DramFootprint used;
  for (const int8::Instruction& instruction : int8::checked_program(artifacts)) {
    for (const int8::Access& access : int8::Accesses(instruction, artifacts.arch.array_size)) {
      reach(used, access.memory, access.last() + 1);
    }
  }
  return with_entries(used, artifacts);
}

Program driver_preamble(const DriverSetup& setup) {
  SYSTOLA_CHECK((setup.dram0_address | setup.dram1_address) % kDramAlignmentBytes == 0,
                "DRAM banks at {:#x} and {:#x} are not aligned", setup.dram0_address, setup.dram1_address);
  return {configure(ConfigureRegister::Dram0Offset, setup.dram0_address / kDramAlignmentBytes),
          configure(ConfigureRegister::Dram0Cache, setup.axi_cache_bits),
          configure(ConfigureRegister::Dram1Offset, setup.dram1_address / kDramAlignmentBytes),
          configure(ConfigureRegister::Dram1Cache, setup.axi_cache_bits)};
}

Program driver_probe(const Architecture& arch, const DriverSetup& setup) {
  const Operand local{static_cast<uint32_t>(arch.local_depth - 1)};
  const auto target = static_cast<uint32_t>(setup.probe_target);
  const Instruction fetch = data_move(Flow::Dram0ToLocal, local, {target + 1}, 1);
  const Instruction answer = data_move(Flow::LocalToDram0, local, {target}, 1);
  // Our core knows a probe only at the very end of DRAM0. Elsewhere a Configure that changes nothing holds it back
  // until all earlier work is done.
  const Instruction barrier = configure(ConfigureRegister::Dram0Cache, setup.axi_cache_bits);
  // The 8-bit core's programs may use all of local memory, so there the whole probe waits.
  if (Target(arch).has(Capability::Digits)) return {barrier, fetch, answer};
  return {fetch, barrier, answer};
}

Bytes probe_marker(const Architecture& arch) {
  return arch.format().store(std::vector<Scalar>(arch.array_size, 0x5A5B5C5D));
}

Bytes driver_program(std::span<const uint8_t> body, const Architecture& arch, const DriverSetup& setup) {
  Bytes bytes = encode_for_driver(driver_preamble(setup), arch);
  const Bytes probe = encode_for_driver(driver_probe(arch, setup), arch);
  // The port carries one stream across runs, so a partial instruction would corrupt the next run's first.
  const size_t block = std::lcm(instruction_size_bytes(arch), setup.axi_width_bits / 8);
  const size_t size = round_up(bytes.size() + body.size() + probe.size(), block);
  bytes.reserve(size);
  bytes.insert(bytes.end(), body.begin(), body.end());
  bytes.insert(bytes.end(), probe.begin(), probe.end());
  bytes.resize(size);
  return bytes;
}

Bytes constants_preload(const Artifacts& artifacts) {
  if (!artifacts.load_consts_to_local) return {};
  const int64_t largest = InstructionLayout(artifacts.arch).largest_count();
  Program program;
  for (const Constants& constants : artifacts.constants) {
    const int64_t end = constants.base + std::ssize(constants.bytes) / artifacts.arch.vector_bytes();
    for (int64_t first = constants.base; first < end; first += largest) {
      const Operand at{static_cast<uint32_t>(first)};
      program.push_back(data_move(Flow::Dram1ToLocal, at, at, std::min(largest, end - first)));
    }
  }
  return encode_program(program, artifacts.arch);
}

}  // namespace systola
