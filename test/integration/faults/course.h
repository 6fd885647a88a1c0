/* A seeded batch with jobs of every kind, and what the CPU kernels make of it in this process.
 *
 * It depends on nothing that ran before it, and may be run any number of times. In an arena it lies
 * after the workload, which a client can run beside it. Failures fail the test. */
#ifndef TEST_INTEGRATION_FAULTS_COURSE_H
#define TEST_INTEGRATION_FAULTS_COURSE_H

#include "test/support/rig.h"

enum {
    COURSE_MOST_JOBS = 32,
    COURSE_DEPTH = 2 * COURSE_MOST_JOBS, /* of a queue, with room for other jobs beside them */
    COURSE_SMALL_BYTES = 1 << 20,        /* an arena for scale 1 */
    COURSE_LARGEST_SCALE = 8,
    COURSE_LARGEST_BYTES = 32 << 20,
};

/* What a daemon needs to give a course's results, whatever else it runs. A GPU then has plans for
 * most of the transforms, and leaves some to its CPU. */
#define COURSE_SETTINGS                                                                            \
    "[harq]\nexpiry_ms = 3600000\n[ldpc]\ndeep_limit_bits = 1000000000\n"                          \
    "[fft]\nsizes = 128, 256, 512, 1024, 2048\n"

struct course_plan {
    uint64_t seed;
    unsigned scale; /* from 1 */
    uint8_t id;     /* of its soft bits and its weights; below EXACT_HARQ_IDS */
    /* It runs in a daemon whose stores others have filled: the decodes that need soft bits are
     * urgent, and its weights stay for the next run to replace. */
    bool holds_its_room;
};

struct course {
    unsigned count;
    struct phyd_job jobs[COURSE_MOST_JOBS];
    uint64_t bytes;  /* of the arena */
    uint8_t *before; /* the arena before the jobs */

    /* course_answers.c's. */
    uint8_t *after;
    struct phyd_completion answers[COURSE_MOST_JOBS];
    struct sample *samples[COURSE_MOST_JOBS];
};

static inline bool job_is_long(const struct phyd_job *job)
{
    return job->kind == PHYD_CONVOLVE || job->kind == PHYD_WAVE;
}

struct course *course_make(struct course_plan plan);
void course_free(struct course *course);

/* For course_make(): runs the jobs here. */
void course_answer(struct course *course);

/* One run, on any transport. */
struct course_run {
    struct course *course;
    uint8_t *arena;
    struct phyd_job
        jobs[COURSE_MOST_JOBS]; /* to submit, with cookies that are new to the process */
    struct phyd_completion completions[COURSE_MOST_JOBS];
    unsigned collected;
};

/* Writes the inputs. */
void course_begin(struct course_run *run, struct course *course, uint8_t *arena);

/* Requires the first completion of one of the run's jobs, and returns that job's index. */
unsigned course_note(struct course_run *run, const struct phyd_completion *completion);

/* The same. With the last, it checks every result and every byte of the course's part of the arena,
 * and returns true. */
bool course_collect(struct course_run *run, const struct phyd_completion *completion);

/* A whole run through libphyd. */
void course_run(struct course_run *run, struct course *course, struct rig *client);

#endif
