#include <math.h>

#include "client/cli/bler/rate.h"
#include "test/support/check.h"

/* Each end is the rate from which the measured one lies 1.96 standard deviations away. */
static void intervals_are_wilsons(void **state)
{
    (void)state;
    static const struct bler_point points[] = {{.errors = 81, .blocks = 263},
                                               {.errors = 1, .blocks = 29},
                                               {.errors = 200, .blocks = 4000000000}};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        struct bler_interval interval = bler_interval(&points[i]);
        double rate = bler_rate(&points[i]);
        double blocks = (double)points[i].blocks;
        double low = interval.low, high = interval.high;
        assert_float_equal((rate - low) / sqrt(low * (1 - low) / blocks), 1.96, 1e-4);
        assert_float_equal((high - rate) / sqrt(high * (1 - high) / blocks), 1.96, 1e-4);
    }
}

static void intervals_reach_the_ends(void **state)
{
    (void)state;
    struct bler_interval none = bler_interval(&(struct bler_point){.blocks = 20});
    struct bler_interval all = bler_interval(&(struct bler_point){.errors = 20, .blocks = 20});
    assert_true(none.low == 0 && all.high == 1);
    assert_float_equal(none.high, 0.1611, 1e-4);
    assert_float_equal(all.low, 1 - 0.1611, 1e-4);
}

static void crossings_are_interpolated_and_never_extrapolated(void **state)
{
    (void)state;
    static const struct bler_point points[] = {{.esn0_db = -1, .errors = 50, .blocks = 100},
                                               {.esn0_db = 0, .errors = 10, .blocks = 100},
                                               {.esn0_db = 0.5, .errors = 10, .blocks = 10000},
                                               {.esn0_db = 1, .errors = 0, .blocks = 10000}};
    assert_true(bler_crossing(points, COUNT_OF(points), 0.1) == 0);
    assert_true(fabs(bler_crossing(points, COUNT_OF(points), 0.01) - 0.25) < 1e-9);
    assert_true(isnan(bler_crossing(points, COUNT_OF(points), 0.9)));
    assert_true(isnan(bler_crossing(points, COUNT_OF(points), 1e-4)));
    assert_true(isnan(bler_crossing(points, 2, 0.01)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_are_wilsons),
        cmocka_unit_test(intervals_reach_the_ends),
        cmocka_unit_test(crossings_are_interpolated_and_never_extrapolated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
