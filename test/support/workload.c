#include "test/support/workload.h"

#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/job/run.h"
#include "kernels/ldpc/work.h"
#include "proto/hash.h"
#include "test/support/coding.h"

enum {
    /* Shares no factor with WORKLOAD_SLOTS, so that a slot's earlier output is a wrong one. */
    PAYLOADS = 7,
    PAYLOAD_BYTES = 7,
    CODED_BYTES = 108,
    SLOW_TBS = 8424,
    NOISE_BYTES = 25344,
};

struct layout {
    uint8_t payloads[PAYLOADS][PAYLOAD_BYTES];
    uint8_t coded[WORKLOAD_SLOTS][CODED_BYTES];
    uint8_t noise[NOISE_BYTES];
    uint8_t guesses[16][SLOW_TBS / 8];
};

_Static_assert(sizeof(struct layout) <= WORKLOAD_BYTES, "the workload fits its arena");

/* The inputs, and in coded[i] the answer for payloads[i]. */
static struct layout reference;

static void make_reference(void)
{
    for (unsigned i = 0; i < PAYLOADS * PAYLOAD_BYTES; i++)
        reference.payloads[i / PAYLOAD_BYTES][i % PAYLOAD_BYTES] = (uint8_t)hash_pair(i, 1);
    for (unsigned i = 0; i < NOISE_BYTES; i++)
        reference.noise[i] = (uint8_t)hash_pair(i, 2);
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_MODEL);
    for (unsigned i = 0; i < PAYLOADS; i++) {
        struct phyd_job job = workload_encode(i);
        if (!cpu || job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, (uint8_t *)&reference,
                                  sizeof reference)
                            .status != PHYD_OK)
            abort();
    }
    ldpc_cpu_destroy(cpu);
}

void workload_fill(uint8_t *arena)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_reference);
    struct layout *layout = (struct layout *)arena;
    memcpy(layout->payloads, reference.payloads, sizeof reference.payloads);
    memcpy(layout->noise, reference.noise, sizeof reference.noise);
}

static struct phyd_span element(size_t array_offset, uint64_t index, size_t bytes)
{
    return (struct phyd_span){array_offset + index * bytes, bytes};
}

struct phyd_job workload_encode(uint64_t cookie)
{
    return (struct phyd_job){
        .cookie = cookie,
        .kind = PHYD_LDPC_ENCODE,
        .input = element(offsetof(struct layout, payloads), cookie % PAYLOADS, PAYLOAD_BYTES),
        .output = element(offsetof(struct layout, coded), cookie % WORKLOAD_SLOTS, CODED_BYTES),
        .ldpc = msg3_coding,
    };
}

bool workload_verify(uint8_t *arena, const struct phyd_completion *completion)
{
    uint8_t *output = arena + workload_encode(completion->cookie).output.offset;
    bool right = completion->status == PHYD_OK && completion->kind == PHYD_LDPC_ENCODE &&
                 memcmp(output, reference.coded[completion->cookie % PAYLOADS], CODED_BYTES) == 0;
    memset(output, 0, CODED_BYTES);
    return right;
}

struct phyd_job workload_noise(uint64_t cookie, uint64_t harq_id)
{
    struct phyd_job job = {
        .cookie = cookie,
        .kind = PHYD_LDPC_DECODE,
        .input = {offsetof(struct layout, noise), NOISE_BYTES},
        .output = element(offsetof(struct layout, guesses), harq_id % 16, SLOW_TBS / 8),
        .ldpc = msg3_coding,
    };
    job.ldpc.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA;
    job.ldpc.harq_id = harq_id;
    return job;
}

struct phyd_job workload_slow_noise(uint64_t cookie, uint64_t harq_id)
{
    struct phyd_job job = workload_noise(cookie, harq_id);
    job.ldpc.tbs = SLOW_TBS;
    job.ldpc.coded_bits = NOISE_BYTES;
    job.ldpc.base_graph = 1;
    job.ldpc.max_iterations = PHYD_MAX_ITERATIONS;
    return job;
}
