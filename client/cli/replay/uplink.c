#include "client/cli/replay/uplink.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/file.h"
#include "client/cli/outcome.h"
#include "client/cli/replay/findings.h"
#include "client/cli/replay/report.h"
#include "client/cli/report.h"

/* Takes the object, whose values are numbers, words or lists of numbers. */
static void print_keys(const char *label, json_t *object)
{
    struct memory_file line;
    FILE *stream = memory_file_open(&line);
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach(object, key, value)
    {
        fprintf(stream, "%s%s=", separator, key);
        json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
        separator = " ";
    }
    replay_print_sentence(label, memory_file_close(&line));
    free(line.bytes);
    json_decref(object);
}

/* PUSCH */

void replay_pusch_explain(const struct replay_case *item, json_t *sentences)
{
    unsigned rounds[PUSCH_UNSTABLE + 1] = {0}, unrun = 0, silent = 0, unweighted = 0;
    for (unsigned i = 0; i < item->pusch.round_count; i++) {
        const struct capture_round *round = &item->pusch.rounds[i];
        const struct rerun_round *rerun = &item->rerun[i];
        bool counts = rerun->comparison == RERUN_AGREES || rerun->comparison == RERUN_DIFFERS;
        rounds[counts ? rerun->pusch.outcome : PUSCH_NOT_COMPARED] |= 1U << i;
        unrun |= (unsigned)(rerun->comparison == RERUN_NO_RESULT) << i;
        silent |= (unsigned)!!(round->completion.pusch.flags & PHYD_PUSCH_DTX) << i;
        unweighted |= (unsigned)(capture_round_has_input(round) && !capture_round_can_run(round))
                      << i;
    }
    if (unweighted)
        add_sentence(sentences, "The job's id had no weights that suit %s.",
                     name_rounds(unweighted).text);
    if (rounds[PUSCH_DIFFERS]) {
        int first = __builtin_ctz(rounds[PUSCH_DIFFERS]);
        struct pusch_distance furthest = item->rerun[first].pusch.furthest;
        add_sentence(sentences,
                     "The daemon's front end and the CPU kernels' disagree on the IQ of %s. Round "
                     "%d differs in its %s, by %.3g times the tolerance.",
                     name_rounds(rounds[PUSCH_DIFFERS]).text, first, furthest.name,
                     furthest.tolerances);
    }
    if (silent && !replay_is_lost(item))
        add_sentence(sentences, "The receiver found no DM-RS in %s.", name_rounds(silent).text);
    if (item->unexplained_db > 0)
        add_sentence(sentences,
                     "The allocation has %.0f dB more power than the quiet PRBs and this "
                     "grant's DM-RS explain. "
                     "That is a signal with another slot number or DM-RS, one far off in time or "
                     "frequency, or interference.",
                     item->unexplained_db);
    if (rounds[PUSCH_RETRIED])
        add_sentence(sentences,
                     "The LLRs of %s are from a retry with another estimate, so only their decode "
                     "is compared.",
                     name_rounds(rounds[PUSCH_RETRIED]).text);
    if (rounds[PUSCH_UNSTABLE])
        add_sentence(sentences,
                     "Rounding can tip the estimate of %s, so only the decode is compared.",
                     name_rounds(rounds[PUSCH_UNSTABLE]).text);
    if (unrun)
        add_sentence(sentences, "The LLRs and measurements of %s are this CPU's, from the IQ.",
                     name_rounds(unrun).text);
}

const struct phyd_pusch_result *replay_pusch_measurements(const struct replay_case *item,
                                                          unsigned number)
{
    const struct capture_round *round = &item->pusch.rounds[number];
    if (capture_round_has_result(round))
        return &round->completion.pusch;
    return capture_round_can_run(round) ? &item->rerun[number].pusch.measured : NULL;
}

void replay_pusch_round_json(const struct replay_case *item, unsigned number, json_t *object)
{
    static const char *const outcomes[] = {
        [PUSCH_NOT_COMPARED] = "not-compared", [PUSCH_AGREES] = "agrees",
        [PUSCH_DIFFERS] = "differs",           [PUSCH_RETRIED] = "retried",
        [PUSCH_UNSTABLE] = "unstable",
    };
    const struct phyd_pusch_result *result = replay_pusch_measurements(item, number);
    if (result)
        json_object_update_new(object, outcome_measurements_json(result));
    const struct phyd_pusch *pusch = &item->pusch.rounds[number].job.pusch;
    if (pusch_combines(pusch))
        json_add(object, "{s:i}", "radio_antennas", pusch->radio_antennas);
    lost_round_json(&item->pusch.rounds[number], object);
    const struct pusch_comparison *found = &item->rerun[number].pusch;
    json_add(object, "{s:{s:s, s:o, s:s?}}", "front_end", "comparison", outcomes[found->outcome],
             "tolerance_used", json_finite(found->furthest.tolerances), "furthest",
             found->furthest.name);
}

void replay_pusch_print_grant(const struct replay_case *item)
{
    print_keys("grant", replay_pusch_grant(item, false));
}

void replay_pusch_print_round(const struct replay_case *item, unsigned number)
{
    const struct phyd_pusch_result *result = replay_pusch_measurements(item, number);
    lost_print_round(&item->pusch.rounds[number]);
    if (!result)
        return;
    printf(LABEL "%s", "", replay_is_lost(item) ? "as granted: " : "");
    const struct phyd_pusch *pusch = &item->pusch.rounds[number].job.pusch;
    if (pusch_combines(pusch))
        printf("combined from %u antenna%s: ", pusch->radio_antennas,
               plural(pusch->radio_antennas));
    if (result->flags & PHYD_PUSCH_DTX) {
        printf("no DM-RS, noise power %.3g\n", result->noise_power);
        return;
    }
    printf("SINR %.1f dB, delay %.2f us", result->sinr_db, result->delay_us);
    if (result->flags & PHYD_PUSCH_HAS_CFO)
        printf(", offset %.0f Hz", result->cfo_hz);
    printf(", power %.3g, noise %.3g%s\n", result->signal_power, result->noise_power,
           result->flags & PHYD_PUSCH_RETRIED ? ", retried" : "");
}

/* PRACH */

/* Those that the daemon found, or if the capture lacks them, the CPU. Returns how many. */
static unsigned preambles_of(const struct replay_case *item,
                             struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES])
{
    const struct capture_round *round = &item->capture.rounds[0];
    if (!capture_round_has_input(round))
        return 0;
    if (!capture_round_has_output(round))
        round = &item->rerun[0].cpu;
    memcpy(preambles, round->sections[JOB_OUTPUT].data, round->sections[JOB_OUTPUT].bytes);
    return min_unsigned(round->completion.prach.preambles, PHYD_PRACH_PREAMBLES);
}

json_t *replay_preambles_json(const struct phyd_preamble *found, unsigned count)
{
    json_t *preambles = json_array();
    for (unsigned i = 0; i < count; i++)
        json_array_append_new(
            preambles, json_pack("{s:i, s:o, s:i, s:o, s:o}", "index", found[i].index, "delay_us",
                                 json_finite(found[i].delay_us), "timing_advance",
                                 found[i].timing_advance, "snr_db", json_finite(found[i].snr_db),
                                 "margin_db", json_finite(found[i].margin_db)));
    return preambles;
}

void replay_prach_json(const struct replay_case *item, json_t *object)
{
    const struct capture_round *round = &item->capture.rounds[0];
    struct phyd_preamble found[PHYD_PRACH_PREAMBLES];
    json_t *preambles = replay_preambles_json(found, preambles_of(item, found));
    json_add(object, "{s:o, s:o, s:s, s:s}", "occasion", replay_prach_occasion(&round->job.prach),
             "preambles", preambles, "status", phyd_status_name(round->completion.status),
             "comparison", replay_comparison_name(item->rerun[0].comparison));
    if (round->job.flags & PHYD_JOB_HAS_SLOT)
        json_add(object, "{s:i, s:i}", "frame", round->job.frame, "slot", round->job.slot);
}

void replay_print_occasion(const struct phyd_prach *prach, const struct phyd_preamble *found,
                           unsigned count)
{
    print_keys("occasion", replay_prach_occasion(prach));
    for (unsigned i = 0; i < count; i++)
        printf(LABEL "%u: delay %.2f us, timing advance %u, SNR %.1f dB, margin %.1f dB\n",
               "preamble", found[i].index, found[i].delay_us, found[i].timing_advance,
               found[i].snr_db, found[i].margin_db);
}

void replay_prach_print(const struct replay_case *item)
{
    struct phyd_preamble found[PHYD_PRACH_PREAMBLES];
    replay_print_occasion(&item->capture.rounds[0].job.prach, found, preambles_of(item, found));
}
