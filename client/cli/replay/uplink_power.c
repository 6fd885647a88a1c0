/* Whether anything was on a PUSCH's PRBs, whatever its DM-RS. */
#include <err.h>
#include <stdlib.h>

#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "kernels/job/uplink_input.h"
#include "kernels/pusch/transmit.h"
#include "kernels/signal/compare.h"

enum {
    LEAST_OTHER_PRBS = 4
};

/* [antenna][symbol][subcarrier], for the caller to free. */
static struct sample *grid_of(const struct capture_round *round)
{
    const struct phyd_pusch *pusch = &round->job.pusch;
    struct uplink_input input = uplink_input_of(&round->job);
    size_t count = pusch->grid.antennas * pusch_grid_samples(pusch);
    struct sample *grid = allocate(count + uplink_input_samples(&input), sizeof *grid);
    bool is_in_time = pusch->flags & PHYD_PUSCH_TIME_SAMPLES;
    uplink_input_unpack(&input, round->sections[JOB_INPUT].data, grid + is_in_time * count);
    if (!is_in_time)
        return grid;

    struct phyd_job job = pusch_demodulation(pusch);
    job.ofdm.input_format = PHYD_CF32;
    job.input.offset = count * sizeof *grid;
    struct signal_task task;
    signal_task_init(&task, &job, (uint8_t *)grid);
    if (pusch_combines(pusch))
        task.weights = captured_weights(round);
    struct signal_cpu *cpu = signal_cpu_create(ISA_FASTEST, NULL);
    if (!cpu)
        err(STATUS_BAD_INPUT, "can't demodulate the capture");
    signal_cpu_run(cpu, &task, (struct row_range){0, NR_SLOT_SYMBOLS});
    signal_cpu_destroy(cpu);
    return grid;
}

static double prb_energy(const struct phyd_pusch *pusch, const struct pusch_hop *hop,
                         const struct sample *grid, unsigned prb)
{
    double energy = 0;
    for (unsigned antenna = 0; antenna < pusch->grid.antennas; antenna++) {
        for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++) {
            size_t row = antenna * NR_SLOT_SYMBOLS + symbol;
            const struct sample *first =
                grid + (row * pusch->carrier_prbs + prb) * NR_PRB_SUBCARRIERS;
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
    struct pusch_layout layout;
    pusch_layout_of(&round->job, &layout);
    struct sample *grid = grid_of(round);
    double energies[2][PHYD_MAX_PRBS];
    size_t counts[2] = {0};
    for (unsigned prb = 0; prb < pusch->carrier_prbs; prb++) {
        bool is_own = prb - pusch->rb_start < pusch->rb_count;
        energies[is_own][counts[is_own]++] = prb_energy(pusch, &layout.hop[0], grid, prb);
    }
    free(grid);
    for (unsigned is_own = 0; is_own < 2; is_own++)
        qsort(energies[is_own], counts[is_own], sizeof(double), by_size);
    double noise = energies[0][counts[0] / 4];
    return noise > 0 ? (float)(10 * log10(energies[1][(counts[1] - 1) / 2] / noise)) : 0;
}
