/* Each pilot gains the data elements nearest to it, as far as their symbols are known. */
#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/stages.h"

static unsigned nearest_position(const struct pusch_hop *hop, unsigned symbol)
{
    unsigned position = 0;
    while (position + 1U < hop->positions &&
           2 * symbol > hop->position_symbols[position] + hop->position_symbols[position + 1])
        position++;
    return position;
}

struct window {
    const struct pusch_task *task;
    const struct pusch_expected *expected;
    const struct pusch_hop *hop;
    unsigned start, subcarriers;
    /* By subcarrier: its pilot, and the turn of the delay from there to the pilot. */
    uint8_t pilot[WINDOW_SUBCARRIERS];
    struct sample to_pilot[WINDOW_SUBCARRIERS];
};

/* Also adds the symbols' energy to each pilot's. */
static void add_data(const struct window *self, unsigned symbol, float since,
                     struct pilot_row *rows, float *energies)
{
    const struct sample *symbols = self->expected->symbols[symbol] + self->start;
    struct sample back = sample_turned(-self->expected->turn * since);
    struct sample factors[WINDOW_SUBCARRIERS];
    for (unsigned k = 0; k < self->subcarriers; k++) {
        factors[k] =
            sample_product(sample_conjugate(symbols[k]), sample_product(back, self->to_pilot[k]));
        energies[self->pilot[k]] += sample_power(symbols[k]);
    }
    for (unsigned a = 0; a < self->task->grid.antennas; a++) {
        struct window_row received;
        pusch_read(self->task, a, symbol, self->hop->rb_start * NR_PRB_SUBCARRIERS + self->start,
                   self->subcarriers, &received);
        for (unsigned k = 0; k < self->subcarriers; k++) {
            struct sample channel =
                sample_product(sample_of(received.i[k], received.q[k]), factors[k]);
            rows[a].i[self->pilot[k]] += channel.i;
            rows[a].q[self->pilot[k]] += channel.q;
        }
    }
}

static void scale_pilot(const struct pusch_task *task, struct pilot_row *rows, unsigned n,
                        float scale)
{
    for (unsigned a = 0; a < task->grid.antennas; a++) {
        rows[a].i[n] *= scale;
        rows[a].q[n] *= scale;
    }
}

/* Every pilot ends as strong as `boost`, so on average its noise keeps its power. */
static void reinforce(const struct window *self, unsigned position, float boost,
                      struct pilot_row *rows)
{
    const struct pusch_task *task = self->task;
    float own = task->estimate->boost, energies[WINDOW_PILOTS];
    float time = pusch_position_time(task, self->hop, position);
    for (unsigned n = 0; n < task->basis->pilots; n++) {
        energies[n] = own;
        scale_pilot(task, rows, n, sqrtf(own));
    }
    for (unsigned symbol = self->hop->first_symbol; symbol < self->hop->end_symbol; symbol++)
        if (task->layout.symbol[symbol].elements && nearest_position(self->hop, symbol) == position)
            add_data(self, symbol, (float)symbol - time, rows, energies);
    for (unsigned n = 0; n < task->basis->pilots; n++)
        scale_pilot(task, rows, n, sqrtf(boost) / energies[n]);
}

void pusch_reinforce(const struct pusch_task *task, const struct pusch_expected *expected,
                     struct pilot_row *pilots)
{
    struct window self = {task, expected, .subcarriers = task->window_prbs * NR_PRB_SUBCARRIERS};
    for (unsigned k = 0; k < self.subcarriers; k++) {
        self.pilot[k] = (uint8_t)(k * task->basis->pilots / self.subcarriers);
        int above = (int)k - task->basis->places[self.pilot[k]] - task->set[0].shift;
        self.to_pilot[k] = sample_turned(2 * (float)M_PI * expected->delay * (float)above);
    }
    unsigned all_pilots = pusch_rows(task) / task->grid.antennas / task->windows *
                          task->pusch->rb_count * dmrs_prb_pilots(task->pusch);
    float boost = task->estimate->boost + expected->energy / (float)all_pilots;
    for (self.hop = task->layout.hop; self.hop < task->layout.hop + task->layout.hops; self.hop++) {
        for (unsigned window = 0; window < task->windows; window++) {
            self.start = pusch_window_start(task, window) * NR_PRB_SUBCARRIERS;
            for (unsigned position = 0; position < self.hop->positions; position++) {
                reinforce(&self, position, boost, pilots);
                pilots += task->grid.antennas;
            }
        }
    }
    task->estimate->boost = boost;
}
