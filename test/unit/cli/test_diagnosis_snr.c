/* The estimates of Es/N0 against the channel's, and what a code needs against measured curves. */
#include <math.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"

static uint64_t random_state = 1;

static struct phyd_ldpc coding_with(unsigned tbs, unsigned base_graph, unsigned qm,
                                    unsigned coded_bits)
{
    return (struct phyd_ldpc){.tbs = tbs,
                              .coded_bits = coded_bits,
                              .base_graph = (uint8_t)base_graph,
                              .qm = (uint8_t)qm,
                              .layers = 1,
                              .llr_format = PHYD_LLR_I16,
                              .effort = PHYD_EFFORT_DEEP};
}

/* With `garbled`, the signs are lost, so that only the magnitudes can tell the SNR. */
static struct diagnosis diagnose_one(struct phyd_ldpc coding, struct awgn awgn, double magnitude,
                                     bool garbled)
{
    struct diagnosis_input input = {.depth = DIAGNOSIS_QUICK};
    uint8_t *payload = random_payload(&random_state, coding);
    awgn.random = awgn_random(&random_state);
    awgn_set_magnitude(&awgn, magnitude);
    add_round(&input, &awgn, payload, coding, coding);
    void *llrs = (void *)input.rounds[0].llrs;
    for (uint32_t i = 0; garbled && i < coding.coded_bits; i++)
        if (awgn_random(&random_state) & 1)
            set_llr(&coding, llrs, i, -llr_at(&coding, llrs, i));

    struct diagnosis result;
    assert_int_equal(diagnose(&input, &result), 0);
    diagnosis_release(&result);
    free_rounds(&input);
    free(payload);
    return result;
}

static void assert_near(double db, double wanted_db, double tolerance_db)
{
    if (!(fabs(db - wanted_db) <= tolerance_db))
        fail_msg("%.2f dB is not within %.2f of %.2f", db, tolerance_db, wanted_db);
}

/* The 1% points of effort deep in docs/performance.md. */
static void needs_what_the_decoder_was_measured_to(void **state)
{
    (void)state;
    static const struct {
        unsigned tbs, base_graph, qm, coded_bits;
        double db;
    } points[] = {{56, 2, 2, 864, -6.25},     {1032, 2, 2, 3456, -1.72}, {3824, 2, 2, 7680, 0.88},
                  {8424, 1, 2, 25344, -1.64}, {8424, 1, 2, 12672, 2.91}, {8424, 1, 2, 9504, 6.09},
                  {3824, 2, 4, 7680, 6.03},   {4224, 1, 6, 5640, 15.33}, {4224, 1, 8, 4800, 23.68}};

    for (size_t i = 0; i < COUNT_OF(points); i++) {
        struct phyd_ldpc coding =
            coding_with(points[i].tbs, points[i].base_graph, points[i].qm, points[i].coded_bits);
        struct awgn awgn = {.esn0_db = points[i].db + 1, .qm = points[i].qm};
        struct diagnosis result = diagnose_one(coding, awgn, 500, false);
        assert_near(result.needed_db, points[i].db, 0.3);
        assert_int_equal(result.snr.source, DIAGNOSIS_SNR_PAYLOAD);
        assert_near(result.snr.db, awgn.esn0_db, points[i].tbs < 100 ? 2 : 0.6);
    }
}

static void reads_every_modulation_from_its_magnitudes(void **state)
{
    (void)state;
    static const struct {
        unsigned qm;
        double db, magnitude;
    } points[] = {{1, 2, 3},     {2, 2, 5000}, {2, 25, 60},  {4, 8, 30},
                  {4, 20, 1000}, {6, 17, 200}, {8, 22, 500}, {10, 33, 2000}};

    for (size_t i = 0; i < COUNT_OF(points); i += SANITIZED ? 5 : 1) {
        struct phyd_ldpc coding = coding_with(1032, 2, points[i].qm, 4800);
        struct awgn awgn = {.esn0_db = points[i].db, .qm = points[i].qm};
        struct diagnosis result = diagnose_one(coding, awgn, points[i].magnitude, true);
        assert_int_equal(result.verdict, DIAGNOSIS_UNDETERMINED);
        assert_int_equal(result.snr.source, DIAGNOSIS_SNR_SHAPE);
        assert_true(result.snr.low_db < points[i].db && points[i].db < result.snr.high_db);
        assert_near(result.snr.db, points[i].db, 1);
    }
}

static void hears_a_faint_signal_in_the_checks(void **state)
{
    (void)state;
    struct awgn awgn = {.esn0_db = -20, .qm = 2};
    struct diagnosis result = diagnose_one(coding_with(240, 2, 2, 32000), awgn, 100, false);
    assert_int_equal(result.verdict, DIAGNOSIS_TOO_WEAK);
    assert_int_equal(result.snr.source, DIAGNOSIS_SNR_CHECKS);
    assert_near(result.snr.db, awgn.esn0_db, 1.5);
}

static void takes_no_fading_signal_for_noise(void **state)
{
    (void)state;
    struct awgn awgn = {.esn0_db = 12, .qm = 2, .fade_symbols = 4};
    struct diagnosis result = diagnose_one(coding_with(288, 2, 2, 1920), awgn, 300, true);
    assert_int_equal(result.verdict, DIAGNOSIS_UNDETERMINED);
    awgn.silent = true;
    result = diagnose_one(coding_with(288, 2, 2, 1920), awgn, 300, true);
    assert_int_equal(result.verdict, DIAGNOSIS_NO_SIGNAL);
}

static void takes_binary_llrs_under_any_qm(void **state)
{
    (void)state;
    struct phyd_ldpc coding = coding_with(3824, 2, 6, 7680);
    struct diagnosis result =
        diagnose_one(coding, (struct awgn){.esn0_db = -1, .qm = 2}, 20, false);
    assert_int_equal(result.verdict, DIAGNOSIS_TOO_WEAK);
    result = diagnose_one(coding, (struct awgn){.esn0_db = 6, .qm = 2}, 20, true);
    assert_int_equal(result.verdict, DIAGNOSIS_UNDETERMINED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(needs_what_the_decoder_was_measured_to),
        cmocka_unit_test(reads_every_modulation_from_its_magnitudes),
        cmocka_unit_test(hears_a_faint_signal_in_the_checks),
        cmocka_unit_test(takes_no_fading_signal_for_noise),
        cmocka_unit_test(takes_binary_llrs_under_any_qm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
