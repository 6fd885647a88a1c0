/* A PUSCH's grant as a JSON file, with the keys of docs/phyctl/pusch.md. Functions that return an
 * int complain, naming the key, and give an enum exit_status. */
#ifndef CLIENT_CLI_UPLINK_GRANT_H
#define CLIENT_CLI_UPLINK_GRANT_H

#include <phyd/job.h>

#include "client/cli/uplink/keys.h"

struct grant_use {
    unsigned rounds;
    unsigned carrier_prbs; /* if the file has none; or 0 */
    /* Nothing has to match a real UE, so identities default to 0, the carrier to what the
     * allocation needs, and the keys of time samples are ignored. */
    bool is_simulated;
};

/* Of one HARQ round. */
struct grant {
    struct phyd_job job; /* with no spans; valid once it has its antennas */
    uint32_t slot_start; /* of time samples */
    uint16_t rate_x2048; /* 0 if it is not stated */
    uint8_t antennas;    /* likewise */
};

/* Fills in one grant for each round. Several are one HARQ process. */
int grant_read(const struct key_file *file, struct grant_use use, struct grant grants[]);

/* `source` is what has so many, for the complaint. */
int grant_set_antennas(const struct key_file *file, struct grant *grant, unsigned antennas,
                       const char *source);

/* Sets tbs and base_graph by TS 38.214 6.1.4.2, with no xOverhead. False if there is no such block.
 */
bool grant_size_block(struct phyd_pusch *pusch, unsigned rate_x2048);

#endif
