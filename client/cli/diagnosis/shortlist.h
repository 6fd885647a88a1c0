/* Keeps the heaviest of the items that it is offered. */
#ifndef CLIENT_CLI_DIAGNOSIS_SHORTLIST_H
#define CLIENT_CLI_DIAGNOSIS_SHORTLIST_H

#include <stdint.h>

struct weighed {
    float weight; /* above zero */
    uint32_t value;
};

struct shortlist {
    struct weighed *items; /* the caller's; a heap, lightest first, until sorted */
    unsigned count, capacity;
};

/* An item must weigh more than this to get in. */
static inline float shortlist_floor(const struct shortlist *list)
{
    return list->count < list->capacity ? 0 : list->items[0].weight;
}

void shortlist_offer(struct shortlist *list, float weight, uint32_t value);

/* Heaviest first. Nothing may be offered after it. */
void shortlist_sort(struct shortlist *list);

#endif
