#pragma once

#include <cstdint>
#include <limits>

#include "arch/architecture.h"

namespace systola {

/// Something that not every machine can do. A pass asks for the one that it needs, and has a fallback.
enum class Capability : uint8_t {
  WideSums,         ///< the accumulators hold exact sums of products, and wrap; otherwise each product is rounded
  ScaledLoad,       ///< Load multiplies a vector on its way into the accumulators
  Drain,            ///< Drain rescales sums and applies an activation on their way out
  Forwarding,       ///< any order of additions and SIMD operations is safe; otherwise Tensil's rules apply
  PackedPorts,      ///< every driver runs host steps, so a port may be rearranged and scaled
  OverlappedUnits,  ///< the units work side by side; otherwise their times add up
  Digits,           ///< tensors are one or two bytes, and the instructions are those of arch/int8
  WindowEngine,     ///< depthwise filters and pooling have a unit of their own
  ComputedWeights,  ///< any tensor can be the array's weights, which also transposes it
  WideTables,       ///< the drain's tables span enough doublings for Exp, Reciprocal and their kin
};

/// How the accumulators hold a number.
struct SumType {
  int bits = 0;
  int fraction_bits = 0;
};

/// A number type for each role.
struct NumberTypes {
  NumberFormat activation;
  NumberFormat weight;
  NumberFormat parameter;  ///< of Load and Drain
  SumType accumulator;
};

/// The depths of the core's pipelines, in cycles. The RTL is built from these, and its latencies follow from them.
struct Pipelines {
  int local_read_cycles = 4;
  int accumulator_read_cycles = 2;
  int strip_columns = 4;  ///< that an input crosses in a cycle
  int drain_cycles = 12;
  /// From a unit's report of progress to the earliest memory request of an instruction that waited for it.
  int wake_cycles = 3;
  int decode_cycles = 8;    ///< from the instruction stream to the head of an empty queue
  int multiply_cycles = 2;  ///< that a SIMD multiplication takes beyond other SIMD operations
  int alu_delay = 0;        ///< how much later than other steps a SIMD operation writes its accumulator

  int array_add_stage = 0;       ///< when a product meets its accumulator, counted from its read of local memory
  int vector_operand_stage = 0;  ///< when the vector unit has a step's operands, counted from its issue
  int vector_store_stage = 0;    ///< when it writes the step's result to local memory
};

/// How the core reaches DRAM.
struct MemorySystem {
  int ports = 2;
  int beat_bytes = 0;
  int read_latency_cycles = 0;
  int write_latency_cycles = 0;
  int bursts_in_flight = 0;  ///< on each port, in each direction
  /// What all ports and the instruction stream can move together.
  double bytes_per_cycle = std::numeric_limits<double>::infinity();
  int least_burst_bytes = 0;  ///< a shorter burst takes as much of that
};

/// The most bursts that one of the core's movers keeps in flight.
constexpr int kCoreBurstsInFlight = 64;

/// The core finds hazards in local memory and DRAM by aligned chunks of this many vectors, and in the accumulators by
/// bank. Things that different units use at the same time should not share one.
constexpr int kHazardChunk = 64;

/// Answers every question about a machine: the keys of its .tarch, and all that follows from them and from its bus.
/// Its units are in arch/isa/units.h.
class Target : public Architecture {
 public:
  /// With Tune::Tensil, it describes Tensil's core for this architecture in place of ours.
  explicit Target(const Architecture& arch, const Bus& bus = {}, Tune tune = Tune::Systola);

  bool has(Capability capability) const { return (capabilities_ >> static_cast<int>(capability) & 1) != 0; }

  /// Whether Tensil's hardware and drivers can run its programs.
  bool runs_on_tensil() const { return !has(Capability::WideSums); }

  /// For people: "stock", "extended" or "8-bit".
  const char* family_name() const;

  /// The same machine under our own drivers alone, as a model of several programs needs them anyway.
  Target with_packed_ports() const;

  NumberTypes types;
  Pipelines pipelines;
  Bus bus;
  MemorySystem memory;

 private:
  // Ask for a capability, or for the type of a role.
  using Architecture::format;
  using Architecture::is_extended;

  uint32_t capabilities_ = 0;
};

}  // namespace systola
