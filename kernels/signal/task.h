/* An FFT, beamforming or OFDM job with its data. Its rows are independent, and may run at once. */
#ifndef KERNELS_SIGNAL_TASK_H
#define KERNELS_SIGNAL_TASK_H

#include "kernels/beamform/weights.h"

#ifdef __cplusplus
extern "C" {
#endif

struct signal_task {
    struct signal_layout layout;
    const void *input;
    void *output;
    struct weights weights; /* if the layout is weighted */
    /* OFDM: what each symbol's subcarriers are multiplied by, the layout's scale included. */
    struct sample factors[NR_SLOT_SYMBOLS];
};

/* Symbols, or transforms. */
struct row_range {
    uint32_t first, count;
};

/* `job` passed phyd_job_check(). The caller sets the weights. */
void signal_task_init(struct signal_task *task, const struct phyd_job *job, uint8_t *arena);

/* One of `parts` ranges that cover the rows and differ in size by at most one. */
static inline struct row_range row_range_of(uint64_t rows, unsigned part, unsigned parts)
{
    struct row_range range = {(uint32_t)(rows * part / parts), 0};
    range.count = (uint32_t)(rows * (part + 1) / parts) - range.first;
    return range;
}

#ifdef __cplusplus
}
#endif

#endif
