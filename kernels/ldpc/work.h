/* From an LDPC job to the tasks of its code blocks, and from their results to its completion. */
#ifndef KERNELS_LDPC_WORK_H
#define KERNELS_LDPC_WORK_H

#include <phyd/job.h>
#include <stdbool.h>

#include "kernels/ldpc/cpu.h"
#include "kernels/ldpc/task.h"
#include "proto/ldpc_layout.h"

/* The memory behind one kept block: its soft bits, then its decoded bits. */
enum {
    LDPC_PAGE_BYTES = 52 * 1024
};

/* What one code block carries from a HARQ round to the next. Zero all but `page` for new data. */
struct ldpc_kept_block {
    uint8_t *page; /* in the backend's memory, 64-byte aligned; never cleared, never read here */
    uint32_t transport_crc;
    uint16_t soft_count;
    bool passed;
};

struct ldpc_work {
    const struct phyd_job *job;
    uint8_t *arena;
    struct ldpc_layout layout;
    struct ldpc_kept_block *kept; /* one a block, set by the caller after init; or NULL */
    uint8_t max_iterations;
    uint8_t block_flags; /* enum ldpc_block_flag: those that all blocks share */
    struct ldpc_result results[NR_MAX_BLOCKS]; /* filled by whoever runs the tasks */
};

/* `job` is an encode or decode that passed phyd_job_check(), and outlives the work. */
void ldpc_work_init(struct ldpc_work *work, const struct phyd_job *job, uint8_t *arena,
                    unsigned default_iterations);

bool ldpc_work_decodes(const struct ldpc_work *work);
struct ldpc_encode_task ldpc_work_encode_task(const struct ldpc_work *work, unsigned block);
struct ldpc_decode_task ldpc_work_decode_task(const struct ldpc_work *work, unsigned block);

/* Runs one block's task and stores its result. Different blocks may run on different threads. */
void ldpc_work_run_block(struct ldpc_work *work, unsigned block, struct ldpc_cpu *cpu);

/* With every result in: writes the shared output bytes and block_results, checks the transport
 * block's CRC, updates `kept`, and sets the completion's status and LDPC result. A block that was
 * not run makes it a device fault. */
void ldpc_work_finish(struct ldpc_work *work, struct phyd_completion *completion);

/* A whole job on this thread, validation included, with no daemon and so no HARQ store. */
struct phyd_completion ldpc_run_job(struct ldpc_cpu *cpu, const struct phyd_job *job,
                                    uint8_t *arena, uint64_t arena_bytes);

#endif
