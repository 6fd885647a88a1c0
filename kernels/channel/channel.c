#include "kernels/channel/channel.h"

#include <math.h>

enum {
    MAX_QM = 10
};

/* SplitMix64. */
uint64_t channel_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

void channel_random_bytes(uint64_t *state, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)channel_random(state);
}

/* Two independent values of unit variance, by Box and Muller. */
static void gaussian_pair(uint64_t *state, float pair[2])
{
    uint64_t random = channel_random(state);
    float radius = sqrtf(-2.0F * logf(((float)(random >> 24) + 1.0F) * 0x1p-40F));
    float angle = (float)(random & 0xffffff) * 0x1p-24F * 2.0F * (float)M_PI;
    pair[0] = radius * cosf(angle);
    pair[1] = radius * sinf(angle);
}

/* The odd amplitude that `label` has on one axis. The first bit sent is the label's lowest. */
static float amplitude_of(unsigned label, unsigned axis_bits)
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

static struct modem modem_of(const struct channel *channel)
{
    struct modem modem = {.axes = channel->qm == 1 ? 1 : 2};
    modem.axis_bits = channel->qm / modem.axes;
    double symbol_energy = modem.axes * ((1 << 2 * modem.axis_bits) - 1) / 3.0;
    double n0 = symbol_energy / pow(10.0, channel->esn0_db / 10.0);
    modem.noise = (float)sqrt(n0 / 2.0);
    modem.llr_unit = (float)(channel->scale / n0);
    for (unsigned label = 0; label < 1U << modem.axis_bits; label++)
        modem.amplitudes[label] = amplitude_of(label, modem.axis_bits);
    return modem;
}

static float demap(const struct modem *modem, float received, unsigned bit)
{
    float nearest[2] = {INFINITY, INFINITY};
    for (unsigned label = 0; label < 1U << modem->axis_bits; label++) {
        float distance = received - modem->amplitudes[label];
        float *best = &nearest[label >> bit & 1];
        *best = distance * distance < *best ? distance * distance : *best;
    }
    return (nearest[1] - nearest[0]) * modem->llr_unit;
}

static void send_symbol(struct channel *channel, const struct modem *modem, const uint8_t *bits,
                        size_t first, float llrs[MAX_QM])
{
    float noise[2];
    gaussian_pair(&channel->random, noise);
    for (unsigned axis = 0; axis < modem->axes; axis++) {
        unsigned label = 0;
        for (unsigned bit = 0; bit < modem->axis_bits; bit++) {
            size_t at = first + axis + (size_t)bit * modem->axes;
            label |= (bits[at / 8] >> (7 - at % 8) & 1U) << bit;
        }
        float received = modem->amplitudes[label] + modem->noise * noise[axis];
        for (unsigned bit = 0; bit < modem->axis_bits; bit++)
            llrs[axis + bit * modem->axes] = demap(modem, received, bit);
    }
}

static void send(struct channel *channel, const uint8_t *bits, size_t count, void *llrs, long limit)
{
    struct modem modem = modem_of(channel);
    for (size_t first = 0; first < count; first += channel->qm) {
        float symbol[MAX_QM] = {0};
        send_symbol(channel, &modem, bits, first, symbol);
        for (unsigned bit = 0; bit < channel->qm; bit++) {
            long llr = lrintf(symbol[bit]);
            llr = llr > limit ? limit : llr;
            llr = llr < -limit ? -limit : llr;
            if (limit == INT8_MAX)
                ((int8_t *)llrs)[first + bit] = (int8_t)llr;
            else
                ((int16_t *)llrs)[first + bit] = (int16_t)llr;
        }
    }
}

void channel_send_i16(struct channel *channel, const uint8_t *bits, size_t count, int16_t *llrs)
{
    send(channel, bits, count, llrs, INT16_MAX);
}

void channel_send_i8(struct channel *channel, const uint8_t *bits, size_t count, int8_t *llrs)
{
    send(channel, bits, count, llrs, INT8_MAX);
}
