/* What a PUSCH job has beside the state of its decode. */
#ifndef KERNELS_PUSCH_JOB_H
#define KERNELS_PUSCH_JOB_H

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/task.h"
#include "kernels/pusch/cpu.h"

enum {
    /* Rises with each release whose LLRs or measurements lie outside the last one's tolerance, or
     * replay would take that one's captures for faults. */
    PUSCH_FRONT_END_VERSION = 1,
    PUSCH_ARITHMETIC_VERSION = 1000 * PUSCH_FRONT_END_VERSION + LDPC_ARITHMETIC_VERSION,
};

/* Each is a pass, except that neighbours with one part each share theirs. */
enum pusch_stage {
    PUSCH_DEMODULATE,
    PUSCH_ESTIMATE,
    PUSCH_EQUALISE,
    PUSCH_SEPARATE,
    PUSCH_DECODE,
};

struct pusch_job {
    struct pusch_task task;
    enum pusch_stage stage;
    bool was_retried;
    /* In the room, if the job may be retried: the soft bits as the earlier rounds left them. */
    struct ldpc_soft *earlier;
};

/* What a valid job takes of job_services.rooms. */
size_t pusch_room_bytes(const struct phyd_job *request);

/* With the LLRs made, and the decode's status in the completion: adds the measurements. */
void pusch_report(const struct pusch_task *task, struct phyd_completion *completion);

#endif
