/* Runs a capture of any kind on the CPU as the daemon should have run it, and compares the results.
 */
#ifndef KERNELS_JOB_RERUN_H
#define KERNELS_JOB_RERUN_H

#include "kernels/job/run.h"
#include "kernels/ldpc/compare.h"
#include "kernels/pusch/compare.h"
#include "kernels/signal/compare.h"

enum rerun_comparison {
    RERUN_AGREES,
    RERUN_DIFFERS,
    /* The others can't be compared. The CPU still runs every round that has its input. */
    RERUN_NO_INPUT,
    /* It expired, was cancelled, found no room or met a device fault. The CPU's result is what it
     * would have given; as in the daemon, the soft bits are then dropped. */
    RERUN_NO_RESULT,
    /* It was combined with a round that the capture lacks. The CPU combines those that it has. */
    RERUN_ROUND_MISSING,
    RERUN_OTHER_ARITHMETIC,
};

struct rerun_round {
    enum rerun_comparison comparison;
    bool proves_nothing; /* it agrees only since no part of it could be compared */
    /* What the job's family found. */
    struct ldpc_differences differences; /* none unless it is RERUN_DIFFERS */
    struct signal_comparison signal;
    struct pusch_comparison pusch;
    /* The captured round with the CPU's status, flags, result and written sections, which lie in
     * the scratch memory. A signal job's output is in floats. With no input, the status is 0. Of a
     * PUSCH job it is the decode: of the recorded LLRs, or if there are none, of the CPU's. */
    struct capture_round cpu;
};

/* Whether another version of the arithmetic ran it, whose results may rightly differ from ours. */
bool job_has_other_arithmetic(const struct capture *capture);

/* For a capture as capture_parse() gives it. */
size_t job_rerun_scratch_bytes(const struct capture *capture);

/* Fills a result for each round. `scratch` may be at any address. Nothing is allocated. */
void job_rerun(const struct cpu_workspace *cpu, const struct capture *capture, void *scratch,
               struct rerun_round results[]);

/* The same for the last round alone, and faster: an earlier one in which no block passed is only
 * combined. */
struct rerun_round job_rerun_last(const struct cpu_workspace *cpu, const struct capture *capture,
                                  void *scratch);

/* job_rerun() with memory of its own. Returns the scratch, for the caller to free; NULL when memory
 * is short. */
void *job_rerun_alone(const struct capture *capture, struct rerun_round results[]);

#endif
