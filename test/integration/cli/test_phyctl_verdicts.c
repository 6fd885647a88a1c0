/* phyctl replay on LLR files: each verdict of the diagnosis, from the files to the report. */
#include <phyd/nr.h>

#include "test/support/made_capture.h"
#include "test/support/ofdm_link.h"
#include "test/support/phyctl.h"

#define SIZE "--bg 2 --qm 2 --layers 1 --coded-bits 1920"
#define CODING "--tbs 288 " SIZE

enum {
    CODED_BITS = 1920,
    ROUND_BYTES = CODED_BITS * sizeof(int16_t),
};

static const struct phyd_ldpc plain = {
    .tbs = 288, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = CODED_BITS};
static struct made_capture *block;

static void put_round(const char *name, unsigned round)
{
    put_file(name, block->inputs[round], block->capture.rounds[round].sections[JOB_INPUT].bytes);
}

/* Writes 0.i16 and 1.i16, with rv 0 and 2. */
static void send_block(struct phyd_ldpc coding, double esn0_db, uint64_t seed)
{
    if (block)
        made_capture_free(block);
    block = made_capture_noisy(coding, 2, seed, esn0_db, 100);
    put_round("0.i16", 0);
    put_round("1.i16", 1);
}

static struct phyd_ldpc scrambled(uint16_t rnti, uint16_t nid)
{
    struct phyd_ldpc coding = plain;
    coding.flags = PHYD_LDPC_SCRAMBLED;
    coding.scrambling_seed = phyd_nr_scrambling_seed(rnti, nid);
    return coding;
}

static const json_t *expect(const char *verdict, const char *arguments)
{
    phyctl(strcmp(verdict, "decodes") != 0, "replay --json --quick %s", arguments);
    const json_t *result = phyctl_json(0, 1);
    assert_text_at(result, "verdict", verdict);
    assert_text_at(result, "daemon_rerun/comparison", "agrees");
    assert_true(length_at(result, "evidence") > 0);
    assert_true(length_at(result, "advice") > 0);
    return result;
}

static const json_t *expect_payload(const char *verdict, const char *arguments)
{
    const json_t *result = expect(verdict, arguments);
    assert_text_at(result, "payload", block->payload_hex);
    return result;
}

/* The flags that replay offers must be all that the same file needs. */
static void expect_correction(const char *verdict, const char *arguments, const char *evidence)
{
    const json_t *corrected = json_object_get(expect_payload(verdict, arguments), "corrected");
    assert_contains(phyctl_out, evidence);
    char again[512];
    snprintf(again, sizeof again, "%s %s", text_at(corrected, "flags"), strrchr(arguments, ' '));
    expect_payload("decodes", again);
}

static void a_good_block_decodes(void **state)
{
    (void)state;
    send_block(plain, 3, 1);
    const json_t *result = expect_payload("decodes", CODING " --rv 0,2 0.i16 1.i16");
    assert_float_equal(number_at(result, "esn0_db"), 3, 1);
    assert_true(json_is_null(json_object_get(result, "corrected")));
    assert_true(json_is_array(json_object_get(result, "mac")));

    phyctl(0, "replay " CODING " --rv 0 0.i16");
    static const char *const parts[] = {"LLRs -", "Es/N0", "unsatisfied checks", "the code needs",
                                        "VERDICT    decodes\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(phyctl_out, parts[i]);
    assert_contains(phyctl_out, block->payload_hex);
}

static void oai_s_own_msg3_decodes(void **state)
{
    (void)state;
    char path[4096];
    snprintf(path, sizeof path, "%s/oai/msg3.0.i16", getenv("PHYD_TEST_DATA"));
    put_link("oai.i16", path);
    expect("decodes", CODING " --rv 0 oai.i16");
}

static void silence_and_weakness_yield_no_payload(void **state)
{
    (void)state;
    put_sparse_file("zeros.i16", ROUND_BYTES);
    const json_t *result = expect("no-signal", CODING " --rv 0 zeros.i16");
    assert_true(json_is_null(json_object_get(result, "payload")));

    send_block(qpsk_block(1480, 2, CODED_BITS), 2, 2);
    result = expect("too-weak", "--tbs 1480 " SIZE " --rv 0 0.i16");
    assert_true(json_is_null(json_object_get(result, "payload")));
    assert_true(number_at(result, "esn0_db") < number_at(result, "needed_esn0_db"));
}

static void strong_nonsense_is_undetermined(void **state)
{
    (void)state;
    int16_t llrs[CODED_BITS];
    uint8_t bits[CODED_BITS / 8];
    struct awgn channel = {.random = 3, .esn0_db = 15, .scale = 1, .qm = 2};
    awgn_random_bytes(&channel.random, bits, sizeof bits);
    awgn_send_i16(&channel, bits, CODED_BITS, llrs);
    put_file("0.i16", llrs, sizeof llrs);
    const json_t *result = expect("undetermined", CODING " --rv 0 0.i16");
    assert_true(json_is_null(json_object_get(result, "payload")));
    assert_true(number_at(result, "hypotheses") > 1);
}

static void wrong_parameters_are_corrected(void **state)
{
    (void)state;
    send_block(plain, -1.5, 4);
    expect_correction("too-few-iterations", CODING " --rv 0 --iterations 1 0.i16",
                      "the receiver's was 1");
    send_block(plain, 3, 5);
    expect_correction("wrong-rv", CODING " --rv 0 1.i16", "sent with rv 2, not 0");
    expect_correction("wrong-size", "--tbs 256 " SIZE " --rv 0 0.i16", "size is 288, not 256");
}

static void wrong_scrambling_is_corrected(void **state)
{
    (void)state;
    send_block(scrambled(0x43f7, 5), 6, 6);
    expect_correction("wrong-scrambling", CODING " --rnti 0x4601 --nid 5 --rv 0 0.i16",
                      "RNTI 0x43f7, not 0x4601");
    expect_correction("wrong-scrambling", CODING " --rnti 0x43f7 --nid 0 --rv 0 0.i16",
                      "cell id 5, not 0");
    expect_correction("wrong-scrambling", CODING " --hint-rnti 0x43f7 --hint-nid 5 --rv 0 0.i16",
                      "never descrambled");
}

static void hints_name_the_sender_of_a_capture(void **state)
{
    (void)state;
    send_block(scrambled(0x43f7, 5), 6, 7);
    block->capture.round_count = 1;
    struct phyd_ldpc *receiver = &block->capture.rounds[0].job.ldpc;
    receiver->flags &= ~PHYD_LDPC_SCRAMBLED;
    receiver->scrambling_seed = 0;
    made_capture_rerun(block);
    put_capture(&block->capture, "a.phycap");
    const json_t *found = json_object_get(
        expect_payload("wrong-scrambling", "--rnti 0x43f7 --nid 5 a.phycap"), "scrambling");
    assert_text_at(found, "fault", "never-descrambled");
    assert_int_at(found, "rnti", 0x43f7);
    assert_int_at(found, "nid", 5);
}

static void a_draft_that_was_closed_meanwhile_is_followed(void **state)
{
    (void)state;
    send_block(plain, 3, 1);
    put_capture(&block->capture, "chain-ok.phycap");
    phyctl(0, "replay chain.phycap.open");
    assert_contains(phyctl_out, block->payload_hex);
}

static void inverted_llrs_are_named(void **state)
{
    (void)state;
    send_block(plain, 3, 8);
    int16_t *llrs = block->inputs[0];
    for (unsigned i = 0; i < CODED_BITS; i++)
        llrs[i] = (int16_t)-llrs[i];
    put_round("0.i16", 0);
    expect_payload("llr-inverted", CODING " --rv 0 0.i16");
    assert_contains(phyctl_out, "round 0 negated");
}

static void a_negated_q_is_no_limited_buffer(void **state)
{
    (void)state;
    send_block(plain, 10, 8);
    int16_t *llrs = block->inputs[0];
    for (unsigned i = 1; i < CODED_BITS; i += 2)
        llrs[i] = (int16_t)-llrs[i];
    put_round("0.i16", 0);
    const json_t *result = expect_payload("not-demodulated", CODING " --rv 0 0.i16");
    assert_true(json_is_null(json_object_get(result, "corrected")));
    assert_contains(phyctl_out, "with Q negated");
}

static void an_offset_does_not_blame_the_decoder(void **state)
{
    (void)state;
    send_block(plain, -20, 8);
    int16_t *llrs = block->inputs[0];
    int magnitudes = 0;
    for (unsigned i = 0; i < CODED_BITS; i++)
        magnitudes += abs(llrs[i]);
    for (unsigned i = 0; i < CODED_BITS; i++)
        llrs[i] += magnitudes / CODED_BITS;
    put_round("0.i16", 0);
    expect("decodes", CODING " --rv 0 0.i16");
    assert_contains(phyctl_out, "look for a DC offset");
    assert_null(strstr(phyctl_out, "its decoder is at fault"));
}

/* The link has the faults. The rest is as in OAI's Msg3. */
static const json_t *expect_through(struct ofdm_link link, const char *verdict, unsigned rounds)
{
    link = (struct ofdm_link){.random = 1,
                              .spacing_khz = 30,
                              .prbs = 8,
                              .symbols = 13,
                              .dmrs_symbols = 0x884,
                              .esn0_db = link.esn0_db,
                              .late_us = link.late_us,
                              .offset_hz = link.offset_hz,
                              .jammed_symbols = link.jammed_symbols,
                              .estimator = OFDM_SLIDES,
                              .window = 6,
                              .magnitude = 20};
    struct phyd_ldpc coding = scrambled(0x4601, 1);
    send_block(coding, 0, 1);
    for (unsigned round = 0; round < rounds; round++) {
        coding.rv = (uint8_t)(2 * round);
        uint8_t *coded = encode_locally(coding, block->payload);
        ofdm_link_send(&link, coded, block->inputs[round]);
        put_round(round ? "1.i16" : "0.i16", round);
        free(coded);
    }
    const json_t *result =
        expect(verdict, rounds > 1 ? CODING " --rnti 0x4601 --nid 1 --rv 0,2 0.i16 1.i16"
                                   : CODING " --rnti 0x4601 --nid 1 --rv 0 0.i16");
    assert_true(json_is_null(json_object_get(result, "corrected")));
    assert_null(strstr(phyctl_out, "negate the demapper"));
    static const char *const causes[] = {"timing", "frequency", "overload"};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        assert_mentions(result, "advice", causes[i]);
    return result;
}

static void a_radio_s_faults_are_not_the_demapper_s(void **state)
{
    (void)state;
    const json_t *result =
        expect_through((struct ofdm_link){.esn0_db = 25, .late_us = 3.3}, "not-demodulated", 2);
    assert_text_at(result, "pattern", "by-subcarrier");
    assert_text_at(result, "payload", block->payload_hex);
    assert_contains(phyctl_out, "10 OFDM symbols of 96 subcarriers");
    assert_contains(phyctl_out, "suggests a timing error");
    assert_mentions(result, "advice", "Only if no block at all decodes");

    result =
        expect_through((struct ofdm_link){.esn0_db = 25, .offset_hz = 4500}, "not-demodulated", 1);
    assert_text_at(result, "pattern", "by-symbol");
    assert_contains(phyctl_out, "suggests a frequency error");

    result = expect_through((struct ofdm_link){.esn0_db = 10, .jammed_symbols = 0x30},
                            "not-demodulated", 1);
    assert_text_at(result, "payload", block->payload_hex);
    assert_mentions(result, "advice", "burst of interference");

    expect_through((struct ofdm_link){.esn0_db = 25, .late_us = 18}, "no-signal", 1);
    expect_through((struct ofdm_link){.esn0_db = -7.3}, "too-weak", 2);
}

static void a_round_that_can_t_decode_alone_says_so(void **state)
{
    (void)state;
    send_block(qpsk_block(808, 2, CODED_BITS), 20, 1);
    const json_t *result = expect("undetermined", "--tbs 808 " SIZE " --rv 2 1.i16");
    assert_contains(phyctl_out, "rv 2, which can't decode alone at any SNR");
    assert_mentions(result, "advice", "Add a round with rv 0 or 3");
    assert_null(strstr(phyctl_out, "DMRS"));
    expect_payload("decodes", "--tbs 808 " SIZE " --rv 2,0 1.i16 0.i16");
}

static void clipped_llrs_are_named(void **state)
{
    (void)state;
    send_block(
        (struct phyd_ldpc){.tbs = 2088, .base_graph = 2, .qm = 4, .layers = 1, .coded_bits = 4800},
        6.2, 9);
    expect_payload("decodes", "--tbs 2088 --bg 2 --qm 4 --layers 1 --coded-bits 4800 --rv 0 0.i16");
    int16_t *llrs = block->inputs[0];
    for (unsigned i = 0; i < 4800; i++)
        llrs[i] = (int16_t)(abs(llrs[i]) > 8 ? llrs[i] / abs(llrs[i]) * 8 : llrs[i]);
    put_round("0.i16", 0);
    expect("llr-clipped", "--tbs 2088 --bg 2 --qm 4 --layers 1 --coded-bits 4800 --rv 0 0.i16");
}

static void another_block_s_round_is_stale(void **state)
{
    (void)state;
    send_block(plain, -7, 10);
    int16_t *llrs = block->inputs[0];
    for (unsigned i = 0; i < CODED_BITS; i++)
        llrs[i] = (int16_t)(llrs[i] * 8);
    put_round("stale.i16", 0);
    send_block(plain, 3, 11);
    expect_payload("stale-harq", CODING " --rv 0,0 stale.i16 0.i16");
    assert_contains(phyctl_out, "without round 0");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    send_block(plain, 3, 1);
    static const char *const cases[][2] = {
        {"0.i16", "LLR files need their coding"},
        {"--tbs 288 0.i16", "the coding is incomplete"},
        {CODING " --rv 0,2 0.i16", "the number of LLR files is 1"},
        {CODING " --rv 0 absent.i16", "can't open absent.i16"},
        {CODING " --rv 0 a.phycap", "carries its own coding"},
        {CODING " --rv 0 --client gnb 0.i16", "go with captures"},
        {"--iterations 2 a.phycap", "go with LLR files"},
        {"--nid 1024 a.phycap", "--nid is '1024'"},
    };
    phyctl_refuses_each("replay", cases, COUNT_OF(cases));
}

static void a_verdict_with_no_signal_to_show_says_so(void **state)
{
    (void)state;
    int8_t llrs[864];
    awgn_random_bytes(&(uint64_t){1}, (uint8_t *)llrs, sizeof llrs);
    for (size_t i = 0; i < sizeof llrs; i++)
        llrs[i] = llrs[i] < 0 ? -INT8_MAX : INT8_MAX;
    put_file("noise.i8", llrs, sizeof llrs);
    phyctl(1, "replay --quick --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 --rv 0 noise.i8");
    assert_contains(phyctl_out, "llr-clipped");
    assert_contains(phyctl_out, "That is no proof");
    assert_contains(phyctl_out, "saturation can hide");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verdict_with_no_signal_to_show_says_so),
        cmocka_unit_test(a_good_block_decodes),
        cmocka_unit_test(oai_s_own_msg3_decodes),
        cmocka_unit_test(silence_and_weakness_yield_no_payload),
        cmocka_unit_test(strong_nonsense_is_undetermined),
        cmocka_unit_test(wrong_parameters_are_corrected),
        cmocka_unit_test(wrong_scrambling_is_corrected),
        cmocka_unit_test(hints_name_the_sender_of_a_capture),
        cmocka_unit_test(inverted_llrs_are_named),
        cmocka_unit_test(a_negated_q_is_no_limited_buffer),
        cmocka_unit_test(an_offset_does_not_blame_the_decoder),
        cmocka_unit_test(a_draft_that_was_closed_meanwhile_is_followed),
        cmocka_unit_test(a_radio_s_faults_are_not_the_demapper_s),
        cmocka_unit_test(a_round_that_can_t_decode_alone_says_so),
        cmocka_unit_test(clipped_llrs_are_named),
        cmocka_unit_test(another_block_s_round_is_stale),
        cmocka_unit_test(mistakes_are_named),
    };
    phyd = test_daemon_start(NULL);
    int failed = cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
    made_capture_free(block);
    return failed;
}
