#include "kernels/pusch/brief.h"

#include <phyd/nr.h>

#include "kernels/job/workspace.h"
#include "kernels/signal/grid.h"

enum {
    /* The estimate waits for these runs, so more workers share them. */
    DMRS_RUN_BYTES = 16 << 10,
    MOST_WORKERS = 128,
};

static unsigned subcarriers_of(const struct pusch_task *task)
{
    return task->pusch->rb_count * NR_PRB_SUBCARRIERS;
}

struct pusch_rooms pusch_brief_place(struct pusch_task *task, uint8_t *mapped, uint8_t *device)
{
    struct pusch_rooms rooms = {0};
    struct pusch_brief counted, *brief = room_take(mapped, &rooms.brief_bytes, sizeof *brief);
    brief = brief ? brief : &counted;
    size_t windows = pusch_all_windows(task), *used = &rooms.device_bytes;
    size_t rows = (size_t)task->pusch->symbols * task->grid.antennas;
    size_t precoded = pusch_is_precoded(task->pusch) ? task->layout.elements : 0;

    *used = pusch_task_place(task, device);
    task->estimate = room_take(mapped, &rooms.brief_bytes, sizeof *task->estimate);
    task->errors = room_take(mapped, &rooms.brief_bytes, windows * sizeof *task->errors);
    brief->survey = room_take(device, used, sizeof *brief->survey);
    /* For time samples the task has room for a whole grid. */
    brief->grid =
        pusch_has_time_samples(task->pusch)
            ? (struct sample *)task->samples
            : room_take(device, used, rows * subcarriers_of(task) * sizeof(struct sample));
    size_t radio_rows = (size_t)task->pusch->symbols * task->pusch->radio_antennas;
    brief->radio_grid =
        room_take(device, used, radio_rows * subcarriers_of(task) * sizeof(struct sample));
    brief->covariances = room_take(device, used, windows * sizeof *brief->covariances);
    brief->precoded = room_take(device, used, precoded * sizeof *brief->precoded);
    brief->precoded_errors = room_take(device, used, precoded * sizeof(float));
    return rooms;
}

static struct pusch_runs runs_of(const struct pusch_task *task, bool with_dmrs)
{
    struct pusch_runs runs = {0};
    if (pusch_has_time_samples(task->pusch))
        return runs;
    unsigned bytes = with_dmrs ? DMRS_RUN_BYTES : GANG_STAGING_BYTES;
    runs.rows = max_unsigned(bytes / grid_staged_bytes(task->grid.format, subcarriers_of(task)), 1);
    for (unsigned i = 0; i < task->layout.hops; i++) {
        const struct pusch_hop *hop = &task->layout.hop[i];
        for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++)
            if (pusch_is_dmrs_symbol(task->pusch, symbol) == with_dmrs)
                runs.symbols[i][runs.symbol_counts[i]++] = (uint8_t)symbol;
        runs.counts[i] = divide_up(runs.symbol_counts[i] * task->grid.antennas, runs.rows);
    }
    return runs;
}

static void write_hop(struct pusch_brief *brief, const struct pusch_task *task, unsigned index)
{
    const struct pusch_hop *hop = &task->layout.hop[index];
    struct dmrs_recipe *recipe = brief->recipes[index];
    pusch_make_polynomials(task, hop, &brief->polynomials[index]);
    for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++)
        if (pusch_is_dmrs_symbol(task->pusch, symbol))
            *recipe++ = dmrs_recipe_of(task->pusch, hop, symbol);
}

struct gang_task pusch_brief_write(const struct pusch_task *task, uint8_t *mapped,
                                   int16_t *kept_llrs)
{
    const struct phyd_pusch *pusch = task->pusch;
    struct pusch_brief *brief = (struct pusch_brief *)mapped;
    brief->task = *task;
    brief->pusch = *pusch;
    brief->kept_llrs = kept_llrs;
    brief->scrambling_seed = phyd_nr_scrambling_seed(pusch->rnti, pusch->n_id);
    brief->dmrs = runs_of(task, true);
    brief->plain = runs_of(task, false);
    for (unsigned hop = 0; hop < task->layout.hops; hop++)
        write_hop(brief, task, hop);

    unsigned workers = pusch_all_windows(task) + max_unsigned(pusch_run_count(&brief->plain), 1);
    struct gang_task gang = {
        .brief = brief, .brief_bytes = offsetof(struct pusch_brief, ofdm), .sort = GANG_PUSCH};
    if (pusch_has_time_samples(pusch)) {
        pusch_task_demodulation(task, &brief->ofdm);
        gang.brief_bytes = sizeof *brief;
        workers = max_unsigned(workers, pusch->symbols * task->layout.input.antennas);
    }
    gang.most_workers = (uint16_t)min_unsigned(workers, MOST_WORKERS);
    return gang;
}
