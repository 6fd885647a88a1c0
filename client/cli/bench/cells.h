/* phyctl bench --cells: do several cells keep their deadlines, and does a Msg3 get past them? */
#ifndef CLIENT_CLI_BENCH_CELLS_H
#define CLIENT_CLI_BENCH_CELLS_H

#include <stdbool.h>
#include <stdint.h>

#include "client/cli/bench/traffic.h"

/* Start from {0}. */
struct cells_request {
    unsigned count;  /* 0 unless --cells was given */
    bool finds_most; /* up to `count` */
    bool is_staggered;
    bool from_grids;
    bool insists_on_writing; /* --write-inputs, which is the default */
    struct cell_habits habits;
    uint32_t slot_us;
    const struct load *load; /* or NULL */
};

/* Adds its options to the command's. Once they are read, the second checks and completes them. */
void cells_add_options(struct cells_request *request);
void cells_finish_options(struct cells_request *request);

/* A failure ends the program. A missed deadline is a figure, and no failure. */
void cells_bench(const struct cells_request *request, uint64_t duration_ns);

#endif
