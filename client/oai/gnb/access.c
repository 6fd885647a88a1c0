#include "client/oai/gnb/access.h"

#include <string.h>

union word {
    struct access access;
    uint64_t bits;
};

_Static_assert(sizeof(struct access) == sizeof(uint64_t), "an access is read and written whole");

/* An access only ever moves to a lower place. This writes upward and accesses_find() reads
 * downward, so the reader meets it at its old place or at its new one. */
void accesses_expect(struct accesses *accesses, const struct access *list, unsigned count)
{
    for (unsigned i = 0; i < MAX_ACCESSES; i++) {
        uint64_t bits = i < count ? (union word){.access = list[i]}.bits : 0;
        if (accesses->expected[i] != bits)
            accesses->expected[i] = bits;
    }
}

bool accesses_find(const struct accesses *accesses, uint16_t rnti, struct access *access)
{
    for (unsigned i = MAX_ACCESSES; rnti && i-- > 0;) {
        *access = (union word){.bits = accesses->expected[i]}.access;
        if (access->rnti == rnti)
            return true;
    }
    return false;
}

static uint32_t label_of(unsigned frame, unsigned slot, unsigned symbol)
{
    return (frame + 1) << 16 | slot << 8 | symbol;
}

static void keep(struct occasion_place *place, uint32_t label, const struct occasion *occasion)
{
    place->label = 0;
    place->occasion.prach = occasion->prach;
    memcpy(place->occasion.sums, occasion->sums,
           occasion->prach.grid.antennas * occasion_sum_bytes(occasion));
    place->label = label;
}

/* Frame numbers wrap, so the newest is the one. Both rings' sizes are powers of two. */
static const struct occasion *find(const struct occasion_place *ring, unsigned size, unsigned count,
                                   uint32_t label)
{
    for (unsigned age = 1; age <= size; age++)
        if (ring[(count - age) % size].label == label)
            return &ring[(count - age) % size].occasion;
    return NULL;
}

void accesses_saw_occasion(struct accesses *accesses, unsigned frame, unsigned slot,
                           unsigned symbol, const struct occasion *occasion)
{
    keep(&accesses->recent[accesses->recent_count % RECENT_OCCASIONS],
         label_of(frame, slot, symbol), occasion);
    accesses->recent_count++;
}

void accesses_saw_preamble(struct accesses *accesses, unsigned frame, unsigned slot,
                           unsigned symbol)
{
    const struct occasion *occasion = find(accesses->recent, RECENT_OCCASIONS,
                                           accesses->recent_count, label_of(frame, slot, symbol));
    if (occasion)
        keep(&accesses->detected[accesses->detected_count++ % DETECTED_OCCASIONS],
             label_of(frame, slot, symbol), occasion);
}

const struct occasion *accesses_occasion(const struct accesses *accesses,
                                         const struct access *access)
{
    return find(accesses->detected, DETECTED_OCCASIONS, accesses->detected_count,
                label_of(access->frame, access->slot, access->symbol));
}
