/* Clients that write to shared memory that they have handed to the daemon. */
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "kernels/awgn/awgn.h"
#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    CAPACITY = QUEUE_MIN_CAPACITY,
    BACKLOG = 3,
    SCRIBBLED_COURSES = 20,
};

static void scribble(void *memory, size_t bytes)
{
    awgn_random_bytes(&stage.random, memory, bytes);
}

static void ring_the_doorbell(const struct raw_queue *queue)
{
    assert_return_code(eventfd_write(queue->fds.fds[CONTROL_FD_DOORBELL], 1), errno);
}

/* Returns once the daemon has read all of it. */
static void start_long_run(struct raw_client *client, struct course_run *run)
{
    stage_submit_backlog(&client->queue, BACKLOG);
    stage_submit_course(client, run);
    assert_eventually(raw_jobs_read(&client->queue) == client->queue.submission_ring.tail);
}

static bool has_unfinished_jobs(const struct raw_queue *queue)
{
    return raw_jobs_answered(queue) != queue->submission_ring.tail;
}

void jobs_are_overwritten_once_read(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(CAPACITY);
    for (bool was_in_time = false; !was_in_time;) {
        struct course_run run;
        start_long_run(&client, &run);
        scribble(client.queue.view.memory->submissions, CAPACITY * sizeof(struct submission));
        was_in_time = has_unfinished_jobs(&client.queue);
        for (unsigned i = 0; i < BACKLOG + stage.course->count; i++) {
            struct phyd_completion done = raw_wait(&client.queue);
            if (done.cookie)
                course_collect(&run, &done);
        }
        assert_int_equal(run.collected, stage.course->count);
    }
    raw_client_close(&client);
}

/* Any but the cookie's. */
static uint8_t *random_byte_of(struct phyd_job *job)
{
    return (uint8_t *)job + stage_between(sizeof job->cookie, sizeof *job - 1);
}

/* For a moment, so that the daemon may find a job valid at one look and invalid at the next. */
static void flicker(struct raw_queue *queue)
{
    uint32_t slot =
        (queue->submission_ring.tail - stage_between(1, stage.course->count)) % CAPACITY;
    volatile uint8_t *byte = random_byte_of(&queue->view.memory->submissions[slot].job);
    uint8_t usual = *byte;
    *byte = (uint8_t)stage_between(0, UINT8_MAX);
    sched_yield();
    *byte = usual;
}

static void scribble_on_data(const struct raw_client *client)
{
    const struct phyd_job *job = &stage.course->jobs[stage_between(0, stage.course->count - 1)];
    struct phyd_span span = stage_between(0, 1) ? job->input : job->output;
    scribble(client->arena + span.offset, span.bytes);
}

/* Returns the statuses that came, a bit each. */
static unsigned scribble_through_a_course(struct raw_client *client)
{
    struct course_run run;
    course_begin(&run, stage.course, client->arena);
    for (unsigned i = 0; i < stage.course->count; i++) {
        if (stage_between(0, 1))
            *random_byte_of(&run.jobs[i]) ^= 1 << stage_between(0, 7);
        raw_submit(&client->queue, &run.jobs[i]);
    }
    unsigned statuses = 0;
    uint64_t give_up_ns = phyd_now_ns() + TEST_PATIENCE_NS;
    while (run.collected < stage.course->count) {
        assert_true(phyd_now_ns() < give_up_ns);
        flicker(&client->queue);
        scribble_on_data(client);
        for (struct phyd_completion done; raw_poll(&client->queue, &done);) {
            course_note(&run, &done);
            assert_in_range(done.status, PHYD_OK, PHYD_OUT_OF_RESOURCES);
            statuses |= 1U << done.status;
        }
    }
    return statuses;
}

void jobs_and_data_are_scribbled_on_while_they_run(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(CAPACITY);
    unsigned statuses = 0;
    for (unsigned i = 0; i < SCRIBBLED_COURSES; i++)
        statuses |= scribble_through_a_course(&client);
    assert_true(statuses & 1U << PHYD_OK && statuses & 1U << PHYD_INVALID);

    /* It has harmed only those jobs. */
    stage_run_course(&client);
    assert_int_equal(raw_jobs_answered(&client.queue), client.queue.submission_ring.tail);
    raw_client_close(&client);
}

static void expect_expulsion(struct raw_client *client)
{
    ring_the_doorbell(&client->queue);
    raw_await_hang_up(client->socket_fd);
    client->socket_fd = -1;
    raw_client_close(client);
    assert_int_equal(rig_count(stage.observer, "expelled/bad-ring"), ++stage.bad_rings);
}

/* Too far ahead or behind, by a little or by a lot. */
static uint32_t impossible_distance(unsigned choice)
{
    const uint32_t distances[] = {CAPACITY + 1, UINT32_MAX - CAPACITY,
                                  stage_between(2 * CAPACITY, UINT32_MAX - 2 * CAPACITY)};
    return distances[choice];
}

static void scribble_on_the_tail(uint32_t distance)
{
    struct raw_client client = stage_enter(CAPACITY);
    struct course_run run;
    start_long_run(&client, &run);
    client.queue.submission_ring.shared->tail += distance;
    expect_expulsion(&client);
}

/* The daemon looks at the head only when the completions seem to have no room. */
static void scribble_on_the_head(uint32_t distance)
{
    struct raw_client client = stage_enter(CAPACITY);
    struct phyd_job release = {.kind = PHYD_HARQ_RELEASE};
    for (unsigned i = 0; i < CAPACITY; i++)
        raw_submit(&client.queue, &release);
    assert_eventually(!has_unfinished_jobs(&client.queue));
    client.queue.completion_ring.shared->head += distance;
    raw_submit(&client.queue, &release);
    expect_expulsion(&client);
}

/* It never reads these back, so its next stores mend them. */
static void scribble_on_the_daemons_own(void)
{
    struct raw_client client = stage_enter(CAPACITY);
    struct queue_memory *memory = client.queue.view.memory;
    memory->submission_ring.head = memory->completion_ring.tail = impossible_distance(2);
    scribble(client.queue.view.completions, CAPACITY * sizeof(struct phyd_completion));
    stage_run_course(&client);
    assert_eventually(raw_jobs_read(&client.queue) == stage.course->count);
    raw_client_close(&client);
}

void ring_indices_are_scribbled_on(void **state)
{
    (void)state;
    for (unsigned choice = 0; choice < 3; choice++) {
        scribble_on_the_tail(impossible_distance(choice));
        scribble_on_the_head(impossible_distance(choice));
    }
    scribble_on_the_daemons_own();
}

void a_whole_queue_is_scribbled_on(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(CAPACITY);
    struct raw_queue *queue = &client.queue;

    /* A ring full of noise is only so many invalid jobs. */
    scribble(queue->view.memory->submissions, CAPACITY * sizeof(struct submission));
    queue->submission_ring.tail += CAPACITY;
    ring_publish(&queue->submission_ring);
    ring_the_doorbell(queue);
    for (unsigned i = 0; i < CAPACITY; i++) {
        struct phyd_completion done = raw_wait(queue);
        assert_int_equal(done.cookie, queue->view.memory->submissions[i].job.cookie);
        assert_int_equal(done.status, PHYD_INVALID);
    }

    struct course_run run;
    start_long_run(&client, &run);
    scribble(queue->view.memory, queue_memory_bytes(CAPACITY));
    expect_expulsion(&client);
}

static void punch(int fd, uint64_t bytes)
{
    assert_int_equal(ftruncate(fd, 0), -1);
    assert_return_code(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes),
                       errno);
}

/* Seals fix a size, but let the pages go. */
void holes_are_punched_under_running_jobs(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(CAPACITY);
    struct course_run run;
    for (bool was_in_time = false; !was_in_time;) {
        workload_fill(client.arena);
        start_long_run(&client, &run);
        punch(client.arena_fd, client.arena_bytes);
        was_in_time = has_unfinished_jobs(&client.queue);
        for (unsigned i = 0; i < BACKLOG + stage.course->count; i++)
            assert_in_range(raw_wait(&client.queue).status, PHYD_OK, PHYD_INVALID);
    }

    /* The tail falls back to zero. */
    start_long_run(&client, &run);
    punch(client.queue.fds.fds[CONTROL_FD_MEMORY], queue_memory_bytes(CAPACITY));
    expect_expulsion(&client);
}
