#include "kernels/ldpc/cuda/tables.cuh"

#include <algorithm>

#include "kernels/ldpc/crc.h"
#include "kernels/ldpc/cuda/decode_graph.cuh"

namespace ldpc
{
namespace
{

constexpr unsigned GOLD_SKIPPED_BITS = 1600;   /* N_c */
constexpr uint32_t X2_POLYNOMIAL = 0x8000000f; /* x^31 + x^3 + x^2 + x + 1 */

uint32_t times_x(uint32_t value, uint32_t polynomial, unsigned degree)
{
    value <<= 1;
    return value ^ (polynomial & -(value >> degree));
}

template <size_t COUNT>
void fill_powers(uint32_t (&powers)[COUNT], unsigned crc, unsigned step)
{
    uint32_t power = 1;
    for (uint32_t &entry : powers) {
        entry = power;
        for (unsigned i = 0; i < step; i++)
            power = times_x(power, crc_polynomial(crc), nr_crc_bits(crc));
    }
}

void advance(GoldJump *jump, unsigned bits)
{
    for (unsigned i = 0; i < bits; i++) {
        jump->x1 = jump->x1 >> 1 | (jump->x1 >> 4 ^ jump->x1 >> 1) << 31;
        jump->x2_of = times_x(jump->x2_of, X2_POLYNOMIAL, 31);
    }
}

void fill_decoder_shifts(ushort4 *shifts, const Graph &graph, unsigned set)
{
    for (const Graph::Row &row : graph.rows)
        for (unsigned i = 0; i < row.degree; i++)
            reinterpret_cast<uint16_t *>(shifts)[row.first_shift + i] = row.shifts[i][set];
}

} // namespace

void fill_tables(Tables *tables)
{
    for (unsigned crc : {PHYD_CRC_16, PHYD_CRC_24A, PHYD_CRC_24B})
        fill_powers(tables->crc_powers[crc - 1], crc, 1);
    fill_powers(tables->transport_powers, PHYD_CRC_24A, 8);

    GoldJump jump = {0x80000001, 1};
    advance(&jump, GOLD_SKIPPED_BITS);
    for (GoldJump &entry : tables->gold) {
        entry = jump;
        advance(&jump, 32);
    }

    for (unsigned base_graph : {1, 2}) {
        const ldpc_graph *graph = ldpc_graph_of(base_graph);
        std::copy_n(graph->edges, graph->row_start[nr_rows(base_graph)],
                    tables->edges[base_graph - 1]);
        std::copy_n(graph->row_start, NR_MAX_ROWS + 1, tables->row_start[base_graph - 1]);
        for (unsigned set = 0; set < NR_LIFTING_SETS; set++)
            fill_decoder_shifts(tables->decoder_shifts[base_graph - 1][set],
                                Graph(base_graph, nr_rows(base_graph)), set);
    }
}

} // namespace ldpc
