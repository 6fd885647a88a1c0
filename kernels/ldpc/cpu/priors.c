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

static struct ldpc_strength strength_of(const int16_t *soft, unsigned count)
{
    vector_i32 levels = {0};
    vector_i32 sums = {0};
    vector_i16 heard = {0};
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector_i16 magnitudes = vector_abs(vector_load(soft + i));
        vector_i32 even = (vector_i32)magnitudes & 0xffff, odd = (vector_i32)magnitudes >> 16;
        levels += biased_levels(even) + biased_levels(odd);
        sums += even + odd;
        heard -= magnitudes > 0;
    }

    struct ldpc_strength strength = {0};
    for (unsigned i = 0; i < VECTOR_LANES / 2; i++) {
        strength.count += (unsigned)(heard[2 * i] + heard[2 * i + 1]);
        strength.level_sum += (uint32_t)levels[i];
        strength.magnitude_sum += (uint32_t)sums[i];
    }
    strength.level_sum -= LEVEL_BIAS * strength.count;
    return strength;
}

/* ldpc_prior() in 16 bits. A product's high half must keep a bit to round with, so small magnitudes
 * are first raised. They have room, being cut down to what reaches the limit. */
static void apply_scale(int16_t *soft, unsigned count, struct ldpc_scale scale)
{
    int product_shift = (int)max_unsigned(scale.shift, 17);
    int raise = product_shift - scale.shift;
    int lower = product_shift - 16;

    vector_i16 largest = vector_of((int16_t)min_unsigned(ldpc_limiting(scale), INT16_MAX));
    vector_i16 multiplier = vector_of((int16_t)scale.multiplier);
    vector_i16 half = vector_of((int16_t)(1 << lower >> 1));
    vector_i16 ordinary = vector_of((int16_t)scale.ordinary);
    vector_i16 distrust = vector_of((int16_t)(scale.limit - ldpc_outlier_limit(scale)));
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector_i16 values = vector_load(soft + i);
        vector_i16 limits = vector_of(scale.limit) - ((vector_abs(values) > ordinary) & distrust);
        vector_i16 magnitudes = vector_min(vector_abs(values), largest) << raise;
        magnitudes = (vector_high_product(magnitudes, multiplier) + half) >> lower;
        vector_store(soft + i, vector_flip(vector_min(magnitudes, limits), values));
    }
}

static unsigned count_from(const int16_t *soft, unsigned count, unsigned magnitude)
{
    unsigned found = 0;
    for (size_t i = 0; i < count; i++)
        found += (unsigned)abs(soft[i]) >= magnitude;
    return found;
}

static bool scale_fast(int16_t *soft, unsigned count, unsigned data_bits)
{
    struct ldpc_scale scale = ldpc_fast_scale(strength_of(soft, count), data_bits);
    while (scale.is_uneven &&
           ldpc_limits_too_many(count_from(soft, count, ldpc_limiting(scale)), data_bits))
        scale.shift++;
    if (scale.multiplier)
        apply_scale(soft, count, scale);
    return scale.multiplier;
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

    struct ldpc_scale scale = ldpc_deep_scale(histogram, heard, data_bits);
    for (size_t i = 0; i < count; i++)
        soft[i] = (int16_t)ldpc_prior(soft[i], scale);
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
