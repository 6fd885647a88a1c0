#include "client/offload/cell.h"

#include <string.h>

#include "proto/grid_layout.h"

enum {
    SUBFRAME_TRANSFORMS = 15 /* of the 15 kHz numerology, had they no prefixes */
};

struct phyd_job cell_ofdm_job(const struct cell *cell, enum phyd_kind kind, unsigned slot,
                              unsigned antennas)
{
    return (struct phyd_job){.kind = kind,
                             .ofdm = {.antennas = (uint8_t)min_unsigned(antennas, UINT8_MAX),
                                      .subcarriers = cell->prbs * NR_PRB_SUBCARRIERS,
                                      .symbols = NR_SLOT_SYMBOLS,
                                      .points = cell->points,
                                      .numerology = cell->numerology,
                                      .slot = (uint8_t)slot}};
}

static unsigned subframe_samples(const struct cell *cell)
{
    return (unsigned)SUBFRAME_TRANSFORMS * cell->points << cell->numerology;
}

struct cell_run cell_slot(const struct cell *cell, const struct cell_samples *samples,
                          unsigned slot)
{
    struct phyd_job job = cell_ofdm_job(cell, PHYD_OFDM_DEMODULATE, slot, 1);
    struct signal_layout layout;
    if (signal_layout_of(&job, &layout))
        return (struct cell_run){0};
    unsigned place = (slot >> cell->numerology) * subframe_samples(cell) + layout.subframe_sample;
    return (struct cell_run){(int)place - samples->advance, layout.input_samples};
}

void cell_read_samples(const struct cell *cell, const struct cell_samples *samples,
                       struct cell_run run, uint8_t *to, size_t stride, copy_function *copy)
{
    unsigned frame = NR_FRAME_SUBFRAMES * subframe_samples(cell);
    size_t first = (unsigned)(run.first + (int)frame) % frame;
    size_t unwrapped = min_unsigned(run.count, frame - (unsigned)first);
    for (unsigned antenna = 0; antenna < samples->count; antenna++) {
        const uint8_t *ring = samples->antennas[antenna];
        uint8_t *row = to + antenna * stride * CELL_SAMPLE_BYTES;
        copy(row, ring + first * CELL_SAMPLE_BYTES, unwrapped * CELL_SAMPLE_BYTES);
        copy(row + unwrapped * CELL_SAMPLE_BYTES, ring,
             (run.count - unwrapped) * CELL_SAMPLE_BYTES);
    }
}

void cell_write_samples(const struct cell_samples *samples, struct cell_run run,
                        const uint8_t *from)
{
    size_t bytes = (size_t)run.count * CELL_SAMPLE_BYTES;
    for (unsigned antenna = 0; antenna < samples->count; antenna++)
        memcpy((uint8_t *)samples->antennas[antenna] + (size_t)run.first * CELL_SAMPLE_BYTES,
               from + antenna * bytes, bytes);
}

static size_t half_bytes(const struct cell *cell)
{
    return (size_t)cell->prbs * NR_PRB_SUBCARRIERS / 2 * CELL_SAMPLE_BYTES;
}

size_t cell_grid_bytes(unsigned prbs, unsigned antennas)
{
    return (size_t)antennas * NR_SLOT_SYMBOLS * prbs * NR_PRB_SUBCARRIERS * CELL_SAMPLE_BYTES;
}

/* Where the gNB has the nth half of a symbol in the dense layout. */
static uint8_t *half_at(const struct cell *cell, const struct cell_grid *grid, unsigned n)
{
    size_t symbol = n / 2 % NR_SLOT_SYMBOLS;
    uint8_t *start = (uint8_t *)grid->antennas[n / 2 / NR_SLOT_SYMBOLS] +
                     (grid->first + symbol * cell->points) * CELL_SAMPLE_BYTES;
    if (!grid->is_by_bin)
        return start + n % 2 * half_bytes(cell);
    return n % 2 ? start : start + (size_t)cell->points * CELL_SAMPLE_BYTES - half_bytes(cell);
}

void cell_read_grid(const struct cell *cell, const struct cell_grid *grid, unsigned prbs,
                    uint8_t *to, copy_function *copy)
{
    size_t bytes = (size_t)prbs * NR_PRB_SUBCARRIERS * CELL_SAMPLE_BYTES;
    size_t lower = bytes < half_bytes(cell) ? bytes : half_bytes(cell);
    for (unsigned row = 0; row < NR_SLOT_SYMBOLS * grid->count; row++, to += bytes) {
        copy(to, half_at(cell, grid, 2 * row), lower);
        copy(to + lower, half_at(cell, grid, 2 * row + 1), bytes - lower);
    }
}

void cell_write_grid(const struct cell *cell, const struct cell_grid *grid, const uint8_t *from)
{
    for (unsigned n = 0; n < 2 * NR_SLOT_SYMBOLS * grid->count; n++)
        memcpy(half_at(cell, grid, n), from + n * half_bytes(cell), half_bytes(cell));
}

void cell_describe_grid(const struct cell *cell, unsigned antennas, struct phyd_pusch *pusch)
{
    pusch->grid = (struct phyd_grid){.format = PHYD_CS16,
                                     .antennas = (uint8_t)min_unsigned(antennas, UINT8_MAX)};
    pusch->carrier_prbs = cell->prbs;
    pusch->numerology = cell->numerology;
}
