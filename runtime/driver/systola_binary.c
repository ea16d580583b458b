#include "systola_binary.h"

/// Where the value of a Configure begins, in each instruction set.
enum { kTensilValueBit = 4, kInt8ValueBit = 17 };

static void place_bank(uint8_t* instruction, size_t instruction_bytes, uint32_t address) {
  const int first_bit = instruction_bytes == SYSTOLA_INT8_INSTRUCTION_BYTES ? kInt8ValueBit : kTensilValueBit;
  const uint64_t bits = (uint64_t)(address / SYSTOLA_BANK_ALIGNMENT_BYTES) << first_bit;
  for (int i = 0; bits >> 8 * i != 0; ++i) instruction[i] |= (uint8_t)(bits >> 8 * i);
}

/// The preamble gives each bank its address and then its cache bits.
void systola_place_banks(uint8_t* preamble, size_t instruction_bytes, uint32_t dram0_address, uint32_t dram1_address) {
  place_bank(preamble, instruction_bytes, dram0_address);
  place_bank(preamble + 2 * instruction_bytes, instruction_bytes, dram1_address);
}
