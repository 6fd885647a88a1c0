/* What both directions of the model do a bit at a time. */
#ifndef KERNELS_LDPC_MODEL_BITS_H
#define KERNELS_LDPC_MODEL_BITS_H

#include <stdbool.h>

#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/crc.h"
#include "kernels/ldpc/task.h"

static inline uint8_t model_bit_at(const uint8_t *packed, uint32_t index)
{
    return packed[index / 8] >> (7 - index % 8) & 1;
}

/* TS 38.212 5.1 */
static inline uint32_t model_crc_step(uint32_t remainder, unsigned bit, unsigned crc)
{
    unsigned width = nr_crc_bits(crc);
    remainder = remainder << 1 ^ (uint32_t)bit << width;
    return remainder >> width ? remainder ^ crc_polynomial(crc) : remainder;
}

static inline uint32_t model_crc(const uint8_t *bits, unsigned count, unsigned crc)
{
    uint32_t remainder = 0;
    for (unsigned i = 0; i < count; i++)
        remainder = model_crc_step(remainder, bits[i], crc);
    return remainder;
}

/* TS 38.211 5.2.1. With both registers zero it gives zeros, which scramble nothing. */
struct model_scrambler {
    uint32_t x1, x2;
};

static inline unsigned model_scrambler_next(struct model_scrambler *state)
{
    uint32_t x1 = state->x1;
    uint32_t x2 = state->x2;
    state->x1 = x1 >> 1 | ((x1 >> 3 ^ x1) & 1) << 30;
    state->x2 = x2 >> 1 | ((x2 >> 3 ^ x2 >> 2 ^ x2 >> 1 ^ x2) & 1) << 30;
    return (x1 ^ x2) & 1;
}

static inline struct model_scrambler model_scrambler_of(const struct ldpc_block *block)
{
    if (!(block->flags & LDPC_SCRAMBLED))
        return (struct model_scrambler){0};
    struct model_scrambler state = {1, block->scrambling_seed};
    for (uint32_t i = 0; i < 1600 + block->first_coded_bit; i++)
        model_scrambler_next(&state);
    return state;
}

/* The position of the bit that is sent `index`th: TS 38.212 5.4.2.2, then 5.4.2.1, backwards. */
static inline unsigned model_position_sent(const struct ldpc_block *block, uint32_t index)
{
    uint32_t selected = index % block->qm * (block->coded_bits / block->qm) + index / block->qm;
    return nr_slot_position(&block->selection,
                            (block->selection.first_slot + selected) % block->selection.slots);
}

/* The bit of the codeword that an edge joins to check z of its row. */
static inline unsigned model_edge_bit(const struct ldpc_edge *edge, unsigned lifting, unsigned z)
{
    return edge->column * lifting + (z + edge->shifts[nr_lifting_set(lifting)]) % lifting;
}

/* Writes bits [first, end) of an output by the rule in task.h. */
struct model_writer {
    uint8_t *output;
    uint32_t first, end;
    bool lsb_first;
    uint32_t written;
    uint8_t byte;
    uint8_t edges[2];
};

static inline void model_write(struct model_writer *writer, unsigned bit)
{
    uint32_t at = writer->first + writer->written++;
    writer->byte |= (uint8_t)(bit << (writer->lsb_first ? at % 8 : 7 - at % 8));
    if (at % 8 != 7 && at + 1 != writer->end)
        return;
    if (at % 8 == 7 && writer->written >= 8) {
        writer->output[at / 8] = writer->byte;
    } else {
        if (at / 8 == writer->first / 8)
            writer->edges[0] = writer->byte;
        if (at + 1 == writer->end)
            writer->edges[1] = writer->byte;
    }
    writer->byte = 0;
}

#endif
