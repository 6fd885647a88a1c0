/* The CPU backend's threads, with kinds of job that only record how they were run. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "daemon/backend.h"
#include "kernels/awgn/awgn.h"
#include "proto/clock.h"
#include "test/support/check.h"
#include "test/support/probe.h"

enum {
    JOBS = 64
};

static struct job jobs[JOBS];
static struct backend *backend;

static void open_backend(unsigned workers)
{
    char error[BACKEND_ERROR_BYTES];
    backend = backend_open_cpu(
        &(struct backend_options){.harq_bytes = 1 << 20, .cpu_workers = workers}, error);
    if (!backend)
        fail_msg("%s", error);
}

static int close_backend(void **state)
{
    (void)state;
    backend->ops->close(backend);
    return 0;
}

static bool start(struct job *job, const struct job_kind *kind, unsigned parts, unsigned job_class)
{
    job->kind = kind;
    job->parts = parts;
    job->served_class = job_class;
    job->completion.launched_ns = 0;
    return backend->ops->start(backend, job);
}

static bool wakes_within(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = backend->wake_fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

/* Always by sleeping, so that a lost wake-up fails the test. */
static struct job *reap_one(void)
{
    struct job *job;
    while (backend->ops->reap(backend, &job, 1) == 0)
        if (backend->ops->may_sleep(backend))
            assert_true(wakes_within(TEST_PATIENCE_MS));
    assert_int_not_equal(job->completion.launched_ns, 0);
    return job;
}

/* Not atomic: the backend must order these writes before reap() returns the job. */
static uint8_t runs[JOBS][NR_MAX_BLOCKS];

static void count_run(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    runs[job - jobs][part] += workspace->ldpc != NULL;
}

static const struct job_kind counting = {.run_part = count_run};

static void reap_and_check(void)
{
    struct job *job = reap_one();
    for (unsigned part = 0; part < NR_MAX_BLOCKS; part++)
        assert_int_equal(runs[job - jobs][part], part < job->parts);
    memset(runs[job - jobs], 0, sizeof runs[0]);
}

static void every_part_runs_once_through_bursts_and_pauses(void **state)
{
    (void)state;
    open_backend(3);
    uint64_t random = 1;
    unsigned refusals = 0;
    for (unsigned burst = 0; burst < 400; burst++) {
        unsigned count = 1 + awgn_random(&random) % (burst % 4 ? 3 : JOBS);
        unsigned running = 0;
        for (unsigned i = 0; i < count; i++, running++) {
            unsigned parts = 1 + awgn_random(&random) % (burst % 3 ? 2 : NR_MAX_BLOCKS);
            for (; !start(&jobs[i], &counting, parts, i % 8 % 3 * (burst % 8 != 0)); running--) {
                assert_true(running > 0);
                refusals++;
                backend->ops->flush(backend);
                reap_and_check();
            }
            if (i % 5 == 0)
                backend->ops->flush(backend);
        }
        backend->ops->flush(backend);
        for (; running > 0; running--)
            reap_and_check();
        assert_false(wakes_within(0));
        usleep(awgn_random(&random) % 100); /* about when the workers fall asleep */
    }
    assert_true(refusals > 0);
}

/* Asked about the beginning of time, any worker counts that has spun since it last slept. */
static void workers_that_are_told_to_poll_stay_awake_and_then_sleep(void **state)
{
    (void)state;
    const uint64_t long_ago_ns = NS_PER_MS;
    open_backend(2);
    assert_eventually(backend->ops->alert_workers(backend, long_ago_ns) == 0);
    backend->ops->poll_until(backend, UINT64_MAX);
    assert_eventually(backend->ops->alert_workers(backend, long_ago_ns) == 2);
    assert_true(start(&jobs[0], &counting, 2, PHYD_CLASS_SLOT));
    backend->ops->flush(backend);
    reap_and_check();
    usleep(10000);
    assert_eventually(backend->ops->alert_workers(backend, long_ago_ns) == 2);
    assert_eventually(backend->ops->alert_workers(backend, clock_now_ns() + NS_PER_SECOND) == 0);
    backend->ops->poll_until(backend, 0);
    assert_eventually(backend->ops->alert_workers(backend, long_ago_ns) == 0);
}

static pthread_barrier_t meeting;

static void meet(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)job, (void)part, (void)workspace;
    pthread_barrier_wait(&meeting);
}

/* The job ends only if all its parts run at the same time. */
static void the_parts_of_one_job_spread_over_the_workers(void **state)
{
    (void)state;
    static const struct job_kind meeting_kind = {.run_part = meet};
    open_backend(4);
    pthread_barrier_init(&meeting, NULL, 4);
    for (unsigned round = 0; round < 200; round++) {
        assert_true(start(&jobs[0], &meeting_kind, 4, PHYD_CLASS_SLOT));
        backend->ops->flush(backend);
        assert_ptr_equal(reap_one(), &jobs[0]);
        usleep(round);
    }
    pthread_barrier_destroy(&meeting);
}

/* The first part meets the test twice: to say that it runs, and to be let go. */
static void hold_first_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    for (unsigned i = 0; part == 0 && i < 2; i++)
        meet(job, part, workspace);
}

static const struct job_kind holding = {.run_part = hold_first_part};

static void higher_classes_overtake_between_parts(void **state)
{
    (void)state;
    open_backend(1);
    pthread_barrier_init(&meeting, NULL, 2);
    assert_true(start(&jobs[3], &holding, 2, PHYD_CLASS_BACKGROUND));
    backend->ops->flush(backend);
    pthread_barrier_wait(&meeting);

    assert_true(start(&jobs[1], &counting, 3, PHYD_CLASS_SLOT));
    assert_true(start(&jobs[2], &counting, 1, PHYD_CLASS_SLOT));
    assert_true(start(&jobs[0], &counting, 2, PHYD_CLASS_URGENT));
    backend->ops->flush(backend);
    pthread_barrier_wait(&meeting);
    for (unsigned i = 0; i < 4; i++)
        assert_ptr_equal(reap_one(), &jobs[i]);
    pthread_barrier_destroy(&meeting);
}

/* When it is let go, the worker finds all the jobs started since at once. */
static void open_held_worker(const struct job_kind *kind)
{
    open_backend(1);
    pthread_barrier_init(&meeting, NULL, 2);
    assert_true(start(&jobs[JOBS - 1], kind, 1, PHYD_CLASS_URGENT));
    backend->ops->flush(backend);
    pthread_barrier_wait(&meeting);
}

static void let_go_and_reap_in_order(unsigned count)
{
    backend->ops->flush(backend);
    pthread_barrier_wait(&meeting);
    assert_ptr_equal(reap_one(), &jobs[JOBS - 1]);
    for (unsigned i = 0; i < count; i++)
        assert_ptr_equal(reap_one(), &jobs[i]);
    pthread_barrier_destroy(&meeting);
}

static void second_passes_yield_to_no_lower_class(void **state)
{
    (void)state;
    static const struct {
        unsigned job_class;
        bool second_pass;
    } order[] = {{PHYD_CLASS_URGENT, false},     {PHYD_CLASS_URGENT, true},
                 {PHYD_CLASS_SLOT, false},       {PHYD_CLASS_SLOT, true},
                 {PHYD_CLASS_BACKGROUND, false}, {PHYD_CLASS_BACKGROUND, true}};
    open_held_worker(&holding);
    for (size_t i = COUNT_OF(order); i-- > 0;) {
        jobs[i].second_pass = order[i].second_pass;
        assert_true(start(&jobs[i], &counting, 2, order[i].job_class));
    }
    let_go_and_reap_in_order(COUNT_OF(order));
    for (size_t i = 0; i < COUNT_OF(order); i++)
        jobs[i].second_pass = false;
}

static struct long_part {
    atomic_bool may_end;
    _Atomic uint64_t steps;
    struct ldpc_cpu *memory;
} long_parts[JOBS];

static void run_until_told(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)part;
    struct long_part *own = &long_parts[job - jobs];
    own->memory = workspace->ldpc;
    while (!own->may_end)
        own->steps++;
}

static void start_long_part(unsigned index, unsigned job_class, bool second_pass)
{
    static const struct job_kind kind = {.run_part = run_until_told};
    long_parts[index] = (struct long_part){0};
    jobs[index].second_pass = second_pass;
    assert_true(start(&jobs[index], &kind, 1, job_class));
    backend->ops->flush(backend);
    assert_eventually(long_parts[index].steps > 0);
}

static void end_long_part(unsigned index)
{
    long_parts[index].may_end = true;
    assert_ptr_equal(reap_one(), &jobs[index]);
    jobs[index].second_pass = false;
}

static void a_long_part_makes_way_for_each_higher_rank(void **state)
{
    (void)state;
#ifdef __SANITIZE_THREAD__
    const unsigned depth = 2; /* it holds signals back while a handler runs */
#else
    const unsigned depth = 5;
#endif
    static const unsigned classes[] = {PHYD_CLASS_BACKGROUND, PHYD_CLASS_SLOT, PHYD_CLASS_SLOT,
                                       PHYD_CLASS_URGENT, PHYD_CLASS_URGENT};
    open_backend(1);
    for (unsigned round = 0; round < 20; round++) {
        for (unsigned i = 0; i < depth; i++)
            start_long_part(i, classes[i], i % 2);
        for (unsigned i = depth; i-- > 0;)
            end_long_part(i);
        for (unsigned i = 1; i < depth; i++)
            assert_ptr_not_equal(long_parts[i].memory, long_parts[i - 1].memory);
    }
}

/* Each first pass comes alone, so the worker finds none after it, and goes back to the deep pass.
 */
static void preempting_an_urgent_deep_pass_does_not_end_a_flood(void **state)
{
    (void)state;
    static const struct job_kind kind = {.run_part = run_until_told};
    open_backend(1);
    start_long_part(0, PHYD_CLASS_URGENT, true);
    for (unsigned parts = 1; parts < 256; parts++) {
        start_long_part(1, PHYD_CLASS_URGENT, false);
        end_long_part(1);
    }
    long_parts[1] = long_parts[2] = (struct long_part){.may_end = true};
    assert_true(start(&jobs[1], &kind, 200, PHYD_CLASS_URGENT));
    assert_true(start(&jobs[2], &kind, 1, PHYD_CLASS_BACKGROUND));
    backend->ops->flush(backend);
    end_long_part(0);
    assert_ptr_equal(reap_one(), &jobs[2]);
    assert_ptr_equal(reap_one(), &jobs[1]);
}

static uint64_t steps_seen;
static unsigned resumptions;

static void watch_long_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)job, (void)part, (void)workspace;
    resumptions += long_parts[0].steps != steps_seen;
    steps_seen = long_parts[0].steps;
    usleep(100);
}

static void an_interrupted_part_advances_under_endless_slot_work(void **state)
{
    (void)state;
    static const struct job_kind watching = {.run_part = watch_long_part};
    open_backend(1);
    start_long_part(0, PHYD_CLASS_BACKGROUND, false);
    assert_true(start(&jobs[1], &watching, 1000, PHYD_CLASS_SLOT));
    backend->ops->flush(backend);
    assert_ptr_equal(reap_one(), &jobs[1]);
    assert_true(resumptions > 10);
    end_long_part(0);
}

static unsigned parts_so_far, parts_before_background;

static void count_until_background(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)part, (void)workspace;
    if (job->served_class == PHYD_CLASS_BACKGROUND)
        parts_before_background = parts_so_far;
    parts_so_far++;
}

/* No part is then interrupted because the host was slow, so the rotation alone decides the order.
 * The count of parts starts with this one. */
static void block_signals_and_hold(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    parts_so_far = 1;
    hold_first_part(job, part, workspace);
}

static const struct job_kind holding_without_signals = {.run_part = block_signals_and_hold};

static void endless_slot_work_leaves_the_background_a_share(void **state)
{
    (void)state;
    static const struct job_kind kind = {.run_part = count_until_background};
    open_held_worker(&holding_without_signals);
    assert_true(start(&jobs[0], &kind, 100, PHYD_CLASS_URGENT));
    assert_true(start(&jobs[2], &kind, 1000, PHYD_CLASS_SLOT));
    assert_true(start(&jobs[1], &kind, 1, PHYD_CLASS_BACKGROUND));
    let_go_and_reap_in_order(3);
    assert_in_range(parts_before_background, 100 + 15, 100 + 64);
}

static void an_urgent_flood_leaves_each_lesser_class_a_share(void **state)
{
    (void)state;
    static const struct job_kind kind = {.run_part = count_until_background};
    open_held_worker(&holding_without_signals);
    assert_true(start(&jobs[2], &kind, 2000, PHYD_CLASS_URGENT));
    assert_true(start(&jobs[1], &kind, 20, PHYD_CLASS_SLOT));
    assert_true(start(&jobs[0], &kind, 1, PHYD_CLASS_BACKGROUND));
    let_go_and_reap_in_order(3);
    assert_in_range(parts_before_background, 256, 256 + 96);
}

static int (*true_reap)(struct backend *backend, struct job **jobs, unsigned capacity);

static int reap_with_a_wrong_bit(struct backend *self, struct job **done, unsigned capacity)
{
    int count = true_reap(self, done, capacity);
    for (int i = 0; i < count; i++) {
        const struct phyd_job *request = &done[i]->request;
        if (request->ldpc.base_graph == 2 && request->ldpc.lifting == 12)
            done[i]->arena[request->output.offset] ^= 1;
    }
    return count;
}

static void the_selftest_passes_and_names_a_wrong_code(void **state)
{
    (void)state;
    char error[BACKEND_ERROR_BYTES];
    open_backend(2);
    if (!backend_selftest(backend, &(struct backend_options){0}, error))
        fail_msg("%s", error);

    static struct backend_ops faulty;
    faulty = *backend->ops;
    true_reap = faulty.reap;
    faulty.reap = reap_with_a_wrong_bit;
    backend->ops = &faulty;
    assert_false(backend_selftest(backend, &(struct backend_options){0}, error));
    assert_non_null(strstr(error, "3 of 228"));
    assert_non_null(strstr(error, "base graph 2, Zc 12"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_part_runs_once_through_bursts_and_pauses, close_backend),
        cmocka_unit_test_teardown(workers_that_are_told_to_poll_stay_awake_and_then_sleep,
                                  close_backend),
        cmocka_unit_test_teardown(the_parts_of_one_job_spread_over_the_workers, close_backend),
        cmocka_unit_test_teardown(higher_classes_overtake_between_parts, close_backend),
        cmocka_unit_test_teardown(second_passes_yield_to_no_lower_class, close_backend),
        cmocka_unit_test_teardown(a_long_part_makes_way_for_each_higher_rank, close_backend),
        cmocka_unit_test_teardown(preempting_an_urgent_deep_pass_does_not_end_a_flood,
                                  close_backend),
        cmocka_unit_test_teardown(an_interrupted_part_advances_under_endless_slot_work,
                                  close_backend),
        cmocka_unit_test_teardown(endless_slot_work_leaves_the_background_a_share, close_backend),
        cmocka_unit_test_teardown(an_urgent_flood_leaves_each_lesser_class_a_share, close_backend),
        cmocka_unit_test_teardown(the_selftest_passes_and_names_a_wrong_code, close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
