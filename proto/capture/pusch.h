/* What is particular to a captured PUSCH job. */
#ifndef PROTO_CAPTURE_PUSCH_H
#define PROTO_CAPTURE_PUSCH_H

#include "proto/capture/capture.h"

/* The length of a valid job's JOB_LLRS; 0 for a kind that makes none. */
size_t capture_llr_bytes(const struct phyd_job *job);

/* A PUSCH round as the LDPC decode that it ended in, whose input is its LLRs. A round of any other
 * kind is returned as it is. */
struct capture_round capture_decode_round(const struct capture_round *round);

#endif
