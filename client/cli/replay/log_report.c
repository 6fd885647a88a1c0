#include "client/cli/replay/log_report.h"

#include <inttypes.h>
#include <math.h>

#include "client/cli/fields.h"
#include "client/cli/moment.h"
#include "client/cli/replay/report.h"
#include "client/cli/report.h"

/* The time of an attempt's first line, in the log's own terms; NULL if it has none. */
static const char *time_text(struct gnb_time time, char text[MOMENT_BYTES])
{
    unsigned seconds = (unsigned)(time.ns % GNB_DAY_NS / NS_PER_SECOND);
    if (time.clock == GNB_CLOCK_WALL)
        return moment_text(time.ns, text);
    if (time.clock == GNB_CLOCK_MONOTONIC)
        snprintf(text, MOMENT_BYTES, "%.6f", (double)time.ns / NS_PER_SECOND);
    else
        snprintf(text, MOMENT_BYTES, "%02u:%02u:%02u.%06u", seconds / 3600, seconds / 60 % 60,
                 seconds % 60, (unsigned)(time.ns % NS_PER_SECOND / NS_PER_US));
    return time.clock == GNB_CLOCK_NONE ? NULL : text;
}

/* JSON */

static json_t *preamble_json(const struct log_case *item)
{
    const struct gnb_preamble *preamble = &item->attempt->preamble;
    if (preamble->index == GNB_ABSENT)
        return json_null();
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o}", "index", preamble->index, "energy_db",
                     json_finite(preamble->energy_db), "noise_db", json_finite(preamble->noise_db),
                     "threshold_db", json_finite(preamble->threshold_db), "margin_db",
                     json_finite(round(item->prach->margin_db * 10) / 10),
                     item->attempt->stack == GNB_OAI ? "delay" : "delay_us",
                     json_finite(preamble->delay));
}

static json_t *slot_json(unsigned frame, unsigned slot)
{
    return json_pack("{s:i, s:i}", "frame", frame, "slot", slot);
}

static json_t *chain_json(const struct log_chain *chain)
{
    char time[MOMENT_BYTES];
    json_t *slots = json_array();
    for (size_t i = 0; i < chain->job_count; i++) {
        const struct capture_index_summary *job = &chain->jobs[i].indexed.summary;
        json_array_append_new(slots, slot_json(job->frame, job->slot));
    }
    return json_pack("{s:o, s:s, s:o, s:s, s:o}", "client",
                     json_text(log_chain_client(chain)->name), "time",
                     moment_text(chain->jobs->indexed.accepted.wall_ns, time), "slots", slots,
                     "status", phyd_status_name(log_chain_last(chain)->indexed.summary.status),
                     "file", chain->capture ? json_text(chain->capture) : json_null());
}

static const char *join_name(const struct log_join *join)
{
    if (join->iq_count > 0)
        return "capture";
    if (join->finding == LOG_JOINED)
        return join->candidates[0]->capture ? "capture" : "index";
    return join->finding == LOG_AMBIGUOUS ? "ambiguous" : "none";
}

json_t *log_attempt_json(const struct log_case *item, json_t *notes)
{
    const struct gnb_attempt *attempt = item->attempt;
    const struct log_join *join = item->join;
    json_t *slots = json_array(), *candidates = json_array(), *iq = json_array();
    for (unsigned i = 0; i < attempt->rounds; i++)
        json_array_append_new(slots, slot_json(attempt->msg3[i].frame, attempt->msg3[i].slot));
    for (size_t i = 0; i < log_join_listed(join); i++)
        json_array_append_new(candidates, chain_json(join->candidates[i]));
    for (size_t i = 0; i < join->iq_count; i++)
        json_array_append_new(iq, chain_json(join->iq[i]));

    json_t *object = json_pack("{s:I, s:I, s:o, s:s, s:o, s:s, s:o, s:I, s:O, s:n}", "attempt",
                               (json_int_t)item->number, "line", (json_int_t)attempt->line, "rnti",
                               attempt->rnti ? json_integer(attempt->rnti) : json_null(), "outcome",
                               gnb_outcome_name(attempt->outcome), "msg3_slots", slots, "join",
                               join_name(join), "candidates", candidates, "candidate_count",
                               (json_int_t)join->candidate_count, "log_notes", notes, "verdict");
    json_add(object, "{s:o, s:o?, s:o, s:o?}", "iq_captures", iq, "cell",
             *item->cell ? json_text(item->cell) : NULL, "preamble", preamble_json(item),
             "msg3_prbs", attempt->prbs == GNB_ABSENT ? NULL : json_integer(attempt->prbs));
    char text[MOMENT_BYTES];
    struct gnb_time time = attempt->first;
    if (time.clock == GNB_CLOCK_MONOTONIC)
        json_object_set_new(object, "log_uptime_s", json_real((double)time.ns / NS_PER_SECOND));
    else if (time_text(time, text))
        json_object_set_new(object, time.clock == GNB_CLOCK_WALL ? "log_time" : "log_time_of_day",
                            json_string(text));
    return object;
}

/* Text, in the columns of a capture's report */

static void print_heading(const struct log_case *item)
{
    static const char *const outcomes[] = {
        [GNB_UNFINISHED] = "unfinished",
        [GNB_SUCCEEDED] = "succeeded",
        [GNB_NO_MSG2] = "never got a Msg2",
        [GNB_FAILED_AT_MSG3] = "failed at Msg3",
        [GNB_FAILED_AT_MSG4] = "failed after Msg3 was received",
    };
    const struct gnb_attempt *attempt = item->attempt;
    char time[MOMENT_BYTES];
    printf("Attempt %zu, line %" PRIu64, item->number, attempt->line);
    if (time_text(attempt->first, time))
        printf(", at %s", time);
    if (item->has_siblings && *item->cell) {
        printf(", in ");
        print_text(item->cell);
    }
    if (attempt->rnti)
        printf(": TC-RNTI 0x%04x, %s", attempt->rnti, outcomes[attempt->outcome]);
    else
        printf(": TC-RNTI unknown, %s", outcomes[attempt->outcome]);
}

static void print_chain(const char *label, const struct log_chain *chain)
{
    char time[MOMENT_BYTES];
    printf(LABEL "client '", label);
    print_text(log_chain_client(chain)->name);
    printf("' at %s: ", moment_text(chain->jobs->indexed.accepted.wall_ns, time));
    for (size_t i = 0; i < chain->job_count; i++)
        printf("%u.%u, ", chain->jobs[i].indexed.summary.frame,
               chain->jobs[i].indexed.summary.slot);
    puts(phyd_status_name(log_chain_last(chain)->indexed.summary.status));
}

static void print_join(const struct log_case *item)
{
    const struct log_join *join = item->join;
    bool joined = join->finding == LOG_JOINED || (join->by_rnti && join->iq_count > 0);
    for (size_t i = 0; i < join->iq_count; i++)
        print_line(LABEL "%s", i ? "" : "IQ in", join->iq[i]->capture);
    for (size_t i = 0; i < log_join_listed(join); i++) {
        print_chain(joined ? "joined to" : "candidate", join->candidates[i]);
        if (!joined && join->candidates[i]->capture)
            print_line(LABEL "%s", "", join->candidates[i]->capture);
    }
    if (join->candidate_count > log_join_listed(join))
        printf(LABEL "and %zu more\n", "", join->candidate_count - log_join_listed(join));
    if (joined && join->iq_count == 0 && join->rounds_found < item->attempt->rounds)
        printf(LABEL "Only %u of the %u rounds were found%s.\n", "", join->rounds_found,
               item->attempt->rounds,
               item->outage || item->run->pusch_by_phyd
                   ? ""
                   : "; OAI skips those below pusch_dtx_threshold");
}

void log_print_attempt(const struct log_case *item, const json_t *notes, json_t *said)
{
    const struct gnb_attempt *attempt = item->attempt;
    print_heading(item);
    putchar('\n');
    if (attempt->rounds > 0)
        printf(LABEL, "Msg3 slots");
    for (unsigned i = 0; i < attempt->rounds; i++)
        printf("%d.%d%s", attempt->msg3[i].frame, attempt->msg3[i].slot,
               i + 1 < attempt->rounds ? ", " : "\n");
    print_join(item);
    replay_print_sentences("note", notes, said);
}

void log_print_report(const json_t *report, json_t *said)
{
    replay_print_sentence("VERDICT", text_at(report, "verdict"));
    replay_print_sentences("evidence", json_object_get(report, "evidence"), said);
    replay_print_sentences("next", json_object_get(report, "advice"), said);
}

void log_print_briefly(const struct log_case *item, const json_t *report)
{
    const char *verdict = json_string_value(json_object_get(report, "verdict"));
    print_heading(item);
    printf("%s%s\n", verdict ? ": " : "", verdict ? verdict : "");
}

void log_print_conclusion(const json_t *conclusion, const char *cell)
{
    putchar('\n');
    print_line("CONCLUSION%s%s", *cell ? " for " : "", cell);
    replay_print_sentence("summary", text_at(conclusion, "summary"));
    if (json_is_integer(json_object_get(conclusion, "example")))
        printf(LABEL "%s, as in attempt %lld\n", "cause", text_at(conclusion, "cause"),
               number_at(conclusion, "example"));
    replay_print_sentences("evidence", json_object_get(conclusion, "evidence"), NULL);
    replay_print_sentences("next", json_object_get(conclusion, "advice"), NULL);
}
