#include "kernels/ldpc/cpu/decoder.h"

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/cpu/box_plus.h"

enum {
    FACTOR = LDPC_FACTOR << (VECTOR_FRACTION_BITS - LDPC_FACTOR_SHIFT)
};

_Static_assert(FACTOR <= INT16_MAX, "vector_scale() must give ldpc_normalise()");
_Static_assert(LDPC_CERTAIN + LDPC_DEEP_MAX_POSTERIOR <= INT16_MAX, "posteriors must not wrap");

static const uint8_t row_orders[2][NR_MAX_ROWS] = {{LDPC_BG1_ROW_ORDER}, {LDPC_BG2_ROW_ORDER}};

/* The lanes of a vector of posteriors that are a column's, as vector_signs() numbers them. Past the
 * end of a column that fills a vector come its own first values, which do no harm. */
static unsigned column_lanes(const struct decoder *decoder)
{
    return (1U << min_unsigned(decoder->lifting, VECTOR_LANES)) - 1;
}

static void repeat_first_vector(int16_t *column, size_t lifting)
{
    vector_store(column + lifting, vector_load(column));
}

/* Setting up */

static bool all_zero(const int16_t *priors, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        unsigned lanes = (1U << min_unsigned(count - i, VECTOR_LANES)) - 1;
        if (vector_signs(vector_load(priors + i) != 0) & lanes)
            return false;
    }
    return true;
}

static unsigned shared_edges_end(const struct lifted_graph *graph, unsigned row)
{
    return graph->row_start[row + 1] - (row >= NR_CORE_ROWS);
}

static void rotate_columns(struct decoder *decoder, const struct lifted_graph *graph, unsigned row)
{
    for (unsigned edge = graph->row_start[row]; edge < shared_edges_end(graph, row); edge++)
        decoder->rotations[graph->edges[edge].column] = graph->shifts[edge];
}

/* Lists the rows that can change anything, and finds how they leave each column rotated. */
static unsigned choose_rows(struct decoder *decoder, const struct lifted_graph *graph,
                            unsigned base_graph, unsigned rows, const int16_t *priors,
                            uint8_t *chosen)
{
    unsigned count = 0;
    for (unsigned i = 0; i < nr_rows(base_graph); i++) {
        unsigned row = row_orders[base_graph - 1][i];
        if (row >= rows)
            continue;
        const int16_t *own_priors = priors + (graph->info_columns + row) * graph->lifting;
        if (row < NR_CORE_ROWS)
            own_priors = decoder->neutral;
        else if (all_zero(own_priors, graph->lifting))
            continue;
        decoder->rows[count].own_priors = own_priors;
        chosen[count++] = (uint8_t)row;
        rotate_columns(decoder, graph, row);
    }
    return count;
}

static void plan_edge(struct decoder_edge *edge, const struct decoder *decoder, unsigned column,
                      unsigned shift)
{
    int turn = (int)shift - decoder->rotations[column];
    int16_t lifting = (int16_t)decoder->lifting;
    int16_t start = (int16_t)(column * DECODER_COLUMN_ROOM);
    vector_i16 at; /* a lane a step */
    for (unsigned lane = 0; lane < VECTOR_LANES; lane++)
        at[lane] = (int16_t)(lane * VECTOR_LANES);
    at += (int16_t)(turn < 0 ? turn + lifting : turn);
    for (unsigned step = 0; step < decoder->steps; step += VECTOR_LANES) {
        vector_store(edge->reads + step, at - ((at >= lifting) & lifting) + start);
        at += VECTOR_LANES * VECTOR_LANES;
    }
    edge->column = start;
}

/* Plans a row's reads of the columns as they are now rotated, and returns the next free edge.
 * Filler is positive and beyond the limit, so to min-sum a column of it is no input at all. */
static struct decoder_edge *plan_row(struct decoder_row *plan, struct decoder_edge *edges,
                                     const struct decoder *decoder,
                                     const struct lifted_graph *graph, unsigned row)
{
    unsigned degree = 0;
    for (unsigned edge = graph->row_start[row]; edge < shared_edges_end(graph, row); edge++) {
        unsigned column = graph->edges[edge].column;
        if (decoder->deep || column < decoder->data_columns || column >= graph->info_columns)
            plan_edge(&edges[degree++], decoder, column, graph->shifts[edge]);
    }
    plan->edges = edges;
    plan->degree = degree;
    return edges + degree;
}

/* The rotations go through one iteration, and so end as they began. */
static void plan_rows(struct decoder *decoder, const struct lifted_graph *graph,
                      const uint8_t *chosen, unsigned count)
{
    struct decoder_edge *edges = decoder->edges;
    for (unsigned row = 0; row < NR_CORE_ROWS; row++)
        edges = plan_row(&decoder->core[row], edges, decoder, graph, row);

    vector_i16 *messages = decoder->messages;
    for (unsigned i = 0; i < count; i++) {
        edges = plan_row(&decoder->rows[i], edges, decoder, graph, chosen[i]);
        decoder->rows[i].messages = messages;
        messages += decoder->steps * decoder->rows[i].degree;
        rotate_columns(decoder, graph, chosen[i]);
    }
    decoder->row_count = count;
}

static void copy_vectors(int16_t *to, const int16_t *from, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_LANES)
        vector_store(to + i, vector_load(from + i));
}

static void load_column(struct decoder *decoder, unsigned column, const int16_t *priors)
{
    int16_t *posteriors = decoder->posteriors + column * DECODER_COLUMN_ROOM;
    unsigned rotation = decoder->rotations[column];
    unsigned rest = decoder->lifting - rotation;
    copy_vectors(posteriors, priors + rotation, rest);
    copy_vectors(posteriors + rest, priors, rotation);
    repeat_first_vector(posteriors, decoder->lifting);
}

void decoder_start(struct decoder *decoder, const struct lifted_graph *graph,
                   const struct ldpc_block *block, unsigned rows, const int16_t *priors)
{
    const struct nr_code *code = &block->code;
    decoder->deep = block->flags & LDPC_DEEP;
    decoder->lifting = graph->lifting;
    decoder->steps = divide_up(graph->lifting, VECTOR_LANES);
    decoder->data_columns = divide_up(nr_data_bits(code), graph->lifting);
    decoder->has_messages = false;
    vector_i16 neutral = vector_of(decoder->deep ? LDPC_DEEP_IDENTITY : LDPC_LIMIT);
    for (unsigned step = 0; step < decoder->steps; step++)
        vector_store(decoder->neutral + step * VECTOR_LANES, neutral);

    uint8_t chosen[NR_MAX_ROWS];
    unsigned count = choose_rows(decoder, graph, code->base_graph, rows, priors, chosen);
    plan_rows(decoder, graph, chosen, count);
    for (unsigned column = 0; column < graph->info_columns + NR_CORE_ROWS; column++)
        load_column(decoder, column, priors + column * graph->lifting);
}

/* Iterating: min-sum */

/* Replaces each edge's message with the check's input. */
static ALWAYS_INLINE struct decoder_checks gather(const int16_t *posteriors, struct decoder_row row,
                                                  size_t step)
{
    vector_i16 *messages = row.messages + step * row.degree;
    vector_i16 signs = vector_load(row.own_priors + step * VECTOR_LANES);
    vector_i16 weakest = vector_abs(signs);
    vector_i16 second = vector_of(LDPC_LIMIT);
    for (size_t i = 0; i < row.degree; i++) {
        vector_i16 input = vector_load(posteriors + row.edges[i].reads[step]) - messages[i];
        vector_i16 magnitude = vector_abs(input);
        messages[i] = input;
        signs ^= input;
        second = vector_min(second, vector_max(weakest, magnitude));
        weakest = vector_min(weakest, magnitude);
    }
    return (struct decoder_checks){
        .weakest = weakest,
        .to_weakest = vector_flip(vector_scale(second, vector_of(FACTOR)), signs),
        .to_others = vector_flip(vector_scale(weakest, vector_of(FACTOR)), signs)};
}

/* Replaces each input with the new message, and stores their sum. */
static ALWAYS_INLINE void scatter(int16_t *posteriors, struct decoder_row row, size_t step,
                                  struct decoder_checks checks)
{
    vector_i16 *messages = row.messages + step * row.degree;
    vector_i16 difference = checks.to_weakest ^ checks.to_others;
    for (size_t i = 0; i < row.degree; i++) {
        vector_i16 input = messages[i];
        vector_i16 is_weakest = vector_abs(input) == checks.weakest;
        vector_i16 message = vector_flip(checks.to_others ^ (is_weakest & difference), input);
        messages[i] = message;
        vector_store(posteriors + row.edges[i].column + step * VECTOR_LANES, input + message);
    }
}

/* The columns change their rotation, so all of the row is read before any is written. `degree` and
 * `steps` are the row's and the decoder's own, as constants where the caller can. */
static ALWAYS_INLINE void update_row(struct decoder *decoder, struct decoder_row row,
                                     unsigned degree, size_t steps)
{
    row.degree = degree;
    for (size_t step = 0; step < steps; step++)
        decoder->checks[step] = gather(decoder->posteriors, row, step);
    for (size_t step = 0; step < steps; step++)
        scatter(decoder->posteriors, row, step, decoder->checks[step]);
    for (size_t i = 0, lifting = decoder->lifting; i < degree; i++)
        repeat_first_vector(decoder->posteriors + row.edges[i].column, lifting);
}

/* Most rows are so short that a loop over their edges would cost as much as an edge. */
static void update_any_row(struct decoder *decoder, struct decoder_row row)
{
    size_t steps = decoder->steps;
    if (steps == 1)
        update_row(decoder, row, row.degree, 1);
    else if (row.degree == 2)
        update_row(decoder, row, 2, steps);
    else if (row.degree == 3)
        update_row(decoder, row, 3, steps);
    else if (row.degree == 4)
        update_row(decoder, row, 4, steps);
    else if (row.degree == 5)
        update_row(decoder, row, 5, steps);
    else if (row.degree == 6)
        update_row(decoder, row, 6, steps);
    else
        update_row(decoder, row, row.degree, steps);
}

/* Iterating: box-plus */

/* Replaces each input with the new message, and stores their sum. The own parity column is the
 * check's last edge. */
static ALWAYS_INLINE void scatter_deep(int16_t *posteriors, struct decoder_row row, size_t step,
                                       size_t degree)
{
    vector_i16 *messages = row.messages + step * degree;
    vector_i16 inputs[LDPC_MAX_DEGREE + 1];
    vector_i16 outputs[LDPC_MAX_DEGREE + 1];
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++)
        inputs[i] = box_plus_clamp(messages[i]);
    inputs[degree] = vector_load(row.own_priors + step * VECTOR_LANES);

    box_plus_others(inputs, outputs, degree + 1);
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++) {
        vector_store(posteriors + row.edges[i].column + step * VECTOR_LANES,
                     messages[i] + outputs[i]);
        messages[i] = outputs[i];
    }
}

/* As update_row(), but `degree` must be a constant. */
static ALWAYS_INLINE void update_deep_row(struct decoder *decoder, struct decoder_row row,
                                          size_t degree)
{
    int16_t *posteriors = decoder->posteriors;
    size_t steps = decoder->steps;
    for (size_t step = 0; step < steps; step++) {
        vector_i16 *messages = row.messages + step * degree;
        for (size_t i = 0; i < degree; i++)
            messages[i] = vector_load(posteriors + row.edges[i].reads[step]) - messages[i];
    }
    for (size_t step = 0; step < steps; step++)
        scatter_deep(posteriors, row, step, degree);
    for (size_t i = 0, lifting = decoder->lifting; i < degree; i++)
        repeat_first_vector(posteriors + row.edges[i].column, lifting);
}

/* These are all the degrees that the base graphs have. */
static void update_any_deep_row(struct decoder *decoder, struct decoder_row row)
{
    if (row.degree == 2)
        update_deep_row(decoder, row, 2);
    else if (row.degree == 3)
        update_deep_row(decoder, row, 3);
    else if (row.degree == 4)
        update_deep_row(decoder, row, 4);
    else if (row.degree == 5)
        update_deep_row(decoder, row, 5);
    else if (row.degree == 6)
        update_deep_row(decoder, row, 6);
    else if (row.degree == 7)
        update_deep_row(decoder, row, 7);
    else if (row.degree == 8)
        update_deep_row(decoder, row, 8);
    else if (row.degree == 9)
        update_deep_row(decoder, row, 9);
    else if (row.degree == 10)
        update_deep_row(decoder, row, 10);
    else
        update_deep_row(decoder, row, LDPC_MAX_DEGREE);
}

void decoder_iterate(struct decoder *decoder)
{
    for (unsigned i = 0; i < decoder->row_count; i++) {
        struct decoder_row row = decoder->rows[i];
        /* Cleared this late, the messages are in the cache when the row wants them. */
        if (!decoder->has_messages)
            memset(row.messages, 0, sizeof *row.messages * decoder->steps * row.degree);
        if (decoder->deep)
            update_any_deep_row(decoder, row);
        else
            update_any_row(decoder, row);
    }
    decoder->has_messages = true;
}

/* Stopping */

/* Negative in the lanes whose check is unsatisfied. */
static ALWAYS_INLINE vector_i16 core_parities(const struct decoder *decoder, unsigned core,
                                              size_t step)
{
    const struct decoder_row *row = &decoder->core[core];
    vector_i16 signs = {0};
    for (size_t i = 0; i < row->degree; i++)
        signs ^= vector_load(decoder->posteriors + row->edges[i].reads[step]);
    return signs;
}

bool decoder_core_holds(const struct decoder *decoder, bool summed)
{
    for (size_t step = 0; step < decoder->steps; step++) {
        vector_i16 odd = {0};
        for (unsigned core = 0; core < NR_CORE_ROWS; core++) {
            vector_i16 parities = core_parities(decoder, core, step);
            odd = summed ? odd ^ parities : odd | parities;
        }
        if (vector_signs(odd) & column_lanes(decoder))
            return false;
    }
    return true;
}

unsigned decoder_core_unsatisfied(const struct decoder *decoder)
{
    unsigned count = 0;
    for (unsigned step = 0; step < decoder->steps; step++) {
        unsigned checks = min_unsigned(decoder->lifting - step * VECTOR_LANES, VECTOR_LANES);
        for (unsigned core = 0; core < NR_CORE_ROWS; core++) {
            unsigned odd = vector_signs(core_parities(decoder, core, step));
            count += (unsigned)__builtin_popcount(odd & ((1U << checks) - 1));
        }
    }
    return count;
}

bool decoder_decide(const struct decoder *decoder, uint8_t *bits)
{
    unsigned lifting = decoder->lifting;
    uint8_t rotated[BITS_ROOM(NR_MAX_LIFTING)] = {0};
    vector_i16 undecided = {0};

    for (unsigned column = 0; column < decoder->data_columns; column++) {
        const int16_t *posteriors = decoder->posteriors + column * DECODER_COLUMN_ROOM;
        for (size_t z = 0; z < lifting; z += VECTOR_LANES) {
            vector_i16 values = vector_load(posteriors + z);
            unsigned signs = vector_signs(values);
            memcpy(rotated + z / 8, &signs, VECTOR_LANES / 8);
            undecided |= values == 0;
        }
        unsigned rotation = decoder->rotations[column];
        bits_append(bits, column * lifting, rotated, lifting - rotation, rotation);
        bits_append(bits, column * lifting + rotation, rotated, 0, lifting - rotation);
    }
    return !(vector_signs(undecided) & column_lanes(decoder));
}
