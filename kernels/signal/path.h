/* The CPU code for samples, in one instruction set. */
#ifndef KERNELS_SIGNAL_PATH_H
#define KERNELS_SIGNAL_PATH_H

#include "kernels/cpu/isa.h"
#include "kernels/signal/task.h"

enum {
    SIGNAL_PATH_ALIGNMENT = 64 /* of plans and of working memory */
};

struct fft_plan;

struct signal_path {
    size_t memory_bytes;
    size_t (*plan_bytes)(uint32_t points); /* with 0, enough for any size */
    void (*plan)(struct fft_plan *plan, uint32_t points, void *memory);
    /* Returns the samples that were clipped. */
    unsigned (*run)(const struct signal_task *task, const struct fft_plan *plan,
                    struct row_range rows, void *memory);
};

extern const struct signal_path ISA_SYMBOLS(signal_path);

#endif
