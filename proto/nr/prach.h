/* The random access preambles of TS 38.211 6.3.3.1. */
#ifndef PROTO_NR_PRACH_H
#define PROTO_NR_PRACH_H

#include <phyd/prach.h>

enum {
    NR_PRACH_FORMATS = PHYD_PRACH_B3 + 1,
    NR_PRACH_LONG = 839, /* L_RA */
    NR_PRACH_SHORT = 139,
    NR_PRACH_MOST_SYMBOLS = 12,
    NR_PRACH_ZONES = 16,
};

/* Tables 6.3.3.1-1 and 6.3.3.1-2 */
struct nr_prach_format {
    const char *name;
    uint16_t length;
    uint16_t scs_hz; /* 0 for a short format, which has a choice */
    uint8_t symbols;
    /* In the same unit: a symbol without prefix, and the prefix. */
    uint16_t symbol_time, prefix_time;
};

extern const struct nr_prach_format nr_prach_formats[NR_PRACH_FORMATS];

/* N_CS, from Tables 6.3.3.1-5 to 6.3.3.1-7; or -1 where they have none. */
int nr_prach_shift_step(uint32_t scs_hz, unsigned restricted_set, unsigned zone);

struct nr_preamble {
    uint16_t root;    /* u */
    uint16_t inverse; /* q: an offset of one subcarrier looks like a delay of so many samples */
    uint16_t shift;   /* C_v */
};

/* The preambles of a valid occasion, by index. */
void nr_prach_preambles(const struct phyd_prach *prach,
                        struct nr_preamble preambles[PHYD_PRACH_PREAMBLES]);

#endif
