/* One scrambled transport block of two code blocks, encoded, decoded, and decoded in two rounds. */
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/selftest_answers.h"
#include "kernels/ldpc/work.h"
#include "kernels/selftest/families.h"

enum {
    TBS = 12040,
    CODED_BITS = 24000,
    /* A HARQ round receives fewer bits than the payload has, so that it can't decode alone. */
    ROUND_PERCENT = 48,
    MAGNITUDE = 40,
    WRONG_ONE_IN = 61,
    MAX_ITERATIONS = 30,
};

/* Of the encode's output. test_selftest_cases checks it against the scalar model. */
#define CODED_CHECKSUM UINT32_C(0x9c7aacbb)

static void make_payload(uint8_t *payload)
{
    uint64_t random = TBS;
    awgn_random_bytes(&random, payload, TBS / 8);
}

/* Leaves the payload as the input, and the coded bits as the answer. Should the encoder lack
 * memory, the case fails. */
static void encode(struct phyd_job job, uint8_t *memory)
{
    make_payload(memory + SELFTEST_INPUT_AT);
    job.input = (struct phyd_span){SELFTEST_INPUT_AT, TBS / 8};
    job.output = (struct phyd_span){SELFTEST_ANSWER_AT, CODED_BITS / 8};
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    if (cpu) {
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, memory, SELFTEST_CASE_BYTES);
        ldpc_cpu_destroy(cpu);
    }
}

/* A few LLRs are weak and wrong, and all but `percent` are erased. */
static void receive(const uint8_t *coded, unsigned percent, uint64_t random, int8_t *llrs)
{
    for (unsigned i = 0; i < CODED_BITS; i++) {
        int llr = i % WRONG_ONE_IN ? MAGNITUDE : -MAGNITUDE / 8;
        if (awgn_random(&random) % 100 >= percent)
            llr = 0;
        llrs[i] = (int8_t)(coded[i / 8] >> (7 - i % 8) & 1 ? -llr : llr);
    }
}

void selftest_make_transport_block(struct phyd_job *job, uint8_t *memory)
{
    job->kind = PHYD_LDPC_ENCODE;
    job->ldpc = (struct phyd_ldpc){.flags = PHYD_LDPC_SCRAMBLED,
                                   .tbs = TBS,
                                   .coded_bits = CODED_BITS,
                                   .scrambling_seed = 0x2300801f,
                                   .base_graph = 1,
                                   .qm = 4,
                                   .layers = 2,
                                   .rv = job->cookie == SELFTEST_SECOND_ROUND ? 2 : 0};
    encode(*job, memory);
    if (job->cookie == SELFTEST_ENCODE)
        return;

    bool is_round = job->cookie != SELFTEST_DECODE;
    receive(memory + SELFTEST_ANSWER_AT, is_round ? ROUND_PERCENT : 100, job->cookie,
            (int8_t *)memory + SELFTEST_INPUT_AT);
    make_payload(memory + SELFTEST_ANSWER_AT);
    job->kind = PHYD_LDPC_DECODE;
    job->ldpc.effort = PHYD_EFFORT_FAST;
    job->ldpc.max_iterations = MAX_ITERATIONS;
    if (is_round)
        job->ldpc.flags |= PHYD_LDPC_HARQ;
    if (job->cookie == SELFTEST_FIRST_ROUND)
        job->ldpc.flags |= PHYD_LDPC_NEW_DATA;
}

const char *selftest_check_transport_block(const struct phyd_job *job, const uint8_t *memory)
{
    if (job->kind == PHYD_LDPC_ENCODE)
        return ldpc_selftest_checksum(memory, CODED_BITS / 8) == CODED_CHECKSUM
                   ? NULL
                   : "the coded bits differ";
    return memcmp(memory, memory + SELFTEST_ANSWER_AT, TBS / 8) == 0 ? NULL : "the payload differs";
}
