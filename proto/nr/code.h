/* One LDPC code block's dimensions (TS 38.212 5.3.2) and its bit selection (5.4.2.1).
 *
 * A "position" counts from the start of the circular buffer: it leaves out the two punctured
 * columns and includes the filler. */
#ifndef PROTO_NR_CODE_H
#define PROTO_NR_CODE_H

#include <phyd/job.h>
#include <stdint.h>

#include "proto/portable.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NR_LIFTINGS = 51,
    NR_LIFTING_SETS = 8,
    NR_MAX_LIFTING = 384,
    NR_PUNCTURED_COLUMNS = 2,
    NR_CORE_ROWS = 4,
    NR_MAX_ROWS = 46,
    NR_MAX_COLUMNS = 68,
    NR_MAX_BLOCK_BITS = 22 * NR_MAX_LIFTING,
    NR_MAX_BUFFER_BITS = 66 * NR_MAX_LIFTING,
};

/* A slot's sum over one round must fit int32: coded_bits is at most this many times the slots. */
enum {
    LDPC_MAX_REPETITION = 32768
};

struct nr_code {
    uint16_t lifting;     /* Zc */
    uint16_t filler_bits; /* F; at most K - 2 Zc */
    uint16_t buffer_bits; /* Ncb; 1 to N */
    uint8_t base_graph;   /* 1 or 2 */
    uint8_t crc;          /* enum phyd_crc: the one that ends the block's data bits */
};

/* The positions that one redundancy version sends. A "slot" counts positions without the filler:
 * coded bit k, before interleaving, is in slot (first_slot + k) % slots. */
struct nr_selection {
    uint16_t filler_start; /* a position, at most Ncb */
    uint16_t filler_count; /* of the filler bits, those below Ncb */
    uint16_t slots;        /* Ncb - filler_count; 0 makes the code unusable */
    uint16_t first_slot;
};

HOST_DEVICE_INLINE unsigned nr_info_columns(unsigned base_graph)
{
    return base_graph == 1 ? 22 : 10;
}

HOST_DEVICE_INLINE unsigned nr_rows(unsigned base_graph)
{
    return base_graph == 1 ? 46 : 42;
}

HOST_DEVICE_INLINE unsigned nr_crc_bits(unsigned crc)
{
    if (crc == PHYD_CRC_NONE)
        return 0;
    return crc == PHYD_CRC_16 ? 16 : 24;
}

/* K */
HOST_DEVICE_INLINE unsigned nr_block_bits(const struct nr_code *code)
{
    return nr_info_columns(code->base_graph) * code->lifting;
}

/* K': the block without its filler, CRC included. */
HOST_DEVICE_INLINE unsigned nr_data_bits(const struct nr_code *code)
{
    return nr_block_bits(code) - code->filler_bits;
}

/* N */
HOST_DEVICE_INLINE unsigned nr_full_buffer_bits(const struct nr_code *code)
{
    return (code->base_graph == 1 ? 66U : 50U) * code->lifting;
}

HOST_DEVICE_INLINE unsigned nr_slot_position(const struct nr_selection *selection, unsigned slot)
{
    return slot < selection->filler_start ? slot : slot + selection->filler_count;
}

/* One past the highest position that `coded_bits` (at least 1) of this selection reach. */
HOST_DEVICE_INLINE unsigned nr_selection_reach(const struct nr_selection *selection,
                                               unsigned coded_bits)
{
    unsigned end = min_unsigned(selection->first_slot + coded_bits, selection->slots);
    return nr_slot_position(selection, end - 1) + 1;
}

/* The rows of the base graph that positions below `reach` involve. */
HOST_DEVICE_INLINE unsigned nr_rows_reached(const struct nr_code *code, unsigned reach)
{
    unsigned columns = NR_PUNCTURED_COLUMNS + divide_up(reach, code->lifting);
    unsigned info_columns = nr_info_columns(code->base_graph);
    return max_unsigned(columns, info_columns + NR_CORE_ROWS) - info_columns;
}

/* Table 5.3.2-1, ascending. */
extern const uint16_t nr_liftings[NR_LIFTINGS];

/* i_LS, or -1 if `lifting` is not a lifting size. */
int nr_lifting_set(unsigned lifting);

/* Where a redundancy version starts in the circular buffer: k0, Table 5.4.2.1-2. */
uint32_t nr_rv_start(const struct nr_code *code, unsigned rv);

struct nr_selection nr_select(const struct nr_code *code, unsigned rv);

#ifdef __cplusplus
}
#endif

#endif
