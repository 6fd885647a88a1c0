/* From what the search found of a lost Msg3, and the gNB's evidence, to the verdict. */
#include <math.h>

#include "client/cli/replay/uplink.h"

#define CLIPPED_SHARE 0.002
/* Of a data resource element. A DM-RS is 3 dB more, and OAI adds up products of such in int16. Its
 * FFT alone takes twice as much. */
#define LOUD_AMPLITUDE 6000
/* Above the SNR that the code needs with a perfect channel estimate, blocks still fail this far in
 * phyd's receiver, and this far in a gNB's own. */
#define OUR_MARGIN_DB 2.5
#define GNB_MARGIN_DB 6
#define CLEAR_EXCESS_DB 4

struct lost_window lost_window_of(const struct phyd_pusch *pusch)
{
    double symbol_us = 1e6 / (15000 << pusch->numerology);
    double advance =
        pusch_has_time_samples(pusch) ? (double)pusch->window_advance / pusch->grid.points : 0;
    return (struct lost_window){-advance * symbol_us, (NR_SYMBOL_PERIOD - 1 - advance) * symbol_us};
}

struct lost_gate lost_gate_of(const struct replay_case *item)
{
    struct lost_gate gate = {.power_db = NAN, .threshold_db = NAN};
    unsigned heard = item->lost.signal.heard;
    for (unsigned i = item->first_diagnosed; i < item->pusch.round_count; i++) {
        struct phyd_evidence evidence;
        if ((heard && !(heard >> (i - item->first_diagnosed) & 1)) ||
            !lost_evidence_of(&item->pusch.rounds[i], &evidence))
            continue;
        if (!(evidence.flags & PHYD_EVIDENCE_DTX) ||
            evidence.flags & PHYD_EVIDENCE_RECEIVED_BY_PHYD) {
            gate.passed++;
            continue;
        }
        gate.stopped++;
        gate.power_db = fmin(gate.power_db, evidence.power_db);
        gate.threshold_db = evidence.threshold_db;
    }
    return gate;
}

static bool is_received_by_phyd(const struct replay_lost *lost)
{
    return lost->evidence.flags & PHYD_EVIDENCE_RECEIVED_BY_PHYD;
}

/* The window sits near the prefix's end, so a phone with a good timing advance may be a little
 * before it. That costs almost nothing. */
static unsigned faults_of(const struct replay_lost *lost, const struct phyd_pusch *pusch)
{
    const struct iq_finding *signal = &lost->signal;
    unsigned faults = signal->clipped_share > CLIPPED_SHARE ? LOST_CLIPPED : 0;
    if (!signal->is_found)
        return faults;
    struct lost_window window = lost_window_of(pusch);
    double early_us = window.earliest_us - (window.latest_us - window.earliest_us) / 4;
    if (signal->delay_us < early_us || signal->delay_us > window.latest_us)
        faults |= LOST_MISTIMED;
    if (lost->evidence.gnb == PHYD_GNB_OAI && pusch->grid.format == PHYD_CS16 &&
        signal->amplitude > LOUD_AMPLITUDE * (is_received_by_phyd(lost) ? 2 : 1))
        faults |= LOST_LOUD;
    return faults | (signal->moved_prbs ? LOST_MOVED : 0) |
           (signal->is_off_frequency ? LOST_MISTUNED : 0);
}

static enum diagnosis_verdict verdict_of_faults(unsigned faults)
{
    switch (faults & -faults) {
    case LOST_MOVED:
        return DIAGNOSIS_WRONG_ALLOCATION;
    case LOST_MISTIMED:
        return DIAGNOSIS_TIMING_ERROR;
    case LOST_MISTUNED:
        return DIAGNOSIS_FREQUENCY_ERROR;
    default:
        return DIAGNOSIS_OVERLOAD;
    }
}

/* Whether some round's PRBs clearly have more power than the signal that was found. */
static bool has_other_power(struct replay_case *item)
{
    const struct iq_finding *signal = &item->lost.signal;
    double excess_db = 0, snr = signal->is_found ? pow(10, signal->snr_db / 10) : 0;
    for (unsigned i = item->first_diagnosed; i < item->pusch.round_count; i++)
        excess_db = fmax(excess_db, replay_pusch_excess_db(&item->pusch.rounds[i]));
    excess_db -= 10 * log10(1 + snr);
    item->unexplained_db = excess_db > CLEAR_EXCESS_DB ? (float)excess_db : 0;
    return item->unexplained_db > 0;
}

/* Of a signal that is where it should be. */
static enum diagnosis_verdict verdict_of_strength(struct replay_case *item)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    struct lost_gate gate = lost_gate_of(item);
    double snr_db = item->lost.signal.snr_db + 10 * log10(item->lost.signal.heard_share);
    bool could_decode = isfinite(diagnosis->needed_db);
    /* Rounds that would decode at no SNR count as weak when they are under the noise. */
    double needed_db = could_decode ? diagnosis->needed_db : -OUR_MARGIN_DB;
    if (!diagnosis->explained && snr_db < needed_db + OUR_MARGIN_DB)
        return has_other_power(item) ? DIAGNOSIS_NOT_DEMODULATED : DIAGNOSIS_TOO_WEAK;
    if (!diagnosis->explained && could_decode)
        return DIAGNOSIS_UNDETERMINED;
    if (gate.stopped > 0 && gate.stopped >= gate.passed)
        return DIAGNOSIS_BELOW_THRESHOLD;
    double margin_db = is_received_by_phyd(&item->lost) ? OUR_MARGIN_DB : GNB_MARGIN_DB;
    return diagnosis->explained && snr_db < needed_db + margin_db ? DIAGNOSIS_TOO_WEAK
                                                                  : DIAGNOSIS_UNDETERMINED;
}

static enum diagnosis_verdict verdict_of(struct replay_case *item)
{
    const struct replay_lost *lost = &item->lost;
    enum diagnosis_verdict of_llrs = item->diagnosis.verdict;
    /* A block with another RNTI is then another phone's. */
    if (lost_preamble_state(lost) == LOST_PREAMBLE_ABSENT && !(lost->faults & LOST_CLIPPED) &&
        (!lost->signal.is_found || of_llrs == DIAGNOSIS_WRONG_SCRAMBLING))
        return DIAGNOSIS_FALSE_PRACH;
    if (lost->faults)
        return verdict_of_faults(lost->faults);
    if (!lost->signal.is_found)
        return has_other_power(item) ? DIAGNOSIS_NOT_DEMODULATED : DIAGNOSIS_NO_SIGNAL;
    if (of_llrs == DIAGNOSIS_WRONG_RV || of_llrs == DIAGNOSIS_WRONG_SIZE ||
        of_llrs == DIAGNOSIS_WRONG_SCRAMBLING)
        return of_llrs;
    return verdict_of_strength(item);
}

void lost_judge(struct replay_case *item)
{
    item->lost.faults = faults_of(&item->lost, &replay_last_round(&item->pusch)->job.pusch);
    item->lost.verdict = verdict_of(item);
}
