#include "kernels/ldpc/rerun.h"

#include <string.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"

enum {
    DEEP_FLAGS = PHYD_DONE_DEEP | PHYD_DONE_DEEP_SKIPPED
};

/* Comparing */

static uint32_t count_differing_bits(struct capture_section a, struct capture_section b)
{
    uint32_t count = 0;
    for (size_t i = 0; a.data && b.data && i < a.bytes; i++)
        if (a.data[i] != b.data[i])
            count += (uint32_t)__builtin_popcount(a.data[i] ^ b.data[i]);
    return count;
}

static uint32_t count_differing_items(struct capture_section a, struct capture_section b,
                                      size_t item_bytes)
{
    uint32_t count = 0;
    for (size_t i = 0; a.data && b.data && i < a.bytes; i += item_bytes)
        count += memcmp(a.data + i, b.data + i, item_bytes) != 0;
    return count;
}

struct ldpc_differences ldpc_compare_rounds(const struct capture_round *a,
                                            const struct capture_round *b)
{
    const struct phyd_completion *x = &a->completion, *y = &b->completion;
    struct ldpc_differences found = {
        .output_bits = count_differing_bits(a->sections[JOB_OUTPUT], b->sections[JOB_OUTPUT]),
        .soft_bits = count_differing_items(a->sections[JOB_SOFT_OUT], b->sections[JOB_SOFT_OUT],
                                           sizeof(int16_t))};
    if (x->status != y->status)
        found.what |= LDPC_DIFFERS_STATUS;
    if (x->ldpc.iterations != y->ldpc.iterations || (x->flags ^ y->flags) & DEEP_FLAGS)
        found.what |= LDPC_DIFFERS_ITERATIONS;
    if (x->ldpc.blocks != y->ldpc.blocks || x->ldpc.blocks_passed != y->ldpc.blocks_passed ||
        count_differing_bits(a->sections[JOB_BLOCK_RESULTS], b->sections[JOB_BLOCK_RESULTS]))
        found.what |= LDPC_DIFFERS_BLOCKS;
    if (found.output_bits)
        found.what |= LDPC_DIFFERS_OUTPUT;
    if (found.soft_bits || x->ldpc.soft_count != y->ldpc.soft_count)
        found.what |= LDPC_DIFFERS_SOFT_BITS;
    return found;
}

const char *ldpc_difference_name(enum ldpc_difference difference)
{
    static const char *const names[LDPC_DIFFERENCE_KINDS] = {
        "status", "iterations", "block results", "output bits", "soft bits"};
    return names[__builtin_ctz(difference)];
}

/* Running. The scratch memory holds a page for each code block, and then each round's spans. */

struct chain {
    struct ldpc_cpu *cpu;
    uint8_t *scratch;
    uint64_t used_bytes;
    const struct capture_round *last; /* the round that left soft bits in `kept`; or NULL */
    bool whole;                       /* they are all that the daemon had */
    struct ldpc_kept_block kept[NR_MAX_BLOCKS];
};

static size_t page_bytes(const struct capture *capture)
{
    unsigned blocks = 0;
    for (unsigned i = 0; i < capture->round_count; i++) {
        struct ldpc_layout layout;
        const struct phyd_job *job = &capture->rounds[i].job;
        if (ldpc_is_decode(job) && !ldpc_layout_of(job, &layout))
            blocks = max_unsigned(blocks, layout.blocks);
    }
    return (size_t)blocks * LDPC_PAGE_BYTES;
}

size_t ldpc_rerun_scratch_bytes(const struct capture *capture)
{
    size_t bytes = JOB_PACK_ALIGNMENT + page_bytes(capture);
    for (unsigned i = 0; i < capture->round_count; i++) {
        struct job_spans spans = job_spans_of(&capture->rounds[i].job);
        if (capture_round_has_input(&capture->rounds[i]))
            bytes += job_spans_pack(&spans, 0);
    }
    return bytes;
}

static bool has_harq(const struct capture_round *round)
{
    return round->job.ldpc.flags & PHYD_LDPC_HARQ;
}

static bool is_retransmission(const struct capture_round *round)
{
    return has_harq(round) && !(round->job.ldpc.flags & PHYD_LDPC_NEW_DATA) &&
           !(round->completion.flags & PHYD_DONE_HARQ_LOST);
}

static bool is_same_block(const struct phyd_job *a, const struct phyd_job *b)
{
    struct ldpc_layout x, y;
    ldpc_layout_of(a, &x);
    ldpc_layout_of(b, &y);
    return a->ldpc.harq_generation == b->ldpc.harq_generation && a->ldpc.tbs == b->ldpc.tbs &&
           x.blocks == y.blocks && memcmp(&x.code, &y.code, sizeof x.code) == 0;
}

/* Keeps the soft bits that this round is combined with, or none. */
static void choose_history(struct chain *chain, const struct capture_round *round, unsigned blocks)
{
    const struct capture_round *last = chain->last;
    if (is_retransmission(round) && last && is_same_block(&last->job, &round->job) &&
        (last->history == round->history || !capture_round_has_result(round))) {
        chain->whole &= round->number == last->number + 1;
        return;
    }
    chain->whole = !is_retransmission(round);
    for (size_t block = 0; block < blocks; block++)
        chain->kept[block] =
            (struct ldpc_kept_block){.page = chain->scratch + block * LDPC_PAGE_BYTES};
}

/* Returns the job as it runs in the scratch memory. */
static struct phyd_job lay_out(struct chain *chain, struct capture_round *round)
{
    struct job_spans spans = job_spans_of(&round->job);
    chain->used_bytes = job_spans_pack(&spans, chain->used_bytes);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
        struct phyd_span span = spans.of[role];
        uint8_t *data = chain->scratch + span.offset;
        if (span.bytes && job_span_is_written(role))
            round->sections[role] =
                (struct capture_section){memset(data, 0, span.bytes), span.bytes};
        else if (span.bytes)
            memcpy(data, round->sections[role].data, span.bytes);
    }
    struct phyd_job job = round->job;
    job_set_spans(&job, &spans);
    return job;
}

static void combine(struct chain *chain, const struct ldpc_work *work)
{
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct ldpc_decode_task task = ldpc_work_decode_task(work, block);
        if (!chain->kept[block].passed) {
            ldpc_cpu_combine(chain->cpu, &task);
            chain->kept[block].soft_count = task.soft_count;
        }
    }
}

static void run_passes(struct chain *chain, struct ldpc_work *work,
                       struct phyd_completion *completion)
{
    bool skips_deep = completion->flags & PHYD_DONE_DEEP_SKIPPED;
    completion->flags &= ~DEEP_FLAGS;
    completion->backend = PHYD_BACKEND_CPU;
    if (skips_deep) {
        for (unsigned part = 0; part < work->layout.blocks; part++)
            ldpc_work_run_part(work, part, chain->cpu);
        ldpc_work_finish(work, completion);
    } else {
        ldpc_work_run(work, chain->cpu, completion);
    }
}

/* Replaces the round's result with the CPU's, unless only its soft bits matter. */
static void run_round(struct chain *chain, struct capture_round *round, bool needs_result)
{
    struct phyd_job job = lay_out(chain, round);
    struct ldpc_work work;
    ldpc_work_init(&work, &job, chain->scratch, round->default_iterations);
    if (ldpc_is_decode(&job))
        choose_history(chain, round, work.layout.blocks);
    if (has_harq(round))
        work.kept = chain->kept;
    else if (work.wants_deep)
        work.borrowed = chain->kept;

    if (!needs_result && has_harq(round) && round->completion.ldpc.blocks_passed == 0)
        combine(chain, &work);
    else
        run_passes(chain, &work, &round->completion);
}

bool ldpc_has_other_arithmetic(const struct capture *capture)
{
    return ldpc_is_decode(&capture->rounds[0].job) &&
           capture->header.arithmetic_version != LDPC_ARITHMETIC_VERSION;
}

static enum ldpc_comparison comparability(const struct chain *chain, const struct capture *capture,
                                          const struct capture_round *round)
{
    if (!capture_round_has_result(round))
        return LDPC_RERUN_NO_RESULT;
    if (ldpc_has_other_arithmetic(capture))
        return LDPC_RERUN_OTHER_ARITHMETIC;
    return has_harq(round) && !chain->whole ? LDPC_RERUN_ROUND_MISSING : LDPC_RERUN_AGREES;
}

static struct ldpc_rerun_round rerun_round(struct chain *chain, const struct capture *capture,
                                           unsigned number, bool needs_result)
{
    const struct capture_round *round = &capture->rounds[number];
    struct ldpc_rerun_round result = {.comparison = LDPC_RERUN_NO_INPUT, .cpu = *round};
    if (!capture_round_has_input(round)) {
        result.cpu.completion.status = 0;
        return result;
    }
    run_round(chain, &result.cpu, needs_result);
    result.comparison = comparability(chain, capture, round);
    if (needs_result && result.comparison == LDPC_RERUN_AGREES)
        result.differences = ldpc_compare_rounds(round, &result.cpu);
    if (result.differences.what)
        result.comparison = LDPC_RERUN_DIFFERS;
    chain->last = has_harq(round) && capture_round_has_result(round) ? round : NULL;
    return result;
}

static struct chain chain_of(struct ldpc_cpu *cpu, const struct capture *capture, void *scratch)
{
    return (struct chain){.cpu = cpu,
                          .scratch = (uint8_t *)scratch + -(uintptr_t)scratch % JOB_PACK_ALIGNMENT,
                          .used_bytes = page_bytes(capture)};
}

void ldpc_rerun(struct ldpc_cpu *cpu, const struct capture *capture, void *scratch,
                struct ldpc_rerun_round results[])
{
    struct chain chain = chain_of(cpu, capture, scratch);
    for (unsigned i = 0; i < capture->round_count; i++)
        results[i] = rerun_round(&chain, capture, i, true);
}

struct ldpc_rerun_round ldpc_rerun_last(struct ldpc_cpu *cpu, const struct capture *capture,
                                        void *scratch)
{
    struct chain chain = chain_of(cpu, capture, scratch);
    for (unsigned i = 0; i + 1 < capture->round_count; i++)
        rerun_round(&chain, capture, i, false);
    return rerun_round(&chain, capture, capture->round_count - 1, true);
}
