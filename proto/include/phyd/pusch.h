/* A PUSCH job: from a slot of IQ to its transport block. <phyd/job.h> includes this. */
#ifndef PHYD_PUSCH_H
#define PHYD_PUSCH_H

#include <phyd/span.h>
#include <stdint.h>

#define PHYD_MAX_UPLINK_ANTENNAS 8
#define PHYD_MAX_PRBS 275
#define PHYD_MAX_EVIDENCE_BYTES (1 << 20)
/* A job's int16 LLRs count this many to the natural unit, and are positive for bit 0. */
#define PHYD_PUSCH_LLR_UNIT 128

/* How IQ lies in a job's input: [antenna][symbol][subcarrier], lowest subcarrier first. */
struct phyd_grid {
    /* In bytes, and a multiple of one sample; 0 where nothing lies between. Antennas may also lie
     * inside symbols. Time samples have no symbol_stride. */
    uint32_t antenna_stride;
    uint32_t symbol_stride;
    uint8_t format; /* enum phyd_sample_format */
    uint8_t antennas;
    /* If not 0, a symbol holds so many FFT bins, with the carrier's centre in bin 0. */
    uint16_t points;
};

enum phyd_pusch_flag {
    PHYD_PUSCH_HARQ = 1 << 0,     /* as PHYD_LDPC_HARQ */
    PHYD_PUSCH_NEW_DATA = 1 << 1, /* as PHYD_LDPC_NEW_DATA */
    PHYD_PUSCH_TRANSFORM_PRECODING = 1 << 2,
    PHYD_PUSCH_GROUP_HOPPING = 1 << 3,    /* with transform precoding */
    PHYD_PUSCH_SEQUENCE_HOPPING = 1 << 4, /* likewise, and not with group hopping */
    /* Within the slot: after symbols / 2, the allocation moves to hop_rb_start. */
    PHYD_PUSCH_FREQUENCY_HOPPING = 1 << 5,
    /* The input is [antenna][sample], from the slot's first prefix, for FFTs of grid.points. */
    PHYD_PUSCH_TIME_SAMPLES = 1 << 6,
    PHYD_PUSCH_PTRS = 1 << 7, /* the grant has PT-RS, which is refused */
    /* With time samples: the input has radio_antennas, which the weights of weights_id combine into
     * grid.antennas streams. The receiver takes those for its antennas. */
    PHYD_PUSCH_COMBINE = 1 << 8,
    PHYD_PUSCH_CONJUGATE = 1 << 9, /* as PHYD_WEIGHTS_CONJUGATE */
};

/* Fields have their meaning in the SCF FAPI PUSCH PDU, unless stated. A field of the grant that
 * does not apply is ignored. The input holds all 14 symbols; the output is the payload. */
struct phyd_pusch {
    uint64_t harq_id;    /* shared with this connection's LDPC jobs */
    uint64_t carrier_hz; /* time samples: as in struct phyd_ofdm */
    /* Optional: receives the int16 LLRs of HARQ-ACK, then of CSI part 1, then of part 2. */
    struct phyd_span uci;
    uint32_t flags;    /* enum phyd_pusch_flag */
    uint32_t tbs;      /* in bits */
    uint32_t tbs_lbrm; /* in bits; 0 for a full buffer */
    uint32_t harq_generation;
    struct phyd_grid grid;
    uint16_t rnti;
    uint16_t n_id; /* of the data's scrambling */
    uint16_t dmrs_scrambling_id;
    uint16_t pusch_identity; /* of the DM-RS with transform precoding */
    uint16_t carrier_prbs;   /* of the grid, which starts at common resource block 0 */
    uint16_t rb_start;       /* from there, and not from the bandwidth part */
    uint16_t rb_count;
    uint16_t hop_rb_start;
    uint16_t dmrs_symbol_mask; /* two neighbours in one hop are a double symbol */
    uint16_t dmrs_ports;       /* a bit for each layer's port, in their order */
    uint16_t ack_len;          /* bits of UCI, before coding */
    uint16_t csi1_len;
    uint16_t csi2_len;
    uint16_t window_advance; /* time samples: as in struct phyd_ofdm */
    uint8_t numerology;
    uint8_t slot; /* in the frame */
    uint8_t start_symbol;
    uint8_t symbols;
    uint8_t dmrs_type; /* 1 or 2, as in TS 38.211; FAPI says 0 or 1 */
    uint8_t cdm_groups_no_data;
    uint8_t n_scid;
    uint8_t qm; /* 1 is pi/2-BPSK */
    uint8_t layers;
    uint8_t base_graph;
    uint8_t rv;
    uint8_t effort;          /* enum phyd_effort */
    uint8_t max_iterations;  /* as in struct phyd_ldpc */
    uint8_t alpha_index;     /* 0 to 3, for 0.5, 0.65, 0.8 and 1 */
    uint8_t beta_ack_index;  /* TS 38.213 Table 9.3-1; CSI needs it too, if ack_len is under 3 */
    uint8_t beta_csi1_index; /* Table 9.3-2 */
    uint8_t beta_csi2_index;
    uint8_t radio_antennas; /* up to PHYD_MAX_ANTENNAS; 0 without PHYD_PUSCH_COMBINE */
    /* Time samples: each antenna has so many more before the slot, and as many after it. They are
     * only for a capture. */
    uint16_t margin_samples;
    /* If not 0: so many bytes follow the IQ in the input, from the next multiple of 8, and start
     * with a struct phyd_evidence. Such a job is captured whatever its class and its result. */
    uint32_t evidence_bytes;
    /* 0 without PHYD_PUSCH_COMBINE. A job with HARQ does not wait for their upload: collect that
     * first. */
    uint64_t weights_id;
};

enum phyd_pusch_result_flag {
    /* No DM-RS was found, and the block did not decode. */
    PHYD_PUSCH_DTX = 1 << 0,
    PHYD_PUSCH_HAS_CFO = 1 << 1, /* which takes two DM-RS positions in one hop */
    /* The result is that of a later attempt, with another delay, frequency or estimate. */
    PHYD_PUSCH_RETRIED = 1 << 2,
};

/* It starts as struct phyd_ldpc_result does. */
struct phyd_pusch_result {
    uint16_t blocks;
    uint16_t blocks_passed;
    uint16_t reserved_word;
    uint8_t iterations;
    uint8_t flags;      /* enum phyd_pusch_result_flag */
    float delay_us;     /* of the first strong path; late is positive */
    float cfo_hz;       /* positive if the UE is too high */
    float sinr_db;      /* of a layer, after equalising */
    float signal_power; /* in a data resource element at one antenna: I squared plus Q squared */
    float noise_power;  /* likewise, with any interference */
    uint16_t timing_advance; /* the command of TS 38.213 4.2: 0 to 63, and 31 for no change */
    uint8_t reserved[34];
};

#endif
