/* Msg3s with the right coding go through an OFDM link with a radio's faults. None may be blamed on
 * the demapper or the coding. PHYD_TEST_SEED draws other cases. */
#include <math.h>
#include <phyd/nr.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/ofdm_link.h"
#include "test/support/reception.h"

enum {
    CASES = SANITIZED ? 4 : 200,
    FEW_CASES = SANITIZED ? 4 : 60,
    CASES_A_THOROUGH_ONE = 20,
    RRC_BYTES = 7,
};

static uint64_t seed = 1;

static const struct grant {
    uint32_t tbs;
    unsigned prbs, symbols, dmrs_symbols;
} grants[] = {
    {288, 8, 13, 0x884}, {88, 3, 14, 0x884},  {56, 8, 3, 0x1},  {72, 8, 3, 0x2},
    {56, 3, 13, 0x4},    {144, 5, 12, 0x204}, {56, 8, 5, 0x11},
};

struct msg3 {
    struct ofdm_link link;
    struct phyd_ldpc coding;
    unsigned rounds;
    bool descrambled; /* before the decoder, as OAI does */
    uint8_t *payload;
};

static double between(uint64_t *random, double low, double high)
{
    return low + (high - low) * (double)(awgn_random(random) % 10001) / 10000;
}

/* The padding after the RRC message is random, zeros, or one byte repeated. */
static struct msg3 plan(uint64_t *random)
{
    const struct grant *grant = &grants[awgn_random(random) % COUNT_OF(grants)];
    uint64_t choice = awgn_random(random);
    struct msg3 msg3 = {.link = {.random = awgn_random(random),
                                 .spacing_khz = choice % 4 ? 30 : 15,
                                 .prbs = grant->prbs,
                                 .symbols = grant->symbols,
                                 .dmrs_symbols = grant->dmrs_symbols,
                                 .estimator = choice / 4 % OFDM_ESTIMATORS,
                                 .window = 2 + (choice >> 8) % 9,
                                 .averages_dmrs = (choice >> 16) % 3 == 0},
                        .rounds = (choice >> 24) % 2 ? 4 : 1,
                        .descrambled = (choice >> 25) % 2};
    msg3.link.esn0_db = between(random, 5, 30);
    msg3.link.magnitude = exp2(between(random, 3, 8));
    msg3.coding = (struct phyd_ldpc){.flags = PHYD_LDPC_SCRAMBLED,
                                     .scrambling_seed = phyd_nr_scrambling_seed(
                                         1 + (choice >> 32) % 0xffef, (choice >> 48) % 1008),
                                     .tbs = grant->tbs,
                                     .coded_bits = ofdm_link_bits(&msg3.link),
                                     .base_graph = 2,
                                     .qm = 2,
                                     .layers = 1,
                                     .llr_format = PHYD_LLR_I16,
                                     .effort = PHYD_EFFORT_DEEP};
    msg3.payload = random_payload(random, msg3.coding);
    unsigned padding = (choice >> 26) % 3;
    if (padding)
        memset(msg3.payload + RRC_BYTES, padding == 1 ? 0 : 0x3f, grant->tbs / 8 - RRC_BYTES);
    return msg3;
}

static struct diagnosis_input receive(struct msg3 *msg3)
{
    static const uint8_t rvs[] = {0, 2, 3, 1};
    struct diagnosis_input input = {.round_count = msg3->rounds, .depth = DIAGNOSIS_QUICK};
    for (unsigned round = 0; round < msg3->rounds; round++) {
        struct phyd_ldpc coding = msg3->coding;
        coding.rv = rvs[round];
        uint8_t *coded = encode_locally(coding, msg3->payload);
        int16_t *llrs = zeroed(coding.coded_bits * sizeof *llrs);
        ofdm_link_send(&msg3->link, coded, llrs);
        free(coded);
        if (msg3->descrambled)
            coding.flags = coding.scrambling_seed = 0;
        input.rounds[round] = (struct diagnosis_round){coding, llrs};
        if (msg3->descrambled)
            descramble_round(&input.rounds[round], msg3->coding.scrambling_seed);
    }
    return input;
}

/* Each changes the link before the sending, or the input after it. */
struct fault {
    void (*on_the_air)(struct ofdm_link *link, uint64_t *random);
    void (*in_the_receiver)(struct diagnosis_round *round);
};

struct outcomes {
    unsigned verdicts[DIAGNOSIS_VERDICTS], patterns[DIAGNOSIS_BY_SUBCARRIER + 1];
};

static struct outcomes run(struct fault fault, unsigned cases)
{
    uint64_t random = seed;
    struct outcomes outcomes = {0};
    for (unsigned number = 0; number < cases; number++) {
        struct msg3 msg3 = plan(&random);
        fault.on_the_air(&msg3.link, &random);
        struct diagnosis_input input = receive(&msg3);
        for (unsigned round = 0; fault.in_the_receiver && round < input.round_count; round++)
            fault.in_the_receiver(&input.rounds[round]);
        if (number % CASES_A_THOROUGH_ONE == 0)
            input.depth = DIAGNOSIS_THOROUGH;

        struct diagnosis result;
        assert_int_equal(diagnose(&input, &result), 0);
        outcomes.verdicts[result.verdict]++;
        outcomes.patterns[result.pattern.kind]++;
        if (result.payload) {
            assert_int_equal(result.payload_bytes, msg3.coding.tbs / 8);
            assert_memory_equal(result.payload, msg3.payload, result.payload_bytes);
        }
        diagnosis_release(&result);
        free_rounds(&input);
        free(msg3.payload);
    }
    for (unsigned verdict = 0; verdict < DIAGNOSIS_VERDICTS; verdict++)
        if (outcomes.verdicts[verdict])
            print_message("%u %s\n", outcomes.verdicts[verdict], diagnosis_verdict_name(verdict));
    print_message("%u by symbol, %u by subcarrier\n", outcomes.patterns[DIAGNOSIS_BY_SYMBOL],
                  outcomes.patterns[DIAGNOSIS_BY_SUBCARRIER]);
    return outcomes;
}

static struct outcomes run_radio_fault(void (*on_the_air)(struct ofdm_link *, uint64_t *),
                                       unsigned cases)
{
    static const enum diagnosis_verdict innocent[] = {
        DIAGNOSIS_LLR_INVERTED, DIAGNOSIS_WRONG_RV, DIAGNOSIS_WRONG_SIZE,
        DIAGNOSIS_WRONG_SCRAMBLING, DIAGNOSIS_STALE_HARQ};
    struct outcomes outcomes = run((struct fault){on_the_air, NULL}, cases);
    for (size_t i = 0; i < COUNT_OF(innocent); i++)
        assert_int_equal(outcomes.verdicts[innocent[i]], 0);
    return outcomes;
}

static void be_late(struct ofdm_link *link, uint64_t *random)
{
    link->late_us = between(random, -20, 20);
}

static void timing_errors_show_by_subcarrier(void **state)
{
    (void)state;
    struct outcomes outcomes = run_radio_fault(be_late, CASES);
    assert_true(outcomes.patterns[DIAGNOSIS_BY_SUBCARRIER] >= CASES / 40);
    assert_true(outcomes.patterns[DIAGNOSIS_BY_SYMBOL] <= CASES / 100);
}

static void be_off_frequency(struct ofdm_link *link, uint64_t *random)
{
    link->offset_hz = between(random, -10000, 10000);
}

static void frequency_errors_show_by_symbol(void **state)
{
    (void)state;
    struct outcomes outcomes = run_radio_fault(be_off_frequency, CASES);
    assert_true(outcomes.patterns[DIAGNOSIS_BY_SYMBOL] >= CASES / 5);
    assert_true(outcomes.patterns[DIAGNOSIS_BY_SUBCARRIER] <= CASES / 50);
}

static void clip(struct ofdm_link *link, uint64_t *random)
{
    link->wraps = awgn_random(random) % 2;
    link->headroom_db = between(random, link->wraps ? -6 : -40, 6);
}

static void clipping_blames_no_coding(void **state)
{
    (void)state;
    assert_true(run_radio_fault(clip, CASES).verdicts[DIAGNOSIS_DECODES] < CASES);
}

/* One data symbol of a long grant. */
static void jam(struct ofdm_link *link, uint64_t *random)
{
    link->jammed_symbols = link->symbols > 10 ? 1U << (3 + awgn_random(random) % 4) : 0;
}

static void a_burst_is_erased(void **state)
{
    (void)state;
    struct outcomes outcomes = run_radio_fault(jam, FEW_CASES);
    assert_true(outcomes.verdicts[DIAGNOSIS_NOT_DEMODULATED] >= FEW_CASES / 8);
    assert_int_equal(outcomes.verdicts[DIAGNOSIS_NOT_DEMODULATED] +
                         outcomes.verdicts[DIAGNOSIS_DECODES],
                     FEW_CASES);
}

static void be_weak(struct ofdm_link *link, uint64_t *random)
{
    link->esn0_db = between(random, -14, -3);
}

static void a_weak_signal_is_no_radio_fault(void **state)
{
    (void)state;
    assert_int_equal(run_radio_fault(be_weak, FEW_CASES).verdicts[DIAGNOSIS_NOT_DEMODULATED], 0);
}

/* As a working cell has them. */
static void be_slightly_off(struct ofdm_link *link, uint64_t *random)
{
    link->late_us = between(random, 0, 0.5);
    link->offset_hz = between(random, -100, 100);
}

static void negate(struct diagnosis_round *round)
{
    scale_round(round, -1, INT16_MAX);
}

static void a_wrong_sign_still_shows(void **state)
{
    (void)state;
    struct outcomes outcomes = run((struct fault){be_slightly_off, negate}, FEW_CASES);
    assert_true(outcomes.verdicts[DIAGNOSIS_LLR_INVERTED] >= FEW_CASES * 4 / 5);
}

int main(void)
{
    const char *other_seed = getenv("PHYD_TEST_SEED");
    if (other_seed)
        seed = strtoull(other_seed, NULL, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timing_errors_show_by_subcarrier),
        cmocka_unit_test(frequency_errors_show_by_symbol),
        cmocka_unit_test(clipping_blames_no_coding),
        cmocka_unit_test(a_burst_is_erased),
        cmocka_unit_test(a_weak_signal_is_no_radio_fault),
        cmocka_unit_test(a_wrong_sign_still_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
