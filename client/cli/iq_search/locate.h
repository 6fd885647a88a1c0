/* Finds a PUSCH in its rounds' IQ, by correlating them with what is known to have been sent. */
#ifndef CLIENT_CLI_IQ_SEARCH_LOCATE_H
#define CLIENT_CLI_IQ_SEARCH_LOCATE_H

#include "client/cli/iq_search/slot.h"

enum {
    IQ_OFFSET_STEPS = 256, /* in a subcarrier */
    /* From half a subcarrier below to half a subcarrier above, and a sixteenth more. */
    IQ_OFFSETS = IQ_OFFSET_STEPS * 9 / 8 + 1,
};

struct iq_peak {
    struct iq_place place;
    double nats; /* the log of how much likelier the IQ is with a path there than with none */
};

/* Start from the slots, and call iq_expect() first. */
struct iq_locator {
    struct iq_slot *slots;
    unsigned count;
    uint64_t places; /* that were tried */

    /* By slot: the first layer's grid, with zeros where it is unknown; and the symbols that count.
     */
    struct sample *sent[CAPTURE_MAX_ROUNDS];
    unsigned symbols[CAPTURE_MAX_ROUNDS];
    int prbs;
};

/* What to look for, so many PRBs from the grant: the whole slot with that payload, or for NULL the
 * DM-RS. */
void iq_expect(struct iq_locator *locator, const uint8_t *payload, int prbs);
void iq_locator_free(struct iq_locator *locator);

/* The likeliest delay for each frequency offset: within about `reach` symbols of `delay`, and at
 * least within a sixteenth. */
void iq_survey(struct iq_locator *locator, double delay, double reach,
               struct iq_peak by_offset[IQ_OFFSETS]);

/* The top of a survey's peak, between its steps. */
struct iq_place iq_refine(struct iq_locator *locator, struct iq_place place);

/* The likeliest other PRBs for the DM-RS, near the granted timing and frequency. It calls
 * iq_expect(). With frequency hopping, it finds none. */
struct iq_peak iq_survey_prbs(struct iq_locator *locator);

/* Whether noise would seldom give such a peak, at any of the places that were tried. */
bool iq_stands_out(const struct iq_locator *locator, struct iq_peak peak);

#endif
