/* What the channel jobs on a GPU are measured against. Each returns nanoseconds, and ends the
 * program if CUDA fails. */
#ifndef TEST_BENCH_CHANNEL_BASELINE_H
#define TEST_BENCH_CHANNEL_BASELINE_H

#include <phyd/job.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The plain scheme, with a kernel for each rule on each step, from pinned memory and back. It takes
 * no source and no receivers. */
uint64_t baseline_wave(const struct phyd_wave *wave, const uint8_t *mask, double *field);

/* One copy of so many bytes to the device, and one back: in turn, or at once. */
uint64_t baseline_bus(uint64_t bytes, bool is_at_once);

#ifdef __cplusplus
}
#endif

#endif
