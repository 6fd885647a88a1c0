#include "kernels/pusch/retry.h"

#include <string.h>

#include "kernels/ldpc/job.h"
#include "kernels/pusch/uci.h"

enum {
    /* The whole turns between two DM-RS positions that a retry allows for, either way. */
    MOST_ALIAS = 2,
};

void pusch_separate(const struct pusch_task *task)
{
    uci_separate(task->pusch, &task->layout, task->mixed, task->llrs, task->uci);
}

void pusch_make_llrs(const struct pusch_task *task, struct cpu_workspace *workspace)
{
    pusch_cpu_equalise(workspace->pusch, task, (struct row_range){0, pusch_all_windows(task)});
    if (pusch_has_uci(task->pusch))
        pusch_separate(task);
}

static void copy_soft(struct ldpc_soft *to, const struct ldpc_soft *from, unsigned count)
{
    memcpy(to->bits, from->bits, count * sizeof *to->bits);
    to->halvings = from->halvings;
}

void pusch_save_earlier(struct job *job)
{
    struct ldpc_work *work = &job->ldpc.work;
    if (job->pusch.earlier)
        copy_soft(job->pusch.earlier, (struct ldpc_soft *)work->kept->page, work->kept->soft_count);
}

static bool decode_again(struct job *job, struct cpu_workspace *workspace)
{
    struct ldpc_work *work = &job->ldpc.work;
    pusch_make_llrs(&job->pusch.task, workspace);
    if (job->pusch.earlier)
        copy_soft((struct ldpc_soft *)work->kept->page, job->pusch.earlier, work->kept->soft_count);
    ldpc_work_rewind(work);
    ldpc_work_run_part(work, 0, workspace->ldpc);
    if (ldpc_work_deep_bits(work) && ldpc_work_begin_deep(work))
        ldpc_work_run_part(work, 0, workspace->ldpc);
    return work->results[0].outcome == LDPC_PASSED;
}

void pusch_retry(struct job *job, struct cpu_workspace *workspace)
{
    const struct pusch_task *task = &job->pusch.task;
    const struct pusch_estimate *estimate = task->estimate;
    struct pusch_guess best = {0};
    float near_delay = estimate->delay;
    bool heard_near = estimate->heard, is_spoilt = false;

    pusch_cpu_estimate(workspace->pusch, task, (struct pusch_guess){.looks_far = true});
    best.looks_far =
        estimate->heard &&
        fabsf(estimate->delay - near_delay) * (float)task->window_prbs * NR_PRB_SUBCARRIERS > 1;
    job->pusch.was_retried = true;
    if (best.looks_far && decode_again(job, workspace))
        return;
    for (int n = 2; (heard_near || best.looks_far) && estimate->has_turn && n < 2 * MOST_ALIAS + 2;
         n++) {
        pusch_cpu_estimate(workspace->pusch, task,
                           (struct pusch_guess){best.looks_far, n % 2 ? -n / 2 : n / 2});
        if (decode_again(job, workspace))
            return;
        is_spoilt = true;
    }
    /* The next round is to be combined with the likeliest LLRs. */
    pusch_cpu_estimate(workspace->pusch, task, best);
    if (is_spoilt)
        decode_again(job, workspace);
    else
        pusch_make_llrs(task, workspace);
    job->pusch.was_retried = best.looks_far;
}
