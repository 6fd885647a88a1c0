/* A job's way through the daemon: read from its ring, validated, scheduled, run and answered.
 * Only the dispatcher thread uses a pipeline. Nothing here allocates, logs or waits. */
#ifndef DAEMON_PIPELINE_PIPELINE_H
#define DAEMON_PIPELINE_PIPELINE_H

#include "daemon/backend.h"
#include "daemon/counters.h"
#include "daemon/fft_sizes.h"
#include "daemon/queue.h"
#include "kernels/job/harq_store.h"

enum {
    /* Jobs read from one ring before the next has its turn. */
    PIPELINE_BURST = 128,
};

struct recorder_feed;

/* What can change while it runs. A lowered quota takes nothing away, and only refuses more. */
struct pipeline_settings {
    struct harq_limits harq;
    unsigned default_iterations;
    uint32_t deep_limit_bits; /* see struct job_services */
    size_t client_weight_bytes;
    uint64_t most_job_bytes; /* of input and output; 0 for no limit */
    struct scheduler_settings scheduler;
    struct class_settings classes;
};

struct pipeline_options {
    struct pipeline_settings settings;
    struct unplanned_sizes *unplanned; /* or NULL */
    unsigned max_tenants;
    struct recorder_feed *feed; /* or NULL */
    uint64_t worker_poll_ns;    /* after a job that could be routed to the workers */
};

struct pipeline;

/* The letters of queues and tenants are posted to `owner`. NULL when memory is short. */
struct pipeline *pipeline_create(struct backend *backend, const struct pipeline_options *options,
                                 struct mailbox *owner);
void pipeline_destroy(struct pipeline *pipeline);

void pipeline_retune(struct pipeline *pipeline, const struct pipeline_settings *settings);

/* Reads what has been submitted, as far as there are tickets, and cancels all that comes later. */
void pipeline_drain(struct pipeline *pipeline);
bool pipeline_is_empty(const struct pipeline *pipeline);

/* True if the CPU workers had jobs at the last call, and have done nothing since. */
bool pipeline_is_stuck(struct pipeline *pipeline);

const struct pipeline_counters *pipeline_counters(const struct pipeline *pipeline);

void pipeline_add_queue(struct pipeline *pipeline, struct queue *queue);
void pipeline_remove_queue(struct pipeline *pipeline, struct queue *queue);
void pipeline_remove_tenant(struct pipeline *pipeline, struct tenant *tenant);

enum pipeline_progress {
    PIPELINE_STILL,
    PIPELINE_MOVED,
    PIPELINE_FAULTED, /* every job has been answered; don't call it again */
};

/* Does all that can be done now. */
enum pipeline_progress pipeline_turn(struct pipeline *pipeline, uint64_t now_ns);

/* After a turn in which nothing moved. True if anything that needs another turn before
 * pipeline_next_due() will ring a doorbell or the backend's wake_fd. */
bool pipeline_begin_sleep(struct pipeline *pipeline);
void pipeline_end_sleep(struct pipeline *pipeline);

/* When a deadline or the HARQ store is next due; UINT64_MAX for never. */
uint64_t pipeline_next_due(const struct pipeline *pipeline);

bool pipeline_has_running_jobs(const struct pipeline *pipeline);

#endif
