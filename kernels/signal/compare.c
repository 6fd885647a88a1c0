/* Rounding errors grow with what a job adds up, not with what is left once that has cancelled or
 * saturated. So a piece's tolerance is a share of its reach: the Euclidean norm that it could have
 * at most, given the norms of its inputs and its largest weights. */
#include "kernels/signal/compare.h"

#include "kernels/signal/piece.h"

/* Between these, no step of any transform overflows a float, and what underflows is negligible. */
#define TINY 1e-24
#define VAST 1e24

struct comparer {
    struct signal_task task;
    const void *output; /* the backend's */
    const struct sample *rerun;
    float largest_weights[PHYD_MAX_PORTS * PHYD_MAX_ANTENNAS]; /* [output][input] */
    double input_norms[PHYD_MAX_ANTENNAS];                     /* of the present row */
    struct signal_comparison found;
};

struct weights captured_weights(const struct capture_round *round)
{
    struct phyd_weights upload = capture_round_upload(round);
    return weights_of(&upload, round->sections[JOB_WEIGHTS].data);
}

static void task_of(const struct capture_round *round, struct signal_task *task)
{
    struct phyd_job job = round->job;
    job.input = job.output = (struct phyd_span){0};
    signal_task_init(task, &job, (uint8_t *)round->sections[JOB_INPUT].data);
    task->output = NULL;
    if (task->layout.weighted)
        task->weights = captured_weights(round);
}

/* Reach */

/* What the job reads of the row. */
static struct sample_range input_range(const struct signal_layout *layout, unsigned stream,
                                       unsigned row)
{
    struct sample_range range = signal_input_range(layout, stream, row);
    if (layout->kind != PHYD_OFDM_DEMODULATE)
        return range;
    size_t body = range.first + layout->symbols[row].prefix_samples;
    return (struct sample_range){body - layout->window_advance, layout->points};
}

static double power_of(struct sample sample)
{
    return (double)sample.i * sample.i + (double)sample.q * sample.q;
}

static double input_norm(const struct signal_task *task, struct sample_range range)
{
    double energy = 0;
    for (size_t i = range.first; i < range.first + range.count; i++)
        energy += power_of(sample_load(task->input, task->layout.input_format, i));
    return sqrt(energy);
}

static float largest_weight(const struct signal_task *task, unsigned input, unsigned output)
{
    double largest = 0;
    unsigned last = weights_group(&task->weights, task->layout.subcarriers - 1);
    for (unsigned group = 0; group <= last; group++) {
        double power =
            power_of(weight_between(&task->weights, &task->layout, input, output, group));
        if (!(power < VAST * VAST))
            return INFINITY;
        largest = fmax(largest, power);
    }
    return (float)sqrt(largest);
}

/* No factor counts as less than `least`. */
static double reach_of(const struct comparer *comparer, unsigned output, double least)
{
    const struct signal_layout *layout = &comparer->task.layout;
    double sum = layout->weighted ? 0 : comparer->input_norms[output] + TINY;
    for (unsigned input = 0; layout->weighted && input < layout->inputs; input++)
        sum += fmax(comparer->largest_weights[output * layout->inputs + input], least) *
               (comparer->input_norms[input] + TINY);
    /* A prefix repeats samples, which at most doubles their energy. */
    unsigned energy_gain =
        max_unsigned(layout->points, 1) * (layout->kind == PHYD_OFDM_MODULATE ? 2 : 1);
    return (sum + TINY) * sqrt(energy_gain) * fmax(fabsf(layout->scale), least) + TINY;
}

/* Comparing */

/* How far the sample is inside the range of int16; negative if it clips. */
static double headroom_of(struct sample sample)
{
    return INT16_MAX + 1 - fmax(fabs(sample.i + 0.5), fabs(sample.q + 0.5));
}

static void bound_clipped(struct comparer *comparer, struct sample_range range, double tolerance)
{
    double doubt = tolerance + SIGNAL_TOLERANCE_LSB;
    for (size_t i = range.first; i < range.first + range.count; i++) {
        double headroom = headroom_of(comparer->rerun[i]);
        comparer->found.least_clipped += headroom < -doubt;
        comparer->found.most_clipped += headroom <= doubt;
    }
}

/* The square of what the difference has beyond `allowance`. */
static double excess_of(struct comparer *comparer, float got, float wanted, double allowance)
{
    double difference = isfinite(got) ? fabs((double)got - wanted) : INFINITY;
    if (difference > comparer->found.largest_difference)
        comparer->found.largest_difference = difference;
    return difference > allowance ? (difference - allowance) * (difference - allowance) : 0;
}

static double excess_norm(struct comparer *comparer, struct sample_range range)
{
    unsigned format = comparer->task.layout.output_format;
    double allowance = format == PHYD_CS16 ? SIGNAL_TOLERANCE_LSB : 0;
    double energy = 0;
    for (size_t i = range.first; i < range.first + range.count; i++) {
        struct sample got = sample_load(comparer->output, format, i), wanted = comparer->rerun[i];
        if (format == PHYD_CS16)
            wanted = sample_widen(sample_narrow(wanted, &(unsigned){0}));
        energy += excess_of(comparer, got.i, wanted.i, allowance) +
                  excess_of(comparer, got.q, wanted.q, allowance);
    }
    return sqrt(energy);
}

static void compare_piece(struct comparer *comparer, unsigned stream, unsigned row)
{
    struct signal_comparison *found = &comparer->found;
    struct sample_range range = signal_output_range(&comparer->task.layout, stream, row);
    bool can_clip = comparer->task.layout.output_format == PHYD_CS16;
    found->pieces++;
    /* A small weight or gain may be applied only after a step has overflowed. */
    if (!(reach_of(comparer, stream, 1) < VAST)) {
        found->uncompared_pieces++;
        found->most_clipped += can_clip ? range.count : 0;
        return;
    }

    double tolerance = SIGNAL_RELATIVE_TOLERANCE * reach_of(comparer, stream, TINY);
    double used = excess_norm(comparer, range) / tolerance;
    found->differing_pieces += used > 1;
    if (used > found->tolerance_used) {
        found->tolerance_used = used;
        found->stream = stream;
        found->row = row;
    }
    if (can_clip)
        bound_clipped(comparer, range, tolerance);
}

struct signal_comparison signal_compare(const struct capture_round *round,
                                        const struct sample *rerun)
{
    struct comparer comparer = {.output = round->sections[JOB_OUTPUT].data, .rerun = rerun};
    task_of(round, &comparer.task);
    const struct signal_layout *layout = &comparer.task.layout;
    for (unsigned output = 0; layout->weighted && output < layout->outputs; output++)
        for (unsigned input = 0; input < layout->inputs; input++)
            comparer.largest_weights[output * layout->inputs + input] =
                largest_weight(&comparer.task, input, output);

    for (unsigned row = 0; row < layout->rows; row++) {
        for (unsigned input = 0; input < layout->inputs; input++)
            comparer.input_norms[input] =
                input_norm(&comparer.task, input_range(layout, input, row));
        for (unsigned output = 0; output < layout->outputs; output++)
            compare_piece(&comparer, output, row);
    }
    uint64_t clipped = round->completion.signal.clipped_samples;
    comparer.found.clipped_differs =
        !(round->flags & CAPTURE_PIECE) &&
        (clipped < comparer.found.least_clipped || clipped > comparer.found.most_clipped);
    return comparer.found;
}
