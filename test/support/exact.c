#include "test/support/exact.h"

#include <inttypes.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"

enum {
    MAX_REPORTS = 12
};

struct outcome {
    uint8_t *arena;
    struct phyd_completion completions[RIG_DEPTH];
};

static bool uses_harq(const struct phyd_job *job)
{
    return job->ldpc.flags & PHYD_LDPC_HARQ;
}

void exact_add(struct exact_batch *batch, struct phyd_job job)
{
    assert_in_range(batch->count, 0, RIG_DEPTH - 1);
    assert_in_range(job.ldpc.harq_id, 0, EXACT_HARQ_IDS - 1);
    unsigned first = 0;
    for (unsigned i = 0; uses_harq(&job) && i < batch->count; i++)
        if (uses_harq(&batch->jobs[i]) && batch->jobs[i].ldpc.harq_id == job.ldpc.harq_id)
            first = i + 1;

    unsigned at = rig_between(batch->rig, first, batch->count);
    memmove(&batch->jobs[at + 1], &batch->jobs[at], (batch->count++ - at) * sizeof job);
    batch->jobs[at] = job;
}

static void count_block(struct exact_tally *tally, const struct ldpc_work *work, unsigned block)
{
    const struct nr_code *code = &work->layout.code;
    const struct ldpc_result *result = &work->results[block];
    tally->outcomes[code->base_graph - 1][code->lifting] |= 1 << result->outcome;
    tally->passed += result->outcome == LDPC_PASSED && result->iterations > 0;
    tally->recalled += result->outcome == LDPC_PASSED && result->iterations == 0;
    tally->failed += result->outcome == LDPC_FAILED;
    tally->silent += result->outcome == LDPC_SILENT;
    if (result->iterations > work->max_iterations) {
        tally->deep_outcomes[code->base_graph - 1][code->lifting] |= 1 << result->outcome;
        tally->deep_passed += result->outcome == LDPC_PASSED;
        tally->deep_failed += result->outcome == LDPC_FAILED;
    }
}

static void run_model(struct exact_batch *batch, struct outcome *outcome)
{
    struct ldpc_cpu *model = ldpc_cpu_create(ISA_MODEL);
    struct soft_bits *chains = zeroed(EXACT_HARQ_IDS * sizeof *chains);
    for (unsigned i = 0; i < batch->count; i++) {
        const struct phyd_job *job = &batch->jobs[i];
        struct ldpc_work work;
        assert_string_equal(phyd_field_name(phyd_job_check(job, batch->rig->used)), "none");
        ldpc_work_init(&work, job, outcome->arena, LDPC_DEFAULT_ITERATIONS);
        struct soft_bits borrowed = {0};
        if (!uses_harq(job) && work.wants_deep) {
            soft_bits_start(&borrowed, work.layout.blocks);
            work.borrowed = borrowed.blocks;
        }
        outcome->completions[i] = uses_harq(job)
                                      ? run_round(&work, model, &chains[job->ldpc.harq_id])
                                      : run_passes(&work, model);
        for (unsigned block = 0; ldpc_work_decodes(&work) && block < work.layout.blocks; block++)
            count_block(&batch->tally, &work, block);
        soft_bits_end(&borrowed);
    }
    for (unsigned id = 0; id < EXACT_HARQ_IDS; id++)
        soft_bits_end(&chains[id]);
    free(chains);
    ldpc_cpu_destroy(model);
}

static void report_completion(const char *whose, const struct phyd_completion *done)
{
    print_error("    %s: %s, flags %#x, %u of %u blocks passed, %u iterations, soft_count %u\n",
                whose, phyd_status_name(done->status), done->flags, done->ldpc.blocks_passed,
                done->ldpc.blocks, done->ldpc.iterations, done->ldpc.soft_count);
}

static void report_span(const char *name, struct phyd_span span, const uint8_t *got,
                        const uint8_t *wanted)
{
    got += span.offset;
    wanted += span.offset;
    size_t first = first_difference(got, wanted, span.bytes);
    size_t last = first;
    size_t count = 0;
    for (size_t at = first; at < span.bytes; at++) {
        count += got[at] != wanted[at];
        last = got[at] != wanted[at] ? at : last;
    }
    if (count)
        print_error("    %s: %zu of %" PRIu64
                    " bytes differ, from %zu (%#04x, model %#04x) to %zu\n",
                    name, count, span.bytes, first, got[first], wanted[first], last);
}

/* Leaves the model's bytes in the job's spans, so that what still differs afterwards is a guard. */
static bool check_job(const struct phyd_job *job, const struct phyd_completion *got, uint8_t *arena,
                      const struct phyd_completion *wanted, const uint8_t *wanted_arena,
                      bool report)
{
    static const char *const names[] = {"output", "block_results", "soft_out"};
    const struct phyd_span spans[] = {job->output, job->ldpc.block_results, job->ldpc.soft_out};
    bool same = got->status == wanted->status && got->flags == wanted->flags &&
                got->backend == test_backend() &&
                memcmp(got->result, wanted->result, sizeof got->result) == 0;
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        same &=
            memcmp(arena + spans[i].offset, wanted_arena + spans[i].offset, spans[i].bytes) == 0;
    if (same)
        return true;

    if (report) {
        char text[DESCRIPTION_BYTES];
        print_error("  %s\n", describe_job(job, text));
        report_completion(phyd_backend_name(got->backend), got);
        report_completion("model", wanted);
    }
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        if (report)
            report_span(names[i], spans[i], arena, wanted_arena);
        memcpy(arena + spans[i].offset, wanted_arena + spans[i].offset, spans[i].bytes);
    }
    return false;
}

static bool check_guards(const struct rig *rig, const struct exact_batch *batch,
                         const uint8_t *wanted_arena)
{
    size_t at = first_difference(rig->arena, wanted_arena, rig->used);
    if (at == rig->used)
        return true;

    /* A job's spans follow its input. */
    const struct phyd_job *nearest = NULL;
    for (const struct phyd_job *job = batch->jobs; job < batch->jobs + batch->count; job++)
        if (job->input.offset <= at && (!nearest || job->input.offset > nearest->input.offset))
            nearest = job;
    char text[DESCRIPTION_BYTES];
    print_error("  a write outside every output, near %s\n",
                nearest ? describe_job(nearest, text) : "the arena's start");
    report_span("arena", (struct phyd_span){0, rig->used}, rig->arena, wanted_arena);
    return false;
}

static bool run_daemon(struct rig *rig, const struct exact_batch *batch, unsigned jobs_a_submit,
                       const uint8_t *before, const struct outcome *wanted)
{
    struct phyd_completion *done = zeroed(sizeof wanted->completions);
    rig->used = batch->rig->used;
    memcpy(rig->arena, before, rig->used);
    for (unsigned i = 0; i < batch->count; i += jobs_a_submit)
        rig_call_all(rig, &batch->jobs[i], jobs_a_submit, &done[i]);

    unsigned wrong = 0;
    for (unsigned i = 0; i < batch->count; i++)
        wrong += !check_job(&batch->jobs[i], &done[i], rig->arena, &wanted->completions[i],
                            wanted->arena, wrong < MAX_REPORTS);
    free(done);
    if (wrong)
        print_error("%u of %u jobs differ from the model with %u a submit%s\n", wrong, batch->count,
                    jobs_a_submit, rig == batch->twin ? ", on the second daemon" : "");
    return check_guards(rig, batch, wanted->arena) && wrong == 0;
}

void exact_compare(struct exact_batch *batch)
{
    struct rig *rig = batch->rig;
    uint8_t *before = memcpy(zeroed(rig->used), rig->arena, rig->used);
    struct outcome *wanted = zeroed(sizeof *wanted);
    wanted->arena = memcpy(zeroed(rig->used), rig->arena, rig->used);
    run_model(batch, wanted);

    bool same = run_daemon(rig, batch, batch->count, before, wanted);
    if (!batch->skip_alone)
        same &= run_daemon(rig, batch, 1, before, wanted);
    if (batch->twin)
        same &= run_daemon(batch->twin, batch, batch->count, before, wanted);
    free(wanted->arena);
    free(wanted);
    free(before);
    batch->count = 0;
    rig_reset(rig);
    assert_true(same);
}
