#include "test/integration/faults/stage.h"

#include <inttypes.h>

#include "kernels/awgn/awgn.h"

enum {
    COURSE_ID = 0
};

struct stage stage;

static struct course *new_course(void)
{
    return course_make(
        (struct course_plan){.seed = awgn_random(&stage.random), .scale = 1, .id = COURSE_ID});
}

/* Threads take their heaps, and CUDA its descriptors, when they first need them. */
static void warm_up(void)
{
    stage.course = new_course();
    struct raw_client visitor = stage_enter(COURSE_MOST_JOBS);
    stage_run_course(&visitor);
    stage_submit_backlog(&visitor.queue, 2);
    raw_wait(&visitor.queue);
    raw_client_close(&visitor);
    course_free(stage.course);
}

void stage_open(void)
{
    stage.bad_rings = 0;
    stage.observer = rig_open_small(phyd, "observer", 1);
    stage.witness = witness_start(awgn_random(&stage.random));
    struct census bare = census_take(stage.observer, NULL);
    warm_up();
    stage.usual = census_take(stage.observer, &bare);
}

void stage_close(void)
{
    struct census last = census_take(stage.observer, NULL);
    census_print(&stage.usual, &last);
    print_message("the witness checked %" PRIu64 " jobs\n", witness_stop(stage.witness));
    rig_close(stage.observer);
}

int stage_set_up(void **state)
{
    (void)state;
    witness_resume(stage.witness);
    stage.course = new_course();
    return 0;
}

int stage_tear_down(void **state)
{
    (void)state;
    course_free(stage.course);
    witness_await_course(stage.witness);
    witness_rest(stage.witness);
    census_await(stage.observer, &stage.usual);
    return 0;
}

unsigned stage_between(unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&stage.random) % (high - low + UINT64_C(1)));
}

struct raw_client stage_enter(unsigned depth)
{
    struct raw_client client = raw_client_open(phyd->socket, COURSE_SMALL_BYTES, depth);
    assert_in_range(stage.course->bytes, 0, client.arena_bytes);
    workload_fill(client.arena);
    return client;
}

void stage_submit_course(struct raw_client *client, struct course_run *run)
{
    course_begin(run, stage.course, client->arena);
    for (unsigned i = 0; i < stage.course->count; i++)
        raw_submit(&client->queue, &run->jobs[i]);
}

void stage_run_course(struct raw_client *client)
{
    struct course_run run;
    stage_submit_course(client, &run);
    for (bool is_over = false; !is_over;) {
        struct phyd_completion done = raw_wait(&client->queue);
        is_over = course_collect(&run, &done);
    }
}

void stage_leave(struct raw_client *client)
{
    stage_run_course(client);
    raw_client_close(client);
}

void stage_submit_backlog(struct raw_queue *queue, unsigned count)
{
    struct phyd_job job = workload_slow_noise(0, COURSE_ID);
    for (unsigned i = 0; i < count; i++)
        raw_submit(queue, &job);
}

void stage_limit_descriptors(rlim_t count)
{
    struct rlimit limit;
    assert_return_code(prlimit(phyd->pid, RLIMIT_NOFILE, NULL, &limit), errno);
    limit.rlim_cur = count < limit.rlim_max ? count : limit.rlim_max;
    assert_return_code(prlimit(phyd->pid, RLIMIT_NOFILE, &limit, NULL), errno);
}
