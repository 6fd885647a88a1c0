#include "client/cli/bench/run.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/signal.h"
#include "client/cli/fields.h"
#include "client/cli/local.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/status.h"
#include "client/cli/uplink/air.h"
#include "proto/clock.h"
#include "proto/kinds.h"
#include "proto/signal_layout.h"

enum {
    MAX_COLLECTED = 64,
};

/* The jobs of one submit. */
struct set {
    uint64_t submitted_ns;
    uint64_t uses; /* that have finished */
    unsigned unfinished;
    unsigned harq_group; /* no two sets in flight share one; it picks their HARQ ids */
};

struct run {
    const struct bench_case *bench_case;
    struct bench_result *result;
    struct session session;
    struct set *sets;
    struct phyd_job *jobs;  /* set after set; a job's cookie is its index */
    uint8_t **expected;     /* each job's output, or its preamble's index */
    struct phyd_job upload; /* of the jobs' weights, if they need any */
    unsigned job_count;
    unsigned latest_set;
    unsigned in_flight;
    uint32_t busy_groups;
    uint32_t generation;
    uint64_t busy_since_ns;
    atomic_bool is_told_to_stop;
    int status; /* of a load's thread */
};

static uint64_t lay_out_jobs(struct run *run)
{
    uint64_t arena_bytes = 0;
    for (unsigned i = 0; i < run->job_count; i++) {
        run->jobs[i] = bench_case_job(run->bench_case, i % run->bench_case->jobs);
        run->jobs[i].cookie = i;
        if (run->bench_case->noise_only && !run->bench_case->is_recorded)
            run->jobs[i].flags |= PHYD_JOB_UNRECORDED;
        if (run->jobs[i].kind == PHYD_PUSCH && i % run->bench_case->jobs > 0)
            reserve_in_grid(&arena_bytes, &run->jobs[i], &run->jobs[i - 1]);
        else
            reserve_job(&arena_bytes, &run->jobs[i]);
    }
    uint64_t weights_id;
    if (signal_needs_weights(&run->jobs[0], &weights_id)) {
        run->upload = bench_signal_upload(&run->jobs[0]);
        run->upload.input = reserve_span(&arena_bytes, signal_weights_bytes(&run->upload.weights));
    }
    return arena_bytes;
}

static void make_iq(struct run *run)
{
    double snr_db = run->bench_case->esn0_db;
    struct air air;
    air_open(&air, 1);
    for (unsigned i = 0; i < run->job_count; i++) {
        const struct phyd_job *job = &run->jobs[i];
        if (job->kind == PHYD_PRACH) {
            run->expected[i] = allocate(1, 1);
            *run->expected[i] = air_send_preamble(&air, job, snr_db);
        } else {
            run->expected[i] = air_send_random(&air, job, snr_db);
        }
        if ((i + 1) % run->bench_case->jobs == 0)
            air_receive(&air, job, run->session.arena);
    }
    air_close(&air);
}

static void make_inputs(struct run *run)
{
    uint8_t *arena = run->session.arena;
    struct awgn awgn = {.random = 1,
                        .esn0_db = run->bench_case->esn0_db,
                        .scale = run->bench_case->llr_scale,
                        .silent = run->bench_case->noise_only};
    if (run->upload.kind)
        bench_signal_fill(&run->upload, arena, &awgn.random);
    for (unsigned i = 0; i < run->job_count; i++) {
        const struct phyd_job *job = &run->jobs[i];
        if (job_family_of(job) == FAMILY_SIGNAL) {
            bench_signal_fill(job, arena, &awgn.random);
            run->expected[i] = bench_signal_expect(job, &run->upload, arena);
        } else {
            run->expected[i] = local_fill_random(job, &awgn, arena);
        }
    }
}

/* Sets can finish out of turn, and there are more of them than are ever in flight. */
static unsigned next_idle_set(struct run *run)
{
    do {
        if (++run->latest_set == run->bench_case->sets)
            run->latest_set = 0;
    } while (run->sets[run->latest_set].unfinished > 0);
    return run->latest_set;
}

static struct output_use use_of(const struct run *run, const struct phyd_job *job)
{
    return (struct output_use){.output = run->session.arena + job->output.offset,
                               .expected = run->expected[job->cookie],
                               .bytes = job->output.bytes,
                               .count = run->sets[job->cookie / run->bench_case->jobs].uses};
}

static void prepare_job(struct run *run, struct phyd_job *job, unsigned harq_id)
{
    if (job_family_of(job) == FAMILY_SIGNAL) {
        bench_signal_poison(use_of(run, job));
        return;
    }
    memset(run->session.arena + job->output.offset, BENCH_POISON, job->output.bytes);
    if (job->kind == PHYD_PUSCH || job->kind == PHYD_LDPC_DECODE)
        local_set_harq(job, harq_id, run->generation);
}

static int submit_set(struct run *run)
{
    unsigned count = run->bench_case->jobs;
    unsigned index = next_idle_set(run);
    struct set *set = &run->sets[index];
    struct phyd_job *jobs = &run->jobs[index * count];

    set->unfinished = count;
    set->harq_group = (unsigned)__builtin_ctz(~run->busy_groups);
    run->busy_groups |= 1U << set->harq_group;
    run->generation++;
    for (unsigned i = 0; i < count; i++)
        prepare_job(run, &jobs[i], set->harq_group * count + i);

    set->submitted_ns = phyd_now_ns();
    if (run->in_flight++ == 0)
        run->busy_since_ns = set->submitted_ns;
    return session_submit(&run->session, jobs, count);
}

static void check_samples(struct run *run, const struct phyd_completion *completion)
{
    struct bench_result *result = run->result;
    const struct phyd_job *job = &run->jobs[completion->cookie];
    result->unplanned += (completion->flags & PHYD_DONE_UNPLANNED) != 0;
    if (completion->signal.clipped_samples == 0 && bench_signal_is_right(use_of(run, job)))
        result->right_bits += CHAR_BIT * (job->input.bytes + job->output.bytes);
    else
        result->wrong_outputs++;
}

static void check_preambles(struct run *run, const struct phyd_completion *completion)
{
    struct bench_result *result = run->result;
    const struct phyd_job *job = &run->jobs[completion->cookie];
    result->routed += completion->backend != phyd_daemon_backend(run->session.connection);
    result->false_passes += completion->prach.preambles > 1;
    if (air_find_preamble(run->session.arena + job->output.offset,
                          *run->expected[completion->cookie]))
        result->right_bits += CHAR_BIT * job->input.bytes;
    else
        result->wrong_outputs++;
}

static void check_block(struct run *run, const struct phyd_completion *completion)
{
    struct bench_result *result = run->result;
    const struct phyd_job *job = &run->jobs[completion->cookie];
    result->iterations += completion->ldpc.iterations;
    result->routed += completion->backend != phyd_daemon_backend(run->session.connection);
    result->deep_ran += (completion->flags & PHYD_DONE_DEEP) != 0;
    result->deep_skipped += (completion->flags & PHYD_DONE_DEEP_SKIPPED) != 0;
    if (completion->status != PHYD_OK)
        result->crc_failures++;
    else if (run->bench_case->noise_only)
        result->false_passes++;
    else if (memcmp(run->session.arena + job->output.offset, run->expected[completion->cookie],
                    job->output.bytes) != 0)
        result->wrong_outputs++;
    else
        result->right_bits += CHAR_BIT * job->output.bytes;
}

static void finish_set(struct run *run, struct set *set, const struct phyd_completion *last,
                       uint64_t now_ns)
{
    struct bench_result *result = run->result;
    const uint64_t marks_ns[BENCH_STAGES + 1] = {set->submitted_ns, last->accepted_ns,
                                                 last->launched_ns, last->finished_ns, now_ns};
    histogram_add(&result->latency_ns, now_ns - set->submitted_ns);
    for (int stage = 0; stage < BENCH_STAGES; stage++)
        histogram_add(&result->stage_ns[stage], marks_ns[stage + 1] > marks_ns[stage]
                                                    ? marks_ns[stage + 1] - marks_ns[stage]
                                                    : 0);
    set->uses++;
    run->busy_groups &= ~(1U << set->harq_group);
    if (--run->in_flight == 0)
        result->busy_ns += now_ns - run->busy_since_ns;
}

static int collect(struct run *run)
{
    struct phyd_completion completions[MAX_COLLECTED];
    unsigned count = 0;
    int status = session_collect(&run->session, true, completions, MAX_COLLECTED, &count);
    uint64_t now_ns = phyd_now_ns();
    for (unsigned i = 0; i < count; i++) {
        const struct phyd_completion *completion = &completions[i];
        uint64_t index = completion->cookie / run->bench_case->jobs;
        if (index >= run->bench_case->sets || run->sets[index].unfinished == 0)
            return check_failed("the daemon completed a job that was not in flight");
        status = require_result(completion);
        if (status != STATUS_OK)
            break;
        run->result->jobs++;
        if (job_family_of(&run->jobs[completion->cookie]) == FAMILY_SIGNAL)
            check_samples(run, completion);
        else if (completion->kind == PHYD_PRACH)
            check_preambles(run, completion);
        else
            check_block(run, completion);
        if (--run->sets[index].unfinished == 0)
            finish_set(run, &run->sets[index], completion, now_ns);
    }
    return status;
}

static bool has_had_enough(struct run *run, struct bench_limit limit, uint64_t submits,
                           uint64_t elapsed_ns)
{
    return (limit.submits && submits >= limit.submits) ||
           (limit.duration_ns && submits > 0 && elapsed_ns >= limit.duration_ns) ||
           atomic_load_explicit(&run->is_told_to_stop, memory_order_relaxed);
}

/* One that is behind its time goes at once, so that the rate holds. */
static void await_turn(const struct run *run, uint64_t start_ns, uint64_t submits)
{
    clock_sleep_until(start_ns + submits * run->bench_case->period_ns);
}

/* With no `phase`, it shows no progress. */
static int drive(struct run *run, struct bench_limit limit, const char *phase)
{
    uint64_t start_ns = phyd_now_ns();
    uint64_t progress_ns = 0;
    uint64_t submits = 0;
    int status = STATUS_OK;
    while (status == STATUS_OK) {
        uint64_t elapsed_ns = phyd_now_ns() - start_ns;
        bool enough = has_had_enough(run, limit, submits, elapsed_ns);
        if (enough && run->in_flight == 0)
            break;
        if (enough || run->in_flight == run->bench_case->in_flight) {
            status = collect(run);
            continue;
        }
        /* Just before a submit, so that a case with one in flight doesn't time the terminal. */
        if (phase && elapsed_ns >= progress_ns) {
            progress_show("%s: %s, %.1f s, %" PRIu64 " submits", run->bench_case->name, phase,
                          (double)elapsed_ns / (double)NS_PER_SECOND, submits);
            progress_ns = elapsed_ns + PROGRESS_INTERVAL_NS;
        }
        if (run->bench_case->period_ns)
            await_turn(run, start_ns, submits);
        status = submit_set(run);
        submits++;
    }
    return status;
}

/* The first use of each set pays for page faults and for waking the daemon. */
static int warm_up(struct run *run)
{
    struct bench_result *result = run->result;
    int status = drive(run, (struct bench_limit){.submits = run->bench_case->sets}, "warming up");
    uint64_t wrong_outputs = result->wrong_outputs;
    memset(result, 0, sizeof *result);
    result->wrong_outputs = wrong_outputs;
    result->backend = session_backend(&run->session);
    return status;
}

/* Close the run whatever this returns. */
static int open_run(struct run *run, const struct bench_case *bench_case,
                    struct bench_result *result)
{
    run->bench_case = bench_case;
    run->result = result;
    run->job_count = bench_case->sets * bench_case->jobs;
    run->sets = allocate(bench_case->sets, sizeof *run->sets);
    run->jobs = allocate(run->job_count, sizeof *run->jobs);
    run->expected = allocate(run->job_count, sizeof *run->expected);
    int status =
        session_open(&run->session, lay_out_jobs(run), bench_case->in_flight * bench_case->jobs);
    if (status != STATUS_OK)
        return status;
    run->session.waiting = SESSION_POLLS;
    progress_show("%s: making inputs", bench_case->name);
    (bench_case_is_from_iq(bench_case) ? make_iq : make_inputs)(run);
    struct timed_completion uploaded;
    if (run->upload.kind)
        status = session_run(&run->session, &run->upload, &uploaded);
    return status == STATUS_OK ? warm_up(run) : status;
}

static void close_run(struct run *run)
{
    session_close(&run->session);
    for (unsigned i = 0; i < run->job_count; i++)
        free(run->expected[i]);
    free(run->expected);
    free(run->jobs);
    free(run->sets);
}

static void *keep_loading(void *argument)
{
    struct run *load = argument;
    load->status = drive(load, (struct bench_limit){0}, NULL);
    return NULL;
}

/* The load is in flight before the first timed submit, and until after the last. */
static int measure_under_load(struct run *run, struct bench_limit limit, struct run *load)
{
    while (load->in_flight < load->bench_case->in_flight) {
        int status = submit_set(load);
        if (status != STATUS_OK)
            return status;
    }
    pthread_t thread;
    int error = pthread_create(&thread, NULL, keep_loading, load);
    if (error)
        return check_failed("can't start a thread for the load: %s", strerror(error));
    int status = drive(run, limit, "measuring");
    atomic_store_explicit(&load->is_told_to_stop, true, memory_order_relaxed);
    pthread_join(thread, NULL);
    return status != STATUS_OK ? status : load->status;
}

static json_int_t rise(const json_t *before, const json_t *after, const char *part, const char *key)
{
    return number_at(json_object_get(after, part), key) -
           number_at(json_object_get(before, part), key);
}

static int measure_while_recording(struct run *run, struct bench_limit limit, struct run *load)
{
    json_t *before = NULL, *after = NULL;
    int status = status_fetch(&run->session, &before);
    if (status == STATUS_OK)
        status = measure_under_load(run, limit, load);
    if (status == STATUS_OK)
        status = status_fetch(&run->session, &after);
    run->result->recorder = json_pack("{s:I, s:I, s:I, s:I, s:I}", "written",
                                      rise(before, after, "recorder", "written"), "dropped",
                                      rise(before, after, "recorder", "dropped"), "rounds_dropped",
                                      rise(before, after, "recorder", "rounds_dropped"),
                                      "shadow_checked", rise(before, after, "shadow", "checked"),
                                      "shadow_skipped", rise(before, after, "shadow", "skipped"));
    json_decref(before);
    json_decref(after);
    return status;
}

static int measure(struct run *run, struct bench_limit limit, struct run *load)
{
    if (!load->bench_case)
        return drive(run, limit, "measuring");
    return load->bench_case->is_recorded ? measure_while_recording(run, limit, load)
                                         : measure_under_load(run, limit, load);
}

int bench_run(const struct bench_case *bench_case, struct bench_limit limit,
              struct bench_result *result, struct bench_result *load_result)
{
    struct run run = {0}, load = {0};
    int status = bench_case->load ? open_run(&load, bench_case->load, load_result) : STATUS_OK;
    if (status == STATUS_OK)
        status = open_run(&run, bench_case, result);
    if (status == STATUS_OK)
        status = measure(&run, limit, &load);
    progress_clear();
    close_run(&run);
    close_run(&load);
    return status;
}
