/* When the GPU backend launches LDPC workers, refuses jobs and gives up on them. The device and the
 * clock are the test's own: it stands in for kernels/worker and the calls that reach CUDA. */
#include "daemon/cuda/crews.h"
#include "daemon/cuda/queues.h"
#include "test/support/check.h"

#define WATCHDOG_NS (10 * NS_PER_MS)

enum {
    MULTIPROCESSORS = 132,
    RESERVED = 8,
    SLOT_WORKERS = MULTIPROCESSORS - RESERVED,
    STANDING = 93,
    RANKS = STREAM_SLOT_SECOND_PASS + 1,
    JOBS = 64,
};

struct gpu_queue {
    uint32_t tasks;
    bool has_reported[2 * QUEUE_BLOCKS], is_drained;
    struct gpu_sharing sharing; /* of its last job */
    unsigned launches;
    struct gpu_crew *latest;
};

struct gpu_crew {
    struct gpu_queue *queue;
    struct gpu_lease lease;
    cudaStream_t stream;
    unsigned present;
};

static struct {
    struct gpu_queue queues[RANKS];
    struct gpu_crew crews[RANKS * CREW_LANES];
    unsigned queue_count, crew_count;
    char streams[RANKS * CREW_LANES];
    cudaStream_t faulted;
} device;
static struct gpu_queue *const slot = &device.queues[STREAM_SLOT];

static uint64_t now_ns;
static struct job jobs[JOBS];
static unsigned job_count;
static struct backend backend;
static struct cuda_watchdog watchdog;
static struct cuda_queues *queues;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
cudaError_t __wrap_cudaStreamQuery(cudaStream_t stream);
cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream);
cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream);
cudaError_t __wrap_cuda_partition_stream(const struct cuda_partition *partition,
                                         enum stream_rank rank, cudaStream_t *stream);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = clock_timespec(now_ns);
    return 0;
}

/* As on a real device, a stream with no work knows of no fault. */
cudaError_t __wrap_cudaStreamQuery(cudaStream_t stream)
{
    return stream == device.faulted ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream)
{
    device.crews[(char *)stream - device.streams].present = 0;
    return cudaSuccess;
}

cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream)
{
    (void)stream;
    return cudaSuccess;
}

cudaError_t __wrap_cuda_partition_stream(const struct cuda_partition *partition,
                                         enum stream_rank rank, cudaStream_t *stream)
{
    (void)partition, (void)rank;
    *stream = (cudaStream_t)&device.streams[device.crew_count];
    return cudaSuccess;
}
/* NOLINTEND(bugprone-reserved-identifier) */

cudaError_t gpu_queue_create(struct gpu_kernels *cuda, unsigned capacity, bool deep,
                             struct gpu_queue **queue)
{
    (void)cuda, (void)capacity, (void)deep;
    *queue = &device.queues[device.queue_count++];
    return cudaSuccess;
}

void gpu_queue_destroy(struct gpu_queue *queue)
{
    (void)queue;
}

uint32_t gpu_queue_tasks(const struct gpu_queue *queue)
{
    return queue->tasks;
}

unsigned gpu_queue_work(struct gpu_queue *queue, const struct ldpc_work *work, unsigned parts,
                        struct gpu_sharing sharing)
{
    (void)work;
    queue->tasks += parts;
    queue->sharing = sharing;
    queue->is_drained = false;
    return parts;
}

unsigned gpu_queue_gang(struct gpu_queue *queue, const struct gang_task *task, unsigned workers,
                        bool is_paced)
{
    (void)task;
    return gpu_queue_work(queue, NULL, workers, (struct gpu_sharing){1, is_paced});
}

unsigned gpu_queue_results(const struct gpu_queue *queue, uint32_t first, unsigned count,
                           struct ldpc_result *results)
{
    (void)results;
    return queue->has_reported[first] ? count : 0;
}

bool gpu_queue_is_drained(const struct gpu_queue *queue)
{
    return queue->is_drained;
}

cudaError_t gpu_crew_create(struct gpu_queue *queue, unsigned most_workers, struct gpu_crew **crew)
{
    (void)most_workers;
    *crew = &device.crews[device.crew_count++];
    (*crew)->queue = queue;
    return cudaSuccess;
}

void gpu_crew_destroy(struct gpu_crew *crew)
{
    assert_int_equal(crew->present, 0);
}

cudaError_t gpu_crew_launch(struct gpu_crew *crew, struct gpu_lease lease, cudaStream_t stream)
{
    assert_int_equal(crew->present, 0);
    *crew = (struct gpu_crew){crew->queue, lease, stream, lease.workers};
    crew->queue->launches += lease.lease_ns > 0;
    crew->queue->latest = crew;
    return cudaSuccess;
}

unsigned gpu_crew_present(const struct gpu_crew *crew)
{
    return crew->present;
}

static int open_queues(bool keeps_crews)
{
    memset(&device, 0, sizeof device);
    now_ns = NS_PER_SECOND;
    job_count = 0;
    backend = (struct backend){0};
    watchdog = (struct cuda_watchdog){&backend, WATCHDOG_NS, now_ns};
    return (int)cuda_queues_open(&watchdog, &(struct cuda_partition){.reserved = RESERVED},
                                 MULTIPROCESSORS, keeps_crews, NULL, &queues);
}

static int set_up(void **state)
{
    (void)state;
    return open_queues(true);
}

static int tear_down(void **state)
{
    (void)state;
    cuda_queues_close(queues);
    return 0;
}

static struct job *make(enum phyd_class served, unsigned parts, uint32_t input_bytes)
{
    struct job *job = &jobs[job_count++];
    *job = (struct job){
        .served_class = served,
        .parts = parts,
        .request = {
            .kind = PHYD_LDPC_DECODE,
            .ldpc = {
                .tbs = 1024, .coded_bits = input_bytes, .base_graph = 2, .qm = 2, .layers = 1}}};
    ldpc_work_init(&job->ldpc.work, &job->request, NULL, 1);
    return job;
}

static struct job *start(struct job *job)
{
    assert_true(cuda_queues_start(queues, job, now_ns));
    cuda_queues_staff(queues, false, now_ns);
    return job;
}

static struct job *start_slot(unsigned parts)
{
    return start(make(PHYD_CLASS_SLOT, parts, 2048));
}

/* The job that ended on this turn, or NULL. */
static struct job *turn_after(uint64_t gap_ns)
{
    struct job *done = NULL;
    now_ns += gap_ns;
    cuda_queues_reap(queues, &done, 1);
    cuda_queues_staff(queues, false, now_ns);
    return done;
}

static void finish(struct job *job)
{
    slot->has_reported[job->run.first_part] = true;
    assert_ptr_equal(turn_after(0), job);
}

static void ordinary_slots_need_a_launch_only_for_each_renewal(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 8; i++) {
        struct job *job = start_slot(STANDING);
        assert_int_equal(job->completion.launched_ns, now_ns);
        finish(job);
        now_ns += CREW_RENEWAL_NS / 4;
    }
    assert_int_equal(slot->launches, 2);
    assert_true(slot->latest->lease.is_standing);
    assert_int_equal(device.queues[STREAM_URGENT].launches, 2);
}

static void without_jobs_nothing_is_renewed(void **state)
{
    (void)state;
    finish(start_slot(1));
    assert_null(turn_after(CREW_LEASE_NS));
    assert_int_equal(slot->launches + device.queues[STREAM_URGENT].launches, 2);
}

static struct job *make_gang(void)
{
    static uint8_t room[GANG_MOST_BRIEF_BYTES];
    struct job *job = make(PHYD_CLASS_SLOT, 1, 2048);
    job->gang = (struct gang_task){room, .input_bytes = GPU_BUS_WINDOW, .most_workers = 51};
    job->device_room = (struct room){room, .bytes = sizeof room};
    return job;
}

static void gangs_wait_before_the_rooms_run_out(void **state)
{
    (void)state;
    backend.rooms.device.bytes = 4 << 20;
    struct job *oldest = start(make_gang());
    start(make_gang());
    struct job *third = make_gang();
    assert_false(cuda_queues_start(queues, third, now_ns));
    finish(oldest);
    start(third);
}

static void gangs_shrink_once_no_worker_is_free(void **state)
{
    (void)state;
    backend.rooms.device.bytes = 512 << 20;
    static const unsigned sizes[] = {51, 51, SLOT_WORKERS - 102, 9};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(start(make_gang())->parts, sizes[i]);
        assert_int_equal(slot->sharing.is_paced, i > 0);
    }
    /* Its decode reads nothing across the bus. */
    finish(&jobs[0]);
    jobs[0].gang.brief = NULL;
    start(&jobs[0]);
    assert_false(slot->sharing.is_paced);
}

static void a_burst_gets_the_rest_of_the_device_until_all_is_taken(void **state)
{
    (void)state;
    start_slot(300);
    assert_int_equal(slot->launches, 2);
    assert_int_equal(slot->latest->lease.workers, SLOT_WORKERS - STANDING);
    assert_null(turn_after(0));
    assert_int_equal(slot->launches, 2);

    slot->latest->present = 0;
    assert_null(turn_after(0));
    assert_int_equal(slot->launches, 3);

    slot->latest->present = 0;
    slot->is_drained = true;
    assert_null(turn_after(0));
    assert_int_equal(slot->launches, 3);
}

static void beside_other_kernels_the_workers_leave_room(void **state)
{
    (void)state;
    assert_true(cuda_queues_start(queues, make(PHYD_CLASS_SLOT, 300, 2048), now_ns));
    cuda_queues_staff(queues, true, now_ns);
    unsigned standing = 0, all = 0;
    for (const struct gpu_crew *crew = device.crews; crew < device.crews + device.crew_count;
         crew++) {
        all += crew->queue == slot ? crew->present : 0;
        standing += crew->queue == slot && crew->lease.is_standing ? crew->present : 0;
    }
    assert_int_equal(standing, 31);
    assert_int_equal(all, 109);
}

static void the_standing_crew_makes_way_for_a_slice_at_once(void **state)
{
    (void)state;
    finish(start_slot(1));
    for (unsigned turn = 0; turn < 2; turn++)
        cuda_queues_staff(queues, true, now_ns);
    assert_int_equal(slot->launches, 2);
    assert_int_equal(slot->latest->lease.workers, 31);
}

static void and_for_a_deep_pass_that_needs_its_room(void **state)
{
    (void)state;
    finish(start_slot(1));
    for (unsigned i = 1; i <= 2; i++) {
        struct job *job = make(PHYD_CLASS_SLOT, SLOT_WORKERS - STANDING, 2048);
        job->second_pass = true;
        start(job);
        assert_int_equal(slot->launches, i);
    }
    assert_int_equal(slot->latest->lease.workers, 31);
}

static void a_daemon_that_does_not_poll_keeps_no_crew(void **state)
{
    tear_down(state);
    assert_int_equal(open_queues(false), 0);
    start_slot(1);
    assert_int_equal(slot->launches + device.queues[STREAM_URGENT].launches, 1);
    assert_false(slot->latest->lease.is_standing);
}

/* Such a worker may leave just as an order comes. */
static void a_deep_pass_whose_workers_have_left_gets_others(void **state)
{
    (void)state;
    struct gpu_queue *deep = &device.queues[STREAM_URGENT_SECOND_PASS];
    struct job *job = make(PHYD_CLASS_URGENT, 1, 2048);
    job->second_pass = true;
    start(job);
    assert_false(deep->latest->lease.is_standing);
    deep->latest->present = 0;
    assert_null(turn_after(0));
    assert_int_equal(deep->launches, 2);
}

static void a_renewal_waits_for_a_free_lane(void **state)
{
    (void)state;
    start_slot(1);
    for (unsigned i = 0; i < CREW_LANES; i++)
        assert_null(turn_after(CREW_RENEWAL_NS));
    assert_int_equal(slot->launches, CREW_LANES);
    slot->latest->present = 0;
    assert_null(turn_after(0));
    assert_int_equal(slot->launches, CREW_LANES + 1);
}

static void blocks_share_workers_and_keep_a_pace_only_in_a_crowd(void **state)
{
    (void)state;
    start(make(PHYD_CLASS_SLOT, SLOT_WORKERS, GPU_BUS_WINDOW));
    assert_int_equal(slot->sharing.together, 1);
    assert_false(slot->sharing.is_paced);
    start_slot(1);
    assert_int_equal(slot->sharing.together, 2);
    assert_true(slot->sharing.is_paced);
}

static void the_places_of_blocks_come_free_only_from_the_oldest(void **state)
{
    (void)state;
    for (unsigned i = 0; i < QUEUE_BLOCKS / 256; i++)
        start_slot(256);
    struct job *waiting = make(PHYD_CLASS_SLOT, 1, 2048);
    assert_false(cuda_queues_start(queues, waiting, now_ns));
    start(make(PHYD_CLASS_URGENT, 1, 2048));
    finish(&jobs[1]);
    assert_false(cuda_queues_start(queues, waiting, now_ns));
    finish(&jobs[0]);
    start(waiting);
    finish(waiting);
    finish(start_slot(1));
}

static void a_queue_holds_only_so_much_input(void **state)
{
    (void)state;
    struct job *first = start(make(PHYD_CLASS_SLOT, 1, QUEUE_INPUT_BYTES / 2));
    start(make(PHYD_CLASS_SLOT, 1, QUEUE_INPUT_BYTES / 2));
    struct job *waiting = make(PHYD_CLASS_SLOT, 1, 2048);
    assert_false(cuda_queues_start(queues, waiting, now_ns));
    finish(first);
    start(waiting);
}

static void a_fault_in_any_crew_fails_the_backend(void **state)
{
    (void)state;
    start_slot(300);
    device.faulted = slot->latest->stream;
    assert_null(turn_after(NS_PER_MS));
    assert_non_null(strstr(backend.fault, "a kernel faulted"));
}

static void a_job_has_hung_only_once_nothing_else_ends(void **state)
{
    (void)state;
    start_slot(1);
    struct job *other = start_slot(1);
    now_ns += WATCHDOG_NS + 1;
    finish(other);
    assert_true(cuda_queues_are_overdue(queues));
    assert_null(turn_after(WATCHDOG_NS));
    assert_string_equal(backend.fault, "");
    assert_null(turn_after(NS_PER_MS));
    assert_non_null(strstr(backend.fault, "a kernel hung"));
}

/* The dispatcher was stopped, and with it the launching of workers. */
static void a_job_that_was_left_waiting_has_not_hung(void **state)
{
    (void)state;
    struct job *job = start_slot(1);
    assert_null(turn_after(2 * WATCHDOG_NS));
    finish(job);
    assert_string_equal(backend.fault, "");
    assert_false(cuda_queues_are_overdue(queues));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ordinary_slots_need_a_launch_only_for_each_renewal),
        TEST(without_jobs_nothing_is_renewed),
        TEST(gangs_wait_before_the_rooms_run_out),
        TEST(gangs_shrink_once_no_worker_is_free),
        TEST(a_burst_gets_the_rest_of_the_device_until_all_is_taken),
        TEST(beside_other_kernels_the_workers_leave_room),
        TEST(the_standing_crew_makes_way_for_a_slice_at_once),
        TEST(and_for_a_deep_pass_that_needs_its_room),
        TEST(a_daemon_that_does_not_poll_keeps_no_crew),
        TEST(a_deep_pass_whose_workers_have_left_gets_others),
        TEST(a_renewal_waits_for_a_free_lane),
        TEST(blocks_share_workers_and_keep_a_pace_only_in_a_crowd),
        TEST(the_places_of_blocks_come_free_only_from_the_oldest),
        TEST(a_queue_holds_only_so_much_input),
        TEST(a_fault_in_any_crew_fails_the_backend),
        TEST(a_job_has_hung_only_once_nothing_else_ends),
        TEST(a_job_that_was_left_waiting_has_not_hung),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
