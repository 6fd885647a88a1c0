#include "kernels/ldpc/model.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/model_bits.h"

static const uint8_t row_orders[2][NR_MAX_ROWS] = {{LDPC_BG1_ROW_ORDER}, {LDPC_BG2_ROW_ORDER}};

static void sum_round(int32_t *sums, const struct ldpc_decode_task *task)
{
    const struct ldpc_block *block = &task->block;
    struct model_scrambler scrambler = model_scrambler_of(block);

    memset(sums, 0, task->soft_count * sizeof *sums);
    for (uint32_t i = 0; i < block->coded_bits; i++) {
        int llr = block->flags & LDPC_LLR_I16 ? ((const int16_t *)task->llrs)[i]
                                              : ((const int8_t *)task->llrs)[i];
        sums[model_position_sent(block, i)] += model_scrambler_next(&scrambler) ? -llr : llr;
    }
}

static int earlier_soft_bit(const struct ldpc_decode_task *task, unsigned at)
{
    const struct nr_selection *selection = &task->block.selection;
    bool filler = at >= selection->filler_start &&
                  at < (unsigned)selection->filler_start + selection->filler_count;
    return at < task->soft_in_count && !filler ? task->soft_in[at] : 0;
}

/* Rate recovery and HARQ combining. Returns whether any of this round's sums is not zero. */
static bool recover(struct ldpc_model *model, const struct ldpc_decode_task *task)
{
    unsigned earlier_halvings = ldpc_earlier_halvings(task);
    int32_t *totals = model->sums;
    uint32_t largest = 0;
    bool heard = false;

    sum_round(model->sums, task);
    for (unsigned at = 0; at < task->soft_count; at++) {
        heard |= model->sums[at] != 0;
        totals[at] =
            ldpc_total(earlier_soft_bit(task, at), model->sums[at], task->gain, earlier_halvings);
        largest = max_unsigned(largest, (unsigned)abs(totals[at]));
    }
    unsigned halvings = ldpc_halvings(largest);
    for (unsigned at = 0; at < task->soft_count; at++)
        model->soft[at] = ldpc_soft_bit(totals[at], halvings);

    if (task->soft) {
        memcpy(task->soft->bits, model->soft, task->soft_count * sizeof *model->soft);
        task->soft->halvings = (uint8_t)(earlier_halvings + halvings);
    }
    for (unsigned at = 0; task->soft_out && at < task->block.code.buffer_bits; at++)
        task->soft_out[at] = ldpc_soft_bit(at < task->soft_count ? totals[at] : 0, 0);
    return heard;
}

static unsigned count_limited(const int16_t *soft, unsigned count, struct ldpc_scale scale)
{
    unsigned limited = 0;
    for (unsigned at = 0; at < count; at++)
        limited += (unsigned)abs(soft[at]) >= ldpc_limiting(scale);
    return limited;
}

/* Returns false if every soft bit is zero. */
static bool load_priors(struct ldpc_model *model, const struct ldpc_decode_task *task)
{
    const struct nr_code *code = &task->block.code;
    struct ldpc_strength strength = {0};
    uint32_t histogram[LDPC_DEEP_BINS] = {0};
    for (unsigned at = 0; at < task->soft_count; at++) {
        unsigned magnitude = (unsigned)abs(model->soft[at]);
        if (magnitude) {
            strength.count++;
            strength.level_sum += ldpc_level(magnitude);
            strength.magnitude_sum += magnitude;
            histogram[ldpc_level(magnitude) >> LDPC_DEEP_BIN_SHIFT]++;
        }
    }
    if (strength.count == 0)
        return false;
    struct ldpc_scale scale = task->block.flags & LDPC_DEEP
                                  ? ldpc_deep_scale(histogram, strength.count, nr_data_bits(code))
                                  : ldpc_fast_scale(strength, nr_data_bits(code));
    while (scale.is_uneven &&
           ldpc_limits_too_many(count_limited(model->soft, task->soft_count, scale),
                                nr_data_bits(code)))
        scale.shift++;

    unsigned punctured = NR_PUNCTURED_COLUMNS * code->lifting;
    memset(model->posteriors, 0, (punctured + nr_full_buffer_bits(code)) * sizeof(int16_t));
    for (unsigned at = 0; at < task->soft_count; at++)
        model->posteriors[punctured + at] = (int16_t)ldpc_prior(model->soft[at], scale);
    for (unsigned bit = nr_data_bits(code); bit < nr_block_bits(code); bit++)
        model->posteriors[bit] = LDPC_CERTAIN;
    return true;
}

/* Normalised min-sum. */
static void check_fast(const int *inputs, int *outputs, unsigned degree)
{
    int smallest = LDPC_LIMIT;
    int second = LDPC_LIMIT;
    bool odd = false;

    for (unsigned i = 0; i < degree; i++) {
        odd ^= inputs[i] < 0;
        if (abs(inputs[i]) < smallest) {
            second = smallest;
            smallest = abs(inputs[i]);
        } else if (abs(inputs[i]) < second) {
            second = abs(inputs[i]);
        }
    }
    for (unsigned i = 0; i < degree; i++) {
        int magnitude = ldpc_normalise(abs(inputs[i]) == smallest ? second : smallest);
        outputs[i] = odd != (inputs[i] < 0) ? -magnitude : magnitude;
    }
}

/* Box-plus, in the order that LDPC_DEEP_LANES describes. */
static void check_deep(const int *inputs, int *outputs, unsigned degree)
{
    int totals[LDPC_DEEP_LANES];
    int after[LDPC_DEEP_LANES];
    int others[LDPC_DEEP_LANES];
    int before[LDPC_MAX_DEGREE];

    for (unsigned lane = 0; lane < LDPC_DEEP_LANES; lane++)
        totals[lane] = after[lane] = LDPC_DEEP_IDENTITY;
    for (unsigned i = 0; i < degree; i++) {
        unsigned lane = i % LDPC_DEEP_LANES;
        before[i] = totals[lane];
        totals[lane] = ldpc_box_plus(totals[lane], ldpc_deep_clamp(inputs[i]));
    }
    for (unsigned lane = 0; lane < LDPC_DEEP_LANES; lane++)
        others[lane] =
            ldpc_box_plus(totals[lane ^ 1], ldpc_box_plus(totals[lane ^ 2], totals[lane ^ 3]));
    for (unsigned i = degree; i-- > 0;) {
        unsigned lane = i % LDPC_DEEP_LANES;
        outputs[i] = ldpc_box_plus(ldpc_box_plus(before[i], after[lane]), others[lane]);
        after[lane] = ldpc_box_plus(after[lane], ldpc_deep_clamp(inputs[i]));
    }
}

/* By either rule, if a row's own parity bit is zero its other outputs are too, so running or
 * skipping rows that nothing was received for changes no result. */
static void update_check(struct ldpc_model *model, const struct ldpc_block *block, unsigned row,
                         unsigned z)
{
    const struct ldpc_graph *graph = ldpc_graph_of(block->code.base_graph);
    unsigned first = graph->row_start[row];
    unsigned degree = graph->row_start[row + 1] - first;
    unsigned bits[LDPC_MAX_DEGREE];
    int inputs[LDPC_MAX_DEGREE];
    int outputs[LDPC_MAX_DEGREE];

    for (unsigned i = 0; i < degree; i++) {
        bits[i] = model_edge_bit(&graph->edges[first + i], block->code.lifting, z);
        inputs[i] = model->posteriors[bits[i]] - model->messages[first + i][z];
    }
    if (block->flags & LDPC_DEEP)
        check_deep(inputs, outputs, degree);
    else
        check_fast(inputs, outputs, degree);
    for (unsigned i = 0; i < degree; i++) {
        model->messages[first + i][z] = (int16_t)outputs[i];
        model->posteriors[bits[i]] = (int16_t)(inputs[i] + outputs[i]);
    }
}

static void iterate(struct ldpc_model *model, const struct ldpc_block *block, unsigned rows)
{
    const struct nr_code *code = &block->code;
    for (unsigned step = 0; step < nr_rows(code->base_graph); step++) {
        unsigned row = row_orders[code->base_graph - 1][step];
        for (unsigned z = 0; row < rows && z < code->lifting; z++)
            update_check(model, block, row, z);
    }
}

static bool is_unsatisfied(const struct ldpc_model *model, const struct nr_code *code, unsigned row,
                           unsigned z)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    bool odd = false;
    for (unsigned edge = graph->row_start[row]; edge < graph->row_start[row + 1]; edge++)
        odd ^= model->posteriors[model_edge_bit(&graph->edges[edge], code->lifting, z)] < 0;
    return odd;
}

/* Counts the unsatisfied checks of the core rows, or of their sum. */
static unsigned core_unsatisfied(const struct ldpc_model *model, const struct nr_code *code,
                                 bool summed)
{
    unsigned count = 0;
    for (unsigned z = 0; z < code->lifting; z++) {
        unsigned rows = 0;
        for (unsigned row = 0; row < NR_CORE_ROWS; row++)
            rows += is_unsatisfied(model, code, row, z);
        count += summed ? rows % 2 : rows;
    }
    return count;
}

/* Takes the hard decisions, and returns whether the block passes. */
static bool decide(struct ldpc_model *model, const struct ldpc_block *block, bool last)
{
    const struct nr_code *code = &block->code;
    unsigned data_bits = nr_data_bits(code);
    bool undecided = false;
    for (unsigned bit = 0; bit < data_bits; bit++) {
        model->bits[bit] = model->posteriors[bit] < 0;
        undecided |= model->posteriors[bit] == 0;
    }
    bool lenient = last && !(block->flags & LDPC_DEEP) && ldpc_ends_leniently(code);
    return !undecided && core_unsatisfied(model, code, lenient) == 0 &&
           (code->crc == PHYD_CRC_NONE || model_crc(model->bits, data_bits, code->crc) == 0);
}

static void keep_bits(uint8_t *kept, const uint8_t *bits, unsigned count)
{
    memset(kept, 0, divide_up(count, 8));
    for (unsigned bit = 0; bit < count; bit++)
        kept[bit / 8] |= (uint8_t)(bits[bit] << (7 - bit % 8));
}

static struct ldpc_result decode(struct ldpc_model *model, const struct ldpc_decode_task *task,
                                 uint16_t *unsatisfied)
{
    const struct nr_code *code = &task->block.code;
    struct ldpc_result result = {.outcome = LDPC_FAILED};

    if (task->block.flags & LDPC_DEEP) {
        for (unsigned at = 0; at < task->soft_count; at++)
            model->soft[at] = (int16_t)earlier_soft_bit(task, at);
    } else if (!recover(model, task)) {
        result.outcome = LDPC_SILENT;
    }
    if (!load_priors(model, task)) {
        memset(model->bits, 0, nr_data_bits(code));
        return result;
    }

    unsigned rows = nr_rows_reached(code, task->soft_count);
    memset(model->messages, 0,
           ldpc_graph_of(code->base_graph)->row_start[rows] * sizeof model->messages[0]);
    bool passed = false;
    while (!passed && result.iterations < task->max_iterations) {
        iterate(model, &task->block, rows);
        if (unsatisfied)
            unsatisfied[result.iterations] = (uint16_t)core_unsatisfied(model, code, false);
        bool last = ++result.iterations == task->max_iterations;
        if (last || !(task->block.flags & LDPC_NO_EARLY_STOP))
            passed = decide(model, &task->block, last);
    }

    if (passed) {
        result.outcome = LDPC_PASSED;
        result.transport_crc = model_crc(model->bits, task->transport_bits, PHYD_CRC_24A);
        if (task->kept_bits)
            keep_bits(task->kept_bits, model->bits, nr_data_bits(code));
    }
    return result;
}

struct ldpc_result ldpc_model_trace(struct ldpc_model *model, const struct ldpc_decode_task *task,
                                    uint16_t *unsatisfied)
{
    struct ldpc_result result = {.outcome = LDPC_PASSED};
    if (task->block.flags & LDPC_RECALL) {
        for (unsigned bit = 0; bit < task->output_bits; bit++)
            model->bits[bit] = model_bit_at(task->kept_bits, bit);
    } else {
        result = decode(model, task, unsatisfied);
    }

    struct model_writer writer = {.output = task->output,
                                  .first = task->output_first_bit,
                                  .end = task->output_first_bit + task->output_bits};
    for (unsigned bit = 0; bit < task->output_bits; bit++)
        model_write(&writer, model->bits[bit]);
    memcpy(result.edges, writer.edges, sizeof result.edges);
    return result;
}

struct ldpc_result ldpc_model_decode(struct ldpc_model *model, const struct ldpc_decode_task *task)
{
    return ldpc_model_trace(model, task, NULL);
}
