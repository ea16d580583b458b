// A user's program for the model that `systola export-c --name net` wrote, on the simulated board of board_library.cpp:
//
//   application PRESET < inputs > outputs
//
// Both hold raw floats, tensor after tensor and run after run.

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "net.h"

void* board_open(const char* preset, int dma_length_bits, size_t pool_bytes);
uint32_t board_read(void* board, uint32_t offset);
void board_write(void* board, uint32_t offset, uint32_t value);
void* board_allocate(void* board, size_t size);
uint8_t* buffer_bytes(void* buffer);
uint64_t buffer_address(void* buffer);
void buffer_flush(void* buffer, size_t offset, size_t size);
void buffer_invalidate(void* buffer, size_t offset, size_t size);

// The simulated board's time passes when its registers are read.
static void skip_pause(void* board, uint32_t microseconds) { (void)board, (void)microseconds; }

static void flush(void* buffer, uint8_t* start, size_t size) {
  buffer_flush(buffer, (size_t)(start - buffer_bytes(buffer)), size);
}

static void invalidate(void* buffer, uint8_t* start, size_t size) {
  buffer_invalidate(buffer, (size_t)(start - buffer_bytes(buffer)), size);
}

// Softmax of one row, and then a product with a constant if the step has one.
static bool host_step(void* context, const struct SystolaStep* step) {
  (void)context;
  const bool has_factors = strcmp(step->operators, "Softmax, Mul") == 0;
  if (!has_factors && strcmp(step->operators, "Softmax") != 0) return false;
  const struct SystolaTensor* x = &step->inputs.items[0];
  float* y = step->outputs.items[0].values;
  float sum = 0;
  for (size_t i = 0; i < x->size; ++i) sum += y[i] = expf(x->values[i]);
  for (size_t i = 0; i < x->size; ++i) y[i] = y[i] / sum * (has_factors ? step->inputs.items[1].values[i] : 1);
  return true;
}

static bool read_inputs(void) {
  for (const struct SystolaTensor* x = net.inputs.items; x < net.inputs.items + net.inputs.count; ++x) {
    if (fread(x->values, sizeof(float), x->size, stdin) != x->size) return false;
  }
  return true;
}

static struct SystolaDriver driver;

static enum SystolaStatus run(const char* preset) {
  void* board = board_open(preset, 14, (size_t)1 << 26);
  void* buffer = board_allocate(board, NET_MEMORY_BYTES);
  const struct SystolaPlatform platform = {board, board_read, board_write, skip_pause, NULL};
  const struct SystolaBuffer block = {
      buffer_bytes(buffer), (uint32_t)buffer_address(buffer), NET_MEMORY_BYTES, buffer, flush, invalidate};
  struct SystolaMemory memory;
  SYSTOLA_TRY(systola_divide_memory(&net.binary, &block, &memory));
  SYSTOLA_TRY(systola_load(&driver, &platform, &net.binary, &memory, 0));
  while (read_inputs()) {
    SYSTOLA_TRY(systola_run(&driver, &net, host_step, NULL));
    for (size_t i = 0; i < net.outputs.count; ++i) {
      fwrite(net.outputs.items[i].values, sizeof(float), net.outputs.items[i].size, stdout);
    }
  }
  return SYSTOLA_OK;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const enum SystolaStatus status = run(argv[1]);
  if (status != SYSTOLA_OK) fprintf(stderr, "%s. %s\n", systola_explain(status).cause, systola_explain(status).remedy);
  return status != SYSTOLA_OK;
}
