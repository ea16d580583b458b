#include "systola_binary.h"

/// Configure has its value from bit 4 on.
static void place_bank(uint8_t* instruction, uint32_t address) {
  const uint32_t bits = address / SYSTOLA_BANK_ALIGNMENT_BYTES << 4;
  for (int i = 0; i < 3; ++i) instruction[i] |= (uint8_t)(bits >> 8 * i);
}

/// The preamble gives each bank its address and then its cache bits.
void systola_place_banks(uint8_t* preamble, size_t instruction_bytes, uint32_t dram0_address, uint32_t dram1_address) {
  place_bank(preamble, dram0_address);
  place_bank(preamble + 2 * instruction_bytes, dram1_address);
}
