#include "client/cli/gnb_log/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/file.h"
#include "client/cli/report.h"

struct cell {
    const struct gnb_run *run; /* its latest */
    int64_t id;
};

/* OAI names the cell only in retransmissions. So a run that names just one has it throughout. One
 * that names several can be split only if all its attempts do: those that passed at once don't. */
static void spread_cell_ids(struct gnb_log *log)
{
    struct {
        int64_t id;
        bool has_id, has_several, has_nameless;
    } *runs = allocate(log->run_count, sizeof *runs);
    for (struct gnb_attempt *at = log->attempts; at < log->attempts + log->attempt_count; at++) {
        runs[at->run].has_nameless |= at->cell_id == GNB_ABSENT && at->stack == GNB_OAI;
        if (at->cell_id == GNB_ABSENT)
            continue;
        runs[at->run].has_several |= runs[at->run].has_id && runs[at->run].id != at->cell_id;
        runs[at->run].has_id = true;
        runs[at->run].id = at->cell_id;
    }
    for (struct gnb_attempt *at = log->attempts; at < log->attempts + log->attempt_count; at++) {
        if (runs[at->run].has_id && !runs[at->run].has_several)
            at->cell_id = runs[at->run].id;
        else if (runs[at->run].has_nameless)
            at->cell_id = GNB_ABSENT;
    }
    free(runs);
}

static bool belongs_to(const struct cell *cell, const struct gnb_run *run, int64_t id)
{
    const struct gnb_run *former = cell->run;
    if (former == run)
        return cell->id == id;
    return former->last_line <= run->first_line && strcmp(former->source, run->source) == 0 &&
           (!former->client || !run->client || strcmp(former->client, run->client) == 0) &&
           (cell->id == id || cell->id == GNB_ABSENT || id == GNB_ABSENT);
}

static char *name_of(const struct gnb_run *run, const struct gnb_attempt *attempt)
{
    struct memory_file name;
    FILE *text = memory_file_open(&name);
    fputs(run->source, text);
    if (run->pid)
        fprintf(text, "[%u]", run->pid);
    if (run->client && !*run->source)
        fputs(run->client, text);
    if (attempt->cell_id != GNB_ABSENT)
        fprintf(text, "%s%s %" PRId64, ftell(text) > 0 ? ", " : "",
                attempt->stack == GNB_OCUDU ? "PCI" : "Cell ID", attempt->cell_id);
    return memory_file_close(&name);
}

void gnb_log_find_cells(struct gnb_log *log)
{
    spread_cell_ids(log);
    struct cell *cells = allocate(log->attempt_count, sizeof *cells);
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct gnb_attempt *attempt = &log->attempts[i];
        const struct gnb_run *run = &log->runs[attempt->run];
        size_t place = log->cell_count;
        for (size_t other = 0; other < log->cell_count; other++)
            if (belongs_to(&cells[other], run, attempt->cell_id) &&
                (place == log->cell_count || cells[other].run == run))
                place = other;
        if (place == log->cell_count) {
            log->cells = grow_array(log->cells, log->cell_count, sizeof *log->cells);
            log->cells[log->cell_count++] = name_of(run, attempt);
        }
        cells[place] = (struct cell){run, attempt->cell_id};
        attempt->cell = place;
    }
    free(cells);
}
