/* phyctl replay --export and --pcap. */
#include <phyd/nr.h>

#include "test/support/made_capture.h"
#include "test/support/phyctl.h"

#define CODING "--tbs 288 --bg 2 --qm 2 --layers 1 --coded-bits 1920"

enum {
    ROUND_BYTES = 1920 * sizeof(int16_t),
    NPY_HEADER_BYTES = 128,
};

static const struct phyd_ldpc msg3 = {
    .tbs = 288, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = 1920};

/* Writes a.phycap. */
static struct made_capture *capture_of(struct phyd_ldpc coding, unsigned rounds, double esn0_db)
{
    struct made_capture *made = made_capture_noisy(coding, rounds, 3, esn0_db, 1000);
    put_capture(&made->capture, "a.phycap");
    return made;
}

static struct made_capture *needing_two_rounds(struct phyd_ldpc coding, double esn0_db)
{
    struct made_capture *made = capture_of(coding, 2, esn0_db);
    assert_int_equal(made->capture.rounds[0].completion.status, PHYD_CRC_FAILED);
    assert_int_equal(made->capture.rounds[1].completion.status, PHYD_OK);
    return made;
}

static void npy_holds_every_round_exactly(void **state)
{
    (void)state;
    struct made_capture *made = needing_two_rounds(msg3, -6);
    phyctl(0, "replay --export a.npy a.phycap");
    assert_contains(phyctl_out, "exported   a.npy");
    size_t size;
    char *bytes = get_file("a.npy", &size);
    assert_int_equal(size, NPY_HEADER_BYTES + 2 * ROUND_BYTES);
    assert_memory_equal(bytes, "\x93NUMPY\1\0\x76\0{'descr': '<i2',", 26);
    assert_contains(bytes + 10, "'shape': (2, 1920)}");
    for (unsigned i = 0; i < 2; i++)
        assert_memory_equal(bytes + NPY_HEADER_BYTES + i * ROUND_BYTES, made->inputs[i],
                            ROUND_BYTES);

    phyctl(0, "replay --json " CODING " --rv 0,2 a.npy");
    assert_text_at(phyctl_json(0, 1), "payload", made->payload_hex);
    phyctl(0, "decode " CODING " --rv 0,2 a.npy -o payload");
    assert_file_is("payload", made->payload, msg3.tbs / 8);

    /* With a column for each round, the same values would be in another order. */
    memcpy(strstr(bytes + 10, "2, 1920"), (char[]){'1', '9', '2', '0', ',', ' ', '2'}, 7);
    put_file("columns.npy", bytes, size);
    phyctl(2, "replay " CODING " --rv 0,2 columns.npy");
    assert_contains(phyctl_err, "not a matrix of shape (2, 1920)");
    free(bytes);
    made_capture_free(made);
}

static void rounds_of_different_lengths_get_a_file_each(void **state)
{
    (void)state;
    struct made_capture *made = capture_of(msg3, 2, 6);
    made->capture.rounds[1].job.ldpc.coded_bits /= 2;
    made->capture.rounds[1].sections[JOB_INPUT].bytes /= 2;
    made_capture_rerun(made);
    put_capture(&made->capture, "a.phycap");
    phyctl(0, "replay --json --export b.npy a.phycap");
    assert_contains(phyctl_out, "\"files\": [\"b.0.npy\", \"b.1.npy\"]");
    phyctl(0, "replay --json " CODING " --rv 0 b.0.npy");
    assert_text_at(phyctl_json(0, 1), "payload", made->payload_hex);
    made_capture_free(made);
}

static void bbdev_files_hold_each_code_block_with_its_history(void **state)
{
    (void)state;
    enum {
        FIRST_BLOCK_DIGITS = (8456 + 24) / 2 / 4
    };
    struct phyd_ldpc coding = {.flags = PHYD_LDPC_SCRAMBLED,
                               .scrambling_seed = phyd_nr_scrambling_seed(0x43f7, 1),
                               .tbs = 8456,
                               .base_graph = 1,
                               .qm = 4,
                               .layers = 1,
                               .coded_bits = 12004};
    struct made_capture *made = needing_two_rounds(coding, 6.5);
    phyctl(0, "replay --export a.data a.phycap");
    assert_contains(phyctl_out, "a.0.data and a.1.data");
    assert_contains(phyctl_out, "values were divided by up to");

    phyctl(0, "replay --json a.0.data a.1.data");
    for (unsigned i = 0; i < 2; i++) {
        const json_t *result = phyctl_json(i, 3);
        assert_text_at(result, "status", "ok");
        const char *digits = made->payload_hex + i * FIRST_BLOCK_DIGITS;
        assert_memory_equal(text_at(result, "payload"), digits, FIRST_BLOCK_DIGITS - i * 24 / 4);
    }
    made_capture_free(made);
}

/* DPDK refuses a file with any key that it doesn't know, and compares the whole status. */
static void assert_dpdk_expects(const char *name, const char *status)
{
    char *text = get_file(name, NULL), entry[64];
    assert_null(strstr(text, "iter_max"));
    snprintf(entry, sizeof entry, "expected_status =\n%s\n", status);
    assert_contains(text, entry);
    free(text);
}

static void the_iteration_limit_goes_with_the_file(void **state)
{
    (void)state;
    struct made_capture *made = capture_of(msg3, 1, -3);
    put_file("a.i16", made->inputs[0], ROUND_BYTES);
    phyctl(0, "replay " CODING " --rv 0 --export b.data a.i16");
    assert_dpdk_expects("b.data", "OK");
    phyctl(1, "replay " CODING " --rv 0 --iterations 1 --export b.data a.i16");
    assert_contains(phyctl_out, "-t 1");
    phyctl(0, "replay b.data");
    assert_contains(phyctl_out, "crc-failed as expected, 1 iteration)");
    made_capture_free(made);
}

static void a_codeword_with_a_wrong_crc_fails_only_that(void **state)
{
    (void)state;
    /* With its CRC24B, a code block of a larger transport block has the size of one with a CRC24A.
     */
    struct made_capture *made = capture_of(qpsk_block(8456, 1, 12000), 1, 12);
    put_file("a.i16", made->inputs[0], 6000 * sizeof(int16_t));
    phyctl(1, "replay --quick --tbs 4240 --bg 1 --qm 2 --layers 1 --coded-bits 6000 --rv 0 "
              "--export b.data a.i16");
    assert_dpdk_expects("b.data", "CRC");
    phyctl(0, "replay b.data");
    made_capture_free(made);
}

/* Each round's sums are far past 16 bits, and the last round alone is not enough. */
static void earlier_rounds_keep_their_weight_at_any_scale(void **state)
{
    (void)state;
    struct phyd_ldpc coding = qpsk_block(56, 2, 34560);
    unsigned passed = 0;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct made_capture *made = made_capture_noisy(coding, 4, seed, -26.5, 8000);
        put_capture(&made->capture, "a.phycap");
        if (made->capture.rounds[3].completion.status == PHYD_OK) {
            passed++;
            phyctl(0, "replay --quick --export a.data a.phycap");
            assert_dpdk_expects("a.data", "OK");
        }
        made_capture_free(made);
    }
    assert_in_range(passed, 6, 8);
}

/* A receiver keeps a code block that has passed, whatever later rounds bring. */
static void a_block_that_passed_earlier_is_exported_from_then(void **state)
{
    (void)state;
    struct made_capture *made = capture_of(qpsk_block(8456, 1, 24000), 2, 12);
    int16_t *first = made->inputs[0], *second = made->inputs[1];
    memset(first + 12000, 0, 12000 * sizeof *first);
    for (unsigned i = 0; i < 12000; i++)
        second[i] = (int16_t)(-4 * second[i]);
    made_capture_rerun(made);
    put_capture(&made->capture, "a.phycap");
    assert_int_equal(made->capture.rounds[1].completion.status, PHYD_OK);
    phyctl(0, "replay --quick --export kept.data a.phycap");
    assert_contains(phyctl_out, "Each code block passes in some round");
    assert_dpdk_expects("kept.0.data", "OK");
    assert_dpdk_expects("kept.1.data", "OK");
    made_capture_free(made);
}

static void a_failed_block_is_exported_as_one(void **state)
{
    (void)state;
    struct made_capture *made = capture_of(msg3, 1, 6);
    put_file("a.i16", made->inputs[0], ROUND_BYTES);
    phyctl(1, "replay " CODING " --rv 2 --export b.data a.i16");
    assert_dpdk_expects("b.data", "SYNCRC");
    phyctl(0, "replay b.data");
    assert_contains(phyctl_out, "crc-failed as expected");
    phyctl(0, "replay --json b.data");
    assert_text_at(phyctl_json(0, 2), "verdict", "wrong-rv");
    assert_text_at(phyctl_json(0, 2), "payload", made->payload_hex);
    made_capture_free(made);
}

static void the_pcap_holds_the_payload(void **state)
{
    (void)state;
    struct made_capture *made = capture_of(msg3, 1, 6);
    phyctl(0, "replay --pcap a.pcap a.phycap a.phycap");
    assert_contains(phyctl_out, "wrote 2 payloads to a.pcap");
    size_t size;
    char *bytes = get_file("a.pcap", &size);
    assert_non_null(memmem(bytes, size, made->payload_hex, msg3.tbs / 4));
    free(bytes);
    made_capture_free(made);
}

static void no_input_is_written_over(void **state)
{
    (void)state;
    put_and_free(capture_of(msg3, 1, 6), "named.npy");
    put_and_free(capture_of(qpsk_block(8456, 1, 12000), 1, 12), "c.1.data");
    put_and_free(made_capture_encode(msg3, &(uint64_t){1}), "encode.phycap");

    static const char *const cases[][2] = {
        {"--export named.npy named.npy", "would overwrite the input"},
        {"--export c.data c.1.data", "would overwrite the input"},
        {"--pcap a.phycap a.phycap", "would overwrite the input"},
        {"--export c.npy a.phycap named.npy", "several inputs"},
        {"--export c.txt a.phycap", "must end in .npy"},
        {"--export absent/c.npy a.phycap", "can't write absent/c.npy"},
        {"--export c.npy encode.phycap", "holds no LLRs"},
    };
    phyctl_refuses_each("replay", cases, COUNT_OF(cases));
    assert_false(file_exists("c.npy") || file_exists("c.0.data"));
    phyctl(0, "replay named.npy c.1.data a.phycap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_holds_every_round_exactly),
        cmocka_unit_test(rounds_of_different_lengths_get_a_file_each),
        cmocka_unit_test(bbdev_files_hold_each_code_block_with_its_history),
        cmocka_unit_test(the_iteration_limit_goes_with_the_file),
        cmocka_unit_test(a_codeword_with_a_wrong_crc_fails_only_that),
        cmocka_unit_test(earlier_rounds_keep_their_weight_at_any_scale),
        cmocka_unit_test(a_block_that_passed_earlier_is_exported_from_then),
        cmocka_unit_test(a_failed_block_is_exported_as_one),
        cmocka_unit_test(the_pcap_holds_the_payload),
        cmocka_unit_test(no_input_is_written_over),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
