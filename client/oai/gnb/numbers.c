#include "client/oai/gnb/numbers.h"

enum {
    BASE_SCS_HZ = 15000,
    /* The sizes of OAI's correlations. */
    LONG_POINTS = 1024,
    SHORT_POINTS = 256,
    /* The highest of the peaks that OAI looks at in noise is about so many times their mean. */
    NOISE_PEAK = 7,
};

/* A cell has hundreds of occasions a second, and answers each false alarm with four grants. */
#define FALSE_ALARMS 1e-7F

/* The plugin links no libm. This is good to 0.001 dB. */
float oai_decibels(float power)
{
    const float octave_db = 3.0103F, neper_db = 8.68589F;
    if (!(power > 1))
        return 0;
    float decibels = 0;
    for (unsigned octave = 0; power >= 2 && octave < 128; octave++) {
        power /= 2;
        decibels += octave_db;
    }
    float x = (power - 1) / (power + 1);
    return decibels + neper_db * x * (1 + x * x * (1.0F / 3 + x * x / 5));
}

bool oai_occasion_of(const struct oai_prach *oai, struct occasion *occasion)
{
    /* Beyond C2, OAI's numbers are those of mixed slots. */
    if (oai->format > PHYD_PRACH_C2 || oai->antennas > PHYD_MAX_UPLINK_ANTENNAS)
        return false;
    uint32_t scs_hz = nr_prach_formats[oai->format].scs_hz;
    struct phyd_job job = {
        .kind = PHYD_PRACH,
        .prach = {.grid = {.format = PHYD_CS16, .antennas = (uint8_t)oai->antennas},
                  .scs_hz = scs_hz ? scs_hz : (uint32_t)BASE_SCS_HZ << oai->prach_numerology % 8,
                  .false_alarms = FALSE_ALARMS,
                  .root_sequence_index = (uint16_t)oai->root_sequence_index,
                  .format = (uint8_t)oai->format,
                  .restricted_set = (uint8_t)oai->restricted_set,
                  .numerology = (uint8_t)oai->numerology}};
    struct phyd_sizes sizes;
    if (phyd_job_sizes(&job, &sizes))
        return false;
    occasion->prach = job.prach;
    for (unsigned zone = 0; zone < NR_PRACH_ZONES; zone++) {
        occasion->prach.zero_correlation_zone = (uint8_t)zone;
        if (nr_prach_shift_step(job.prach.scs_hz, oai->restricted_set, zone) ==
            (int)oai->shift_step)
            return true;
    }
    return false;
}

unsigned occasion_symbol(const struct occasion *occasion, unsigned start_symbol, unsigned nth)
{
    /* N_dur of TS 38.211 Table 6.3.3.2-2: both C formats are longer than their repetitions. */
    unsigned format = occasion->prach.format;
    unsigned extra = format == PHYD_PRACH_C2 ? 2 : format == PHYD_PRACH_C0;
    return start_symbol + nth * (nr_prach_formats[format].symbols + extra);
}

struct oai_preamble oai_preamble_of(const struct occasion *occasion,
                                    const struct detection *detection, int threshold)
{
    /* OAI sums a sequence's samples, and divides their power by its points twice. */
    const struct nr_prach_format *format = &nr_prach_formats[occasion->prach.format];
    float samples = (float)format->length * (float)format->symbols;
    float points = format->length == NR_PRACH_LONG ? LONG_POINTS : SHORT_POINTS;
    float scale = samples / (points * points);

    int floor = (int)(10 * oai_decibels(NOISE_PEAK * scale * detection->result.noise_power));
    floor = floor ? floor : 1; /* 0 says that there is no estimate yet */
    if (!detection->result.preambles)
        return (struct oai_preamble){.energy = floor, .floor = floor};
    const struct phyd_preamble *found = &detection->strongest;
    int energy = (int)(10 * oai_decibels(samples * scale * found->power));
    return (struct oai_preamble){energy > floor + threshold ? energy : floor + threshold + 1, floor,
                                 found->index, found->timing_advance};
}

static uint32_t whole_power(float power)
{
    const uint32_t most = OAI_LOUDEST;
    return power > 1 ? (power < (float)most ? (uint32_t)(power + 0.5F) : most) : 1;
}

struct oai_pusch oai_pusch_of(const struct cell *cell, const struct phyd_pusch_result *result)
{
    uint32_t noise = whole_power(result->noise_power);
    if (result->flags & PHYD_PUSCH_DTX)
        return (struct oai_pusch){.is_dtx = true, .power = noise, .noise = noise};
    float samples_a_us = (float)cell->points * (float)(BASE_SCS_HZ << cell->numerology) / 1e6F;
    float delay = result->delay_us * samples_a_us;
    return (struct oai_pusch){.power = whole_power(result->signal_power + result->noise_power),
                              .noise = noise,
                              .delay_samples = (int)(delay + (delay < 0 ? -0.5F : 0.5F))};
}
