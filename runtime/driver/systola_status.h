#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum SystolaStatus {
  SYSTOLA_OK,
  SYSTOLA_BAD_MEMORY,
  SYSTOLA_NO_DMA,
  SYSTOLA_DMA_SCATTER_GATHER,
  SYSTOLA_DMA_DECODE_ERROR,
  SYSTOLA_DMA_SLAVE_ERROR,
  SYSTOLA_DMA_INTERNAL_ERROR,
  SYSTOLA_DMA_STOPPED,
  SYSTOLA_CLOCK_TOO_FAST,
  SYSTOLA_CLOCK_TOO_SLOW,
  SYSTOLA_CLOCK_NOT_LOCKED,
  SYSTOLA_NO_ANSWER,
  SYSTOLA_OTHER_ARCHITECTURE,
  SYSTOLA_HANG,
  SYSTOLA_NOT_LOADED,
  SYSTOLA_NOT_A_NUMBER,
  SYSTOLA_HOST_STEP_FAILED,
};

struct SystolaExplanation {
  const char* cause;
  const char* remedy;
};

struct SystolaExplanation systola_explain(enum SystolaStatus status);

/// Leaves the calling function with any status but SYSTOLA_OK.
#define SYSTOLA_TRY(call)                                  \
  do {                                                     \
    const enum SystolaStatus systola_tried = (call);       \
    if (systola_tried != SYSTOLA_OK) return systola_tried; \
  } while (0)

#ifdef __cplusplus
}
#endif
