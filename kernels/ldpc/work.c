#include "kernels/ldpc/work.h"

#include <assert.h>
#include <string.h>

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/work_blocks.h"

enum {
    PAGE_SOFT_BYTES = sizeof(struct ldpc_soft),
};

static_assert(PAGE_SOFT_BYTES + NR_MAX_BLOCK_BITS / 8 <= LDPC_PAGE_BYTES, "a block fits its page");

static uint8_t block_flags(const struct ldpc_work *work)
{
    return (has_flag(work, PHYD_LDPC_SCRAMBLED) ? LDPC_SCRAMBLED : 0) |
           (has_flag(work, PHYD_LDPC_LSB_FIRST) ? LDPC_LSB_FIRST : 0) |
           (has_flag(work, PHYD_LDPC_NO_EARLY_STOP) ? LDPC_NO_EARLY_STOP : 0) |
           (work->job->ldpc.llr_format == PHYD_LLR_I16 ? LDPC_LLR_I16 : 0);
}

static uint8_t *page_of(const struct ldpc_work *work, unsigned block)
{
    const struct ldpc_kept_block *pages = work->kept ? work->kept : work->borrowed;
    return pages ? pages[block].page : NULL;
}

bool ldpc_wants_deep(const struct phyd_job *job)
{
    if (job->ldpc.effort != PHYD_EFFORT_DEFAULT)
        return job->ldpc.effort == PHYD_EFFORT_DEEP;
    return job->job_class == PHYD_CLASS_URGENT && ldpc_is_decode(job) &&
           !(job->ldpc.flags & PHYD_LDPC_NO_EARLY_STOP);
}

static unsigned block_of_part(const struct ldpc_work *work, unsigned part)
{
    if (!in_deep_pass(work))
        return part;
    unsigned word = 0;
    for (unsigned count; part >= (count = (unsigned)__builtin_popcountll(work->deep_blocks[word]));
         word++)
        part -= count;
    uint64_t blocks = work->deep_blocks[word];
    for (; part > 0; part--)
        blocks &= blocks - 1;
    return 64 * word + (unsigned)__builtin_ctzll(blocks);
}

void ldpc_work_init(struct ldpc_work *work, const struct phyd_job *job, uint8_t *arena,
                    unsigned default_iterations)
{
    work->job = job;
    work->arena = arena;
    work->input = arena ? arena + job->input.offset : NULL;
    work->kept = NULL;
    work->borrowed = NULL;
    work->wants_deep = ldpc_wants_deep(job);
    work->max_iterations =
        job->ldpc.max_iterations ? job->ldpc.max_iterations : (uint8_t)default_iterations;
    work->block_flags = block_flags(work);
    ldpc_layout_of(job, &work->layout);
    memset(work->results, 0, work->layout.blocks * sizeof *work->results);
}

struct ldpc_encode_task ldpc_work_encode_task(const struct ldpc_work *work, unsigned part)
{
    unsigned block = block_of_part(work, part);
    const struct phyd_job *job = work->job;
    struct bit_range input = uncoded_range(work, block);
    bool attaches = ends_with_transport_crc(work, block) && !has_flag(work, PHYD_LDPC_WITH_CRC);
    return (struct ldpc_encode_task){.block = block_of(work, block),
                                     .input = work->input,
                                     .output = work->arena + job->output.offset,
                                     .input_first_bit = input.first,
                                     .transport_bytes = attaches ? job->ldpc.tbs / 8 : 0,
                                     .input_bits = (uint16_t)input.count};
}

static struct ldpc_decode_task fast_task(const struct ldpc_work *work, unsigned block)
{
    const struct phyd_job *job = work->job;
    struct ldpc_block sent = block_of(work, block);
    if (is_recalled(work, block))
        sent.flags |= LDPC_RECALL;
    size_t llr_bytes = sent.flags & LDPC_LLR_I16 ? sizeof(int16_t) : sizeof(int8_t);
    struct bit_range output = uncoded_range(work, block);
    void *page = page_of(work, block);

    return (struct ldpc_decode_task){
        .block = sent,
        .llrs = work->input + sent.first_coded_bit * llr_bytes,
        .soft_in = work->kept ? page : optional_span(work, job->ldpc.soft_in),
        .soft = page,
        .soft_out = optional_span(work, job->ldpc.soft_out),
        .kept_bits = work->kept ? (uint8_t *)page + PAGE_SOFT_BYTES : NULL,
        .output = work->arena + job->output.offset,
        .output_first_bit = output.first,
        .output_bits = (uint16_t)output.count,
        .transport_bits = is_segmented(work) ? (uint16_t)segment_bits(work) : 0,
        .soft_in_count = soft_count_before(work, block),
        .soft_count = soft_count_after(work, block),
        .gain = job->ldpc.gain ? job->ldpc.gain : PHYD_GAIN_ONE,
        .max_iterations = work->max_iterations};
}

struct ldpc_decode_task ldpc_work_decode_task(const struct ldpc_work *work, unsigned part)
{
    struct ldpc_decode_task task = fast_task(work, block_of_part(work, part));
    if (in_deep_pass(work)) {
        task.soft_in = task.soft->bits;
        task.soft_in_count = task.soft_count;
        task.llrs = task.soft_out = NULL;
        task.soft = NULL;
        task.max_iterations = LDPC_DEEP_ITERATIONS;
    }
    return task;
}

static bool has_same_past(const struct ldpc_work *work, unsigned block, unsigned other)
{
    return !work->kept || (work->kept[block].passed == work->kept[other].passed &&
                           work->kept[block].soft_count == work->kept[other].soft_count);
}

/* The last block has the transport block's CRC, and so is like no other. */
struct ldpc_run ldpc_work_run_from(const struct ldpc_work *work, unsigned part)
{
    const struct ldpc_layout *layout = &work->layout;
    unsigned last = layout->blocks - 1;
    if (in_deep_pass(work) || part == last)
        return ldpc_run_of_one();

    unsigned end = part < layout->short_blocks ? min_unsigned(layout->short_blocks, last) : last;
    const struct ldpc_kept_block *pages = work->kept ? work->kept : work->borrowed;
    struct ldpc_run run = {.count = 1,
                           .uncoded_step_bits = uncoded_range(work, 1).first,
                           .blocks = pages ? pages + part : NULL};
    while (part + run.count < end && has_same_past(work, part, part + run.count))
        run.count++;
    return run;
}

struct ldpc_result *ldpc_work_result(struct ldpc_work *work, unsigned part)
{
    return &work->results[block_of_part(work, part)];
}

void ldpc_work_run_part(struct ldpc_work *work, unsigned part, struct ldpc_cpu *cpu)
{
    if (ldpc_work_decodes(work)) {
        struct ldpc_decode_task task = ldpc_work_decode_task(work, part);
        *ldpc_work_result(work, part) = ldpc_cpu_decode(cpu, &task);
    } else {
        struct ldpc_encode_task task = ldpc_work_encode_task(work, part);
        *ldpc_work_result(work, part) = ldpc_cpu_encode(cpu, &task);
    }
}

uint32_t ldpc_work_deep_bits(const struct ldpc_work *work)
{
    if (!work->wants_deep || !page_of(work, 0) || !every_block_ran(work))
        return 0;
    const struct nr_code *code = &work->layout.code;
    uint32_t bits = 0;
    for (unsigned block = 0; block < work->layout.blocks; block++)
        if (is_due_deep(work, block))
            bits += nr_block_bits(code) +
                    nr_rows_reached(code, soft_count_after(work, block)) * code->lifting;
    return bits;
}

unsigned ldpc_work_begin_deep(struct ldpc_work *work)
{
    unsigned parts = 0;
    memset(work->deep_blocks, 0, sizeof work->deep_blocks);
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        if (is_due_deep(work, block)) {
            work->deep_blocks[block / 64] |= UINT64_C(1) << block % 64;
            work->results[block].outcome = LDPC_NOT_RUN;
            parts++;
        }
    }
    work->block_flags |= LDPC_DEEP;
    return parts;
}

void ldpc_work_cancel_deep(struct ldpc_work *work)
{
    for (unsigned block = 0; block < work->layout.blocks; block++)
        if (is_deep_block(work, block))
            work->results[block].outcome = LDPC_FAILED;
    work->block_flags &= ~LDPC_DEEP;
}

void ldpc_work_rewind(struct ldpc_work *work)
{
    work->block_flags &= ~LDPC_DEEP;
    memset(work->results, 0, work->layout.blocks * sizeof *work->results);
}
