/* Any valid coding, with LLRs that no receiver should make: the answer must still be well formed.
 * PHYD_TEST_SEED draws other inputs. */
#include <math.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"

enum {
    INPUTS = SANITIZED ? 3 : 30
};

static uint64_t random_state = 1;

static unsigned below(unsigned count)
{
    return (unsigned)(awgn_random(&random_state) % count);
}

static unsigned mostly_small(unsigned bits)
{
    return 1 + below(2U << below(bits));
}

static bool is_valid(struct phyd_ldpc coding)
{
    struct phyd_job job = decode_job_for(coding);
    struct phyd_sizes sizes;
    return phyd_job_sizes(&job, &sizes) == PHYD_FIELD_NONE;
}

static struct phyd_ldpc any_code(void)
{
    struct phyd_ldpc coding = {.base_graph = (uint8_t)(1 + below(2))};
    unsigned limit = below(2) ? mostly_small(13) : 0;
    if (below(2)) {
        coding.tbs = 8 * mostly_small(11);
        coding.nref = limit;
        return coding;
    }
    coding.lifting = nr_liftings[below(1 + below(NR_LIFTINGS))];
    coding.filler_bits = (uint16_t)(mostly_small(11) - 1);
    coding.buffer_bits = (uint16_t)limit;
    coding.crc = (uint8_t)below(4);
    return coding;
}

static struct phyd_ldpc any_round(struct phyd_ldpc coding)
{
    static const uint8_t orders[] = {1, 2, 2, 4, 6, 8, 10};
    coding.qm = orders[below(COUNT_OF(orders))];
    coding.layers = coding.tbs ? (uint8_t)(1 + below(4)) : 0;
    coding.coded_bits = coding.qm * max_unsigned(coding.layers, 1) * mostly_small(13);
    coding.rv = (uint8_t)below(4);
    coding.llr_format = (uint8_t)below(2);
    coding.effort = (uint8_t)below(3);
    coding.max_iterations = (uint8_t)below(PHYD_MAX_ITERATIONS + 1);
    coding.gain = below(2) ? (uint16_t)(mostly_small(16) - 1) : 0;
    coding.flags = coding.tbs && below(2) ? PHYD_LDPC_SCRAMBLED : 0;
    coding.scrambling_seed = coding.flags ? below(INT32_MAX) : 0;
    return coding;
}

static void *any_llrs(const struct phyd_ldpc *coding)
{
    int lowest = coding->llr_format == PHYD_LLR_I16 ? INT16_MIN : INT8_MIN;
    void *llrs = zeroed((size_t)coding->coded_bits << coding->llr_format);
    unsigned kind = below(7);
    for (uint32_t i = 0; i < coding->coded_bits; i++) {
        const int kinds[] = {0,
                             lowest,
                             below(2) ? lowest : -lowest - 1,
                             (int)below(3) - 1,
                             lowest + (int)below((unsigned)(-2 * lowest)),
                             i == 0,
                             (int)(i % 100) - 50};
        set_llr(coding, llrs, i, kinds[kind]);
    }
    return llrs;
}

static void make_input(struct diagnosis_input *input)
{
    unsigned rounds = min_unsigned(mostly_small(4), DIAGNOSIS_MAX_ROUNDS);
    struct phyd_ldpc code = any_code();
    while (input->round_count < rounds) {
        struct phyd_ldpc coding = any_round(code);
        if (is_valid(coding))
            input->rounds[input->round_count++] =
                (struct diagnosis_round){coding, any_llrs(&coding)};
        else if (input->round_count == 0)
            code = any_code();
    }
}

static void check_snr(struct diagnosis_snr snr)
{
    assert_true(snr.low_db <= snr.db + 1e-6 && snr.db <= snr.high_db + 1e-6);
    assert_true(snr.source == DIAGNOSIS_SNR_NONE || isfinite(snr.db));
}

static void answers_any_input(void **state)
{
    (void)state;
    for (unsigned i = 0; i < INPUTS; i++) {
        struct diagnosis_input input = {.depth = DIAGNOSIS_QUICK};
        struct diagnosis result;
        make_input(&input);
        assert_int_equal(diagnose(&input, &result), 0);

        check_snr(result.snr);
        assert_false(isnan(result.needed_db) || isnan(result.clipping_loss_db));
        assert_true(result.explained || !result.payload);
        for (unsigned round = 0; round < input.round_count; round++) {
            const struct diagnosis_round_report *report = &result.rounds[round];
            uint32_t counted = 0;
            for (unsigned bin = 0; bin < DIAGNOSIS_HISTOGRAM_BINS; bin++)
                counted += report->histogram[bin];
            assert_int_equal(counted, input.rounds[round].coding.coded_bits);
            assert_true(is_valid(report->corrected));
            check_snr(report->snr);
        }
        diagnosis_release(&result);
        free_rounds(&input);
    }
}

int main(void)
{
    const char *seed = getenv("PHYD_TEST_SEED");
    if (seed)
        random_state = strtoull(seed, NULL, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(answers_any_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
