#include "proto/pusch_layout.h"

#include <phyd/nr.h>

#include "proto/nr/uci.h"

enum {
    MAX_QM = 8,
};

static enum phyd_field check_flags(const struct phyd_pusch *pusch)
{
    const uint32_t both = PHYD_PUSCH_GROUP_HOPPING | PHYD_PUSCH_SEQUENCE_HOPPING;
    uint32_t flags = pusch->flags;
    if (flags >= 2 * PHYD_PUSCH_CONJUGATE || (flags & both) == both ||
        (flags & both && !pusch_is_precoded(pusch)) ||
        (flags & PHYD_PUSCH_NEW_DATA && !(flags & PHYD_PUSCH_HARQ)))
        return PHYD_FIELD_PUSCH_FLAGS;
    if (pusch_combines(pusch) ? !(flags & PHYD_PUSCH_TIME_SAMPLES)
                              : flags & PHYD_PUSCH_CONJUGATE || pusch->weights_id)
        return PHYD_FIELD_PUSCH_FLAGS;
    return flags & PHYD_PUSCH_PTRS ? PHYD_FIELD_PTRS : PHYD_FIELD_NONE;
}

/* TS 38.211 6.3.1.4 */
static bool has_transform(unsigned prbs)
{
    for (unsigned prime = 2; prime <= 5; prime++)
        while (prbs > 1 && prbs % prime == 0)
            prbs /= prime;
    return prbs == 1;
}

static enum phyd_field check_ranges(const struct phyd_pusch *pusch)
{
    bool is_precoded = pusch_is_precoded(pusch), has_harq = pusch->flags & PHYD_PUSCH_HARQ;
    bool hops = pusch->flags & PHYD_PUSCH_FREQUENCY_HOPPING;
    int last_start = pusch->carrier_prbs - pusch->rb_count;
    const struct {
        enum phyd_field field;
        int64_t value, least, most;
    } rules[] = {
        {PHYD_FIELD_NUMEROLOGY, pusch->numerology, 0, NR_MAX_NUMEROLOGY},
        {PHYD_FIELD_PUSCH_SLOT, pusch->slot >> (pusch->numerology & 3), 0, NR_FRAME_SUBFRAMES - 1},
        {PHYD_FIELD_CARRIER_PRBS, pusch->carrier_prbs, 1, PHYD_MAX_PRBS},
        {PHYD_FIELD_RB_COUNT, pusch->rb_count, 1, pusch->carrier_prbs},
        {PHYD_FIELD_RB_COUNT, is_precoded && !has_transform(pusch->rb_count), 0, 0},
        {PHYD_FIELD_RB_START, pusch->rb_start, 0, last_start},
        {PHYD_FIELD_HOP_RB_START, hops ? pusch->hop_rb_start : 0, 0, last_start},
        {PHYD_FIELD_PUSCH_SYMBOLS, pusch->symbols, 1 + hops, NR_SLOT_SYMBOLS - pusch->start_symbol},
        {PHYD_FIELD_DMRS_TYPE, pusch->dmrs_type, 1, 2 - is_precoded},
        {PHYD_FIELD_CDM_GROUPS, pusch->cdm_groups_no_data, 1 + is_precoded, pusch->dmrs_type + 1},
        {PHYD_FIELD_N_SCID, is_precoded ? 0 : pusch->n_scid, 0, 1},
        {PHYD_FIELD_N_ID, pusch->n_id, 0, NR_MAX_N_ID},
        {PHYD_FIELD_PUSCH_IDENTITY, is_precoded ? pusch->pusch_identity : 0, 0,
         NR_MAX_PUSCH_IDENTITY},
        {PHYD_FIELD_PUSCH_QM, nr_is_modulation_order(pusch->qm) ? pusch->qm : 0, 2 - is_precoded,
         MAX_QM},
        {PHYD_FIELD_GRID_ANTENNAS, pusch->grid.antennas, 1, PHYD_MAX_UPLINK_ANTENNAS},
        {PHYD_FIELD_RADIO_ANTENNAS, pusch->radio_antennas, pusch_combines(pusch),
         pusch_combines(pusch) ? PHYD_MAX_ANTENNAS : 0},
        {PHYD_FIELD_MARGIN_SAMPLES, pusch_has_time_samples(pusch) ? 0 : pusch->margin_samples, 0,
         0},
        {PHYD_FIELD_EVIDENCE_BYTES, pusch->evidence_bytes,
         pusch->evidence_bytes ? sizeof(struct phyd_evidence) : 0, PHYD_MAX_EVIDENCE_BYTES},
        {PHYD_FIELD_PUSCH_LAYERS, pusch->layers, 1,
         is_precoded ? 1 : min_unsigned(NR_MAX_LAYERS, pusch->grid.antennas)},
        {PHYD_FIELD_EFFORT, pusch->effort, 0, PHYD_EFFORT_DEEP},
        {PHYD_FIELD_MAX_ITERATIONS, pusch->max_iterations, 0, PHYD_MAX_ITERATIONS},
        {PHYD_FIELD_HARQ_GENERATION, pusch->harq_generation != 0, 0, has_harq},
        {PHYD_FIELD_HARQ_ID, pusch->harq_id != 0, 0, has_harq},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (rules[i].value < rules[i].least || rules[i].value > rules[i].most)
            return rules[i].field;
    return PHYD_FIELD_NONE;
}

struct phyd_job pusch_demodulation(const struct phyd_pusch *pusch)
{
    bool combines = pusch_combines(pusch);
    return (struct phyd_job){
        .kind = PHYD_OFDM_DEMODULATE,
        .ofdm = {.flags = pusch->flags & PHYD_PUSCH_CONJUGATE ? PHYD_WEIGHTS_CONJUGATE : 0,
                 .input_format = pusch->grid.format,
                 .output_format = PHYD_CF32,
                 .ports = combines ? pusch->grid.antennas : 0,
                 .antennas = combines ? pusch->radio_antennas : pusch->grid.antennas,
                 .subcarriers = pusch->carrier_prbs * NR_PRB_SUBCARRIERS,
                 .symbols = NR_SLOT_SYMBOLS,
                 .weights_id = pusch->weights_id,
                 .carrier_hz = pusch->carrier_hz,
                 .points = pusch->grid.points,
                 .numerology = pusch->numerology,
                 .slot = pusch->slot,
                 .window_advance = pusch->window_advance}};
}

static enum phyd_field lay_out_input(const struct phyd_pusch *pusch, struct grid_layout *input)
{
    enum phyd_field field = grid_layout_of(&pusch->grid, NR_SLOT_SYMBOLS,
                                           pusch->carrier_prbs * NR_PRB_SUBCARRIERS, input);
    if (field || !(pusch->flags & PHYD_PUSCH_TIME_SAMPLES))
        return field;
    if (pusch->grid.format > PHYD_CF32)
        return PHYD_FIELD_GRID_FORMAT;
    if (!pusch->grid.points)
        return PHYD_FIELD_GRID_POINTS;
    if (pusch->grid.symbol_stride)
        return PHYD_FIELD_SYMBOL_STRIDE;

    struct phyd_job demodulation = pusch_demodulation(pusch);
    struct signal_layout ofdm;
    struct phyd_grid slot = pusch->grid;
    slot.points = 0;
    slot.antennas = demodulation.ofdm.antennas;
    field = signal_layout_of(&demodulation, &ofdm);
    return field ? field
                 : grid_layout_of(&slot, 1, ofdm.input_samples + 2U * pusch->margin_samples, input);
}

/* Returns the length of its DM-RS positions, or 0 if they have no one length. */
static unsigned find_positions(struct pusch_hop *hop, unsigned dmrs_mask)
{
    unsigned length = 0;
    dmrs_mask &= (1U << hop->end_symbol) - (1U << hop->first_symbol);
    while (dmrs_mask) {
        unsigned symbol = (unsigned)__builtin_ctz(dmrs_mask);
        unsigned run = (unsigned)__builtin_ctz(~(dmrs_mask >> symbol));
        if (run > 2 || (length && run != length))
            return 0;
        length = run;
        hop->position_symbols[hop->positions++] = (uint8_t)symbol;
        dmrs_mask &= ~0U << (symbol + run);
    }
    return length;
}

static enum phyd_field lay_out_hops(const struct phyd_pusch *pusch, struct pusch_layout *layout)
{
    uint8_t end = pusch->start_symbol + pusch->symbols;
    unsigned mask = pusch->dmrs_symbol_mask;
    if (mask & ~((1U << end) - (1U << pusch->start_symbol)) ||
        __builtin_popcount(mask) > PUSCH_MAX_DMRS_SYMBOLS)
        return PHYD_FIELD_DMRS_SYMBOL_MASK;

    layout->hops = pusch->flags & PHYD_PUSCH_FREQUENCY_HOPPING ? 2 : 1;
    uint8_t middle = pusch->start_symbol + pusch->symbols / layout->hops;
    layout->hop[0] = (struct pusch_hop){pusch->rb_start, pusch->start_symbol, .end_symbol = middle};
    layout->hop[1] = (struct pusch_hop){pusch->hop_rb_start, middle, .end_symbol = end};
    layout->dmrs_length = (uint8_t)find_positions(&layout->hop[0], mask);
    if (!layout->dmrs_length ||
        (layout->hops == 2 && find_positions(&layout->hop[1], mask) != layout->dmrs_length))
        return PHYD_FIELD_DMRS_SYMBOL_MASK;
    return PHYD_FIELD_NONE;
}

static enum phyd_field check_ports(const struct phyd_pusch *pusch, unsigned dmrs_length)
{
    if (__builtin_popcount(pusch->dmrs_ports) != pusch->layers ||
        pusch->dmrs_ports >> 2 * (pusch->dmrs_type + 1) * dmrs_length)
        return PHYD_FIELD_DMRS_PORTS;
    for (unsigned left = pusch->dmrs_ports; left; left &= left - 1)
        if (dmrs_port_of(pusch->dmrs_type, (unsigned)__builtin_ctz(left)).cdm_group >=
            pusch->cdm_groups_no_data)
            return PHYD_FIELD_DMRS_PORTS;
    return PHYD_FIELD_NONE;
}

static void count_elements(const struct phyd_pusch *pusch, struct pusch_layout *layout)
{
    /* By type, and by the CDM groups without data. */
    static const uint16_t data_masks[2][3] = {{0xaaa, 0}, {0xf3c, 0xc30, 0}};
    layout->dmrs_data_mask = data_masks[pusch->dmrs_type - 1][pusch->cdm_groups_no_data - 1];
    for (unsigned l = pusch->start_symbol; l < pusch->start_symbol + pusch->symbols; l++) {
        int in_prb = __builtin_popcount(pusch_data_mask(pusch, layout, l));
        layout->symbol[l].first_element = layout->elements;
        layout->symbol[l].elements = (uint16_t)(in_prb * pusch->rb_count);
        layout->elements += layout->symbol[l].elements;
    }
}

struct phyd_job pusch_decode_of(const struct phyd_job *job)
{
    const struct phyd_pusch *pusch = &job->pusch;
    bool is_scrambled = !pusch_has_uci(pusch);
    return (struct phyd_job){
        .kind = PHYD_LDPC_DECODE,
        .job_class = job->job_class,
        .output = job->output,
        .ldpc = {.flags = (pusch->flags & PHYD_PUSCH_HARQ ? PHYD_LDPC_HARQ : 0) |
                          (pusch->flags & PHYD_PUSCH_NEW_DATA ? PHYD_LDPC_NEW_DATA : 0) |
                          (is_scrambled ? PHYD_LDPC_SCRAMBLED : 0),
                 .tbs = pusch->tbs,
                 .scrambling_seed =
                     is_scrambled ? phyd_nr_scrambling_seed(pusch->rnti, pusch->n_id) : 0,
                 .harq_generation = pusch->harq_generation,
                 .harq_id = pusch->harq_id,
                 .base_graph = pusch->base_graph,
                 .qm = pusch->qm,
                 .layers = pusch->layers,
                 .rv = pusch->rv,
                 .llr_format = PHYD_LLR_I16,
                 .effort = pusch->effort,
                 .max_iterations = pusch->max_iterations}};
}

static enum phyd_field segment(struct phyd_job *decode, uint32_t coded_bits,
                               struct ldpc_layout *blocks)
{
    decode->ldpc.coded_bits = coded_bits;
    enum phyd_field field = ldpc_layout_of(decode, blocks);
    return field == PHYD_FIELD_CODED_BITS ? PHYD_FIELD_PUSCH_TBS : field;
}

/* The UCI's share depends on the code blocks, and their coded bits on that share. */
static enum phyd_field lay_out_coding(const struct phyd_job *job, struct pusch_layout *layout)
{
    const struct phyd_pusch *pusch = &job->pusch;
    struct ldpc_layout blocks;
    layout->decode = pusch_decode_of(job);
    enum phyd_field field = segment(&layout->decode, pusch_element_bits(pusch), &blocks);
    if (field && field != PHYD_FIELD_PUSCH_TBS)
        return field;
    if (pusch->tbs_lbrm && pusch->tbs_lbrm < pusch->tbs)
        return PHYD_FIELD_TBS_LBRM;
    field = uci_lay_out(pusch, blocks.blocks * nr_block_bits(&blocks.code), layout);
    if (field)
        return field;

    /* TS 38.212 5.4.2.1, where R_LBRM is 2/3. */
    layout->decode.ldpc.nref =
        (uint32_t)(min_unsigned(pusch->tbs_lbrm, UINT32_MAX / 3) * 3 / (2 * blocks.blocks));
    layout->blocks = (uint16_t)blocks.blocks;
    uint32_t taken = layout->uci[UCI_CSI1] + layout->uci[UCI_CSI2] +
                     (uci_overwrites(pusch) ? 0 : layout->uci[UCI_ACK]);
    if (uci_overwrites(pusch) && layout->elements - taken <= layout->uci[UCI_ACK])
        return PHYD_FIELD_PUSCH_TBS;
    return segment(&layout->decode, (layout->elements - taken) * pusch_element_bits(pusch),
                   &blocks);
}

enum phyd_field pusch_layout_of(const struct phyd_job *job, struct pusch_layout *layout)
{
    const struct phyd_pusch *pusch = &job->pusch;
    *layout = (struct pusch_layout){0};
    enum phyd_field field = check_flags(pusch);
    field = field ? field : check_ranges(pusch);
    field = field ? field : lay_out_input(pusch, &layout->input);
    field = field ? field : lay_out_hops(pusch, layout);
    field = field ? field : check_ports(pusch, layout->dmrs_length);
    if (field)
        return field;
    count_elements(pusch, layout);
    return lay_out_coding(job, layout);
}
