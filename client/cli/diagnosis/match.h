/* A "match" is the correlation of a round with a finding's codeword, in standard deviations of
 * noise. Its square is its "strength", which adds up over rounds. */
#ifndef CLIENT_CLI_DIAGNOSIS_MATCH_H
#define CLIENT_CLI_DIAGNOSIS_MATCH_H

#include "client/cli/diagnosis/inquiry.h"

enum {
    CARRIES_MATCH = 3,
    CHANGE_MATCH = 5, /* to change a parameter on no other ground */
};

static inline double match_strength(double match)
{
    return match > 0 ? match * match : 0;
}

double match_as_read(struct inquiry *inquiry, const struct finding *finding,
                     const struct hypothesis *hypothesis, unsigned round);

/* Gives each round the version and sign that match inquiry->finding best, and returns the strength
 * of those in `counted`. */
double match_versions(struct inquiry *inquiry, struct hypothesis *hypothesis, unsigned counted);

/* The finding's hypothesis with the versions, or else the buffer, that the rounds show. */
struct hypothesis match_best_reading(struct inquiry *inquiry);

#endif
