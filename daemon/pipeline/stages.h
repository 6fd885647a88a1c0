/* What the pipeline's stages share: intake.c reads jobs, run.c runs them, answer.c completes them.
 */
#ifndef DAEMON_PIPELINE_STAGES_H
#define DAEMON_PIPELINE_STAGES_H

#include "daemon/pipeline/pipeline.h"
#include "daemon/pipeline/queue_set.h"
#include "daemon/pipeline/ticket.h"
#include "daemon/recorder/tap.h"

enum {
    /* What a job costs its client beside its data, and what a long job's pass costs for each part.
     */
    JOB_COST_BYTES = 16 << 10
};

struct processor_use {
    struct backend *backend; /* NULL if there is no such processor */
    unsigned running;
    bool owes_flush;
};

struct pipeline {
    struct backend *backend;
    struct queue_set rings;
    /* A job gets its route only when the earlier ones of its sequence are over. */
    struct sequences sequences;
    uint64_t arrivals;
    struct processor_use processors[PROCESSORS];
    struct router router;
    uint64_t worker_poll_ns;
    bool wants_workers; /* a job that they could take has come since they were last told to poll */
    struct classes classes;
    struct job_services services;
    struct job_rooms rooms;
    struct unplanned_sizes *unplanned; /* or NULL */
    struct pipeline_settings settings;
    bool draining;
    struct {
        bool had_jobs; /* and have finished none since */
        uint64_t steps;
    } probe; /* the CPU workers, at the last pipeline_is_stuck() */
    uint64_t now_ns;
    uint64_t harq_due_ns;
    struct ticket_pool pool;
    struct pipeline_counters counters;
    struct tap tap;
    struct scheduler routes[ROUTES];
};

static inline uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

/* Queues a new job on its route, at once or when its turn comes. */
void pipeline_enqueue(struct pipeline *pipeline, struct ticket *ticket);
/* Lets the next job of its sequence go. A second call does nothing. */
void pipeline_end_turn(struct pipeline *pipeline, struct ticket *ticket);
/* Ends the jobs on every route that are past their deadlines, or were cancelled. */
void pipeline_shed_doomed(struct pipeline *pipeline);

/* Those that return a bool say whether anything moved. */

bool pipeline_read_rings(struct pipeline *pipeline);

bool pipeline_start_ready(struct pipeline *pipeline);
/* Returns how many passes have finished, or -1 for a device fault. */
int pipeline_end_finished(struct pipeline *pipeline);

void pipeline_answer_as(struct pipeline *pipeline, struct ticket *ticket, enum phyd_status status);
/* For a job that was taken from its route, and has its status. */
void pipeline_conclude(struct pipeline *pipeline, struct ticket *ticket);
/* After it was taken from its route and answered. */
void pipeline_retire(struct pipeline *pipeline, struct ticket *ticket);
bool pipeline_copy_a_stretch(struct pipeline *pipeline);
void pipeline_fail_everything(struct pipeline *pipeline);
void pipeline_tend_stores(struct pipeline *pipeline);
void pipeline_publish(struct pipeline *pipeline);

#endif
