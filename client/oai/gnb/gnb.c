#include "client/oai/gnb/gnb.h"

#include <inttypes.h>

#include "client/offload/front_end.h"
#include "proto/clock.h"

static const char *const part_names[PARTS] = {"receive FFT", "transmit FFT", "PRACH", "PUSCH"};

bool gnb_start(struct gnb *gnb, struct offload *offload, bool has_mac)
{
    static const char *const words[] = {"off", "on", [OPTION_AUTO] = "auto"};
    const struct options *options = &offload->options;
    gnb->offload = offload;
    if (!has_mac)
        return true;
    if (options->capture && !(gnb->capturer = capturer_start(offload)))
        return false;
    log_line(&offload->log,
             "Msg3s are known from the MAC, and their capture is %s; the Msg3 rule is not used",
             words[options->capture]);
    log_line(&offload->log, "%u captures a minute, receive FFT %s, transmit FFT %s",
             options->captures_per_minute, words[options->receive_fft],
             words[options->transmit_fft]);
    return true;
}

void gnb_stop(struct gnb *gnb)
{
    if (gnb->capturer)
        capturer_stop(gnb->capturer);
    gnb->capturer = NULL;
}

void gnb_log_receiver(const struct gnb *gnb)
{
    const struct options *options = &gnb->offload->options;
    log_line(&gnb->offload->log, "relinked: PUSCH is received by %s, and PRACH by %s",
             options->pusch ? "phyd" : "OAI", options->prach ? "phyd" : "OAI");
}

void gnb_log_counts(const struct gnb *gnb)
{
    const struct log *log = &gnb->offload->log;
    for (unsigned part = 0; part < PARTS; part++) {
        uint64_t done = gnb->counts[part][OUTCOME_DONE], away = gnb->counts[part][OUTCOME_AWAY];
        uint64_t unsupported = gnb->counts[part][OUTCOME_UNSUPPORTED];
        if (done || away || unsupported)
            log_line(log,
                     "%s: %" PRIu64 " by phyd, %" PRIu64 " unsupported, %" PRIu64
                     " while phyd was away",
                     part_names[part], done, unsupported, away);
    }
    if (!gnb->capturer)
        return;
    struct capture_counts counts = capturer_counts(gnb->capturer);
    log_line(log, "Msg3 IQ: %" PRIu64 " rounds captured, %" PRIu64 " attempts left out",
             counts.rounds, counts.over_rate + counts.not_kept);
}

static bool count_outcome(struct gnb *gnb, enum part part, enum outcome outcome,
                          const char *obstacle)
{
    uint64_t count = ++gnb->counts[part][outcome];
    /* Ever more rarely, since it may be so in every slot. */
    if (outcome == OUTCOME_UNSUPPORTED && !(count & (count - 1)))
        log_line(&gnb->offload->log, "%s: %" PRIu64 " left to OAI so far; phyd does not support %s",
                 part_names[part], count, obstacle);
    return outcome == OUTCOME_DONE;
}

static enum outcome transform_on_daemon(struct gnb *gnb, enum part part,
                                        const struct gnb_slot *slot)
{
    if (slot->is_unsupported)
        return OUTCOME_UNSUPPORTED;
    return front_end_run(gnb->offload,
                         part == PART_RECEIVE_FFT ? PHYD_OFDM_DEMODULATE : PHYD_OFDM_MODULATE,
                         &slot->cell, slot->number, &slot->samples, &slot->grid);
}

void gnb_transform(struct gnb *gnb, enum part part, const struct gnb_slot *slot)
{
    const struct options *options = &gnb->offload->options;
    unsigned setting = part == PART_RECEIVE_FFT ? options->receive_fft : options->transmit_fft;
    struct race *race = &gnb->races[part];
    uint32_t generation = keeper_generation(&gnb->offload->keeper);
    bool is_raced = setting == OPTION_AUTO && generation && !slot->is_unsupported;
    bool is_for_daemon = is_raced ? race_is_daemons_turn(race, generation) : setting;

    uint64_t start_ns = clock_now_ns();
    enum outcome outcome = is_for_daemon ? transform_on_daemon(gnb, part, slot) : OUTCOME_AWAY;
    if (!is_for_daemon || !count_outcome(gnb, part, outcome, "its prefix, beams or size"))
        slot->run_in_oai(slot->context, slot->number);
    bool has_failed = is_for_daemon && outcome != OUTCOME_DONE;
    if (is_raced && has_failed && race_record_failure(race))
        log_line(&gnb->offload->log, "%s: phyd failed at %d slots, so OAI has it", part_names[part],
                 RACE_MOST_FAILURES);
    else if (is_raced && !has_failed && race_record(race, clock_now_ns() - start_ns))
        log_line(&gnb->offload->log,
                 "%s: a slot takes %.0f us on phyd and %.0f in OAI, so %s has it", part_names[part],
                 (double)race->medians_ns[1] / NS_PER_US, (double)race->medians_ns[0] / NS_PER_US,
                 race_is_daemons_turn(race, generation) ? "phyd" : "OAI");
}

static struct phyd_job job_of(struct gnb *gnb, const struct gnb_pusch *pusch)
{
    struct gnb_context *context = &gnb->contexts[pusch->context];
    /* After a round that went to OAI, the daemon's soft bits may be another block's. */
    bool starts = pusch->is_new_data || !context->is_ours;
    context->generation += starts;

    struct phyd_job job = pusch->job;
    struct access access;
    if (accesses_find(&gnb->accesses, job.rnti, &access)) {
        job.job_class = PHYD_CLASS_URGENT;
        /* Or the grids of empty slots would push the captures of real phones out. */
        if (gnb->capturer && capturer_is_in_storm(gnb->capturer))
            job.flags |= PHYD_JOB_UNRECORDED;
    }
    job.pusch.flags |= PHYD_PUSCH_HARQ | (starts ? PHYD_PUSCH_NEW_DATA : 0);
    job.pusch.harq_id = RECEIVER_HARQ_IDS + pusch->context;
    job.pusch.harq_generation = context->generation;
    return job;
}

void gnb_receive(struct gnb *gnb, const struct cell *cell, const struct cell_grid *grid,
                 const struct gnb_pusch *list, unsigned count)
{
    if (!gnb->offload->options.pusch)
        return;
    for (unsigned i = 0; i < count; i++)
        gnb->receptions[i] = (struct reception){job_of(gnb, &list[i]), .payload = list[i].payload};
    receiver_run_pusch(gnb->offload, cell, grid, gnb->receptions, count);
    for (unsigned i = 0; i < count; i++) {
        const struct reception *reception = &gnb->receptions[i];
        struct gnb_context *context = &gnb->contexts[list[i].context];
        bool must_fail = reception->outcome == OUTCOME_AWAY && !gnb->offload->options.fallback;
        const char *obstacle = list[i].obstacle ? list[i].obstacle : "its grant or its antennas";
        context->is_ours =
            count_outcome(gnb, PART_PUSCH, reception->outcome, obstacle) || must_fail;
        context->passed = reception->passed;
        context->measured = oai_pusch_of(cell, &reception->result);
        /* The daemon lacks this round, and may still have the block before. */
        context->generation += must_fail;
    }
}

bool gnb_detect(struct gnb *gnb, const struct occasion *occasions, unsigned count, unsigned frame,
                unsigned slot, int threshold, struct oai_preamble *preambles)
{
    if (!gnb->offload->options.prach)
        return false;
    struct detection detections[MAX_OCCASIONS];
    enum outcome outcome =
        count ? receiver_run_prach(gnb->offload, occasions, count, frame, slot, detections)
              : OUTCOME_UNSUPPORTED;
    for (unsigned i = 0; outcome == OUTCOME_DONE && i < count; i++)
        preambles[i] = oai_preamble_of(&occasions[i], &detections[i], threshold);
    return count_outcome(gnb, PART_PRACH, outcome, "its format or its antennas");
}

void gnb_report_failure(struct gnb *gnb, const struct cell *cell, const struct gnb_failure *failure)
{
    struct access access;
    if (!gnb->capturer || !accesses_find(&gnb->accesses, failure->pusch.job.rnti, &access))
        return;
    const struct gnb_context *context = &gnb->contexts[failure->pusch.context];
    bool is_ours = context->is_ours, is_dtx = is_ours ? context->measured.is_dtx : failure->is_dtx;
    uint64_t power = is_ours ? context->measured.power : failure->power;
    uint64_t noise = is_ours ? context->measured.noise : failure->noise;
    struct lost_round round = {
        .job = failure->pusch.job,
        .evidence = {.flags = (is_dtx ? PHYD_EVIDENCE_DTX : 0) |
                              (is_ours ? PHYD_EVIDENCE_RECEIVED_BY_PHYD : 0),
                     .gnb = PHYD_GNB_OAI,
                     .round = (uint8_t)failure->round,
                     .preamble = access.preamble,
                     .timing_advance = access.timing_advance,
                     .prach_frame = access.frame,
                     .prach_slot = access.slot,
                     .power_db = oai_decibels((float)power) - oai_decibels((float)noise),
                     .threshold_db = (float)failure->threshold / 10},
        .occasion = accesses_occasion(&gnb->accesses, &access),
        .samples = failure->samples,
        .grid = failure->grid};
    capturer_add(gnb->capturer, cell, &round);
}
