/* The daemon against answers from other implementations, and from the standard's definitions. */
#include <zlib.h>

#include "test/support/random_jobs.h"
#include "test/support/reference.h"
#include "test/support/vectors.h"

static struct encode_vector vectors[ENCODE_VECTORS];
static uint8_t payload[PHYD_MAX_TBS / 8];

/* The daemon's codeword for `payload`, which stays in the arena. */
static const uint8_t *encode(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = rig_encode(rig, coding, payload);
    assert_int_equal(rig_expect_ok(rig, &job).ldpc.blocks, layout_of(coding).blocks);
    return rig_at(rig, job.output);
}

static struct phyd_job decode_of(struct rig *rig, struct phyd_ldpc coding, const uint8_t *codeword)
{
    struct phyd_job job = rig_decode(rig, coding);
    write_clean_llrs(&coding, codeword, rig_at(rig, job.input));
    return job;
}

/* Returns whether the job passed, which it may only do with the right payload. */
static bool passes(struct rig *rig, const struct phyd_job *job)
{
    char text[DESCRIPTION_BYTES];
    struct phyd_completion done = rig_run(rig, job);
    bool right = memcmp(rig_at(rig, job->output), payload, job->output.bytes) == 0;
    if (done.flags || (done.status != PHYD_CRC_FAILED && !(done.status == PHYD_OK && right)))
        fail_msg("%s, flags %#x, with the %s payload from %s", phyd_status_name(done.status),
                 done.flags, right ? "right" : "wrong", describe_job(job, text));
    return done.status == PHYD_OK;
}

static const uint8_t *encode_row(struct rig *rig, const struct encode_vector *vector)
{
    rig_reset(rig);
    encode_vector_payload(vector, payload);
    const uint8_t *codeword = encode(rig, vector->coding);
    if (crc32(0, codeword, divide_up(vector->coding.coded_bits, 8)) != vector->crc32)
        fail_msg("line %td of encode.tsv has another checksum", vector - vectors + 2);
    return codeword;
}

static void every_row_encodes_to_its_checksum_and_never_decodes_wrongly(void **state)
{
    struct rig *rig = *state;
    unsigned passed = 0;
    for (unsigned row = 0; row < ENCODE_VECTORS; row++) {
        struct phyd_job job = decode_of(rig, vectors[row].coding, encode_row(rig, &vectors[row]));
        passed += passes(rig, &job);
    }
    print_message("%u of %d rows decode alone\n", passed, ENCODE_VECTORS);
    assert_in_range(passed, ENCODE_VECTORS / 3, ENCODE_VECTORS);
}

static void ncb_or_k0_inside_the_filler(void **state)
{
    unsigned ends_inside = 0;
    unsigned starts_inside = 0;
    for (unsigned row = 0; row < ENCODE_VECTORS; row++) {
        struct nr_code code = layout_of(vectors[row].coding).code;
        unsigned start = nr_data_bits(&code) - NR_PUNCTURED_COLUMNS * code.lifting;
        unsigned end = start + code.filler_bits;
        unsigned k0 = nr_rv_start(&code, vectors[row].coding.rv);
        bool ends = code.buffer_bits > start && code.buffer_bits < end;
        bool starts = k0 >= start && k0 < end;
        if (ends || starts)
            encode_row(*state, &vectors[row]);
        ends_inside += ends;
        starts_inside += starts;
    }
    assert_true(ends_inside > 0 && starts_inside > 0);
}

/* Each round sends a percentage of the payload and a CRC's bits. Returns how many it took. */
static unsigned rounds_to_decode(struct rig *rig, struct phyd_ldpc coding,
                                 const unsigned percents[4])
{
    unsigned unit = coding.qm * coding.layers;
    coding.nref = 0;

    for (unsigned round = 0; round < 4; round++) {
        rig_reset(rig);
        coding = harq_round(coding, round);
        coding.coded_bits = divide_up((coding.tbs + 16) * percents[round] / 100, unit) * unit;
        struct phyd_job job = decode_of(rig, coding, encode(rig, coding));
        if (passes(rig, &job))
            return round + 1;
    }
    fail_msg("tbs %u on base graph %u does not decode in four rounds", coding.tbs,
             coding.base_graph);
    return 0;
}

static void every_size_decodes_over_its_redundancy_versions(void **state)
{
    /* In the first, no round can decode alone. In the second, the first three together can't. */
    static const unsigned even[] = {75, 75, 75, 75};
    static const unsigned late[] = {30, 30, 30, 400};
    unsigned sizes = 0;
    unsigned took_four = 0;
    for (unsigned row = 0; row < ENCODE_VECTORS; row++) {
        const struct phyd_ldpc *coding = &vectors[row].coding;
        if (row > 0 && coding->tbs == vectors[row - 1].coding.tbs &&
            coding->base_graph == vectors[row - 1].coding.base_graph)
            continue;
        encode_vector_payload(&vectors[row], payload);
        assert_in_range(rounds_to_decode(*state, *coding, even), coding->tbs > 200 ? 2 : 1, 4);
        took_four += rounds_to_decode(*state, *coding, late) == 4;
        sizes++;
    }
    /* Whole symbols give a few tiny blocks more than their share. */
    assert_in_range(took_four, sizes * 9 / 10, sizes);
}

/* 1024QAM on 275 PRBs and four layers. The checksum is py3gpp's. */
static void the_largest_block_of_the_standard_codes(void **state)
{
    const struct encode_vector largest = {
        .coding = {.tbs = 1573768, .base_graph = 1, .qm = 10, .layers = 4, .coded_bits = 1716000},
        .seed = 1024};
    encode_vector_payload(&largest, payload);
    const uint8_t *codeword = encode(*state, largest.coding);
    assert_int_equal(crc32(0, codeword, largest.coding.coded_bits / 8), 0x1fd6171d);
    struct phyd_job job = decode_of(*state, largest.coding, codeword);
    assert_true(passes(*state, &job));
}

/* Within the iterations that OAI allows. The blocks of two layers have large wrong LLRs. */
static void blocks_from_openairinterface_decode(void **state)
{
    struct rig *rig = *state;
    struct oai_vector blocks[OAI_VECTORS];
    read_oai_vectors(blocks);
    for (const struct oai_vector *block = blocks; block < blocks + OAI_VECTORS; block++) {
        read_data_file(payload, block->coding.tbs / 8, "oai/%s.payload", block->name);
        struct phyd_ldpc coding = block->coding;
        coding.llr_format = PHYD_LLR_I16;
        coding.max_iterations = 8;
        bool passed = false;
        for (unsigned round = 0; round < block->rounds && !passed; round++) {
            coding.rv = block->rvs[round];
            coding.flags = PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
            struct phyd_job job = rig_decode(rig, coding);
            read_data_file(rig_at(rig, job.input), job.input.bytes, "oai/%s.%u.i16", block->name,
                           round);
            passed = passes(rig, &job);
        }
        if (!passed)
            fail_msg("%s does not decode", block->name);
    }
}

/* Runs a test on small, segmented, unaligned and the largest transport blocks. */
static void for_each_size(struct rig *rig, void (*test)(struct rig *rig, struct phyd_ldpc coding))
{
    static const struct {
        unsigned base_graph, tbs;
    } sizes[] = {{2, 56},   {2, 3824}, {1, 3840},  {2, 3840},
                 {1, 8424}, {1, 8456}, {2, 29584}, {1, PHYD_MAX_TBS}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        rig_reset(rig);
        struct phyd_ldpc coding =
            random_transport_block(rig, sizes[i].base_graph, sizes[i].tbs, 60);
        coding.flags = coding.scrambling_seed = coding.nref = 0;
        encode_vector_payload(&(struct encode_vector){.coding = coding, .seed = coding.tbs},
                              payload);
        test(rig, coding);
    }
}

static void check_scrambling(struct rig *rig, struct phyd_ldpc coding)
{
    uint8_t *codeword = encode_locally(coding, payload);
    coding.flags = PHYD_LDPC_SCRAMBLED;
    coding.scrambling_seed = phyd_nr_scrambling_seed((uint16_t)rig_between(rig, 1, UINT16_MAX),
                                                     (uint16_t)rig_between(rig, 0, 1023));
    reference_scramble(codeword, coding.coded_bits, coding.scrambling_seed);

    struct phyd_job job = rig_encode(rig, coding, payload);
    rig_expect_output(rig, &job, codeword);
    job = decode_of(rig, coding, codeword);
    rig_expect_output(rig, &job, payload);
    job.ldpc.scrambling_seed ^= 1;
    job.ldpc.max_iterations = 2;
    rig_expect(rig, &job, PHYD_CRC_FAILED);
    free(codeword);
}

static void scrambling_is_the_gold_sequence(void **state)
{
    for_each_size(*state, check_scrambling);
}

static void check_segments(struct rig *rig, struct phyd_ldpc coding)
{
    uint8_t *codeword = encode_locally(coding, payload);
    uint8_t *segments = segments_of(payload, coding, false);
    coding.flags = PHYD_LDPC_WITH_CRC;

    struct phyd_job job = rig_encode(rig, coding, segments);
    rig_expect_output(rig, &job, codeword);
    job = decode_of(rig, coding, codeword);
    rig_expect_output(rig, &job, segments);
    free(segments);
    free(codeword);
}

static void with_crc_takes_and_gives_the_standards_segments(void **state)
{
    for_each_size(*state, check_segments);
}

static void check_bit_order(struct rig *rig, struct phyd_ldpc coding)
{
    uint8_t *codeword = encode_locally(coding, payload);
    uint8_t *reversed = zeroed(divide_up(coding.coded_bits, 8));
    for (uint32_t i = 0; i < coding.coded_bits; i++)
        reversed[i / 8] |= (uint8_t)(bit_at(codeword, i) << i % 8);

    coding.flags = PHYD_LDPC_LSB_FIRST;
    struct phyd_job job = rig_encode(rig, coding, payload);
    rig_expect_output(rig, &job, reversed);
    free(reversed);
    free(codeword);
}

static void lsb_first_reverses_each_byte(void **state)
{
    for_each_size(*state, check_bit_order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_row_encodes_to_its_checksum_and_never_decodes_wrongly),
        RIG_TEST(ncb_or_k0_inside_the_filler),
        RIG_TEST(every_size_decodes_over_its_redundancy_versions),
        RIG_TEST(the_largest_block_of_the_standard_codes),
        RIG_TEST(blocks_from_openairinterface_decode),
        RIG_TEST(scrambling_is_the_gold_sequence),
        RIG_TEST(with_crc_takes_and_gives_the_standards_segments),
        RIG_TEST(lsb_first_reverses_each_byte),
    };
    read_encode_vectors(vectors);
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
