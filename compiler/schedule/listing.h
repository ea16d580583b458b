#pragma once

#include <cstdint>
#include <vector>

#include "arch/access.h"
#include "arch/instruction.h"
#include "arch/isa/encoding.h"
#include "arch/target.h"

namespace systola {

/// Instructions of one stream keep their order. There is one for each unit, numbered alike, and one more, so that the
/// loads that feed the vector unit do not hold up those that feed the array.
using Stream = uint8_t;
constexpr Stream kFetchStream = kUnitCount;
constexpr int kStreamCount = kUnitCount + 1;

inline Stream stream_of(const Instruction& instruction) { return static_cast<Stream>(unit_of(instruction)); }

/// A program, with the layer and the stream of each instruction.
struct Listing {
  Program program;
  std::vector<int32_t> layers;
  std::vector<Stream> streams;

  size_t size() const { return program.size(); }

  void reserve(size_t count) {
    program.reserve(count);
    layers.reserve(count);
    streams.reserve(count);
  }

  void append(const Instruction& instruction, int32_t layer, Stream stream) {
    program.push_back(instruction);
    layers.push_back(layer);
    streams.push_back(stream);
  }
};

/// Vectors that lie `step` apart.
struct Walk {
  int64_t address = 0;
  int64_t step = 1;
};

/// Appends to a listing, cutting what the architecture's fields cannot say into what they can.
class Assembler {
 public:
  explicit Assembler(const Target& target) : target_(target), layout_(target) {}

  void begin_layer(int32_t layer) { layer_ = layer; }

  void add(const Instruction& instruction) { listing_.append(instruction, layer_, stream_of(instruction)); }

  /// A MatMul, DataMove, Load or Drain of any count and steps.
  void add_counted(Opcode opcode, uint8_t flags, Walk local, Walk other, int64_t count);

  void move(Flow flow, Walk local, Walk other, int64_t count) {
    add_counted(Opcode::DataMove, static_cast<uint8_t>(flow), local, other, count);
  }

  /// Puts the instructions from position `first` on into another stream.
  void assign_stream(size_t first, Stream stream);

  size_t position() const { return listing_.size(); }
  Listing finish() { return std::move(listing_); }

 private:
  const Target& target_;
  InstructionLayout layout_;
  Listing listing_;
  int32_t layer_ = 0;
};

/// Whether one instruction can take these steps, through local memory and through the other.
bool steps_are_encodable(const Target& target, int64_t local_step, int64_t other_step);

}  // namespace systola
