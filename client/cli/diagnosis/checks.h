/* A walk over a block's parity checks, in the decoder's order. Bits count from the start of the
 * codeword, punctured columns included. Filler is known, and left out. */
#ifndef CLIENT_CLI_DIAGNOSIS_CHECKS_H
#define CLIENT_CLI_DIAGNOSIS_CHECKS_H

#include <stdbool.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/model_bits.h"

enum {
    MAX_CODEWORD_BITS = NR_MAX_COLUMNS * NR_MAX_LIFTING
};

struct check_walk {
    const struct nr_code *code;
    unsigned rows; /* later ones are passed over */
    unsigned step, z, row_degree;
    uint16_t starts[LDPC_MAX_DEGREE], shifts[LDPC_MAX_DEGREE];

    unsigned degree;
    uint16_t bits[LDPC_MAX_DEGREE];
};

/* The one that is sent `index`th. */
static inline unsigned codeword_bit(const struct ldpc_block *block, uint32_t index)
{
    return NR_PUNCTURED_COLUMNS * block->code.lifting + model_position_sent(block, index);
}

static inline struct check_walk check_walk_of(const struct nr_code *code, unsigned reach)
{
    return (struct check_walk){
        .code = code, .rows = nr_rows_reached(code, reach), .z = code->lifting};
}

static inline bool check_walk_next_row(struct check_walk *walk)
{
    static const uint8_t orders[2][NR_MAX_ROWS] = {{LDPC_BG1_ROW_ORDER}, {LDPC_BG2_ROW_ORDER}};
    const struct nr_code *code = walk->code;
    unsigned row;
    do {
        if (walk->step == nr_rows(code->base_graph))
            return false;
        row = orders[code->base_graph - 1][walk->step++];
    } while (row >= walk->rows);

    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    walk->z = 0;
    walk->row_degree = graph->row_start[row + 1] - graph->row_start[row];
    for (unsigned i = 0; i < walk->row_degree; i++) {
        const struct ldpc_edge *edge = &graph->edges[graph->row_start[row] + i];
        walk->starts[i] = (uint16_t)(edge->column * code->lifting);
        walk->shifts[i] = edge->shifts[nr_lifting_set(code->lifting)] % code->lifting;
    }
    return true;
}

/* Sets `degree` and `bits`, or returns false after the last check. */
static inline bool check_walk_next(struct check_walk *walk)
{
    const struct nr_code *code = walk->code;
    if (walk->z == code->lifting && !check_walk_next_row(walk))
        return false;
    unsigned degree = 0;
    unsigned filler_start = nr_data_bits(code);
    for (unsigned i = 0; i < walk->row_degree; i++) {
        unsigned z = walk->z + walk->shifts[i];
        unsigned bit = walk->starts[i] + (z < code->lifting ? z : z - code->lifting);
        walk->bits[degree] = (uint16_t)bit;
        degree += bit - filler_start >= code->filler_bits;
    }
    walk->degree = degree;
    walk->z++;
    return true;
}

#endif
