#include "arch/target.h"

#include "arch/boards.h"
#include "arch/int8/arithmetic.h"

namespace systola {

Target::Target(const Architecture& arch, const Bus& bus, Tune tune)
    : Architecture(arch), types{format(), format(), format(), {format().bits, format().fraction_bits}}, bus(bus) {
  using enum Capability;
  const auto grant = [&](auto... capabilities) { ((capabilities_ |= 1U << static_cast<int>(capabilities)), ...); };
  if (is_extended()) grant(WideSums, ScaledLoad, Drain, Forwarding, PackedPorts);
  if (data_type == DataType::Int8) {
    grant(WideSums, Drain, Forwarding, PackedPorts, OverlappedUnits, Digits, WindowEngine, ComputedWeights, WideTables);
  }
  if (tune == Tune::Systola) grant(OverlappedUnits);

  if (has(WideSums))
    types.accumulator = {accumulator_bits, types.activation.fraction_bits + types.weight.fraction_bits};

  if (has(Digits)) types.accumulator = {int8::kAccumulatorBits, int8::kDigitBits};

  // Wide sums take a cycle to narrow, and another to widen again.
  const int conversion_cycles = has(WideSums) ? 1 : 0;
  pipelines.alu_delay = 2 * conversion_cycles;
  pipelines.array_add_stage =
      pipelines.local_read_cycles + 2 + array_size + ceil_div(array_size, pipelines.strip_columns);
  pipelines.vector_operand_stage = pipelines.local_read_cycles + conversion_cycles;
  pipelines.vector_store_stage = pipelines.vector_operand_stage + (has(Drain) ? pipelines.drain_cycles : 1);

  memory = {.ports = has(Digits) ? dram_ports : 2,
            .beat_bytes = bus.axi_width_bits / 8,
            .read_latency_cycles = bus.dram_latency_cycles,
            .write_latency_cycles = bus.dram_latency_cycles,
            .bursts_in_flight = kCoreBurstsInFlight};
  if (const BoardMemory* board = bus.board) {
    memory.read_latency_cycles = cycles_in(board->read_latency_ns, bus.clock_mhz);
    memory.write_latency_cycles = cycles_in(board->write_latency_ns, bus.clock_mhz);
    memory.bursts_in_flight = board->bursts_in_flight;
    memory.bytes_per_cycle = board->sustained_megabytes_a_second / bus.clock_mhz;
    memory.least_burst_bytes = board->least_burst_bytes;
  }
}

const char* Target::family_name() const {
  if (has(Capability::Digits)) return "8-bit";
  return is_extended() ? "extended" : "stock";
}

Target Target::with_packed_ports() const {
  Target target = *this;
  target.capabilities_ |= 1U << static_cast<int>(Capability::PackedPorts);
  return target;
}

}  // namespace systola
