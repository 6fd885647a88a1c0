/* The PUSCH's sequences: its DM-RS (TS 38.211 6.4.1.1.1) and its scrambling (6.3.1.1). */
#ifndef KERNELS_PUSCH_DMRS_H
#define KERNELS_PUSCH_DMRS_H

#include "kernels/signal/sample.h"
#include "proto/pusch_layout.h"

/* The room that pusch_gold_bits() needs. */
#define GOLD_BYTES(bits) ((bits) / 8 + 16)

/* Bit n % 8 of byte n / 8 becomes c(first + n) of 5.2.1. */
void pusch_gold_bits(uint32_t seed, uint32_t first, uint32_t count, uint8_t *bits);

static inline unsigned gold_bit(const uint8_t *bits, uint32_t n)
{
    return bits[n / 8] >> n % 8 & 1;
}

static inline unsigned dmrs_prb_pilots(const struct phyd_pusch *pusch)
{
    return pusch->dmrs_type == 1 ? 6 : 4;
}

/* Delta: how far a CDM group's pilots lie above those of group 0. */
static inline unsigned dmrs_group_shift(const struct phyd_pusch *pusch, unsigned cdm_group)
{
    return cdm_group * pusch->dmrs_type;
}

/* A pilot's power over a data element's: TS 38.214 Table 6.2.2-1. */
static inline float dmrs_boost(const struct phyd_pusch *pusch)
{
    return pusch->cdm_groups_no_data;
}

/* r(n) of one symbol, at unit power, for up to 8 of the hop's PRBs from its PRB `first`. */
void dmrs_sequence(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                   unsigned first, unsigned prbs, struct sample *values);

#endif
