/* The convolve and wave kinds. struct job_kind has each function's contract. */
#include "kernels/job/kind.h"

/* As for the CPU. A backend that runs the job on its device begins it anew. */
static void begin(struct job *job, struct job_services *services)
{
    (void)services;
    job->channel.is_on_device = false;
    job->parts = emulator_begin(&job->channel.cpu, &job->request, job->arena, USUAL_PASS_LIMITS);
}

static void run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    emulator_run_part(&job->channel.cpu, part, workspace->emulator);
}

static bool next_pass(struct job *job, struct job_services *services)
{
    (void)services;
    if (job->channel.is_on_device)
        return emulator_device_goes_on(&job->channel.device, job->arena);
    unsigned parts = emulator_next_pass(&job->channel.cpu);
    if (parts > 0)
        job->parts = parts;
    return parts > 0;
}

static void end(struct job *job, struct job_services *services)
{
    (void)services;
    room_release(&job->room);
    if (job->channel.is_on_device) {
        job->completion.field = job->channel.device.fault;
        job->completion.status = job->completion.field ? PHYD_INVALID : PHYD_OK;
    } else {
        emulator_end(&job->channel.cpu, &job->completion);
    }
}

static void abandon(struct job *job, struct job_services *services)
{
    (void)services;
    room_release(&job->room);
}

const struct job_kind channel_kind = {.is_long = true,
                                      .begin = begin,
                                      .run_part = run_part,
                                      .next_pass = next_pass,
                                      .end = end,
                                      .abandon = abandon};
