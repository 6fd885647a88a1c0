#include "client/cli/replay/daemon.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "client/cli/fields.h"
#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/kinds.h"

enum {
    PATIENCE_SECONDS = 10,
    /* Enough for most captures, so that few need a new connection. */
    LEAST_ARENA_BYTES = 4 << 20,
};

/* With no arena there is no queue. */
static bool connect_with(struct session *session, uint64_t arena_bytes)
{
    return !common_options.local &&
           session_connect(session, (struct phyd_options){.arena_bytes = arena_bytes},
                           arena_bytes > 0);
}

/* NULL if it gives none. */
static json_t *status_of(const struct session *session)
{
    char *text = NULL;
    bool is_given = phyd_daemon_status(session->connection, &text) == 0;
    json_t *status = is_given ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return status;
}

char *replay_daemon_folder(const char **reason)
{
    struct session session;
    if (!connect_with(&session, 0)) {
        *reason = common_options.local ? "--local asks no daemon for its folder" : phyd_error();
        return NULL;
    }
    json_t *status = status_of(&session);
    const char *folder = text_at(json_object_get(status, "recorder"), "directory");
    char *copy = *folder ? strdup(folder) : NULL;
    *reason = "the daemon has no capture folder";
    json_decref(status);
    session_close(&session);
    return copy;
}

static bool is_folder(const char *path, struct stat *info)
{
    return stat(path, info) == 0 && S_ISDIR(info->st_mode);
}

static void flush_if_its_own(const struct session *session, const struct stat *folder)
{
    json_t *status = status_of(session);
    const json_t *recorder = json_object_get(status, "recorder");
    struct stat own;
    if (is_folder(text_at(recorder, "directory"), &own) && own.st_dev == folder->st_dev &&
        own.st_ino == folder->st_ino &&
        phyd_daemon_record(session->connection, PHYD_RECORD_UNCHANGED, PHYD_RECORD_FLUSH) < 0 &&
        number_at(recorder, "open_chains") > 0)
        complain("warning: the failures of the last few seconds may be missing: %s", phyd_error());
    json_decref(status);
}

void replay_daemon_flush(char *const *inputs, unsigned count)
{
    struct session session = {0};
    for (unsigned i = 0; i < count; i++) {
        struct stat folder;
        if (!is_folder(inputs[i], &folder))
            continue;
        if (!session.connection && !connect_with(&session, 0))
            return;
        flush_if_its_own(&session, &folder);
    }
    session_close(&session);
}

static bool give_up(struct replay_daemon *daemon, const char *reason)
{
    session_close(&daemon->session);
    daemon->given_up = reason;
    return false;
}

static bool make_room(struct replay_daemon *daemon, uint64_t arena_bytes)
{
    if (daemon->given_up)
        return false;
    if (daemon->session.connection && daemon->session.arena_bytes >= arena_bytes)
        return true;
    session_close(&daemon->session);
    if (!connect_with(&daemon->session, MAX(arena_bytes, LEAST_ARENA_BYTES))) {
        if (common_options.socket)
            complain("warning: %s", phyd_error());
        return give_up(daemon,
                       common_options.local ? "--local was given" : "none could be reached");
    }
    daemon->session.waiting = SESSION_SLEEPS;
    daemon->session.patience_seconds = PATIENCE_SECONDS;
    json_t *status = status_of(&daemon->session);
    bool has_our_arithmetic = number_at(status, "arithmetic_version") == LDPC_ARITHMETIC_VERSION;
    json_decref(status);
    return has_our_arithmetic || give_up(daemon, "its arithmetic is of another version");
}

static uint64_t packed_bytes(const struct capture *capture)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < capture->round_count; i++) {
        struct job_spans spans = job_spans_of(&capture->rounds[i].job);
        bytes = job_spans_pack(&spans, bytes);
    }
    return bytes;
}

/* The round as a job of ours, with its sections in the arena after *used. */
static struct capture_round lay_out(const struct capture_round *original, uint8_t *arena,
                                    uint64_t *used)
{
    struct capture_round round = {.job = {.kind = original->job.kind,
                                          .job_class = PHYD_CLASS_BACKGROUND,
                                          .flags = PHYD_JOB_UNRECORDED}};
    memcpy(round.job.parameters, original->job.parameters, sizeof round.job.parameters);
    if (job_family_of(&round.job) == FAMILY_LDPC)
        round.job.ldpc = replay_effective_coding(original);
    struct job_spans spans = job_spans_of(&original->job);
    *used = job_spans_pack(&spans, *used);
    job_set_spans(&round.job, &spans);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
        struct phyd_span span = spans.of[role];
        if (span.bytes == 0)
            continue;
        round.sections[role] = (struct capture_section){arena + span.offset, span.bytes};
        if (job_span_is_written(role))
            memset(arena + span.offset, 0, span.bytes);
        else
            memcpy(arena + span.offset, original->sections[role].data, span.bytes);
    }
    return round;
}

/* Returns NULL, or why the round has no result. */
static const char *run_round(struct replay_daemon *daemon, struct capture_round *round)
{
    if (session_run_all(&daemon->session, &round->job, 1, &round->completion) < 0) {
        give_up(daemon, "it stopped answering");
        return daemon->given_up;
    }
    if (job_has_result(&round->completion))
        return NULL;
    switch (round->completion.status) {
    case PHYD_INVALID:
        return "it does not accept this job";
    case PHYD_OUT_OF_RESOURCES:
        return "it had no HARQ memory to spare";
    default:
        return "it gave no result (see its log)";
    }
}

/* One id for all chains, so that each replaces the soft bits of the one before. */
static void choose_harq(struct phyd_ldpc *ldpc, const struct capture_round *original, bool is_first)
{
    ldpc->harq_id = 0;
    if (ldpc->flags & PHYD_LDPC_HARQ &&
        (is_first || original->completion.flags & PHYD_DONE_HARQ_LOST))
        ldpc->flags |= PHYD_LDPC_NEW_DATA;
}

/* Makes a capture of today's run. A busy daemon may skip a deep pass or lose soft bits, and a rerun
 * of that capture allows for both. `origins` gets each round's place in the original. */
static const char *run_chain(struct replay_daemon *daemon, const struct capture *original,
                             struct capture *today, unsigned origins[CAPTURE_MAX_ROUNDS])
{
    uint64_t used = 0;
    const struct capture_round *previous = NULL;
    for (unsigned i = 0; i < original->round_count; i++) {
        if (!capture_round_has_input(&original->rounds[i]))
            continue;
        origins[today->round_count] = i;
        struct capture_round *round = &today->rounds[today->round_count++];
        *round = lay_out(&original->rounds[i], daemon->session.arena, &used);
        if (job_family_of(&round->job) == FAMILY_LDPC)
            choose_harq(&round->job.ldpc, &original->rounds[i], !previous);

        const char *problem = run_round(daemon, round);
        if (problem)
            return problem;
        if (previous)
            round->number = previous->number + 1;
        previous = round;
    }
    return previous ? NULL : "the capture holds no input";
}

static struct daemon_check compare(const struct capture *today,
                                   const unsigned origins[CAPTURE_MAX_ROUNDS])
{
    struct rerun_round rerun[CAPTURE_MAX_ROUNDS];
    free(local_rerun(today, rerun));
    for (unsigned i = 0; i < today->round_count; i++)
        if (rerun[i].comparison == RERUN_DIFFERS)
            return (struct daemon_check){.outcome = DAEMON_DIFFERS,
                                         .round = origins[i],
                                         .got = today->rounds[i].completion,
                                         .wanted = rerun[i].cpu.completion,
                                         .differences = rerun[i].differences};
    return (struct daemon_check){.outcome = DAEMON_AGREES};
}

/* Jobs on complex samples */

/* Under one id for all captures, so that each replaces the weights of the one before. */
static const char *upload_weights(struct replay_daemon *daemon, const struct capture_round *round,
                                  uint64_t offset)
{
    struct capture_section values = round->sections[JOB_WEIGHTS];
    struct capture_round upload = {.job = {.kind = PHYD_WEIGHTS_UPLOAD,
                                           .job_class = PHYD_CLASS_BACKGROUND,
                                           .input = {offset, values.bytes},
                                           .weights = capture_round_upload(round)}};
    upload.job.weights.id = 0;
    memcpy(daemon->session.arena + offset, values.data, values.bytes);
    const char *problem = run_round(daemon, &upload);
    return upload.completion.status == PHYD_OUT_OF_RESOURCES ? "it had no room for the weights"
                                                             : problem;
}

static struct daemon_check check_signal(struct replay_daemon *daemon,
                                        const struct replay_case *item)
{
    const struct capture_round *original = &item->capture.rounds[0];
    if (!capture_round_can_run(original))
        return (struct daemon_check){.reason = "the capture lacks the input or the weights"};
    if (!make_room(daemon, packed_bytes(&item->capture) + original->sections[JOB_WEIGHTS].bytes))
        return (struct daemon_check){.reason = daemon->given_up};

    uint64_t used = 0;
    struct capture_round today = lay_out(original, daemon->session.arena, &used);
    today.sections[JOB_WEIGHTS_UPLOAD] = original->sections[JOB_WEIGHTS_UPLOAD];
    today.sections[JOB_WEIGHTS] = original->sections[JOB_WEIGHTS];
    if (today.job.kind != PHYD_FFT)
        *(today.job.kind == PHYD_BEAMFORM ? &today.job.beamform.weights_id
                                          : &today.job.ofdm.weights_id) = 0;
    const char *problem =
        capture_round_has_weights(&today) ? upload_weights(daemon, &today, used) : NULL;
    problem = problem ? problem : run_round(daemon, &today);
    if (problem)
        return (struct daemon_check){.reason = problem};
    const void *samples = item->rerun[0].cpu.sections[JOB_OUTPUT].data;
    struct signal_comparison found = signal_compare(&today, samples);
    return (struct daemon_check){.outcome = signal_differs(&found) ? DAEMON_DIFFERS : DAEMON_AGREES,
                                 .backend = today.completion.backend,
                                 .got = today.completion,
                                 .signal = found};
}

struct daemon_check replay_daemon_check(struct replay_daemon *daemon,
                                        const struct replay_case *item)
{
    if (capture_is_signal(&item->capture))
        return check_signal(daemon, item);
    if (!make_room(daemon, packed_bytes(&item->capture)))
        return (struct daemon_check){.reason = daemon->given_up};

    const struct job_kind *kind = job_kind_of(item->capture.rounds[0].job.kind);
    struct capture today = {.header.arithmetic_version = kind->arithmetic_version};
    unsigned origins[CAPTURE_MAX_ROUNDS];
    const char *problem = run_chain(daemon, &item->capture, &today, origins);
    if (problem)
        return (struct daemon_check){.reason = problem};
    struct daemon_check check = compare(&today, origins);
    check.backend = today.rounds[0].completion.backend;
    return check;
}
