/* OFDM modulation and demodulation on the CPU: TS 38.211 5.3.1. */
#include "kernels/signal/cpu_rows.h"

/* The subcarriers run from the first bin to the end, and then from bin 0. */
static unsigned before_wrap(const struct signal_layout *layout)
{
    return min_unsigned(layout->subcarriers, layout->points - layout->first_bin);
}

static void scale(struct planes to, struct planes from, struct sample factor, size_t count)
{
    for (size_t n = 0; n < count; n += VECTOR_SAMPLES)
        planes_store(to, n, vector_times(planes_load(from, n), factor));
}

/* The factor comes before the transform, so that the prefix is an exact copy of the tail. */
void ofdm_modulate(struct row *row, unsigned stream, struct planes subcarriers)
{
    const struct signal_layout *layout = &row->task->layout;
    struct ofdm_symbol symbol = layout->symbols[row->index];
    struct sample factor = row->task->factors[row->index];
    struct planes points = row_points(row);
    unsigned lower = before_wrap(layout), upper = layout->subcarriers - lower;
    unsigned lower_end = layout->first_bin + lower;

    scale(points, planes_from(subcarriers, lower), factor, upper);
    planes_clear(planes_from(points, upper), layout->first_bin - upper);
    scale(planes_from(points, layout->first_bin), subcarriers, factor, lower);
    planes_clear(planes_from(points, lower_end), layout->points - lower_end);
    row_transform(row);
    row_write(row, stream, symbol.first_sample, symbol.prefix_samples,
              planes_from(points, layout->points - symbol.prefix_samples), sample_of(1, 0));
    row_write(row, stream, symbol.first_sample + symbol.prefix_samples, layout->points, points,
              sample_of(1, 0));
}

/* What the window takes of the prefix goes to the end, whose copy it is. So an early window turns
 * no subcarrier's phase. */
void ofdm_demodulate(struct row *row, unsigned stream, struct planes subcarriers)
{
    const struct signal_layout *layout = &row->task->layout;
    struct ofdm_symbol symbol = layout->symbols[row->index];
    struct planes points = row_points(row);
    size_t body = symbol.first_sample + symbol.prefix_samples;
    unsigned from_body = layout->points - layout->window_advance, lower = before_wrap(layout);

    row_read(row, stream, body, from_body, points);
    row_read(row, stream, body - layout->window_advance, layout->window_advance,
             planes_from(points, from_body));
    row_transform(row);
    planes_copy(subcarriers, planes_from(points, layout->first_bin), lower);
    planes_copy(planes_from(subcarriers, lower), points, layout->subcarriers - lower);
}
