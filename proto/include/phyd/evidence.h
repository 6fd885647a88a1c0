/* What a gNB knew of a Msg3 that its own receiver lost. A PUSCH job carries it into a capture, and
 * the daemon does not read it: see `evidence_bytes` in struct phyd_pusch. <phyd/job.h> includes
 * this. */
#ifndef PHYD_EVIDENCE_H
#define PHYD_EVIDENCE_H

#include <phyd/prach.h>
#include <stdint.h>

enum phyd_gnb {
    PHYD_GNB_UNKNOWN = 0,
    PHYD_GNB_OAI = 1,
    PHYD_GNB_OCUDU = 2,
};

enum phyd_evidence_flag {
    /* The gNB took the slot for empty. Without this, it tried to decode and failed. */
    PHYD_EVIDENCE_DTX = 1 << 0,
    /* The gNB's receiver was a PUSCH job too, so threshold_db decided nothing. */
    PHYD_EVIDENCE_RECEIVED_BY_PHYD = 1 << 1,
    /* The PRACH's IQ follows this struct, as the input of a job with `prach`. */
    PHYD_EVIDENCE_HAS_OCCASION = 1 << 2,
    /* In that IQ the first repetition holds the sum of them all, and the others are zero. */
    PHYD_EVIDENCE_SUMMED = 1 << 3,
};

struct phyd_evidence {
    uint32_t flags; /* enum phyd_evidence_flag */
    uint8_t gnb;    /* enum phyd_gnb */
    uint8_t round;  /* 0 for the first transmission */
    /* Those of the random access response. */
    uint8_t preamble;
    uint8_t reserved_byte;
    uint16_t timing_advance;
    uint16_t prach_frame;
    uint16_t prach_slot;
    uint16_t reserved_word;
    float power_db; /* of the allocation, noise included, over the gNB's estimate of the noise */
    float threshold_db; /* below which that is DTX */
    uint8_t reserved[40];
    struct phyd_prach prach;
};

#endif
