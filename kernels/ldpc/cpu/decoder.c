#include "kernels/ldpc/cpu/decoder.h"

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/cpu/box_plus.h"

enum {
    FACTOR = LDPC_FACTOR << (VECTOR_FRACTION_BITS - LDPC_FACTOR_SHIFT),
    /* A longer row has no registers to keep its magnitudes in. It finds them again, by other
     * operations so that the compiler can't tell. */
    KEPT_MAGNITUDES = 10,
};

_Static_assert(FACTOR <= INT16_MAX, "vector_scale() must give ldpc_normalise()");
_Static_assert(LDPC_CERTAIN + LDPC_DEEP_MAX_POSTERIOR <= INT16_MAX, "posteriors must not wrap");
_Static_assert(LDPC_HIGHEST_PRIOR_LIMIT <= LDPC_LIMIT, "a row's own prior caps its magnitudes");
_Static_assert(LDPC_FACTOR == 1473 && LDPC_LIMIT <= 186, "~FACTOR must round as -FACTOR does");
_Static_assert(DECODER_PLANES *DECODER_PLANE_ROOM <= INT16_MAX, "offsets must fit their lanes");

static const uint8_t row_orders[2][NR_MAX_ROWS] = {{LDPC_BG1_ROW_ORDER}, {LDPC_BG2_ROW_ORDER}};

/* The lanes of a vector of posteriors that are a column's, as vector_signs() numbers them. Past the
 * end of a column that fills a vector come its own first values, which do no harm. */
static unsigned column_lanes(const struct decoder *decoder)
{
    return vector_first_lanes(decoder->lifting);
}

static void repeat_first_vector(int16_t *column, size_t lifting)
{
    vector_store(column + lifting, vector_load(column));
}

/* Setting up */

static bool all_zero(const int16_t *priors, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        if (vector_signs(vector_load(priors + i) != 0) & vector_first_lanes(count - i))
            return false;
    }
    return true;
}

static unsigned shared_edges_end(const struct lifted_graph *graph, unsigned row)
{
    return graph->row_start[row + 1] - (row >= NR_CORE_ROWS);
}

/* The columns, on the way through an iteration. */
struct plan {
    uint8_t writes_left[LIFTING_MAX_SHARED_COLUMNS];
    uint8_t planes[LIFTING_MAX_SHARED_COLUMNS];
    bool is_written[LIFTING_MAX_SHARED_COLUMNS];
    /* By edge, row after row: where its column starts, and how far into that it first reads. */
    int16_t starts[DECODER_STEP_OFFSETS + VECTOR_LANES], turns[DECODER_STEP_OFFSETS + VECTOR_LANES];
    size_t offsets;
};

/* Lists the rows that can change anything. */
static void choose_rows(struct decoder *decoder, const struct lifted_graph *graph, unsigned rows,
                        const int16_t *priors, struct decoder_shape *shape)
{
    for (unsigned i = 0; i < nr_rows(shape->base_graph); i++) {
        unsigned row = row_orders[shape->base_graph - 1][i];
        if (row >= rows)
            continue;
        const int16_t *own_priors = priors + (graph->info_columns + row) * graph->lifting;
        if (row < NR_CORE_ROWS)
            own_priors = decoder->neutral;
        else if (all_zero(own_priors, graph->lifting))
            continue;
        decoder->rows[shape->row_count].own_priors = own_priors;
        shape->rows[shape->row_count++] = (uint8_t)row;
    }
}

/* Finds how those rows leave each column rotated. */
static void count_writes(struct decoder *decoder, struct plan *plan,
                         const struct lifted_graph *graph)
{
    for (unsigned i = 0; i < decoder->shape.row_count; i++) {
        unsigned row = decoder->shape.rows[i];
        for (unsigned edge = graph->row_start[row]; edge < shared_edges_end(graph, row); edge++) {
            decoder->rotations[graph->edges[edge].column] = graph->shifts[edge];
            plan->writes_left[graph->edges[edge].column]++;
        }
    }
}

/* A column alternates between two planes so as to end in the first, and needs the third to set out
 * on an odd number of writes. The core rows alone write each column at least twice. */
static void move_column(struct plan *plan, unsigned column)
{
    bool is_odd = --plan->writes_left[column] % 2;
    plan->planes[column] = is_odd ? 1 : plan->is_written[column] ? 0 : 2;
    plan->is_written[column] = true;
}

static int16_t column_start(const struct plan *plan, unsigned column)
{
    return (int16_t)(plan->planes[column] * DECODER_PLANE_ROOM + column * DECODER_COLUMN_ROOM);
}

static size_t step_offsets(size_t degree)
{
    return divide_up(degree, DECODER_WORD_OFFSETS) * DECODER_WORD_OFFSETS;
}

/* Plans a row's reads of the columns as they now lie, and its writes if it `updates` them. Filler
 * is positive and beyond the limit, so to min-sum a column of it is no input at all. */
static void plan_row(struct decoder *decoder, struct plan *plan, struct decoder_row *planned,
                     const struct lifted_graph *graph, unsigned row, bool updates)
{
    int16_t lifting = (int16_t)decoder->lifting;
    int16_t *starts = plan->starts + plan->offsets, *turns = plan->turns + plan->offsets;
    unsigned degree = 0;
    for (unsigned edge = graph->row_start[row]; edge < shared_edges_end(graph, row); edge++) {
        unsigned column = graph->edges[edge].column;
        if (!decoder->deep && column >= decoder->data_columns && column < graph->info_columns)
            continue;
        int turn = graph->shifts[edge] - decoder->rotations[column];
        turns[degree] = (int16_t)(turn < 0 ? turn + lifting : turn);
        starts[degree] = column_start(plan, column);
        if (updates) {
            decoder->rotations[column] = graph->shifts[edge];
            move_column(plan, column);
        }
        planned->writes[degree++] = column_start(plan, column);
    }
    planned->degree = degree;
    plan->offsets += step_offsets(degree);
}

/* Each step's vector runs over into the next step's place. Returns the offsets of one step. */
static size_t plan_reads(struct decoder *decoder, const struct plan *plan, struct decoder_row *row,
                         size_t first)
{
    int16_t lifting = (int16_t)decoder->lifting;
    size_t count = step_offsets(row->degree);
    int16_t *reads = decoder->reads + first * decoder->steps;
    row->reads = reads;
    for (int16_t z = 0; z < lifting; z += VECTOR_LANES, reads += count) {
        for (size_t i = 0; i < count; i += VECTOR_LANES) {
            vector_i16 at = vector_load(plan->turns + first + i) + z;
            vector_store(reads + i,
                         at - ((at >= lifting) & lifting) + vector_load(plan->starts + first + i));
        }
    }
    return count;
}

/* The rotations and the planes go through one iteration, and so end as they began. */
static void plan_rows(struct decoder *decoder, const struct lifted_graph *graph)
{
    struct plan plan = {0};
    count_writes(decoder, &plan, graph);
    for (unsigned row = 0; row < NR_CORE_ROWS; row++)
        plan_row(decoder, &plan, &decoder->core[row], graph, row, false);

    vector_i16 *messages = decoder->messages;
    for (unsigned i = 0; i < decoder->shape.row_count; i++) {
        plan_row(decoder, &plan, &decoder->rows[i], graph, decoder->shape.rows[i], true);
        decoder->rows[i].messages = messages;
        messages += decoder->steps * decoder->rows[i].degree;
    }
    /* Last, as a vector can't be loaded soon after its lanes were stored one by one. */
    size_t offsets = 0;
    for (unsigned row = 0; row < NR_CORE_ROWS; row++)
        offsets += plan_reads(decoder, &plan, &decoder->core[row], offsets);
    for (unsigned i = 0; i < decoder->shape.row_count; i++)
        offsets += plan_reads(decoder, &plan, &decoder->rows[i], offsets);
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

    struct decoder_shape shape = {code->lifting, code->base_graph, (uint8_t)decoder->data_columns,
                                  .deep = decoder->deep};
    choose_rows(decoder, graph, rows, priors, &shape);
    if (memcmp(&shape, &decoder->shape, sizeof shape) != 0) {
        decoder->shape = shape;
        plan_rows(decoder, graph);
    }
    for (unsigned column = 0; column < graph->info_columns + NR_CORE_ROWS; column++)
        load_column(decoder, column, priors + column * graph->lifting);
}

/* Iterating */

static ALWAYS_INLINE void load_offsets(uint64_t *words, const int16_t *offsets, size_t degree)
{
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i += DECODER_WORD_OFFSETS)
        words[i / DECODER_WORD_OFFSETS] = bits_load_word((const uint8_t *)(offsets + i));
}

static ALWAYS_INLINE size_t offset_of(const uint64_t *words, size_t i)
{
    return (uint16_t)(words[i / DECODER_WORD_OFFSETS] >> i % DECODER_WORD_OFFSETS * 16);
}

/* A vector of a row's checks. */
struct checks {
    vector_i16 inputs[LDPC_MAX_DEGREE];
    vector_i16 own; /* the priors of the row's own parity column, its last edge */
    vector_i16 *messages;
    int16_t *posteriors; /* moved on by the step */
    uint64_t writes[DECODER_ROW_WORDS];
};

static ALWAYS_INLINE void send(const struct checks *checks, size_t edge, vector_i16 message)
{
    checks->messages[edge] = message;
    vector_store(checks->posteriors + offset_of(checks->writes, edge),
                 checks->inputs[edge] + message);
}

/* Sends each edge the least magnitude among the others, normalised, with the product of their
 * signs. The sign rides on the factor, whose complement serves as its negative: up to LDPC_LIMIT,
 * that moves no product across a tie. */
static ALWAYS_INLINE void send_min_sum(const struct checks *checks, size_t degree)
{
    const vector_i16 *inputs = checks->inputs;
    vector_i16 before[LDPC_MAX_DEGREE];
    vector_i16 signs = checks->own, least = vector_abs(checks->own);
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++) {
        before[i] = least;
        least = vector_min(least, vector_abs(inputs[i]));
        signs ^= inputs[i];
    }

    vector_i16 factor = signs >> 15 ^ FACTOR, after = {0};
#pragma GCC unroll 32
    for (size_t left = degree; left > 0; left--) {
        size_t i = left - 1;
        vector_i16 negative = inputs[i] >> 15;
        vector_i16 magnitude =
            degree > KEPT_MAGNITUDES ? (inputs[i] ^ negative) - negative : vector_abs(inputs[i]);
        vector_i16 others = left == degree ? before[i] : vector_min(before[i], after);
        after = left == degree ? magnitude : vector_min(after, magnitude);
        send(checks, i, vector_scale(others, factor ^ negative));
    }
}

static ALWAYS_INLINE void send_box_plus(const struct checks *checks, size_t degree)
{
    vector_i16 clamped[LDPC_MAX_DEGREE + 1], outputs[LDPC_MAX_DEGREE + 1];
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++)
        clamped[i] = box_plus_clamp(checks->inputs[i]);
    clamped[degree] = checks->own;
    box_plus_others(clamped, outputs, degree + 1);
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++)
        send(checks, i, outputs[i]);
}

/* `degree` and `deep` must be constants. */
static ALWAYS_INLINE void update_row(struct decoder *decoder, const struct decoder_row *row,
                                     size_t degree, bool deep)
{
    static const vector_i16 no_messages[LDPC_MAX_DEGREE];
    const int16_t *reads = row->reads;
    const int16_t *own_priors = row->own_priors;
    const vector_i16 *sent = decoder->has_messages ? row->messages : no_messages;
    size_t sent_stride = decoder->has_messages ? degree : 0, lifting = decoder->lifting;
    struct checks checks;
    checks.messages = row->messages;
    for (size_t first = 0; first < lifting; first += VECTOR_LANES) {
        uint64_t words[DECODER_ROW_WORDS];
        load_offsets(words, reads, degree);
#pragma GCC unroll 32
        for (size_t i = 0; i < degree; i++)
            checks.inputs[i] = vector_load(decoder->posteriors + offset_of(words, i)) - sent[i];
        checks.own = vector_load(own_priors + first);
        checks.posteriors = decoder->posteriors + first;
        load_offsets(checks.writes, row->writes, degree);
        if (deep)
            send_box_plus(&checks, degree);
        else
            send_min_sum(&checks, degree);
        reads += step_offsets(degree);
        checks.messages += degree;
        sent += sent_stride;
    }
#pragma GCC unroll 32
    for (size_t i = 0; i < degree; i++)
        repeat_first_vector(decoder->posteriors + row->writes[i], lifting);
}

typedef void row_update(struct decoder *decoder, const struct decoder_row *row);

/* The degrees that the base graphs have, and those that filler can leave to the fast pass. */
#define WHOLE_DEGREES(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(19)
#define ALL_DEGREES(X) WHOLE_DEGREES(X) X(0) X(1) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)
#define DEFINE_UPDATE(pass, degree, deep)                                                          \
    static void pass##_##degree(struct decoder *decoder, const struct decoder_row *row)            \
    {                                                                                              \
        update_row(decoder, row, degree, deep);                                                    \
    }
#define DEFINE_FAST(degree) DEFINE_UPDATE(fast, degree, false)
#define DEFINE_DEEP(degree) DEFINE_UPDATE(deep, degree, true)
#define LIST_FAST(degree) [degree] = fast_##degree,
#define LIST_DEEP(degree) [degree] = deep_##degree,

ALL_DEGREES(DEFINE_FAST)
WHOLE_DEGREES(DEFINE_DEEP)

void decoder_iterate(struct decoder *decoder)
{
    static row_update *const updates[2][LDPC_MAX_DEGREE + 1] = {{ALL_DEGREES(LIST_FAST)},
                                                                {WHOLE_DEGREES(LIST_DEEP)}};
    for (unsigned i = 0; i < decoder->shape.row_count; i++) {
        const struct decoder_row *row = &decoder->rows[i];
        updates[decoder->deep][row->degree](decoder, row);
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
    const int16_t *reads = row->reads + step * step_offsets(row->degree);
    for (size_t i = 0; i < row->degree; i++)
        signs ^= vector_load(decoder->posteriors + reads[i]);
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
        uint32_t checks = vector_first_lanes(decoder->lifting - step * VECTOR_LANES);
        for (unsigned core = 0; core < NR_CORE_ROWS; core++) {
            unsigned odd = vector_signs(core_parities(decoder, core, step));
            count += (unsigned)__builtin_popcount(odd & checks);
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
