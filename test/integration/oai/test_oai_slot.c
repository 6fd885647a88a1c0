/* The slot interface in each layout, through the daemon and without one. */
#include <zlib.h>

#include "test/support/oai_plugin.h"
#include "test/support/rig.h"

enum {
    MANY_BLOCKS = 150
};

struct subject {
    enum oai_layout layout;
    bool has_daemon;
    struct oai_plugin plugin;
    unsigned blocks; /* that it has been given */
    uint64_t random;
};

static struct rig *observer;

static int start(void **state)
{
    struct subject *subject = *state;
    oai_log_clear();
    subject->plugin = oai_start(subject->layout, subject->has_daemon ? phyd->socket : OAI_NO_SOCKET,
                                "threads = 1\nharq_mib = 2\n");
    return 0;
}

/* Every test thus proves who did its work. */
static int stop(void **state)
{
    struct subject *subject = *state;
    oai_stop_with(&subject->plugin, subject->has_daemon ? subject->blocks : 0,
                  subject->has_daemon ? 0 : subject->blocks, 0);
    return 0;
}

static void decode_slot(struct subject *subject, struct oai_block *blocks, unsigned count)
{
    assert_int_equal(oai_decode(&subject->plugin, blocks, count), 0);
    subject->blocks += count;
}

static enum oai_verdict decode(struct subject *subject, struct oai_block *block)
{
    decode_slot(subject, block, 1);
    return oai_verdict(block);
}

static enum oai_verdict decode_half(struct subject *subject, struct oai_block *block, unsigned half)
{
    oai_receive_part(block, half, 2);
    return decode(subject, block);
}

static void every_vector_decodes_in_one_slot(void **state)
{
    struct oai_vector vectors[OAI_VECTORS];
    struct oai_block blocks[OAI_VECTORS];
    read_oai_vectors(vectors);
    for (unsigned i = 0; i < OAI_VECTORS; i++) {
        blocks[i] = oai_vector_block(vectors[i].name);
        blocks[i].process = i;
    }
    decode_slot(*state, blocks, OAI_VECTORS);
    for (unsigned i = 0; i < OAI_VECTORS; i++) {
        assert_int_equal(oai_verdict(&blocks[i]), vectors[i].rounds == 1 ? OAI_ACK : OAI_NACK);
        for (unsigned round = 1; round < vectors[i].rounds && !blocks[i].passed[0]; round++) {
            oai_receive_vector(&blocks[i], vectors[i].name, round);
            decode(*state, &blocks[i]);
        }
        assert_int_equal(oai_verdict(&blocks[i]), OAI_ACK);
        oai_block_free(&blocks[i]);
    }
}

/* Gives that many HARQ processes a round that fails, and then one that needs it. Returns how many
 * pass. */
static unsigned combine_many(struct subject *subject, struct phyd_ldpc coding, unsigned count,
                             unsigned slot_blocks)
{
    struct oai_block *blocks = zeroed(count * sizeof *blocks);
    for (unsigned i = 0; i < count; i++) {
        blocks[i] = oai_random_block(&subject->random, i % 16 ? coding : oai_two_segments);
        /* Two PHY instances in one process number their processes alike. */
        blocks[i].process = i / 2;
    }
    unsigned passed = 0;
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned i = 0; i < count; i++)
            oai_receive_part(&blocks[i], half, 2);
        for (unsigned i = 0; i < count; i += slot_blocks)
            decode_slot(subject, blocks + i, min_unsigned(slot_blocks, count - i));
        for (unsigned i = 0; i < count; i++) {
            assert_in_range(oai_verdict(&blocks[i]), OAI_NACK, half ? OAI_ACK : OAI_NACK);
            passed += oai_verdict(&blocks[i]) == OAI_ACK;
        }
    }
    for (unsigned i = 0; i < count; i++)
        oai_block_free(&blocks[i]);
    free(blocks);
    return passed;
}

static void a_slot_of_many_blocks_combines_each_with_its_own(void **state)
{
    assert_int_equal(combine_many(*state, oai_one_segment, MANY_BLOCKS, MANY_BLOCKS), MANY_BLOCKS);
}

static void past_256_harq_processes_only_the_excess_is_lost(void **state)
{
    assert_int_equal(combine_many(*state, oai_one_segment, 256, 16), 256);
    assert_int_equal(oai_log_count("won't be combined"), 0);
    assert_int_equal(combine_many(*state, oai_one_segment, 257, 1), 256);
    assert_int_equal(oai_log_count("256 other HARQ processes are under way"), 1);
}

/* The first rounds are a fifth more than the 2 MiB. The daemon has them all in its own memory. */
static void past_harq_mib_only_the_excess_is_lost(void **state)
{
    struct subject *subject = *state;
    struct phyd_ldpc coding = qpsk_block(8424, 1, 11000);
    assert_in_range(combine_many(subject, coding, 120, 1), subject->has_daemon ? 120 : 98,
                    subject->has_daemon ? 120 : 99);
    assert_int_equal(oai_log_count("raise harq_mib"), !subject->has_daemon);
}

static void the_largest_blocks_take_several_submits(void **state)
{
    struct subject *subject = *state;
    /* 275 PRBs of 1024QAM on four layers. */
    struct phyd_ldpc largest = {
        .tbs = PHYD_MAX_TBS, .coded_bits = 1716000, .base_graph = 1, .qm = 10, .layers = 4};
    struct oai_block blocks[2];
    for (unsigned i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = oai_random_block(&subject->random, largest);
    decode_slot(subject, blocks, COUNT_OF(blocks));
    for (unsigned i = 0; i < COUNT_OF(blocks); i++) {
        assert_int_equal(oai_verdict(&blocks[i]), OAI_ACK);
        oai_block_free(&blocks[i]);
    }
}

/* Of the bits in the order of encode.tsv: the most significant first. */
static uint32_t checksum(struct oai_block *block)
{
    unsigned bytes = divide_up(block->coding.coded_bits, 8);
    for (uint8_t *byte = block->coded; byte < block->coded + bytes; byte++) {
        unsigned bits = (*byte & 0x0f) << 4 | *byte >> 4;
        bits = (bits & 0x33) << 2 | (bits >> 2 & 0x33);
        *byte = (uint8_t)((bits & 0x55) << 1 | (bits >> 1 & 0x55));
    }
    return (uint32_t)crc32(0, block->coded, bytes);
}

/* The rows that OAI can ask for. Made once, since their CRCs are computed a bit at a time. */
static struct {
    unsigned count;
    struct oai_block blocks[ENCODE_VECTORS];
    uint32_t checksums[ENCODE_VECTORS];
} rows;

static void read_rows(void)
{
    static struct encode_vector vectors[ENCODE_VECTORS];
    static uint8_t payload[PHYD_MAX_TBS / 8];
    read_encode_vectors(vectors);
    for (const struct encode_vector *row = vectors; row < vectors + ENCODE_VECTORS; row++) {
        if (!oai_can_express(row->coding))
            continue;
        encode_vector_payload(row, payload);
        rows.blocks[rows.count] = oai_block_of(row->coding, payload);
        rows.checksums[rows.count++] = row->crc32;
    }
}

static void every_row_encodes_to_its_checksum(void **state)
{
    struct subject *subject = *state;
    unsigned limited = 0;
    for (unsigned first = 0, wanted = 1; first < rows.count; first += wanted, wanted *= 2) {
        unsigned count = min_unsigned(wanted, rows.count - first);
        assert_int_equal(oai_encode(&subject->plugin, rows.blocks + first, count), 0);
    }
    for (unsigned i = 0; i < rows.count; i++) {
        assert_int_equal(checksum(&rows.blocks[i]), rows.checksums[i]);
        limited += rows.blocks[i].lbrm_bits != 0;
    }
    subject->blocks += rows.count;
    assert_true(rows.count > ENCODE_VECTORS * 9 / 10 && limited > ENCODE_VECTORS / 10);
}

/* From 2025.w40 on it divides the size in bytes by 8, where it means to multiply. */
static void the_ues_encodes_need_no_true_size(void **state)
{
    struct subject *subject = *state;
    for (unsigned i = 0; i < rows.count; i++) {
        struct oai_call call = oai_encode_call(subject->layout, &rows.blocks[i], 1);
        OAI_PUT(call.heads, 20, uint32_t, rows.blocks[i].coding.tbs / 8 / 8);
        assert_int_equal(subject->plugin.encoder(call.slot), 0);
        oai_call_end(&call);
        assert_int_equal(checksum(&rows.blocks[i]), rows.checksums[i]);
    }
    subject->blocks += rows.count;
}

/* The UE passes the base graph that the retransmission's own code rate would choose. */
static void a_retransmission_keeps_its_base_graph(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_one_segment);
    assert_int_equal(decode_half(subject, &block, 0), OAI_NACK);
    oai_receive_part(&block, 1, 2);
    block.coding.base_graph = 1;
    assert_int_equal(decode(subject, &block), OAI_ACK);
    oai_block_free(&block);
}

struct ending {
    const struct oai_block *block;
    unsigned calls, segments_passed;
};

static void note_ending(void *argument)
{
    struct ending *ending = argument;
    ending->calls++;
    ending->segments_passed = ending->block->passed_count;
}

static void the_callback_comes_once_and_after_the_results(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_two_segments);
    for (unsigned count = 0; count <= 1; count++) {
        struct ending ending = {.block = &block};
        void (*callback)(void *) = note_ending;
        struct oai_call call = oai_decode_call(subject->layout, &block, count);
        memcpy(call.slot + 32, &callback, sizeof callback);
        OAI_PUT(call.slot, 40, void *, &ending);
        assert_int_equal(subject->plugin.decoder(call.slot), 0);
        oai_call_end(&call);
        assert_int_equal(ending.calls, 1);
        assert_int_equal(ending.segments_passed, count * block.count);
    }
    subject->blocks++;
    oai_block_free(&block);
}

static void only_the_flag_starts_a_block(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_two_segments);
    assert_int_equal(decode_half(subject, &block, 0), OAI_NACK);
    assert_false(block.new_data[0] || block.new_data[1]);
    oai_mark_new_data(&block);
    assert_int_equal(decode_half(subject, &block, 1), OAI_NACK);
    /* Still rv 0. */
    assert_int_equal(decode_half(subject, &block, 0), OAI_ACK);
    oai_block_free(&block);
}

static void a_block_can_start_with_any_rv(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_two_segments);
    assert_int_equal(decode_half(subject, &block, 0), OAI_NACK);

    block.coding.rv = 2;
    oai_block_renew(&block, &subject->random);
    assert_int_equal(decode(subject, &block), OAI_NACK);
    block.coding.rv = 0;
    assert_int_equal(decode_half(subject, &block, 0), OAI_ACK);
    oai_block_free(&block);
}

static void a_missed_first_round_never_gives_the_old_payload(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_one_segment);
    assert_int_equal(decode_half(subject, &block, 0), OAI_NACK);
    assert_int_equal(decode_half(subject, &block, 1), OAI_ACK);

    oai_block_renew(&block, &subject->random);
    block.new_data[0] = false;
    assert_int_equal(decode_half(subject, &block, 1), OAI_NACK);
    assert_int_equal(decode_half(subject, &block, 0), OAI_ACK);
    oai_block_free(&block);
}

static void zero_llrs_fail_and_a_zero_payload_passes(void **state)
{
    struct subject *subject = *state;
    static const uint8_t zeros[1032 / 8];
    struct oai_block block = oai_block_of(oai_one_segment, zeros);
    for (unsigned round = 0; round < 10; round++) {
        block.passed_count = block.count;
        assert_int_equal(decode(subject, &block), OAI_NACK);
    }
    oai_receive_clean(&block);
    assert_int_equal(decode(subject, &block), OAI_ACK);
    oai_block_free(&block);
}

static void a_segment_that_passed_is_given_and_counted_again(void **state)
{
    struct subject *subject = *state;
    struct oai_block block = oai_random_block(&subject->random, oai_two_segments);
    unsigned first_llrs = oai_two_segments.coded_bits / 4 * 2;
    memset(block.llrs + first_llrs, 0,
           (oai_two_segments.coded_bits - first_llrs) * sizeof(int16_t));
    block.passed_count = 7;
    assert_int_equal(decode(subject, &block), OAI_NACK);
    assert_true(block.passed[0] && block.passed_count == 1);

    oai_receive_clean(&block);
    memset(block.llrs, 0, first_llrs * sizeof(int16_t));
    assert_int_equal(decode(subject, &block), OAI_ACK);
    oai_block_free(&block);
}

static void an_empty_slot_is_no_error(void **state)
{
    struct subject *subject = *state;
    assert_int_equal(oai_decode(&subject->plugin, NULL, 0), 0);
    assert_int_equal(oai_encode(&subject->plugin, NULL, 0), 0);
}

/* Only an urgent job has a deep pass after it fails. */
static void the_msg3_rule_makes_a_job_urgent(void **state)
{
    (void)state;
    static const struct {
        const char *rule;
        uint8_t prbs, mcs, layers;
        bool urgent;
    } cases[] = {
        {"", 8, 4, 1, true},
        {"", 8, 5, 1, false},
        {"", 7, 0, 1, false},
        {"", 9, 0, 1, false},
        {"", 8, 0, 2, false},
        {"prbs = off", 8, 0, 1, false},
        {"prbs = 12\nmax_mcs = 6", 12, 6, 1, true},
    };
    uint64_t random = 1;
    for (unsigned i = 0; i < OAI_LAYOUTS * COUNT_OF(cases); i++) {
        struct subject subject = {.plugin = oai_start(i % OAI_LAYOUTS, phyd->socket,
                                                      "threads = 1\nharq_mib = 1\n[msg3]\n%s\n",
                                                      cases[i / OAI_LAYOUTS].rule)};
        struct oai_block block = oai_random_block(&random, oai_one_segment);
        block.prbs = cases[i / OAI_LAYOUTS].prbs;
        block.mcs = cases[i / OAI_LAYOUTS].mcs;
        block.coding.layers = cases[i / OAI_LAYOUTS].layers;
        json_int_t before = rig_count(observer, "deep/ran");
        assert_int_equal(decode_half(&subject, &block, 0), OAI_NACK);
        assert_int_equal(rig_count(observer, "deep/ran") - before, cases[i / OAI_LAYOUTS].urgent);
        oai_block_free(&block);
        oai_stop_with(&subject.plugin, 1, 0, 0);
    }
}

// clang-format off
#define ON(test, layout_name, daemon, words) \
    {#test " in " #layout_name words, test, start, stop, \
     &(struct subject){.layout = OAI_##layout_name, .has_daemon = (daemon)}}
// clang-format on
#define IN_LAYOUT(test, layout) ON(test, layout, true, ""), ON(test, layout, false, ", alone")
#define IN_BOTH_YEARS(test) IN_LAYOUT(test, 2025), IN_LAYOUT(test, 2026_LARGE_TIMER)
#define FROM_HEADERS(test) ON(test, STAND_IN_NESTED, true, ""), ON(test, STAND_IN_FLAT, true, "")
#define IN_ALL_LAYOUTS(test)                                                                       \
    IN_BOTH_YEARS(test), IN_LAYOUT(test, 2026_SMALL_TIMER), FROM_HEADERS(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_LAYOUTS(every_vector_decodes_in_one_slot),
        IN_ALL_LAYOUTS(a_slot_of_many_blocks_combines_each_with_its_own),
        IN_ALL_LAYOUTS(every_row_encodes_to_its_checksum),
        IN_LAYOUT(past_256_harq_processes_only_the_excess_is_lost, 2025),
        IN_LAYOUT(past_harq_mib_only_the_excess_is_lost, 2025),
        IN_LAYOUT(the_largest_blocks_take_several_submits, 2025),
        IN_LAYOUT(the_largest_blocks_take_several_submits, STAND_IN_FLAT),
        IN_LAYOUT(the_ues_encodes_need_no_true_size, 2025),
        ON(the_ues_encodes_need_no_true_size, 2026_LARGE_TIMER, false, ", alone"),
        IN_BOTH_YEARS(a_retransmission_keeps_its_base_graph),
        ON(the_callback_comes_once_and_after_the_results, STAND_IN_FLAT, true, ""),
        IN_ALL_LAYOUTS(only_the_flag_starts_a_block),
        IN_BOTH_YEARS(a_block_can_start_with_any_rv),
        IN_BOTH_YEARS(a_missed_first_round_never_gives_the_old_payload),
        IN_BOTH_YEARS(zero_llrs_fail_and_a_zero_payload_passes),
        IN_BOTH_YEARS(a_segment_that_passed_is_given_and_counted_again),
        IN_BOTH_YEARS(an_empty_slot_is_no_error),
        cmocka_unit_test(the_msg3_rule_makes_a_job_urgent),
    };
    phyd = test_daemon_start(OAI_DAEMON_CONFIG);
    observer = rig_open_small(phyd, "probe", 1);
    read_rows();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (unsigned i = 0; i < rows.count; i++)
        oai_block_free(&rows.blocks[i]);
    rig_close(observer);
    test_daemon_stop(phyd);
    return failures;
}
