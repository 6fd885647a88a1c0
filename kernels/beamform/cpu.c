/* Precoding and combining on the CPU. */
#include "kernels/signal/cpu_rows.h"

enum {
    BLOCK_GROUPS = 16, /* whose weights are converted together */
    BLOCK_PAIRS = PHYD_MAX_PORTS * ROW_ANTENNAS,
};

/* Some of a job's inputs or outputs. */
struct streams {
    struct stream *at;
    unsigned first, count;
};

/* By output, then input. */
struct weight_block {
    float i[BLOCK_GROUPS], q[BLOCK_GROUPS];
};

static void read_weights(const struct signal_task *task, struct streams from, struct streams to,
                         unsigned first_group, struct weight_block *block)
{
    const struct weights *weights = &task->weights;
    unsigned groups = min_unsigned(weights->groups - first_group, BLOCK_GROUPS);
    float i_scale = weights_scale(weights), q_scale = task->layout.conjugates ? -i_scale : i_scale;
    for (unsigned output = to.first; output < to.first + to.count; output++) {
        for (unsigned input = from.first; input < from.first + from.count; input++, block++) {
            planes_read((struct planes){block->i, block->q}, weights->values, weights->format,
                        weights_index(weights, &task->layout, input, output, first_group), groups);
            for (unsigned group = 0; group < groups; group++) {
                block->i[group] *= i_scale;
                block->q[group] *= q_scale;
            }
        }
    }
}

/* Adds a vector of subcarriers from `first`, in the lanes where `is_wanted` is all ones. */
static void add_vector(struct streams from, struct streams to, const struct weight_block *block,
                       unsigned group, size_t first, vector_i32 is_wanted)
{
    for (struct stream *output = to.at; output < to.at + to.count; output++) {
        struct vector_sample before = planes_load(stream_planes(output), first);
        /* Four sums, so that none waits for another. */
        struct vector_sample by_i = {0}, by_q = {0};
        for (struct stream *input = from.at; input < from.at + from.count; input++, block++) {
            struct vector_sample x = planes_load(stream_planes(input), first);
            by_i = vector_add_scaled(by_i, x, block->i[group]);
            by_q = vector_add_scaled(by_q, x, block->q[group]);
        }
        struct vector_sample sum = {(vector_f32)((vector_i32)(by_i.i - by_q.q) & is_wanted),
                                    (vector_f32)((vector_i32)(by_i.q + by_q.i) & is_wanted)};
        planes_store(stream_planes(output), first, vector_sum(before, sum));
    }
}

/* Adds the inputs' subcarriers, weighted, to the outputs'. A vector that spans several groups is
 * computed once for each. */
static void add_weighted(const struct signal_task *task, struct streams from, struct streams to)
{
    const struct weights *weights = &task->weights;
    int subcarriers = (int)task->layout.subcarriers;
    int width = weights->group_subcarriers ? weights->group_subcarriers : subcarriers;
    struct weight_block block[BLOCK_PAIRS];
    vector_i32 lanes;
    for (int lane = 0; lane < VECTOR_SAMPLES; lane++)
        lanes[lane] = lane;

    for (int group = 0, start = 0, end; start < subcarriers; group++, start = end) {
        if (group % BLOCK_GROUPS == 0)
            read_weights(task, from, to, group, block);
        end = (int)min_unsigned((group + 1) * width - weights->skipped_subcarriers, subcarriers);
        for (int first = start - start % VECTOR_SAMPLES; first < end; first += VECTOR_SAMPLES)
            add_vector(from, to, block, group % BLOCK_GROUPS, first,
                       (lanes + first >= start) & (lanes + first < end));
    }
}

static void clear(const struct row *row, struct streams streams)
{
    for (unsigned i = 0; i < streams.count; i++)
        planes_clear(stream_planes(&streams.at[i]), row->task->layout.subcarriers);
}

static struct streams antennas_from(const struct row *row, unsigned first, unsigned all)
{
    return (struct streams){row->memory->antennas, first, min_unsigned(all - first, ROW_ANTENNAS)};
}

static void for_each(struct row *row, struct streams streams, stream_function *function)
{
    for (unsigned i = 0; i < streams.count; i++)
        function(row, streams.first + i, stream_planes(&streams.at[i]));
}

static void pass_through(struct row *row, stream_function *read, stream_function *write)
{
    for (unsigned antenna = 0; antenna < row->task->layout.inputs; antenna++) {
        read(row, antenna, stream_planes(row->memory->antennas));
        write(row, antenna, stream_planes(row->memory->antennas));
    }
}

static void precode(struct row *row, stream_function *read, stream_function *write)
{
    const struct signal_layout *layout = &row->task->layout;
    struct streams ports = {row->memory->ports, 0, layout->inputs};
    for_each(row, ports, read);
    for (unsigned first = 0; first < layout->outputs; first += ROW_ANTENNAS) {
        struct streams antennas = antennas_from(row, first, layout->outputs);
        clear(row, antennas);
        add_weighted(row->task, ports, antennas);
        for_each(row, antennas, write);
    }
}

static void combine(struct row *row, stream_function *read, stream_function *write)
{
    const struct signal_layout *layout = &row->task->layout;
    struct streams ports = {row->memory->ports, 0, layout->outputs};
    clear(row, ports);
    for (unsigned first = 0; first < layout->inputs; first += ROW_ANTENNAS) {
        struct streams antennas = antennas_from(row, first, layout->inputs);
        for_each(row, antennas, read);
        add_weighted(row->task, antennas, ports);
    }
    for_each(row, ports, write);
}

void beamform_row(struct row *row, stream_function *read, stream_function *write)
{
    if (!row->task->layout.weighted)
        pass_through(row, read, write);
    else if (row->task->layout.combines)
        combine(row, read, write);
    else
        precode(row, read, write);
}
