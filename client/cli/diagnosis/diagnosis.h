/* Why a block did not decode, from its LLRs and the parameters that the receiver used.
 * docs/diagnosis.md gives the method. The same input always gives the same result. */
#ifndef CLIENT_CLI_DIAGNOSIS_DIAGNOSIS_H
#define CLIENT_CLI_DIAGNOSIS_DIAGNOSIS_H

#include <phyd/job.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    DIAGNOSIS_MAX_ROUNDS = 16,
    DIAGNOSIS_HISTOGRAM_BINS = 21, /* odd, so that zero is the middle of one */
    DIAGNOSIS_MAX_SYMBOLS = 14,    /* in a slot */
};

enum diagnosis_verdict {
    DIAGNOSIS_DECODES,
    /* LLRs can't show these, so diagnose() never gives them. */
    DIAGNOSIS_ACCELERATOR_FAULT,
    DIAGNOSIS_LATE,
    DIAGNOSIS_NOT_SUBMITTED,
    DIAGNOSIS_OUTAGE,
    DIAGNOSIS_FALSE_PRACH,
    DIAGNOSIS_TIMING_ERROR,
    DIAGNOSIS_FREQUENCY_ERROR,
    DIAGNOSIS_OVERLOAD,
    DIAGNOSIS_WRONG_ALLOCATION,
    DIAGNOSIS_BELOW_THRESHOLD,

    DIAGNOSIS_NO_SIGNAL,
    DIAGNOSIS_TOO_WEAK,
    DIAGNOSIS_NOT_DEMODULATED,
    DIAGNOSIS_TOO_FEW_ITERATIONS,
    DIAGNOSIS_LLR_CLIPPED,
    DIAGNOSIS_LLR_INVERTED,
    DIAGNOSIS_WRONG_RV,
    DIAGNOSIS_WRONG_SIZE,
    DIAGNOSIS_WRONG_SCRAMBLING,
    DIAGNOSIS_STALE_HARQ,
    DIAGNOSIS_UNDETERMINED,
    DIAGNOSIS_VERDICTS
};

static inline const char *diagnosis_verdict_name(enum diagnosis_verdict verdict)
{
    static const char *const names[DIAGNOSIS_VERDICTS] = {
        [DIAGNOSIS_DECODES] = "decodes",
        [DIAGNOSIS_ACCELERATOR_FAULT] = "accelerator-fault",
        [DIAGNOSIS_LATE] = "late",
        [DIAGNOSIS_NOT_SUBMITTED] = "not-submitted",
        [DIAGNOSIS_OUTAGE] = "outage",
        [DIAGNOSIS_FALSE_PRACH] = "false-prach",
        [DIAGNOSIS_TIMING_ERROR] = "timing-error",
        [DIAGNOSIS_FREQUENCY_ERROR] = "frequency-error",
        [DIAGNOSIS_OVERLOAD] = "overload",
        [DIAGNOSIS_WRONG_ALLOCATION] = "wrong-allocation",
        [DIAGNOSIS_BELOW_THRESHOLD] = "below-threshold",
        [DIAGNOSIS_NO_SIGNAL] = "no-signal",
        [DIAGNOSIS_TOO_WEAK] = "too-weak",
        [DIAGNOSIS_NOT_DEMODULATED] = "not-demodulated",
        [DIAGNOSIS_TOO_FEW_ITERATIONS] = "too-few-iterations",
        [DIAGNOSIS_LLR_CLIPPED] = "llr-clipped",
        [DIAGNOSIS_LLR_INVERTED] = "llr-inverted",
        [DIAGNOSIS_WRONG_RV] = "wrong-rv",
        [DIAGNOSIS_WRONG_SIZE] = "wrong-size",
        [DIAGNOSIS_WRONG_SCRAMBLING] = "wrong-scrambling",
        [DIAGNOSIS_STALE_HARQ] = "stale-harq",
        [DIAGNOSIS_UNDETERMINED] = "undetermined",
    };
    return names[verdict];
}

/* The question */

struct diagnosis_round {
    /* As the receiver decoded it: a transport block if it has a tbs, else a code block. Spans, HARQ
     * fields and all flags but PHYD_LDPC_SCRAMBLED are ignored. A max_iterations of 0 is
     * LDPC_DEFAULT_ITERATIONS, and any effort but PHYD_EFFORT_DEEP is fast. Rounds must have one
     * code, and may differ in all else. */
    struct phyd_ldpc coding;
    const void *llrs; /* coded_bits of them, naturally aligned; NULL if the round is missing */
};

/* The first two try every kind of fault. They differ near the SNR that the code needs. */
enum diagnosis_depth {
    DIAGNOSIS_THOROUGH,
    DIAGNOSIS_QUICK,    /* about a quarter of the work, for many inputs */
    DIAGNOSIS_AS_GIVEN, /* no search: LLRs that don't decode as they are stay undetermined */
};

struct diagnosis_input {
    struct diagnosis_round rounds[DIAGNOSIS_MAX_ROUNDS];
    unsigned round_count;
    enum diagnosis_depth depth;
    /* If a search chose these LLRs: how many hypotheses it has tried. They are then no longer the
     * receiver's own, and need the evidence of any other hypothesis. */
    uint64_t earlier_hypotheses;
    /* Optional, for a code block: what preceded the rounds, as in phyd_ldpc.soft_in. */
    const int16_t *soft_in;
    unsigned soft_in_count;
    /* What the receiver takes the sender's to be. Only of use if the rounds have no seed. */
    bool has_rnti, has_nid;
    uint16_t rnti, nid;
};

/* The answer */

enum diagnosis_snr_source {
    DIAGNOSIS_SNR_NONE,    /* no signal can be seen: only high_db is set */
    DIAGNOSIS_SNR_SHAPE,   /* blind: the distribution of the magnitudes */
    DIAGNOSIS_SNR_CHECKS,  /* blind: how well the signs satisfy the code */
    DIAGNOSIS_SNR_PAYLOAD, /* against the re-encoded bits */
};

/* Es/N0 of one round, with an interval of about 95%. A bound that the LLRs don't give is infinite,
 * which JSON can't hold: test each with isfinite(). */
struct diagnosis_snr {
    enum diagnosis_snr_source source;
    double db, low_db, high_db;
};

/* How a round stands to the block that was found. */
enum diagnosis_fit {
    DIAGNOSIS_FIT_UNKNOWN,     /* no block was found, or the round is missing or all zeros */
    DIAGNOSIS_FIT_CARRIES,     /* with the corrected parameters, it carries the block */
    DIAGNOSIS_FIT_UNRELATED,   /* it shows no trace of it: noise, or something else */
    DIAGNOSIS_FIT_OTHER_BLOCK, /* it decodes to another payload */
};

/* All zero for a missing round. */
struct diagnosis_round_report {
    uint32_t llr_count;
    int min, max;
    double mean, mean_magnitude, rms;
    double zero_share;
    double saturated_share; /* of LLRs that pile up at the largest magnitude; else 0 */
    double outlier_share;   /* of LLRs far above the median, if they outweigh the rest; else 0 */
    /* Equal bins from -histogram_limit to histogram_limit, which is the largest magnitude. */
    uint32_t histogram[DIAGNOSIS_HISTOGRAM_BINS];
    int histogram_limit;
    struct diagnosis_snr snr;

    /* The receiver's decoder on the rounds up to this one, for diagnosis.traced_block: how many of
     * the core checks, which decide stopping, were unsatisfied after each iteration. Those of the
     * deep pass follow those of the fast one. */
    uint16_t unsatisfied[2 * PHYD_MAX_ITERATIONS];
    unsigned fast_iterations, deep_iterations;
    bool passed;

    enum diagnosis_fit fit;
    double
        disagreement; /* unless the fit is unknown: the share of signs against the block's bits */
    struct phyd_ldpc corrected; /* the round's coding, with every change below made */
    bool inverted;              /* its LLRs must be negated */
    bool left_out;              /* it must not be combined */
};

/* What had to change for the block to decode. */
enum diagnosis_change {
    DIAGNOSIS_CHANGED_ITERATIONS = 1 << 0, /* corrected.max_iterations */
    DIAGNOSIS_CHANGED_EFFORT = 1 << 1,     /* corrected.effort is deep */
    DIAGNOSIS_CHANGED_SATURATED = 1 << 2,  /* saturated LLRs were given more weight */
    DIAGNOSIS_CHANGED_SIGN = 1 << 3,       /* see each round's `inverted` */
    DIAGNOSIS_CHANGED_RV = 1 << 4,
    DIAGNOSIS_CHANGED_TBS = 1 << 5,
    DIAGNOSIS_CHANGED_BASE_GRAPH = 1 << 6,
    DIAGNOSIS_CHANGED_QM = 1 << 7,
    DIAGNOSIS_CHANGED_LAYERS = 1 << 8,
    DIAGNOSIS_CHANGED_BUFFER = 1 << 9,      /* nref, or a code block's buffer_bits */
    DIAGNOSIS_CHANGED_SCRAMBLING = 1 << 10, /* see diagnosis.scrambling */
    DIAGNOSIS_CHANGED_ROUNDS = 1 << 11,     /* see each round's `left_out`, and soft_in_left_out */
    DIAGNOSIS_CHANGED_OUTLIERS = 1 << 12,   /* each round's outliers were erased */
    DIAGNOSIS_CHANGED_AXES = 1 << 13,       /* see diagnosis.axes */
};

/* What is done to each point that the demapper gave, in this order. */
enum diagnosis_axes {
    DIAGNOSIS_EXCHANGES_I_AND_Q = 1 << 0,
    DIAGNOSIS_NEGATES_I = 1 << 1,
    DIAGNOSIS_NEGATES_Q = 1 << 2,
    DIAGNOSIS_ALL_AXES = (1 << 3) - 1,
};

enum diagnosis_pattern_kind {
    DIAGNOSIS_EVEN,
    DIAGNOSIS_BY_SYMBOL,
    DIAGNOSIS_BY_SUBCARRIER,
};

/* Where in the slot the LLRs are bad. A share is of signs that, as received, agree with the block
 * that was found; or, if none was, of QPSK points that are nearer to a diagonal than to an axis. */
struct diagnosis_pattern {
    enum diagnosis_pattern_kind kind; /* DIAGNOSIS_EVEN unless it is proved */
    double evidence_nats;             /* the log of how much likelier it is than an even round */
    /* The grid that shows it best. With no subcarriers, no grid fits: the symbols are equal runs of
     * LLRs. */
    unsigned symbols, subcarriers;
    double least, most;
    double by_symbol[DIAGNOSIS_MAX_SYMBOLS];
};

enum diagnosis_scrambling_fault {
    DIAGNOSIS_SCRAMBLING_RIGHT,
    DIAGNOSIS_SCRAMBLING_OTHER_SEED, /* the rounds have a seed, and the sender used another */
    DIAGNOSIS_SCRAMBLING_NOT_UNDONE, /* they have none, and the LLRs are still scrambled */
    DIAGNOSIS_SCRAMBLING_ABSENT,     /* they have one, and the LLRs are not scrambled */
    /* The LLRs had already been descrambled, with a seed that was not the sender's. No job can undo
     * that, so `corrected` does not show it. */
    DIAGNOSIS_SCRAMBLING_UNDONE_WRONGLY,
};

struct diagnosis_scrambling {
    enum diagnosis_scrambling_fault fault;
    /* The sender's. After UNDONE_WRONGLY each is known only if the input gave the receiver's. */
    bool has_rnti, has_nid;
    uint16_t rnti, nid;
    /* OTHER_SEED and UNDONE_WRONGLY: the sender's XOR the receiver's, so 0 for one that is right.
     */
    uint16_t rnti_xor, nid_xor;
};

struct diagnosis {
    enum diagnosis_verdict verdict;
    struct diagnosis_round_report rounds[DIAGNOSIS_MAX_ROUNDS];

    unsigned blocks, blocks_passed; /* code blocks, with all rounds and the receiver's parameters */
    unsigned traced_block;          /* the first that failed, else 0 */
    unsigned core_checks;           /* of one block; noise leaves up to half unsatisfied */
    unsigned decoded_after; /* DECODES: the receiver needed this many of the input's rounds */
    bool passed_by_luck;    /* the CRC held as given, but the bits don't explain the LLRs */

    /* A round's mean, and what it must be for effort deep to lose 1% of blocks, given these rounds
     * and any corrections. That is infinite if they would not decode even without noise. */
    struct diagnosis_snr snr;
    double needed_db;
    double clipping_loss_db; /* what saturation adds to that; 0 if none, or unknown */
    /* Unless `explained`: a bit for each rv that decodes in one clean round like the first. */
    unsigned rvs_that_decode_alone;
    struct diagnosis_pattern pattern; /* not sought if the block decodes as given */

    uint64_t hypotheses; /* considered, each scrambling seed that was ranked included */
    uint32_t decodes;    /* of those, how many were put to the decoder */

    /* The rest is set only if a hypothesis, or the block as given, was accepted. */
    bool explained;
    /* Noise would be explained this well, by any payload under any hypothesis, with a probability
     * below 2^-evidence_bits. */
    double evidence_bits;
    unsigned changes; /* enum diagnosis_change */
    unsigned axes;    /* enum diagnosis_axes */
    struct diagnosis_scrambling scrambling;
    bool soft_in_left_out;
    /* Most significant bit first, without CRCs. NULL if some code block still fails. */
    uint8_t *payload;
    size_t payload_bytes;
};

/* Returns 0; or -EINVAL if no round has LLRs, a coding is invalid, or the rounds have different
 * codes. Threads may call it at once. After 0, call diagnosis_release(). */
int diagnose(const struct diagnosis_input *input, struct diagnosis *result);

/* Frees the payload. */
void diagnosis_release(struct diagnosis *result);

#endif
