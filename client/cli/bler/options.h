/* The command line of phyctl bler. */
#ifndef CLIENT_CLI_BLER_OPTIONS_H
#define CLIENT_CLI_BLER_OPTIONS_H

#include "client/cli/bler/radio.h"
#include "client/cli/bler/sweep.h"

enum {
    BLER_EFFORTS = 2
};

struct bler_request {
    /* Its output is the plot, or NULL. With inputs, those are plotted and nothing is measured. */
    struct block_arguments arguments;
    struct bler_link link;
    struct radio_options radio;
    struct bler_sweep sweep; /* empty: automatic */
    struct bler_limit limit;
    double down_to; /* a curve ends with its first point below this rate */
    enum phyd_effort efforts[BLER_EFFORTS];
    unsigned effort_count;
    unsigned threads;
    bool has_llr_options;
};

/* A bad one ends the program. */
void bler_parse(int argc, char **argv, struct bler_request *request);

/* By enum phyd_llr_format. */
extern const char *const bler_format_names[PHYD_LLR_I16 + 1];

#endif
