#include "client/cli/bench/histogram.h"
#include "test/support/check.h"

static void percentiles_are_nearest_ranks(void **state)
{
    (void)state;
    struct histogram *histogram = test_calloc(1, sizeof *histogram);
    assert_int_equal(histogram_percentile(histogram, 500), 0);
    for (uint64_t value = 1; value <= 201; value++)
        histogram_add(histogram, value);
    assert_int_equal(histogram_percentile(histogram, 500), 101);
    assert_int_equal(histogram_percentile(histogram, 990), 199);
    assert_int_equal(histogram_percentile(histogram, 999), 201);
    test_free(histogram);
}

static void no_value_is_understated_or_far_overstated(void **state)
{
    (void)state;
    for (unsigned shift = 0; shift < 64; shift++) {
        for (int step = -1; step <= 1; step++) {
            uint64_t value = (UINT64_C(1) << shift) + (uint64_t)step;
            struct histogram *histogram = test_calloc(1, sizeof *histogram);
            histogram_add(histogram, value);
            assert_int_equal(histogram_percentile(histogram, 999), value);
            histogram_add(histogram, UINT64_MAX);
            assert_in_range(histogram_percentile(histogram, 500), value, value + value / 256);
            assert_int_equal(histogram_percentile(histogram, 999), UINT64_MAX);
            test_free(histogram);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_nearest_ranks),
        cmocka_unit_test(no_value_is_understated_or_far_overstated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
