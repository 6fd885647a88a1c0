/* A lost Msg3's evidence and measurements, for people and for programs. */
#include <math.h>

#include "client/cli/replay/report.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"

static json_t *rounded(double value, double steps)
{
    return json_finite(round(value * steps) / steps);
}

static json_t *prach_json(const struct replay_lost *lost)
{
    const struct phyd_evidence *evidence = &lost->evidence;
    enum lost_preamble state = lost_preamble_state(lost);
    json_t *object = json_pack(
        "{s:i, s:i, s:i, s:i, s:o}", "frame", evidence->prach_frame, "slot", evidence->prach_slot,
        "preamble", evidence->preamble, "timing_advance", evidence->timing_advance, "confirmed",
        state == LOST_PREAMBLE_UNKNOWN ? json_null() : json_boolean(state == LOST_PREAMBLE_FOUND));
    if (lost->has_occasion)
        json_add(object, "{s:o, s:o, s:i}", "occasion", replay_prach_occasion(&evidence->prach),
                 "preambles", replay_preambles_json(lost->preambles, lost->detection.preambles),
                 "tones", lost->detection.tones);
    return object;
}

/* The grant with which phyctl pusch finds the signal in the exported IQ; NULL if that is the same.
 */
static json_t *corrected_grant(const struct replay_case *item)
{
    const struct phyd_pusch *pusch = &replay_last_round(&item->pusch)->job.pusch;
    const struct replay_lost *lost = &item->lost;
    long start = pusch->margin_samples + lround(lost->signal.delay_us * 1e-6 * pusch->grid.points *
                                                (15000 << pusch->numerology));
    bool is_retimed = lost->faults & LOST_MISTIMED && pusch_has_time_samples(pusch) && start >= 0 &&
                      start <= 2L * pusch->margin_samples;
    if (!is_retimed && !(lost->faults & LOST_MOVED))
        return NULL;
    json_t *grant = replay_pusch_grant(item, true);
    if (is_retimed)
        json_add(grant, "{s:i}", "slot_start", (int)start);
    if (lost->faults & LOST_MOVED)
        json_add(grant, "{s:i}", "rb_start", pusch->rb_start + lost->signal.moved_prbs);
    return grant;
}

void lost_json(const struct replay_case *item, json_t *object)
{
    const struct iq_finding *signal = &item->lost.signal;
    bool is_found = signal->is_found;
    json_add(object, "{s:o, s:o, s:o, s:o, s:o, s:o?}", "delay_us",
             rounded(is_found ? signal->delay_us : NAN, 1000), "cfo_hz",
             rounded(is_found ? signal->cfo_hz : NAN, 1), "snr_db",
             rounded(is_found ? signal->snr_db : NAN, 100), "amplitude",
             json_finite(is_found ? signal->amplitude : NAN), "clipped_share",
             json_finite(item->diagnosed ? signal->clipped_share : NAN), "prach",
             item->lost.has_evidence ? prach_json(&item->lost) : NULL);
    json_t *grant = corrected_grant(item);
    if (grant)
        json_object_set_new(object, "corrected", grant);
}

void lost_round_json(const struct capture_round *round, json_t *object)
{
    struct phyd_evidence evidence;
    if (!lost_evidence_of(round, &evidence))
        return;
    json_add(object, "{s:{s:i, s:s, s:s, s:o, s:o}}", "gnb", "round", evidence.round, "result",
             evidence.flags & PHYD_EVIDENCE_DTX ? "dtx" : "crc-failed", "receiver",
             evidence.flags & PHYD_EVIDENCE_RECEIVED_BY_PHYD ? "phyd" : "gnb", "power_db",
             rounded(evidence.power_db, 100), "threshold_db", rounded(evidence.threshold_db, 100));
}

void lost_print_round(const struct capture_round *round)
{
    struct phyd_evidence evidence;
    if (!lost_evidence_of(round, &evidence))
        return;
    printf(LABEL "the gNB's round %u: %s", "", evidence.round,
           evidence.flags & PHYD_EVIDENCE_DTX ? "taken for DTX" : "CRC failed");
    if (evidence.flags & PHYD_EVIDENCE_RECEIVED_BY_PHYD)
        printf(", by phyd's receiver in the running gNB");
    else if (!isnan(evidence.power_db) && !isnan(evidence.threshold_db))
        printf(", power %.1f dB over the noise, threshold %.1f dB", evidence.power_db,
               evidence.threshold_db);
    putchar('\n');
}

void lost_print(const struct replay_case *item)
{
    const struct replay_lost *lost = &item->lost;
    if (lost->has_evidence)
        printf(LABEL "slot %u.%u: the gNB answered preamble %u with timing advance %u\n", "PRACH",
               lost->evidence.prach_frame, lost->evidence.prach_slot, lost->evidence.preamble,
               lost->evidence.timing_advance);
    if (lost->has_occasion)
        replay_print_occasion(&lost->evidence.prach, lost->preambles, lost->detection.preambles);
    if (!lost->signal.is_found)
        return;
    printf(LABEL "SNR %.1f dB, delay %.2f us", "signal", lost->signal.snr_db,
           lost->signal.delay_us);
    if (!isnan(lost->signal.cfo_hz))
        printf(", offset %ld Hz", lround(lost->signal.cfo_hz));
    printf(", amplitude %.4g\n", lost->signal.amplitude);
}
