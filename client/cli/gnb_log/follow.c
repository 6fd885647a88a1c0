/* Most messages name their attempt's TC-RNTI. OAI's older ones often don't, and are given to an
 * attempt by the order in which that scheduler works. */
#include "client/cli/gnb_log/follow.h"

#include <math.h>
#include <string.h>

#include "client/cli/gnb_log/preambles.h"
#include "client/cli/report.h"

enum {
    MAX_OPEN = 256, /* a gNB has a few random-access processes a cell */
    /* Between one attempt's rounds. On the ground the UE gives up after 64 ms; a satellite cell
     * adds up to 1023 ms (cellSpecificKoffset). */
    GROUND_FRAMES_APART = 32,
    MAX_FRAMES_APART = 128,
    RNTIS = 1 << 16,
};

/* One attempt's lines are never this far apart, and a stamp that lost a digit is. */
#define MAX_STEP_NS (10 * NS_PER_SECOND)

/* An attempt that may yet get more lines. */
struct open_attempt {
    size_t index;
    int process, ra_rnti;
};

struct gnb_follower {
    struct gnb_log *log;
    size_t run;
    struct open_attempt open[MAX_OPEN]; /* oldest first */
    struct gnb_preambles preambles;
    unsigned open_count;
    int outage;

    enum gnb_stack stack; /* of this line */
    struct gnb_time time;
    struct gnb_event heading;
    int measured_rnti;               /* of the PUSCH under this heading */
    int msg2_ra_rnti;                /* of the Msg2 that is being made */
    struct gnb_event unclaimed_slot; /* a first slot whose owner the next message will name */
    bool has_seen_start;
    uint8_t has_sent[RNTIS / 8]; /* a bit for each RNTI */
};

static struct gnb_attempt *attempt_of(const struct gnb_follower *follower,
                                      const struct open_attempt *open)
{
    return &follower->log->attempts[open->index];
}

static void close_attempt(struct gnb_follower *follower, struct open_attempt *open)
{
    if (!open)
        return;
    follower->open_count--;
    memmove(open, open + 1, (size_t)(&follower->open[follower->open_count] - open) * sizeof *open);
}

static struct open_attempt *with_rnti(struct gnb_follower *follower, int rnti)
{
    for (unsigned i = follower->open_count; i-- > 0;)
        if (attempt_of(follower, &follower->open[i])->rnti == rnti)
            return &follower->open[i];
    return NULL;
}

/* An unfinished attempt; with GNB_ABSENT, one whose process the log hasn't shown. */
static struct open_attempt *with_process(struct gnb_follower *follower, int process)
{
    for (unsigned i = 0; i < follower->open_count; i++)
        if (follower->open[i].process == process &&
            attempt_of(follower, &follower->open[i])->outcome == GNB_UNFINISHED)
            return &follower->open[i];
    return NULL;
}

static void take_preamble(struct gnb_follower *follower, struct gnb_preamble preamble)
{
    if (preamble.at.frame == GNB_ABSENT)
        preamble.at = follower->heading.now;
    gnb_preambles_add(&follower->preambles, preamble);
}

/* Ends any attempt that had the same RNTI or process. */
static struct open_attempt *begin_attempt(struct gnb_follower *follower,
                                          const struct gnb_event *event)
{
    close_attempt(follower, with_rnti(follower, event->rnti));
    if (event->process != GNB_ABSENT)
        close_attempt(follower, with_process(follower, event->process));
    if (follower->open_count == MAX_OPEN)
        close_attempt(follower, follower->open);

    struct gnb_log *log = follower->log;
    log->attempts = grow_array(log->attempts, log->attempt_count, sizeof *log->attempts);
    struct gnb_attempt *attempt = &log->attempts[log->attempt_count];
    bool is_start = event->type == GNB_EVENT_START;
    *attempt = (struct gnb_attempt){
        .line = log->lines,
        .rnti = event->rnti == GNB_ABSENT ? 0 : event->rnti,
        .stack = follower->stack,
        .has_start = is_start || event->type == GNB_EVENT_FIRST_SLOT,
        .run = follower->run,
        .cell_id = follower->heading.cell_id,
        .outage = GNB_ABSENT,
        .prbs = GNB_ABSENT,
        .preamble =
            is_start ? gnb_preambles_claim(&follower->preambles, event->preamble) : event->preamble,
    };
    for (unsigned i = 0; i < GNB_MEASURES; i++)
        attempt->measured[i] = (struct gnb_range){NAN, NAN};
    struct open_attempt *open = &follower->open[follower->open_count++];
    *open = (struct open_attempt){log->attempt_count++, event->process, event->ra_rnti};
    return open;
}

static void note_time(const struct gnb_follower *follower, struct gnb_attempt *attempt)
{
    struct gnb_time time = follower->time;
    if (time.clock == GNB_CLOCK_NONE)
        return;
    /* A log may start in the middle of its first line's stamp. */
    bool first_was_cut = attempt->line == 1 && attempt->first.ns == attempt->last.ns &&
                         time.ns >= attempt->first.ns + MAX_STEP_NS;
    if (time.clock != attempt->first.clock || first_was_cut)
        attempt->first = attempt->last = time;
    else if (time.ns > attempt->last.ns)
        attempt->last = time;
}

static unsigned wait_since_round(const struct gnb_attempt *attempt, struct gnb_slot at)
{
    return gnb_slots_after(attempt->msg3[attempt->rounds - 1], at);
}

static bool can_take_round(const struct gnb_attempt *attempt, struct gnb_slot at, unsigned frames)
{
    return attempt->outcome == GNB_UNFINISHED && attempt->rounds < GNB_MAX_ROUNDS &&
           (attempt->rounds == 0 || wait_since_round(attempt, at) <= frames * GNB_SLOT_STRIDE);
}

/* The attempt that the event is about, which starts here if the log hasn't shown it. */
static struct gnb_attempt *continue_attempt(struct gnb_follower *follower,
                                            struct open_attempt *open,
                                            const struct gnb_event *event)
{
    bool has_slot = event->at.frame != GNB_ABSENT;
    struct gnb_attempt *attempt = open ? attempt_of(follower, open) : NULL;
    if (!attempt || attempt->outcome != GNB_UNFINISHED ||
        (has_slot && !can_take_round(attempt, event->at, MAX_FRAMES_APART)))
        attempt = attempt_of(follower, begin_attempt(follower, event));

    note_time(follower, attempt);
    if (has_slot && (attempt->rounds == 0 || wait_since_round(attempt, event->at)))
        attempt->msg3[attempt->rounds++] = event->at;
    if (event->prbs != GNB_ABSENT)
        attempt->prbs = event->prbs;
    if (event->cell_id != GNB_ABSENT)
        attempt->cell_id = event->cell_id;
    if (follower->outage != GNB_ABSENT)
        attempt->outage = follower->outage;
    return attempt;
}

static bool awaits_msg2(const struct gnb_follower *follower, const struct open_attempt *open,
                        int ra_rnti)
{
    const struct gnb_attempt *attempt = attempt_of(follower, open);
    return attempt->rounds == 0 && attempt->outcome == GNB_UNFINISHED &&
           (open->ra_rnti == GNB_ABSENT || gnb_fits(open->ra_rnti, ra_rnti));
}

/* NULL unless the Msg2 that is being made can be for just one attempt. */
static struct open_attempt *only_one_before_msg2(struct gnb_follower *follower)
{
    struct open_attempt *found = NULL;
    for (unsigned i = 0; i < follower->open_count; i++) {
        if (!awaits_msg2(follower, &follower->open[i], follower->msg2_ra_rnti))
            continue;
        if (found)
            return NULL;
        found = &follower->open[i];
    }
    return found;
}

static void take_no_msg2(struct gnb_follower *follower, const struct gnb_event *event)
{
    if (event->rnti != GNB_ABSENT) {
        continue_attempt(follower, with_rnti(follower, event->rnti), event)->outcome = GNB_NO_MSG2;
        return;
    }
    for (unsigned i = 0; i < follower->open_count; i++)
        if (awaits_msg2(follower, &follower->open[i], event->ra_rnti))
            attempt_of(follower, &follower->open[i])->outcome = GNB_NO_MSG2;
}

static void take_first_slot(struct gnb_follower *follower, const struct gnb_event *event)
{
    bool is_named = event->rnti != GNB_ABSENT;
    struct open_attempt *open =
        is_named ? with_rnti(follower, event->rnti) : only_one_before_msg2(follower);
    if (!is_named && !open) {
        follower->unclaimed_slot = *event;
        return;
    }
    bool has_had_one = open && attempt_of(follower, open)->rounds > 0;
    continue_attempt(follower, has_had_one ? NULL : open, event);
}

static void claim_first_slot(struct gnb_follower *follower, int rnti)
{
    struct gnb_event event = follower->unclaimed_slot;
    if (event.at.frame == GNB_ABSENT)
        return;
    follower->unclaimed_slot.at.frame = GNB_ABSENT;
    event.rnti = rnti;
    take_first_slot(follower, &event);
}

/* Of the attempts whose latest round is past, the one that has waited longest: its failure was the
 * first to be known. The scheduler serves equals in the order of their processes. */
static struct open_attempt *next_to_retransmit(struct gnb_follower *follower,
                                               const struct gnb_event *event)
{
    struct open_attempt *next = NULL;
    unsigned longest = 0;
    for (unsigned i = 0; i < follower->open_count; i++) {
        struct open_attempt *open = &follower->open[i];
        const struct gnb_attempt *attempt = attempt_of(follower, open);
        if (attempt->rounds == 0 || !can_take_round(attempt, event->now, GROUND_FRAMES_APART))
            continue;
        unsigned wait = wait_since_round(attempt, event->now);
        if (!next || wait > longest || (wait == longest && open->process < next->process)) {
            next = open;
            longest = wait;
        }
    }
    return next;
}

static void take_msg3_failure(struct gnb_follower *follower, const struct gnb_event *event)
{
    struct open_attempt *open = with_rnti(follower, event->rnti);
    if (event->rnti == GNB_ABSENT && !(open = with_process(follower, event->process)))
        open = with_process(follower, GNB_ABSENT);
    continue_attempt(follower, open, event)->outcome = GNB_FAILED_AT_MSG3;
}

static void take_removal(struct gnb_follower *follower, int rnti)
{
    struct open_attempt *open = with_rnti(follower, rnti);
    if (!open) {
        /* 2023 names a failed attempt only here, if the log began after its start. */
        open = with_rnti(follower, 0);
        if (!open || attempt_of(follower, open)->outcome != GNB_FAILED_AT_MSG3)
            return;
        attempt_of(follower, open)->rnti = (uint16_t)rnti;
    }
    close_attempt(follower, open);
}

/* These events mean nothing for an attempt that the log hasn't shown. */
static void take_later_event(struct gnb_follower *follower, struct open_attempt *open,
                             enum gnb_event_type type)
{
    struct gnb_attempt *attempt = attempt_of(follower, open);
    if (attempt->outcome != GNB_UNFINISHED) {
        if (attempt->outcome == GNB_SUCCEEDED && type == GNB_EVENT_GIVEN_UP)
            attempt->outcome = GNB_FAILED_AT_MSG4;
    } else if (type == GNB_EVENT_NOT_GRANTED) {
        if (attempt->rounds > (attempt->has_start ? 1 : 0))
            attempt->rounds--;
        return;
    } else {
        note_time(follower, attempt);
        attempt->outcome = type == GNB_EVENT_COMPLETED ? GNB_SUCCEEDED : GNB_FAILED_AT_MSG3;
    }
    close_attempt(follower, open);
}

/* The uplink of any UE */

/* NULL unless the RNTI's Msg3 is under way. */
static struct open_attempt *awaiting_msg3(struct gnb_follower *follower, int rnti)
{
    struct open_attempt *open = with_rnti(follower, rnti);
    return open && attempt_of(follower, open)->outcome == GNB_UNFINISHED ? open : NULL;
}

static void add_measures(struct gnb_attempt *attempt, const struct gnb_event *event)
{
    for (unsigned i = 0; i < GNB_MEASURES; i++) {
        attempt->measured[i].low = fmin(attempt->measured[i].low, event->measured[i]);
        attempt->measured[i].high = fmax(attempt->measured[i].high, event->measured[i]);
    }
}

/* NULL unless the event, in its heading's slot, is a round of a Msg3. */
static struct gnb_attempt *take_round(struct gnb_follower *follower, struct gnb_event event)
{
    struct open_attempt *open = awaiting_msg3(follower, event.rnti);
    event.at = follower->heading.now;
    event.cell_id = follower->heading.cell_id;
    if (!open || event.at.frame == GNB_ABSENT)
        return NULL;
    if (!can_take_round(attempt_of(follower, open), event.at, MAX_FRAMES_APART))
        event.at.frame = GNB_ABSENT;
    return continue_attempt(follower, open, &event);
}

/* Where only the PHY logs, an RNTI's first PUSCH is a Msg3 if it closely follows a preamble. */
static void infer_start(struct gnb_follower *follower, int rnti)
{
    bool is_new = !(follower->has_sent[rnti / 8] >> rnti % 8 & 1);
    follower->has_sent[rnti / 8] |= 1U << rnti % 8;
    gnb_preambles_expire(&follower->preambles, follower->heading.now);
    if (!is_new || follower->preambles.count == 0)
        return;
    struct gnb_event start = gnb_event_of(GNB_EVENT_START);
    start.rnti = rnti;
    begin_attempt(follower, &start);
}

static void take_pusch(struct gnb_follower *follower, const struct gnb_event *event)
{
    if (!follower->has_seen_start)
        infer_start(follower, event->rnti);
    struct gnb_attempt *attempt = take_round(follower, *event);
    if (!attempt)
        return;
    follower->measured_rnti = event->rnti;
    attempt->measured_rounds++;
    add_measures(attempt, event);
    if (event->flagged)
        attempt->outcome = GNB_SUCCEEDED;
}

static void end_msg3(struct gnb_follower *follower, const struct gnb_event *event,
                     enum gnb_outcome outcome)
{
    struct open_attempt *open = awaiting_msg3(follower, event->rnti);
    if (open)
        continue_attempt(follower, open, event)->outcome = outcome;
}

static void take_uplink(struct gnb_follower *follower, const struct gnb_event *event)
{
    struct open_attempt *open;
    switch (event->type) {
    case GNB_EVENT_HEADING:
        follower->heading = *event;
        follower->measured_rnti = GNB_ABSENT;
        break;
    case GNB_EVENT_GRANT:
        take_round(follower, *event);
        break;
    case GNB_EVENT_PUSCH:
        take_pusch(follower, event);
        break;
    case GNB_EVENT_MEASURES:
        if ((open = with_rnti(follower, follower->measured_rnti)))
            add_measures(attempt_of(follower, open), event);
        break;
    default:
        end_msg3(follower, event,
                 event->type == GNB_EVENT_PDU ? GNB_SUCCEEDED : GNB_FAILED_AT_MSG3);
    }
}

/* Any event */

void gnb_follow(struct gnb_follower *follower, const struct gnb_event *event, enum gnb_stack stack,
                struct gnb_time time)
{
    follower->stack = stack;
    follower->time = time;
    if (event->type >= GNB_EVENT_HEADING) {
        take_uplink(follower, event);
        return;
    }
    struct open_attempt *open = with_rnti(follower, event->rnti);
    switch (event->type) {
    case GNB_EVENT_PREAMBLE:
        take_preamble(follower, event->preamble);
        break;
    case GNB_EVENT_START:
        follower->has_seen_start = true;
        note_time(follower, attempt_of(follower, begin_attempt(follower, event)));
        break;
    case GNB_EVENT_NO_MSG2:
        take_no_msg2(follower, event);
        break;
    case GNB_EVENT_MSG2_BEGUN:
        follower->msg2_ra_rnti = event->ra_rnti;
        break;
    case GNB_EVENT_FIRST_SLOT:
        take_first_slot(follower, event);
        follower->msg2_ra_rnti = GNB_ABSENT;
        break;
    case GNB_EVENT_MSG2_SENT:
        claim_first_slot(follower, event->rnti);
        break;
    case GNB_EVENT_RETRANSMISSION:
        continue_attempt(follower,
                         event->rnti == GNB_ABSENT ? next_to_retransmit(follower, event) : open,
                         event);
        break;
    case GNB_EVENT_MSG3_RECEIVED:
        continue_attempt(follower, open, event)->outcome = GNB_SUCCEEDED;
        break;
    case GNB_EVENT_MSG3_FAILED:
        take_msg3_failure(follower, event);
        break;
    case GNB_EVENT_REMOVED:
        take_removal(follower, event->rnti);
        break;
    default:
        if (open)
            take_later_event(follower, open, event->type);
    }
}

void gnb_follow_outage(struct gnb_follower *follower, int outage)
{
    /* An attempt that awaits a round has met an outage that ends before its next line. */
    for (unsigned i = 0; follower->outage != GNB_ABSENT && i < follower->open_count; i++) {
        struct gnb_attempt *attempt = attempt_of(follower, &follower->open[i]);
        if (attempt->outcome == GNB_UNFINISHED && attempt->rounds > 0)
            attempt->outage = follower->outage;
    }
    follower->outage = outage;
}

struct gnb_follower *gnb_follower_new(struct gnb_log *log, size_t run)
{
    struct gnb_follower *follower = allocate(1, sizeof *follower);
    follower->log = log;
    follower->run = run;
    follower->outage = follower->measured_rnti = follower->msg2_ra_rnti = GNB_ABSENT;
    follower->heading = follower->unclaimed_slot = gnb_event_of(GNB_EVENT_HEADING);
    return follower;
}
