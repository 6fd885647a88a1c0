/* Inputs on which other LDPC decoders have gone wrong in the field. */
#include "kernels/awgn/awgn.h"
#include "test/support/reference.h"
#include "test/support/rig.h"
#include "test/support/vectors.h"

static const struct phyd_ldpc three_blocks = {
    .tbs = 17928, .base_graph = 1, .qm = 4, .layers = 1, .coded_bits = 27600};
static const struct phyd_ldpc no_crc = {
    .base_graph = 1, .lifting = 36, .qm = 2, .coded_bits = 1600};

static uint8_t payload[4096];

/* Fills `payload`. */
static void draw_payload(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = encode_job_for(coding);
    memcpy(payload, rig_payload(rig, coding), sizes_of(&job).input_bytes);
}

static void expect_round_trip(struct rig *rig, struct phyd_ldpc coding, double esn0_db)
{
    rig_reset(rig);
    draw_payload(rig, coding);
    struct phyd_job job = rig_decode_noisy(rig, coding, payload, esn0_db);
    rig_expect_output(rig, &job, payload);
}

static void base_graph_2_and_small_liftings_decode_on_this_backend(void **state)
{
    for (uint8_t graph = 1; graph <= 2; graph++) {
        for (size_t i = 0; i < NR_LIFTINGS && (graph == 2 || nr_liftings[i] < 128); i++) {
            struct phyd_ldpc coding = {.base_graph = graph,
                                       .lifting = nr_liftings[i],
                                       .crc = PHYD_CRC_16,
                                       .qm = 2,
                                       .coded_bits = 50U * nr_liftings[i]};
            expect_round_trip(*state, coding, 7);
        }
    }
}

static void all_zero_llrs_are_no_signal(void **state)
{
    struct rig *rig = *state;
    const struct phyd_ldpc codings[] = {msg3_coding, three_blocks, no_crc};
    for (size_t i = 0; i < 4 * COUNT_OF(codings); i++) {
        struct phyd_ldpc coding = codings[i / 4];
        coding.llr_format = i % 2;
        coding.flags = i / 2 % 2 ? PHYD_LDPC_NO_EARLY_STOP : 0;
        struct phyd_job job = rig_decode_silence(rig, coding);
        struct phyd_completion done = rig_expect(rig, &job, PHYD_NO_SIGNAL);
        assert_int_equal(done.ldpc.blocks_passed, 0);

        const struct phyd_block_result *results = rig_at(rig, job.ldpc.block_results);
        for (unsigned block = 0; block < done.ldpc.blocks; block++)
            assert_int_equal(results[block].status, PHYD_NO_SIGNAL);
    }
}

static void a_clean_rv1_alone_never_passes_as_zeros(void **state)
{
    struct rig *rig = *state;
    struct phyd_ldpc coding = msg3_coding;
    coding.rv = 1;
    coding.coded_bits = 144;
    for (unsigned i = 0; i < 2 * PHYD_MAX_ITERATIONS; i++) {
        coding.max_iterations = (uint8_t)(1 + i / 2);
        coding.flags = i % 2 ? PHYD_LDPC_NO_EARLY_STOP : 0;
        draw_payload(rig, coding);
        struct phyd_job job = rig_decode_clean(rig, coding, payload);
        unsigned status = rig_run(rig, &job).status;
        if (status == PHYD_OK)
            assert_memory_equal(rig_at(rig, job.output), payload, job.output.bytes);
        else
            assert_int_equal(status, PHYD_CRC_FAILED);
    }
}

static void a_payload_of_zeros_decodes(void **state)
{
    const struct phyd_ldpc codings[] = {msg3_coding, three_blocks, no_crc};
    memset(payload, 0, sizeof payload);
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        struct phyd_job job = rig_decode_clean(*state, codings[i], payload);
        rig_expect_output(*state, &job, payload);
    }
}

static void lifting_and_filler_need_not_be_multiples_of_8(void **state)
{
    struct phyd_ldpc coding = msg3_coding;
    assert_int_equal(layout_of(coding).code.lifting, 12);
    expect_round_trip(*state, coding, 0);

    coding.tbs = 72;
    assert_int_equal(layout_of(coding).code.lifting, 15);
    assert_int_equal(layout_of(coding).code.filler_bits, 62);
    expect_round_trip(*state, coding, 0);
}

static int lowest_llr(const struct phyd_ldpc *coding)
{
    return coding->llr_format == PHYD_LLR_I16 ? INT16_MIN : INT8_MIN;
}

/* With the type's two ends for LLRs. */
static struct phyd_job decode_extreme(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = rig_decode_clean(rig, coding, payload);
    void *llrs = rig_at(rig, job.input);
    int lowest = lowest_llr(&coding);
    for (uint32_t i = 0; i < coding.coded_bits; i++)
        set_llr(&coding, llrs, i, llr_at(&coding, llrs, i) < 0 ? lowest : -lowest - 1);
    return job;
}

/* For a code block with no filler, sent from rv 0 with one bit a symbol. */
static void assert_saturated(const struct rig *rig, const struct phyd_job *job, unsigned count)
{
    const int16_t *soft = rig_at(rig, job->ldpc.soft_out);
    for (unsigned i = 0; i < count; i++)
        assert_int_equal(soft[i], llr_at(&job->ldpc, rig_at(rig, job->input), i) < 0 ? -INT16_MAX
                                                                                     : INT16_MAX);
}

static void the_most_repetition_does_not_overflow(void **state)
{
    struct rig *rig = *state;
    struct phyd_ldpc coding = {.base_graph = 2,
                               .lifting = 2,
                               .buffer_bits = 40,
                               .qm = 1,
                               .coded_bits = 40 * LDPC_MAX_REPETITION,
                               .llr_format = PHYD_LLR_I16,
                               .gain = UINT16_MAX};
    draw_payload(rig, coding);
    struct phyd_job job = decode_extreme(rig, coding);
    job.ldpc.soft_out = rig_take(rig, sizes_of(&job).soft_bytes, 2);
    rig_expect_output(rig, &job, payload);
    assert_saturated(rig, &job, coding.buffer_bits);

    /* Too weak for one copy of the buffer, or for ten. */
    coding = msg3_coding;
    coding.coded_bits = 552 * 300;
    expect_round_trip(rig, coding, -23);
}

static void blocks_of_unequal_length_decode(void **state)
{
    struct phyd_ldpc coding = three_blocks;
    coding.layers = 3;
    for (unsigned extra = 1; extra <= 2; extra++) {
        coding.coded_bits = (3 * 800 + extra) * coding.qm * coding.layers;
        assert_int_equal(layout_of(coding).short_blocks, 3 - extra);
        expect_round_trip(*state, coding, 13);
    }
}

static void convergence_on_the_last_iteration_is_a_pass(void **state)
{
    struct rig *rig = *state;
    struct phyd_ldpc coding = three_blocks;
    coding.max_iterations = PHYD_MAX_ITERATIONS;
    draw_payload(rig, coding);
    struct phyd_job job = rig_decode_noisy(rig, coding, payload, 10);
    uint8_t needed = rig_expect_output(rig, &job, payload).ldpc.iterations;
    assert_in_range(needed, 3, PHYD_MAX_ITERATIONS);

    job.ldpc.max_iterations = needed - 1;
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).ldpc.iterations, needed - 1);
    job.ldpc.max_iterations = needed;
    assert_int_equal(rig_expect_output(rig, &job, payload).ldpc.iterations, needed);
}

/* The errors of a word, from its first parity column, and the core's checks that they break. */
struct parity_errors {
    struct graph_entry entries[GRAPH_MAX_ENTRIES];
    unsigned entry_count, first_column, lifting;
    bool wrong[NR_CORE_ROWS][NR_MAX_LIFTING];
};

static bool check_is_broken(const struct parity_errors *errors, unsigned row, unsigned z)
{
    bool broken = false;
    for (unsigned i = 0; i < errors->entry_count; i++) {
        const struct graph_entry *entry = &errors->entries[i];
        unsigned bit = (z + entry->shifts[nr_lifting_set(errors->lifting)]) % errors->lifting;
        if (entry->row == row && entry->column >= errors->first_column)
            broken ^= errors->wrong[entry->column - errors->first_column][bit];
    }
    return broken;
}

/* Flips one bit of the first parity column, and mends each of the first three rows with the column
 * that follows. That pushes the damage down into a single check of the last row. */
static void break_one_check(const struct phyd_ldpc *coding, unsigned first_bit, int8_t *llrs)
{
    struct parity_errors errors = {.first_column = nr_info_columns(coding->base_graph),
                                   .lifting = coding->lifting};
    errors.entry_count = read_graph(coding->base_graph, errors.entries);
    errors.wrong[0][first_bit] = true;
    for (unsigned row = 0; row < NR_CORE_ROWS - 1; row++)
        for (unsigned z = 0; z < errors.lifting; z++)
            errors.wrong[row + 1][z] = check_is_broken(&errors, row, z);

    int8_t *parity = llrs + (errors.first_column - NR_PUNCTURED_COLUMNS) * errors.lifting;
    for (unsigned row = 0; row < NR_CORE_ROWS; row++) {
        unsigned broken = 0;
        for (unsigned z = 0; z < errors.lifting; z++, parity++) {
            broken += check_is_broken(&errors, row, z);
            *parity = (int8_t)(errors.wrong[row][z] ? -*parity : *parity);
        }
        assert_int_equal(broken, row == NR_CORE_ROWS - 1);
    }
}

static void one_bad_check_in_the_last_core_row_is_a_failure(void **state)
{
    static const uint16_t liftings[] = {15, 52, NR_MAX_LIFTING};
    struct rig *rig = *state;
    for (size_t i = 0; i < 2 * COUNT_OF(liftings); i++) {
        struct phyd_ldpc coding = {
            .base_graph = 1 + i % 2, .lifting = liftings[i / 2], .crc = PHYD_CRC_24B, .qm = 1};
        coding.coded_bits = (nr_info_columns(coding.base_graph) + 2) * coding.lifting;
        draw_payload(rig, coding);
        coding.flags = PHYD_LDPC_WITH_CRC;

        /* The checks at both ends of the row are among those that these bits lead to. */
        const unsigned first_bits[] = {0, 1, coding.lifting / 2U, coding.lifting - 1U};
        for (size_t k = 0; k < COUNT_OF(first_bits); k++) {
            struct phyd_job sound = rig_decode_clean(rig, coding, payload);
            struct phyd_job broken = rig_decode_clean(rig, coding, payload);
            break_one_check(&coding, first_bits[k], rig_at(rig, broken.input));
            rig_expect(rig, &sound, PHYD_OK);
            rig_expect(rig, &broken, PHYD_CRC_FAILED);
            /* The data and its CRC are right, so only that check can have failed it. */
            assert_memory_equal(rig_at(rig, broken.output), rig_at(rig, sound.output),
                                sound.output.bytes);
        }
    }
}

/* A quarter of the bits are wrong, and only their magnitudes, all past 127, say which. */
static void int16_llrs_are_not_clipped_to_int8(void **state)
{
    struct rig *rig = *state;
    struct phyd_ldpc coding = qpsk_block(1032, 2, 2400);
    coding.llr_format = PHYD_LLR_I16;
    draw_payload(rig, coding);
    struct phyd_job job = rig_decode_clean(rig, coding, payload);
    int16_t *llrs = rig_at(rig, job.input);
    for (uint32_t i = 0; i < coding.coded_bits; i++)
        llrs[i] = (int16_t)(llrs[i] / CLEAN_LLR * (rig_between(rig, 0, 3) ? 20000 : -200));
    rig_expect_output(rig, &job, payload);

    for (uint32_t i = 0; i < coding.coded_bits; i++)
        llrs[i] = llrs[i] < 0 ? -INT8_MAX : INT8_MAX;
    rig_expect(rig, &job, PHYD_CRC_FAILED);
}

/* Three rounds repeat too few bits to decode, which drives them to the limit; the fourth adds the
 * rest. A sum that wrapped would have the wrong sign. */
static void run_extreme_rounds(struct rig *rig, struct phyd_ldpc coding)
{
    const unsigned short_bits = 600;
    bool stored = coding.flags & PHYD_LDPC_HARQ;
    struct phyd_span soft = rig_take(rig, layout_of(coding).code.buffer_bits * sizeof(int16_t), 2);
    draw_payload(rig, coding);
    for (unsigned round = 0; round < 4; round++) {
        struct phyd_ldpc sent = coding;
        sent.coded_bits = round < 3 ? short_bits : coding.coded_bits;
        struct phyd_job job = decode_extreme(rig, sent);
        if (stored) {
            job.ldpc.flags |= round == 0 ? PHYD_LDPC_NEW_DATA : 0;
        } else {
            job.ldpc.soft_in = (struct phyd_span){soft.offset, round ? soft.bytes : 0};
            job.ldpc.soft_out = soft;
        }
        if (round < 3)
            rig_expect(rig, &job, PHYD_CRC_FAILED);
        else
            rig_expect_output(rig, &job, payload);
        if (!stored && round > 0)
            assert_saturated(rig, &job, short_bits);
    }
}

static void extreme_values_saturate_over_four_rounds(void **state)
{
    for (unsigned i = 0; i < 4; i++) {
        struct phyd_ldpc coding = no_crc;
        coding.qm = 1;
        coding.llr_format = i % 2;
        coding.gain = coding.llr_format == PHYD_LLR_I8 ? UINT16_MAX : 0;
        coding.flags = i / 2 ? PHYD_LDPC_HARQ : 0;
        run_extreme_rounds(*state, coding);
    }
}

/* The int16 LLRs of `payload`, as the channel leaves them. */
static struct phyd_job decode_through(struct rig *rig, struct phyd_ldpc coding,
                                      struct awgn *channel)
{
    coding.llr_format = PHYD_LLR_I16;
    struct phyd_job job = rig_decode(rig, coding);
    write_noisy_llrs(coding, payload, channel, rig_at(rig, job.input));
    return job;
}

/* One fast iteration leaves the work to the deep pass. */
static void large_wrong_llrs_are_overruled(void **state)
{
    static const struct {
        unsigned tbs, base_graph, qm, coded_bits, wrong_llrs;
        double esn0_db;
    } cases[] = {
        {288, 2, 2, 1920, 10, -2.5}, {352, 1, 8, 512, 1, 30},     {3824, 2, 2, 7680, 40, 3},
        {8424, 1, 2, 9504, 12, 8},   {8424, 1, 6, 11262, 34, 25}, {8424, 1, 6, 9120, 8, 22},
        {8424, 1, 6, 9120, 8, 40},   {8424, 1, 8, 12672, 40, 30},
    };
    struct rig *rig = *state;
    for (unsigned i = 0; i < 10 * COUNT_OF(cases); i++) {
        struct phyd_ldpc coding = {.tbs = cases[i / 10].tbs,
                                   .base_graph = (uint8_t)cases[i / 10].base_graph,
                                   .qm = (uint8_t)cases[i / 10].qm,
                                   .layers = 1,
                                   .coded_bits = cases[i / 10].coded_bits,
                                   .effort = i % 2 ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST,
                                   .max_iterations = i % 2 ? 1 : 8};
        struct awgn channel = {.random = i,
                               .esn0_db = cases[i / 10].esn0_db,
                               .qm = coding.qm,
                               .wrong_llrs = cases[i / 10].wrong_llrs};
        awgn_set_magnitude(&channel, 256);
        rig_reset(rig);
        draw_payload(rig, coding);
        struct phyd_job job = decode_through(rig, coding, &channel);
        rig_expect_output(rig, &job, payload);
    }
}

/* As when a UE misses two grants. The good round alone has 2 dB to spare. */
static void faint_rounds_do_not_spoil_a_good_one(void **state)
{
    struct rig *rig = *state;
    for (unsigned i = 0; i < 8; i++) {
        struct phyd_ldpc coding = {.tbs = i % 2 ? 8424 : 1256,
                                   .base_graph = 1,
                                   .qm = 6,
                                   .layers = 1,
                                   .coded_bits = i % 2 ? 11232 : 1680};
        draw_payload(rig, coding);
        for (uint8_t round = 0; round < 3; round++) {
            bool good = round == 2;
            struct awgn channel = {
                .random = 3 * i + round, .esn0_db = good ? 17.5 : -20, .qm = 6, .silent = !good};
            awgn_set_magnitude(&channel, good ? 1000 : 5);
            rig_reset(rig);
            coding.rv = good ? 3 : 2 * round;
            coding.flags = PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
            struct phyd_job job = decode_through(rig, coding, &channel);
            rig_expect(rig, &job, good ? PHYD_OK : PHYD_CRC_FAILED);
        }
    }
}

/* Runs a round under HARQ id 0, then again under id 1 with its LLRs multiplied. Returns
 * whether it passed. */
static bool compare_scales(struct rig *rig, struct phyd_job job, unsigned factor)
{
    struct phyd_completion quiet = rig_run(rig, &job);
    uint8_t quiet_output[sizeof payload];
    memcpy(quiet_output, rig_at(rig, job.output), job.ldpc.tbs / 8);

    int16_t *llrs = rig_at(rig, job.input);
    for (uint32_t at = 0; at < job.ldpc.coded_bits; at++) {
        assert_true(abs(llrs[at]) * factor <= INT16_MAX);
        llrs[at] = (int16_t)(llrs[at] * (int)factor);
    }
    job.ldpc.harq_id = 1;
    struct phyd_completion loud = rig_expect(rig, &job, quiet.status);
    assert_int_equal(loud.ldpc.iterations, quiet.ldpc.iterations);
    assert_memory_equal(rig_at(rig, job.output), quiet_output, job.ldpc.tbs / 8);
    return quiet.status == PHYD_OK;
}

/* Each needs about four rounds, and at the larger scale their sums pass 16 bits. */
static void a_larger_scale_changes_no_result(void **state)
{
    static const struct {
        unsigned tbs, base_graph, coded_bits;
        double esn0_db;
    } cases[] = {{56, 2, 8640, -21.5}, {1032, 2, 24000, -15.5}, {3848, 1, 12000, -6.8}};
    struct rig *rig = *state;
    unsigned late_passes = 0;
    for (unsigned i = 0; i < 8 * COUNT_OF(cases); i++) {
        struct phyd_ldpc coding =
            qpsk_block(cases[i / 8].tbs, cases[i / 8].base_graph, cases[i / 8].coded_bits);
        coding.effort = i % 2 ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
        struct awgn channel = {.random = i, .esn0_db = cases[i / 8].esn0_db, .qm = 2};
        awgn_set_magnitude(&channel, 64);
        draw_payload(rig, coding);
        bool passed = false;
        for (uint8_t round = 0; round < 4 && !passed; round++) {
            rig_reset(rig);
            coding.rv = round;
            coding.flags = PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
            passed = compare_scales(rig, decode_through(rig, coding, &channel), 64);
            late_passes += passed && round >= 2;
        }
    }
    assert_true(late_passes > 4 * COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(base_graph_2_and_small_liftings_decode_on_this_backend),
        RIG_TEST(all_zero_llrs_are_no_signal),
        RIG_TEST(a_clean_rv1_alone_never_passes_as_zeros),
        RIG_TEST(a_payload_of_zeros_decodes),
        RIG_TEST(lifting_and_filler_need_not_be_multiples_of_8),
        RIG_TEST(the_most_repetition_does_not_overflow),
        RIG_TEST(blocks_of_unequal_length_decode),
        RIG_TEST(convergence_on_the_last_iteration_is_a_pass),
        RIG_TEST(one_bad_check_in_the_last_core_row_is_a_failure),
        RIG_TEST(int16_llrs_are_not_clipped_to_int8),
        RIG_TEST(extreme_values_saturate_over_four_rounds),
        RIG_TEST(large_wrong_llrs_are_overruled),
        RIG_TEST(faint_rounds_do_not_spoil_a_good_one),
        RIG_TEST(a_larger_scale_changes_no_result),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
