#include "client/cli/replay/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/moment.h"
#include "client/cli/options.h"
#include "client/cli/replay/daemon.h"
#include "client/cli/replay/log_words.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/verdict_count.h"
#include "client/cli/report.h"
#include "proto/clock.h"

struct listing {
    const struct replay_log_request *request;
    struct log_evidence evidence;
    struct verdict_count verdicts;
    size_t attempts, before_msg3, too_early;
    json_t *said; /* advice and notes that were printed, as its keys */
};

static int read_log(const char *path, struct gnb_log *log)
{
    bool is_input = strcmp(path, "-") == 0;
    const char *name = is_input ? "standard input" : path;
    FILE *stream = is_input ? stdin : fopen(path, "rb");
    if (!stream)
        return bad_input("can't open %s: %s", name, strerror(errno));
    int error = gnb_log_read(stream, log) ? 0 : errno;
    if (!is_input)
        fclose(stream);

    if (error)
        return bad_input("can't read %s: %s", name, strerror(error));
    if (log->lines == 0)
        return bad_input("%s is empty: give --log what the gNB wrote to its standard output", name);
    if (log->mac_lines == 0)
        return bad_input("%s is not the log of an OAI gNB: none of its %" PRIu64 " lines has "
                         "[NR_MAC] (pipe a compressed log into --log -)",
                         name, log->lines);
    if (log->attempt_count == 0)
        return bad_input("%s shows no random-access attempt: none of its %" PRIu64 " [NR_MAC] "
                         "lines says 'initiating RA procedure' or 'Activating Msg2 generation', or "
                         "schedules a Msg3 (no preamble was heard, or the log level is below info)",
                         name, log->mac_lines);
    return STATUS_OK;
}

/* JSON */

static json_t *seconds(uint64_t ns)
{
    return json_real((double)ns / NS_PER_SECOND);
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

static size_t listed_count(const struct log_join *join)
{
    return join->candidate_count < LOG_JOIN_LISTED ? join->candidate_count : LOG_JOIN_LISTED;
}

static const char *join_name(const struct log_join *join)
{
    if (join->finding == LOG_JOINED)
        return join->candidates[0]->capture ? "capture" : "index";
    return join->finding == LOG_AMBIGUOUS ? "ambiguous" : "none";
}

static json_t *attempt_json(size_t number, const struct gnb_attempt *attempt,
                            const struct log_join *join, json_t *notes)
{
    json_t *slots = json_array(), *candidates = json_array();
    for (unsigned i = 0; i < attempt->rounds; i++)
        json_array_append_new(slots, slot_json(attempt->msg3[i].frame, attempt->msg3[i].slot));
    for (size_t i = 0; i < listed_count(join); i++)
        json_array_append_new(candidates, chain_json(join->candidates[i]));

    json_t *object = json_pack("{s:I, s:I, s:o, s:s, s:o, s:s, s:o, s:I, s:O, s:n}", "attempt",
                               (json_int_t)number, "line", (json_int_t)attempt->line, "rnti",
                               attempt->rnti ? json_integer(attempt->rnti) : json_null(), "outcome",
                               gnb_outcome_name(attempt->outcome), "msg3_slots", slots, "join",
                               join_name(join), "candidates", candidates, "candidate_count",
                               (json_int_t)join->candidate_count, "log_notes", notes, "verdict");
    char time[MOMENT_BYTES];
    if (attempt->first.clock == GNB_CLOCK_MONOTONIC)
        json_object_set_new(object, "log_uptime_s", seconds(attempt->first.ns));
    if (attempt->first.clock == GNB_CLOCK_WALL)
        json_object_set_new(object, "log_time", json_string(moment_text(attempt->first.ns, time)));
    return object;
}

/* In the form of a capture's. */
static json_t *verdict_json(struct log_verdict verdict)
{
    json_t *advice = json_array();
    for (size_t i = 0; i < LOG_ADVICE_SENTENCES && verdict.advice[i]; i++)
        json_array_append_new(advice, json_string(verdict.advice[i]));
    return json_pack("{s:s, s:s, s:s*, s:n, s:[s], s:o}", "result",
                     verdict.verdict == DIAGNOSIS_DECODES ? "pass" : "fail", "verdict",
                     diagnosis_verdict_name(verdict.verdict), "reason", verdict.reason, "payload",
                     "evidence", verdict.evidence, "advice", advice);
}

/* Text, in the columns of a capture's report */

#define LABEL "  %-11s"

static void print_attempt(size_t number, const struct gnb_attempt *attempt)
{
    static const char *const outcomes[] = {
        [GNB_UNFINISHED] = "unfinished",
        [GNB_SUCCEEDED] = "succeeded",
        [GNB_NO_MSG2] = "never got a Msg2",
        [GNB_FAILED_AT_MSG3] = "failed at Msg3",
        [GNB_FAILED_AT_MSG4] = "failed after Msg3 was received",
    };
    char time[MOMENT_BYTES];
    printf("Attempt %zu, line %" PRIu64, number, attempt->line);
    if (attempt->first.clock == GNB_CLOCK_MONOTONIC)
        printf(", at %.6f", (double)attempt->first.ns / NS_PER_SECOND);
    if (attempt->first.clock == GNB_CLOCK_WALL)
        printf(", at %s", moment_text(attempt->first.ns, time));
    if (attempt->rnti)
        printf(": TC-RNTI 0x%04x, %s\n", attempt->rnti, outcomes[attempt->outcome]);
    else
        printf(": TC-RNTI unknown, %s\n", outcomes[attempt->outcome]);

    if (attempt->rounds > 0)
        printf(LABEL, "Msg3 slots");
    for (unsigned i = 0; i < attempt->rounds; i++)
        printf("%u.%u%s", attempt->msg3[i].frame, attempt->msg3[i].slot,
               i + 1 < attempt->rounds ? ", " : "\n");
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

static void print_join(const struct gnb_attempt *attempt, const struct log_join *join)
{
    bool joined = join->finding == LOG_JOINED;
    for (size_t i = 0; i < listed_count(join); i++) {
        print_chain(joined ? "joined to" : "candidate", join->candidates[i]);
        if (!joined && join->candidates[i]->capture) {
            printf(LABEL, "");
            print_text(join->candidates[i]->capture);
            putchar('\n');
        }
    }
    if (join->candidate_count > listed_count(join))
        printf(LABEL "and %zu more\n", "", join->candidate_count - listed_count(join));
    if (joined && join->rounds_found < attempt->rounds)
        printf(LABEL "Only %u of the %u rounds were found; OAI skips those below "
                     "pusch_dtx_threshold.\n",
               "", join->rounds_found, attempt->rounds);
}

/* A log of a failing cell has hundreds of like attempts, so these are said under the first. */
static void print_once(struct listing *listing, const char *label, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        const char *text = json_string_value(json_array_get(sentences, i));
        if (json_object_get(listing->said, text))
            continue;
        json_object_set_new(listing->said, text, json_true());
        replay_print_sentence(label, text);
        label = "";
    }
}

static void print_summary(const struct listing *listing)
{
    printf("%zu attempt%s", listing->attempts, plural(listing->attempts));
    if (listing->before_msg3 > 0)
        printf(", of which %zu did not reach Msg3", listing->before_msg3);
    if (listing->too_early > 0)
        printf(" (%zu more before --since)", listing->too_early);
    putchar('\n');
    verdict_count_print(&listing->verdicts);
}

/* Verdicts */

/* A new object with "verdict", after printing that unless --json is given. */
static json_t *judge(struct listing *listing, const struct gnb_attempt *attempt,
                     const struct log_join *join)
{
    const struct replay_log_request *request = listing->request;
    if (join->finding == LOG_JOINED && join->candidates[0]->capture) {
        json_t *report = request->replay_capture(request->context, join->candidates[0]->capture,
                                                 &(struct replay_witness){.rnti = attempt->rnti});
        if (report)
            return report;
        listing->evidence.refused++;
    }
    struct log_verdict verdict = log_verdict_of(attempt, join);
    json_t *report = verdict_json(verdict);
    if (!common_options.json) {
        printf(LABEL "%s\n", "VERDICT", diagnosis_verdict_name(verdict.verdict));
        replay_print_sentence("evidence", verdict.evidence);
        print_once(listing, "next", json_object_get(report, "advice"));
    }
    return report;
}

static void count_verdict(struct listing *listing, const json_t *report)
{
    const char *name = json_string_value(json_object_get(report, "verdict"));
    for (unsigned verdict = 0; name && verdict < DIAGNOSIS_VERDICTS; verdict++)
        listing->verdicts.of[verdict] += strcmp(name, diagnosis_verdict_name(verdict)) == 0;
}

static void list_attempt(struct listing *listing, const struct gnb_attempt *attempt,
                         const struct log_join *join)
{
    size_t number = ++listing->attempts;
    json_t *notes = log_notes_of(attempt, join, &listing->evidence);
    if (!common_options.json) {
        print_attempt(number, attempt);
        print_join(attempt, join);
        print_once(listing, "note", notes);
    }

    json_t *report = join->finding == LOG_NO_MSG3 ? json_object() : judge(listing, attempt, join);
    listing->before_msg3 += join->finding == LOG_NO_MSG3;
    count_verdict(listing, report);

    if (common_options.json) {
        json_t *object = attempt_json(number, attempt, join, notes);
        json_object_update(object, report);
        print_json(object);
    } else {
        putchar('\n');
    }
    json_decref(report);
    json_decref(notes);
}

static int list_attempts(const struct replay_log_request *request, const struct gnb_log *log)
{
    struct listing listing = {
        .request = request,
        .evidence = {.client = request->client, .since_ns = request->since_ns},
        .said = json_object(),
    };
    /* Only now, so that the evidence is newer than the last line of a log that is still growing. */
    replay_daemon_flush(request->inputs, request->input_count);
    log_evidence_read(&listing.evidence, request->inputs, request->input_count);
    struct log_join *joins = log_join_all(log, &listing.evidence);
    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct gnb_attempt *attempt = &log->attempts[i];
        if (attempt->last.clock == GNB_CLOCK_WALL && attempt->last.ns < request->since_ns)
            listing.too_early++;
        else
            list_attempt(&listing, attempt, &joins[i]);
    }
    if (!common_options.json)
        print_summary(&listing);

    free(joins);
    json_decref(listing.said);
    log_evidence_free(&listing.evidence);
    if (listing.attempts == 0)
        return bad_input("all of the log's attempts are before --since");
    if (listing.evidence.refused > 0)
        return STATUS_BAD_INPUT;
    bool all_decode =
        listing.verdicts.of[DIAGNOSIS_DECODES] == verdict_count_total(&listing.verdicts);
    return all_decode ? STATUS_OK : STATUS_FAILED;
}

int replay_log(const struct replay_log_request *request)
{
    struct gnb_log log = {0};
    int status = read_log(request->path, &log);
    if (status == STATUS_OK)
        status = list_attempts(request, &log);
    gnb_log_free(&log);
    return status;
}
