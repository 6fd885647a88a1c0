/* One thread's way to decode: a queue of the daemon, or a runner of its own. */
#ifndef CLIENT_CLI_BLER_DECODER_H
#define CLIENT_CLI_BLER_DECODER_H

#include <phyd/phyd.h>

#include "kernels/job/run.h"

enum {
    BLER_MAX_SLOTS = 64
};

struct bler_decoder {
    uint8_t *arena;
    struct job_runner runner; /* which encodes in either case */
    struct phyd_queue *queue; /* closed with its connection; NULL in this process */
};

/* `connection` may be NULL, and `blocks` are those of each job. Complains, and returns an enum
 * exit_status; close it either way. */
int bler_decoder_open(struct bler_decoder *decoder, struct phyd *connection, uint8_t *arena,
                      unsigned slots, unsigned blocks);
void bler_decoder_close(struct bler_decoder *decoder);

/* Runs valid decodes whose cookies are different slots, and puts each completion at its slot.
 * Without the daemon's answer, that is PHYD_DISCONNECTED. Never complains. */
void bler_decoder_run(struct bler_decoder *decoder, const struct phyd_job *jobs, unsigned count,
                      struct phyd_completion by_slot[BLER_MAX_SLOTS]);

#endif
