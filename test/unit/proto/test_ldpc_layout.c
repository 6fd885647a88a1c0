/* Segmentation and the grant helper, against the standard's figures and other implementations'. */
#include <errno.h>
#include <phyd/nr.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/vectors.h"

static struct encode_vector vectors[ENCODE_VECTORS];

static void layouts_match_the_encode_vectors(void **state)
{
    (void)state;
    for (const struct encode_vector *row = vectors; row < vectors + ENCODE_VECTORS; row++) {
        struct ldpc_layout layout = layout_of(row->coding);
        assert_int_equal(layout.code.lifting, row->lifting);
        assert_int_equal(layout.blocks, row->blocks);
        assert_int_equal(layout.code.filler_bits, row->filler_bits);
        assert_int_equal(layout.short_blocks * layout.short_bits +
                             (layout.blocks - layout.short_blocks) * layout.long_bits,
                         row->coding.coded_bits);
    }
}

/* Kb, TS 38.212 5.2.2, for a block of B bits. */
static unsigned standard_columns(unsigned base_graph, unsigned bits)
{
    static const unsigned by_thresholds_passed[] = {6, 8, 9, 10};
    return base_graph == 1 ? 22 : by_thresholds_passed[(bits > 192) + (bits > 560) + (bits > 640)];
}

static void every_size_takes_the_smallest_lifting_that_holds_it(void **state)
{
    (void)state;
    unsigned most_blocks = 0;
    for (uint32_t i = 2; i <= 2 * PHYD_MAX_TBS / 8 + 1; i++) {
        struct phyd_job job = decode_job_for((struct phyd_ldpc){
            .tbs = i / 2 * 8, .base_graph = 1 + i % 2, .qm = 1, .layers = 1, .coded_bits = 1000});
        unsigned bits = job.ldpc.tbs + (job.ldpc.tbs > 3824 ? 24 : 16);
        unsigned largest = job.ldpc.base_graph == 1 ? 8448 : 3840;
        unsigned blocks = bits <= largest ? 1 : divide_up(bits, largest - 24);

        struct ldpc_layout layout;
        enum phyd_field field = ldpc_layout_of(&job, &layout);
        assert_int_equal(field, bits % blocks ? PHYD_FIELD_TBS : PHYD_FIELD_NONE);
        if (field)
            continue;

        unsigned data_bits = bits / blocks + (blocks > 1 ? 24 : 0);
        const uint16_t *lifting = nr_liftings;
        while (standard_columns(job.ldpc.base_graph, bits) * *lifting < data_bits)
            lifting++;
        assert_int_equal(layout.blocks, blocks);
        assert_int_equal(layout.code.lifting, *lifting);
        assert_int_equal(nr_data_bits(&layout.code), data_bits);
        most_blocks = max_unsigned(most_blocks, blocks);
    }
    assert_int_equal(most_blocks, NR_MAX_BLOCKS);
}

static struct phyd_ldpc coding_of(struct phyd_nr_grant grant)
{
    struct phyd_ldpc coding = {0};
    assert_int_equal(phyd_nr_grant_coding(&grant, &coding), 0);
    return coding;
}

static struct phyd_nr_grant grant_of(unsigned prbs, unsigned symbols, unsigned dmrs_res,
                                     unsigned qm, unsigned rate_x2048, unsigned layers)
{
    return (struct phyd_nr_grant){.prbs = prbs,
                                  .symbols = symbols,
                                  .dmrs_res = dmrs_res,
                                  .qm = qm,
                                  .rate_x2048 = rate_x2048,
                                  .layers = layers};
}

/* The grants are those of Table 5.1.3.1-1 that give each block's G. */
static void grants_give_the_sizes_that_openairinterface_chose(void **state)
{
    (void)state;
    const struct {
        const char *name;
        struct phyd_nr_grant grant;
    } cases[] = {
        {"ulsim_qpsk_30dB", grant_of(50, 12, 6, 2, 2 * 679, 1)},
        {"ulsim_qam16_12dB", grant_of(50, 12, 6, 4, 2 * 658, 1)},
        {"ulsim_qam64_273prb_22dB", grant_of(273, 12, 6, 6, 2 * 910, 1)},
        {"ulsim_qam64_2layers_lbrm_30dB", grant_of(106, 12, 6, 6, 2 * 567, 2)},
        {"ulsim_qpsk_tiny_0dB", grant_of(8, 12, 6, 2, 2 * 120, 1)},
        {"msg3", grant_of(8, 11, 12, 2, 2 * 157, 1)},
    };
    struct oai_vector blocks[OAI_VECTORS];
    read_oai_vectors(blocks);
    unsigned matched = 0;
    for (size_t i = 0; i < COUNT_OF(cases) * OAI_VECTORS; i++) {
        const struct oai_vector *block = &blocks[i % OAI_VECTORS];
        if (strcmp(block->name, cases[i / OAI_VECTORS].name) != 0)
            continue;
        struct phyd_ldpc coding = coding_of(cases[i / OAI_VECTORS].grant);
        coding.nref = block->coding.nref;
        assert_memory_equal(&coding, &block->coding, sizeof coding);
        matched++;
    }
    assert_int_equal(matched, COUNT_OF(cases));
}

/* Worked out from TS 38.214 5.1.3.2 and TS 38.212 7.2.2. */
static void grants_at_the_edges_of_each_rule(void **state)
{
    (void)state;
    const struct {
        struct phyd_nr_grant grant;
        unsigned tbs, base_graph;
    } cases[] = {
        {grant_of(1, 1, 11, 1, 1, 1), 24, 2},        /* N_info 0.0005 */
        {grant_of(3, 14, 24, 2, 2 * 120, 1), 96, 2}, /* 101.25 */
        {grant_of(239, 2, 8, 2, 1024, 1), 3824, 2},  /* exactly 3824 */
        {grant_of(239, 2, 8, 2, 1025, 1), 3840, 1},  /* 3827.7 */
        {grant_of(239, 4, 16, 2, 512, 1), 3824, 2},  /* 3824 at rate 1/4 */
        {grant_of(240, 4, 16, 2, 512, 1), 3848, 2},  /* 3840: two blocks of 1936 */
        {grant_of(243, 2, 8, 2, 1024, 1), 3840, 1},  /* 3888 is 24 + 60.4 x 64 */
        {grant_of(245, 2, 8, 2, 1024, 1), 3904, 1},  /* 3920 is 24 + 60.9 x 64 */
        {grant_of(251, 2, 16, 2, 2015, 1), 3904, 1}, /* 3951.3: 61.4 */
        {grant_of(10, 10, 20, 2, 1372, 1), 1352, 2}, /* rate 0.6699 */
        {grant_of(10, 10, 20, 2, 1373, 1), 1352, 1}, /* rate 0.6704 */
        {grant_of(2, 8, 12, 2, 1800, 1), 288, 2},    /* 295.3 */
        {grant_of(2, 8, 12, 2, 1860, 1), 304, 1},    /* 305.2 */
        {grant_of(273, 14, 12, 8, 2 * 948, 4), 1277992, 1},
        {grant_of(273, 14, 6, 8, 2 * 948, 4), 1277992, 1}, /* 162 count as 156 */
        {grant_of(275, 14, 12, 10, 2 * 948, 4), PHYD_MAX_TBS, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct phyd_ldpc coding = coding_of(cases[i].grant);
        assert_int_equal(coding.tbs, cases[i].tbs);
        assert_int_equal(coding.base_graph, cases[i].base_graph);
    }

    /* Overhead and scaling lower the size, and leave the coded bits. */
    struct phyd_nr_grant grant = grant_of(10, 10, 14, 2, 1024, 1);
    grant.overhead_res = 6;
    grant.tb_scaling_log2 = 2;
    assert_int_equal(coding_of(grant).tbs, 256); /* 250 */
    assert_int_equal(coding_of(grant).coded_bits, 2120);
}

/* Whatever the helper gives is a job, and its small sizes include the encode vectors'. */
static void every_grant_gives_a_valid_job(void **state)
{
    (void)state;
    bool given[3824 / 8 + 1] = {0};
    for (unsigned prbs = 1; prbs <= 275; prbs++) {
        for (unsigned rate = 60; rate < 1900; rate += 7) {
            struct phyd_ldpc coding =
                coding_of(grant_of(prbs, 2 + rate % 13, 12, 2 + rate % 3 * 2, rate, 1 + rate % 4));
            struct ldpc_layout layout = layout_of(coding);
            assert_int_equal(nr_data_bits(&layout.code) % 8, 0);
            if (coding.tbs <= 3824)
                given[coding.tbs / 8] = true;
        }
    }
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        count += given[i];
    assert_int_equal(count, 93);

    for (const struct encode_vector *row = vectors; row < vectors + ENCODE_VECTORS; row++)
        assert_true(row->coding.tbs > 3824 || given[row->coding.tbs / 8]);
}

static void impossible_grants_change_nothing(void **state)
{
    (void)state;
    struct phyd_nr_grant grants[] = {
        grant_of(0, 14, 12, 2, 240, 1),
        grant_of(276, 14, 12, 2, 240, 1),
        grant_of(1, 0, 0, 2, 240, 1),
        grant_of(1, 15, 12, 2, 240, 1),
        grant_of(1, 1, 12, 2, 240, 1),
        grant_of(1, 14, 12, 3, 240, 1),
        grant_of(1, 14, 12, 2, 0, 1),
        grant_of(1, 14, 12, 2, 2048, 1),
        grant_of(1, 14, 12, 2, 240, 0),
        grant_of(1, 14, 12, 2, 240, 5),
        grant_of(275, 14, 12, 10, 2000, 4), /* too large */
        {.prbs = 1, .symbols = 14, .qm = 2, .rate_x2048 = 240, .layers = 1, .overhead_res = 7},
        {.prbs = 1, .symbols = 14, .qm = 2, .rate_x2048 = 240, .layers = 1, .tb_scaling_log2 = 3},
        {.prbs = 1, .symbols = 14, .qm = 2, .rate_x2048 = 240, .layers = 1, .reserved[5] = 1},
    };
    for (size_t i = 0; i < COUNT_OF(grants); i++) {
        struct phyd_ldpc coding = {.tbs = 1};
        assert_int_equal(phyd_nr_grant_coding(&grants[i], &coding), -EINVAL);
        assert_int_equal(coding.tbs, 1);
    }
}

static void the_scrambling_seed_joins_rnti_and_cell(void **state)
{
    (void)state;
    assert_int_equal(phyd_nr_scrambling_seed(1, 2), 32770);
    assert_int_equal(phyd_nr_scrambling_seed(UINT16_MAX, 1023), 0x7fff83ff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_match_the_encode_vectors),
        cmocka_unit_test(every_size_takes_the_smallest_lifting_that_holds_it),
        cmocka_unit_test(grants_give_the_sizes_that_openairinterface_chose),
        cmocka_unit_test(grants_at_the_edges_of_each_rule),
        cmocka_unit_test(every_grant_gives_a_valid_job),
        cmocka_unit_test(impossible_grants_change_nothing),
        cmocka_unit_test(the_scrambling_seed_joins_rnti_and_cell),
    };
    read_encode_vectors(vectors);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
