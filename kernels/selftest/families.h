/* Each family sets the kind and the parameters of a job whose cookie names the case, and writes
 * its input and its answer. */
#ifndef KERNELS_SELFTEST_FAMILIES_H
#define KERNELS_SELFTEST_FAMILIES_H

#include "kernels/selftest/selftest.h"

void selftest_make_transport_block(struct phyd_job *job, uint8_t *memory);
void selftest_make_signal(struct phyd_job *job, unsigned fft_points, uint8_t *memory);
void selftest_make_uplink(struct phyd_job *job, uint8_t *memory);

/* As selftest_check(), for a job with the right status. `memory` is the case's. */
const char *selftest_check_transport_block(const struct phyd_job *job, const uint8_t *memory);
const char *selftest_check_signal(const struct phyd_job *job, const uint8_t *memory);
/* This one judges the status too. */
const char *selftest_check_uplink(const struct phyd_job *job, const uint8_t *memory,
                                  const struct phyd_completion *completion);

#endif
