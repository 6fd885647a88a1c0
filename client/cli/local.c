#include "client/cli/local.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "client/cli/session.h"
#include "kernels/job/run.h"

unsigned local_threads(void)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) < 0)
        return LOCAL_MAX_THREADS;
    return min_unsigned((unsigned)CPU_COUNT(&usable), LOCAL_MAX_THREADS);
}

struct ldpc_cpu *local_cpu(void)
{
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    if (!cpu)
        out_of_memory();
    return cpu;
}

struct phyd_completion local_run(const struct phyd_job *job, uint8_t *arena, uint64_t arena_bytes)
{
    struct ldpc_cpu *cpu = local_cpu();
    struct phyd_completion completion =
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, job, arena, arena_bytes);
    ldpc_cpu_destroy(cpu);
    return completion;
}

void *local_rerun(const struct capture *capture, struct rerun_round results[])
{
    void *scratch = job_rerun_alone(capture, results);
    if (!scratch)
        out_of_memory();
    return scratch;
}

void local_set_harq(struct phyd_job *job, uint64_t id, uint32_t generation)
{
    bool is_pusch = job->kind == PHYD_PUSCH;
    *(is_pusch ? &job->pusch.harq_id : &job->ldpc.harq_id) = id;
    *(is_pusch ? &job->pusch.harq_generation : &job->ldpc.harq_generation) = generation;
}

struct phyd_job local_encode_job(const struct phyd_ldpc *ldpc)
{
    return (struct phyd_job){.kind = PHYD_LDPC_ENCODE,
                             .ldpc = {.flags = ldpc->flags & PHYD_LDPC_SCRAMBLED,
                                      .tbs = ldpc->tbs,
                                      .coded_bits = ldpc->coded_bits,
                                      .nref = ldpc->nref,
                                      .scrambling_seed = ldpc->scrambling_seed,
                                      .base_graph = ldpc->base_graph,
                                      .qm = ldpc->qm,
                                      .layers = ldpc->layers,
                                      .rv = ldpc->rv}};
}

uint8_t *local_encode(const struct phyd_ldpc *ldpc, const uint8_t *payload)
{
    struct phyd_job job = local_encode_job(ldpc);
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &job);
    uint8_t *arena = allocate(arena_bytes, 1);
    memcpy(arena + job.input.offset, payload, job.input.bytes);

    struct phyd_completion completion = local_run(&job, arena, arena_bytes);
    if (require_result(&completion) != STATUS_OK)
        exit(STATUS_FAILED);
    return memmove(arena, arena + job.output.offset, job.output.bytes);
}

void local_send(const struct phyd_job *job, const uint8_t *bits, struct awgn *awgn, uint8_t *arena)
{
    void *llrs = arena + job->input.offset;
    if (job->ldpc.llr_format == PHYD_LLR_I16)
        awgn_send_i16(awgn, bits, job->ldpc.coded_bits, llrs);
    else
        awgn_send_i8(awgn, bits, job->ldpc.coded_bits, llrs);
}

void local_transmit(const struct phyd_job *job, const uint8_t *payload, struct awgn *awgn,
                    uint8_t *arena)
{
    uint8_t *bits = local_encode(&job->ldpc, payload);
    local_send(job, bits, awgn, arena);
    free(bits);
}

uint8_t *local_fill_random(const struct phyd_job *job, struct awgn *awgn, uint8_t *arena)
{
    if (job->kind == PHYD_LDPC_ENCODE) {
        awgn_random_bytes(&awgn->random, arena + job->input.offset, job->input.bytes);
        return local_encode(&job->ldpc, arena + job->input.offset);
    }
    uint8_t *payload = allocate(job->output.bytes, 1);
    awgn_random_bytes(&awgn->random, payload, job->output.bytes);
    awgn->qm = job->ldpc.qm;
    local_transmit(job, payload, awgn, arena);
    return payload;
}
