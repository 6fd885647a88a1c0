#include "kernels/pusch/stages.h"

/* Normal deviates that noise passes once in 1000 slots, with the best of each search's delays. */
#define NEAR_DEVIATES 3.9F
#define FAR_DEVIATES 4.25F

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
        task->estimate->heard = evidence > (guess.looks_far ? FAR_DEVIATES : NEAR_DEVIATES);
    }
    pusch_whiten(task, memory->pilots, scale);
    pusch_smooth(task, guess.alias);
}

const struct pusch_path ISA_SYMBOL(pusch_path) = {estimate, pusch_equalise};
