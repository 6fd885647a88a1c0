#include <stdio.h>
#include <string.h>

#include "kernels/selftest/families.h"
#include "proto/ldpc_layout.h"

enum {
    UNWRITTEN = 0xa5
};

struct phyd_job selftest_prepare(unsigned index, unsigned fft_points, uint8_t *arena,
                                 uint64_t offset)
{
    if (index < LDPC_SELFTEST_CASES)
        return ldpc_selftest_prepare(index, arena, offset);

    struct phyd_job job = {.cookie = index};
    if (index < SELFTEST_FFT)
        selftest_make_transport_block(&job, arena + offset);
    else if (index < SELFTEST_MSG3)
        selftest_make_signal(&job, fft_points, arena + offset);
    else
        selftest_make_uplink(&job, arena + offset);
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(&job, &sizes);
    job.input = (struct phyd_span){offset + SELFTEST_INPUT_AT, sizes.input_bytes};
    if (sizes.output_bytes)
        job.output = (struct phyd_span){offset, sizes.output_bytes};
    memset(arena + offset, UNWRITTEN, sizes.output_bytes + 1);
    return job;
}

bool selftest_was_skipped(const struct phyd_job *job, const struct phyd_completion *completion,
                          bool *lacked_room)
{
    if (job->cookie < LDPC_SELFTEST_CASES)
        return completion->flags & PHYD_DONE_DEEP_SKIPPED && job->ldpc.effort == PHYD_EFFORT_DEEP;
    if (completion->status == PHYD_OUT_OF_RESOURCES)
        return *lacked_room = true;
    /* Soft bits or weights that the daemon did accept must not go missing. */
    return *lacked_room &&
           (completion->flags & PHYD_DONE_HARQ_LOST || completion->field == PHYD_FIELD_WEIGHTS_ID);
}

const char *selftest_check(const struct phyd_job *job, const uint8_t *arena,
                           const struct phyd_completion *completion)
{
    if (job->cookie < LDPC_SELFTEST_CASES)
        return ldpc_selftest_check(job, arena, completion);

    const uint8_t *memory = arena + job->input.offset - SELFTEST_INPUT_AT;
    if (memory[job->output.bytes] != UNWRITTEN)
        return "the byte after the output was written";
    if (job->cookie >= SELFTEST_MSG3)
        return selftest_check_uplink(job, memory, completion);
    if (job->cookie == SELFTEST_FIRST_ROUND)
        return completion->status == PHYD_CRC_FAILED ? NULL : "it did not fail its CRC";
    if (completion->status != PHYD_OK)
        return phyd_status_name(completion->status);
    return job->cookie < SELFTEST_FFT ? selftest_check_transport_block(job, memory)
                                      : selftest_check_signal(job, memory);
}

const char *selftest_name(const struct phyd_job *job, char name[SELFTEST_NAME_BYTES])
{
    static const char *const names[SELFTEST_CASES - SELFTEST_ENCODE] = {
        "transport-block encode",
        "transport-block decode",
        "first HARQ round",
        "second HARQ round",
        "FFT",
        "inverse FFT",
        "OFDM modulation",
        "weights upload",
        "precoding",
        "combining",
        "precoded OFDM modulation",
        "OFDM demodulation",
        "PUSCH of a Msg3",
        "PUSCH of two layers",
        "PUSCH of noise",
        "PRACH",
    };
    if (job->cookie < LDPC_SELFTEST_CASES)
        snprintf(name, SELFTEST_NAME_BYTES, "%s, base graph %u, Zc %u",
                 ldpc_is_decode(job) ? "decode" : "encode", job->ldpc.base_graph,
                 job->ldpc.lifting);
    else
        snprintf(name, SELFTEST_NAME_BYTES, "%s", names[job->cookie - SELFTEST_ENCODE]);
    return name;
}
