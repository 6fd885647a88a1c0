/* Convolve and wave jobs among workers and other jobs: progress, cancelling and equal bits. */
#include "test/support/rig.h"

static struct test_daemon *crowd, *loner;

static struct phyd_job convolve_job(struct rig *rig, uint32_t samples, uint32_t taps,
                                    enum phyd_element output_type)
{
    struct phyd_job job =
        rig_convolve(rig, (struct phyd_convolve){.rank = 1,
                                                 .signal_shape = {1, 1, 1, samples},
                                                 .filter_shape = {1, 1, 1, taps},
                                                 .signal_type = PHYD_ELEMENT_F32,
                                                 .filter_type = PHYD_ELEMENT_F32,
                                                 .output_type = output_type});
    rig_fill_floats(rig, job.input);
    rig_fill_floats(rig, job.convolve.filter);
    return job;
}

static struct phyd_job wave_job(struct rig *rig, uint32_t steps)
{
    struct phyd_job job =
        rig_wave(rig, (struct phyd_wave){.rows = 200, .columns = 300, .steps = steps, .loss = 0.1});
    double *field = rig_at(rig, job.wave.field);
    for (size_t i = 0; i < job.wave.field.bytes / sizeof *field; i++)
        field[i] = rig_uniform(rig);
    return job;
}

/* The first two differ only in their data, so a worker must not mistake one's filter for the
 * other's.
 */
static void lay_out_mixture(struct rig *rig, struct phyd_job jobs[static 5])
{
    jobs[0] = convolve_job(rig, 30000, 900, PHYD_ELEMENT_F32);
    jobs[1] = convolve_job(rig, 30000, 900, PHYD_ELEMENT_F32);
    jobs[2] = convolve_job(rig, 30000, 9000, PHYD_ELEMENT_F32);
    jobs[3] = convolve_job(rig, 3000, 1500, PHYD_ELEMENT_I8);
    jobs[4] = wave_job(rig, 45);
}

static void workers_and_company_change_no_bit(void **state)
{
    (void)state;
    struct rig *together = rig_open(crowd), *alone = rig_open(loner);
    struct phyd_job jobs[5];
    struct phyd_completion done[COUNT_OF(jobs)];
    lay_out_mixture(together, jobs);
    lay_out_mixture(alone, jobs);

    rig_call_all(together, jobs, COUNT_OF(jobs), done);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_int_equal(done[i].status, PHYD_OK);
        rig_run_long(alone, &jobs[i]);
        struct phyd_span result = jobs[i].kind == PHYD_WAVE ? jobs[i].wave.field : jobs[i].output;
        assert_memory_equal(rig_at(together, result), rig_at(alone, result), result.bytes);
    }
    rig_close(together);
    rig_close(alone);
}

static uint64_t done_so_far(const struct phyd_progress *progress)
{
    return __atomic_load_n(&progress->done, __ATOMIC_ACQUIRE);
}

/* The job would take minutes on the only worker, and seconds on a GPU. */
static void watch_and_cancel(struct rig *rig, struct phyd_job job, struct phyd_span progress_span)
{
    const struct phyd_progress *progress = rig_at(rig, progress_span);
    job.cookie = 7;
    rig_send(rig, job);
    assert_eventually(done_so_far(progress) > 0);

    struct rig *other = rig_open_small(loner, "other", 1);
    rig_check_service(other);
    rig_close(other);
    uint64_t done = done_so_far(progress);
    assert_eventually(done_so_far(progress) > done);

    const struct phyd_job cancel = {.kind = PHYD_CANCEL, .cancel.cookie = job.cookie};
    rig_send(rig, cancel);
    for (unsigned i = 0; i < 2; i++) {
        struct phyd_completion completion = rig_wait(rig);
        assert_int_equal(completion.status, completion.kind == job.kind ? PHYD_CANCELLED : PHYD_OK);
    }
    assert_true(progress->done < progress->total);
}

static void a_long_job_advances_lets_others_by_and_can_be_cancelled(void **state)
{
    (void)state;
    struct rig *rig = rig_open(loner);
    struct phyd_job job = wave_job(rig, PHYD_MAX_WAVE_STEPS);
    watch_and_cancel(rig, job, job.wave.progress);

    rig_reset(rig);
    job = rig_convolve(rig, (struct phyd_convolve){.rank = 1,
                                                   .signal_shape = {1, 1, 1, 5 << 19},
                                                   .filter_shape = {1, 1, 1, 1 << 20},
                                                   .signal_type = PHYD_ELEMENT_CS16,
                                                   .filter_type = PHYD_ELEMENT_CS16,
                                                   .output_type = PHYD_ELEMENT_CS16});
    watch_and_cancel(rig, job, job.convolve.progress);
    rig_close(rig);
}

static void receivers_that_change_during_a_run_are_not_read_again(void **state)
{
    (void)state;
    struct rig *rig = rig_open(crowd);
    struct phyd_job job =
        rig_wave(rig, (struct phyd_wave){.rows = 50, .columns = 50, .steps = 2000, .receivers = 1});
    double *field = rig_at(rig, job.wave.field), *trace = rig_at(rig, job.output);
    for (size_t i = 0; i < job.wave.field.bytes / sizeof *field; i++)
        field[i] = 3;

    rig_send(rig, job);
    assert_eventually(done_so_far(rig_at(rig, job.wave.progress)) > 0);
    memset(rig_at(rig, job.wave.receiver_cells), 0xff, job.wave.receiver_cells.bytes);
    struct phyd_completion done = rig_wait(rig);
    assert_int_equal(done.status, PHYD_OK);
    for (unsigned step = 0; step < job.wave.steps; step++)
        assert_true(trace[step] == 3);
    rig_close(rig);
}

static void a_client_may_leave_its_job_behind(void **state)
{
    (void)state;
    struct rig *other = rig_open_small(crowd, "other", 1);
    struct rig *rig = rig_open(crowd);
    struct phyd_job job = wave_job(rig, PHYD_MAX_WAVE_STEPS);
    rig_send(rig, job);
    assert_eventually(done_so_far(rig_at(rig, job.wave.progress)) > 0);
    rig_close(rig);
    assert_eventually(rig_client_count(other) == 1);
    rig_check_service(other);
    rig_close(other);
}

int main(void)
{
    crowd = test_daemon_start("[cpu]\nworkers = 4\n");
    loner = test_daemon_start("[cpu]\nworkers = 1\n");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_and_company_change_no_bit),
        cmocka_unit_test(a_long_job_advances_lets_others_by_and_can_be_cancelled),
        cmocka_unit_test(receivers_that_change_during_a_run_are_not_read_again),
        cmocka_unit_test(a_client_may_leave_its_job_behind),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    test_daemon_stop(crowd);
    test_daemon_stop(loner);
    return failed;
}
