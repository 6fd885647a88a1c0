/* Counts of blocks at one Es/N0, and what follows from them. */
#ifndef CLIENT_CLI_BLER_RATE_H
#define CLIENT_CLI_BLER_RATE_H

#include <stdint.h>

enum {
    BLER_MAX_DB = 100, /* of either sign */
    BLER_MAX_POINTS = 200,
};

struct bler_point {
    double esn0_db; /* of a job from IQ, the SNR */
    uint64_t blocks;
    uint64_t errors;       /* not delivered after the last round; on noise alone, passed */
    uint64_t false_passes; /* blocks that gave a payload or a preamble that was not sent */
    uint64_t rounds;
    uint64_t dtx_rounds; /* of a PUSCH */
    uint64_t iterations; /* of every round, by its slowest code block */
    /* Of PRACH occasions. */
    uint64_t delivered;         /* the preamble that was sent was found */
    double square_delay_errors; /* of those, in us squared */
    uint64_t fastest_ns;
};

struct bler_interval {
    double low, high;
};

/* These need at least one block. The interval is Wilson's, at 95%. */
double bler_rate(const struct bler_point *point);
struct bler_interval bler_interval(const struct bler_point *point);

/* RMS. NAN if no preamble was sent and found. */
double bler_delay_error_us(const struct bler_point *point);

/* Where rising points first fall below `rate`, interpolated in its logarithm. NAN unless two
 * neighbours with errors lie either side of it. */
double bler_crossing(const struct bler_point *points, unsigned count, double rate);

#endif
