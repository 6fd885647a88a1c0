/* What only the GPU does with convolve and wave jobs: it keeps them in its memory, and cuts them
 * more finely among other traffic. */
#include "kernels/emulator/task.h"
#include "test/support/rig.h"

#define SETTINGS "[channel]\nmemory_mib = 20\n"

static struct phyd_job noisy_wave(struct rig *rig, uint32_t side, uint32_t steps)
{
    struct phyd_job job = rig_wave(
        rig, (struct phyd_wave){.rows = side, .columns = side + 3, .steps = steps, .loss = 0.1});
    rig_fill_doubles(rig, job.wave.field);
    uint8_t *mask = rig_at(rig, job.input);
    for (size_t i = 0; i < job.input.bytes; i++)
        mask[i] = rig_between(rig, 0, 30) > 0;
    return job;
}

/* The caller frees it. */
static uint8_t *arena_after_cpu(const struct rig *rig, const struct phyd_job *jobs, unsigned count)
{
    uint8_t *arena = memcpy(zeroed(rig->used), rig->arena, rig->used);
    struct emulator_cpu *cpu = emulator_cpu_create(ISA_FASTEST);
    for (const struct phyd_job *job = jobs; job < jobs + count; job++)
        job_run_alone(&(struct cpu_workspace){.emulator = cpu}, job, arena, UINT64_MAX);
    emulator_cpu_destroy(cpu);
    return arena;
}

/* A side of 600 takes over half of the memory, and one of 800 more than all. */
static void waves_wait_for_room_or_take_the_cpu_and_give_its_bits(void **state)
{
    struct rig *rig = *state;
    static const uint32_t sides[] = {600, 600, 800, 40};
    struct phyd_job jobs[COUNT_OF(sides)];
    struct phyd_completion done[COUNT_OF(sides)];
    for (unsigned i = 0; i < COUNT_OF(sides); i++)
        jobs[i] = noisy_wave(rig, sides[i], 17 + 4 * i);
    uint8_t *expected = arena_after_cpu(rig, jobs, COUNT_OF(jobs));
    rig_call_all(rig, jobs, COUNT_OF(jobs), done);
    for (unsigned i = 0; i < COUNT_OF(sides); i++) {
        bool fits = sides[i] < 800;
        assert_int_equal(done[i].status, PHYD_OK);
        assert_int_equal(done[i].backend, fits ? PHYD_BACKEND_CUDA : PHYD_BACKEND_CPU);
        assert_int_equal(done[i].flags, fits ? 0 : PHYD_DONE_UNPLANNED);
    }
    assert_int_equal(first_difference(expected, rig->arena, rig->used), rig->used);
    free(expected);
}

static void a_job_that_is_cancelled_or_left_gives_up_its_room(void **state)
{
    struct rig *rig = *state, *leaver = rig_open(phyd);
    struct phyd_job left = noisy_wave(leaver, 600, 1 << 23), jobs[3];
    rig_send(leaver, left);
    assert_eventually(rig_done_so_far(leaver, &left) > 0);

    jobs[0] = noisy_wave(rig, 600, 1 << 23);
    assert_int_equal(phyd_submit(rig->queue, jobs, 1), 0);
    rig_close(leaver);
    assert_eventually(rig_done_so_far(rig, &jobs[0]) > 0);

    jobs[1] = noisy_wave(rig, 600, 3);
    jobs[1].cookie = 1;
    jobs[2] = (struct phyd_job){.kind = PHYD_CANCEL, .cookie = 2};
    assert_int_equal(phyd_submit(rig->queue, jobs + 1, 2), 0);
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        struct phyd_completion done = rig_wait(rig);
        assert_int_equal(done.status, done.cookie ? PHYD_OK : PHYD_CANCELLED);
    }
}

static void run_among_traffic(struct rig *rig, const struct phyd_job *job)
{
    struct rig *cell = rig_open(phyd);
    struct phyd_job encode = rig_encode(cell, msg3_coding, (const uint8_t *)"payload");
    struct phyd_completion done;
    rig_expect(cell, &encode, PHYD_OK);
    assert_int_equal(phyd_submit(rig->queue, job, 1), 0);
    while (phyd_poll(rig->queue, &done, 1) == 0) {
        encode.job_class =
            encode.job_class == PHYD_CLASS_SLOT ? PHYD_CLASS_URGENT : PHYD_CLASS_SLOT;
        rig_expect(cell, &encode, PHYD_OK);
    }
    assert_int_equal(done.status, PHYD_OK);
    rig_close(cell);
}

static void traffic_changes_no_bit_of_a_convolution(void **state)
{
    static const struct phyd_convolve shapes[] = {
        {.rank = 1, .signal_shape = {1, 1, 1, 1200000}, .filter_shape = {1, 1, 1, 3000}},
        {.rank = 1, .signal_shape = {1, 1, 1, 600000}, .filter_shape = {1, 1, 1, 20000}},
        {.rank = 2, .signal_shape = {1, 2, 700, 800}, .filter_shape = {1, 1, 3, 3}},
    };
    struct rig *rig = *state;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct phyd_convolve convolve = shapes[i];
        convolve.signal_type = convolve.filter_type = convolve.output_type = PHYD_ELEMENT_F32;
        rig_reset(rig);
        struct phyd_job job = rig_convolve(rig, convolve);
        rig_fill_floats(rig, job.input);
        rig_fill_floats(rig, job.convolve.filter);
        usleep(150 * 1000); /* after which the daemon expects no more traffic */
        rig_run_long(rig, &job);
        void *alone = memcpy(zeroed(job.output.bytes), rig_at(rig, job.output), job.output.bytes);
        memset(rig_at(rig, job.output), 0xff, job.output.bytes);
        run_among_traffic(rig, &job);
        assert_int_equal(first_difference(alone, rig_at(rig, job.output), job.output.bytes),
                         job.output.bytes);
        free(alone);
    }
}

int main(void)
{
    if (test_backend() != PHYD_BACKEND_CUDA)
        return test_lacks_gpu("PHYD_TEST_BACKEND is not cuda");
    phyd = test_daemon_start(SETTINGS);
    const struct CMUnitTest tests[] = {
        RIG_TEST(waves_wait_for_room_or_take_the_cpu_and_give_its_bits),
        RIG_TEST(a_job_that_is_cancelled_or_left_gives_up_its_room),
        RIG_TEST(traffic_changes_no_bit_of_a_convolution),
    };
    int failures = cmocka_run_group_tests(tests, NULL, rig_stop_daemon);

    phyd = test_daemon_start(SETTINGS "[cuda]\nurgent_multiprocessors = 0\n");
    const struct CMUnitTest with_none_reserved[] = {
        RIG_TEST(traffic_changes_no_bit_of_a_convolution),
    };
    return failures + cmocka_run_group_tests(with_none_reserved, NULL, rig_stop_daemon);
}
