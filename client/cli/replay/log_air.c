#include "client/cli/replay/log_air.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/replay/log_lost.h"
#include "client/cli/report.h"

/* Of OAI's pusch_dtx_threshold. Noise alone passes a low one. */
#define DEFAULT_DTX_DB 5.0
#define LOW_DTX_DB 3.0

/* Of OCUDU's estimates, for a Msg3 of QPSK at the lowest rate. Under the first, they are noise. */
#define NO_SIGNAL_SINR_DB (-10.0)
#define SOUND_SINR_DB 0.0
#define LARGE_TIMING_US 2.0 /* the cyclic prefix is 2.3 us at 30 kHz */
#define LARGE_FREQUENCY_HZ 1000.0

static const struct settings {
    const char *delay_unit, *detector, *power, *zone, *prach;
} settings_of[] = {
    [GNB_OAI] = {"", "raise prach_dtx_threshold",
                 "preambleReceivedTargetPower and msg3_DeltaPreamble",
                 "zeroCorrelationZoneConfig, and the radio's timing offset",
                 "prach_ConfigurationIndex, prach_msg1_FrequencyStart and prach_dtx_threshold"},
    [GNB_OCUDU] = {" us", "lower rx_gain", "preamble_rx_target_pw and msg3_delta_preamble",
                   "zero_correlation_zone and time_alignment_calibration",
                   "prach_config_index and prach_frequency_start"},
};

/* The preamble */

void log_tell_preamble(const struct log_case *item, struct log_words *words)
{
    const struct gnb_preamble *preamble = &item->attempt->preamble;
    const char *unit = settings_of[item->attempt->stack].delay_unit;
    if (!isnan(preamble->noise_db) && item->run->prach_by_phyd)
        add_sentence(words->evidence,
                     "Preamble %d came at %.1f dB with delay %g (noise floor %.1f dB).",
                     preamble->index, preamble->energy_db, preamble->delay, preamble->noise_db);
    else if (!isnan(preamble->noise_db))
        add_sentence(words->evidence,
                     "Preamble %d came at %.1f dB with delay %g: %.1f dB more than detection "
                     "needs (noise floor %.1f dB, threshold %.1f dB).",
                     preamble->index, preamble->energy_db, preamble->delay, item->prach->margin_db,
                     preamble->noise_db, preamble->threshold_db);
    else if (!isnan(item->prach->margin_db))
        add_sentence(words->evidence,
                     "Preamble %d came with delay %g%s, %.1f dB over the detector's threshold.",
                     preamble->index, preamble->delay, unit, item->prach->margin_db);
    else if (item->prach->kind != GNB_PRACH_UNMEASURED)
        add_sentence(words->evidence, "Preamble %d came with delay %g%s.", preamble->index,
                     preamble->delay, unit);
}

void log_tell_false_prach(const struct log_case *item, struct log_words *words)
{
    const struct settings *settings = &settings_of[item->attempt->stack];
    const struct gnb_attempt *other = item->prach->other;
    json_t *evidence = words->evidence, *advice = words->advice;
    words->verdict = DIAGNOSIS_FALSE_PRACH;
    switch (item->prach->kind) {
    case GNB_PRACH_NO_FLOOR:
        add_sentence(evidence,
                     "The preamble looks false: it is at the level of the noise, and came "
                     "before the gNB's estimate of that (I0) had settled.");
        add_sentence(advice,
                     "A false detection at the start needs no action. If they go on, %s. A very "
                     "weak phone would look the same, but would try again.",
                     settings->detector);
        break;
    case GNB_PRACH_NOISE:
        add_sentence(evidence, "The preamble looks false: it is one of many with about the same "
                               "energy, close to the noise floor, and at scattered delays.");
        if (item->attempt->preamble.threshold_db < GNB_LOW_PRACH_DB)
            add_sentence(advice,
                         "prach_dtx_threshold is %.0f, which lets noise through. Raise it to the "
                         "%.0f of OAI's sample configurations, or remove it for the default of "
                         "150: it counts tenths of a dB over the noise.",
                         10 * item->attempt->preamble.threshold_db, 10 * GNB_USUAL_PRACH_DB);
        else
            add_sentence(advice,
                         "If they come with all phones off, look for interference in the PRACH's "
                         "PRBs, or %s. If not, many phones are barely heard: ask for more power "
                         "(%s).",
                         settings->detector, settings->power);
        break;
    case GNB_PRACH_LONE:
        add_sentence(evidence, "The preamble looks false: it barely passed the threshold, and no "
                               "other came at its delay, as a phone's next try would.");
        add_sentence(advice,
                     "If false detections are frequent, %s. A phone at the edge of the cell that "
                     "was heard only once looks the same; for that, ask for more power (%s).",
                     settings->detector, settings->power);
        break;
    case GNB_PRACH_REPEATED:
        add_sentence(evidence,
                     "The preamble looks false: number %d comes again and again at one delay, "
                     "while a phone picks a new one at random for each try.",
                     item->attempt->preamble.index);
        add_sentence(advice,
                     "With all phones off, look for an interferer, a spur or the DC carrier in the "
                     "PRACH's PRBs. Remove it, move the PRACH (%s), or %s.",
                     item->attempt->stack == GNB_OAI ? "prach_msg1_FrequencyStart"
                                                     : "prach_frequency_start",
                     item->run->prach_by_phyd ? "lower the receive gain" : settings->detector);
        add_sentence(advice, "If the detections stop with the phones, one has a fixed preamble: "
                             "check that it gets the RAR, and that its Msg3 is strong enough.");
        break;
    case GNB_PRACH_BESIDE_STRONGER:
        add_sentence(evidence,
                     "The preamble looks false: it is likely leakage from preamble %d, which was "
                     "%.1f dB stronger in the same slot.",
                     other->preamble.index,
                     other->preamble.energy_db - item->attempt->preamble.energy_db);
        add_sentence(advice,
                     "Leakage comes with too much receive gain or power, or with a frequency "
                     "error. Lower the gain, or %s. A second, much weaker phone looks the same.",
                     item->run->prach_by_phyd          ? "preambleReceivedTargetPower"
                     : item->attempt->stack == GNB_OAI ? settings->detector
                                                       : "preamble_rx_target_pw");
        break;
    default:
        add_sentence(evidence,
                     "The preamble looks false: the Msg3 of TC-RNTI 0x%04x was in its slot, and "
                     "was likely taken for a preamble.",
                     other->rnti);
        add_sentence(advice, "A Msg3 spills into the PRACH if it is late, off frequency or too "
                             "strong, so see that attempt. A second phone looks the same.");
    }
    log_tell_preamble(item, words);
}

void log_advise_on_silence(enum gnb_stack stack, bool prach_by_phyd, json_t *advice)
{
    add_sentence(
        advice,
        "If a phone was trying, the gNB did not hear it. See in the phone's log whether it "
        "found the cell and sent a preamble. If so, check the uplink's level (the antenna, "
        "the receive gain, the noise, %s) and the PRACH's settings (%s).",
        settings_of[stack].power,
        prach_by_phyd ? "prach_ConfigurationIndex and prach_msg1_FrequencyStart"
                      : settings_of[stack].prach);
}

static void advise_on_rar(const struct log_case *item, json_t *advice)
{
    add_sentence(advice,
                 "See in the phone's log whether it took the RAR. A delay past the PRACH's zone "
                 "makes the gNB answer the neighbouring preamble: check %s. A poor downlink loses "
                 "the RAR too.",
                 settings_of[item->attempt->stack].zone);
}

#define EARLY_RETRIES                                                                              \
    "New preambles come at the same delay before Msg3's rounds are over. A phone that "            \
    "had sent Msg3 would wait, so it likely did not take the RAR. Several phones at "              \
    "one distance that try at once look the same."

static void tell_early_retries(const struct log_case *item, struct log_words *words)
{
    add_sentence(words->evidence, EARLY_RETRIES);
    advise_on_rar(item, words->advice);
}

/* A capture */

static void tell_gate(const struct log_case *item, struct log_words *words)
{
    double threshold_db = item->run->dtx_threshold_db;
    if (threshold_db < LOW_DTX_DB)
        add_sentence(words->evidence,
                     "The log shows a pusch_dtx_threshold of %.0f (%.1f dB), so OAI decodes even "
                     "where nothing was sent.",
                     10 * threshold_db, threshold_db);
    else if (item->gate == LOG_GATE_PASSES_NOISE)
        add_sentence(words->evidence, "The Msg3 of a false preamble reached the decoder too, so "
                                      "pusch_dtx_threshold lets noise through.");
    else if (!isnan(threshold_db))
        add_sentence(words->evidence,
                     "OAI passed Msg3 to the decoder, so it was at least %.1f dB over the noise "
                     "(pusch_dtx_threshold).",
                     threshold_db);
    else
        add_sentence(
            words->evidence,
            "OAI passed Msg3 to the decoder, so its energy was over pusch_dtx_threshold%s.",
            item->gate == LOG_GATE_STOPS
                ? ", which stopped other rounds in this log"
                : ". That is 5 dB over the noise by default, but the log doesn't show it in force");
}

bool log_gate_is_unknown(const struct log_case *item)
{
    return item->attempt->stack == GNB_OAI && item->join->iq_count == 0 &&
           !item->run->pusch_by_phyd && isnan(item->run->dtx_threshold_db) &&
           item->gate == LOG_GATE_UNKNOWN;
}

struct replay_witness log_witness_of(const struct log_case *item)
{
    struct log_words words = log_words_new();
    struct replay_witness witness = {.rnti = item->attempt->rnti,
                                     .was_received = gnb_msg3_was_received(item->attempt),
                                     .pusch_by_phyd = item->run->pusch_by_phyd,
                                     .prach_by_phyd = item->run->prach_by_phyd,
                                     .iq_advice = log_iq_advice(item),
                                     .evidence = words.evidence,
                                     .advice = words.advice};
    if (gnb_prach_is_false(item->prach)) {
        witness.air = REPLAY_AIR_FALSE_PRACH;
        log_tell_false_prach(item, &words);
        return witness;
    }
    log_tell_preamble(item, &words);
    if (item->attempt->stack != GNB_OAI)
        return witness;
    /* The IQ shows what was on the air, and what the threshold did. */
    if (item->join->iq_count > 0) {
        if (item->prach->retries_early)
            add_sentence(words.evidence, EARLY_RETRIES);
        return witness;
    }
    /* phyd's receiver tries every Msg3, so its job is no sign of energy. */
    if (item->run->pusch_by_phyd) {
        if (item->prach->retries_early)
            tell_early_retries(item, &words);
        return witness;
    }

    /* A phone that retries early sent no Msg3, and yet something reached the decoder. */
    bool is_open = item->run->dtx_threshold_db < LOW_DTX_DB ||
                   item->gate == LOG_GATE_PASSES_NOISE ||
                   (item->prach->retries_early && log_gate_is_unknown(item));
    bool is_strong = item->prach->kind == GNB_PRACH_STRONG;
    if (is_open || is_strong)
        tell_gate(item, &words);
    if (is_open && item->prach->retries_early)
        tell_early_retries(item, &words);
    if (is_strong && !is_open) {
        witness.air = REPLAY_AIR_STRONG;
        witness.is_unsure = log_gate_is_unknown(item);
        if (witness.is_unsure)
            add_sentence(words.advice,
                         "Look for pusch_dtx_threshold in the gNB's configuration file. If it is "
                         "well under the default of 50, Msg3 may just be too weak or missing: "
                         "check that the phone took the RAR, and see %s.",
                         settings_of[GNB_OAI].power);
    }
    return witness;
}

/* No job */

static void advise_on_threshold(double threshold_db, json_t *advice)
{
    if (threshold_db > DEFAULT_DTX_DB)
        add_sentence(advice, "Set pusch_dtx_threshold back to its default of 50: it counts tenths "
                             "of a dB over the noise.");
    else if (!(threshold_db < 0))
        add_sentence(advice,
                     "A Msg3 that is weak, or far off in time or frequency, stays under "
                     "pusch_dtx_threshold, as any does if the configuration file sets that high. "
                     "Run once with --L1s.[0].pusch_dtx_threshold -100 to have it captured.");
}

/* The log can't show which of these it was, so each is named, the likeliest first. */
void log_tell_skipped(const struct log_case *item, struct log_words *words)
{
    double threshold_db = item->run->dtx_threshold_db;
    bool has_gate = !item->run->pusch_by_phyd;
    bool is_high = has_gate && threshold_db >= LOG_HIGH_DTX_DB;
    bool rar_first = item->prach->retries_early;
    if (rar_first) {
        words->cause = "rar-not-taken";
        tell_early_retries(item, words);
    }
    if (is_high) {
        words->cause = rar_first ? words->cause : "dtx-threshold";
        add_sentence(words->evidence,
                     "The log shows a pusch_dtx_threshold of %.0f, so OAI skips the decoder for "
                     "any Msg3 that is less than %.1f dB over the noise.",
                     10 * threshold_db, threshold_db);
    } else if (has_gate && threshold_db < 0) {
        add_sentence(words->evidence, "The log shows that pusch_dtx_threshold is off.");
    } else if (has_gate) {
        add_sentence(words->evidence, "OAI skips the decoder for a Msg3 under pusch_dtx_threshold, "
                                      "and logs a failure all the same.");
    }
    log_tell_preamble(item, words);

    if (item->prach->kind == GNB_PRACH_MARGINAL)
        add_sentence(words->advice,
                     "So faint a preamble is a distant phone's, or false. See whether it comes "
                     "with all phones off; if not, ask for more power (%s).",
                     settings_of[GNB_OAI].power);
    if (has_gate)
        advise_on_threshold(threshold_db, words->advice);
    if (!rar_first)
        advise_on_rar(item, words->advice);
    if (item->prach->kind == GNB_PRACH_UNMEASURED)
        add_sentence(words->advice, "The preamble may have been false. NR_PHY's lines, which give "
                                    "its energy, would tell.");
}

/* OCUDU's measurements */

static void tell_measures(const struct gnb_attempt *attempt, json_t *evidence)
{
    static const char *const names[GNB_MEASURES][2] = {
        [GNB_SINR_DB] = {"SINR", "dB"},
        [GNB_EPRE_DB] = {"received power (epre)", "dB"},
        [GNB_RSRP_DB] = {"DMRS power (rsrp)", "dB"},
        [GNB_TIMING_US] = {"timing error (t_align)", "us"},
        [GNB_FREQUENCY_HZ] = {"frequency error (cfo)", "Hz"},
    };
    struct memory_file text;
    FILE *stream = memory_file_open(&text);
    for (unsigned i = 0; i < GNB_MEASURES; i++) {
        struct gnb_range range = attempt->measured[i];
        if (isnan(range.low))
            continue;
        fprintf(stream, ", %s %.1f", names[i][0], range.low);
        if (range.high > range.low)
            fprintf(stream, " to %.1f", range.high);
        fprintf(stream, " %s", names[i][1]);
    }
    add_sentence(evidence, "The gNB logged %u round%s with crc=KO%s.", attempt->measured_rounds,
                 plural(attempt->measured_rounds), memory_file_close(&text));
    free(text.bytes);
}

/* An estimate from noise is large too, but has either sign and any size. */
static bool is_steadily_past(const struct gnb_attempt *attempt, enum gnb_measure measure,
                             double limit)
{
    struct gnb_range range = attempt->measured[measure];
    return (range.low >= limit || range.high <= -limit) &&
           (attempt->measured[GNB_SINR_DB].low >= NO_SIGNAL_SINR_DB ||
            (attempt->measured_rounds > 2 && range.high - range.low < limit / 2));
}

void log_tell_measured(const struct log_case *item, struct log_words *words)
{
    const struct gnb_attempt *attempt = item->attempt;
    const char *power = settings_of[attempt->stack].power;
    double sinr_db = attempt->measured[GNB_SINR_DB].high;
    bool is_late = is_steadily_past(attempt, GNB_TIMING_US, LARGE_TIMING_US);
    bool is_off = is_steadily_past(attempt, GNB_FREQUENCY_HZ, LARGE_FREQUENCY_HZ);
    if (sinr_db < NO_SIGNAL_SINR_DB && gnb_prach_is_false(item->prach)) {
        log_tell_false_prach(item, words);
        tell_measures(attempt, words->evidence);
        return;
    }
    tell_measures(attempt, words->evidence);
    if (is_late || is_off) {
        words->verdict = DIAGNOSIS_NOT_DEMODULATED;
        add_sentence(words->evidence, "Msg3 arrived, with a large %s error in every round.",
                     is_late ? "timing" : "frequency");
        add_sentence(words->advice, "%s",
                     is_late ? "Check the timing advance and the radio's delay "
                               "(time_alignment_calibration; with a radio unit, its windows)."
                             : "Lock the radio to a good reference (clock and sync under ru_sdr, "
                               "or the radio unit's PTP).");
    } else if (sinr_db < NO_SIGNAL_SINR_DB) {
        words->verdict = DIAGNOSIS_NO_SIGNAL;
        add_sentence(words->evidence, "At that SINR the receiver found no Msg3 where it looked.");
        if (item->prach->retries_early)
            tell_early_retries(item, words);
        else
            advise_on_rar(item, words->advice);
    } else if (sinr_db < SOUND_SINR_DB) {
        words->verdict = DIAGNOSIS_TOO_WEAK;
        add_sentence(words->evidence, "The receiver saw a signal, at an SINR too low to rely on.");
    } else {
        words->verdict = DIAGNOSIS_UNDETERMINED;
        words->reason = "sound-sinr";
        add_sentence(words->evidence, "That SINR is enough for a Msg3, so power is not the cause.");
        add_sentence(words->advice,
                     "Check that the phone and the gNB agree on the grant, on transform precoding "
                     "and on scrambling, and that two phones did not pick one preamble.");
    }
    log_tell_preamble(item, words);

    if (sinr_db < SOUND_SINR_DB)
        add_sentence(words->advice,
                     "For a weak Msg3, check rx_gain, the antenna and interference, and ask for "
                     "more power (%s). Timing error, frequency error and an overloaded receiver "
                     "lower the SINR too.",
                     power);
    if (words->verdict == DIAGNOSIS_NO_SIGNAL && item->prach->kind != GNB_PRACH_STRONG)
        add_sentence(words->advice,
                     "The preamble may have been false: see whether any come with all phones off.");
    if (isnan(attempt->measured[GNB_TIMING_US].low))
        add_sentence(words->advice, "With phy_level: debug under log, the gNB logs each PUSCH's "
                                    "power, timing and frequency.");
}
