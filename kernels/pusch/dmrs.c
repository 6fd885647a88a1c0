#include "kernels/pusch/dmrs.h"

#include <pthread.h>
#include <string.h>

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

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* 5.2.2, for group u and sequence v. */
static struct dmrs_recipe low_papr(unsigned length, unsigned u, unsigned v)
{
    /* Length 30 is the sequence of 31 with root u + 1, less its first value. */
    struct dmrs_recipe recipe = {.prime = 31, .root = u + 1, .skipped = length == 30};
    if (length <= LOW_PAPR_TABLES * TABLE_STEP) {
        recipe.prime = 0;
        memcpy(recipe.eighths, low_papr_phases[length / TABLE_STEP - 1][u], sizeof recipe.eighths);
    } else if (!recipe.skipped) {
        for (recipe.prime = length - 1; !is_prime(recipe.prime);)
            recipe.prime--;
        unsigned halves = 2 * recipe.prime * (u + 1) / 31;
        recipe.root = (halves + 1) / 2 + (halves % 2 ? -v : v);
    }
    return recipe;
}

/* 6.4.1.1.1.2. Both symbols of a double one hop as the first does. */
static struct dmrs_recipe precoded(const struct phyd_pusch *pusch, const struct pusch_hop *hop,
                                   unsigned symbol)
{
    symbol -= symbol > hop->first_symbol && pusch_is_dmrs_symbol(pusch, symbol - 1);
    unsigned length = pusch->rb_count * dmrs_prb_pilots(pusch);
    unsigned time = NR_SLOT_SYMBOLS * pusch->slot + symbol, identity = pusch->pusch_identity;
    uint8_t group[GOLD_BYTES(8)] = {0}, number[GOLD_BYTES(1)] = {0};
    if (pusch->flags & PHYD_PUSCH_GROUP_HOPPING)
        pusch_gold_bits(identity / LOW_PAPR_GROUPS, 8 * time, 8, group);
    if (pusch->flags & PHYD_PUSCH_SEQUENCE_HOPPING && length >= SHORTEST_HOPPING_LENGTH)
        pusch_gold_bits(identity, time, 1, number);
    return low_papr(length, (group[0] + identity) % LOW_PAPR_GROUPS, gold_bit(number, 0));
}

struct dmrs_recipe dmrs_recipe_of(const struct phyd_pusch *pusch, const struct pusch_hop *hop,
                                  unsigned symbol)
{
    if (pusch_is_precoded(pusch))
        return precoded(pusch, hop, symbol);
    /* 6.4.1.1.1.1 */
    uint32_t twice_id = 2U * pusch->dmrs_scrambling_id;
    return (struct dmrs_recipe){
        .seed = ((NR_SLOT_SYMBOLS * pusch->slot + symbol + 1) * (twice_id + 1) << 17) + twice_id +
                pusch->n_scid};
}

void dmrs_sequence(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                   unsigned first, unsigned prbs, struct sample *values)
{
    struct dmrs_recipe recipe = dmrs_recipe_of(pusch, hop, symbol);
    unsigned start = dmrs_first_value(pusch, hop, first), count = prbs * dmrs_prb_pilots(pusch);
    if (pusch_is_precoded(pusch)) {
        for (unsigned n = 0; n < count; n++)
            values[n] = dmrs_low_papr_value(&recipe, start + n);
        return;
    }
    uint8_t bits[GOLD_BYTES(2 * WINDOW_PILOTS)];
    pusch_gold_bits(recipe.seed, 2 * start, 2 * count, bits);
    for (unsigned n = 0; n < count; n++)
        values[n] = dmrs_value_of_bits(bits[n / 4] >> n % 4 * 2);
}
