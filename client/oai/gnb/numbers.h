/* Between OAI's numbers and those of phyd's jobs. OAI counts decibels in tenths. */
#ifndef CLIENT_OAI_GNB_NUMBERS_H
#define CLIENT_OAI_GNB_NUMBERS_H

#include "client/offload/receiver.h"

/* 0 for a power of 1 or less, as OAI has it. */
float oai_decibels(float power);

struct oai_prach {
    unsigned format;     /* FAPI's */
    unsigned numerology; /* of the carrier */
    unsigned prach_numerology, root_sequence_index, restricted_set, shift_step, antennas;
};

/* Sets the occasion's parameters; false if no job can have them. */
bool oai_occasion_of(const struct oai_prach *oai, struct occasion *occasion);

/* The first symbol of a slot's nth occasion. */
unsigned occasion_symbol(const struct occasion *occasion, unsigned start_symbol, unsigned nth);

/* What OAI's detector leaves for its caller, which answers if energy > floor + threshold. */
struct oai_preamble {
    int energy, floor;
    uint16_t index, timing_advance;
};

/* The decision is phyd's. The energies are on OAI's scale as far as that allows, so its own
 * detector can take over from this floor. */
struct oai_preamble oai_preamble_of(const struct occasion *occasion,
                                    const struct detection *detection, int threshold);

/* What OAI's receiver leaves for the MAC's SNR, RSSI and timing advance. */
struct oai_pusch {
    bool is_dtx;
    uint32_t power, noise; /* at each antenna; the first includes the second */
    int delay_samples;
};

struct oai_pusch oai_pusch_of(const struct cell *cell, const struct phyd_pusch_result *result);

/* A power that passes any threshold over no noise, and whose sum over the antennas fits 31 bits. */
#define OAI_LOUDEST ((uint32_t)INT32_MAX / PHYD_MAX_UPLINK_ANTENNAS)

#endif
