#include "proto/nr/code.h"

const uint16_t nr_liftings[NR_LIFTINGS] = {
    2,  3,   4,   5,   6,   7,   8,   9,   10,  11,  12,  13,  14,  15,  16,  18,  20,
    22, 24,  26,  28,  30,  32,  36,  40,  44,  48,  52,  56,  60,  64,  72,  80,  88,
    96, 104, 112, 120, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384};

int nr_lifting_set(unsigned lifting)
{
    if (lifting < 2 || lifting > NR_MAX_LIFTING)
        return -1;
    /* Set i holds (2 i + 1) times a power of two. */
    unsigned odd_part = lifting >> __builtin_ctz(lifting);
    return odd_part / 2 < NR_LIFTING_SETS ? (int)(odd_part / 2) : -1;
}

uint32_t nr_rv_start(const struct nr_code *code, unsigned rv)
{
    static const uint32_t columns[2][4] = {{0, 17, 33, 56}, {0, 13, 25, 43}};
    uint32_t column =
        columns[code->base_graph - 1][rv] * code->buffer_bits / nr_full_buffer_bits(code);
    return column * code->lifting;
}

struct nr_selection nr_select(const struct nr_code *code, unsigned rv)
{
    unsigned punctured = NR_PUNCTURED_COLUMNS * code->lifting;
    unsigned filler_start = min_unsigned(nr_data_bits(code) - punctured, code->buffer_bits);
    unsigned filler_end = min_unsigned(nr_block_bits(code) - punctured, code->buffer_bits);
    unsigned filler_count = filler_end - filler_start;
    unsigned slots = code->buffer_bits - filler_count;

    /* A start inside the filler moves to its end, which may be the end of the buffer. */
    unsigned first = nr_rv_start(code, rv);
    if (first >= filler_start)
        first = max_unsigned(first, filler_end) - filler_count;

    return (struct nr_selection){.filler_start = (uint16_t)filler_start,
                                 .filler_count = (uint16_t)filler_count,
                                 .slots = (uint16_t)slots,
                                 .first_slot = (uint16_t)(first < slots ? first : 0)};
}
