/* Further attempts at a single code block whose deep pass failed, with other estimates. */
#ifndef KERNELS_PUSCH_RETRY_H
#define KERNELS_PUSCH_RETRY_H

#include "kernels/job/kind.h"

void pusch_separate(const struct pusch_task *task);

/* All that follows the estimate, up to the decoder. */
void pusch_make_llrs(const struct pusch_task *task, struct cpu_workspace *workspace);

/* Before the first decode: notes the soft bits that a retry starts from. */
void pusch_save_earlier(struct job *job);

/* Each attempt decodes as if it were the first, so the job ends exactly as a decode of its last
 * LLRs would. */
void pusch_retry(struct job *job, struct cpu_workspace *workspace);

#endif
