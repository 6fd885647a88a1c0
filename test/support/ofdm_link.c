#include "test/support/ofdm_link.h"

#include <complex.h>
#include <math.h>

#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

enum {
    SIZE = 256,
    PREFIX = 18,
    PERIOD = SIZE + PREFIX,
    SYMBOLS = 14,
    SUBCARRIERS = 16 * 12,
    JAM_DB = 30,
};

struct slot {
    struct ofdm_link *link;
    int width;
    double complex turns[SIZE];
    double complex sent[SYMBOLS][SUBCARRIERS], received[SYMBOLS][SUBCARRIERS];
    double complex samples[SYMBOLS * PERIOD];
};

static double uniform(struct ofdm_link *link)
{
    return ((double)(awgn_random(&link->random) >> 11) + 0.5) * 0x1p-53;
}

static double complex any_phase(struct ofdm_link *link)
{
    return cexp(2 * M_PI * I * uniform(link));
}

static bool is_dmrs(const struct ofdm_link *link, int symbol)
{
    return link->dmrs_symbols >> symbol & 1;
}

static double complex turn(const struct slot *slot, int subcarrier, int sample)
{
    return slot->turns[(unsigned)((subcarrier - slot->width / 2) * sample) % SIZE];
}

/* TS 38.211 5.1.3. A DM-RS is 3 dB stronger, since every second subcarrier beside it is empty. */
static void map(struct slot *slot, const uint8_t *bits)
{
    for (int symbol = 0, at = 0; symbol < (int)slot->link->symbols; symbol++) {
        bool dmrs = is_dmrs(slot->link, symbol);
        for (int k = 0; k < slot->width; k += 1 + dmrs, at += dmrs ? 0 : 2) {
            uint64_t pair =
                dmrs ? awgn_random(&slot->link->random) : (unsigned)bits[at / 8] >> (6 - at % 8);
            slot->sent[symbol][k] =
                ((pair & 2 ? -1 : 1) + (pair & 1 ? -I : I)) * (dmrs ? 1 : M_SQRT1_2);
        }
    }
}

static void modulate(struct slot *slot)
{
    for (int n = 0; n < (int)slot->link->symbols * PERIOD; n++)
        for (int k = 0; k < slot->width; k++)
            slot->samples[n] += slot->sent[n / PERIOD][k] * turn(slot, k, n % PERIOD - PREFIX);
}

static double limited(const struct ofdm_link *link, double value, double limit)
{
    return link->wraps ? remainder(value, 2 * limit) : fmax(fmin(value, limit), -limit);
}

static double complex sample_at(struct slot *slot, int n)
{
    struct ofdm_link *link = slot->link;
    double rate_hz = 1e3 * link->spacing_khz * SIZE;
    long from = n - lround(link->late_us * 1e-6 * rate_hz);
    double complex sample = from >= 0 && from < SYMBOLS * PERIOD ? slot->samples[from] : 0;
    double noise_db = link->jammed_symbols >> n / PERIOD & 1 ? JAM_DB : -link->esn0_db;
    sample *= cexp(2 * M_PI * I * link->offset_hz * n / rate_hz);
    sample += sqrt(-SIZE * pow(10, noise_db / 10) * log(uniform(link))) * any_phase(link);
    return sample;
}

static void demodulate(struct slot *slot)
{
    struct ofdm_link *link = slot->link;
    double complex phase = any_phase(link);
    double limit = sqrt(slot->width / 2.0) * pow(10, link->headroom_db / 20);
    for (int symbol = 0; symbol < (int)link->symbols; symbol++) {
        for (int n = 0; n < SIZE; n++) {
            double complex sample = phase * sample_at(slot, symbol * PERIOD + PREFIX + n);
            if (link->headroom_db != 0)
                sample =
                    limited(link, creal(sample), limit) + I * limited(link, cimag(sample), limit);
            for (int k = 0; k < slot->width; k++)
                slot->received[symbol][k] += sample * conj(turn(slot, k, n));
        }
    }
}

static double complex estimate_from(const struct slot *slot, int symbol, int k)
{
    const struct ofdm_link *link = slot->link;
    int reach = link->estimator == OFDM_SLIDES ? (int)link->window : 1;
    int from = link->estimator == OFDM_AVERAGES_PRB ? k - k % 12 : k - reach;
    int to = link->estimator == OFDM_AVERAGES_PRB ? from + 11 : k + reach;
    double complex sum = 0;
    int count = 0;
    for (int pilot = from < 0 ? 0 : from + from % 2; pilot <= to && pilot < slot->width;
         pilot += 2) {
        sum += slot->received[symbol][pilot] / slot->sent[symbol][pilot];
        count++;
    }
    return sum / count;
}

static double complex estimate(const struct slot *slot, int symbol, int k)
{
    double complex sum = 0;
    int nearest = 2 * SYMBOLS;
    for (int dmrs = 0; dmrs < SYMBOLS; dmrs++) {
        if (!is_dmrs(slot->link, dmrs))
            continue;
        sum += estimate_from(slot, dmrs, k);
        nearest = abs(dmrs - symbol) < abs(nearest - symbol) ? dmrs : nearest;
    }
    return slot->link->averages_dmrs ? sum : estimate_from(slot, nearest, k);
}

static void demap(const struct slot *slot, int16_t *llrs)
{
    double complex points[SYMBOLS * SUBCARRIERS];
    double energy = 0;
    size_t count = 0;
    for (int symbol = 0; symbol < (int)slot->link->symbols; symbol++) {
        for (int k = 0; k < slot->width && !is_dmrs(slot->link, symbol); k++) {
            points[count] = slot->received[symbol][k] * conj(estimate(slot, symbol, k));
            energy += pow(cabs(points[count++]), 2);
        }
    }
    double scale = slot->link->magnitude / sqrt(energy / (2.0 * (double)count));
    for (size_t i = 0; i < count; i++) {
        llrs[2 * i] = (int16_t)lrint(scale * creal(points[i]));
        llrs[2 * i + 1] = (int16_t)lrint(scale * cimag(points[i]));
    }
}

void ofdm_link_send(struct ofdm_link *link, const uint8_t *bits, int16_t *llrs)
{
    struct slot *slot = zeroed(sizeof *slot);
    slot->link = link;
    slot->width = 12 * (int)link->prbs;
    for (int n = 0; n < SIZE; n++)
        slot->turns[n] = cexp(2 * M_PI * I * n / SIZE);
    map(slot, bits);
    modulate(slot);
    demodulate(slot);
    demap(slot, llrs);
    free(slot);
}
