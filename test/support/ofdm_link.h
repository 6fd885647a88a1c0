/* A QPSK PUSCH from a phone's IFFT to a simple receiver's LLRs, with the faults of a radio. It
 * shares no code with the kernels. */
#ifndef TEST_SUPPORT_OFDM_LINK_H
#define TEST_SUPPORT_OFDM_LINK_H

#include <stdbool.h>
#include <stdint.h>

/* How the DM-RS, on every second subcarrier, gives the channel across the band. */
enum ofdm_estimator {
    OFDM_INTERPOLATES,
    OFDM_SLIDES,       /* the mean over a window of `window` subcarriers either way */
    OFDM_AVERAGES_PRB, /* one mean for each PRB */
    OFDM_ESTIMATORS
};

struct ofdm_link {
    uint64_t random;
    unsigned spacing_khz;
    unsigned prbs, symbols; /* at most 16 and 14 */
    unsigned dmrs_symbols;  /* a bit for each; they carry no data */
    double esn0_db;

    double late_us, offset_hz;
    /* Unless 0: the converter's limit, in dB over the samples' RMS. Past it they clip or wrap. */
    double headroom_db;
    bool wraps;
    unsigned jammed_symbols; /* a bit for each that has 30 dB more noise than signal */

    enum ofdm_estimator estimator;
    unsigned window;
    bool averages_dmrs; /* over the slot; else each symbol takes the nearest */
    double magnitude;   /* the LLRs' RMS */
};

static inline unsigned ofdm_link_bits(const struct ofdm_link *link)
{
    return 24 * link->prbs * (link->symbols - (unsigned)__builtin_popcount(link->dmrs_symbols));
}

/* `bits` are packed, most significant first. */
void ofdm_link_send(struct ofdm_link *link, const uint8_t *bits, int16_t *llrs);

#endif
