#include "client/cli/bler/run.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "proto/clock.h"

enum {
    /* How far the threads may run ahead of the oldest batch that is not counted. */
    WINDOW_BATCHES = 4 * BLER_MAX_THREADS
};

/* Batches finish in any order but are counted in their own, and blocks past the limit are dropped:
 * the point is what one thread would have measured. */
struct tally {
    struct bler_run *run;
    struct bler_limit limit;
    const char *activity;
    unsigned batch_size;

    pthread_mutex_t lock; /* for what follows; outcomes are their batch's until it is ready */
    pthread_cond_t moved;
    struct bler_point point;
    unsigned threads_started;
    uint64_t batches_taken, batches_counted;
    uint64_t progress_due_ns;
    struct phyd_completion failure; /* status 0: none */
    bool ready[WINDOW_BATCHES];
    struct bler_outcome outcomes[WINDOW_BATCHES][BLER_MAX_SLOTS];
};

void bler_run_open(struct bler_run *run, const struct bler_link *link, unsigned threads)
{
    run->link = *link;
    pthread_rwlock_init(&run->turn, NULL);
    run->batches = allocate(threads, sizeof *run->batches);
    uint64_t arena_bytes = 0;
    for (unsigned i = 0; i < threads; i++) {
        run->batches[i].first_harq_id = (uint64_t)i * BLER_MAX_SLOTS;
        run->batches[i].turn = &run->turn;
        bler_batch_lay_out(&run->batches[i], link, &arena_bytes);
    }
    exit_unless_ok(session_open_either(&run->session, arena_bytes, 0));

    struct phyd_sizes sizes = bler_sizes(link);
    /* The processors are needed for noise, or by the daemon. */
    run->session.waiting = SESSION_SLEEPS;
    unsigned slots = bler_batch_size(link);
    while (run->threads < threads) {
        struct bler_batch *batch = &run->batches[run->threads++];
        if (bler_is_from_iq(link))
            air_open(&batch->air, 0);
        else if (!job_runner_open(&batch->encoder, 0, 0))
            out_of_memory();
        exit_unless_ok(
            session_branch(&batch->session, &run->session, slots, (size_t)slots * sizes.blocks));
    }
}

void bler_run_close(struct bler_run *run)
{
    for (unsigned i = 0; i < run->threads; i++) {
        if (bler_is_from_iq(&run->link))
            air_close(&run->batches[i].air);
        else
            job_runner_close(&run->batches[i].encoder);
        session_close(&run->batches[i].session);
    }
    free(run->batches);
    pthread_rwlock_destroy(&run->turn);
    session_close(&run->session);
}

static bool has_ended(const struct tally *tally)
{
    return tally->failure.status || tally->point.errors >= tally->limit.errors ||
           tally->point.blocks >= tally->limit.blocks;
}

static void count_block(struct tally *tally, const struct bler_outcome *outcome)
{
    struct bler_point *point = &tally->point;
    point->blocks++;
    point->errors += tally->run->link.awgn.silent ? outcome->false_pass : !outcome->right;
    point->false_passes += outcome->false_pass;
    point->rounds += outcome->rounds;
    point->dtx_rounds += outcome->dtx_rounds;
    point->iterations += outcome->iterations;
    point->delivered += outcome->right;
    point->square_delay_errors += outcome->delay_error_us * outcome->delay_error_us;
    point->fastest_ns = MIN(point->fastest_ns, outcome->latency_ns);
}

static void count_ready_batches(struct tally *tally)
{
    for (size_t at; tally->ready[at = tally->batches_counted % WINDOW_BATCHES];) {
        for (unsigned i = 0; i < tally->batch_size && !has_ended(tally); i++)
            count_block(tally, &tally->outcomes[at][i]);
        tally->ready[at] = false;
        tally->batches_counted++;
    }
}

static void show_progress(struct tally *tally)
{
    const struct bler_point *point = &tally->point;
    uint64_t now_ns = phyd_now_ns();
    if (now_ns < tally->progress_due_ns)
        return;
    tally->progress_due_ns = now_ns + PROGRESS_INTERVAL_NS;
    progress_show("%s %.2f dB: %" PRIu64 " error%s in %" PRIu64 " block%s", tally->activity,
                  point->esn0_db, point->errors, plural(point->errors), point->blocks,
                  plural(point->blocks));
}

/* Called with the lock, which it lets go of while it works. */
static void run_next_batch(struct tally *tally, struct bler_batch *batch)
{
    size_t at = tally->batches_taken % WINDOW_BATCHES;
    uint64_t first = tally->batches_taken++ * tally->batch_size;
    uint64_t left = tally->limit.blocks - first;
    unsigned count = left < tally->batch_size ? (unsigned)left : tally->batch_size;
    struct phyd_completion failure = {0};

    pthread_mutex_unlock(&tally->lock);
    bool ran =
        bler_batch_run(batch, &tally->run->link, first, count, tally->outcomes[at], &failure);
    pthread_mutex_lock(&tally->lock);

    tally->ready[at] = ran;
    if (!ran && !tally->failure.status)
        tally->failure = failure;
    count_ready_batches(tally);
    show_progress(tally);
    pthread_cond_broadcast(&tally->moved);
}

static void *work(void *argument)
{
    struct tally *tally = argument;
    pthread_mutex_lock(&tally->lock);
    struct bler_batch *batch = &tally->run->batches[tally->threads_started++];
    while (!has_ended(tally) && tally->batches_taken * tally->batch_size < tally->limit.blocks) {
        if (tally->batches_taken - tally->batches_counted == WINDOW_BATCHES)
            pthread_cond_wait(&tally->moved, &tally->lock);
        else
            run_next_batch(tally, batch);
    }
    pthread_mutex_unlock(&tally->lock);
    return NULL;
}

/* This thread is one of them. One that can't be started only makes the others work longer. */
static void work_on_every_thread(struct tally *tally)
{
    pthread_t helpers[BLER_MAX_THREADS];
    unsigned count = 0;
    while (count + 1 < tally->run->threads && !pthread_create(&helpers[count], NULL, work, tally))
        count++;
    work(tally);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
}

static int explain(const struct phyd_completion *failure)
{
    if (shows_daemon_gone(failure))
        return no_daemon("the daemon stopped, or stopped answering (its log says why)");
    if (!job_has_result(failure))
        return require_result(failure);
    if (failure->flags & PHYD_DONE_DEEP_SKIPPED)
        return check_failed("the daemon keeps skipping the deep pass (raise deep_limit_bits under "
                            "[ldpc] in its configuration, or use --local)");
    return check_failed("the daemon keeps losing soft bits between rounds (raise expiry_ms under "
                        "[harq] in its configuration, or use --local)");
}

struct bler_point bler_run_point(struct bler_run *run, double esn0_db, struct bler_limit limit,
                                 const char *activity)
{
    run->link.awgn.esn0_db = esn0_db;
    if (!bler_is_from_iq(&run->link))
        awgn_set_magnitude(&run->link.awgn, run->link.magnitude);
    struct tally tally = {.run = run,
                          .limit = limit,
                          .activity = activity,
                          .batch_size = bler_batch_size(&run->link),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .moved = PTHREAD_COND_INITIALIZER,
                          .point = {.esn0_db = esn0_db, .fastest_ns = UINT64_MAX}};
    show_progress(&tally);
    work_on_every_thread(&tally);
    progress_clear();
    pthread_cond_destroy(&tally.moved);
    pthread_mutex_destroy(&tally.lock);
    if (tally.failure.status)
        exit_unless_ok(explain(&tally.failure));
    return tally.point;
}
