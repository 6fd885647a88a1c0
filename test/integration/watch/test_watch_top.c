/* phyctl top off a terminal, and phyctl status, on statuses that the test makes up. */
#include "test/integration/watch/statuses.h"

#define TOP "top --interval 0.01 --socket " FAKE_SOCKET

/* Two seconds and 1000 jobs after new_status(). Each percentile is the last job of its bucket, and
 * one job is past them all. */
#define LATER_RESULTS "{'ok': 995, 'crc-failed': 8, 'no-signal': 4, 'expired': 3}"
#define LATER_COUNTS "'late': 7, 'latency': {'counts': [505, 494, 10, 1], 'sum_ns': 51500000}"
#define LATER_REFUSALS                                                                             \
    "refused  2 since the start: 2 client-limit\n"                                                 \
    "         1970-01-02 02:01:01, pid 9, ue\\x1b\n"                                               \
    "           it is full\n"

static json_t *later_status(void)
{
    json_t *status = new_status();
    changed(client_at(status, 0), "{'jobs': 1010, 'results': " LATER_RESULTS ", " LATER_COUNTS "}");
    return changed(status,
                   "{'uptime_seconds': 102, 'uptime_ns': 102000000000, 'jobs': " LATER_RESULTS
                   ", " LATER_COUNTS ","
                   " 'classes': {'slot': {'results': " LATER_RESULTS ", " LATER_COUNTS "}},"
                   " 'refused': {'client-limit': 2}, 'latest_refusals': [{'unix_time': 86461,"
                   " 'name': 'ue\\u001b', 'pid': 9, 'message': 'it is full'}]}");
}

static void run_one_frame(const char *options, json_t *before, json_t *after)
{
    pid_t pid = phyctl_start(TOP " --count 1 %s", options);
    fake_answer(before);
    fake_answer(after);
    phyctl_finish(pid, 0);
    fake_hang_up();
}

static void a_frame_covers_its_interval_alone(void **state)
{
    (void)state;
    run_one_frame("--json", new_status(), later_status());
    const json_t *frame = phyctl_json(0, 1);
    assert_members(
        frame, "{'up': true, 'since_start': false, 'interval_seconds': 2.0,"
               " 'newly_refused': {'client-limit': 2, 'version': 0}, 'harq': {'bytes': 524288}}");
    static const char activity[] =
        "{'jobs': 1000, 'jobs_per_s': 500.0, 'late': 5, 'demoted': 0,"
        " 'results': {'ok': 986, 'crc-failed': 7, 'no-signal': 4, 'expired': 3},"
        " 'latency_us': {'p50': 10.0, 'p99': 100.0, 'p99_9': 2500.0, 'mean': 50.0}}";
    assert_members(json_object_get(frame, "all"), activity);
    assert_members(value_at(frame, "classes/slot"), activity);
    assert_members(client_at(frame, 0), activity);

    run_one_frame("--json", later_status(), changed(later_status(), "{'uptime_ns': 103000000000}"));
    assert_members(phyctl_json(0, 1), "{'newly_refused': {'client-limit': 0}, 'all': {'jobs': 0,"
                                      " 'jobs_per_s': 0.0, 'latency_us': null}}");
}

static void a_plain_frame_has_every_column(void **state)
{
    (void)state;
    json_t *after = later_status();
    changed(add_client(after, AWKWARD_NAME, 2),
            "{'results': {'ok': 24691343}, 'latency': {'counts': [0, 0, 1, 1]}}");
    run_one_frame("", new_status(), after);
    assert_contains(phyctl_out, LATER_REFUSALS);
    assert_contains(phyctl_out,
                    "jobs/s   CRC no sig error  late demoted      p50      p99    p99.9  HARQ MiB"
                    "  arena MiB  queues     pid  client\n"
                    "   12M     8      4     3     7       0   2.5 ms  >2.5 ms  >2.5 ms       0.5"
                    "        1.0       1       8  " AWKWARD_NAME_SHOWN "\n"
                    "   500     7      4     3     5       0    10 us   100 us   2.5 ms       0.5"
                    "        1.0       1       8  gnb\n");
    assert_null(strchr(phyctl_out, '\033'));
}

static void namesakes_keep_their_own_counts(void **state)
{
    (void)state;
    json_t *before = new_status(), *after = later_status();
    changed(add_client(before, "gnb", 2), "{'results': {'ok': 5}}");
    add_client(after, "gnb", 2);
    add_client(after, "gnb", 3);
    changed(add_client(after, "phyctl", 4), "{'jobs': 0, 'queues': 0, 'arena_bytes': 0}");
    json_array_remove(json_object_get(after, "clients"), 0);
    run_one_frame("--json", before, after);
    const json_t *frame = phyctl_json(0, 1);
    assert_members(client_at(frame, 0), "{'connection': 2, 'jobs': 1004}");
    assert_members(client_at(frame, 1), "{'connection': 3, 'jobs': 1010}");
    assert_null(client_at(frame, 2));
}

static void a_restart_starts_the_counts_again(void **state)
{
    (void)state;
    pid_t pid = phyctl_start(TOP " --count 4 --json");
    fake_answer(new_status());
    /* The successor has the same pid, and higher counts. */
    fake_hang_up();
    fake_answer(changed(later_status(), "{'started_ns': 6}"));
    fake_hang_up();
    fake_refuse("it is full");
    /* The same daemon after a gap. */
    fake_answer(changed(later_status(), "{'started_ns': 6, 'uptime_ns': 105000000000}"));
    fake_answer_text("[");
    phyctl_finish(pid, 3);

    assert_members(phyctl_json(0, 4),
                   "{'since_start': true, 'interval_seconds': 102.0, 'all': {'jobs': 1010}}");
    assert_members(phyctl_json(1, 4), "{'up': false, 'error': 'phyd refused: it is full'}");
    assert_members(phyctl_json(2, 4),
                   "{'since_start': false, 'interval_seconds': 3.0, 'all': {'jobs': 0}}");
    assert_contains(text_at(phyctl_json(3, 4), "error"), "not JSON");
}

static json_t *later_old_status(void)
{
    json_t *status = changed(old_status(), "{'jobs': {'ok': 29}}");
    changed(client_at(status, 0), "{'jobs': 25}");
    changed(add_client(status, "gnb", 2), "{'jobs': 12}");
    return status;
}

static void top_shows_what_an_older_daemon_has(void **state)
{
    (void)state;
    run_one_frame("--json", old_status(), later_old_status());
    const json_t *frame = phyctl_json(0, 1);
    assert_members(frame,
                   "{'all': {'jobs': 20, 'late': 0, 'latency_us': null}, 'newly_refused': null}");
    assert_true(number_at(frame, "all/jobs_per_s") > 0);
    assert_members(client_at(frame, 0), "{'jobs': 15, 'results': null, 'late': null}");
    assert_members(client_at(frame, 1), "{'jobs': 12}");

    run_one_frame("", old_status(), later_old_status());
    assert_contains(phyctl_out,
                    "     -      -     -     -       -        -        -        -         -"
                    "        1.0       1       8  gnb\n");
    assert_null(strstr(phyctl_out, "refused"));
}

static void status_of_an_older_daemon_has_only_its_lines(void **state)
{
    (void)state;
    fake_run_phyctl("status", old_status());
    assert_string_equal(phyctl_out,
                        "daemon   phyd 0.1.0, pid 7, up 0:01:40\n"
                        "backend  cpu (avx2), 1 MiB reserved\n"
                        "jobs     9 ok, 1 crc-failed, 2 late\n"
                        "deep     1 ran, 0 skipped\n"
                        "HARQ     1 kept, 3 expired, 0.5 of 8 MiB in use, 4 MiB a client\n"
                        "weights  0.0 of 2 MiB in use, 1 MiB a client\n"
                        "FFT      0 jobs of an unplanned size\n"
                        "recorder mode urgent, in /captures\n"
                        "captures 1 written, 0 open, 0 removed; 1 kept in 1.0 of 4 MiB\n"
                        "dropped  0 captures, 0 rounds, 0 index entries\n"
                        "shadow   1 checked, 0 skipped, 0 disagreed\n"
                        "\n"
                        "     pid  queues  arena MiB          jobs  client\n"
                        "       8       1        1.0            10  gnb\n");
}

static void status_shows_what_is_wrong(void **state)
{
    (void)state;
    fake_run_phyctl("status", changed(later_status(),
                                      "{'degraded': 'no\\nGPU', 'expelled': {'garbage': 3},"
                                      " 'reloads': {'refused': 1, 'last_was_refused': true}}"));
    assert_contains(phyctl_out, "\nDEGRADED no\\x0aGPU\n");
    assert_contains(phyctl_out,
                    "\nclass    slot: 1010 jobs, 7 late, 0 demoted; p50 10 us, p99 2.5 ms,"
                    " p99.9 2.5 ms\n");
    assert_contains(phyctl_out,
                    "\nin use   clients 1 of 4, queues 1, arenas 1 of 8 MiB\n"
                    "reloads  0 done, 1 refused; the latest was refused (see phyd's log)\n"
                    "expelled 3 since the start: 3 garbage\n" LATER_REFUSALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_frame_covers_its_interval_alone),
        FAKE_TEST(a_plain_frame_has_every_column),
        FAKE_TEST(namesakes_keep_their_own_counts),
        FAKE_TEST(a_restart_starts_the_counts_again),
        FAKE_TEST(top_shows_what_an_older_daemon_has),
        FAKE_TEST(status_of_an_older_daemon_has_only_its_lines),
        FAKE_TEST(status_shows_what_is_wrong),
    };
    setenv("TZ", "EET-2", 1);
    phyd = test_daemon_prepare(NULL); /* for its folder: it is never started */
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
