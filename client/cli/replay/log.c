#include "client/cli/replay/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/replay/daemon.h"
#include "client/cli/replay/log_air.h"
#include "client/cli/replay/log_conclusion.h"
#include "client/cli/replay/log_lost.h"
#include "client/cli/replay/log_report.h"
#include "client/cli/replay/log_words.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/verdict_count.h"
#include "client/cli/report.h"

/* A failing cell's log has thousands of like attempts. */
enum {
    TOLD_ALIKE = 3,   /* of each cause in a cell; one more capture shows its verdict and payload */
    BRIEF_LINES = 30, /* for the others, in all */
};

/* How long before or after a cell's attempts a fault may still bear on them. */
#define NEAR_NS (60 * NS_PER_SECOND)

struct cell {
    struct log_tally tally;
    size_t first_attempt, last_attempt;
};

struct listing {
    const struct replay_log_request *request;
    const struct gnb_log *log;
    struct log_evidence evidence;
    struct cell *cells;
    struct verdict_count verdicts;
    size_t attempts, before_msg3, too_early, elsewhere, brief;
    bool is_after_brief; /* the latest line is an attempt's only one */
    json_t *said;        /* sentences that were printed, as its keys */
};

static int read_log(const char *path, const char *name, struct gnb_log *log)
{
    bool is_input = strcmp(path, "-") == 0;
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
    return STATUS_OK;
}

static int refuse_idle_log(const char *name, const struct gnb_log *log)
{
    if (log->stack_lines[GNB_OCUDU] > log->stack_lines[GNB_OAI])
        return bad_input("%s shows no random-access attempt: none of its %" PRIu64 " lines from "
                         "OCUDU or srsRAN has a 'prach(' event, or a PUSCH after a PRACH (no "
                         "preamble was heard, or mac_level and phy_level are below info)",
                         name, log->stack_lines[GNB_OCUDU]);
    if (log->stack_lines[GNB_OAI] > 0)
        return bad_input("%s shows no random-access attempt: none of its %" PRIu64 " lines from "
                         "OAI says 'initiating RA procedure', 'Activating RA process' or "
                         "'Activating Msg2 generation', or schedules a Msg3 (no preamble was "
                         "heard, or the log level is below info)",
                         name, log->stack_lines[GNB_OAI]);
    return bad_input("%s is not the log of an OAI gNB, or of OCUDU or srsRAN: none of its %" PRIu64
                     " lines has [NR_MAC] or [SCHED] (give OCUDU's log file, not its console; pipe "
                     "a compressed log into --log -)",
                     name, log->lines);
}

/* A fault in the downlink keeps phones from ever trying. */
static void point_to_captures(const struct replay_log_request *request)
{
    struct log_evidence evidence = {.client = request->client, .since_ns = request->since_ns};
    replay_daemon_flush(request->inputs, request->input_count);
    log_evidence_read(&evidence, request->inputs, request->input_count);
    const char *inputs = request->input_count == 1 ? request->inputs[0] : "on them, without --log";
    if (evidence.fault_count > 0)
        complain("the daemon recorded an accelerator fault in %zu capture%s, which may be why: run "
                 "phyctl replay %s",
                 evidence.fault_count, plural(evidence.fault_count), inputs);
    else if (evidence.path_count > 0)
        complain("%zu capture%s may still tell something: run phyctl replay %s",
                 evidence.path_count, plural(evidence.path_count), inputs);
    log_evidence_free(&evidence);
}

/* One attempt */

/* The chains' captures as one case; NULL if none can be read. */
static struct replay_case *replay_chains(struct listing *listing,
                                         const struct log_chain *const *chains, size_t count,
                                         const struct replay_witness *witness)
{
    struct replay_case *whole = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = chains[i]->capture;
        char error[CAPTURE_ERROR_BYTES];
        struct replay_case *item = replay_case_of_capture(path, error);
        for (size_t n = 0; n < listing->evidence.fault_count; n++)
            listing->evidence.faults[n].is_told |= listing->evidence.faults[n].capture == path;
        if (!item) {
            complain("%s %s", path, error);
            listing->evidence.refused++;
            continue;
        }
        /* The daemon may have written it since its folder was listed. */
        output_add_input(path);
        if (whole)
            replay_case_append(whole, item);
        else
            whole = item;
    }
    if (whole) {
        whole->witness = *witness;
        listing->request->judge(listing->request->context, whole);
    }
    return whole;
}

/* The case that gives the verdict, or NULL. Beside IQ, the live job may be several chains with the
 * attempt's RNTI, since it lacks the rounds that the gNB took for DTX. */
static struct replay_case *replay_attempt(struct listing *listing, const struct log_case *item,
                                          const struct replay_witness *witness)
{
    const struct log_join *join = item->join;
    struct replay_case *lost =
        log_iq_counts(item) ? replay_chains(listing, join->iq, join->iq_count, witness) : NULL;
    if (!lost)
        return log_case_capture(item) ? replay_chains(listing, join->candidates, 1, witness) : NULL;
    size_t count = join->finding == LOG_JOINED || join->by_rnti ? log_join_listed(join) : 0;
    for (size_t i = 0; i < count; i++) {
        struct replay_case *live = join->candidates[i]->capture
                                       ? replay_chains(listing, &join->candidates[i], 1, witness)
                                       : NULL;
        if (live && log_live_wins(live, lost)) {
            replay_case_free(lost);
            return live;
        }
        replay_case_free(live);
    }
    return lost;
}

static void count_verdict(struct listing *listing, const json_t *report)
{
    const char *name = json_string_value(json_object_get(report, "verdict"));
    listing->before_msg3 += !name;
    for (unsigned verdict = 0; name && verdict < DIAGNOSIS_VERDICTS; verdict++)
        listing->verdicts.of[verdict] += strcmp(name, diagnosis_verdict_name(verdict)) == 0;
}

static void end_brief_lines(struct listing *listing)
{
    if (listing->is_after_brief)
        putchar('\n');
    listing->is_after_brief = false;
}

/* Only a stamp with a date, or since boot, can rule it out. */
static bool is_near(struct capture_time time, struct gnb_time from, struct gnb_time to)
{
    uint64_t ns = log_time_on(from.clock, time);
    return from.clock == GNB_CLOCK_NONE || from.clock == GNB_CLOCK_DAY || from.clock != to.clock ||
           from.ns > to.ns || (ns + NEAR_NS >= from.ns && ns <= to.ns + NEAR_NS);
}

/* Once all of the cell's attempts have been told. */
static void tally_faults(const struct listing *listing, struct cell *cell)
{
    const struct gnb_attempt *first = &listing->log->attempts[cell->first_attempt];
    const struct gnb_attempt *last = &listing->log->attempts[cell->last_attempt];
    const struct gnb_run *run = &listing->log->runs[last->run];
    for (size_t i = 0; last->stack == GNB_OAI && i < listing->evidence.fault_count; i++) {
        const struct log_fault *fault = &listing->evidence.faults[i];
        if (!fault->is_told &&
            (!run->client || run->may_be_mixed || strcmp(run->client, fault->client) == 0))
            log_tally_add_fault(&cell->tally, fault->time.wall_ns,
                                is_near(fault->time, first->first, last->last));
    }
}

static void print_json_of(const struct listing *listing, const struct log_case *item, json_t *notes,
                          json_t *report)
{
    const struct cell *cell = &listing->cells[item->attempt->cell];
    json_t *object = log_attempt_json(item, notes);
    json_object_update(object, report);
    if (item->attempt == &listing->log->attempts[cell->last_attempt])
        json_object_set_new(object, "conclusion", log_conclusion_of(&cell->tally));
    print_json(object);
}

static void list_attempt(struct listing *listing, const struct log_case *item)
{
    struct cell *cell = &listing->cells[item->attempt->cell];
    json_t *notes = log_notes_of(item, listing->request->since_ns);
    struct replay_witness witness = log_witness_of(item);
    struct replay_case *replayed = replay_attempt(listing, item, &witness);
    if (replayed)
        listing->request->take(listing->request->context, replayed);
    json_t *report = replayed ? replay_json(replayed) : log_report_of(item);
    log_name_cause(item, report);
    count_verdict(listing, report);
    size_t alike = log_tally_add(&cell->tally, item, report);
    if (item->attempt == &listing->log->attempts[cell->last_attempt])
        tally_faults(listing, cell);

    if (common_options.json) {
        print_json_of(listing, item, notes, report);
    } else if (alike <= (replayed ? TOLD_ALIKE + 1 : TOLD_ALIKE)) {
        end_brief_lines(listing);
        log_print_attempt(item, notes, listing->said);
        if (replayed)
            (alike <= TOLD_ALIKE ? replay_print : replay_print_briefly)(replayed);
        else
            log_print_report(report, listing->said);
        putchar('\n');
    } else if (++listing->brief <= BRIEF_LINES) {
        log_print_briefly(item, report);
        listing->is_after_brief = true;
    }
    replay_case_free(replayed);
    json_decref(witness.evidence);
    json_decref(witness.advice);
    json_decref(report);
    json_decref(notes);
}

/* All of them */

static enum log_gate gate_shown_by(const struct gnb_run *run, const struct gnb_attempt *attempt,
                                   const struct gnb_prach *prach, const struct log_join *join)
{
    bool is_joined = join->finding == LOG_JOINED;
    /* Of several chains in its slots, one may be a real phone's. */
    if (gnb_prach_is_noise(prach) &&
        (is_joined ? join->rounds_found == attempt->rounds
                   : join->finding == LOG_AMBIGUOUS && join->candidate_count > 1))
        return LOG_GATE_PASSES_NOISE;
    if (attempt->outage != GNB_ABSENT || attempt->outcome == GNB_UNFINISHED || run->had_refusal ||
        gnb_rule_missed(run, attempt))
        return LOG_GATE_UNKNOWN;
    /* A capture alone may lack rounds that the index has. */
    bool lacks_rounds =
        is_joined ? join->candidates[0]->daemon_run && join->rounds_found < attempt->rounds
                  : join->finding == LOG_NOT_SUBMITTED && !gnb_msg3_was_received(attempt);
    return lacks_rounds ? LOG_GATE_STOPS : LOG_GATE_UNKNOWN;
}

/* A new array with one for each run. */
static enum log_gate *find_gates(const struct gnb_log *log, const struct gnb_prach *prachs,
                                 const struct log_join *joins)
{
    enum log_gate *gates = allocate(log->run_count, sizeof *gates);
    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct gnb_attempt *attempt = &log->attempts[i];
        enum log_gate gate =
            gate_shown_by(&log->runs[attempt->run], attempt, &prachs[i], &joins[i]);
        if (gate > gates[attempt->run])
            gates[attempt->run] = gate;
    }
    return gates;
}

static bool is_too_early(const struct listing *listing, const struct gnb_attempt *attempt)
{
    return attempt->last.clock == GNB_CLOCK_WALL && attempt->last.ns < listing->request->since_ns;
}

/* Where the log names several clients, --client picks one's attempts. */
static void keep_only_client(struct listing *listing, struct gnb_log *log, const char *client)
{
    size_t kept = 0;
    bool is_named = false;
    for (size_t i = 0; client && i < log->attempt_count; i++) {
        const char *name = log->runs[log->attempts[i].run].client;
        is_named |= name && strcmp(name, client) == 0;
    }
    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct gnb_run *run = &log->runs[log->attempts[i].run];
        if (!is_named || !run->client || run->may_be_mixed || strcmp(run->client, client) == 0)
            log->attempts[kept++] = log->attempts[i];
    }
    listing->elsewhere = log->attempt_count - kept;
    log->attempt_count = kept;
}

static void list_attempts(struct listing *listing)
{
    const struct gnb_log *log = listing->log;
    struct log_join *joins = log_join_all(log, &listing->evidence);
    struct gnb_prach *prachs = gnb_prach_judge_all(log);
    enum log_gate *gates = find_gates(log, prachs, joins);
    for (size_t i = 0; i < log->attempt_count; i++)
        if (!is_too_early(listing, &log->attempts[i]))
            listing->cells[log->attempts[i].cell].last_attempt = i;

    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct gnb_attempt *attempt = &log->attempts[i];
        if (is_too_early(listing, attempt)) {
            listing->too_early++;
            continue;
        }
        if (listing->cells[attempt->cell].tally.attempts == 0)
            listing->cells[attempt->cell].first_attempt = i;
        struct log_case item = {
            .number = ++listing->attempts,
            .attempt = attempt,
            .run = &log->runs[attempt->run],
            .outage = attempt->outage == GNB_ABSENT ? NULL : &log->outages[attempt->outage],
            .prach = &prachs[i],
            .join = &joins[i],
            .cell = log->cells[attempt->cell],
            .has_siblings = log->cell_count > 1,
            .gate = gates[attempt->run],
        };
        list_attempt(listing, &item);
    }
    free(gates);
    free(prachs);
    free(joins);
}

static void print_summary(struct listing *listing)
{
    if (listing->brief > BRIEF_LINES)
        printf("%zu more like these are not shown; --json has them all.\n",
               listing->brief - BRIEF_LINES);
    end_brief_lines(listing);
    printf("%zu attempt%s", listing->attempts, plural(listing->attempts));
    if (listing->before_msg3 > 0)
        printf(", of which %zu did not reach Msg3", listing->before_msg3);
    if (listing->too_early > 0)
        printf(" (%zu more before --since)", listing->too_early);
    if (listing->elsewhere > 0)
        printf(" (%zu more of other clients)", listing->elsewhere);
    putchar('\n');
    verdict_count_print(&listing->verdicts);

    const struct gnb_log *log = listing->log;
    for (size_t i = 0; i < log->cell_count; i++) {
        if (listing->cells[i].tally.attempts == 0)
            continue;
        json_t *conclusion = log_conclusion_of(&listing->cells[i].tally);
        log_print_conclusion(conclusion, log->cell_count > 1 ? log->cells[i] : "");
        json_decref(conclusion);
    }
}

/* A stray false detection in a cell that works is no failure. */
static int status_of(const struct listing *listing)
{
    if (listing->attempts == 0)
        return bad_input("all of the log's attempts are before --since");
    if (listing->evidence.refused > 0)
        return STATUS_BAD_INPUT;
    bool all_work = true;
    for (size_t i = 0; i < listing->log->cell_count; i++) {
        const struct log_tally *tally = &listing->cells[i].tally;
        if (tally->has_near_fault)
            return STATUS_FAILED;
        all_work &= tally->attempts == 0 || log_tally_shows_working_cell(tally);
    }
    const unsigned *count = listing->verdicts.of;
    unsigned fine = count[DIAGNOSIS_DECODES] + (all_work ? count[DIAGNOSIS_FALSE_PRACH] : 0);
    return fine == verdict_count_total(&listing->verdicts) ? STATUS_OK : STATUS_FAILED;
}

static int report_on(const struct replay_log_request *request, struct gnb_log *log)
{
    struct listing listing = {
        .request = request,
        .log = log,
        .evidence = {.client = request->client, .since_ns = request->since_ns},
        .cells = allocate(log->cell_count, sizeof *listing.cells),
        .said = json_object(),
    };
    keep_only_client(&listing, log, request->client);
    /* Only now, so that the evidence is newer than the last line of a log that is still growing. */
    replay_daemon_flush(request->inputs, request->input_count);
    log_evidence_read(&listing.evidence, request->inputs, request->input_count);
    list_attempts(&listing);
    if (!common_options.json)
        print_summary(&listing);

    int status = status_of(&listing);
    for (size_t i = 0; i < log->cell_count; i++)
        log_tally_free(&listing.cells[i].tally);
    free(listing.cells);
    json_decref(listing.said);
    log_evidence_free(&listing.evidence);
    return status;
}

int replay_log(const struct replay_log_request *request)
{
    struct gnb_log log = {0};
    const char *name = strcmp(request->path, "-") == 0 ? "standard input" : request->path;
    int status = read_log(request->path, name, &log);
    if (status == STATUS_OK && log.attempt_count > 0) {
        status = report_on(request, &log);
    } else if (status == STATUS_OK) {
        status = refuse_idle_log(name, &log);
        if (log.stack_lines[GNB_OAI] > 0)
            point_to_captures(request);
    }
    gnb_log_free(&log);
    return status;
}
