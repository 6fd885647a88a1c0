#include "kernels/ldpc/cpu/output.h"

void output_open(struct output *output, uint8_t *bytes, uint32_t first_bit, bool lsb_first)
{
    output->bytes = bytes;
    output->first_bit = first_bit;
    output->next_bit = first_bit;
    output->first_byte = 0;
    output->open_byte = 0;
    output->lsb_first = lsb_first;
}

void output_add(struct output *output, const uint8_t *bits, unsigned count)
{
    uint8_t *staged = output->staged;
    unsigned at = output->next_bit / 8;
    unsigned held = output->next_bit % 8;
    unsigned whole = (held + count) / 8;

    staged[0] = output->open_byte;
    bits_append(staged, held, bits, 0, count);
    output->next_bit += count;
    output->open_byte = staged[whole] & ((1U << output->next_bit % 8) - 1);
    if (whole == 0)
        return;

    if (!output->lsb_first)
        bits_reverse_bytes(staged, staged, whole);
    unsigned shared = at * 8 < output->first_bit;
    if (shared)
        output->first_byte = staged[0];
    memcpy(output->bytes + at + shared, staged + shared, whole - shared);
}

void output_close(const struct output *output, uint8_t edges[2])
{
    vector_u64 last = {output->open_byte};
    if (!output->lsb_first)
        last = vector_reverse_byte_bits(last);
    edges[0] = output->first_byte;
    edges[1] = (uint8_t)last[0];
    if (output->first_bit / 8 == (output->next_bit - 1) / 8)
        edges[0] = edges[1] = edges[0] | edges[1];
}
