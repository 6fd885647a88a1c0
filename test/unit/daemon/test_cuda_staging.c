/* When an OFDM job's input goes ahead of its slices, by the copy engine. The test stands in for the
 * calls that reach CUDA. */
#include <stdlib.h>

#include "daemon/cuda/slices.h"
#include "test/support/check.h"

static struct calls {
    size_t copied_bytes;
    unsigned records, waits, launches;
    const void *input; /* of the latest slice */
} calls;
/* Their addresses stand for CUDA's handles. */
static char copy_stream, slice_stream, copied;
static struct job job;
static struct cuda_arenas arenas;
static struct slice_resources resources;
static struct phyd_sizes sizes;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
cudaError_t __wrap_cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                                   enum cudaMemcpyKind direction, cudaStream_t stream);
cudaError_t __wrap_cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t __wrap_cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaStream_t __wrap_signal_lane_stream(const struct signal_lane *lane);
cudaError_t __wrap_signal_lane_launch(struct signal_lane *lane, const struct signal_task *task,
                                      struct row_range rows);

cudaError_t __wrap_cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                                   enum cudaMemcpyKind direction, cudaStream_t stream)
{
    assert_ptr_equal(stream, &copy_stream);
    assert_int_equal(direction, cudaMemcpyHostToDevice);
    assert_ptr_equal(to, resources.staging.memory + calls.copied_bytes);
    assert_ptr_equal(from, job.arena + calls.copied_bytes);
    calls.copied_bytes += bytes;
    return cudaSuccess;
}

cudaError_t __wrap_cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    assert_ptr_equal(event, &copied);
    assert_ptr_equal(stream, &copy_stream);
    assert_int_equal(calls.copied_bytes, sizes.input_bytes);
    calls.records++;
    return cudaSuccess;
}

cudaError_t __wrap_cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags;
    assert_ptr_equal(stream, &slice_stream);
    assert_ptr_equal(event, &copied);
    assert_int_equal(calls.records, 1);
    calls.waits++;
    return cudaSuccess;
}

cudaStream_t __wrap_signal_lane_stream(const struct signal_lane *lane)
{
    (void)lane;
    return (cudaStream_t)&slice_stream;
}

cudaError_t __wrap_signal_lane_launch(struct signal_lane *lane, const struct signal_task *task,
                                      struct row_range rows)
{
    (void)lane, (void)rows;
    if (task->input == resources.staging.memory)
        assert_int_equal(calls.waits, calls.launches);
    calls.launches++;
    calls.input = task->input;
    return cudaSuccess;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* A slot from 8 ports to 64 antennas, which mostly writes. With 4096 points it would be one slice.
 */
static int set_up(void **state)
{
    (void)state;
    job = (struct job){.served_class = PHYD_CLASS_SLOT,
                       .request = {.kind = PHYD_OFDM_MODULATE,
                                   .ofdm = {.ports = 8,
                                            .antennas = 64,
                                            .subcarriers = 1596,
                                            .symbols = 14,
                                            .points = 2048,
                                            .numerology = 1}}};
    assert_int_equal(phyd_job_sizes(&job.request, &sizes), 0);
    job.arena = malloc(sizes.input_bytes);
    signal_task_init(&job.signal.task, &job.request, job.arena);
    job.parts = signal_slicing.plan(&job, false);
    assert_true(job.parts > 1);
    calls = (struct calls){0};
    resources = (struct slice_resources){.arenas = &arenas,
                                         .staging = {.memory = malloc(SLICE_STAGING_BYTES),
                                                     .stream = (cudaStream_t)&copy_stream,
                                                     .is_whole = (cudaEvent_t)&copied}};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    free(job.arena);
    free(resources.staging.memory);
    return 0;
}

/* An arena comes or goes either during the first slice or during all the others. */
static void launch_all(bool changes_at_first, const void *later_input)
{
    for (unsigned slice = 0; slice < job.parts; slice++) {
        arenas.changes = (slice == 0) == changes_at_first;
        assert_int_equal(signal_slicing.launch(&job, slice, &resources, NULL), cudaSuccess);
        assert_ptr_equal(calls.input, slice ? later_input : job.arena);
    }
}

static void later_slices_wait_for_the_copy_and_read_it(void **state)
{
    (void)state;
    launch_all(false, resources.staging.memory);
    assert_int_equal(calls.copied_bytes, sizes.input_bytes);
    assert_int_equal(calls.waits, job.parts - 1);
}

static void a_job_that_starts_while_an_arena_changes_reads_in_place(void **state)
{
    (void)state;
    launch_all(true, job.arena);
    assert_int_equal(calls.copied_bytes, 0);
    assert_int_equal(calls.waits, 0);
}

static void it_leaves_the_copy_of_another_job_alone(void **state)
{
    (void)state;
    static const struct job other;
    resources.staging.owner = &other;
    launch_all(false, job.arena);
    assert_int_equal(calls.copied_bytes, 0);
    assert_ptr_equal(resources.staging.owner, &other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(later_slices_wait_for_the_copy_and_read_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_job_that_starts_while_an_arena_changes_reads_in_place,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(it_leaves_the_copy_of_another_job_alone, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
