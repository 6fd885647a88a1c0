/* A row goes in runs of cells. One that is all in the open, as most are, needs no division, and one
 * that is all outside needs nothing. */
#include "kernels/wave/rows.h"

#include <phyd/channel.h>
#include <stdbool.h>
#include <string.h>

#include "kernels/wave/cell.h"

#define LOWEST_BITS UINT64_C(0x0101010101010101)

enum {
    RUN_CELLS = 2 * sizeof(uint64_t)
};

struct row {
    const uint8_t *mask_above, *mask, *mask_below;
    const double *above, *now, *below;
    double loss;
};

/* The lowest bits of a run's mask bytes, with its two halves laid over each other. */
static uint64_t all_bits(const uint8_t *mask)
{
    uint64_t halves[2];
    memcpy(halves, mask, sizeof halves);
    return halves[0] & halves[1] & LOWEST_BITS;
}

static bool is_all_outside(const uint8_t *mask)
{
    uint64_t halves[2];
    memcpy(halves, mask, sizeof halves);
    return ((halves[0] | halves[1]) & LOWEST_BITS) == 0;
}

static bool is_all_open(const struct row *row, size_t at)
{
    return (all_bits(row->mask_above + at) & all_bits(row->mask_below + at) &
            all_bits(row->mask + at - 1) & all_bits(row->mask + at + 1)) == LOWEST_BITS;
}

static void update_open_run(const struct row *row, double *restrict other, size_t first)
{
#pragma GCC unroll 4
    for (size_t at = first; at < first + RUN_CELLS; at++)
        other[at] = wave_open_cell(
            wave_neighbours(row->above[at], row->below[at], row->now[at - 1], row->now[at + 1]),
            other[at]);
}

__attribute__((always_inline)) static inline double
any_cell(const struct row *row, size_t at, double earlier, bool has_left, bool has_right)
{
    int inside = (row->mask_above[at] & 1) + (row->mask_below[at] & 1) +
                 (has_left ? row->mask[at - 1] & 1 : 0) + (has_right ? row->mask[at + 1] & 1 : 0);
    double neighbours =
        wave_neighbours(row->above[at], row->below[at], has_left ? row->now[at - 1] : 0,
                        has_right ? row->now[at + 1] : 0);
    double next = wave_wall_cell(neighbours, row->now[at], earlier, 4 - inside, row->loss);
    return row->mask[at] & 1 ? next : 0;
}

__attribute__((always_inline)) static inline void
update_any_run(const struct row *row, double *restrict other, size_t first, size_t count)
{
    for (size_t at = first; at < first + count; at++)
        other[at] = any_cell(row, at, other[at], true, true);
}

static void update_row(const struct row *row, double *restrict other, size_t columns)
{
    size_t at = 1, last = columns - 1;
    other[0] = any_cell(row, 0, other[0], false, last > 0);
    if (last == 0)
        return;
    for (; at + RUN_CELLS <= last; at += RUN_CELLS) {
        if (is_all_open(row, at))
            update_open_run(row, other, at);
        else if (!is_all_outside(row->mask + at))
            update_any_run(row, other, at, RUN_CELLS);
    }
    update_any_run(row, other, at, last - at);
    other[last] = any_cell(row, last, other[last], true, false);
}

void ISA_SYMBOL(wave_rows)(const struct wave_grid *grid, const double *now, double *other,
                           uint32_t first, uint32_t end)
{
    /* The rows beyond the grid. They are never written, and not const only to stay out of the file.
     */
    static uint8_t no_mask[PHYD_MAX_WAVE_SIDE];
    static double no_field[PHYD_MAX_WAVE_SIDE];

    size_t columns = grid->columns;
    for (size_t index = first; index < end; index++) {
        struct row row = {
            .mask = grid->mask + index * columns, .now = now + index * columns, .loss = grid->loss};
        bool is_top = index == 0, is_bottom = index + 1 == grid->rows;
        row.mask_above = is_top ? no_mask : row.mask - columns;
        row.mask_below = is_bottom ? no_mask : row.mask + columns;
        row.above = is_top ? no_field : row.now - columns;
        row.below = is_bottom ? no_field : row.now + columns;
        update_row(&row, other + index * columns, columns);
    }
}
