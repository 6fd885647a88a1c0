/* Wave jobs through a daemon, against the rules for a cell and against physics. */
#include <complex.h>
#include <math.h>

#include "test/support/rig.h"

struct scene {
    struct phyd_job job;
    int rows, columns, cells;
    uint8_t *mask;
    double *field, *source, *traces;
    struct phyd_cell *receivers;
};

static struct scene room_of(struct rig *rig, struct phyd_wave wave)
{
    struct phyd_job job = rig_wave(rig, wave);
    return (struct scene){.job = job,
                          .rows = (int)wave.rows,
                          .columns = (int)wave.columns,
                          .cells = (int)(wave.rows * wave.columns),
                          .mask = rig_at(rig, job.input),
                          .field = rig_at(rig, job.wave.field),
                          .source = rig_at(rig, job.wave.source),
                          .traces = rig_at(rig, job.output),
                          .receivers = rig_at(rig, job.wave.receiver_cells)};
}

/* A block of wall, pillars, and noise in both levels, also outside. The first cell is inside. */
static struct scene cluttered_room(struct rig *rig, struct phyd_wave wave)
{
    struct scene room = room_of(rig, wave);
    for (int i = 0; i < room.cells; i++) {
        bool in_block = i / room.columns > room.rows * 3 / 4 && i % room.columns > room.columns / 3;
        bool is_inside = i == 0 || (!in_block && rig_between(rig, 0, 50) > 0);
        room.mask[i] = (uint8_t)(2 * rig_between(rig, 0, 127) + is_inside);
        room.field[i] = rig_uniform(rig);
        room.field[room.cells + i] = rig_uniform(rig);
    }
    return room;
}

static bool is_inside(const struct scene *room, int row, int column)
{
    return row >= 0 && row < room->rows && column >= 0 && column < room->columns &&
           room->mask[row * room->columns + column] % 2;
}

static double model_cell(const struct scene *room, const double *u1, double u2, int row, int column)
{
    static const int moves[4][2] = {{-1, 0}, {0, -1}, {1, 0}, {0, 1}};
    if (!is_inside(room, row, column))
        return 0;
    double sum = 0, k = 0, lf = room->job.wave.loss;
    for (int i = 0; i < 4; i++) {
        if (is_inside(room, row + moves[i][0], column + moves[i][1])) {
            sum += u1[(row + moves[i][0]) * room->columns + column + moves[i][1]];
            k++;
        }
    }
    double u0 = (2 - k / 2) * u1[row * room->columns + column] + sum / 2 - u2;
    return (u0 + lf * (4 - k) * u2) / (1 + lf * (4 - k));
}

static void model_step(const struct scene *room, double *field)
{
    double *next = zeroed(room->cells * sizeof *next), *earlier = field + room->cells;
    for (int i = 0; i < room->cells; i++)
        next[i] = model_cell(room, field, earlier[i], i / room->columns, i % room->columns);
    for (int i = 0; i < room->cells; i++) {
        earlier[i] = room->mask[i] % 2 ? field[i] : 0;
        field[i] = next[i];
    }
    free(next);
}

static void assert_close(double found, double expected, double tolerance)
{
    if (!(fabs(found - expected) <= tolerance))
        fail_msg("found %.17g, expected %.17g", found, expected);
}

static struct phyd_cell any_open_cell(struct rig *rig, struct scene *room)
{
    struct phyd_cell cell = {rig_between(rig, 0, room->rows - 1),
                             rig_between(rig, 0, room->columns - 1)};
    room->mask[cell.row * room->columns + cell.column] = 1;
    return cell;
}

static void check_against_model(struct rig *rig, struct phyd_wave wave)
{
    struct scene room = cluttered_room(rig, wave);
    struct phyd_cell source = room.job.wave.source_cell = any_open_cell(rig, &room);
    for (unsigned i = 0; i < wave.receivers; i++)
        room.receivers[i] = i == 0 ? source : any_open_cell(rig, &room);
    for (unsigned step = 0; step < wave.source_steps; step++)
        room.source[step] = rig_uniform(rig);
    double *field =
        memcpy(zeroed(room.job.wave.field.bytes), room.field, room.job.wave.field.bytes);
    rig_run_long(rig, &room.job);

    for (unsigned step = 0; step < wave.steps; step++) {
        model_step(&room, field);
        if (step < wave.source_steps)
            field[source.row * room.columns + source.column] += room.source[step];
        for (unsigned i = 0; i < wave.receivers; i++)
            assert_close(room.traces[i * wave.steps + step],
                         field[room.receivers[i].row * room.columns + room.receivers[i].column],
                         1e-11);
    }
    for (int i = 0; i < 2 * room.cells; i++)
        assert_close(room.field[i], field[i], room.mask[i % room.cells] % 2 ? 1e-11 : 0);
    free(field);
}

static void every_cell_follows_its_rule(void **state)
{
    static const struct phyd_wave waves[] = {
        {.rows = 1, .columns = 1, .steps = 1, .receivers = 1},
        {.rows = 1, .columns = 50, .steps = 20, .source_steps = 20, .receivers = 2, .loss = 0.2},
        {.rows = 50, .columns = 1, .steps = 21, .source_steps = 3, .loss = 3},
        {.rows = 30, .columns = 2, .steps = 21, .source_steps = 3, .receivers = 1},
        {.rows = 37, .columns = 66, .steps = 40, .source_steps = 9, .receivers = 64},
        {.rows = 131, .columns = 203, .steps = 45, .source_steps = 30, .receivers = 9, .loss = 0.1},
        {.rows = 19, .columns = PHYD_MAX_WAVE_SIDE, .steps = 6, .receivers = 3, .loss = 0.1},
    };
    for (size_t i = 0; i < COUNT_OF(waves); i++)
        check_against_model(*state, waves[i]);
}

/* Under a Hann window. The frequency is in cycles a step. */
static double strength_at(const double *trace, unsigned steps, double frequency)
{
    double complex sum = 0, phase = 1, turn = cexp(-2 * M_PI * I * frequency);
    double complex window = 1, window_turn = cexp(2 * M_PI * I / steps);
    for (unsigned step = 0; step < steps; step++) {
        sum += trace[step] * (1 - creal(window)) * phase;
        phase *= turn;
        window *= window_turn;
    }
    return cabs(sum);
}

static void a_rigid_rectangle_rings_at_its_modes(void **state)
{
    enum {
        WIDTH = 40,
        HEIGHT = 30,
        STEPS = 8192,
    };
    struct scene room = room_of(*state, (struct phyd_wave){.rows = HEIGHT + 2,
                                                           .columns = WIDTH + 2,
                                                           .steps = STEPS,
                                                           .source_steps = 3,
                                                           .source_cell = {1, 1},
                                                           .receivers = 1});
    for (int i = 0; i < room.cells; i++)
        room.mask[i] = i / room.columns % (HEIGHT + 1) && i % room.columns % (WIDTH + 1);
    memcpy(room.source, (double[]){1, -2, 1}, 3 * sizeof(double));
    room.receivers[0] = (struct phyd_cell){HEIGHT, WIDTH};
    rig_run_long(*state, &room.job);

    static const double modes[][2] = {{1, 0}, {0, 1}, {1, 1}, {2, 0}, {2, 1}, {0, 2}, {1, 2}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        /* c / 2 times the hypotenuse, where c is 1 / sqrt(2) cells a step. */
        double analytic = M_SQRT1_2 / 2 * hypot(modes[i][0] / WIDTH, modes[i][1] / HEIGHT);
        double peak = 0, least = INFINITY, peak_ratio = 0;
        for (int offset = -15; offset <= 15; offset++) {
            double ratio = 1 + offset * 0.002;
            double strength = strength_at(room.traces, STEPS, analytic * ratio);
            peak_ratio = strength > peak ? ratio : peak_ratio;
            peak = fmax(peak, strength);
            least = fmin(least, strength);
        }
        assert_close(peak_ratio, 1, 0.01);
        assert_true(peak > 100 * least);
    }
}

/* The scheme's own: kinetic in each cell, and potential between each two that are inside. */
static double energy_of(const struct scene *room)
{
    const double *now = room->field, *earlier = room->field + room->cells;
    double energy = 0;
    for (int i = 0; i < room->cells; i++) {
        int row = i / room->columns, column = i % room->columns, below = i + room->columns;
        if (!is_inside(room, row, column))
            continue;
        energy += (now[i] - earlier[i]) * (now[i] - earlier[i]) / 2;
        if (is_inside(room, row, column + 1))
            energy += (now[i] - now[i + 1]) * (earlier[i] - earlier[i + 1]) / 4;
        if (is_inside(room, row + 1, column))
            energy += (now[i] - now[below]) * (earlier[i] - earlier[below]) / 4;
    }
    return energy;
}

static void rigid_walls_conserve_energy(void **state)
{
    struct scene room =
        cluttered_room(*state, (struct phyd_wave){.rows = 24, .columns = 50, .steps = 1001});
    double energy = energy_of(&room);
    assert_true(energy > 100);
    for (unsigned run = 0; run < 10; run++) {
        rig_run_long(*state, &room.job);
        assert_close(energy_of(&room) / energy, 1, 1e-10);
    }
}

static void lossy_walls_only_lose_it(void **state)
{
    static const double losses[] = {0.001, 0.1, 0.35, 5, PHYD_MAX_WAVE_LOSS};
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        struct scene room = cluttered_room(
            *state, (struct phyd_wave){.rows = 20, .columns = 40, .steps = 1, .loss = losses[i]});
        for (unsigned step = 0; step < 60; step++) {
            double before = energy_of(&room);
            rig_run_long(*state, &room.job);
            assert_true(energy_of(&room) < before && energy_of(&room) > 0);
        }
    }
}

static void a_run_continues_to_the_bit(void **state)
{
    struct scene room = cluttered_room(
        *state, (struct phyd_wave){.rows = 150, .columns = 150, .steps = 100, .loss = 0.02});
    size_t bytes = room.job.wave.field.bytes;
    struct phyd_job continued = room.job;
    continued.wave.field = rig_take(*state, bytes, sizeof(double));
    memcpy(rig_at(*state, continued.wave.field), room.field, bytes);

    rig_run_long(*state, &room.job);
    continued.wave.steps = 33;
    rig_run_long(*state, &continued);
    continued.wave.steps = 67;
    rig_run_long(*state, &continued);
    assert_memory_equal(rig_at(*state, continued.wave.field), room.field, bytes);
}

static void the_wave_front_has_no_tiny_numbers(void **state)
{
    struct scene room = room_of(
        *state, (struct phyd_wave){.rows = 1, .columns = 1200, .steps = 1100, .source_steps = 1});
    room.source[0] = 1;
    rig_run_long(*state, &room.job);
    double least = 1;
    for (int i = 0; i < 2 * room.cells; i++)
        least = room.field[i] == 0 ? least : fmin(least, fabs(room.field[i]));
    assert_true(least >= 1e-150 && least < 1e-140);
}

static void expect_invalid(struct rig *rig, const struct scene *room, enum phyd_field field)
{
    uint8_t *before = memcpy(zeroed(rig->used), rig->arena, rig->used);
    struct phyd_completion done = rig_call(rig, room->job);
    assert_int_equal(done.status, PHYD_INVALID);
    assert_int_equal(done.field, field);
    assert_memory_equal(before, rig->arena, rig->used);
    free(before);
}

static void cells_outside_the_mask_are_refused(void **state)
{
    static const struct phyd_cell outside[] = {{2, 3}, {10, 0}, {0, 20}, {UINT16_MAX, UINT16_MAX}};
    struct scene room = cluttered_room(
        *state, (struct phyd_wave){
                    .rows = 10, .columns = 20, .steps = 5, .source_steps = 1, .receivers = 2});
    room.mask[2 * 20 + 3] = 0;
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        room.receivers[1] = outside[i];
        expect_invalid(*state, &room, PHYD_FIELD_RECEIVERS);
    }
    room.receivers[1] = room.receivers[0];
    room.job.wave.source_cell = outside[0];
    expect_invalid(*state, &room, PHYD_FIELD_SOURCE);
}

int main(void)
{
    phyd = test_daemon_start("[cpu]\nworkers = 2\n");
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_cell_follows_its_rule),
        RIG_TEST(a_rigid_rectangle_rings_at_its_modes),
        RIG_TEST(rigid_walls_conserve_energy),
        RIG_TEST(lossy_walls_only_lose_it),
        RIG_TEST(a_run_continues_to_the_bit),
        RIG_TEST(the_wave_front_has_no_tiny_numbers),
        RIG_TEST(cells_outside_the_mask_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
