#include "kernels/signal/path.h"

#include "kernels/signal/cpu_rows.h"

static void make_plan(struct fft_plan *plan, uint32_t points, void *memory)
{
    fft_plan_init(plan, points, &((struct row_memory *)memory)->fft);
}

static void fft_row(struct row *row)
{
    const struct signal_layout *layout = &row->task->layout;
    size_t first = (size_t)row->index * layout->points;
    row_read(row, 0, first, layout->points, row_points(row));
    row_transform(row);
    row_write(row, 0, first, layout->points, row_points(row), sample_of(layout->scale, 0));
}

static unsigned run(const struct signal_task *task, const struct fft_plan *plan,
                    struct row_range rows, void *memory)
{
    unsigned kind = task->layout.kind;
    struct row row = {.task = task, .plan = plan, .memory = memory};
    for (row.index = rows.first; row.index < rows.first + rows.count; row.index++) {
        if (kind == PHYD_FFT)
            fft_row(&row);
        else
            beamform_row(&row,
                         kind == PHYD_OFDM_DEMODULATE ? ofdm_demodulate : row_read_subcarriers,
                         kind == PHYD_OFDM_MODULATE ? ofdm_modulate : row_write_subcarriers);
    }
    return row.clipped;
}

const struct signal_path ISA_SYMBOL(signal_path) = {.memory_bytes = sizeof(struct row_memory),
                                                    .plan_bytes = fft_plan_bytes,
                                                    .plan = make_plan,
                                                    .run = run};
