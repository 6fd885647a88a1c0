/* OAI's structures as ours. This folder is compiled with the headers and the flags of the user's
 * own OAI, and scripts/oai_flags.py sets each OAI_HAS_ macro to 0 or 1. */
#ifndef CLIENT_OAI_GNB_HEADERS_TRANSLATE_H
#define CLIENT_OAI_GNB_HEADERS_TRANSLATE_H

#include "PHY/NR_TRANSPORT/nr_transport_proto.h"
#include "PHY/defs_gNB.h"

#include "client/oai/gnb/gnb.h"
#include "client/oai/plugin.h"

/* A member or a function that has kept its name and changed its type must stop the build. */
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"

#define EXPORT __attribute__((visibility("default")))

/* The one layer 1 that is served, or NULL; and our state for it. */
extern PHY_VARS_gNB *served;
extern struct gnb state;

/* Serves this one, unless one is served already. `ru` may be NULL. A failure ends the process. */
void serve(PHY_VARS_gNB *oai, RU_t *ru);

static inline struct cell cell_of(const NR_DL_FRAME_PARMS *frame, unsigned prbs)
{
    return (struct cell){.carrier_hz = served->phase_comp ? frame->ul_CarrierFreq : 0,
                         .window_advance = frame->nb_prefix_samples / frame->ofdm_offset_divisor,
                         .prbs = prbs,
                         .points = frame->ofdm_symbol_size,
                         .numerology = frame->numerology_index};
}

static inline struct cell uplink_cell(void)
{
    return cell_of(&served->frame_parms, served->frame_parms.N_RB_UL);
}

static inline struct cell_grid uplink_grid(void *antennas, unsigned count, unsigned slot)
{
    size_t first = slot % RU_RX_SLOT_DEPTH * served->frame_parms.samples_per_slot_wCP;
    return (struct cell_grid){antennas, count, first, .is_by_bin = true};
}

static inline struct cell_grid grid_of_beam(unsigned beam, unsigned slot)
{
    return uplink_grid(served->common_vars.rxdataF[beam], served->frame_parms.nb_antennas_rx, slot);
}

/* What a grant has that no job can take from it; or NULL. */
static inline const char *obstacle_in(const nfapi_nr_pusch_pdu_t *pdu)
{
    bool is_precoded = pdu->transform_precoding == transformPrecoder_enabled;
    if (pdu->pdu_bit_map & PUSCH_PDU_BITMAP_PUSCH_PTRS)
        return "PT-RS";
    if (pdu->pdu_bit_map & PUSCH_PDU_BITMAP_PUSCH_UCI)
        return "UCI in this gNB";
    if (pdu->frequency_hopping || (is_precoded && pdu->dfts_ofdm.low_papr_sequence_number))
        return "hopping in this gNB";
    if (pdu->resource_alloc != 1)
        return "allocation type 0";
    if (pdu->uplink_frequency_shift_7p5khz)
        return "the 7.5 kHz shift";
    return served->frame_parms.Ncp ? "the extended prefix" : NULL;
}

static inline struct gnb_pusch pusch_of(unsigned context)
{
    const NR_gNB_ULSCH_t *ulsch = &served->ulsch[context];
    const nfapi_nr_pusch_pdu_t *pdu = &ulsch->harq_process->ulsch_pdu;
    bool is_precoded = pdu->transform_precoding == transformPrecoder_enabled;
    struct phyd_pusch grant = {
        .flags = is_precoded ? PHYD_PUSCH_TRANSFORM_PRECODING : 0,
        .tbs = pdu->pusch_data.tb_size * 8,
        .tbs_lbrm = pdu->maintenance_parms_v3.tbSizeLbrmBytes, /* OAI has bits there */
        .rnti = pdu->rnti,
        .n_id = pdu->data_scrambling_id,
        .dmrs_scrambling_id = pdu->ul_dmrs_scrambling_id,
        .pusch_identity = is_precoded ? pdu->dfts_ofdm.low_papr_group_number : 0,
        .rb_start = pdu->bwp_start + pdu->rb_start,
        .rb_count = pdu->rb_size,
        .dmrs_symbol_mask = pdu->ul_dmrs_symb_pos,
        .dmrs_ports = pdu->dmrs_ports,
        .slot = ulsch->slot,
        .start_symbol = pdu->start_symbol_index,
        .symbols = pdu->nr_of_symbols,
        .dmrs_type = pdu->dmrs_config_type + 1,
        .cdm_groups_no_data = pdu->num_dmrs_cdm_grps_no_data,
        .n_scid = pdu->scid,
        .qm = pdu->qam_mod_order,
        .layers = pdu->nrOfLayers,
        .base_graph = pdu->maintenance_parms_v3.ldpcBaseGraph,
        .rv = pdu->pusch_data.rv_index,
        .max_iterations = plugin_iterations(ulsch->max_ldpc_iterations)};
    return (struct gnb_pusch){.job = {.kind = obstacle_in(pdu) ? 0 : PHYD_PUSCH,
                                      .flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT,
                                      .rnti = pdu->rnti,
                                      .frame = ulsch->frame,
                                      .slot = ulsch->slot,
                                      .pusch = grant},
                              .obstacle = obstacle_in(pdu),
                              .payload = ulsch->harq_process->b,
                              .context = context,
                              .is_new_data = pdu->pusch_data.new_data_indicator};
}

static inline bool is_due(unsigned context, unsigned frame, unsigned slot)
{
    const NR_gNB_ULSCH_t *ulsch = &served->ulsch[context];
    return ulsch->active && ulsch->frame == frame && ulsch->slot == slot;
}

/* An array of OAI's, by occasion and antenna, of arrays or of pointers. */
#if OAI_HAS_PRACH_ITEMS
typedef const prach_item_t *prach_source;
#define SUMS_OF(source) (source)->rxsigF
#else
typedef const RU_t *prach_source;
#define SUMS_OF(source) (source)->prach_rxsigF
#endif

/* Returns how many the slot has, or 0 if no job can have them. */
static inline unsigned occasions_of(const nfapi_nr_prach_pdu_t *pdu, prach_source source,
                                    struct occasion occasions[MAX_OCCASIONS])
{
    const nfapi_nr_prach_config_t *config = &served->gNB_config.prach_config;
    struct oai_prach oai = {
        .format = pdu->prach_format,
        .numerology = served->frame_parms.numerology_index,
        .prach_numerology = config->prach_sub_c_spacing.value,
        .root_sequence_index =
            config->num_prach_fd_occasions_list[pdu->num_ra].prach_root_sequence_index.value,
        .restricted_set = config->restricted_set_config.value,
        .shift_step = pdu->num_cs,
        .antennas = served->gNB_config.carrier_config.num_rx_ant.value};
    if (pdu->num_prach_ocas > MAX_OCCASIONS || !oai_occasion_of(&oai, occasions))
        return 0;
    size_t bytes = occasion_sum_bytes(occasions);
    for (unsigned nth = 0; nth < pdu->num_prach_ocas; nth++) {
        occasions[nth].prach = occasions->prach;
        for (unsigned antenna = 0; antenna < oai.antennas; antenna++)
            memcpy((uint8_t *)occasions[nth].sums + antenna * bytes, SUMS_OF(source)[nth][antenna],
                   bytes);
    }
    return pdu->num_prach_ocas;
}

#endif
