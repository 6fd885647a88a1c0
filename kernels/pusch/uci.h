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

struct uci_walk uci_walk_of(const struct phyd_pusch *pusch, const struct pusch_symbol *symbol);
struct uci_element uci_next_element(struct uci_walk *walk);

/* TS 38.212 5.3.3: what a bit of one modulation symbol is. */
enum uci_bit {
    UCI_CODED,
    UCI_REPEATS, /* y: the bit before it, as that was scrambled */
    UCI_FIXED,   /* x: a one that is not scrambled */
};

enum uci_bit uci_bit_of(const struct phyd_pusch *pusch, unsigned part, unsigned bit);

/* Descrambles the LLRs of all elements, which it spoils, and shares them out. `uci` may be NULL. A
 * bit that was overwritten or is fixed gets 0. */
void uci_separate(const struct phyd_pusch *pusch, const struct pusch_layout *layout, int16_t *mixed,
                  int16_t *data, int16_t *uci);

#endif
