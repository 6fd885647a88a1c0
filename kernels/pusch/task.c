#include "kernels/pusch/task.h"

#include "kernels/job/workspace.h"
#include "kernels/pusch/dmrs.h"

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

static unsigned idle_subcarriers(const struct pusch_task *task)
{
    unsigned idle = NR_WHOLE_PRB & ~task->layout.dmrs_data_mask;
    for (unsigned set = 0; set < task->sets; set++)
        for (unsigned n = 0; n < dmrs_prb_pilots(task->pusch); n++)
            idle &= ~(1U << (dmrs_place(task->pusch->dmrs_type, n) + task->set[set].shift));
    return idle;
}

size_t pusch_task_init(struct pusch_task *task, const struct phyd_job *job, uint8_t *arena)
{
    const struct phyd_pusch *pusch = task->pusch = &job->pusch;
    pusch_layout_of(job, &task->layout);
    size_t margin_bytes = (size_t)pusch->margin_samples * sample_bytes(pusch->grid.format);
    task->samples = task->input = arena ? arena + job->input.offset + margin_bytes : NULL;
    task->uci = arena && pusch->uci.bytes ? (int16_t *)(arena + pusch->uci.offset) : NULL;
    task->grid = task->layout.input;
    if (pusch_has_time_samples(pusch))
        grid_layout_of(&(struct phyd_grid){.format = PHYD_CF32, .antennas = pusch->grid.antennas},
                       NR_SLOT_SYMBOLS, pusch->carrier_prbs * NR_PRB_SUBCARRIERS, &task->grid);
    task->window_prbs = min_unsigned(pusch->rb_count, WINDOW_PRBS);
    task->windows = divide_up(pusch->rb_count, task->window_prbs);
    find_sets(task);
    task->basis = pusch_basis_of(task->window_prbs, pusch->dmrs_type, task->shares_pilots);
    task->pilots = task->basis->pilots;
    task->basis_terms = task->basis->terms;
    task->idle_mask = idle_subcarriers(task);
    return pusch_task_place(task, NULL);
}

size_t pusch_task_place(struct pusch_task *task, uint8_t *room)
{
    const struct pusch_layout *layout = &task->layout;
    size_t used = 0;
    task->estimate = room_take(room, &used, sizeof *task->estimate);
    task->window = room_take(room, &used, pusch_all_windows(task) * sizeof *task->window);
    task->errors = room_take(room, &used, pusch_all_windows(task) * sizeof *task->errors);
    task->terms = room_take(room, &used, pusch_rows(task) * sizeof *task->terms);
    task->mixed = task->llrs =
        room_take(room, &used, layout->decode.ldpc.coded_bits * sizeof(int16_t));
    if (pusch_has_uci(task->pusch))
        task->mixed = room_take(
            room, &used, layout->elements * pusch_element_bits(task->pusch) * sizeof(int16_t));
    if (pusch_has_time_samples(task->pusch))
        task->samples = room_take(room, &used, task->grid.bytes);
    return used;
}

void pusch_task_demodulation(const struct pusch_task *task, struct signal_task *ofdm)
{
    struct phyd_job job = pusch_demodulation(task->pusch);
    signal_task_init(ofdm, &job, (uint8_t *)task->input);
    ofdm->weights = task->weights;
    ofdm->output = (void *)task->samples;
    ofdm->layout.input_samples =
        task->layout.input.antenna_stride / sample_bytes(ofdm->layout.input_format);
}

void pusch_make_polynomials(const struct pusch_task *task, const struct pusch_hop *hop,
                            struct hop_polynomials *polynomials)
{
    *polynomials = (struct hop_polynomials){0};
    float(*values)[PUSCH_MAX_ORDERS] = polynomials->at;
    unsigned end = NR_SLOT_SYMBOLS + hop->positions;
    for (unsigned order = 0; order < pusch_orders(hop); order++) {
        for (unsigned n = 0; n < end; n++) {
            float time = n < NR_SLOT_SYMBOLS ? (float)n
                                             : pusch_position_time(task, hop, n - NR_SLOT_SYMBOLS);
            values[n][order] = order ? values[n][order - 1] * time : 1;
        }
        for (unsigned other = 0; other <= order; other++) {
            float overlap = 0;
            for (unsigned n = NR_SLOT_SYMBOLS; n < end; n++)
                overlap += values[n][order] * values[n][other];
            float factor = other < order ? overlap : 1 - 1 / sqrtf(overlap);
            for (unsigned n = 0; n < end; n++)
                values[n][order] -= factor * values[n][other];
        }
    }
}

void pusch_task_report(const struct pusch_task *task, struct phyd_pusch_result *result)
{
    const struct pusch_estimate *estimate = task->estimate;
    float spacing_hz = (float)(15000 << task->pusch->numerology), error = 0;
    for (unsigned window = 0; window < pusch_all_windows(task); window++)
        error += task->errors[window];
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
