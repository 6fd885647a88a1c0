/* What a coded bit carries through white Gaussian noise, for the constellations of TS 38.211 5.1.
 *
 * Each axis has points at the odd integers and carries "levels" of bits, the sign first. A
 * "clearness" is 1 over the noise's variance on such an axis, in dB. For QPSK it is Es/N0. */
#ifndef CLIENT_CLI_DIAGNOSIS_CAPACITY_H
#define CLIENT_CLI_DIAGNOSIS_CAPACITY_H

#include <stdbool.h>

enum {
    CAPACITY_MAX_LEVELS = 5,
    CAPACITY_LOWEST_DB = -50,
    CAPACITY_HIGHEST_DB = 15,
    CAPACITY_POINTS = 2 * (CAPACITY_HIGHEST_DB - CAPACITY_LOWEST_DB) + 1,
};

/* By clearness. Each rises. */
struct capacity_curves {
    bool filled;
    double levels[CAPACITY_MAX_LEVELS][CAPACITY_POINTS]; /* mutual information, in bits */
    double information[CAPACITY_POINTS];                 /* its mean over the levels */
    double right_share[CAPACITY_POINTS];                 /* of hard decisions */
};

/* Start from zeros; curves are worked out when first needed. */
struct capacity {
    struct capacity_curves by_levels[CAPACITY_MAX_LEVELS];
};

static inline unsigned capacity_levels(unsigned qm)
{
    return (qm + 1) / 2;
}

/* Es/N0 less clearness. */
double capacity_offset_db(unsigned qm);

/* From Es/N0 to bits a coded bit: of one level, and over all. */
double capacity_of_level(struct capacity *capacity, unsigned qm, unsigned level, double snr_db);
double capacity_of(struct capacity *capacity, unsigned qm, double snr_db);

/* Back to Es/N0, within the range of the curves. */
double capacity_snr_db(struct capacity *capacity, unsigned qm, double information);
double capacity_snr_db_at_errors(struct capacity *capacity, unsigned qm, double error_share);

#endif
