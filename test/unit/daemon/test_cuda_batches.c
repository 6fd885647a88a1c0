/* When the GPU backend launches batches, takes their results and gives up on them. The device and
 * the clock are the test's own: it stands in for batch.c, gpu_kinds.c and the calls that reach
 * CUDA. */
#include "daemon/cuda/batch.h"
#include "daemon/cuda/batches.h"
#include "daemon/cuda/gpu_kinds.h"
#include "proto/clock.h"
#include "test/support/check.h"

#define WATCHDOG_NS (10 * NS_PER_MS)

enum {
    BATCH_LAUNCHES = 3,
    SLOT_LANES = 8,
};

static uint64_t now_ns;
static unsigned launches;
static unsigned copies; /* that the latest job's batch may make */
static cudaError_t stream_state;
static bool has_reported[SLOT_LANES + 1];
static struct job jobs[COUNT_OF(has_reported)];
static struct backend backend;
static struct cuda_watchdog watchdog;
static struct cuda_arenas arenas;
static struct cuda_batches *batches;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
cudaError_t __wrap_cudaStreamQuery(cudaStream_t stream);
cudaError_t __wrap_cudaFree(void *memory);
cudaError_t __wrap_cudaHostAlloc(void **memory, size_t bytes, unsigned flags);
cudaError_t __wrap_cudaFreeHost(void *memory);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = clock_timespec(now_ns);
    return 0;
}

cudaError_t __wrap_cudaStreamQuery(cudaStream_t stream)
{
    (void)stream;
    return stream_state;
}

cudaError_t __wrap_cudaFree(void *memory)
{
    (void)memory;
    return cudaSuccess;
}

cudaError_t __wrap_cudaHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    (void)bytes, (void)flags;
    *memory = NULL;
    return cudaSuccess;
}

cudaError_t __wrap_cudaFreeHost(void *memory)
{
    return __wrap_cudaFree(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

cudaError_t gather_open(struct turnstile **turnstile)
{
    *turnstile = NULL;
    return cudaSuccess;
}

cudaError_t cuda_batch_open(struct cuda_batch *batch, struct ldpc_cuda *ldpc,
                            struct turnstile *turnstile, const struct cuda_partition *partition,
                            enum stream_rank rank, size_t *device_bytes)
{
    (void)ldpc, (void)turnstile, (void)partition, (void)rank;
    *batch = (struct cuda_batch){0};
    *device_bytes = 0;
    return cudaSuccess;
}

void cuda_batch_close(struct cuda_batch *batch)
{
    (void)batch;
}

cudaError_t cuda_batch_launch_next(struct cuda_batch *batch, bool *is_launched)
{
    (void)batch;
    *is_launched = ++launches % BATCH_LAUNCHES == 0;
    return cudaSuccess;
}

void cuda_batch_clear(struct cuda_batch *batch)
{
    (void)batch;
}

cudaError_t cuda_batch_warm(struct cuda_batch *batch, uint8_t *input)
{
    (void)batch, (void)input;
    return cudaSuccess;
}

static bool add(struct job *job, struct cuda_batch *batch)
{
    (void)job;
    copies = batch->copies;
    return true;
}

static unsigned collect(struct job *job, unsigned part, struct cuda_batch *batch)
{
    (void)part, (void)batch;
    return has_reported[job - jobs];
}

static int set_up(void **state)
{
    (void)state;
    now_ns = NS_PER_SECOND;
    launches = 0;
    stream_state = cudaErrorNotReady;
    memset(has_reported, 0, sizeof has_reported);
    backend = (struct backend){0};
    watchdog = (struct cuda_watchdog){&backend, WATCHDOG_NS, now_ns};
    return (int)cuda_batches_open(&watchdog, &arenas, NULL, NULL, &batches);
}

static int tear_down(void **state)
{
    (void)state;
    cuda_batches_close(batches);
    return 0;
}

const struct gpu_kind *gpu_kind_of(const struct job *job)
{
    (void)job;
    static const struct gpu_kind kind = {.add = add, .collect = collect};
    return &kind;
}

/* `within_us` is 0 for no deadline. */
static void start(unsigned index, uint64_t within_us, bool has_more)
{
    jobs[index] =
        (struct job){.served_class = PHYD_CLASS_SLOT,
                     .parts = 1,
                     .request.deadline_ns = within_us ? now_ns + within_us * NS_PER_US : 0};
    assert_true(cuda_batches_start(batches, &jobs[index]));
    cuda_batches_flush(batches, has_more);
}

/* The job that ended on this turn, or NULL. */
static struct job *turn(void)
{
    struct job *done = NULL;
    cuda_batches_reap(batches, &done, 1);
    return done;
}

static void launch_whole_batch(void)
{
    unsigned before = launches;
    for (unsigned made = 1; made <= BATCH_LAUNCHES; made++) {
        assert_null(turn());
        assert_int_equal(launches, before + made);
    }
}

/* Job 0 has ended on the device by the time that job 1 comes. */
static void overlap(uint64_t deadline_us, uint64_t gap_us, uint64_t next_deadline_us, bool has_more)
{
    start(0, deadline_us, false);
    launch_whole_batch();
    has_reported[0] = true;
    now_ns += gap_us * NS_PER_US;
    start(1, next_deadline_us, has_more);
}

static void expect_result_with_launches(unsigned count)
{
    assert_ptr_equal(turn(), &jobs[0]);
    assert_int_equal(launches, BATCH_LAUNCHES + count);
}

static void launches_go_before_a_result_that_has_time(void **state)
{
    (void)state;
    overlap(500, 100, 500, false);
    launch_whole_batch();
    assert_ptr_equal(turn(), &jobs[0]);
}

static void a_result_near_its_deadline_goes_before_launches(void **state)
{
    (void)state;
    overlap(150, 100, 500, false);
    expect_result_with_launches(0);
    launch_whole_batch();
}

static void it_goes_before_jobs_that_are_still_coming(void **state)
{
    (void)state;
    overlap(150, 100, 500, true);
    expect_result_with_launches(0);
}

static void an_old_result_is_taken_though_jobs_are_coming(void **state)
{
    (void)state;
    overlap(0, 300, 500, true);
    expect_result_with_launches(0);
}

static void an_old_result_puts_off_no_launch(void **state)
{
    (void)state;
    overlap(0, 300, 0, false);
    expect_result_with_launches(1);
}

static void nor_does_one_that_is_due_later(void **state)
{
    (void)state;
    overlap(200, 100, 50, false);
    expect_result_with_launches(1);
}

static void a_result_near_its_deadline_goes_before_old_ones(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 3; i++) {
        start(i, i == 1 ? 340 : 0, false);
        launch_whole_batch();
    }
    now_ns += 300 * NS_PER_US;
    memset(has_reported, true, sizeof has_reported);
    assert_ptr_equal(turn(), &jobs[1]);
}

static void a_due_job_that_still_runs_holds_up_no_launch(void **state)
{
    (void)state;
    overlap(150, 100, 500, false);
    has_reported[0] = false;
    launch_whole_batch();
}

static void the_copy_engine_is_shunned_while_an_arena_is_registered(void **state)
{
    (void)state;
    start(0, 0, true);
    assert_int_equal(copies, 1);
    arenas.changes = 1;
    start(1, 0, false);
    assert_int_equal(copies, 0);
    launch_whole_batch();

    arenas.changes = 0;
    start(2, 0, false);
    assert_int_equal(copies, 1);
}

static void with_every_lane_taken_a_slot_job_waits_and_an_urgent_one_starts(void **state)
{
    (void)state;
    for (unsigned i = 0; i < SLOT_LANES; i++) {
        start(i, 0, false);
        launch_whole_batch();
    }
    struct job waiting = jobs[0], *urgent = &jobs[SLOT_LANES];
    assert_false(cuda_batches_start(batches, &waiting));
    *urgent = waiting;
    urgent->served_class = PHYD_CLASS_URGENT;
    assert_true(cuda_batches_start(batches, urgent));

    has_reported[2] = true;
    assert_ptr_equal(turn(), &jobs[2]);
    assert_true(cuda_batches_start(batches, &waiting));
}

static void a_job_is_stamped_with_its_batchs_first_launch(void **state)
{
    (void)state;
    start(0, 0, false);
    uint64_t first_ns = now_ns;
    for (; launches < BATCH_LAUNCHES; now_ns += NS_PER_US)
        assert_null(turn());
    assert_int_equal(jobs[0].completion.launched_ns, first_ns);
}

static void expect_fault(cudaError_t found, uint64_t after_ns, const char *words)
{
    start(0, 0, false);
    launch_whole_batch();
    stream_state = found;
    now_ns += after_ns;
    assert_null(turn());
    assert_non_null(strstr(backend.fault, words));
}

static void a_faulted_stream_fails_the_backend(void **state)
{
    (void)state;
    expect_fault(cudaErrorIllegalAddress, NS_PER_MS, "a kernel faulted");
}

static void so_does_one_that_ends_with_no_report(void **state)
{
    (void)state;
    expect_fault(cudaSuccess, NS_PER_MS, "a kernel ended early");
}

static void a_stream_has_hung_only_once_nothing_else_ends(void **state)
{
    (void)state;
    start(0, 0, false);
    launch_whole_batch();
    start(1, 0, false);
    launch_whole_batch();
    now_ns += WATCHDOG_NS + 1;
    has_reported[1] = true;
    assert_ptr_equal(turn(), &jobs[1]);
    assert_true(cuda_batches_are_overdue(batches));
    assert_string_equal(backend.fault, "");

    now_ns += WATCHDOG_NS + 1;
    assert_null(turn());
    assert_non_null(strstr(backend.fault, "a kernel hung"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(launches_go_before_a_result_that_has_time),
        TEST(a_result_near_its_deadline_goes_before_launches),
        TEST(it_goes_before_jobs_that_are_still_coming),
        TEST(an_old_result_is_taken_though_jobs_are_coming),
        TEST(an_old_result_puts_off_no_launch),
        TEST(nor_does_one_that_is_due_later),
        TEST(a_result_near_its_deadline_goes_before_old_ones),
        TEST(a_due_job_that_still_runs_holds_up_no_launch),
        TEST(the_copy_engine_is_shunned_while_an_arena_is_registered),
        TEST(with_every_lane_taken_a_slot_job_waits_and_an_urgent_one_starts),
        TEST(a_job_is_stamped_with_its_batchs_first_launch),
        TEST(a_faulted_stream_fails_the_backend),
        TEST(so_does_one_that_ends_with_no_report),
        TEST(a_stream_has_hung_only_once_nothing_else_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
