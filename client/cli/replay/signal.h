/* The steps of phyctl replay that differ for a captured FFT, beamforming or OFDM job. */
#ifndef CLIENT_CLI_REPLAY_SIGNAL_H
#define CLIENT_CLI_REPLAY_SIGNAL_H

#include <jansson.h>

#include "client/cli/replay/case.h"
#include "client/cli/signal/shape.h"

/* Of any kind: "decode", "ofdm-modulate". */
const char *replay_job_name(const struct phyd_job *job);

/* Adds what the verdict rests on. */
void replay_signal_explain(const struct replay_case *item, json_t *sentences);

/* Adds the job's own keys to an object that has the common ones. */
void replay_signal_json(const struct replay_case *item, json_t *object);

/* The same for people. */
void replay_signal_print(const struct replay_case *item);

/* The parameters of the job, and of weights that are there, under their names in <phyd/signal.h>.
 */
json_t *replay_signal_parameters(const struct phyd_job *job);
json_t *replay_signal_weights(const struct capture_round *round);

/* One of the job's arrays, outermost dimension first. */
struct signal_array {
    const char *name;
    struct capture_section section; /* with no data if the capture lacks it */
    unsigned format;
    struct shape shape;
    const char *dimensions[3];
};

enum {
    SIGNAL_INPUT,
    SIGNAL_OUTPUT,
    SIGNAL_WEIGHTS,
    SIGNAL_ARRAYS
};

/* Of a round of any kind that has weights. */
struct signal_array replay_weights_array(const struct capture_round *round);

/* Returns how many the round has: the weights count only if they were captured. */
unsigned replay_signal_arrays(const struct capture_round *round,
                              struct signal_array arrays[SIGNAL_ARRAYS]);

static inline const char *signal_format_name(unsigned format)
{
    return format == PHYD_CS16 ? "cs16" : "cf32";
}

#endif
