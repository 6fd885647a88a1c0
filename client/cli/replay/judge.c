/* From a case's rounds to its verdict. */

#include "client/cli/local.h"
#include "client/cli/replay/uplink.h"
#include "proto/ldpc_layout.h"

_Static_assert((int)CAPTURE_MAX_ROUNDS <= (int)DIAGNOSIS_MAX_ROUNDS, "a diagnosis takes any chain");
_Static_assert((int)MAX_ROUNDS <= (int)CAPTURE_MAX_ROUNDS, "a capture holds any list of LLR files");

struct phyd_ldpc replay_effective_coding(const struct capture_round *round)
{
    struct phyd_ldpc coding = round->job.ldpc;
    if (!ldpc_is_decode(&round->job))
        return coding;
    bool deep_by_default =
        round->job.job_class == PHYD_CLASS_URGENT && !(coding.flags & PHYD_LDPC_NO_EARLY_STOP);
    if (coding.effort == PHYD_EFFORT_DEFAULT)
        coding.effort = deep_by_default ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
    if (round->completion.flags & PHYD_DONE_DEEP_SKIPPED)
        coding.effort = PHYD_EFFORT_FAST;
    if (coding.max_iterations == 0)
        coding.max_iterations = round->default_iterations;
    return coding;
}

static bool is_same_block(const struct phyd_job *one, const struct phyd_job *other)
{
    if (one->kind != other->kind)
        return false;
    struct harq_subject a = ldpc_decode_kind.harq_subject(one),
                        b = ldpc_decode_kind.harq_subject(other);
    return harq_same_block(&a, &b);
}

unsigned replay_block_start(const struct capture *capture)
{
    const struct phyd_job *last = &replay_last_round(capture)->job;
    unsigned first = capture->round_count - 1;
    while (first > 0 && is_same_block(&capture->rounds[first - 1].job, last))
        first--;
    return first;
}

/* Rounds that the daemon lost, or never ran, may be all that the block lacked. But if it passed
 * without them, they could only spoil it. A gNB that lost the block had them all. */
static unsigned first_round_to_diagnose(const struct replay_case *item)
{
    const struct capture *capture = &item->capture;
    const struct capture_round *last = replay_last_round(capture);
    unsigned first = replay_block_start(capture);
    if (last->completion.status == PHYD_OK && !replay_is_lost(item))
        while (capture->rounds[first].history != last->history)
            first++;
    return first;
}

static void diagnose_case(struct replay_case *item)
{
    const struct capture *capture = &item->capture;
    const struct capture_round *last = replay_last_round(capture);
    const struct replay_search *search = &item->search;
    struct diagnosis_input input = {
        .depth = search->depth,
        .soft_in = (const int16_t *)last->sections[JOB_SOFT_IN].data,
        .soft_in_count = (unsigned)(last->sections[JOB_SOFT_IN].bytes / sizeof(int16_t)),
        .has_rnti = search->has_rnti || last->job.flags & PHYD_JOB_HAS_RNTI,
        .rnti = search->has_rnti ? search->rnti : last->job.rnti,
        .has_nid = search->has_nid,
        .nid = search->nid};
    item->first_diagnosed = first_round_to_diagnose(item);
    for (unsigned i = item->first_diagnosed; i < capture->round_count; i++)
        input.rounds[input.round_count++] =
            (struct diagnosis_round){.coding = replay_effective_coding(&capture->rounds[i]),
                                     .llrs = capture->rounds[i].sections[JOB_INPUT].data};

    /* It fails only if no round has its LLRs. */
    item->diagnosed = replay_is_lost(item) ? iq_search(&item->pusch.rounds[item->first_diagnosed],
                                                       input, &item->diagnosis, &item->lost.signal)
                                           : diagnose(&input, &item->diagnosis) == 0;
}

/* A PUSCH job that never ran gets the LLRs that the CPU makes of its IQ. */
void replay_rerun(struct replay_case *item)
{
    item->scratch = local_rerun(replay_submitted(item), item->rerun);
    for (unsigned i = 0; i < item->pusch.round_count; i++)
        if (capture_round_can_run(&item->pusch.rounds[i]))
            item->capture.rounds[i].sections[JOB_INPUT] = item->rerun[i].cpu.sections[JOB_INPUT];
}

void replay_examine(struct replay_case *item)
{
    replay_rerun(item);
    lost_read_evidence(&item->pusch, &item->lost);
    if (ldpc_is_decode(&replay_last_round(&item->capture)->job))
        diagnose_case(item);
    if (item->diagnosed && replay_is_pusch(item))
        replay_pusch_review(item);
}

const struct diagnosis_round_report *replay_round_report(const struct replay_case *item,
                                                         unsigned round)
{
    if (!item->diagnosed || round < item->first_diagnosed ||
        !capture_round_has_input(&item->capture.rounds[round]))
        return NULL;
    return &item->diagnosis.rounds[round - item->first_diagnosed];
}

unsigned replay_rounds_caught_by_daemon(const struct replay_case *item)
{
    unsigned rounds = 0;
    for (unsigned i = 0; i < item->capture.round_count; i++)
        if (item->rerun[i].comparison == RERUN_OTHER_ARITHMETIC &&
            item->capture.rounds[i].shadow == CAPTURE_SHADOW_DIFFERS)
            rounds |= 1U << i;
    return rounds;
}

bool replay_lost_by_other_decoder(const struct replay_case *item)
{
    const struct rerun_round *rerun = &item->rerun[item->capture.round_count - 1];
    return rerun->comparison == RERUN_OTHER_ARITHMETIC && rerun->cpu.completion.status == PHYD_OK &&
           replay_last_round(&item->capture)->completion.status == PHYD_CRC_FAILED;
}

bool replay_passes_in_parts(const struct replay_case *item)
{
    return item->diagnosed && item->diagnosis.blocks > 1 && !item->diagnosis.explained &&
           item->rerun[item->capture.round_count - 1].cpu.completion.status == PHYD_OK;
}

static bool shows_fault(const struct replay_case *item)
{
    for (unsigned i = 0; item->recorded && i < item->capture.round_count; i++)
        if (item->rerun[i].comparison == RERUN_DIFFERS ||
            item->capture.rounds[i].completion.status == PHYD_DEVICE_FAULT)
            return true;
    return replay_rounds_caught_by_daemon(item) || item->daemon.outcome == DAEMON_DIFFERS;
}

static bool was_late(const struct capture *capture)
{
    for (unsigned i = 0; i < capture->round_count; i++)
        if (replay_round_is_late(&capture->rounds[i]))
            return true;
    return false;
}

/* A block that passed with the help of rounds that are missing did decode, whatever the others
 * show by themselves. */
static enum diagnosis_verdict verdict_of_data(const struct replay_case *item)
{
    unsigned last = item->capture.round_count - 1;
    bool passed = item->capture.rounds[last].completion.status == PHYD_OK;
    if (replay_passes_in_parts(item))
        return DIAGNOSIS_DECODES;
    if (item->diagnosed && (!passed || item->rerun[last].comparison == RERUN_AGREES))
        return item->diagnosis.verdict;
    return passed || item->rerun[last].cpu.completion.status == PHYD_OK ? DIAGNOSIS_DECODES
                                                                        : DIAGNOSIS_UNDETERMINED;
}

/* The gNB did not wait for such a job, so it can't be late. */
static enum diagnosis_verdict verdict_of_lost(const struct replay_case *item)
{
    if (item->witness.was_received)
        return DIAGNOSIS_DECODES;
    if (!item->diagnosed)
        return DIAGNOSIS_UNDETERMINED;
    bool is_unanswered = !item->lost.signal.is_found && !item->lost.faults;
    return is_unanswered && item->witness.air == REPLAY_AIR_FALSE_PRACH ? DIAGNOSIS_FALSE_PRACH
                                                                        : item->lost.verdict;
}

enum diagnosis_verdict replay_verdict(const struct replay_case *item)
{
    if (shows_fault(item))
        return DIAGNOSIS_ACCELERATOR_FAULT;
    if (replay_is_lost(item))
        return verdict_of_lost(item);
    enum diagnosis_verdict verdict = verdict_of_data(item);
    if (was_late(&item->capture) && (verdict == DIAGNOSIS_DECODES || !item->diagnosed))
        return DIAGNOSIS_LATE;
    if (item->witness.air == REPLAY_AIR_STRONG &&
        (verdict == DIAGNOSIS_NO_SIGNAL || verdict == DIAGNOSIS_TOO_WEAK))
        return DIAGNOSIS_NOT_DEMODULATED;
    if (item->witness.air == REPLAY_AIR_FALSE_PRACH && verdict == DIAGNOSIS_NO_SIGNAL)
        return DIAGNOSIS_FALSE_PRACH;
    return verdict;
}

bool replay_heeds_witness(const struct replay_case *item)
{
    enum diagnosis_verdict verdict = replay_verdict(item);
    return verdict == DIAGNOSIS_FALSE_PRACH || verdict == DIAGNOSIS_NO_SIGNAL ||
           verdict == DIAGNOSIS_TOO_WEAK || verdict == DIAGNOSIS_NOT_DEMODULATED ||
           verdict == DIAGNOSIS_UNDETERMINED;
}
