/* Ready-made jobs for tests of the transport, laid out in an arena of WORKLOAD_BYTES. */
#ifndef TEST_SUPPORT_WORKLOAD_H
#define TEST_SUPPORT_WORKLOAD_H

#include <phyd/job.h>
#include <stdbool.h>

enum {
    WORKLOAD_BYTES = 64 * 1024,
    WORKLOAD_SLOTS = 64, /* cookies that differ by less than this use different outputs */
};

/* Writes the inputs. */
void workload_fill(uint8_t *arena);

/* A small encode, whose payload depends on the cookie. */
struct phyd_job workload_encode(uint64_t cookie);

/* Whether that job is ok and its output right. Clears the output for its next use. */
bool workload_verify(uint8_t *arena, const struct phyd_completion *completion);

/* A first round of noise: it fails its CRC, and leaves soft bits under `harq_id`. */
struct phyd_job workload_noise(uint64_t cookie, uint64_t harq_id);

/* The same for the largest code block, with the most iterations. */
struct phyd_job workload_slow_noise(uint64_t cookie, uint64_t harq_id);

#endif
