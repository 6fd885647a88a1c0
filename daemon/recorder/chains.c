#include "daemon/recorder/chains.h"

#include <string.h>

#include "proto/hash.h"

/* A chain that pauses for this long is written as a draft, which outlasts a daemon that is killed.
 * A Msg3's rounds come faster, so most chains have one draft at most. */
#define DRAFT_NS (50 * NS_PER_MS)

enum {
    /* One account's open chains hold at most one part in this many of the pool, which leaves it
     * room for its next jobs. */
    OPEN_SHARE = 4
};

void chains_init(struct chains *chains)
{
    TAILQ_INIT(&chains->by_age);
}

static struct chain_bucket *bucket_of(struct chains *chains, const struct note *note)
{
    return &chains->buckets[hash_pair(note->connection, note->place.key) % CHAIN_BUCKETS];
}

/* A chain is known by its first note. */
static struct note *find_chain(struct chains *chains, const struct note *note)
{
    if (note->place.step == JOB_STANDS_ALONE)
        return NULL;
    struct note *first = LIST_FIRST(bucket_of(chains, note));
    while (first && (first->connection != note->connection || first->place.key != note->place.key ||
                     first->place.step == JOB_STANDS_ALONE))
        first = LIST_NEXT(first, chain.in_bucket);
    return first;
}

static struct capture *capture_of(struct chains *chains, const struct note *first)
{
    struct capture *capture = &chains->capture;
    const struct recorded_client *client = first->chain.client;
    capture->header.chain = first->chain.id;
    capture->header.connection = client->connection;
    capture->header.client_pid = client->pid;
    capture->header.flags = client->has_injected_fault ? CAPTURE_FAULT_INJECTED : 0;
    capture->header.arithmetic_version = first->kind->arithmetic_version;
    memcpy(capture->header.client, client->name, sizeof capture->header.client);
    capture->round_count = 0;
    for (const struct note *note = first; note; note = note->next_round)
        capture->rounds[capture->round_count++] = note->round;
    return capture;
}

/* Closing */

/* Returns false if there is no room. */
static bool write_file(struct chains *chains, const struct note *first, enum capture_end end,
                       enum file_class file_class)
{
    struct capture *capture = capture_of(chains, first);
    capture->header.end = end;
    bool is_vital = pool_use_of(first->block.account) == POOL_URGENT && file_class == FILE_FAILED;
    struct parcel *parcel = writer_take(
        chains->writer, pool_account(first->connection, is_vital ? POOL_URGENT : POOL_BULK),
        (struct file_id){first->chain.id, file_class}, capture_file_bytes(capture));
    if (parcel) {
        capture_serialise(capture, parcel->data);
        writer_post(chains->writer, parcel);
    }
    return parcel != NULL;
}

static bool is_wanted(const struct chains *chains, const struct note *first)
{
    return first->chain.wanted && chains->writer && chains->feed->mode != PHYD_RECORD_OFF;
}

static void withdraw_draft(struct chains *chains, const struct note *first)
{
    struct parcel *parcel = writer_take(chains->writer, pool_account(first->connection, POOL_INDEX),
                                        (struct file_id){first->chain.id, FILE_DRAFT}, 0);
    if (parcel)
        writer_post(chains->writer, parcel);
}

static void take_off_by_age(struct chains *chains, struct note *first)
{
    if (chains->undrafted == first)
        chains->undrafted = TAILQ_NEXT(first, chain.by_age);
    TAILQ_REMOVE(&chains->by_age, first, chain.by_age);
}

static void close_chain(struct chains *chains, struct note *first, enum capture_end end)
{
    const struct capture_round *last = &first->chain.last->round;
    bool is_ok = end == CAPTURE_END_SUCCESS && !first->chain.disagreed &&
                 !(last->completion.flags & PHYD_DONE_LATE) && !job_has_evidence(&last->job);
    if (is_wanted(chains, first) && !write_file(chains, first, end, is_ok ? FILE_OK : FILE_FAILED))
        chains->feed->counters.dropped++;
    if (first->chain.has_draft)
        withdraw_draft(chains, first);
    LIST_REMOVE(first, chain.in_bucket);
    take_off_by_age(chains, first);
    chains->feed->counters.open_chains--;
    for (struct note *note = first, *next; note; note = next) {
        next = note->next_round;
        chains->open_grains[note->block.account] -= note->block.grains;
        pool_give(&chains->feed->pool, note->block);
    }
}

void chains_close(struct chains *chains, const struct recorded_client *client, enum capture_end end)
{
    for (struct note *first = TAILQ_FIRST(&chains->by_age), *next; first; first = next) {
        next = TAILQ_NEXT(first, chain.by_age);
        if (!client || first->chain.client == client)
            close_chain(chains, first, end);
    }
}

/* When the chain will have paused for so long; UINT64_MAX if it is NULL. */
static uint64_t due_ns(const struct note *first, uint64_t pause_ns)
{
    return first ? first->chain.last->round.completion.completed_ns + pause_ns : UINT64_MAX;
}

uint64_t chains_expire(struct chains *chains, uint64_t now_ns)
{
    uint64_t timeout_ns = chains->feed->chain_timeout_ns, closing_ns, drafting_ns;
    while ((closing_ns = due_ns(TAILQ_FIRST(&chains->by_age), timeout_ns)) <= now_ns)
        close_chain(chains, TAILQ_FIRST(&chains->by_age), CAPTURE_END_TIMEOUT);
    while ((drafting_ns = due_ns(chains->undrafted, DRAFT_NS)) <= now_ns) {
        struct note *first = chains->undrafted;
        /* A larger chain's draft could take the room that its capture needs, so that is risked only
         * for a lost Msg3. */
        if (is_wanted(chains, first) && (pool_use_of(first->block.account) == POOL_URGENT ||
                                         job_has_evidence(&first->round.job)))
            first->chain.has_draft |= write_file(chains, first, CAPTURE_END_KILLED, FILE_DRAFT);
        chains->undrafted = TAILQ_NEXT(first, chain.by_age);
    }
    return closing_ns < drafting_ns ? closing_ns : drafting_ns;
}

/* Closes the oldest chains of the account, but not its newest, which is the last of all. */
static void keep_within_share(struct chains *chains, uint32_t account)
{
    size_t most_grains = chains->feed->pool.bytes / POOL_GRAIN_BYTES / OPEN_SHARE;
    for (struct note *first = TAILQ_FIRST(&chains->by_age), *next;
         chains->open_grains[account] > most_grains && (next = TAILQ_NEXT(first, chain.by_age));
         first = next)
        if (first->chain.last->block.account == account)
            close_chain(chains, first, CAPTURE_END_LIMIT);
}

/* Adding */

static void open_chain(struct chains *chains, struct note *first, struct recorded_client *client)
{
    first->chain =
        (struct chain){.client = client,
                       .last = first,
                       .id = unique_wall_ns(&chains->latest_id, first->round.accepted.wall_ns)};
    LIST_INSERT_HEAD(bucket_of(chains, first), first, chain.in_bucket);
    chains->feed->counters.open_chains++;
}

static void extend_chain(struct chains *chains, struct note *first, struct note *note)
{
    struct note *last = first->chain.last;
    /* A round that never began was given no place. */
    if (!note->round.history) {
        note->round.history = last->round.history;
        note->round.number = last->round.number + 1;
    }
    last->next_round = first->chain.last = note;
    take_off_by_age(chains, first);
}

static void judge_round(struct chains *chains, struct note *first, struct note *note)
{
    struct chain *chain = &first->chain;
    struct capture_round *round = &note->round;
    if (note_interest_checks(note->interest, &round->completion))
        round->shadow =
            shadow_check(chains->shadow, capture_of(chains, first), note, chain->client);
    chain->disagreed |= round->shadow == CAPTURE_SHADOW_DIFFERS;
    chain->wanted |= chain->disagreed || note_interest_captures(note->interest, &round->completion);
}

/* 0 if more rounds may come. */
static unsigned end_after(const struct note *note, unsigned rounds)
{
    if (note->round.completion.status == PHYD_OK)
        return CAPTURE_END_SUCCESS;
    if (note->round.completion.status == PHYD_DEVICE_FAULT)
        return CAPTURE_END_DEVICE_FAULT;
    /* Of a job that was only sampled, no later round will be watched. */
    if (note->place.step == JOB_STANDS_ALONE || note->interest == CHECK_ALWAYS)
        return CAPTURE_END_SINGLE;
    return rounds == CAPTURE_MAX_ROUNDS ? CAPTURE_END_LIMIT : 0;
}

static uint64_t add_round(struct chains *chains, struct note *first, struct note *note,
                          struct recorded_client *client)
{
    note->next_round = NULL;
    if (first) {
        extend_chain(chains, first, note);
    } else {
        first = note;
        open_chain(chains, first, client);
    }
    TAILQ_INSERT_TAIL(&chains->by_age, first, chain.by_age);
    if (!chains->undrafted)
        chains->undrafted = first;
    chains->open_grains[note->block.account] += note->block.grains;
    judge_round(chains, first, note);

    uint64_t id = first->chain.id;
    unsigned end = end_after(note, ++first->chain.rounds);
    if (end)
        close_chain(chains, first, end);
    else
        keep_within_share(chains, note->block.account);
    return id;
}

uint64_t chains_add(struct chains *chains, struct note *note, struct recorded_client *client)
{
    struct note *first = find_chain(chains, note);
    if (!note->interest) {
        if (first && note->closes)
            close_chain(chains, first, note->closes);
        uint64_t id = unique_wall_ns(&chains->latest_id, note->round.accepted.wall_ns);
        pool_give(&chains->feed->pool, note->block);
        return id;
    }
    if (first && (note->place.step == JOB_STARTS || note->round.job.kind != first->round.job.kind ||
                  note->place.generation != first->place.generation)) {
        close_chain(chains, first, CAPTURE_END_NEW_DATA);
        first = NULL;
    }
    return add_round(chains, first, note, client);
}
