/* The check that stands behind the OFDM figures must catch what it claims to. */
#include <string.h>

#include "client/cli/bench/signal.h"
#include "test/support/check.h"

enum {
    SAMPLES = 5000,
    SPREAD_SAMPLES = 1021,
};

static int16_t output[SAMPLES][2];
static const int16_t expected[SAMPLES][2];

static struct output_use clean_use(uint64_t count)
{
    memset(output, 0, sizeof output);
    return (struct output_use){(uint8_t *)output, (const uint8_t *)expected, sizeof output, count};
}

static void an_output_that_was_not_written_is_wrong(void **state)
{
    (void)state;
    for (unsigned count = 0; count < 3 * SPREAD_SAMPLES; count++) {
        struct output_use use = clean_use(count);
        assert_true(bench_signal_is_right(use));
        bench_signal_poison(use);
        assert_false(bench_signal_is_right(use));
    }
}

static void one_sample_two_steps_off_is_found(void **state)
{
    (void)state;
    struct output_use use = clean_use(0);
    output[SAMPLES - 1][1] = -1;
    assert_true(bench_signal_is_right(use));
    output[SAMPLES - 1][1] = -2;
    assert_false(bench_signal_is_right(use));

    unsigned findings = 0;
    for (use.count = 1; use.count <= SPREAD_SAMPLES; use.count++)
        findings += !bench_signal_is_right(use);
    assert_int_equal(findings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_output_that_was_not_written_is_wrong),
        cmocka_unit_test(one_sample_two_steps_off_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
