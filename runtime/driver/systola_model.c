#include "systola_model.h"

static enum SystolaStatus run_program(struct SystolaDriver* driver, const struct SystolaStep* step) {
  const struct SystolaCore* const core = &driver->binary->core;
  const struct SystolaBuffer* const dram0 = &driver->memory.dram0;
  const struct SystolaPort* port = step->ports;
  for (size_t i = 0; i < step->inputs.count; ++i) {
    SYSTOLA_TRY(systola_pack(core, port++, step->inputs.items[i].values, dram0, &driver->saturated));
  }
  SYSTOLA_TRY(systola_execute(driver, step->index));
  for (size_t i = 0; i < step->outputs.count; ++i) systola_unpack(core, port++, dram0, step->outputs.items[i].values);
  return SYSTOLA_OK;
}

static void gather(const struct SystolaStep* step) {
  const float* const input = step->inputs.items[0].values;
  const struct SystolaTensor* const output = &step->outputs.items[0];
  for (size_t i = 0; i < output->size; ++i) output->values[i] = step->sources[i] == 0 ? 0 : input[step->sources[i] - 1];
}

enum SystolaStatus systola_run(struct SystolaDriver* driver, const struct SystolaModel* model,
                               SystolaHostStep host_step, void* context) {
  if (driver->binary != &model->binary) return SYSTOLA_NOT_LOADED;
  driver->saturated = 0;
  for (size_t i = 0; i < model->step_count; ++i) {
    const struct SystolaStep* const step = &model->steps[i];
    switch (step->kind) {
      case SYSTOLA_STEP_PROGRAM: SYSTOLA_TRY(run_program(driver, step)); break;
      case SYSTOLA_STEP_GATHER: gather(step); break;
      case SYSTOLA_STEP_HOST:
        if (!host_step || !host_step(context, step)) return SYSTOLA_HOST_STEP_FAILED;
        break;
    }
  }
  return SYSTOLA_OK;
}
