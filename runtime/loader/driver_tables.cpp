#include "runtime/loader/driver_tables.h"

#include <span>

#include "arch/artifacts/programs.h"
#include "arch/int8/encoding.h"
#include "arch/isa/encoding.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "runtime/driver/systola_dma.h"
#include "runtime/loader/driver_program.h"
#include "support/error.h"

namespace systola {
namespace {

/// Several times what the slowest core for it would take at a low clock and with slow memory.
uint64_t longest_microseconds(std::span<const uint8_t> program, const Architecture& arch) {
  constexpr int64_t kLowClockMhz = 25;
  const int64_t cycles_per_dram_vector = 16 + arch.vector_bytes() / 4;
  int64_t cycles = 0;
  const auto add = [&](bool uses_dram, int64_t vectors) {
    cycles += uses_dram ? 200 + vectors * cycles_per_dram_vector : 2 * (vectors + arch.array_size);
  };
  if (Target(arch).has(Capability::Digits)) {
    for (const int8::Instruction& next : int8::decode_program(program)) {
      add(next.opcode == int8::Opcode::Load || next.opcode == int8::Opcode::Store, next.vectors());
    }
  } else {
    for (const Instruction& next : decode_program(program, arch)) add(spec_of(unit_of(next)).uses_dram(), next.count);
  }
  return cycles / kLowClockMhz;
}

}  // namespace

size_t to_bytes(int64_t vectors, const Architecture& arch) {
  const int64_t bytes = vectors * arch.vector_bytes();
  if (bytes >= int64_t{1} << 31) refuse("the model needs {} bytes in one DRAM bank; a Zynq has no such buffer", bytes);
  return static_cast<size_t>(bytes);
}

DriverTables::DriverTables(const Artifacts& artifacts)
    : core_(artifacts.arch), probe_marker_(probe_marker(artifacts.arch)) {
  const Architecture& arch = artifacts.arch;
  const DramFootprint used = checked_footprint(artifacts);
  const DriverSetup setup{.axi_cache_bits = kAxiCacheBits,
                          .probe_target = used.dram0_vectors,
                          .axi_width_bits = 8 * SYSTOLA_WIDEST_BEAT_BYTES};
  const auto add_stream = [&](std::span<const uint8_t> body) {
    const Bytes stream = driver_program(body, arch, setup);
    streams_.insert(streams_.end(), stream.begin(), stream.end());
    return SystolaProgram{streams_.size() - stream.size(), stream.size(), longest_microseconds(body, arch)};
  };
  for (const ProgramPart& part : program_parts(artifacts)) programs_.push_back(add_stream(part.bytes));
  const Bytes preload = constants_preload(artifacts);
  if (!preload.empty()) binary_.preload = add_stream(preload);
  for (const Constants& constants : artifacts.constants) {
    constants_.push_back({to_bytes(constants.base, arch), view_of(constants.bytes)});
  }

  binary_.core = core_.core();
  binary_.dram0_bytes = to_bytes(used.dram0_vectors + kProbeVectors, arch);
  binary_.dram1_bytes = to_bytes(used.dram1_vectors, arch);
  binary_.probe_marker = view_of(probe_marker_);
  binary_.constants = constants_.data();
  binary_.constants_count = constants_.size();
  binary_.streams = view_of(streams_);
  binary_.programs = programs_.data();
  binary_.program_count = programs_.size();
}

void DriverTables::forget_uploads() {
  streams_ = Bytes();
  binary_.streams.data = nullptr;
  binary_.constants_count = 0;
}

}  // namespace systola
