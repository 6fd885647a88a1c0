/* Measures one point at a time, on several threads. A failure ends the program. */
#ifndef CLIENT_CLI_BLER_RUN_H
#define CLIENT_CLI_BLER_RUN_H

#include "client/cli/bler/batch.h"
#include "client/cli/bler/rate.h"
#include "client/cli/session.h"

enum {
    BLER_MAX_THREADS = 64
};

/* A point ends with the block that reaches either. */
struct bler_limit {
    uint64_t errors;
    uint64_t blocks;
};

/* Start from {0}. */
struct bler_run {
    struct bler_link link;  /* between points, its effort may be changed */
    struct session session; /* with no connection, jobs run in this process */
    unsigned threads;
    struct bler_batch *batches; /* one a thread */
    pthread_rwlock_t turn;
};

void bler_run_open(struct bler_run *run, const struct bler_link *link, unsigned threads);
void bler_run_close(struct bler_run *run);

/* `activity` starts the progress line. */
struct bler_point bler_run_point(struct bler_run *run, double esn0_db, struct bler_limit limit,
                                 const char *activity);

#endif
