#include <sys/param.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/signal/run.h"

enum {
    GRID_RANK = 3
};

static int plan(struct signal_work *work)
{
    struct phyd_beamform *job = &work->job.beamform;
    const struct shape *shape = &work->input.shape;
    bool combines = job->flags & PHYD_BEAMFORM_COMBINE;
    const char *streams = combines ? "antennas" : "ports";
    uint64_t subcarriers = shape_from_end(shape, 0);
    if (shape->rank < 2 || shape->rank > GRID_RANK || subcarriers > PHYD_MAX_SUBCARRIERS)
        return wrong_shape(&work->input,
                           "a grid must be (%s, symbols, subcarriers) or (%s, subcarriers), with "
                           "up to %d subcarriers (see --shape)",
                           streams, streams, PHYD_MAX_SUBCARRIERS);

    job->flags |= work->options->conjugate ? PHYD_WEIGHTS_CONJUGATE : 0;
    job->gain = work->options->gain;
    job->input_format = (uint8_t)work->input.format;
    job->output_format = (uint8_t)work->output_format;
    job->ports = work->upload.ports;
    job->antennas = work->upload.antennas;
    job->subcarriers = (uint16_t)subcarriers;
    job->weights_id = work->upload.id;
    work->rows = shape->rank == GRID_RANK ? shape->lengths[1] : 1;
    work->output_shape = *shape;
    work->output_shape.lengths[0] = combines ? job->ports : job->antennas;
    return signal_take_weights(work, combines, shape->lengths[0], job->subcarriers);
}

static struct phyd_job job_from(const struct signal_work *work, uint64_t row)
{
    struct phyd_job job = work->job;
    unsigned fitting = SIGNAL_JOB_SAMPLES / PHYD_MAX_ANTENNAS / job.beamform.subcarriers;
    unsigned most = MIN(fitting, PHYD_MAX_BEAMFORM_SYMBOLS);
    job.beamform.symbols = (uint16_t)MIN(work->rows - row, most);
    return job;
}

int command_beamform(int argc, char **argv)
{
    static const struct command_help help = {
        .usage = "--weights FILE IN -o OUT",
        .text = "Precode a grid of shape (ports, symbols, subcarriers) onto antennas, or combine "
                "one of shape (antennas, symbols, subcarriers) into ports.\v"
                "Precoding is y[a] = sum of W[a][p] x[p] over p, and combining is y[p] = sum of "
                "W[a][p] x[a] over a. " SIGNAL_FILES_HELP,
        .has_local = true,
    };
    struct phyd_job job = {.kind = PHYD_BEAMFORM};
    options_add((struct option_row[]){{"combine", NULL, "From antennas to ports",
                                       TO_BITS(job.beamform.flags, PHYD_BEAMFORM_COMBINE)},
                                      {0}});
    struct signal_options options = signal_options_parse(&help, SIGNAL_WITH_WEIGHTS, argc, argv);
    if (!options.weights)
        return bad_input("the weights are missing: add --weights FILE");
    return signal_run(&(struct signal_command){GRID_RANK, plan, job_from}, &options, &job);
}
