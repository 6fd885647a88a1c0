/* One symbol or transform of one output of an FFT, beamforming or OFDM job, as a job of its own. */
#ifndef KERNELS_SIGNAL_PIECE_H
#define KERNELS_SIGNAL_PIECE_H

#include "proto/capture/signal.h"
#include "proto/job_piece.h"

struct sample_range {
    size_t first, count;
};

/* Where one stream's row lies. The first includes a prefix that the job passes over. */
struct sample_range signal_input_range(const struct signal_layout *layout, unsigned stream,
                                       unsigned row);
struct sample_range signal_output_range(const struct signal_layout *layout, unsigned stream,
                                        unsigned row);

/* `upload` is NULL for a job that has no weights. */
void signal_piece_pick(const struct phyd_job *job, const struct phyd_weights *upload,
                       uint32_t random, struct job_piece *piece);

/* The round has the whole job and the piece's data. It becomes the job of that piece, whose weights
 * `upload` then describes. */
void signal_piece_isolate(struct capture_round *round, uint32_t number,
                          struct phyd_weights *upload);

#endif
