/* A client that submits jobs slot by slot, and checks each output. */
#ifndef CLIENT_CLI_BENCH_TRAFFIC_H
#define CLIENT_CLI_BENCH_TRAFFIC_H

#include <phyd/job.h>

#include "client/cli/bench/crew.h"
#include "client/cli/bench/histogram.h"

/* Sets of jobs with their inputs and right outputs, made once for any number of clients. */
struct traffic;

struct traffic_result {
    enum phyd_backend backend;
    uint64_t jobs;
    uint64_t missed; /* expired, late, or not submitted as every set was still in flight */
    uint64_t crc_failures, wrong_outputs, demoted;
    uint64_t slots, overslept_slots; /* the latter had no jobs: the client came a slot late */
    struct histogram latency_ns;
    struct histogram submit_lag_ns; /* a cell's, from the start of its slot */
};

/* A 100 MHz cell: at the start of each slot, an uplink and a downlink block, due one slot later. */
struct traffic *traffic_of_cell(uint64_t slot_ns);

/* Its uplink in TDD, from the grid: a PUSCH in two slots of every ten, due three slots later. */
struct traffic *traffic_of_uplink(uint64_t slot_ns);

/* One Msg3 at a time, anywhere in each slot, with no deadline. */
struct traffic *traffic_of_msg3s(uint64_t slot_ns);

void traffic_destroy(struct traffic *traffic);

/* How a cell's processor treats its buffers. Start from {0}. */
struct cell_habits {
    bool writes_once;  /* its inputs, at the start, and not anew for each slot */
    bool keeps_cached; /* what it has written or checked */
};

struct cell {
    const struct traffic *traffic;
    uint64_t offset_ns; /* of its slots */
    struct cell_habits habits;
};

/* Their tasks are a struct cell and a struct traffic. A cell sleeps, so its latencies end when the
 * daemon publishes a completion. The Msg3s' client polls, and its latencies end when it has one. */
crew_work traffic_send_slots, traffic_send_msg3s;

#endif
