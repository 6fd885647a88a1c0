/* What phyd does in an OAI gNB beyond LDPC, on the plugin's connection. The files in headers/ hook
 * it in and translate OAI's structures; nothing here needs those.
 *
 * Three of OAI's threads call: the radio's for the receive FFT, the transmit thread, and the
 * receive thread. Each function names its own, unless that is the receive thread. */
#ifndef CLIENT_OAI_GNB_GNB_H
#define CLIENT_OAI_GNB_GNB_H

#include "client/oai/gnb/access.h"
#include "client/oai/gnb/numbers.h"
#include "client/oai/gnb/race.h"
#include "client/offload/capture.h"

enum part {
    PART_RECEIVE_FFT,
    PART_TRANSMIT_FFT,
    PART_PRACH,
    PART_PUSCH,
    PARTS
};

enum {
    MAX_CONTEXTS = 256 /* OAI's places for a PUSCH's HARQ process */
};

/* One PUSCH of a slot. */
struct gnb_pusch {
    /* With the grant and the labels; or of no kind, if the grant needs what a job can't say. */
    struct phyd_job job;
    const char *obstacle; /* then what that is */
    uint8_t *payload;
    uint8_t context;
    bool is_new_data;
};

struct gnb_context {
    bool is_ours; /* its latest round; if not, the rest is unset, and OAI is to receive it */
    bool passed;
    struct oai_pusch measured;
    uint32_t generation;
};

/* Start from zeros. */
struct gnb {
    struct offload *offload;
    struct capturer *capturer; /* or NULL */
    struct accesses accesses;
    struct race races[PART_TRANSMIT_FFT + 1];
    struct gnb_context contexts[MAX_CONTEXTS];
    struct reception receptions[MAX_REQUESTS];
    _Atomic uint64_t counts[PARTS][OUTCOMES];
};

/* The offload has started. A gNB that `has_mac` in its process can be captured. A failure is
 * logged. */
bool gnb_start(struct gnb *gnb, struct offload *offload, bool has_mac);
void gnb_stop(struct gnb *gnb);
void gnb_log_receiver(const struct gnb *gnb); /* in a program that was relinked */
void gnb_log_counts(const struct gnb *gnb);

struct gnb_slot {
    struct cell cell;
    unsigned number;
    struct cell_samples samples;
    struct cell_grid grid;
    bool is_unsupported;
    void (*run_in_oai)(void *context, unsigned number);
    void *context;
};

/* On that part's thread: has the slot's FFTs made, by the daemon or by OAI. */
void gnb_transform(struct gnb *gnb, enum part part, const struct gnb_slot *slot);

/* Sets the contexts of all of a grid's PUSCHs, which are up to MAX_REQUESTS. */
void gnb_receive(struct gnb *gnb, const struct cell *cell, const struct cell_grid *grid,
                 const struct gnb_pusch *list, unsigned count);

/* A slot's occasions, up to MAX_OCCASIONS; or none, if no job can have them. False if OAI is to
 * search them itself. */
bool gnb_detect(struct gnb *gnb, const struct occasion *occasions, unsigned count, unsigned frame,
                unsigned slot, int threshold, struct oai_preamble *preambles);

/* A PUSCH that the gNB is about to report as failed. */
struct gnb_failure {
    struct gnb_pusch pusch;
    unsigned round;
    bool is_dtx;
    uint64_t power, noise; /* OAI's, over all antennas */
    int threshold;
    struct cell_samples samples;
    struct cell_grid grid;
};

/* Captures it if it is a Msg3. */
void gnb_report_failure(struct gnb *gnb, const struct cell *cell,
                        const struct gnb_failure *failure);

#endif
