/* Which jobs a daemon captures, what a capture holds, and how a chain ends. */
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "kernels/ldpc/arithmetic.h"
#include "test/support/phyctl.h"
#include "test/support/random_jobs.h"
#include "test/support/recording.h"

static struct rig *rig;

static const struct capture *take_one(void)
{
    return recording_take_one(rig, phyd->captures);
}

static unsigned take_count(void)
{
    recording_flush(rig);
    return recording_take(phyd->captures)->count;
}

static int reset(void **state)
{
    (void)state;
    recording_set_mode(rig, PHYD_RECORD_URGENT);
    rig_reset(rig);
    return (int)take_count();
}

static void assert_section(const struct capture_round *round, unsigned role, struct phyd_span span)
{
    assert_int_equal(round->sections[role].bytes, span.bytes);
    assert_memory_equal(round->sections[role].data, rig_at(rig, span), span.bytes);
}

static void a_failed_msg3_is_captured_whole(void **state)
{
    (void)state;
    struct phyd_job jobs[4];
    struct phyd_completion done[COUNT_OF(jobs)];
    time_t before = time(NULL);
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = msg3_round(rig, 5, i, MSG3_NOISE);
        jobs[i].cookie = i;
    }
    rig_call_all(rig, jobs, COUNT_OF(jobs), done);

    const struct capture *capture = take_one();
    const struct capture_header *header = &capture->header;
    assert_string_equal(header->client, "test_recorder");
    assert_string_equal(header->daemon_version, PHYD_VERSION);
    assert_int_equal(header->client_pid, getpid());
    assert_int_equal(header->backend, test_backend());
    assert_int_equal(header->arithmetic_version, LDPC_ARITHMETIC_VERSION);
    assert_int_equal(header->end, CAPTURE_END_FLUSH);
    assert_int_equal(header->flags, 0);
    assert_true(header->device[0]);
    assert_int_equal(header->driver[0] != '\0', test_backend() == PHYD_BACKEND_CUDA);
    assert_rerun(capture, "AAAA");
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        const struct capture_round *round = &capture->rounds[i];
        assert_memory_equal(&round->job, &jobs[i], sizeof jobs[i]);
        assert_memory_equal(&round->completion, &done[i], sizeof done[i]);
        assert_int_equal(round->number, i);
        assert_int_equal(round->default_iterations, 7);
        assert_int_equal(round->shadow, CAPTURE_SHADOW_AGREES);
        assert_int_equal(round->flags, 0);
        assert_int_equal(round->accepted.monotonic_ns, done[i].accepted_ns);
        assert_in_range(round->accepted.wall_ns / 1000000000, before - 1, time(NULL) + 1);
        assert_section(round, JOB_INPUT, jobs[i].input);
        assert_section(round, JOB_OUTPUT, jobs[i].output);
        assert_section(round, JOB_BLOCK_RESULTS, jobs[i].ldpc.block_results);
    }
}

static void run_as(struct phyd_job job, enum phyd_class job_class, unsigned flags)
{
    job.job_class = job_class;
    job.flags |= flags;
    rig_run(rig, &job);
}

static void each_mode_takes_its_jobs(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned captures;
    } modes[] = {{"off", 0}, {"urgent", 1}, {"failures", 2}, {"all", 4}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        phyctl(0, "record %s --json", modes[i].name);
        assert_text_at(phyctl_json(0, 1), "mode", modes[i].name);
        for (unsigned job_class = PHYD_CLASS_SLOT; job_class <= PHYD_CLASS_URGENT; job_class++) {
            run_as(msg3_round(rig, 1, 0, MSG3_NOISE), job_class, 0);
            run_as(msg3_round(rig, 1, 0, MSG3_CLEAN), job_class, 0);
            run_as(msg3_round(rig, 2, 0, MSG3_NOISE), job_class, PHYD_JOB_UNRECORDED);
        }
        phyctl(0, "record --flush");
        assert_contains(phyctl_out, phyd->captures);
        assert_int_equal(recording_take(phyd->captures)->count, modes[i].captures);
    }
    phyctl_refuses("record on", "there is no mode 'on' (use off, urgent");
    assert_int_equal(phyd_daemon_record(rig->connection, PHYD_RECORD_ALL + 1, 0), -EINVAL);
    assert_int_equal(phyd_daemon_record(rig->connection, PHYD_RECORD_OFF, 2), -EINVAL);
}

static _Noreturn void try_as_a_member_of_the_group(void)
{
    const uid_t nobody = 65534;
    struct phyd *connection;
    char *status;
    if (setuid(nobody) < 0)
        _exit(TEST_SKIPPED);
    /* ThreadSanitizer allows no new thread in the child of a process that has several. */
    struct phyd_options options = {.socket = phyd->socket, .flags = PHYD_NO_RECONNECT};
    _exit(phyd_connect(&options, &connection) < 0 || phyd_daemon_status(connection, &status) < 0 ||
          phyd_daemon_record(connection, PHYD_RECORD_OFF, 0) != -EPERM ||
          phyd_daemon_record(connection, PHYD_RECORD_UNCHANGED, PHYD_RECORD_FLUSH) != -EPERM ||
          !strstr(phyd_error(), "only root and the daemon's user"));
}

static void another_user_can_look_but_not_switch(void **state)
{
    (void)state;
    assert_return_code(chmod(phyd->folder, 0750), errno);
    pid_t child = fork();
    if (child == 0)
        try_as_a_member_of_the_group();
    int status = child_wait(child);
    if (WEXITSTATUS(status) == TEST_SKIPPED)
        skip(); /* only root can become another user */
    assert_int_equal(status, 0);
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    assert_int_equal(take_count(), 1);
}

static void expect_end(enum capture_end end, const char *rerun)
{
    const struct capture *capture = take_one();
    assert_string_equal(capture_end_name(capture->header.end), capture_end_name(end));
    assert_rerun(capture, rerun);
}

static void success_new_data_and_release_end_a_chain(void **state)
{
    (void)state;
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    run_msg3_round(rig, 1, 1, MSG3_CLEAN);
    assert_eventually(recording_count(phyd->captures, "Z-ok.phycap") == 1);
    expect_end(CAPTURE_END_SUCCESS, "AA");

    /* Even new data that is not watched. */
    for (unsigned job_class = PHYD_CLASS_SLOT; job_class <= PHYD_CLASS_URGENT; job_class++) {
        run_msg3_round(rig, 1, 0, MSG3_NOISE);
        run_as(msg3_round(rig, 1, 0, MSG3_CLEAN), job_class, 0);
        expect_end(CAPTURE_END_NEW_DATA, "A");
    }

    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    rig_expect(rig, &(struct phyd_job){.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = 1}, PHYD_OK);
    expect_end(CAPTURE_END_RELEASE, "A");

    struct phyd_job alone = msg3_round(rig, 0, 0, MSG3_NOISE);
    alone.ldpc.flags = 0;
    rig_expect(rig, &alone, PHYD_CRC_FAILED);
    expect_end(CAPTURE_END_SINGLE, "A");
}

static void a_departure_ends_only_that_clients_chains(void **state)
{
    (void)state;
    struct rig *other = rig_open(phyd);
    run_msg3_round(other, 1, 0, MSG3_NOISE);
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    rig_close(other);
    assert_eventually(recording_count(phyd->captures, CAPTURE_SUFFIX) == 1);
    assert_int_equal(recording_take(phyd->captures)->files[0].capture.header.end,
                     CAPTURE_END_CLIENT_LEFT);
    run_msg3_round(rig, 1, 1, MSG3_NOISE);
    expect_end(CAPTURE_END_FLUSH, "AA");
}

static void an_endless_chain_is_cut(void **state)
{
    (void)state;
    for (unsigned round = 0; round <= CAPTURE_MAX_ROUNDS; round++)
        run_msg3_round(rig, 1, round, MSG3_NOISE);
    recording_flush(rig);
    const struct recording *taken = recording_take(phyd->captures);
    assert_int_equal(taken->count, 2);
    assert_int_equal(taken->files[0].capture.header.end, CAPTURE_END_LIMIT);
    assert_rerun(&taken->files[0].capture, "AAAAAAAAAAAAAAAA");
    assert_rerun(&taken->files[1].capture, "M");
}

static void a_missing_round_shows_and_raises_no_alarm(void **state)
{
    (void)state;
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    run_as(msg3_round(rig, 1, 1, MSG3_NOISE), PHYD_CLASS_SLOT, 0);
    run_msg3_round(rig, 1, 2, MSG3_NOISE);
    const struct capture *capture = take_one();
    assert_rerun(capture, "AM");
    assert_int_equal(capture->rounds[1].number, 2);
    assert_int_equal(capture->rounds[1].shadow, CAPTURE_SHADOW_UNCHECKED);

    /* The numbers are 0 and 1, but the soft bits were lost and begun again in between. */
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    struct phyd_job expired = msg3_round(rig, 1, 1, MSG3_NOISE);
    expired.deadline_ns = 1;
    run_as(expired, PHYD_CLASS_SLOT, 0);
    run_as(msg3_round(rig, 1, 2, MSG3_NOISE), PHYD_CLASS_SLOT, 0);
    run_msg3_round(rig, 1, 3, MSG3_NOISE);
    capture = take_one();
    assert_int_equal(capture->rounds[1].number, 1);
    assert_rerun(capture, "AM");
    assert_int_equal(rig_count(rig, "shadow/disagreements"), 0);
}

static void an_expired_round_keeps_its_input(void **state)
{
    (void)state;
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    struct phyd_job job = msg3_round(rig, 1, 1, MSG3_CLEAN);
    job.deadline_ns = 1;
    rig_expect(rig, &job, PHYD_EXPIRED);
    run_msg3_round(rig, 1, 2, MSG3_NOISE);
    const struct capture *capture = take_one();
    assert_rerun(capture, "ARA");
    assert_section(&capture->rounds[1], JOB_INPUT, job.input);
    assert_false(capture_round_has_output(&capture->rounds[1]));
    assert_true(capture->rounds[2].completion.flags & PHYD_DONE_HARQ_LOST);
}

static struct phyd_job large_decode(unsigned blocks)
{
    struct phyd_ldpc coding = qpsk_block(blocks * 8424 - 24, 1, blocks * 24000);
    coding.llr_format = PHYD_LLR_I16;
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job job = rig_decode_clean(rig, coding, payload);
    job.job_class = PHYD_CLASS_URGENT;
    return job;
}

/* The deadline moves until it falls between the job's start and its end. */
static void a_late_success_is_captured(void **state)
{
    (void)state;
    struct phyd_job job = large_decode(8);
    job.ldpc.flags = PHYD_LDPC_NO_EARLY_STOP;
    job.ldpc.max_iterations = PHYD_MAX_ITERATIONS;
    for (uint64_t allowed_ns = 200000;;) {
        job.deadline_ns = phyd_now_ns() + allowed_ns;
        struct phyd_completion done = rig_call(rig, job);
        if (done.flags & PHYD_DONE_LATE && done.finished_ns > job.deadline_ns)
            break;
        take_count();
        allowed_ns = done.status == PHYD_EXPIRED ? allowed_ns * 3 / 2 : allowed_ns * 2 / 3;
    }
    recording_flush(rig);
    assert_int_equal(recording_count(phyd->captures, "Z.phycap"), 1);
    expect_end(CAPTURE_END_SUCCESS, "A");
}

static void a_large_job_is_copied_beside_its_run(void **state)
{
    (void)state;
    struct phyd_job job = large_decode(12);
    rig_expect(rig, &job, PHYD_OK);
    assert_int_equal(take_count(), 0);

    memset(rig_at(rig, job.input), 0, job.input.bytes / 12);
    rig_expect(rig, &job, PHYD_CRC_FAILED);
    const struct capture *capture = take_one();
    assert_rerun(capture, "A");
    assert_int_equal(capture->rounds[0].flags, CAPTURE_COPIED_BESIDE);
    assert_section(&capture->rounds[0], JOB_INPUT, job.input);
    assert_section(&capture->rounds[0], JOB_OUTPUT, job.output);

    job.deadline_ns = 1;
    rig_expect(rig, &job, PHYD_EXPIRED);
    assert_section(&take_one()->rounds[0], JOB_INPUT, job.input);
}

/* The larger code runs in place, and overwrites its soft_in. */
static void encodes_and_code_blocks_rerun_exactly(void **state)
{
    (void)state;
    recording_set_mode(rig, PHYD_RECORD_ALL);
    static const unsigned liftings[] = {7, 384};
    for (size_t i = 0; i < COUNT_OF(liftings); i++) {
        struct phyd_ldpc coding = random_code_block(rig, 1, liftings[i], NR_MAX_ROWS);
        struct phyd_job job = random_encode(rig, coding);
        rig_expect(rig, &job, PHYD_OK);
        assert_rerun(take_one(), "A");

        job = random_decode(rig, with_random_decoding(rig, coding));
        add_soft_buffers(rig, &job, 20 * liftings[i], true);
        rig_run(rig, &job);
        const struct capture *capture = take_one();
        assert_rerun(capture, "A");
        assert_int_equal(capture->rounds[0].flags, i ? CAPTURE_COPIED_BESIDE : 0);
        assert_section(&capture->rounds[0], JOB_SOFT_OUT, job.ldpc.soft_out);
    }
    struct phyd_job job = random_encode(rig, large_decode(20).ldpc);
    rig_expect(rig, &job, PHYD_OK);
    assert_rerun(take_one(), "A");
}

static void only_one_case_of_bench_leaves_noise(void **state)
{
    (void)state;
    phyctl(0, "bench msg3-noise --count 5");
    assert_int_equal(take_count(), 0);
    phyctl(0, "bench msg3-capture --count 20 --json");
    assert_true(json_is_object(json_object_get(phyctl_json(0, 1), "recorder")));
    assert_true(take_count() >= 64);
}

static void sigterm_ends_a_chain(void **state)
{
    (void)state;
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    test_daemon_terminate(phyd);
    const struct recording *taken = recording_take(phyd->captures);
    assert_int_equal(taken->count, 1);
    assert_int_equal(taken->files[0].capture.header.end, CAPTURE_END_SHUTDOWN);
}

static void use_a_strict_umask(void)
{
    umask(0077);
}

#define TEST(name) cmocka_unit_test_teardown(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_failed_msg3_is_captured_whole),
        TEST(each_mode_takes_its_jobs),
        TEST(another_user_can_look_but_not_switch),
        TEST(success_new_data_and_release_end_a_chain),
        TEST(a_departure_ends_only_that_clients_chains),
        TEST(an_endless_chain_is_cut),
        TEST(a_missing_round_shows_and_raises_no_alarm),
        TEST(an_expired_round_keeps_its_input),
        TEST(a_late_success_is_captured),
        TEST(a_large_job_is_copied_beside_its_run),
        TEST(encodes_and_code_blocks_rerun_exactly),
        TEST(only_one_case_of_bench_leaves_noise),
        cmocka_unit_test(sigterm_ends_a_chain),
    };
    phyd = test_daemon_start_with(RIG_LONG_EXPIRY
                                  "[ldpc]\ndefault_iterations = 7\n[shadow]\none_in = 0\n",
                                  use_a_strict_umask);
    rig = rig_open(phyd);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(rig);
    return failures + rig_stop_daemon(NULL);
}
