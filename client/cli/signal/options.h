/* The options that phyctl fft, beamform, ofdm and convolve share. A bad one, or a bad file, ends
 * the program. */
#ifndef CLIENT_CLI_SIGNAL_OPTIONS_H
#define CLIENT_CLI_SIGNAL_OPTIONS_H

#include "client/cli/options.h"
#include "client/cli/signal/samples.h"

struct signal_options {
    const char *input, *output;
    const char *filter; /* convolve's second input; NULL for none */
    struct shape shape;
    enum pairing pairing;
    double gain; /* 0 for one */

    const char *weights; /* NULL for none */
    struct shape weights_shape;
    unsigned group_subcarriers; /* 0 to infer it */
    unsigned skipped_subcarriers;
    bool conjugate;
};

/* What a command takes beside its input. */
enum signal_extra {
    SIGNAL_NO_EXTRA,
    SIGNAL_WITH_WEIGHTS,
    SIGNAL_WITH_FILTER,
};

/* Adds these options to the command's own, and reads them all. */
struct signal_options signal_options_parse(const struct command_help *help, enum signal_extra extra,
                                           int argc, char **argv);

/* For a command that takes only those of the weights: before and after options_parse(). */
void signal_add_weight_options(struct signal_options *options);
void signal_check_weight_options(const struct signal_options *options);

/* Refuses an output as output_check() does, and one whose extension names no format. */
void signal_check_output(const struct signal_options *options);

/* `most_rank` is as in struct samples_source. */
void signal_open_input(const struct signal_options *options, unsigned most_rank,
                       struct samples *input);

/* By enum phyd_scaling. */
extern const char *const scaling_names[PHYD_SCALE_NONE + 1];

#define SIGNAL_FILES_HELP                                                                          \
    "Files are .npy, or raw little-endian I and Q as int16 (.cs16) or float32 (.cf32). A .npy "    \
    "output is complex64. With no daemon, and no --socket, the work is done in this process."

#endif
