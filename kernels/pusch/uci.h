/* Which resource elements of a symbol carry UCI (TS 38.212 6.2.7), and taking it out. */
#ifndef KERNELS_PUSCH_UCI_H
#define KERNELS_PUSCH_UCI_H

#include "proto/nr/uci.h"

enum {
    UCI_NONE = UCI_PARTS /* the element has bits of the transport block */
};

/* Takes `left` of the elements that it is offered, evenly spaced from the first. */
struct uci_comb {
    unsigned left, step, wait;
};

struct uci_walk {
    struct uci_comb reserved, parts[UCI_PARTS];
    bool overwrites;
};

struct uci_element {
    unsigned part;       /* whose bits have their place here */
    bool is_overwritten; /* by HARQ-ACK */
};

HOST_DEVICE_INLINE struct uci_comb comb_of(unsigned count, unsigned offered)
{
    struct uci_comb comb = {count, count ? offered / count : 0, 0};
    return comb;
}

HOST_DEVICE_INLINE struct uci_walk uci_walk_of(const struct phyd_pusch *pusch,
                                               const struct pusch_symbol *symbol)
{
    struct uci_walk walk;
    walk.reserved = comb_of(symbol->reserved, symbol->elements);
    walk.overwrites = uci_overwrites(pusch);
    for (unsigned part = 0; part < UCI_PARTS; part++)
        walk.parts[part] =
            comb_of(symbol->uci[part], uci_room_for(pusch, symbol, (enum uci_part)part));
    return walk;
}

HOST_DEVICE_INLINE bool takes(struct uci_comb *comb)
{
    if (!comb->left || comb->wait--)
        return false;
    comb->left--;
    comb->wait = comb->step - 1;
    return true;
}

HOST_DEVICE_INLINE struct uci_element uci_next_element(struct uci_walk *walk)
{
    bool is_reserved = takes(&walk->reserved);
    bool has_ack = (is_reserved || !walk->overwrites) && takes(&walk->parts[UCI_ACK]);
    struct uci_element element = {UCI_NONE, has_ack && walk->overwrites};
    if (has_ack && !walk->overwrites)
        element.part = UCI_ACK;
    else if (!is_reserved && takes(&walk->parts[UCI_CSI1]))
        element.part = UCI_CSI1;
    else if (takes(&walk->parts[UCI_CSI2]))
        element.part = UCI_CSI2;
    return element;
}

/* Returns how many it takes of the first so many. */
HOST_DEVICE_INLINE unsigned comb_skip(struct uci_comb *comb, unsigned offered)
{
    unsigned taken = comb->left ? min_unsigned(comb->left, divide_up(offered, comb->step)) : 0;
    comb->left -= taken;
    comb->wait = taken * comb->step - offered;
    return taken;
}

/* As so many calls of uci_next_element() on a new walk. Gives how many elements each part had of
 * those, with UCI_NONE's last. */
HOST_DEVICE_INLINE void uci_skip(struct uci_walk *walk, unsigned elements,
                                 unsigned taken[UCI_PARTS + 1])
{
    unsigned reserved = comb_skip(&walk->reserved, elements);
    taken[UCI_ACK] = comb_skip(&walk->parts[UCI_ACK], walk->overwrites ? reserved : elements);
    elements -= walk->overwrites ? 0 : taken[UCI_ACK];
    taken[UCI_CSI1] = comb_skip(&walk->parts[UCI_CSI1], elements - reserved);
    taken[UCI_CSI2] = comb_skip(&walk->parts[UCI_CSI2], elements - taken[UCI_CSI1]);
    taken[UCI_NONE] = elements - taken[UCI_CSI1] - taken[UCI_CSI2];
}

/* TS 38.212 5.3.3: what a bit of one modulation symbol is. */
enum uci_bit {
    UCI_CODED,
    UCI_REPEATS, /* y: the bit before it, as that was scrambled */
    UCI_FIXED,   /* x: a one that is not scrambled */
};

HOST_DEVICE_INLINE enum uci_bit uci_bit_of(const struct phyd_pusch *pusch, unsigned part,
                                           unsigned bit)
{
    unsigned length = part == UCI_ACK    ? pusch->ack_len
                      : part == UCI_CSI1 ? pusch->csi1_len
                                         : pusch->csi2_len;
    if (part == UCI_NONE || length > UCI_MOST_REPEATED_BITS || bit < length)
        return UCI_CODED;
    return bit == 1 ? UCI_REPEATS : UCI_FIXED;
}

/* Descrambles the LLRs of all elements, which it spoils, and shares them out. `uci` may be NULL. A
 * bit that was overwritten or is fixed gets 0. */
void uci_separate(const struct phyd_pusch *pusch, const struct pusch_layout *layout, int16_t *mixed,
                  int16_t *data, int16_t *uci);

#endif
