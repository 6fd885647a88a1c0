/* phyctl encode and decode: their options, their results and their output files. */
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "test/support/phyctl.h"
#include "test/support/reference.h"
#include "test/support/vectors.h"

#define ENCODE "encode " MSG3_CODING " --rv 0 "
#define DECODE "decode " MSG3_CODING " "
#define HARQ_BLOCK "--tbs 17928 --bg 1 --qm 4 --layers 1 --coded-bits 27600"
#define HARQ_ROUND(round) " data/oai/ulsim_harq_qam16_6dB." #round ".i16"

static int put_inputs(void **state)
{
    (void)state;
    put_link("data", getenv("PHYD_TEST_DATA"));
    put_file("payload", msg3_block, MSG3_PAYLOAD_BYTES);
    put_clean_llrs("clean.i8", msg3_codeword);
    put_sparse_file("silence.i8", MSG3_CODED_BITS);
    return 0;
}

static void encodes_rows_of_the_table(void **state)
{
    (void)state;
    static struct encode_vector vectors[ENCODE_VECTORS];
    read_encode_vectors(vectors);
    for (size_t row = 0; row < ENCODE_VECTORS; row += 74) {
        const struct phyd_ldpc *coding = &vectors[row].coding;
        uint8_t *payload = test_malloc(coding->tbs / 8);
        encode_vector_payload(&vectors[row], payload);
        put_file("row", payload, coding->tbs / 8);
        test_free(payload);

        phyctl(0,
               "encode --tbs %u --bg %u --qm %u --layers %u --coded-bits %u --nref %u --rv %u "
               "row -o bits --json",
               coding->tbs, coding->base_graph, coding->qm, coding->layers, coding->coded_bits,
               coding->nref, coding->rv);
        const json_t *result = phyctl_json(0, 1);
        assert_text_at(result, "status", "ok");
        assert_text_at(result, "backend", phyd_backend_name(test_backend()));
        assert_int_at(result, "blocks", vectors[row].blocks);
        size_t size;
        char *bits = get_file("bits", &size);
        assert_int_equal(size, (coding->coded_bits + 7) / 8);
        assert_int_equal(crc32_z(0, (const Bytef *)bits, size), vectors[row].crc32);
        free(bits);
    }
}

static void local_needs_no_daemon(void **state)
{
    (void)state;
    phyctl(0, NO_DAEMON ENCODE "--local payload -o bits");
    assert_file_is("bits", msg3_codeword, sizeof msg3_codeword);

    phyctl(0, NO_DAEMON DECODE "--local --json --rv 0,0 silence.i8 clean.i8 -o out");
    assert_text_at(phyctl_json(0, 2), "status", "no-signal");
    assert_text_at(phyctl_json(1, 2), "backend", "cpu");
    assert_true(json_is_false(json_object_get(phyctl_json(1, 2), "harq_lost")));
    assert_file_is("out", msg3_block, MSG3_PAYLOAD_BYTES);

    phyctl(0, "replay --local --json " MSG3_CODING " --rv 0 clean.i8");
    assert_text_at(phyctl_json(0, 1), "daemon_rerun/comparison", "skipped");

    static const char *const commands[] = {
        "encode",    "decode",         "replay",     "bler",
        "fft a.npy", "beamform a.npy", "ofdm a.npy", "convolve a.npy b.npy",
        "wave a.png"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        phyctl(2, "%s --local --socket absent.sock", commands[i]);
        assert_contains(phyctl_err, "--local uses no daemon");
    }
}

static void scrambles_and_descrambles(void **state)
{
    (void)state;
    uint8_t scrambled[sizeof msg3_codeword];
    memcpy(scrambled, msg3_codeword, sizeof scrambled);
    reference_scramble(scrambled, MSG3_CODED_BITS, (0x4601 << 15) + 10);
    /* A leading zero is not octal. */
    phyctl(0, ENCODE "--rnti 0x4601 --nid 010 payload -o bits");
    assert_file_is("bits", scrambled, sizeof scrambled);

    put_clean_llrs("scrambled.i8", scrambled);
    phyctl(0, DECODE "--rv 0 --rnti 17921 --nid 10 --effort fast scrambled.i8 -o out");
    assert_file_is("out", msg3_block, MSG3_PAYLOAD_BYTES);
    phyctl(1, DECODE "--rv 0 --iterations 3 --json scrambled.i8 -o out");
    assert_int_at(phyctl_json(0, 1), "iterations", 3);
}

static void combines_rounds_until_one_passes(void **state)
{
    (void)state;
    uint8_t payload[17928 / 8];
    read_data_file(payload, sizeof payload, "oai/ulsim_harq_qam16_6dB.payload");
    phyctl(0, "decode --json " HARQ_BLOCK " --rv 0,2,3,1 -o out" HARQ_ROUND(0) HARQ_ROUND(1)
                  HARQ_ROUND(2) HARQ_ROUND(3));
    assert_file_is("out", payload, sizeof payload);
    assert_text_at(phyctl_json(0, 2), "status", "crc-failed");
    const json_t *last = phyctl_json(1, 2);
    assert_text_at(last, "status", "ok");
    assert_text_at(last, "backend", phyd_backend_name(test_backend()));
    assert_members(last, "{'round': 1, 'rv': 2, 'blocks_passed': 3}");

    phyctl(1, "decode " HARQ_BLOCK " --rv 2 -o out" HARQ_ROUND(1));
    assert_contains(phyctl_out, "crc-failed, 0 of 3 code blocks");
}

static void says_when_the_deep_pass_ran(void **state)
{
    (void)state;
    int8_t llrs[MSG3_CODED_BITS];
    for (unsigned i = 0; i < MSG3_CODED_BITS; i++)
        llrs[i] = (int8_t)(msg3_sign(i) * (i % 11 < 3 ? -20 : 20));
    put_file("flipped.i8", llrs, sizeof llrs);

    phyctl(1, DECODE "--rv 0 --iterations 1 --json flipped.i8 -o out");
    assert_true(json_is_false(json_object_get(phyctl_json(0, 1), "deep_ran")));
    phyctl(0, DECODE "--rv 0 --iterations 1 --effort deep --json flipped.i8 -o rescued");
    assert_true(json_is_true(json_object_get(phyctl_json(0, 1), "deep_ran")));
    assert_true(json_is_false(json_object_get(phyctl_json(0, 1), "deep_skipped")));
    assert_file_is("rescued", msg3_block, MSG3_PAYLOAD_BYTES);
    phyctl(0, DECODE "--rv 0 --iterations 1 --effort deep flipped.i8 -o out");
    assert_contains(phyctl_out, "deep ran");
}

static void a_failure_writes_nothing(void **state)
{
    (void)state;
    phyctl(1, DECODE "--rv 0 silence.i8 -o fresh");
    assert_contains(phyctl_out, "round 0, rv 0, silence.i8: no-signal");
    assert_contains(phyctl_err, "fresh was not written");
    assert_false(file_exists("fresh"));

    put_text("kept", "earlier");
    phyctl(1, DECODE "--rv 2 clean.i8 -o kept");
    assert_file_is("kept", "earlier", strlen("earlier"));
}

static void an_output_is_never_an_input(void **state)
{
    (void)state;
    assert_int_equal(symlink("payload", folder_path("alias")), 0);
    phyctl_refuses(ENCODE "payload -o alias", "would overwrite the input payload");
    assert_file_is("payload", msg3_block, MSG3_PAYLOAD_BYTES);
    phyctl(2, DECODE "--rv 0,0 clean.i8 silence.i8 -o ./silence.i8");
    assert_contains(phyctl_err, "would overwrite the input silence.i8");
}

static void links_pipes_and_modes_survive_a_write(void **state)
{
    (void)state;
    put_text("target", "an earlier file, longer than the payload");
    assert_int_equal(chmod(folder_path("target"), 0640), 0);
    assert_int_equal(chmod(folder_path("clean.i8"), 0644), 0);
    assert_int_equal(symlink("target", folder_path("link")), 0);
    phyctl(0, DECODE "--rv 0 clean.i8 -o link");
    assert_file_is("target", msg3_block, MSG3_PAYLOAD_BYTES);
    struct stat info;
    assert_int_equal(stat(folder_path("target"), &info), 0);
    assert_int_equal(info.st_mode & ACCESSPERMS, 0640);

    assert_int_equal(mkfifo(folder_path("pipe"), 0600), 0);
    int fd = open(folder_path("pipe"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    phyctl(0, DECODE "--rv 0 clean.i8 -o pipe");
    uint8_t received[2 * MSG3_PAYLOAD_BYTES];
    assert_int_equal(read(fd, received, sizeof received), MSG3_PAYLOAD_BYTES);
    assert_memory_equal(received, msg3_block, MSG3_PAYLOAD_BYTES);
    close(fd);
}

static void file_names_stay_text(void **state)
{
    (void)state;
    put_clean_llrs("\033[2J\xff.i8", msg3_codeword);
    phyctl(0, DECODE "--rv 0 \033[2J\xff.i8 -o out");
    assert_contains(phyctl_out, "\\x1b[2J\\xff.i8: ok");
    phyctl(0, DECODE "--rv 0 \033[2J\xff.i8 -o out --json");
    assert_text_at(phyctl_json(0, 1), "file", "\\x1b[2J\\xff.i8");
    phyctl_refuses(DECODE "--rv 0 \033[1m.i8 -o out", "can't open \\x1b[1m.i8");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"encode --tbs 56 --qm 2 payload -o no", "add --bg 1|2 --layers L --coded-bits G --rv R"},
        {ENCODE "--tbs 57 payload -o no", "--tbs is 57, but must be a multiple of 8"},
        {ENCODE "--tbs 7 payload -o no", "it counts bits, not bytes"},
        {ENCODE "--nref full payload -o no", "0 for the full buffer"},
        {ENCODE "--tbs 1278000 payload -o no", "--tbs is 1278000, but must"},
        {ENCODE "--tbs 4294967352 payload -o no", "--tbs is '4294967352'"},
        {ENCODE "--tbs 56k payload -o no", "--tbs is '56k'"},
        {ENCODE "--bg 3 payload -o no", "--bg is 3, but must be 1 or 2"},
        {ENCODE "--bg 258 payload -o no", "--bg is 258, but must be 1 or 2"},
        {ENCODE "--qm 16 payload -o no", "--qm is 16, but must be 1, 2, 4"},
        {ENCODE "--layers 5 payload -o no", "--layers is 5, but must be 1 to 4\n"},
        {ENCODE "--coded-bits 865 payload -o no", "--coded-bits is 865, but must be a multiple"},
        {ENCODE "--rnti 1 payload -o no", "--rnti and --nid go together"},
        {ENCODE "--rnti a3f1 --nid 0 payload -o no", "hexadecimal after 0x"},
        {ENCODE "--rnti 1 --nid 1024 payload -o no", "--nid is '1024'"},
        {ENCODE "--tbs 64 payload -o no", "payload holds 7 bytes, but --tbs 64 needs 8"},
        {ENCODE "clean.i8 -o no", "clean.i8 holds 864 bytes, but --tbs 56 needs 7"},
        {ENCODE "absent -o no", "can't open absent"},
        {ENCODE "data -o no", "can't read data"},
        {ENCODE "-o no", "one payload file"},
        {ENCODE "payload", "add -o FILE"},
        {ENCODE "payload -o -", "-o - is standard output"},
        {ENCODE "payload -o /dev/stdout", "-o /dev/stdout is standard output"},
        {ENCODE "payload -o .", "can't write ."},
        {ENCODE "payload -o absent/no", "can't write absent/no"},
        {"encode " MSG3_CODING " --rv 0,2 payload -o no", "one redundancy version at a time"},
        {DECODE "--rv 4 clean.i8 -o no", "--rv is '4'"},
        {DECODE "--rv 0, clean.i8 -o no", "--rv is '0,'"},
        {DECODE "--rv 0 --rv 2 clean.i8 clean.i8 -o no", "--rv is given twice"},
        {DECODE "--rv 0 clean.i8 clean.i8 -o no",
         "lists 1 round, but the number of LLR files is 2"},
        {DECODE "--rv 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0 -o no", "limit of 16 rounds"},
        {DECODE "--rv 0,2 clean.i8 absent.i8 -o no", "can't open absent.i8"},
        {DECODE "--rv 0 --iterations 51 clean.i8 -o no", "--iterations is '51'"},
        {DECODE "--rv 0 --effort slow clean.i8 -o no", "--effort is 'slow'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyctl_refuses(cases[i][0], cases[i][1]);
        assert_false(file_exists("no"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_rows_of_the_table),
        cmocka_unit_test(local_needs_no_daemon),
        cmocka_unit_test(scrambles_and_descrambles),
        cmocka_unit_test(combines_rounds_until_one_passes),
        cmocka_unit_test(says_when_the_deep_pass_ran),
        cmocka_unit_test(a_failure_writes_nothing),
        cmocka_unit_test(an_output_is_never_an_input),
        cmocka_unit_test(links_pipes_and_modes_survive_a_write),
        cmocka_unit_test(file_names_stay_text),
        cmocka_unit_test(mistakes_are_named),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, put_inputs, rig_stop_daemon);
}
