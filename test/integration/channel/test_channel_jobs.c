/* Convolve and wave jobs among workers and other jobs: progress, cancelling and equal bits. */
#include "test/support/rig.h"

/* `phyd` has four workers, and this has one. */
static struct test_daemon *loner;

static struct phyd_job convolve_job(struct rig *rig, uint32_t samples, uint32_t taps,
                                    enum phyd_element output_type)
{
    struct phyd_convolve convolve = row_convolution(samples, taps, PHYD_ELEMENT_F32);
    convolve.output_type = output_type;
    struct phyd_job job = rig_convolve(rig, convolve);
    rig_fill_floats(rig, job.input);
    rig_fill_floats(rig, job.convolve.filter);
    return job;
}

static struct phyd_job wave_job(struct rig *rig, uint32_t steps)
{
    struct phyd_job job =
        rig_wave(rig, (struct phyd_wave){.rows = 200, .columns = 300, .steps = steps, .loss = 0.1});
    rig_fill_doubles(rig, job.wave.field);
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
    struct rig *together = rig_open(phyd), *alone = rig_open(loner);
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

/* The job would take minutes on the only worker, and seconds on a GPU. */
static void watch_and_cancel(struct rig *rig, struct phyd_job job)
{
    job.cookie = 7;
    rig_send(rig, job);
    assert_eventually(rig_done_so_far(rig, &job) > 0);

    struct rig *other = rig_open_small(loner, "other", 1);
    rig_check_service(other);
    rig_close(other);
    uint64_t done = rig_done_so_far(rig, &job);
    assert_eventually(rig_done_so_far(rig, &job) > done);

    rig_send(rig, (struct phyd_job){.kind = PHYD_CANCEL, .cancel.cookie = job.cookie});
    for (unsigned i = 0; i < 2; i++) {
        struct phyd_completion completion = rig_wait(rig);
        assert_int_equal(completion.status, completion.kind == job.kind ? PHYD_CANCELLED : PHYD_OK);
    }
    assert_true(rig_done_so_far(rig, &job) < rig_progress(rig, &job)->total);
}

static void a_long_job_advances_lets_others_by_and_can_be_cancelled(void **state)
{
    (void)state;
    struct rig *rig = rig_open(loner);
    watch_and_cancel(rig, wave_job(rig, PHYD_MAX_WAVE_STEPS));

    rig_reset(rig);
    watch_and_cancel(rig, rig_convolve(rig, row_convolution(5 << 19, 1 << 20, PHYD_ELEMENT_CS16)));
    rig_close(rig);
}

static void receivers_that_change_during_a_run_are_not_read_again(void **state)
{
    struct rig *rig = *state;
    struct phyd_job job =
        rig_wave(rig, (struct phyd_wave){.rows = 50, .columns = 50, .steps = 2000, .receivers = 1});
    double *field = rig_at(rig, job.wave.field), *trace = rig_at(rig, job.output);
    for (size_t i = 0; i < job.wave.field.bytes / sizeof *field; i++)
        field[i] = 3;

    rig_send(rig, job);
    assert_eventually(rig_done_so_far(rig, &job) > 0);
    memset(rig_at(rig, job.wave.receiver_cells), 0xff, job.wave.receiver_cells.bytes);
    assert_int_equal(rig_wait(rig).status, PHYD_OK);
    for (unsigned step = 0; step < job.wave.steps; step++)
        assert_true(trace[step] == 3);
}

static void a_client_may_leave_its_job_behind(void **state)
{
    (void)state;
    struct rig *other = rig_open_small(phyd, "other", 1);
    struct rig *rig = rig_open(phyd);
    struct phyd_job job = wave_job(rig, PHYD_MAX_WAVE_STEPS);
    rig_send(rig, job);
    assert_eventually(rig_done_so_far(rig, &job) > 0);
    rig_close(rig);
    assert_eventually(rig_client_count(other) == 1);
    rig_check_service(other);
    rig_close(other);
}

int main(void)
{
    phyd = test_daemon_start("[cpu]\nworkers = 4\n");
    loner = test_daemon_start("[cpu]\nworkers = 1\n");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_and_company_change_no_bit),
        cmocka_unit_test(a_long_job_advances_lets_others_by_and_can_be_cancelled),
        RIG_TEST(receivers_that_change_during_a_run_are_not_read_again),
        cmocka_unit_test(a_client_may_leave_its_job_behind),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    test_daemon_stop(phyd);
    test_daemon_stop(loner);
    return failed;
}
