/* Job descriptors. One that passes validation is run as the daemon runs it, in an arena of exactly
 * the size that it was validated for, to check validation against what the kernels touch. An input
 * is a row of steps, which share HARQ state and weights. */
#include <sanitizer/asan_interface.h>

#include "kernels/job/harq_store.h"
#include "kernels/job/run.h"
#include "kernels/job/weight_store.h"
#include "proto/convolve_layout.h"
#include "proto/ldpc_layout.h"
#include "proto/pusch_layout.h"
#include "proto/span.h"
#include "test/fuzz/fuzz.h"
#include "test/fuzz/job_buffers.h"
#include "test/fuzz/seed_jobs.h"

enum {
    MAX_STEPS = 4,
    MAX_ARENA_BYTES = 128 << 10, /* beside scratch */
    MAX_DECODER_WORK = 2400,     /* lifting sizes times iterations */
    MAX_CHANNEL_WORK = 1 << 20,  /* products, or updates of a cell */
    PATTERN_BYTES = 12,
    WIDEST_ELEMENT_BYTES = 16,
    STORE_BYTES = 1 << 20,
    DEFAULT_ITERATIONS = 2,
    /* Each job runs once for each, in arenas that agree only in what it may read. The second
     * has the portable LDPC kernels. */
    CLIENTS = 2,
};

struct step {
    struct phyd_job job;
    uint64_t arena_bytes;
    /* Else few mutations of a parameter would find spans that still suit it. */
    uint64_t is_packed;
    uint8_t patterns[MAX_BUFFERS][PATTERN_BYTES]; /* that fill what it reads */
};

static struct job_services services;
static struct job_rooms rooms;
static struct cpu_workspace workspaces[CLIENTS];

/* Lays the spans out with no gap but for alignment. */
static void pack(struct step *step)
{
    struct buffers buffers = buffers_of(&step->job);
    uint64_t end = 0;
    for (const struct buffer *buffer = buffers.of; buffer < buffers.of + buffers.count; buffer++) {
        *buffer->span = (struct phyd_span){end + -end % WIDEST_ELEMENT_BYTES, buffer->bytes};
        end = buffer->span->offset + buffer->bytes;
    }
    step->arena_bytes = end;
}

/* Seeds */

/* The patterns also suit a wave job, as a mask with a wall and as cells beside it. */
static struct step step_of(struct phyd_job job)
{
    struct step step = {.job = job,
                        .is_packed = true,
                        .patterns = {{9, 201, 17, 61, 251, 3, 60, 63, 1, 129, 7, 62},
                                     [2] = {0, 0, 1, 0, 1, 0, 0, 0},
                                     [3] = {5, 0, 250, 255, 0, 0, 240, 63}}};
    pack(&step);
    return step;
}

static void seed_harq(struct phyd_job job)
{
    job.ldpc.flags = PHYD_LDPC_HARQ;
    job.ldpc.soft_in = job.ldpc.soft_out = (struct phyd_span){0};
    struct step steps[] = {step_of(job), step_of(job),
                           step_of((struct phyd_job){.kind = PHYD_HARQ_RELEASE})};
    steps[0].job.ldpc.flags |= PHYD_LDPC_NEW_DATA;
    steps[1].job.job_class = PHYD_CLASS_URGENT;
    fuzz_seed(steps, sizeof steps);
}

/* The third round's soft bits go to a decode of LLRs. */
static void seed_pusch_harq(struct step upload, struct phyd_job job)
{
    job.pusch.flags |= PHYD_PUSCH_HARQ;
    struct pusch_layout layout;
    pusch_layout_of(&job, &layout);
    struct step steps[] = {upload, step_of(job), step_of(job), step_of(layout.decode)};
    steps[1].job.pusch.flags |= PHYD_PUSCH_NEW_DATA;
    fuzz_seed(steps, sizeof steps);
}

static void seed(void)
{
    struct step upload =
        step_of((struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD, .weights = seed_weights});
    for (size_t i = 0; i < seed_job_count; i++) {
        uint64_t id;
        struct step steps[] = {upload, step_of(seed_jobs[i])};
        size_t first = signal_needs_weights(&seed_jobs[i], &id) ? 0 : 1;
        fuzz_seed(steps + first, sizeof steps - first * sizeof *steps);
        steps[1].is_packed = false;
        fuzz_seed(steps + first, sizeof steps - first * sizeof *steps);
        if (ldpc_is_decode(&seed_jobs[i]))
            seed_harq(seed_jobs[i]);
        if (seed_jobs[i].kind == PHYD_PUSCH)
            seed_pusch_harq(upload, seed_jobs[i]);
    }
}

/* What validation promises */

static struct phyd_span touched(const struct buffer *buffer)
{
    return (struct phyd_span){buffer->span->offset, buffer->bytes};
}

static void check_spans(const struct step *step, const struct buffers *buffers)
{
    const struct phyd_ldpc *ldpc = &step->job.ldpc;
    const struct buffer *end = buffers->of + buffers->count;
    for (const struct buffer *one = buffers->of; one < end; one++) {
        assert_true(one->bytes <= one->span->bytes && one->span->bytes <= step->arena_bytes);
        assert_true(one->span->offset <= step->arena_bytes - one->span->bytes);
        for (const struct buffer *other = buffers->of; other < one; other++) {
            bool is_in_place = step->job.kind == PHYD_LDPC_DECODE_BLOCK &&
                               one->span == &ldpc->soft_out && other->span == &ldpc->soft_in &&
                               one->span->offset == other->span->offset;
            if ((one->use | other->use) != BUFFER_READ && !is_in_place)
                assert_false(spans_overlap(touched(one), touched(other)));
        }
    }
}

static bool is_quick_decode(const struct phyd_job *job)
{
    struct ldpc_layout layout;
    ldpc_layout_of(job, &layout);
    unsigned iterations = job->ldpc.max_iterations ? job->ldpc.max_iterations : DEFAULT_ITERATIONS;
    if (job->ldpc.effort == PHYD_EFFORT_DEEP || job->job_class == PHYD_CLASS_URGENT)
        iterations += PHYD_MAX_ITERATIONS;
    return layout.blocks * layout.code.lifting * iterations <= MAX_DECODER_WORK;
}

static bool is_quick(const struct step *step)
{
    const struct phyd_job *job = &step->job;
    struct phyd_sizes sizes;
    phyd_job_sizes(job, &sizes);
    if (step->arena_bytes > MAX_ARENA_BYTES + sizes.scratch_bytes)
        return false;
    if (job->kind == PHYD_WAVE)
        return sizes.input_bytes * job->wave.steps <= MAX_CHANNEL_WORK;
    if (job->kind == PHYD_CONVOLVE) {
        struct convolve_layout layout;
        convolve_layout_of(&job->convolve, &layout);
        return sizes.output_bytes / element_bytes(layout.output.type) *
                   extent_volume(layout.filter.item) <=
               MAX_CHANNEL_WORK;
    }
    if (job->kind == PHYD_PUSCH) {
        struct pusch_layout layout;
        pusch_layout_of(job, &layout);
        assert_true(pusch_room_bytes(job) <= MOST_ROOM_BYTES);
        return is_quick_decode(&layout.decode);
    }
    return !ldpc_is_decode(job) || is_quick_decode(job);
}

/* Running */

static void create_services(void)
{
    static _Alignas(64) uint8_t harq_memory[STORE_BYTES], weight_memory[STORE_BYTES];
    const size_t quota = STORE_BYTES / 4;
    services = (struct job_services){
        .harq = harq_store_create((struct harq_memory){{harq_memory}, {STORE_BYTES}},
                                  &(struct harq_limits){.client_bytes = quota}),
        .weights = weight_store_create(weight_memory, STORE_BYTES, quota),
        .rooms = &rooms,
        .default_iterations = DEFAULT_ITERATIONS,
        .deep_limit_bits = UINT16_MAX};
    /* Samples are compared bit for bit, and each instruction set rounds them its own way. */
    for (unsigned client = 0; client < CLIENTS; client++)
        assert_int_equal(cpu_workspace_open(&workspaces[client], ISA_FASTEST, false, NULL), 0);
    ldpc_cpu_destroy(workspaces[1].ldpc);
    workspaces[1].ldpc = ldpc_cpu_create(ISA_PORTABLE);
}

/* Just what the job may take, with other contents for each client. */
static void make_rooms(const struct phyd_job *request, unsigned client)
{
    size_t bytes = request->kind == PHYD_PUSCH ? pusch_room_bytes(request) : 1;
    bytes += -bytes % ROOM_ALIGNMENT;
    rooms.cpu = (struct workspace){aligned_alloc(ROOM_ALIGNMENT, bytes), .bytes = bytes};
    assert_non_null(rooms.cpu.memory);
    memset(rooms.cpu.memory, client ? 0xff : 0x41, bytes);
}

static struct phyd_completion run(const struct phyd_job *request, unsigned client, uint8_t *arena)
{
    struct job job = {
        .request = *request, .served_class = request->job_class, .client = client + 1};
    job.arena = arena;
    make_rooms(request, client);
    job_admit(&job, &services);
    job.kind->begin(&job, &services);
    job_run_begun(&(struct job_runner){.cpu = workspaces[client], .services = services}, &job);
    assert_int_equal(workspace_used_bytes(&rooms.cpu), 0);
    free(rooms.cpu.memory);
    return job.completion;
}

static uint8_t *fill_arena(const struct step *step, const struct buffers *buffers, unsigned client)
{
    uint8_t *arena = zeroed(step->arena_bytes);
    memset(arena, client ? 0xa5 : 0x5a, step->arena_bytes);
    for (unsigned i = 0; i < buffers->count; i++) {
        struct phyd_span span = touched(&buffers->of[i]);
        for (uint64_t at = 0; buffers->of[i].use & BUFFER_READ && at < span.bytes; at++)
            arena[span.offset + at] = step->patterns[i][at % PATTERN_BYTES];
    }
    return arena;
}

/* Requires that the job changes nothing but its outputs. ASan also sees reads beyond its spans. */
static struct phyd_completion run_confined(const struct step *step, const struct buffers *buffers,
                                           unsigned client, uint8_t *arena)
{
    ASAN_POISON_MEMORY_REGION(arena, step->arena_bytes);
    for (unsigned i = 0; i < buffers->count; i++)
        ASAN_UNPOISON_MEMORY_REGION(arena + buffers->of[i].span->offset, buffers->of[i].bytes);
    struct phyd_completion completion = run(&step->job, client, arena);
    ASAN_UNPOISON_MEMORY_REGION(arena, step->arena_bytes);

    uint8_t *expected = fill_arena(step, buffers, client);
    for (unsigned i = 0; i < buffers->count && job_has_result(&completion); i++) {
        struct phyd_span span = touched(&buffers->of[i]);
        if (buffers->of[i].use != BUFFER_READ)
            memcpy(expected + span.offset, arena + span.offset, span.bytes);
    }
    assert_int_equal(first_difference(arena, expected, step->arena_bytes), step->arena_bytes);
    free(expected);
    return completion;
}

/* A byte that the job leaves unwritten, or that depends on anything but its input, differs. */
static void run_twice(const struct step *step, const struct buffers *buffers)
{
    uint8_t *arenas[CLIENTS];
    struct phyd_completion done[CLIENTS];
    for (unsigned client = 0; client < CLIENTS; client++) {
        arenas[client] = fill_arena(step, buffers, client);
        done[client] = run_confined(step, buffers, client, arenas[client]);
    }
    assert_in_range(done[0].status, PHYD_OK, PHYD_OUT_OF_RESOURCES);
    assert_int_equal(done[0].status, done[1].status);
    assert_memory_equal(done[0].result, done[1].result, sizeof done->result);
    for (unsigned i = 0; i < buffers->count && job_has_result(done); i++) {
        struct phyd_span span = touched(&buffers->of[i]);
        if (buffers->of[i].use & BUFFER_WRITTEN)
            assert_int_equal(
                first_difference(arenas[0] + span.offset, arenas[1] + span.offset, span.bytes),
                span.bytes);
    }
    for (unsigned client = 0; client < CLIENTS; client++)
        free(arenas[client]);
}

static bool take_step(struct step step)
{
    if (step.is_packed)
        pack(&step);
    enum phyd_field field = phyd_job_check(&step.job, step.arena_bytes);
    if (field) {
        assert_string_not_equal(phyd_field_name(field), phyd_field_name(UINT16_MAX));
        return false;
    }
    struct buffers buffers = buffers_of(&step.job);
    check_spans(&step, &buffers);
    if (is_quick(&step) && step.job.kind != PHYD_CANCEL)
        run_twice(&step, &buffers);
    return true;
}

static bool take_steps(struct fuzz_input input)
{
    if (!services.harq)
        create_services();
    bool all_valid = true;
    for (unsigned i = 0; i < MAX_STEPS && input.size > 0; i++) {
        struct step step;
        fuzz_take(&input, &step, sizeof step);
        all_valid &= take_step(step);
    }
    for (unsigned client = 0; client < CLIENTS; client++) {
        harq_store_drop_client(services.harq, client + 1);
        weight_store_drop_client(services.weights, client + 1);
    }
    assert_int_equal(harq_store_usage(services.harq).bytes, 0);
    assert_int_equal(weight_store_used_bytes(services.weights), 0);
    return all_valid;
}

const struct fuzz_reader fuzz_readers[] = {{"jobs", seed, take_steps, 1500}};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
