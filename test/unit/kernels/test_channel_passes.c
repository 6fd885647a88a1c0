/* However a job is cut, in whatever order its parts run, on whichever instruction set and after
 * whatever other job, its bits are the same. */
#include "kernels/awgn/awgn.h"
#include "kernels/emulator/task.h"
#include "test/support/check.h"

enum {
    WORKERS = 3 /* the first is portable */
};

static struct emulator_cpu *cpus[WORKERS];
static uint64_t random_state = 1;

struct arena {
    uint8_t *bytes;
    uint64_t used;
    uint64_t compared; /* from its start */
};

static unsigned between(unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&random_state) % (high - low + 1));
}

static struct phyd_span reserve(struct arena *arena, uint64_t bytes)
{
    struct phyd_span span = {arena->used, bytes};
    arena->used += (bytes + 15) / 16 * 16;
    return span;
}

/* Returns the passes. With one worker the parts run in order, and otherwise from a random one on,
 * in either direction. */
static unsigned run(const struct phyd_job *job, uint8_t *arena, struct pass_limits limits,
                    unsigned workers)
{
    struct emulator_task task;
    unsigned passes = 0, parts = emulator_begin(&task, job, arena, limits);
    for (; parts > 0; parts = emulator_next_pass(&task), passes++) {
        assert_in_range(parts, 1, limits.parts);
        unsigned first = workers > 1 ? between(0, parts - 1) : 0;
        unsigned stride = workers > 1 && between(0, 1) ? parts - 1 : 1;
        for (unsigned i = 0; i < parts; i++)
            emulator_run_part(&task, (first + i * stride) % parts, cpus[between(0, workers - 1)]);
    }
    assert_int_equal(task.fault, PHYD_FIELD_NONE);
    return passes;
}

static void check_every_cut(const struct phyd_job *job, const struct arena *arena)
{
    const struct pass_limits whole = {UINT32_MAX, 1};
    const struct pass_limits cuts[] = {
        {1, 3}, {between(300, 30000), between(1, 9)}, USUAL_PASS_LIMITS};
    assert_int_equal(phyd_job_check(job, arena->used), PHYD_FIELD_NONE);
    uint8_t *expected = memcpy(zeroed(arena->used), arena->bytes, arena->used);
    uint8_t *found = zeroed(arena->used);
    unsigned least_passes = run(job, expected, whole, 1);
    assert_memory_not_equal(expected, arena->bytes, arena->compared);

    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        memcpy(found, arena->bytes, arena->used);
        unsigned passes = run(job, found, cuts[i], WORKERS);
        assert_true(i > 0 || passes > least_passes);
        assert_int_equal(first_difference(expected, found, arena->compared), arena->compared);
    }
    free(expected);
    free(found);
}

/* With these top bytes, floats and doubles alike are ordinary numbers of either sign. */
static void fill_with_numbers(struct arena *arena)
{
    arena->bytes = zeroed(arena->used);
    awgn_random_bytes(&random_state, arena->bytes, arena->compared);
    for (uint64_t i = 3; i < arena->compared; i += 4)
        arena->bytes[i] = (arena->bytes[i] & 0x80) | 0x3f;
}

static struct phyd_job convolve_job(struct phyd_convolve convolve, struct arena *arena)
{
    struct phyd_job job = {
        .kind = PHYD_CONVOLVE, .job_class = PHYD_CLASS_BACKGROUND, .convolve = convolve};
    struct phyd_sizes sizes;
    assert_int_equal(phyd_job_sizes(&job, &sizes), PHYD_FIELD_NONE);
    job.input = reserve(arena, sizes.input_bytes);
    job.output = reserve(arena, sizes.output_bytes);
    job.convolve.filter = reserve(arena, sizes.filter_bytes);
    arena->compared = arena->used;
    job.convolve.scratch = reserve(arena, sizes.scratch_bytes);
    return job;
}

static void convolve_is_the_same_for_every_cut(void **state)
{
    (void)state;
    static const struct phyd_convolve shapes[] = {
        {.rank = 1, .signal_shape = {1, 1, 2, 9000}, .filter_shape = {1, 1, 2, 7}},
        {.rank = 1, .signal_shape = {1, 1, 1, 9000}, .filter_shape = {1, 1, 4, 200}},
        {.rank = 1, .signal_shape = {1, 1, 1, 1500}, .filter_shape = {1, 1, 2, 4500}},
        {.rank = 1, .signal_shape = {1, 1, 9, 700}, .filter_shape = {1, 1, 1, 4500}},
        {.rank = 2, .signal_shape = {1, 2, 30, 40}, .filter_shape = {1, 1, 50, 70}},
        {.rank = 3, .signal_shape = {2, 9, 10, 11}, .filter_shape = {1, 12, 11, 13}},
    };
    static const uint8_t types[] = {PHYD_ELEMENT_F32, PHYD_ELEMENT_CF32, PHYD_ELEMENT_F64};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(types); i++) {
        struct phyd_convolve convolve = shapes[i / COUNT_OF(types)];
        convolve.signal_type = convolve.filter_type = convolve.output_type =
            types[i % COUNT_OF(types)];
        struct arena arena = {0};
        struct phyd_job job = convolve_job(convolve, &arena);
        fill_with_numbers(&arena);
        check_every_cut(&job, &arena);
        free(arena.bytes);
    }
}

/* In the smallest passes, so that all sums that can wait in the scratch do. */
static void run_on_leftovers(const struct phyd_job *job, uint8_t *arena, uint8_t leftover,
                             const struct convolve_method *method)
{
    static struct convolve_cpu cpu = {.floats = &convolve_float_portable,
                                      .doubles = &convolve_double_portable};
    memset(&cpu.buffers, leftover, sizeof cpu.buffers);
    struct convolve_task task;
    unsigned parts = convolve_prepare(&task, job, arena, (struct pass_limits){1, 1});
    assert_ptr_equal(task.tiling.method, method);
    for (; parts > 0; parts = convolve_next_pass(&task))
        convolve_run_part(&task, 0, &cpu);
}

/* With a real and a complex signal, and likewise a filter. */
static void check_leftovers(struct phyd_convolve convolve, const struct convolve_method *method,
                            uint8_t real_type, uint8_t complex_type)
{
    for (unsigned i = 0; i < 4; i++) {
        convolve.signal_type = i / 2 ? complex_type : real_type;
        convolve.filter_type = i % 2 ? complex_type : real_type;
        convolve.output_type = i > 0 ? complex_type : real_type;
        struct arena arena = {0};
        struct phyd_job job = convolve_job(convolve, &arena);
        fill_with_numbers(&arena);
        uint8_t *soiled = memcpy(zeroed(arena.used), arena.bytes, arena.compared);

        run_on_leftovers(&job, arena.bytes, 0, method);
        run_on_leftovers(&job, soiled, UINT8_MAX, method); /* not a number, which spoils any sum */
        assert_int_equal(memcmp(arena.bytes, soiled, arena.used), 0);
        free(arena.bytes);
        free(soiled);
    }
}

/* A wave job has no workspace. */
static void nothing_left_in_a_workspace_reaches_the_arena(void **state)
{
    (void)state;
    static const struct phyd_convolve direct[] = {
        {.rank = 1, .signal_shape = {1, 1, 1, 101}, .filter_shape = {1, 1, 1, 3}},
        {.rank = 1, .signal_shape = {1, 1, 1, 101}, .filter_shape = {1, 1, 1, 5944}},
        {.rank = 2, .signal_shape = {1, 1, 5, 13}, .filter_shape = {1, 1, 50, 90}},
        {.rank = 3, .signal_shape = {1, 3, 2, 7}, .filter_shape = {1, 17, 16, 18}},
    };
    static const struct phyd_convolve transformed[] = {
        {.rank = 1, .signal_shape = {1, 1, 1, 7001}, .filter_shape = {1, 1, 1, 700}},
        {.rank = 1, .signal_shape = {1, 1, 1, 7001}, .filter_shape = {1, 1, 1, 4500}},
        {.rank = 2, .signal_shape = {1, 1, 100, 130}, .filter_shape = {1, 1, 30, 31}},
        {.rank = 3, .signal_shape = {1, 3, 40, 100}, .filter_shape = {1, 3, 30, 60}},
    };
    for (size_t i = 0; i < COUNT_OF(direct); i++) {
        check_leftovers(direct[i], &convolve_direct, PHYD_ELEMENT_F32, PHYD_ELEMENT_CF32);
        check_leftovers(direct[i], &convolve_direct, PHYD_ELEMENT_F64, PHYD_ELEMENT_CF64);
    }
    for (size_t i = 0; i < COUNT_OF(transformed); i++)
        check_leftovers(transformed[i], &convolve_overlap_save, PHYD_ELEMENT_F32,
                        PHYD_ELEMENT_CF32);
}

static struct phyd_cell open_cell(const struct phyd_job *job, uint8_t *mask)
{
    struct phyd_cell cell = {between(0, job->wave.rows - 1), between(0, job->wave.columns - 1)};
    mask[cell.row * job->wave.columns + cell.column] = 1;
    return cell;
}

static void wave_is_the_same_for_every_cut(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 40; i++) {
        struct phyd_job job = {.kind = PHYD_WAVE,
                               .job_class = PHYD_CLASS_BACKGROUND,
                               .wave = {.loss = 0.07,
                                        .rows = between(1, 90),
                                        .columns = between(1, 70),
                                        .steps = between(10, 60),
                                        .source_steps = 10,
                                        .receivers = 8}};
        struct arena arena = {0};
        job.input = reserve(&arena, job.wave.rows * job.wave.columns);
        job.output = reserve(&arena, sizeof(double) * job.wave.receivers * job.wave.steps);
        job.wave.field = reserve(&arena, 2 * sizeof(double) * job.input.bytes);
        job.wave.source = reserve(&arena, sizeof(double) * job.wave.source_steps);
        job.wave.receiver_cells = reserve(&arena, sizeof(struct phyd_cell) * job.wave.receivers);
        arena.compared = arena.used;
        fill_with_numbers(&arena);

        for (size_t cell = 0; cell < job.input.bytes; cell++)
            arena.bytes[cell] = between(0, 60) > 0;
        job.wave.source_cell = open_cell(&job, arena.bytes);
        struct phyd_cell *cells = (void *)(arena.bytes + job.wave.receiver_cells.offset);
        for (unsigned receiver = 0; receiver < job.wave.receivers; receiver++)
            cells[receiver] = open_cell(&job, arena.bytes);
        check_every_cut(&job, &arena);
        free(arena.bytes);
    }
}

static struct phyd_convolve random_convolve(void)
{
    struct phyd_convolve convolve = {.rank = between(1, PHYD_MAX_CONVOLVE_RANK),
                                     .mode = between(0, PHYD_CONVOLVE_CAUSAL),
                                     .signal_type = between(0, PHYD_ELEMENT_I8),
                                     .filter_type = between(0, PHYD_ELEMENT_I8),
                                     .output_type = between(0, PHYD_ELEMENT_I8)};
    for (unsigned axis = 0; axis < PHYD_CONVOLVE_AXES; axis++) {
        bool is_batch = axis + convolve.rank < PHYD_CONVOLVE_AXES;
        unsigned most_log2 = is_batch ? 0 : 30 / convolve.rank;
        convolve.signal_shape[axis] = between(1, 1U << between(0, most_log2));
        convolve.filter_shape[axis] = between(1, 1U << between(0, most_log2 * 2 / 3));
    }
    return convolve;
}

static void every_shape_has_short_parts_that_fit_the_buffers(void **state)
{
    (void)state;
    for (unsigned checked = 0; checked < 3000;) {
        struct phyd_convolve convolve = random_convolve();
        struct convolve_layout layout;
        if (convolve_layout_of(&convolve, &layout))
            continue;
        struct tiling tiling = tiling_choose(&layout);
        uint64_t part_ns = convolve_scratch_bytes(&layout) ? tiling.step_ns + tiling.finish_ns
                                                           : tiling_tile_ns(&tiling);
        assert_in_range(part_ns, 1, LONGEST_PART_NS);
        assert_in_range(extent_volume(tiling.window), 1, CONVOLVE_WINDOW_ELEMENTS);
        assert_in_range(tiling.sums_bytes, 1, sizeof((struct convolve_buffers *)NULL)->sums);
        for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
            assert_in_range(tiling.piece.of[axis], 1, tiling.window.of[axis]);
        checked++;
    }
}

static const struct convolve_method *method_for(struct phyd_convolve convolve, unsigned filter_type)
{
    struct convolve_layout layout;
    convolve.signal_type = convolve.output_type = PHYD_ELEMENT_CS16;
    convolve.filter_type = filter_type;
    assert_int_equal(convolve_layout_of(&convolve, &layout), PHYD_FIELD_NONE);
    return tiling_choose(&layout).method;
}

/* The shapes are among test_convolve's, which thus has both methods at every rank. */
static void long_filters_go_by_transforms_unless_sums_are_to_be_exact(void **state)
{
    (void)state;
    static const struct phyd_convolve shapes[] = {
        {.rank = 1, .signal_shape = {1, 1, 1, 35000}, .filter_shape = {1, 1, 1, 4096}},
        {.rank = 2, .signal_shape = {1, 1, 100, 130}, .filter_shape = {1, 1, 30, 31}},
        {.rank = 3, .signal_shape = {1, 3, 40, 100}, .filter_shape = {1, 3, 30, 60}},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct phyd_convolve convolve = shapes[i];
        assert_ptr_equal(method_for(convolve, PHYD_ELEMENT_CF64), &convolve_overlap_save);
        assert_ptr_equal(method_for(convolve, PHYD_ELEMENT_CS16), &convolve_direct);
        convolve.filter_shape[2] = 1;
        convolve.filter_shape[3] = 8;
        assert_ptr_equal(method_for(convolve, PHYD_ELEMENT_CF64), &convolve_direct);
    }
}

int main(void)
{
    for (unsigned i = 0; i < WORKERS; i++)
        cpus[i] = emulator_cpu_create(i == 0 ? ISA_PORTABLE : ISA_FASTEST);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolve_is_the_same_for_every_cut),
        cmocka_unit_test(nothing_left_in_a_workspace_reaches_the_arena),
        cmocka_unit_test(wave_is_the_same_for_every_cut),
        cmocka_unit_test(every_shape_has_short_parts_that_fit_the_buffers),
        cmocka_unit_test(long_filters_go_by_transforms_unless_sums_are_to_be_exact),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    for (unsigned i = 0; i < WORKERS; i++)
        emulator_cpu_destroy(cpus[i]);
    return failed;
}
