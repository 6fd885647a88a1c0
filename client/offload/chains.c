#include "client/offload/chains.h"

#include <stdlib.h>
#include <string.h>

#include "client/offload/realtime.h"

#define NO_POSITION UINT64_MAX

enum {
    FRAMES = 1024
};

enum entry_state {
    ENTRY_FREE,
    ENTRY_WAITING, /* for a retransmission that may never come */
    ENTRY_CLAIMED,
};

/* Apart from its chain, so that a search touches little memory. */
struct entry {
    struct harq_process process;
    enum entry_state state;
    uint16_t frame;           /* of the latest round */
    uint32_t held_by;         /* the chain's, as of its latest release */
    uint64_t oldest_position; /* of its rounds, or NO_POSITION */
    size_t kept_bytes;        /* about what its rounds take, while it waits */
};

struct chains {
    pthread_mutex_t lock; /* for all but the contents of claimed chains and of the ring */
    uint8_t *ring;
    size_t ring_bytes;
    uint64_t head;
    uint64_t claims;
    struct entry entries[MAX_CHAINS];
    struct chain chains[MAX_CHAINS];
};

struct chains *chains_create(size_t ring_bytes)
{
    struct chains *chains = realtime_alloc(sizeof *chains);
    if (!chains)
        return NULL;
    realtime_lock_init(&chains->lock);
    chains->ring_bytes = ring_bytes;
    chains->ring = realtime_alloc(ring_bytes);
    if (chains->ring)
        return chains;
    chains_destroy(chains);
    return NULL;
}

void chains_destroy(struct chains *chains)
{
    if (!chains)
        return;
    pthread_mutex_destroy(&chains->lock);
    free(chains->ring);
    free(chains);
}

static struct entry *find_entry(struct chains *chains, struct harq_process process)
{
    for (struct entry *entry = chains->entries; entry < chains->entries + MAX_CHAINS; entry++)
        if (entry->state != ENTRY_FREE && entry->process.number == process.number &&
            entry->process.soft_buffer == process.soft_buffer)
            return entry;
    return NULL;
}

static bool is_abandoned(const struct entry *entry, const struct request *request)
{
    return entry->state == ENTRY_WAITING &&
           (uint16_t)(request->job.frame - entry->frame) % FRAMES >= ABANDONED_FRAMES;
}

/* A free entry, or else an abandoned one. */
static struct entry *spare_entry(struct chains *chains, const struct request *request)
{
    struct entry *abandoned = NULL;
    for (struct entry *entry = chains->entries; entry < chains->entries + MAX_CHAINS; entry++) {
        if (entry->state == ENTRY_FREE)
            return entry;
        if (is_abandoned(entry, request))
            abandoned = entry;
    }
    return abandoned;
}

static bool continues(const struct chain *chain, const struct request *request)
{
    const struct nr_code *code = &request->layout.code;
    return !request->new_data && chain->tbs == request->job.ldpc.tbs &&
           chain->code.base_graph == code->base_graph && chain->code.lifting == code->lifting &&
           chain->code.filler_bits == code->filler_bits &&
           chain->code.buffer_bits == code->buffer_bits;
}

static void start_chain(struct chains *chains, struct chain *chain, const struct request *request)
{
    chain->id = (uint32_t)(chain - chains->chains);
    chain->generation = (uint32_t)chains->claims;
    chain->held_by = 0;
    chain->tbs = request->job.ldpc.tbs;
    chain->code = request->layout.code;
    chain->lacks_rounds = false;
    chain->round_count = 0;
}

static bool survives(const struct chains *chains, uint64_t position, uint64_t head)
{
    return head - position <= chains->ring_bytes;
}

static void drop_overwritten(const struct chains *chains, struct chain *chain)
{
    unsigned lost = 0;
    while (lost < chain->round_count &&
           !survives(chains, chain->rounds[lost].position, chains->head))
        lost++;
    chain->lacks_rounds |= lost > 0;
    chain->round_count -= lost;
    memmove(chain->rounds, chain->rounds + lost, chain->round_count * sizeof *chain->rounds);
}

static struct chain *claim(struct chains *chains, const struct request *request)
{
    struct entry *found = find_entry(chains, request->process);
    struct entry *entry = found ? found : spare_entry(chains, request);
    if (!entry || entry->state == ENTRY_CLAIMED)
        return NULL;

    chains->claims++;
    struct chain *chain = &chains->chains[entry - chains->entries];
    if (found && continues(chain, request))
        drop_overwritten(chains, chain);
    else
        start_chain(chains, chain, request);
    *entry = (struct entry){.process = request->process,
                            .state = ENTRY_CLAIMED,
                            .frame = request->job.frame,
                            .held_by = chain->held_by,
                            .oldest_position =
                                chain->round_count ? chain->rounds[0].position : NO_POSITION};
    return chain;
}

struct chain *chains_claim(struct chains *chains, const struct request *request)
{
    pthread_mutex_lock(&chains->lock);
    struct chain *chain = claim(chains, request);
    pthread_mutex_unlock(&chains->lock);
    return chain;
}

static bool needs_its_rounds(const struct entry *entry, const struct request *request)
{
    return entry->state == ENTRY_WAITING && !entry->held_by && !is_abandoned(entry, request);
}

/* If not, the ring is mostly the rounds of blocks that have passed, and the few that have waited
 * through all of those must not hold it up. */
static bool is_crowded(const struct chains *chains, const struct request *request)
{
    size_t needed_bytes = 0;
    for (const struct entry *entry = chains->entries; entry < chains->entries + MAX_CHAINS; entry++)
        if (entry->oldest_position != NO_POSITION && needs_its_rounds(entry, request))
            needed_bytes += entry->kept_bytes;
    return needed_bytes > chains->ring_bytes / 4;
}

/* Takes the next part of the ring, in one piece, for the request's LLRs. */
static bool reserve(struct chains *chains, const struct request *request, uint64_t *position)
{
    /* A round of 16-bit LLRs may follow an odd number of 8-bit ones. */
    size_t bytes = request->sizes.input_bytes + request->sizes.input_bytes % sizeof(int16_t);
    size_t to_end = chains->ring_bytes - chains->head % chains->ring_bytes;
    *position = chains->head + (bytes > to_end ? to_end : 0);
    if (bytes > chains->ring_bytes)
        return false;
    for (struct entry *entry = chains->entries; entry < chains->entries + MAX_CHAINS; entry++) {
        if (entry->state == ENTRY_FREE || entry->oldest_position == NO_POSITION ||
            survives(chains, entry->oldest_position, *position + bytes))
            continue;
        if (entry->state == ENTRY_CLAIMED ||
            (needs_its_rounds(entry, request) && is_crowded(chains, request)))
            return false;
        /* Frame numbers wrap, and it must not then seem to need what it has lost. */
        entry->oldest_position = NO_POSITION;
    }
    chains->head = *position + bytes;
    struct entry *owner = &chains->entries[request->chain->id];
    if (owner->oldest_position == NO_POSITION)
        owner->oldest_position = *position;
    return true;
}

static bool keep_round(struct chains *chains, const struct request *request)
{
    struct chain *chain = request->chain;
    struct round *round = &chain->rounds[chain->round_count];
    pthread_mutex_lock(&chains->lock);
    bool has_room = reserve(chains, request, &round->position);
    pthread_mutex_unlock(&chains->lock);
    if (!has_room)
        return false;
    round->job = request->job;
    round->bytes = request->sizes.input_bytes;
    round->llrs =
        memcpy(chains->ring + round->position % chains->ring_bytes, request->coded, round->bytes);
    chain->round_count++;
    return true;
}

static bool was_decoded_without_rounds(const struct chains *chains, const struct chain *chain)
{
    return chain->lacks_rounds &&
           (!chain->held_by || chain->held_by != chains->entries[chain->id].held_by);
}

enum chain_loss chains_release(struct chains *chains, const struct request *request)
{
    struct chain *chain = request->chain;
    if (!chain)
        return request->passed ? CHAIN_LOST_NOTHING : CHAIN_LOST_WHOLE;
    bool lost_rounds = !request->passed && was_decoded_without_rounds(chains, chain);
    if (!request->passed && chain->round_count < MAX_KEPT_ROUNDS && !keep_round(chains, request))
        chain->lacks_rounds = true;
    pthread_mutex_lock(&chains->lock);
    struct entry *entry = &chains->entries[chain->id];
    entry->state = request->passed ? ENTRY_FREE : ENTRY_WAITING;
    entry->held_by = chain->held_by;
    entry->kept_bytes = chain->round_count * request->sizes.input_bytes;
    pthread_mutex_unlock(&chains->lock);
    return lost_rounds ? CHAIN_LOST_ROUNDS : CHAIN_LOST_NOTHING;
}
