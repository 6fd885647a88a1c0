#include "kernels/pusch/dmrs.h"

#include <pthread.h>

#include "kernels/ldpc/cpu/scrambling.h"
#include "kernels/pusch/basis.h"
#include "kernels/pusch/low_papr_table.h"

enum {
    TABLE_STEP = 6,
    SHORTEST_HOPPING_LENGTH = 72,
};

static struct scrambling_jumps jumps;

static void make_jumps(void)
{
    scrambling_init(&jumps);
}

void pusch_gold_bits(uint32_t seed, uint32_t first, uint32_t count, uint8_t *bits)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_jumps);
    struct scrambler scrambler = scrambling_start(&jumps, seed, first);
    scrambling_generate(&scrambler, bits, count);
}

/* 6.4.1.1.1.1. It counts from common resource block 0. */
static void pseudo_random(const struct phyd_pusch *pusch, unsigned symbol, unsigned first,
                          unsigned count, struct sample *values)
{
    uint32_t twice_id = 2U * pusch->dmrs_scrambling_id;
    uint32_t seed = ((NR_SLOT_SYMBOLS * pusch->slot + symbol + 1) * (twice_id + 1) << 17) +
                    twice_id + pusch->n_scid;
    uint8_t bits[GOLD_BYTES(2 * WINDOW_PILOTS)];
    pusch_gold_bits(seed, 2 * first, 2 * count, bits);
    static const float levels[] = {(float)M_SQRT1_2, (float)-M_SQRT1_2};
    for (unsigned n = 0; n < count; n++)
        values[n] = sample_of(levels[gold_bit(bits, 2 * n)], levels[gold_bit(bits, 2 * n + 1)]);
}

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

static struct sample turned_by(double turns)
{
    float angle = (float)(2 * M_PI * turns);
    return sample_of(cosf(angle), sinf(angle));
}

/* 5.2.2, for group u and sequence v. */
static void low_papr(unsigned length, unsigned u, unsigned v, unsigned first, unsigned count,
                     struct sample *values)
{
    if (length <= LOW_PAPR_TABLES * TABLE_STEP) {
        const int8_t *eighths = low_papr_phases[length / TABLE_STEP - 1][u];
        for (unsigned n = 0; n < count; n++)
            values[n] = turned_by(eighths[first + n] / 8.0);
        return;
    }
    /* Length 30 is the sequence of 31 with root u + 1, less its first value. */
    unsigned prime = 31, root = u + 1, skipped = length == 30;
    if (!skipped) {
        for (prime = length - 1; !is_prime(prime);)
            prime--;
        unsigned halves = 2 * prime * (u + 1) / 31;
        root = (halves + 1) / 2 + (halves % 2 ? -v : v);
    }
    for (unsigned n = 0; n < count; n++) {
        uint64_t m = (first + n + skipped) % prime;
        uint64_t step = root * (m * (m + 1) / 2) % prime;
        values[n] = turned_by(-(double)step / prime);
    }
}

/* 6.4.1.1.1.2. Both symbols of a double one hop as the first does. */
static void precoded(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                     unsigned first, unsigned count, struct sample *values)
{
    symbol -= symbol > hop->first_symbol && pusch_is_dmrs_symbol(pusch, symbol - 1);
    unsigned length = pusch->rb_count * dmrs_prb_pilots(pusch);
    unsigned time = NR_SLOT_SYMBOLS * pusch->slot + symbol, identity = pusch->pusch_identity;
    uint8_t group[GOLD_BYTES(8)] = {0}, number[GOLD_BYTES(1)] = {0};
    if (pusch->flags & PHYD_PUSCH_GROUP_HOPPING)
        pusch_gold_bits(identity / LOW_PAPR_GROUPS, 8 * time, 8, group);
    if (pusch->flags & PHYD_PUSCH_SEQUENCE_HOPPING && length >= SHORTEST_HOPPING_LENGTH)
        pusch_gold_bits(identity, time, 1, number);
    low_papr(length, (group[0] + identity) % LOW_PAPR_GROUPS, gold_bit(number, 0), first, count,
             values);
}

void dmrs_sequence(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                   unsigned first, unsigned prbs, struct sample *values)
{
    unsigned pilots = dmrs_prb_pilots(pusch);
    if (pusch_is_precoded(pusch))
        precoded(pusch, hop, symbol, first * pilots, prbs * pilots, values);
    else
        pseudo_random(pusch, symbol, (hop->rb_start + first) * pilots, prbs * pilots, values);
}
