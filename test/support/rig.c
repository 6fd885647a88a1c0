#include "test/support/rig.h"

#include <inttypes.h>

#include "proto/kinds.h"
#include "test/support/signal_model.h"

struct test_daemon *phyd;

int rig_stop_daemon(void **state)
{
    (void)state;
    test_daemon_stop(phyd);
    return 0;
}

int rig_setup(void **state)
{
    *state = rig_open(phyd);
    return 0;
}

int rig_teardown(void **state)
{
    rig_close(*state);
    return 0;
}

/* Connecting */

static int connect_to(const char *socket, const char *name, uint64_t arena_bytes,
                      struct phyd **connection)
{
    struct phyd_options options = {
        .socket = socket, .name = name, .arena_bytes = arena_bytes, .timeout_ms = TEST_PATIENCE_MS};
    return phyd_connect(&options, connection);
}

int try_connect(const char *name, uint64_t arena_bytes, struct phyd **connection)
{
    return connect_to(phyd->socket, name, arena_bytes, connection);
}

struct rig *rig_connect(const char *socket, const char *name, uint64_t arena_bytes, unsigned depth)
{
    struct rig *rig = zeroed(sizeof *rig);
    if (connect_to(socket, name, arena_bytes, &rig->connection) < 0 ||
        phyd_queue_open(rig->connection, depth, &rig->queue) < 0)
        fail_msg("%s", phyd_error());
    rig->arena = phyd_arena(rig->connection);
    rig->random = test_seed();
    return rig;
}

struct rig *rig_open(const struct test_daemon *daemon)
{
    return rig_open_as(daemon, NULL);
}

struct rig *rig_open_as(const struct test_daemon *daemon, const char *name)
{
    struct rig *rig = rig_connect(daemon->socket, name, RIG_ARENA_BYTES, RIG_DEPTH);
    assert_int_equal(phyd_daemon_backend(rig->connection), test_backend());
    rig_reset(rig);
    return rig;
}

struct rig *rig_open_small(const struct test_daemon *daemon, const char *name, unsigned depth)
{
    struct rig *rig = rig_connect(daemon->socket, name, WORKLOAD_BYTES, depth);
    workload_fill(rig->arena);
    return rig;
}

void rig_close(struct rig *rig)
{
    phyd_close(rig->connection);
    free(rig);
}

/* The daemon's status */

json_t *rig_status(struct rig *rig)
{
    static json_t *status;
    char *text;
    assert_int_equal(phyd_daemon_status(rig->connection, &text), 0);
    json_decref(status);
    status = json_loads(text, 0, NULL);
    free(text);
    assert_non_null(status);
    return status;
}

json_int_t rig_count(struct rig *rig, const char *path)
{
    const json_t *count = value_at(rig_status(rig), path);
    assert_true(json_is_integer(count));
    return json_integer_value(count);
}

size_t rig_client_count(struct rig *rig)
{
    return length_at(rig_status(rig), "clients");
}

json_int_t rig_jobs_of(struct rig *rig, pid_t pid)
{
    const json_t *clients = value_at(rig_status(rig), "clients");
    json_int_t jobs = 0;
    for (size_t i = 0; i < json_array_size(clients); i++)
        if (number_at(json_array_get(clients, i), "pid") == pid)
            jobs += (json_int_t)number_at(json_array_get(clients, i), "jobs");
    return jobs;
}

unsigned rig_jobs_named(struct rig *rig, const char *name)
{
    const json_t *clients = value_at(rig_status(rig), "clients");
    /* The newest, since a namesake may not have left yet. */
    for (size_t i = json_array_size(clients); i-- > 0;)
        if (strcmp(text_at(json_array_get(clients, i), "name"), name) == 0)
            return (unsigned)number_at(json_array_get(clients, i), "jobs");
    fail_msg("the daemon has no client named %s", name);
    return 0;
}

/* Running jobs */

void rig_send(struct rig *rig, struct phyd_job job)
{
    assert_int_equal(phyd_submit(rig->queue, &job, 1), 0);
}

struct phyd_completion rig_wait(struct rig *rig)
{
    struct phyd_completion done;
    assert_int_equal(phyd_wait(rig->queue, &done, 1, TEST_PATIENCE_NS), 1);
    return done;
}

struct phyd_completion rig_call(struct rig *rig, struct phyd_job job)
{
    rig_send(rig, job);
    struct phyd_completion done = rig_wait(rig);
    assert_int_equal(done.cookie, job.cookie);
    return done;
}

void rig_call_all(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                  struct phyd_completion *completions)
{
    struct phyd_job *numbered = zeroed(count * sizeof *numbered);
    for (unsigned i = 0; i < count; i++) {
        numbered[i] = jobs[i];
        numbered[i].cookie = i;
        completions[i] = (struct phyd_completion){0};
    }
    assert_int_equal(phyd_submit(rig->queue, numbered, count), 0);
    free(numbered);

    for (unsigned i = 0; i < count; i++) {
        struct phyd_completion done = rig_wait(rig);
        assert_in_range(done.cookie, 0, count - 1);
        assert_int_equal(completions[done.cookie].status, 0);
        completions[done.cookie] = done;
    }
}

/* Copies what the job may write from the arena to `allowed`. */
static void allow_outputs(const struct rig *rig, const struct phyd_job *job, uint8_t *allowed)
{
    struct phyd_span written[3] = {job->output};
    if (ldpc_is_decode(job)) {
        written[1] = job->ldpc.block_results;
        written[2] = job->ldpc.soft_out;
    } else if (job->kind == PHYD_CONVOLVE) {
        written[1] = job->convolve.progress;
        written[2] = job->convolve.scratch;
    } else if (job->kind == PHYD_WAVE) {
        written[1] = job->wave.progress;
        written[2] = job->wave.field;
    }
    for (size_t i = 0; i < COUNT_OF(written); i++)
        memcpy(allowed + written[i].offset, rig_at(rig, written[i]), written[i].bytes);
}

/* Lasts until the next call. */
static const char *describe(const struct phyd_job *job)
{
    static char text[DESCRIPTION_BYTES];
    if (job_family_of(job) == FAMILY_LDPC)
        return describe_job(job, text);
    return job_family_of(job) == FAMILY_SIGNAL ? signal_describe(job)
                                               : kind_row_of(job->kind)->name;
}

static void run_guarded(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                        struct phyd_completion *completions)
{
    uint8_t *allowed = memcpy(zeroed(rig->used), rig->arena, rig->used);
    rig_call_all(rig, jobs, count, completions);
    /* A job that reached no backend writes nothing at all. */
    for (unsigned i = 0; i < count; i++)
        if (completions[i].backend != PHYD_BACKEND_NONE)
            allow_outputs(rig, &jobs[i], allowed);

    size_t at = first_difference(allowed, rig->arena, rig->used);
    free(allowed);
    if (at < rig->used)
        fail_msg("arena byte %zu was changed; the last job is %s", at, describe(&jobs[count - 1]));
}

struct phyd_completion rig_run(struct rig *rig, const struct phyd_job *job)
{
    struct phyd_completion done;
    run_guarded(rig, job, 1, &done);
    return done;
}

struct phyd_completion rig_expect(struct rig *rig, const struct phyd_job *job,
                                  enum phyd_status status)
{
    struct phyd_completion done = rig_run(rig, job);
    if (done.status != status)
        fail_msg("%s (field %s, %u iterations) instead of %s for %s", phyd_status_name(done.status),
                 phyd_field_name(done.field), done.ldpc.iterations, phyd_status_name(status),
                 describe(job));
    return done;
}

struct phyd_completion rig_expect_ok(struct rig *rig, const struct phyd_job *job)
{
    struct phyd_completion done = rig_expect(rig, job, PHYD_OK);
    assert_int_equal(done.field, PHYD_FIELD_NONE);
    assert_int_equal(done.backend, test_backend());
    return done;
}

struct phyd_completion rig_expect_output(struct rig *rig, const struct phyd_job *job,
                                         const uint8_t *output)
{
    struct phyd_completion done = rig_expect_ok(rig, job);
    size_t at = first_difference(output, rig_at(rig, job->output), job->output.bytes);
    if (at < job->output.bytes)
        fail_msg("output byte %zu of %" PRIu64 " is wrong in %s", at, job->output.bytes,
                 describe(job));
    return done;
}

struct phyd_completion rig_run_long(struct rig *rig, const struct phyd_job *job)
{
    struct phyd_completion done = rig_expect_ok(rig, job);
    const struct phyd_progress *progress = rig_progress(rig, job);
    assert_true(progress->total > 0 && progress->done == progress->total);
    return done;
}

static const struct phyd_job *upload_for(const struct phyd_job *jobs, unsigned index)
{
    const struct phyd_job *job = &jobs[index];
    uint64_t id = job->kind == PHYD_BEAMFORM ? job->beamform.weights_id : job->ofdm.weights_id;
    while (index--)
        if (jobs[index].kind == PHYD_WEIGHTS_UPLOAD && jobs[index].weights.id == id)
            return &jobs[index];
    return NULL;
}

void rig_run_signals(struct rig *rig, const struct phyd_job *jobs, unsigned count, bool by_formula,
                     struct phyd_completion *completions)
{
    run_guarded(rig, jobs, count, completions);
    for (unsigned i = 0; i < count; i++)
        signal_check(&(struct model){&jobs[i], upload_for(jobs, i), rig->arena, by_formula},
                     &completions[i]);
}

void rig_check_next(struct rig *rig)
{
    struct phyd_completion done = rig_wait(rig);
    assert_true(workload_verify(rig->arena, &done));
}

void rig_check_service(struct rig *rig)
{
    static uint64_t cookie;
    struct phyd_completion done = rig_call(rig, workload_encode(cookie++));
    assert_true(workload_verify(rig->arena, &done));
}
