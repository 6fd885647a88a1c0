/* Gives each of a log's events to the process that wrote it, and keeps what is known of that. */
#include "client/cli/gnb_log/gnb_log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/gnb_log/cells.h"
#include "client/cli/gnb_log/follow.h"
#include "client/cli/gnb_log/lines.h"
#include "client/cli/gnb_log/prefix.h"
#include "client/cli/report.h"

enum {
    MAX_SOURCES = 256, /* at once; the one that has been silent longest makes way */
    OCUDU_ROUNDS = 5,  /* at its default max_msg3_harq_retx */
};

/* Threads' stamps are never this far out of order. */
#define REBOOT_STEP_NS (10 * NS_PER_SECOND)

/* The lines that have one label, and the process that writes them now. */
struct source {
    size_t run;
    struct gnb_follower *follower;
    struct gnb_time time; /* the latest */
    size_t first_attempt; /* none before this is the run's */
    bool has_access, has_command_line;
    const char *living_client; /* the latest that the plugin named, until it logs its end */
    int outage;                /* that lasts */
    int ended_outage;          /* whose start is to be worked out from the next time */
};

struct reader {
    struct gnb_log *log;
    struct source sources[MAX_SOURCES];
    unsigned source_count;

    /* The message at hand */
    const char *line, *first_tag; /* what stands before the tag labels the whole line */
    const char *prefix, *tag;
    const struct gnb_dialect *dialect;
};

static const char *keep_text(struct gnb_log *log, const char *text, size_t bytes)
{
    log->texts = grow_array(log->texts, log->text_count, sizeof *log->texts);
    return log->texts[log->text_count++] = memcpy(allocate(bytes + 1, 1), text, bytes);
}

/* Runs */

static struct gnb_run *run_of(const struct reader *reader, const struct source *source)
{
    return &reader->log->runs[source->run];
}

static struct gnb_run *start_run(struct reader *reader, struct source *source, const char *name,
                                 unsigned pid)
{
    struct gnb_log *log = reader->log;
    log->runs = grow_array(log->runs, log->run_count, sizeof *log->runs);
    log->runs[log->run_count] = (struct gnb_run){.source = name,
                                                 .pid = pid,
                                                 .rule_prbs = GNB_ABSENT,
                                                 .dtx_threshold_db = NAN,
                                                 .first_line = log->lines,
                                                 .last_line = log->lines};
    free(source->follower);
    *source = (struct source){.run = log->run_count,
                              .follower = gnb_follower_new(log, log->run_count),
                              .first_attempt = log->attempt_count,
                              .outage = GNB_ABSENT,
                              .ended_outage = GNB_ABSENT};
    return &log->runs[log->run_count++];
}

static struct gnb_run *restart(struct reader *reader, struct source *source)
{
    const struct gnb_run *former = run_of(reader, source);
    const char *living_client = source->living_client;
    struct gnb_run *run = start_run(reader, source, former->source, former->pid);
    source->living_client = living_client;
    return run;
}

static struct source *source_of_line(struct reader *reader)
{
    struct gnb_writer writer = gnb_log_writer(reader->line, reader->first_tag);
    struct source *stalest = reader->sources;
    for (unsigned i = 0; i < reader->source_count; i++) {
        const struct gnb_run *run = run_of(reader, &reader->sources[i]);
        if (run->pid == writer.pid && strcmp(run->source, writer.name) == 0)
            return &reader->sources[i];
        if (run->last_line < run_of(reader, stalest)->last_line)
            stalest = &reader->sources[i];
    }
    struct source *source =
        reader->source_count < MAX_SOURCES ? &reader->sources[reader->source_count++] : stalest;
    start_run(reader, source, keep_text(reader->log, writer.name, strlen(writer.name)), writer.pid);
    return source;
}

static void take_plugin_start(struct reader *reader, struct source *source,
                              const struct gnb_event *event)
{
    const char *client = keep_text(reader->log, event->name, event->name_bytes);
    struct gnb_run *run = run_of(reader, source);
    bool may_be_mixed = source->living_client && (strcmp(source->living_client, client) != 0 ||
                                                  (run->client && !source->has_access));
    if (run->client || source->has_access)
        run = restart(reader, source);
    run->may_be_mixed = may_be_mixed;
    run->client = source->living_client = client;
}

/* OAI prints it first, but into a buffer, so it may come at any time after the plugin's start. */
static void take_command_line(struct reader *reader, struct source *source, double threshold_db)
{
    struct gnb_run *run = run_of(reader, source);
    if (source->has_command_line || (source->has_access && !run->client)) {
        bool may_be_mixed = run->may_be_mixed && !source->has_access;
        if (!may_be_mixed)
            run = restart(reader, source);
        else if (threshold_db != run->dtx_threshold_db)
            threshold_db = NAN;
    }
    source->has_command_line = true;
    run->dtx_threshold_db = threshold_db;
}

/* Outages */

static struct gnb_outage *begin_outage(struct reader *reader, struct source *source)
{
    struct gnb_log *log = reader->log;
    log->outages = grow_array(log->outages, log->outage_count, sizeof *log->outages);
    log->outages[log->outage_count] =
        (struct gnb_outage){.line = log->lines, .timeout_us = NAN, .seconds = NAN};
    run_of(reader, source)->had_outage = true;
    source->outage = (int)log->outage_count;
    gnb_follow_outage(source->follower, source->outage);
    return &log->outages[log->outage_count++];
}

/* A daemon that is killed often misses a timeout first. */
static void take_departure(struct reader *reader, struct source *source,
                           const struct gnb_event *event, enum gnb_outage_kind kind)
{
    struct gnb_outage *outage = source->outage == GNB_ABSENT
                                    ? begin_outage(reader, source)
                                    : &reader->log->outages[source->outage];
    outage->kind = kind;
    outage->fallback_off = event->flagged;
    outage->timeout_us = event->value;
}

/* Gives the outage to the run's attempts that have none and ended at or after a time. */
static void backdate(struct reader *reader, struct source *source, int outage, uint64_t from_ns)
{
    for (size_t i = reader->log->attempt_count; i-- > source->first_attempt;) {
        struct gnb_attempt *attempt = &reader->log->attempts[i];
        if (attempt->run != source->run || attempt->line > reader->log->outages[outage].line)
            continue;
        if (attempt->last.ns < from_ns && attempt->outcome != GNB_NO_MSG2)
            break;
        if (attempt->outage == GNB_ABSENT)
            attempt->outage = outage;
    }
}

static void take_return(struct reader *reader, struct source *source, const struct gnb_event *event)
{
    const struct gnb_run *run = run_of(reader, source);
    if (source->outage == GNB_ABSENT) {
        /* Only a log that lacks the plugin's start can lack the daemon's departure. */
        bool began_within = !run->client && !run->had_outage;
        begin_outage(reader, source);
        if (began_within)
            backdate(reader, source, source->outage, 0);
    }
    struct gnb_outage *outage = &reader->log->outages[source->outage];
    outage->seconds = fabs(event->value);
    if (event->flagged)
        outage->kind = GNB_OUTAGE_SLOW;
    source->ended_outage = source->outage;
    source->outage = GNB_ABSENT;
    gnb_follow_outage(source->follower, GNB_ABSENT);
}

/* The plugin logs from a thread of low priority, so a departure's line may be late. But the outage
 * was over by the first stamp after its end, and so began at least its length before that. */
static void date_ended_outage(struct reader *reader, struct source *source)
{
    double length_ns = reader->log->outages[source->ended_outage].seconds * NS_PER_SECOND;
    if (length_ns < (double)source->time.ns)
        backdate(reader, source, source->ended_outage, source->time.ns - (uint64_t)length_ns);
    source->ended_outage = GNB_ABSENT;
}

/* Events */

static void take_time(struct reader *reader, struct source *source)
{
    struct gnb_time time = gnb_log_time(reader->prefix, reader->tag, reader->dialect->stack);
    struct gnb_time latest = source->time;
    if (time.clock == GNB_CLOCK_DAY && latest.clock == GNB_CLOCK_DAY && latest.ns > time.ns)
        time.ns += (latest.ns - time.ns + GNB_DAY_NS / 2) / GNB_DAY_NS * GNB_DAY_NS;
    if (time.clock == GNB_CLOCK_MONOTONIC && latest.clock == GNB_CLOCK_MONOTONIC &&
        time.ns + REBOOT_STEP_NS < latest.ns) {
        const char *client = run_of(reader, source)->client;
        restart(reader, source)->client = client;
    }
    source->time = time;
    if (source->ended_outage != GNB_ABSENT && time.clock != GNB_CLOCK_NONE && !time.collected)
        date_ended_outage(reader, source);
}

static void take_event(void *context, const struct gnb_event *event)
{
    struct reader *reader = context;
    struct source *source = source_of_line(reader);
    struct gnb_run *run = run_of(reader, source);
    switch (event->type) {
    case GNB_EVENT_COMMAND_LINE:
        take_command_line(reader, source, event->value);
        break;
    case GNB_EVENT_DTX_THRESHOLD:
        run->dtx_threshold_db = event->value;
        break;
    case GNB_EVENT_PLUGIN_START:
        take_plugin_start(reader, source, event);
        break;
    case GNB_EVENT_PLUGIN_END:
        source->living_client = NULL;
        break;
    case GNB_EVENT_MSG3_RULE:
        run->rule_prbs = event->prbs == GNB_ABSENT ? 0 : event->prbs;
        break;
    case GNB_EVENT_MSG3_KNOWN:
        run->knows_msg3 = true;
        run->captures_iq = !event->flagged;
        break;
    case GNB_EVENT_PUSCH_BY_PHYD:
        run->pusch_by_phyd = true;
        run->prach_by_phyd = event->flagged;
        break;
    case GNB_EVENT_PRACH_BY_PHYD:
        run->prach_by_phyd = true;
        break;
    case GNB_EVENT_IQ_LEFT_OUT:
        run->knows_msg3 = run->captures_iq = run->left_iq_out = true;
        break;
    case GNB_EVENT_REFUSAL:
        run->had_refusal = true;
        break;
    case GNB_EVENT_ABSENT:
        take_departure(reader, source, event, GNB_OUTAGE_ABSENT);
        break;
    case GNB_EVENT_UNANSWERED:
        take_departure(reader, source, event, GNB_OUTAGE_UNANSWERED);
        break;
    case GNB_EVENT_DEAD:
        take_departure(reader, source, event, GNB_OUTAGE_DEAD);
        break;
    case GNB_EVENT_DEVICE_FAULT:
        take_departure(reader, source, event, GNB_OUTAGE_DEVICE_FAULT);
        break;
    case GNB_EVENT_BACK:
        take_return(reader, source, event);
        break;
    default:
        if (reader->tag)
            take_time(reader, source);
        source->has_access = true;
        gnb_follow(source->follower, event, reader->dialect->stack, source->time);
    }
    run_of(reader, source)->last_line = reader->log->lines;
}

static void take_line(void *context, char *line)
{
    struct reader *reader = context;
    const struct gnb_dialect *dialect;
    char *tag = gnb_find_tag(line, &dialect);
    reader->log->lines++;
    reader->line = reader->prefix = line;
    reader->first_tag = reader->tag = tag;
    if (tag) {
        reader->log->stack_lines[dialect->stack]++;
    } else {
        reader->dialect = &gnb_untagged;
        gnb_each_event(reader->dialect, line, take_event, reader);
    }

    /* A line has several messages if one was cut short, and the next was written after it. */
    while (tag) {
        reader->tag = tag;
        reader->dialect = dialect;
        char *next = gnb_find_tag(tag + 1, &dialect);
        if (next)
            *next = '\0';
        gnb_each_event(reader->dialect, tag, take_event, reader);
        if (next)
            *next = '[';
        reader->prefix = tag;
        tag = next;
    }
}

bool gnb_log_read(FILE *stream, struct gnb_log *log)
{
    *log = (struct gnb_log){0};
    struct reader reader = {.log = log};
    bool is_whole = gnb_log_each_line(stream, take_line, &reader);
    for (unsigned i = 0; i < reader.source_count; i++)
        free(reader.sources[i].follower);

    /* OCUDU's PHY logs no end to a Msg3, and its scheduler may log nothing. */
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct gnb_attempt *attempt = &log->attempts[i];
        if (attempt->outcome == GNB_UNFINISHED && attempt->measured_rounds >= OCUDU_ROUNDS)
            attempt->outcome = GNB_FAILED_AT_MSG3;
    }
    gnb_log_find_cells(log);
    return is_whole;
}

void gnb_log_free(struct gnb_log *log)
{
    for (size_t i = 0; i < log->cell_count; i++)
        free(log->cells[i]);
    for (size_t i = 0; i < log->text_count; i++)
        free(log->texts[i]);
    free(log->cells);
    free(log->texts);
    free(log->outages);
    free(log->runs);
    free(log->attempts);
    *log = (struct gnb_log){0};
}

const char *gnb_outcome_name(enum gnb_outcome outcome)
{
    static const char *const names[] = {
        [GNB_UNFINISHED] = "unfinished",
        [GNB_SUCCEEDED] = "succeeded",
        [GNB_NO_MSG2] = "no-msg2",
        [GNB_FAILED_AT_MSG3] = "failed-at-msg3",
        [GNB_FAILED_AT_MSG4] = "failed-at-msg4",
    };
    return names[outcome];
}
