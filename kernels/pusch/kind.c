/* The PUSCH kind: the front end's stages, and then an LDPC decode of the LLRs that they leave in
 * the job's room. struct job_kind has each function's contract. */
#include <stdio.h>

#include "kernels/job/rerun.h"
#include "kernels/ldpc/job.h"
#include "kernels/pusch/brief.h"
#include "kernels/pusch/retry.h"
#include "kernels/signal/job.h"
#include "proto/capture/pusch.h"

enum {
    /* Resource elements times antennas: enough work to be worth a worker's while. */
    PART_SAMPLES = 16 << 10,
};

static struct job_place place_of(const struct phyd_job *request)
{
    struct phyd_job decode = pusch_decode_of(request);
    return ldpc_decode_kind.place(&decode);
}

static struct harq_subject harq_subject(const struct phyd_job *request)
{
    struct pusch_layout layout;
    pusch_layout_of(request, &layout);
    return ldpc_decode_kind.harq_subject(&layout.decode);
}

/* Many jobs may name one grid, and each reads only its own PRBs and symbols. */
static uint64_t read_bytes(const struct phyd_job *request)
{
    const struct phyd_pusch *pusch = &request->pusch;
    unsigned format = pusch->grid.format;
    if (pusch_has_time_samples(pusch))
        return (uint64_t)grid_unit_bytes(format) * pusch->grid.points * pusch->symbols *
               (pusch_combines(pusch) ? pusch->radio_antennas : pusch->grid.antennas);
    uint64_t prb_bytes =
        format == PHYD_BFP9 ? BFP9_PRB_BYTES : NR_PRB_SUBCARRIERS * grid_unit_bytes(format);
    return prb_bytes * pusch->rb_count * pusch->symbols * pusch->grid.antennas;
}

static struct job_load load_of(const struct phyd_job *request, unsigned default_iterations)
{
    struct pusch_layout layout;
    pusch_layout_of(request, &layout);
    struct job_load load = ldpc_decode_kind.load(&layout.decode, default_iterations);
    load.sort = LOAD_RECEIVE;
    load.bytes = (uint32_t)read_bytes(request);
    return load;
}

static bool may_be_retried(const struct pusch_layout *layout)
{
    return layout->blocks == 1 && ldpc_wants_deep(&layout->decode);
}

/* Only the CPU retries. */
static bool prefers_cpu(const struct job *job)
{
    struct phyd_job decode = pusch_decode_of(&job->request);
    struct pusch_layout layout;
    return !job->parts && ldpc_wants_deep(&decode) && !pusch_layout_of(&job->request, &layout) &&
           may_be_retried(&layout);
}

static void bind_weights(struct job *job, struct job_services *services)
{
    job->pusch_weights = signal_job_hold(job, services);
}

static struct weight_version *usable_weights(const struct job *job)
{
    return signal_job_usable(job, job->pusch_weights);
}

static void let_go(struct job *job, struct job_services *services)
{
    signal_job_put(job->pusch_weights, services);
    job_release_rooms(job);
}

static size_t earlier_bytes(const struct pusch_layout *layout)
{
    bool continues = ldpc_decode_kind.place(&layout->decode).step == JOB_CONTINUES;
    return continues && may_be_retried(layout) ? sizeof(struct ldpc_soft) : 0;
}

size_t pusch_room_bytes(const struct phyd_job *request)
{
    struct pusch_task task;
    size_t bytes = pusch_task_init(&task, request, NULL);
    return bytes + earlier_bytes(&task.layout) + sizeof(struct pusch_job);
}

/* Stages */

/* 0 if the job lacks the stage. */
static unsigned parts_of(const struct pusch_task *task, enum pusch_stage stage)
{
    const struct phyd_pusch *pusch = task->pusch;
    unsigned antennas = task->grid.antennas;
    switch (stage) {
    case PUSCH_DEMODULATE:
        if (!pusch_has_time_samples(pusch))
            return 0;
        return min_unsigned(
            divide_up(pusch->symbols * task->layout.input.antennas * pusch->grid.points,
                      PART_SAMPLES),
            pusch->symbols);
    case PUSCH_EQUALISE:
        if (pusch_is_precoded(pusch))
            return 1;
        return min_unsigned(divide_up(task->layout.elements * antennas, PART_SAMPLES),
                            pusch_all_windows(task));
    case PUSCH_SEPARATE:
        return pusch_has_uci(pusch);
    case PUSCH_DECODE:
        return task->layout.blocks;
    default:
        return 1;
    }
}

/* The first from this one on that the job has. */
static enum pusch_stage stage_from(const struct pusch_task *task, enum pusch_stage stage)
{
    while (!parts_of(task, stage))
        stage++;
    return stage;
}

static void enter(struct job *job, enum pusch_stage stage)
{
    job->pusch->stage = stage_from(&job->pusch->task, stage);
    job->parts = parts_of(&job->pusch->task, job->pusch->stage);
}

static void abandon(struct job *job, struct job_services *services)
{
    struct phyd_job decode = pusch_decode_of(&job->request);
    ldpc_job_abandon(job, &decode, services);
    let_go(job, services);
}

/* Each of these two takes the job's rooms and places its task there, or returns false. */

static bool settle_on_cpu(struct job *job, struct job_services *services, struct pusch_task *task,
                          size_t bytes)
{
    size_t extra = earlier_bytes(&task->layout);
    if (!job_take_rooms(job, services, bytes + extra + sizeof *job->pusch, 0))
        return false;
    pusch_task_place(task, job->room.memory);
    if (job->llrs && task->mixed == task->llrs)
        task->mixed = job->llrs;
    if (job->llrs)
        task->llrs = job->llrs;
    job->pusch = (struct pusch_job *)(job->room.memory + bytes + extra);
    *job->pusch =
        (struct pusch_job){*task, .earlier = extra ? (void *)(job->room.memory + bytes) : NULL};
    return true;
}

static bool settle_in_gang(struct job *job, struct job_services *services, struct pusch_task *task)
{
    if (task->weights.values)
        task->weights.values =
            (const uint8_t *)task->weights.values + services->rooms->to_device_weights;
    struct pusch_rooms rooms = pusch_brief_place(task, NULL, NULL);
    if (!job_take_rooms(job, services, rooms.brief_bytes + sizeof *job->pusch, rooms.device_bytes))
        return false;
    pusch_brief_place(task, job->room.memory, job->device_room.memory);
    job->pusch = (struct pusch_job *)(job->room.memory + rooms.brief_bytes);
    *job->pusch = (struct pusch_job){.task = *task};
    job->gang = pusch_brief_write(task, job->room.memory, job->llrs);
    job->gang.input_bytes = (uint32_t)read_bytes(&job->request);
    return true;
}

static void begin(struct job *job, struct job_services *services)
{
    const struct weight_version *weights = usable_weights(job);
    if (!weights && pusch_combines(&job->request.pusch)) {
        job->completion.status = PHYD_INVALID;
        job->completion.field = PHYD_FIELD_WEIGHTS_ID;
        abandon(job, services);
        return;
    }
    struct pusch_task task;
    size_t bytes = pusch_task_init(&task, &job->request, job->arena);
    task.weights = weights ? weights_of(&weights->upload, weights->values) : (struct weights){0};
    if (!(job_has_gang(job, services) ? settle_in_gang(job, services, &task)
                                      : settle_on_cpu(job, services, &task, bytes))) {
        job->completion.status = PHYD_OUT_OF_RESOURCES;
        abandon(job, services);
        return;
    }
    ldpc_job_begin(job, &job->pusch->task.layout.decode, services);
    if (!job->parts) {
        let_go(job, services);
        return;
    }
    job->ldpc.work.input = (const uint8_t *)task.llrs;
    enter(job, PUSCH_DEMODULATE);
}

static void decode(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    struct ldpc_work *work = &job->ldpc.work;
    if (!job->second_pass)
        pusch_save_earlier(job);
    ldpc_work_run_part(work, part, workspace->ldpc);
    if (job->second_pass && work->layout.blocks == 1 && work->results[0].outcome != LDPC_PASSED)
        pusch_retry(job, workspace);
}

static void run_stage(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    const struct pusch_task *task = &job->pusch->task;
    switch (job->pusch->stage) {
    case PUSCH_DEMODULATE:
        pusch_cpu_demodulate(workspace->pusch, task,
                             row_range_of(task->pusch->symbols, part, job->parts));
        break;
    case PUSCH_ESTIMATE:
        pusch_cpu_estimate(workspace->pusch, task, (struct pusch_guess){0});
        break;
    case PUSCH_EQUALISE:
        pusch_cpu_equalise(workspace->pusch, task,
                           row_range_of(pusch_all_windows(task), part, job->parts));
        break;
    case PUSCH_SEPARATE:
        pusch_separate(task);
        break;
    case PUSCH_DECODE:
        decode(job, part, workspace);
    }
}

/* A pass costs a trip to the driver and back, so stages of one part each share a pass. */
static void run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    struct pusch_job *self = job->pusch;
    run_stage(job, part, workspace);
    while (job->parts == 1 && self->stage != PUSCH_DECODE) {
        enum pusch_stage next = stage_from(&self->task, self->stage + 1);
        if (parts_of(&self->task, next) > 1)
            return;
        self->stage = next;
        run_stage(job, 0, workspace);
    }
}

static bool next_pass(struct job *job, struct job_services *services)
{
    if (job->pusch->stage == PUSCH_DECODE)
        return ldpc_decode_kind.next_pass(job, services);
    /* A gang's pass is the whole front end. */
    enter(job, job->gang.brief ? PUSCH_DECODE : job->pusch->stage + 1);
    job->gang.brief = NULL;
    return true;
}

void pusch_report(const struct pusch_task *task, struct phyd_completion *completion)
{
    pusch_task_report(task, &completion->pusch);
    if (!task->estimate->heard && completion->status != PHYD_OK)
        completion->pusch.flags |= PHYD_PUSCH_DTX;
}

static void end(struct job *job, struct job_services *services)
{
    ldpc_decode_kind.end(job, services);
    pusch_report(&job->pusch->task, &job->completion);
    if (job->pusch->was_retried)
        job->completion.pusch.flags |= PHYD_PUSCH_RETRIED;
    let_go(job, services);
}

/* Reruns */

static const int16_t *rerun_front_end(const struct capture_round *recorded,
                                      const struct cpu_workspace *workspace, uint8_t *room,
                                      struct rerun_round *rerun)
{
    return pusch_compare(recorded, *workspace, room, &rerun->pusch);
}

static void compare(const struct capture_round *recorded, struct rerun_round *rerun)
{
    struct capture_round decode = capture_decode_round(recorded);
    ldpc_decode_kind.compare(&decode, rerun);
    if (rerun->pusch.outcome == PUSCH_DIFFERS)
        rerun->comparison = RERUN_DIFFERS;
}

static void describe(const struct capture_round *recorded, const struct rerun_round *rerun,
                     char text[DIFFERENCE_TEXT_BYTES])
{
    if (rerun->differences.what)
        ldpc_decode_kind.describe(recorded, rerun, text);
    else
        snprintf(text, DIFFERENCE_TEXT_BYTES,
                 "the front end differs in its %s, by %.3g times the tolerance",
                 rerun->pusch.furthest.name, rerun->pusch.furthest.tolerances);
}

const struct job_kind pusch_kind = {.arithmetic_version = PUSCH_ARITHMETIC_VERSION,
                                    .varies_by_version = true,
                                    .place = place_of,
                                    .harq_subject = harq_subject,
                                    .load = load_of,
                                    .prefers_cpu = prefers_cpu,
                                    .read_bytes = read_bytes,
                                    .bind = bind_weights,
                                    .weights = usable_weights,
                                    .begin = begin,
                                    .run_part = run_part,
                                    .next_pass = next_pass,
                                    .end = end,
                                    .abandon = abandon,
                                    .rerun_front_end = rerun_front_end,
                                    .rerun_room_bytes = pusch_compare_bytes,
                                    .compare = compare,
                                    .describe = describe};
