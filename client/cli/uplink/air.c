#include "client/cli/uplink/air.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "kernels/awgn/awgn.h"
#include "kernels/prach/transmit.h"
#include "kernels/pusch/transmit.h"

enum {
    /* In int16, this is far above the rounding, and a signal 40 dB above it does not clip. */
    NOISE_RMS = 50,
    /* Only the pages that a carrier needs are ever touched. */
    MOST_GRID_SAMPLES = NR_SLOT_SYMBOLS * PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS,
};

void air_open(struct air *air, uint64_t seed)
{
    *air = (struct air){
        .channel.random = seed,
        .layers = allocate(NR_MAX_LAYERS, sizeof(struct sample[MOST_GRID_SAMPLES])),
        .antennas = allocate(PHYD_MAX_UPLINK_ANTENNAS, sizeof(struct sample[MOST_GRID_SAMPLES]))};
    if (cpu_workspace_open(&air->cpu, ISA_FASTEST, false, NULL) != 0)
        out_of_memory();
}

void air_close(struct air *air)
{
    cpu_workspace_close(&air->cpu);
    free(air->layers);
    free(air->antennas);
}

static float amplitude_at(double snr_db)
{
    return (float)(NOISE_RMS * pow(10, snr_db / 20));
}

static struct fading *channel_for(struct air *air, const struct phyd_pusch *pusch)
{
    air->channel.spacing_hz = (float)(15000 << pusch->numerology);
    air->channel.layers = pusch->layers;
    air->channel.antennas = pusch->grid.antennas;
    air->channel.subcarriers = pusch->carrier_prbs * NR_PRB_SUBCARRIERS;
    return &air->channel;
}

void air_send(struct air *air, const struct phyd_job *job, const uint8_t *payload, double snr_db)
{
    if (!pusch_transmit(&air->cpu, job, payload, NULL, air->layers))
        out_of_memory();
    fading_add(channel_for(air, &job->pusch), air->layers, amplitude_at(snr_db), air->antennas);
}

uint8_t *air_send_random(struct air *air, const struct phyd_job *job, double snr_db)
{
    uint8_t *payload = allocate(job->pusch.tbs / 8, 1);
    awgn_random_bytes(&air->channel.random, payload, job->pusch.tbs / 8);
    air_send(air, job, payload, snr_db);
    return payload;
}

uint8_t air_send_preamble(struct air *air, const struct phyd_job *job, double snr_db)
{
    uint8_t index = awgn_random(&air->channel.random) % PHYD_PRACH_PREAMBLES;
    prach_add_preamble(&job->prach, index, amplitude_at(snr_db), &air->channel, air->antennas);
    return index;
}

void air_receive(struct air *air, const struct phyd_job *job, uint8_t *arena)
{
    bool is_prach = job->kind == PHYD_PRACH;
    const struct phyd_grid *grid = is_prach ? &job->prach.grid : &job->pusch.grid;
    size_t count =
        is_prach ? prach_samples(&job->prach) : grid->antennas * pusch_grid_samples(&job->pusch);
    fading_add_noise(&air->channel, NOISE_RMS, air->antennas, count);
    unsigned clipped = 0;
    for (size_t n = 0; n < count; n++)
        sample_store(arena + job->input.offset, grid->format, n, air->antennas[n], &clipped);
    memset(air->antennas, 0, count * sizeof *air->antennas);
}

const struct phyd_preamble *air_find_preamble(const void *output, uint8_t index)
{
    const struct phyd_preamble *found = output;
    for (unsigned i = 0; i < PHYD_PRACH_PREAMBLES && found[i].power > 0; i++)
        if (found[i].index == index)
            return &found[i];
    return NULL;
}
