/* phyctl bench --cells. No test needs a deadline to be met. */
#include "test/support/phyctl.h"

static const json_t *checked_traffic(const json_t *trial, const char *key, int slots, int slot_jobs)
{
    const json_t *traffic = json_object_get(trial, key);
    assert_int_at(traffic, "jobs",
                  (slots - (int)number_at(traffic, "overslept_slots")) * slot_jobs);
    assert_true(number_at(traffic, "missed") <= number_at(traffic, "jobs"));
    assert_int_at(traffic, "wrong_outputs", 0);
    assert_int_at(traffic, "crc_failures", 0);
    return traffic;
}

static void every_slot_is_accounted_for(void **state)
{
    (void)state;
    phyctl(0, "bench --cells 3 --slot-us 100000 --seconds 0.25 --json");
    assert_string_equal(phyctl_err, "");
    const json_t *trial = phyctl_json(0, 1);
    assert_text_at(trial, "backend", phyd_backend_name(test_backend()));
    assert_int_at(trial, "cells", 3);
    assert_true(json_is_true(json_object_get(trial, "evicts")));
    assert_true(json_is_true(json_object_get(trial, "writes_inputs")));
    assert_int_at(checked_traffic(trial, "msg3", 3, 1), "missed", 0);
    const json_t *slot = checked_traffic(trial, "slot", 3 * 3, 2);
    assert_int_equal(json_is_true(json_object_get(trial, "holds")),
                     number_at(slot, "missed") + number_at(slot, "overslept_slots") == 0);
}

/* The second cell's third slot would start after the end. */
static void staggered_cells_start_in_turn(void **state)
{
    (void)state;
    phyctl(0, "bench --cells 2 --staggered --slot-us 100000 --seconds 0.22 --json");
    const json_t *trial = phyctl_json(0, 1);
    assert_true(json_is_true(json_object_get(trial, "staggered")));
    checked_traffic(trial, "slot", 3 + 2, 2);
}

static void outputs_can_stay_cached(void **state)
{
    (void)state;
    phyctl(0, "bench --cells 1 --no-evict --slot-us 100000 --seconds 0.25 --json");
    const json_t *trial = phyctl_json(0, 1);
    assert_true(json_is_false(json_object_get(trial, "evicts")));
    const json_t *slot = checked_traffic(trial, "slot", 3, 2);
    assert_int_equal(number_at(trial, "submit_lag_us/max") > 0, number_at(slot, "jobs") > 0);
}

/* For enough slots to use each set of inputs. */
static void inputs_written_anew_give_the_same_outputs(void **state)
{
    (void)state;
    phyctl(0, "bench --cells 1 --write-inputs --slot-us 100000 --seconds 0.55 --json");
    const json_t *trial = phyctl_json(0, 1);
    assert_true(json_is_true(json_object_get(trial, "writes_inputs")));
    checked_traffic(trial, "slot", 6, 2);

    phyctl(0, "bench --cells 1 --write-once --slot-us 100000 --seconds 0.55 --json");
    trial = phyctl_json(0, 1);
    assert_true(json_is_false(json_object_get(trial, "writes_inputs")));
    checked_traffic(trial, "slot", 6, 2);
}

static void the_text_says_if_inputs_were_written_once(void **state)
{
    (void)state;
    phyctl(0, "bench --cells 1 --write-once --slot-us 100000 --seconds 0.1");
    assert_contains(phyctl_out, "only at the start (--write-once)");
    phyctl(0, "bench --cells 1 --slot-us 100000 --seconds 0.1");
    assert_null(strstr(phyctl_out, "--write-once"));
}

static void each_load_runs_beside_them(void **state)
{
    (void)state;
    static const char *const loads[][2] = {
        {"wave", "steps"}, {"convolve", "samples"}, {"arena", "visits"}};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        phyctl(0, "bench --cells 1 --slot-us 200000 --seconds 0.1 --beside %s --json", loads[i][0]);
        const json_t *trial = phyctl_json(0, 1);
        checked_traffic(trial, "slot", 1, 2);
        assert_text_at(trial, "beside/load", loads[i][0]);
        assert_text_at(trial, "beside/unit", loads[i][1]);
    }
}

/* No backend serves a cell in a slot of 10 us. */
static void the_search_can_end_at_none(void **state)
{
    (void)state;
    phyctl(0, "bench --cells most --slot-us 10 --seconds 0.01");
    assert_contains(phyctl_out, "\n    1 ");
    assert_null(strstr(phyctl_out, "\n    2 "));
    assert_contains(phyctl_out, "), and overslept ");
    assert_contains(phyctl_out, "The most cells that hold: 0\n");
}

static void a_refused_cell_stops_the_others(void **state)
{
    (void)state;
    struct test_daemon *small = test_daemon_start("[limits]\nclients = 2\n");
    phyctl(3, "bench --socket %s --cells 2 --seconds 600", small->socket);
    assert_contains(phyctl_err, "clients");
    assert_string_equal(phyctl_out, "");
    test_daemon_stop(small);
}

static void a_block_that_does_not_decode_fails_the_run(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"bench-cell", " came back as ok"},
        {"bench-msg3", ": 0 of the uplink blocks and "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct test_daemon *faulty = test_daemon_start_faulty(NULL, cases[i][0]);
        phyctl(1, "bench --socket %s --cells 1 --slot-us 1000000 --seconds 0.1", faulty->socket);
        assert_contains(phyctl_err, cases[i][1]);
        test_daemon_stop(faulty);
    }
}

static void bad_usage_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--cells 0", "--cells"},
        {"--cells 255", "254"},
        {"--cells 1 --beside rain", "wave, convolve or arena"},
        {"--beside wave", "go with --cells"},
        {"--write-inputs", "go with --cells"},
        {"--write-once", "go with --cells"},
        {"--cells 1 --write-once --write-inputs", "leave one out"},
        {"--no-evict", "go with --cells"},
        {"--cells 1 msg3", "has its own work"},
        {"--cells 1 --count 5", "has its own work"},
    };
    phyctl_refuses_each("bench", cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_slot_is_accounted_for),
        cmocka_unit_test(staggered_cells_start_in_turn),
        cmocka_unit_test(outputs_can_stay_cached),
        cmocka_unit_test(inputs_written_anew_give_the_same_outputs),
        cmocka_unit_test(the_text_says_if_inputs_were_written_once),
        cmocka_unit_test(each_load_runs_beside_them),
        cmocka_unit_test(the_search_can_end_at_none),
        cmocka_unit_test(a_refused_cell_stops_the_others),
        cmocka_unit_test(a_block_that_does_not_decode_fails_the_run),
        cmocka_unit_test(bad_usage_is_named),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
