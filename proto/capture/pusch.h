/* What is particular to a captured PUSCH job. */
#ifndef PROTO_CAPTURE_PUSCH_H
#define PROTO_CAPTURE_PUSCH_H

#include "proto/capture/capture.h"

/* JOB_LLRS holds the LLRs that were decoded. If they are a retry's, it goes on with the first
 * attempt's struct phyd_pusch_result and LLRs, since no rerun can repeat a retry. */

/* For a valid job, and 0 if its kind makes no LLRs: the length of one attempt's, and the most that
 * the section can take. */
size_t capture_llr_bytes(const struct phyd_job *job);
size_t capture_llr_room_bytes(const struct phyd_job *job);

/* What the section does take in a round that has its input. */
size_t capture_llr_section_bytes(const struct capture_round *round);

struct capture_attempt {
    const uint8_t *llrs;
    struct phyd_pusch_result measured;
    bool was_retried;
};

/* Of a PUSCH round that has its LLRs. */
struct capture_attempt capture_first_attempt(const struct capture_round *round);

/* A PUSCH round as the LDPC decode that it ended in, whose input is its LLRs. A round of any other
 * kind is returned as it is. */
struct capture_round capture_decode_round(const struct capture_round *round);

#endif
