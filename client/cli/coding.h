/* The options that say how a transport block is coded. */
#ifndef CLIENT_CLI_CODING_H
#define CLIENT_CLI_CODING_H

#include <argp.h>
#include <phyd/job.h>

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
    MAX_ROUNDS = 16
};

/* Start from {0}. */
struct coding {
    const char *given[CODING_OPTIONS]; /* as typed, or NULL */
    unsigned rounds;
    uint8_t rv[MAX_ROUNDS];
};

/* A child parser whose input is a struct coding. It only fills `given`. */
extern const struct argp coding_argp;

/* Reads what was given into the rounds and into `job`, whose kind and other fields are set.
 * Complains of what is missing or impossible, and returns an enum exit_status. */
int coding_apply(struct coding *coding, struct phyd_job *job);

#endif
