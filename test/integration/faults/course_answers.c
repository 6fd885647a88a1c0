/* Works out a course's results with the CPU kernels, and holds a daemon's against them. */
#include <inttypes.h>
#include <math.h>

#include "kernels/emulator/task.h"
#include "kernels/job/rerun.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"
#include "proto/kinds.h"
#include "test/integration/faults/course.h"
#include "test/support/recording.h"

/* Fresh for each course, so that no answer can depend on earlier work. */
struct kernels {
    struct cpu_workspace cpu;
    struct soft_bits soft;
};

/* A signal job as the recorder would have it, for the comparison that its shadow check makes. */
static struct capture_round round_of(const struct course *course, unsigned index,
                                     const uint8_t *arena)
{
    const struct phyd_job *job = &course->jobs[index];
    struct capture_round round = {
        .job = *job,
        .sections = {[JOB_INPUT] = {course->before + job->input.offset, job->input.bytes},
                     [JOB_OUTPUT] = {arena + job->output.offset, job->output.bytes}}};
    for (const struct phyd_job *upload = course->jobs; upload < job; upload++) {
        if (upload->kind != PHYD_WEIGHTS_UPLOAD)
            continue;
        round.sections[JOB_WEIGHTS_UPLOAD] =
            (struct capture_section){(const uint8_t *)&upload->weights, sizeof upload->weights};
        round.sections[JOB_WEIGHTS] =
            (struct capture_section){course->before + upload->input.offset, upload->input.bytes};
    }
    return round;
}

static struct phyd_completion answer_job(struct course *course, unsigned index,
                                         struct kernels *kernels)
{
    const struct phyd_job *job = &course->jobs[index];
    assert_string_equal(phyd_field_name(phyd_job_check(job, course->bytes)), "none");
    if (job_family_of(job) == FAMILY_SIGNAL) {
        struct capture_round round = round_of(course, index, course->after);
        course->samples[index] = rerun_samples(&round);
    } else if (ldpc_is_decode(job) && job->ldpc.flags & PHYD_LDPC_HARQ) {
        struct ldpc_work work;
        ldpc_work_init(&work, job, course->after, LDPC_DEFAULT_ITERATIONS);
        return run_round(&work, kernels->cpu.ldpc, &kernels->soft);
    } else if (job_is_long(job) || job->output.bytes) {
        return job_run_alone(&kernels->cpu, job, course->after, course->bytes);
    }
    return (struct phyd_completion){.status = PHYD_OK};
}

void course_answer(struct course *course)
{
    struct kernels kernels = {.cpu = {.ldpc = ldpc_cpu_create(ISA_FASTEST),
                                      .emulator = emulator_cpu_create(ISA_FASTEST)}};
    assert_true(kernels.cpu.ldpc && kernels.cpu.emulator);
    course->after = memcpy(zeroed(course->bytes), course->before, course->bytes);
    for (unsigned i = 0; i < course->count; i++)
        course->answers[i] = answer_job(course, i, &kernels);
    soft_bits_end(&kernels.soft);
    emulator_cpu_destroy(kernels.cpu.emulator);
    ldpc_cpu_destroy(kernels.cpu.ldpc);
}

/* Checking */

/* Backends round differently, so an output within the tolerance becomes the one to expect. */
static void accept_samples(const struct course_run *run, unsigned index)
{
    struct course *course = run->course;
    struct capture_round round = round_of(course, index, run->arena);
    round.completion = run->completions[index];
    struct signal_comparison comparison = signal_compare(&round, course->samples[index]);
    if (signal_differs(&comparison) || comparison.uncompared_pieces)
        fail_msg("job %u, of kind %u: %" PRIu64 " of %" PRIu64 " pieces differ, by up to %g", index,
                 round.job.kind, comparison.differing_pieces, comparison.pieces,
                 comparison.largest_difference);
    struct phyd_span output = round.job.output;
    memcpy(course->after + output.offset, run->arena + output.offset, output.bytes);
    course->answers[index].signal.clipped_samples = round.completion.signal.clipped_samples;
}

/* So it is with a GPU's convolution in single precision. Its scratch may hold anything, and the
 * unit of its progress is the backend's. */
static void accept_convolution(const struct course_run *run, const struct phyd_job *job)
{
    const struct phyd_convolve *convolve = &job->convolve;
    memcpy(run->course->after + convolve->scratch.offset, run->arena + convolve->scratch.offset,
           convolve->scratch.bytes);
    const struct phyd_progress *progress = (const void *)(run->arena + convolve->progress.offset);
    assert_true(progress->total > 0 && progress->done == progress->total);
    memcpy(run->course->after + convolve->progress.offset, progress, sizeof *progress);
    if (convolve->output_type != PHYD_ELEMENT_CF32)
        return;
    const float *found = (const float *)(run->arena + job->output.offset);
    float *expected = (float *)(run->course->after + job->output.offset);
    double tolerance = 1e-5 * INT16_MAX * INT16_MAX * sqrt(convolve->filter_shape[3]);
    for (size_t i = 0; i < job->output.bytes / sizeof *found; i++)
        if (!(fabsf(found[i] - expected[i]) <= tolerance))
            fail_msg("a convolution's number %zu is %g instead of %g", i, found[i], expected[i]);
    memcpy(expected, found, job->output.bytes);
}

static void check_job(const struct course_run *run, unsigned index)
{
    const struct phyd_job *job = &run->jobs[index];
    const struct phyd_completion *done = &run->completions[index];
    const struct phyd_completion *answer = &run->course->answers[index];
    const unsigned of_the_daemon = PHYD_DONE_UNPLANNED | PHYD_DONE_DEMOTED;
    if (done->status != answer->status || (done->flags & ~of_the_daemon) != answer->flags)
        fail_msg("job %u, of kind %u, is %s with flags %#x, instead of %s with %#x", index,
                 job->kind, phyd_status_name(done->status), done->flags,
                 phyd_status_name(answer->status), answer->flags);
    if (run->course->samples[index])
        accept_samples(run, index);
    if (job->kind == PHYD_CONVOLVE && done->backend != PHYD_BACKEND_CPU)
        accept_convolution(run, job);
    assert_int_equal(done->kind, job->kind);
    assert_int_equal(done->field | done->reserved, 0);
    assert_memory_equal(done->result, answer->result, sizeof done->result);
    if (job->input.bytes && !(done->flags & PHYD_DONE_UNPLANNED))
        assert_int_equal(done->backend, test_backend());
}

static void check_arena(const struct course_run *run)
{
    const struct course *course = run->course;
    size_t at = WORKLOAD_BYTES + first_difference(run->arena + WORKLOAD_BYTES,
                                                  course->after + WORKLOAD_BYTES,
                                                  course->bytes - WORKLOAD_BYTES);
    /* A job's spans follow its input. */
    unsigned nearest = 0;
    for (unsigned i = 0; i < course->count; i++)
        if (course->jobs[i].input.bytes && course->jobs[i].input.offset <= at)
            nearest = i;
    if (at < course->bytes)
        fail_msg("arena byte %zu is %#04x instead of %#04x, near job %u, of kind %u", at,
                 run->arena[at], course->after[at], nearest, course->jobs[nearest].kind);
}

void course_begin(struct course_run *run, struct course *course, uint8_t *arena)
{
    static uint64_t next_cookie = UINT64_C(1) << 32;
    *run = (struct course_run){.course = course, .arena = arena};
    memcpy(arena + WORKLOAD_BYTES, course->before + WORKLOAD_BYTES, course->bytes - WORKLOAD_BYTES);
    for (unsigned i = 0; i < course->count; i++) {
        run->jobs[i] = course->jobs[i];
        run->jobs[i].cookie = next_cookie++;
    }
}

unsigned course_note(struct course_run *run, const struct phyd_completion *completion)
{
    uint64_t index = completion->cookie - run->jobs[0].cookie;
    if (index >= run->course->count || run->completions[index].cookie)
        fail_msg("cookie %#" PRIx64 " is of no unfinished job", completion->cookie);
    run->completions[index] = *completion;
    run->collected++;
    return (unsigned)index;
}

bool course_collect(struct course_run *run, const struct phyd_completion *completion)
{
    course_note(run, completion);
    if (run->collected < run->course->count)
        return false;
    for (unsigned i = 0; i < run->course->count; i++)
        check_job(run, i);
    check_arena(run);
    return true;
}

void course_run(struct course_run *run, struct course *course, struct rig *client)
{
    assert_in_range(course->bytes, 0, phyd_arena_bytes(client->connection));
    course_begin(run, course, client->arena);
    assert_int_equal(phyd_submit(client->queue, run->jobs, course->count), 0);
    struct phyd_completion done;
    do
        done = rig_wait(client);
    while (!course_collect(run, &done));
}
