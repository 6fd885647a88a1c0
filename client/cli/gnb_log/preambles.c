#include "client/cli/gnb_log/preambles.h"

#include <string.h>

enum {
    ANSWER_FRAMES = 4
};

static void drop(struct gnb_preambles *preambles, unsigned place)
{
    struct gnb_preamble *item = &preambles->items[place];
    memmove(item, item + 1, (--preambles->count - place) * sizeof *item);
}

void gnb_preambles_expire(struct gnb_preambles *preambles, struct gnb_slot now)
{
    while (preambles->count > 0 &&
           gnb_slots_after(preambles->items->at, now) > ANSWER_FRAMES * GNB_SLOT_STRIDE)
        drop(preambles, 0);
}

void gnb_preambles_add(struct gnb_preambles *preambles, struct gnb_preamble preamble)
{
    gnb_preambles_expire(preambles, preamble.at);
    if (preambles->count == GNB_MAX_PREAMBLES)
        drop(preambles, 0);
    preambles->items[preambles->count++] = preamble;
}

struct gnb_preamble gnb_preambles_claim(struct gnb_preambles *preambles, struct gnb_preamble part)
{
    for (unsigned i = 0; i < preambles->count; i++) {
        struct gnb_preamble whole = preambles->items[i];
        if (gnb_fits(whole.index, part.index) && gnb_fits(whole.at.frame, part.at.frame) &&
            gnb_fits(whole.at.slot, part.at.slot)) {
            drop(preambles, i);
            return whole;
        }
    }
    return part;
}
