#include "kernels/ldpc/cuda/tables.cuh"

#include <algorithm>

#include "kernels/ldpc/crc.h"
#include "kernels/ldpc/cuda/decode_graph.cuh"

namespace gpu
{
namespace
{

constexpr unsigned GOLD_SKIPPED_BITS = 1600;   /* N_c */
constexpr uint32_t X2_POLYNOMIAL = 0x8000000f; /* x^31 + x^3 + x^2 + x + 1 */

void fill_powers(Tables *tables)
{
    for (unsigned crc : {PHYD_CRC_16, PHYD_CRC_24A, PHYD_CRC_24B}) {
        uint32_t power = 1;
        for (unsigned n = 0; n < 32 * CRC_POWER_WORDS; n++) {
            tables->crc_powers[crc - 1][n % 32][n / 32] = power;
            power = crc_times_x(power, crc);
        }
    }

    uint32_t power = 1;
    for (uint32_t &entry : tables->transport_powers) {
        entry = power;
        for (unsigned bit = 0; bit < 8; bit++)
            power = crc_times_x(power, PHYD_CRC_24A);
    }
}

void advance(GoldJump *jump, unsigned bits)
{
    for (unsigned i = 0; i < bits; i++) {
        jump->x1 = jump->x1 >> 1 | (jump->x1 >> 4 ^ jump->x1 >> 1) << 31;
        jump->x2_of = polynomial_times_x(jump->x2_of, X2_POLYNOMIAL, 31);
    }
}

void fill_decoder_shifts(ushort4 *shifts, const Graph &graph, unsigned set)
{
    for (const Graph::Row &row : graph.rows)
        for (unsigned i = 0; i < row.degree; i++)
            reinterpret_cast<uint16_t *>(shifts)[row.first_shift + i] = row.shifts[i][set];
}

/* In bytes. A thread with no edge at a step has a posterior of its own there, after the code's. */
uint16_t small_offset(const SmallSchedule &schedule, unsigned lifting, unsigned step,
                      unsigned thread)
{
    const SmallSchedule::Step &entry = schedule.steps[step];
    unsigned check = thread / CHECK_LANES;
    unsigned side = check / lifting;
    unsigned posterior = SMALL_PADDING_START + thread;
    if (side < SMALL_SIDES) {
        int edge = entry.edges[side][thread % CHECK_LANES];
        if (edge >= 0) {
            const ldpc_edge &found = ldpc_graph_of(schedule.base_graph)->edges[edge];
            posterior =
                found.column * lifting + (check + found.shifts[nr_lifting_set(lifting)]) % lifting;
        }
    }
    return uint16_t(posterior * sizeof(uint16_t));
}

/* A thread's offsets lie eight to a chunk, and chunks by thread. */
void fill_small_offsets(Tables *tables)
{
    uint32_t chunk = 0;
    for (const SmallSchedule *schedule : {&SMALL_SCHEDULE<1>, &SMALL_SCHEDULE<2>}) {
        for (unsigned i = 0; nr_liftings[i] <= LARGEST_SMALL_LIFTING; i++) {
            unsigned lifting = nr_liftings[i];
            unsigned threads = small_threads(lifting);
            tables->small_start[schedule->base_graph - 1][lifting] = chunk;
            auto *offsets = reinterpret_cast<uint16_t *>(tables->small_offsets + chunk);
            for (unsigned step = 0; step < schedule->step_count; step++)
                for (unsigned thread = 0; thread < threads; thread++)
                    offsets[(step / 8 * threads + thread) * 8 + step % 8] =
                        small_offset(*schedule, lifting, step, thread);
            chunk += schedule->chunks() * threads;
        }
    }
}

} // namespace

void fill_tables(Tables *tables)
{
    fill_powers(tables);
    fill_small_offsets(tables);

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

} // namespace gpu
