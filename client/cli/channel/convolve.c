#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/cli/channel/elements.h"
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/signal/options.h"
#include "proto/convolve_layout.h"

struct work {
    struct signal_options options; /* its input is the signal */
    struct samples signal, filter;
    struct shape output_shape;
    struct phyd_job job;
    struct phyd_completion completion;
};

static void read_type(const struct option_row *row, const char *text)
{
    enum phyd_element type;
    if (!element_named(text, &type))
        exit(bad_input("--type is '%s', but must be int8 to int64, uint8 to uint64, float32, "
                       "float64, complex64 or complex128",
                       text));
    ((struct phyd_convolve *)row->target)->output_type = type;
}

static int take_shape(const struct samples *samples, uint32_t shape[PHYD_CONVOLVE_AXES])
{
    if (samples->shape.rank > PHYD_CONVOLVE_AXES)
        return wrong_shape(samples, "it may have at most %d axes (merge some of the batch's)",
                           PHYD_CONVOLVE_AXES);
    for (unsigned axis = 0; axis < PHYD_CONVOLVE_AXES; axis++)
        shape[axis] = (uint32_t)shape_from_end(&samples->shape, PHYD_CONVOLVE_AXES - 1 - axis);
    return STATUS_OK;
}

static int open_inputs(struct work *work)
{
    const struct signal_options *options = &work->options;
    struct phyd_convolve *convolve = &work->job.convolve;
    struct samples_source filter = {
        .path = options->filter, .pairing = options->pairing, .most_rank = PHYD_CONVOLVE_AXES};
    signal_open_input(options, PHYD_CONVOLVE_AXES, &work->signal);
    exit_unless_ok(take_shape(&work->signal, convolve->signal_shape));
    exit_unless_ok(samples_open(&filter, &work->filter));
    exit_unless_ok(take_shape(&work->filter, convolve->filter_shape));
    if (options->pairing == PAIRING_IQ && work->signal.is_real && work->filter.is_real)
        return wrong_shape(&work->signal, "--iq needs a last axis of 2");
    convolve->signal_type = element_of(&work->signal);
    convolve->filter_type = element_of(&work->filter);
    return STATUS_OK;
}

/* The signal's own, or the NumPy type that is nearest to it and complex. */
static enum phyd_element usual_type(enum phyd_element signal, bool is_complex)
{
    if (!is_complex || signal == PHYD_ELEMENT_CF32)
        return signal;
    bool is_single = signal == PHYD_ELEMENT_CS16 || signal == PHYD_ELEMENT_F32;
    return is_single ? PHYD_ELEMENT_CF32 : PHYD_ELEMENT_CF64;
}

static int choose_output_type(struct work *work)
{
    const char *path = work->options.output;

    bool is_complex = !work->signal.is_real || !work->filter.is_real;
    enum phyd_element type = usual_type(work->job.convolve.signal_type, is_complex);
    if (!has_extension(path, ".npy")) {
        if (option_is_given("type") || !is_complex)
            return bad_input("%s is for raw I and Q, but %s (name it .npy)", path,
                             is_complex ? "--type is given" : "the signal and the filter are real");
        type = samples_format_of(path) == PHYD_CS16 ? PHYD_ELEMENT_CS16 : PHYD_ELEMENT_CF32;
    } else if (option_is_given("type")) {
        type = work->job.convolve.output_type;
        if ((element_numbers(type) == 2) != is_complex)
            return bad_input("--type is %s, but the result is %s", element_name(type),
                             is_complex ? "complex (use complex64 or complex128)" : "real");
    }
    work->job.convolve.output_type = type;
    return STATUS_OK;
}

static int refuse_shapes(const struct work *work, const char *name, const char *rule)
{
    return bad_input("%s has shape %s and %s has %s, but at rank %u the %s %s", work->signal.path,
                     shape_text(&work->signal.shape).text, work->filter.path,
                     shape_text(&work->filter.shape).text, work->job.convolve.rank, name, rule);
}

static int choose_shapes(struct work *work)
{
    struct phyd_convolve *convolve = &work->job.convolve;
    unsigned signal_axes = work->signal.shape.rank, filter_axes = work->filter.shape.rank;
    if (convolve->rank == 0)
        convolve->rank = MIN(signal_axes, filter_axes);
    if (convolve->rank > PHYD_MAX_CONVOLVE_RANK)
        return wrong_shape(&work->filter, "at most 3 axes can be convolved (say how many, with "
                                          "--rank)");
    struct phyd_sizes sizes;
    enum phyd_field field = phyd_job_sizes(&work->job, &sizes);
    if (field)
        return refuse_shapes(work, phyd_field_name(field), phyd_field_rule(field));

    struct shape *shape = &work->output_shape;
    shape->rank = MAX(signal_axes, filter_axes);
    for (unsigned axis = 0; axis < shape->rank; axis++)
        shape->lengths[axis] =
            convolve_output_length(convolve, PHYD_CONVOLVE_AXES - shape->rank + axis);
    if (shape_count(shape) > MAX_FILE_SAMPLES)
        return refuse_shapes(work, "output", "would pass the limit of 2^26 samples (split them)");
    return STATUS_OK;
}

static int copy_finite(const struct samples *samples, void *destination)
{
    samples_copy_numbers(samples, destination);
    uint64_t count = shape_count(&samples->shape);
    uint64_t first = elements_first_not_finite(element_of(samples), destination, count);
    if (first < count)
        return bad_input("%s: sample %" PRIu64 " is infinite or not a number, and would spoil "
                         "those around it",
                         samples->path, first);
    return STATUS_OK;
}

static int write_output(const struct work *work, const void *elements)
{
    enum phyd_element type = work->job.convolve.output_type;
    uint64_t count = shape_count(&work->output_shape);
    if (elements_first_not_finite(type, elements, count) < count)
        return bad_input("the result for %s overflows %s (scale the inputs down, or give a wider "
                         "--type)",
                         work->signal.path, element_name(type));
    return elements_write(work->options.output, type, &work->output_shape, elements);
}

static void run(struct work *work)
{
    struct phyd_job *job = &work->job;
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, job);
    struct session session;
    exit_unless_ok(session_open_either(&session, arena_bytes, 1));
    exit_unless_ok(copy_finite(&work->signal, session.arena + job->input.offset));
    exit_unless_ok(copy_finite(&work->filter, session.arena + job->convolve.filter.offset));
    exit_unless_ok(session_run_long(&session, job, &work->completion));
    exit_unless_ok(write_output(work, session.arena + job->output.offset));
    session_close(&session);
}

/* As MATLAB and Octave keep a vector. */
static void warn_of_column(const struct work *work, const struct samples *samples,
                           const char *items)
{
    uint64_t count = shape_count(&samples->shape);
    if (!option_is_given("rank") && work->job.convolve.rank == 1 && count > 1 &&
        shape_from_end(&samples->shape, 0) == 1)
        complain("warning: %s has shape %s, which is %" PRIu64
                 " %s of length 1 (if it is one, save it flat, and else add --rank 1)",
                 samples->path, shape_text(&samples->shape).text, count, items);
}

static void report(const struct work *work)
{
    const char *path = work->options.output;
    const char *type = element_name(work->job.convolve.output_type);
    uint64_t clipped = work->completion.signal.clipped_samples;
    if (common_options.json) {
        print_json(json_pack(
            "{s:o, s:o, s:o, s:o, s:s, s:i, s:s, s:I}", "output", json_text(path), "shape",
            shape_json(&work->output_shape), "input_shape", shape_json(&work->signal.shape),
            "filter_shape", shape_json(&work->filter.shape), "type", type, "rank",
            work->job.convolve.rank, "backend", phyd_backend_name(work->completion.backend),
            "clipped_samples", (json_int_t)clipped));
    } else {
        print_line("Wrote %s: %s of %s, from %s and %s at rank %u", path,
                   shape_text(&work->output_shape).text, type, shape_text(&work->signal.shape).text,
                   shape_text(&work->filter.shape).text, work->job.convolve.rank);
    }
    warn_of_column(work, &work->signal, "signals");
    warn_of_column(work, &work->filter, "filters");
    if (clipped > 0)
        complain("warning: %" PRIu64 " of %" PRIu64 " samples were clipped to %s (lower --gain, or "
                 "write a .npy of a wider --type)",
                 clipped, shape_count(&work->output_shape), type);
}

static const struct command_help help = {
    .usage = "SIGNAL FILTER -o OUT",
    .text = "Convolve signals of S samples with filters of K taps. Axes that are not convolved "
            "are a batch, and broadcast as in NumPy.\v"
            "Files are .npy, or raw little-endian I and Q as int16 (.cs16) or float32 (.cf32). "
            "With no daemon, and no --socket, the work is done in this process.",
    .has_local = true,
};

static void read_options(struct work *work, int argc, char **argv)
{
    struct phyd_convolve *convolve = &work->job.convolve;
    options_add((struct option_row[]){
        {"expand", NULL, "Keep the full result, of S + K - 1 (default: S, from its middle)",
         TO_BITS(convolve->mode, PHYD_CONVOLVE_FULL)},
        {"causal", NULL, "Keep its first S, as a channel delivers them",
         TO_BITS(convolve->mode, PHYD_CONVOLVE_CAUSAL)},
        {"rank", "N",
         "Convolve the last 1 to 3 axes (default: as many as the filter has, or the signal "
         "if that has fewer)",
         TO_NUMBER(convolve->rank, 1, PHYD_MAX_CONVOLVE_RANK)},
        {"type", "DTYPE", "Of a .npy output, as NumPy names it (default: the signal's)",
         TO_CALL(read_type, *convolve)},
        {0}});
    work->options = signal_options_parse(&help, SIGNAL_WITH_FILTER, argc, argv);
    convolve->gain = work->options.gain;
    if (option_is_given("expand") && option_is_given("causal"))
        exit(bad_input("--expand and --causal contradict each other: leave one out"));
    if (!work->options.filter)
        exit(bad_input("the filter is missing: name it after the signal"));
}

int command_convolve(int argc, char **argv)
{
    struct work work = {.job = {.kind = PHYD_CONVOLVE, .job_class = PHYD_CLASS_BACKGROUND}};
    read_options(&work, argc, argv);
    signal_check_output(&work.options);
    exit_unless_ok(open_inputs(&work));
    exit_unless_ok(choose_output_type(&work));
    exit_unless_ok(choose_shapes(&work));
    run(&work);
    report(&work);
    samples_close(&work.signal);
    samples_close(&work.filter);
    return STATUS_OK;
}
