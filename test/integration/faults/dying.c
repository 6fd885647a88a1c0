/* Clients and jobs that go at any moment. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    LEAST_ROUNDS = 6,
    MOST_ROUNDS = 2000,
    BACKLOG = 4,
    CANCELLED_COURSES = 10,
};

enum phase {
    CONNECTING,
    WORKING, /* it has soft bits, weights, and jobs that run and wait */
    ASKING,
    CLOSING_ITS_QUEUE,
    PHASES,
};

struct victim {
    enum phase fuse_phase; /* its start lights the fuse */
    long fuse_ns;
    bool is_lit;
    volatile enum phase phase;
};

static void enter(struct victim *victim, enum phase phase)
{
    victim->phase = phase;
    if (phase != victim->fuse_phase || victim->is_lit)
        return;
    victim->is_lit = true;
    timer_t fuse;
    struct sigevent end = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    assert_return_code(timer_create(CLOCK_MONOTONIC, &end, &fuse), errno);
    timer_settime(fuse, 0, &(struct itimerspec){.it_value.tv_nsec = victim->fuse_ns}, NULL);
}

static void live_until_killed(void *argument)
{
    struct victim *victim = argument;
    for (;;) {
        enter(victim, CONNECTING);
        struct rig *client = rig_connect(phyd->socket, "victim", COURSE_SMALL_BYTES, COURSE_DEPTH);
        struct course_run run;
        workload_fill(client->arena);
        course_begin(&run, stage.course, client->arena);
        assert_int_equal(phyd_submit(client->queue, run.jobs, stage.course->count), 0);
        for (unsigned i = 0; i < BACKLOG; i++)
            rig_send(client, workload_slow_noise(i, UINT64_MAX));

        enter(victim, WORKING);
        for (unsigned i = 0; i < stage.course->count / 2; i++)
            rig_wait(client);
        enter(victim, ASKING);
        rig_client_count(client);
        enter(victim, CLOSING_ITS_QUEUE);
        assert_int_equal(phyd_queue_close(client->queue), 0);
        rig_close(client);
    }
}

/* One victim for each phase, at once. Returns the phases in which they died, a bit each. */
static unsigned kill_a_round(void)
{
    struct victim *victims = child_shared_memory(PHASES * sizeof *victims);
    pid_t pids[PHASES];
    for (unsigned i = 0; i < PHASES; i++) {
        victims[i].fuse_phase = i;
        victims[i].fuse_ns = stage_between(1, 1000U << stage_between(2, 12));
        pids[i] = child_start(live_until_killed, &victims[i]);
    }
    unsigned phases = 0;
    for (unsigned i = 0; i < PHASES; i++) {
        int status = child_wait(pids[i]);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        phases |= 1U << victims[i].phase;
    }
    munmap(victims, PHASES * sizeof *victims);
    return phases;
}

/* Until one has died in each phase, and some have left jobs waiting. */
void clients_are_killed_at_random_moments(void **state)
{
    (void)state;
    json_int_t cancelled = rig_count(stage.observer, "jobs/cancelled");
    unsigned rounds = 0, phases = 0;
    while (rounds < LEAST_ROUNDS || phases != (1U << PHASES) - 1 ||
           rig_count(stage.observer, "jobs/cancelled") == cancelled) {
        assert_in_range(++rounds, 1, MOST_ROUNDS);
        phases |= kill_a_round();
        assert_eventually(rig_client_count(stage.observer) == STAGE_RESIDENTS);
    }
}

static void send_and_leave(int socket_fd, const struct control_request *request,
                           struct control_fds *fds)
{
    assert_int_equal(control_send(socket_fd, request, sizeof *request, fds), 0);
    control_close_fds(fds);
    if (stage_between(0, 1)) {
        close(socket_fd);
    } else {
        shutdown(socket_fd, SHUT_WR);
        raw_await_hang_up(socket_fd);
    }
}

/* Most of these replies wait for another of the daemon's threads. */
void clients_leave_without_their_replies(void **state)
{
    (void)state;
    for (unsigned type = CONTROL_HELLO; type <= CONTROL_RECORD; type++) {
        struct raw_client client = stage_enter(BACKLOG);
        struct control_request request = raw_request(type);
        struct control_fds fds = {0};
        stage_submit_backlog(&client.queue, BACKLOG);
        if (type == CONTROL_HELLO) {
            close(client.socket_fd);
            client.socket_fd = raw_connect(phyd->socket);
            request.arena_bytes = client.arena_bytes;
            fds = (struct control_fds){1, {dup(client.arena_fd)}};
        } else if (type == CONTROL_OPEN_QUEUE) {
            request.depth = 1;
        } else if (type == CONTROL_CLOSE_QUEUE) {
            request.queue = client.queue.id;
        } else if (type == CONTROL_RECORD) {
            request.record_flags = PHYD_RECORD_FLUSH;
        }
        send_and_leave(client.socket_fd, &request, &fds);
        client.socket_fd = -1;
        /* Each job is still answered, as a failure or as cancelled. */
        assert_eventually(raw_jobs_answered(&client.queue) == BACKLOG);
        raw_client_close(&client);
    }
}

/* Returns how many of the course's jobs were cancelled. */
static unsigned cancel_half_of_a_course(struct raw_client *client)
{
    struct course_run run;
    bool is_named[COURSE_MOST_JOBS];
    unsigned count = stage.course->count, cancels = 0, cancelled = 0, found = 0;
    stage_submit_course(client, &run);
    for (unsigned i = 0; i < count; i++) {
        struct phyd_job cancel = {.kind = PHYD_CANCEL, .cancel.cookie = run.jobs[i].cookie};
        if ((is_named[i] = stage_between(0, 1))) {
            raw_submit(&client->queue, &cancel);
            cancels++;
        }
        if (stage_between(0, 7) == 0)
            usleep(stage_between(0, 300));
    }
    for (unsigned left = count + cancels; left; left--) {
        struct phyd_completion done = raw_wait(&client->queue);
        if (done.kind == PHYD_CANCEL && done.cookie == 0) {
            found += done.cancel.jobs;
        } else if (is_named[course_note(&run, &done)]) {
            cancelled += done.status == PHYD_CANCELLED;
        } else {
            assert_int_not_equal(done.status, PHYD_CANCELLED);
        }
    }
    assert_int_equal(run.collected, count);
    assert_in_range(found, cancelled, cancels);
    return cancelled;
}

void jobs_are_cancelled_at_random_moments(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(2 * COURSE_MOST_JOBS);
    unsigned cancelled = 0;
    for (unsigned i = 0; i < CANCELLED_COURSES || !cancelled; i++)
        cancelled += cancel_half_of_a_course(&client);

    /* They have left nothing behind that a result depends on, or that stays taken. */
    stage_run_course(&client);
    witness_rest(stage.witness);
    assert_eventually(rig_count(stage.observer, "harq/bytes") == 0);
    assert_eventually(rig_count(stage.observer, "weights/bytes") ==
                      stage.usual.of[CENSUS_WEIGHT_BYTES]);
    witness_resume(stage.witness);
    raw_client_close(&client);
}
