#include "kernels/signal/piece.h"

static struct sample_range range_in(const struct signal_layout *layout, bool has_prefixes,
                                    uint32_t stream_samples, unsigned stream, unsigned row)
{
    size_t start = (size_t)stream * stream_samples, count = stream_samples / layout->rows;
    if (!has_prefixes)
        return (struct sample_range){start + row * count, count};
    struct ofdm_symbol symbol = layout->symbols[row];
    return (struct sample_range){start + symbol.first_sample,
                                 symbol.prefix_samples + layout->points};
}

struct sample_range signal_input_range(const struct signal_layout *layout, unsigned stream,
                                       unsigned row)
{
    return range_in(layout, layout->kind == PHYD_OFDM_DEMODULATE, layout->input_samples, stream,
                    row);
}

struct sample_range signal_output_range(const struct signal_layout *layout, unsigned stream,
                                        unsigned row)
{
    return range_in(layout, layout->kind == PHYD_OFDM_MODULATE, layout->output_samples, stream,
                    row);
}

/* `runs` of them, `stride` samples apart. */
static void place(struct job_piece *piece, unsigned role, uint64_t offset, unsigned format,
                  struct sample_range first, unsigned runs, size_t stride)
{
    size_t bytes = sample_bytes(format);
    piece->spans.of[role] =
        (struct phyd_span){offset + first.first * bytes, runs * first.count * bytes};
    piece->runs[role] =
        (struct piece_runs){(uint32_t)(first.count * bytes), (uint32_t)(stride * bytes)};
}

void signal_piece_pick(const struct phyd_job *job, const struct phyd_weights *upload,
                       uint32_t random, struct job_piece *piece)
{
    struct signal_layout layout;
    signal_layout_of(job, &layout);
    *piece = (struct job_piece){.number = random % (layout.rows * layout.outputs)};
    unsigned row = piece->number % layout.rows, output = piece->number / layout.rows;
    place(piece, JOB_OUTPUT, job->output.offset, layout.output_format,
          signal_output_range(&layout, output, row), 1, 0);
    place(piece, JOB_INPUT, job->input.offset, layout.input_format,
          signal_input_range(&layout, upload ? 0 : output, row), upload ? layout.inputs : 1,
          layout.input_samples);
    if (!upload)
        return;

    /* They lie by antenna, then port, then group. */
    size_t groups = upload->groups, antenna_weights = upload->ports * groups;
    struct sample_range first = {output * (layout.combines ? groups : antenna_weights), groups};
    place(piece, JOB_WEIGHTS, 0, upload->format, first, layout.inputs,
          layout.combines ? antenna_weights : groups);
    piece->spans.of[JOB_WEIGHTS_UPLOAD].bytes = sizeof *upload;
}

static void keep_one_output(const struct signal_layout *layout, uint8_t *ports, uint8_t *antennas)
{
    *(layout->weighted && layout->combines ? ports : antennas) = 1;
}

void signal_piece_isolate(struct capture_round *round, uint32_t number, struct phyd_weights *upload)
{
    struct phyd_job *job = &round->job;
    struct signal_layout layout;
    signal_layout_of(job, &layout);
    if (job->kind == PHYD_FFT) {
        job->fft.transforms = 1;
    } else if (job->kind == PHYD_BEAMFORM) {
        job->beamform.symbols = 1;
        keep_one_output(&layout, &job->beamform.ports, &job->beamform.antennas);
    } else {
        job->ofdm.symbols = 1;
        job->ofdm.first_symbol += number % layout.rows;
        keep_one_output(&layout, &job->ofdm.ports, &job->ofdm.antennas);
    }
    if (layout.weighted) {
        *upload = capture_round_upload(round);
        keep_one_output(&layout, &upload->ports, &upload->antennas);
        round->sections[JOB_WEIGHTS_UPLOAD].data = (const uint8_t *)upload;
    }
    round->completion.signal.clipped_samples = 0;
}
