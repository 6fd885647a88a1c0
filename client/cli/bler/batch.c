#include "client/cli/bler/batch.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "client/cli/local.h"
#include "proto/clock.h"

enum {
    BATCH_CODED_BITS = 1 << 16,
    BATCH_GRID_BYTES = 1 << 18,
    /* A block whose completion has one of these is started again, so that load changes no result.
     */
    SPOILED = PHYD_DONE_DEEP_SKIPPED | PHYD_DONE_HARQ_LOST,
    MAX_VAIN_ATTEMPTS = 1000,
    PAYLOAD_STREAM = MAX_ROUNDS,
};

/* One call of bler_batch_run(). Sets of slots are bit masks. */
struct attempt {
    struct bler_batch *batch;
    const struct bler_link *link;
    uint64_t first_block;
    struct bler_outcome *outcomes;
    struct phyd_completion *failure;
    uint64_t open; /* to be sent in the next round */
    uint64_t spoiled;
    uint64_t latency_ns; /* of the latest round */
};

/* Without spans, or an id for its HARQ. */
static struct phyd_job round_job(const struct bler_link *link, unsigned round)
{
    struct phyd_job job = link->job;
    if (bler_is_prach(link))
        return job;
    if (bler_is_pusch(link)) {
        job.pusch = link->grants[round].job.pusch;
        job.pusch.effort = link->effort;
        job.pusch.max_iterations = link->max_iterations;
        return job;
    }
    job.ldpc.effort = link->effort;
    job.ldpc.max_iterations = link->max_iterations;
    return coding_round_job(&link->coding, job, round);
}

struct phyd_sizes bler_sizes(const struct bler_link *link)
{
    struct phyd_sizes sizes, later;
    struct phyd_job job = round_job(link, 0);
    phyd_job_sizes(&job, &sizes);
    for (unsigned round = 1; round < link->coding.rounds; round++) {
        job = round_job(link, round);
        phyd_job_sizes(&job, &later);
        sizes.input_bytes = MAX(sizes.input_bytes, later.input_bytes);
    }
    return sizes;
}

unsigned bler_batch_size(const struct bler_link *link)
{
    /* So that each occasion has its own time. */
    if (bler_is_prach(link))
        return 1;
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    unsigned count = bler_is_pusch(link)
                         ? divide_up(BATCH_GRID_BYTES, (uint32_t)bler_sizes(link).input_bytes)
                         : divide_up(BATCH_CODED_BITS, max_unsigned(ldpc->coded_bits, ldpc->tbs));
    return min_unsigned(count, BLER_MAX_SLOTS);
}

void bler_batch_lay_out(struct bler_batch *batch, const struct bler_link *link, uint64_t *used)
{
    struct phyd_sizes sizes = bler_sizes(link);
    if (!bler_is_from_iq(link))
        batch->coded = reserve_span(used, divide_up(link->job.ldpc.coded_bits, 8));
    for (unsigned i = 0, count = bler_batch_size(link); i < count; i++) {
        batch->slots[i].input = reserve_span(used, sizes.input_bytes);
        batch->slots[i].output = reserve_span(used, sizes.output_bytes);
        batch->slots[i].payload = reserve_span(used, sizes.output_bytes);
    }
}

/* A generator for one round of a block, or for its payload. Each step scatters the states, since
 * nearby ones would give overlapping sequences. */
static uint64_t stream_of(const struct attempt *attempt, unsigned slot, unsigned stream)
{
    uint64_t state = attempt->link->awgn.random;
    state = awgn_random(&state) + attempt->first_block + slot;
    state = awgn_random(&state) + stream;
    return awgn_random(&state);
}

static struct phyd_job job_of(const struct attempt *attempt, unsigned slot, unsigned round)
{
    const struct bler_batch *batch = attempt->batch;
    struct phyd_job job = round_job(attempt->link, round);
    job.cookie = slot;
    job.input = batch->slots[slot].input;
    job.output = batch->slots[slot].output;
    if (attempt->link->coding.rounds > 1)
        local_set_harq(&job, batch->first_harq_id + slot, batch->harq_generation);
    return job;
}

static void transmit_iq(const struct attempt *attempt, const struct phyd_job *job,
                        const struct awgn *awgn)
{
    struct bler_batch *batch = attempt->batch;
    struct bler_slot *slot = &batch->slots[job->cookie];
    uint8_t *arena = batch->session.arena;
    batch->air.channel = attempt->link->channel;
    batch->air.channel.random = awgn->random;
    if (!awgn->silent && job->kind == PHYD_PRACH) {
        /* The detector's loss depends on where the delay falls between its samples. */
        batch->air.channel.delay_us *= (float)awgn_random(&batch->air.channel.random) * 0x1p-64F;
        slot->delay_us = batch->air.channel.delay_us;
        slot->preamble = air_send_preamble(&batch->air, job, awgn->esn0_db);
    } else if (!awgn->silent) {
        air_send(&batch->air, job, arena + slot->payload.offset, awgn->esn0_db);
    }
    air_receive(&batch->air, job, arena);
}

static void transmit(const struct attempt *attempt, const struct phyd_job *job, unsigned round)
{
    struct bler_batch *batch = attempt->batch;
    struct bler_slot *slot = &batch->slots[job->cookie];
    uint8_t *arena = batch->session.arena;
    if (slot->rounds_sent == round + 1)
        return;
    slot->rounds_sent = round + 1;

    struct awgn awgn = attempt->link->awgn;
    awgn.random = stream_of(attempt, (unsigned)job->cookie, round);
    if (bler_is_from_iq(attempt->link)) {
        transmit_iq(attempt, job, &awgn);
        return;
    }
    if (!awgn.silent) {
        struct phyd_job encode = local_encode_job(&job->ldpc);
        encode.input = slot->payload;
        encode.output = batch->coded;
        job_run(&batch->encoder, &encode, arena, UINT64_MAX);
    }
    local_send(job, arena + batch->coded.offset, &awgn, arena);
}

static bool holds_payload(const struct bler_batch *batch, const struct bler_slot *slot)
{
    const uint8_t *arena = batch->session.arena;
    return memcmp(arena + slot->output.offset, arena + slot->payload.offset, slot->output.bytes) ==
           0;
}

static struct bler_outcome judge_occasion(const struct attempt *attempt, unsigned index,
                                          const struct phyd_prach_result *result)
{
    const struct bler_slot *slot = &attempt->batch->slots[index];
    const struct phyd_preamble *found =
        attempt->link->awgn.silent
            ? NULL
            : air_find_preamble(attempt->batch->session.arena + slot->output.offset,
                                slot->preamble);
    return (struct bler_outcome){.right = found != NULL,
                                 .false_pass = result->preambles > (found != NULL),
                                 .rounds = 1,
                                 .delay_error_us = found ? found->delay_us - slot->delay_us : 0,
                                 .latency_ns = attempt->latency_ns};
}

static bool take_result(struct attempt *attempt, unsigned slot,
                        const struct phyd_completion *completion)
{
    if (!job_has_result(completion)) {
        *attempt->failure = *completion;
        return false;
    }
    struct bler_batch *batch = attempt->batch;
    struct bler_outcome *outcome = &attempt->outcomes[slot];
    if (bler_is_prach(attempt->link)) {
        *outcome = judge_occasion(attempt, slot, &completion->prach);
        return true;
    }
    if (completion->flags & SPOILED) {
        *attempt->failure = *completion;
        *outcome = (struct bler_outcome){0};
        attempt->spoiled |= UINT64_C(1) << slot;
        return true;
    }
    outcome->rounds++;
    outcome->dtx_rounds += bler_is_pusch(attempt->link) && completion->pusch.flags & PHYD_PUSCH_DTX;
    outcome->iterations += completion->ldpc.iterations;
    bool passed = completion->status == PHYD_OK;
    outcome->right =
        passed && !attempt->link->awgn.silent && holds_payload(batch, &batch->slots[slot]);
    outcome->false_pass = passed && !outcome->right;
    if (!passed)
        attempt->open |= UINT64_C(1) << slot;
    return true;
}

static bool run_round(struct attempt *attempt, unsigned round)
{
    struct phyd_job jobs[BLER_MAX_SLOTS];
    struct phyd_completion completions[BLER_MAX_SLOTS];
    unsigned count = 0;
    do {
        jobs[count] = job_of(attempt, (unsigned)__builtin_ctzll(attempt->open), round);
        transmit(attempt, &jobs[count++], round);
        attempt->open &= attempt->open - 1;
    } while (attempt->open);
    uint64_t start_ns = phyd_now_ns();
    if (session_run_all(&attempt->batch->session, jobs, count, completions) < 0) {
        attempt->failure->status = PHYD_DISCONNECTED;
        return false;
    }
    attempt->latency_ns = phyd_now_ns() - start_ns;
    for (unsigned i = 0; i < count; i++)
        if (!take_result(attempt, completions[i].cookie % BLER_MAX_SLOTS, &completions[i]))
            return false;
    return true;
}

static bool run_rounds(struct attempt *attempt, uint64_t slots)
{
    attempt->open = slots;
    attempt->spoiled = 0;
    attempt->batch->harq_generation++;
    for (unsigned round = 0; round < attempt->link->coding.rounds && attempt->open; round++)
        if (!run_round(attempt, round))
            return false;
    return true;
}

static void start_block(const struct attempt *attempt, unsigned index)
{
    struct bler_slot *slot = &attempt->batch->slots[index];
    uint64_t random = stream_of(attempt, index, PAYLOAD_STREAM);
    awgn_random_bytes(&random, attempt->batch->session.arena + slot->payload.offset,
                      slot->payload.bytes);
    slot->rounds_sent = 0;
    attempt->outcomes[index] = (struct bler_outcome){0};
}

bool bler_batch_run(struct bler_batch *batch, const struct bler_link *link, uint64_t first_block,
                    unsigned count, struct bler_outcome *outcomes, struct phyd_completion *failure)
{
    struct attempt attempt = {batch, link, first_block, outcomes, .failure = failure};
    uint64_t slots = 0;
    for (unsigned i = 0; i < count; i++) {
        start_block(&attempt, i);
        slots |= UINT64_C(1) << i;
    }

    /* A batch that got nowhere tries again alone. Only another client or the daemon's settings can
     * then keep it from finishing a block. */
    for (unsigned in_vain = 0; in_vain < MAX_VAIN_ATTEMPTS; slots = attempt.spoiled) {
        (in_vain > 0 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(batch->turn);
        bool ran = run_rounds(&attempt, slots);
        pthread_rwlock_unlock(batch->turn);
        if (!ran || !attempt.spoiled)
            return ran;
        in_vain = attempt.spoiled == slots ? in_vain + 1 : 0;
        if (in_vain > 1)
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
    return false;
}
