#include "client/cli/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/report.h"
#include "kernels/job/run.h"
#include "proto/cache_line.h"
#include "proto/clock.h"

enum {
    /* Polling this long first keeps the time to wake up out of a short job's latency. */
    POLL_MS = 2,
    /* The largest upload. */
    LOCAL_WEIGHT_BYTES =
        sizeof(float[2]) * PHYD_MAX_ANTENNAS * PHYD_MAX_PORTS * PHYD_MAX_SUBCARRIERS,
};

static bool try_open(struct session *session, const char *name, uint64_t arena_bytes,
                     unsigned depth)
{
    *session = (struct session){0};
    struct phyd_options options = {.socket = common_options.socket,
                                   .name = name,
                                   .arena_bytes = arena_bytes,
                                   .flags = PHYD_NO_RECONNECT};
    if (phyd_connect(&options, &session->connection) < 0)
        return false;
    if (depth > 0 && phyd_queue_open(session->connection, depth, &session->queue) < 0) {
        session_close(session);
        return false;
    }
    session->arena = phyd_arena(session->connection);
    return true;
}

static int open_local(struct session *session, uint64_t arena_bytes, const char *reason)
{
    struct job_runner *runner = allocate(1, sizeof *runner);
    if (!job_runner_open(runner, NR_MAX_BLOCKS, LOCAL_WEIGHT_BYTES))
        out_of_memory();
    *session = (struct session){
        .runner = runner, .arena = allocate(arena_bytes, 1), .arena_bytes = arena_bytes};
    if (common_options.json)
        return STATUS_OK;
    printf("Running in this process (cpu)%s", reason ? ", as there is no daemon to use: " : "");
    print_text(reason ? reason : ".");
    putchar('\n');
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
    if (!try_open(session, name, arena_bytes, depth))
        return no_daemon("%s", phyd_error());
    return STATUS_OK;
}

int session_open_either(struct session *session, uint64_t arena_bytes, unsigned depth)
{
    if (common_options.local)
        return open_local(session, arena_bytes, NULL);
    if (try_open(session, NULL, arena_bytes, depth)) {
        if (!common_options.json)
            printf("Running on the daemon (%s).\n", session_backend(session));
        return STATUS_OK;
    }
    if (common_options.socket)
        return no_daemon("%s", phyd_error());
    return open_local(session, arena_bytes, phyd_error());
}

void session_close(struct session *session)
{
    if (session->runner) {
        job_runner_close(session->runner);
        free(session->runner);
        free(session->arena);
    }
    phyd_close(session->connection);
    *session = (struct session){0};
}

const char *session_backend(const struct session *session)
{
    return phyd_backend_name(session->connection ? phyd_daemon_backend(session->connection)
                                                 : PHYD_BACKEND_CPU);
}

static int daemon_stopped(void)
{
    return no_daemon("the daemon stopped before the work was done (its log says why)");
}

int session_submit(struct session *session, const struct phyd_job *jobs, unsigned count)
{
    int error = phyd_submit(session->queue, jobs, count);
    if (error == -ENOTCONN)
        return daemon_stopped();
    if (error < 0)
        return check_failed("can't submit %u job%s: %s", count, plural(count), strerror(-error));
    return STATUS_OK;
}

static int await(struct session *session, struct phyd_completion *completions, unsigned capacity)
{
    const uint64_t patience_ns = SESSION_PATIENCE_SECONDS * NS_PER_SECOND;
    uint64_t poll_until =
        phyd_now_ns() + (session->always_poll ? patience_ns : POLL_MS * NS_PER_MS);
    do {
        int count = phyd_poll(session->queue, completions, capacity);
        if (count != 0)
            return count;
    } while (phyd_now_ns() < poll_until);
    if (session->always_poll)
        return -ETIMEDOUT;
    return phyd_wait(session->queue, completions, capacity, (int64_t)patience_ns);
}

static int accept_collected(const struct phyd_completion *completions, int collected,
                            unsigned *count)
{
    if (collected == -ETIMEDOUT)
        return no_daemon("the daemon completed no job in %d seconds (see its log)",
                         SESSION_PATIENCE_SECONDS);
    if (collected < 0)
        return daemon_stopped();
    for (int i = 0; i < collected; i++)
        if (completions[i].status == PHYD_DISCONNECTED || completions[i].status == PHYD_CANCELLED)
            return daemon_stopped();
    *count = (unsigned)collected;
    return STATUS_OK;
}

int session_collect(struct session *session, struct phyd_completion *completions, unsigned capacity,
                    unsigned *count)
{
    return accept_collected(completions, await(session, completions, capacity), count);
}

int session_poll(struct session *session, struct phyd_completion *completions, unsigned capacity,
                 unsigned *count)
{
    return accept_collected(completions, phyd_poll(session->queue, completions, capacity), count);
}

bool is_result(const struct phyd_completion *completion)
{
    return completion->status == PHYD_OK || completion->status == PHYD_CRC_FAILED ||
           completion->status == PHYD_NO_SIGNAL;
}

int require_result(const struct phyd_completion *completion)
{
    if (is_result(completion))
        return STATUS_OK;
    switch (completion->status) {
    case PHYD_INVALID:
        return bad_input("the job was refused: %s %s", phyd_field_name(completion->field),
                         phyd_field_rule(completion->field));
    case PHYD_OUT_OF_RESOURCES:
        if (completion->kind == PHYD_WEIGHTS_UPLOAD)
            return check_failed("the daemon has no room for these weights (raise client_quota_mib "
                                "or memory_mib under [weights] in its configuration)");
        return check_failed("the daemon has no HARQ memory left for this client (raise "
                            "client_quota_mib or memory_mib under [harq] in its configuration)");
    default:
        return check_failed("the job ended as %s (see the daemon's log)",
                            phyd_status_name(completion->status));
    }
}

int session_run(struct session *session, const struct phyd_job *job, struct timed_completion *done)
{
    unsigned count;
    uint64_t start_ns = phyd_now_ns();
    int status = STATUS_OK;
    if (session->runner)
        done->completion = job_run(session->runner, job, session->arena, session->arena_bytes);
    else if ((status = session_submit(session, job, 1)) == STATUS_OK)
        status = session_collect(session, &done->completion, 1, &count);
    done->latency_ns = phyd_now_ns() - start_ns;
    return status == STATUS_OK ? require_result(&done->completion) : status;
}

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
}
