/* Which of a client's jobs the shadow check samples. Each kind of job has its own turns, so that no
 * client's traffic, and no kind's, decides when another's is checked. */
#ifndef DAEMON_RECORDER_SAMPLER_H
#define DAEMON_RECORDER_SAMPLER_H

#include <phyd/job.h>
#include <stdbool.h>

#include "proto/clock.h"
#include "proto/kinds.h"

/* A slow client has a sample this often on average, and any has one after the longest pause. */
#define SAMPLER_MEAN_PAUSE_NS (250 * NS_PER_MS)
#define SAMPLER_LONGEST_PAUSE_NS NS_PER_SECOND

/* Zeroed, it samples the first job of each kind. */
struct sampler {
    struct sampler_turn {
        uint32_t jobs, due_jobs; /* since the latest sample */
        uint64_t sampled_ns;
    } of_kind[KIND_LIMIT];
};

/* Counts a job. `one_in` is not 0. */
static inline bool sampler_is_due(struct sampler_turn *turn, unsigned one_in, uint64_t now_ns)
{
    return ++turn->jobs >= turn->due_jobs || turn->jobs >= 2 * one_in - 1 ||
           now_ns >= turn->sampled_ns + SAMPLER_LONGEST_PAUSE_NS;
}

/* After a sample. The next is drawn by count and not by time, which would always pick the first job
 * of a slot. */
static inline void sampler_draw(struct sampler_turn *turn, unsigned one_in, uint64_t now_ns,
                                uint32_t random)
{
    uint64_t pause_ns = now_ns > turn->sampled_ns ? now_ns - turn->sampled_ns : 1;
    uint64_t mean_jobs = turn->jobs * SAMPLER_MEAN_PAUSE_NS / pause_ns;
    mean_jobs = mean_jobs > one_in ? one_in : mean_jobs + !mean_jobs;
    *turn = (struct sampler_turn){.due_jobs = (uint32_t)(1 + random % (2 * mean_jobs - 1)),
                                  .sampled_ns = now_ns};
}

#endif
