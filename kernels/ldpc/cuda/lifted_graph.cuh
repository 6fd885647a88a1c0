/* A base graph with one lifting size's shifts, in shared memory, for kernels that walk it in loops.
 */
#ifndef KERNELS_LDPC_CUDA_LIFTED_GRAPH_CUH
#define KERNELS_LDPC_CUDA_LIFTED_GRAPH_CUH

#include "kernels/ldpc/cuda/tables.cuh"

namespace gpu
{

struct LiftedGraph {
    ushort2 edges[LDPC_MAX_EDGES]; /* the column's first bit, and the shift */
    uint16_t row_start[NR_MAX_ROWS + 1];
    unsigned lifting;

    /* Before a barrier. start_of(column) gives a column's first bit. */
    template <class StartOf>
    __device__ void load(const Tables *tables, const nr_code &code, unsigned threads,
                         StartOf start_of)
    {
        unsigned graph = code.base_graph - 1;
        if (threadIdx.x == 0)
            lifting = code.lifting;
        /* By the last threads, so that none waits for two loads in turn. */
        for (unsigned row = threads - 1 - threadIdx.x; row <= NR_MAX_ROWS; row += threads)
            row_start[row] = tables->row_start[graph][row];
        for (unsigned i = threadIdx.x; i < LDPC_MAX_EDGES; i += threads) {
            const ldpc_edge &edge = tables->edges[graph][i];
            edges[i] = make_ushort2(start_of(edge.column),
                                    edge.shifts[lifting_set(code.lifting)] % code.lifting);
        }
    }

    /* The bit of the codeword that an edge joins to check z of its row. */
    __device__ unsigned bit_of(unsigned edge, unsigned z) const
    {
        unsigned shifted = z + edges[edge].y;
        return edges[edge].x + min(shifted, shifted - lifting);
    }
};

} // namespace gpu

#endif
