/* The daemon's HARQ store as a client sees it, with the faults that other stacks have had. */
#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/work.h"
#include "test/support/rig.h"

enum {
    NEW = PHYD_LDPC_NEW_DATA,
    AGAIN = 0,
    COMBINED = 0,
    LOST = PHYD_DONE_HARQ_LOST,
};

/* A round of 900 bits can't carry 1032. With rv 0 and rv 2 together, they decode. */
static const struct phyd_ldpc half = {
    .tbs = 1032, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = 900, .max_iterations = 30};

/* A transport or code block, through its rounds. */
struct process {
    struct rig *rig;
    struct phyd_ldpc coding;
    uint8_t payload[PHYD_MAX_TBS / 8];
};

static struct process first, second;

static void new_block(struct process *process, struct rig *rig, struct phyd_ldpc coding)
{
    process->rig = rig;
    process->coding = coding;
    awgn_random_bytes(&rig->random, process->payload, sizeof process->payload);
}

static struct phyd_job round_of(struct process *process, unsigned flags, unsigned rv)
{
    struct phyd_ldpc coding = process->coding;
    coding.flags |= PHYD_LDPC_HARQ | flags;
    coding.rv = (uint8_t)rv;
    return rig_decode_clean(process->rig, coding, process->payload);
}

static void fails(struct process *process, unsigned flags, unsigned rv, unsigned done_flags)
{
    struct phyd_job job = round_of(process, flags, rv);
    assert_int_equal(rig_expect(process->rig, &job, PHYD_CRC_FAILED).flags, done_flags);
}

static void passes(struct process *process, unsigned flags, unsigned rv, unsigned done_flags)
{
    struct phyd_job job = round_of(process, flags, rv);
    assert_int_equal(rig_expect_output(process->rig, &job, process->payload).flags, done_flags);
}

static void release(struct rig *rig, uint64_t harq_id)
{
    rig_expect(rig, &(struct phyd_job){.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = harq_id},
               PHYD_OK);
}

static void only_the_new_data_flag_starts_a_block(void **state)
{
    /* Round 0 is never submitted. The round that finds nothing becomes the stored state. */
    new_block(&first, *state, half);
    fails(&first, AGAIN, 2, LOST);
    passes(&first, AGAIN, 0, COMBINED);

    /* New data with rv 2, then a retransmission with rv 0. */
    new_block(&first, *state, half);
    fails(&first, NEW, 2, COMBINED);
    passes(&first, AGAIN, 0, COMBINED);

    /* New data discards even what would have helped. */
    fails(&first, NEW, 0, COMBINED);
    fails(&first, NEW, 2, COMBINED);
}

static void nothing_of_a_full_buffer_remains_for_a_limited_one(void **state)
{
    struct rig *rig = *state;
    struct phyd_ldpc full = half;
    full.coded_bits = layout_of(half).selection.slots;
    full.llr_format = PHYD_LLR_I16;
    struct phyd_ldpc limited = half;
    limited.nref = 4000;

    for (unsigned flags = AGAIN; flags <= NEW; flags += NEW) {
        new_block(&first, rig, full);
        struct phyd_job noise = round_of(&first, NEW, 0);
        awgn_random_bytes(&rig->random, rig_at(rig, noise.input), noise.input.bytes);
        rig_expect(rig, &noise, PHYD_CRC_FAILED);

        /* These two rounds leave a gap, where the noise would show. */
        new_block(&second, rig, limited);
        fails(&second, flags, 0, flags == NEW ? COMBINED : LOST);
        second.coding.coded_bits = 1600;
        passes(&second, AGAIN, 2, COMBINED);
    }
}

static void a_retransmission_of_something_else_is_decoded_alone(void **state)
{
    struct phyd_ldpc others[] = {half, half, half, half, half};
    others[0].tbs += 8;
    others[1].base_graph = 1;
    others[2].nref = 5000;
    others[3].harq_generation++;
    /* The very same code, in the other form. */
    struct nr_code code = layout_of(half).code;
    others[4] = (struct phyd_ldpc){.base_graph = 2,
                                   .lifting = code.lifting,
                                   .filler_bits = code.filler_bits,
                                   .crc = code.crc,
                                   .qm = 2,
                                   .coded_bits = half.coded_bits};

    for (size_t i = 0; i < 2 * COUNT_OF(others); i++) {
        new_block(&first, *state, half);
        fails(&first, NEW, 2, COMBINED);
        first.coding = others[i / 2];
        if (i % 2) {
            fails(&first, AGAIN, 0, LOST);
        } else {
            /* Enough to decode, unless the stored bits are another payload's and were used. */
            new_block(&first, *state, others[i / 2]);
            first.coding.coded_bits = 3000;
            first.coding.gain = PHYD_GAIN_ONE / 16;
            passes(&first, AGAIN, 0, LOST);
        }
    }
}

static void a_retransmission_after_expiry_is_decoded_alone(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("[harq]\nexpiry_ms = 20\n");
    struct rig *rig = rig_open(daemon);
    new_block(&first, rig, half);
    fails(&first, NEW, 0, COMBINED);
    assert_eventually(rig_count(rig, "harq/expired") == 1);
    assert_eventually(rig_count(rig, "harq/bytes") == 0);
    fails(&first, AGAIN, 2, LOST);
    rig_close(rig);
    test_daemon_stop(daemon);
}

static const struct phyd_ldpc three_blocks = {
    .tbs = 17928, .base_graph = 1, .qm = 4, .layers = 1, .coded_bits = 27600};

/* Of a round of `three_blocks`. */
static void erase_block(struct rig *rig, const struct phyd_job *job, unsigned block)
{
    size_t bytes = job->input.bytes / 3;
    memset((int8_t *)rig_at(rig, job->input) + block * bytes, 0, bytes);
}

static void assert_block(const struct rig *rig, const struct phyd_job *job, unsigned block,
                         enum phyd_status status, bool iterated)
{
    const struct phyd_block_result *results = rig_at(rig, job->ldpc.block_results);
    assert_int_equal(results[block].status, status);
    assert_int_equal(results[block].iterations > 0, iterated);
}

static void a_missed_first_round_never_returns_the_previous_payload(void **state)
{
    struct rig *rig = *state;
    new_block(&first, rig, half);
    fails(&first, NEW, 0, COMBINED);
    passes(&first, AGAIN, 2, COMBINED);
    new_block(&second, rig, half);
    fails(&second, AGAIN, 2, LOST);
    passes(&second, AGAIN, 0, COMBINED);

    /* The previous payload is still stored, with blocks that passed. The generation tells. */
    new_block(&first, rig, three_blocks);
    struct phyd_job job = round_of(&first, NEW, 0);
    erase_block(rig, &job, 2);
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).ldpc.blocks_passed, 2);
    new_block(&second, rig, three_blocks);
    second.coding.harq_generation++;
    passes(&second, AGAIN, 0, LOST);
}

static void a_retransmission_too_short_to_decode_alone_is_combined(void **state)
{
    new_block(&first, *state, half);
    fails(&first, NEW, 0, COMBINED);

    /* All that may change between rounds does. */
    first.coding.qm = 6;
    first.coding.layers = 2;
    first.coding.coded_bits = 12;
    first.coding.llr_format = PHYD_LLR_I16;
    first.coding.flags = PHYD_LDPC_SCRAMBLED;
    fails(&first, AGAIN, 3, COMBINED);
    first.coding.coded_bits = 900;
    passes(&first, AGAIN, 2, COMBINED);
}

static void two_clients_do_not_share_an_id(void **state)
{
    struct rig *other = rig_open(phyd);
    other->random = ~other->random;
    new_block(&first, *state, half);
    new_block(&second, other, half);
    fails(&first, NEW, 0, COMBINED);
    fails(&second, AGAIN, 2, LOST);
    release(other, 0);
    fails(&second, NEW, 2, COMBINED);
    passes(&first, AGAIN, 2, COMBINED);
    passes(&second, AGAIN, 0, COMBINED);
    rig_close(other);
}

/* Silence stores a block as any failure does, and is quick. */
static void store_largest(struct process *process, uint64_t harq_id, enum phyd_status status)
{
    struct phyd_ldpc coding = process->coding;
    coding.flags = PHYD_LDPC_HARQ | NEW;
    coding.harq_id = harq_id;
    coding.coded_bits = 187 * 32;
    struct phyd_job job = rig_decode_silence(process->rig, coding);
    rig_expect(process->rig, &job, status);
}

/* The quota holds two of the largest blocks, and the memory three. */
static void the_highest_id_with_the_largest_block_and_past_the_quota(void **state)
{
    const struct phyd_ldpc largest = {.tbs = PHYD_MAX_TBS,
                                      .base_graph = 1,
                                      .qm = 8,
                                      .layers = 4,
                                      .coded_bits = 1480000,
                                      .harq_id = UINT64_MAX};
    struct rig *other = rig_open(phyd);
    assert_eventually(rig_count(other, "harq/entries") == 0);
    new_block(&first, *state, largest);
    new_block(&second, other, largest);
    first.coding.max_iterations = 1;
    fails(&first, NEW, 0, COMBINED);

    store_largest(&first, UINT32_MAX, PHYD_NO_SIGNAL);
    store_largest(&first, 1, PHYD_OUT_OF_RESOURCES);
    store_largest(&second, UINT64_MAX, PHYD_NO_SIGNAL);
    store_largest(&second, 1, PHYD_OUT_OF_RESOURCES);
    assert_eventually(rig_count(other, "harq/bytes") == (json_int_t)3 * 187 * LDPC_PAGE_BYTES);
    release(first.rig, UINT32_MAX);
    store_largest(&second, 1, PHYD_NO_SIGNAL);

    first.coding.max_iterations = 0;
    passes(&first, AGAIN, 1, COMBINED);
    assert_eventually(rig_count(first.rig, "harq/entries") == 2);
    rig_close(other);
    assert_eventually(rig_count(first.rig, "harq/bytes") == 0);
}

static void blocks_that_passed_are_not_decoded_again(void **state)
{
    struct rig *rig = *state;
    new_block(&first, rig, three_blocks);
    struct phyd_job job = round_of(&first, NEW, 0);
    erase_block(rig, &job, 1);
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).ldpc.blocks_passed, 2);
    assert_block(rig, &job, 0, PHYD_OK, true);
    assert_block(rig, &job, 1, PHYD_NO_SIGNAL, false);

    /* Only the block that is still decoded counts towards "no signal". */
    job = round_of(&first, AGAIN, 0);
    erase_block(rig, &job, 1);
    rig_expect(rig, &job, PHYD_NO_SIGNAL);

    job = round_of(&first, AGAIN, 0);
    awgn_random_bytes(&rig->random, rig_at(rig, job.input), job.input.bytes / 3);
    erase_block(rig, &job, 2);
    assert_int_equal(rig_expect_output(rig, &job, first.payload).ldpc.blocks_passed, 3);
    assert_block(rig, &job, 0, PHYD_OK, false);
    assert_block(rig, &job, 1, PHYD_OK, true);
    assert_block(rig, &job, 2, PHYD_OK, false);
}

static void a_failed_transport_crc_has_every_block_decoded_again(void **state)
{
    struct rig *rig = *state;
    new_block(&first, rig, three_blocks);
    struct phyd_job job = round_of(&first, NEW, 0);
    struct phyd_ldpc coding = three_blocks;
    coding.flags = PHYD_LDPC_WITH_CRC;
    uint8_t *segments = segments_of(first.payload, coding, true);
    uint8_t *codeword = encode_locally(coding, segments);
    write_clean_llrs(&coding, codeword, rig_at(rig, job.input));
    free(codeword);
    free(segments);
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).ldpc.blocks_passed, 3);

    /* The true block, strong enough to outweigh the false one. */
    job = round_of(&first, AGAIN, 0);
    job.ldpc.gain = 8 * PHYD_GAIN_ONE;
    assert_int_equal(rig_expect_output(rig, &job, first.payload).flags, COMBINED);
    for (unsigned block = 0; block < 3; block++)
        assert_block(rig, &job, block, PHYD_OK, true);
}

static void a_round_past_its_deadline_loses_the_state(void **state)
{
    new_block(&first, *state, half);
    fails(&first, NEW, 0, COMBINED);
    struct phyd_job job = round_of(&first, NEW, 0);
    job.deadline_ns = 1;
    rig_expect(*state, &job, PHYD_EXPIRED);
    fails(&first, AGAIN, 2, LOST);
}

static void jobs_on_one_id_run_in_order_whatever_their_class(void **state)
{
    new_block(&first, *state, half);
    struct phyd_job jobs[] = {round_of(&first, NEW, 0),
                              round_of(&first, AGAIN, 2),
                              round_of(&first, NEW, 0),
                              {.kind = PHYD_HARQ_RELEASE},
                              round_of(&first, AGAIN, 2)};
    jobs[0].job_class = jobs[2].job_class = PHYD_CLASS_BACKGROUND;
    jobs[1].job_class = jobs[4].job_class = PHYD_CLASS_URGENT;
    const unsigned statuses[] = {PHYD_CRC_FAILED, PHYD_OK, PHYD_CRC_FAILED, PHYD_OK,
                                 PHYD_CRC_FAILED};

    struct phyd_completion done[COUNT_OF(jobs)];
    rig_call_all(*state, jobs, COUNT_OF(jobs), done);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_int_equal(done[i].status, statuses[i]);
        assert_int_equal(done[i].flags, i == 4 ? LOST | PHYD_DONE_DEEP : COMBINED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_the_new_data_flag_starts_a_block),
        RIG_TEST(nothing_of_a_full_buffer_remains_for_a_limited_one),
        RIG_TEST(a_retransmission_of_something_else_is_decoded_alone),
        cmocka_unit_test(a_retransmission_after_expiry_is_decoded_alone),
        RIG_TEST(a_missed_first_round_never_returns_the_previous_payload),
        RIG_TEST(a_retransmission_too_short_to_decode_alone_is_combined),
        RIG_TEST(two_clients_do_not_share_an_id),
        RIG_TEST(the_highest_id_with_the_largest_block_and_past_the_quota),
        RIG_TEST(blocks_that_passed_are_not_decoded_again),
        RIG_TEST(a_failed_transport_crc_has_every_block_decoded_again),
        RIG_TEST(a_round_past_its_deadline_loses_the_state),
        RIG_TEST(jobs_on_one_id_run_in_order_whatever_their_class),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY "memory_mib = 30\nclient_quota_mib = 20\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
