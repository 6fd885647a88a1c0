/* The base graphs at each lifting size, TS 38.212 5.3.2, so that no task divides for a shift. */
#ifndef KERNELS_LDPC_CPU_LIFTING_H
#define KERNELS_LDPC_CPU_LIFTING_H

#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/cpu/names.h"

enum {
    /* The information and core parity columns: those that more than one row can have. */
    LIFTING_MAX_SHARED_COLUMNS = NR_MAX_COLUMNS - NR_MAX_ROWS + NR_CORE_ROWS
};

struct lifting_tables {
    uint16_t shifts[2][NR_LIFTINGS][LDPC_MAX_EDGES];
    uint8_t index[NR_MAX_LIFTING + 1]; /* of a Zc, in nr_liftings */
};

struct lifted_graph {
    const struct ldpc_edge *edges;
    const uint16_t *row_start;
    const uint16_t *shifts; /* V % Zc, by edge */
    unsigned lifting;
    unsigned info_columns;
};

void lifting_init(struct lifting_tables *tables);
struct lifted_graph lifting_graph_of(const struct lifting_tables *tables,
                                     const struct nr_code *code);

#endif
