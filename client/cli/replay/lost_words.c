/* The verdict on a lost Msg3, in words. */
#include <math.h>

#include "client/cli/replay/findings.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"

#define DEFAULT_DTX_DB 5.0
/* Of a data resource element in int16: well above the rounding, and far from any overflow. */
#define SOUND_AMPLITUDE 1000
#define CLIPPED_BACK_OFF_DB 10
/* TS 38.213 4.2: a step is 16 samples of 2048 to a symbol. */
#define ADVANCE_STEPS_IN_SYMBOL 128

static const struct phyd_pusch *pusch_of(const struct replay_case *item)
{
    return &replay_last_round(&item->pusch)->job.pusch;
}

static double spacing_hz(const struct replay_case *item)
{
    return 15000 << pusch_of(item)->numerology;
}

/* Evidence */

static void explain_faults(const struct replay_case *item, json_t *sentences)
{
    const struct iq_finding *signal = &item->lost.signal;
    const struct phyd_pusch *pusch = pusch_of(item);
    unsigned faults = item->lost.faults;
    struct lost_window window = lost_window_of(pusch);
    if (faults & LOST_CLIPPED)
        add_sentence(sentences, "The samples clip: %.1f%% of them are at full scale.",
                     100 * signal->clipped_share);
    if (faults & LOST_MOVED)
        add_sentence(sentences, "Msg3 starts at PRB %d, and the gNB looks for it at PRB %u.",
                     pusch->rb_start + signal->moved_prbs, pusch->rb_start);
    if (faults & LOST_MISTIMED)
        add_sentence(sentences,
                     "Msg3 arrives %.2f us %s, and the cyclic prefix covers only %.2f to %.2f us.",
                     fabs(signal->delay_us), signal->delay_us > 0 ? "late" : "early",
                     window.earliest_us, window.latest_us);
    char ppm[PHRASE_BYTES] = "";
    if (pusch_has_time_samples(pusch) && pusch->carrier_hz)
        snprintf(ppm, sizeof ppm, ", and %.2f ppm of the carrier",
                 fabs(signal->cfo_hz) * 1e6 / (double)pusch->carrier_hz);
    if (faults & LOST_MISTUNED)
        add_sentence(sentences, "Msg3 is %.0f Hz too %s: %.0f%% of a subcarrier%s.",
                     fabs(signal->cfo_hz), signal->cfo_hz > 0 ? "high" : "low",
                     100 * fabs(signal->cfo_hz) / spacing_hz(item), ppm);
    if (faults & LOST_LOUD)
        add_sentence(sentences,
                     "Msg3 is too loud for the gNB's int16 arithmetic: its subcarriers have an "
                     "amplitude of %.0f, where full scale is 32767.",
                     signal->amplitude);
}

static void explain_gate(struct lost_gate gate, json_t *sentences)
{
    add_sentence(sentences,
                 "The gNB took %u round%s with the signal for DTX, and did not decode %s.",
                 gate.stopped, plural(gate.stopped), gate.stopped == 1 ? "it" : "them");
    if (gate.power_db < gate.threshold_db)
        add_sentence(sentences,
                     "It measured %.1f dB over the noise, and its threshold is %.1f dB. One of "
                     "%.1f dB would have admitted Msg3.",
                     gate.power_db, gate.threshold_db, floor(10 * gate.power_db) / 10);
}

static void explain_signal(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    const struct replay_lost *lost = &item->lost;
    if (!lost->signal.is_found) {
        add_sentence(sentences, "The search found no Msg3, at any delay, frequency or PRBs.");
        return;
    }
    if (lost->verdict == DIAGNOSIS_BELOW_THRESHOLD)
        explain_gate(lost_gate_of(item), sentences);
    if (!lost->faults)
        add_sentence(sentences, "Msg3 is within the cyclic prefix%s.",
                     fabs(lost->signal.cfo_hz) <= IQ_USUAL_OFFSET * spacing_hz(item)
                         ? ", and on frequency"
                         : "");
    if (isfinite(lost->signal.snr_db) && isfinite(diagnosis->needed_db))
        add_sentence(sentences, "Its SNR is %.1f dB, and with these rounds the code needs %.1f dB.",
                     lost->signal.snr_db, diagnosis->needed_db);
    if (lost->signal.heard_share < 1)
        add_sentence(sentences, "It shows only in %s.",
                     name_rounds(lost->signal.heard << item->first_diagnosed).text);
    if (lost->verdict == DIAGNOSIS_TOO_WEAK)
        add_sentence(sentences, "A real receiver needs some dB more than the code does.");
    if (diagnosis->changes)
        replay_explain_diagnosis(item, sentences);
    else if (diagnosis->explained)
        add_sentence(sentences, "Replay decodes it%s.",
                     lost->faults & (LOST_MOVED | LOST_MISTIMED | LOST_MISTUNED)
                         ? ", once it corrects for the fault"
                         : "");
    else
        add_sentence(sentences, "Nothing that was tried decodes%s.",
                     isfinite(diagnosis->needed_db) ? "" : ", but these rounds alone never could");
}

/* A phone that follows its timing advance leaves the delay of its preamble, less that advance. */
static void explain_advance(const struct replay_case *item, const struct phyd_preamble *preamble,
                            json_t *sentences)
{
    double step_us = 1e6 / spacing_hz(item) / ADVANCE_STEPS_IN_SYMBOL;
    double left_us = preamble->delay_us - item->lost.evidence.timing_advance * step_us;
    double delay_us = item->lost.signal.delay_us, near_us = fabs(delay_us) / 4;
    if (fabs(delay_us - left_us) < near_us)
        add_sentence(sentences, "So the gNB's timing advance was wrong, which explains the delay.");
    else if (fabs(delay_us - preamble->delay_us) < near_us)
        add_sentence(sentences, "Msg3 is as late as that, as if the phone ignored the advance.");
    else
        add_sentence(sentences, "That advance does not explain the delay: the timing changed "
                                "between the preamble and Msg3.");
}

static void explain_preamble(const struct replay_case *item, json_t *sentences)
{
    const struct replay_lost *lost = &item->lost;
    const struct phyd_preamble *preamble = lost_answered_preamble(lost);
    if (preamble)
        add_sentence(sentences,
                     "The gNB answered preamble %u with timing advance %u. phyd's detector finds "
                     "it too, with a delay of %.2f us, for which the advance is %u.",
                     preamble->index, lost->evidence.timing_advance, preamble->delay_us,
                     preamble->timing_advance);
    else if (lost_preamble_state(lost) == LOST_PREAMBLE_ABSENT)
        add_sentence(
            sentences,
            "The gNB answered preamble %u, but phyd's detector finds %s in that "
            "occasion%s.",
            lost->evidence.preamble, lost->detection.preambles ? "only others" : "no preamble",
            lost->detection.tones
                ? ", once it has removed narrowband power (a tone, or part of another signal)"
                : "");
    else if (!lost->has_occasion && lost->evidence.flags & PHYD_EVIDENCE_HAS_OCCASION)
        add_sentence(sentences, "The capture's PRACH occasion is not valid, and was ignored.");
    if (preamble && lost->faults & LOST_MISTIMED)
        explain_advance(item, preamble, sentences);
}

void lost_explain(const struct replay_case *item, json_t *sentences)
{
    enum diagnosis_verdict verdict = replay_verdict(item);
    if (verdict == DIAGNOSIS_DECODES)
        add_sentence(sentences, "The gNB lost these rounds, but its log shows that it received "
                                "Msg3 in a later one.");
    if (verdict == DIAGNOSIS_FALSE_PRACH)
        explain_preamble(item, sentences);
    if (item->diagnosed) {
        explain_faults(item, sentences);
        explain_signal(item, sentences);
    }
    if (verdict != DIAGNOSIS_FALSE_PRACH)
        explain_preamble(item, sentences);
}

/* Advice */

static void advise_on_timing(const struct replay_case *item, json_t *sentences)
{
    const struct phyd_pusch *pusch = pusch_of(item);
    double delay_us = item->lost.signal.delay_us;
    if (pusch_has_time_samples(pusch)) {
        long samples = lround(delay_us * 1e-6 * spacing_hz(item) * pusch->grid.points);
        add_sentence(sentences,
                     "Move the uplink %ld samples %s. OAI's option -A does that: add %ld to it. It "
                     "moves the preambles too, so it cures only a delay that the timing advance "
                     "does not then follow.",
                     labs(samples), samples > 0 ? "earlier" : "later", samples);
    } else {
        add_sentence(sentences, "Check the radio unit's uplink timing: its windows, its TA offset "
                                "and its PTP lock.");
    }
    add_sentence(sentences, "Check that the phone, the gNB and the radio use one TA offset (OAI: "
                            "n_TimingAdvanceOffset), and that the phone applies the RAR's timing "
                            "advance and keeps its timing until Msg3.");
}

static void advise_on_faults(const struct replay_case *item, json_t *sentences)
{
    unsigned faults = item->lost.faults;
    if (faults & (LOST_CLIPPED | LOST_LOUD))
        add_sentence(
            sentences,
            "Lower the receive gain by %s %.0f dB (OAI: add that to att_rx under RUs), or "
            "ask the phones for less power (preambleReceivedTargetPower).",
            faults & LOST_CLIPPED ? "at least" : "about",
            fmax(20 * log10(item->lost.signal.amplitude / SOUND_AMPLITUDE), CLIPPED_BACK_OFF_DB));
    if (faults & LOST_MOVED)
        add_sentence(sentences, "Compare the initial uplink bandwidth part at both ends (OAI: "
                                "initialULBWPlocationAndBandwidth), and check that the radio is "
                                "tuned to the carrier's centre.");
    if (faults & LOST_MISTIMED)
        advise_on_timing(item, sentences);
    if (faults & LOST_MISTUNED)
        add_sentence(sentences,
                     "Lock the gNB's radio to a good reference (OAI: clock_src under RUs, "
                     "\"external\" or \"gpsdo\"). A phone must follow the downlink's frequency: "
                     "OAI's own UE needs --ue-fo-compensation.");
}

#define MORE_POWER "ask for more power (OAI: preambleReceivedTargetPower and msg3_DeltaPreamble)"

static void advise_on_gate(struct lost_gate gate, json_t *sentences)
{
    if (gate.threshold_db > DEFAULT_DTX_DB && !(gate.power_db < DEFAULT_DTX_DB))
        add_sentence(sentences, "Set pusch_dtx_threshold back to its default of 50: it counts "
                                "tenths of a dB over the noise.");
    else
        add_sentence(sentences,
                     "Msg3 is weak: check the antenna and the receive gain, and " MORE_POWER
                     ". Or let phyd's receiver run the gNB's uplink, since it tries every Msg3 "
                     "whatever its power.");
}

static void advise_on_false_prach(const struct replay_case *item, json_t *sentences)
{
    const struct replay_lost *lost = &item->lost;
    if (lost->detection.tones)
        add_sentence(sentences,
                     "If such detections go on with all phones off, look for an "
                     "interferer or a spur in the PRACH's PRBs. Remove it, or move the PRACH (OAI: "
                     "prach_msg1_FrequencyStart).");
    else if (lost->detection.preambles)
        add_sentence(sentences, "Another preamble leaked into this one, as it does with too much "
                                "gain or a frequency error. See that attempt's verdict.");
    else
        add_sentence(
            sentences, "A false detection now and then needs no action.%s",
            item->witness.prach_by_phyd ? "" : " If they are frequent, raise prach_dtx_threshold.");
}

static void advise_on_absence(const struct replay_case *item, json_t *sentences)
{
    add_sentence(
        sentences,
        "See in the phone's log whether it took the RAR. A delay past the PRACH's zone "
        "makes the gNB answer the neighbouring preamble: check the radio's timing offset "
        "(OAI: -A), or widen zeroCorrelationZoneConfig. A poor downlink loses the RAR too.");
    add_sentence(sentences, "If the phone did send Msg3, that may be too weak to find: " MORE_POWER
                            ". Also compare its slot (k2) with the gNB's.");
    if (lost_preamble_state(&item->lost) == LOST_PREAMBLE_UNKNOWN && !item->witness.prach_by_phyd)
        add_sentence(sentences, "A false preamble looks the same too (OAI: prach_dtx_threshold).");
}

void lost_advise(const struct replay_case *item, json_t *sentences)
{
    const struct replay_lost *lost = &item->lost;
    enum diagnosis_verdict verdict = replay_verdict(item);
    if (verdict == DIAGNOSIS_FALSE_PRACH) {
        if (item->witness.air != REPLAY_AIR_FALSE_PRACH || lost->detection.tones)
            advise_on_false_prach(item, sentences);
    } else if (lost->faults) {
        advise_on_faults(item, sentences);
    } else if (verdict == DIAGNOSIS_BELOW_THRESHOLD) {
        advise_on_gate(lost_gate_of(item), sentences);
    } else if (verdict == DIAGNOSIS_TOO_WEAK) {
        add_sentence(sentences,
                     "Check the antenna, the receive gain and interference, and " MORE_POWER ".");
    } else if (verdict == DIAGNOSIS_NO_SIGNAL) {
        advise_on_absence(item, sentences);
    } else if (verdict == DIAGNOSIS_UNDETERMINED && item->diagnosis.explained) {
        add_sentence(sentences, "Nothing is seen to be wrong with the signal, so look in the gNB's "
                                "own receiver and decoder. --export NAME.npy writes the IQ and the "
                                "grant for a bug report.");
    } else if (verdict != DIAGNOSIS_DECODES) {
        replay_advise_on_pusch(item, verdict, sentences);
    }
}
