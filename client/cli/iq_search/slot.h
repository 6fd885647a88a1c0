/* The IQ of a captured PUSCH round, as a receiver would see it with another timing and tuning. */
#ifndef CLIENT_CLI_IQ_SEARCH_SLOT_H
#define CLIENT_CLI_IQ_SEARCH_SLOT_H

#include "kernels/job/run.h"
#include "kernels/job/uplink_input.h"
#include "proto/capture/capture.h"
#include "proto/pusch_layout.h"

enum {
    IQ_ALL_SYMBOLS = (1 << NR_SLOT_SYMBOLS) - 1
};

/* Where a signal is, from where its grant puts it. */
struct iq_place {
    double delay;  /* in symbols without their prefix; late is positive */
    double offset; /* in subcarriers */
    int prbs;
};

struct iq_slot {
    struct phyd_job job;
    struct pusch_layout layout;
    const struct cpu_workspace *cpu;
    struct uplink_input input;
    struct sample *samples; /* as uplink_input_unpack() gives them */
    struct sample *grid;    /* [antenna][symbol][subcarrier]: what iq_slot_view() leaves */
    /* For time samples: the slot without its margins, and what turns that into the grid. */
    struct sample *moved;
    struct signal_task demodulation;
};

/* For a round that capture_round_can_run(). The round and `cpu` outlive the slot. */
void iq_slot_open(struct iq_slot *slot, const struct capture_round *round,
                  const struct cpu_workspace *cpu);
void iq_slot_close(struct iq_slot *slot);

/* Fills the grid's symbols that have a bit in `symbols`, with the place's delay and offset taken
 * out. Beyond the margins there is silence. A captured grid keeps what leaked between its symbols
 * and between its subcarriers. */
void iq_slot_view(struct iq_slot *slot, struct iq_place place, unsigned symbols);

/* The job that receives that grid, with its allocation moved by so many PRBs. */
struct phyd_job iq_slot_job(const struct iq_slot *slot, int prbs);

/* One attempt of the front end at that place. `llrs` has room for the layout's decode. The result
 * has the measurements, and PHYD_PUSCH_DTX if no DM-RS was found. */
struct phyd_pusch_result iq_slot_receive(struct iq_slot *slot, struct iq_place place,
                                         int16_t *llrs);

/* The share of the captured I and Q values that are at the end of their range. */
double iq_slot_clipped_share(const struct iq_slot *slot);

static inline struct sample *iq_slot_row(const struct iq_slot *slot, unsigned antenna,
                                         unsigned symbol)
{
    size_t subcarriers = slot->job.pusch.carrier_prbs * NR_PRB_SUBCARRIERS;
    return slot->grid + (antenna * NR_SLOT_SYMBOLS + symbol) * subcarriers;
}

#endif
