#include "daemon/recorder/tap.h"

#include "daemon/counters.h"
#include "daemon/recorder/copy.h"
#include "daemon/recorder/sampler.h"
#include "kernels/awgn/awgn.h"
#include "kernels/job/weight_store.h"
#include "proto/clock.h"
#include "proto/hash.h"

enum {
    STRETCH_BYTES = 16 << 10,
    /* A job this near its deadline is answered, and what is not yet copied is given up. */
    DEADLINE_MARGIN_NS = 50 * 1000,
};

void tap_init(struct tap *tap, struct recorder_feed *feed, struct weight_store *weights)
{
    tap->feed = feed;
    tap->weights = weights;
    tap->random = clock_now_ns();
    TAILQ_INIT(&tap->copying);
}

/* Choosing */

static bool is_urgent(const struct job *job)
{
    return job->request.job_class == PHYD_CLASS_URGENT;
}

static struct job_watch *watch_of(const struct job *job)
{
    return job->watch;
}

static bool may_watch(const struct tap *tap, const struct job *job)
{
    return tap->feed && !(job->request.flags & PHYD_JOB_UNRECORDED) &&
           kind_row_of(job->request.kind)->is_recorded && job->completion.status != PHYD_INVALID;
}

static enum phyd_record_mode mode_of(const struct tap *tap)
{
    return tap->feed->has_folder ? tap->feed->mode : PHYD_RECORD_OFF;
}

static unsigned standing_interest(const struct tap *tap, const struct job *job)
{
    enum phyd_record_mode mode = mode_of(tap);
    bool is_asked_for = mode != PHYD_RECORD_OFF && job_has_evidence(&job->request);
    unsigned interest = mode == PHYD_RECORD_ALL || is_asked_for ? CAPTURE_ALWAYS : 0;
    if (mode == PHYD_RECORD_FAILURES || (mode == PHYD_RECORD_URGENT && is_urgent(job)))
        interest |= CAPTURE_ON_FAILURE;
    if (tap->feed->checks_urgent && is_urgent(job) && job->kind->compare && !job->kind->never_fails)
        interest |= CHECK_ON_FAILURE;
    return interest;
}

static uint32_t next_random(struct tap *tap)
{
    return (uint32_t)awgn_random(&tap->random);
}

static bool is_sampled(struct tap *tap, const struct job *job)
{
    unsigned one_in = tap->feed->check_one_in;
    if (!one_in || !job->kind->compare || job->place.step == JOB_CONTINUES)
        return false;
    struct sampler_turn *turn = &watch_of(job)->sampler->of_kind[job->request.kind];
    if (!sampler_is_due(turn, one_in, job->completion.accepted_ns))
        return false;
    sampler_draw(turn, one_in, job->completion.accepted_ns, next_random(tap));
    return true;
}

/* A later round is kept even if it succeeds, since it ends the story of those that failed. */
static bool is_kept(const struct job *job, bool late)
{
    unsigned interest = watch_of(job)->interest;
    return interest & CHECK_ALWAYS || note_interest_captures(interest, &job->completion) ||
           (late && interest & CAPTURE_ON_FAILURE) ||
           (interest && (job->completion.status != PHYD_OK || job->place.step == JOB_CONTINUES));
}

/* Copying */

/* A job that has ended is waiting for its copy, and so goes first. */
static void copy_in_stretches(struct tap *tap, struct note *note, unsigned roles)
{
    struct note_copy *copy = &note->copy;
    if (copy->due_roles)
        TAILQ_REMOVE(&tap->copying, note, copy.link);
    copy->due_roles = roles & ~copy->whole_roles;
    if (copy->due_roles && copy->ended)
        TAILQ_INSERT_HEAD(&tap->copying, note, copy.link);
    else if (copy->due_roles)
        TAILQ_INSERT_TAIL(&tap->copying, note, copy.link);
}

/* Copying a whole grid takes longer than a Msg3 in it does, and most jobs pass. */
static bool waits_for_failure(const struct job *job)
{
    return job->kind->read_bytes && job->place.step != JOB_CONTINUES &&
           !(watch_of(job)->interest & (CAPTURE_ALWAYS | CHECK_ALWAYS));
}

static void start_copying(struct tap *tap, struct note *note)
{
    struct pool *pool = &tap->feed->pool;
    if (note->copy.can_stage) {
        copy_stage(pool, note);
    } else {
        copy_in(pool, note, copy_overwritten_roles(note->copy.job), UINT64_MAX);
        if (!waits_for_failure(note->copy.job))
            copy_in_stretches(tap, note, copy_roles(note, false));
    }
}

/* False if the job is to be checked whole. */
static bool watch_a_piece(struct tap *tap, struct job *job)
{
    struct job_piece piece;
    uint64_t bytes = copy_bytes_of(job);
    if (bytes <= COPY_MOST_STAGED_BYTES || bytes <= tap->feed->check_most_bytes ||
        !job->kind->pick_piece || !job->kind->pick_piece(job, next_random(tap), &piece))
        return false;
    watch_of(job)->piece = copy_make_room(&tap->feed->pool, job, &piece);
    if (watch_of(job)->piece)
        start_copying(tap, watch_of(job)->piece);
    else
        tap->feed->counters.unchecked++;
    return true;
}

void tap_begin(struct tap *tap, struct job *job)
{
    job->llrs = NULL;
    if (!may_watch(tap, job))
        return;
    watch_of(job)->interest = standing_interest(tap, job);
    if (is_sampled(tap, job) && !watch_a_piece(tap, job))
        watch_of(job)->interest |= CHECK_ALWAYS;
    if (watch_of(job)->interest)
        watch_of(job)->note = copy_make_room(&tap->feed->pool, job, NULL);
    if (watch_of(job)->note) {
        job->llrs = copy_llrs(&tap->feed->pool, watch_of(job)->note);
        start_copying(tap, watch_of(job)->note);
    }
}

void tap_second_pass(struct tap *tap, struct job *job)
{
    struct note *note = watch_of(job)->note;
    if (note && !note->copy.due_roles)
        copy_in_stretches(tap, note, copy_roles(note, false));
}

void tap_expire(struct tap *tap, struct job *job)
{
    if (watch_of(job)->note || !may_watch(tap, job))
        return;
    watch_of(job)->interest = standing_interest(tap, job);
    if (watch_of(job)->interest & (CAPTURE_ALWAYS | CAPTURE_ON_FAILURE))
        watch_of(job)->note = copy_make_room(&tap->feed->pool, job, NULL);
}

/* What fits a stretch is copied at once, which saves the job a turn. */
static void finish_copying(struct tap *tap, struct note *note, bool is_wanted)
{
    unsigned roles = is_wanted ? copy_roles(note, false) : 0;
    if (is_wanted && job_has_result(&note->copy.job->completion))
        roles |= copy_roles(note, true);
    if (copy_bytes_left(note, roles) <= STRETCH_BYTES)
        copy_in(&tap->feed->pool, note, roles, STRETCH_BYTES);
    note->copy.ended = true;
    copy_in_stretches(tap, note, roles);
}

static bool awaits_copy(const struct job *job)
{
    const struct note *note = watch_of(job)->note, *piece = watch_of(job)->piece;
    return (note && note->copy.due_roles) || (piece && piece->copy.due_roles);
}

bool tap_end(struct tap *tap, struct job *job)
{
    if (job->completion.status == PHYD_INVALID)
        watch_of(job)->interest = 0;
    struct note *note = watch_of(job)->note;
    uint64_t deadline_ns = job->request.deadline_ns;
    if (note && !note->copy.staged)
        finish_copying(tap, note, is_kept(job, deadline_ns && deadline_ns < clock_now_ns()));
    if (watch_of(job)->piece)
        finish_copying(tap, watch_of(job)->piece, job_has_result(&job->completion));
    return awaits_copy(job);
}

struct job *tap_copy(struct tap *tap, uint64_t now_ns)
{
    struct note *note = TAILQ_FIRST(&tap->copying);
    struct note_copy *copy = &note->copy;
    uint64_t deadline_ns = copy->job->request.deadline_ns;
    if (copy->ended && deadline_ns > now_ns && deadline_ns - now_ns < DEADLINE_MARGIN_NS) {
        copy->due_roles = 0;
    } else {
        copy_in(&tap->feed->pool, note, copy->due_roles, STRETCH_BYTES);
        copy->due_roles &= ~copy->whole_roles;
    }
    if (copy->due_roles)
        return NULL;
    TAILQ_REMOVE(&tap->copying, note, copy.link);
    return copy->ended && !awaits_copy(copy->job) ? copy->job : NULL;
}

void tap_salvage(struct tap *tap, struct job *job)
{
    if (!may_watch(tap, job) || mode_of(tap) == PHYD_RECORD_OFF)
        return;
    watch_of(job)->interest |= CAPTURE_ON_FAILURE;
    struct pool *pool = &tap->feed->pool;
    if (!watch_of(job)->note)
        watch_of(job)->note = copy_make_room(pool, job, NULL);
    if (watch_of(job)->note)
        copy_in(pool, watch_of(job)->note, copy_roles(watch_of(job)->note, false), UINT64_MAX);
}

/* Posting */

/* Keeps the marks up to date. For a job that is no round, returns the end that it puts to a chain.
 */
static unsigned follow_sequence(struct tap *tap, const struct job *job, bool is_round)
{
    enum job_step step = job->place.step;
    unsigned status = job->completion.status;
    /* These two are answered out of their turn. */
    if (step == JOB_STANDS_ALONE || status == PHYD_CANCELLED || status == PHYD_DEVICE_FAULT)
        return 0;
    uint32_t hash = hash_pair(job->client, job->place.key);
    uint32_t *mark = &tap->marks[hash % TAP_MARKS];
    if (is_round && status != PHYD_OK) {
        *mark = hash;
        return 0;
    }
    if (*mark != hash || (step == JOB_CONTINUES && status != PHYD_OK))
        return 0;
    *mark = 0;
    if (step == JOB_CONTINUES)
        return CAPTURE_END_SUCCESS;
    return step == JOB_RELEASES ? CAPTURE_END_RELEASE : CAPTURE_END_NEW_DATA;
}

/* A decode ran with the default of its own start, which a reload may have changed since. The limit
 * is read from the request, because a PUSCH's room may belong to another job by now. */
static uint8_t default_iterations_of(const struct tap *tap, const struct job *job)
{
    const struct phyd_job *request = &job->request;
    bool used_it = job->kind->harq_subject && job_has_result(&job->completion) &&
                   !(request->kind == PHYD_PUSCH ? request->pusch.max_iterations
                                                 : request->ldpc.max_iterations);
    return used_it ? job->ldpc.work.max_iterations : (uint8_t)tap->feed->default_iterations;
}

static void post(struct tap *tap, const struct job *job, struct note *note)
{
    struct recorder_feed *feed = tap->feed;
    note->connection = job->client;
    note->index_losses = feed->index_losses;
    note->kind = job->kind;
    note->place = note->is_piece ? (struct job_place){.step = JOB_STANDS_ALONE} : job->place;
    note->round.completion = job->completion;
    if (note->is_piece && job->kind->complete_piece)
        job->kind->complete_piece(job, note->piece_number, &note->round.completion);
    note->round.default_iterations = default_iterations_of(tap, job);
    if (!copy_describe(&feed->pool, note) &&
        note_interest_captures(note->interest, &job->completion))
        feed->counters.rounds_dropped++;
    if (!capture_round_has_input(&note->round))
        pool_shrink(&feed->pool, &note->block);
    note->letter = (struct letter){.handle = feed->handle_note, .subject = note};
    mailbox_post_quietly(&feed->inbox, &note->letter);
}

static void count_loss(struct tap *tap, const struct job *job, bool indexed)
{
    struct recorder_counters *counters = &tap->feed->counters;
    unsigned interest = watch_of(job)->interest;
    tap->feed->index_losses += indexed;
    counters->index_dropped += indexed;
    counters->rounds_dropped += note_interest_captures(interest, &job->completion);
    counters->unchecked += note_interest_checks(interest, &job->completion);
}

static void let_go(struct tap *tap, const struct job *job, struct note *note)
{
    if (note->copy.staged && job_has_result(&job->completion))
        copy_out(&tap->feed->pool, note);
    else
        copy_in_stretches(tap, note, 0);
    if (note->copy.weights)
        weight_store_put(tap->weights, note->copy.weights);
}

static void post_piece(struct tap *tap, const struct job *job, struct note *piece)
{
    let_go(tap, job, piece);
    piece->interest = CHECK_ALWAYS;
    piece->closes = 0;
    piece->indexed = false;
    if (job_has_result(&job->completion))
        post(tap, job, piece);
    else
        pool_give(&tap->feed->pool, piece->block);
}

/* Empty PRACH occasions would soon push every Msg3 out. */
static bool is_indexed(const struct tap *tap, const struct job *job)
{
    return is_urgent(job) && may_watch(tap, job) && mode_of(tap) != PHYD_RECORD_OFF &&
           (!job->kind->is_notable || note_stands_out(&job->completion));
}

void tap_answered(struct tap *tap, struct job *job)
{
    if (!tap->feed)
        return;
    if (watch_of(job)->piece)
        post_piece(tap, job, watch_of(job)->piece);
    struct note *note = watch_of(job)->note;
    if (note)
        let_go(tap, job, note);
    if (job->completion.status == PHYD_CANCELLED)
        watch_of(job)->interest = 0;

    bool is_round = is_kept(job, job->completion.flags & PHYD_DONE_LATE);
    bool indexed = is_indexed(tap, job);
    unsigned closes = follow_sequence(tap, job, is_round);
    if (!is_round && !indexed && !closes) {
        if (note)
            pool_give(&tap->feed->pool, note->block);
        return;
    }
    if (!note)
        note = copy_take_note(&tap->feed->pool, job, indexed || closes ? POOL_INDEX : POOL_BULK);
    if (!note) {
        count_loss(tap, job, indexed);
        return;
    }
    note->interest = is_round ? (uint8_t)watch_of(job)->interest : 0;
    note->closes = (uint8_t)closes;
    note->indexed = indexed;
    post(tap, job, note);
}

void tap_published(struct tap *tap)
{
    struct recorder_feed *feed = tap->feed;
    if (!feed)
        return;
    count_one(&feed->activity);
    /* The recorder raises the flag and then looks into its inbox; we have posted, and now look at
     * the flag. All four accesses are sequentially consistent. */
    if (feed->asleep && atomic_exchange(&feed->asleep, false))
        mailbox_signal(&feed->inbox);
}
