#include "client/cli/iq_search/slot.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "kernels/pusch/retry.h"
#include "kernels/pusch/transmit.h"
#include "kernels/signal/compare.h"
#include "proto/cache_line.h"

/* The smallest converters in radios have 12 bits. */
#define LEAST_FULL_SCALE 2047

void iq_slot_open(struct iq_slot *slot, const struct capture_round *round,
                  const struct cpu_workspace *cpu)
{
    const struct phyd_pusch *pusch = &round->job.pusch;
    *slot = (struct iq_slot){.job = round->job, .cpu = cpu, .input = uplink_input_of(&round->job)};
    pusch_layout_of(&round->job, &slot->layout);
    slot->samples = allocate(uplink_input_samples(&slot->input), sizeof *slot->samples);
    slot->grid = allocate(pusch->grid.antennas * pusch_grid_samples(pusch), sizeof *slot->grid);
    uplink_input_unpack(&slot->input, round->sections[JOB_INPUT].data, slot->samples);
    if (!pusch_has_time_samples(pusch))
        return;

    slot->moved = allocate(uplink_input_samples(&slot->input), sizeof *slot->moved);
    struct phyd_job job = pusch_demodulation(pusch);
    job.ofdm.input_format = PHYD_CF32;
    signal_task_init(&slot->demodulation, &job, (uint8_t *)slot->moved);
    slot->demodulation.output = slot->grid;
    if (pusch_combines(pusch))
        slot->demodulation.weights = captured_weights(round);
}

void iq_slot_close(struct iq_slot *slot)
{
    free(slot->samples);
    free(slot->grid);
    free(slot->moved);
}

/* Turns the first sample by `first` circles, and each next one by `step` more. */
static void turn(struct sample *samples, size_t count, double first, double step)
{
    double complex phasor = cexp(2 * M_PI * I * first), stride = cexp(2 * M_PI * I * step);
    for (size_t n = 0; (first != 0 || step != 0) && n < count; n++, phasor *= stride)
        samples[n] =
            sample_product(samples[n], sample_of((float)creal(phasor), (float)cimag(phasor)));
}

static void demodulate(struct iq_slot *slot, long shift, double offset, unsigned symbol)
{
    const struct signal_layout *layout = &slot->demodulation.layout;
    struct ofdm_symbol at = layout->symbols[symbol];
    long count = at.prefix_samples + layout->points, captured = slot->input.count;
    long first = slot->job.pusch.margin_samples + shift + at.first_sample;
    double step = -offset / layout->points;
    for (size_t antenna = 0; antenna < slot->input.layout.antennas; antenna++) {
        const struct sample *from = slot->samples + antenna * slot->input.count;
        struct sample *to = slot->moved + antenna * layout->input_samples + at.first_sample;
        for (long n = 0; n < count; n++)
            to[n] = first + n >= 0 && first + n < captured ? from[first + n] : sample_of(0, 0);
        turn(to, (size_t)count, step * at.first_sample, step);
    }
    signal_cpu_run(slot->cpu->signal, &slot->demodulation, (struct row_range){symbol, 1});
}

void iq_slot_view(struct iq_slot *slot, struct iq_place place, unsigned symbols)
{
    const struct phyd_pusch *pusch = &slot->job.pusch;
    size_t subcarriers = pusch->carrier_prbs * NR_PRB_SUBCARRIERS;
    long shift = lround(place.delay * pusch->grid.points);
    double delay_left = place.delay - (slot->moved ? (double)shift / pusch->grid.points : 0);
    for (; symbols; symbols &= symbols - 1) {
        unsigned symbol = (unsigned)__builtin_ctz(symbols);
        if (slot->moved)
            demodulate(slot, shift, place.offset, symbol);
        for (unsigned antenna = 0; antenna < pusch->grid.antennas; antenna++) {
            struct sample *row = iq_slot_row(slot, antenna, symbol);
            if (!slot->moved)
                memcpy(row, slot->samples + (row - slot->grid), subcarriers * sizeof *row);
            turn(row, subcarriers, slot->moved ? 0 : -place.offset * NR_SYMBOL_PERIOD * symbol,
                 delay_left);
        }
    }
}

struct phyd_job iq_slot_job(const struct iq_slot *slot, int prbs)
{
    struct phyd_job job = {.kind = PHYD_PUSCH, .pusch = slot->job.pusch};
    struct phyd_pusch *pusch = &job.pusch;
    pusch->flags &= ~(PHYD_PUSCH_TIME_SAMPLES | PHYD_PUSCH_COMBINE | PHYD_PUSCH_CONJUGATE);
    pusch->grid = (struct phyd_grid){.format = PHYD_CF32, .antennas = pusch->grid.antennas};
    pusch->weights_id = pusch->evidence_bytes = pusch->margin_samples = pusch->radio_antennas = 0;
    pusch->uci = (struct phyd_span){0};
    pusch->rb_start += prbs;
    return job;
}

struct phyd_pusch_result iq_slot_receive(struct iq_slot *slot, struct iq_place place, int16_t *llrs)
{
    struct phyd_job job = iq_slot_job(slot, place.prbs);
    struct cpu_workspace cpu = *slot->cpu;
    struct pusch_task task;
    size_t bytes = pusch_task_init(&task, &job, (uint8_t *)slot->grid);
    uint8_t *room = aligned_alloc(CACHE_LINE_BYTES, whole_lines(bytes));
    if (!room)
        out_of_memory();
    pusch_task_place(&task, room);
    iq_slot_view(slot, place, IQ_ALL_SYMBOLS);
    pusch_cpu_estimate(cpu.pusch, &task, (struct pusch_guess){0});
    pusch_make_llrs(&task, &cpu);
    memcpy(llrs, task.llrs, task.layout.decode.ldpc.coded_bits * sizeof *llrs);

    struct phyd_pusch_result result = {.flags = task.estimate->heard ? 0 : PHYD_PUSCH_DTX};
    pusch_task_report(&task, &result);
    free(room);
    return result;
}

/* Time samples that pile up at their largest value are clipped, whatever the converter's range. A
 * clean grid's points may all have one size. */
double iq_slot_clipped_share(const struct iq_slot *slot)
{
    size_t count = uplink_input_samples(&slot->input), clipped = 0;
    float top = slot->moved ? LEAST_FULL_SCALE : INT16_MAX;
    if (slot->input.layout.format != PHYD_CS16)
        return 0;
    for (size_t n = 0; n < count; n++)
        top = fmaxf(top, fmaxf(fabsf(slot->samples[n].i), fabsf(slot->samples[n].q)) - 1);
    for (size_t n = 0; n < count; n++)
        clipped += (fabsf(slot->samples[n].i) >= top) + (fabsf(slot->samples[n].q) >= top);
    return (double)clipped / (2 * (double)count);
}
