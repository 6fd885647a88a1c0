/* From an LDPC job to the tasks of its code blocks, and from their results to its completion.
 *
 * A job runs in passes, and a pass in parts. The first pass has a part for each block. A decode may
 * then have a deep pass, with a part for each block that failed. */
#ifndef KERNELS_LDPC_WORK_H
#define KERNELS_LDPC_WORK_H

#include <phyd/job.h>
#include <stdbool.h>

#include "kernels/ldpc/cpu.h"
#include "kernels/ldpc/task_run.h"
#include "proto/ldpc_layout.h"

/* The memory behind one kept block: its soft bits, then its decoded bits. */
enum {
    LDPC_PAGE_BYTES = 52 * 1024
};

struct ldpc_work {
    const struct phyd_job *job;
    uint8_t *arena;
    const uint8_t *input; /* in the arena, unless the caller changes it after init */
    struct ldpc_layout layout;
    /* One a block, set by the caller after init; or NULL. A job with no HARQ has no `kept`, and
     * needs `borrowed` for a deep pass, of which only the pages are used. */
    struct ldpc_kept_block *kept;
    const struct ldpc_kept_block *borrowed;
    uint8_t max_iterations;
    uint8_t block_flags; /* enum ldpc_block_flag: those that all of this pass's blocks share */
    bool wants_deep;
    uint64_t
        deep_blocks[(NR_MAX_BLOCKS + 63) / 64]; /* in the deep pass, a bit for each of its own */
    struct ldpc_result results[NR_MAX_BLOCKS];  /* by block */
};

/* `job` is an encode or decode that passed phyd_job_check(), and outlives the work. */
void ldpc_work_init(struct ldpc_work *work, const struct phyd_job *job, uint8_t *arena,
                    unsigned default_iterations);

static inline bool ldpc_work_decodes(const struct ldpc_work *work)
{
    return ldpc_is_decode(work->job);
}

bool ldpc_wants_deep(const struct phyd_job *job);

/* A part of the present pass: its task, and where whoever runs that must put the result. */
struct ldpc_encode_task ldpc_work_encode_task(const struct ldpc_work *work, unsigned part);
struct ldpc_decode_task ldpc_work_decode_task(const struct ldpc_work *work, unsigned part);
struct ldpc_result *ldpc_work_result(struct ldpc_work *work, unsigned part);

/* The longest run of tasks that starts at this part. */
struct ldpc_run ldpc_work_run_from(const struct ldpc_work *work, unsigned part);

/* Runs one part's task and stores its result. Different parts may run on different threads. */
void ldpc_work_run_part(struct ldpc_work *work, unsigned part, struct ldpc_cpu *cpu);

/* With a pass's results in: the size of the deep pass that is due, as the codeword bits that it
 * would work on. 0 if none is due, or the soft bits have no pages. */
uint32_t ldpc_work_deep_bits(const struct ldpc_work *work);

/* If that is not 0: makes the deep pass the present one, and returns its number of parts. */
unsigned ldpc_work_begin_deep(struct ldpc_work *work);

/* Undoes that, if none of the parts has been started. */
void ldpc_work_cancel_deep(struct ldpc_work *work);

/* Back to before the first pass. The caller restores the soft bits that earlier rounds left. */
void ldpc_work_rewind(struct ldpc_work *work);

/* With every result in: writes the shared output bytes and block_results, checks the transport
 * block's CRC, updates `kept`, and sets the completion's status, LDPC result and deep flags. A part
 * that was not run makes it a device fault. */
void ldpc_work_finish(struct ldpc_work *work, struct phyd_completion *completion);

#endif
