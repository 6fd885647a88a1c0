#include "client/cli/gnb_log/absence.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/cli/report.h"
#include "proto/clock.h"

/* How long after a line was written a collector may stamp it, and how long after it was scheduled
 * a round may come. */
#define DELAY_NS NS_PER_SECOND

enum {
    MOST_DAYS = 400 /* back from the index's end, for a log that gives no date */
};

/* A client's stay, and the index that tells of it. */
struct stay {
    const struct capture_index *index;
    const struct capture_index_presence *presence;
};

/* What the indexes cover of one boot, gaps included. */
struct boot {
    const uint8_t *id;
    struct capture_time from, to;
};

struct log_absence {
    const struct log_evidence *evidence;
    struct stay *stays;
    struct boot *boots;
    const struct log_chain **unlabelled; /* their jobs name no slot */
    size_t stay_count, boot_count, unlabelled_count;
};

struct window {
    enum gnb_clock clock;
    uint64_t from, to;
};

static bool same_boot(const uint8_t *a, const uint8_t *b)
{
    return memcmp(a, b, CAPTURE_BOOT_ID_BYTES) == 0;
}

/* phyctl connects for every status and replay, and is no gNB. */
static bool may_be_the_gnb(const char *wanted, const struct capture_index_client *client)
{
    return wanted ? strcmp(client->name, wanted) == 0 : strcmp(client->name, "phyctl") != 0;
}

static void add_period(struct log_absence *absence, const struct capture_index_period *period)
{
    for (struct boot *boot = absence->boots; boot < absence->boots + absence->boot_count; boot++) {
        if (!same_boot(boot->id, period->boot_id))
            continue;
        if (period->from.monotonic_ns < boot->from.monotonic_ns)
            boot->from = period->from;
        if (period->to.monotonic_ns > boot->to.monotonic_ns)
            boot->to = period->to;
        return;
    }
    absence->boots = grow_array(absence->boots, absence->boot_count, sizeof *absence->boots);
    absence->boots[absence->boot_count++] =
        (struct boot){period->boot_id, period->from, period->to};
}

static void add_index(struct log_absence *absence, const struct capture_index *index)
{
    for (size_t i = 0; i < index->covered_count; i++)
        add_period(absence, &index->covered[i]);
    for (size_t i = 0; i < index->presence_count; i++) {
        const struct capture_index_presence *presence = &index->presences[i];
        if (presence->to.wall_ns < absence->evidence->since_ns ||
            !may_be_the_gnb(absence->evidence->client, &presence->client))
            continue;
        absence->stays = grow_array(absence->stays, absence->stay_count, sizeof *absence->stays);
        absence->stays[absence->stay_count++] = (struct stay){index, presence};
    }
}

struct log_absence *log_absence_new(const struct log_evidence *evidence)
{
    struct log_absence *absence = allocate(1, sizeof *absence);
    absence->evidence = evidence;
    absence->boots = allocate(1, sizeof *absence->boots);
    for (size_t i = 0; i < evidence->index_count; i++)
        add_index(absence, &evidence->indexes[i]);

    absence->unlabelled = allocate(evidence->chain_count, sizeof(void *));
    for (size_t i = 0; i < evidence->chain_count; i++)
        if (!(evidence->chains[i].jobs->indexed.summary.job_flags & PHYD_JOB_HAS_SLOT))
            absence->unlabelled[absence->unlabelled_count++] = &evidence->chains[i];
    return absence;
}

void log_absence_free(struct log_absence *absence)
{
    free(absence->stays);
    free(absence->boots);
    free((void *)absence->unlabelled);
    free(absence);
}

static bool holds(struct capture_time from, struct capture_time to, struct window window)
{
    return log_time_on(window.clock, from) <= window.from &&
           log_time_on(window.clock, to) >= window.to;
}

static bool overlaps(struct capture_time from, struct capture_time to, struct window window)
{
    return log_time_on(window.clock, from) <= window.to &&
           log_time_on(window.clock, to) >= window.from;
}

static bool covers(const struct capture_index *index, const uint8_t *boot, struct window window)
{
    for (size_t i = 0; i < index->covered_count; i++) {
        const struct capture_index_period *period = &index->covered[i];
        if (same_boot(period->boot_id, boot) && holds(period->from, period->to, window))
            return true;
    }
    return false;
}

static bool has_unlabelled_jobs(const struct log_absence *absence, const char *client,
                                struct window window)
{
    for (size_t i = 0; i < absence->unlabelled_count; i++) {
        const struct log_chain *chain = absence->unlabelled[i];
        if (may_be_the_gnb(client, log_chain_client(chain)) &&
            overlaps(chain->jobs->indexed.accepted, log_chain_last(chain)->indexed.accepted,
                     window))
            return true;
    }
    return false;
}

/* A log without times */

/* A stay that the index doesn't see to its end was followed by a gap, unless the index ends too. */
static bool is_watched_throughout(const struct stay *stay, uint64_t since_ns)
{
    const struct capture_index_presence *presence = stay->presence;
    const struct capture_index_period *last = &stay->index->covered[stay->index->covered_count - 1];
    if (!presence->left && presence->to.monotonic_ns != last->to.monotonic_ns)
        return false;
    struct window window = {GNB_CLOCK_MONOTONIC, presence->from.monotonic_ns,
                            presence->to.monotonic_ns};
    if (since_ns > presence->from.wall_ns)
        window = (struct window){GNB_CLOCK_WALL, since_ns, presence->to.wall_ns};
    return covers(stay->index, presence->client.boot_id, window);
}

/* The attempt may have been at any time when the gNB was connected, so all of it must be covered.
 */
static enum log_finding explain_untimed(const struct log_absence *absence, struct log_join *join)
{
    for (size_t i = 0; i < absence->stay_count; i++) {
        const struct capture_index_presence *presence = absence->stays[i].presence;
        if (!may_be_the_gnb(join->client, &presence->client))
            continue;
        if (!is_watched_throughout(&absence->stays[i], absence->evidence->since_ns))
            return LOG_INDEX_GAP;
        if (!join->first_witness || presence->from.wall_ns < join->first_witness->from.wall_ns)
            join->first_witness = presence;
        if (!join->last_witness || presence->to.wall_ns > join->last_witness->to.wall_ns)
            join->last_witness = presence;
    }
    return join->first_witness ? LOG_NOT_SUBMITTED : LOG_NO_CLIENT;
}

/* A log with times */

/* When the attempt's jobs would have been submitted. */
static struct window window_of(const struct gnb_attempt *attempt)
{
    struct window window = {attempt->first.clock, attempt->first.ns, attempt->last.ns};
    if (attempt->first.collected)
        window.from -= window.from < DELAY_NS ? window.from : DELAY_NS;
    bool lacks_fraction = attempt->last.collected && window.to % NS_PER_SECOND == 0;
    if (lacks_fraction || attempt->outcome == GNB_UNFINISHED)
        window.to += DELAY_NS;
    return window;
}

static uint64_t wall_ns_in(const struct boot *boot, struct window window)
{
    return window.from + (window.clock == GNB_CLOCK_MONOTONIC ? log_boot_ns(boot->from) : 0);
}

/* As if the log were from this boot. */
static enum log_finding explain_in_boot(const struct log_absence *absence, const struct boot *boot,
                                        struct window window, struct log_join *join)
{
    if (!holds(boot->from, boot->to, window) ||
        wall_ns_in(boot, window) < absence->evidence->since_ns)
        return LOG_OUTSIDE_INDEX;

    for (size_t i = 0; i < absence->stay_count; i++) {
        const struct capture_index_presence *presence = absence->stays[i].presence;
        if (!may_be_the_gnb(join->client, &presence->client) ||
            !same_boot(presence->client.boot_id, boot->id) ||
            !holds(presence->from, presence->to, window))
            continue;
        if (!covers(absence->stays[i].index, boot->id, window))
            return LOG_INDEX_GAP;
        join->first_witness = join->last_witness = presence;
    }
    if (join->first_witness && same_boot(join->first_witness->client.boot_id, boot->id))
        return LOG_NOT_SUBMITTED;

    for (size_t i = 0; i < absence->evidence->index_count; i++)
        if (covers(&absence->evidence->indexes[i], boot->id, window))
            return LOG_NO_CLIENT;
    return LOG_INDEX_GAP;
}

/* False if that much uptime would be before --since, in a later boot, or in the future. */
static bool may_be_from(const struct log_absence *absence, const struct boot *boot,
                        struct window window)
{
    uint64_t wall_ns = wall_ns_in(boot, window);
    if (wall_ns < absence->evidence->since_ns || wall_ns / NS_PER_SECOND > (uint64_t)time(NULL))
        return false;
    for (size_t i = 0; i < absence->boot_count; i++) {
        uint64_t start_ns = log_boot_ns(absence->boots[i].from);
        if (start_ns > log_boot_ns(boot->from) && start_ns <= wall_ns)
            return false;
    }
    return true;
}

/* A time since boot recurs in every boot, so each that the log may be from must agree. */
static enum log_finding explain_timed(const struct log_absence *absence, struct window window,
                                      const uint8_t *known_boot, struct log_join *join)
{
    bool recurs = window.clock == GNB_CLOCK_MONOTONIC;
    bool proven = false, doubted = false;
    enum log_finding nearest = LOG_OUTSIDE_INDEX;
    for (size_t i = 0; i < absence->boot_count; i++) {
        const struct boot *boot = &absence->boots[i];
        if (recurs && known_boot && !same_boot(boot->id, known_boot))
            continue;
        enum log_finding finding = explain_in_boot(absence, boot, window, join);
        if (finding == LOG_NOT_SUBMITTED)
            proven = true;
        else if (recurs && may_be_from(absence, boot, window))
            doubted = true;
        if (finding != LOG_OUTSIDE_INDEX)
            nearest = finding;
    }
    if (!proven)
        return nearest;
    return doubted ? LOG_OTHER_BOOT : LOG_NOT_SUBMITTED;
}

/* A time of day recurs too. The log may be from any day on which the gNB was then connected. */
static enum log_finding explain_undated(const struct log_absence *absence, struct window *window,
                                        struct log_join *join)
{
    uint64_t last_day = 0, length_ns = window->to - window->from;
    for (size_t i = 0; i < absence->boot_count; i++)
        if (absence->boots[i].to.wall_ns / GNB_DAY_NS > last_day)
            last_day = absence->boots[i].to.wall_ns / GNB_DAY_NS;

    enum log_finding found = LOG_OUTSIDE_INDEX;
    for (uint64_t day = last_day < MOST_DAYS ? 0 : last_day - MOST_DAYS; day <= last_day; day++) {
        uint64_t from_ns = day * GNB_DAY_NS + window->from % GNB_DAY_NS;
        struct window dated = {GNB_CLOCK_WALL, from_ns, from_ns + length_ns};
        enum log_finding finding = explain_timed(absence, dated, NULL, join);
        if (finding == LOG_INDEX_GAP)
            return finding;
        if (finding == LOG_NOT_SUBMITTED)
            *window = dated;
        if (finding != LOG_OUTSIDE_INDEX && found != LOG_NOT_SUBMITTED)
            found = finding;
    }
    return found;
}

static enum log_finding explain(const struct log_absence *absence,
                                const struct gnb_attempt *attempt, const uint8_t *boot,
                                struct log_join *join)
{
    if (attempt->stack == GNB_OCUDU)
        return LOG_NO_ADAPTER;
    if (attempt->rounds == 0)
        return LOG_NO_SLOTS;
    if (absence->evidence->index_count == 0)
        return LOG_NO_INDEX;
    if (attempt->outcome == GNB_UNFINISHED && attempt->rounds == 1)
        return LOG_CUT_SHORT;

    bool timed = attempt->first.clock != GNB_CLOCK_NONE;
    struct window window =
        timed ? window_of(attempt) : (struct window){GNB_CLOCK_WALL, 0, UINT64_MAX};
    enum log_finding finding = window.clock == GNB_CLOCK_DAY
                                   ? explain_undated(absence, &window, join)
                               : timed ? explain_timed(absence, window, boot, join)
                                       : explain_untimed(absence, join);
    if (finding == LOG_NOT_SUBMITTED && has_unlabelled_jobs(absence, join->client, window))
        return LOG_UNLABELLED_JOBS;
    return finding;
}

void log_absence_explain(const struct log_absence *absence, const struct gnb_attempt *attempt,
                         const uint8_t *boot, struct log_join *join)
{
    join->finding = explain(absence, attempt, boot, join);
    if (attempt->outcome != GNB_UNFINISHED || join->finding == LOG_NOT_SUBMITTED)
        return;
    /* The gNB, and with it the index, may have stopped before the last round. */
    struct gnb_attempt start = *attempt;
    start.outcome = GNB_FAILED_AT_MSG3;
    start.last = start.first;
    if (explain(absence, &start, boot, join) == LOG_NOT_SUBMITTED)
        join->finding = LOG_CUT_SHORT;
}
