/* The symbols that a failed decode expects the UE to have sent, to be used as further pilots. */
#ifndef KERNELS_PUSCH_EXPECT_H
#define KERNELS_PUSCH_EXPECT_H

#include "kernels/ldpc/cpu.h"
#include "kernels/pusch/task.h"
#include "kernels/signal/cpu.h"

enum {
    /* A wider allocation has pilots enough. */
    EXPECTED_MOST_PRBS = 24
};

struct pusch_expected {
    /* Those of the estimate that the decode had. */
    float delay, turn;
    float energy; /* of all symbols */
    /* The mean of each, by symbol of the slot and subcarrier of the hop. */
    struct sample symbols[NR_SLOT_SYMBOLS][EXPECTED_MOST_PRBS * NR_PRB_SUBCARRIERS];
    float leanings[NR_MAX_COLUMNS * NR_MAX_LIFTING]; /* working memory */
};

/* It is for what a Msg3 is: QPSK on one layer, in one code block, with no UCI. */
static inline bool pusch_can_expect(const struct pusch_task *task)
{
    const struct phyd_pusch *pusch = task->pusch;
    return pusch_element_bits(pusch) == 2 && pusch->layers == 1 && task->layout.blocks == 1 &&
           !pusch_has_uci(pusch) && pusch->rb_count <= EXPECTED_MOST_PRBS;
}

/* `ldpc` has just failed the deep pass of `block`, on the task's LLRs. */
void pusch_expect(const struct pusch_task *task, const struct ldpc_block *block,
                  struct ldpc_cpu *ldpc, struct signal_cpu *signal,
                  struct pusch_expected *expected);

#endif
