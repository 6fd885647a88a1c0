/* The FFT, beamforming, OFDM and weights kinds. struct job_kind has each function's contract.
 *
 * A job takes its version of the weights when it arrives, so the order of arrival decides which one
 * that is, however the scheduler orders the jobs. It waits only if that version's upload is still
 * under way. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/job/rerun.h"
#include "kernels/signal/job.h"
#include "kernels/signal/piece.h"

enum {
    /* Enough work to be worth a worker's while, and little enough for an urgent job to wait for. */
    PART_SAMPLES = 16 << 10,
    MAX_PARTS = 1024,
    UPLOAD_PART_BYTES = 1 << 20,
};

/* A HARQ id is unlikely to be this key. If it is, its jobs only wait a little. */
static void take_turns_with_upload(struct job *job, const struct weight_version *weights)
{
    job->place.takes_turns = true;
    job->place.key = UINT64_MAX / 2 - weights->serial;
}

struct weight_version *signal_job_hold(struct job *job, struct job_services *services)
{
    uint64_t id;
    if (!signal_needs_weights(&job->request, &id))
        return NULL;
    struct weight_version *weights = services->weights
                                         ? weight_store_hold(services->weights, job->client, id)
                                         : services->lent_weights;
    if (!weights || weights->is_whole)
        return weights;
    if (job->place.step == JOB_STANDS_ALONE) {
        take_turns_with_upload(job, weights);
        return weights;
    }
    /* A job has one sequence. To refuse it only if it overtook the upload would hide the client's
     * mistake until the daemon is busy. */
    signal_job_put(weights, services);
    return NULL;
}

struct weight_version *signal_job_usable(const struct job *job, struct weight_version *weights)
{
    return weights && weights->is_whole && signal_weights_suit(&weights->upload, &job->request)
               ? weights
               : NULL;
}

void signal_job_put(struct weight_version *weights, struct job_services *services)
{
    if (weights && services->weights)
        weight_store_put(services->weights, weights);
}

static void bind_weights(struct job *job, struct job_services *services)
{
    job->signal.weights = signal_job_hold(job, services);
}

static void abandon(struct job *job, struct job_services *services)
{
    signal_job_put(job->signal.weights, services);
}

static unsigned parts_of(const struct signal_layout *layout)
{
    uint32_t samples = max_unsigned(layout->inputs * layout->input_samples,
                                    layout->outputs * layout->output_samples);
    return min_unsigned(min_unsigned(divide_up(samples, PART_SAMPLES), layout->rows), MAX_PARTS);
}

static struct weight_version *usable_weights(const struct job *job)
{
    return signal_job_usable(job, job->signal.weights);
}

static void negate_output(struct signal_task *task)
{
    bool is_ofdm = task->layout.points && task->layout.subcarriers;
    task->layout.scale = -task->layout.scale;
    for (unsigned symbol = 0; is_ofdm && symbol < task->layout.rows; symbol++)
        task->factors[symbol] = sample_scaled(task->factors[symbol], -1);
}

static void begin(struct job *job, struct job_services *services)
{
    struct signal_task *task = &job->signal.task;
    const struct weight_version *weights = usable_weights(job);
    signal_task_init(task, &job->request, job->arena);
    if (task->layout.weighted && !weights) {
        job->completion.status = PHYD_INVALID;
        job->completion.field = PHYD_FIELD_WEIGHTS_ID;
        abandon(job, services);
        return;
    }
    if (weights)
        task->weights = weights_of(&weights->upload, weights->values);
    if (job->has_injected_fault)
        negate_output(task);
    job->parts = parts_of(&task->layout);
}

static void run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    const struct signal_task *task = &job->signal.task;
    unsigned clipped =
        signal_cpu_run(workspace->signal, task, row_range_of(task->layout.rows, part, job->parts));
    __atomic_add_fetch(&job->completion.signal.clipped_samples, clipped, __ATOMIC_RELAXED);
}

static void end(struct job *job, struct job_services *services)
{
    job->completion.status = PHYD_OK;
    abandon(job, services);
}

/* Reruns and pieces */

/* Floats neither round to a whole number nor clip. */
static void refine(struct phyd_job *request)
{
    if (request->kind == PHYD_FFT)
        request->fft.output_format = PHYD_CF32;
    else if (request->kind == PHYD_BEAMFORM)
        request->beamform.output_format = PHYD_CF32;
    else
        request->ofdm.output_format = PHYD_CF32;
}

static void compare(const struct capture_round *recorded, struct rerun_round *rerun)
{
    rerun->comparison = RERUN_NO_RESULT;
    if (!capture_round_has_output(recorded))
        return;
    rerun->signal =
        signal_compare(recorded, (const struct sample *)rerun->cpu.sections[JOB_OUTPUT].data);
    rerun->comparison = signal_differs(&rerun->signal) ? RERUN_DIFFERS : RERUN_AGREES;
    rerun->proves_nothing = rerun->signal.uncompared_pieces == rerun->signal.pieces;
}

static void describe(const struct capture_round *recorded, const struct rerun_round *rerun,
                     char text[DIFFERENCE_TEXT_BYTES])
{
    const struct signal_comparison *found = &rerun->signal;
    if (found->differing_pieces)
        snprintf(text, DIFFERENCE_TEXT_BYTES, "the outputs differ by up to %.3g",
                 found->largest_difference);
    else
        snprintf(text, DIFFERENCE_TEXT_BYTES,
                 "%" PRIu64 " clipped samples against %" PRIu64 " to %" PRIu64,
                 recorded->completion.signal.clipped_samples, found->least_clipped,
                 found->most_clipped);
}

static bool pick_piece(const struct job *job, uint32_t random, struct job_piece *piece)
{
    const struct weight_version *weights = usable_weights(job);
    uint64_t id;
    if (!weights && signal_needs_weights(&job->request, &id))
        return false; /* it will be refused */
    signal_piece_pick(&job->request, weights ? &weights->upload : NULL, random, piece);
    return true;
}

static size_t isolate_piece(struct capture_round *round, uint32_t number, void *scratch,
                            size_t scratch_bytes)
{
    if (scratch_bytes < sizeof(struct phyd_weights))
        return 0;
    signal_piece_isolate(round, number, scratch);
    return sizeof(struct phyd_weights);
}

const struct job_kind signal_kind = {
    .never_fails = true,
    .bind = bind_weights,
    .weights = usable_weights,
    .begin = begin,
    .run_part = run_part,
    .end = end,
    .abandon = abandon,
    .refine = refine,
    .compare = compare,
    .describe = describe,
    .pick_piece = pick_piece,
    .isolate_piece = isolate_piece,
};

/* Weights */

static void upload_bind(struct job *job, struct job_services *services)
{
    job->signal.weights =
        weight_store_replace(services->weights, job->client, &job->request.weights);
    if (job->signal.weights)
        take_turns_with_upload(job, job->signal.weights);
}

static void upload_begin(struct job *job, struct job_services *services)
{
    (void)services;
    if (job->signal.weights)
        job->parts =
            divide_up((unsigned)signal_weights_bytes(&job->request.weights), UPLOAD_PART_BYTES);
    else
        job->completion.status = PHYD_OUT_OF_RESOURCES;
}

struct phyd_span upload_part(const struct job *job, unsigned part)
{
    unsigned offset = part * UPLOAD_PART_BYTES;
    unsigned left = (unsigned)signal_weights_bytes(&job->request.weights) - offset;
    return (struct phyd_span){offset, min_unsigned(left, UPLOAD_PART_BYTES)};
}

static void upload_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)workspace;
    struct phyd_span span = upload_part(job, part);
    memcpy(job->signal.weights->values + span.offset,
           job->arena + job->request.input.offset + span.offset, span.bytes);
}

static void upload_end(struct job *job, struct job_services *services)
{
    job->signal.weights->is_whole = true;
    end(job, services);
}

static void upload_abandon(struct job *job, struct job_services *services)
{
    if (job->signal.weights)
        weight_store_spoil(services->weights, job->signal.weights);
}

static void weights_release_bind(struct job *job, struct job_services *services)
{
    job->signal.weights = NULL;
    weight_store_forget(services->weights, job->client, job->request.weights.id);
}

static void weights_release_begin(struct job *job, struct job_services *services)
{
    (void)services;
    job->completion.status = PHYD_OK;
}

const struct job_kind weights_upload_kind = {
    .bind = upload_bind,
    .begin = upload_begin,
    .run_part = upload_run_part,
    .end = upload_end,
    .abandon = upload_abandon,
};

const struct job_kind weights_release_kind = {
    .bind = weights_release_bind, .begin = weights_release_begin, .abandon = abandon};
