/* An occasion as a gang of GPU workers takes it, and what they make of it: cuda/detector.cuh. */
#ifndef KERNELS_PRACH_BRIEF_H
#define KERNELS_PRACH_BRIEF_H

#include "kernels/job/gang.h"
#include "kernels/prach/peak.h"
#include "kernels/signal/grid.h"

enum {
    PRACH_MOST_ITEMS = 64, /* of one search */
    PRACH_MOST_RUNS = 6,   /* in which the input crosses the bus */
    /* The transforms that a worker does side by side. */
    PRACH_LONG_BATCH = 8,
    PRACH_SHORT_BATCH = 12,
};

struct prach_candidate {
    int16_t tuning;
    uint16_t index;
    float origin;
    struct peak peak;
    float margin; /* its share over the threshold */
};

HOST_DEVICE_INLINE bool prach_passes(const struct prach_candidate *candidate)
{
    return candidate->margin > 1;
}

/* What one item of the first search found. */
struct prach_finding {
    struct prach_candidate strongest; /* all zeros if it has none */
    bool any_passes, is_unclear;
};

/* What the workers tell each other. */
struct prach_survey {
    float largest[PRACH_MOST_RUNS];
    struct prach_finding findings[PRACH_MOST_ITEMS];
};

/* What they tell the host, which clears it first. */
struct prach_outcome {
    bool needs_pursuit;
    bool has_tone; /* which makes `leads` worthless */
    float scale, noise;
    struct prach_candidate sender; /* all zeros if none passes */
    struct prach_leads leads;
};

struct prach_brief {
    struct prach_search search;
    float thresholds[2]; /* with every antenna alive, by the number of paths removed */
    uint8_t roots, first_preambles[PHYD_PRACH_PREAMBLES + 1]; /* by root */
    /* An item of a search has so many roots at one tuning. */
    uint8_t item_roots, tuning_items;

    const uint8_t *input;
    struct grid_layout grid;
    uint16_t first_subcarrier;
    uint8_t runs, run_rows;

    struct prach_outcome *outcome; /* in mapped memory; the other two are on the device */
    struct prach_survey *survey;
    struct sample *rows; /* the input's: by antenna, symbol and subcarrier */
};

/* A gang's room in mapped memory. */
struct prach_gang {
    struct prach_brief brief;
    alignas(BUS_LINE_BYTES) struct prach_outcome outcome;
};

/* Both for a valid occasion. `device` has so many bytes. */
size_t prach_gang_device_bytes(const struct phyd_prach *prach);
struct gang_task prach_gang_prepare(struct prach_gang *gang, const struct phyd_prach *prach,
                                    const uint8_t *input, uint8_t *device);

/* Once the gang is over, unless the occasion needs the pursuit. As prach_cpu_detect(). */
struct phyd_prach_result prach_gang_result(const struct prach_gang *gang,
                                           const struct phyd_prach *prach,
                                           struct phyd_preamble *preambles);

#endif
