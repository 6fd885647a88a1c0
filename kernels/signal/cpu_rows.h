/* What the families' CPU code shares, and each family's work on one row. */
#ifndef KERNELS_SIGNAL_CPU_ROWS_H
#define KERNELS_SIGNAL_CPU_ROWS_H

#include "kernels/fft/cpu_plan.h"
#include "kernels/signal/task.h"

enum {
    /* Antennas are taken so many at a time, which then share each load of the ports. */
    ROW_ANTENNAS = 8
};

/* One symbol of a port or an antenna. */
struct stream {
    _Alignas(VECTOR_BYTES) float i[PHYD_MAX_SUBCARRIERS + VECTOR_SAMPLES];
    float q[PHYD_MAX_SUBCARRIERS + VECTOR_SAMPLES];
};

struct row_memory {
    struct stream ports[PHYD_MAX_PORTS], antennas[ROW_ANTENNAS];
    float points[2][PHYD_MAX_FFT_POINTS + VECTOR_SAMPLES]; /* of a transform */
    struct fft_memory fft;
};

struct row {
    const struct signal_task *task;
    const struct fft_plan *plan;
    struct row_memory *memory;
    uint32_t index;
    unsigned clipped;
};

static inline struct planes stream_planes(struct stream *stream)
{
    return (struct planes){stream->i, stream->q};
}

static inline struct planes row_points(const struct row *row)
{
    return (struct planes){row->memory->points[0], row->memory->points[1]};
}

static inline void row_transform(const struct row *row)
{
    fft_transform(row->plan, row->task->layout.inverse, row_points(row), &row->memory->fft);
}

static inline void row_read(const struct row *row, unsigned stream, size_t first, unsigned count,
                            struct planes to)
{
    const struct signal_layout *layout = &row->task->layout;
    planes_read(to, row->task->input, layout->input_format,
                (size_t)stream * layout->input_samples + first, count);
}

static inline void row_write(struct row *row, unsigned stream, size_t first, unsigned count,
                             struct planes from, struct sample factor)
{
    const struct signal_layout *layout = &row->task->layout;
    row->clipped += planes_write(from, factor, row->task->output, layout->output_format,
                                 (size_t)stream * layout->output_samples + first, count);
}

static inline void row_read_subcarriers(struct row *row, unsigned stream, struct planes to)
{
    unsigned subcarriers = row->task->layout.subcarriers;
    row_read(row, stream, (size_t)row->index * subcarriers, subcarriers, to);
}

static inline void row_write_subcarriers(struct row *row, unsigned stream, struct planes from)
{
    const struct signal_layout *layout = &row->task->layout;
    row_write(row, stream, (size_t)row->index * layout->subcarriers, layout->subcarriers, from,
              layout->points ? row->task->factors[row->index] : sample_of(layout->scale, 0));
}

/* Gives or takes one symbol of a port or an antenna, as the two above do. */
typedef void stream_function(struct row *row, unsigned stream, struct planes subcarriers);

stream_function ofdm_demodulate, ofdm_modulate;

/* From each input to each output, through the job's weights if it has any. */
void beamform_row(struct row *row, stream_function *read, stream_function *write);

#endif
