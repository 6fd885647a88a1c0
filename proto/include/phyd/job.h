/* What a client submits and what it gets back. These layouts are also the wire format: fields are
 * only ever added in reserved space, which must be zero. Start every job from {0}. */
#ifndef PHYD_JOB_H
#define PHYD_JOB_H

#include <phyd/channel.h>
#include <phyd/evidence.h>
#include <phyd/prach.h>
#include <phyd/pusch.h>
#include <phyd/signal.h>
#include <phyd/span.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum phyd_kind {
    PHYD_LDPC_ENCODE = 1,       /* a transport block */
    PHYD_LDPC_DECODE = 2,       /* a transport block */
    PHYD_LDPC_ENCODE_BLOCK = 3, /* one code block, with explicit parameters */
    PHYD_LDPC_DECODE_BLOCK = 4, /* one code block, with explicit parameters */
    PHYD_HARQ_RELEASE = 5,      /* forget ldpc.harq_id, after the earlier jobs on that id */
    PHYD_FFT = 6,
    PHYD_BEAMFORM = 7,
    PHYD_OFDM_MODULATE = 8,
    PHYD_OFDM_DEMODULATE = 9,
    PHYD_WEIGHTS_UPLOAD = 10,  /* set weights.id, for the jobs that are submitted after this one */
    PHYD_WEIGHTS_RELEASE = 11, /* forget it, likewise */
    PHYD_CANCEL = 12,          /* stop this queue's earlier jobs that have cancel.cookie */
    PHYD_CONVOLVE = 13,
    PHYD_WAVE = 14,
    PHYD_PUSCH = 15,
    PHYD_PRACH = 16,
};

enum phyd_class {
    PHYD_CLASS_SLOT = 0,
    PHYD_CLASS_URGENT = 1, /* random access */
    PHYD_CLASS_BACKGROUND = 2,
};

/* phyd_job.flags */
enum phyd_job_flag {
    PHYD_JOB_HAS_RNTI = 1 << 0,
    PHYD_JOB_HAS_SLOT = 1 << 1, /* frame and slot */
    /* Neither captured, indexed nor shadow-checked: for tests, and for failures by design. */
    PHYD_JOB_UNRECORDED = 1 << 2,
};

/* phyd_ldpc.flags */
enum phyd_ldpc_flag {
    /* The coded bits are scrambled from scrambling_seed. Transport blocks only. */
    PHYD_LDPC_SCRAMBLED = 1 << 0,
    /* Decode: combine with, and on failure keep, the daemon's soft bits for harq_id. */
    PHYD_LDPC_HARQ = 1 << 1,
    /* With HARQ: the first round. Nothing else implies it, rv 0 included. */
    PHYD_LDPC_NEW_DATA = 1 << 2,
    /* The uncoded side holds code blocks with their CRCs attached and no filler, each padded to a
     * byte, instead of the bare payload. */
    PHYD_LDPC_WITH_CRC = 1 << 3,
    /* Encode: pack the coded bits least significant first. */
    PHYD_LDPC_LSB_FIRST = 1 << 4,
    /* Decode: a pass runs all of its iterations, and tests the result once. */
    PHYD_LDPC_NO_EARLY_STOP = 1 << 5,
};

/* LLRs are positive for bit 0, at any scale. */
enum phyd_llr_format {
    PHYD_LLR_I8 = 0,
    PHYD_LLR_I16 = 1,
};

enum phyd_effort {
    /* Deep for an urgent job without PHYD_LDPC_NO_EARLY_STOP; else fast. */
    PHYD_EFFORT_DEFAULT = 0,
    PHYD_EFFORT_FAST = 1, /* layered min-sum */
    PHYD_EFFORT_DEEP = 2, /* fast; then up to 50 iterations of box-plus on the blocks that failed */
};

enum phyd_crc {
    PHYD_CRC_NONE = 0,
    PHYD_CRC_16 = 1,
    PHYD_CRC_24A = 2,
    PHYD_CRC_24B = 3,
};

#define PHYD_MAX_TBS 1573768
#define PHYD_MAX_CODED_BITS (1 << 23)
#define PHYD_MAX_ITERATIONS 50
#define PHYD_GAIN_ONE 256

/* A field that does not apply to the job's kind or flags must be zero. */
struct phyd_ldpc {
    uint32_t flags;           /* enum phyd_ldpc_flag */
    uint32_t tbs;             /* transport block: payload bits, A */
    uint32_t coded_bits;      /* G, or E of a code block */
    uint32_t nref;            /* transport block: limited buffer in bits, N_ref; 0 for none */
    uint32_t scrambling_seed; /* c_init; see phyd_nr_scrambling_seed() */
    uint32_t harq_generation; /* raise it with each new block on harq_id */
    uint64_t harq_id;         /* private to this connection */
    uint8_t base_graph;       /* 1 or 2 */
    uint8_t qm;               /* bits a symbol: 1, 2, 4, 6, 8 or 10 */
    uint8_t layers;           /* transport block: 1 to 4 */
    uint8_t rv;               /* 0 to 3 */
    uint8_t llr_format;       /* decode: enum phyd_llr_format */
    uint8_t effort;           /* decode: enum phyd_effort */
    uint8_t max_iterations;   /* decode: of the fast pass; 0 for the daemon's default */
    uint8_t crc;              /* code block: enum phyd_crc */
    uint16_t lifting;         /* code block: Zc */
    uint16_t filler_bits;     /* code block: F */
    uint16_t buffer_bits;     /* code block: Ncb; 0 for the full buffer */
    uint16_t gain;            /* decode: this round's weight over PHYD_GAIN_ONE; 0 for one */
    /* Decode, optional: receives a struct phyd_block_result for each code block. */
    struct phyd_span block_results;
    /* Code-block decode without PHYD_LDPC_HARQ, optional: int16 soft bits by position in the
     * circular buffer. soft_in holds up to Ncb, and those it lacks are zero. soft_out receives all
     * Ncb, zero in the filler. The two may start at the same offset. */
    struct phyd_span soft_in;
    struct phyd_span soft_out;
    uint64_t reserved[3];
};

/* Jobs that have not started complete as PHYD_CANCELLED, and so do long ones, after their current
 * pass. Any other runs to its end. */
struct phyd_cancel {
    uint64_t cookie;
    uint64_t reserved[14];
};

struct phyd_job {
    uint64_t cookie;      /* returned in the completion */
    uint64_t deadline_ns; /* absolute, CLOCK_MONOTONIC; 0 for none */
    uint16_t kind;        /* enum phyd_kind */
    uint8_t job_class;    /* enum phyd_class */
    uint8_t flags;        /* enum phyd_job_flag */
    uint16_t rnti;        /* labels for diagnosis; they change no result */
    uint16_t frame;
    uint16_t slot;
    uint16_t reserved[3];
    /* Either may be longer than the job needs; only what it needs is read or written. Bits are
     * packed most significant first, and a last partial byte is padded with zeros. */
    struct phyd_span input;
    struct phyd_span output;
    union {
        struct phyd_ldpc ldpc;
        struct phyd_fft fft;
        struct phyd_beamform beamform;
        struct phyd_ofdm ofdm;
        struct phyd_weights weights;
        struct phyd_cancel cancel;
        struct phyd_convolve convolve;
        struct phyd_wave wave;
        struct phyd_pusch pusch;
        struct phyd_prach prach;
        uint8_t parameters[120];
    };
};

/* Zero is no status, so that zeroed memory never reads as success. */
enum phyd_status {
    PHYD_OK = 1,
    PHYD_CRC_FAILED = 2,       /* the output holds the decoder's last guess */
    PHYD_NO_SIGNAL = 3,        /* nothing decoded, and this round's LLRs were all zero */
    PHYD_INVALID = 4,          /* see phyd_completion.field */
    PHYD_EXPIRED = 5,          /* the deadline passed before the job started */
    PHYD_CANCELLED = 6,        /* by PHYD_CANCEL, or as the daemon is stopping */
    PHYD_OUT_OF_RESOURCES = 7, /* the memory for HARQ, weights or PUSCH is used up */
    PHYD_DEVICE_FAULT = 8,
    PHYD_DISCONNECTED = 9,
};

/* The field at fault in an invalid job. */
enum phyd_field {
    PHYD_FIELD_NONE = 0,
    PHYD_FIELD_KIND = 1,
    PHYD_FIELD_JOB_CLASS = 2,
    PHYD_FIELD_FLAGS = 3,
    PHYD_FIELD_RESERVED = 4,
    PHYD_FIELD_INPUT = 5,
    PHYD_FIELD_OUTPUT = 6,
    PHYD_FIELD_SIZE = 7, /* past the daemon's own limit, which phyd_job_check() doesn't know */
    PHYD_FIELD_LDPC_FLAGS = 32,
    PHYD_FIELD_TBS = 33,
    PHYD_FIELD_CODED_BITS = 34,
    PHYD_FIELD_NREF = 35,
    PHYD_FIELD_SCRAMBLING_SEED = 36,
    PHYD_FIELD_HARQ_GENERATION = 37,
    PHYD_FIELD_HARQ_ID = 38,
    PHYD_FIELD_BASE_GRAPH = 39,
    PHYD_FIELD_QM = 40,
    PHYD_FIELD_LAYERS = 41,
    PHYD_FIELD_RV = 42,
    PHYD_FIELD_LLR_FORMAT = 43,
    PHYD_FIELD_EFFORT = 44,
    PHYD_FIELD_MAX_ITERATIONS = 45,
    PHYD_FIELD_CRC = 46,
    PHYD_FIELD_LIFTING = 47,
    PHYD_FIELD_FILLER_BITS = 48,
    PHYD_FIELD_BUFFER_BITS = 49,
    PHYD_FIELD_GAIN = 50,
    PHYD_FIELD_BLOCK_RESULTS = 51,
    PHYD_FIELD_SOFT_IN = 52,
    PHYD_FIELD_SOFT_OUT = 53,
    PHYD_FIELD_SIGNAL_FLAGS = 64,
    PHYD_FIELD_SIGNAL_GAIN = 65,
    PHYD_FIELD_SAMPLE_FORMAT = 66,
    PHYD_FIELD_SCALING = 67,
    PHYD_FIELD_POINTS = 68,
    PHYD_FIELD_TRANSFORMS = 69,
    PHYD_FIELD_PORTS = 70,
    PHYD_FIELD_ANTENNAS = 71,
    PHYD_FIELD_SUBCARRIERS = 72,
    PHYD_FIELD_SYMBOLS = 73,
    PHYD_FIELD_WEIGHTS_ID = 74,
    PHYD_FIELD_GROUPS = 75,
    PHYD_FIELD_NUMEROLOGY = 76,
    PHYD_FIELD_OFDM_SLOT = 77,
    PHYD_FIELD_SUBCARRIER_OFFSET = 78,
    PHYD_FIELD_WINDOW_ADVANCE = 79,
    PHYD_FIELD_CARRIER_HZ = 80,
    PHYD_FIELD_PROGRESS = 96,
    PHYD_FIELD_RANK = 97,
    PHYD_FIELD_CONVOLVE_MODE = 98,
    PHYD_FIELD_ELEMENT_TYPE = 99,
    PHYD_FIELD_CONVOLVE_GAIN = 100,
    PHYD_FIELD_SIGNAL_SHAPE = 101,
    PHYD_FIELD_FILTER_SHAPE = 102,
    PHYD_FIELD_BATCH = 103,
    PHYD_FIELD_OUTPUT_SHAPE = 104,
    PHYD_FIELD_FILTER = 105,
    PHYD_FIELD_SCRATCH = 106,
    PHYD_FIELD_GRID = 107,
    PHYD_FIELD_STEPS = 108,
    PHYD_FIELD_LOSS = 109,
    PHYD_FIELD_WAVE_FIELD = 110,
    PHYD_FIELD_SOURCE = 111,
    PHYD_FIELD_RECEIVERS = 112,
    PHYD_FIELD_PUSCH_FLAGS = 128,
    PHYD_FIELD_PTRS = 129,
    PHYD_FIELD_GRID_FORMAT = 130,
    PHYD_FIELD_GRID_ANTENNAS = 131,
    PHYD_FIELD_GRID_POINTS = 132,
    PHYD_FIELD_ANTENNA_STRIDE = 133,
    PHYD_FIELD_SYMBOL_STRIDE = 134,
    PHYD_FIELD_PUSCH_SLOT = 135,
    PHYD_FIELD_CARRIER_PRBS = 136,
    PHYD_FIELD_RB_START = 137,
    PHYD_FIELD_RB_COUNT = 138,
    PHYD_FIELD_HOP_RB_START = 139,
    PHYD_FIELD_PUSCH_SYMBOLS = 140,
    PHYD_FIELD_DMRS_SYMBOL_MASK = 141,
    PHYD_FIELD_DMRS_TYPE = 142,
    PHYD_FIELD_CDM_GROUPS = 143,
    PHYD_FIELD_DMRS_PORTS = 144,
    PHYD_FIELD_N_SCID = 145,
    PHYD_FIELD_N_ID = 146,
    PHYD_FIELD_PUSCH_IDENTITY = 147,
    PHYD_FIELD_PUSCH_QM = 148,
    PHYD_FIELD_PUSCH_LAYERS = 149,
    PHYD_FIELD_PUSCH_TBS = 150,
    PHYD_FIELD_TBS_LBRM = 151,
    PHYD_FIELD_ALPHA = 152,
    PHYD_FIELD_BETA_ACK = 153,
    PHYD_FIELD_BETA_CSI1 = 154,
    PHYD_FIELD_BETA_CSI2 = 155,
    PHYD_FIELD_ACK_LEN = 156,
    PHYD_FIELD_CSI1_LEN = 157,
    PHYD_FIELD_CSI2_LEN = 158,
    PHYD_FIELD_UCI = 159,
    PHYD_FIELD_RADIO_ANTENNAS = 160,
    PHYD_FIELD_MARGIN_SAMPLES = 161,
    PHYD_FIELD_EVIDENCE_BYTES = 162,
    PHYD_FIELD_PRACH_FORMAT = 176,
    PHYD_FIELD_PRACH_SCS = 177,
    PHYD_FIELD_ROOT_SEQUENCE_INDEX = 178,
    PHYD_FIELD_RESTRICTED_SET = 179,
    PHYD_FIELD_ZERO_CORRELATION_ZONE = 180,
    PHYD_FIELD_FALSE_ALARMS = 181,
};

enum phyd_backend {
    PHYD_BACKEND_NONE = 0, /* the job reached no backend */
    PHYD_BACKEND_CPU = 1,
    PHYD_BACKEND_CUDA = 2,
};

/* phyd_completion.flags */
enum phyd_completion_flag {
    PHYD_DONE_LATE = 1 << 0,
    /* A retransmission found no matching soft bits, and was decoded alone. */
    PHYD_DONE_HARQ_LOST = 1 << 1,
    /* The deep pass ran. */
    PHYD_DONE_DEEP = 1 << 2,
    /* It was due, but the daemon had no room or no time for it: the result is the fast pass's. */
    PHYD_DONE_DEEP_SKIPPED = 1 << 3,
    /* The job ran on the CPU: the GPU has no plan for a transform of this size, or too little
     * memory for this convolve or wave. */
    PHYD_DONE_UNPLANNED = 1 << 4,
    /* An urgent job was served as a slot job, since its client has used up its share. */
    PHYD_DONE_DEMOTED = 1 << 5,
};

struct phyd_block_result {
    uint8_t status;     /* PHYD_OK, PHYD_CRC_FAILED or PHYD_NO_SIGNAL */
    uint8_t iterations; /* of both passes; 0 if it passed in an earlier round */
    uint8_t reserved[2];
};

struct phyd_ldpc_result {
    uint16_t blocks;
    uint16_t blocks_passed; /* decode; all can pass and the transport block's CRC still fail */
    uint16_t soft_count;    /* code-block decode: soft bits from here on are zero */
    uint8_t iterations;     /* decode: the most that any block ran */
    uint8_t reserved[57];
};

struct phyd_cancel_result {
    uint32_t jobs; /* unfinished jobs that had the cookie */
    uint8_t reserved[60];
};

struct phyd_completion {
    uint64_t cookie;
    uint16_t status; /* enum phyd_status */
    uint16_t field;  /* enum phyd_field */
    uint8_t backend; /* enum phyd_backend: where it ran, which can vary from job to job */
    uint8_t flags;   /* enum phyd_completion_flag */
    uint16_t kind;   /* the job's */
    /* CLOCK_MONOTONIC; 0 for a stage that the job never reached. */
    uint64_t submitted_ns; /* the client put it in the ring */
    uint64_t accepted_ns;  /* the daemon took it out */
    uint64_t launched_ns;  /* it was first on its way to the device or the workers */
    uint64_t finished_ns;  /* the daemon saw the backend's result */
    uint64_t completed_ns; /* the daemon published this completion */
    uint64_t reserved;
    union {
        struct phyd_ldpc_result ldpc;
        struct phyd_signal_result signal;
        struct phyd_cancel_result cancel;
        struct phyd_pusch_result pusch;
        struct phyd_prach_result prach;
        uint8_t result[64];
    };
};

/* Which jobs the daemon's recorder captures. */
enum phyd_record_mode {
    PHYD_RECORD_UNCHANGED = 0,
    PHYD_RECORD_OFF = 1,
    PHYD_RECORD_URGENT = 2,   /* urgent jobs that fail or are late */
    PHYD_RECORD_FAILURES = 3, /* all jobs that do */
    PHYD_RECORD_ALL = 4,
};

enum phyd_record_flag {
    /* Close the open chains, and wait until their captures and the index are on the disk. */
    PHYD_RECORD_FLUSH = 1 << 0,
};

/* The bytes that a job reads and writes, for laying out an arena. */
struct phyd_sizes {
    uint64_t input_bytes;
    uint64_t output_bytes;
    uint32_t blocks;        /* LDPC: code blocks, C */
    uint32_t soft_bytes;    /* LDPC code-block decode: what soft_out must hold; PUSCH: `uci` */
    uint64_t filter_bytes;  /* convolve: what `filter` must hold */
    uint64_t scratch_bytes; /* convolve: what `scratch` must hold; 0 for a short filter */
    uint32_t coded_bits;    /* PUSCH: G of the transport block, without the UCI */
    uint32_t ack_llrs;      /* PUSCH: the three parts of `uci` */
    uint32_t csi1_llrs;
    uint32_t csi2_llrs;
    uint64_t reserved[1];
};

/* Checks a job's parameters, ignoring its spans, and fills `sizes` if they are valid. */
enum phyd_field phyd_job_sizes(const struct phyd_job *job, struct phyd_sizes *sizes);

/* The daemon's own validation: the field at fault, or PHYD_FIELD_NONE. */
enum phyd_field phyd_job_check(const struct phyd_job *job, uint64_t arena_bytes);

/* Static strings, never NULL: "crc-failed", "cuda", "coded_bits". */
const char *phyd_status_name(unsigned status);
const char *phyd_backend_name(unsigned backend);
const char *phyd_field_name(unsigned field);
/* What a valid value of the field is, to follow its name in a message: "must be 1 or 2". */
const char *phyd_field_rule(unsigned field);

#ifdef __cplusplus
}
#endif

#endif
