/* A demapper's faults must not be blamed on the coding. PHYD_TEST_SEED draws other cases. */
#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/daemon.h"
#include "test/support/reception.h"

enum {
    MOST_PAYLOAD_BYTES = 66
};

static const struct {
    uint32_t tbs, coded_bits;
    uint8_t qm;
    double weak_db; /* a little over what it needs */
} codes[] = {
    {56, 864, 2, -2}, {288, 1920, 2, 0}, {56, 288, 2, 3}, {528, 3456, 4, 5}, {288, 2592, 6, 7}};

static const unsigned code_count = SANITIZED ? 1 : COUNT_OF(codes);
static uint64_t random_state = 1;
static uint8_t payload[MOST_PAYLOAD_BYTES];

/* Returns the LLRs of its one round. */
static int16_t *receive(struct diagnosis_input *input, unsigned code, double esn0_db, bool silent)
{
    struct phyd_ldpc coding = {.tbs = codes[code].tbs,
                               .coded_bits = codes[code].coded_bits,
                               .base_graph = 2,
                               .qm = codes[code].qm,
                               .layers = 1,
                               .llr_format = PHYD_LLR_I16};
    struct awgn air = {.random = awgn_random(&random_state),
                       .esn0_db = esn0_db,
                       .qm = coding.qm,
                       .silent = silent};
    awgn_set_magnitude(&air, 200);
    awgn_random_bytes(&random_state, payload, sizeof payload);
    *input = (struct diagnosis_input){.depth = DIAGNOSIS_QUICK};
    add_round(input, &air, payload, coding, coding);
    return (int16_t *)input->rounds[0].llrs;
}

/* The inverse of the remedy that `axes` describes. */
static void spoil_axes(int16_t *llrs, unsigned code, unsigned axes)
{
    for (unsigned i = 0; i < codes[code].coded_bits; i += codes[code].qm) {
        llrs[i] *= axes & DIAGNOSIS_NEGATES_I ? -1 : 1;
        llrs[i + 1] *= axes & DIAGNOSIS_NEGATES_Q ? -1 : 1;
    }
    for (unsigned i = 0; axes & DIAGNOSIS_EXCHANGES_I_AND_Q && i < codes[code].coded_bits; i += 2) {
        int16_t first = llrs[i];
        llrs[i] = llrs[i + 1];
        llrs[i + 1] = first;
    }
}

static void each_wrong_position_of_i_and_q_is_named(void **state)
{
    (void)state;
    for (unsigned code = 0; code < code_count; code++) {
        for (unsigned axes = 1; axes <= DIAGNOSIS_ALL_AXES; axes++) {
            if (codes[code].qm == 2 && axes == (DIAGNOSIS_NEGATES_I | DIAGNOSIS_NEGATES_Q))
                continue;
            for (unsigned spare_db = 0; spare_db <= 16; spare_db += 4) {
                struct diagnosis_input input;
                struct diagnosis result;
                spoil_axes(receive(&input, code, codes[code].weak_db + spare_db, false), code,
                           axes);
                assert_int_equal(diagnose(&input, &result), 0);
                if (result.verdict != DIAGNOSIS_NOT_DEMODULATED || result.axes != axes)
                    fail_msg("code %u, axes %u, %u dB: %s, changes 0x%x, axes %u", code, axes,
                             spare_db, diagnosis_verdict_name(result.verdict), result.changes,
                             result.axes);
                assert_memory_equal(result.payload, payload, codes[code].tbs / 8);
                diagnosis_release(&result);
                free_rounds(&input);
            }
        }
    }
}

/* The verdict may be of the signal's quality, or `decodes`. */
static void require_no_blame(struct diagnosis_input *input, const char *fault, unsigned code)
{
    struct diagnosis result;
    assert_int_equal(diagnose(input, &result), 0);
    if (result.verdict >= DIAGNOSIS_LLR_INVERTED && result.verdict <= DIAGNOSIS_STALE_HARQ)
        fail_msg("%s, code %u: %s, changes 0x%x", fault, code,
                 diagnosis_verdict_name(result.verdict), result.changes);
    if (result.changes && result.payload)
        assert_memory_equal(result.payload, payload, codes[code].tbs / 8);
    diagnosis_release(&result);
    free_rounds(input);
}

static void bad_bits_of_each_symbol_blame_no_coding(void **state)
{
    (void)state;
    for (unsigned code = 0; code < code_count; code++) {
        unsigned qm = codes[code].qm;
        /* All bits from this one on. */
        for (unsigned first = 1; first < qm; first++) {
            for (unsigned draw = 0; draw < 6; draw++) {
                struct diagnosis_input input;
                int16_t *llrs = receive(&input, code, codes[code].weak_db + 6 + 3 * draw, false);
                for (unsigned i = 0; i < codes[code].coded_bits; i++)
                    if (i % qm >= first && (draw % 2 || awgn_random(&random_state) & 1))
                        llrs[i] = (int16_t)-llrs[i];
                require_no_blame(&input, draw % 2 ? "negated bits" : "random bits", code);
            }
        }
    }
}

static void half_a_slot_of_random_signs_blames_no_coding(void **state)
{
    (void)state;
    const unsigned code = 1, half = codes[code].coded_bits / 2;
    for (unsigned draw = 0; draw < (SANITIZED ? 2 : 40); draw++) {
        struct diagnosis_input input;
        int16_t *llrs = receive(&input, code, 10 + draw / 4.0, false);
        for (unsigned i = half; i < 2 * half; i++)
            llrs[i] *= awgn_random(&random_state) & 1 ? -1 : 1;
        require_no_blame(&input, "half a slot", code);
    }
}

static void an_offset_on_noise_proves_no_remedy(void **state)
{
    (void)state;
    for (int offset = -300; offset <= 300; offset += SANITIZED ? 150 : 15) {
        struct diagnosis_input input;
        int16_t *llrs = receive(&input, 0, 0, true);
        for (unsigned i = 0; i < codes[0].coded_bits; i++)
            llrs[i] = (int16_t)(llrs[i] + offset);
        require_no_blame(&input, "an offset", 0);
    }
}

static void unsigned_llrs_prove_no_seed(void **state)
{
    (void)state;
    static const uint8_t rvs[] = {0, 2, 3, 1};
    struct phyd_ldpc coding = {.flags = PHYD_LDPC_SCRAMBLED,
                               .tbs = 56,
                               .coded_bits = 864,
                               .scrambling_seed = 4711 << 15 | 5,
                               .base_graph = 2,
                               .qm = 2,
                               .layers = 1,
                               .llr_format = PHYD_LLR_I16};
    struct awgn air = {.random = random_state, .esn0_db = 12, .scale = 8, .qm = 2};
    struct diagnosis_input input = {0};
    for (size_t round = 0; round < COUNT_OF(rvs); round++) {
        coding.rv = rvs[round];
        add_round(&input, &air, payload, coding, coding);
        int16_t *llrs = (int16_t *)input.rounds[round].llrs;
        for (unsigned i = 0; i < coding.coded_bits; i++)
            llrs[i] = (int16_t)abs(llrs[i]);
    }
    require_no_blame(&input, "unsigned LLRs", 0);
}

int main(void)
{
    random_state = test_setting("PHYD_TEST_SEED", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wrong_position_of_i_and_q_is_named),
        cmocka_unit_test(bad_bits_of_each_symbol_blame_no_coding),
        cmocka_unit_test(half_a_slot_of_random_signs_blames_no_coding),
        cmocka_unit_test(an_offset_on_noise_proves_no_remedy),
        cmocka_unit_test(unsigned_llrs_prove_no_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
