/* phyctl bler. Every run is seeded, so none of these counts is left to chance. */
#include <math.h>

#include "test/support/phyctl.h"

#define BLER "bler " MSG3_CODING " "

static const json_t *point_at(const json_t *curve, size_t index)
{
    const json_t *point = json_array_get(json_object_get(curve, "points"), index);
    assert_non_null(point);
    return point;
}

static const json_t *only_point(const char *options)
{
    phyctl(0, BLER "--json %s", options);
    return point_at(phyctl_json(0, 1), 0);
}

static void reconfigure(const char *ini)
{
    test_daemon_stop(phyd);
    phyd = test_daemon_start(ini);
}

static void assert_daemon_agrees(const char *options)
{
    phyctl(0, "bler --json --local --threads 1 %s", options);
    assert_true(json_is_false(json_object_get(phyctl_json(0, 1), "daemon")));
    json_t *expected = json_deep_copy(json_object_get(phyctl_json(0, 1), "points"));
    double rate = number_at(json_array_get(expected, 0), "rate");
    assert_true(rate > 0 && rate < 1);

    phyctl(0, "bler --json --local --threads 5 %s", options);
    assert_true(json_equal(json_object_get(phyctl_json(0, 1), "points"), expected));
    phyctl(0, "bler --json --threads 3 %s", options);
    const json_t *curve = phyctl_json(0, 1);
    assert_true(json_is_true(json_object_get(curve, "daemon")));
    assert_text_at(curve, "backend", phyd_backend_name(test_backend()));
    assert_true(json_equal(json_object_get(curve, "points"), expected));
    json_decref(expected);
}

static void counts_depend_on_the_seed_alone(void **state)
{
    (void)state;
    assert_daemon_agrees(MSG3_CODING " --esn0 -7,-6.5 --errors 25");
    assert_daemon_agrees(MSG3_CODING " --esn0 -7 --blocks 150 --effort deep --llr i8");
    assert_daemon_agrees("--tbs 3848 --bg 2 --qm 4 --layers 2 --coded-bits 4800 --rnti 7 --nid 1 "
                         "--rv 0,2 --fading 300 --esn0 7 --blocks 30 --effort deep");

    double first = number_at(only_point("--esn0 -7 --errors 25"), "blocks");
    assert_true(number_at(only_point("--esn0 -7 --errors 25 --seed 2"), "blocks") != first);
}

static void a_point_ends_at_either_limit(void **state)
{
    (void)state;
    phyctl(0, BLER "--json --esn0 -20,-7:7:0,3 --errors 7 --blocks 70");
    const json_t *curve = phyctl_json(0, 1);
    assert_int_equal(length_at(curve, "points"), 4);
    assert_int_at(point_at(curve, 0), "blocks", 7);
    assert_int_at(point_at(curve, 1), "errors", 7);
    assert_int_at(point_at(curve, 2), "esn0_db", 0);
    assert_int_at(point_at(curve, 2), "blocks", 70);
    assert_int_at(point_at(curve, 2), "errors", 0);
    assert_true(number_at(point_at(curve, 2), "rate_high") > 0.05);
    assert_true(json_is_null(json_object_get(curve, "esn0_db_at_1_percent")));

    phyctl(0, BLER "--json --esn0 -20,-7:7:0,3 --errors 7 --blocks 70 --down-to 0.01");
    assert_int_equal(length_at(phyctl_json(0, 1), "points"), 3);
}

/* 10 iterations of sum-product reach 10% at -6.81 dB, and 50 at -7.08 dB. */
static void the_automatic_sweep_finds_the_curve(void **state)
{
    (void)state;
    double crossings_db[2];
    phyctl(0, BLER "--json --local --effort fast,deep --errors 40 --down-to 0.1");
    for (unsigned i = 0; i < 2; i++) {
        const json_t *curve = phyctl_json(i, 2);
        assert_text_at(curve, "effort", i == 0 ? "fast" : "deep");
        assert_true(number_at(point_at(curve, 0), "rate") > 0.5);
        assert_true(number_at(point_at(curve, length_at(curve, "points") - 2), "rate") >= 0.1);
        crossings_db[i] = number_at(curve, "esn0_db_at_10_percent");
        assert_true(fabs(crossings_db[i] + 6.9) < 0.5);
    }
    assert_true(crossings_db[1] < crossings_db[0]);

    phyctl(1, "bler --local --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 40");
    assert_contains(phyctl_err, "fail even at 70 dB");
}

static void the_options_reach_the_link(void **state)
{
    (void)state;
    assert_int_at(only_point("--esn0 -3 --blocks 50"), "errors", 0);
    assert_true(number_at(only_point("--esn0 -3 --blocks 50 --fading 432"), "errors") > 5);
    assert_true(number_at(only_point("--esn0 -3 --blocks 50 --magnitude 0.1"), "errors") > 40);
    assert_int_at(only_point("--esn0 -20 --blocks 5 --iterations 3"), "mean_iterations", 3);
    assert_int_at(only_point("--esn0 -3 --blocks 50 --wrong-llrs 200"), "errors", 50);
    assert_int_at(phyctl_json(0, 1), "wrong_llrs", 200);
    phyctl_refuses(BLER "--wrong-llrs 865", "only 864 LLRs");

    assert_true(number_at(only_point("--esn0 -10.5 --blocks 50"), "errors") > 45);
    const json_t *combined = only_point("--esn0 -10.5 --blocks 50 --rv 0,2,3,1");
    assert_true(number_at(combined, "errors") < 3);
    assert_true(number_at(combined, "mean_rounds") > 2 && number_at(combined, "mean_rounds") < 4);
}

static void noise_alone_counts_passes(void **state)
{
    (void)state;
    const json_t *point = only_point("--noise-only --blocks 300");
    assert_members(point, "{'blocks': 300, 'errors': 0, 'mean_iterations': 16.0}");
}

static void the_table_says_where_it_ran(void **state)
{
    (void)state;
    phyctl(0, BLER "--esn0 -8,-6 --errors 5");
    assert_contains(phyctl_out, "Running on the daemon");
    assert_contains(phyctl_out, "56 bits in 864, BG2, QPSK: fast\n");
    assert_contains(phyctl_out, "\n10% at -");
    assert_string_equal(phyctl_err, "");
    phyctl(0, NO_DAEMON BLER "--esn0 0 --blocks 1");
    assert_contains(phyctl_out, "Running in this process");
    assert_contains(phyctl_out, "absent.sock");
    phyctl(3, BLER "--socket absent.sock");
}

static void saved_curves_draw_as_they_did(void **state)
{
    (void)state;
    size_t size;
    phyctl(0, BLER "--json --effort fast,deep --esn0 -8,-7,0 --blocks 40 -o first.svg");
    put_text("msg3.json", phyctl_out);
    char *svg = get_file("first.svg", &size);
    assert_int_equal(occurrences(svg, "<polyline"), 2);
    assert_contains(svg, ">deep</text>");
    assert_null(strstr(svg, "nan"));
    assert_null(strstr(svg, "inf"));
    phyctl(0, "bler msg3.json -o again.svg");
    assert_file_is("again.svg", svg, size);
    free(svg);

    put_text("other.json", "{\"title\": \"<b>&\\u001b\", \"label\": \"deep\", \"points\": "
                           "[{\"esn0_db\": 1, \"blocks\": 10, \"errors\": 0}]}\n");
    phyctl(0, "bler msg3.json other.json -o both.svg");
    svg = get_file("both.svg", &size);
    assert_int_equal(occurrences(svg, ">Es/N0, dB<"), 2);
    assert_int_equal(occurrences(svg, ">deep</text>"), 1);
    assert_contains(svg, ">&#60;b&#62;&#38; <");
    free(svg);
}

static void bad_curves_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "points must be"},
        {"{", "bad.json:2: "},
        {"{\"esn0_db\": 1, \"blocks\": 10}", "errors"},
        {"{\"esn0_db\": 1, \"blocks\": 0, \"errors\": 0}", "at least one block"},
        {"{\"esn0_db\": 1, \"blocks\": 1, \"errors\": 2}", "at least one block"},
        {"{\"esn0_db\": 1e300, \"blocks\": 1, \"errors\": 1}", "from -100 to 100"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "\n{\"title\": \"\", \"label\": \"\", \"points\": [%s]}",
                 cases[i][0]);
        put_text("bad.json", text);
        phyctl_refuses("bler bad.json -o bad.svg", cases[i][1]);
    }
    put_text("bad.json", "");
    phyctl_refuses("bler bad.json -o bad.svg", "no curves");
    assert_false(file_exists("bad.svg"));
}

static void bad_usage_exits_with_2(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"bler", "add --tbs BITS"},
        {"bler a.json", "add -o SVG"},
        {"bler a.json --seed 2 -o a.svg", "no option but -o"},
        {BLER "--esn0 1 2", "'2' is taken as a file"},
        {BLER "--esn0 nan", "--esn0 is 'nan'"},
        {BLER "--esn0 1,", "--esn0 is '1,'"},
        {BLER "--esn0 1dB", "no unit"},
        {BLER "--esn0 2,1", "must rise"},
        {BLER "--esn0 1:2", "FIRST:STEP:LAST"},
        {BLER "--esn0 1:0:2", "FIRST:STEP:LAST"},
        {BLER "--esn0 0:0.01:3", "at most 200"},
        {BLER "--effort fast,fast", "--effort is 'fast,fast'"},
        {BLER "--llr f32", "i8 or i16"},
        {BLER "--magnitude 0", "--magnitude is '0'"},
        {BLER "--threads 65", "from 1 to 64"},
        {BLER "--noise-only -o a.svg", "leave out -o"},
        {BLER "--local --socket absent.sock", "--local uses no daemon"},
        {BLER "-o absent/a.svg", "absent/a.svg"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyctl_refuses(cases[i][0], cases[i][1]);
        assert_string_equal(phyctl_out, "");
    }
}

static void a_skipped_deep_pass_is_never_counted(void **state)
{
    (void)state;
    reconfigure("[ldpc]\ndeep_limit_bits = 1\n");
    assert_daemon_agrees(MSG3_CODING " --esn0 -7 --blocks 150 --effort deep");

    reconfigure("[ldpc]\ndeep_limit_bits = 0\n");
    phyctl(1, BLER "--json --esn0 -20 --blocks 1 --effort deep");
    assert_contains(phyctl_err, "deep_limit_bits");
    assert_string_equal(phyctl_out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_depend_on_the_seed_alone),
        cmocka_unit_test(a_point_ends_at_either_limit),
        cmocka_unit_test(the_automatic_sweep_finds_the_curve),
        cmocka_unit_test(the_options_reach_the_link),
        cmocka_unit_test(noise_alone_counts_passes),
        cmocka_unit_test(the_table_says_where_it_ran),
        cmocka_unit_test(saved_curves_draw_as_they_did),
        cmocka_unit_test(bad_curves_are_refused),
        cmocka_unit_test(bad_usage_exits_with_2),
        /* Last, since it changes the daemon. */
        cmocka_unit_test(a_skipped_deep_pass_is_never_counted),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
