#include "client/cli/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "kernels/job/run.h"
#include "proto/cache_line.h"
#include "proto/clock.h"
#include "proto/kinds.h"

enum {
    /* Polling this long first keeps the time to wake up out of a short job's latency. */
    POLL_MS = 2,
    /* The largest upload. */
    LOCAL_WEIGHT_BYTES =
        sizeof(float[2]) * PHYD_MAX_ANTENNAS * PHYD_MAX_PORTS * PHYD_MAX_SUBCARRIERS,
};

bool session_connect(struct session *session, struct phyd_options options, unsigned depth)
{
    *session = (struct session){.patience_seconds = SESSION_PATIENCE_SECONDS};
    if (!options.socket)
        options.socket = common_options.socket;
    options.flags = PHYD_NO_RECONNECT;
    if (phyd_connect(&options, &session->connection) < 0)
        return false;
    if (depth > 0 && phyd_queue_open(session->connection, depth, &session->queue) < 0) {
        session_close(session);
        return false;
    }
    session->arena = phyd_arena(session->connection);
    session->arena_bytes = phyd_arena_bytes(session->connection);
    return true;
}

static struct job_runner *new_runner(size_t harq_blocks, size_t weight_bytes)
{
    struct job_runner *runner = allocate(1, sizeof *runner);
    if (!job_runner_open(runner, harq_blocks, weight_bytes))
        out_of_memory();
    return runner;
}

void session_open_here(struct session *session, uint64_t arena_bytes)
{
    *session = (struct session){.runner = new_runner(NR_MAX_BLOCKS, LOCAL_WEIGHT_BYTES),
                                .arena = allocate(arena_bytes, 1),
                                .arena_bytes = arena_bytes};
}

static int open_local(struct session *session, uint64_t arena_bytes, const char *reason)
{
    session_open_here(session, arena_bytes);
    if (!common_options.json)
        print_line("Running in this process (cpu)%s%s",
                   reason ? ", as there is no daemon to use: " : "", reason ? reason : ".");
    return STATUS_OK;
}

int session_open(struct session *session, uint64_t arena_bytes, unsigned depth)
{
    if (common_options.local)
        return open_local(session, arena_bytes, NULL);
    return session_open_as(session, NULL, arena_bytes, depth);
}

int session_open_as(struct session *session, const char *name, uint64_t arena_bytes, unsigned depth)
{
    if (!session_connect(session, (struct phyd_options){.name = name, .arena_bytes = arena_bytes},
                         depth))
        return no_daemon("%s", phyd_error());
    return STATUS_OK;
}

int session_open_either(struct session *session, uint64_t arena_bytes, unsigned depth)
{
    if (common_options.local)
        return open_local(session, arena_bytes, NULL);
    if (session_connect(session, (struct phyd_options){.arena_bytes = arena_bytes}, depth)) {
        if (!common_options.json)
            printf("Running on the daemon (%s).\n", session_backend(session));
        return STATUS_OK;
    }
    if (common_options.socket)
        return no_daemon("%s", phyd_error());
    return open_local(session, arena_bytes, phyd_error());
}

int session_branch(struct session *branch, const struct session *parent, unsigned depth,
                   size_t harq_blocks)
{
    *branch = *parent;
    branch->is_branch = true;
    if (parent->runner)
        branch->runner = new_runner(harq_blocks, 0);
    else if (phyd_queue_open(parent->connection, depth, &branch->queue) < 0)
        return no_daemon("%s (each thread needs a queue: see --threads)", phyd_error());
    return STATUS_OK;
}

void session_close(struct session *session)
{
    if (session->runner)
        job_runner_close(session->runner);
    if (session->runner && !session->is_branch)
        free(session->arena);
    if (!session->is_branch)
        phyd_close(session->connection);
    free(session->runner);
    *session = (struct session){0};
}

const char *session_backend(const struct session *session)
{
    return phyd_backend_name(session->connection ? phyd_daemon_backend(session->connection)
                                                 : PHYD_BACKEND_CPU);
}

int session_explain(int error)
{
    if (error == -ENOTCONN)
        return no_daemon("the daemon stopped before the work was done (its log says why)");
    if (error == -ETIMEDOUT)
        return no_daemon("the daemon completed no job in %d seconds (see its log)",
                         SESSION_PATIENCE_SECONDS);
    return error < 0 ? check_failed("can't submit jobs: %s", strerror(-error)) : STATUS_OK;
}

int require_result(const struct phyd_completion *completion)
{
    if (job_has_result(completion))
        return STATUS_OK;
    if (shows_daemon_gone(completion))
        return session_explain(-ENOTCONN);
    switch (completion->status) {
    case PHYD_INVALID:
        if (completion->field == PHYD_FIELD_KIND)
            return check_failed("the daemon is too old to know this kind of job (upgrade it)");
        return bad_input("the job was refused: %s %s", phyd_field_name(completion->field),
                         phyd_field_rule(completion->field));
    case PHYD_OUT_OF_RESOURCES:
        if (completion->kind == PHYD_WEIGHTS_UPLOAD)
            return check_failed("the daemon has no room for these weights (raise client_quota_mib "
                                "or memory_mib under [weights] in its configuration)");
        if (completion->kind == PHYD_PUSCH)
            return check_failed("the daemon has no memory left for this client's PUSCH (raise "
                                "memory_mib under [uplink], or client_quota_mib or memory_mib "
                                "under [harq], in its configuration)");
        return check_failed("the daemon has no HARQ memory left for this client (raise "
                            "client_quota_mib or memory_mib under [harq] in its configuration)");
    default:
        return check_failed("the job ended as %s (see the daemon's log)",
                            phyd_status_name(completion->status));
    }
}

/* Returns the number of completions, or a negative errno. */
static int await(struct session *session, struct phyd_completion *completions, unsigned capacity)
{
    const uint64_t patience_ns = session->patience_seconds * NS_PER_SECOND;
    if (session->waiting != SESSION_SLEEPS) {
        bool only_polls = session->waiting == SESSION_POLLS;
        uint64_t poll_until = phyd_now_ns() + (only_polls ? patience_ns : POLL_MS * NS_PER_MS);
        do {
            int count = phyd_poll(session->queue, completions, capacity);
            if (count != 0)
                return count;
        } while (phyd_now_ns() < poll_until);
        if (only_polls)
            return -ETIMEDOUT;
    }
    return phyd_wait(session->queue, completions, capacity, (int64_t)patience_ns);
}

int session_run_all(struct session *session, const struct phyd_job *jobs, unsigned count,
                    struct phyd_completion *completions)
{
    if (session->runner) {
        for (unsigned i = 0; i < count; i++)
            completions[i] =
                job_run(session->runner, &jobs[i], session->arena, session->arena_bytes);
        return 0;
    }
    int result = phyd_submit(session->queue, jobs, count);
    for (unsigned done = 0; result >= 0 && done < count; done += (unsigned)result)
        result = await(session, completions + done, count - done);
    return result < 0 ? result : 0;
}

int session_run(struct session *session, const struct phyd_job *job, struct timed_completion *done)
{
    uint64_t start_ns = phyd_now_ns();
    int error = session_run_all(session, job, 1, &done->completion);
    done->latency_ns = phyd_now_ns() - start_ns;
    return error ? session_explain(error) : require_result(&done->completion);
}

/* Jobs that stay in flight */

int session_submit(struct session *session, const struct phyd_job *jobs, unsigned count)
{
    return session_explain(phyd_submit(session->queue, jobs, count));
}

int session_collect(struct session *session, bool wait, struct phyd_completion *completions,
                    unsigned capacity, unsigned *count)
{
    int result = wait ? await(session, completions, capacity)
                      : phyd_poll(session->queue, completions, capacity);
    *count = result < 0 ? 0 : (unsigned)result;
    return session_explain(result);
}

/* Long jobs */

struct watch {
    struct job_watcher watcher;
    struct phyd_progress *progress;
};

static bool tell_watcher(const struct watch *watch)
{
    /* Pairs with the daemon's release: the total is there by now. */
    uint64_t done = __atomic_load_n(&watch->progress->done, __ATOMIC_ACQUIRE);
    uint64_t total = __atomic_load_n(&watch->progress->total, __ATOMIC_RELAXED);
    return watch->watcher.goes_on(watch->watcher.context, total ? (double)done / (double)total : 0);
}

static void after_pass(void *watch)
{
    tell_watcher(watch);
}

int session_run_watched(struct session *session, const struct phyd_job *job,
                        struct job_watcher watcher, struct phyd_completion *completion)
{
    struct phyd_span span = job->kind == PHYD_WAVE ? job->wave.progress : job->convolve.progress;
    struct watch watch = {watcher, (struct phyd_progress *)(session->arena + span.offset)};
    *watch.progress = (struct phyd_progress){0};
    *completion = (struct phyd_completion){0};

    int result;
    if (session->runner) {
        session->runner->after_pass = after_pass;
        session->runner->context = &watch;
        result = session_run_all(session, job, 1, completion);
        session->runner->after_pass = NULL;
    } else if ((result = phyd_submit(session->queue, job, 1)) == 0) {
        do
            result = phyd_wait(session->queue, completion, 1, (int64_t)watcher.interval_ns);
        while (tell_watcher(&watch) && result == -ETIMEDOUT);
    }
    if (result == -ETIMEDOUT)
        return STATUS_OK;
    return result < 0 ? session_explain(result) : require_result(completion);
}

struct bar {
    const char *label;
    double share;
    uint64_t advanced_ns, shown_ns;
};

static bool show_while_it_advances(void *context, double share)
{
    struct bar *bar = context;
    uint64_t now_ns = phyd_now_ns();
    if (share != bar->share)
        bar->advanced_ns = now_ns;
    bar->share = share;
    if (share < 1 && now_ns - bar->shown_ns >= PROGRESS_INTERVAL_NS) {
        progress_show_bar(bar->label, share);
        bar->shown_ns = now_ns;
    }
    return now_ns - bar->advanced_ns <= SESSION_PATIENCE_SECONDS * NS_PER_SECOND;
}

int session_run_long(struct session *session, const struct phyd_job *job,
                     struct phyd_completion *completion)
{
    struct bar bar = {.label = kind_row_of(job->kind)->name, .advanced_ns = phyd_now_ns()};
    struct job_watcher watcher = {show_while_it_advances, &bar, PROGRESS_INTERVAL_NS};
    fflush(stdout);
    int status = session_run_watched(session, job, watcher, completion);
    progress_clear();
    if (status == STATUS_OK && !completion->status)
        return no_daemon("the job has not advanced in %d seconds (see the daemon's log)",
                         SESSION_PATIENCE_SECONDS);
    return status;
}

/* Arenas */

struct phyd_span reserve_span(uint64_t *used, uint64_t bytes)
{
    struct phyd_span span = {.offset = *used, .bytes = bytes};
    *used += whole_lines(bytes);
    return span;
}

void reserve_job(uint64_t *used, struct phyd_job *job)
{
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(job, &sizes);
    job->input = reserve_span(used, sizes.input_bytes);
    job->output = reserve_span(used, sizes.output_bytes);
    if (job->kind == PHYD_CONVOLVE) {
        job->convolve.filter = reserve_span(used, sizes.filter_bytes);
        job->convolve.scratch = reserve_span(used, sizes.scratch_bytes);
        job->convolve.progress = reserve_span(used, sizeof(struct phyd_progress));
    } else if (job->kind == PHYD_WAVE) {
        struct phyd_wave *wave = &job->wave;
        wave->field = reserve_span(used, 2 * sizeof(double) * sizes.input_bytes);
        wave->source = reserve_span(used, sizeof(double) * wave->source_steps);
        wave->receiver_cells = reserve_span(used, sizeof(struct phyd_cell) * wave->receivers);
        wave->progress = reserve_span(used, sizeof(struct phyd_progress));
    }
}

void reserve_in_grid(uint64_t *used, struct phyd_job *job, const struct phyd_job *other)
{
    job->input = other->input;
    job->output = reserve_span(used, job->pusch.tbs / 8);
}
