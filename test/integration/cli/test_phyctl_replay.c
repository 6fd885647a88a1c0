/* phyctl replay, on bbdev files made here from a known answer and then doctored. */
#include "test/support/phyctl.h"

#define CODING                                                                                     \
    "basegraph=\n2\n\nz_c = 12\nn_cb = 600\nq_m = 2\nn_filler = 48\ne = 864\nrv_index = 0\n"
#define STOP "RTE_BBDEV_LDPC_ITERATION_STOP_ENABLE"

enum {
    SLOTS = 600 - 48,
    LLR = 16,
    EARLIER_LLR = 3,
};

static char *encoding;
static char *decoding;

static void print_data(FILE *file, const char *key, const void *data, size_t size)
{
    fprintf(file, "%s =", key);
    for (size_t word = 0; word < size; word += 4) {
        fprintf(file, "%s%s0x", word ? "," : "", word % 32 ? " " : "\n");
        for (size_t i = word + 4 < size ? word + 4 : size; i-- > word;)
            fprintf(file, "%02X", ((const uint8_t *)data)[i]);
    }
    fputs("\n\n", file);
}

static void make_encoding(void)
{
    size_t size;
    FILE *file = open_memstream(&encoding, &size);
    fputs("# A Msg3\nop_type =\nRTE_BBDEV_OP_LDPC_ENC\n\n" CODING, file);
    print_data(file, "input0", msg3_block, MSG3_PAYLOAD_BYTES);
    print_data(file, "output0", msg3_codeword, sizeof msg3_codeword);
    fputs("op_flags = RTE_BBDEV_LDPC_RATE_MATCH, RTE_BBDEV_LDPC_CRC_16_ATTACH\n"
          "code_block_mode = 1\nexpected_status = OK",
          file);
    fclose(file);
}

static void make_decoding(void)
{
    int8_t llrs[MSG3_CODED_BITS];
    int8_t earlier[SLOTS + 24] = {0};
    int8_t combined[SLOTS] = {0};
    for (unsigned bit = 0; bit < MSG3_CODED_BITS; bit++) {
        unsigned slot = (bit / 2 + bit % 2 * MSG3_CODED_BITS / 2) % SLOTS;
        llrs[bit] = (int8_t)(LLR * msg3_sign(bit));
        earlier[slot] = (int8_t)(EARLIER_LLR * msg3_sign(bit));
        combined[slot] = (int8_t)((combined[slot] ? combined[slot] : earlier[slot]) + llrs[bit]);
    }
    size_t size;
    FILE *file = open_memstream(&decoding, &size);
    fputs("op_type = RTE_BBDEV_OP_LDPC_DEC\n" CODING, file);
    print_data(file, "input0", llrs, sizeof llrs);
    print_data(file, "harq_input0", earlier, sizeof earlier);
    print_data(file, "output0", msg3_block, sizeof msg3_block);
    print_data(file, "harq_output0", combined, sizeof combined);
    fputs("expected_iter_count = 4\nexpected_status = OK\n"
          "op_flags = RTE_BBDEV_LDPC_HQ_COMBINE_IN_ENABLE, RTE_BBDEV_LDPC_HQ_COMBINE_OUT_ENABLE,\n"
          "RTE_BBDEV_LDPC_CRC_TYPE_16_CHECK, " STOP "\n",
          file);
    fclose(file);
}

/* Writes the text with every `old` replaced. */
static void put_doctored(const char *name, const char *text, const char *old, const char *new)
{
    assert_non_null(strstr(text, old));
    FILE *file = create_file(name);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        fprintf(file, "%.*s%s", (int)(found - text), text, new);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void right_files_pass_on_the_daemon(void **state)
{
    (void)state;
    put_text("enc.data", encoding);
    put_text("dec.data", decoding);
    phyctl(0, "replay enc.data dec.data");
    assert_contains(phyctl_out, "on the daemon");
    assert_contains(phyctl_out, "PASS  enc.data\nPASS  dec.data");
    assert_contains(phyctl_out, "\n2 passed, 0 failed\n");

    phyctl(0, "replay --json dec.data");
    assert_text_at(phyctl_json(0, 2), "result", "pass");
    const json_t *summary = phyctl_json(1, 2);
    assert_text_at(summary, "backend", phyd_backend_name(test_backend()));
    assert_true(json_is_true(json_object_get(summary, "daemon")));
}

static void without_a_daemon_files_run_in_process(void **state)
{
    (void)state;
    put_text("dec.data", decoding);
    put_doctored("bad.data", encoding, "0x02A3AA35", "0x02A3AA34");
    phyctl(1, NO_DAEMON "replay dec.data bad.data");
    assert_contains(phyctl_out, "in this process");
    assert_contains(phyctl_out, "PASS  dec.data");
    assert_contains(phyctl_out, "FAIL  bad.data");
    phyctl(0, NO_DAEMON "replay --json dec.data");
    assert_true(json_is_false(json_object_get(phyctl_json(1, 2), "daemon")));
}

static void other_spellings_pass(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\n", "\r\n"},
        {"\n", " # a = b\n"},
        {"\n", "\n\t"},
        {" =", "="},
        {", ", ","},
        {"0x", "0X"},
        {"op_type", "\xef\xbb\xbfop_type"},
        {"e = 864", "e = 0x360"},
        {"e = 864", "e = 864\nk0 = 0"},
        {", " STOP, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_doctored("a.data", decoding, cases[i][0], cases[i][1]);
        phyctl(0, "replay a.data");
    }
}

struct doctoring {
    char **text;
    const char *old, *new, *message;
};

static void each_unmet_expectation_fails(void **state)
{
    (void)state;
    static const struct doctoring cases[] = {
        {&encoding, "0x02A3AA35", "0x02A3AB35",
         "output0 differs in 1 of 864 bits, first at bit 15"},
        {&decoding, ", 0x52\n", ", 0x53\n", "output0 differs in 1 of 72 bits, first at bit 71"},
        {&decoding, "harq_output0 =\n0x2323DD23", "harq_output0 =\n0x2323DC23",
         "harq_output0 differs in 1 soft bit, first at byte 1"},
        {&decoding, "status = OK", "status = SYN", "status is ok, expected a failure"},
        {&decoding, "rv_index = 0", "rv_index = 2", "status is crc-failed, expected ok"},
        {&decoding, "rv_index = 0", "rv_index = 0\nk0 = 300", "status is crc-failed, expected ok"},
        {&decoding, ", " STOP, "\niter_max = 5", "5 iterations, expected at most 4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_doctored("a.data", *cases[i].text, cases[i].old, cases[i].new);
        phyctl(1, "replay a.data");
        assert_contains(phyctl_out, "FAIL  a.data");
        assert_contains(phyctl_out, cases[i].message);
        assert_contains(phyctl_out, "0 passed, 1 failed");
    }
    phyctl(1, "replay --json a.data");
    const json_t *result = phyctl_json(0, 2);
    assert_text_at(result, "result", "fail");
    assert_int_equal(length_at(result, "differences"), 1);
}

static void what_cannot_be_checked_is_refused(void **state)
{
    (void)state;
    static const struct doctoring cases[] = {
        {&encoding, "OP_LDPC_ENC", "OP_TURBO_ENC", "op_type is 'RTE_BBDEV_OP_TURBO_ENC'"},
        {&encoding, "mode = 1", "mode = 0", "only single code blocks"},
        {&encoding, "RATE_MATCH", "ENC_INTERRUPTS", "without RTE_BBDEV_LDPC_RATE_MATCH"},
        {&encoding, "RTE_BBDEV_LDPC_RATE_MATCH", STOP, "not supported for encoding"},
        {&encoding, "RATE_MATCH", "CRC_24A_ATTACH", "two CRCs"},
        {&encoding, "CRC_16_ATTACH", "CRC_24B_ATTACH", "input0 holds 7 bytes, but"},
        {&encoding, "output0", "output1", "no entry 'output0 ='"},
        {&encoding, "0x02A3AA35", "0xA3AA35", "word 0 of output0 is '0xA3AA35'"},
        {&encoding, "0x02A3AA35", "0x02A3AA3G", "word 0 of output0"},
        {&encoding, "z_c = 12", "z_c = 17",
         "z_c is 17, but must be a lifting size of TS 38.212 Table 5.3.2-1 (code blocks only)"},
        {&encoding, "z_c = 12", "z_c = 65548", "z_c is '65548'"},
        {&encoding, "z_c = 12", "z_c =", "line 8: z_c is ''"},
        {&encoding, "z_c = 12\n", "", "no entry 'z_c ='"},
        {&encoding, "q_m = 2", "z_c = 12", "line 10: z_c was already given on line 8"},
        {&decoding, "ITERATION_STOP_ENABLE", "LLR_COMPRESSION", "LLR_COMPRESSION is not supported"},
        {&decoding, "HQ_COMBINE_OUT_ENABLE", "DEC_INTERRUPTS", "entry 'harq_output0' is not"},
        {&decoding, "harq_input0", "harq_input1", "no entry 'harq_input0 ='"},
        {&decoding, "n_cb = 600", "n_cb = 588", "n_cb without the filler is 540"},
        {&decoding, "status = OK", "status = DMA", "expected_status is 'DMA'"},
        {&decoding, "status = OK", "status = OK, SYN", "either OK or a failure"},
        {&decoding, "op_type", "1, -1, 1\nop_type", "not a bbdev file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_doctored("a.data", *cases[i].text, cases[i].old, cases[i].new);
        phyctl_refuses("replay a.data", cases[i].message);
        assert_contains(phyctl_out, "0 passed, 0 failed, 1 refused");
    }
}

static void other_input_is_refused_plainly(void **state)
{
    (void)state;
    put_sparse_file("round.i16", 2 * MSG3_CODED_BITS);
    put_sparse_file("huge.data", (off_t)1 << 36);
    make_folder("empty");
    static const char *const cases[][2] = {
        {"round.i16", "not a bbdev file"},
        {"empty", "holds no bbdev files"},
        {"huge.data", "the limit for a bbdev file"},
        {"absent.data", "can't open absent.data"},
        {"", "nothing to replay"},
    };
    phyctl_refuses_each("replay", cases, COUNT_OF(cases));
}

static void a_folder_runs_past_a_bad_file(void **state)
{
    (void)state;
    make_folder("set");
    put_text("set/README", "Not a vector.");
    put_text("set/v1.data", "");
    put_doctored("set/v2.data", decoding, "status = OK", "status = CRC");
    put_text("set/v10.data", encoding);
    phyctl(2, "replay --json set/");
    assert_text_at(phyctl_json(0, 4), "result", "refused");
    assert_contains(text_at(phyctl_json(0, 4), "error"), "not a bbdev file");
    assert_text_at(phyctl_json(1, 4), "result", "fail");
    assert_text_at(phyctl_json(2, 4), "file", "set/v10.data");
    const json_t *summary = phyctl_json(3, 4);
    assert_members(summary, "{'passed': 1, 'failed': 1, 'refused': 1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_files_pass_on_the_daemon),
        cmocka_unit_test(without_a_daemon_files_run_in_process),
        cmocka_unit_test(other_spellings_pass),
        cmocka_unit_test(each_unmet_expectation_fails),
        cmocka_unit_test(what_cannot_be_checked_is_refused),
        cmocka_unit_test(other_input_is_refused_plainly),
        cmocka_unit_test(a_folder_runs_past_a_bad_file),
    };
    phyd = test_daemon_start(NULL);
    make_encoding();
    make_decoding();
    int failed = cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
    free(encoding);
    free(decoding);
    return failed;
}
