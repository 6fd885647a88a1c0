#include "kernels/ldpc/cpu/encoder.h"

/* Zc bits: a column, or a sum of rotated columns. */
struct column {
    _Alignas(VECTOR_BYTES) uint8_t bits[BITS_ROOM(NR_MAX_LIFTING)];
};

static const struct column zero_column;

static void set_cycle(uint8_t *cycle, const uint8_t *bits, unsigned first, unsigned lifting)
{
    for (unsigned done = 0; done < lifting; done += VECTOR_BITS)
        vector_store_u64(cycle + done / 8, bits_load_vector(bits, first + done));
    bits_append(cycle, lifting, bits, first, lifting);
}

/* sum = start + the rotated columns of edges `first` to `end`. */
static void add_edges(const struct encoder *encoder, const struct lifted_graph *graph,
                      unsigned first, unsigned end, const struct column *start, struct column *sum)
{
    for (unsigned z = 0; z < graph->lifting; z += VECTOR_BITS) {
        vector_u64 bits = vector_load_u64(start->bits + z / 8);
        for (unsigned edge = first; edge < end; edge++) {
            const uint8_t *cycle = encoder->cycles[graph->edges[edge].column];
            bits ^= bits_load_vector(cycle + z / 8, graph->shifts[edge]);
        }
        vector_store_u64(sum->bits + z / 8, bits);
    }
}

static void load_information(struct encoder *encoder, const struct lifted_graph *graph,
                             uint8_t *codeword, unsigned data_bits)
{
    unsigned filler_bits = graph->info_columns * graph->lifting - data_bits;
    bits_append_word(codeword, data_bits, 0);
    memset(codeword + data_bits / 8 + 1, 0, filler_bits / 8 + 1);
    for (unsigned column = 0; column < graph->info_columns; column++)
        set_cycle(encoder->cycles[column], codeword, column * graph->lifting, graph->lifting);
}

static unsigned first_parity_edge(const struct lifted_graph *graph, unsigned row)
{
    unsigned edge = graph->row_start[row + 1];
    while (graph->edges[edge - 1].column >= graph->info_columns)
        edge--;
    return edge;
}

/* In the sum of the core rows every parity column cancels but the first. Three rows have that one,
 * two of them with the same shift, so the sum holds it rotated by the third's. */
static void solve_first_parity(struct encoder *encoder, const struct lifted_graph *graph,
                               const struct column sums[NR_CORE_ROWS])
{
    unsigned shift = 0;
    for (unsigned row = 0; row < NR_CORE_ROWS; row++) {
        unsigned edge = first_parity_edge(graph, row);
        if (graph->edges[edge].column == graph->info_columns)
            shift ^= graph->shifts[edge];
    }

    struct column total = zero_column;
    for (unsigned z = 0; z < graph->lifting; z += VECTOR_BITS) {
        vector_u64 bits = {0};
        for (unsigned row = 0; row < NR_CORE_ROWS; row++)
            bits ^= vector_load_u64(sums[row].bits + z / 8);
        vector_store_u64(total.bits + z / 8, bits);
    }

    uint8_t *cycle = encoder->cycles[graph->info_columns];
    unsigned lifting = graph->lifting;
    bits_append(cycle, 0, total.bits, lifting - shift, shift);
    bits_append(cycle, shift, total.bits, 0, lifting);
    bits_append(cycle, shift + lifting, total.bits, 0, lifting - shift);
}

/* With the first parity column known, rows 0 to 2 each end in one unknown, with shift 0. */
static void solve_core(struct encoder *encoder, const struct lifted_graph *graph)
{
    struct column sums[NR_CORE_ROWS];
    for (unsigned row = 0; row < NR_CORE_ROWS; row++)
        add_edges(encoder, graph, graph->row_start[row], first_parity_edge(graph, row),
                  &zero_column, &sums[row]);
    solve_first_parity(encoder, graph, sums);

    for (unsigned row = 0; row < NR_CORE_ROWS - 1; row++) {
        unsigned last = graph->row_start[row + 1] - 1U;
        add_edges(encoder, graph, first_parity_edge(graph, row), last, &sums[row], &sums[row]);
        set_cycle(encoder->cycles[graph->edges[last].column], sums[row].bits, 0, graph->lifting);
    }
}

void encoder_add_parity(struct encoder *encoder, const struct lifted_graph *graph, unsigned rows,
                        uint8_t *codeword, unsigned data_bits)
{
    load_information(encoder, graph, codeword, data_bits);
    solve_core(encoder, graph);

    struct column sum = zero_column;
    for (unsigned row = 0; row < rows; row++) {
        const uint8_t *parity = sum.bits;
        if (row < NR_CORE_ROWS)
            parity = encoder->cycles[graph->info_columns + row];
        else
            add_edges(encoder, graph, graph->row_start[row], graph->row_start[row + 1] - 1U,
                      &zero_column, &sum);
        bits_append(codeword, data_bits + row * graph->lifting, parity, 0, graph->lifting);
    }
}
