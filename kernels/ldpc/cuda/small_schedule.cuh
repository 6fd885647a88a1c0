/* How a small code block is spread over threads, to shorten an iteration.
 *
 * Two rows that share no column run side by side as a layer. Each check has four threads, its
 * lanes, which take its edges in turn; a layer lasts as many steps as its busiest lane has edges.
 */
#ifndef KERNELS_LDPC_CUDA_SMALL_SCHEDULE_CUH
#define KERNELS_LDPC_CUDA_SMALL_SCHEDULE_CUH

#include "kernels/ldpc/cuda/decode_graph.cuh"

namespace gpu
{

constexpr unsigned LARGEST_SMALL_LIFTING = 60;
constexpr unsigned SMALL_SIDES = 2;
constexpr unsigned CHECK_LANES = 4;

constexpr __host__ __device__ unsigned small_threads(unsigned lifting)
{
    return whole_warps(SMALL_SIDES * CHECK_LANES * lifting);
}

/* Posteriors are 16 bits each, in the codeword's order. After them each thread has one that stands
 * for a missing edge. */
constexpr unsigned SMALL_PADDING_START = NR_MAX_COLUMNS * LARGEST_SMALL_LIFTING;
constexpr unsigned SMALL_POSTERIORS = SMALL_PADDING_START + small_threads(LARGEST_SMALL_LIFTING);

struct SmallSchedule {
    struct Step {
        int edges[SMALL_SIDES][CHECK_LANES]; /* in the base graph's table; -1 for none */
    };

    struct Layer {
        unsigned first_step, steps;
        unsigned lowest_row;
    };

    unsigned base_graph, step_count = 0, layer_count = 0;
    Step steps[2 * NR_MAX_ROWS] = {};
    Layer layers[NR_MAX_ROWS] = {};

    constexpr explicit SmallSchedule(unsigned graph_number) : base_graph(graph_number)
    {
        const Graph graph(base_graph, NR_MAX_ROWS, SMALL_SIDES);
        for (; layer_count < graph.layer_count; layer_count++)
            add_layer(graph, graph.layers[layer_count]);
    }

    constexpr unsigned chunks() const
    {
        return (step_count + 7) / 8;
    }

  private:
    constexpr void add_layer(const Graph &graph, const Graph::Layer &rows)
    {
        Layer &layer = layers[layer_count];
        layer = {step_count, 0, rows.lowest_row};
        for (unsigned first = 0;; first += CHECK_LANES, layer.steps++, step_count++) {
            bool any = false;
            for (unsigned side = 0; side < SMALL_SIDES; side++) {
                const Graph::Row &row = graph.rows[rows.rows[side]];
                unsigned degree = row.degree + (rows.rows[side] >= NR_CORE_ROWS);
                for (unsigned lane = 0; lane < CHECK_LANES; lane++) {
                    bool exists = side < rows.size && first + lane < degree;
                    steps[step_count].edges[side][lane] =
                        exists ? int(row.first_edge + first + lane) : -1;
                    any |= exists;
                }
            }
            if (!any)
                return;
        }
    }
};

template <unsigned BASE_GRAPH>
inline constexpr SmallSchedule SMALL_SCHEDULE{BASE_GRAPH};

/* Half of all Zc up to the largest small one are lifting sizes. */
constexpr unsigned SMALL_OFFSET_CHUNKS = (SMALL_SCHEDULE<1>.chunks() + SMALL_SCHEDULE<2>.chunks()) *
                                         LARGEST_SMALL_LIFTING *
                                         small_threads(LARGEST_SMALL_LIFTING) / 2;

} // namespace gpu

#endif
