#include "client/offload/capture.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "client/lib/thread.h"
#include "client/offload/realtime.h"
#include "proto/clock.h"
#include "proto/pusch_layout.h"

enum {
    POOL_BYTES = 32 << 20,
    MAX_ATTEMPTS = 64, /* under way at once */
    /* A job that kills the daemon must not do so for ever. */
    MAX_TRIES = 2,
    LOOK_MS = 100,
    SECONDS_A_MINUTE = 60,
};

#define STORM_NS (10 * NS_PER_SECOND)

/* The job's input follows it. */
struct entry {
    _Alignas(CACHE_LINE_BYTES) struct phyd_job job;
    struct cell_samples samples;
    struct cell_run tail; /* the margin that the radio had yet to deliver */
    unsigned stride;      /* of its antennas */
};

struct attempt {
    uint16_t rnti;
    uint32_t number;
    bool is_admitted, is_counted;
};

struct capturer {
    struct offload *offload;
    uint8_t *pool;
    pthread_t thread;
    sem_t wake_up;
    _Atomic bool stopping;
    /* Entries, counted without wrapping. Each count has one writer, and none passes the last. */
    _Atomic uint64_t added, whole, sent;
    _Atomic uint64_t rounds, over_rate, not_kept;

    /* The adding thread's. The first changes only while there is no entry. */
    size_t entry_bytes;
    uint64_t spent_until_ns[2]; /* the allowances of failures, and of DTX */
    uint64_t storm_until_ns;
    uint32_t attempt_count;
    struct attempt attempts[MAX_ATTEMPTS];

    /* The sending thread's: the attempt whose soft bits the daemon has on each id, or 0. */
    uint32_t combining[MAX_ATTEMPTS];
};

static struct entry *entry_at(const struct capturer *capturer, uint64_t count)
{
    size_t index = count % (POOL_BYTES / capturer->entry_bytes);
    return (struct entry *)(capturer->pool + index * capturer->entry_bytes);
}

static uint8_t *input_of(struct entry *entry)
{
    return (uint8_t *)(entry + 1);
}

/* Adding */

static struct attempt *attempt_of(struct capturer *capturer, const struct lost_round *round)
{
    for (uint32_t age = 0; round->evidence.round && age < MAX_ATTEMPTS; age++) {
        struct attempt *each = &capturer->attempts[(capturer->attempt_count - age) % MAX_ATTEMPTS];
        if (each->number && each->rnti == round->job.rnti)
            return each;
    }
    uint32_t number = ++capturer->attempt_count;
    struct attempt *attempt = &capturer->attempts[number % MAX_ATTEMPTS];
    *attempt = (struct attempt){.rnti = round->job.rnti, .number = number};
    return attempt;
}

/* A minute's allowance can be spent at once. */
static bool may_spend(struct capturer *capturer, bool is_dtx)
{
    const uint64_t minute_ns = SECONDS_A_MINUTE * NS_PER_SECOND;
    uint64_t now_ns = clock_now_ns(), *until_ns = &capturer->spent_until_ns[is_dtx];
    uint64_t later_ns = (*until_ns > now_ns ? *until_ns : now_ns) +
                        minute_ns / capturer->offload->options.captures_per_minute;
    if (later_ns > now_ns + minute_ns)
        return false;
    *until_ns = later_ns;
    return true;
}

static void leave_out(struct attempt *attempt, _Atomic uint64_t *count)
{
    *count += !attempt->is_counted;
    attempt->is_counted = true;
}

/* An attempt is taken whole, or from its first round that is more than DTX. */
static bool admit(struct capturer *capturer, struct attempt *attempt, bool is_dtx)
{
    if (!attempt->is_admitted && !(is_dtx && attempt->is_counted))
        attempt->is_admitted = may_spend(capturer, is_dtx);
    if (!attempt->is_admitted) {
        leave_out(attempt, &capturer->over_rate);
        capturer->storm_until_ns = clock_now_ns() + STORM_NS;
    }
    return attempt->is_admitted;
}

bool capturer_is_in_storm(const struct capturer *capturer)
{
    return clock_now_ns() < capturer->storm_until_ns;
}

static struct phyd_job job_of(const struct cell *cell, const struct lost_round *round,
                              const struct attempt *attempt)
{
    struct phyd_job job = round->job;
    struct phyd_pusch *pusch = &job.pusch;
    job.job_class = PHYD_CLASS_BACKGROUND;
    cell_describe_grid(cell, round->grid.count, pusch);
    pusch->flags |= PHYD_PUSCH_HARQ;
    pusch->harq_id = CAPTURE_HARQ_IDS + attempt->number % MAX_ATTEMPTS;
    pusch->harq_generation = attempt->number;
    pusch->evidence_bytes =
        sizeof round->evidence + (round->occasion ? occasion_input_bytes(round->occasion) : 0);
    if (round->samples.antennas) {
        pusch->flags |= PHYD_PUSCH_TIME_SAMPLES;
        pusch->grid.points = cell->points;
        pusch->carrier_hz = cell->carrier_hz;
        pusch->window_advance = cell->window_advance;
        pusch->margin_samples = (uint16_t)(NR_SYMBOL_PERIOD * (float)cell->points);
    }
    return job;
}

/* Room for this cell's longest slot, and for any occasion. */
static size_t entry_bytes_of(const struct cell *cell, const struct lost_round *round)
{
    const unsigned symbols = NR_SLOT_SYMBOLS + 4, most_long_repetitions = 4;
    size_t samples = (size_t)symbols * cell->points + (size_t)most_long_repetitions * NR_PRACH_LONG;
    return whole_lines(sizeof(struct entry) + sizeof round->evidence + sizeof(uint64_t) +
                       round->grid.count * samples * CELL_SAMPLE_BYTES);
}

static void copy_iq(const struct cell *cell, const struct lost_round *round, struct entry *entry)
{
    entry->samples = round->samples;
    if (!round->samples.antennas) {
        cell_read_grid(cell, &round->grid, cell->prbs, input_of(entry), memcpy);
        return;
    }
    unsigned margin = entry->job.pusch.margin_samples;
    struct cell_run slot = cell_slot(cell, &round->samples, entry->job.slot);
    entry->tail = (struct cell_run){slot.first + (int)slot.count, margin};
    entry->stride = slot.count + 2 * margin;
    cell_read_samples(cell, &round->samples,
                      (struct cell_run){slot.first - (int)margin, margin + slot.count},
                      input_of(entry), entry->stride, memcpy);
}

static void copy_evidence(const struct lost_round *round, uint8_t *to)
{
    struct phyd_evidence evidence = round->evidence;
    if (round->occasion) {
        evidence.flags |= PHYD_EVIDENCE_HAS_OCCASION | PHYD_EVIDENCE_SUMMED;
        evidence.prach = round->occasion->prach;
        occasion_write_input(round->occasion, to + sizeof evidence);
    }
    memcpy(to, &evidence, sizeof evidence);
}

void capturer_add(struct capturer *capturer, const struct cell *cell,
                  const struct lost_round *round)
{
    struct attempt *attempt = attempt_of(capturer, round);
    if (!admit(capturer, attempt, round->evidence.flags & PHYD_EVIDENCE_DTX))
        return;
    if (capturer->added == capturer->sent)
        capturer->entry_bytes = entry_bytes_of(cell, round);
    struct phyd_job job = job_of(cell, round, attempt);
    struct phyd_sizes sizes;
    if (phyd_job_sizes(&job, &sizes) ||
        sizeof(struct entry) + sizes.input_bytes > capturer->entry_bytes ||
        whole_lines(sizes.input_bytes) + sizes.output_bytes > PORT_BYTES ||
        capturer->added - capturer->sent >= POOL_BYTES / capturer->entry_bytes) {
        leave_out(attempt, &capturer->not_kept);
        return;
    }
    struct entry *entry = entry_at(capturer, capturer->added);
    *entry = (struct entry){.job = job};
    entry->job.input.bytes = sizes.input_bytes;
    entry->job.output.bytes = sizes.output_bytes;
    copy_iq(cell, round, entry);
    copy_evidence(round, input_of(entry) + sizes.input_bytes - job.pusch.evidence_bytes);
    capturer->added++;
}

void capturer_advance(struct capturer *capturer, const struct cell *cell, unsigned slot)
{
    for (; capturer->whole < capturer->added; sem_post(&capturer->wake_up)) {
        struct entry *entry = entry_at(capturer, capturer->whole);
        if (cell && entry->job.slot == slot)
            return;
        size_t row_bytes = (size_t)entry->stride * CELL_SAMPLE_BYTES;
        size_t tail_bytes = (size_t)entry->tail.count * CELL_SAMPLE_BYTES;
        uint8_t *tail = input_of(entry) + row_bytes - tail_bytes;
        if (cell && entry->samples.antennas)
            cell_read_samples(cell, &entry->samples, entry->tail, tail, entry->stride, memcpy);
        else
            for (unsigned antenna = 0; antenna < entry->samples.count; antenna++)
                memset(tail + antenna * row_bytes, 0, tail_bytes);
        capturer->whole++;
    }
}

/* Sending */

/* False if the daemon was lost meanwhile, or has yet to answer. */
static bool send_entry(struct capturer *capturer, struct port *port, struct entry *entry)
{
    struct phyd_job *job = &port->jobs[port->job_count++];
    *job = entry->job;
    job->input = port_take(port, job->input.bytes);
    job->output = port_take(port, job->output.bytes);
    memcpy(port->arena + job->input.offset, input_of(entry), job->input.bytes);

    /* phyd may decode a round that the gNB lost, and the next must then stand alone. */
    uint32_t number = job->pusch.harq_generation;
    uint32_t *combining = &capturer->combining[number % MAX_ATTEMPTS];
    if (*combining != number)
        job->pusch.flags |= PHYD_PUSCH_NEW_DATA;
    struct phyd_completion completion;
    exchange_run_patiently(capturer->offload, port, &completion);
    *combining =
        completion.status == PHYD_CRC_FAILED || completion.status == PHYD_NO_SIGNAL ? number : 0;
    return completion.status && !port->call.fault;
}

static void log_losses(const struct capturer *capturer, uint64_t *logged)
{
    struct capture_counts counts = capturer_counts(capturer);
    uint64_t lost = counts.over_rate + counts.not_kept;
    if (lost > *logged &&
        log_seldom(&capturer->offload->log, LOG_NOT_CAPTURED,
                   "IQ of %" PRIu64 " Msg3 attempts was not captured: %" PRIu64
                   " were over captures_per_minute, and %" PRIu64 " could not be kept",
                   lost, counts.over_rate, counts.not_kept))
        *logged = lost;
}

static void *send_entries(void *argument)
{
    struct capturer *capturer = argument;
    uint64_t logged = 0;
    uint32_t tried = 0; /* the generation of the daemon */
    for (unsigned tries = 0; !capturer->stopping; log_losses(capturer, &logged)) {
        struct port *port =
            capturer->sent < capturer->whole ? exchange_begin_patiently(capturer->offload) : NULL;
        if (!port) {
            struct timespec end = clock_timespec(clock_now_ns() + LOOK_MS * NS_PER_MS);
            sem_clockwait(&capturer->wake_up, CLOCK_MONOTONIC, &end);
            continue;
        }
        /* A daemon that serves again has done the jobs that it was late with. */
        bool was_taken = tries && port->call.generation == tried;
        if (!was_taken && tries++ < MAX_TRIES)
            was_taken = send_entry(capturer, port, entry_at(capturer, capturer->sent));
        tried = port->call.generation;
        exchange_end(capturer->offload, port);
        if (was_taken || tries > MAX_TRIES) {
            atomic_fetch_add(was_taken ? &capturer->rounds : &capturer->not_kept, 1);
            capturer->sent++;
            tries = 0;
        }
    }
    return NULL;
}

void capturer_drain(const struct capturer *capturer)
{
    uint64_t end_ns = clock_now_ns() + NS_PER_SECOND;
    while (capturer->sent < capturer->whole && keeper_generation(&capturer->offload->keeper) &&
           clock_now_ns() < end_ns)
        clock_sleep_until(clock_now_ns() + NS_PER_MS);
}

struct capture_counts capturer_counts(const struct capturer *capturer)
{
    return (struct capture_counts){capturer->rounds, capturer->over_rate, capturer->not_kept};
}

static void destroy(struct capturer *capturer)
{
    capturer->offload->ports.has_reserve = false;
    sem_destroy(&capturer->wake_up);
    free(capturer->pool);
    free(capturer);
}

struct capturer *capturer_start(struct offload *offload)
{
    if (offload->options.threads < 2) {
        log_line(&offload->log, "capture needs a call of its own (set threads to 2 or more)");
        return NULL;
    }
    struct capturer *capturer = realtime_alloc(sizeof *capturer);
    if (capturer) {
        capturer->offload = offload;
        capturer->pool = realtime_alloc(POOL_BYTES);
        sem_init(&capturer->wake_up, false, 0);
        offload->ports.has_reserve = true;
        if (capturer->pool &&
            !thread_start_in_background(&capturer->thread, "phyd-capture", send_entries, capturer))
            return capturer;
        destroy(capturer);
    }
    log_line(&offload->log, "capture can't have its memory or its thread");
    return NULL;
}

void capturer_stop(struct capturer *capturer)
{
    capturer->stopping = true;
    sem_post(&capturer->wake_up);
    pthread_join(capturer->thread, NULL);
    destroy(capturer);
}
