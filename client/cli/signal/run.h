/* Takes a file of samples through as many jobs as it needs, on the daemon or in this process, and
 * into another file. Functions complain and return an enum exit_status. */
#ifndef CLIENT_CLI_SIGNAL_RUN_H
#define CLIENT_CLI_SIGNAL_RUN_H

#include "client/cli/signal/options.h"

enum {
    /* What a job should hold on each side, so that the arena stays small whatever the file. */
    SIGNAL_JOB_SAMPLES = 1 << 22
};

/* A row is a transform, or one symbol of every port or antenna. */
struct signal_work {
    const struct signal_options *options;
    struct samples input, weights;
    struct phyd_weights upload; /* zero without weights */
    enum phyd_sample_format output_format;

    /* Set by the command. */
    struct phyd_job job; /* what all the jobs have in common */
    uint64_t rows;
    struct shape output_shape;
    unsigned points; /* of OFDM, for the report; else 0 */
};

struct signal_command {
    unsigned most_rank; /* of its input */
    /* Checks the shapes, and sets its part of `work`. */
    int (*plan)(struct signal_work *work);
    /* The valid job, without spans, that takes the rows from this one on, or some of them. */
    struct phyd_job (*job_from)(const struct signal_work *work, uint64_t row);
};

/* `job` is where work->job starts from. */
int signal_run(const struct signal_command *command, const struct signal_options *options,
               const struct phyd_job *job);

/* For plan(): fits the weights to an input of so many ports, or antennas if it is to be combined.
 */
int signal_take_weights(struct signal_work *work, bool combines, uint64_t streams,
                        unsigned subcarriers);

#endif
