/* A slot doesn't identify a Msg3: frame numbers wrap every 10.24 s, cells share them, several UEs
 * may send in one slot, and OAI's jobs may carry no RNTI. So each chain that has a job in an
 * attempt's slots is graded, and the two are joined only if each is the other's one best match. */
#include "client/cli/gnb_log/join.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/gnb_log/absence.h"
#include "client/cli/gnb_log/owners.h"
#include "client/cli/report.h"
#include "proto/clock.h"

/* How far outside an attempt's lines its jobs may be. Less than half of the frames' period. */
#define OWN_STAMP_SLACK_NS NS_PER_SECOND
#define COLLECTED_STAMP_SLACK_NS (3 * NS_PER_SECOND)

enum grade {
    UNRELATED,
    TOUCHES, /* a job is in one of the attempt's slots */
    FITS,    /* all are, and they end as the log says */
    FITS_SEVERAL_SLOTS,
    HAS_ITS_RNTI,
    TAKEN, /* only of a claim: the chain is joined */
};

struct match {
    enum grade grade;
    unsigned rounds; /* of the attempt: a bit for each that has a job */
    bool contradicts_log;
};

/* A chain's best matches among the attempts. */
struct claim {
    enum grade grade;
    size_t attempts;
    size_t visit; /* the latest in which it was a candidate */
};

struct slot_entry {
    uint32_t key;
    size_t chain;
    const struct log_job *job;
};

/* When an attempt's jobs may have been, since 1970. */
struct bounds {
    uint64_t from_ns, to_ns;
};

struct joiner {
    const struct gnb_log *log;
    struct log_owners *owners; /* NULL at first */
    const struct log_evidence *evidence;
    struct slot_entry *by_slot;
    size_t entry_count;
    struct claim *claims; /* by chain */
    size_t visit;
    struct bounds bounds; /* of the attempt at hand, if the log has no times */
    bool exact_times;     /* a gNB's own stamps get no slack */
    bool any_client;      /* for the runs that may be mixed */
    bool seeks_iq;        /* of lost rounds, and not the jobs that the gNB waited for */
};

static uint32_t slot_key(unsigned frame, unsigned slot)
{
    return frame << 16 | slot;
}

static int compare_entries(const void *left, const void *right)
{
    const struct slot_entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->chain > b->chain) - (a->chain < b->chain);
}

static void sort_by_slot(struct joiner *joiner)
{
    const struct log_evidence *evidence = joiner->evidence;
    joiner->by_slot = allocate(evidence->job_count, sizeof *joiner->by_slot);
    for (size_t chain = 0; chain < evidence->chain_count; chain++)
        for (size_t i = 0; i < evidence->chains[chain].job_count; i++) {
            const struct log_job *job = &evidence->chains[chain].jobs[i];
            const struct capture_index_summary *summary = &job->indexed.summary;
            if (summary->job_flags & PHYD_JOB_HAS_SLOT)
                joiner->by_slot[joiner->entry_count++] =
                    (struct slot_entry){slot_key(summary->frame, summary->slot), chain, job};
        }
    qsort(joiner->by_slot, joiner->entry_count, sizeof *joiner->by_slot, compare_entries);
}

static size_t first_entry(const struct joiner *joiner, uint32_t key)
{
    size_t low = 0, high = joiner->entry_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (joiner->by_slot[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_in_time(const struct joiner *joiner, const struct gnb_attempt *attempt,
                       const struct log_job *job)
{
    if (attempt->first.clock == GNB_CLOCK_NONE)
        return job->indexed.accepted.wall_ns >= joiner->bounds.from_ns &&
               job->indexed.accepted.wall_ns <= joiner->bounds.to_ns;
    uint64_t slack = attempt->first.collected ? COLLECTED_STAMP_SLACK_NS : OWN_STAMP_SLACK_NS;
    if (joiner->exact_times && !attempt->first.collected && attempt->outcome != GNB_UNFINISHED)
        slack = NS_PER_US;
    uint64_t since_ns =
        log_time_on(attempt->first.clock, job->indexed.accepted) + slack - attempt->first.ns;
    if (attempt->first.clock == GNB_CLOCK_DAY)
        since_ns %= GNB_DAY_NS;
    return since_ns <= attempt->last.ns - attempt->first.ns + 2 * slack;
}

/* attempt->rounds if the job is in none of its slots. */
static unsigned round_of(const struct gnb_attempt *attempt, const struct log_job *job)
{
    const struct capture_index_summary *summary = &job->indexed.summary;
    unsigned round = summary->job_flags & PHYD_JOB_HAS_SLOT ? 0 : attempt->rounds;
    while (round < attempt->rounds && (attempt->msg3[round].frame != summary->frame ||
                                       attempt->msg3[round].slot != summary->slot))
        round++;
    return round;
}

/* A gNB doesn't wait for a late result, and decodes for itself when the daemon gives none. */
static bool contradicts_log(const struct gnb_attempt *attempt, const struct log_job *last)
{
    unsigned status = last->indexed.summary.status;
    if (log_job_passed_in_time(last))
        return attempt->outcome == GNB_FAILED_AT_MSG3 ||
               round_of(attempt, last) + 1 < attempt->rounds;
    return (status == PHYD_CRC_FAILED || status == PHYD_NO_SIGNAL) && !log_job_is_late(last) &&
           gnb_msg3_was_received(attempt);
}

static struct match match_of(const struct gnb_attempt *attempt, const struct log_chain *chain)
{
    unsigned found = 0; /* a bit for each round */
    bool has_rnti = false, strays = false;
    for (size_t i = 0; i < chain->job_count; i++) {
        const struct capture_index_summary *summary = &chain->jobs[i].indexed.summary;
        if (summary->job_flags & PHYD_JOB_HAS_RNTI && attempt->rnti) {
            if (summary->rnti != attempt->rnti)
                return (struct match){.grade = UNRELATED};
            has_rnti = true;
        }
        unsigned round = round_of(attempt, &chain->jobs[i]);
        if (round < attempt->rounds)
            found |= 1U << round;
        else /* The log may lack an attempt's start or its end. */
            strays |= found ? attempt->outcome != GNB_UNFINISHED : attempt->has_start;
    }

    struct match match = {.rounds = found,
                          .contradicts_log = contradicts_log(attempt, log_chain_last(chain))};
    match.grade = has_rnti ? HAS_ITS_RNTI : strays || match.contradicts_log ? TOUCHES : FITS;
    if (match.grade == FITS && __builtin_popcount(found) > 1)
        match.grade = FITS_SEVERAL_SLOTS;
    /* Other UEs' traffic shares the slots, and is captured in the modes `failures` and `all`. */
    if (!has_rnti && !chain->jobs->is_urgent && match.grade != FITS_SEVERAL_SLOTS)
        match.grade = UNRELATED;
    return match;
}

static const char *client_of(const struct joiner *joiner, const struct gnb_attempt *attempt)
{
    const struct gnb_run *run = &joiner->log->runs[attempt->run];
    if (joiner->evidence->client || (joiner->any_client && run->may_be_mixed))
        return joiner->evidence->client;
    return run->client;
}

typedef void take_candidate(void *context, const struct log_chain *chain, struct claim *claim,
                            struct match match);

/* Calls `take` once for each chain that has a job in the attempt's slots, at its time. */
static void each_candidate(struct joiner *joiner, const struct gnb_attempt *attempt,
                           take_candidate *take, void *context)
{
    const char *client = client_of(joiner, attempt);
    joiner->visit++;
    for (unsigned round = 0; round < attempt->rounds; round++) {
        uint32_t key = slot_key(attempt->msg3[round].frame, attempt->msg3[round].slot);
        for (size_t i = first_entry(joiner, key);
             i < joiner->entry_count && joiner->by_slot[i].key == key; i++) {
            const struct slot_entry *entry = &joiner->by_slot[i];
            const struct log_chain *chain = &joiner->evidence->chains[entry->chain];
            struct claim *claim = &joiner->claims[entry->chain];
            if (claim->visit == joiner->visit || chain->is_lost != joiner->seeks_iq ||
                !is_in_time(joiner, attempt, entry->job) ||
                (client && strcmp(client, log_chain_client(chain)->name) != 0) ||
                (joiner->owners && log_owners_exclude(joiner->owners, attempt->run, chain)))
                continue;
            claim->visit = joiner->visit;
            struct match match = match_of(attempt, chain);
            if (match.grade != UNRELATED)
                take(context, chain, claim, match);
        }
    }
}

static void stake_claim(void *context, const struct log_chain *chain, struct claim *claim,
                        struct match match)
{
    (void)context;
    (void)chain;
    if (match.grade > claim->grade) {
        claim->grade = match.grade;
        claim->attempts = 0;
    }
    claim->attempts += match.grade == claim->grade;
}

struct choice {
    struct log_join *join;
    struct match best;
    bool contested;
};

static void weigh_candidate(void *context, const struct log_chain *chain, struct claim *claim,
                            struct match match)
{
    struct choice *choice = context;
    struct log_join *join = choice->join;
    if (match.grade < claim->grade || match.grade < choice->best.grade)
        return;
    if (match.grade > choice->best.grade) {
        *choice = (struct choice){.join = join, .best = match};
        join->candidate_count = 0;
    }
    choice->contested |= claim->attempts > 1;
    if (join->candidate_count < LOG_JOIN_LISTED)
        join->candidates[join->candidate_count] = chain;
    join->candidate_count++;
}

static enum grade choose_chain(struct joiner *joiner, const struct gnb_attempt *attempt,
                               struct log_join *join)
{
    struct choice choice = {.join = join};
    each_candidate(joiner, attempt, weigh_candidate, &choice);
    if (join->candidate_count == 0)
        return UNRELATED;

    /* One slot in common may be chance: the plugin's Msg3 rule also takes other small blocks. */
    bool is_alone = join->candidate_count == 1 && !choice.contested;
    unsigned rounds = (unsigned)__builtin_popcount(choice.best.rounds);
    join->by_rnti = choice.best.grade == HAS_ITS_RNTI;
    if (is_alone && (choice.best.grade >= FITS || rounds > 1)) {
        join->finding = LOG_JOINED;
        join->rounds_found = rounds;
        join->contradicts_log = choice.best.contradicts_log;
    } else {
        join->finding = choice.best.grade >= FITS ? LOG_AMBIGUOUS : LOG_MISMATCH;
    }
    return choice.best.grade;
}

/* Second thoughts */

/* The time of a join that is too good for chance; else 0. */
static uint64_t anchor_ns(const struct log_join *join)
{
    return log_join_is_firm(join) ? join->candidates[0]->jobs->indexed.accepted.wall_ns : 0;
}

/* A run's lines are in order of time, so each attempt lies between the joined ones around it. */
static struct bounds *bounds_by_order(const struct gnb_log *log, const struct log_join *joins)
{
    struct bounds *bounds = allocate(log->attempt_count, sizeof *bounds);
    struct bounds *by_run = allocate(log->run_count, sizeof *by_run);
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct bounds *latest = &by_run[log->attempts[i].run];
        if (anchor_ns(&joins[i]) > OWN_STAMP_SLACK_NS)
            latest->from_ns = anchor_ns(&joins[i]) - OWN_STAMP_SLACK_NS;
        latest->to_ns = UINT64_MAX;
        bounds[i].from_ns = latest->from_ns;
    }
    for (size_t i = log->attempt_count; i-- > 0;) {
        struct bounds *latest = &by_run[log->attempts[i].run];
        if (anchor_ns(&joins[i]))
            latest->to_ns = anchor_ns(&joins[i]) + OWN_STAMP_SLACK_NS;
        bounds[i].to_ns = latest->to_ns;
    }
    free(by_run);
    return bounds;
}

/* The attempts that were joined want no other chain, and give the time to a log that has none. */
static void try_again(struct joiner *joiner, struct log_join *joins)
{
    const struct gnb_log *log = joiner->log;
    struct bounds *bounds = bounds_by_order(log, joins);
    memset(joiner->claims, 0, joiner->evidence->chain_count * sizeof *joiner->claims);
    for (size_t i = 0; i < log->attempt_count; i++) {
        joiner->bounds = bounds[i];
        if (joins[i].finding == LOG_JOINED)
            joiner->claims[joins[i].candidates[0] - joiner->evidence->chains].grade = TAKEN;
        else
            each_candidate(joiner, &log->attempts[i], stake_claim, NULL);
    }
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct log_join again = {.client = joins[i].client};
        joiner->bounds = bounds[i];
        bool is_open = joins[i].finding == LOG_AMBIGUOUS ||
                       (joins[i].finding != LOG_JOINED && joiner->any_client);
        if (is_open && choose_chain(joiner, &log->attempts[i], &again) >= FITS &&
            again.finding == LOG_JOINED)
            joins[i] = again;
    }
    free(bounds);
}

static void join_each(struct joiner *joiner, struct log_join *joins)
{
    const struct gnb_log *log = joiner->log;
    memset(joiner->claims, 0, joiner->evidence->chain_count * sizeof *joiner->claims);
    joiner->bounds = (struct bounds){0, UINT64_MAX};
    for (size_t i = 0; i < log->attempt_count; i++)
        each_candidate(joiner, &log->attempts[i], stake_claim, NULL);
    for (size_t i = 0; i < log->attempt_count; i++) {
        joins[i] = (struct log_join){.client = client_of(joiner, &log->attempts[i])};
        choose_chain(joiner, &log->attempts[i], &joins[i]);
    }
    try_again(joiner, joins);
    joiner->exact_times = true;
    try_again(joiner, joins);
    joiner->exact_times = false;
}

/* The IQ of lost rounds */

struct gathering {
    struct log_join *join;
    unsigned rounds;
};

/* A round that phyd decodes ends its chain, so an attempt may have several.
 * Each has the RNTI, so none is in doubt. */
static void gather_iq(void *context, const struct log_chain *chain, struct claim *claim,
                      struct match match)
{
    (void)claim;
    struct gathering *gathering = context;
    struct log_join *join = gathering->join;
    if (match.grade != HAS_ITS_RNTI || match.rounds & gathering->rounds)
        return;
    gathering->rounds |= match.rounds;
    join->iq[join->iq_count++] = chain;
}

static void join_iq(struct joiner *joiner, struct log_join *joins)
{
    joiner->seeks_iq = true;
    joiner->bounds = (struct bounds){0, UINT64_MAX};
    for (size_t i = 0; i < joiner->log->attempt_count; i++)
        each_candidate(joiner, &joiner->log->attempts[i], gather_iq,
                       &(struct gathering){.join = &joins[i]});
}

/* Attempts with no chain */

/* The boot of a run's joined attempts. */
struct boot_of_run {
    const uint8_t *id;
    bool are_several;
    bool lacks_received; /* the index lacks a Msg3 that the gNB received and should have sent */
};

static void explain_absences(const struct gnb_log *log, const struct log_evidence *evidence,
                             struct log_join *joins)
{
    struct boot_of_run *boots = allocate(log->run_count, sizeof *boots);
    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct log_chain *chain =
            joins[i].finding == LOG_JOINED ? joins[i].candidates[0] : joins[i].iq[0];
        if (!chain)
            continue;
        struct boot_of_run *boot = &boots[log->attempts[i].run];
        const uint8_t *id = log_chain_client(chain)->boot_id;
        boot->are_several |= boot->id && memcmp(boot->id, id, CAPTURE_BOOT_ID_BYTES) != 0;
        boot->id = id;
    }

    struct log_absence *absence = log_absence_new(evidence);
    for (size_t i = 0; i < log->attempt_count; i++) {
        const struct gnb_attempt *attempt = &log->attempts[i];
        struct boot_of_run *boot = &boots[attempt->run];
        if (gnb_reached_msg3(attempt) && joins[i].candidate_count == 0)
            log_absence_explain(absence, attempt, boot->are_several ? NULL : boot->id, &joins[i]);
        joins[i].is_unanchored = joins[i].finding == LOG_NOT_SUBMITTED && !boot->id &&
                                 attempt->first.clock == GNB_CLOCK_NONE;
        boot->lacks_received |= joins[i].is_unanchored && gnb_msg3_was_received(attempt) &&
                                attempt->outage == GNB_ABSENT &&
                                !log->runs[attempt->run].knows_msg3 &&
                                !gnb_rule_missed(&log->runs[attempt->run], attempt);
    }
    for (size_t i = 0; i < log->attempt_count; i++)
        if (joins[i].is_unanchored && boots[log->attempts[i].run].lacks_received)
            joins[i].finding = LOG_OTHER_RUN;
    log_absence_free(absence);
    free(boots);
}

struct log_join *log_join_all(const struct gnb_log *log, const struct log_evidence *evidence)
{
    struct joiner joiner = {.log = log,
                            .evidence = evidence,
                            .claims = allocate(evidence->chain_count, sizeof *joiner.claims)};
    sort_by_slot(&joiner);
    struct log_join *joins = allocate(log->attempt_count, sizeof *joins);
    join_each(&joiner, joins);
    joiner.owners = log_owners_new(log, evidence, joins);
    join_each(&joiner, joins);
    joiner.any_client = true;
    try_again(&joiner, joins);
    join_iq(&joiner, joins);

    explain_absences(log, evidence, joins);
    log_owners_free(joiner.owners);
    free(joiner.by_slot);
    free(joiner.claims);
    return joins;
}
