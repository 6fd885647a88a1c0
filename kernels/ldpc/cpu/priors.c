#include "kernels/ldpc/cpu/priors.h"

#include <stdlib.h>

#include "kernels/ldpc/arithmetic_deep.h"

/* ldpc_level() from the bits of a float. Zero has no bits set, so it adds nothing to a sum. */
enum {
    LEVEL_SHIFT = 19,
    LEVEL_BIAS = 16 * 127,
};

static vector_i32 biased_levels(vector_i32 magnitudes)
{
    return (vector_i32) __builtin_convertvector(magnitudes, vector_f32) >> LEVEL_SHIFT;
}

/* Returns 0 if every soft bit is. */
static unsigned choose_multiplier(const int16_t *soft, unsigned count, unsigned data_bits)
{
    vector_i32 levels = {0};
    vector_i16 heard = {0};
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector_i16 magnitudes = vector_abs(vector_load(soft + i));
        vector_i32 pairs = (vector_i32)magnitudes;
        levels += biased_levels(pairs & 0xffff) + biased_levels(pairs >> 16);
        heard -= magnitudes > 0;
    }

    uint32_t level_sum = 0;
    unsigned heard_count = 0;
    for (unsigned i = 0; i < VECTOR_LANES / 2; i++) {
        level_sum += (uint32_t)levels[i];
        heard_count += (unsigned)(heard[2 * i] + heard[2 * i + 1]);
    }
    if (heard_count == 0)
        return 0;
    return ldpc_multiplier(level_sum - LEVEL_BIAS * heard_count, heard_count, data_bits);
}

/* ldpc_prior() in 16 bits. vector_scale() has more fraction bits than the multiplier: the
 * multiplier takes as many of them as it can hold, and the magnitude the rest. It then has room,
 * being cut down to what reaches the limit. */
static void scale(int16_t *soft, unsigned count, unsigned multiplier)
{
    unsigned limiting = divide_up(LDPC_LIMIT << LDPC_MULTIPLIER_SHIFT, multiplier);
    int shift = VECTOR_FRACTION_BITS - LDPC_MULTIPLIER_SHIFT;
    for (; shift > 0 && 2 * multiplier <= INT16_MAX; shift--)
        multiplier *= 2;

    vector_i16 largest = vector_of((int16_t)min_unsigned(limiting, INT16_MAX));
    vector_i16 factor = vector_of((int16_t)multiplier);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector_i16 values = vector_load(soft + i);
        vector_i16 magnitudes = vector_min(vector_abs(values), largest) << shift;
        magnitudes = vector_min(vector_scale(magnitudes, factor), vector_of(LDPC_LIMIT));
        vector_store(soft + i, vector_flip(magnitudes, values));
    }
}

static bool scale_fast(int16_t *soft, unsigned count, unsigned data_bits)
{
    unsigned multiplier = choose_multiplier(soft, count, data_bits);
    if (multiplier)
        scale(soft, count, multiplier);
    return multiplier;
}

/* Scalar, as it is little beside the iterations that follow. */
static bool scale_deep(int16_t *soft, unsigned count, unsigned data_bits)
{
    uint32_t histogram[LDPC_DEEP_BINS] = {0};
    unsigned heard = 0;
    for (size_t i = 0; i < count; i++) {
        if (soft[i]) {
            histogram[ldpc_level((unsigned)abs(soft[i])) >> LDPC_DEEP_BIN_SHIFT]++;
            heard++;
        }
    }
    if (heard == 0)
        return false;

    unsigned chosen = ldpc_deep_scale(histogram, heard, data_bits);
    for (size_t i = 0; i < count; i++)
        soft[i] = (int16_t)ldpc_deep_prior(soft[i], chosen);
    return true;
}

bool priors_from_soft(int16_t values[PRIORS_ROOM], const struct ldpc_block *block,
                      unsigned soft_count)
{
    const struct nr_code *code = &block->code;
    unsigned punctured = NR_PUNCTURED_COLUMNS * code->lifting;
    unsigned end = nr_block_bits(code) + nr_rows_reached(code, soft_count) * code->lifting;
    int16_t *soft = values + punctured;
    memset(values, 0, punctured * sizeof *values);
    memset(soft + soft_count, 0, (end + VECTOR_LANES - punctured - soft_count) * sizeof *values);

    bool heard = block->flags & LDPC_DEEP ? scale_deep(soft, soft_count, nr_data_bits(code))
                                          : scale_fast(soft, soft_count, nr_data_bits(code));
    if (!heard)
        return false;
    for (size_t bit = nr_data_bits(code), last = nr_block_bits(code); bit < last; bit++)
        values[bit] = LDPC_CERTAIN;
    return true;
}
