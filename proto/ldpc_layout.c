#include "proto/ldpc_layout.h"

/* Kb, TS 38.212 5.2.2: small blocks of base graph 2 leave its last columns to the filler. */
static unsigned columns_for(unsigned base_graph, uint32_t attached_bits)
{
    if (base_graph == 1 || attached_bits > 640)
        return nr_info_columns(base_graph);
    if (attached_bits > 560)
        return 9;
    return attached_bits > 192 ? 8 : 6;
}

/* Above 16, each doubling of Zc holds eight evenly spaced sizes. */
static unsigned lifting_at_least(unsigned wanted)
{
    unsigned step = 1;
    while (wanted > 16 * step)
        step *= 2;
    return max_unsigned((wanted + step - 1) & ~(step - 1), 2);
}

static enum phyd_field segment(const struct phyd_ldpc *ldpc, struct ldpc_layout *layout)
{
    if (ldpc->tbs == 0 || ldpc->tbs % 8 != 0 || ldpc->tbs > PHYD_MAX_TBS)
        return PHYD_FIELD_TBS;
    if (ldpc->layers < 1 || ldpc->layers > NR_MAX_LAYERS)
        return PHYD_FIELD_LAYERS;

    struct nr_code *code = &layout->code;
    code->crc = ldpc->tbs > NR_MAX_SMALL_TBS ? PHYD_CRC_24A : PHYD_CRC_16;
    uint32_t attached_bits = ldpc->tbs + nr_crc_bits(code->crc);                /* B */
    uint32_t largest_bits = nr_info_columns(code->base_graph) * NR_MAX_LIFTING; /* Kcb */
    uint32_t data_bits = attached_bits;                                         /* K' */
    if (attached_bits > largest_bits) {
        code->crc = PHYD_CRC_24B;
        layout->blocks = divide_up(attached_bits, largest_bits - nr_crc_bits(code->crc));
        if (attached_bits % layout->blocks != 0)
            return PHYD_FIELD_TBS;
        data_bits = attached_bits / layout->blocks + nr_crc_bits(code->crc);
    }

    unsigned columns = columns_for(code->base_graph, attached_bits);
    code->lifting = (uint16_t)lifting_at_least(divide_up(data_bits, columns));
    code->filler_bits = (uint16_t)(nr_block_bits(code) - data_bits);
    unsigned full_bits = nr_full_buffer_bits(code);
    code->buffer_bits = (uint16_t)(ldpc->nref ? min_unsigned(ldpc->nref, full_bits) : full_bits);
    return PHYD_FIELD_NONE;
}

static enum phyd_field take_explicit_code(const struct phyd_ldpc *ldpc, struct nr_code *code)
{
    if (nr_lifting_set(ldpc->lifting) < 0)
        return PHYD_FIELD_LIFTING;
    code->lifting = ldpc->lifting;

    if (ldpc->filler_bits > nr_block_bits(code) - NR_PUNCTURED_COLUMNS * code->lifting)
        return PHYD_FIELD_FILLER_BITS;
    code->filler_bits = ldpc->filler_bits;

    if (ldpc->crc > PHYD_CRC_24B || nr_crc_bits(ldpc->crc) >= nr_data_bits(code))
        return PHYD_FIELD_CRC;
    code->crc = ldpc->crc;

    if (ldpc->buffer_bits > nr_full_buffer_bits(code))
        return PHYD_FIELD_BUFFER_BITS;
    code->buffer_bits = ldpc->buffer_bits ? ldpc->buffer_bits : (uint16_t)nr_full_buffer_bits(code);
    return PHYD_FIELD_NONE;
}

/* E of each block, 5.4.2.1. `unit_bits` is one symbol on every layer. */
static enum phyd_field share_coded_bits(uint32_t coded_bits, unsigned unit_bits,
                                        struct ldpc_layout *layout)
{
    uint32_t units = coded_bits / unit_bits;
    if (coded_bits > PHYD_MAX_CODED_BITS || coded_bits % unit_bits != 0 || units < layout->blocks)
        return PHYD_FIELD_CODED_BITS;

    uint32_t long_blocks = units % layout->blocks;
    layout->short_blocks = layout->blocks - long_blocks;
    layout->short_bits = units / layout->blocks * unit_bits;
    layout->long_bits = layout->short_bits + (long_blocks ? unit_bits : 0);
    if (layout->long_bits > (uint32_t)LDPC_MAX_REPETITION * layout->selection.slots)
        return PHYD_FIELD_CODED_BITS;
    return PHYD_FIELD_NONE;
}

enum phyd_field ldpc_layout_of(const struct phyd_job *job, struct ldpc_layout *layout)
{
    const struct phyd_ldpc *ldpc = &job->ldpc;
    if (ldpc->base_graph != 1 && ldpc->base_graph != 2)
        return PHYD_FIELD_BASE_GRAPH;
    if (!nr_is_modulation_order(ldpc->qm))
        return PHYD_FIELD_QM;
    if (ldpc->rv > 3)
        return PHYD_FIELD_RV;

    bool transport = ldpc_is_transport_block(job);
    *layout = (struct ldpc_layout){.code.base_graph = ldpc->base_graph, .blocks = 1};
    enum phyd_field field =
        transport ? segment(ldpc, layout) : take_explicit_code(ldpc, &layout->code);
    if (field)
        return field;

    /* Only an explicit code can start its buffer with filler. */
    layout->selection = nr_select(&layout->code, ldpc->rv);
    if (layout->selection.slots == 0)
        return PHYD_FIELD_BUFFER_BITS;
    return share_coded_bits(ldpc->coded_bits, ldpc->qm * (transport ? ldpc->layers : 1U), layout);
}
