/* The PUSCH's sequences: its DM-RS (TS 38.211 6.4.1.1.1) and its scrambling (6.3.1.1). */
#ifndef KERNELS_PUSCH_DMRS_H
#define KERNELS_PUSCH_DMRS_H

#include "kernels/signal/sample.h"
#include "proto/pusch_layout.h"

/* The room that pusch_gold_bits() needs. */
#define GOLD_BYTES(bits) ((bits) / 8 + 16)

/* Bit n % 8 of byte n / 8 becomes c(first + n) of 5.2.1. */
void pusch_gold_bits(uint32_t seed, uint32_t first, uint32_t count, uint8_t *bits);

HOST_DEVICE_INLINE unsigned gold_bit(const uint8_t *bits, uint32_t n)
{
    return bits[n / 8] >> n % 8 & 1;
}

HOST_DEVICE_INLINE unsigned dmrs_prb_pilots(const struct phyd_pusch *pusch)
{
    return pusch->dmrs_type == 1 ? 6 : 4;
}

/* Delta: how far a CDM group's pilots lie above those of group 0. */
HOST_DEVICE_INLINE unsigned dmrs_group_shift(const struct phyd_pusch *pusch, unsigned cdm_group)
{
    return cdm_group * pusch->dmrs_type;
}

/* A pilot's power over a data element's: TS 38.214 Table 6.2.2-1. */
HOST_DEVICE_INLINE float dmrs_boost(const struct phyd_pusch *pusch)
{
    return pusch->cdm_groups_no_data;
}

/* What makes the sequence of one DM-RS symbol. */
struct dmrs_recipe {
    uint32_t seed; /* without transform precoding */
    /* With it: a Zadoff-Chu sequence; or, with no prime, these phases. */
    uint32_t prime, root, skipped;
    int8_t eighths[24];
};

struct dmrs_recipe dmrs_recipe_of(const struct phyd_pusch *pusch, const struct pusch_hop *hop,
                                  unsigned symbol);

/* The n of a PRB's first pilot. Only the low-PAPR sequence counts from the hop's own start. */
HOST_DEVICE_INLINE unsigned dmrs_first_value(const struct phyd_pusch *pusch,
                                             const struct pusch_hop *hop, unsigned prb)
{
    return (prb + (pusch_is_precoded(pusch) ? 0 : hop->rb_start)) * dmrs_prb_pilots(pusch);
}

/* From c(2n) in the lowest bit, and c(2n + 1) in the next. */
HOST_DEVICE_INLINE struct sample dmrs_value_of_bits(unsigned bits)
{
    return sample_scaled(sample_of(1 - (float)(bits << 1 & 2), 1 - (float)(bits & 2)),
                         (float)M_SQRT1_2);
}

HOST_DEVICE_INLINE struct sample dmrs_low_papr_value(const struct dmrs_recipe *recipe, unsigned n)
{
    if (!recipe->prime)
        return sample_turned((float)M_PI / 4 * (float)recipe->eighths[n]);
    unsigned m = (n + recipe->skipped) % recipe->prime;
    unsigned step = recipe->root * (m * (m + 1) / 2 % recipe->prime) % recipe->prime;
    return sample_turned(-2 * (float)M_PI * (float)step / (float)recipe->prime);
}

/* r(n) of one symbol, at unit power, for up to 8 of the hop's PRBs from its PRB `first`. */
void dmrs_sequence(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                   unsigned first, unsigned prbs, struct sample *values);

#endif
