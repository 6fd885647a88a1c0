/* From the results of code blocks to a job's status. */
#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/transport_crc.h"
#include "kernels/ldpc/work.h"
#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reference.h"

enum {
    OUTPUT_AT = 32768,
};

static _Alignas(64) uint8_t arena[2 * OUTPUT_AT];

static uint32_t crc_of(const uint8_t *bytes, size_t first, size_t bits)
{
    uint8_t copy[3 * NR_MAX_BLOCK_BITS / 8 + 3] = {0};
    for (size_t i = 0; i < bits; i++)
        set_bit(copy, i, bit_at(bytes, first + i));
    reference_attach_crc(copy, bits, PHYD_CRC_24A);
    uint32_t crc = 0;
    for (size_t i = 0; i < TRANSPORT_CRC_BITS; i++)
        crc = crc << 1 | bit_at(copy, bits + i);
    return crc;
}

static void the_crcs_of_segments_combine(void **state)
{
    (void)state;
    uint64_t random = 1;
    awgn_random_bytes(&random, arena, sizeof arena);
    for (unsigned bits = 1; bits <= NR_MAX_BLOCK_BITS; bits += 1 + bits / 50) {
        struct transport_crc_shift shift;
        transport_crc_shift_init(&shift, bits);
        uint32_t crc = 0;
        for (unsigned segment = 0; segment < 3; segment++)
            crc = transport_crc_append(&shift, crc, crc_of(arena, segment * bits, bits));
        assert_int_equal(crc, crc_of(arena, 0, 3 * bits));
    }
}

/* Three code blocks. */
static struct phyd_job three_block_decode(void)
{
    struct phyd_job job = decode_job_for((struct phyd_ldpc){
        .tbs = 7632, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = 15000});
    job.input = (struct phyd_span){0, OUTPUT_AT};
    job.output = (struct phyd_span){OUTPUT_AT, OUTPUT_AT};
    return job;
}

static void passed_blocks_do_not_excuse_the_transport_crc(void **state)
{
    (void)state;
    uint64_t random = 2;
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    for (unsigned i = 0; i < 4; i++) {
        bool damaged = i % 2;
        struct phyd_job job = three_block_decode();
        job.ldpc.flags = PHYD_LDPC_WITH_CRC;
        uint8_t *payload = random_payload(&random, job.ldpc);
        uint8_t *segments = segments_of(payload, job.ldpc, damaged);
        uint8_t *codeword = encode_locally(job.ldpc, segments);
        write_clean_llrs(&job.ldpc, codeword, arena);

        job.ldpc.flags = i / 2 ? PHYD_LDPC_WITH_CRC : 0;
        struct phyd_completion done =
            job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, arena, sizeof arena);
        assert_int_equal(done.status, damaged ? PHYD_CRC_FAILED : PHYD_OK);
        assert_int_equal(done.ldpc.blocks_passed, 3);
        assert_memory_equal(arena + OUTPUT_AT, i / 2 ? segments : payload,
                            sizes_of(&job).output_bytes);
        free(codeword);
        free(segments);
        free(payload);
    }
    ldpc_cpu_destroy(cpu);
}

static unsigned status_of(const struct phyd_job *job, struct ldpc_kept_block *kept, unsigned first,
                          unsigned second, unsigned third)
{
    struct ldpc_work work;
    memset(&work, LDPC_PASSED, sizeof work); /* as an earlier job might have left it */
    ldpc_work_init(&work, job, arena, 1);
    work.kept = kept;
    const unsigned outcomes[] = {first, second, third};
    for (size_t block = 0; block < COUNT_OF(outcomes); block++)
        if (outcomes[block] != LDPC_NOT_RUN)
            work.results[block].outcome = (uint8_t)outcomes[block];
    struct phyd_completion done = {0};
    ldpc_work_finish(&work, &done);
    return done.status;
}

static void only_silence_in_every_decoded_block_is_no_signal(void **state)
{
    (void)state;
    struct phyd_job job = three_block_decode();
    assert_int_equal(status_of(&job, NULL, LDPC_SILENT, LDPC_SILENT, LDPC_SILENT), PHYD_NO_SIGNAL);
    assert_int_equal(status_of(&job, NULL, LDPC_SILENT, LDPC_FAILED, LDPC_SILENT), PHYD_CRC_FAILED);

    struct ldpc_kept_block kept[3] = {0};
    assert_int_equal(status_of(&job, kept, LDPC_PASSED, LDPC_SILENT, LDPC_SILENT), PHYD_CRC_FAILED);
    assert_int_equal(status_of(&job, kept, LDPC_PASSED, LDPC_SILENT, LDPC_SILENT), PHYD_NO_SIGNAL);
}

static void an_impossible_result_is_a_device_fault(void **state)
{
    (void)state;
    struct phyd_job job = three_block_decode();
    assert_int_equal(status_of(&job, NULL, LDPC_PASSED, LDPC_PASSED, LDPC_NOT_RUN),
                     PHYD_DEVICE_FAULT);
    assert_int_equal(status_of(&job, NULL, LDPC_PASSED, 200, LDPC_PASSED), PHYD_DEVICE_FAULT);
    job.kind = PHYD_LDPC_ENCODE;
    assert_int_equal(status_of(&job, NULL, LDPC_FAILED, LDPC_PASSED, LDPC_PASSED),
                     PHYD_DEVICE_FAULT);
    assert_int_equal(status_of(&job, NULL, LDPC_PASSED, LDPC_PASSED, LDPC_PASSED), PHYD_OK);
}

#define assert_same(member) assert_int_equal((uintptr_t)found.member, (uintptr_t)expected.member)

static void check_encode_in_run(const struct ldpc_work *work, unsigned part, struct ldpc_run run,
                                unsigned index)
{
    struct ldpc_encode_task first = ldpc_work_encode_task(work, part), found = first;
    struct ldpc_encode_task expected = ldpc_work_encode_task(work, part + index);
    ldpc_run_move_encode(&run, index, &first, &found);
    assert_same(block.coded_bits);
    assert_same(block.first_coded_bit);
    assert_same(input_first_bit);
    assert_same(input_bits);
    assert_same(transport_bytes);
}

static void check_decode_in_run(const struct ldpc_work *work, unsigned part, struct ldpc_run run,
                                unsigned index)
{
    struct ldpc_decode_task first = ldpc_work_decode_task(work, part), found = first;
    struct ldpc_decode_task expected = ldpc_work_decode_task(work, part + index);
    ldpc_run_move_decode(run.uncoded_step_bits, index, ldpc_run_page(&run, index), &first, &found);
    assert_same(block.coded_bits);
    assert_same(block.first_coded_bit);
    assert_same(block.flags);
    assert_same(llrs);
    assert_same(soft_in);
    assert_same(soft);
    assert_same(kept_bits);
    assert_same(output_first_bit);
    assert_same(output_bits);
    assert_same(soft_in_count);
    assert_same(soft_count);
}

/* Returns how many there are. */
static unsigned check_runs(const struct ldpc_work *work)
{
    unsigned runs = 0;
    for (unsigned part = 0; part < work->layout.blocks; runs++) {
        struct ldpc_run run = ldpc_work_run_from(work, part);
        assert_in_range(run.count, 1, work->layout.blocks - part);
        for (unsigned i = 0; i < run.count; i++)
            (ldpc_work_decodes(work) ? check_decode_in_run : check_encode_in_run)(work, part, run,
                                                                                  i);
        part += run.count;
    }
    return runs;
}

static void a_run_gives_the_tasks_of_its_blocks(void **state)
{
    (void)state;
    static uint8_t
        memory[(size_t)NR_MAX_BLOCKS * LDPC_PAGE_BYTES]; /* only its addresses are used */
    uint64_t random = 4;
    for (unsigned i = 0; i < 600; i++) {
        unsigned blocks = 1 + awgn_random(&random) % 151;
        struct phyd_ldpc coding = {
            .tbs = blocks * 8424 - 24, .base_graph = 1, .qm = 2, .layers = 1};
        coding.coded_bits = blocks * 9000 + 2 * (awgn_random(&random) % blocks);
        coding.llr_format = i % 2 ? PHYD_LLR_I16 : PHYD_LLR_I8;
        coding.flags = i % 3 ? 0 : PHYD_LDPC_WITH_CRC;
        struct phyd_job job = i % 5 ? decode_job_for(coding) : encode_job_for(coding);
        struct ldpc_work work;
        ldpc_work_init(&work, &job, memory, 1);
        assert_in_range(check_runs(&work), 1, 3);

        struct ldpc_kept_block kept[NR_MAX_BLOCKS];
        for (unsigned block = 0; block < blocks; block++) {
            kept[block].page = memory + awgn_random(&random) % blocks * LDPC_PAGE_BYTES;
            kept[block].passed = awgn_random(&random) % 9 == 0;
            kept[block].soft_count = awgn_random(&random) % 9 ? 9000 : 20000;
        }
        work.borrowed = kept;
        assert_in_range(check_runs(&work), 1, 3);
        work.kept = kept;
        check_runs(&work);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_crcs_of_segments_combine),
        cmocka_unit_test(passed_blocks_do_not_excuse_the_transport_crc),
        cmocka_unit_test(only_silence_in_every_decoded_block_is_no_signal),
        cmocka_unit_test(an_impossible_result_is_a_device_fault),
        cmocka_unit_test(a_run_gives_the_tasks_of_its_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
