#include "kernels/pusch/task.h"

#include "kernels/pusch/dmrs.h"
#include "proto/cache_line.h"

enum {
    /* TS 38.213 4.2: a step is 16 samples of 2048 to a symbol. */
    ADVANCE_STEPS_IN_SYMBOL = 128,
    ADVANCE_UNCHANGED = 31,
    MOST_ADVANCE = 63,
};

static void find_sets(struct pusch_task *task)
{
    const struct phyd_pusch *pusch = task->pusch;
    unsigned ports = pusch->dmrs_ports;
    task->shares_pilots = ports >> 1 & ports & 0x5555;
    task->sets = 0;
    for (unsigned layer = 0, last = 0; ports; layer++, ports &= ports - 1) {
        unsigned number = (unsigned)__builtin_ctz(ports);
        struct dmrs_port port = dmrs_port_of(pusch->dmrs_type, number);
        if (layer == 0 || number / 2 != last / 2)
            task->set[task->sets++] = (struct pilot_set){
                (uint8_t)dmrs_group_shift(pusch, port.cdm_group), port.flips_in_time,
                port.flips_in_frequency && !task->shares_pilots};
        task->layer_set[layer] = (uint8_t)(task->sets - 1);
        task->layer_port[layer] = port.flips_in_frequency && task->shares_pilots;
        last = number;
    }
}

size_t pusch_task_init(struct pusch_task *task, const struct phyd_job *job, uint8_t *arena)
{
    const struct phyd_pusch *pusch = task->pusch = &job->pusch;
    pusch_layout_of(job, &task->layout);
    task->samples = task->input = arena ? arena + job->input.offset : NULL;
    task->uci = arena && pusch->uci.bytes ? (int16_t *)(arena + pusch->uci.offset) : NULL;
    task->grid = task->layout.input;
    if (pusch->flags & PHYD_PUSCH_TIME_SAMPLES)
        grid_layout_of(&(struct phyd_grid){.format = PHYD_CF32, .antennas = pusch->grid.antennas},
                       NR_SLOT_SYMBOLS, pusch->carrier_prbs * NR_PRB_SUBCARRIERS, &task->grid);
    task->window_prbs = min_unsigned(pusch->rb_count, WINDOW_PRBS);
    task->windows = divide_up(pusch->rb_count, task->window_prbs);
    find_sets(task);
    task->basis = pusch_basis_of(task->window_prbs, pusch->dmrs_type, task->shares_pilots);
    return pusch_task_place(task, NULL);
}

static void *take(uint8_t *room, size_t *used, size_t bytes)
{
    void *memory = room ? room + *used : NULL;
    *used += bytes + -bytes % CACHE_LINE_BYTES;
    return memory;
}

size_t pusch_task_place(struct pusch_task *task, uint8_t *room)
{
    const struct pusch_layout *layout = &task->layout;
    size_t used = 0;
    task->estimate = take(room, &used, sizeof *task->estimate);
    task->window = take(room, &used, layout->hops * task->windows * sizeof *task->window);
    task->terms = take(room, &used, pusch_rows(task) * sizeof *task->terms);
    task->mixed = task->llrs = take(room, &used, layout->decode.ldpc.coded_bits * sizeof(int16_t));
    if (pusch_has_uci(task->pusch))
        task->mixed =
            take(room, &used, layout->elements * pusch_element_bits(task->pusch) * sizeof(int16_t));
    if (task->pusch->flags & PHYD_PUSCH_TIME_SAMPLES)
        task->samples = take(room, &used, task->grid.bytes);
    return used;
}

void pusch_task_report(const struct pusch_task *task, struct phyd_pusch_result *result)
{
    const struct pusch_estimate *estimate = task->estimate;
    float spacing_hz = (float)(15000 << task->pusch->numerology), error = 0;
    for (unsigned window = 0; window < task->layout.hops * task->windows; window++)
        error += task->window[window].error;
    error /= (float)(task->layout.elements * task->pusch->layers);

    result->flags |= estimate->has_turn ? PHYD_PUSCH_HAS_CFO : 0;
    result->delay_us = estimate->delay * 1e6F / spacing_hz;
    result->cfo_hz = estimate->turn * spacing_hz / (2 * (float)M_PI * NR_SYMBOL_PERIOD);
    result->sinr_db = 10 * log10f(fmaxf(1 - error, 1e-4F) / fmaxf(error, 1e-7F));
    result->signal_power = estimate->signal;
    result->noise_power = estimate->noise;
    result->timing_advance = (uint16_t)clamp_int(
        ADVANCE_UNCHANGED + (int)lrintf(estimate->delay * ADVANCE_STEPS_IN_SYMBOL), 0,
        MOST_ADVANCE);
}
