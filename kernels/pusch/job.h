/* What a PUSCH job has beside the state of its decode. */
#ifndef KERNELS_PUSCH_JOB_H
#define KERNELS_PUSCH_JOB_H

#include "kernels/ldpc/task.h"
#include "kernels/pusch/cpu.h"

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

#endif
