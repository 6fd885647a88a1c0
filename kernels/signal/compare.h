/* Compares a backend's result of an FFT, beamforming or OFDM job with the CPU's. docs/captures.md
 * states the tolerance. */
#ifndef KERNELS_SIGNAL_COMPARE_H
#define KERNELS_SIGNAL_COMPARE_H

#include "kernels/signal/cpu.h"
#include "proto/capture/signal.h"

/* Twice what a backend may be from the exact result. */
#define SIGNAL_RELATIVE_TOLERANCE 2e-5
#define SIGNAL_TOLERANCE_LSB 2

/* A piece is one symbol or transform of one output stream. Each has its own tolerance. */
struct signal_comparison {
    uint64_t pieces, differing_pieces;
    uint64_t uncompared_pieces; /* their input or weights are not finite, or could overflow */
    double largest_difference;  /* in I or Q; infinite for an output that is not finite */
    /* Of the piece that uses the most of its tolerance; above 1, it differs. */
    double tolerance_used;
    unsigned stream, row;
    uint64_t least_clipped, most_clipped; /* what a sound backend may count */
    bool clipped_differs;
};

static inline bool signal_differs(const struct signal_comparison *comparison)
{
    return comparison->differing_pieces || comparison->clipped_differs;
}

/* Of a round of any kind that has weights. */
struct weights captured_weights(const struct capture_round *round);

/* For a round that capture_round_can_run() and that has its output. The rerun is in floats,
 * whatever the job's format. */
struct signal_comparison signal_compare(const struct capture_round *round,
                                        const struct sample *rerun);

#endif
