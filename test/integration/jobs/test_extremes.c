/* The daemon's backend against the scalar model, on legal jobs at the ends of their ranges, which
 * the random jobs of test_bit_exact seldom or never reach. */
#include "test/support/random_jobs.h"

enum {
    BATCH_BLOCKS = 512, /* of the CUDA backend */
    BG2_SEGMENT_BITS = 3816,
    LARGEST_BG2_TBS = 1572680, /* 413 blocks */
};

/* The ends of the range, and either side of where the CUDA backend changes its decoder. */
static const uint16_t liftings[] = {2, 60, 64, NR_MAX_LIFTING};
static struct exact_batch batch;

static struct rig *begin(void **state)
{
    batch = (struct exact_batch){.rig = *state};
    return batch.rig;
}

static struct phyd_ldpc code_block(unsigned base_graph, unsigned lifting, uint32_t coded_bits)
{
    return (struct phyd_ldpc){.base_graph = (uint8_t)base_graph,
                              .lifting = (uint16_t)lifting,
                              .qm = 1,
                              .coded_bits = coded_bits,
                              .max_iterations = 2};
}

/* With any values for LLRs. */
static struct phyd_job noise_decode(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = rig_decode(rig, coding);
    uint8_t *bytes = rig_at(rig, job.input);
    for (uint64_t i = 0; i < job.input.bytes; i++)
        bytes[i] = (uint8_t)rig_between(rig, 0, UINT8_MAX);
    return job;
}

/* An encode, a plain decode, and one whose soft_in fills the buffer. */
static void add_every_way(struct rig *rig, struct phyd_ldpc coding)
{
    exact_add(&batch, random_encode(rig, coding));
    coding.llr_format = (uint8_t)rig_between(rig, PHYD_LLR_I8, PHYD_LLR_I16);
    exact_add(&batch, noise_decode(rig, coding));
    struct phyd_job job = noise_decode(rig, coding);
    add_soft_buffers(rig, &job, layout_of(coding).code.buffer_bits, true);
    exact_add(&batch, job);
}

static void one_symbol_one_slot_and_one_payload_bit(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < 2 * COUNT_OF(liftings); i++) {
        const struct phyd_ldpc one_bit = code_block(1 + i % 2, liftings[i / 2], 1);
        add_every_way(rig, one_bit);

        struct phyd_ldpc coding = one_bit;
        coding.coded_bits = coding.qm = 10;
        coding.rv = 3;
        add_every_way(rig, coding);
        coding.buffer_bits = 1;
        add_every_way(rig, coding);

        /* The one slot comes after the most filler. */
        coding = one_bit;
        coding.filler_bits =
            (uint16_t)((nr_info_columns(coding.base_graph) - NR_PUNCTURED_COLUMNS) *
                       coding.lifting);
        coding.buffer_bits = coding.filler_bits + 1;
        coding.effort = coding.lifting < NR_MAX_LIFTING ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
        add_every_way(rig, coding);
    }

    struct phyd_ldpc coding = code_block(2, 2, 100);
    coding.crc = PHYD_CRC_16;
    coding.filler_bits = 3;
    add_every_way(rig, coding);
    exact_compare(&batch);
}

/* One position's sum reaches 2^30 in magnitude, under the least and the most gain too. */
static void the_most_repetition(void **state)
{
    static const uint16_t gains[] = {0, 1, UINT16_MAX};
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < COUNT_OF(gains) * COUNT_OF(liftings); i++) {
        struct phyd_ldpc coding = code_block(2, liftings[i / COUNT_OF(gains)], LDPC_MAX_REPETITION);
        coding.buffer_bits = 1;
        coding.llr_format = PHYD_LLR_I16;
        coding.gain = gains[i % COUNT_OF(gains)];
        struct phyd_job job = rig_decode(rig, coding);
        for (uint32_t k = 0; k < coding.coded_bits; k++)
            set_llr(&coding, rig_at(rig, job.input), k, i % 2 ? INT16_MAX : INT16_MIN);
        if (coding.gain)
            add_soft_buffers(rig, &job, 1, false);
        exact_add(&batch, job);
        exact_add(&batch, random_encode(rig, coding));
    }
    exact_compare(&batch);
}

/* The longest round that sends no position twice, and the shortest that does. */
static void the_whole_buffer_once(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < 8; i++) {
        struct phyd_ldpc coding =
            code_block(1, NR_MAX_LIFTING, NR_MAX_BUFFER_BITS - 4 + i / 4 * 10);
        coding.qm = 10;
        coding.filler_bits = 4;
        coding.rv = i % 4;
        coding.llr_format = i % 2;
        exact_add(&batch, noise_decode(rig, coding));
    }
    exact_compare(&batch);
}

/* The last of these ends where the scrambling sequence does. */
static void the_most_blocks_in_the_fewest_and_the_most_bits(void **state)
{
    struct rig *rig = begin(state);
    struct phyd_ldpc coding = {.tbs = LARGEST_BG2_TBS,
                               .base_graph = 2,
                               .qm = 1,
                               .layers = 1,
                               .coded_bits = NR_MAX_BLOCKS,
                               .nref = 1,
                               .flags = PHYD_LDPC_SCRAMBLED,
                               .scrambling_seed = 1,
                               .max_iterations = 1};
    const uint8_t *payload = rig_payload(rig, coding);
    exact_add(&batch, rig_encode(rig, coding, payload));
    exact_add(&batch, noise_decode(rig, coding));
    coding.coded_bits = PHYD_MAX_CODED_BITS;
    coding.nref = 0;
    exact_add(&batch, rig_encode(rig, coding, payload));
    exact_compare(&batch);
}

/* All blocks but the last pass at once, and are then recalled while it is decoded. */
static void the_most_recalls(void **state)
{
    struct rig *rig = begin(state);
    struct phyd_ldpc coding = qpsk_block(LARGEST_BG2_TBS, 2, LARGEST_BG2_TBS * 3 / 2);
    coding.flags = PHYD_LDPC_HARQ;
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job first = rig_decode_clean(rig, coding, payload);
    first.ldpc.flags |= PHYD_LDPC_NEW_DATA;
    uint32_t last_bits = layout_of(coding).long_bits;
    memset((int8_t *)rig_at(rig, first.input) + coding.coded_bits - last_bits, 0, last_bits);
    exact_add(&batch, first);
    exact_add(&batch, rig_decode_clean(rig, coding, payload));
    exact_compare(&batch);
    assert_int_equal(batch.tally.recalled, NR_MAX_BLOCKS - 1);
}

/* Few enough jobs for the daemon to take in one turn, with blocks of every size among them. */
static void a_full_batch_and_one_block_more(void **state)
{
    static const unsigned crowds[] = {300, 112};
    struct rig *rig = begin(state);
    batch.skip_alone = true;
    for (unsigned total = BATCH_BLOCKS; total <= BATCH_BLOCKS + 1; total++) {
        unsigned blocks = 0;
        for (unsigned i = 0; i < COUNT_OF(crowds); blocks += crowds[i++]) {
            struct phyd_ldpc coding =
                qpsk_block(crowds[i] * BG2_SEGMENT_BITS - 24, 2, crowds[i] * 1000);
            coding.gain = (uint16_t)(i * 100);
            coding.max_iterations = 1;
            assert_int_equal(layout_of(coding).blocks, crowds[i]);
            exact_add(&batch, noise_decode(rig, coding));
        }
        for (; blocks < total; blocks++) {
            unsigned lifting = nr_liftings[blocks % NR_LIFTINGS];
            struct phyd_ldpc coding =
                code_block(1 + blocks % 2, lifting, rig_between(rig, 1, 4000));
            struct phyd_job job = blocks % 8 ? noise_decode(rig, with_random_decoding(rig, coding))
                                             : random_encode(rig, coding);
            job.job_class = PHYD_CLASS_SLOT; /* urgent jobs have batches of their own */
            exact_add(&batch, job);
        }
        exact_compare(&batch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(one_symbol_one_slot_and_one_payload_bit),
        RIG_TEST(the_most_repetition),
        RIG_TEST(the_whole_buffer_once),
        RIG_TEST(the_most_blocks_in_the_fewest_and_the_most_bits),
        RIG_TEST(the_most_recalls),
        RIG_TEST(a_full_batch_and_one_block_more),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY RIG_UNLIMITED_DEEP);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
