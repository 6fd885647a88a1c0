/* The state of one diagnosis, which the files of this folder share. */
#ifndef CLIENT_CLI_DIAGNOSIS_INQUIRY_H
#define CLIENT_CLI_DIAGNOSIS_INQUIRY_H

#include <stdlib.h>

#include "client/cli/diagnosis/capacity.h"
#include "client/cli/diagnosis/diagnosis.h"
#include "client/cli/report.h"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cpu.h"
#include "kernels/ldpc/cpu/scrambling.h"
#include "kernels/ldpc/transport_crc.h"
#include "proto/ldpc_layout.h"

enum {
    /* Of one block in one round, no estimate takes more LLRs. Only repetition goes beyond it. */
    SAMPLE_LLRS = 1 << 15,
    BLOCK_BYTES = NR_MAX_BLOCK_BITS / 8,
    PAYLOAD_ROOM = (PHYD_MAX_TBS + TRANSPORT_CRC_BITS) / 8,
};

/* One way to read the input. A set of rounds has a bit for each. */
struct hypothesis {
    struct phyd_ldpc codings[DIAGNOSIS_MAX_ROUNDS];
    unsigned rounds;   /* those that are combined; never none */
    unsigned inverted; /* those that are negated */
    unsigned axes;     /* enum diagnosis_axes, for all rounds */
    bool with_soft_in;
    unsigned restoration; /* 0, or which way saturated LLRs are weighed */
    bool erases_outliers;
    uint32_t leftover_seed; /* the XOR of the sender's seed and one that was already undone */
    uint8_t iterations;
    bool deep;
};

/* A hypothesis that was accepted, and the code block that it was tested on. */
struct finding {
    struct hypothesis hypothesis;
    double evidence_bits;
    bool whole; /* every block passes, and `payload` is set */
    unsigned block;
    uint8_t bits[BLOCK_BYTES];
    int16_t signs[NR_MAX_BUFFER_BITS]; /* the codeword by slot of the full buffer; -1 for a 1 */
    uint8_t payload[PAYLOAD_ROOM];
    size_t payload_bytes;
};

/* An SNR that was estimated with no payload. It is set in full, however poor the evidence. */
struct blind_estimate {
    struct diagnosis_snr snr;
    double evidence_nats; /* the log of how much likelier that signal is than none */
    double clipping_loss_db;
};

struct inquiry {
    /* What trial_decode() leaves. */
    struct ldpc_soft soft;
    uint8_t bits[BLOCK_BYTES];
    unsigned soft_count;
    uint32_t transport_crc;

    const struct diagnosis_input *input;
    struct diagnosis *result;
    struct hypothesis given;                 /* of the rounds that are not missing or all zeros */
    int saturation[DIAGNOSIS_MAX_ROUNDS];    /* the magnitude at which a round piles up, or 0 */
    int outlier_limit[DIAGNOSIS_MAX_ROUNDS]; /* the least magnitude of its outliers, or 0 */
    int largest_magnitude;
    struct blind_estimate shapes[DIAGNOSIS_MAX_ROUNDS];
    unsigned screened_block; /* hypotheses are tried on this first: the loudest that fails */
    uint64_t work;           /* spent on decoding, in updates of a vector of edges */
    bool some_block_passes;  /* with the bits taken to be sent as given */
    bool has_suspect;        /* some other seed is likelier than noise, but short of proof */
    bool holds_in_parts;     /* the finding is as given, and only parts of the slot bear it out */

    struct finding *finding; /* if result->explained */
    struct finding *spare;
    struct finding findings[2];

    struct ldpc_cpu *cpu;
    struct capacity capacity;
    struct scrambling_jumps jumps;
    int16_t *llrs;     /* room for any round: what reading_llrs() returns */
    int16_t *selected; /* the same, for reading_selected() */
};

static inline unsigned first_round(unsigned rounds)
{
    return (unsigned)__builtin_ctz(rounds);
}

static inline unsigned last_round(unsigned rounds)
{
    return 31 - (unsigned)__builtin_clz(rounds);
}

static inline unsigned count_rounds(unsigned rounds)
{
    return (unsigned)__builtin_popcount(rounds);
}

static inline unsigned first_rounds(unsigned rounds, unsigned most)
{
    while (count_rounds(rounds) > most)
        rounds &= ~(1U << last_round(rounds));
    return rounds;
}

/* DIAGNOSIS_MAX_ROUNDS if the set has none from `round` on. */
static inline unsigned round_from(unsigned rounds, unsigned round)
{
    return first_round((rounds | 3U << DIAGNOSIS_MAX_ROUNDS) >> round << round);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `round` is declared
#define ROUNDS_FOREACH(round, rounds)                                                              \
    for (unsigned round = round_from(rounds, 0); (round) < DIAGNOSIS_MAX_ROUNDS;                   \
         (round) = round_from(rounds, (round) + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* The coding for what all of its rounds share. */
static inline const struct phyd_ldpc *coding_of(const struct hypothesis *hypothesis)
{
    return &hypothesis->codings[first_round(hypothesis->rounds)];
}

#endif
