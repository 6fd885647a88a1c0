/* Looks for a PUSCH away from where its grant puts it, measures it, and diagnoses it there.
 * docs/diagnosis.md gives the method. The same input always gives the same result. */
#ifndef CLIENT_CLI_IQ_SEARCH_SEARCH_H
#define CLIENT_CLI_IQ_SEARCH_SEARCH_H

#include "client/cli/diagnosis/diagnosis.h"
#include "proto/capture/capture.h"

/* In subcarriers. A larger offset is a fault. */
#define IQ_USUAL_OFFSET 0.05

struct iq_finding {
    double clipped_share; /* of the worst round */

    bool is_found;           /* by its DM-RS or its payload; the rest is set only then */
    double delay_us, cfo_hz; /* of the strongest path. The second is NAN if it can't be measured */
    bool is_off_frequency;   /* surely by more than IQ_USUAL_OFFSET */
    int moved_prbs;          /* not 0 only if the block decodes there */
    unsigned heard;          /* a bit for each round that shows the DM-RS by itself */
    double heard_share;      /* of the rounds that have IQ: how many the means are over */
    /* Means over those rounds, or over all if there are none. */
    double snr_db;    /* of a layer, with the antennas summed */
    double amplitude; /* of a data resource element at one antenna */
};

/* `rounds` has the PUSCH round of each in `input`, whose LLRs and effort are ignored. Returns
 * false if none can be run, or as diagnose() fails. Otherwise the diagnosis is of the LLRs where
 * the signal was found, or else of those at the grant. */
bool iq_search(const struct capture_round *rounds, struct diagnosis_input input,
               struct diagnosis *diagnosis, struct iq_finding *finding);

#endif
