#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/signal/run.h"

enum {
    OPTION_INVERSE = FIRST_LONG_OPTION,
    OPTION_SCALING,
};

struct request {
    struct signal_options options;
    struct phyd_job job;
};

static uint8_t scaling_named(const char *name)
{
    static const char *const names[] = {[PHYD_SCALE_INVERSE] = "inverse",
                                        [PHYD_SCALE_UNITARY] = "unitary",
                                        [PHYD_SCALE_NONE] = "none"};
    for (size_t scaling = 0; scaling < sizeof names / sizeof names[0]; scaling++)
        if (strcmp(name, names[scaling]) == 0)
            return (uint8_t)scaling;
    exit(bad_input("--scaling is '%s', but must be inverse, unitary or none", name));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->options;
        return 0;
    case OPTION_INVERSE:
        request->job.fft.flags |= PHYD_FFT_INVERSE;
        return 0;
    case OPTION_SCALING:
        request->job.fft.scaling = scaling_named(text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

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
    const struct argp argp = {
        .options =
            (const struct argp_option[]){
                {"inverse", OPTION_INVERSE, NULL, 0, "Do the inverse transform", 0},
                {"scaling", OPTION_SCALING, "NAME", 0,
                 "inverse: 1/N on the inverse alone, as in NumPy (default); unitary: 1/sqrt(N) "
                 "both ways; none",
                 0},
                {0},
            },
        .parser = parse_option,
        .args_doc = "IN -o OUT",
        .doc = "Transform an array along its last axis, in single precision.\v" SIGNAL_FILES_HELP,
        .children =
            (const struct argp_child[]){{.argp = &signal_files_argp}, {.argp = &local_argp}, {0}},
    };
    struct request request = {.job.kind = PHYD_FFT};
    parse_arguments(&argp, argc, argv, &request);
    return signal_run(&(struct signal_command){SHAPE_MAX_RANK, plan, job_from}, &request.options,
                      &request.job);
}
