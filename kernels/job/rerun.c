/* The scratch memory holds a page for each code block, a room, and then what each round writes.
 * Soft bits are kept here and not in a HARQ store, since the recorded results decide which rounds
 * combine. */
#include "kernels/job/rerun.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/capture/pusch.h"

struct chain {
    struct cpu_workspace cpu;
    uint8_t *scratch;
    struct workspace rooms;
    uint64_t used_bytes;
    const struct capture_round *last; /* the round that left soft bits in `kept`; or NULL */
    bool whole;                       /* they are all that the daemon had */
    struct ldpc_kept_block kept[NR_MAX_BLOCKS];
};

static struct harq_subject subject_of(const struct capture_round *round)
{
    const struct job_kind *kind = job_kind_of(round->job.kind);
    return kind->harq_subject ? kind->harq_subject(&round->job) : (struct harq_subject){0};
}

static enum job_step step_of(const struct capture_round *round)
{
    const struct job_kind *kind = job_kind_of(round->job.kind);
    enum job_step step = kind->place ? kind->place(&round->job).step : JOB_STANDS_ALONE;
    return step == JOB_CONTINUES && round->completion.flags & PHYD_DONE_HARQ_LOST ? JOB_STARTS
                                                                                  : step;
}

static struct phyd_job request_of(const struct capture_round *round)
{
    struct phyd_job request = round->job;
    const struct job_kind *kind = job_kind_of(request.kind);
    if (kind->refine)
        kind->refine(&request);
    return request;
}

static struct job_spans written_spans(const struct phyd_job *request)
{
    struct job_spans spans = job_spans_of(request);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        if (!job_span_is_written(role))
            spans.of[role].bytes = 0;
    return spans;
}

static size_t page_bytes(const struct capture *capture)
{
    unsigned blocks = 0;
    for (unsigned i = 0; i < capture->round_count; i++)
        blocks = max_unsigned(blocks, subject_of(&capture->rounds[i]).blocks);
    return (size_t)blocks * LDPC_PAGE_BYTES;
}

static size_t room_bytes(const struct capture *capture)
{
    size_t most = 0;
    for (unsigned i = 0; i < capture->round_count; i++) {
        const struct phyd_job *request = &capture->rounds[i].job;
        const struct job_kind *kind = job_kind_of(request->kind);
        size_t bytes = kind->rerun_room_bytes ? kind->rerun_room_bytes(request) : 0;
        most = MAX(most, bytes);
    }
    return roundup(most, ROOM_ALIGNMENT);
}

/* Of the LLRs that the CPU has to supply, since the round has none. */
static size_t own_llr_bytes(const struct capture_round *round)
{
    return round->sections[JOB_LLRS].data ? 0 : capture_llr_bytes(&round->job);
}

size_t job_rerun_scratch_bytes(const struct capture *capture)
{
    size_t bytes = JOB_PACK_ALIGNMENT + page_bytes(capture) + room_bytes(capture);
    for (unsigned i = 0; i < capture->round_count; i++) {
        struct phyd_job request = request_of(&capture->rounds[i]);
        struct job_spans spans = written_spans(&request);
        if (capture_round_can_run(&capture->rounds[i]))
            bytes += job_spans_pack(&spans, 0) +
                     roundup(own_llr_bytes(&capture->rounds[i]), JOB_PACK_ALIGNMENT);
    }
    return bytes;
}

/* Keeps the soft bits that this round is combined with, or none. */
static void choose_history(struct chain *chain, const struct capture_round *round)
{
    const struct capture_round *last = chain->last;
    struct harq_subject subject = subject_of(round);
    bool continues = step_of(round) == JOB_CONTINUES;
    if (continues && last &&
        (last->history == round->history || !capture_round_has_result(round))) {
        struct harq_subject earlier = subject_of(last);
        if (harq_same_block(&earlier, &subject)) {
            chain->whole &= round->number == last->number + 1;
            return;
        }
    }
    chain->whole = !continues;
    for (size_t block = 0; block < subject.blocks; block++)
        chain->kept[block] =
            (struct ldpc_kept_block){.page = chain->scratch + block * LDPC_PAGE_BYTES};
}

/* Moves the round's written sections to the scratch memory, and points the job at its sections. Its
 * arena starts at the lowest of them, so that an input of hundreds of MiB is read where it lies. */
static void lay_out(struct chain *chain, struct capture_round *round, struct job *job)
{
    struct job_spans spans = job_spans_of(&job->request), written = written_spans(&job->request);
    chain->used_bytes = job_spans_pack(&written, chain->used_bytes);
    job->arena = chain->scratch;
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
        struct phyd_span span = written.of[role];
        struct capture_section *section = &round->sections[role];
        if (span.bytes)
            *section = (struct capture_section){memset(chain->scratch + span.offset, 0, span.bytes),
                                                span.bytes};
        if (spans.of[role].bytes && (uintptr_t)section->data < (uintptr_t)job->arena)
            job->arena = (uint8_t *)section->data;
    }
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        spans.of[role].offset = spans.of[role].bytes
                                    ? (uintptr_t)round->sections[role].data - (uintptr_t)job->arena
                                    : 0;
    job_set_spans(&job->request, &spans);
}

/* Replaces the round's result with the CPU's, unless only its soft bits matter. */
static void run_round(struct chain *chain, struct capture_round *round, bool needs_result)
{
    struct weight_version weights = {.values = (uint8_t *)round->sections[JOB_WEIGHTS].data,
                                     .is_whole = true};
    if (weights.values)
        weights.upload = capture_round_upload(round);
    bool skips_deep = round->completion.flags & PHYD_DONE_DEEP_SKIPPED;
    struct job_runner runner = {.cpu = chain->cpu,
                                .services = {.lent_blocks = chain->kept,
                                             .lent_weights = &weights,
                                             .default_iterations = round->default_iterations,
                                             .deep_limit_bits = skips_deep ? 0 : UINT32_MAX}};
    struct job job = {.request = request_of(round), .completion = round->completion};
    job.completion.flags &= ~(PHYD_DONE_DEEP | PHYD_DONE_DEEP_SKIPPED);
    memset(job.completion.result, 0, sizeof job.completion.result);
    lay_out(chain, round, &job);
    choose_history(chain, round);

    job_admit(&job, &runner.services);
    job.kind->begin(&job, &runner.services);
    if (!needs_result && job.kind->accumulate && job.place.step != JOB_STANDS_ALONE &&
        round->completion.ldpc.blocks_passed == 0)
        job.kind->accumulate(&job, &runner.cpu);
    else
        job_run_begun(&runner, &job);
    round->completion = job.completion;
}

/* Leaves the round's decode as the one to run. */
static void run_front_end(struct chain *chain, const struct capture_round *round, bool needs_result,
                          struct rerun_round *result)
{
    size_t own_bytes = own_llr_bytes(round);
    result->cpu = capture_decode_round(round);
    if (!needs_result && !own_bytes)
        return;
    const int16_t *llrs = job_kind_of(round->job.kind)
                              ->rerun_front_end(round, &chain->cpu, chain->rooms.memory, result);
    if (own_bytes) {
        result->cpu.sections[JOB_INPUT] = (struct capture_section){
            memcpy(chain->scratch + chain->used_bytes, llrs, own_bytes), own_bytes};
        chain->used_bytes += roundup(own_bytes, JOB_PACK_ALIGNMENT);
    }
}

bool job_has_other_arithmetic(const struct capture *capture)
{
    const struct job_kind *kind = job_kind_of(capture->rounds[0].job.kind);
    return kind->varies_by_version &&
           capture->header.arithmetic_version != kind->arithmetic_version;
}

static struct rerun_round rerun_round(struct chain *chain, const struct capture *capture,
                                      unsigned number, bool needs_result)
{
    const struct capture_round *round = &capture->rounds[number];
    struct rerun_round result = {.comparison = RERUN_NO_INPUT, .cpu = *round};
    if (!capture_round_can_run(round)) {
        result.cpu.completion.status = 0;
        return result;
    }
    const struct job_kind *kind = job_kind_of(round->job.kind);
    if (kind->rerun_front_end)
        run_front_end(chain, round, needs_result, &result);
    run_round(chain, &result.cpu, needs_result);
    if (!capture_round_has_result(round))
        result.comparison = RERUN_NO_RESULT;
    else if (job_has_other_arithmetic(capture))
        result.comparison = RERUN_OTHER_ARITHMETIC;
    else if (!chain->whole)
        result.comparison = RERUN_ROUND_MISSING;
    else if (needs_result)
        kind->compare(round, &result);
    chain->last =
        step_of(round) != JOB_STANDS_ALONE && capture_round_has_result(round) ? round : NULL;
    return result;
}

static struct chain chain_of(const struct cpu_workspace *cpu, const struct capture *capture,
                             void *scratch)
{
    uint8_t *start = (uint8_t *)scratch + -(uintptr_t)scratch % JOB_PACK_ALIGNMENT;
    size_t pages = page_bytes(capture), room = room_bytes(capture);
    return (struct chain){.cpu = *cpu,
                          .scratch = start,
                          .rooms = {start + pages, .bytes = room},
                          .used_bytes = pages + room};
}

void job_rerun(const struct cpu_workspace *cpu, const struct capture *capture, void *scratch,
               struct rerun_round results[])
{
    struct chain chain = chain_of(cpu, capture, scratch);
    for (unsigned i = 0; i < capture->round_count; i++)
        results[i] = rerun_round(&chain, capture, i, true);
}

struct rerun_round job_rerun_last(const struct cpu_workspace *cpu, const struct capture *capture,
                                  void *scratch)
{
    struct chain chain = chain_of(cpu, capture, scratch);
    for (unsigned i = 0; i + 1 < capture->round_count; i++)
        rerun_round(&chain, capture, i, false);
    return rerun_round(&chain, capture, capture->round_count - 1, true);
}

void *job_rerun_alone(const struct capture *capture, struct rerun_round results[])
{
    struct cpu_workspace cpu;
    void *scratch = NULL;
    if (cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL) == 0 &&
        (scratch = malloc(job_rerun_scratch_bytes(capture))))
        job_rerun(&cpu, capture, scratch, results);
    cpu_workspace_close(&cpu);
    return scratch;
}
