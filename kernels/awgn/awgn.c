#include "kernels/awgn/awgn.h"

#include <math.h>

#include "kernels/ldpc/model_bits.h"

enum {
    MAX_QM = 10,
    SAMPLE_SYMBOLS = 1 << 16, /* for a mean magnitude, which they give to within about 1% */
};

/* SplitMix64. */
uint64_t awgn_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

void awgn_random_bytes(uint64_t *state, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)awgn_random(state);
}

/* Exponential with a mean of one, from the top 40 bits. */
static float exponential(uint64_t random)
{
    return -logf(((float)(random >> 24) + 1.0F) * 0x1p-40F);
}

/* By Box and Muller. */
void awgn_gaussian_pair(uint64_t *state, float pair[2])
{
    uint64_t random = awgn_random(state);
    float radius = sqrtf(2.0F * exponential(random));
    float angle = (float)(random & 0xffffff) * 0x1p-24F * 2.0F * (float)M_PI;
    pair[0] = radius * cosf(angle);
    pair[1] = radius * sinf(angle);
}

float awgn_amplitude(unsigned label, unsigned axis_bits)
{
    int amplitude = 0;
    for (unsigned bit = axis_bits; bit-- > 0;) {
        amplitude = (1 << (axis_bits - 1 - bit)) - amplitude;
        if (label >> bit & 1)
            amplitude = -amplitude;
    }
    return (float)amplitude;
}

struct modem {
    unsigned axes, axis_bits;
    float noise;    /* standard deviation on one axis */
    float llr_unit; /* from a difference of squared distances to the caller's scale */
    float amplitudes[1 << MAX_QM / 2];
};

/* A receiver that divides by a known gain sees the same symbols in more or less noise. */
static void set_power_gain(struct modem *modem, const struct awgn *air, double gain)
{
    double symbol_energy = modem->axes * ((1 << 2 * modem->axis_bits) - 1) / 3.0;
    double n0 = symbol_energy / pow(10.0, air->esn0_db / 10.0) / gain;
    modem->noise = (float)sqrt(n0 / 2.0);
    modem->llr_unit = (float)(air->scale / n0);
}

/* The floor keeps the noise finite. */
static void fade(struct modem *modem, struct awgn *air)
{
    set_power_gain(modem, air, fmax(exponential(awgn_random(&air->random)), 1e-9));
}

static struct modem modem_of(const struct awgn *air)
{
    struct modem modem = {.axes = air->qm == 1 ? 1 : 2};
    modem.axis_bits = air->qm / modem.axes;
    set_power_gain(&modem, air, 1);
    for (unsigned label = 0; label < 1U << modem.axis_bits && !air->silent; label++)
        modem.amplitudes[label] = awgn_amplitude(label, modem.axis_bits);
    return modem;
}

/* The first bit is the sign, so the nearest amplitude with its other value is the one just past
 * zero. Folding the axis at zero then makes the next bit the sign of an axis half as long. */
static void demap_axis(const struct modem *modem, float received, float *llrs)
{
    for (unsigned bit = 0; bit < modem->axis_bits; bit++) {
        float largest = (float)((1 << (modem->axis_bits - bit)) - 1);
        float size = fabsf(received);
        float nearest = (float)((int)(size < largest ? size : largest) | 1);
        float squares = (nearest + 1) * (2 * size + 1 - nearest);
        llrs[bit * modem->axes] = copysignf(squares, received) * modem->llr_unit;
        received = (largest + 1) / 2 - size;
    }
}

static void send_symbol(struct awgn *air, const struct modem *modem, const uint8_t *bits,
                        size_t first, float llrs[MAX_QM])
{
    float noise[2];
    awgn_gaussian_pair(&air->random, noise);
    for (unsigned axis = 0; axis < modem->axes; axis++) {
        unsigned label = 0;
        for (unsigned bit = 0; bit < modem->axis_bits; bit++)
            label |= (unsigned)model_bit_at(bits, (uint32_t)first + axis + bit * modem->axes)
                     << bit;
        demap_axis(modem, modem->amplitudes[label] + modem->noise * noise[axis], llrs + axis);
    }
}

static int saturate(float llr, int limit)
{
    float size = fabsf(llr) < (float)limit ? fabsf(llr) : (float)limit;
    return (int)copysignf(size + 0.5F, llr);
}

static void store(void *llrs, int limit, size_t at, int llr)
{
    if (limit == INT8_MAX)
        ((int8_t *)llrs)[at] = (int8_t)llr;
    else
        ((int16_t *)llrs)[at] = (int16_t)llr;
}

/* Selection sampling: each LLR in turn is taken with the chance that those left to take give it. */
static void spoil(struct awgn *air, const uint8_t *bits, size_t count, void *llrs, int limit)
{
    for (size_t at = 0, left = air->wrong_llrs; at < count && left > 0; at++) {
        if (awgn_random(&air->random) % (count - at) < left) {
            store(llrs, limit, at, model_bit_at(bits, (uint32_t)at) ? limit : -limit);
            left--;
        }
    }
}

static void send(struct awgn *air, const uint8_t *bits, size_t count, void *llrs, int limit)
{
    struct modem modem = modem_of(air);
    size_t next_fade = air->fade_symbols ? 0 : SIZE_MAX;
    float symbol[MAX_QM] = {0};
    for (size_t first = 0; first < count; first += air->qm) {
        if (first == next_fade) {
            fade(&modem, air);
            next_fade += (size_t)air->fade_symbols * air->qm;
        }
        send_symbol(air, &modem, bits, first, symbol);
        for (unsigned bit = 0; bit < air->qm; bit++)
            store(llrs, limit, first + bit, saturate(symbol[bit], limit));
    }
    spoil(air, bits, count, llrs, limit);
}

void awgn_send_i16(struct awgn *air, const uint8_t *bits, size_t count, int16_t *llrs)
{
    send(air, bits, count, llrs, INT16_MAX);
}

void awgn_send_i8(struct awgn *air, const uint8_t *bits, size_t count, int8_t *llrs)
{
    send(air, bits, count, llrs, INT8_MAX);
}

void awgn_set_magnitude(struct awgn *air, double magnitude)
{
    struct awgn sample = *air;
    sample.random = 0;
    sample.scale = 1;
    struct modem modem = modem_of(&sample);
    double sum = 0;
    for (unsigned i = 0; i < SAMPLE_SYMBOLS; i++) {
        uint8_t bits[(MAX_QM + 7) / 8];
        float symbol[MAX_QM] = {0};
        awgn_random_bytes(&sample.random, bits, sizeof bits);
        if (sample.fade_symbols)
            fade(&modem, &sample);
        send_symbol(&sample, &modem, bits, 0, symbol);
        for (unsigned bit = 0; bit < sample.qm; bit++)
            sum += fabsf(symbol[bit]);
    }
    air->scale = magnitude * SAMPLE_SYMBOLS * sample.qm / sum;
}
