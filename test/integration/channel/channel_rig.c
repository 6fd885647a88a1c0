#include "test/integration/channel/channel_rig.h"

#include <stdio.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "test/support/phyctl.h"

enum {
    ALIGNMENT = 16,
    NPY_HEADER_AT = 10,
    NPY_DATA_AT = 128,
};

static struct phyd_span take_zeroed(struct rig *rig, uint64_t bytes)
{
    struct phyd_span span = rig_take(rig, bytes, ALIGNMENT);
    memset(rig_at(rig, span), 0, bytes);
    return span;
}

static struct phyd_sizes take_input_and_output(struct rig *rig, struct phyd_job *job)
{
    struct phyd_sizes sizes;
    job->job_class = PHYD_CLASS_BACKGROUND;
    assert_int_equal(phyd_job_sizes(job, &sizes), PHYD_FIELD_NONE);
    job->input = rig_take(rig, sizes.input_bytes, ALIGNMENT);
    job->output = rig_take(rig, sizes.output_bytes, ALIGNMENT);
    return sizes;
}

struct phyd_job rig_convolve(struct rig *rig, struct phyd_convolve convolve)
{
    struct phyd_job job = {.kind = PHYD_CONVOLVE, .convolve = convolve};
    struct phyd_sizes sizes = take_input_and_output(rig, &job);
    job.convolve.filter = rig_take(rig, sizes.filter_bytes, ALIGNMENT);
    job.convolve.scratch = rig_take(rig, sizes.scratch_bytes, sizeof(double));
    job.convolve.progress = take_zeroed(rig, sizeof(struct phyd_progress));
    return job;
}

struct phyd_job rig_wave(struct rig *rig, struct phyd_wave wave)
{
    struct phyd_job job = {.kind = PHYD_WAVE, .wave = wave};
    take_input_and_output(rig, &job);
    memset(rig_at(rig, job.input), 1, job.input.bytes);
    job.wave.field = take_zeroed(rig, 2 * sizeof(double) * wave.rows * wave.columns);
    job.wave.source = take_zeroed(rig, sizeof(double) * wave.source_steps);
    job.wave.receiver_cells = take_zeroed(rig, sizeof(struct phyd_cell) * wave.receivers);
    job.wave.progress = take_zeroed(rig, sizeof(struct phyd_progress));
    return job;
}

struct phyd_completion rig_run_long(struct rig *rig, const struct phyd_job *job)
{
    uint8_t *allowed = memcpy(zeroed(rig->used), rig->arena, rig->used);
    struct phyd_completion done;
    rig_submit(rig, job, 1, &done);
    assert_string_equal(phyd_field_name(done.field), "none");
    assert_int_equal(done.status, PHYD_OK);
    assert_int_equal(done.backend, test_backend());

    bool is_wave = job->kind == PHYD_WAVE;
    struct phyd_span progress_span = is_wave ? job->wave.progress : job->convolve.progress;
    const struct phyd_progress *progress = rig_at(rig, progress_span);
    assert_true(progress->total > 0 && progress->done == progress->total);

    const struct phyd_span written[] = {job->output, progress_span,
                                        is_wave ? job->wave.field : job->convolve.scratch};
    for (size_t i = 0; i < COUNT_OF(written); i++)
        memcpy(allowed + written[i].offset, rig_at(rig, written[i]), written[i].bytes);
    assert_int_equal(first_difference(allowed, rig->arena, rig->used), rig->used);
    free(allowed);
    return done;
}

struct phyd_completion run_long_locally(struct emulator_cpu *cpu, const struct phyd_job *job,
                                        uint8_t *arena)
{
    return job_run_alone(&(struct cpu_workspace){.emulator = cpu}, job, arena, UINT64_MAX);
}

double rig_uniform(struct rig *rig)
{
    return (double)(awgn_random(&rig->random) >> 11) * 0x1p-52 - 1;
}

void rig_fill_floats(struct rig *rig, struct phyd_span span)
{
    float *numbers = rig_at(rig, span);
    for (size_t i = 0; i < span.bytes / sizeof *numbers; i++)
        numbers[i] = (float)rig_uniform(rig);
}

void *get_array(const char *name, const char *type, const char *shape, size_t bytes)
{
    size_t size;
    char *file = get_file(name, &size), header[NPY_DATA_AT];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s}", type,
             shape);
    assert_holds(file + NPY_HEADER_AT, header);
    assert_int_equal(size, NPY_DATA_AT + bytes);
    return memmove(file, file + NPY_DATA_AT, bytes);
}
