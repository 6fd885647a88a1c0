/* What a program gets that was linked with --wrap for these functions: see ../link_flags.in. Each
 * reaches OAI's own by its plain name, which the program exports. */
#include "client/oai/gnb/headers/translate.h"

#include "PHY/INIT/nr_phy_init.h"
#include "PHY/NR_TRANSPORT/nr_ulsch.h"

/* Most of the programs that load this library have none of these. */
#pragma weak phy_init_nr_gNB
#pragma weak nr_rx_pusch_tp
#pragma weak nr_ulsch_decoding
#pragma weak rx_nr_prach
#pragma weak get_phy_stats
#pragma weak exit_function

/* NOLINTBEGIN(bugprone-reserved-identifier) */
EXPORT typeof(phy_init_nr_gNB) __wrap_phy_init_nr_gNB;
EXPORT typeof(nr_rx_pusch_tp) __wrap_nr_rx_pusch_tp;
EXPORT typeof(nr_ulsch_decoding) __wrap_nr_ulsch_decoding;
EXPORT typeof(rx_nr_prach) __wrap_rx_nr_prach;
/* NOLINTEND(bugprone-reserved-identifier) */

void __wrap_phy_init_nr_gNB(PHY_VARS_gNB *oai)
{
    phy_init_nr_gNB(oai);
    serve(oai, oai->RU_list[0]);
    if (oai == served)
        gnb_log_receiver(&state);
}

/* PUSCH */

/* OAI asks for a slot's contexts one by one, in rising order. The first receives them all, and
 * each has its slot's number here until it is asked for. */
static uint32_t received_in[MAX_CONTEXTS];

static uint32_t number_of(unsigned frame, unsigned slot)
{
    return (frame + 1) << 8 | slot;
}

static void receive_from(unsigned first, unsigned frame, unsigned slot, int beam)
{
    static struct gnb_pusch list[MAX_REQUESTS];
    unsigned count = 0, end = min_unsigned(served->max_nb_pusch, MAX_CONTEXTS);
    for (unsigned context = first; context < end && count < MAX_REQUESTS; context++) {
        const NR_gNB_ULSCH_t *ulsch = &served->ulsch[context];
        if (context == first ||
            (is_due(context, frame, slot) && !ulsch->handled && ulsch->beam_nb == beam)) {
            list[count++] = pusch_of(context);
            received_in[context] = number_of(frame, slot);
        }
    }
    struct cell cell = uplink_cell();
    struct cell_grid grid = grid_of_beam(beam, slot);
    gnb_receive(&state, &cell, &grid, list, count);
}

static void set_powers(NR_gNB_PUSCH *pusch, uint32_t power, uint32_t noise)
{
    unsigned antennas = served->frame_parms.nb_antennas_rx;
    for (unsigned antenna = 0; antenna < antennas; antenna++) {
        pusch->ulsch_power[antenna] = power;
        pusch->ulsch_noise_power[antenna] = noise;
    }
    pusch->ulsch_power_tot = antennas * power;
    pusch->ulsch_noise_power_tot = antennas * noise;
}

int __wrap_nr_rx_pusch_tp(PHY_VARS_gNB *oai, uint8_t context, uint32_t frame, uint8_t slot,
                          unsigned char process, int beam)
{
    if (oai == served) {
        if (received_in[context] != number_of(frame, slot))
            receive_from(context, frame, slot, beam);
        received_in[context] = 0;
    }
    if (oai != served || !state.contexts[context].is_ours)
        return nr_rx_pusch_tp(oai, context, frame, slot, process, beam);

    /* OAI now tests these for DTX, by any threshold. What passes gets its true powers later. */
    const struct oai_pusch *measured = &state.contexts[context].measured;
    set_powers(&oai->pusch_vars[context], measured->is_dtx ? 0 : OAI_LOUDEST,
               measured->is_dtx ? OAI_LOUDEST : 0);
    oai->ulsch[context].delay.est_delay = measured->delay_samples;
    oai->ulsch[context].unav_res = 0;
    return 0;
}

static void count_round(const NR_gNB_ULSCH_t *ulsch, const struct oai_pusch *measured)
{
    const NR_UL_gNB_HARQ_t *harq = ulsch->harq_process;
    NR_gNB_PHY_STATS_t *stats = get_phy_stats(served, ulsch->rnti);
    if (!stats)
        return;
    stats->frame = ulsch->frame;
    stats->ulsch_stats.round_trials[harq->round % sizeofArray(stats->ulsch_stats.round_trials)]++;
    stats->ulsch_stats.current_Qm = harq->ulsch_pdu.qam_mod_order;
    stats->ulsch_stats.current_RI = harq->ulsch_pdu.nrOfLayers;
    stats->ulsch_stats.total_bytes_tx += harq->round ? 0 : harq->TBS;
    for (unsigned antenna = 0; antenna < served->frame_parms.nb_antennas_rx; antenna++) {
        stats->ulsch_stats.power[antenna] = 10 * oai_decibels(measured->power);
        stats->ulsch_stats.noise_power[antenna] = 10 * oai_decibels(measured->noise);
    }
}

/* As one segment, whose CRC OAI takes on trust: phyd has checked the transport block's. OAI's flag
 * for stale soft bits stays set, for the day that it takes a retransmission over. */
static void report_block(unsigned context)
{
    const struct gnb_context *ours = &state.contexts[context];
    NR_UL_gNB_HARQ_t *harq = served->ulsch[context].harq_process;
    harq->TBS = harq->ulsch_pdu.pusch_data.tb_size;
    harq->C = 1;
    harq->processedSegments = ours->passed;
    set_abort(&harq->abort_decode, false);
    set_powers(&served->pusch_vars[context], ours->measured.power, ours->measured.noise);
    count_round(&served->ulsch[context], &ours->measured);
}

int __wrap_nr_ulsch_decoding(PHY_VARS_gNB *oai, NR_DL_FRAME_PARMS *parameters, uint32_t frame,
                             uint8_t slot, uint32_t *coded_bits, uint8_t *contexts, int count)
{
    uint32_t their_bits[count + 1];
    uint8_t theirs[count + 1];
    int left = 0;
    for (int i = 0; i < count; i++) {
        if (oai == served && state.contexts[contexts[i]].is_ours) {
            report_block(contexts[i]);
        } else {
            their_bits[left] = coded_bits[i];
            theirs[left++] = contexts[i];
        }
    }
    return left ? nr_ulsch_decoding(oai, parameters, frame, slot, their_bits, theirs, left) : 0;
}

/* PRACH */

/* OAI asks for a slot's occasions one by one, and the first searches them all. NULL if OAI must. */
static const struct oai_preamble *detect(const nfapi_nr_prach_pdu_t *pdu, prach_source source,
                                         int nth, int frame, int slot)
{
    static struct occasion occasions[MAX_OCCASIONS];
    static struct oai_preamble found[MAX_OCCASIONS];
    static bool is_ours;
    if (nth == 0)
        is_ours = gnb_detect(&state, occasions, occasions_of(pdu, source, occasions), frame, slot,
                             served->prach_thres, found);
    if (!is_ours)
        return NULL;
    /* phyd's threshold needs no occasions to settle. */
    served->measurements.prach_I0 = found[nth].floor;
    served->prach_energy_counter = NUM_PRACH_RX_FOR_NOISE_ESTIMATE;
    return &found[nth];
}

#if OAI_HAS_PRACH_ITEMS
rx_prach_out_t __wrap_rx_nr_prach(const prach_item_t *item, int nth)
{
    bool is_served = served && item->rx_prach == &served->rx_prach;
    const struct oai_preamble *found =
        is_served ? detect(&item->pdu, item, nth, item->frame, item->slot) : NULL;
    if (!found)
        return rx_nr_prach(item, nth);
    return (rx_prach_out_t){.max_preamble = found->index,
                            .max_preamble_energy = found->energy,
                            .max_preamble_delay = found->timing_advance};
}
#else
void __wrap_rx_nr_prach(PHY_VARS_gNB *oai, nfapi_nr_prach_pdu_t *pdu, int nth, int frame, int slot,
                        uint16_t *index, uint16_t *energy, uint16_t *timing_advance)
{
    bool is_served = oai == served && oai->RU_list[0];
    const struct oai_preamble *found =
        is_served ? detect(pdu, oai->RU_list[0], nth, frame, slot) : NULL;
    if (!found) {
        rx_nr_prach(oai, pdu, nth, frame, slot, index, energy, timing_advance);
        return;
    }
    *index = found->index;
    *energy = found->energy;
    *timing_advance = found->timing_advance;
}
#endif
