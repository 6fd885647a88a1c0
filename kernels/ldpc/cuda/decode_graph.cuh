/* A base graph at compile time, so that a decoder's rows unroll and its messages stay in registers.
 */
#ifndef KERNELS_LDPC_CUDA_DECODE_GRAPH_CUH
#define KERNELS_LDPC_CUDA_DECODE_GRAPH_CUH

#include <utility>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/base_graph_table.h"

namespace gpu
{

constexpr unsigned WARP = 32;

constexpr __host__ __device__ unsigned whole_warps(unsigned threads)
{
    return (threads + WARP - 1) / WARP * WARP;
}

template <class Body, unsigned... INDICES>
__device__ __forceinline__ void for_each_of(Body &body, std::integer_sequence<unsigned, INDICES...>)
{
    (body(std::integral_constant<unsigned, INDICES>{}), ...);
}

/* Calls body(i) for i below COUNT, with i a compile-time constant. */
template <unsigned COUNT, class Body>
__device__ __forceinline__ void unrolled(Body body)
{
    for_each_of(body, std::make_integer_sequence<unsigned, COUNT>{});
}

/* The same, until a call returns false. */
template <unsigned COUNT, unsigned FIRST = 0, class Body>
__device__ __forceinline__ void all_of(Body body)
{
    if constexpr (FIRST < COUNT)
        if (body(std::integral_constant<unsigned, FIRST>{}))
            all_of<COUNT, FIRST + 1>(body);
}

/* The first `rows` rows of a base graph, without the parity columns that only one row has: nothing
 * reads what a row would write to those. */
struct Graph {
    struct Row {
        unsigned first_edge; /* in the base graph's table */
        unsigned degree;
        unsigned first_shift; /* where its shifts are, if each row's start at a multiple of 4 */
        uint8_t columns[LDPC_MAX_DEGREE];
        uint16_t shifts[LDPC_MAX_DEGREE][NR_LIFTING_SETS];
    };

    /* Neighbours in the row order that share no column, and so need no barrier between them. */
    struct Layer {
        unsigned size;
        unsigned lowest_row;
        uint32_t columns; /* a bit each */
        uint8_t rows[NR_MAX_ROWS];
    };

    unsigned info_columns = 0, core_columns = 0, shift_count = 0, layer_count = 0;
    Row rows[NR_MAX_ROWS] = {};
    Layer layers[NR_MAX_ROWS] = {};

    constexpr Graph(unsigned base_graph, unsigned row_count, unsigned layer_rows = NR_MAX_ROWS)
        : most_in_layer(layer_rows)
    {
        constexpr ldpc_edge BG1_EDGES[] = {LDPC_BG1_EDGE_LIST};
        constexpr ldpc_edge BG2_EDGES[] = {LDPC_BG2_EDGE_LIST};
        constexpr uint8_t BG1_ORDER[] = {LDPC_BG1_ROW_ORDER};
        constexpr uint8_t BG2_ORDER[] = {LDPC_BG2_ROW_ORDER};
        if (base_graph == 1)
            build(BG1_EDGES, BG1_ORDER, row_count);
        else
            build(BG2_EDGES, BG2_ORDER, row_count);
    }

    /* How many of a row's edges are outside `columns`. */
    constexpr unsigned edges_outside(unsigned row, uint32_t columns) const
    {
        unsigned count = 0;
        for (unsigned i = 0; i < rows[row].degree; i++)
            count += !(columns >> rows[row].columns[i] & 1);
        return count;
    }

    /* A row's `nth` edge, if those outside `columns` come first. */
    constexpr unsigned nth_edge(unsigned row, uint32_t columns, unsigned nth) const
    {
        for (unsigned inside = 0; inside < 2; inside++)
            for (unsigned i = 0; i < rows[row].degree; i++)
                if ((columns >> rows[row].columns[i] & 1) == inside && nth-- == 0)
                    return i;
        return 0;
    }

    constexpr unsigned lowest_row_of(unsigned first_layer, unsigned count) const
    {
        unsigned lowest = NR_MAX_ROWS;
        for (unsigned i = first_layer; i < first_layer + count; i++)
            lowest = layers[i].lowest_row < lowest ? layers[i].lowest_row : lowest;
        return lowest;
    }

    /* The shift of a column's first edge. */
    constexpr unsigned first_shift_of(unsigned column, unsigned set) const
    {
        for (const Row &row : rows)
            for (unsigned i = 0; i < row.degree; i++)
                if (row.columns[i] == column)
                    return row.shifts[i][set];
        return 0;
    }

  private:
    unsigned most_in_layer;

    template <size_t EDGES, size_t ROWS>
    constexpr void build(const ldpc_edge (&edges)[EDGES], const uint8_t (&order)[ROWS],
                         unsigned row_count)
    {
        info_columns = edges[EDGES - 1].column + 1 - ROWS;
        core_columns = info_columns + NR_CORE_ROWS;
        for (unsigned i = 0; i < EDGES; i++)
            if (edges[i].row < row_count && edges[i].column < core_columns)
                add_edge(edges[i], i);
        for (Row &row : rows) {
            row.first_shift = shift_count;
            shift_count += (row.degree + 3) / 4 * 4;
        }

        for (unsigned row : order)
            if (row < row_count)
                add_to_layers(row);
    }

    constexpr void add_edge(const ldpc_edge &edge, unsigned index)
    {
        Row &row = rows[edge.row];
        if (row.degree == 0)
            row.first_edge = index;
        row.columns[row.degree] = edge.column;
        for (unsigned set = 0; set < NR_LIFTING_SETS; set++)
            row.shifts[row.degree][set] = edge.shifts[set];
        row.degree++;
    }

    constexpr void add_to_layers(unsigned row)
    {
        uint32_t columns = 0;
        for (unsigned i = 0; i < rows[row].degree; i++)
            columns |= 1U << rows[row].columns[i];
        if (layer_count == 0 || columns & layers[layer_count - 1].columns ||
            layers[layer_count - 1].size == most_in_layer)
            layers[layer_count++].lowest_row = row;
        Layer &layer = layers[layer_count - 1];
        layer.rows[layer.size++] = row;
        layer.lowest_row = row < layer.lowest_row ? row : layer.lowest_row;
        layer.columns |= columns;
    }
};

template <unsigned BASE_GRAPH, unsigned ROWS>
inline constexpr Graph GRAPH{BASE_GRAPH, ROWS};

} // namespace gpu

#endif
