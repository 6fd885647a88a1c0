/* The parameters of the jobs on complex samples. <phyd/job.h> includes this. */
#ifndef PHYD_SIGNAL_H
#define PHYD_SIGNAL_H

#include <stdint.h>

/* I then Q. A sample's value is the same number in all; an int16 weight is Q15. */
enum phyd_sample_format {
    PHYD_CS16 = 0,
    PHYD_CF32 = 1,
    /* These two are only for the input of a receiver. */
    PHYD_CBF16 = 2, /* bfloat16 */
    PHYD_BFP9 = 3,  /* O-RAN block floating point: for each PRB an exponent, and 24 of 9 bits */
};

/* What a transform of N points is multiplied by. */
enum phyd_scaling {
    PHYD_SCALE_INVERSE = 0, /* 1 forward and 1/N inverse, as in NumPy */
    PHYD_SCALE_UNITARY = 1, /* 1/sqrt(N) */
    PHYD_SCALE_NONE = 2,
};

/* The `flags` of phyd_fft, phyd_beamform and phyd_ofdm. */
enum phyd_signal_flag {
    PHYD_FFT_INVERSE = 1 << 0,
    PHYD_BEAMFORM_COMBINE = 1 << 1,  /* from antennas to ports, instead of precoding */
    PHYD_WEIGHTS_CONJUGATE = 1 << 2, /* use the weights' complex conjugates */
    PHYD_OFDM_EXTENDED_PREFIX = 1 << 3,
};

#define PHYD_MAX_FFT_POINTS 98304
#define PHYD_MAX_FFT_SAMPLES (1 << 26)
#define PHYD_MAX_OFDM_POINTS 8192
#define PHYD_MAX_SUBCARRIERS 4096
#define PHYD_MAX_BEAMFORM_SYMBOLS 1120
#define PHYD_MAX_PORTS 16
#define PHYD_MAX_ANTENNAS 64

/* Input and output are [transform][point]. */
struct phyd_fft {
    uint32_t flags;
    float gain;            /* on top of the scaling; 0 for one */
    uint8_t input_format;  /* enum phyd_sample_format */
    uint8_t output_format; /* likewise */
    uint8_t scaling;       /* enum phyd_scaling */
    uint8_t reserved_byte;
    uint32_t points;
    uint32_t transforms;
    uint32_t reserved[25];
};

/* An upload's input is [antenna][port][group]. A release has only the id. */
struct phyd_weights {
    uint64_t id; /* the client's choice, and private to its connection */
    uint8_t format;
    uint8_t ports;
    uint8_t antennas;
    uint8_t reserved_byte;
    uint16_t groups;
    /* Subcarrier k of a job takes group (k + skipped_subcarriers) / group_subcarriers. All take the
     * one group if that is 0. */
    uint16_t group_subcarriers;
    uint16_t skipped_subcarriers; /* for a first group that is short */
    uint16_t reserved[51];
};

/* Input and output are [port or antenna][symbol][subcarrier]. */
struct phyd_beamform {
    uint32_t flags;
    float gain; /* 0 for one */
    uint8_t input_format;
    uint8_t output_format;
    uint8_t ports;
    uint8_t antennas;
    uint16_t subcarriers;
    uint16_t symbols;
    uint64_t weights_id;
    uint64_t reserved[12];
};

/* A run of symbols in one slot. The grid is [port][symbol][subcarrier], lowest subcarrier first,
 * and the signal is [antenna][sample], prefixes included. Both directions scale by 1/sqrt(points).
 */
struct phyd_ofdm {
    uint32_t flags;
    float gain; /* 0 for one */
    uint8_t input_format;
    uint8_t output_format;
    uint8_t ports; /* 0 for no weights: the grid is then by antenna */
    uint8_t antennas;
    uint16_t subcarriers;
    uint16_t symbols;
    uint64_t weights_id;
    uint64_t carrier_hz; /* f0 for the phase compensation of TS 38.211 5.4; 0 for none */
    uint16_t points;
    uint8_t numerology;
    uint8_t slot; /* in the frame or the subframe: it places the long prefixes */
    uint8_t first_symbol;
    uint8_t reserved_byte;
    int16_t subcarrier_offset; /* k0: subcarrier k is at k + k0 - subcarriers / 2 */
    uint16_t window_advance;   /* demodulate: the window starts this far into the prefix's end */
    uint16_t reserved[39];
};

struct phyd_signal_result {
    uint64_t clipped_samples; /* int16 outputs whose I or Q saturated, or was not a number */
    uint8_t reserved[56];
};

#endif
