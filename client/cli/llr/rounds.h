/* The HARQ rounds of one block, from LLR files, as the int16 that jobs take. */
#ifndef CLIENT_CLI_LLR_ROUNDS_H
#define CLIENT_CLI_LLR_ROUNDS_H

#include "client/cli/coding.h"

struct llr_rounds {
    const struct block_arguments *arguments;
    uint32_t count; /* in each round */
    double *llrs;   /* of every round, one after the other; the caller frees it */
    int exponent;   /* the power of two that they are multiplied by */
};

/* There must be a file for each round, or one NumPy matrix with a row for each. Both complain and
 * return an enum exit_status. */
int llr_rounds_check(const struct block_arguments *arguments);
int llr_rounds_read(struct llr_rounds *rounds, const struct block_arguments *arguments,
                    uint32_t count);

const char *llr_rounds_path(const struct llr_rounds *rounds, unsigned round);

/* Warns if much is lost. */
void llr_rounds_quantize(const struct llr_rounds *rounds, unsigned round, int16_t *result);

#endif
