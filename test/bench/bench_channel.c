/* The convolve and wave kernels on one core: their speed, and how long their parts take. An
 * argument of "portable" leaves AVX2 out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/emulator/task.h"
#include "proto/clock.h"

enum {
    RUNS = 3,
    MOST_PARTS = 1 << 20,
};

struct timing {
    uint64_t total_ns;
    size_t parts;
    uint32_t part_ns[MOST_PARTS];
};

static struct emulator_cpu *cpu;
static struct timing timing;

static int compare_times(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Keeps each part's least time, which leaves out what else the machine was doing. */
static void run_once(const struct phyd_job *job, uint8_t *arena, bool is_first)
{
    struct emulator_task task;
    timing.parts = timing.total_ns = 0;
    unsigned parts = emulator_begin(&task, job, arena, USUAL_PASS_LIMITS);
    for (; parts > 0; parts = emulator_next_pass(&task)) {
        for (unsigned part = 0; part < parts && timing.parts < MOST_PARTS; part++) {
            uint64_t start_ns = clock_now_ns();
            emulator_run_part(&task, part, cpu);
            uint32_t ns = (uint32_t)(clock_now_ns() - start_ns);
            uint32_t *least_ns = &timing.part_ns[timing.parts++];
            *least_ns = is_first || ns < *least_ns ? ns : *least_ns;
            timing.total_ns += *least_ns;
        }
    }
}

static void measure(const char *name, const struct phyd_job *job, uint8_t *arena, double units)
{
    for (unsigned run = 0; run < RUNS; run++)
        run_once(job, arena, run == 0);
    qsort(timing.part_ns, timing.parts, sizeof *timing.part_ns, compare_times);
    printf("%-44s %8.1f %9u %9u\n", name, units * 1e3 / (double)timing.total_ns,
           timing.part_ns[timing.parts / 2] / 1000, timing.part_ns[timing.parts - 1] / 1000);
    free(arena);
}

static struct phyd_span reserve(uint64_t *used, uint64_t bytes)
{
    struct phyd_span span = {*used, bytes};
    *used += (bytes + 63) / 64 * 64;
    return span;
}

/* This byte makes an ordinary number of every type, and a cell that is inside the mask. */
static uint8_t *filled_arena(const struct phyd_job *job, uint64_t bytes)
{
    uint8_t *arena = aligned_alloc(64, bytes);
    if (!arena || phyd_job_check(job, bytes))
        abort();
    return memset(arena, 0x3f, bytes);
}

struct convolve_case {
    const char *name;
    uint8_t rank, signal_type, filter_type;
    uint32_t signal_shape[PHYD_CONVOLVE_AXES], filter_shape[PHYD_CONVOLVE_AXES];
};

static void bench_convolve(const struct convolve_case *bench)
{
    struct phyd_job job = {.kind = PHYD_CONVOLVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .convolve = {.rank = bench->rank,
                                        .signal_type = bench->signal_type,
                                        .filter_type = bench->filter_type,
                                        .output_type = bench->signal_type}};
    memcpy(job.convolve.signal_shape, bench->signal_shape, sizeof bench->signal_shape);
    memcpy(job.convolve.filter_shape, bench->filter_shape, sizeof bench->filter_shape);
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(&job, &sizes);
    uint64_t used = 0;
    job.input = reserve(&used, sizes.input_bytes);
    job.output = reserve(&used, sizes.output_bytes);
    job.convolve.filter = reserve(&used, sizes.filter_bytes);
    job.convolve.scratch = reserve(&used, sizes.scratch_bytes);
    measure(bench->name, &job, filled_arena(&job, used),
            (double)sizes.output_bytes / element_bytes(bench->signal_type));
}

/* Every `wall_spacing`-th column is a wall, unless that is 0. */
static void bench_wave(uint32_t rows, uint32_t columns, uint32_t steps, uint32_t wall_spacing)
{
    struct phyd_job job = {.kind = PHYD_WAVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .wave = {.rows = rows, .columns = columns, .steps = steps, .loss = 0.1}};
    uint64_t used = 0, cells = (uint64_t)rows * columns;
    job.input = reserve(&used, cells);
    job.wave.field = reserve(&used, 2 * cells * sizeof(double));
    uint8_t *arena = filled_arena(&job, used);
    for (uint64_t cell = 0; wall_spacing && cell < cells; cell++)
        arena[cell] = cell % columns % wall_spacing != 0;

    char name[64];
    snprintf(name, sizeof name, "wave %u x %u, %u inner walls", rows, columns,
             wall_spacing ? columns / wall_spacing : 0);
    measure(name, &job, arena, (double)cells * steps);
}

int main(int argc, char **argv)
{
    enum {
        CS16 = PHYD_ELEMENT_CS16,
        CF32 = PHYD_ELEMENT_CF32,
        CF64 = PHYD_ELEMENT_CF64,
        F32 = PHYD_ELEMENT_F32,
        F64 = PHYD_ELEMENT_F64,
        I16 = PHYD_ELEMENT_I16,
        I64 = PHYD_ELEMENT_I64,
    };
    static const struct convolve_case cases[] = {
        {"complex64, 16 taps", 1, CF32, CF32, {1, 1, 1, 1 << 22}, {1, 1, 1, 16}},
        {"complex int16, 64 complex64 taps", 1, CS16, CF32, {1, 1, 1, 1 << 22}, {1, 1, 1, 64}},
        {"complex64, 512 taps", 1, CF32, CF32, {1, 1, 1, 1 << 20}, {1, 1, 1, 512}},
        {"complex64, 4096 taps", 1, CF32, CF32, {1, 1, 1, 1 << 20}, {1, 1, 1, 4096}},
        {"float32, 65536 taps", 1, F32, F32, {1, 1, 1, 1 << 19}, {1, 1, 1, 65536}},
        {"float64, 4096 taps", 1, F64, F64, {1, 1, 1, 1 << 18}, {1, 1, 1, 4096}},
        {"complex128, 1024 taps", 1, CF64, CF64, {1, 1, 1, 1 << 17}, {1, 1, 1, 1024}},
        {"int64, 1 tap", 1, I64, I64, {1, 1, 1, 1 << 22}, {1, 1, 1, 1}},
        {"int16 image, 3 x 3", 2, I16, I16, {1, 1, 2048, 2048}, {1, 1, 3, 3}},
        {"float32 image, 31 x 31", 2, F32, F32, {1, 1, 1024, 1024}, {1, 1, 31, 31}},
        {"float32 image, 127 x 127", 2, F32, F32, {1, 1, 512, 512}, {1, 1, 127, 127}},
        {"float32 volume, 5 x 5 x 5", 3, F32, F32, {1, 128, 128, 128}, {1, 5, 5, 5}},
        {"complex64 volume, 15 x 15 x 15", 3, CF32, CF32, {1, 48, 48, 48}, {1, 15, 15, 15}},
        {"float32 image 2 wide, 5 x 1", 2, F32, F32, {1, 1, 1 << 20, 2}, {1, 1, 5, 1}},
        {"float32, pairs of 4 and 3 elements", 1, F32, F32, {1, 1, 1 << 18, 4}, {1, 1, 1 << 18, 3}},
    };
    cpu = emulator_cpu_create(argc > 1 && strcmp(argv[1], "portable") == 0 ? ISA_PORTABLE
                                                                           : ISA_FASTEST);
    if (!cpu)
        return EXIT_FAILURE;

    printf("%-44s %8s %9s %9s\n", "Millions of outputs or cell updates a second", "Rate",
           "Median us", "Most us");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        bench_convolve(&cases[i]);
    bench_wave(16, 16, 100000, 0);
    bench_wave(8192, 3, 1000, 0);
    bench_wave(200, 300, 2000, 0);
    bench_wave(1024, 1024, 200, 256);
    bench_wave(1024, 1024, 100, 8);
    bench_wave(4096, 4096, 24, 0);
    emulator_cpu_destroy(cpu);
    return EXIT_SUCCESS;
}
