#include "kernels/pusch/stages.h"

/* The evidence that noise passes in fewer than 1 slot of 1000, at its best delay. The chance goes
 * as the delays that a window tells apart, times exp(-evidence^2 / 2); the factor is measured. */
static float threshold_for(const struct pusch_task *task, bool looks_far)
{
    float delays = (float)(task->window_prbs * NR_PRB_SUBCARRIERS) * (looks_far ? 0.5F : 0.25F);
    return sqrtf(2 * logf(700 * delays));
}

static void estimate(const struct pusch_task *task, struct pusch_guess guess,
                     struct pusch_memory *memory)
{
    float scale = pusch_read_pilots(task, memory->pilots);
    if (guess.expected)
        pusch_reinforce(task, guess.expected, memory->pilots);
    pusch_find_delay(task, memory->pilots, scale, guess.looks_far);
    float evidence = pusch_analyse(task, memory->pilots, scale);
    /* Only the DM-RS itself has a known chance of a false alarm. */
    if (!guess.expected) {
        task->estimate->evidence = evidence;
        task->estimate->heard = evidence > threshold_for(task, guess.looks_far);
    }
    pusch_whiten(task, memory->pilots, scale);
    pusch_smooth(task, guess.alias);
}

const struct pusch_path ISA_SYMBOL(pusch_path) = {estimate, pusch_equalise};
