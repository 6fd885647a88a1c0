/* Tasks of consecutive code blocks that differ only in where their data is. Most of a large job's
 * blocks are in one or two runs, and a copy of the first task is much quicker than making each. */
#ifndef KERNELS_LDPC_TASK_RUN_H
#define KERNELS_LDPC_TASK_RUN_H

#include <stdbool.h>

#include "kernels/ldpc/task.h"

/* What one code block carries from a HARQ round to the next. Zero all but `page` for new data. */
struct ldpc_kept_block {
    uint8_t *page; /* in the backend's memory, 64-byte aligned; never cleared, never read here */
    uint32_t transport_crc;
    uint16_t soft_count;
    bool passed;
};

struct ldpc_run {
    unsigned count;
    unsigned uncoded_step_bits;           /* in an encode's input or a decode's output */
    const struct ldpc_kept_block *blocks; /* for their pages; NULL if they have none */
};

static inline struct ldpc_run ldpc_run_of_one(void)
{
    struct ldpc_run run = {1, 0, 0};
    return run;
}

static inline uint8_t *ldpc_run_page(const struct ldpc_run *run, unsigned index)
{
    return run->blocks ? run->blocks[index].page : 0;
}

/* Each turns a copy of the run's first task into the one at `index`. */

HOST_DEVICE_INLINE void ldpc_run_move_encode(const struct ldpc_run *run, unsigned index,
                                             const struct ldpc_encode_task *first,
                                             struct ldpc_encode_task *copy)
{
    copy->block.first_coded_bit = first->block.first_coded_bit + index * first->block.coded_bits;
    copy->input_first_bit = first->input_first_bit + index * run->uncoded_step_bits;
}

HOST_DEVICE_INLINE void ldpc_run_move_decode(unsigned uncoded_step_bits, unsigned index,
                                             uint8_t *page, const struct ldpc_decode_task *first,
                                             struct ldpc_decode_task *copy)
{
    if (index == 0)
        return;
    uint32_t llrs_before = index * first->block.coded_bits;
    copy->block.first_coded_bit = first->block.first_coded_bit + llrs_before;
    copy->llrs = (const uint8_t *)first->llrs +
                 llrs_before * (first->block.flags & LDPC_LLR_I16 ? sizeof(int16_t) : 1);
    copy->output_first_bit = first->output_first_bit + index * uncoded_step_bits;
    if (!page)
        return;
    copy->soft = (struct ldpc_soft *)page;
    if (first->kept_bits) {
        copy->soft_in = (int16_t *)page;
        copy->kept_bits = page + (first->kept_bits - (uint8_t *)first->soft);
    }
}

#endif
