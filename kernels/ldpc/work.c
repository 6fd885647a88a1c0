#include "kernels/ldpc/work.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/transport_crc.h"

enum {
    PAGE_ALIGNMENT = 64,
    PAGE_SOFT_BYTES = NR_MAX_BUFFER_BITS * sizeof(int16_t),
};

static_assert(PAGE_SOFT_BYTES + NR_MAX_BLOCK_BITS / 8 <= LDPC_PAGE_BYTES, "a block fits its page");

struct bit_range {
    uint32_t first, count;
};

static bool has_flag(const struct ldpc_work *work, enum phyd_ldpc_flag flag)
{
    return work->job->ldpc.flags & flag;
}

static bool is_segmented(const struct ldpc_work *work)
{
    return work->layout.blocks > 1;
}

static bool ends_with_transport_crc(const struct ldpc_work *work, unsigned block)
{
    return is_segmented(work) && block == work->layout.blocks - 1;
}

/* A block's data bits without its own CRC. */
static unsigned segment_bits(const struct ldpc_work *work)
{
    return nr_data_bits(&work->layout.code) - nr_crc_bits(work->layout.code.crc);
}

/* Where a block lies in an encode's input or a decode's output. */
static struct bit_range uncoded_range(const struct ldpc_work *work, unsigned block)
{
    if (has_flag(work, PHYD_LDPC_WITH_CRC)) {
        unsigned bits = nr_data_bits(&work->layout.code);
        return (struct bit_range){block * 8 * divide_up(bits, 8), bits};
    }
    unsigned bits = segment_bits(work);
    unsigned dropped = ends_with_transport_crc(work, block) ? TRANSPORT_CRC_BITS : 0;
    return (struct bit_range){block * bits, bits - dropped};
}

/* Where a block lies in the codeword: TS 38.212 5.5. */
static struct bit_range coded_range(const struct ldpc_layout *layout, unsigned block)
{
    unsigned short_before = min_unsigned(block, layout->short_blocks);
    return (struct bit_range){
        short_before * layout->short_bits + (block - short_before) * layout->long_bits,
        block < layout->short_blocks ? layout->short_bits : layout->long_bits};
}

static uint8_t block_flags(const struct ldpc_work *work)
{
    return (has_flag(work, PHYD_LDPC_SCRAMBLED) ? LDPC_SCRAMBLED : 0) |
           (has_flag(work, PHYD_LDPC_LSB_FIRST) ? LDPC_LSB_FIRST : 0) |
           (has_flag(work, PHYD_LDPC_NO_EARLY_STOP) ? LDPC_NO_EARLY_STOP : 0) |
           (work->job->ldpc.llr_format == PHYD_LLR_I16 ? LDPC_LLR_I16 : 0);
}

static inline struct ldpc_block block_of(const struct ldpc_work *work, unsigned block)
{
    struct bit_range coded = coded_range(&work->layout, block);
    return (struct ldpc_block){.code = work->layout.code,
                               .selection = work->layout.selection,
                               .coded_bits = coded.count,
                               .first_coded_bit = coded.first,
                               .scrambling_seed = work->job->ldpc.scrambling_seed,
                               .qm = work->job->ldpc.qm,
                               .flags = work->block_flags};
}

static bool is_recalled(const struct ldpc_work *work, unsigned block)
{
    return work->kept && work->kept[block].passed;
}

static uint16_t soft_count_before(const struct ldpc_work *work, unsigned block)
{
    if (work->kept)
        return work->kept[block].soft_count;
    return (uint16_t)(work->job->ldpc.soft_in.bytes / sizeof(int16_t));
}

static inline uint16_t soft_count_after(const struct ldpc_work *work, unsigned block)
{
    const struct ldpc_layout *layout = &work->layout;
    unsigned reach = nr_selection_reach(&layout->selection, coded_range(layout, block).count);
    return (uint16_t)max_unsigned(soft_count_before(work, block), reach);
}

static void *optional_span(const struct ldpc_work *work, struct phyd_span span)
{
    return span.bytes ? work->arena + span.offset : NULL;
}

static uint8_t *page_of(const struct ldpc_work *work, unsigned block)
{
    const struct ldpc_kept_block *pages = work->kept ? work->kept : work->borrowed;
    return pages ? pages[block].page : NULL;
}

static bool wants_deep(const struct phyd_job *job)
{
    if (job->ldpc.effort != PHYD_EFFORT_DEFAULT)
        return job->ldpc.effort == PHYD_EFFORT_DEEP;
    return job->job_class == PHYD_CLASS_URGENT && ldpc_is_decode(job) &&
           !(job->ldpc.flags & PHYD_LDPC_NO_EARLY_STOP);
}

static bool in_deep_pass(const struct ldpc_work *work)
{
    return work->block_flags & LDPC_DEEP;
}

static bool is_deep_block(const struct ldpc_work *work, unsigned block)
{
    return in_deep_pass(work) && work->deep_blocks[block / 64] >> block % 64 & 1;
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
    work->kept = NULL;
    work->borrowed = NULL;
    work->wants_deep = wants_deep(job);
    work->max_iterations =
        job->ldpc.max_iterations ? job->ldpc.max_iterations : (uint8_t)default_iterations;
    work->block_flags = block_flags(work);
    ldpc_layout_of(job, &work->layout);
    memset(work->results, 0, work->layout.blocks * sizeof *work->results);
}

bool ldpc_work_decodes(const struct ldpc_work *work)
{
    return ldpc_is_decode(work->job);
}

struct ldpc_encode_task ldpc_work_encode_task(const struct ldpc_work *work, unsigned part)
{
    unsigned block = block_of_part(work, part);
    const struct phyd_job *job = work->job;
    struct bit_range input = uncoded_range(work, block);
    bool attaches = ends_with_transport_crc(work, block) && !has_flag(work, PHYD_LDPC_WITH_CRC);
    return (struct ldpc_encode_task){.block = block_of(work, block),
                                     .input = work->arena + job->input.offset,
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
        .llrs = work->arena + job->input.offset + sent.first_coded_bit * llr_bytes,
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
        task.soft_in = task.soft;
        task.soft_in_count = task.soft_count;
        task.llrs = task.soft = task.soft_out = NULL;
        task.max_iterations = LDPC_DEEP_ITERATIONS;
    }
    return task;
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

static bool every_block_ran(const struct ldpc_work *work)
{
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        unsigned outcome = work->results[block].outcome;
        bool may_fail = ldpc_work_decodes(work) && !is_recalled(work, block);
        if (outcome != LDPC_PASSED &&
            !(may_fail && (outcome == LDPC_FAILED || outcome == LDPC_SILENT)))
            return false;
    }
    return true;
}

/* A block that failed with no iteration has no soft bit but zeros. Any other ran them all. */
static bool is_due_deep(const struct ldpc_work *work, unsigned block)
{
    return work->wants_deep && !in_deep_pass(work) && work->results[block].outcome == LDPC_FAILED &&
           work->results[block].iterations > 0;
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

/* Adds the fast pass's iterations to the deep pass's, and returns the completion's deep flag. */
static uint8_t account_for_deep(struct ldpc_work *work)
{
    bool skipped = false;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        skipped |= is_due_deep(work, block);
        if (is_deep_block(work, block))
            work->results[block].iterations += work->max_iterations;
    }
    if (skipped)
        return PHYD_DONE_DEEP_SKIPPED;
    return in_deep_pass(work) ? PHYD_DONE_DEEP : 0;
}

/* The output byte that is being put together. Any number of short blocks can share one. */
struct shared_byte {
    uint32_t index;
    uint8_t bits;
};

static void join_edge(struct shared_byte *byte, uint8_t *output, uint32_t bit, uint8_t edge)
{
    if (bit % 8 == 0)
        return;
    if (byte->index != bit / 8)
        *byte = (struct shared_byte){.index = bit / 8};
    byte->bits |= edge;
    output[byte->index] = byte->bits;
}

static void write_shared_bytes(const struct ldpc_work *work)
{
    uint8_t *output = work->arena + work->job->output.offset;
    bool decodes = ldpc_work_decodes(work);
    struct shared_byte byte = {0};
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct bit_range range =
            decodes ? uncoded_range(work, block) : coded_range(&work->layout, block);
        join_edge(&byte, output, range.first, work->results[block].edges[0]);
        join_edge(&byte, output, range.first + range.count, work->results[block].edges[1]);
    }
}

static void write_block_results(const struct ldpc_work *work)
{
    static const uint8_t statuses[] = {
        [LDPC_PASSED] = PHYD_OK, [LDPC_FAILED] = PHYD_CRC_FAILED, [LDPC_SILENT] = PHYD_NO_SIGNAL};
    struct phyd_block_result *reports = optional_span(work, work->job->ldpc.block_results);
    for (unsigned block = 0; reports && block < work->layout.blocks; block++) {
        const struct ldpc_result *result = &work->results[block];
        reports[block] = (struct phyd_block_result){.status = statuses[result->outcome],
                                                    .iterations = result->iterations};
    }
}

/* With every block passed. The last segment ends with the CRC itself, which leaves no remainder. */
static bool transport_crc_holds(const struct ldpc_work *work)
{
    if (!is_segmented(work))
        return true;
    struct transport_crc_shift shift;
    transport_crc_shift_init(&shift, segment_bits(work));
    uint32_t crc = 0;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        uint32_t segment_crc = is_recalled(work, block) ? work->kept[block].transport_crc
                                                        : work->results[block].transport_crc;
        crc = transport_crc_append(&shift, crc, segment_crc);
    }
    return crc == 0;
}

static void keep_round(struct ldpc_work *work, bool doubt_every_block)
{
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct ldpc_kept_block *kept = &work->kept[block];
        if (!kept->passed) {
            kept->soft_count = soft_count_after(work, block);
            kept->transport_crc = work->results[block].transport_crc;
        }
        kept->passed = work->results[block].outcome == LDPC_PASSED && !doubt_every_block;
    }
}

static enum phyd_status finish_decode(struct ldpc_work *work, struct phyd_ldpc_result *summary)
{
    unsigned passed = 0;
    unsigned iterations = 0;
    bool heard = false;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        const struct ldpc_result *result = &work->results[block];
        passed += result->outcome == LDPC_PASSED;
        iterations = max_unsigned(iterations, result->iterations);
        heard |= result->outcome != LDPC_SILENT && !is_recalled(work, block);
    }
    summary->blocks_passed = (uint16_t)passed;
    summary->iterations = (uint8_t)iterations;
    if (!ldpc_is_transport_block(work->job))
        summary->soft_count = soft_count_after(work, 0);
    write_block_results(work);

    bool all_passed = passed == work->layout.blocks;
    bool correct = all_passed && transport_crc_holds(work);
    /* A block's own CRC has let an error through, and nothing says which block's. */
    if (work->kept)
        keep_round(work, all_passed && !correct);
    if (correct)
        return PHYD_OK;
    return heard ? PHYD_CRC_FAILED : PHYD_NO_SIGNAL;
}

void ldpc_work_finish(struct ldpc_work *work, struct phyd_completion *completion)
{
    completion->ldpc = (struct phyd_ldpc_result){.blocks = (uint16_t)work->layout.blocks};
    if (!every_block_ran(work)) {
        completion->status = PHYD_DEVICE_FAULT;
        return;
    }
    if (work->wants_deep)
        completion->flags |= account_for_deep(work);
    write_shared_bytes(work);
    completion->status = ldpc_work_decodes(work) ? finish_decode(work, &completion->ldpc) : PHYD_OK;
}

void ldpc_work_run(struct ldpc_work *work, struct ldpc_cpu *cpu, struct phyd_completion *completion)
{
    for (unsigned part = 0; part < work->layout.blocks; part++)
        ldpc_work_run_part(work, part, cpu);
    unsigned deep_parts = ldpc_work_deep_bits(work) ? ldpc_work_begin_deep(work) : 0;
    for (unsigned part = 0; part < deep_parts; part++)
        ldpc_work_run_part(work, part, cpu);
    ldpc_work_finish(work, completion);
}

struct phyd_completion ldpc_run_job(struct ldpc_cpu *cpu, const struct phyd_job *job,
                                    uint8_t *arena, uint64_t arena_bytes)
{
    struct phyd_completion completion = {
        .cookie = job->cookie, .kind = job->kind, .field = phyd_job_check(job, arena_bytes)};
    if (completion.field || job->kind == PHYD_HARQ_RELEASE) {
        completion.status = completion.field ? PHYD_INVALID : PHYD_OK;
        return completion;
    }

    struct ldpc_work work;
    ldpc_work_init(&work, job, arena, LDPC_DEFAULT_ITERATIONS);
    struct ldpc_kept_block borrowed[NR_MAX_BLOCKS];
    size_t bytes = (size_t)work.layout.blocks * LDPC_PAGE_BYTES;
    uint8_t *pages = work.wants_deep ? aligned_alloc(PAGE_ALIGNMENT, bytes) : NULL;
    if (pages) {
        for (size_t block = 0; block < work.layout.blocks; block++)
            borrowed[block].page = pages + block * LDPC_PAGE_BYTES;
        work.borrowed = borrowed;
    }
    ldpc_work_run(&work, cpu, &completion);
    free(pages);

    completion.backend = PHYD_BACKEND_CPU;
    if (has_flag(&work, PHYD_LDPC_HARQ) && !has_flag(&work, PHYD_LDPC_NEW_DATA))
        completion.flags |= PHYD_DONE_HARQ_LOST;
    return completion;
}
