/* Clients that misbehave while a long job of theirs is between its slices. */
#include <signal.h>
#include <sys/wait.h>

#include "kernels/awgn/awgn.h"
#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    ARENA_BYTES = STAGE_CLIENT_ARENA_MIB << 20,
    KILLS = 3,
};

struct long_jobs {
    struct raw_client client;
    struct rig rig; /* on the client's arena */
    struct phyd_job jobs[2];
};

static const volatile struct phyd_progress *progress_of(const struct long_jobs *long_jobs,
                                                        const struct phyd_job *job)
{
    return rig_progress(&long_jobs->rig, job);
}

/* Returns once both have begun. The wave would take many minutes. */
static void start(struct long_jobs *long_jobs)
{
    const struct phyd_wave wave = {
        .rows = 256, .columns = 256, .steps = PHYD_MAX_WAVE_STEPS, .source_steps = 1024};
    long_jobs->client = raw_client_open(phyd->socket, ARENA_BYTES, COURSE_MOST_JOBS);
    long_jobs->rig = (struct rig){.arena = long_jobs->client.arena, .random = stage.random};
    long_jobs->jobs[0] = rig_wave(&long_jobs->rig, wave);
    long_jobs->jobs[1] =
        rig_convolve(&long_jobs->rig, row_convolution(500000, 1024, PHYD_ELEMENT_I8));
    for (size_t i = 0; i < COUNT_OF(long_jobs->jobs); i++) {
        raw_submit(&long_jobs->client.queue, &long_jobs->jobs[i]);
        assert_eventually(progress_of(long_jobs, &long_jobs->jobs[i])->total > 0);
    }
}

/* On their masks, fields, filters and progress, and on the jobs themselves. */
void long_jobs_are_scribbled_on(void **state)
{
    (void)state;
    struct long_jobs long_jobs;
    struct raw_queue *queue = &long_jobs.client.queue;
    start(&long_jobs);
    const struct phyd_job *wave = &long_jobs.jobs[0];
    uint64_t total = progress_of(&long_jobs, wave)->total;
    awgn_random_bytes(&stage.random, long_jobs.client.arena, long_jobs.rig.used);
    awgn_random_bytes(&stage.random, (uint8_t *)queue->view.memory->submissions,
                      COUNT_OF(long_jobs.jobs) * sizeof(struct submission));
    witness_await_course(stage.witness);
    assert_eventually(progress_of(&long_jobs, wave)->total == total);

    raw_submit(queue, &(struct phyd_job){.kind = PHYD_CANCEL, .cancel.cookie = wave->cookie});
    unsigned kinds = 0;
    for (size_t i = 0; i <= COUNT_OF(long_jobs.jobs); i++) {
        struct phyd_completion done = raw_wait(queue);
        kinds |= 1U << done.kind;
        assert_true(done.status == PHYD_CANCELLED ||
                    (done.status == PHYD_OK && done.kind != PHYD_WAVE));
    }
    assert_int_equal(kinds, 1U << PHYD_WAVE | 1U << PHYD_CONVOLVE | 1U << PHYD_CANCEL);
    stage_leave(&long_jobs.client);
}

static void start_and_die(void *delay_us)
{
    struct long_jobs long_jobs;
    start(&long_jobs);
    usleep(*(unsigned *)delay_us);
    raise(SIGKILL);
}

void clients_are_killed_amid_long_jobs(void **state)
{
    (void)state;
    for (unsigned i = 0; i < KILLS; i++) {
        json_int_t cancelled = rig_count(stage.observer, "jobs/cancelled");
        unsigned delay_us = stage_between(0, 5000);
        int status = child_wait(child_start(start_and_die, &delay_us));
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        assert_eventually(rig_client_count(stage.observer) == STAGE_RESIDENTS);
        assert_true(rig_count(stage.observer, "jobs/cancelled") > cancelled);
    }
}
