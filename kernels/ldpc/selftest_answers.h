/* What the self-test's cases must give. test_selftest checks each answer, and prints a new table
 * when the cases or the decoder's arithmetic have changed. */
#ifndef KERNELS_LDPC_SELFTEST_ANSWERS_H
#define KERNELS_LDPC_SELFTEST_ANSWERS_H

#include <stddef.h>

#include "kernels/ldpc/selftest.h"

/* Case 2 n encodes code n, and case 2 n + 1 decodes it. */
struct ldpc_selftest_answer {
    uint32_t checksum;  /* of the encode's output */
    uint8_t noise_seed; /* one with which the decode passes, and not at once */
    uint8_t iterations;
};

/* By base graph, then lifting size. */
extern const struct ldpc_selftest_answer ldpc_selftest_answers[LDPC_SELFTEST_FAST_CASES / 2];

struct ldpc_selftest_deep_answer {
    uint16_t amplitude; /* one at which the fast pass fails and the deep pass succeeds */
    uint8_t iterations;
};

extern const struct ldpc_selftest_deep_answer ldpc_selftest_deep_answers[LDPC_SELFTEST_DEEP_CASES];

/* ldpc_selftest_prepare() with other noise than the table's: the noise seed of a fast case, or
 * the amplitude of a deep one. */
struct phyd_job ldpc_selftest_prepare_with(unsigned index, unsigned noise, uint8_t *arena,
                                           uint64_t offset);

uint32_t ldpc_selftest_checksum(const uint8_t *bytes, size_t count);

#endif
