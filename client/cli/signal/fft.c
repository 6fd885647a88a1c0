#include <sys/param.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/signal/run.h"

static int plan(struct signal_work *work)
{
    const struct shape *shape = &work->input.shape;
    uint64_t points = shape_from_end(shape, 0);
    if (points > PHYD_MAX_FFT_POINTS)
        return wrong_shape(&work->input,
                           "the last axis must have at most %d points (--shape -1,N cuts it into "
                           "transforms of N)",
                           PHYD_MAX_FFT_POINTS);
    if (points == 1 && shape_count(shape) > 1 && work->options->shape.rank == 0)
        return wrong_shape(&work->input, "transforms run along the last axis, and one of 1 point "
                                         "changes nothing (for a column, give --shape -1)");
    struct phyd_fft *fft = &work->job.fft;
    fft->gain = work->options->gain;
    fft->input_format = (uint8_t)work->input.format;
    fft->output_format = (uint8_t)work->output_format;
    fft->points = (uint32_t)points;
    work->rows = shape_count(shape) / points;
    work->output_shape = *shape;
    return STATUS_OK;
}

static struct phyd_job job_from(const struct signal_work *work, uint64_t row)
{
    struct phyd_job job = work->job;
    job.fft.transforms = (uint32_t)MIN(work->rows - row, SIGNAL_JOB_SAMPLES / job.fft.points);
    return job;
}

int command_fft(int argc, char **argv)
{
    static const struct command_help help = {
        .usage = "IN -o OUT",
        .text = "Transform an array along its last axis, in single precision.\v" SIGNAL_FILES_HELP,
        .has_local = true,
    };
    struct phyd_job job = {.kind = PHYD_FFT};
    options_add((struct option_row[]){
        {"inverse", NULL, "Do the inverse transform", TO_BITS(job.fft.flags, PHYD_FFT_INVERSE)},
        {"scaling", "NAME",
         "inverse: 1/N on the inverse alone, as in NumPy (default); unitary: 1/sqrt(N) "
         "both ways; none",
         TO_CHOICE(job.fft.scaling, scaling_names)},
        {0}});
    struct signal_options options = signal_options_parse(&help, SIGNAL_NO_EXTRA, argc, argv);
    return signal_run(&(struct signal_command){SHAPE_MAX_RANK, plan, job_from}, &options, &job);
}
