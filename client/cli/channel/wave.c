#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/channel/elements.h"
#include "client/cli/channel/floor_plan.h"
#include "client/cli/channel/response.h"
#include "client/cli/channel/wave_options.h"
#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

#define USUAL_CROSSINGS 10
/* A response counts as cut off if its last tenth holds this much of its energy. */
#define CUT_OFF_ENERGY 0.01

struct work {
    struct wave_options options;
    struct floor_plan plan;
    struct sampling sampling;
    struct responses responses;
    struct phyd_completion completion;
};

static int check_outputs(const struct wave_options *options)
{
    exit_unless_ok(output_add_input(options->plan));
    exit_unless_ok(output_check("-o", options->output, FILE_NPY));
    if (!has_extension(options->output, ".npy"))
        return bad_input("the output %s must end in .npy", options->output);
    if (options->field && !has_extension(options->field, ".png"))
        return bad_input("--field %s must end in .png", options->field);
    return options->field ? output_check("--field", options->field, FILE_FIELD) : STATUS_OK;
}

static int check_cell(const struct work *work, const char *option, struct phyd_cell cell)
{
    const struct floor_plan *plan = &work->plan;
    if (cell.column >= plan->columns || cell.row >= plan->rows)
        return bad_input("%s %u,%u is outside %s, whose last pixel is %u,%u", option, cell.column,
                         cell.row, work->options.plan, plan->columns - 1, plan->rows - 1);
    if (!plan->mask[(size_t)cell.row * plan->columns + cell.column])
        return bad_input("%s %u,%u is in a wall of %s (walls are dark, and X,Y counts pixels from "
                         "the top left corner)",
                         option, cell.column, cell.row, work->options.plan);
    return STATUS_OK;
}

static double grid_limit_hz(const struct wave_options *options)
{
    return options->speed / (LEAST_CELLS_PER_WAVELENGTH * options->cell_metres);
}

static int check_band(const struct wave_options *options)
{
    if (options->carrier_hz == 0)
        return STATUS_OK;
    if (options->carrier_hz < options->rate_hz)
        return bad_input("--carrier-hz is %g, but must be at least the --sample-rate of %g (leave "
                         "it out for a real signal)",
                         options->carrier_hz, options->rate_hz);
    double highest_hz = options->carrier_hz + options->rate_hz / 2;
    if (highest_hz > grid_limit_hz(options))
        return bad_input(
            "the band reaches %g Hz, but cells of %g m carry only %g Hz (draw the plan "
            "with cells of less than %.3g m)",
            highest_hz, options->cell_metres, grid_limit_hz(options),
            options->cell_metres * grid_limit_hz(options) / highest_hz);
    return STATUS_OK;
}

static double steps_wanted(const struct work *work, double step_seconds)
{
    const struct wave_options *options = &work->options;
    if (options->steps > 0)
        return options->steps;
    double crossing_steps = M_SQRT2 * hypot(work->plan.rows, work->plan.columns);
    return PULSE_DELAY_STEPS + ceil(options->seconds > 0 ? options->seconds / step_seconds
                                                         : USUAL_CROSSINGS * crossing_steps);
}

static int choose_sampling(struct work *work)
{
    const struct wave_options *options = &work->options;
    double step_seconds = options->cell_metres / (options->speed * M_SQRT2);
    double steps = steps_wanted(work, step_seconds);
    if (steps <= PULSE_DELAY_STEPS)
        return bad_input("--steps is %.0f, but the pulse is sent only at step %d (give more)",
                         steps, PULSE_DELAY_STEPS);
    uint64_t most_steps =
        MIN(MIN(PHYD_MAX_WAVE_STEPS, MAX_FILE_SAMPLES / options->receiver_count),
            PHYD_MAX_WAVE_UPDATES / ((uint64_t)work->plan.rows * work->plan.columns));
    if (steps > (double)most_steps)
        return bad_input("the run would take %.10g steps of %g s, but the limit for this plan and "
                         "its receivers is %u (lower --duration or --steps, or check --speed)",
                         steps, step_seconds, (unsigned)most_steps);

    work->sampling =
        (struct sampling){step_seconds, options->rate_hz, options->carrier_hz, (uint32_t)steps};
    double samples = response_samples(&work->sampling);
    if (samples > PHYD_MAX_CONVOLVE_TAPS)
        return bad_input("a response would have %.10g samples, but a filter may have %d (shorten "
                         "the run, or give a lower --sample-rate)",
                         samples, PHYD_MAX_CONVOLVE_TAPS);
    return STATUS_OK;
}

static struct phyd_job lay_out_job(const struct work *work, uint64_t *used)
{
    struct phyd_job job = {.kind = PHYD_WAVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .wave = {.loss = work->options.loss,
                                    .rows = work->plan.rows,
                                    .columns = work->plan.columns,
                                    .steps = work->sampling.steps,
                                    .source_steps = MIN(PULSE_STEPS, work->sampling.steps),
                                    .source_cell = work->options.source,
                                    .receivers = work->options.receiver_count}};
    reserve_job(used, &job);
    return job;
}

/* One receiver's response has one axis, so that it needs no --rank. */
static struct shape output_shape(const struct responses *responses)
{
    if (responses->receivers == 1)
        return (struct shape){1, {responses->samples}};
    return (struct shape){2, {responses->receivers, responses->samples}};
}

static enum phyd_element output_type(const struct responses *responses)
{
    return responses->sample_numbers == 2 ? PHYD_ELEMENT_CF64 : PHYD_ELEMENT_F64;
}

static void write_outputs(struct work *work, const double *traces, const double *field)
{
    const struct wave_options *options = &work->options;
    work->responses = responses_from(&work->sampling, traces, options->receiver_count);
    struct shape shape = output_shape(&work->responses);
    exit_unless_ok(elements_write(options->output, output_type(&work->responses), &shape,
                                  work->responses.numbers));
    if (options->field)
        exit_unless_ok(floor_plan_write_field(options->field, &work->plan, field));
}

static void run(struct work *work)
{
    uint64_t arena_bytes = 0;
    struct phyd_job job = lay_out_job(work, &arena_bytes);
    struct session session;
    exit_unless_ok(session_open_either(&session, arena_bytes, 1));
    uint8_t *arena = session.arena;
    memcpy(arena + job.input.offset, work->plan.mask, job.input.bytes);
    memcpy(arena + job.wave.receiver_cells.offset, work->options.receivers,
           job.wave.receiver_cells.bytes);
    double pulse[PULSE_STEPS];
    response_make_pulse(pulse);
    memcpy(arena + job.wave.source.offset, pulse, job.wave.source.bytes);

    exit_unless_ok(session_run_long(&session, &job, &work->completion));
    write_outputs(work, (const double *)(arena + job.output.offset),
                  (const double *)(arena + job.wave.field.offset));
    session_close(&session);
}

static void warn_of_response(const struct work *work, uint32_t receiver)
{
    const struct responses *responses = &work->responses;
    struct phyd_cell cell = work->options.receivers[receiver];
    double energy = response_energy(responses, receiver, 0);
    double after_sending = responses->samples - response_delay_samples(&work->sampling);
    uint32_t last_tenth = responses->samples - (uint32_t)ceil(fmax(after_sending, 1) / 10);
    if (energy == 0)
        complain("warning: nothing reached the receiver at %u,%u (no wave passes a wall; if there "
                 "is a way, raise --duration)",
                 cell.column, cell.row);
    else if (work->options.loss > 0 &&
             response_energy(responses, receiver, last_tenth) > CUT_OFF_ENERGY * energy)
        complain("warning: the response at %u,%u had not died away (raise --duration)", cell.column,
                 cell.row);
}

static void report(const struct work *work)
{
    const struct wave_options *options = &work->options;
    struct shape shape = output_shape(&work->responses);
    const char *type = element_name(output_type(&work->responses));
    double rate_hz = options->rate_hz > 0 ? options->rate_hz : 1 / work->sampling.step_seconds;
    double highest_hz =
        fmin(options->carrier_hz + RESPONSE_FLAT_BAND * rate_hz, grid_limit_hz(options));
    int delay = (int)response_delay_samples(&work->sampling);
    if (common_options.json) {
        print_json(json_pack("{s:o, s:o, s:s, s:s, s:i, s:f, s:f, s:i, s:f, s:f}", "output",
                             json_text(options->output), "shape", shape_json(&shape), "type", type,
                             "backend", phyd_backend_name(work->completion.backend), "steps",
                             (int)work->sampling.steps, "step_seconds", work->sampling.step_seconds,
                             "sample_rate_hz", rate_hz, "delay_samples", delay, "highest_hz",
                             highest_hz, "scale", work->responses.scale));
    } else {
        print_line("Wrote %s: %s of %s at %.9g Hz, from %u steps; sample %d is time zero, and the "
                   "band ends at %.4g Hz",
                   options->output, shape_text(&shape).text, type, rate_hz, work->sampling.steps,
                   delay, highest_hz);
    }
    for (uint32_t receiver = 0; receiver < options->receiver_count; receiver++)
        warn_of_response(work, receiver);
}

int command_wave(int argc, char **argv)
{
    struct work work = {.options = wave_options_parse(argc, argv)};
    exit_unless_ok(check_outputs(&work.options));
    exit_unless_ok(check_band(&work.options));
    exit_unless_ok(floor_plan_open(work.options.plan, &work.plan));
    exit_unless_ok(choose_sampling(&work));
    exit_unless_ok(floor_plan_read_walls(&work.plan));
    exit_unless_ok(check_cell(&work, "--source", work.options.source));
    for (unsigned i = 0; i < work.options.receiver_count; i++)
        exit_unless_ok(check_cell(&work, "--receiver", work.options.receivers[i]));
    run(&work);
    report(&work);
    free(work.responses.numbers);
    floor_plan_close(&work.plan);
    return STATUS_OK;
}
