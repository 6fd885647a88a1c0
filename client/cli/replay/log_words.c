#include "client/cli/replay/log_words.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/moment.h"
#include "client/cli/replay/log_air.h"
#include "client/cli/replay/log_lost.h"
#include "client/cli/replay/log_plugin.h"
#include "client/cli/report.h"

#define ADD_TIMES "For a log with times, run the gNB with --log_config.global_log_options time."
#define CHECK_FOLDER                                                                               \
    "Check that the captures are from the same run of the gNB as this log. " ADD_TIMES

enum {
    ADVICE_SENTENCES = 2
};

/* Why the captures and the index give no verdict. */
static const struct doubt {
    const char *reason, *evidence;
    const char *advice[ADVICE_SENTENCES]; /* up to the first NULL */
} doubts[LOG_FINDINGS] = {
    [LOG_JOINED] =
        {"not-captured",
         "Msg3 was submitted and did not pass, but no capture of it could be read.",
         {"A chain that is still open is written by phyctl record --flush.",
          "The quota removes old captures, and phyctl status counts those that were dropped."}},
    [LOG_AMBIGUOUS] =
        {"ambiguous",
         "The join is ambiguous: several chains or several attempts share these slots.",
         {"A candidate's capture can be replayed alone."}},
    [LOG_MISMATCH] =
        {"mismatch",
         "The jobs in these slots went otherwise than the log says, and may be other blocks.",
         {NULL}},
    [LOG_NO_ADAPTER] = {"unmeasured",
                        "There is no capture of this Msg3, and the log has no SINR for it.",
                        {"Run the gNB with phy_level: info under log, or debug."}},
    [LOG_NO_SLOTS] = {"no-slots",
                      "The log doesn't give this Msg3's slots.",
                      {"They are in NR_MAC's messages of level info."}},
    [LOG_CUT_SHORT] = {"cut-short",
                       "No job was found, and the log ends before this attempt does.",
                       {NULL}},
    [LOG_NO_INDEX] = {"no-index",
                      "There is no capture of this Msg3, and no index to say why.",
                      {"Name the daemon's capture folder, which phyctl status shows."}},
    [LOG_NO_CLIENT] =
        {"no-client",
         "No job was found, and the index shows no gNB connected to phyd at that time.",
         {"Check that the gNB loads the plugin and uses this daemon's socket."}},
    [LOG_INDEX_GAP] = {"index-gap",
                       "No job was found, but the index has a gap where this Msg3 may have been.",
                       {"The daemon or its recorder was off, or records were lost.",
                        "If the log has no times, --since can leave an earlier gap out."}},
    [LOG_OUTSIDE_INDEX] =
        {"outside-index",
         "No job was found, and the index doesn't reach this attempt's time.",
         {"The log may be from another boot or host, or older than the index or --since.",
          "If it is only seconds old, run phyctl record --flush."}},
    [LOG_OTHER_BOOT] =
        {"other-boot",
         "No job was found, but the log may be from another boot, with no index at that time.",
         {"The log's times count from a boot: leave the earlier boots out with --since."}},
    [LOG_OTHER_RUN] = {"other-run",
                       "The index has no job for any of this gNB's attempts, not even for a Msg3 "
                       "that it received, so it may be from another run.",
                       {CHECK_FOLDER}},
    [LOG_UNLABELLED_JOBS] =
        {"unlabelled-jobs",
         "The client submitted jobs that name no slot, and any may be this Msg3.",
         {"Replay their captures without --log."}},
};

static void advise_on_candidates(const struct log_case *item, struct log_words *words)
{
    if (item->join->finding == LOG_AMBIGUOUS && item->prach->shares_msg3_slot) {
        add_sentence(words->evidence, "Another attempt has its Msg3 in the same slot, and only an "
                                      "RNTI, which OAI's jobs lack, would tell the two apart.");
        return;
    }
    add_sentence(words->advice, "Narrow the search with --client or --since.");
    if (item->attempt->first.clock == GNB_CLOCK_NONE)
        add_sentence(words->advice, ADD_TIMES);
}

static void tell_doubt(const struct log_case *item, struct log_words *words)
{
    const struct doubt *doubt = &doubts[item->join->finding];
    bool has_no_job = item->join->candidate_count == 0;
    bool shows_skipping =
        has_no_job && item->attempt->stack == GNB_OAI &&
        (item->run->dtx_threshold_db >= LOG_HIGH_DTX_DB || item->prach->retries_early);
    words->reason = doubt->reason;
    if (shows_skipping)
        log_tell_skipped(item, words);
    add_sentence(words->evidence, "%s", doubt->evidence);
    if (!has_no_job && item->join->finding != LOG_JOINED)
        advise_on_candidates(item, words);
    for (size_t i = 0; i < ADVICE_SENTENCES && doubt->advice[i]; i++)
        add_sentence(words->advice, "%s", doubt->advice[i]);
    if (!shows_skipping)
        log_tell_preamble(item, words);
}

static void tell_not_submitted(struct log_words *words)
{
    words->verdict = DIAGNOSIS_NOT_SUBMITTED;
    add_sentence(words->evidence,
                 "The gNB was connected, and phyd got no urgent job in these slots.");
}

/* The log's own outcome stands, whatever is missing beside it. */
static void tell_received(const struct log_case *item, struct log_words *words)
{
    const struct log_join *join = item->join;
    bool is_unseen = join->finding == LOG_NOT_SUBMITTED && !item->outage && !item->run->knows_msg3;
    words->verdict = DIAGNOSIS_DECODES;
    if (item->outage) {
        words->cause = "outage";
        log_tell_outage(item, words);
    } else if (gnb_rule_missed(item->run, item->attempt)) {
        words->cause = "msg3-rule";
        log_tell_rule(item, words);
    } else if (join->finding == LOG_OTHER_RUN) {
        add_sentence(words->evidence, "%s", doubts[LOG_OTHER_RUN].evidence);
        add_sentence(words->advice, CHECK_FOLDER);
        log_advise_on_plugin(item, words->advice);
        words->cause = doubts[LOG_OTHER_RUN].reason;
    } else if (is_unseen) {
        log_advise_on_plugin(item, words->advice);
    }
    if (is_unseen)
        tell_not_submitted(words);
    add_sentence(words->evidence, "The log shows that the gNB received Msg3.");
}

static void tell_failed(const struct log_case *item, struct log_words *words)
{
    const struct log_join *join = item->join;
    bool has_no_job = join->candidate_count == 0;
    if (!isnan(item->attempt->measured[GNB_SINR_DB].high)) {
        log_tell_measured(item, words);
    } else if (gnb_prach_is_false(item->prach) && join->finding != LOG_JOINED) {
        log_tell_false_prach(item, words);
    } else if (item->outage && (join->finding != LOG_AMBIGUOUS || item->outage->fallback_off)) {
        words->verdict = DIAGNOSIS_OUTAGE;
        log_tell_outage(item, words);
        log_tell_preamble(item, words);
        if (!has_no_job && join->candidates[0]->capture)
            add_sentence(words->advice, "The rounds that reached the daemon were captured, and "
                                        "phyctl replay without --log judges them.");
    } else if (has_no_job && item->run->knows_msg3 && join->finding != LOG_CUT_SHORT) {
        log_tell_no_iq(item, words);
    } else if (has_no_job && gnb_rule_missed(item->run, item->attempt)) {
        words->verdict = DIAGNOSIS_NOT_SUBMITTED;
        log_tell_rule(item, words);
        add_sentence(words->evidence, "That explains why there is no capture, and not why Msg3 "
                                      "failed: it is decoded either way.");
        add_sentence(words->advice, "Then replay a new log, whose captures will show the cause.");
        log_tell_skipped(item, words);
        words->cause = "msg3-rule";
    } else if (join->finding == LOG_NOT_SUBMITTED) {
        log_tell_skipped(item, words);
        tell_not_submitted(words);
        log_advise_on_plugin(item, words->advice);
        if (join->is_unanchored)
            add_sentence(words->advice, CHECK_FOLDER);
    } else {
        tell_doubt(item, words);
    }
    bool is_open =
        words->verdict == DIAGNOSIS_NOT_SUBMITTED || words->verdict == DIAGNOSIS_UNDETERMINED;
    if (is_open && item->attempt->outcome == GNB_FAILED_AT_MSG3 && log_iq_advice(item))
        add_sentence(words->advice, "%s", log_iq_advice(item));
}

static void tell_no_msg3(const struct log_case *item, struct log_words *words)
{
    if (gnb_prach_is_false(item->prach)) {
        words->cause = "false-prach";
        log_tell_false_prach(item, words);
        return;
    }
    if (item->attempt->outcome == GNB_NO_MSG2) {
        words->cause = "no-msg2";
        add_sentence(words->evidence, "The response window passed before the gNB could send Msg2.");
        add_sentence(words->advice,
                     "The lines before it say what the scheduler lacked. Check the response window "
                     "(%s), the TDD pattern, and the room for PDCCH.",
                     item->attempt->stack == GNB_OAI ? "ra_ResponseWindow" : "ra_resp_window");
    } else {
        add_sentence(words->evidence, "The log shows nothing after the preamble.");
        add_sentence(words->advice, "Replay a log that goes on, at level info.");
    }
    log_tell_preamble(item, words);
}

static void tell(const struct log_case *item, struct log_words *words)
{
    const struct log_join *join = item->join;
    const struct log_job *last =
        join->finding == LOG_JOINED ? log_chain_last(join->candidates[0]) : NULL;
    if (join->finding == LOG_NO_MSG3) {
        tell_no_msg3(item, words);
    } else if (last && log_job_passed_in_time(last)) {
        words->verdict = DIAGNOSIS_DECODES;
        add_sentence(words->evidence, "The index shows that Msg3 passed.");
    } else if (last && last->indexed.summary.status == PHYD_OK) {
        words->verdict = DIAGNOSIS_LATE;
        add_sentence(words->evidence, "The index shows that Msg3 passed, but after its deadline.");
        log_advise_on_slowness(words->advice);
    } else if (gnb_msg3_was_received(item->attempt)) {
        tell_received(item, words);
    } else {
        tell_failed(item, words);
    }
}

json_t *log_report_of(const struct log_case *item)
{
    struct log_words words = log_words_new();
    tell(item, &words);
    json_t *report = json_pack("{s:s*, s:o, s:o}", "cause", words.cause, "evidence", words.evidence,
                               "advice", words.advice);
    if (item->join->finding != LOG_NO_MSG3)
        json_add(report, "{s:s, s:s, s:s*, s:n}", "result",
                 words.verdict == DIAGNOSIS_DECODES ? "pass" : "fail", "verdict",
                 diagnosis_verdict_name(words.verdict), "reason", words.reason, "payload");
    return report;
}

static void blame_msg4(json_t *report)
{
    json_array_insert_new(
        json_object_get(report, "evidence"), 0,
        json_string("The gNB received Msg3, but logged that contention was not resolved."));
    json_array_insert_new(
        json_object_get(report, "advice"), 0,
        json_string("See in the phone's log whether Msg4 came. If it did, check the PUCCH that "
                    "acknowledges it; if not, the downlink and the gNB's RRC lines."));
}

static bool names(const char *name, enum diagnosis_verdict verdict)
{
    return name && strcmp(name, diagnosis_verdict_name(verdict)) == 0;
}

void log_name_cause(const struct log_case *item, json_t *report)
{
    static const char *const false_kinds[] = {
        [GNB_PRACH_NO_FLOOR] = "no-noise-estimate", [GNB_PRACH_LONE] = "marginal",
        [GNB_PRACH_REPEATED] = "repeated",          [GNB_PRACH_BESIDE_STRONGER] = "leakage",
        [GNB_PRACH_UNDER_MSG3] = "under-msg3",      [GNB_PRACH_NOISE] = "noise",
    };
    enum gnb_outcome outcome = item->attempt->outcome;
    const char *cause = json_string_value(json_object_get(report, "verdict"));
    bool decodes = names(cause, DIAGNOSIS_DECODES);
    bool is_open = !cause || names(cause, DIAGNOSIS_UNDETERMINED);
    if (outcome == GNB_FAILED_AT_MSG4 && (decodes || !json_object_get(report, "file"))) {
        blame_msg4(report);
        cause = "msg4";
    } else if (json_object_get(report, "cause")) {
        cause = json_string_value(json_object_get(report, "cause"));
    } else if (item->outage && names(cause, DIAGNOSIS_LATE)) {
        cause = "outage";
    } else if (outcome == GNB_SUCCEEDED && decodes) {
        cause = "none";
    } else if (outcome == GNB_UNFINISHED && (decodes || is_open)) {
        cause = "unfinished";
    } else if (item->join->iq_count && item->prach->retries_early &&
               names(cause, DIAGNOSIS_NO_SIGNAL)) {
        cause = "rar-not-taken";
    }
    if (names(cause, DIAGNOSIS_FALSE_PRACH))
        json_object_set_new(report, "false_prach",
                            json_string(gnb_prach_is_false(item->prach)
                                            ? false_kinds[item->prach->kind]
                                            : "not-in-iq"));
    json_object_set_new(report, "cause", json_string(cause));
}

/* Notes */

__attribute__((format(printf, 2, 3))) static void note(json_t *notes, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(notes, json_text(text));
}

static void note_witnesses(json_t *notes, const struct gnb_attempt *attempt,
                           const struct log_join *join, uint64_t since_ns)
{
    char from[MOMENT_BYTES], to[MOMENT_BYTES];
    const struct capture_index_presence *first = join->first_witness, *last = join->last_witness;
    if (attempt->first.clock == GNB_CLOCK_NONE)
        note(notes,
             "The log has no times. It is assumed to be from while a gNB was connected: "
             "between %s and %s.",
             moment_text(first->from.wall_ns > since_ns ? first->from.wall_ns : since_ns, from),
             moment_text(last->to.wall_ns, to));
    else if (attempt->first.clock == GNB_CLOCK_MONOTONIC)
        note(notes, "The log's times are assumed to count from the boot at %s.",
             moment_text(log_boot_ns(first->from), from));
    else if (attempt->first.clock == GNB_CLOCK_DAY)
        note(notes,
             "The log gives no date. It is assumed to be from a day on which a gNB was connected, "
             "as one was from %s.",
             moment_text(last->from.wall_ns, from));
    if (!join->client)
        note(notes, "The gNB is assumed to be one of this daemon's clients, such as '%s'.",
             last->client.name);
}

/* A capture's own report doesn't know of these. */
static void note_plugin(json_t *notes, const struct log_case *item)
{
    struct log_words words = log_words_new();
    if (item->outage)
        log_tell_outage(item, &words);
    else if (item->join->iq_count == 0 && gnb_rule_missed(item->run, item->attempt))
        log_tell_rule(item, &words);
    json_array_append(notes, json_array_get(words.evidence, 0));
    json_array_append(notes, json_array_get(words.advice, 0));
    json_decref(words.evidence);
    json_decref(words.advice);
}

json_t *log_notes_of(const struct log_case *item, uint64_t since_ns)
{
    const struct gnb_attempt *attempt = item->attempt;
    const struct log_join *join = item->join;
    json_t *notes = json_array();
    if (item->run->may_be_mixed)
        note(notes,
             "Another gNB started earlier in this log, and nothing labels its lines. If both "
             "were running, this attempt may be that one's.");
    if (join->iq_count > 0) {
        note_plugin(notes, item);
        return notes;
    }
    if (join->finding == LOG_NOT_SUBMITTED)
        note_witnesses(notes, attempt, join, since_ns);
    if (join->finding == LOG_NO_CLIENT && join->client)
        note(notes, "Only the client '%s' was looked for.", join->client);
    if (join->finding != LOG_JOINED)
        return notes;

    if (attempt->first.clock == GNB_CLOCK_NONE && !join->by_rnti)
        note(notes,
             "The log has no times, so the join rests on frames, slots and the order of attempts.");
    if (join->contradicts_log)
        note(notes, "phyd's last result is not the one that the log shows.");
    if (log_case_capture(item))
        note_plugin(notes, item);
    return notes;
}
