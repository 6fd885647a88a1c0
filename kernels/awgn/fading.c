#include "kernels/awgn/fading.h"

#include "kernels/awgn/awgn.h"

enum {
    TAPS = 12,
    RAYS = 8, /* of each tap, each with its own Doppler shift */
};

static const struct profile {
    const char *name;
    float delays_ns[TAPS], powers_db[TAPS];
} profiles[FADING_PROFILES] = {
    [FADING_NONE] = {.name = "AWGN"},
    [FADING_TDLA30] = {"TDLA30",
                       {0, 10, 15, 20, 25, 50, 65, 75, 105, 135, 150, 290},
                       {-15.5F, 0, -5.1F, -5.1F, -9.6F, -8.2F, -13.1F, -11.5F, -11, -16.2F, -16.6F,
                        -26.2F}},
    [FADING_TDLB100] = {"TDLB100",
                        {0, 10, 20, 30, 35, 45, 55, 120, 170, 245, 330, 480},
                        {0, -2.2F, -0.6F, -0.6F, -0.3F, -1.2F, -5.9F, -2.2F, -0.8F, -6.3F, -7.5F,
                         -7.1F}},
    [FADING_TDLC300] = {"TDLC300",
                        {0, 65, 70, 190, 195, 200, 240, 325, 520, 1045, 1510, 2595},
                        {-6.9F, 0, -7.7F, -2.5F, -2.4F, -9.9F, -8, -6.6F, -7.1F, -13, -14.2F, -16}},
};

const char *fading_name(enum fading_profile profile)
{
    return profiles[profile].name;
}

static float random_angle(struct fading *air)
{
    return (float)(awgn_random(&air->random) >> 40) * 0x1p-24F * 2 * (float)M_PI;
}

static struct sample random_gain(struct fading *air, float power)
{
    float pair[2];
    awgn_gaussian_pair(&air->random, pair);
    return sample_scaled(sample_of(pair[0], pair[1]), sqrtf(power / 2));
}

/* One path between a layer and an antenna. */
struct tap {
    float delay_us;
    struct sample gains[NR_SLOT_SYMBOLS];
};

static void add_ray(const struct fading *air, struct tap *tap, struct sample gain, float shift_hz)
{
    float turn = 2 * (float)M_PI * (shift_hz + air->cfo_hz) * NR_SYMBOL_PERIOD / air->spacing_hz;
    for (unsigned symbol = 0; symbol < NR_SLOT_SYMBOLS; symbol++)
        tap->gains[symbol] =
            sample_accumulate(tap->gains[symbol], gain, sample_turned(turn * (float)symbol));
}

static void draw_taps(struct fading *air, float power, struct tap taps[TAPS])
{
    const struct profile *profile = &profiles[air->profile];
    float total = 0;
    for (unsigned i = 0; i < TAPS; i++)
        total += powf(10, profile->powers_db[i] / 10);
    for (unsigned i = 0; i < TAPS; i++) {
        taps[i].delay_us = profile->delays_ns[i] / 1000;
        for (unsigned ray = 0; ray < RAYS; ray++) {
            struct sample gain =
                random_gain(air, power * powf(10, profile->powers_db[i] / 10) / (total * RAYS));
            add_ray(air, &taps[i], gain, air->doppler_hz * cosf(random_angle(air)));
        }
    }
}

static void add_link(const struct fading *air, const struct tap *taps, unsigned count,
                     const struct sample *from, struct sample *to)
{
    for (unsigned k = 0; k < air->subcarriers; k++) {
        bool is_sent = false;
        for (unsigned symbol = 0; symbol < NR_SLOT_SYMBOLS; symbol++)
            is_sent |= sample_power(from[symbol * air->subcarriers + k]) > 0;
        struct sample responses[NR_SLOT_SYMBOLS] = {0};
        for (const struct tap *tap = taps; is_sent && tap < taps + count; tap++) {
            double turns = 1e-6 * (tap->delay_us + air->delay_us) * air->spacing_hz * k;
            struct sample phase = sample_turned((float)(-2 * M_PI * (turns - rint(turns))));
            for (unsigned symbol = 0; symbol < NR_SLOT_SYMBOLS; symbol++)
                responses[symbol] = sample_accumulate(responses[symbol], tap->gains[symbol], phase);
        }
        for (size_t symbol = 0, at = k; is_sent && symbol < NR_SLOT_SYMBOLS;
             symbol++, at += air->subcarriers)
            to[at] = sample_accumulate(to[at], from[at], responses[symbol]);
    }
}

void fading_add(struct fading *air, const struct sample *layers, float amplitude,
                struct sample *antennas)
{
    size_t samples = (size_t)NR_SLOT_SYMBOLS * air->subcarriers;
    float power = amplitude * amplitude / (float)air->layers;
    for (unsigned antenna = 0; antenna < air->antennas; antenna++) {
        float phase = random_angle(air);
        for (unsigned layer = 0; layer < air->layers; layer++) {
            struct tap taps[TAPS] = {0};
            float column = 2 * (float)M_PI * (float)(antenna * layer) / (float)air->antennas;
            if (air->profile == FADING_NONE)
                add_ray(air, taps, sample_scaled(sample_turned(phase - column), sqrtf(power)), 0);
            else
                draw_taps(air, power, taps);
            add_link(air, taps, air->profile == FADING_NONE ? 1 : TAPS, layers + layer * samples,
                     antennas + antenna * samples);
        }
    }
}

void fading_add_noise(struct fading *air, float amplitude, struct sample *samples, size_t count)
{
    for (size_t n = 0; n < count; n++)
        samples[n] = sample_sum(samples[n], random_gain(air, amplitude * amplitude));
}
