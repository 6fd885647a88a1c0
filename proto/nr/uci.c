#include "proto/nr/uci.h"

const uint32_t uci_alphas[UCI_ALPHAS] = {500, 650, 800, 1000};

/* TS 38.213 Tables 9.3-1 and 9.3-2 */
const uint32_t uci_ack_betas[UCI_ACK_BETAS] = {1000,  2000,   2500,  3125,  4000,  5000,  6250,
                                               8000,  10000,  12625, 15875, 20000, 31000, 50000,
                                               80000, 126000, 600,   400,   200,   100,   50};
const uint32_t uci_csi_betas[UCI_CSI_BETAS] = {1125, 1250,  1375,  1625,  1750, 2000, 2250,
                                               2500, 2875,  3125,  3500,  4000, 5000, 6250,
                                               8000, 10000, 12625, 15875, 20000};

struct budget {
    const struct phyd_pusch *pusch;
    uint32_t block_bits;
    uint32_t elements; /* in the symbols without DM-RS */
};

/* Those elements, from this symbol on. */
static uint32_t elements_from(const struct phyd_pusch *pusch, unsigned first)
{
    unsigned symbols = pusch->start_symbol + pusch->symbols - first;
    symbols -= (unsigned)__builtin_popcount(pusch->dmrs_symbol_mask >> first);
    return symbols * pusch->rb_count * NR_PRB_SUBCARRIERS;
}

static uint32_t alpha_of(const struct phyd_pusch *pusch, uint32_t elements)
{
    return divide_up(uci_alphas[pusch->alpha_index] * elements, UCI_FACTOR_ONE);
}

/* Q' */
static uint32_t elements_for(const struct budget *budget, unsigned bits, uint32_t beta,
                             uint32_t most)
{
    unsigned crc_bits = bits < 12 ? 0 : bits < 20 ? 6 : 11;
    uint64_t unit = (uint64_t)budget->block_bits * UCI_FACTOR_ONE;
    uint64_t wanted = ((uint64_t)(bits + crc_bits) * beta * budget->elements + unit - 1) / unit;
    return wanted < most ? (uint32_t)wanted : most;
}

/* Each hop takes half, and fills its symbols in turn. False if that does not fit. */
static bool place(const struct phyd_pusch *pusch, struct pusch_layout *layout, enum uci_part part,
                  uint32_t count)
{
    layout->uci[part] = count;
    for (unsigned i = 0; i < layout->hops; i++) {
        const struct pusch_hop *hop = &layout->hop[i];
        uint32_t left = (count + i) / layout->hops;
        unsigned first = part == UCI_ACK ? hop->position_symbols[0] : hop->first_symbol;
        for (unsigned l = first; l < hop->end_symbol; l++) {
            struct pusch_symbol *symbol = &layout->symbol[l];
            unsigned room = pusch_is_dmrs_symbol(pusch, l) ? 0 : uci_room_for(pusch, symbol, part);
            symbol->uci[part] = (uint16_t)min_unsigned(left, room);
            left -= symbol->uci[part];
        }
        if (left)
            return false;
    }
    return true;
}

/* Returns the elements that CSI part 1 must leave alone, in `taken`. */
static bool place_ack(const struct budget *budget, struct pusch_layout *layout, uint32_t *taken)
{
    const struct phyd_pusch *pusch = budget->pusch;
    uint32_t beta = uci_ack_betas[pusch->beta_ack_index];
    uint32_t most = alpha_of(pusch, elements_from(pusch, layout->hop[0].position_symbols[0]));
    *taken = elements_for(budget, max_unsigned(pusch->ack_len, UCI_MOST_REPEATED_BITS), beta, most);
    if (!place(pusch, layout, UCI_ACK, *taken) || (pusch->ack_len && !*taken))
        return false;
    if (!uci_overwrites(pusch))
        return true;
    for (unsigned l = 0; l < NR_SLOT_SYMBOLS; l++)
        layout->symbol[l].reserved = layout->symbol[l].uci[UCI_ACK];
    return place(pusch, layout, UCI_ACK, elements_for(budget, pusch->ack_len, beta, most));
}

static bool place_csi(const struct budget *budget, struct pusch_layout *layout, enum uci_part part,
                      uint32_t taken)
{
    const struct phyd_pusch *pusch = budget->pusch;
    unsigned bits = part == UCI_CSI1 ? pusch->csi1_len : pusch->csi2_len;
    unsigned index = part == UCI_CSI1 ? pusch->beta_csi1_index : pusch->beta_csi2_index;
    uint32_t most = alpha_of(pusch, budget->elements) - taken;
    return !bits ||
           (bits <= UCI_MAX_BITS && most &&
            place(pusch, layout, part, elements_for(budget, bits, uci_csi_betas[index], most)));
}

static enum phyd_field check_indices(const struct phyd_pusch *pusch)
{
    if (pusch->alpha_index >= UCI_ALPHAS)
        return PHYD_FIELD_ALPHA;
    if (pusch->beta_ack_index >= UCI_ACK_BETAS)
        return PHYD_FIELD_BETA_ACK;
    if (pusch->csi1_len && pusch->beta_csi1_index >= UCI_CSI_BETAS)
        return PHYD_FIELD_BETA_CSI1;
    if (pusch->csi2_len && pusch->beta_csi2_index >= UCI_CSI_BETAS)
        return PHYD_FIELD_BETA_CSI2;
    return PHYD_FIELD_NONE;
}

enum phyd_field uci_lay_out(const struct phyd_pusch *pusch, uint32_t block_bits,
                            struct pusch_layout *layout)
{
    if (pusch->csi2_len && !pusch->csi1_len)
        return PHYD_FIELD_CSI2_LEN;
    enum phyd_field field = pusch_has_uci(pusch) ? check_indices(pusch) : PHYD_FIELD_NONE;
    if (field || !pusch_has_uci(pusch))
        return field;

    struct budget budget = {pusch, block_bits, elements_from(pusch, pusch->start_symbol)};
    uint32_t ack;
    if (pusch->ack_len > UCI_MAX_BITS || !place_ack(&budget, layout, &ack))
        return PHYD_FIELD_ACK_LEN;
    if (!place_csi(&budget, layout, UCI_CSI1, ack))
        return PHYD_FIELD_CSI1_LEN;
    uint32_t taken = (uci_overwrites(pusch) ? 0 : ack) + layout->uci[UCI_CSI1];
    return place_csi(&budget, layout, UCI_CSI2, taken) ? PHYD_FIELD_NONE : PHYD_FIELD_CSI2_LEN;
}
