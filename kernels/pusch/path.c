#include "kernels/pusch/pilots.h"
#include "kernels/pusch/stages.h"

static void estimate(const struct pusch_task *task, struct pusch_guess guess,
                     struct pusch_memory *memory)
{
    float scale = pusch_read_pilots(task, memory->pilots);
    if (guess.expected)
        pusch_reinforce(task, guess.expected, memory->pilots);
    pusch_find_delay(task, memory->pilots, scale, guess.looks_far);
    float evidence = pusch_analyse(task, memory->pilots, scale);
    pusch_whiten(task, memory->pilots, scale);
    /* Only the DM-RS itself has a known chance of a false alarm. */
    if (!guess.expected) {
        task->estimate->evidence = evidence = deviates_of(task, evidence, task->estimate->kinship);
        task->estimate->heard = evidence > threshold_for(task, guess.looks_far);
    }
    pusch_smooth(task, guess.alias);
}

const struct pusch_path ISA_SYMBOL(pusch_path) = {estimate, pusch_equalise};
