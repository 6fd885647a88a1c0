#include "kernels/prach/brief.h"

#include <string.h>

#include "kernels/prach/report.h"
#include "proto/prach_check.h"

size_t prach_gang_device_bytes(const struct phyd_prach *prach)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    return sizeof(struct sample) * prach->grid.antennas * format->symbols * format->length +
           sizeof(struct prach_survey);
}

static void divide_search(struct prach_brief *brief)
{
    const struct prach_search *search = &brief->search;
    brief->roots = 0;
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++)
        if (index == 0 || search->preambles[index].root != search->preambles[index - 1].root)
            brief->first_preambles[brief->roots++] = (uint8_t)index;
    brief->first_preambles[brief->roots] = PHYD_PRACH_PREAMBLES;
    unsigned batch = search->length == NR_PRACH_LONG ? PRACH_LONG_BATCH : PRACH_SHORT_BATCH;
    brief->item_roots = (uint8_t)max_unsigned(
        divide_up(brief->roots, PRACH_MOST_ITEMS / search->tunings), batch / search->antennas);
    brief->tuning_items = (uint8_t)divide_up(brief->roots, brief->item_roots);
}

struct gang_task prach_gang_prepare(struct prach_gang *gang, const struct phyd_prach *prach,
                                    const uint8_t *input, uint8_t *device)
{
    struct prach_brief *brief = &gang->brief;
    const struct prach_search *search = &brief->search;
    prach_search_init(&brief->search, prach);
    for (unsigned removed = 0; removed < 2; removed++)
        brief->thresholds[removed] =
            prach_threshold(search, search->antennas, search->length - removed);
    divide_search(brief);

    unsigned rows = search->antennas * search->symbols;
    brief->input = input;
    prach_layout_of(prach, &brief->grid);
    brief->first_subcarrier = prach->first_subcarrier;
    brief->runs = (uint8_t)divide_up(
        rows, GANG_STAGING_BYTES / grid_staged_bytes(brief->grid.format, search->length));
    brief->run_rows = (uint8_t)divide_up(rows, brief->runs);

    brief->rows = (struct sample *)device;
    brief->survey = (struct prach_survey *)(brief->rows + (size_t)rows * search->length);
    brief->outcome = memset(&gang->outcome, 0, offsetof(struct prach_outcome, leads));
    memset(&gang->outcome.leads, 0, search->tunings * sizeof *gang->outcome.leads.by_tuning);
    /* One more worker measures the noise. */
    return (struct gang_task){.brief = brief,
                              .brief_bytes = sizeof *brief,
                              .most_workers = (uint16_t)(search->tunings * brief->tuning_items + 1),
                              .sort = GANG_PRACH};
}

struct phyd_prach_result prach_gang_result(const struct prach_gang *gang,
                                           const struct phyd_prach *prach,
                                           struct phyd_preamble *preambles)
{
    const struct prach_outcome *outcome = &gang->outcome;
    const struct prach_candidate *sender = &outcome->sender;
    struct prach_report report = {&gang->brief.search, prach->numerology, outcome->scale,
                                  outcome->noise, .preambles = preambles};
    prach_report_noise(&report);
    if (prach_passes(sender))
        prach_report_preamble(&report, sender->index, sender->peak.delay, sender->peak.energy,
                              sender->margin);
    return report.result;
}
