#include "proto/capture/pusch.h"

#include <string.h>

#include "proto/pusch_layout.h"

/* Only a single code block is ever retried. */
static size_t section_bytes(const struct phyd_job *job, bool is_retried)
{
    struct phyd_sizes sizes;
    if (job->kind != PHYD_PUSCH || phyd_job_sizes(job, &sizes))
        return 0;
    size_t bytes = sizes.coded_bits * sizeof(int16_t);
    return is_retried && sizes.blocks == 1 ? 2 * bytes + sizeof(struct phyd_pusch_result) : bytes;
}

size_t capture_llr_bytes(const struct phyd_job *job)
{
    return section_bytes(job, false);
}

size_t capture_llr_room_bytes(const struct phyd_job *job)
{
    return section_bytes(job, true);
}

size_t capture_llr_section_bytes(const struct capture_round *round)
{
    if (!capture_round_has_result(round))
        return 0;
    return section_bytes(&round->job, round->completion.pusch.flags & PHYD_PUSCH_RETRIED);
}

struct capture_attempt capture_first_attempt(const struct capture_round *round)
{
    struct capture_section section = round->sections[JOB_LLRS];
    size_t bytes = capture_llr_bytes(&round->job);
    struct capture_attempt first = {section.data, round->completion.pusch, section.bytes > bytes};
    if (first.was_retried) {
        memcpy(&first.measured, section.data + bytes, sizeof first.measured);
        first.llrs += bytes + sizeof first.measured;
    }
    return first;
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
    if (round->sections[JOB_LLRS].data)
        decode.sections[JOB_INPUT] = (struct capture_section){
            round->sections[JOB_LLRS].data, layout.decode.ldpc.coded_bits * sizeof(int16_t)};
    decode.sections[JOB_OUTPUT] = round->sections[JOB_OUTPUT];
    return decode;
}
