#include "client/cli/signal/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/channel/elements.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/signal/weights.h"
#include "proto/signal_layout.h"

struct run {
    const struct signal_command *command;
    const struct signal_work *work;
    struct array_file output;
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

static void gather(struct run *run, const struct signal_layout *layout)
{
    const struct samples *input = &run->work->input;
    uint64_t stream_samples = shape_count(&input->shape) / layout->inputs;
    size_t bytes = (size_t)layout->input_samples * sample_bytes(layout->input_format);
    uint8_t *arena = run->session.arena + run->input_span.offset;
    for (unsigned stream = 0; stream < layout->inputs; stream++)
        exit_unless_ok(samples_copy(input, stream * stream_samples + run->samples_read,
                                    layout->input_samples, arena + stream * bytes));
    run->samples_read += layout->input_samples;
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
    const void *samples = run->session.arena + run->output_span.offset;
    uint64_t count = (uint64_t)layout->outputs * layout->output_samples;
    if (layout->output_format == PHYD_CF32 &&
        elements_first_not_finite(PHYD_ELEMENT_CF32, samples, count) < count)
        return bad_input("the result for %s overflows single precision, which ends at 3.4e38 "
                         "(scale the input down, or lower --gain)",
                         run->work->input.path);
    return STATUS_OK;
}

static void run_next_job(struct run *run)
{
    struct phyd_job job = run->command->job_from(run->work, run->rows);
    job.job_class = PHYD_CLASS_BACKGROUND;
    job.input = run->input_span;
    job.output = run->output_span;
    struct signal_layout layout;
    signal_layout_of(&job, &layout);

    struct timed_completion done;
    gather(run, &layout);
    exit_unless_ok(session_run(&run->session, &job, &done));
    exit_unless_ok(check_finite(run, &layout));
    scatter(run, &layout);
    run->rows += layout.rows;
    run->jobs++;
    run->clipped_samples += done.completion.signal.clipped_samples;
    run->backend = done.completion.backend;
    run->unplanned |= (done.completion.flags & PHYD_DONE_UNPLANNED) != 0;
}

static void run_jobs(struct run *run)
{
    lay_out_arena(run);
    exit_unless_ok(session_open_either(&run->session, run->arena_bytes, 1));
    if (run->work->options->weights)
        exit_unless_ok(signal_weights_upload(&run->session, &run->work->weights, &run->work->upload,
                                             run->weights_span));
    while (run->rows < run->work->rows)
        run_next_job(run);
    session_close(&run->session);
}

static void report_json(const struct run *run)
{
    const struct signal_work *work = run->work;
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:s, s:I, s:I, s:b}", "output", json_text(work->options->output), "shape",
        shape_json(&work->output_shape), "input_shape", shape_json(&work->input.shape), "backend",
        phyd_backend_name(run->backend), "jobs", (json_int_t)run->jobs, "clipped_samples",
        (json_int_t)run->clipped_samples, "unplanned", run->unplanned);
    if (work->points)
        json_add(object, "{s:i}", "points", (int)work->points);
    if (work->upload.group_subcarriers)
        json_add(object, "{s:i}", "group_subcarriers", work->upload.group_subcarriers);
    print_json(object);
}

static void report_text(const struct signal_work *work)
{
    printf("Wrote ");
    print_text(work->options->output);
    printf(": %s from %s", shape_text(&work->output_shape).text,
           shape_text(&work->input.shape).text);
    if (work->points)
        printf(", points %u", work->points);
    if (work->upload.group_subcarriers)
        printf(", group_subcarriers %u", work->upload.group_subcarriers);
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

int signal_run(const struct signal_command *command, const struct signal_options *options,
               const struct phyd_job *job)
{
    signal_check_output(options);
    struct signal_work work = {
        .options = options, .job = *job, .output_format = samples_format_of(options->output)};
    if (options->weights)
        exit_unless_ok(signal_weights_open(options, &work.weights, &work.upload));
    signal_open_input(options, command->most_rank, &work.input);
    bool is_all_real = work.input.is_real && (!options->weights || work.weights.is_real);
    if (options->pairing == PAIRING_IQ && is_all_real)
        exit(wrong_shape(&work.input, "--iq needs a last axis of 2"));
    exit_unless_ok(command->plan(&work));

    struct run run = {.command = command, .work = &work};
    exit_unless_ok(samples_output_create(options->output, &work.output_shape, work.output_format,
                                         &run.output));
    run_jobs(&run);
    exit_unless_ok(output_write(options->output, run.output.bytes, run.output.size));
    report(&run);

    free(run.output.bytes);
    samples_close(&work.weights);
    samples_close(&work.input);
    return STATUS_OK;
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
    return signal_weights_spread(work->options, &work->weights, subcarriers, &work->upload);
}
