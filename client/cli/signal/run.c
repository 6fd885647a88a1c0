#include "client/cli/signal/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/signal/weights.h"
#include "proto/signal_layout.h"

struct run {
    const struct signal_command *command;
    const struct signal_work *work;
    struct samples_output output;
    struct session session;
    uint64_t arena_bytes;
    struct phyd_span weights_span, input_span, output_span;

    uint64_t rows, samples_read, samples_written; /* so far, of each stream */
    uint64_t jobs, clipped_samples;
    uint8_t backend;
    bool unplanned;
};

static void lay_out_arena(struct run *run)
{
    uint64_t input_bytes = 0, output_bytes = 0;
    struct signal_layout layout;
    for (uint64_t row = 0; row < run->work->rows; row += layout.rows) {
        struct phyd_job job = run->command->job_from(run->work, row);
        struct phyd_sizes sizes = {0};
        signal_layout_of(&job, &layout);
        phyd_job_sizes(&job, &sizes);
        input_bytes = MAX(input_bytes, sizes.input_bytes);
        output_bytes = MAX(output_bytes, sizes.output_bytes);
    }
    run->weights_span = reserve_span(&run->arena_bytes, signal_weights_bytes(&run->work->upload));
    run->input_span = reserve_span(&run->arena_bytes, input_bytes);
    run->output_span = reserve_span(&run->arena_bytes, output_bytes);
}

static int upload_weights(struct run *run)
{
    const struct samples *weights = &run->work->weights;
    int status = samples_copy(weights, 0, shape_count(&weights->shape),
                              run->session.arena + run->weights_span.offset);
    if (status != STATUS_OK)
        return status;
    struct phyd_job job = {.kind = PHYD_WEIGHTS_UPLOAD,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .input = run->weights_span,
                           .weights = run->work->upload};
    struct timed_completion done;
    return session_run(&run->session, &job, &done);
}

static int gather(struct run *run, const struct signal_layout *layout)
{
    const struct samples *input = &run->work->input;
    uint64_t stream_samples = shape_count(&input->shape) / layout->inputs;
    size_t bytes = (size_t)layout->input_samples * sample_bytes(layout->input_format);
    uint8_t *arena = run->session.arena + run->input_span.offset;
    int status = STATUS_OK;
    for (unsigned stream = 0; status == STATUS_OK && stream < layout->inputs; stream++)
        status = samples_copy(input, stream * stream_samples + run->samples_read,
                              layout->input_samples, arena + stream * bytes);
    run->samples_read += layout->input_samples;
    return status;
}

static void scatter(struct run *run, const struct signal_layout *layout)
{
    uint64_t stream_samples = shape_count(&run->work->output_shape) / layout->outputs;
    size_t size = sample_bytes(layout->output_format), bytes = layout->output_samples * size;
    const uint8_t *arena = run->session.arena + run->output_span.offset;
    for (unsigned stream = 0; stream < layout->outputs; stream++)
        memcpy(run->output.values + (stream * stream_samples + run->samples_written) * size,
               arena + stream * bytes, bytes);
    run->samples_written += layout->output_samples;
}

/* The inputs are finite, so a result that is not has overflowed. */
static int check_finite(const struct run *run, const struct signal_layout *layout)
{
    if (layout->output_format != PHYD_CF32)
        return STATUS_OK;
    const float *numbers = (const float *)(run->session.arena + run->output_span.offset);
    for (size_t i = 0; i < (size_t)2 * layout->outputs * layout->output_samples; i++)
        if (!isfinite(numbers[i]))
            return bad_input("the result for %s overflows single precision, which ends at 3.4e38 "
                             "(scale the input down, or lower --gain)",
                             run->work->input.path);
    return STATUS_OK;
}

static int run_next_job(struct run *run)
{
    struct phyd_job job = run->command->job_from(run->work, run->rows);
    job.job_class = PHYD_CLASS_BACKGROUND;
    job.input = run->input_span;
    job.output = run->output_span;
    struct signal_layout layout;
    signal_layout_of(&job, &layout);

    struct timed_completion done;
    int status = gather(run, &layout);
    if (status == STATUS_OK)
        status = session_run(&run->session, &job, &done);
    if (status == STATUS_OK)
        status = check_finite(run, &layout);
    if (status != STATUS_OK)
        return status;
    scatter(run, &layout);
    run->rows += layout.rows;
    run->jobs++;
    run->clipped_samples += done.completion.signal.clipped_samples;
    run->backend = done.completion.backend;
    run->unplanned |= (done.completion.flags & PHYD_DONE_UNPLANNED) != 0;
    return STATUS_OK;
}

static int run_jobs(struct run *run)
{
    lay_out_arena(run);
    int status = session_open_either(&run->session, run->arena_bytes, 1);
    if (status != STATUS_OK)
        return status;
    if (run->work->options->weights)
        status = upload_weights(run);
    while (status == STATUS_OK && run->rows < run->work->rows)
        status = run_next_job(run);
    session_close(&run->session);
    return status;
}

static void report_json(const struct run *run)
{
    const struct signal_work *work = run->work;
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:s, s:I, s:I, s:b}", "output", json_text(work->options->output), "shape",
        shape_json(&work->output_shape), "input_shape", shape_json(&work->input.shape), "backend",
        phyd_backend_name(run->backend), "jobs", (json_int_t)run->jobs, "clipped_samples",
        (json_int_t)run->clipped_samples, "unplanned", run->unplanned);
    json_object_update(object, work->details);
    print_json(object);
}

static void report_text(const struct signal_work *work)
{
    const char *name;
    json_t *value;
    printf("Wrote ");
    print_text(work->options->output);
    printf(": %s from %s", shape_text(&work->output_shape).text,
           shape_text(&work->input.shape).text);
    json_object_foreach(work->details, name, value)
        printf(", %s %lld", name, json_integer_value(value));
    putchar('\n');
}

static void report(const struct run *run)
{
    if (common_options.json)
        report_json(run);
    else
        report_text(run->work);
    if (run->clipped_samples > 0)
        complain("warning: %" PRIu64 " of %" PRIu64 " samples were clipped to int16 (lower --gain, "
                 "or write .cf32 or .npy)",
                 run->clipped_samples, shape_count(&run->work->output_shape));
    if (run->unplanned)
        complain("warning: the daemon has no GPU plan of this size, so the CPU did the work (add "
                 "it to sizes under [fft] in the daemon's configuration)");
}

static int open_files(struct signal_work *work, unsigned most_rank)
{
    const struct signal_options *options = work->options;
    int status = samples_output_check(options->output, options->input, options->weights);
    if (status == STATUS_OK)
        status = samples_output_format(options->output, &work->output_format);
    if (status == STATUS_OK && options->weights)
        status = signal_weights_open(options, &work->weights, &work->upload);
    if (status == STATUS_OK)
        status = samples_open(&(struct samples_source){.path = options->input,
                                                       .shape = options->shape,
                                                       .shape_option = "--shape",
                                                       .pairing = options->pairing,
                                                       .most_rank = most_rank},
                              &work->input);
    bool is_all_real = work->input.is_real && (!options->weights || work->weights.is_real);
    if (status == STATUS_OK && options->pairing == PAIRING_IQ && is_all_real)
        return wrong_shape(&work->input, "--iq needs a last axis of 2");
    return status;
}

int signal_run(const struct signal_command *command, const struct signal_options *options,
               const struct phyd_job *job)
{
    struct signal_work work = {.options = options, .job = *job, .details = json_object()};
    struct run run = {.command = command, .work = &work};
    int status = open_files(&work, command->most_rank);
    if (status == STATUS_OK)
        status = command->plan(&work);
    if (status == STATUS_OK)
        status = samples_output_create(options->output, &work.output_shape, work.output_format,
                                       &run.output);
    if (status == STATUS_OK)
        status = run_jobs(&run);
    if (status == STATUS_OK)
        status = output_write(options->output, run.output.bytes, run.output.size);
    if (status == STATUS_OK)
        report(&run);
    free(run.output.bytes);
    json_decref(work.details);
    samples_close(&work.weights);
    samples_close(&work.input);
    return status;
}

int signal_take_weights(struct signal_work *work, bool combines, uint64_t streams,
                        unsigned subcarriers)
{
    const struct phyd_weights *upload = &work->upload;
    unsigned expected = combines ? upload->antennas : upload->ports;
    if (streams != expected)
        return wrong_shape(&work->input, "its first axis must be the %u %s%s of %s, which is %s",
                           expected, combines ? "antenna" : "port", plural(expected),
                           work->weights.path, shape_text(&work->weights.shape).text);
    int status = signal_weights_spread(work->options, &work->weights, subcarriers, &work->upload);
    if (upload->group_subcarriers)
        signal_add_detail(work, "group_subcarriers", upload->group_subcarriers);
    return status;
}

void signal_add_detail(struct signal_work *work, const char *name, uint64_t value)
{
    json_object_set_new(work->details, name, json_integer((json_int_t)value));
}
