/* The options that say how a transport block is coded, and the files that go with them. */
#ifndef CLIENT_CLI_CODING_H
#define CLIENT_CLI_CODING_H

#include <phyd/job.h>

#include "client/cli/options.h"

#define CODING_USAGE "--tbs BITS --bg 1|2 --qm Q --layers L --coded-bits G"

enum coding_option {
    CODING_TBS,
    CODING_BG,
    CODING_QM,
    CODING_LAYERS,
    CODING_CODED_BITS,
    CODING_NREF,
    CODING_RNTI,
    CODING_NID,
    CODING_RV,
    CODING_OPTIONS,
};

enum {
    MAX_ROUNDS = 16,
};

/* Start from {0}. */
struct coding {
    const char *given[CODING_OPTIONS]; /* as typed, or NULL */
    unsigned rounds;
    uint8_t rv[MAX_ROUNDS];
};

/* Adds its options to the command's, each in a group of its own. They only fill `given`. */
void coding_add_options(struct coding *coding);

/* Start from {0}. */
struct block_arguments {
    struct coding coding;
    struct arguments inputs;
    const char *output;
};

/* Reads what was given into the rounds and into `job`, whose kind and other fields are set.
 * Complains of what is missing or impossible, and returns an enum exit_status. */
int coding_apply(struct coding *coding, struct phyd_job *job);

/* The decode of one round: with its redundancy version, and with HARQ if there are several. */
struct phyd_job coding_round_job(const struct coding *coding, struct phyd_job job, unsigned round);

/* By enum phyd_effort. */
extern const char *const effort_names[PHYD_EFFORT_DEEP + 1];

#endif
