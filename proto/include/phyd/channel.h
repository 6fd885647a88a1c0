/* The parameters of the jobs that emulate a radio channel. Both kinds must be in the background
 * class. <phyd/job.h> includes this. */
#ifndef PHYD_CHANNEL_H
#define PHYD_CHANNEL_H

#include <phyd/span.h>

/* The daemon stores each field atomically, `total` first, after every pass of a job, so a client
 * may load them while it runs. The unit is the daemon's own: only their ratio has a meaning. */
struct phyd_progress {
    uint64_t done;
    uint64_t total; /* the same from the first pass on */
};

/* A complex element is its real part, then its imaginary part. */
enum phyd_element {
    PHYD_ELEMENT_CS16 = 0, /* as PHYD_CS16 */
    PHYD_ELEMENT_CF32 = 1, /* as PHYD_CF32 */
    PHYD_ELEMENT_CF64 = 2,
    PHYD_ELEMENT_F32 = 3,
    PHYD_ELEMENT_F64 = 4,
    PHYD_ELEMENT_I8 = 5,
    PHYD_ELEMENT_I16 = 6,
    PHYD_ELEMENT_I32 = 7,
    PHYD_ELEMENT_I64 = 8,
    PHYD_ELEMENT_U8 = 9,
    PHYD_ELEMENT_U16 = 10,
    PHYD_ELEMENT_U32 = 11,
    PHYD_ELEMENT_U64 = 12,
};

/* What is kept along an axis on which the signal has S elements and the filter K. */
enum phyd_convolve_mode {
    PHYD_CONVOLVE_SAME = 0,   /* S, from index floor(K / 2) of the full result */
    PHYD_CONVOLVE_FULL = 1,   /* all S + K - 1 */
    PHYD_CONVOLVE_CAUSAL = 2, /* the first S */
};

#define PHYD_CONVOLVE_AXES 4
#define PHYD_MAX_CONVOLVE_RANK 3
#define PHYD_MAX_CONVOLVE_ELEMENTS (1 << 28) /* in each of the three arrays */
#define PHYD_MAX_CONVOLVE_TAPS (1 << 20)     /* in one filter */
/* The output's elements times one filter's taps. */
#define PHYD_MAX_CONVOLVE_PRODUCTS (UINT64_C(1) << 44)

/* The job's input is the signal. Arrays are dense and in C order, and a shape with fewer axes
 * starts with ones. The last `rank` axes are convolved. Along each of the others, the signal and
 * the filter have the same length, or one of them has 1 and serves all of the other's. */
struct phyd_convolve {
    struct phyd_span progress; /* optional: receives a struct phyd_progress */
    struct phyd_span filter;
    struct phyd_span scratch; /* for partial sums, if phyd_job_sizes() asks for any */
    uint32_t signal_shape[PHYD_CONVOLVE_AXES];
    uint32_t filter_shape[PHYD_CONVOLVE_AXES];
    double gain;         /* 0 for one */
    uint8_t rank;        /* 1 to 3 */
    uint8_t mode;        /* enum phyd_convolve_mode */
    uint8_t signal_type; /* enum phyd_element */
    uint8_t filter_type;
    uint8_t output_type; /* complex if either of those is, and else real */
    uint8_t reserved[27];
};

#define PHYD_MAX_WAVE_SIDE 8192
#define PHYD_MAX_WAVE_STEPS (1 << 24)
#define PHYD_MAX_WAVE_UPDATES (UINT64_C(1) << 42) /* cells times steps */
#define PHYD_MAX_WAVE_RECEIVERS 64
#define PHYD_MAX_WAVE_LOSS 1000

struct phyd_cell {
    uint16_t row;
    uint16_t column;
};

/* The job's input is the mask, [row][column]: a byte for each cell, whose lowest bit is 1 inside.
 * Its output is [receiver][step] doubles, the field at each receiver after each step. */
struct phyd_wave {
    struct phyd_span progress; /* optional: receives a struct phyd_progress */
    /* In and out, [2][row][column] doubles: the field now, then the field one step earlier. */
    struct phyd_span field;
    /* source_steps doubles. Each is added at source_cell at the end of its step. */
    struct phyd_span source;
    struct phyd_span receiver_cells; /* a struct phyd_cell for each receiver */
    double loss;                     /* at the walls; 0 for rigid ones */
    uint32_t rows;
    uint32_t columns;
    uint32_t steps;
    uint32_t source_steps; /* up to `steps`; 0 for no source */
    struct phyd_cell source_cell;
    uint32_t receivers;
    uint8_t reserved[24];
};

#endif
