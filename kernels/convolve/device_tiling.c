#include "kernels/convolve/device_tiling.h"

#include <math.h>

#include "kernels/convolve/tiling.h"

enum {
    SINGLE_FFT_STEP_NS = 4000,
    DOUBLE_FFT_STEP_NS = 12000,
    DIRECT_STEP_NS = 2000,
    DIRECT_NUMBERS_PER_NS = 25, /* shared memory's pace */
};

/* Rounding noise would make sums of integers inexact, and break ties. */
static enum device_method transform_for(const struct convolve_layout *layout)
{
    if (convolve_is_single(layout))
        return DEVICE_SINGLE_FFT;
    bool has_integer_sums =
        element_is_integer(layout->signal.type) && element_is_integer(layout->filter.type);
    return has_integer_sums || element_is_integer(layout->output.type) ? DEVICE_DIRECT
                                                                       : DEVICE_DOUBLE_FFT;
}

static void halve_longest_axis(struct extent *extent)
{
    uint32_t *longest = extent->of;
    for (unsigned axis = 1; axis < CONVOLVE_AXES; axis++)
        if (extent->of[axis] > *longest)
            longest = &extent->of[axis];
    *longest = divide_up(*longest, 2);
}

static void estimate(const struct convolve_layout *layout, struct device_tiling *tiling)
{
    const uint32_t fft_numbers = 2 << DEVICE_FFT_WINDOW_LOG2;
    if (tiling->method == DEVICE_SINGLE_FFT) {
        tiling->step_ns = SINGLE_FFT_STEP_NS;
        tiling->sums_bytes = fft_numbers * sizeof(float);
    } else if (tiling->method == DEVICE_DOUBLE_FFT) {
        tiling->step_ns = DOUBLE_FFT_STEP_NS;
        tiling->sums_bytes = fft_numbers * sizeof(double);
    } else {
        uint32_t numbers = max_unsigned(device_tile_span(tiling), DEVICE_DIRECT_TAPS) *
                           element_numbers(layout->signal.type);
        tiling->step_ns =
            DIRECT_STEP_NS + extent_volume(tiling->piece) * numbers / DIRECT_NUMBERS_PER_NS;
        tiling->sums_bytes = (2 << DEVICE_DIRECT_WINDOW_LOG2) * sizeof(double);
    }
}

static struct device_tiling fit(const struct convolve_layout *layout, enum device_method method,
                                struct extent window_log2)
{
    const uint32_t *taps = layout->filter.item.of, *outputs = layout->output.item.of;
    struct device_tiling tiling = {.method = method, .window_log2 = window_log2};
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        tiling.piece.of[axis] =
            tiling_piece_length(1U << window_log2.of[axis], taps[axis], outputs[axis]);
    /* A complex signal takes twice as long for each tap. */
    uint32_t most_taps = DEVICE_DIRECT_TAPS / element_numbers(layout->signal.type);
    while (method == DEVICE_DIRECT && extent_volume(tiling.piece) > most_taps)
        halve_longest_axis(&tiling.piece);

    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t overlap = tiling.piece.of[axis] - 1;
        tiling.tile.of[axis] = min_unsigned((1U << window_log2.of[axis]) - overlap, outputs[axis]);
        tiling.tiles.of[axis] = divide_up(outputs[axis], tiling.tile.of[axis]);
        tiling.pieces.of[axis] = divide_up(taps[axis], tiling.piece.of[axis]);
    }
    estimate(layout, &tiling);
    return tiling;
}

/* For one item. Finishing a tile counts as half a step. */
static double time_ns(const struct device_tiling *tiling)
{
    return extent_volume(tiling->tiles) * (extent_volume(tiling->pieces) + 0.5) * tiling->step_ns;
}

/* An axis that is not used needs no more than one place in the window. */
static uint32_t most_log2(const struct convolve_layout *layout, unsigned axis, uint32_t left)
{
    return layout->output.item.of[axis] > 1 || layout->filter.item.of[axis] > 1 ? left : 0;
}

static struct device_tiling quickest(const struct convolve_layout *layout,
                                     enum device_method method)
{
    uint32_t all = method == DEVICE_DIRECT ? DEVICE_DIRECT_WINDOW_LOG2 : DEVICE_FFT_WINDOW_LOG2;
    struct device_tiling best = {0};
    double best_ns = INFINITY;
    for (uint32_t planes = 0; planes <= most_log2(layout, 0, all); planes++) {
        for (uint32_t rows = 0; rows <= most_log2(layout, 1, all - planes); rows++) {
            struct device_tiling tiling =
                fit(layout, method, (struct extent){{planes, rows, all - planes - rows}});
            if (time_ns(&tiling) < best_ns) {
                best = tiling;
                best_ns = time_ns(&tiling);
            }
        }
    }
    return best;
}

struct device_tiling device_tiling_choose(const struct convolve_layout *layout)
{
    struct device_tiling direct = quickest(layout, DEVICE_DIRECT);
    enum device_method method = transform_for(layout);
    struct device_tiling other = method == DEVICE_DIRECT ? direct : quickest(layout, method);
    return time_ns(&other) < time_ns(&direct) ? other : direct;
}
