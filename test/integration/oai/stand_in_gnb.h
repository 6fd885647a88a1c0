/* A gNB that keeps its buffers as OAI does, and calls client/oai/gnb as the hooks do. */
#ifndef TEST_INTEGRATION_OAI_STAND_IN_GNB_H
#define TEST_INTEGRATION_OAI_STAND_IN_GNB_H

#include "client/oai/gnb/gnb.h"
#include "test/support/uplink_slot.h"

enum {
    ANTENNAS = 2,
    PRBS = 25,
    SUBCARRIERS = 12 * PRBS,
    POINTS = 512,
    PREFIX = 36, /* and 8 more in each slot's first symbol, at 30 kHz */
    SLOT_SAMPLES = 14 * (POINTS + PREFIX) + 8,
    FRAME_SAMPLES = 20 * SLOT_SAMPLES,
    TIMING_OFFSET = 200,
    GRID_SLOTS = 2, /* of which the tests use the second */
};

struct stand_in {
    struct offload offload;
    struct gnb gnb;
    int16_t samples[ANTENNAS][FRAME_SAMPLES][2];
    int16_t grid[ANTENNAS][GRID_SLOTS][14][POINTS][2];
    _Atomic unsigned returns, losses; /* lines of its log */
};

extern struct stand_in oai;
extern const struct cell cell;
extern const struct cell_samples samples;
extern const struct cell_grid grid;

/* With every part on, for a test to change before the start. */
struct options stand_in_options(void);
void stand_in_start(struct options options);
int stand_in_stop(void **state);

/* Kills the daemon, and waits until the gNB knows; and brings it back. */
void stand_in_lose_daemon(void);
void stand_in_regain_daemon(void);

int16_t *stand_in_sample(unsigned antenna, int index);
int16_t *stand_in_element(unsigned antenna, unsigned symbol, unsigned subcarrier);

/* Puts what the job's UE sends on its PRBs of the grid; or, for time samples, in its slot. */
void stand_in_hear(struct phyd_job job, float snr_db, float delay_us);

/* As OAI's structures give it. */
struct gnb_pusch stand_in_pusch(struct phyd_job job, unsigned context, unsigned round);

/* A format A2 occasion with that preamble, 1 us late; or with noise alone for -1. */
const struct occasion *stand_in_occasion(int preamble);

#endif
