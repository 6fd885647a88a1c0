/* Runs a captured chain on the CPU as the daemon should have run it, and compares the results. */
#ifndef KERNELS_LDPC_RERUN_H
#define KERNELS_LDPC_RERUN_H

#include "kernels/ldpc/cpu.h"
#include "proto/capture/capture.h"

enum ldpc_comparison {
    LDPC_RERUN_AGREES,
    LDPC_RERUN_DIFFERS,
    /* The others can't be compared. The CPU still runs every round that has its input. */
    LDPC_RERUN_NO_INPUT,
    /* It expired, was cancelled, found no room or met a device fault. The CPU's result is what it
     * would have given; as in the daemon, the soft bits are then dropped. */
    LDPC_RERUN_NO_RESULT,
    /* It was combined with a round that the capture lacks. The CPU combines those that it has. */
    LDPC_RERUN_ROUND_MISSING,
    LDPC_RERUN_OTHER_ARITHMETIC,
};

enum ldpc_difference {
    LDPC_DIFFERS_STATUS = 1 << 0,
    LDPC_DIFFERS_ITERATIONS = 1 << 1, /* or whether a deep pass was due */
    LDPC_DIFFERS_BLOCKS = 1 << 2,     /* how many passed, or block_results */
    LDPC_DIFFERS_OUTPUT = 1 << 3,
    LDPC_DIFFERS_SOFT_BITS = 1 << 4, /* soft_count, or soft_out */
    LDPC_DIFFERENCE_KINDS = 5,
};

struct ldpc_differences {
    unsigned what;        /* enum ldpc_difference */
    uint32_t output_bits; /* how many differ */
    uint32_t soft_bits;
};

struct ldpc_rerun_round {
    enum ldpc_comparison comparison;
    struct ldpc_differences differences; /* none unless it is LDPC_RERUN_DIFFERS */
    /* The captured round with the CPU's status, flags, result and written sections, which lie in
     * the scratch memory. With no input, its status is 0 and it has no sections. */
    struct capture_round cpu;
};

/* Whether the capture holds decodes by another version of the arithmetic, whose results may rightly
 * differ from ours. Encodes are the standard's in every version. */
bool ldpc_has_other_arithmetic(const struct capture *capture);

/* For a capture of LDPC encodes or decodes, as capture_parse() gives it. */
size_t ldpc_rerun_scratch_bytes(const struct capture *capture);

/* Fills a result for each round. `scratch` may be at any address. Nothing is allocated. */
void ldpc_rerun(struct ldpc_cpu *cpu, const struct capture *capture, void *scratch,
                struct ldpc_rerun_round results[]);

/* The same for the last round alone, and faster: an earlier one in which no block passed is only
 * combined. */
struct ldpc_rerun_round ldpc_rerun_last(struct ldpc_cpu *cpu, const struct capture *capture,
                                        void *scratch);

/* Between two results of one job. Sections that either lacks are left out. */
struct ldpc_differences ldpc_compare_rounds(const struct capture_round *a,
                                            const struct capture_round *b);

/* Of one bit: "status", "iterations", "block results", "output bits" or "soft bits". */
const char *ldpc_difference_name(enum ldpc_difference difference);

#endif
