/* phyctl status, top and metrics on a real daemon, against what its clients saw. */
#include <signal.h>
#include <sys/wait.h>

#include "test/integration/watch/statuses.h"
#include "test/integration/watch/text_format.h"
#include "test/support/raw_client.h"

#define SETTINGS RIG_LONG_EXPIRY "[limits]\nclients = 4\nclient_arena_mib = 1\n"

enum {
    MAX_CLIENTS = 4,
    MAX_WATCHERS = 8,
};

static const char *const text_commands[] = {"status", "top --count 1 --interval 0.01"};

static int start_afresh(void **state)
{
    (void)state;
    test_daemon_restart(phyd);
    return 0;
}

static struct phyd_job in_class(struct phyd_job job, enum phyd_class job_class)
{
    job.job_class = job_class;
    return job;
}

/* Requires one job, in the bucket where its completion puts it. */
static void assert_only_latency(const json_t *status, const json_t *part,
                                const struct phyd_completion *done)
{
    const json_t *latency = json_object_get(part, "latency");
    const json_t *counts = json_object_get(latency, "counts");
    const json_t *bounds = json_object_get(status, "latency_bounds_ns");
    json_int_t ns = (json_int_t)number_at(latency, "sum_ns");
    assert_in_range(ns, done->completed_ns - done->accepted_ns,
                    done->completed_ns - done->submitted_ns);
    size_t bucket = 0;
    while (bucket < json_array_size(bounds) &&
           json_integer_value(json_array_get(bounds, bucket)) <= ns)
        bucket++;
    assert_int_equal(json_array_size(counts), bucket + 1);
    for (size_t i = 0; i <= bucket; i++)
        assert_int_equal(json_integer_value(json_array_get(counts, i)), i == bucket);
}

static void jobs_are_counted_by_class_and_client(void **state)
{
    (void)state;
    struct rig *first = rig_open_small(phyd, "first", 1);
    struct rig *second = rig_open_small(phyd, "second", 1);
    struct phyd_completion urgent =
        rig_call(first, in_class(workload_encode(1), PHYD_CLASS_URGENT));
    struct phyd_completion noise =
        rig_call(second, in_class(workload_noise(2, 1), PHYD_CLASS_BACKGROUND));
    struct phyd_job stale = workload_encode(3);
    stale.deadline_ns = 1;
    rig_call(second, stale);

    phyctl(0, "status --json");
    const json_t *status = phyctl_json(0, 1), *classes = json_object_get(status, "classes");
    assert_members(status, "{'degraded': null, 'jobs': {'ok': 1, 'crc-failed': 1, 'expired': 1},"
                           " 'limits': {'clients': {'limit': 4}, 'queues': {'used': 2}}}");
    assert_members(classes, "{'urgent': {'results': {'ok': 1, 'crc-failed': 0}},"
                            " 'background': {'results': {'ok': 0, 'crc-failed': 1}},"
                            " 'slot': {'results': {'expired': 1}, 'latency': {'counts': []}}}");
    assert_members(client_at(status, 0), "{'name': 'first', 'jobs': 1, 'harq_bytes': 0}");
    assert_members(client_at(status, 1), "{'jobs': 2, 'results': {'crc-failed': 1, 'expired': 1}}");
    assert_int_at(client_at(status, 1), "uid", getuid());
    assert_true(number_at(client_at(status, 1), "harq_bytes") > 0);
    assert_only_latency(status, json_object_get(classes, "urgent"), &urgent);
    assert_only_latency(status, client_at(status, 1), &noise);
    assert_true(number_at(status, "latency/sum_ns") ==
                number_at(json_object_get(client_at(status, 0), "latency"), "sum_ns") +
                    number_at(json_object_get(client_at(status, 1), "latency"), "sum_ns"));
    rig_close(first);
    rig_close(second);
}

static void no_counter_falls_when_a_namesake_leaves(void **state)
{
    (void)state;
    static const char *const ok[] = {
        "phyd_client_jobs_total{client=\"gnb\",connection=\"1\",status=\"ok\"}",
        "phyd_client_jobs_total{client=\"gnb\",connection=\"2\",status=\"ok\"}",
    };
    struct rig *first = rig_open_small(phyd, "gnb", 1);
    struct rig *second = rig_open_small(phyd, "gnb", 1);
    rig_check_service(first);
    rig_check_service(first);
    rig_check_service(second);
    phyctl(0, "metrics");
    const json_t *samples = read_metrics(phyctl_out);
    assert_int_at(samples, ok[0], 2);
    assert_int_at(samples, ok[1], 1);
    assert_null(strstr(phyctl_out, "client=\"phyctl"));

    rig_close(first);
    assert_eventually(rig_client_count(second) == 1);
    phyctl(0, "metrics");
    samples = read_metrics(phyctl_out);
    assert_null(json_object_get(samples, ok[0]));
    assert_int_at(samples, ok[1], 1);
    assert_int_at(samples, "phyd_jobs_total{status=\"ok\"}", 3);
    assert_int_at(samples, "phyd_class_latency_seconds_count{class=\"slot\"}", 3);
    assert_true(json_object_get(samples, "phyd_class_latency_seconds_bucket{class=\"slot\","
                                         "le=\"0.000512\"}") != NULL);
    rig_close(second);
}

static void refusals_come_with_their_reasons(void **state)
{
    (void)state;
    struct phyd *refused;
    assert_int_equal(try_connect(AWKWARD_NAME, 2 << 20, &refused), -EFBIG);
    int stranger = raw_connect(phyd->socket);
    assert_int_equal(write(stranger, "?", 1), 1);
    raw_await_hang_up(stranger);

    for (size_t i = 0; i < COUNT_OF(text_commands); i++) {
        phyctl(0, "%s", text_commands[i]);
        assert_contains(phyctl_out, "expelled 1 since the start: 1 garbage\n"
                                    "refused  1 since the start: 1 arena-limit\n");
        assert_contains(phyctl_out,
                        ", " AWKWARD_NAME_SHOWN "\n           an arena of 2097152 bytes");
    }
    phyctl(0, "metrics");
    assert_int_at(read_metrics(phyctl_out), "phyd_refusals_total{reason=\"arena-limit\"}", 1);
}

static void a_full_daemon_can_be_watched(void **state)
{
    (void)state;
    struct phyd *clients[MAX_CLIENTS], *watchers[MAX_WATCHERS], *refused;
    for (unsigned i = 0; i < MAX_WATCHERS; i++)
        assert_int_equal(try_connect("phyctl top", 0, &watchers[i]), 0);
    for (unsigned i = 0; i < MAX_CLIENTS; i++)
        assert_int_equal(try_connect("gnb", 0, &clients[i]), 0);
    assert_int_equal(try_connect("phyctl", 0, &refused), -EUSERS);
    struct phyd_queue *queue;
    assert_int_equal(phyd_queue_open(watchers[0], 1, &queue), -EMFILE);

    for (unsigned i = 0; i < MAX_WATCHERS; i++)
        phyd_close(watchers[i]);
    assert_eventually(rig_client_count(&(struct rig){.connection = clients[0]}) == MAX_CLIENTS);
    assert_int_equal(try_connect("phyctl", 1, &refused), -EUSERS);
    assert_int_equal(try_connect("latecomer", 0, &refused), -EUSERS);
    for (size_t i = 0; i < COUNT_OF(text_commands); i++) {
        phyctl(0, "%s", text_commands[i]);
        assert_contains(phyctl_out, "clients 4 of 4");
        assert_contains(phyctl_out, ", latecomer\n           the limit of 4 clients is reached");
    }
    phyctl(0, "metrics");
    assert_int_at(read_metrics(phyctl_out), "phyd_refusals_total{reason=\"client-limit\"}", 3);
    for (unsigned i = 0; i < MAX_CLIENTS; i++)
        phyd_close(clients[i]);
}

static void a_refused_reload_shows(void **state)
{
    (void)state;
    struct rig *rig = rig_open_small(phyd, "gnb", 1);
    assert_false(test_daemon_reload(phyd, "[limits]\nclients = many\n"));
    assert_eventually(rig_count(rig, "reloads/refused") == 1);
    test_daemon_configure(phyd, SETTINGS);
    rig_close(rig);

    phyctl(0, "metrics");
    assert_int_at(read_metrics(phyctl_out), "phyd_last_reload_refused{}", 1);
}

static bool has_printed(const char *part)
{
    char *output = file_exists("stdout") ? get_file("stdout", NULL) : NULL;
    bool found = output && strstr(output, part);
    free(output);
    return found;
}

static void top_outlives_the_daemon(void **state)
{
    (void)state;
    unlink(folder_path("stdout"));
    pid_t top = phyctl_start("top --json --interval 0.02");
    assert_eventually(has_printed("\"up\": true"));
    test_daemon_kill(phyd);
    assert_eventually(has_printed("\"up\": false"));
    test_daemon_restart(phyd);
    assert_eventually(has_printed("\"since_start\": true"));
    struct rig *rig = rig_open_small(phyd, "gnb", 1);
    assert_eventually(has_printed("\"name\": \"gnb\""));
    rig_close(rig);

    assert_int_equal(kill(top, SIGTERM), 0);
    assert_int_equal(child_wait(top), W_EXITCODE(0, SIGTERM));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_are_counted_by_class_and_client),
        cmocka_unit_test_setup(no_counter_falls_when_a_namesake_leaves, start_afresh),
        cmocka_unit_test(refusals_come_with_their_reasons),
        cmocka_unit_test(a_refused_reload_shows),
        cmocka_unit_test_setup(a_full_daemon_can_be_watched, start_afresh),
        cmocka_unit_test(top_outlives_the_daemon),
    };
    phyd = test_daemon_start(SETTINGS);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
