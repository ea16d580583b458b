// The simulated board behind a C interface, on which fake_pynq.py builds PYNQ's classes, and
// tests/cli/bare_metal_application.c its callbacks.

#include "tests/python/board_library.h"

#include "arch/architecture_file.h"
#include "support/error.h"

using systola::DmaBuffer;
using systola::SimulatedBoard;

extern "C" {

SimulatedBoard* board_open(const char* preset, int dma_length_bits, size_t pool_bytes) {
  return new SimulatedBoard(systola::core_under_python(systola::read_architecture(preset)),
                            {.dma_length_bits = dma_length_bits, .pool_bytes = pool_bytes});
}

uint32_t board_read(SimulatedBoard* board, uint32_t offset) { return board->read(offset); }
void board_write(SimulatedBoard* board, uint32_t offset, uint32_t value) { board->write(offset, value); }
void board_fail_transfer(SimulatedBoard* board, uint32_t status) { board->settings.dma_error = status; }
void board_record_clock(SimulatedBoard* board, double mhz) { board->settings.closed_mhz = mhz; }
int64_t board_allocated_bytes(SimulatedBoard* board) { return board->counts().allocated_bytes; }

DmaBuffer* board_allocate(SimulatedBoard* board, size_t size) {
  try {
    return board->allocate(size).release();
  } catch (const systola::UserError&) {
    return nullptr;
  }
}

void buffer_free(DmaBuffer* buffer) { delete buffer; }
uint8_t* buffer_bytes(DmaBuffer* buffer) { return buffer->bytes().data(); }
uint64_t buffer_address(DmaBuffer* buffer) { return buffer->physical_address(); }
void buffer_flush(DmaBuffer* buffer, size_t offset, size_t size) { buffer->flush(offset, size); }
void buffer_invalidate(DmaBuffer* buffer, size_t offset, size_t size) { buffer->invalidate(offset, size); }
}
