/* A PRACH job: from the IQ of one occasion to its preambles. <phyd/job.h> includes this. */
#ifndef PHYD_PRACH_H
#define PHYD_PRACH_H

#include <phyd/pusch.h>
#include <stdint.h>

#define PHYD_PRACH_PREAMBLES 64
#define PHYD_PRACH_FALSE_ALARMS 1e-3F

/* Numbered as in SCF FAPI, which lacks B2 and B3: they end an A2/B2 or A3/B3 slot. */
enum phyd_prach_format {
    PHYD_PRACH_0 = 0,
    PHYD_PRACH_1 = 1,
    PHYD_PRACH_2 = 2,
    PHYD_PRACH_3 = 3,
    PHYD_PRACH_A1 = 4,
    PHYD_PRACH_A2 = 5,
    PHYD_PRACH_A3 = 6,
    PHYD_PRACH_B1 = 7,
    PHYD_PRACH_B4 = 8,
    PHYD_PRACH_C0 = 9,
    PHYD_PRACH_C2 = 10,
    PHYD_PRACH_B2 = 11,
    PHYD_PRACH_B3 = 12,
};

enum phyd_restricted_set {
    PHYD_UNRESTRICTED = 0,
    PHYD_RESTRICTED_A = 1,
    PHYD_RESTRICTED_B = 2,
};

/* The input holds one transform of each repetition of the sequence, without the prefix. The output
 * is PHYD_PRACH_PREAMBLES of struct phyd_preamble: those found, by rising index, and then zeros. */
struct phyd_prach {
    struct phyd_grid grid; /* without points */
    uint32_t scs_hz;       /* the PRACH's own subcarrier spacing */
    /* The share of occasions in which noise alone may give a preamble: 1e-9 to 0.1, or 0 for
     * PHYD_PRACH_FALSE_ALARMS. */
    float false_alarms;
    uint16_t root_sequence_index; /* the logical one */
    uint16_t first_subcarrier;    /* of the sequence in each symbol, after any guard subcarriers */
    uint8_t format;               /* enum phyd_prach_format */
    uint8_t zero_correlation_zone;
    uint8_t restricted_set; /* enum phyd_restricted_set */
    uint8_t numerology;     /* of the Msg3, which sets the unit of the timing advance */
    /* The largest frequency offset to search, as far as the set can tell offsets apart. 0 is for
     * 500 Hz, plus a subcarrier for a restricted set of type A or two for type B. */
    uint32_t max_cfo_hz;
    uint8_t reserved[88];
};

struct phyd_preamble {
    uint8_t index;
    uint8_t reserved;
    uint16_t timing_advance; /* the random access response's, TS 38.213 4.2: 0 to 3846 */
    float delay_us;          /* late is positive */
    float power;             /* in a subcarrier at one antenna: I squared plus Q squared */
    float snr_db;            /* that power over the noise's */
    float margin_db;         /* by which it passed the threshold */
    uint8_t reserved_end[12];
};

struct phyd_prach_result {
    uint64_t found;     /* a bit for each preamble's index */
    float noise_power;  /* as a preamble's power, without tones; 0 if the input was all zeros */
    float max_delay_us; /* the search went this far */
    uint8_t tones;      /* how many were taken out first; a strong one may count as several */
    uint8_t preambles;  /* how many were found */
    uint8_t reserved[46];
};

#endif
