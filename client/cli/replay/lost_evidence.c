/* A gNB's evidence in a captured job. Nothing has checked it before: the daemon only copies it. */
#include <math.h>
#include <string.h>

#include "client/cli/replay/lost.h"
#include "client/cli/report.h"
#include "kernels/prach/cpu.h"
#include "proto/pusch_layout.h"

/* No receiver's range is as wide. */
#define MOST_DB 1000

static const uint8_t *evidence_in(const struct capture_round *round)
{
    struct pusch_layout layout;
    pusch_layout_of(&round->job, &layout);
    return round->sections[JOB_INPUT].data + pusch_evidence_offset(&layout);
}

bool lost_evidence_of(const struct capture_round *round, struct phyd_evidence *evidence)
{
    if (!job_has_evidence(&round->job) || !capture_round_has_input(round))
        return false;
    memcpy(evidence, evidence_in(round), sizeof *evidence);
    if (!(fabsf(evidence->power_db) < MOST_DB))
        evidence->power_db = NAN;
    if (!(fabsf(evidence->threshold_db) < MOST_DB))
        evidence->threshold_db = NAN;
    return true;
}

bool lost_occasion_of(const struct capture_round *round, struct capture_round *occasion)
{
    struct phyd_evidence evidence;
    if (!lost_evidence_of(round, &evidence) || !(evidence.flags & PHYD_EVIDENCE_HAS_OCCASION))
        return false;
    struct phyd_job job = {.kind = PHYD_PRACH, .prach = evidence.prach};
    struct phyd_sizes sizes;
    if (evidence.preamble >= PHYD_PRACH_PREAMBLES || phyd_job_sizes(&job, &sizes) ||
        sizes.input_bytes > round->job.pusch.evidence_bytes - sizeof evidence)
        return false;
    *occasion = (struct capture_round){
        .job = job,
        .sections[JOB_INPUT] = {evidence_in(round) + sizeof evidence, sizes.input_bytes}};
    return true;
}

void lost_read_evidence(const struct capture *capture, struct replay_lost *lost)
{
    struct capture_round occasion = {0};
    for (unsigned i = 0; i < capture->round_count && !lost->has_occasion; i++) {
        lost->has_occasion = lost_occasion_of(&capture->rounds[i], &occasion);
        if (lost->has_occasion || !lost->has_evidence)
            lost->has_evidence = lost_evidence_of(&capture->rounds[i], &lost->evidence);
    }
    if (!lost->has_occasion)
        return;
    struct prach_cpu *cpu = prach_cpu_create(ISA_FASTEST);
    if (!cpu)
        out_of_memory();
    lost->detection = prach_cpu_detect(cpu, &occasion.job.prach, occasion.sections[JOB_INPUT].data,
                                       NULL, lost->preambles);
    prach_cpu_destroy(cpu);
}

const struct phyd_preamble *lost_answered_preamble(const struct replay_lost *lost)
{
    for (unsigned i = 0; i < lost->detection.preambles; i++)
        if (lost->preambles[i].index == lost->evidence.preamble)
            return &lost->preambles[i];
    return NULL;
}

enum lost_preamble lost_preamble_state(const struct replay_lost *lost)
{
    if (lost_answered_preamble(lost))
        return LOST_PREAMBLE_FOUND;
    return lost->detection.noise_power > 0 ? LOST_PREAMBLE_ABSENT : LOST_PREAMBLE_UNKNOWN;
}
