/* GPU workers against the CPU kernels, in ways that a daemon reaches only by chance: every way of
 * sharing a run out, a ring that wraps all the time, and crews that come and go under the work. */
#include "daemon/cuda/device.h"
#include "kernels/ldpc/work.h"
#include "kernels/worker/queue.h"
#include "proto/clock.h"
#include "test/support/probe.h"
#include "test/support/random_jobs.h"

enum {
    CAPACITY = 16,
    CREWS = 3,
    MOST_WORKERS = 5,
    ROUNDS = 2,
    ARENA_BYTES = RIG_ARENA_BYTES,
    PAGES_BYTES = CAPACITY * LDPC_PAGE_BYTES,
};

/* A job as one processor runs it. */
struct side {
    uint8_t *arena; /* the pages follow it */
    struct ldpc_kept_block kept[CAPACITY];
    struct ldpc_work work;
    struct phyd_completion completion;
};

static struct side gpu, cpu;
static struct rig rig;
static struct rig timing; /* only its random numbers, of which a run takes more or fewer */
static struct ldpc_cpu *cpu_kernels;
static struct gpu_kernels *cuda;
static struct gpu_queue *queue;
static struct gpu_crew *crews[CREWS];
static cudaStream_t streams[CREWS];

static int set_up(void **state)
{
    (void)state;
    cpu_kernels = ldpc_cpu_create(ISA_FASTEST);
    cpu.arena = aligned_alloc(CACHE_LINE_BYTES, ARENA_BYTES + PAGES_BYTES);
    assert_int_equal(
        cudaHostAlloc((void **)&gpu.arena, ARENA_BYTES + PAGES_BYTES, cudaHostAllocMapped), 0);
    rig.arena = gpu.arena;
    rig.random = timing.random = test_seed();
    assert_int_equal(gpu_kernels_create(&cuda), 0);
    assert_int_equal(gpu_queue_create(cuda, CAPACITY, false, &queue), 0);
    for (unsigned i = 0; i < CREWS; i++) {
        assert_int_equal(gpu_crew_create(queue, MOST_WORKERS, &crews[i]), 0);
        assert_int_equal(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking), 0);
    }
    return !cpu_kernels || !cpu.arena;
}

static void launch(unsigned crew, struct gpu_lease lease)
{
    assert_int_equal(gpu_crew_launch(crews[crew], lease, streams[crew]), 0);
}

static void launch_at_random(void)
{
    unsigned crew = rig_between(&timing, 0, CREWS - 1);
    if (!gpu_crew_present(crews[crew]))
        launch(crew, (struct gpu_lease){rig_between(&timing, 1, MOST_WORKERS),
                                        rig_between(&timing, 0, 100 * NS_PER_US),
                                        rig_between(&timing, 0, 100 * NS_PER_US),
                                        rig_between(&timing, 0, 1)});
}

static unsigned begin(struct side *side, const struct phyd_job *job, bool is_first_round)
{
    ldpc_work_init(&side->work, job, side->arena, 4);
    for (unsigned i = 0; is_first_round && i < CAPACITY; i++)
        side->kept[i] =
            (struct ldpc_kept_block){.page = side->arena + ARENA_BYTES + i * LDPC_PAGE_BYTES};
    if (job->kind == PHYD_LDPC_DECODE)
        side->work.kept = side->kept;
    return side->work.layout.blocks;
}

static void run_on_gpu(unsigned parts, unsigned together)
{
    uint32_t first = gpu_queue_tasks(queue);
    uint64_t give_up_ns = clock_now_ns() + TEST_PATIENCE_NS;
    gpu_queue_work(queue, &gpu.work, parts,
                   (struct gpu_sharing){together, rig_between(&rig, 0, 1)});
    while (gpu_queue_results(queue, first, parts, gpu.work.results) < parts) {
        launch_at_random();
        assert_true(clock_now_ns() < give_up_ns);
    }
}

/* Returns whether it was ok. */
static bool compare(const struct phyd_job *job, unsigned together, bool is_first_round)
{
    memcpy(cpu.arena, gpu.arena, rig.used);
    unsigned parts = begin(&cpu, job, is_first_round);
    for (unsigned part = 0; part < parts; part++)
        ldpc_work_run_part(&cpu.work, part, cpu_kernels);
    run_on_gpu(begin(&gpu, job, is_first_round), together);
    for (unsigned i = 0; i < parts; i++) {
        const struct ldpc_result *found = &gpu.work.results[i], *right = &cpu.work.results[i];
        if (memcmp(found, right, sizeof *found) != 0)
            fail_msg("block %u of %u, %u together, round %u, BG%u, Zc %u, E %u, Ncb %u, flags %#x, "
                     "format %u, gain %u: outcome %u after %u iterations, not %u after %u",
                     i, parts, together, 2U - is_first_round, job->ldpc.base_graph,
                     cpu.work.layout.code.lifting, cpu.work.layout.short_bits,
                     cpu.work.layout.code.buffer_bits, job->ldpc.flags, job->ldpc.llr_format,
                     job->ldpc.gain, found->outcome, found->iterations, right->outcome,
                     right->iterations);
    }

    ldpc_work_finish(&cpu.work, &cpu.completion);
    ldpc_work_finish(&gpu.work, &gpu.completion);
    assert_memory_equal(gpu.arena, cpu.arena, rig.used);
    return gpu.completion.status == PHYD_OK;
}

static struct phyd_ldpc random_coding(unsigned index, unsigned blocks)
{
    static const unsigned rates[] = {90, 70, 45, 20};
    unsigned graph = 1 + index % 2;
    rig_reset(&rig);
    return random_transport_block(&rig, graph, random_tbs(&rig, graph, blocks),
                                  rates[index / 2 % COUNT_OF(rates)]);
}

static void encodes_agree_however_many_share_a_worker(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 70; i++) {
        struct phyd_job job = random_encode(&rig, random_coding(i, rig_between(&rig, 2, CAPACITY)));
        assert_true(compare(&job, 1 + i % 7, true));
    }
}

/* The second round adds to the soft bits of the blocks that failed, and recalls the others. */
static void decodes_agree_alone_and_in_pairs(void **state)
{
    (void)state;
    unsigned passed = 0, jobs = 0;
    for (unsigned i = 0; i < 48; i++) {
        struct phyd_ldpc coding =
            with_random_decoding(&rig, random_coding(i, i < 32 ? 3 : CAPACITY));
        coding.effort = PHYD_EFFORT_FAST;
        coding.max_iterations = (uint8_t)rig_between(&rig, 2, 6);
        struct phyd_job job = random_decode(&rig, coding);
        for (unsigned round = 0; round < ROUNDS; round++, jobs++)
            passed += compare(&job, i % 5 ? 2 : 1, round == 0);
    }
    assert_in_range(passed, 1, jobs - 1);
}

static void workers_leave_when_their_lease_ends(void **state)
{
    (void)state;
    assert_int_equal(cudaDeviceSynchronize(), 0);
    launch(0, (struct gpu_lease){MOST_WORKERS, NS_PER_MS, UINT32_MAX, true});
    assert_eventually(cudaStreamQuery(streams[0]) == cudaSuccess);
    assert_int_equal(gpu_crew_present(crews[0]), 0);
    assert_true(gpu_queue_is_drained(queue));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_agree_however_many_share_a_worker),
        cmocka_unit_test(decodes_agree_alone_and_in_pairs),
        cmocka_unit_test(workers_leave_when_their_lease_ends),
    };
    char error[BACKEND_ERROR_BYTES];
    struct cudaDeviceProp properties;
    if (!cuda_find_device(0, &properties, error))
        return test_lacks_gpu(error);
    return cmocka_run_group_tests(tests, set_up, NULL);
}
