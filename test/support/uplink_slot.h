/* PUSCH jobs and their IQ, for tests of what surrounds the receiver. Failures fail the test. */
#ifndef TEST_SUPPORT_UPLINK_SLOT_H
#define TEST_SUPPORT_UPLINK_SLOT_H

#include "kernels/awgn/fading.h"
#include "test/support/rig.h"

enum {
    SLOT_CLEAN_DB = 30,
    SLOT_SILENT_DB = -100,
};

/* Both have int16 grids and no spans. The first is urgent, and has 56 bits on 3 PRBs. The second
 * fills its carrier with two layers of 16QAM at rate 1/2, and has 4 bits of HARQ-ACK. */
struct phyd_job slot_msg3(unsigned carrier_prbs, unsigned antennas);
struct phyd_job slot_of_data(unsigned prbs, unsigned antennas);

/* As that round of a HARQ chain, with rv 0, 2, 3, 1 in turn. */
struct phyd_job slot_in_round(struct phyd_job job, uint64_t harq_id, unsigned round);

/* From the time samples of as many antennas as those weights combine. */
struct phyd_job slot_combined(struct phyd_job job, const struct phyd_weights *weights,
                              unsigned points);

/* Gives the job its spans, that for UCI included, from `offset`. Returns their end. */
uint64_t slot_lay_out(struct phyd_job *job, uint64_t offset);

/* Writes the input: int16 or floats with no strides, as a grid or as time samples. Of `air` this
 * takes the generator and the channel. The payload depends on the job's size alone. */
void slot_receive(const struct phyd_job *job, struct fading air, float snr_db, uint8_t *arena);

bool slot_has_payload(const struct phyd_job *job, const uint8_t *arena);

/* Both of those in a rig's arena, through a plain channel. */
struct phyd_job rig_slot(struct rig *rig, struct phyd_job job, float snr_db);

#endif
