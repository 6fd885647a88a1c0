#include "proto/grid_layout.h"

enum {
    POINTS_UNIT = 128
};

static bool is_stride(uint32_t stride, unsigned format, uint32_t symbol_bytes)
{
    return stride == 0 || (stride >= symbol_bytes && stride % grid_unit_bytes(format) == 0);
}

enum phyd_field grid_layout_of(const struct phyd_grid *grid, unsigned symbols, unsigned subcarriers,
                               struct grid_layout *layout)
{
    if (grid->format > PHYD_BFP9 || (grid->format == PHYD_BFP9 && grid->points))
        return PHYD_FIELD_GRID_FORMAT;
    if (grid->points && (grid->points < subcarriers || grid->points > PHYD_MAX_OFDM_POINTS ||
                         grid->points % POINTS_UNIT))
        return PHYD_FIELD_GRID_POINTS;

    uint32_t bins = grid->points ? grid->points : subcarriers;
    uint32_t symbol_bytes = grid->format == PHYD_BFP9
                                ? divide_up(bins, NR_PRB_SUBCARRIERS) * BFP9_PRB_BYTES
                                : bins * grid_unit_bytes(grid->format);
    uint32_t symbol_stride = grid->symbol_stride ? grid->symbol_stride : symbol_bytes;
    if (!is_stride(symbol_stride, grid->format, symbol_bytes) ||
        symbol_stride > UINT32_MAX / symbols)
        return PHYD_FIELD_SYMBOL_STRIDE;
    if (!is_stride(grid->antenna_stride, grid->format, symbol_bytes))
        return PHYD_FIELD_ANTENNA_STRIDE;

    *layout = (struct grid_layout){.antenna_stride = grid->antenna_stride ? grid->antenna_stride
                                                                          : symbols * symbol_stride,
                                   .symbol_stride = symbol_stride,
                                   .bins = bins,
                                   .first_bin = grid->points ? bins - subcarriers / 2 : 0,
                                   .format = grid->format,
                                   .antennas = grid->antennas};
    layout->bytes = (uint64_t)(grid->antennas - 1) * layout->antenna_stride +
                    (uint64_t)(symbols - 1) * symbol_stride + symbol_bytes;
    return PHYD_FIELD_NONE;
}
