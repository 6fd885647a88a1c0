/* The work on one code block, as every implementation takes it. A job becomes one task a block;
 * tasks are independent and may run at once. Their fields are valid by construction.
 *
 * Blocks join at any bit, so two tasks can share a byte of the output. A task therefore writes only
 * the bytes that it covers entirely, and returns the others in ldpc_result.edges. */
#ifndef KERNELS_LDPC_TASK_H
#define KERNELS_LDPC_TASK_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/cache_line.h"
#include "proto/nr/code.h"

enum ldpc_block_flag {
    LDPC_SCRAMBLED = 1 << 0,
    LDPC_LLR_I16 = 1 << 1,
    LDPC_LSB_FIRST = 1 << 2,
    LDPC_NO_EARLY_STOP = 1 << 3,
    /* The block passed in an earlier round: copy kept_bits to the output, and decode nothing. */
    LDPC_RECALL = 1 << 4,
    /* The deep pass, on soft bits that a fast task left. It starts afresh from soft_in, which is in
     * the backend's memory and 64-byte aligned; soft_count equals soft_in_count. It reads no LLRs,
     * writes no soft bits, and is never LDPC_SILENT. */
    LDPC_DEEP = 1 << 5,
};

/* How a block's coded bits were, or will be, sent. */
struct ldpc_block {
    struct nr_code code;
    struct nr_selection selection;
    uint32_t coded_bits;      /* E: a multiple of qm, at least qm */
    uint32_t first_coded_bit; /* where the block starts in the codeword and its scrambling */
    uint32_t scrambling_seed;
    uint8_t qm;
    uint8_t flags; /* enum ldpc_block_flag */
};

/* All of a block's rounds so far, added up by position. */
struct ldpc_soft {
    alignas(CACHE_LINE_BYTES) int16_t bits[NR_MAX_BUFFER_BITS];
    uint8_t halvings; /* how often the sums were halved to fit 16 bits */
};

struct ldpc_decode_task {
    struct ldpc_block block;
    const void *llrs; /* this block's E LLRs, interleaved, naturally aligned */
    /* The earlier rounds by position: soft_in_count values, of which filler is ignored. It may be
     * soft_out, or soft->bits, and only in that case has it been halved. */
    const int16_t *soft_in;
    /* Optional, in the backend's memory: its first soft_count bits receive all rounds combined. */
    struct ldpc_soft *soft;
    /* Optional: receives the same, but saturated in place of halved, and padded with zeros to Ncb.
     */
    int16_t *soft_out;
    /* Optional, in the backend's memory, 4-byte aligned with room for NR_MAX_BLOCK_BITS: receives
     * the K' data bits if the block passes, and anything if it fails. */
    uint8_t *kept_bits;
    uint8_t *output; /* the first output_bits of the block go here, from output_first_bit */
    uint32_t output_first_bit;
    uint16_t output_bits;
    uint16_t transport_bits; /* the leading bits that ldpc_result.transport_crc covers */
    uint16_t soft_in_count;
    uint16_t soft_count; /* the larger of soft_in_count and this round's reach */
    uint16_t gain;       /* over PHYD_GAIN_ONE; not 0 */
    uint8_t max_iterations;
};

HOST_DEVICE_INLINE unsigned ldpc_earlier_halvings(const struct ldpc_decode_task *task)
{
    bool continues = task->soft_in_count && task->soft && task->soft_in == task->soft->bits;
    return continues ? task->soft->halvings : 0;
}

/* The block's K' data bits are input_bits of the input; then, if transport_bytes is not 0, the
 * CRC24A of that many bytes from `input`; then, if bits are still missing, code.crc. */
struct ldpc_encode_task {
    struct ldpc_block block;
    const uint8_t *input;
    uint8_t *output; /* the codeword: this block's bits go from block.first_coded_bit */
    uint32_t input_first_bit;
    uint32_t transport_bytes;
    uint16_t input_bits;
};

enum ldpc_outcome {
    LDPC_NOT_RUN = 0,
    LDPC_PASSED, /* also: encoded, recalled */
    LDPC_FAILED,
    LDPC_SILENT, /* failed, and this round added nothing to any position */
};

struct ldpc_result {
    /* The CRC24A of the first transport_bits, if the block was decoded and passed; else 0. */
    uint32_t transport_crc;
    uint8_t outcome; /* enum ldpc_outcome */
    uint8_t iterations;
    /* The first and the last byte of the task's output, where it covers only a part of them; other
     * bits, and the edge of a whole byte, are zero. If they are one byte, both hold it. */
    uint8_t edges[2];
};

#endif
