#include "client/cli/bench/traffic.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/cases.h"
#include "client/cli/local.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/uplink/air.h"
#include "client/lib/uncached_copy.h"
#include "proto/clock.h"

enum {
    CELL_SETS = 4,
    MAX_CELL_JOBS = 2 * CELL_SETS,
    MAX_JOBS = 256,
    TDD_PERIOD_SLOTS = 10,
    TDD_UPLINK_SLOTS = 2,
    PUSCH_DEADLINE_SLOTS = 3,
};

/* About 1 dB above where 1% of the uplink's blocks fail. */
#define UPLINK_ESN0_DB 19.9
#define UPLINK_LLR_SCALE 4

struct traffic {
    uint64_t slot_ns;
    unsigned busy_slots; /* at the start of each TDD period */
    unsigned deadline_slots;
    unsigned sets, set_jobs;
    struct phyd_job jobs[MAX_JOBS]; /* set after set; a job's cookie is its index */
    uint8_t *arena;                 /* with the right outputs in place */
    uint64_t arena_bytes;
};

struct sender {
    const struct traffic *traffic;
    struct traffic_result *result;
    struct session session;
    struct cell_habits habits;
    struct {
        unsigned unfinished;
        unsigned input_set; /* of the jobs that write, or last wrote, this set's outputs */
    } sets[CELL_SETS];
    unsigned in_flight;
};

static uint8_t *fill_grid(const struct phyd_job *job, struct awgn *awgn, uint8_t *arena)
{
    struct air air;
    air_open(&air, awgn_random(&awgn->random));
    uint8_t *payload = air_send_random(&air, job, awgn->esn0_db);
    air_receive(&air, job, arena);
    air_close(&air);
    return payload;
}

static void fill(struct traffic *traffic, const struct phyd_job *job, struct awgn *awgn)
{
    uint8_t *expected =
        (job->kind == PHYD_PUSCH ? fill_grid : local_fill_random)(job, awgn, traffic->arena);
    memcpy(traffic->arena + job->output.offset, expected, job->output.bytes);
    free(expected);
}

static struct traffic *create(uint64_t slot_ns, const struct phyd_job *set, unsigned set_jobs,
                              unsigned sets, struct awgn awgn)
{
    struct traffic *traffic = allocate(1, sizeof *traffic);
    *traffic = (struct traffic){.slot_ns = slot_ns,
                                .busy_slots = TDD_PERIOD_SLOTS,
                                .deadline_slots = 1,
                                .sets = sets,
                                .set_jobs = set_jobs};
    for (unsigned i = 0; i < sets * set_jobs; i++) {
        struct phyd_job *job = &traffic->jobs[i];
        *job = set[i % set_jobs];
        job->cookie = i;
        if (job->kind != PHYD_LDPC_ENCODE)
            local_set_harq(job, i, 0);
        reserve_job(&traffic->arena_bytes, job);
    }
    traffic->arena = allocate(traffic->arena_bytes, 1);
    for (unsigned i = 0; i < sets * set_jobs; i++)
        fill(traffic, &traffic->jobs[i], &awgn);
    return traffic;
}

struct traffic *traffic_of_cell(uint64_t slot_ns)
{
    const struct phyd_nr_grant uplink = {
        .prbs = 273, .rate_x2048 = 1843, .symbols = 14, .dmrs_res = 12, .qm = 6, .layers = 2};
    struct phyd_job set[] = {
        {.kind = PHYD_LDPC_DECODE, .ldpc.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA},
        bench_case_named("slot-encode")->job,
    };
    phyd_nr_grant_coding(&uplink, &set[0].ldpc);
    return create(slot_ns, set, sizeof set / sizeof *set, CELL_SETS,
                  (struct awgn){.random = 1, .esn0_db = UPLINK_ESN0_DB, .scale = UPLINK_LLR_SCALE});
}

struct traffic *traffic_of_uplink(uint64_t slot_ns)
{
    const struct bench_case *uplink = bench_case_named("pusch-4x2");
    struct phyd_job job = bench_case_job(uplink, 0);
    struct traffic *traffic =
        create(slot_ns, &job, 1, CELL_SETS, (struct awgn){.random = 1, .esn0_db = uplink->esn0_db});
    traffic->busy_slots = TDD_UPLINK_SLOTS;
    traffic->deadline_slots = PUSCH_DEADLINE_SLOTS;
    return traffic;
}

struct traffic *traffic_of_msg3s(uint64_t slot_ns)
{
    const struct bench_case *msg3 = bench_case_named("msg3");
    return create(slot_ns, &msg3->job, 1, MAX_JOBS,
                  (struct awgn){.random = 1, .esn0_db = msg3->esn0_db, .scale = msg3->llr_scale});
}

void traffic_destroy(struct traffic *traffic)
{
    free(traffic->arena);
    free(traffic);
}

static void poison(struct sender *sender, const struct phyd_job *job)
{
    memset(sender->session.arena + job->output.offset, BENCH_POISON, job->output.bytes);
}

static void open_sender(struct sender *sender, const char *name)
{
    const struct traffic *traffic = sender->traffic;
    unsigned jobs = traffic->sets * traffic->set_jobs;
    exit_unless_ok(session_open_as(&sender->session, name, traffic->arena_bytes, jobs));
    memcpy(sender->session.arena, traffic->arena, traffic->arena_bytes);
    for (unsigned i = 0; i < jobs; i++)
        poison(sender, &traffic->jobs[i]);
    sender->result->backend = phyd_daemon_backend(sender->session.connection);
}

static void check(struct sender *sender, const struct phyd_completion *completion,
                  const struct phyd_job *answered, uint64_t latency_ns)
{
    struct traffic_result *result = sender->result;
    const struct phyd_job *job = &sender->traffic->jobs[completion->cookie];
    result->demoted += (completion->flags & PHYD_DONE_DEMOTED) != 0;
    if (completion->status == PHYD_EXPIRED) {
        result->missed++;
        poison(sender, job); /* or its old answer would come round again */
        return;
    }
    result->missed += (completion->flags & PHYD_DONE_LATE) != 0;
    histogram_add(&result->latency_ns, latency_ns);
    if (completion->status != PHYD_OK)
        result->crc_failures++;
    else if (memcmp(sender->session.arena + job->output.offset,
                    sender->traffic->arena + answered->output.offset, job->output.bytes) != 0)
        result->wrong_outputs++;
    exit_unless_ok(require_result(completion));
}

static unsigned next_input_set(const struct sender *sender, unsigned set)
{
    return (sender->sets[set].input_set + 1) % CELL_SETS;
}

/* Those of this set's next use, unless a job in flight still has them. */
static void write_inputs(const struct sender *sender, unsigned set)
{
    const struct traffic *traffic = sender->traffic;
    unsigned input_set = next_input_set(sender, set);
    for (unsigned other = 0; other < CELL_SETS; other++)
        if (sender->sets[other].unfinished && sender->sets[other].input_set == input_set)
            return;
    for (unsigned i = 0; i < traffic->set_jobs; i++) {
        struct phyd_span input = traffic->jobs[input_set * traffic->set_jobs + i].input;
        uint8_t *to = sender->session.arena + input.offset;
        if (sender->habits.keeps_cached)
            memcpy(to, traffic->arena + input.offset, input.bytes);
        else
            uncached_copy(to, traffic->arena + input.offset, input.bytes);
    }
    uncached_fence();
}

/* A gNB only reads its outputs, so they are not poisoned. Instead each use of a set has the inputs
 * of another, and so a different answer. */
static void submit_slot(struct sender *sender, unsigned set)
{
    const struct traffic *traffic = sender->traffic;
    unsigned count = traffic->set_jobs;
    sender->result->jobs += count;
    if (sender->sets[set].unfinished) {
        sender->result->missed += count;
        return;
    }
    struct phyd_job jobs[MAX_CELL_JOBS];
    uint64_t deadline_ns = phyd_now_ns() + traffic->deadline_slots * traffic->slot_ns;
    unsigned input_set = next_input_set(sender, set);
    for (unsigned i = 0; i < count; i++) {
        jobs[i] = traffic->jobs[set * count + i];
        jobs[i].input = traffic->jobs[input_set * count + i].input;
        jobs[i].deadline_ns = deadline_ns;
    }
    sender->sets[set].unfinished = count;
    sender->sets[set].input_set = input_set;
    sender->in_flight += count;
    exit_unless_ok(session_submit(&sender->session, jobs, count));
}

/* Takes the completions that have come; with `wait`, at least one. */
static void collect_slots(struct sender *sender, bool wait)
{
    struct phyd_completion completions[MAX_CELL_JOBS];
    unsigned count = 0, set_jobs = sender->traffic->set_jobs;
    exit_unless_ok(session_collect(&sender->session, wait, completions, MAX_CELL_JOBS, &count));
    for (const struct phyd_completion *done = completions; done < completions + count; done++) {
        unsigned set = done->cookie / set_jobs;
        const struct phyd_job *answered =
            &sender->traffic
                 ->jobs[sender->sets[set].input_set * set_jobs + done->cookie % set_jobs];
        sender->sets[set].unfinished--;
        sender->in_flight--;
        check(sender, done, answered, done->completed_ns - done->submitted_ns);
        struct phyd_span output = sender->traffic->jobs[done->cookie].output;
        if (!sender->habits.keeps_cached)
            phyd_evict(sender->session.arena + output.offset, output.bytes);
    }
}

void traffic_send_slots(struct crew *crew, const void *task, void *result)
{
    const struct cell *cell = task;
    struct sender sender = {.traffic = cell->traffic, .result = result, .habits = cell->habits};
    uint64_t slot_ns = sender.traffic->slot_ns;
    for (unsigned set = 0; set < CELL_SETS; set++)
        sender.sets[set].input_set = set;
    open_sender(&sender, "bench-cell");
    uint64_t slot = 0;
    for (uint64_t due_ns = crew_await_start(crew) + cell->offset_ns; !crew_is_over(crew, due_ns);
         due_ns += slot_ns) {
        if (slot++ % TDD_PERIOD_SLOTS >= sender.traffic->busy_slots)
            continue;
        clock_sleep_until(due_ns);
        unsigned set = sender.result->slots++ % CELL_SETS;
        if (phyd_now_ns() >= due_ns + slot_ns) {
            sender.result->overslept_slots++;
            continue;
        }
        /* Unless it is needed, checking comes after the submits of all cells on this processor.
         * Else it would spread them over the slot, which is a lighter load. */
        if (sender.sets[set].unfinished)
            collect_slots(&sender, false);
        submit_slot(&sender, set);
        histogram_add(&sender.result->submit_lag_ns, phyd_now_ns() - due_ns);
        sched_yield();
        collect_slots(&sender, false);
        if (!sender.habits.writes_once)
            write_inputs(&sender, (set + 1) % CELL_SETS);
    }
    while (sender.in_flight)
        collect_slots(&sender, true);
    session_close(&sender.session);
}

void traffic_send_msg3s(struct crew *crew, const void *task, void *result)
{
    struct sender sender = {.traffic = task, .result = result};
    const struct traffic *traffic = task;
    open_sender(&sender, "bench-msg3");
    uint64_t random = 1;
    for (uint64_t due_ns = crew_await_start(crew); !crew_is_over(crew, due_ns);
         due_ns += traffic->slot_ns) {
        sender.result->slots++;
        if (phyd_now_ns() >= due_ns + traffic->slot_ns) {
            sender.result->overslept_slots++;
            continue;
        }
        clock_sleep_until(due_ns + awgn_random(&random) % traffic->slot_ns);
        struct timed_completion done;
        const struct phyd_job *job = &traffic->jobs[sender.result->jobs++ % traffic->sets];
        exit_unless_ok(session_run(&sender.session, job, &done));
        check(&sender, &done.completion, job, done.latency_ns);
        poison(&sender, job);
    }
    session_close(&sender.session);
}
