/* phyctl bench --cells: do several cells keep their deadlines, and does a Msg3 get past them? */
#ifndef CLIENT_CLI_BENCH_CELLS_H
#define CLIENT_CLI_BENCH_CELLS_H

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/cli/bench/traffic.h"

/* Start from {0}. */
struct cells_request {
    unsigned count;  /* 0 unless --cells was given */
    bool finds_most; /* up to `count` */
    bool is_staggered;
    struct cell_habits habits;
    uint64_t slot_ns;
    const struct load *load; /* or NULL */
};

/* Its input is a struct cells_request. */
extern const struct argp cells_argp;

/* Returns an enum exit_status. A missed deadline is a figure, and no failure. */
int cells_bench(const struct cells_request *request, uint64_t duration_ns);

#endif
