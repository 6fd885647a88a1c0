/* The two base graphs, TS 38.212 5.3.2. Check z of a row joins bit (z + shift) % Zc of each of its
 * columns, where the shift is V % Zc. Each row past the core ends in a parity column of its own,
 * with shift 0. */
#ifndef KERNELS_LDPC_BASE_GRAPH_H
#define KERNELS_LDPC_BASE_GRAPH_H

#include <stdint.h>

#include "proto/nr/code.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LDPC_MAX_EDGES = 316,
    LDPC_MAX_DEGREE = 19,
};

struct ldpc_edge {
    uint8_t row;
    uint8_t column;
    uint16_t shifts[NR_LIFTING_SETS]; /* V */
};

struct ldpc_graph {
    const struct ldpc_edge *edges;       /* by row, then column */
    uint16_t row_start[NR_MAX_ROWS + 1]; /* a row's first edge; one more entry ends the last row */
};

const struct ldpc_graph *ldpc_graph_of(unsigned base_graph);

#ifdef __cplusplus
}
#endif

#endif
