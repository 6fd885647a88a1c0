#include "client/cli/channel/long_job.h"

#include <errno.h>

#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "kernels/job/run.h"
#include "proto/clock.h"

struct watch {
    const char *label;
    const struct phyd_progress *progress;
    uint64_t done;
    uint64_t advanced_ns, shown_ns;
};

/* Returns the time for which the job has stood still. */
static uint64_t look(struct watch *watch)
{
    uint64_t now_ns = phyd_now_ns();
    /* Pairs with the daemon's release: the total is there by now. */
    uint64_t done = __atomic_load_n(&watch->progress->done, __ATOMIC_ACQUIRE);
    uint64_t total = __atomic_load_n(&watch->progress->total, __ATOMIC_RELAXED);
    if (done != watch->done)
        watch->advanced_ns = now_ns;
    watch->done = done;
    if (total > 0 && now_ns - watch->shown_ns >= PROGRESS_INTERVAL_NS) {
        progress_show_bar(watch->label, (double)done / (double)total);
        watch->shown_ns = now_ns;
    }
    return now_ns - watch->advanced_ns;
}

static void show_progress(void *watch)
{
    look(watch);
}

static void run_here(struct session *session, const struct phyd_job *job, struct watch *watch,
                     struct phyd_completion *completion)
{
    session->runner->after_pass = show_progress;
    session->runner->context = watch;
    *completion = job_run(session->runner, job, session->arena, session->arena_bytes);
    session->runner->after_pass = NULL;
}

static int run_on_daemon(struct session *session, const struct phyd_job *job, struct watch *watch,
                         struct phyd_completion *completion)
{
    int status = session_submit(session, job, 1);
    if (status != STATUS_OK)
        return status;
    int count;
    while ((count = phyd_wait(session->queue, completion, 1, PROGRESS_INTERVAL_NS)) == -ETIMEDOUT)
        if (look(watch) > SESSION_PATIENCE_SECONDS * NS_PER_SECOND)
            return no_daemon("the job has not advanced in %d seconds (see the daemon's log)",
                             SESSION_PATIENCE_SECONDS);
    if (count <= 0 || completion->status == PHYD_DISCONNECTED ||
        completion->status == PHYD_CANCELLED)
        return no_daemon("the daemon stopped before the job was done (its log says why)");
    return STATUS_OK;
}

int long_job_run(struct session *session, const struct phyd_job *job,
                 struct phyd_completion *completion)
{
    bool is_wave = job->kind == PHYD_WAVE;
    struct phyd_span span = is_wave ? job->wave.progress : job->convolve.progress;
    struct watch watch = {.label = is_wave ? "wave" : "convolve",
                          .progress = (const struct phyd_progress *)(session->arena + span.offset),
                          .advanced_ns = phyd_now_ns()};
    fflush(stdout);

    int status = STATUS_OK;
    if (session->connection)
        status = run_on_daemon(session, job, &watch, completion);
    else
        run_here(session, job, &watch, completion);
    if (status != STATUS_OK)
        return status;
    progress_clear();
    return require_result(completion);
}
