/* A curve of error rates, and the part of its JSON form that a plot is drawn from. */
#ifndef CLIENT_CLI_BLER_CURVE_H
#define CLIENT_CLI_BLER_CURVE_H

#include <jansson.h>
#include <phyd/job.h>

#include "client/cli/bler/rate.h"

enum {
    BLER_TEXT_BYTES = 128,
    BLER_MAX_CURVES = 256,
};

struct bler_curve {
    char title[BLER_TEXT_BYTES]; /* the code and the channel */
    char label[BLER_TEXT_BYTES]; /* the decoder */
    enum phyd_kind kind;         /* of its jobs: a decode, a PUSCH or a PRACH */
    unsigned count;
    struct bler_point points[BLER_MAX_POINTS]; /* by rising Es/N0 */
};

struct bler_curves {
    unsigned count;
    struct bler_curve at[BLER_MAX_CURVES];
};

static inline const char *bler_axis_name(const struct bler_curve *curve)
{
    return curve->kind == PHYD_LDPC_DECODE ? "Es/N0, dB" : "SNR, dB";
}

static inline const char *bler_rate_name(const struct bler_curve *curve)
{
    return curve->kind == PHYD_PRACH ? "Missed-detection rate" : "Block error rate";
}

/* For the caller to add its own keys to. */
json_t *bler_curve_json(const struct bler_curve *curve);

/* Adds the curves of a file that holds one such object a line. Of their points, only Es/N0, blocks
 * and errors are read. Complains, and returns an enum exit_status. */
int bler_curves_read(struct bler_curves *curves, const char *path);

#endif
