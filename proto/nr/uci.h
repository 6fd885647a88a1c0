/* How many resource elements UCI takes of a PUSCH (TS 38.212 6.3.2.4), and of each of its symbols
 * (6.2.7). */
#ifndef PROTO_NR_UCI_H
#define PROTO_NR_UCI_H

#include "proto/pusch_layout.h"

enum {
    UCI_MAX_BITS = 1706, /* of one part */
    UCI_ALPHAS = 4,
    UCI_ACK_BETAS = 21,
    UCI_CSI_BETAS = 19,
    UCI_FACTOR_ONE = 1000,
    /* Up to this length, UCI is repeated and not coded, and has placeholder bits. */
    UCI_MOST_REPEATED_BITS = 2,
};

/* Over UCI_FACTOR_ONE, by index. */
extern const uint32_t uci_alphas[UCI_ALPHAS], uci_ack_betas[UCI_ACK_BETAS],
    uci_csi_betas[UCI_CSI_BETAS];

/* Whether HARQ-ACK has reserved places, where it overwrites other bits and does not move them. */
HOST_DEVICE_INLINE bool uci_overwrites(const struct phyd_pusch *pusch)
{
    return pusch->ack_len <= UCI_MOST_REPEATED_BITS;
}

/* What is open to a part in one symbol, after the parts before it. */
HOST_DEVICE_INLINE unsigned uci_room_for(const struct phyd_pusch *pusch,
                                         const struct pusch_symbol *symbol, enum uci_part part)
{
    unsigned ack = uci_overwrites(pusch) ? 0 : symbol->uci[UCI_ACK];
    if (part == UCI_ACK)
        return symbol->reserved ? symbol->reserved : symbol->elements;
    return symbol->elements - ack - (part == UCI_CSI1 ? symbol->reserved : symbol->uci[UCI_CSI1]);
}

/* Fills in the UCI of a layout that has its hops and elements. `block_bits` is the sum of K. */
enum phyd_field uci_lay_out(const struct phyd_pusch *pusch, uint32_t block_bits,
                            struct pusch_layout *layout);

#endif
