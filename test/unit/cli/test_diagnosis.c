/* Real LLRs, and inputs that invite a wrong answer. */
#include <errno.h>
#include <math.h>
#include <phyd/nr.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"
#include "test/support/vectors.h"

enum {
    RNTI = 0x4601,
    NID = 500,
};

static const struct phyd_ldpc msg3 = {.tbs = 56,
                                      .coded_bits = 864,
                                      .base_graph = 2,
                                      .qm = 2,
                                      .layers = 1,
                                      .llr_format = PHYD_LLR_I16,
                                      .effort = PHYD_EFFORT_DEEP};

static struct diagnosis_input input;
static struct diagnosis result;
static struct awgn awgn;
static uint8_t payload[PHYD_MAX_TBS / 8];

static int start_afresh(void **state)
{
    (void)state;
    free_rounds(&input);
    diagnosis_release(&result);
    input.depth = DIAGNOSIS_QUICK;
    awgn = (struct awgn){.random = 1, .esn0_db = 3, .scale = 20, .qm = 2};
    awgn_random_bytes(&awgn.random, payload, sizeof payload);
    return 0;
}

static void expect(enum diagnosis_verdict verdict)
{
    diagnosis_release(&result);
    assert_int_equal(diagnose(&input, &result), 0);
    assert_string_equal(diagnosis_verdict_name(result.verdict), diagnosis_verdict_name(verdict));
}

static void expect_payload(enum diagnosis_verdict verdict, size_t bits)
{
    expect(verdict);
    assert_int_equal(result.payload_bytes, bits / 8);
    assert_memory_equal(result.payload, payload, bits / 8);
}

static struct phyd_ldpc with_rv(struct phyd_ldpc coding, unsigned rv)
{
    coding.rv = (uint8_t)rv;
    return coding;
}

static void send(struct phyd_ldpc coding)
{
    add_round(&input, &awgn, payload, coding, coding);
}

static void load_oai(const struct oai_vector *vector)
{
    start_afresh(NULL);
    read_data_file(payload, vector->coding.tbs / 8, "oai/%s.payload", vector->name);
    for (unsigned round = 0; round < vector->rounds; round++) {
        size_t bytes = vector->coding.coded_bits * sizeof(int16_t);
        void *llrs = zeroed(bytes);
        read_data_file(llrs, bytes, "oai/%s.%u.i16", vector->name, round);
        struct phyd_ldpc coding = with_rv(vector->coding, vector->rvs[round]);
        coding.llr_format = PHYD_LLR_I16;
        input.rounds[input.round_count++] = (struct diagnosis_round){coding, llrs};
    }
}

static void negate(struct diagnosis_round *round)
{
    scale_round(round, -1, INT16_MAX);
}

static void take_next_rv(struct diagnosis_round *round)
{
    round->coding.rv = (round->coding.rv + 1) % 4;
}

static void take_other_qm(struct diagnosis_round *round)
{
    round->coding.qm = round->coding.qm == 2 ? 4 : 2;
}

static void scramble(struct diagnosis_round *round)
{
    descramble_round(round, phyd_nr_scrambling_seed(RNTI, NID));
}

static void allow_one_iteration(struct diagnosis_round *round)
{
    round->coding.max_iterations = 1;
}

static void finds_faults_in_real_llrs(void **state)
{
    (void)state;
    static const struct {
        void (*spoil)(struct diagnosis_round *);
        enum diagnosis_verdict verdict;
    } faults[] = {{NULL, DIAGNOSIS_DECODES},
                  {negate, DIAGNOSIS_LLR_INVERTED},
                  {take_next_rv, DIAGNOSIS_WRONG_RV},
                  {take_other_qm, DIAGNOSIS_WRONG_SIZE},
                  {scramble, DIAGNOSIS_WRONG_SCRAMBLING},
                  {allow_one_iteration, DIAGNOSIS_TOO_FEW_ITERATIONS}};

    struct oai_vector vectors[OAI_VECTORS];
    read_oai_vectors(vectors);
    for (size_t i = 0; i < OAI_VECTORS * COUNT_OF(faults); i += SANITIZED ? 11 : 1) {
        const struct oai_vector *vector = &vectors[i / COUNT_OF(faults)];
        size_t fault = i % COUNT_OF(faults);
        load_oai(vector);
        for (unsigned round = 0; round < input.round_count && faults[fault].spoil; round++)
            faults[fault].spoil(&input.rounds[round]);
        expect_payload(rounds_decode(&input) ? DIAGNOSIS_DECODES : faults[fault].verdict,
                       vector->coding.tbs);
    }
}

static void load_oai_named(const char *name)
{
    struct oai_vector vectors[OAI_VECTORS];
    read_oai_vectors(vectors);
    for (size_t i = 0; i < OAI_VECTORS; i++)
        if (strcmp(vectors[i].name, name) == 0)
            load_oai(&vectors[i]);
}

static void finds_a_real_limited_buffer(void **state)
{
    (void)state;
    load_oai_named("ulsim_qam64_2layers_lbrm_30dB");
    input.rounds[0].coding.nref = 9000;
    expect_payload(DIAGNOSIS_WRONG_SIZE, input.rounds[0].coding.tbs);
    assert_int_equal(result.changes, DIAGNOSIS_CHANGED_BUFFER);
}

static void finds_a_real_first_round_too_weak(void **state)
{
    (void)state;
    load_oai_named("ulsim_harq_qam16_6dB");
    input.round_count = 1;
    expect(DIAGNOSIS_TOO_WEAK);
    assert_true(fabs(result.snr.db - 6) < 1.5 && result.snr.high_db < result.needed_db);
    input.round_count = 4;
}

static void finds_a_fault_in_real_hard_decisions(void **state)
{
    (void)state;
    load_oai_named("msg3");
    scale_round(&input.rounds[0], 1, 1);
    scramble(&input.rounds[0]);
    expect_payload(DIAGNOSIS_WRONG_SCRAMBLING, input.rounds[0].coding.tbs);
}

static void names_the_seed_as_far_as_it_can_be_known(void **state)
{
    (void)state;
    struct phyd_ldpc sent = msg3;
    sent.flags = PHYD_LDPC_SCRAMBLED;
    sent.scrambling_seed = phyd_nr_scrambling_seed(RNTI, NID);
    add_round(&input, &awgn, payload, sent, msg3);
    expect_payload(DIAGNOSIS_WRONG_SCRAMBLING, msg3.tbs);
    assert_int_equal(result.scrambling.fault, DIAGNOSIS_SCRAMBLING_NOT_UNDONE);
    assert_true(result.scrambling.rnti == RNTI && result.scrambling.nid == NID);
    assert_true(result.hypotheses > 1 << 26 && result.evidence_bits > 100);

    descramble_round(&input.rounds[0], phyd_nr_scrambling_seed(RNTI ^ 6, NID));
    expect_payload(DIAGNOSIS_WRONG_SCRAMBLING, msg3.tbs);
    assert_int_equal(result.scrambling.fault, DIAGNOSIS_SCRAMBLING_UNDONE_WRONGLY);
    assert_true(result.scrambling.rnti_xor == 6 && result.scrambling.nid_xor == 0);
    assert_false(result.scrambling.has_rnti || result.scrambling.has_nid);

    input.has_rnti = true;
    input.rnti = RNTI ^ 6;
    expect_payload(DIAGNOSIS_WRONG_SCRAMBLING, msg3.tbs);
    assert_true(result.scrambling.has_rnti && result.scrambling.rnti == RNTI);
}

static void takes_no_offset_for_a_payload_of_zeros(void **state)
{
    (void)state;
    memset(payload, 0, sizeof payload);
    send(msg3);
    expect_payload(DIAGNOSIS_DECODES, msg3.tbs);
    negate(&input.rounds[0]);
    expect(DIAGNOSIS_UNDETERMINED);
    negate(&input.rounds[0]);
    scramble(&input.rounds[0]);
    expect_payload(DIAGNOSIS_WRONG_SCRAMBLING, msg3.tbs);
}

/* The same codeword passes its CRC as a block that is one byte longer. */
static void tells_a_size_from_its_padded_twin(void **state)
{
    (void)state;
    struct phyd_ldpc sent = msg3;
    sent.tbs = 120;
    sent.coded_bits = 576;
    struct phyd_ldpc taken = sent;
    taken.tbs = 128;
    awgn.esn0_db = 8;
    for (unsigned rv = 0; rv < 3; rv++)
        add_round(&input, &awgn, payload, with_rv(sent, rv), with_rv(taken, rv));
    expect_payload(DIAGNOSIS_WRONG_SIZE, sent.tbs);
}

static void returns_the_later_of_two_blocks(void **state)
{
    (void)state;
    awgn.scale = 200;
    add_round(&input, &awgn, payload + 100, msg3, msg3);
    awgn.scale = 20;
    send(with_rv(msg3, 2));
    assert_true(rounds_decode(&input));
    expect_payload(DIAGNOSIS_STALE_HARQ, msg3.tbs);
    assert_true(result.rounds[0].left_out && !result.rounds[1].left_out);
    assert_int_equal(result.rounds[0].fit, DIAGNOSIS_FIT_OTHER_BLOCK);
    assert_int_equal(result.rounds[1].fit, DIAGNOSIS_FIT_CARRIES);
}

static void combines_sixteen_unlike_rounds(void **state)
{
    (void)state;
    awgn.esn0_db = -14;
    for (unsigned round = 0; round < DIAGNOSIS_MAX_ROUNDS; round++) {
        struct phyd_ldpc coding = with_rv(msg3, round % 4);
        coding.coded_bits += 96 * (round % 3);
        coding.llr_format = round % 2 ? PHYD_LLR_I8 : PHYD_LLR_I16;
        coding.gain = round % 2 ? 8 * PHYD_GAIN_ONE : 0;
        awgn.scale = round % 2 ? 20 : 160;
        add_round(&input, &awgn, payload, coding, with_rv(coding, (round + 1) % 4));
    }
    free((void *)input.rounds[0].llrs);
    input.rounds[0].llrs = NULL;
    scale_round(&input.rounds[5], 0, 0);
    expect_payload(DIAGNOSIS_WRONG_RV, msg3.tbs);
    assert_int_equal(result.rounds[15].corrected.rv, 3);
    assert_int_equal(result.rounds[0].llr_count, 0);
    assert_int_equal(result.rounds[5].fit, DIAGNOSIS_FIT_UNKNOWN);
}

static void diagnoses_the_largest_block(void **state)
{
    (void)state;
    struct phyd_ldpc coding = {
        .tbs = 1277992, .coded_bits = 1572480, .base_graph = 1, .qm = 2, .layers = 4};
    awgn.esn0_db = 9;
    awgn.scale = 4;
    send(coding);
    input.rounds[0].coding.rv = 3;
    expect_payload(DIAGNOSIS_WRONG_RV, coding.tbs);

    /* Interference on one block is no fault that is known. */
    input.rounds[0].coding.rv = 0;
    awgn_random_bytes(&awgn.random, (uint8_t *)input.rounds[0].llrs + 500000, 2000);
    expect(DIAGNOSIS_UNDETERMINED);
    assert_true(result.blocks == 152 && result.blocks_passed == 151 && result.traced_block == 48);
}

static void diagnoses_a_code_block_and_its_soft_bits(void **state)
{
    (void)state;
    struct phyd_ldpc coding = {.coded_bits = 1200,
                               .base_graph = 2,
                               .qm = 2,
                               .crc = PHYD_CRC_24B,
                               .lifting = 40,
                               .filler_bits = 16};
    const size_t payload_bits = 400 - 16 - 24;
    awgn.scale = 5;
    send(coding);
    input.rounds[0].coding.filler_bits = 32;
    expect_payload(DIAGNOSIS_WRONG_SIZE, payload_bits);
    assert_int_equal(result.rounds[0].corrected.filler_bits, 16);

    int16_t stale[1200];
    awgn_random_bytes(&awgn.random, (uint8_t *)stale, sizeof stale);
    input.rounds[0].coding = coding;
    input.soft_in = stale;
    input.soft_in_count = COUNT_OF(stale);
    expect_payload(DIAGNOSIS_STALE_HARQ, payload_bits);
    assert_true(result.soft_in_left_out);
}

/* With no CRC, only the core checks stand between noise and a payload. */
static void rejects_noise_that_the_receiver_passes(void **state)
{
    (void)state;
    struct phyd_ldpc coding = {.coded_bits = 100, .base_graph = 2, .qm = 2, .lifting = 2};
    awgn.silent = true;
    for (unsigned lucky = 0; lucky < 3; free_rounds(&input)) {
        send(coding);
        if (!rounds_decode(&input))
            continue;
        assert_int_equal(diagnose(&input, &result), 0);
        assert_true(result.passed_by_luck && !result.payload);
        lucky++;
    }
}

static void a_pass_after_a_round_of_noise_is_no_luck(void **state)
{
    struct phyd_ldpc coding = {.tbs = 8424,
                               .coded_bits = 9180,
                               .base_graph = 1,
                               .qm = 6,
                               .layers = 1,
                               .llr_format = PHYD_LLR_I16};
    unsigned passes = 0;
    for (unsigned seed = 0; seed < (SANITIZED ? 2 : 30); seed++) {
        start_afresh(state);
        awgn = (struct awgn){.random = seed, .esn0_db = 0, .qm = 2, .silent = true};
        awgn_set_magnitude(&awgn, 30);
        send(with_rv(coding, 2));
        awgn = (struct awgn){.random = awgn.random, .esn0_db = 24, .qm = 6};
        awgn_set_magnitude(&awgn, 1000);
        send(coding);
        if (!rounds_decode(&input))
            continue;
        passes++;
        expect_payload(DIAGNOSIS_DECODES, coding.tbs);
        assert_false(result.passed_by_luck);
    }
    assert_true(passes > 0);
}

/* One of 134 million seeds can happen to undo a part of the inversion. */
static void half_a_slot_inverted_proves_no_other_seed(void **state)
{
    struct phyd_ldpc coding = msg3;
    coding.tbs = 56;
    coding.coded_bits = 384;
    for (unsigned seed = 0; seed < (SANITIZED ? 1 : 3); seed++) {
        start_afresh(state);
        input.depth = DIAGNOSIS_THOROUGH;
        awgn = (struct awgn){.random = seed, .esn0_db = 3, .scale = 20, .qm = 2};
        for (unsigned round = 0; round < 4; round++) {
            send(with_rv(coding, round));
            for (unsigned i = 0; i < coding.coded_bits / 2; i++)
                ((int16_t *)input.rounds[round].llrs)[i] *= -1;
        }
        expect_payload(DIAGNOSIS_NOT_DEMODULATED, coding.tbs);
        assert_int_equal(result.changes, 0);
        assert_int_equal(result.pattern.kind, DIAGNOSIS_BY_SYMBOL);
    }
}

/* Small integers crowd the axes, the more so if they were truncated. */
static void coarse_noise_shows_no_pattern(void **state)
{
    for (unsigned number = 0; number < (SANITIZED ? 2 : 12); number++) {
        start_afresh(state);
        awgn = (struct awgn){.random = number, .qm = 2, .silent = true};
        awgn_set_magnitude(&awgn, 1000);
        struct phyd_ldpc coding = msg3;
        coding.coded_bits = number % 4 == 3 ? 72000 : 1920;
        for (unsigned round = 0; round < (number % 4 == 3 ? 1 : 4); round++) {
            send(with_rv(coding, round));
            int16_t *llrs = (int16_t *)input.rounds[round].llrs;
            for (unsigned i = 0; i < coding.coded_bits; i++)
                llrs[i] = (int16_t)(llrs[i] / (200 << number % 3));
        }
        assert_int_equal(diagnose(&input, &result), 0);
        assert_int_equal(result.pattern.kind, DIAGNOSIS_EVEN);
    }
}

static void padding_under_a_wrong_size_is_no_payload_of_zeros(void **state)
{
    struct phyd_ldpc taken = msg3, sent;
    taken.tbs = 704;
    taken.coded_bits = 4800;
    unsigned passes = 0;
    for (unsigned seed = 0; seed < (SANITIZED ? 1 : 12); seed++) {
        start_afresh(state);
        awgn = (struct awgn){.random = seed, .esn0_db = 15, .scale = 1, .qm = 2};
        memset(payload, 0, sizeof payload);
        awgn_random_bytes(&awgn.random, payload, 7);
        sent = taken;
        sent.tbs = 768;
        for (unsigned round = 0; round < 4; round++)
            add_round(&input, &awgn, payload, with_rv(sent, round), with_rv(taken, round));
        passes += rounds_decode(&input);
        expect_payload(DIAGNOSIS_WRONG_SIZE, sent.tbs);
    }
    assert_true(SANITIZED || passes > 0);
}

static void noise_after_a_pass_changes_nothing(void **state)
{
    (void)state;
    send(msg3);
    awgn.silent = true;
    awgn.scale *= 20;
    send(with_rv(msg3, 0));
    assert_false(rounds_decode(&input));
    expect_payload(DIAGNOSIS_DECODES, msg3.tbs);
    assert_int_equal(result.decoded_after, 1);
}

static void knows_rounds_that_can_never_decode(void **state)
{
    (void)state;
    struct phyd_ldpc coding = with_rv(msg3, 1);
    coding.coded_bits = 144;
    awgn.esn0_db = 20;
    send(coding);
    expect(DIAGNOSIS_UNDETERMINED);
    assert_true(isinf(result.needed_db));
}

static void sums_past_16_bits_are_not_clipped(void **state)
{
    (void)state;
    awgn.esn0_db = -11.5;
    awgn.scale = 4000;
    unsigned decoded = 0;
    for (unsigned tries = 0; tries < 20; tries++) {
        free_rounds(&input);
        for (unsigned round = 0; round < 4; round++)
            send(with_rv(msg3, round));
        if (!rounds_decode(&input))
            continue;
        for (unsigned round = 0; round < 4; round++)
            input.rounds[round].coding.gain = 32 * PHYD_GAIN_ONE;
        expect_payload(DIAGNOSIS_DECODES, msg3.tbs);
        decoded++;
    }
    assert_true(decoded > 10);
}

static void large_wrong_llrs_prove_no_other_coding(void **state)
{
    (void)state;
    awgn.esn0_db = 10;
    awgn.scale = 12;
    awgn.wrong_llrs = 45;
    for (unsigned tries = 0; tries < 8; tries++) {
        free_rounds(&input);
        send(msg3);
        diagnosis_release(&result);
        assert_int_equal(diagnose(&input, &result), 0);
        assert_int_equal(result.changes & (DIAGNOSIS_CHANGED_BUFFER | DIAGNOSIS_CHANGED_TBS |
                                           DIAGNOSIS_CHANGED_RV | DIAGNOSIS_CHANGED_SIGN),
                         0);
    }
}

static void reports_each_round(void **state)
{
    (void)state;
    struct phyd_ldpc coding = msg3;
    coding.llr_format = PHYD_LLR_I8;
    coding.max_iterations = 5;
    int8_t *llrs = zeroed(coding.coded_bits);
    static const int8_t pattern[] = {127, -128, 0, 127, 1, -60, -128};
    for (uint32_t i = 0; i < 700; i++)
        llrs[i] = pattern[i % COUNT_OF(pattern)];
    input.rounds[input.round_count++] = (struct diagnosis_round){coding, llrs};
    awgn.esn0_db = 10;
    coding.llr_format = PHYD_LLR_I16;
    send(with_rv(coding, 2));
    expect_payload(DIAGNOSIS_DECODES, msg3.tbs);
    assert_int_equal(result.decoded_after, 2);

    const struct diagnosis_round_report *first = &result.rounds[0];
    assert_true(first->min == -128 && first->max == 127 && first->histogram_limit == 128);
    assert_true(fabs(first->mean + 6100 / 864.0) < 1e-9 && first->saturated_share == 400 / 864.0);
    assert_true(first->histogram[0] == 200 && first->histogram[5] == 100 &&
                first->histogram[10] == 364 && first->histogram[20] == 200);
    assert_true(!first->passed && first->fast_iterations == 5 && first->deep_iterations == 50);
    assert_in_range(first->unsatisfied[4], 1, result.core_checks);
    assert_int_equal(first->fit, DIAGNOSIS_FIT_UNRELATED);

    const struct diagnosis_round_report *second = &result.rounds[1];
    assert_true(second->passed && second->deep_iterations == 0 && second->saturated_share == 0);
    assert_int_equal(second->unsatisfied[second->fast_iterations - 1], 0);
}

static void refuses_bad_input(void **state)
{
    (void)state;
    assert_int_equal(diagnose(&input, &result), -EINVAL);
    send(msg3);
    send(msg3);
    input.rounds[1].coding.tbs = 64;
    assert_int_equal(diagnose(&input, &result), -EINVAL);
    input.rounds[1].coding = with_rv(msg3, 4);
    assert_int_equal(diagnose(&input, &result), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(finds_faults_in_real_llrs, start_afresh),
        cmocka_unit_test_setup(finds_a_real_limited_buffer, start_afresh),
        cmocka_unit_test_setup(finds_a_real_first_round_too_weak, start_afresh),
        cmocka_unit_test_setup(finds_a_fault_in_real_hard_decisions, start_afresh),
        cmocka_unit_test_setup(names_the_seed_as_far_as_it_can_be_known, start_afresh),
        cmocka_unit_test_setup(takes_no_offset_for_a_payload_of_zeros, start_afresh),
        cmocka_unit_test_setup(tells_a_size_from_its_padded_twin, start_afresh),
        cmocka_unit_test_setup(returns_the_later_of_two_blocks, start_afresh),
        cmocka_unit_test_setup(combines_sixteen_unlike_rounds, start_afresh),
        cmocka_unit_test_setup(diagnoses_the_largest_block, start_afresh),
        cmocka_unit_test_setup(diagnoses_a_code_block_and_its_soft_bits, start_afresh),
        cmocka_unit_test_setup(rejects_noise_that_the_receiver_passes, start_afresh),
        cmocka_unit_test_setup(a_pass_after_a_round_of_noise_is_no_luck, start_afresh),
        cmocka_unit_test_setup(half_a_slot_inverted_proves_no_other_seed, start_afresh),
        cmocka_unit_test_setup(coarse_noise_shows_no_pattern, start_afresh),
        cmocka_unit_test_setup(padding_under_a_wrong_size_is_no_payload_of_zeros, start_afresh),
        cmocka_unit_test_setup(noise_after_a_pass_changes_nothing, start_afresh),
        cmocka_unit_test_setup(knows_rounds_that_can_never_decode, start_afresh),
        cmocka_unit_test_setup(large_wrong_llrs_prove_no_other_coding, start_afresh),
        cmocka_unit_test_setup(sums_past_16_bits_are_not_clipped, start_afresh),
        cmocka_unit_test_setup(reports_each_round, start_afresh),
        cmocka_unit_test_setup(refuses_bad_input, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, start_afresh);
}
