/* Whether anything was on a PUSCH's PRBs, whatever its DM-RS. */
#include <stdlib.h>

#include "client/cli/iq_search/slot.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"

enum {
    LEAST_OTHER_PRBS = 4
};

static double prb_energy(const struct iq_slot *slot, unsigned prb)
{
    const struct pusch_hop *hop = slot->layout.hop;
    double energy = 0;
    for (unsigned antenna = 0; antenna < slot->job.pusch.grid.antennas; antenna++) {
        for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++) {
            const struct sample *first =
                iq_slot_row(slot, antenna, symbol) + prb * NR_PRB_SUBCARRIERS;
            for (unsigned k = 0; k < NR_PRB_SUBCARRIERS; k++)
                energy += (double)first[k].i * first[k].i + (double)first[k].q * first[k].q;
        }
    }
    return energy;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Other UEs may have most of the other PRBs, so the noise is their lower quartile. The allocation's
 * lower median passes over a tone. */
float replay_pusch_excess_db(const struct capture_round *round)
{
    const struct phyd_pusch *pusch = &round->job.pusch;
    if (!capture_round_can_run(round) || pusch->carrier_prbs - pusch->rb_count < LEAST_OTHER_PRBS)
        return 0;
    struct cpu_workspace cpu = {.signal = signal_cpu_create(ISA_FASTEST, NULL)};
    if (!cpu.signal)
        out_of_memory();
    struct iq_slot slot;
    iq_slot_open(&slot, round, &cpu);
    iq_slot_view(&slot, (struct iq_place){0}, IQ_ALL_SYMBOLS);
    double energies[2][PHYD_MAX_PRBS];
    size_t counts[2] = {0};
    for (unsigned prb = 0; prb < pusch->carrier_prbs; prb++) {
        bool is_own = prb - pusch->rb_start < pusch->rb_count;
        energies[is_own][counts[is_own]++] = prb_energy(&slot, prb);
    }
    iq_slot_close(&slot);
    signal_cpu_destroy(cpu.signal);
    for (unsigned is_own = 0; is_own < 2; is_own++)
        qsort(energies[is_own], counts[is_own], sizeof(double), by_size);
    double noise = energies[0][counts[0] / 4];
    return noise > 0 ? (float)(10 * log10(energies[1][(counts[1] - 1) / 2] / noise)) : 0;
}
