#include "kernels/pusch/retry.h"

#include <string.h>

#include "kernels/ldpc/job.h"
#include "kernels/pusch/uci.h"

enum {
    /* The whole turns between two DM-RS positions that a retry allows for, either way. */
    MOST_ALIAS = 2,
    /* Estimates from the decoder's soft output. Each gains about half as much as the last. */
    REFINEMENTS = 4,
};

/* With less evidence of the DM-RS than this, no better estimate would help. */
#define LEAST_EVIDENCE 2.2F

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
    if (job->pusch->earlier)
        copy_soft(job->pusch->earlier, (struct ldpc_soft *)work->kept->page,
                  work->kept->soft_count);
}

struct retry {
    struct job *job;
    struct cpu_workspace *workspace;
    struct pusch_guess best;
    bool is_spoilt; /* the last decode was not of the best guess's DM-RS */
};

static void estimate_with(const struct retry *self, struct pusch_guess guess)
{
    pusch_cpu_estimate(self->workspace->pusch, &self->job->pusch->task, guess);
}

/* With the last estimate. Without the deep pass, a failure is not the job's result. */
static bool decodes(struct retry *self, bool goes_deep)
{
    struct pusch_job *pusch = self->job->pusch;
    struct ldpc_work *work = &self->job->ldpc.work;
    pusch_make_llrs(&pusch->task, self->workspace);
    if (pusch->earlier)
        copy_soft((struct ldpc_soft *)work->kept->page, pusch->earlier, work->kept->soft_count);
    ldpc_work_rewind(work);
    ldpc_work_run_part(work, 0, self->workspace->ldpc);
    if (goes_deep && ldpc_work_deep_bits(work) && ldpc_work_begin_deep(work))
        ldpc_work_run_part(work, 0, self->workspace->ldpc);
    self->is_spoilt = true;
    return work->results[0].outcome == LDPC_PASSED;
}

/* From the decode that has just failed. */
static void expect(struct retry *self)
{
    const struct pusch_task *task = &self->job->pusch->task;
    const struct ldpc_work *work = &self->job->ldpc.work;
    self->best.expected = NULL;
    if (pusch_can_expect(task) && work->block_flags & LDPC_DEEP &&
        task->estimate->evidence > LEAST_EVIDENCE) {
        struct ldpc_block block = ldpc_work_decode_task(work, 0).block;
        self->best.expected =
            pusch_cpu_expect(self->workspace->pusch, task, &block, self->workspace->ldpc);
    }
}

static bool decodes_at_far_delay(struct retry *self)
{
    const struct pusch_task *task = &self->job->pusch->task;
    struct pusch_estimate near = *task->estimate;
    estimate_with(self, (struct pusch_guess){.looks_far = true});
    float turns =
        fabsf(task->estimate->delay - near.delay) * (float)task->window_prbs * NR_PRB_SUBCARRIERS;
    self->best.looks_far = task->estimate->heard && turns > 1;
    if (self->best.looks_far)
        return decodes(self, true);
    *task->estimate = near; /* for its measurements: only a new estimate may be equalised */
    return false;
}

static bool decodes_at_alias(struct retry *self)
{
    for (int n = 2; n < 2 * MOST_ALIAS + 2; n++) {
        estimate_with(self,
                      (struct pusch_guess){self->best.looks_far, .alias = n % 2 ? -n / 2 : n / 2});
        if (decodes(self, false))
            return true;
    }
    return false;
}

static bool decodes_with_soft_symbols(struct retry *self)
{
    for (unsigned round = 0; round < REFINEMENTS && self->best.expected; round++) {
        estimate_with(self, self->best);
        if (decodes(self, true))
            return true;
        expect(self);
    }
    self->best.expected = NULL;
    return false;
}

/* A failed attempt may have fitted its estimate to wrong guesses. So the job ends on the DM-RS
 * alone, and with a deep pass, or it would be given another. */
void pusch_retry(struct job *job, struct cpu_workspace *workspace)
{
    const struct pusch_estimate *estimate = job->pusch->task.estimate;
    struct retry self = {job, workspace, .is_spoilt = false};
    job->pusch->was_retried = true;
    if (decodes_at_far_delay(&self))
        return;
    self.is_spoilt = false;
    expect(&self);
    if ((estimate->heard && estimate->has_turn && decodes_at_alias(&self)) ||
        decodes_with_soft_symbols(&self))
        return;
    job->pusch->was_retried = self.best.looks_far;
    if (self.is_spoilt) {
        estimate_with(&self, self.best);
        decodes(&self, true);
    }
}
