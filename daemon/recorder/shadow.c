#include "daemon/recorder/shadow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/job/rerun.h"
#include "proto/portable.h"

/* How long checks may keep the notes behind them waiting. */
#define LONGEST_NS NS_PER_SECOND
/* A client may use the shares of so much time ahead. */
#define ADVANCE_NS (10 * NS_PER_SECOND)

enum {
    /* A client's samples get one part in this many of a processor, and its failures in this. */
    SAMPLE_SHARE = 50,
    FAILURE_SHARE = 10,
    /* Below this [shadow] one_in the former grows in proportion, as the samples do. */
    DENSE_ONE_IN = 1000,
};

bool shadow_init(struct shadow *shadow, struct recorder_feed *feed, size_t scratch_bytes)
{
    *shadow = (struct shadow){
        .feed = feed, .scratch = malloc(scratch_bytes), .scratch_bytes = scratch_bytes};
    return shadow->scratch && cpu_workspace_open(&shadow->cpu, ISA_FASTEST, false, NULL) == 0;
}

void shadow_destroy(struct shadow *shadow)
{
    cpu_workspace_close(&shadow->cpu);
    free(shadow->scratch);
}

static uint64_t processor_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static unsigned time_share(const struct shadow *shadow, bool is_sample)
{
    unsigned one_in = min_unsigned(shadow->feed->check_one_in, DENSE_ONE_IN);
    return is_sample ? divide_up(SAMPLE_SHARE * one_in, DENSE_ONE_IN) : FAILURE_SHARE;
}

static enum capture_shadow compare(struct shadow *shadow, struct capture *capture,
                                   struct note *note, char difference[DIFFERENCE_TEXT_BYTES])
{
    bool has_output = capture_round_has_output(&note->round);
    size_t taken = 0;
    if (note->is_piece) {
        if (has_output)
            taken = note->kind->isolate_piece(&note->round, note->piece_number, shadow->scratch,
                                              shadow->scratch_bytes);
        if (!taken)
            return CAPTURE_SHADOW_UNCHECKED;
        capture->rounds[0] = note->round;
    }
    if (job_rerun_scratch_bytes(capture) > shadow->scratch_bytes - taken)
        return CAPTURE_SHADOW_UNCHECKED;
    struct rerun_round rerun = job_rerun_last(&shadow->cpu, capture, shadow->scratch + taken);
    if (rerun.comparison == RERUN_DIFFERS) {
        note->kind->describe(&capture->rounds[capture->round_count - 1], &rerun, difference);
        return CAPTURE_SHADOW_DIFFERS;
    }
    bool agrees = rerun.comparison == RERUN_AGREES && has_output && !rerun.proves_nothing;
    return agrees ? CAPTURE_SHADOW_AGREES : CAPTURE_SHADOW_UNCHECKED;
}

static void log_disagreement(const struct shadow *shadow, const struct note *note,
                             const struct recorded_client *client, const char *difference)
{
    const struct phyd_job *job = &note->round.job;
    const char *name = kind_row_of(job->kind)->name;
    char rnti[sizeof ", RNTI 0xffff"] = "", slot[sizeof ", slot 65535.65535"] = "";
    if (job->flags & PHYD_JOB_HAS_RNTI)
        snprintf(rnti, sizeof rnti, ", RNTI 0x%04x", job->rnti);
    if (job->flags & PHYD_JOB_HAS_SLOT)
        snprintf(slot, sizeof slot, ", slot %u.%u", job->frame, job->slot);
    struct log_fields fields = {.priority = LOG_ERR,
                                .event = "accelerator-fault",
                                .client = client->name,
                                .client_pid = (pid_t)client->pid};
    log_with(
        &fields,
        "accelerator fault: the %s backend and the shadow check disagree on %s%s %s of %s%s%s: "
        "%s%s%s (%" PRIu64 " so far; see phyctl replay and phyctl selftest)",
        phyd_backend_name(note->round.completion.backend), note->is_piece ? "a piece of " : "",
        strchr("bp", name[0]) ? "a" : "an", name, client->label, rnti, slot, difference,
        client->has_injected_fault ? "; --inject-fault is on" : "",
        note->round.flags & CAPTURE_COPIED_BESIDE
            ? "; or else the client wrote to the job's buffers while it ran"
            : "",
        shadow->feed->counters.disagreements);
}

enum capture_shadow shadow_check(struct shadow *shadow, struct capture *capture, struct note *note,
                                 struct recorded_client *client)
{
    struct recorder_counters *counters = &shadow->feed->counters;
    enum capture_shadow outcome = CAPTURE_SHADOW_UNCHECKED;
    char difference[DIFFERENCE_TEXT_BYTES];
    bool is_sample = note->interest & CHECK_ALWAYS;
    uint64_t *repaid_ns = &client->repaid_ns[is_sample];
    uint64_t start_ns = clock_now_ns();
    if (capture_round_has_input(&note->round) && shadow->spent_ns < LONGEST_NS &&
        *repaid_ns < start_ns + ADVANCE_NS) {
        uint64_t used_ns = processor_ns();
        outcome = compare(shadow, capture, note, difference);
        used_ns = processor_ns() - used_ns;
        *repaid_ns = (*repaid_ns > start_ns ? *repaid_ns : start_ns) +
                     used_ns * time_share(shadow, is_sample);
        shadow->spent_ns += clock_now_ns() - start_ns;
    }
    if (outcome == CAPTURE_SHADOW_DIFFERS) {
        counters->disagreements++;
        if (log_limit_allows(&shadow->log_limit))
            log_disagreement(shadow, note, client, difference);
    }
    if (outcome == CAPTURE_SHADOW_UNCHECKED)
        counters->unchecked++;
    else
        counters->checked++;
    return outcome;
}
