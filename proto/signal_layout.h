/* An FFT, beamforming or OFDM job in the one form that the kernels take. */
#ifndef PROTO_SIGNAL_LAYOUT_H
#define PROTO_SIGNAL_LAYOUT_H

#include <phyd/job.h>
#include <stdbool.h>

#include "proto/portable.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NR_MAX_NUMEROLOGY = 3,
    NR_FRAME_SUBFRAMES = 10,
    NR_SLOT_SYMBOLS = 14,
    NR_EXTENDED_SLOT_SYMBOLS = 12,
};

#define OFDM_MAX_CARRIER_HZ UINT64_C(1000000000000)

/* A symbol with its usual prefix, over one without. */
#define NR_SYMBOL_PERIOD (137.0F / 128)

struct ofdm_symbol {
    uint32_t first_sample; /* of its prefix, from the job's first */
    uint32_t prefix_samples;
};

/* Each side has streams, each stream `rows` symbols or transforms. */
struct signal_layout {
    uint16_t kind; /* enum phyd_kind */
    uint8_t input_format, output_format;
    uint8_t inputs, outputs; /* streams */
    bool inverse;
    bool weighted, combines, conjugates;
    float scale;
    uint32_t rows;
    uint32_t points; /* 0 without a transform */
    uint32_t subcarriers;
    uint32_t input_samples, output_samples; /* of one stream */

    /* OFDM. */
    uint32_t first_bin; /* of subcarrier 0 */
    uint32_t window_advance;
    uint32_t subframe_sample; /* where the job starts in its subframe */
    struct ofdm_symbol symbols[NR_SLOT_SYMBOLS];
};

HOST_DEVICE_INLINE unsigned sample_bytes(unsigned format)
{
    return format == PHYD_CS16 ? 2 * sizeof(int16_t) : 2 * sizeof(float);
}

/* For an FFT, beamforming or OFDM job. Returns the field that makes it impossible, if any. */
enum phyd_field signal_layout_of(const struct phyd_job *job, struct signal_layout *layout);

/* For a valid job of any kind: whether it needs uploaded weights, and which. */
bool signal_needs_weights(const struct phyd_job *job, uint64_t *id);

/* Whether a valid upload has the ports, antennas and subcarriers of a job that needs weights. */
bool signal_weights_suit(const struct phyd_weights *weights, const struct phyd_job *job);

static inline uint64_t signal_weights_bytes(const struct phyd_weights *weights)
{
    return (uint64_t)weights->antennas * weights->ports * weights->groups *
           sample_bytes(weights->format);
}

#ifdef __cplusplus
}
#endif

#endif
