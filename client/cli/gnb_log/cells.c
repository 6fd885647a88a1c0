#include "client/cli/gnb_log/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

enum {
    SEVERAL_IDS = -2
};

struct cell {
    const struct gnb_run *run; /* its latest */
    int64_t id;
};

/* OAI names the cell only in retransmissions, so a run that names just one has it throughout. */
static void spread_cell_ids(struct gnb_log *log)
{
    int64_t *ids = allocate(log->run_count, sizeof *ids);
    for (size_t run = 0; run < log->run_count; run++)
        ids[run] = GNB_ABSENT;
    for (size_t i = 0; i < log->attempt_count; i++) {
        int64_t *known = &ids[log->attempts[i].run], id = log->attempts[i].cell_id;
        if (id != GNB_ABSENT)
            *known = *known == GNB_ABSENT || *known == id ? id : SEVERAL_IDS;
    }
    for (size_t i = 0; i < log->attempt_count; i++)
        if (ids[log->attempts[i].run] != SEVERAL_IDS)
            log->attempts[i].cell_id = ids[log->attempts[i].run];
    free(ids);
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
    char *name;
    FILE *text = open_memstream(&name, &(size_t){0});
    if (!text)
        out_of_memory();
    fputs(run->source, text);
    if (run->pid)
        fprintf(text, "[%u]", run->pid);
    if (run->client && !*run->source)
        fputs(run->client, text);
    if (attempt->cell_id != GNB_ABSENT)
        fprintf(text, "%s%s %" PRId64, ftell(text) > 0 ? ", " : "",
                attempt->stack == GNB_OCUDU ? "PCI" : "Cell ID", attempt->cell_id);
    if (fclose(text) != 0)
        out_of_memory();
    return name;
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
