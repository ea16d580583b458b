#pragma once

// A whole model: its programs, and the steps that the processor does between them. `systola export-c` writes one.

#include "systola_driver.h"
#include "systola_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A row-major array. It holds floats, whatever the type in the ONNX model.
struct SystolaTensor {
  const char* name;
  const size_t* shape;
  size_t rank;
  size_t size;  ///< in values
  float* values;
};

struct SystolaTensors {
  const struct SystolaTensor* items;
  size_t count;
};

enum SystolaStepKind {
  SYSTOLA_STEP_PROGRAM,  ///< the core's
  SYSTOLA_STEP_GATHER,   ///< only rearranges a tensor, which the driver does
  SYSTOLA_STEP_HOST,     ///< the application's
};

struct SystolaStep {
  enum SystolaStepKind kind;
  size_t index;           ///< among the steps of its kind
  const char* operators;  ///< of a host step, such as "Softmax"
  struct SystolaTensors inputs;
  struct SystolaTensors outputs;
  const struct SystolaPort* ports;  ///< of a program: one for each input, and then one for each output
  const uint32_t* sources;  ///< of a gather: for each value of the output, 1 + its index in the input, or 0 for 0
};

struct SystolaModel {
  struct SystolaBinary binary;
  struct SystolaTensors inputs;
  struct SystolaTensors outputs;
  const struct SystolaStep* steps;
  size_t step_count;
};

/// Computes the step's outputs from its inputs, and says whether it could.
typedef bool (*SystolaHostStep)(void* context, const struct SystolaStep* step);

/// From the values of the model's inputs to those of its outputs. The driver must hold the model's binary. `host_step`
/// may be null if the model has no such step.
enum SystolaStatus systola_run(struct SystolaDriver* driver, const struct SystolaModel* model,
                               SystolaHostStep host_step, void* context);

#ifdef __cplusplus
}
#endif
