/* The command line of phyctl replay. */
#ifndef CLIENT_CLI_REPLAY_OPTIONS_H
#define CLIENT_CLI_REPLAY_OPTIONS_H

#include "client/cli/replay/case.h"

/* Which captures are wanted. */
struct replay_filter {
    const char *client; /* NULL for any */
    uint64_t since_ns;  /* since 1970; 0 for any */
};

struct replay_options {
    struct block_arguments arguments;
    bool has_coding;     /* the inputs are LLR files, the rounds of one block */
    struct phyd_job job; /* then, their decode */
    struct replay_search search;
    struct replay_filter filter;
    const char *log, *pcap, *export; /* paths; or NULL */
};

/* A bad one ends the program. */
void replay_options_parse(int argc, char **argv, struct replay_options *options);

#endif
