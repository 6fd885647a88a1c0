/* UEs, a radio channel and a receiver's antennas, for error-rate runs and benchmarks. */
#ifndef CLIENT_CLI_UPLINK_AIR_H
#define CLIENT_CLI_UPLINK_AIR_H

#include "kernels/awgn/fading.h"
#include "kernels/job/run.h"

/* One thread's. */
struct air {
    /* The caller may set its generator, profile, Doppler, delay and frequency offset. */
    struct fading channel;
    struct cpu_workspace cpu;
    struct sample *layers, *antennas;
};

/* The channel starts as AWGN. A lack of memory ends the program. */
void air_open(struct air *air, uint64_t seed);
void air_close(struct air *air);

/* Adds a UE to the slot. All jobs of a slot have the same carrier and antennas. The SNR is that of
 * a data resource element at one antenna, with all layers together, and is the mean over fading. */
void air_send(struct air *air, const struct phyd_job *job, const uint8_t *payload, double snr_db);

/* Sends a random payload, and returns that for the caller to free. */
uint8_t *air_send_random(struct air *air, const struct phyd_job *job, double snr_db);

/* Adds a random preamble to a PRACH job's occasion, and returns its index. The SNR is that of a
 * subcarrier at one antenna. */
uint8_t air_send_preamble(struct air *air, const struct phyd_job *job, double snr_db);

/* Adds noise, fills the job's input with the slot's grid or the occasion, and starts an empty one.
 */
void air_receive(struct air *air, const struct phyd_job *job, uint8_t *arena);

/* That preamble in a PRACH job's output, or NULL. */
const struct phyd_preamble *air_find_preamble(const void *output, uint8_t index);

#endif
