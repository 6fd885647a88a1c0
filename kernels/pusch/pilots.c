/* From the grid's DM-RS to the terms of each window's channel. */
#include "kernels/pusch/pilots.h"

#include "kernels/pusch/stages.h"

static ALWAYS_INLINE void add_pilots(struct pilot_row *restrict sum,
                                     const struct window_row *restrict received, unsigned shift,
                                     const struct pilot_row *restrict sent, unsigned dmrs_type,
                                     unsigned count)
{
    for (size_t n = 0; n < count; n++) {
        size_t k = dmrs_place(dmrs_type, n) + shift;
        sum->i[n] += received->i[k] * sent->i[n] + received->q[k] * sent->q[n];
        sum->q[n] += received->q[k] * sent->i[n] - received->i[k] * sent->q[n];
    }
}

/* Adds one DM-RS symbol to the rows of its position. */
static void add_symbol(const struct pusch_task *task, const struct pusch_hop *hop, unsigned window,
                       unsigned symbol, bool is_second, struct pilot_row *rows)
{
    const struct phyd_pusch *pusch = task->pusch;
    unsigned first = pusch_window_start(task, window), count = task->basis->pilots;
    struct sample sequence[WINDOW_PILOTS];
    dmrs_sequence(pusch, hop, symbol, first, task->window_prbs, sequence);
    struct pilot_row sent[NR_MAX_LAYERS];
    for (unsigned s = 0; s < task->sets; s++) {
        float even = pilot_cover(task, s, is_second, 0), odd = pilot_cover(task, s, is_second, 1);
        for (size_t n = 0; n < count; n++) {
            sent[s].i[n] = sequence[n].i * (n % 2 ? odd : even);
            sent[s].q[n] = sequence[n].q * (n % 2 ? odd : even);
        }
    }
    for (unsigned antenna = 0; antenna < task->grid.antennas; antenna++) {
        struct window_row received;
        pusch_read(task, antenna, symbol, (hop->rb_start + first) * NR_PRB_SUBCARRIERS,
                   task->window_prbs * NR_PRB_SUBCARRIERS, &received);
        for (unsigned s = 0; s < task->sets; s++) {
            struct pilot_row *sum = &rows[s * task->grid.antennas + antenna];
            if (pusch->dmrs_type == 1)
                add_pilots(sum, &received, task->set[s].shift, &sent[s], 1, count);
            else
                add_pilots(sum, &received, task->set[s].shift, &sent[s], 2, count);
        }
    }
}

static float scale_for(const struct pilot_row *pilots, unsigned rows)
{
    vector_f32 largest = {0};
    for (const struct pilot_row *row = pilots; row < pilots + rows; row++) {
        for (size_t n = 0; n < WINDOW_PILOTS; n += VECTOR_SAMPLES) {
            struct vector_sample pilot = planes_load(PLANES(row), n);
            largest = vector_max_f32(largest, vector_abs_f32(pilot.i) + vector_abs_f32(pilot.q));
        }
    }
    float most = 0;
    for (unsigned lane = 0; lane < VECTOR_SAMPLES; lane++)
        most = fmaxf(most, largest[lane]);
    return scale_to_one(most);
}

float pusch_read_pilots(const struct pusch_task *task, struct pilot_row *pilots)
{
    struct pilot_row *rows = memset(pilots, 0, pusch_rows(task) * sizeof *pilots);
    const struct pusch_layout *layout = &task->layout;
    for (const struct pusch_hop *hop = layout->hop; hop < layout->hop + layout->hops; hop++) {
        for (unsigned window = 0; window < task->windows; window++) {
            for (unsigned position = 0; position < hop->positions; position++) {
                for (unsigned half = 0; half < layout->dmrs_length; half++)
                    add_symbol(task, hop, window, hop->position_symbols[position] + half, half,
                               rows);
                rows += task->sets * task->grid.antennas;
            }
        }
    }
    task->estimate->boost = pilot_boost(task);
    return scale_for(pilots, pusch_rows(task));
}

/* Returns the row's energy. */
static float take_out_delay(struct pilot_row *row, const struct pilot_row *unramp)
{
    vector_f32 energy = {0};
    for (size_t n = 0; n < WINDOW_PILOTS; n += VECTOR_SAMPLES) {
        struct vector_sample pilot =
            vector_product(planes_load(PLANES(row), n), planes_load(PLANES(unramp), n));
        planes_store(PLANES(row), n, pilot);
        energy += vector_power(pilot);
    }
    return vector_total(energy);
}

static ALWAYS_INLINE void project(const struct pusch_basis *basis, const struct pilot_row *row,
                                  struct term_row *terms, unsigned count)
{
    struct vector_sample sums[WINDOW_TERMS / VECTOR_SAMPLES] = {0};
    for (unsigned n = 0; n < basis->pilots; n++)
#pragma GCC unroll 8
        for (size_t j = 0; j < count; j += VECTOR_SAMPLES)
            vector_accumulate(&sums[j / VECTOR_SAMPLES],
                              planes_load(PLANES(&basis->analysis[n]), j),
                              vector_sample_of(sample_of(row->i[n], row->q[n])));
    for (size_t j = 0; j < WINDOW_TERMS; j += VECTOR_SAMPLES)
        planes_store(PLANES(terms), j, sums[j / VECTOR_SAMPLES]);
}

float pusch_analyse(const struct pusch_task *task, struct pilot_row *pilots, float scale)
{
    const struct pusch_basis *basis = task->basis;
    struct pilot_row unramp = {0};
    for (unsigned n = 0; n < basis->pilots; n++) {
        unramp.i[n] = task->estimate->ramp.i[WINDOW_LEAD + basis->places[n]] * scale;
        unramp.q[n] = -task->estimate->ramp.q[WINDOW_LEAD + basis->places[n]] * scale;
    }
    unsigned rows = pusch_rows(task), ports = 1U + task->shares_pilots;
    float evidence = 0;
    for (unsigned row = 0; row < rows; row++) {
        float energy = take_out_delay(&pilots[row], &unramp);
        if (basis->terms <= WINDOW_TERMS / 2)
            project(basis, &pilots[row], &task->terms[row], WINDOW_TERMS / 2);
        else
            project(basis, &pilots[row], &task->terms[row], WINDOW_TERMS);
        for (unsigned port = 0; port < ports; port++)
            evidence += evidence_of(sample_of(task->terms[row].i[port], task->terms[row].q[port]),
                                    port, basis->pilots, &energy);
    }
    return evidence;
}
