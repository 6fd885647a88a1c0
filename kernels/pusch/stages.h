/* The stages of the front end that are compiled once for each instruction set. */
#ifndef KERNELS_PUSCH_STAGES_H
#define KERNELS_PUSCH_STAGES_H

#include "kernels/pusch/cpu.h"
#include "kernels/signal/planes.h"

#define pusch_analyse ISA_SYMBOL(pusch_analyse)
#define pusch_demap ISA_SYMBOL(pusch_demap)
#define pusch_equalise ISA_SYMBOL(pusch_equalise)
#define pusch_find_delay ISA_SYMBOL(pusch_find_delay)
#define pusch_read_pilots ISA_SYMBOL(pusch_read_pilots)
#define pusch_reinforce ISA_SYMBOL(pusch_reinforce)
#define pusch_smooth ISA_SYMBOL(pusch_smooth)
#define pusch_whiten ISA_SYMBOL(pusch_whiten)

enum {
    PUSCH_MAX_ROWS =
        PUSCH_MAX_WINDOWS * PUSCH_MAX_DMRS_SYMBOLS * NR_MAX_LAYERS * PHYD_MAX_UPLINK_ANTENNAS
};

/* One thread's. */
struct pusch_memory {
    union {
        struct pilot_row pilots[PUSCH_MAX_ROWS]; /* as in pusch_row_of(), and padded with zeros */
        struct {
            /* A window's channel, whitened: by layer and antenna, and first by order. */
            struct window_row now[NR_MAX_LAYERS * PHYD_MAX_UPLINK_ANTENNAS];
            struct window_row weights[NR_MAX_LAYERS * PHYD_MAX_UPLINK_ANTENNAS];
            struct window_row orders[PUSCH_MAX_ORDERS][NR_MAX_LAYERS * PHYD_MAX_UPLINK_ANTENNAS];
            /* With transform precoding: the equalised subcarriers of each symbol. */
            struct sample precoded[NR_SLOT_SYMBOLS * PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS];
        };
    };
};

/* In the order in which they run. */

/* Each pilot over the value that was sent. Sets the boost, and returns what brings the largest to
 * about 1. */
float pusch_read_pilots(const struct pusch_task *task, struct pilot_row *pilots);

/* Only in a retry. Raises the estimate's boost. */
void pusch_reinforce(const struct pusch_task *task, const struct pusch_expected *expected,
                     struct pilot_row *pilots);

/* Sets the estimate's delay and ramp. */
void pusch_find_delay(const struct pusch_task *task, const struct pilot_row *pilots, float scale,
                      bool looks_far);

/* Scales the pilots, takes the delay out, and gives their terms. Returns their evidence's sum. */
float pusch_analyse(const struct pusch_task *task, struct pilot_row *pilots, float scale);

/* Sets each window's whitener and applies it to the terms. Sets the signal, the noise and its
 * kinship. */
void pusch_whiten(const struct pusch_task *task, const struct pilot_row *pilots, float scale);

/* Sets the frequency offset, and turns the terms of each position into those of the channel. */
void pusch_smooth(const struct pusch_task *task, int alias);

/* With transform precoding it must be given all windows. */
void pusch_equalise(const struct pusch_task *task, struct row_range windows,
                    struct pusch_memory *memory, struct signal_cpu *signal);

/* One symbol of a window, on each layer. */
struct equalised {
    struct window_row symbols[NR_MAX_LAYERS]; /* unbiased */
    float sinr[NR_MAX_LAYERS][WINDOW_SUBCARRIERS];
};

/* Writes the LLRs of those subcarriers from `first` to `end` that `prb_mask` has. */
void pusch_demap(const struct phyd_pusch *pusch, const struct equalised *equalised, unsigned first,
                 unsigned end, unsigned prb_mask, int16_t *llrs);

/* So many subcarriers of a symbol, from the carrier's `first`. A value that is no number is 0. */
static inline void pusch_read(const struct pusch_task *task, unsigned antenna, unsigned symbol,
                              unsigned first, unsigned count, struct window_row *to)
{
    planes_read_grid(PLANES(to), task->samples, &task->grid, antenna, symbol, first, count);
}

struct pusch_path {
    void (*estimate)(const struct pusch_task *task, struct pusch_guess guess,
                     struct pusch_memory *memory);
    void (*equalise)(const struct pusch_task *task, struct row_range windows,
                     struct pusch_memory *memory, struct signal_cpu *signal);
};

extern const struct pusch_path ISA_SYMBOLS(pusch_path);

#endif
