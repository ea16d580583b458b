#pragma once

/// Compiles a function once for each width of vectors that the processor may have. Wider vectors give the same bits as
/// long as each lane has a sum of its own.
#if defined(__x86_64__) && !defined(__clang__)
#define SYSTOLA_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SYSTOLA_WIDEST_VECTORS
#endif
