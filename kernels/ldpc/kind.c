/* The LDPC and HARQ kinds. struct job_kind has each function's contract. */
#include <stdio.h>

#include "kernels/job/rerun.h"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/job.h"
#include "kernels/ldpc/work_piece.h"
#include "proto/clock.h"

enum {
    /* What a block needs a few dB above capacity, where a link is run. */
    USUAL_ITERATIONS = 4
};

static bool names_harq_id(const struct phyd_job *request)
{
    return request->kind == PHYD_HARQ_RELEASE || request->ldpc.flags & PHYD_LDPC_HARQ;
}

static struct harq_key key_of(const struct job *job, const struct phyd_job *request)
{
    return (struct harq_key){.client = job->client, .id = request->ldpc.harq_id};
}

static struct harq_claim claim_of(const struct job *job)
{
    return (struct harq_claim){job->processor, job->request.job_class == PHYD_CLASS_URGENT};
}

static struct job_place place_of(const struct phyd_job *request)
{
    struct job_place place = {.key = request->ldpc.harq_id,
                              .generation = request->ldpc.harq_generation};
    if (request->kind == PHYD_HARQ_RELEASE)
        place.step = JOB_RELEASES;
    else if (request->ldpc.flags & PHYD_LDPC_HARQ)
        place.step = request->ldpc.flags & PHYD_LDPC_NEW_DATA ? JOB_STARTS : JOB_CONTINUES;
    return place;
}

static struct harq_subject subject_of(const struct phyd_ldpc *request,
                                      const struct ldpc_layout *layout)
{
    return (struct harq_subject){.generation = request->harq_generation,
                                 .tbs = request->tbs,
                                 .blocks = layout->blocks,
                                 .code = layout->code};
}

static struct harq_subject harq_subject(const struct phyd_job *request)
{
    struct ldpc_layout layout;
    ldpc_layout_of(request, &layout);
    return subject_of(&request->ldpc, &layout);
}

static struct job_load load_of(const struct phyd_job *request, unsigned default_iterations)
{
    const struct phyd_ldpc *ldpc = &request->ldpc;
    struct ldpc_layout layout;
    ldpc_layout_of(request, &layout);
    const struct nr_code *code = &layout.code;
    unsigned reach = max_unsigned(nr_selection_reach(&layout.selection, layout.long_bits),
                                  (unsigned)(ldpc->soft_in.bytes / sizeof(int16_t)));
    struct job_load load = {
        .sort = LOAD_ENCODE,
        .bytes = layout.blocks * nr_data_bits(code) / 8,
        .parts = layout.blocks,
        .coded_bits = layout.long_bits,
        .edges = ldpc_graph_of(code->base_graph)->row_start[nr_rows_reached(code, reach)],
        .lanes = code->lifting,
        .usual_iterations = 1,
        .most_iterations = 1};
    if (!ldpc_is_decode(request)) {
        load.bytes += ldpc->coded_bits / 8;
        return load;
    }
    load.sort = LOAD_DECODE;
    load.bytes += ldpc->coded_bits * (ldpc->llr_format == PHYD_LLR_I16 ? 2 : 1);
    load.most_iterations = ldpc->max_iterations ? ldpc->max_iterations : default_iterations;
    load.usual_iterations = ldpc->flags & PHYD_LDPC_NO_EARLY_STOP
                                ? load.most_iterations
                                : min_unsigned(load.most_iterations, USUAL_ITERATIONS);
    load.deep_iterations = ldpc_wants_deep(request) ? LDPC_DEEP_ITERATIONS : 0;
    return load;
}

/* Returns false if there is no room for the job's soft bits. */
static bool take_harq_entry(struct job *job, struct harq_store *store)
{
    struct ldpc_job *ldpc = &job->ldpc;
    const struct phyd_ldpc *request = &ldpc->work.job->ldpc;
    struct harq_key key = key_of(job, ldpc->work.job);
    struct harq_subject subject = subject_of(request, &ldpc->work.layout);
    bool retransmission = !(request->flags & PHYD_LDPC_NEW_DATA);

    if (retransmission)
        ldpc->harq = harq_store_resume(store, key, &subject);
    if (!ldpc->harq) {
        ldpc->harq = harq_store_start(store, key, &subject, claim_of(job));
        if (!ldpc->harq)
            return false;
        if (retransmission)
            job->completion.flags |= PHYD_DONE_HARQ_LOST;
    }
    ldpc->work.kept = harq_entry_blocks(ldpc->harq);
    job->place.history = harq_entry_serial(ldpc->harq);
    job->place.number = harq_entry_resumptions(ldpc->harq);
    return true;
}

/* The deep pass then needs nothing of the arena's input. With no pages it is skipped. */
static void borrow_pages(struct job *job, struct harq_store *store)
{
    struct ldpc_job *ldpc = &job->ldpc;
    ldpc->harq = harq_store_borrow(store, job->client, job->parts, claim_of(job));
    if (ldpc->harq)
        ldpc->work.borrowed = harq_entry_blocks(ldpc->harq);
}

/* As a wrong table of starts would: the coded bits are taken to be those of another rv. */
static void inject_fault(struct job *job)
{
    const unsigned versions = 4;
    struct ldpc_layout *layout = &job->ldpc.work.layout;
    layout->selection = nr_select(&layout->code, (job->ldpc.work.job->ldpc.rv + 1) % versions);
}

void ldpc_job_begin(struct job *job, const struct phyd_job *request, struct job_services *services)
{
    ldpc_work_init(&job->ldpc.work, request, job->arena, services->default_iterations);
    if (job->has_injected_fault)
        inject_fault(job);
    job->ldpc.harq = NULL;
    job->ldpc.deep_bits = 0;
    job->parts = job->ldpc.work.layout.blocks;
    if (!services->harq) {
        if (names_harq_id(request))
            job->ldpc.work.kept = services->lent_blocks;
        else if (job->ldpc.work.wants_deep)
            job->ldpc.work.borrowed = services->lent_blocks;
    } else if (!names_harq_id(request)) {
        if (job->ldpc.work.wants_deep && services->deep_limit_bits)
            borrow_pages(job, services->harq);
    } else if (!take_harq_entry(job, services->harq)) {
        job->completion.status = PHYD_OUT_OF_RESOURCES;
        job->parts = 0;
    }
}

static void begin(struct job *job, struct job_services *services)
{
    ldpc_job_begin(job, &job->request, services);
}

static void run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    ldpc_work_run_part(&job->ldpc.work, part, workspace->ldpc);
}

static bool has_room_for_deep(const struct job_services *services, unsigned job_class,
                              uint32_t bits)
{
    if (services->deep_bits[job_class] == 0)
        return services->deep_limit_bits > 0;
    return (uint64_t)services->deep_bits[job_class] + bits <= services->deep_limit_bits;
}

static void end(struct job *job, struct job_services *services)
{
    struct ldpc_job *ldpc = &job->ldpc;
    if (job->second_pass && !job->parts)
        ldpc_work_cancel_deep(&ldpc->work);
    services->deep_bits[job->served_class] -= ldpc->deep_bits;
    ldpc_work_finish(&ldpc->work, &job->completion);
    if (!ldpc->harq)
        return;

    unsigned status = job->completion.status;
    if (ldpc->work.kept && (status == PHYD_CRC_FAILED || status == PHYD_NO_SIGNAL))
        harq_store_save(services->harq, ldpc->harq, clock_now_ns());
    else
        harq_store_drop(services->harq, ldpc->harq);
}

static bool begin_deep(struct job *job, struct job_services *services)
{
    struct ldpc_job *ldpc = &job->ldpc;
    uint32_t deep_bits = ldpc_work_deep_bits(&ldpc->work);
    if (deep_bits == 0 || !has_room_for_deep(services, job->served_class, deep_bits))
        return false;
    ldpc->deep_bits = deep_bits;
    services->deep_bits[job->served_class] += deep_bits;
    job->parts = ldpc_work_begin_deep(&ldpc->work);
    job->second_pass = true;
    return true;
}

void ldpc_job_abandon(struct job *job, const struct phyd_job *request,
                      struct job_services *services)
{
    if (job->parts && job->ldpc.harq)
        harq_store_drop(services->harq, job->ldpc.harq);
    else if (names_harq_id(request))
        harq_store_forget(services->harq, key_of(job, request));
}

static void abandon(struct job *job, struct job_services *services)
{
    ldpc_job_abandon(job, &job->request, services);
}

static void harq_release_begin(struct job *job, struct job_services *services)
{
    harq_store_forget(services->harq, key_of(job, &job->request));
    job->completion.status = PHYD_OK;
    job->parts = 0;
}

/* Reruns and pieces */

static void accumulate(struct job *job, struct cpu_workspace *workspace)
{
    struct ldpc_work *work = &job->ldpc.work;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct ldpc_decode_task task = ldpc_work_decode_task(work, block);
        if (!work->kept[block].passed) {
            ldpc_cpu_combine(workspace->ldpc, &task);
            work->kept[block].soft_count = task.soft_count;
        }
    }
}

static void compare(const struct capture_round *recorded, struct rerun_round *rerun)
{
    rerun->differences = ldpc_compare_rounds(recorded, &rerun->cpu);
    rerun->comparison = rerun->differences.what ? RERUN_DIFFERS : RERUN_AGREES;
}

static void describe(const struct capture_round *recorded, const struct rerun_round *rerun,
                     char text[DIFFERENCE_TEXT_BYTES])
{
    /* All of the names together fit. */
    int length = snprintf(text, DIFFERENCE_TEXT_BYTES, "%s against %s, differing in",
                          phyd_status_name(recorded->completion.status),
                          phyd_status_name(rerun->cpu.completion.status));
    for (unsigned left = rerun->differences.what; left; left &= left - 1)
        length += snprintf(text + length, DIFFERENCE_TEXT_BYTES - (size_t)length, " %s%s",
                           ldpc_difference_name(left & -left), left & (left - 1) ? "," : "");
}

static bool pick_piece(const struct job *job, uint32_t random, struct job_piece *piece)
{
    return ldpc_piece_pick(&job->request, random, piece);
}

static void complete_piece(const struct job *job, uint32_t number,
                           struct phyd_completion *completion)
{
    ldpc_piece_complete(&job->ldpc.work, number, completion);
}

#define EITHER_DIRECTION                                                                           \
    .arithmetic_version = LDPC_ARITHMETIC_VERSION, .place = place_of, .load = load_of,             \
    .begin = begin, .run_part = run_part, .end = end, .abandon = abandon, .compare = compare,      \
    .describe = describe, .pick_piece = pick_piece, .complete_piece = complete_piece,              \
    .isolate_piece = ldpc_piece_isolate

/* An encode is the standard's in every version. */
const struct job_kind ldpc_encode_kind = {EITHER_DIRECTION};

const struct job_kind ldpc_decode_kind = {
    EITHER_DIRECTION,        .varies_by_version = true, .harq_subject = harq_subject,
    .next_pass = begin_deep, .accumulate = accumulate,
};

const struct job_kind harq_release_kind = {
    .place = place_of, .begin = harq_release_begin, .abandon = abandon};
