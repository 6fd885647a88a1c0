/* The planning of long jobs on a device. A pass's parts run at once, so each may rely only on the
 * passes before it: a launch on what they loaded, and a store on what they computed. */
#include <sys/param.h>

#include "kernels/awgn/awgn.h"
#include "kernels/emulator/device_task.h"
#include "test/support/check.h"

static uint64_t random_state = 1;
static uint8_t room[32 << 20]; /* only its addresses are used */

static unsigned between(unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&random_state) % (high - low + 1));
}

static struct device_pace any_pace(void)
{
    return (struct device_pace){.copy_bytes = between(1000, 200000),
                                .launch_ns = between(1, 3) * between(1, 20000)};
}

/* An array that is copied from its start. */
struct array {
    struct phyd_span span;
    uint64_t room_offset, copied_bytes;
};

static void follow(struct array *array, struct device_copy copy, struct device_pace pace)
{
    if (copy.bytes == 0)
        return;
    assert_in_range(copy.bytes, 1, MIN(pace.copy_bytes, array->span.bytes - array->copied_bytes));
    assert_int_equal(copy.arena_offset, array->span.offset + array->copied_bytes);
    assert_int_equal(copy.room_offset, array->room_offset + array->copied_bytes);
    array->copied_bytes += copy.bytes;
}

static struct extent place_of(uint32_t index, struct extent extent)
{
    uint32_t row = index / extent.of[2];
    return (struct extent){{row / extent.of[1], row % extent.of[1], index % extent.of[2]}};
}

/* The byte at which a tile's first output is, or the one after the last sample that it needs. */
static uint64_t tile_edge(const struct convolve_launch *launch, uint32_t tile, bool of_signal)
{
    const struct convolve_layout *layout = &launch->layout;
    const struct convolve_array *array = of_signal ? &layout->signal : &layout->output;
    uint32_t item_tiles = extent_volume(launch->tiling.tiles);
    struct extent item = place_of(tile / item_tiles, layout->output.batch);
    struct extent among = place_of(tile % item_tiles, launch->tiling.tiles);
    uint64_t index = 0;
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        index = index * array->batch.of[axis] + item.of[axis] % array->batch.of[axis];
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t at = among.of[axis] * launch->tiling.tile.of[axis];
        if (of_signal)
            at = MIN(layout->skipped.of[axis] + at + launch->tiling.tile.of[axis],
                     array->item.of[axis]) -
                 1;
        index = index * array->item.of[axis] + at;
    }
    return (index + of_signal) * element_bytes(array->type);
}

static void check_tiling(const struct convolve_launch *launch)
{
    const struct device_tiling *tiling = &launch->tiling;
    const uint32_t *log2 = tiling->window_log2.of;
    bool is_direct = tiling->method == DEVICE_DIRECT;
    assert_int_equal(log2[0] + log2[1] + log2[2],
                     is_direct ? DEVICE_DIRECT_WINDOW_LOG2 : DEVICE_FFT_WINDOW_LOG2);
    assert_true(!is_direct || extent_volume(tiling->piece) <= DEVICE_DIRECT_TAPS);
    assert_true(is_direct || launch->layout.output.type != PHYD_ELEMENT_I16);
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t tile = tiling->tile.of[axis], piece = tiling->piece.of[axis];
        assert_true(tile > 0 && piece > 0 && tile + piece - 1 <= 1U << log2[axis]);
        assert_true(tile * tiling->tiles.of[axis] >= launch->layout.output.item.of[axis]);
        assert_true(piece * tiling->pieces.of[axis] >= launch->layout.filter.item.of[axis]);
    }
}

static struct phyd_job any_convolution(void)
{
    static const uint8_t types[] = {PHYD_ELEMENT_CF32, PHYD_ELEMENT_F64, PHYD_ELEMENT_I16};
    static const unsigned longest[] = {[1] = 30000, [2] = 170, [3] = 30};
    struct phyd_job job = {.kind = PHYD_CONVOLVE, .job_class = PHYD_CLASS_BACKGROUND};
    struct phyd_convolve *convolve = &job.convolve;
    convolve->rank = (uint8_t)between(1, PHYD_MAX_CONVOLVE_RANK);
    convolve->mode = (uint8_t)between(0, PHYD_CONVOLVE_CAUSAL);
    convolve->signal_type = convolve->filter_type = convolve->output_type = types[between(0, 2)];
    for (unsigned axis = 0; axis < PHYD_CONVOLVE_AXES; axis++) {
        unsigned most = axis + convolve->rank < PHYD_CONVOLVE_AXES ? 2 : longest[convolve->rank];
        convolve->signal_shape[axis] = between(0, 5) ? between(1, most) : 1;
        convolve->filter_shape[axis] = between(1, between(0, 1) ? most : MIN(most, 4));
    }
    struct phyd_sizes sizes;
    assert_int_equal(phyd_job_sizes(&job, &sizes), PHYD_FIELD_NONE);
    job.input = (struct phyd_span){16, sizes.input_bytes};
    convolve->filter = (struct phyd_span){1 << 25, sizes.filter_bytes};
    job.output = (struct phyd_span){1 << 26, sizes.output_bytes};
    return job;
}

struct convolution {
    struct array signal, filter, output;
    uint32_t tiles, finished_tiles, next_piece, end_tile;
};

static void follow_launch(struct convolution *model, const struct convolve_launch *launch)
{
    uint32_t pieces = extent_volume(launch->tiling.pieces);
    assert_int_equal(model->filter.copied_bytes, model->filter.span.bytes);
    assert_int_equal(launch->first_tile, model->finished_tiles);
    assert_in_range(launch->end_tile, launch->first_tile + 1, model->tiles);
    assert_true(model->next_piece == 0 || launch->end_tile == model->end_tile);
    assert_int_equal(launch->first_piece, model->next_piece);
    assert_in_range(launch->end_piece, launch->first_piece + 1, pieces);
    for (uint32_t tile = launch->first_tile; tile < launch->end_tile; tile++)
        assert_true(tile_edge(launch, tile, true) <= model->signal.copied_bytes);

    model->end_tile = launch->end_tile;
    model->next_piece = launch->end_piece % pieces;
    if (model->next_piece == 0)
        model->finished_tiles = launch->end_tile;
    else
        assert_true((launch->end_tile - launch->first_tile) * launch->tiling.sums_bytes <=
                    CONVOLVE_SUMS_BYTES);
}

static void check_convolution(const struct phyd_job *job)
{
    struct emulator_device_task task;
    const struct convolve_launch *launch = &task.convolve.launch;
    emulator_device_begin(&task, job, NULL, room);
    check_tiling(launch);
    struct convolution model = {.filter = {job->convolve.filter, launch->filter - room, 0},
                                .signal = {job->input, launch->signal - room, 0},
                                .output = {job->output, launch->output - room, 0},
                                .tiles = extent_volume(launch->layout.output.batch) *
                                         extent_volume(launch->tiling.tiles)};
    assert_true(launch->sums + CONVOLVE_SUMS_BYTES <= launch->filter &&
                launch->filter + model.filter.span.bytes <= launch->signal &&
                launch->signal + model.signal.span.bytes <= launch->output &&
                launch->output + model.output.span.bytes <= room + emulator_room_bytes(job));

    uint64_t done = 0;
    do {
        struct device_pace pace = any_pace();
        emulator_device_plan(&task, pace);
        assert_true(task.pass.launches || task.pass.load.bytes || task.pass.store.bytes);
        follow(&model.output, task.pass.store, pace);
        if (model.finished_tiles < model.tiles)
            assert_true(model.output.copied_bytes <=
                        tile_edge(launch, model.finished_tiles, false));
        if (task.pass.launches)
            follow_launch(&model, launch);
        bool has_filter = model.filter.copied_bytes == model.filter.span.bytes;
        follow(has_filter ? &model.signal : &model.filter, task.pass.load, pace);
        assert_true(convolve_device_progress(&task.convolve).done >= done + task.pass.launches);
        done = convolve_device_progress(&task.convolve).done;
    } while (emulator_device_goes_on(&task, NULL));
    assert_int_equal(model.output.copied_bytes, job->output.bytes);
    assert_int_equal(done, convolve_device_progress(&task.convolve).total);
}

static void a_convolution_computes_what_is_loaded_and_stores_what_is_finished(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 1000; i++) {
        struct phyd_job job = any_convolution();
        check_convolution(&job);
    }
}

/* Returns where the round leaves the field. */
static const double *follow_round(const struct emulator_device_task *task, const double *field,
                                  uint32_t *steps)
{
    const struct phyd_wave *wave = &task->job->wave;
    size_t values = 2 * (size_t)wave->rows * wave->columns;
    struct wave_launch launch = {0};
    uint32_t tiles = 0;
    for (unsigned i = 0; i < task->pass.launches; i++, tiles += launch.tiles) {
        launch = wave_device_launch(&task->wave, i, room, room);
        assert_true(launch.first_tile == tiles && launch.tiles > 0);
        assert_true(launch.first_step == *steps && launch.field == field);
        assert_true(launch.next_field >= field + values || launch.next_field + values <= field);
        assert_true((const uint8_t *)(launch.next_field + values) <= launch.mask);
    }
    assert_int_equal(launch.row_tiles, divide_up(wave->columns, WAVE_TILE_SIDE));
    assert_int_equal(tiles, launch.row_tiles * divide_up(wave->rows, WAVE_TILE_SIDE));
    assert_in_range(launch.steps, 1, WAVE_ROUND_STEPS);
    *steps += launch.steps;
    return launch.next_field;
}

static void check_wave(const struct phyd_job *job)
{
    struct emulator_device_task task;
    emulator_device_begin(&task, job, room, room);
    struct array mask = {job->input, emulator_room_bytes(job) - job->input.bytes, 0};
    struct array given = {job->wave.field, 0, 0}, last = given;
    uint32_t steps = 0;
    do {
        struct device_pace pace = any_pace();
        emulator_device_plan(&task, pace);
        if (given.copied_bytes < given.span.bytes) {
            assert_true(task.pass.load.bytes && !task.pass.launches && !task.pass.store.bytes);
            follow(mask.copied_bytes < mask.span.bytes ? &mask : &given, task.pass.load, pace);
        } else if (steps < job->wave.steps) {
            assert_true(task.pass.launches && !task.pass.load.bytes && !task.pass.store.bytes);
            const double *field = (const double *)(room + last.room_offset);
            last.room_offset = (const uint8_t *)follow_round(&task, field, &steps) - room;
        } else {
            assert_true(task.pass.store.bytes && !task.pass.load.bytes && !task.pass.launches);
            follow(&last, task.pass.store, pace);
        }
        assert_int_equal(wave_device_progress(&task.wave).done, steps);
    } while (emulator_device_goes_on(&task, NULL));
    assert_int_equal(steps, job->wave.steps);
    assert_int_equal(last.copied_bytes, last.span.bytes);
}

static void a_wave_takes_every_tile_through_every_step(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 300; i++) {
        struct phyd_job job = {.kind = PHYD_WAVE};
        job.wave.rows = between(1, 500);
        job.wave.columns = between(1, 500);
        job.wave.steps = between(1, 40);
        job.input = (struct phyd_span){3, (uint64_t)job.wave.rows * job.wave.columns};
        job.wave.field = (struct phyd_span){1 << 20, 2 * sizeof(double) * job.input.bytes};
        check_wave(&job);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_convolution_computes_what_is_loaded_and_stores_what_is_finished),
        cmocka_unit_test(a_wave_takes_every_tile_through_every_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
