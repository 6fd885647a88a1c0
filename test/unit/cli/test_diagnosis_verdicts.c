/* Of many seeded cases of each fault, 95% must get its verdict and none another fault's.
 * PHYD_TEST_SEED draws other cases. */
#include <math.h>
#include <stdio.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"
#include "test/unit/cli/fault_cases.h"

enum {
    CASES = SANITIZED ? 2 : 51,
    CASES_A_THOROUGH_ONE = 25,
};

static uint64_t seed = 1;

static bool is_faint(enum diagnosis_verdict verdict)
{
    return verdict == DIAGNOSIS_NO_SIGNAL || verdict == DIAGNOSIS_TOO_WEAK;
}

static void describe(const struct fault_case *made, const struct diagnosis *result)
{
    char text[DESCRIPTION_BYTES];
    struct phyd_job job = decode_job_for(made->input.rounds[0].coding);
    print_message("case %u, %u rounds at %.1f dB for %.1f: %s, changes 0x%x, %.1f dB (%.1f to "
                  "%.1f) for %.1f\n  %s\n",
                  made->variant, made->input.round_count, made->snr_db, made->threshold_db,
                  diagnosis_verdict_name(result->verdict), result->changes, result->snr.db,
                  result->snr.low_db, result->snr.high_db, result->needed_db,
                  describe_job(&job, text));
}

/* A job can't say that LLRs are negated, weighed or wrongly descrambled. */
static void check_remedy(const struct fault_case *made, const struct diagnosis *result)
{
    if (result->changes & (DIAGNOSIS_CHANGED_SIGN | DIAGNOSIS_CHANGED_SATURATED) ||
        made->undone_seed)
        return;
    struct diagnosis_input mended = made->input;
    for (unsigned round = 0; round < mended.round_count; round++) {
        mended.rounds[round].coding = result->rounds[round].corrected;
        if (result->rounds[round].left_out)
            mended.rounds[round].llrs = NULL;
    }
    assert_true(rounds_decode(&mended));
}

static void check_corrections(const struct fault_case *made, const struct diagnosis *result)
{
    assert_int_equal(result->payload_bytes, made->sent[0].tbs / 8);
    assert_memory_equal(result->payload, made->payload, result->payload_bytes);
    check_remedy(made, result);
    for (unsigned round = 0; round < made->input.round_count; round++) {
        const struct phyd_ldpc *corrected = &result->rounds[round].corrected;
        assert_int_equal(corrected->tbs, made->sent[round].tbs);
        assert_int_equal(corrected->base_graph, made->sent[round].base_graph);
        assert_int_equal(corrected->qm, made->sent[round].qm);
        assert_int_equal(corrected->rv, made->sent[round].rv);
        if (!made->undone_seed)
            assert_int_equal(corrected->scrambling_seed, made->sent[round].scrambling_seed);
    }
}

static void check_fault(void **state)
{
    enum diagnosis_verdict fault = *(enum diagnosis_verdict *)*state;
    uint64_t random = seed * DIAGNOSIS_VERDICTS + fault;
    unsigned counts[DIAGNOSIS_VERDICTS] = {0};
    unsigned right = 0;
    for (unsigned number = 0; number < CASES; number++) {
        struct fault_case made;
        struct diagnosis result;
        fault_case_make(&made, fault, number, &random);
        made.input.depth =
            (number + 1) % CASES_A_THOROUGH_ONE ? DIAGNOSIS_QUICK : DIAGNOSIS_THOROUGH;
        assert_int_equal(diagnose(&made.input, &result), 0);

        counts[result.verdict]++;
        bool is_right = result.verdict == fault || (is_faint(fault) && is_faint(result.verdict));
        right += is_right;
        if (!is_right)
            describe(&made, &result);
        else if (result.payload)
            check_corrections(&made, &result);
        else
            assert_true(is_faint(fault) || fault == DIAGNOSIS_LLR_CLIPPED ||
                        fault == DIAGNOSIS_UNDETERMINED);
        diagnosis_release(&result);
        fault_case_free(&made);
    }

    for (unsigned verdict = 0; verdict < DIAGNOSIS_VERDICTS; verdict++)
        if (counts[verdict])
            print_message("%s: %u %s\n", diagnosis_verdict_name(fault), counts[verdict],
                          diagnosis_verdict_name(verdict));
    unsigned undetermined = fault == DIAGNOSIS_UNDETERMINED ? 0 : counts[DIAGNOSIS_UNDETERMINED];
    assert_int_equal(right + undetermined, CASES);
    assert_true(100 * right >= 95 * CASES);
}

int main(void)
{
    static enum diagnosis_verdict faults[] = {
        DIAGNOSIS_DECODES,          DIAGNOSIS_NO_SIGNAL,
        DIAGNOSIS_TOO_WEAK,         DIAGNOSIS_TOO_FEW_ITERATIONS,
        DIAGNOSIS_LLR_CLIPPED,      DIAGNOSIS_LLR_INVERTED,
        DIAGNOSIS_WRONG_RV,         DIAGNOSIS_WRONG_SIZE,
        DIAGNOSIS_WRONG_SCRAMBLING, DIAGNOSIS_STALE_HARQ,
        DIAGNOSIS_UNDETERMINED};

    const char *other_seed = getenv("PHYD_TEST_SEED");
    if (other_seed)
        seed = strtoull(other_seed, NULL, 0);
    struct CMUnitTest tests[COUNT_OF(faults)];
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        tests[i] = (struct CMUnitTest){.name = diagnosis_verdict_name(faults[i]),
                                       .test_func = check_fault,
                                       .initial_state = &faults[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
