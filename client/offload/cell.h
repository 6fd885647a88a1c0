/* A cell's int16 IQ where its gNB has it, and copies between that and a job's dense layout. */
#ifndef CLIENT_OFFLOAD_CELL_H
#define CLIENT_OFFLOAD_CELL_H

#include "client/offload/port.h"

enum {
    CELL_SAMPLE_BYTES = 2 * sizeof(int16_t)
};

/* One direction's carrier, with the normal prefix. */
struct cell {
    uint64_t carrier_hz; /* these two are as in struct phyd_ofdm */
    uint16_t window_advance;
    uint16_t prbs, points;
    uint8_t numerology;
};

/* A slot's symbols, each `points` samples after the last. */
struct cell_grid {
    void *const *antennas;
    unsigned count;
    size_t first;   /* the slot's sample in each antenna's buffer */
    bool is_by_bin; /* or else a symbol starts at its lowest subcarrier */
};

/* Each antenna has a ring of one frame. */
struct cell_samples {
    void *const *antennas; /* NULL if the radio makes the FFTs */
    unsigned count;
    int advance; /* each slot starts so many samples before its place in the frame */
};

/* The job that modulates or demodulates a whole slot, with no spans, phase term or advance. */
struct phyd_job cell_ofdm_job(const struct cell *cell, enum phyd_kind kind, unsigned slot,
                              unsigned antennas);

/* A run of each antenna's samples. It may start before the frame, or end after it. */
struct cell_run {
    int first;
    unsigned count;
};

/* Has no samples if no job can have this cell's FFT. */
struct cell_run cell_slot(const struct cell *cell, const struct cell_samples *samples,
                          unsigned slot);

/* The other side has `stride` samples from one antenna to the next. */
void cell_read_samples(const struct cell *cell, const struct cell_samples *samples,
                       struct cell_run run, uint8_t *to, size_t stride, copy_function *copy);
/* The run must lie within the frame. */
void cell_write_samples(const struct cell_samples *samples, struct cell_run run,
                        const uint8_t *from);

size_t cell_grid_bytes(unsigned prbs, unsigned antennas);
/* Gives the carrier's lowest `prbs`. */
void cell_read_grid(const struct cell *cell, const struct cell_grid *grid, unsigned prbs,
                    uint8_t *to, copy_function *copy);
void cell_write_grid(const struct cell *cell, const struct cell_grid *grid, const uint8_t *from);

/* Gives a PUSCH job the cell's numbers, and the layout of cell_read_grid(). */
void cell_describe_grid(const struct cell *cell, unsigned antennas, struct phyd_pusch *pusch);

#endif
