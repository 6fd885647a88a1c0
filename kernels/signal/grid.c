/* A receiver's input, in each of the formats that gNBs hold it in. */
#include "kernels/signal/grid.h"

#include "kernels/signal/planes.h"

static void read_bfloat16(struct planes to, const uint32_t *pairs, size_t count)
{
    for (size_t n = 0; n < count; n++) {
        uint32_t i = pairs[n] << 16, q = pairs[n] & 0xffff0000;
        memcpy(to.i + n, &i, sizeof i);
        memcpy(to.q + n, &q, sizeof q);
    }
}

static void read_blocks(struct planes to, const uint8_t *symbol, size_t first, size_t count)
{
    for (size_t done = 0, taken; done < count; done += taken) {
        const uint8_t *prb = symbol + (first + done) / NR_PRB_SUBCARRIERS * BFP9_PRB_BYTES;
        float i[NR_PRB_SUBCARRIERS], q[NR_PRB_SUBCARRIERS];
#pragma GCC unroll 12
        for (unsigned k = 0; k < NR_PRB_SUBCARRIERS; k++) {
            i[k] = bfp_value(prb, 2 * k);
            q[k] = bfp_value(prb, 2 * k + 1);
        }
        size_t skipped = (first + done) % NR_PRB_SUBCARRIERS;
        taken = min_unsigned(NR_PRB_SUBCARRIERS - skipped, count - done);
        if (taken == NR_PRB_SUBCARRIERS)
            planes_copy(planes_from(to, done), (struct planes){i, q}, NR_PRB_SUBCARRIERS);
        else
            planes_copy(planes_from(to, done), (struct planes){i + skipped, q + skipped}, taken);
    }
}

static void read_run(struct planes to, const uint8_t *symbol, unsigned format, size_t first,
                     size_t count)
{
    if (format == PHYD_CBF16)
        read_bfloat16(to, (const uint32_t *)symbol + first, count);
    else if (format == PHYD_BFP9)
        read_blocks(to, symbol, first, count);
    else
        planes_read(to, symbol, format, first, count);
}

void planes_read_grid(struct planes to, const uint8_t *samples, const struct grid_layout *grid,
                      unsigned antenna, unsigned symbol, unsigned first, unsigned count)
{
    samples += (size_t)antenna * grid->antenna_stride + (size_t)symbol * grid->symbol_stride;
    first = grid_bin(grid, first);
    unsigned before_wrap = min_unsigned(count, grid->bins - first);
    read_run(to, samples, grid->format, first, before_wrap);
    if (before_wrap < count)
        read_run(planes_from(to, before_wrap), samples, grid->format, 0, count - before_wrap);
    if (count % VECTOR_SAMPLES)
        planes_store(to, count, (struct vector_sample){0});
    bool is_float = grid->format == PHYD_CF32 || grid->format == PHYD_CBF16;
    for (size_t k = 0; is_float && k < count; k += VECTOR_SAMPLES)
        planes_store(to, k, vector_within(planes_load(to, k), LARGEST_SAMPLE));
}
