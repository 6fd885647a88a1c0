/* Clients that misbehave in every way, beside one that checks every result throughout.
 *
 * PHYD_TEST_SECONDS repeats the misbehaviours for that long on one daemon, and PHYD_TEST_SEED
 * chooses the jobs, the moments and the scribbles. */
#include <limits.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "proto/clock.h"
#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"
#include "test/support/recording.h"

static int run_misbehaviours(void)
{
    const struct CMUnitTest misbehaviours[] = {
        STAGE_TEST(clients_are_killed_at_random_moments),
        STAGE_TEST(clients_leave_without_their_replies),
        STAGE_TEST(jobs_are_cancelled_at_random_moments),
        STAGE_TEST(a_client_stops_collecting_completions),
        STAGE_TEST(a_client_stops_reading_replies),
        STAGE_TEST(a_client_fills_its_eventfds),
        STAGE_TEST(clients_stall_their_hellos),
        STAGE_TEST(jobs_are_overwritten_once_read),
        STAGE_TEST(jobs_and_data_are_scribbled_on_while_they_run),
        STAGE_TEST(ring_indices_are_scribbled_on),
        STAGE_TEST(a_whole_queue_is_scribbled_on),
        STAGE_TEST(holes_are_punched_under_running_jobs),
        STAGE_TEST(long_jobs_are_scribbled_on),
        STAGE_TEST(clients_are_killed_amid_long_jobs),
        STAGE_TEST(offsets_overflow),
        STAGE_TEST(arenas_are_unsealed_or_wrong),
        STAGE_TEST(requests_are_malformed_and_bring_descriptors),
        STAGE_TEST(clients_speak_older_and_newer_versions),
        STAGE_TEST(clients_pass_sockets_that_linger),
        STAGE_TEST(clients_are_exhausted),
        STAGE_TEST(a_clients_queues_are_exhausted),
        STAGE_TEST(all_queues_are_exhausted),
        STAGE_TEST(arenas_are_exhausted),
        STAGE_TEST(descriptors_are_exhausted),
        STAGE_TEST(jobs_are_too_large),
        STAGE_TEST(places_for_jobs_are_exhausted),
        STAGE_TEST(soft_bits_are_exhausted),
        STAGE_TEST(weights_are_exhausted),
    };
    uint64_t end_ns = phyd_now_ns() + test_setting("PHYD_TEST_SECONDS", 0) * NS_PER_SECOND;
    phyd = test_daemon_start(STAGE_SETTINGS);
    stage_open();
    int failures;
    do
        failures = cmocka_run_group_tests(misbehaviours, NULL, NULL);
    while (!failures && phyd_now_ns() < end_ns);
    stage_close();
    test_daemon_stop(phyd);
    return failures;
}

/* Disks */

/* Returns the result of the flush that should write its capture. */
static int fail_an_urgent_job(void)
{
    struct phyd_job job = workload_noise(0, 0);
    job.job_class = PHYD_CLASS_URGENT;
    assert_int_equal(rig_call(stage.observer, job).status, PHYD_CRC_FAILED);
    int result =
        phyd_daemon_record(stage.observer->connection, PHYD_RECORD_UNCHANGED, PHYD_RECORD_FLUSH);
    rig_call(stage.observer, (struct phyd_job){.kind = PHYD_HARQ_RELEASE});
    return result;
}

static void captures_are_lost_to_a_full_disk(void **state)
{
    (void)state;
    json_int_t dropped = rig_count(stage.observer, "recorder/dropped");
    assert_int_equal(fail_an_urgent_job(), -ENOSPC);
    assert_contains(phyd_error(), "No space left on device");
    assert_true(rig_count(stage.observer, "recorder/dropped") > dropped);
    assert_eventually(log_count(phyd, "No space left on device") > 0);
    witness_await_course(stage.witness);

    witness_rest(stage.witness);
    assert_int_equal(fail_an_urgent_job(), -ENOSPC);
    assert_int_equal(recording_count(phyd->captures, ".tmp"), 0);
    witness_resume(stage.witness);
}

/* As a container with a full disk would. Only root has capabilities to lose. */
static void confine(void)
{
    prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN);
    prctl(PR_CAPBSET_DROP, CAP_SYS_RESOURCE);
    deny_io_uring();
    if (filter_system_call(__NR_pwrite64, SECCOMP_RET_ERRNO | ENOSPC, 0) < 0)
        perror("can't fill the disk");
}

static int run_without_io_uring_or_space(void)
{
    const struct CMUnitTest without_io_uring_or_space[] = {
        STAGE_TEST(clients_are_killed_at_random_moments),
        STAGE_TEST(a_client_stops_collecting_completions),
        STAGE_TEST(a_client_fills_its_eventfds),
        STAGE_TEST(a_client_holds_descriptors_in_unread_replies),
        STAGE_TEST(a_users_clients_are_exhausted),
        STAGE_TEST(captures_are_lost_to_a_full_disk),
    };
    phyd = test_daemon_start_with(STAGE_SETTINGS STAGE_USER_LIMIT, confine);
    stage_open();
    assert_int_equal(log_count(phyd, "io_uring is unavailable"), 1);
    int failures = cmocka_run_group_tests(without_io_uring_or_space, NULL, NULL);
    stage_close();
    test_daemon_stop(phyd);
    return failures;
}

static void a_disk_fills_and_is_emptied(void **state)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ballast", phyd->captures);
    FILE *ballast = fopen(path, "we");
    assert_non_null(ballast);
    witness_rest(stage.witness);
    fail_an_urgent_job();
    while (fputs(path, ballast) >= 0)
        continue;
    assert_int_equal(errno, ENOSPC);
    fclose(ballast);
    witness_resume(stage.witness);
    captures_are_lost_to_a_full_disk(state);

    witness_rest(stage.witness);
    fail_an_urgent_job();
    assert_return_code(unlink(path), errno);
    recording_take(phyd->captures);
    assert_int_equal(fail_an_urgent_job(), 0);
    assert_rerun(recording_take_one(stage.observer, phyd->captures), "A");
    witness_resume(stage.witness);
}

/* The mount is in a namespace of this process's own, and so never outlives it. */
static int run_on_a_small_disk(void)
{
    const struct CMUnitTest on_a_small_disk[] = {STAGE_TEST(a_disk_fills_and_is_emptied)};
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0) {
        perror("skipped the test of a real full disk, which needs to mount one");
        return 0;
    }
    phyd = test_daemon_start(STAGE_SETTINGS);
    test_daemon_terminate(phyd);
    assert_return_code(mount("tmpfs", phyd->captures, "tmpfs", 0, "size=1m,mode=750"), errno);
    test_daemon_restart(phyd);
    stage_open();
    int failures = cmocka_run_group_tests(on_a_small_disk, NULL, NULL);
    stage_close();
    test_daemon_terminate(phyd);
    assert_return_code(umount(phyd->captures), errno);
    test_daemon_stop(phyd);
    return failures;
}

int main(void)
{
    stage.random = test_seed();
    int failures = run_misbehaviours();
    failures += run_without_io_uring_or_space();
    return failures + run_on_a_small_disk();
}
