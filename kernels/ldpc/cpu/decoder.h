/* The layered decoder of both passes for the code of TS 38.212 5.3.2, a vector of checks at a time.
 *
 * A column's posteriors stay rotated as the last row that updated them left them, and their first
 * vector is repeated after their end. A row therefore reads each vector with one load, from an
 * offset in a table, and writes it aligned. That changes the rotation, so it writes to another
 * plane. Between iterations all columns are in the first plane. A row's own parity column is only
 * read: its input to the check is always its prior. */
#ifndef KERNELS_LDPC_CPU_DECODER_H
#define KERNELS_LDPC_CPU_DECODER_H

#include <stdbool.h>

#include "kernels/ldpc/cpu/bits.h"
#include "kernels/ldpc/cpu/lifting.h"
#include "kernels/ldpc/task.h"

enum {
    DECODER_MAX_STEPS = NR_MAX_LIFTING / VECTOR_LANES, /* the vectors in a column */
    DECODER_COLUMN_ROOM = NR_MAX_LIFTING + VECTOR_LANES,
    DECODER_PLANE_ROOM = LIFTING_MAX_SHARED_COLUMNS * DECODER_COLUMN_ROOM,
    DECODER_PLANES = 3,
    DECODER_MAX_EDGES = LDPC_MAX_EDGES - (NR_MAX_ROWS - NR_CORE_ROWS),
    /* Offsets are loaded a 64-bit word at a time, as each load competes with those of vectors. */
    DECODER_WORD_OFFSETS = 4,
    DECODER_ROW_WORDS = (LDPC_MAX_DEGREE + DECODER_WORD_OFFSETS - 1) / DECODER_WORD_OFFSETS,
    DECODER_STEP_OFFSETS =
        DECODER_MAX_EDGES + (NR_MAX_ROWS + NR_CORE_ROWS * DECODER_ROW_WORDS) * DECODER_WORD_OFFSETS,
};

/* A row, less its own parity column and, in the fast pass, any column that is all filler. Offsets
 * are into the posteriors. */
struct decoder_row {
    const int16_t *reads; /* by step, then edge; each step's fill whole words */
    int16_t writes[DECODER_ROW_WORDS * DECODER_WORD_OFFSETS]; /* by edge, for the first step */
    const int16_t *own_priors;
    vector_i16 *messages; /* by step, then edge */
    unsigned degree;
};

/* All that a plan depends on. The blocks of a job are mostly alike, and share one. */
struct decoder_shape {
    uint16_t lifting;
    uint8_t base_graph, data_columns, deep, row_count;
    uint8_t rows[NR_MAX_ROWS];
};

/* It starts as zeros. Between blocks, others may use all before `reads`. */
struct decoder {
    vector_i16 messages[DECODER_MAX_EDGES * DECODER_MAX_STEPS];
    int16_t posteriors[DECODER_PLANES * DECODER_PLANE_ROOM];
    int16_t neutral[NR_MAX_LIFTING]; /* the own priors of a core row, which has none */
    int16_t reads[DECODER_MAX_STEPS * DECODER_STEP_OFFSETS + VECTOR_LANES];
    struct decoder_row rows[NR_MAX_ROWS];           /* in the order of an iteration */
    struct decoder_row core[NR_CORE_ROWS];          /* as read between iterations */
    uint16_t rotations[LIFTING_MAX_SHARED_COLUMNS]; /* between iterations */
    struct decoder_shape shape;
    unsigned lifting;
    unsigned steps;
    unsigned data_columns; /* those with a bit that is not filler */
    bool deep;
    bool has_messages;
};

/* `priors` is by bit of the codeword, with a vector more, and must last while the decoder runs. */
void decoder_start(struct decoder *decoder, const struct lifted_graph *graph,
                   const struct ldpc_block *block, unsigned rows, const int16_t *priors);

void decoder_iterate(struct decoder *decoder);
/* Whether the four core rows hold, or else their sum. */
bool decoder_core_holds(const struct decoder *decoder, bool summed);
unsigned decoder_core_unsatisfied(const struct decoder *decoder);

/* Gives the hard decisions of the data bits as a string. Returns false if a posterior is zero. */
bool decoder_decide(const struct decoder *decoder, uint8_t *bits);

#endif
