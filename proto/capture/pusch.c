#include "proto/capture/pusch.h"

#include <string.h>

#include "proto/pusch_layout.h"

size_t capture_llr_bytes(const struct phyd_job *job)
{
    struct phyd_sizes sizes;
    if (job->kind != PHYD_PUSCH || phyd_job_sizes(job, &sizes))
        return 0;
    return sizes.coded_bits * sizeof(int16_t);
}

struct capture_round capture_decode_round(const struct capture_round *round)
{
    struct capture_round decode = *round;
    struct pusch_layout layout;
    if (round->job.kind != PHYD_PUSCH || pusch_layout_of(&round->job, &layout))
        return decode;

    decode.job.kind = decode.completion.kind = PHYD_LDPC_DECODE;
    memcpy(decode.job.parameters, layout.decode.parameters, sizeof decode.job.parameters);
    if (!(decode.job.flags & PHYD_JOB_HAS_RNTI))
        decode.job.rnti = round->job.pusch.rnti;
    decode.job.flags |= PHYD_JOB_HAS_RNTI;

    const struct phyd_pusch_result *result = &round->completion.pusch;
    decode.completion.ldpc = (struct phyd_ldpc_result){.blocks = result->blocks,
                                                       .blocks_passed = result->blocks_passed,
                                                       .iterations = result->iterations};
    memset(decode.sections, 0, sizeof decode.sections);
    decode.sections[JOB_INPUT] = round->sections[JOB_LLRS];
    decode.sections[JOB_OUTPUT] = round->sections[JOB_OUTPUT];
    return decode;
}
