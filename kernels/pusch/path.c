#include "kernels/pusch/pilots.h"
#include "kernels/pusch/stages.h"
#include "kernels/signal/grid.h"
#include "proto/cache_line.h"

/* A narrow job's rows are short and far apart in a grid that another core wrote. Read in turn, each
 * would wait for memory. */
static void prefetch_rows(const struct pusch_task *task, const struct pusch_hop *hop)
{
    const struct grid_layout *grid = &task->grid;
    unsigned first = grid_bin(grid, hop->rb_start * NR_PRB_SUBCARRIERS);
    unsigned from = grid_offset(grid->format, first);
    unsigned end = grid_offset(grid->format, first + task->window_prbs * NR_PRB_SUBCARRIERS);
    for (size_t symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++) {
        for (size_t a = 0; a < grid->antennas; a++) {
            uintptr_t row =
                (uintptr_t)task->samples + a * grid->antenna_stride + symbol * grid->symbol_stride;
            for (uintptr_t line = (row + from) & -CACHE_LINE_BYTES; line < row + end;
                 line += CACHE_LINE_BYTES)
                __builtin_prefetch((const void *)line); /* NOLINT(performance-no-int-to-ptr) */
        }
    }
}

static void estimate(const struct pusch_task *task, struct pusch_guess guess,
                     struct pusch_memory *memory)
{
    for (unsigned hop = 0; task->windows == 1 && hop < task->layout.hops; hop++)
        prefetch_rows(task, &task->layout.hop[hop]);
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
