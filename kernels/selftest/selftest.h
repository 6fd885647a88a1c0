/* Every known answer, as ordinary jobs. The daemon runs them on its backend before it serves, and
 * phyctl selftest sends them through the rings. */
#ifndef KERNELS_SELFTEST_SELFTEST_H
#define KERNELS_SELFTEST_SELFTEST_H

#include <stdbool.h>

#include "kernels/ldpc/selftest.h"

/* The code blocks come first, and stand alone. These follow, and must run in this order for one
 * client, since some use the soft bits or the weights of earlier ones. */
enum selftest_case {
    SELFTEST_ENCODE = LDPC_SELFTEST_CASES,
    SELFTEST_DECODE,
    SELFTEST_FIRST_ROUND,
    SELFTEST_SECOND_ROUND,
    SELFTEST_FFT,
    SELFTEST_INVERSE_FFT,
    SELFTEST_MODULATE,
    SELFTEST_UPLOAD,
    SELFTEST_PRECODE,
    SELFTEST_COMBINE,
    SELFTEST_PRECODED_MODULATE,
    SELFTEST_DEMODULATE,
    SELFTEST_MSG3,
    SELFTEST_TWO_LAYERS,
    SELFTEST_NO_PUSCH,
    SELFTEST_PRACH,
    SELFTEST_CASES,
};

enum {
    /* The memory of one of those cases: its output, the answer to compare with, and its input. */
    SELFTEST_ANSWER_AT = 36 * 1024,
    SELFTEST_INPUT_AT = 72 * 1024,
    SELFTEST_CASE_BYTES = LDPC_SELFTEST_CASE_BYTES,

    SELFTEST_MOST_POINTS = 4096,
    SELFTEST_NAME_BYTES = 48,
};

/* Fills SELFTEST_CASE_BYTES of the arena from `offset`, a multiple of 64, and returns the job that
 * uses them. Its cookie is `index`. The FFT cases have `fft_points`, up to SELFTEST_MOST_POINTS. */
struct phyd_job selftest_prepare(unsigned index, unsigned fft_points, uint8_t *arena,
                                 uint64_t offset);

/* True if the daemon had no room for the case, or for one that it needs. It then proves nothing.
 * `lacked_room` starts false, and carries that from one case to the next. */
bool selftest_was_skipped(const struct phyd_job *job, const struct phyd_completion *completion,
                          bool *lacked_room);

/* NULL if the result is the known answer; else a static string that says what differs. */
const char *selftest_check(const struct phyd_job *job, const uint8_t *arena,
                           const struct phyd_completion *completion);

/* "decode, base graph 2, Zc 12", "OFDM demodulation". Returns `name`. */
const char *selftest_name(const struct phyd_job *job, char name[SELFTEST_NAME_BYTES]);

#endif
