/* phyctl metrics, on statuses that the test makes up. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "test/integration/watch/statuses.h"
#include "test/integration/watch/text_format.h"

#define GNB "client=\"gnb\",connection=\"1\""

static void counts_keep_their_values(void **state)
{
    (void)state;
    fake_run_phyctl("metrics",
                    changed(new_status(), "{'late': 9007199254740993, 'degraded': 'no GPU',"
                                          " 'refused': {'client-limit': 3}}"));
    const json_t *samples = read_metrics(phyctl_out);
    assert_int_at(samples, "phyd_up{}", 1);
    assert_int_at(samples, "phyd_degraded{}", 1);
    assert_int_at(samples,
                  "phyd_info{version=\"0.1.0\",backend=\"cpu\",device=\"avx2\",driver=\"\"}", 1);
    assert_int_at(samples, "phyd_jobs_total{status=\"ok\"}", 9);
    assert_int_at(samples, "phyd_jobs_total{status=\"expired\"}", 0);
    assert_int_at(samples, "phyd_class_jobs_total{class=\"slot\",status=\"crc-failed\"}", 1);
    assert_int_at(samples, "phyd_client_late_jobs_total{" GNB "}", 2);
    assert_int_at(samples, "phyd_client_harq_bytes{" GNB "}", 524288);
    assert_int_at(samples, "phyd_limit{resource=\"clients\"}", 4);
    assert_int_at(samples, "phyd_limit_used{resource=\"queues\"}", 1);
    assert_null(json_object_get(samples, "phyd_limit{resource=\"queues\"}"));
    assert_int_at(samples, "phyd_refusals_total{reason=\"client-limit\"}", 3);
    assert_contains(phyctl_out, "phyd_late_jobs_total{daemon=\"fake.sock\"} 9007199254740993\n");
}

static void histograms_add_up_in_seconds(void **state)
{
    (void)state;
    json_t *status = changed(new_status(), "{'latency_bounds_ns': [10000, 15000, 20000, 2500000]}");
    changed(client_at(status, 0), "{'latency': {'counts': [1, 1, 0, 1, 4], 'sum_ns': 2500000000}}");
    fake_run_phyctl("metrics", status);
    const json_t *samples = read_metrics(phyctl_out);
    assert_int_at(samples, "phyd_client_latency_seconds_bucket{" GNB ",le=\"1e-05\"}", 1);
    assert_int_at(samples, "phyd_client_latency_seconds_bucket{" GNB ",le=\"2e-05\"}", 2);
    assert_null(strstr(phyctl_out, "1.5e-05"));
    assert_int_at(samples, "phyd_client_latency_seconds_bucket{" GNB ",le=\"0.0025\"}", 3);
    assert_int_at(samples, "phyd_client_latency_seconds_bucket{" GNB ",le=\"+Inf\"}", 7);
    assert_int_at(samples, "phyd_client_latency_seconds_count{" GNB "}", 7);
    assert_true(number_at(samples, "phyd_client_latency_seconds_sum{" GNB "}") == 2.5);
    assert_int_at(samples, "phyd_class_latency_seconds_count{class=\"slot\"}", 10);
}

static void a_name_is_one_label_in_any_locale(void **state)
{
    (void)state;
    static const char *const commands[] = {"metrics", "LC_ALL=C metrics"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_t *status = new_status();
        add_client(status, AWKWARD_NAME, 2);
        fake_run_phyctl(commands[i], status);
        assert_int_at(read_metrics(phyctl_out),
                      "phyd_client_queues{client=\"a\\\"b\\\\c\\\\x0ad\\\\x1b[2J"
                      "\\\\xe2\\\\x80\\\\xae\xe5\x9f\xba\",connection=\"2\"}",
                      1);
    }
}

static void an_older_daemon_gives_fewer_series(void **state)
{
    (void)state;
    json_t *status = old_status();
    add_client(status, "gnb", 2);
    fake_run_phyctl("metrics", status);
    const json_t *samples = read_metrics(phyctl_out);
    assert_int_at(samples, "phyd_jobs_total{status=\"ok\"}", 9);
    assert_int_at(samples, "phyd_harq_bytes{}", 524288);
    static const char *const absent[] = {"phyd_client", "phyd_class", "phyd_degraded", "refus"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_null(strstr(phyctl_out, absent[i]));
}

static void json_has_the_same_samples(void **state)
{
    (void)state;
    fake_run_phyctl("metrics", new_status());
    unsigned count = (unsigned)json_object_size(read_metrics(phyctl_out));
    fake_run_phyctl("metrics --json --daemon gpu0", new_status());
    assert_members(phyctl_json(0, count),
                   "{'name': 'phyd_up', 'labels': {'daemon': 'gpu0'}, 'value': 1}");
    assert_members(phyctl_json(count - 1, count),
                   "{'name': 'phyd_client_queues', 'labels': {'client': 'gnb'}, 'value': 1}");
}

static void assert_only_down(const char *text)
{
    const json_t *samples = read_metrics(text);
    assert_int_equal(json_object_size(samples), 1);
    assert_int_at(samples, "phyd_up{}", 0);
}

static void a_daemon_that_gives_no_status_is_down(void **state)
{
    (void)state;
    phyctl(3, "PHYD_SOCKET=a\"\xff.sock metrics");
    assert_contains(phyctl_err, "can't reach phyd");
    assert_contains(phyctl_out, "{daemon=\"a\\\"\\\\xff.sock\"}");
    assert_only_down(phyctl_out);

    pid_t pid = phyctl_start("metrics --socket " FAKE_SOCKET);
    fake_answer_text("{");
    phyctl_finish(pid, 1);
    assert_only_down(phyctl_out);
}

static void the_file_is_replaced_in_one_step(void **state)
{
    (void)state;
    umask(022);
    fake_run_phyctl("metrics -o phyd.prom", new_status());
    assert_string_equal(phyctl_out, "");
    size_t size;
    char *first = get_file("phyd.prom", &size), *seen = zeroed(size + 1);
    assert_int_at(read_metrics(first), "phyd_up{}", 1);

    /* A collector that has the file open goes on reading the old one. */
    int collector = open(folder_path("phyd.prom"), O_RDONLY | O_CLOEXEC);
    phyctl(3, "metrics -o phyd.prom --socket absent.sock");
    assert_int_equal(read(collector, seen, size), size);
    assert_string_equal(seen, first);
    char *second = get_file("phyd.prom", &size);
    assert_only_down(second);

    struct stat info;
    assert_int_equal(stat(folder_path("phyd.prom"), &info), 0);
    assert_int_equal(info.st_mode & ACCESSPERMS, 0644);
    glob_t leftovers;
    assert_int_equal(glob(folder_path("phyd.prom?*"), 0, NULL, &leftovers), GLOB_NOMATCH);
    close(collector);
    free(first);
    free(second);
    free(seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(counts_keep_their_values),
        FAKE_TEST(histograms_add_up_in_seconds),
        FAKE_TEST(a_name_is_one_label_in_any_locale),
        FAKE_TEST(an_older_daemon_gives_fewer_series),
        FAKE_TEST(json_has_the_same_samples),
        FAKE_TEST(a_daemon_that_gives_no_status_is_down),
        FAKE_TEST(the_file_is_replaced_in_one_step),
    };
    phyd = test_daemon_prepare(NULL); /* for its folder: it is never started */
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
