/* phyctl's usage, and its commands that take no files. */
#include <phyd/phyd.h>

#include "test/support/phyctl.h"

static const char *backend(void)
{
    return phyd_backend_name(test_backend());
}

static void every_command_has_help(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "beamform", "fft",      "ofdm",   "bench", "bler",    "decode",   "demo", "encode",
        "replay",   "selftest", "status", "top",   "metrics", "convolve", "wave", "record"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        phyctl(0, "--help");
        assert_contains(phyctl_out, commands[i]);
        phyctl(0, "%s -h", commands[i]);
        assert_contains(phyctl_out, commands[i]);
        assert_contains(phyctl_out, "--json");
        assert_contains(phyctl_out, "--socket");
    }
    phyctl(0, "--version");
    assert_string_equal(phyctl_out, "phyctl " PHYD_VERSION "\n");
}

static void bad_usage_exits_with_2(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--json", "Usage: phyctl"},
        {"decoed", "no command 'decoed'"},
        {"status --verbose", "--verbose"},
        {"status now", "phyctl status"},
        {"status --socket=", "--socket is empty"},
        {"top --interval 0", "--interval is '0'"},
        {"top --interval 1s", "--interval is '1s'"},
        {"top --count 0", "--count is '0'"},
        {"metrics --daemon=", "--daemon is empty"},
        {"metrics -o absent/phyd.prom", "can't write absent/phyd.prom"},
        {"metrics phyd.prom", "phyctl metrics"},
        {"bench msg4", "no case 'msg4'"},
        {"bench --seconds 0", "--seconds is '0'"},
        {"bench --seconds nan", "--seconds is 'nan'"},
        {"bench --count -1", "--count is '-1'"},
        {"bench --lifting 384", "goes with --kernel"},
        {"bench --kernel msg3", "leave out cases"},
        {"bench --kernel --lifting 384,100", "--lifting is '384,100'"},
        {"bench --kernel --lifting 16", "--lifting is '16'"},
        {"bench --kernel --lifting 64,", "--lifting is '64,'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyctl_refuses(cases[i][0], cases[i][1]);
        assert_string_equal(phyctl_out, "");
    }
}

static void no_daemon_exits_with_3(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "status",
        "top",
        "selftest",
        "demo",
        "bench",
        "replay any.data",
        ("encode " MSG3_CODING " --rv 0 payload -o out"),
        ("decode " MSG3_CODING " --rv 0 silence.i8 -o out"),
    };
    put_file("payload", msg3_block, MSG3_PAYLOAD_BYTES);
    put_sparse_file("silence.i8", MSG3_CODED_BITS);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        phyctl(3, "%s --json --socket absent.sock", commands[i]);
        assert_contains(phyctl_err, "can't reach phyd at absent.sock");
        assert_string_equal(phyctl_out, "");
    }
    assert_false(file_exists("out"));

    phyctl(3, NO_DAEMON "status");
    phyctl(0, NO_DAEMON "--socket %s status", phyd->socket);
}

static void status_shows_a_name_as_text(void **state)
{
    (void)state;
    const char *name = "gnb-\xc3\xa9\033[2J\n\xc2\x9b";
    struct phyd *client;
    assert_int_equal(try_connect(name, 0, &client), 0);

    phyctl(0, "status");
    assert_contains(phyctl_out, backend());
    assert_contains(phyctl_out, "  gnb-\xc3\xa9\\x1b[2J\\x0a\\xc2\\x9b\n");

    phyctl(0, "--json status");
    const json_t *status = phyctl_json(0, 1);
    assert_text_at(status, "backend", backend());
    assert_int_at(status, "pid", phyd->pid);
    const json_t *clients = json_object_get(status, "clients");
    unsigned named = 0;
    for (size_t i = 0; i < json_array_size(clients); i++)
        named += strcmp(text_at(json_array_get(clients, i), "name"), name) == 0;
    assert_int_equal(named, 1);
    phyd_close(client);
}

static void selftest_passes(void **state)
{
    (void)state;
    phyctl(0, "selftest --json");
    const json_t *summary = phyctl_json(0, 1);
    assert_text_at(summary, "backend", backend());
    assert_members(summary, "{'passed': 228, 'skipped': 0, 'failed': 0}");
}

static void demo_needs_four_rounds_for_its_msg3(void **state)
{
    (void)state;
    phyctl(0, "demo --json");
    for (unsigned line = 0; line < 5; line++) {
        const json_t *round = phyctl_json(line, 5);
        assert_text_at(round, "backend", backend());
        assert_int_at(round, "tbs", line < 4 ? 56 : 1277992);
        assert_text_at(round, "status", line < 3 ? "crc-failed" : "ok");
        assert_int_equal(json_is_true(json_object_get(round, "verified")), line >= 3);
    }
    phyctl(0, "demo");
    assert_contains(phyctl_out, "round 3, rv 1: ok");
    assert_contains(phyctl_out, "152 of 152 code blocks");
}

static void assert_consistent(const json_t *result)
{
    const json_t *latency = json_object_get(result, "latency_us");
    assert_true(number_at(latency, "p50") > 0);
    assert_true(number_at(latency, "p50") <= number_at(latency, "p99"));
    assert_true(number_at(latency, "p99") <= number_at(latency, "p99_9"));
    assert_true(number_at(latency, "p99_9") <= number_at(latency, "max"));
    double device_us = number_at(result, "stage_p50_us/device");
    assert_true(device_us > 0 && device_us <= number_at(latency, "max"));
    assert_text_at(result, "backend", backend());
    assert_int_at(result, "wrong_outputs", 0);
    assert_int_at(result, "false_passes", 0);

    bool is_noise = strcmp(text_at(result, "case"), "msg3-noise") == 0;
    assert_int_equal(number_at(result, "gbit_per_s") > 0, !is_noise);
    assert_int_at(result, "crc_failures", is_noise ? 2 : 0);
    assert_int_at(result, "deep_ran", is_noise ? 2 : 0);
}

static void bench_runs_every_case(void **state)
{
    (void)state;
    static const char *const cases[] = {"msg3",        "msg3-oai",    "msg3-fixed",  "msg3-noise",
                                        "msg3-busy",   "small-batch", "slot-decode", "slot-encode",
                                        "sustained",   "blocks-15",   "blocks-150",  "ofdm-4x4",
                                        "ofdm-4x4-up", "ofdm-8x64",   "ofdm-64x8",   "fft-4096"};
    const unsigned for_gpu = 3;
    unsigned count = COUNT_OF(cases) - (test_backend() == PHYD_BACKEND_CPU ? for_gpu : 0);
    phyctl(0, "bench --count 2 --json");
    assert_string_equal(phyctl_err, "");
    for (unsigned i = 0; i < count; i++) {
        const json_t *result = phyctl_json(i, count);
        assert_text_at(result, "case", cases[i]);
        assert_int_at(result, "submits", 2);
        assert_int_at(result, "jobs", strcmp(cases[i], "small-batch") == 0 ? 128 : 2);
        assert_consistent(result);
    }
    assert_int_at(phyctl_json(2, count), "mean_iterations", 10);
    const json_t *load = json_object_get(phyctl_json(4, count), "load");
    assert_true(number_at(load, "deep_ran") >= 4);
    assert_int_at(load, "deep_skipped", 0);
}

static void bench_runs_one_case_for_a_time(void **state)
{
    (void)state;
    phyctl(0, "bench --seconds 0.05 msg3-oai");
    assert_contains(phyctl_out, "p99.9");
    assert_contains(phyctl_out, "\nmsg3-oai ");
    assert_null(strstr(phyctl_out, "slot"));
}

static void bench_fails_if_deep_is_skipped(void **state)
{
    (void)state;
    struct test_daemon *shallow = test_daemon_start("[ldpc]\ndeep_limit_bits = 0\n");
    phyctl(1, "bench --socket %s --count 3 msg3-noise msg3-busy", shallow->socket);
    assert_contains(phyctl_out, "3 jobs on noise: deep ran for 0 and was skipped for 3");
    assert_contains(phyctl_err, "msg3-noise: the deep pass ran for only 0 of 3");
    assert_contains(phyctl_err, "msg3-busy: the deep pass ran for only 0 of");
    test_daemon_stop(shallow);
}

static void bench_kernel_needs_a_gpu(void **state)
{
    (void)state;
    phyctl_refuses("CUDA_VISIBLE_DEVICES= bench --kernel --lifting all", "--kernel needs");
    assert_string_equal(phyctl_out, "");
    if (test_backend() != PHYD_BACKEND_CUDA)
        return;

    phyctl(0, "bench --kernel --lifting 64 --json");
    for (unsigned i = 0; i < 4; i++) {
        assert_int_at(phyctl_json(i, 4), "lifting", 64);
        assert_true(number_at(phyctl_json(i, 4), "gbit_per_s") > 0);
    }
}

static void a_daemon_that_stops_exits_with_3(void **state)
{
    (void)state;
    struct rig *observer = rig_open_small(phyd, NULL, 1);
    pid_t pid = phyctl_start("bench --seconds 600 msg3");
    assert_eventually(rig_jobs_of(observer, pid) > 0);
    rig_close(observer);

    test_daemon_terminate(phyd);
    phyctl_finish(pid, 3);
    assert_contains(phyctl_err, "the daemon stopped");
    assert_string_equal(phyctl_out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help),
        cmocka_unit_test(bad_usage_exits_with_2),
        cmocka_unit_test(no_daemon_exits_with_3),
        cmocka_unit_test(status_shows_a_name_as_text),
        cmocka_unit_test(selftest_passes),
        cmocka_unit_test(demo_needs_four_rounds_for_its_msg3),
        cmocka_unit_test(bench_runs_every_case),
        cmocka_unit_test(bench_runs_one_case_for_a_time),
        cmocka_unit_test(bench_kernel_needs_a_gpu),
        cmocka_unit_test(bench_fails_if_deep_is_skipped),
        /* Last, since it ends the daemon. */
        cmocka_unit_test(a_daemon_that_stops_exits_with_3),
    };
    phyd = test_daemon_start("[fft]\nsizes = 4096\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
