/* A bit's leaning is the mean of +1 for a zero and -1 for a one. Each leaves out what its own
 * resource element said, or the new estimate would only repeat the old one's error. */
#include "kernels/pusch/expect.h"

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/model_bits.h"
#include "kernels/pusch/dmrs.h"

/* A decoder that has failed is surer than it should be. */
#define TRUST 0.8F

static float leaning_of(float llr)
{
    return tanhf(llr * TRUST / 2);
}

/* A row's own parity bit is the sum of the row's other bits. */
static void lean_parity(const struct nr_code *code, unsigned rows, float *leanings)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    unsigned lifting = code->lifting, set = (unsigned)nr_lifting_set(lifting);
    for (unsigned row = NR_CORE_ROWS; row < rows; row++) {
        float *parity = leanings + nr_block_bits(code) + row * lifting;
        for (unsigned z = 0; z < lifting; z++)
            parity[z] = 1;
        for (unsigned i = graph->row_start[row]; i + 1 < graph->row_start[row + 1]; i++) {
            const float *column = leanings + graph->edges[i].column * lifting;
            unsigned shift = graph->edges[i].shifts[set] % lifting;
            for (unsigned z = 0; z < lifting; z++)
                parity[z] *= column[z + shift < lifting ? z + shift : z + shift - lifting];
        }
    }
}

struct expectation {
    const struct pusch_task *task;
    const struct ldpc_block *block;
    const float *leanings;
    unsigned core_bits;
    int16_t posteriors[LDPC_MAX_CORE_BITS];
    uint8_t gold[GOLD_BYTES(2 * NR_SLOT_SYMBOLS * EXPECTED_MOST_PRBS * NR_PRB_SUBCARRIERS)];
};

/* Of the coded bit that is sent `index`th, as it is scrambled. */
static float leaning_sent(const struct expectation *self, uint32_t index)
{
    unsigned bit =
        NR_PUNCTURED_COLUMNS * self->block->code.lifting + model_position_sent(self->block, index);
    float sign = gold_bit(self->gold, index) ? -1 : 1;
    if (bit >= self->core_bits)
        return sign * self->leanings[bit];
    return leaning_of(sign * (float)self->posteriors[bit] / LDPC_DEEP_UNIT -
                      (float)self->task->llrs[index] / PHYD_PUSCH_LLR_UNIT);
}

static void expect_symbol(const struct expectation *self, unsigned symbol, struct sample *row)
{
    const struct pusch_task *task = self->task;
    unsigned mask = pusch_data_mask(task->pusch, &task->layout, symbol);
    uint32_t index = 2 * task->layout.symbol[symbol].first_element;
    for (unsigned k = 0; k < task->pusch->rb_count * NR_PRB_SUBCARRIERS; k++) {
        row[k] = sample_of(0, 0);
        if (mask >> k % NR_PRB_SUBCARRIERS & 1) {
            row[k].i = leaning_sent(self, index++) * (float)M_SQRT1_2;
            row[k].q = leaning_sent(self, index++) * (float)M_SQRT1_2;
        }
    }
}

void pusch_expect(const struct pusch_task *task, const struct ldpc_block *block,
                  struct ldpc_cpu *ldpc, struct signal_cpu *signal, struct pusch_expected *expected)
{
    const struct nr_code *code = &block->code;
    struct expectation self = {task, block, expected->leanings, .core_bits = ldpc_core_bits(code)};
    ldpc_cpu_posteriors(ldpc, code, self.posteriors);
    for (unsigned bit = 0; bit < self.core_bits; bit++)
        expected->leanings[bit] = bit >= nr_data_bits(code) && bit < nr_block_bits(code)
                                      ? 1
                                      : leaning_of((float)self.posteriors[bit] / LDPC_DEEP_UNIT);
    lean_parity(code,
                nr_rows_reached(code, nr_selection_reach(&block->selection, block->coded_bits)),
                expected->leanings);
    pusch_gold_bits(block->scrambling_seed, 0, block->coded_bits, self.gold);

    unsigned subcarriers = task->pusch->rb_count * NR_PRB_SUBCARRIERS;
    expected->delay = task->estimate->delay;
    expected->turn = task->estimate->corrected_turn;
    expected->energy = 0;
    for (unsigned symbol = 0; symbol < NR_SLOT_SYMBOLS; symbol++) {
        if (!task->layout.symbol[symbol].elements)
            continue;
        struct sample *row = expected->symbols[symbol];
        expect_symbol(&self, symbol, row);
        if (pusch_is_precoded(task->pusch))
            signal_cpu_transform(signal, row, subcarriers, false);
        for (unsigned k = 0; k < subcarriers; k++)
            expected->energy += sample_power(row[k]);
    }
}
