/* What each resource element of a PUSCH carries: TS 38.211 6.3.1.6 and 6.4.1.1.3. */
#ifndef PROTO_PUSCH_LAYOUT_H
#define PROTO_PUSCH_LAYOUT_H

#include <stddef.h>

#include "proto/grid_layout.h"
#include "proto/ldpc_layout.h"

enum {
    PUSCH_MAX_HOPS = 2,
    PUSCH_MAX_DMRS_SYMBOLS = 4,
    NR_MAX_PUSCH_IDENTITY = 1007,
    NR_WHOLE_PRB = (1 << NR_PRB_SUBCARRIERS) - 1, /* as a mask of subcarriers */
};

enum uci_part {
    UCI_ACK,
    UCI_CSI1,
    UCI_CSI2,
    UCI_PARTS,
};

/* Without frequency hopping, the whole allocation is one hop. */
struct pusch_hop {
    uint16_t rb_start;
    uint8_t first_symbol, end_symbol;
    /* A position is one DM-RS symbol, or a double one. */
    uint8_t positions;
    uint8_t position_symbols[PUSCH_MAX_DMRS_SYMBOLS]; /* the first of each */
};

/* These count resource elements, each of which has a symbol of every layer. */
struct pusch_symbol {
    uint32_t first_element; /* how many the earlier symbols have */
    uint16_t elements;      /* of data and UCI */
    uint16_t reserved;      /* for a HARQ-ACK of up to 2 bits, which overwrites what lies there */
    uint16_t uci[UCI_PARTS];
};

struct pusch_layout {
    /* Of time samples: as one symbol, a slot and its margins long, at each antenna of the radio. */
    struct grid_layout input;
    struct pusch_hop hop[PUSCH_MAX_HOPS];
    struct pusch_symbol symbol[NR_SLOT_SYMBOLS]; /* by its number in the slot */
    uint32_t elements, uci[UCI_PARTS];
    uint16_t dmrs_data_mask; /* the subcarriers of a PRB that carry data in a DM-RS symbol */
    uint8_t hops;
    uint8_t dmrs_length; /* 1 or 2 symbols */
    uint16_t blocks;
    /* The decode of the transport block's LLRs, with no input. Without UCI they are scrambled. */
    struct phyd_job decode;
};

/* How a port differs from the others: Tables 6.4.1.1.3-1 and 6.4.1.1.3-2. */
struct dmrs_port {
    uint8_t cdm_group;
    bool flips_in_frequency, flips_in_time;
};

HOST_DEVICE_INLINE struct dmrs_port dmrs_port_of(unsigned dmrs_type, unsigned port)
{
    unsigned groups = dmrs_type + 1;
    struct dmrs_port of = {(uint8_t)(port / 2 % groups), port % 2 == 1, port / 2 >= groups};
    return of;
}

/* The subcarrier of a port's pilot n, from that of its first. */
HOST_DEVICE_INLINE size_t dmrs_place(unsigned dmrs_type, size_t n)
{
    return dmrs_type == 1 ? 2 * n : n / 2 * 6 + n % 2;
}

/* The mean power of a square constellation with its points at the odd numbers. */
HOST_DEVICE_INLINE float qam_power(unsigned qm)
{
    return (float)((1 << qm) - 1) * 2 / 3;
}

HOST_DEVICE_INLINE bool pusch_has_uci(const struct phyd_pusch *pusch)
{
    return pusch->ack_len || pusch->csi1_len;
}

HOST_DEVICE_INLINE bool pusch_is_precoded(const struct phyd_pusch *pusch)
{
    return pusch->flags & PHYD_PUSCH_TRANSFORM_PRECODING;
}

HOST_DEVICE_INLINE bool pusch_has_time_samples(const struct phyd_pusch *pusch)
{
    return pusch->flags & PHYD_PUSCH_TIME_SAMPLES;
}

HOST_DEVICE_INLINE bool pusch_combines(const struct phyd_pusch *pusch)
{
    return pusch->flags & PHYD_PUSCH_COMBINE;
}

HOST_DEVICE_INLINE bool pusch_is_dmrs_symbol(const struct phyd_pusch *pusch, unsigned symbol)
{
    return pusch->dmrs_symbol_mask >> symbol & 1;
}

/* The subcarriers of a PRB that carry data in one of the allocation's symbols. */
HOST_DEVICE_INLINE unsigned pusch_data_mask(const struct phyd_pusch *pusch,
                                            const struct pusch_layout *layout, unsigned symbol)
{
    return pusch_is_dmrs_symbol(pusch, symbol) ? layout->dmrs_data_mask : (unsigned)NR_WHOLE_PRB;
}

/* The coded bits of one resource element. */
HOST_DEVICE_INLINE unsigned pusch_element_bits(const struct phyd_pusch *pusch)
{
    return (unsigned)pusch->qm * pusch->layers;
}

/* Where any evidence starts in the input. */
static inline uint64_t pusch_evidence_offset(const struct pusch_layout *layout)
{
    return layout->input.bytes + -layout->input.bytes % sizeof(uint64_t);
}

static inline bool job_has_evidence(const struct phyd_job *job)
{
    return job->kind == PHYD_PUSCH && job->pusch.evidence_bytes;
}

/* Returns the field that makes the job impossible, if any. It ignores the spans. */
enum phyd_field pusch_layout_of(const struct phyd_job *job, struct pusch_layout *layout);

/* A layout's `decode`, without its coded bits and its buffer's limit. */
struct phyd_job pusch_decode_of(const struct phyd_job *job);

/* The job, with no spans, that turns a slot of time samples into the whole grid, as floats. It
 * names the weights, if there are any. */
struct phyd_job pusch_demodulation(const struct phyd_pusch *pusch);

#endif
