/* What needs no relinking: OAI calls its front end and its MAC through pointers. */
#include "client/oai/gnb/headers/translate.h"

#include <dlfcn.h>

#include "PHY/TOOLS/phy_scope_interface.h"
#include "SCHED_NR/sched_nr.h"
#include "common/ran_context.h"
#include "openair2/LAYER2/NR_MAC_gNB/nr_mac_gNB.h"

#include "proto/signal_layout.h"

/* A UE loads this library too. */
#pragma weak RC
#pragma weak nr_slot_select

PHY_VARS_gNB *served;
struct gnb state;

static RU_t *radio;
static NR_IF_Module_t own_mac;
static void (*own_feprx)(RU_t *, int);
static void (*own_feptx)(RU_t *, int, int);

/* The front end */

static void receive_in_oai(void *ru, unsigned slot)
{
    own_feprx(ru, (int)slot);
}

static void receive_slot(RU_t *ru, int slot)
{
    const NR_DL_FRAME_PARMS *frame = ru->nr_frame_parms;
    unsigned streams = ru->nb_rx * ru->num_beams_period;
    gnb_transform(&state, PART_RECEIVE_FFT,
                  &(struct gnb_slot){cell_of(frame, frame->N_RB_UL),
                                     slot,
                                     {(void *)ru->common.rxdata, streams, ru->N_TA_offset},
                                     uplink_grid(ru->common.rxdataF, streams, slot),
                                     frame->Ncp != 0,
                                     receive_in_oai,
                                     ru});
}

static void transmit_in_oai(void *frame, unsigned slot)
{
    own_feptx(radio, *(int *)frame, (int)slot);
}

/* With one beam, the precoding of OAI's radio unit is a copy from each port to its antenna. */
static void transmit_slot(RU_t *ru, int frame_number, int slot)
{
    if (nr_slot_select(&served->gNB_config, frame_number, slot) == NR_UPLINK_SLOT) {
        own_feptx(ru, frame_number, slot);
        return;
    }
    const NR_DL_FRAME_PARMS *frame = ru->nr_frame_parms;
    struct cell_grid grid = {(void *)served->common_vars.txdataF[0], ru->nb_tx,
                             OAI_HAS_TRANSMIT_RING ? (size_t)slot * frame->samples_per_slot_wCP : 0,
                             .is_by_bin = !OAI_HAS_FFT_SHIFT};
    bool has_beams = ru->num_beams_period > 1 || served->common_vars.analog_bf ||
                     ru->config.dbt_config.num_dig_beams;
    gnb_transform(&state, PART_TRANSMIT_FFT,
                  &(struct gnb_slot){cell_of(frame, frame->N_RB_DL),
                                     slot,
                                     {(void *)ru->common.txdata, ru->nb_tx, 0},
                                     grid,
                                     frame->Ncp || has_beams,
                                     transmit_in_oai,
                                     &frame_number});
}

/* True if that changed anything. A restart of layer 1 makes a new radio unit, perhaps at the old
 * one's address. */
static bool hook_radio(RU_t *ru)
{
    bool is_new = ru != radio;
    radio = ru;
    if (ru->feprx && ru->feprx != receive_slot) {
        own_feprx = ru->feprx;
        ru->feprx = receive_slot;
        is_new = true;
    }
    if (!ru->feptx_prec && ru->feptx_ofdm && ru->feptx_ofdm != transmit_slot) {
        own_feptx = ru->feptx_ofdm;
        ru->feptx_ofdm = transmit_slot;
    }
    return is_new;
}

/* Random access */

/* If another thread has the MAC, the next slot will do: a Msg3 is granted many slots ahead. */
static void read_accesses(void)
{
    gNB_MAC_INST *mac = RC.nrmac[served->Mod_id];
    if (pthread_mutex_trylock(&mac->sched_lock) != 0)
        return;
    struct access list[MAX_ACCESSES];
    unsigned count = 0;
    for (NR_UE_info_t **ue = mac->UE_info.access_ue_list; *ue && count < MAX_ACCESSES; ue++) {
        const NR_RA_t *ra = (*ue)->ra;
        if (!ra)
            continue;
        /* TS 38.321 5.1.3 */
        unsigned symbol = (ra->RA_rnti - 1U) % NR_SLOT_SYMBOLS;
        list[count++] = (struct access){ra->ra_state < nrRA_Msg4 ? (*ue)->rnti : 0,
                                        ra->preamble_frame,
                                        symbol,
                                        ra->preamble_slot,
                                        ra->preamble_index,
                                        ra->timing_offset};
    }
    pthread_mutex_unlock(&mac->sched_lock);
    accesses_expect(&state.accesses, list, count);
}

#if OAI_HAS_PRACH_ITEMS
#define PRACH_LIST served->prach_list.list
#define PRACH_SOURCE(item) (item)
#else
#define PRACH_LIST served->prach_vars.list
#define PRACH_SOURCE(item) radio
#endif

/* The radio's thread has transformed them, and the receive thread has yet to search them. */
static void read_occasions(int frame, int slot)
{
    static struct occasion occasions[MAX_OCCASIONS];
    for (unsigned i = 0; i < NUMBER_OF_NR_PRACH_MAX; i++) {
        const typeof(*PRACH_LIST) *item = &PRACH_LIST[i];
        if (item->frame != frame || item->slot + item->num_slots - 1 != slot)
            continue;
        unsigned count = occasions_of(&item->pdu, PRACH_SOURCE(item), occasions);
        for (unsigned nth = 0; nth < count; nth++)
            accesses_saw_occasion(&state.accesses, frame, item->slot,
                                  occasion_symbol(occasions, item->pdu.prach_start_symbol, nth),
                                  &occasions[nth]);
    }
}

static void after_scheduler(int frame, int slot)
{
    read_accesses();
    bool has_restarted = hook_radio(served->RU_list[0]);
    if (!state.capturer)
        return;
    if (has_restarted)
        capturer_advance(state.capturer, NULL, 0);
    int slots = served->frame_parms.slots_per_frame;
    int received =
        ((frame + MAX_FRAME_NUMBER) * slots + slot - radio->sl_ahead) % (MAX_FRAME_NUMBER * slots);
    struct cell cell = uplink_cell();
    read_occasions(received / slots, received % slots);
    capturer_advance(state.capturer, &cell, received % slots);
}

#if OAI_HAS_SLOT_MESSAGE
static void indicate_slot(const nfapi_nr_slot_indication_scf_t *slot, NR_Sched_Rsp_t *response)
{
    own_mac.NR_slot_indication(slot, response);
    after_scheduler(slot->sfn, slot->slot);
}
#else
static void indicate_slot(module_id_t module, int carrier, int frame, int slot)
{
    own_mac.NR_slot_indication(module, carrier, frame, slot);
    after_scheduler(frame, slot);
}
#endif

static void report_failure(unsigned context)
{
    const NR_gNB_ULSCH_t *ulsch = &served->ulsch[context];
    const NR_gNB_PUSCH *pusch = &served->pusch_vars[context];
    unsigned antennas = served->frame_parms.nb_antennas_rx;
    bool has_samples = radio->feprx && served->num_RU == 1;
    struct gnb_failure failure = {
        pusch_of(context),
        ulsch->harq_process->round,
        pusch->DTX,
        .threshold = served->pusch_thres,
        .samples = {has_samples ? (void *)&radio->common.rxdata[ulsch->beam_nb * radio->nb_rx]
                                : NULL,
                    antennas, radio->N_TA_offset},
        .grid = grid_of_beam(ulsch->beam_nb, ulsch->slot)};
    for (unsigned antenna = 0; antenna < antennas; antenna++) {
        failure.power += pusch->ulsch_power[antenna];
        failure.noise += pusch->ulsch_noise_power[antenna];
    }
    struct cell cell = uplink_cell();
    gnb_report_failure(&state, &cell, &failure);
}

/* A context that has passed is no longer active. */
static void indicate_uplink(NR_UL_IND_t *uplink)
{
    const nfapi_nr_rach_indication_t *prach = &uplink->rach_ind;
    for (unsigned i = 0; i < prach->number_of_pdus; i++)
        accesses_saw_preamble(&state.accesses, prach->sfn, prach->slot,
                              prach->pdu_list[i].symbol_index);
    for (unsigned i = 0; i < uplink->crc_ind.number_crcs; i++) {
        const nfapi_nr_crc_t *crc = &uplink->crc_ind.crc_list[i];
        for (int context = 0; crc->tb_crc_status && context < served->max_nb_pusch; context++)
            if (is_due(context, uplink->frame, uplink->slot) &&
                served->ulsch[context].rnti == crc->rnti)
                report_failure(context);
    }
    own_mac.NR_UL_indication(uplink);
}

static bool identify(unsigned context, uint16_t *rnti)
{
    struct access access;
    *rnti = context < (unsigned)served->max_nb_pusch ? served->ulsch[context].rnti : 0;
    return accesses_find(&state.accesses, *rnti, &access);
}

/* Starting */

/* Nothing in OAI gives its structures' layout. So this asks for a function that came with a change
 * of them, and then for pointers that lie deep in the largest. */
static bool fits(const PHY_VARS_gNB *oai, const RU_t *ru)
{
    return (dlsym(RTLD_DEFAULT, "fft_shift") != NULL) == OAI_HAS_FFT_SHIFT &&
           ru->gNB_list[0] == oai &&
           (RC.nb_nr_macrlc_inst == 0 || !RC.nrmac || RC.nrmac[0]->if_inst == oai->if_inst);
}

void serve(PHY_VARS_gNB *oai, RU_t *ru)
{
    if (served)
        return;
    /* A simulator's radio unit is only a place for buffers. */
    if (!dlsym(RTLD_DEFAULT, "ru_thread"))
        ru = NULL;
    if (ru && !fits(oai, ru))
        plugin_refuse("libldpc_phydlocal.so was built against another OAI; build phyd again, with "
                      "this one as -Doai_source");
    bool has_mac = ru && oai->if_inst && RC.nrmac && RC.nb_nr_macrlc_inst > 0;
    if (!plugin_start() || !gnb_start(&state, &plugin_offload, has_mac))
        _Exit(EXIT_FAILURE);
    served = oai;
    if (ru)
        hook_radio(ru);
    if (!has_mac)
        return;
    own_mac = *oai->if_inst;
    oai->if_inst->NR_slot_indication = indicate_slot;
    oai->if_inst->NR_UL_indication = indicate_uplink;
    plugin_identify = identify;
}

/* OAI's loader calls this for --imscope-record, before the radio starts. */
EXPORT int imscope_record_autoinit(const scopeParms_t *scope);
int imscope_record_autoinit(const scopeParms_t *scope)
{
    if (scope->gNB)
        serve(scope->gNB, scope->ru);
    return 0;
}

/* OAI's threads may still be calling, so nothing is stopped. */
__attribute__((destructor)) static void end(void)
{
    if (!served)
        return;
    if (state.capturer)
        capturer_drain(state.capturer);
    offload_log_counts(&plugin_offload);
    gnb_log_counts(&state);
}
