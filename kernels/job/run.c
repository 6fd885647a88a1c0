#include "kernels/job/run.h"

#include <errno.h>
#include <stdlib.h>

#include "kernels/ldpc/arithmetic.h"
#include "proto/cache_line.h"
#include "proto/clock.h"

int cpu_workspace_open(struct cpu_workspace *workspace, enum isa isa, bool is_spare,
                       const struct signal_cpu_plans *plans)
{
    *workspace = (struct cpu_workspace){.ldpc = is_spare ? ldpc_cpu_create_spare(isa)
                                                         : ldpc_cpu_create(isa)};
    if (!workspace->ldpc)
        return errno;
    workspace->signal = signal_cpu_create(isa, plans);
    workspace->emulator = emulator_cpu_create(isa);
    workspace->pusch = pusch_cpu_create(isa, workspace->signal);
    workspace->prach = prach_cpu_create(isa);
    return workspace->signal && workspace->emulator && workspace->pusch && workspace->prach
               ? 0
               : ENOMEM;
}

void cpu_workspace_close(struct cpu_workspace *workspace)
{
    ldpc_cpu_destroy(workspace->ldpc);
    signal_cpu_destroy(workspace->signal);
    emulator_cpu_destroy(workspace->emulator);
    pusch_cpu_destroy(workspace->pusch);
    prach_cpu_destroy(workspace->prach);
}

static bool open_stores(struct job_runner *runner, size_t harq_blocks, size_t weight_bytes,
                        size_t room_bytes)
{
    /* The store keeps a share for urgent jobs, which comes on top. */
    size_t harq_bytes = (harq_blocks + harq_blocks / (HARQ_URGENT_SHARE - 1)) * LDPC_PAGE_BYTES;
    weight_bytes += -weight_bytes % WEIGHT_GRAIN_BYTES;
    /* One line to spare, as an empty allocation may be refused. */
    runner->memory =
        aligned_alloc(CACHE_LINE_BYTES, harq_bytes + weight_bytes + room_bytes + CACHE_LINE_BYTES);
    if (!runner->memory)
        return false;
    runner->rooms.cpu =
        (struct workspace){runner->memory + harq_bytes + weight_bytes, .bytes = room_bytes};
    struct harq_limits limits = {.client_bytes = harq_bytes, .expiry_ns = UINT64_MAX};
    runner->services = (struct job_services){
        .harq = harq_store_create((struct harq_memory){{runner->memory}, {harq_bytes}}, &limits),
        .weights = weight_store_create(runner->memory + harq_bytes, weight_bytes, weight_bytes),
        .rooms = &runner->rooms,
        .default_iterations = LDPC_DEFAULT_ITERATIONS,
        .deep_limit_bits = UINT32_MAX};
    return runner->services.harq && runner->services.weights;
}

static void close_stores(struct job_runner *runner)
{
    harq_store_destroy(runner->services.harq);
    weight_store_destroy(runner->services.weights);
    free(runner->memory);
}

bool job_runner_open(struct job_runner *runner, size_t harq_blocks, size_t weight_bytes)
{
    *runner = (struct job_runner){0};
    return cpu_workspace_open(&runner->cpu, ISA_FASTEST, false, NULL) == 0 &&
           open_stores(runner, harq_blocks, weight_bytes, MOST_ROOM_BYTES);
}

void job_runner_close(struct job_runner *runner)
{
    close_stores(runner);
    cpu_workspace_close(&runner->cpu);
}

void job_run_begun(struct job_runner *runner, struct job *job)
{
    const struct job_kind *kind = job->kind;
    if (!job->parts)
        return;
    job->completion.backend = PHYD_BACKEND_CPU;
    for (;;) {
        for (unsigned part = 0; part < job->parts; part++)
            kind->run_part(job, part, &runner->cpu);
        if (!job_next_pass(job, &runner->services))
            return;
        if (runner->after_pass)
            runner->after_pass(runner->context);
    }
}

struct phyd_completion job_run(struct job_runner *runner, const struct phyd_job *request,
                               uint8_t *arena, uint64_t arena_bytes)
{
    uint64_t start_ns = clock_now_ns();
    struct job job = {.request = *request,
                      .completion = {.cookie = request->cookie,
                                     .kind = request->kind,
                                     .field = phyd_job_check(request, arena_bytes),
                                     .submitted_ns = start_ns,
                                     .accepted_ns = start_ns},
                      .served_class = request->job_class};
    job.arena = arena;
    struct phyd_completion *completion = &job.completion;
    if (completion->field) {
        completion->status = PHYD_INVALID;
    } else if (request->kind == PHYD_CANCEL) {
        completion->status = PHYD_OK; /* every earlier job is over */
    } else {
        job_admit(&job, &runner->services);
        job.kind->begin(&job, &runner->services);
        job_run_begun(runner, &job);
    }
    completion->completed_ns = clock_now_ns();
    if (completion->backend) {
        completion->launched_ns = start_ns;
        completion->finished_ns = completion->completed_ns;
    }
    return *completion;
}

struct phyd_completion job_run_alone(const struct cpu_workspace *cpu,
                                     const struct phyd_job *request, uint8_t *arena,
                                     uint64_t arena_bytes)
{
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(request, &sizes);
    struct job_runner runner = {.cpu = *cpu};
    struct phyd_completion completion = {
        .cookie = request->cookie, .kind = request->kind, .status = PHYD_OUT_OF_RESOURCES};
    if (open_stores(&runner, sizes.blocks, 0, request->kind == PHYD_PUSCH ? MOST_ROOM_BYTES : 0))
        completion = job_run(&runner, request, arena, arena_bytes);
    close_stores(&runner);
    return completion;
}
