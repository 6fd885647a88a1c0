#include "daemon/recorder/copy.h"

#include <string.h>

#include "kernels/job/weight_store.h"
#include "proto/capture/pusch.h"
#include "proto/span.h"

static struct job_spans all_spans(const struct job *job)
{
    struct job_spans spans = job_spans_of(&job->request);
    spans.of[JOB_LLRS].bytes = capture_llr_bytes(&job->request);
    const struct weight_version *weights = job_weights(job);
    if (weights) {
        spans.of[JOB_WEIGHTS_UPLOAD] = (struct phyd_span){0, sizeof weights->upload};
        spans.of[JOB_WEIGHTS] = (struct phyd_span){0, signal_weights_bytes(&weights->upload)};
    }
    return spans;
}

uint64_t copy_bytes_of(const struct job *job)
{
    struct job_spans spans = all_spans(job);
    return job_spans_pack(&spans, 0);
}

static struct note *take(struct pool *pool, const struct job *job, enum pool_use use,
                         size_t data_bytes)
{
    struct pool_block block;
    struct note *note =
        pool_take(pool, pool_account(job->client, use), sizeof *note + data_bytes, &block);
    if (note) {
        note->block = block;
        note->is_piece = false;
        note->round.job = job->request;
        note->copy.due_roles = note->copy.whole_roles = 0;
        note->copy.staged = false;
    }
    return note;
}

struct note *copy_take_note(struct pool *pool, const struct job *job, enum pool_use use)
{
    return take(pool, job, use, 0);
}

/* A Msg3 is, however wide its grid. */
static bool is_small(const struct job *job, uint64_t input_bytes, uint64_t all_bytes)
{
    return all_bytes - input_bytes + job_read_bytes(job, input_bytes) <= COPY_MOST_STAGED_BYTES;
}

struct note *copy_make_room(struct pool *pool, struct job *job, const struct job_piece *piece)
{
    struct job_spans theirs = piece ? piece->spans : all_spans(job), ours = theirs;
    uint64_t bytes = job_spans_pack(&ours, 0);
    bool is_vital = !piece && job->request.job_class == PHYD_CLASS_URGENT &&
                    is_small(job, theirs.of[JOB_INPUT].bytes, bytes);
    struct note *note = take(pool, job, is_vital ? POOL_URGENT : POOL_BULK, bytes);
    if (!note)
        return NULL;
    job_spans_pack(&ours, (uint64_t)((uint8_t *)(note + 1) - pool->base));
    note->copy = (struct note_copy){.job = job,
                                    .arena = job->arena,
                                    .theirs = theirs,
                                    .ours = ours,
                                    .weights = job_weights(job),
                                    .can_stage = !piece && bytes <= COPY_MOST_STAGED_BYTES};
    if (note->copy.weights)
        weight_store_hold_again(note->copy.weights);
    if (piece) {
        note->is_piece = true;
        note->piece_number = piece->number;
        memcpy(note->copy.runs, piece->runs, sizeof piece->runs);
    }
    return note;
}

int16_t *copy_llrs(const struct pool *pool, const struct note *note)
{
    struct phyd_span ours = note->copy.ours.of[JOB_LLRS];
    return ours.bytes ? (int16_t *)(pool->base + ours.offset) : NULL;
}

unsigned copy_roles(const struct note *note, bool written)
{
    unsigned roles = 0;
    for (unsigned role = 0; role < JOB_LLRS; role++)
        if (note->copy.ours.of[role].bytes && job_span_is_written(role) == written)
            roles |= 1U << role;
    return roles;
}

unsigned copy_overwritten_roles(const struct job *job)
{
    struct job_spans spans = job_spans_of(&job->request);
    unsigned roles = 0;
    for (unsigned read = 0; read < JOB_SPAN_ROLES; read++)
        for (unsigned written = 0; written < JOB_SPAN_ROLES; written++)
            if (!job_span_is_written(read) && job_span_is_written(written) &&
                spans_overlap(spans.of[read], spans.of[written]))
                roles |= 1U << read;
    return roles;
}

uint64_t copy_bytes_left(const struct note *note, unsigned roles)
{
    uint64_t bytes = 0;
    for (; roles; roles &= roles - 1) {
        int role = __builtin_ctz(roles);
        bytes += note->copy.ours.of[role].bytes - note->copy.copied_bytes[role];
    }
    return bytes;
}

static const uint8_t *source_of(const struct note_copy *copy, unsigned role)
{
    const struct weight_version *weights = copy->weights;
    if (weights && role == JOB_WEIGHTS_UPLOAD)
        return (const uint8_t *)&weights->upload;
    return (weights && role == JOB_WEIGHTS ? weights->values : copy->arena) +
           copy->theirs.of[role].offset;
}

/* To the end of a run at most. Returns how much it copied. */
static uint32_t copy_run(uint8_t *base, struct note_copy *copy, unsigned role, uint64_t most_bytes)
{
    struct phyd_span ours = copy->ours.of[role];
    struct piece_runs runs = copy->runs[role];
    uint32_t done = copy->copied_bytes[role];
    uint64_t from = done, left = ours.bytes - done;
    if (runs.bytes) {
        from = (uint64_t)(done / runs.bytes) * runs.stride_bytes + done % runs.bytes;
        left = runs.bytes - done % runs.bytes;
    }
    uint32_t bytes = (uint32_t)(left < most_bytes ? left : most_bytes);
    memcpy(base + ours.offset + done, source_of(copy, role) + from, bytes);
    copy->copied_bytes[role] += bytes;
    if (copy->copied_bytes[role] == ours.bytes)
        copy->whole_roles |= 1U << role;
    return bytes;
}

void copy_in(struct pool *pool, struct note *note, unsigned roles, uint64_t most_bytes)
{
    while (most_bytes && (roles &= ~note->copy.whole_roles))
        most_bytes -= copy_run(pool->base, &note->copy, (unsigned)__builtin_ctz(roles), most_bytes);
}

void copy_stage(struct pool *pool, struct note *note)
{
    struct job *job = note->copy.job;
    copy_in(pool, note, copy_roles(note, false), UINT64_MAX);
    /* So that no fault can hand a client what another left here. */
    for (unsigned roles = copy_roles(note, true); roles; roles &= roles - 1) {
        struct phyd_span ours = note->copy.ours.of[__builtin_ctz(roles)];
        memset(pool->base + ours.offset, 0, ours.bytes);
    }
    note->copy.staged = true;
    job->arena = pool->base;
    job_set_spans(&job->request, &note->copy.ours);
}

void copy_out(struct pool *pool, struct note *note)
{
    struct note_copy *copy = &note->copy;
    copy->whole_roles |= copy_roles(note, true);
    for (unsigned roles = copy_roles(note, true); roles; roles &= roles - 1) {
        int role = __builtin_ctz(roles);
        memcpy(copy->arena + copy->theirs.of[role].offset, pool->base + copy->ours.of[role].offset,
               copy->ours.of[role].bytes);
    }
}

static bool is_whole(const struct note *note, bool written)
{
    return note->copy.whole_roles && !(copy_roles(note, written) & ~note->copy.whole_roles);
}

bool copy_describe(const struct pool *pool, struct note *note)
{
    struct capture_round *round = &note->round;
    bool has_input = note->interest && is_whole(note, false);
    bool has_output = has_input && is_whole(note, true);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
        const struct phyd_span *ours = &note->copy.ours.of[role];
        bool is_there = (job_span_is_written(role) ? has_output : has_input) && ours->bytes;
        round->sections[role] =
            is_there ? (struct capture_section){pool->base + ours->offset, ours->bytes}
                     : (struct capture_section){0};
    }
    if (!job_has_result(&round->completion))
        round->sections[JOB_LLRS] = (struct capture_section){0};
    bool ran = round->completion.backend != PHYD_BACKEND_NONE;
    round->flags = (has_input && ran && !note->copy.staged ? CAPTURE_COPIED_BESIDE : 0) |
                   (note->is_piece ? CAPTURE_PIECE : 0);
    return job_has_result(&round->completion) ? has_output : has_input;
}
