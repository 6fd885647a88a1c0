#include "client/offload/receiver.h"

#include <string.h>

#include "proto/cache_line.h"
#include "proto/job_spans.h"

/* Lists those that are valid and fit a port. */
static unsigned choose(const struct cell *cell, const struct cell_grid *grid,
                       struct reception *receptions, unsigned count, struct reception **chosen)
{
    uint64_t bytes = whole_lines(cell_grid_bytes(cell->prbs, grid->count));
    unsigned taken = 0;
    for (struct reception *each = receptions; each < receptions + count; each++) {
        struct phyd_sizes sizes;
        cell_describe_grid(cell, grid->count, &each->job.pusch);
        each->passed = false;
        each->outcome = OUTCOME_UNSUPPORTED;
        if (phyd_job_sizes(&each->job, &sizes) || bytes + sizes.output_bytes > PORT_BYTES)
            continue;
        bytes += whole_lines(sizes.output_bytes);
        each->outcome = OUTCOME_AWAY;
        chosen[taken++] = each;
    }
    return taken;
}

/* A job's grid starts at PRB 0, and may be captured, so all of it is copied. It can end where the
 * jobs do, but for a Msg3, whose fault may be that it lies elsewhere. */
static unsigned prbs_to_copy(struct reception *const *chosen, unsigned count)
{
    unsigned prbs = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct phyd_pusch *pusch = &chosen[i]->job.pusch;
        if (chosen[i]->job.job_class == PHYD_CLASS_URGENT ||
            pusch->flags & PHYD_PUSCH_FREQUENCY_HOPPING)
            return pusch->carrier_prbs;
        prbs = max_unsigned(prbs, pusch->rb_start + pusch->rb_count);
    }
    return prbs;
}

void receiver_run_pusch(struct offload *offload, const struct cell *cell,
                        const struct cell_grid *grid, struct reception *receptions, unsigned count)
{
    struct reception *chosen[MAX_REQUESTS];
    count = choose(cell, grid, receptions, count, chosen);
    unsigned prbs = prbs_to_copy(chosen, count);
    size_t grid_bytes = cell_grid_bytes(prbs, grid->count);
    struct port *port = count ? exchange_begin(offload, grid_bytes) : NULL;
    if (!port)
        return;

    struct phyd_span input = port_take(port, grid_bytes);
    cell_read_grid(cell, grid, prbs, port->arena + input.offset, port_copier(port, grid_bytes));
    for (unsigned i = 0; i < count; i++) {
        struct phyd_job *job = &port->jobs[port->job_count++];
        *job = chosen[i]->job;
        job->pusch.carrier_prbs = (uint16_t)prbs;
        job->input = input;
        job->output = port_take(port, job->pusch.tbs / 8);
    }

    struct phyd_completion completions[MAX_REQUESTS];
    exchange_run(offload, port, completions);
    for (unsigned i = 0; i < count; i++) {
        if (!job_has_result(&completions[i]))
            continue;
        struct phyd_span output = port->jobs[i].output;
        chosen[i]->outcome = OUTCOME_DONE;
        chosen[i]->result = completions[i].pusch;
        chosen[i]->passed = completions[i].status == PHYD_OK;
        if (chosen[i]->passed)
            memcpy(chosen[i]->payload, port->arena + output.offset, output.bytes);
    }
    exchange_end(offload, port);
}

size_t occasion_sum_bytes(const struct occasion *occasion)
{
    return (size_t)nr_prach_formats[occasion->prach.format].length * CELL_SAMPLE_BYTES;
}

size_t occasion_input_bytes(const struct occasion *occasion)
{
    return occasion_sum_bytes(occasion) * nr_prach_formats[occasion->prach.format].symbols *
           occasion->prach.grid.antennas;
}

void occasion_write_input(const struct occasion *occasion, uint8_t *input)
{
    size_t bytes = occasion_sum_bytes(occasion), antennas = occasion->prach.grid.antennas;
    memset(input, 0, occasion_input_bytes(occasion));
    for (size_t antenna = 0; antenna < antennas; antenna++)
        memcpy(input + antenna * occasion_input_bytes(occasion) / antennas,
               (const uint8_t *)occasion->sums + antenna * bytes, bytes);
}

static struct detection detection_of(const struct phyd_completion *completion,
                                     const struct phyd_preamble *found)
{
    struct detection detection = {.result = completion->prach};
    for (unsigned i = 0; i < completion->prach.preambles; i++)
        if (i == 0 || found[i].power > detection.strongest.power)
            detection.strongest = found[i];
    return detection;
}

enum outcome receiver_run_prach(struct offload *offload, const struct occasion *occasions,
                                unsigned count, unsigned frame, unsigned slot,
                                struct detection *detections)
{
    struct port *port = exchange_begin(offload, 0);
    if (!port)
        return OUTCOME_AWAY;
    for (const struct occasion *occasion = occasions; occasion < occasions + count; occasion++) {
        struct phyd_job *job = &port->jobs[port->job_count++];
        *job = (struct phyd_job){.kind = PHYD_PRACH,
                                 .job_class = PHYD_CLASS_URGENT,
                                 .flags = PHYD_JOB_HAS_SLOT,
                                 .frame = (uint16_t)frame,
                                 .slot = (uint16_t)slot,
                                 .prach = occasion->prach};
        job->input = port_take(port, occasion_input_bytes(occasion));
        job->output = port_take(port, PHYD_PRACH_PREAMBLES * sizeof(struct phyd_preamble));
        occasion_write_input(occasion, port->arena + job->input.offset);
    }

    struct phyd_completion completions[MAX_OCCASIONS];
    exchange_run(offload, port, completions);
    unsigned done = 0;
    for (; done < count && completions[done].status == PHYD_OK; done++)
        detections[done] = detection_of(
            &completions[done], (const void *)(port->arena + port->jobs[done].output.offset));
    exchange_end(offload, port);
    return done == count ? OUTCOME_DONE : OUTCOME_AWAY;
}
