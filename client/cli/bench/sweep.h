/* phyctl bench --sweep: on which slots is the daemon furthest behind a peer? */
#ifndef CLIENT_CLI_BENCH_SWEEP_H
#define CLIENT_CLI_BENCH_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* Start from {0}. */
struct sweep_request {
    bool is_wanted;
    bool has_shapes; /* in place of random slots */
    bool from_grids; /* random slots of PUSCH jobs */
    uint32_t seed, slots;
    const char *peer_socket; /* NULL for this process */
};

/* Adds its options to the command's. Once they are read, the second checks and completes them. */
void sweep_add_options(struct sweep_request *request);
void sweep_finish_options(struct sweep_request *request);

/* Times each slot `submits` times on each side, or with 0 as often as by default. Returns an enum
 * exit_status. After SIGINT it reports the finished slots, and ends the program by that signal. */
int sweep_bench(const struct sweep_request *request, uint64_t submits);

#endif
