#include "kernels/prach/transmit.h"

#include <string.h>
#include <sys/param.h>

size_t prach_samples(const struct phyd_prach *prach)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    return (size_t)prach->grid.antennas * format->symbols * format->length;
}

static struct sample turn_of(uint64_t numerator, unsigned length)
{
    return sample_turned(2 * (float)M_PI * (float)(numerator % length) / (float)length);
}

/* x_u(n) */
static struct sample chip_of(unsigned root, uint64_t n, unsigned length)
{
    return sample_conjugate(turn_of(root * (n * (n + 1) / 2), length));
}

/* The transform of a Zadoff-Chu sequence is its sum times its own conjugate, at n = q k. */
void prach_sequence(const struct phyd_prach *prach, unsigned index, struct sample *subcarriers)
{
    struct nr_preamble preambles[PHYD_PRACH_PREAMBLES];
    nr_prach_preambles(prach, preambles);
    struct nr_preamble preamble = preambles[index];
    unsigned length = nr_prach_formats[prach->format].length;
    struct sample sum = {0};
    for (unsigned n = 0; n < length; n++)
        sum = sample_sum(sum, chip_of(preamble.root, n, length));
    sum = sample_scaled(sum, 1 / sqrtf((float)length));
    for (uint64_t k = 0; k < length; k++) {
        struct sample chip = sample_conjugate(chip_of(preamble.root, preamble.inverse * k, length));
        subcarriers[k] =
            sample_product(sample_product(sum, chip), turn_of(preamble.shift * k, length));
    }
}

/* Adds what a symbol's transform makes of subcarriers that are `offset` too high. */
static void add_leaking(const struct sample *heard, int length, double offset, struct sample *sum)
{
    double leak = sin(M_PI * offset) / M_PI;
    bool is_whole = offset == rint(offset);
    for (int distance = 1 - length; distance < length; distance++) {
        float weight = is_whole ? (float)(distance == offset) : (float)(leak / (offset - distance));
        for (int k = MAX(distance, 0); weight != 0 && k < length + MIN(distance, 0); k++)
            sum[k] = sample_sum(sum[k], sample_scaled(heard[k - distance], weight));
    }
}

void prach_add_preamble(const struct phyd_prach *prach, unsigned index, float amplitude,
                        struct fading *air, struct sample *received)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    size_t length = format->length, samples = length * format->symbols;
    float offset = air->cfo_hz / (float)prach->scs_hz;
    /* The channel takes a whole slot. */
    struct sample sent[NR_SLOT_SYMBOLS * NR_PRACH_LONG] = {0},
                                         heard[NR_SLOT_SYMBOLS * NR_PRACH_LONG];
    prach_sequence(prach, index, sent);
    struct sample turn = sample_turned(2 * (float)M_PI * offset);
    for (size_t n = length; n < samples; n++)
        sent[n] = sample_product(sent[n - length], turn);

    struct fading link = *air;
    link.cfo_hz = 0;
    link.spacing_hz = (float)prach->scs_hz;
    link.layers = link.antennas = 1;
    link.subcarriers = length;
    for (unsigned antenna = 0; antenna < prach->grid.antennas; antenna++, received += samples) {
        memset(heard, 0, NR_SLOT_SYMBOLS * length * sizeof *heard);
        fading_add(&link, sent, amplitude, heard);
        for (size_t first = 0; first < samples; first += length)
            add_leaking(heard + first, (int)length, offset, received + first);
    }
    air->random = link.random;
}
