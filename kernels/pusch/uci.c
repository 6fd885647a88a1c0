#include "kernels/pusch/uci.h"

#include <phyd/nr.h>

#include "kernels/cpu/vector.h"
#include "kernels/pusch/dmrs.h"

enum {
    MOST_SYMBOL_BITS = PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS * NR_MAX_LAYERS * 8
};

static void descramble(const int16_t *from, int16_t *to, const uint8_t *gold, uint32_t count)
{
    _Static_assert(VECTOR_LANES == 8, "a vector takes a byte");
    uint32_t n = 0;
    for (; n + VECTOR_LANES <= count; n += VECTOR_LANES)
        vector_store(to + n, vector_flip_lanes(vector_load(from + n), gold[n / 8]));
    for (; n < count; n++)
        to[n] = (int16_t)(gold_bit(gold, n) ? -from[n] : from[n]);
}

struct separation {
    const struct phyd_pusch *pusch;
    int16_t *ends[UCI_PARTS + 1]; /* of what each part has so far; NULL if it is not wanted */
    uint8_t gold[GOLD_BYTES(MOST_SYMBOL_BITS)]; /* of this symbol */
};

/* `llrs` is the symbol's, descrambled; or NULL for an element that was overwritten. */
static void hand_over(struct separation *self, unsigned part, const int16_t *llrs, uint32_t first)
{
    unsigned bits = pusch_element_bits(self->pusch);
    int16_t *to = self->ends[part];
    if (!to)
        return;
    self->ends[part] += bits;
    if (!llrs) {
        memset(to, 0, bits * sizeof *to);
        return;
    }
    memcpy(to, llrs + first, bits * sizeof *to);
    for (unsigned n = 0; part != UCI_NONE && n < bits; n++) {
        enum uci_bit bit = uci_bit_of(self->pusch, part, n % self->pusch->qm);
        if (bit == UCI_FIXED)
            to[n] = 0;
        else if (bit == UCI_REPEATS &&
                 gold_bit(self->gold, first + n) != gold_bit(self->gold, first + n - 1))
            to[n] = (int16_t)-to[n];
    }
}

void uci_separate(const struct phyd_pusch *pusch, const struct pusch_layout *layout, int16_t *mixed,
                  int16_t *data, int16_t *uci)
{
    unsigned bits = pusch_element_bits(pusch);
    struct separation self;
    self.pusch = pusch;
    self.ends[UCI_NONE] = data;
    for (size_t part = 0, first = 0; part < UCI_PARTS; first += layout->uci[part++] * bits)
        self.ends[part] = uci ? uci + first : NULL;

    for (unsigned l = 0; l < NR_SLOT_SYMBOLS; l++) {
        const struct pusch_symbol *symbol = &layout->symbol[l];
        uint32_t first = symbol->first_element * bits, count = symbol->elements * bits;
        int16_t *llrs = mixed + first;
        pusch_gold_bits(phyd_nr_scrambling_seed(pusch->rnti, pusch->n_id), first, count, self.gold);
        if (!(symbol->uci[UCI_ACK] | symbol->uci[UCI_CSI1] | symbol->uci[UCI_CSI2])) {
            descramble(llrs, self.ends[UCI_NONE], self.gold, count);
            self.ends[UCI_NONE] += count;
            continue;
        }
        descramble(llrs, llrs, self.gold, count);
        struct uci_walk walk = uci_walk_of(pusch, symbol);
        for (uint32_t at = 0; at < count; at += bits) {
            struct uci_element element = uci_next_element(&walk);
            if (element.is_overwritten)
                hand_over(&self, UCI_ACK, llrs, at);
            hand_over(&self, element.part, element.is_overwritten ? NULL : llrs, at);
        }
    }
}
