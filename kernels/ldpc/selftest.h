/* Known answers for every lifting size of both base graphs, as ordinary jobs. */
#ifndef KERNELS_LDPC_SELFTEST_H
#define KERNELS_LDPC_SELFTEST_H

#include <phyd/job.h>

#include "proto/nr/code.h"

enum {
    /* First each code is encoded, and decoded from noise. */
    LDPC_SELFTEST_FAST_CASES = 2 * 2 * NR_LIFTINGS,
    /* Then a few are decoded from noise that only the deep pass can see through. */
    LDPC_SELFTEST_DEEP_CASES = 8,
    LDPC_SELFTEST_CASES = LDPC_SELFTEST_FAST_CASES + LDPC_SELFTEST_DEEP_CASES,
    LDPC_SELFTEST_CASE_BYTES = 96 * 1024,
};

/* Fills LDPC_SELFTEST_CASE_BYTES of the arena from `offset`, a multiple of 64, and returns the job
 * that uses them. Its cookie is `index`. */
struct phyd_job ldpc_selftest_prepare(unsigned index, uint8_t *arena, uint64_t offset);

/* NULL if the result is the known answer; else a static string that says what differs. */
const char *ldpc_selftest_check(const struct phyd_job *job, const uint8_t *arena,
                                const struct phyd_completion *completion);

#endif
