/* The parts of client/oai/gnb that need no daemon. */
#include <math.h>

#include "client/oai/gnb/gnb.h"
#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

static const struct cell cell = {.prbs = 106, .points = 2048, .numerology = 1};
static const struct oai_prach a2 = {.format = PHYD_PRACH_A2,
                                    .numerology = 1,
                                    .prach_numerology = 1,
                                    .root_sequence_index = 1,
                                    .shift_step = 34,
                                    .antennas = 1};
static struct occasion occasion;

static void decibels_are_the_logarithm(void **state)
{
    (void)state;
    for (int step = 0; step < 1000; step++) {
        float power = powf(1.03F, (float)step);
        assert_true(fabsf(oai_decibels(power) - 10 * log10f(power)) < 0.002F);
    }
    assert_true(oai_decibels(0) == 0 && oai_decibels(NAN) == 0);
    assert_false(oai_decibels(INFINITY) < 300);
}

/* TS 38.211 Tables 6.3.3.1-5 and 6.3.3.1-7 */
static void a_shift_step_names_its_zone(void **state)
{
    (void)state;
    assert_true(oai_occasion_of(&a2, &occasion));
    assert_int_equal(occasion.prach.zero_correlation_zone, 13);
    assert_int_equal(occasion.prach.scs_hz, 30000);
    assert_int_equal(occasion_symbol(&occasion, 2, 2), 10);

    struct oai_prach other = {.prach_numerology = 4, .shift_step = 119, .antennas = 4};
    assert_true(oai_occasion_of(&other, &occasion));
    assert_int_equal(occasion.prach.zero_correlation_zone, 12);
    assert_int_equal(occasion.prach.scs_hz, 1250);
    other.shift_step = 120;
    assert_false(oai_occasion_of(&other, &occasion));

    other = a2;
    other.format = PHYD_PRACH_C2;
    assert_true(oai_occasion_of(&other, &occasion));
    assert_int_equal(occasion_symbol(&occasion, 0, 1), 6);
    other.format = PHYD_PRACH_C2 + 1;
    assert_false(oai_occasion_of(&other, &occasion));
    other = a2;
    other.antennas = 256 + 1;
    assert_false(oai_occasion_of(&other, &occasion));
}

static void oai_answers_exactly_what_phyd_detects(void **state)
{
    (void)state;
    assert_true(oai_occasion_of(&a2, &occasion));
    uint64_t random = 1;
    for (unsigned i = 0; i < 1000; i++) {
        float noise = powf(10, (float)(awgn_random(&random) % 100) / 10 - 2);
        int threshold = (int)(awgn_random(&random) % 300);
        struct detection detection = {
            {.noise_power = noise, .preambles = i % 2},
            {.index = 9, .timing_advance = 7, .power = noise * (float)(i % 50) / 20}};
        struct oai_preamble told = oai_preamble_of(&occasion, &detection, threshold);
        assert_int_equal(told.energy > told.floor + threshold, i % 2);
        assert_in_range(told.floor, 1, 1000);
        assert_int_equal(told.index + told.timing_advance, i % 2 * 16);
    }
    /* With noise of this power, OAI's own detector settles at 13.2 dB. */
    struct detection empty = {.result.noise_power = 400};
    assert_in_range(oai_preamble_of(&occasion, &empty, 120).floor, 122, 142);
}

static void the_mac_gets_powers_and_samples(void **state)
{
    (void)state;
    struct phyd_pusch_result result = {.delay_us = -0.5F, .signal_power = 900, .noise_power = 100};
    struct oai_pusch told = oai_pusch_of(&cell, &result);
    assert_false(told.is_dtx);
    assert_int_equal(told.power, 1000);
    assert_int_equal(told.noise, 100);
    assert_int_equal(told.delay_samples, -31);

    result = (struct phyd_pusch_result){.signal_power = 1e12F, .noise_power = 0.01F};
    assert_int_equal(oai_pusch_of(&cell, &result).power, OAI_LOUDEST);
    assert_int_equal(oai_pusch_of(&cell, &result).noise, 1);

    result = (struct phyd_pusch_result){
        .flags = PHYD_PUSCH_DTX, .delay_us = 3, .signal_power = 9, .noise_power = 100};
    told = oai_pusch_of(&cell, &result);
    assert_true(told.is_dtx && told.power == told.noise && told.delay_samples == 0);
}

/* The faster side has the slowest slots. Returns whether the daemon won. */
static bool run_race(struct race *race, uint32_t generation, unsigned gnb_ns, unsigned daemon_ns)
{
    unsigned turns = 0;
    for (unsigned slot = 0; slot < RACE_SLOTS; slot++) {
        bool is_daemons = race_is_daemons_turn(race, generation);
        unsigned ns = is_daemons ? daemon_ns : gnb_ns;
        bool stalls = ns == min_unsigned(gnb_ns, daemon_ns) && slot % 4 == 0;
        turns += is_daemons;
        assert_int_equal(race_record(race, stalls ? UINT64_MAX : ns), slot == RACE_SLOTS - 1);
    }
    assert_int_equal(turns, RACE_SLOTS / 2);
    assert_false(race_record(race, 1));
    return race_is_daemons_turn(race, generation);
}

static void the_lower_median_wins_until_another_daemon_comes(void **state)
{
    (void)state;
    static struct race race;
    assert_true(run_race(&race, 1, 200, 100));
    assert_false(run_race(&race, 2, 200, 300));
}

static void a_daemon_that_fails_loses_at_once(void **state)
{
    (void)state;
    static struct race race;
    assert_true(run_race(&race, 1, 200, 100));
    while (!race_is_daemons_turn(&race, 2))
        race_record(&race, 200);
    for (unsigned failures = 1; failures <= RACE_MOST_FAILURES; failures++) {
        assert_true(race_is_daemons_turn(&race, 2));
        assert_int_equal(race_record_failure(&race), failures == RACE_MOST_FAILURES);
    }
    assert_false(race_is_daemons_turn(&race, 2));
}

static void an_rnti_leads_to_its_own_occasion(void **state)
{
    (void)state;
    static struct accesses accesses;
    assert_true(oai_occasion_of(&a2, &occasion));
    /* The same frame number comes round again, with other samples. */
    for (int16_t lap = 0; lap < 2; lap++) {
        for (unsigned symbol = 0; symbol < 12; symbol += 4) {
            occasion.sums[NR_PRACH_SHORT - 1][1] = (int16_t)(100 * lap + (int)symbol);
            accesses_saw_occasion(&accesses, 0, 0, symbol, &occasion);
        }
        accesses_saw_preamble(&accesses, 0, 0, 4);
        accesses_saw_preamble(&accesses, 0, 0, 8);
    }
    for (unsigned frame = 1; frame <= RECENT_OCCASIONS; frame++)
        accesses_saw_occasion(&accesses, frame, 0, 0, &occasion);

    struct access list[] = {
        {.rnti = 5, .symbol = 4}, {0}, {.rnti = 6, .symbol = 8}, {.rnti = 7, .slot = 1}};
    struct access found;
    accesses_expect(&accesses, list, COUNT_OF(list));
    assert_true(accesses_find(&accesses, 5, &found));
    assert_int_equal(accesses_occasion(&accesses, &found)->sums[NR_PRACH_SHORT - 1][1], 104);
    assert_true(accesses_find(&accesses, 6, &found));
    assert_int_equal(accesses_occasion(&accesses, &found)->sums[NR_PRACH_SHORT - 1][1], 108);
    assert_true(accesses_find(&accesses, 7, &found));
    assert_null(accesses_occasion(&accesses, &found));
    assert_false(accesses_find(&accesses, 0, &found));

    accesses_expect(&accesses, list, 0);
    for (uint16_t rnti = 5; rnti <= 7; rnti++)
        assert_false(accesses_find(&accesses, rnti, &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decibels_are_the_logarithm),
        cmocka_unit_test(a_shift_step_names_its_zone),
        cmocka_unit_test(oai_answers_exactly_what_phyd_detects),
        cmocka_unit_test(the_mac_gets_powers_and_samples),
        cmocka_unit_test(the_lower_median_wins_until_another_daemon_comes),
        cmocka_unit_test(a_daemon_that_fails_loses_at_once),
        cmocka_unit_test(an_rnti_leads_to_its_own_occasion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
