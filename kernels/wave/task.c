#include "kernels/wave/task.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "proto/portable.h"

/* Estimates for one core with AVX2. */
#define CELL_NS 1.0 /* between 0.5 in the open and 1.5 among walls */
#define ROW_NS 30.0
#define STEP_NS 20.0
#define RECEIVER_NS 6.0
#define CLEARED_CELL_NS 8.0 /* mostly the first touch of the field's pages */

struct row_range {
    uint32_t first, end;
};

static size_t index_of(const struct wave_grid *grid, struct phyd_cell cell)
{
    return (size_t)cell.row * grid->columns + cell.column;
}

static bool is_inside(const struct wave_grid *grid, struct phyd_cell cell)
{
    return cell.row < grid->rows && cell.column < grid->columns &&
           grid->mask[index_of(grid, cell)] & 1;
}

enum phyd_field wave_read_receivers(const struct phyd_job *job, const uint8_t *arena,
                                    struct phyd_cell cells[PHYD_MAX_WAVE_RECEIVERS])
{
    const struct phyd_wave *wave = &job->wave;
    const struct wave_grid grid = {arena + job->input.offset, wave->rows, wave->columns,
                                   wave->loss};
    if (wave->source_steps > 0 && !is_inside(&grid, wave->source_cell))
        return PHYD_FIELD_SOURCE;
    memcpy(cells, arena + wave->receiver_cells.offset, wave->receivers * sizeof *cells);
    for (unsigned i = 0; i < wave->receivers; i++)
        if (!is_inside(&grid, cells[i]))
            return PHYD_FIELD_RECEIVERS;
    return PHYD_FIELD_NONE;
}

static uint32_t parts_in_phase(const struct wave_task *task)
{
    if (task->phase == WAVE_CLEARING)
        return divide_up(task->grid.rows, task->clearing_rows);
    return divide_up(task->grid.rows, task->band_rows) - (task->phase == WAVE_SEAMS);
}

static unsigned parts_in_pass(const struct wave_task *task)
{
    if (task->first_step == task->steps)
        return 0;
    return MIN(task->pass_parts, parts_in_phase(task) - task->first_part);
}

static uint32_t steps_in_round(const struct wave_task *task)
{
    return MIN(task->round_steps, task->steps - task->first_step);
}

static uint32_t at_least_one(double count)
{
    return count < 1 ? 1 : (uint32_t)count;
}

/* Seams stay apart if a band has two rows for each step of a round. With n steps, a band or a seam
 * then has about n^2 rows to update. A small grid is one band, with no edges to lose. */
static void size_passes(struct wave_task *task, struct pass_limits limits)
{
    double row_ns = task->grid.columns * CELL_NS + ROW_NS;
    double step_ns = STEP_NS + task->receivers * RECEIVER_NS;
    task->round_steps = at_least_one(sqrt(limits.part_ns / row_ns));
    task->band_rows = 2 * task->round_steps;
    if (task->band_rows >= task->grid.rows)
        task->round_steps = at_least_one(limits.part_ns / (task->grid.rows * row_ns + step_ns));
    task->clearing_rows = at_least_one(limits.part_ns / (task->grid.columns * CLEARED_CELL_NS));
    task->pass_parts = limits.parts;
}

enum phyd_field wave_prepare(struct wave_task *task, const struct phyd_job *job, uint8_t *arena,
                             struct pass_limits limits, unsigned *parts)
{
    const struct phyd_wave *wave = &job->wave;
    *task = (struct wave_task){
        .grid = {arena + job->input.offset, wave->rows, wave->columns, wave->loss},
        .field = (double *)(arena + wave->field.offset),
        .traces = (double *)(arena + job->output.offset),
        .source = (const double *)(arena + wave->source.offset),
        .steps = wave->steps,
        .source_steps = wave->source_steps,
        .receivers = wave->receivers,
        .source_cell = wave->source_cell,
    };
    enum phyd_field fault = wave_read_receivers(job, arena, task->receiver_cells);
    if (fault)
        return fault;
    size_passes(task, limits);
    *parts = parts_in_pass(task);
    return PHYD_FIELD_NONE;
}

static void end_phase(struct wave_task *task)
{
    task->first_part = 0;
    if (task->phase == WAVE_BANDS && parts_in_phase(task) > 1 && steps_in_round(task) > 1) {
        task->phase = WAVE_SEAMS;
        return;
    }
    if (task->phase != WAVE_CLEARING)
        task->first_step += steps_in_round(task);
    task->phase = WAVE_BANDS;
}

unsigned wave_next_pass(struct wave_task *task)
{
    task->first_part += parts_in_pass(task);
    if (task->first_part == parts_in_phase(task))
        end_phase(task);
    return parts_in_pass(task);
}

struct phyd_progress wave_progress(const struct wave_task *task)
{
    return (struct phyd_progress){task->first_step, task->steps};
}

/* The field after so many steps. The two levels take turns, and the last must be the first. */
static double *level_after(const struct wave_task *task, uint32_t steps)
{
    return task->field + (size_t)((task->steps - steps) % 2) * task->grid.rows * task->grid.columns;
}

/* Also moves each level to where level_after() has it. */
static void clear_outside(const struct wave_task *task, uint32_t part)
{
    const struct wave_grid *grid = &task->grid;
    size_t cells = (size_t)grid->rows * grid->columns;
    size_t part_cells = (size_t)task->clearing_rows * grid->columns;
    double *now = level_after(task, 0), *earlier = level_after(task, 1);
    for (size_t at = part * part_cells; at < MIN((part + 1) * part_cells, cells); at++) {
        double given_now = task->field[at], given_earlier = task->field[cells + at];
        bool inside = grid->mask[at] & 1;
        now[at] = inside ? given_now : 0;
        earlier[at] = inside ? given_earlier : 0;
    }
}

/* `step` counts from the start of the round. */
static struct row_range band_rows(const struct wave_task *task, uint32_t band, uint32_t step)
{
    uint32_t first = band * task->band_rows, end = first + task->band_rows;
    return (struct row_range){band == 0 ? 0 : first + step,
                              end >= task->grid.rows ? task->grid.rows : end - step};
}

static struct row_range seam_rows(const struct wave_task *task, uint32_t seam, uint32_t step)
{
    uint32_t middle = (seam + 1) * task->band_rows;
    return (struct row_range){middle - step, MIN(middle + step, task->grid.rows)};
}

static bool holds(struct row_range rows, struct phyd_cell cell)
{
    return cell.row >= rows.first && cell.row < rows.end;
}

static void take_step(const struct wave_task *task, uint32_t step, struct row_range rows,
                      wave_rows_function *update_rows)
{
    const struct wave_grid *grid = &task->grid;
    double *next = level_after(task, step + 1);
    update_rows(grid, level_after(task, step), next, rows.first, rows.end);

    if (step < task->source_steps && holds(rows, task->source_cell))
        next[index_of(grid, task->source_cell)] += task->source[step];
    for (size_t i = 0; i < task->receivers; i++)
        if (holds(rows, task->receiver_cells[i]))
            task->traces[i * task->steps + step] = next[index_of(grid, task->receiver_cells[i])];
}

void wave_run_part(const struct wave_task *task, unsigned part, wave_rows_function *update_rows)
{
    part += task->first_part;
    if (task->phase == WAVE_CLEARING) {
        clear_outside(task, part);
        return;
    }
    for (uint32_t step = 0; step < steps_in_round(task); step++)
        take_step(task, task->first_step + step,
                  task->phase == WAVE_BANDS ? band_rows(task, part, step)
                                            : seam_rows(task, part, step),
                  update_rows);
}
