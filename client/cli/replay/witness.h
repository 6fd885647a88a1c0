/* What a gNB's log adds to the capture of one attempt's Msg3. */
#ifndef CLIENT_CLI_REPLAY_WITNESS_H
#define CLIENT_CLI_REPLAY_WITNESS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* LLRs that carry little look the same whether or not the phone's signal reached the antenna. */
enum replay_air {
    REPLAY_AIR_UNKNOWN,
    REPLAY_AIR_STRONG,      /* it did: `too-weak` and `no-signal` become `not-demodulated` */
    REPLAY_AIR_FALSE_PRACH, /* no phone was answered: `no-signal` becomes `false-prach` */
};

#define REPLAY_USE_CAPTURE_LIBRARY                                                                 \
    "To have the IQ, which shows what was on the air, start OAI's gNB with phyd's capture "        \
    "library (docs/oai.md, \"Capturing Msg3s\")."

/* {0} without a log. */
struct replay_witness {
    uint16_t rnti;     /* the TC-RNTI; 0 if unknown */
    bool was_received; /* by the gNB, in some round */
    /* phyd received these in the gNB, so OAI's DTX threshold for each did nothing. */
    bool pusch_by_phyd, prach_by_phyd;
    const char *iq_advice; /* how to have the IQ captured, if the gNB does not do that; or NULL */
    enum replay_air air;
    /* Arrays of sentences, or NULL. They are told with any verdict that `air` bears on: those of
     * `evidence` after the LLRs' own, and those of `advice` in place of the usual ones if the
     * verdict is `false-prach`, else after them. */
    json_t *evidence, *advice;
    /* STRONG rests on an assumption, which `advice` says how to check. That comes first, unless the
     * LLRs show the signal themselves. */
    bool is_unsure;
};

#endif
