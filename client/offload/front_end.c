#include "client/offload/front_end.h"

#include "proto/cache_line.h"

enum outcome front_end_run(struct offload *offload, enum phyd_kind kind, const struct cell *cell,
                           unsigned slot, const struct cell_samples *samples,
                           const struct cell_grid *grid)
{
    bool receives = kind == PHYD_OFDM_DEMODULATE;
    struct phyd_job job = cell_ofdm_job(cell, kind, slot, samples->count);
    struct phyd_sizes sizes;
    if (phyd_job_sizes(&job, &sizes) ||
        whole_lines(sizes.input_bytes) + sizes.output_bytes > PORT_BYTES)
        return OUTCOME_UNSUPPORTED;
    struct port *port = exchange_begin(offload, sizes.input_bytes);
    if (!port)
        return OUTCOME_AWAY;
    job.input = port_take(port, sizes.input_bytes);
    job.output = port_take(port, sizes.output_bytes);
    port->jobs[port->job_count++] = job;

    struct cell_run run = cell_slot(cell, samples, slot);
    copy_function *copy = port_copier(port, sizes.input_bytes);
    if (receives) {
        run.first -= cell->window_advance;
        cell_read_samples(cell, samples, run, port->arena + job.input.offset, run.count, copy);
    } else {
        cell_read_grid(cell, grid, cell->prbs, port->arena + job.input.offset, copy);
    }

    struct phyd_completion completion;
    exchange_run(offload, port, &completion);
    bool is_done = completion.status == PHYD_OK;
    if (is_done && receives)
        cell_write_grid(cell, grid, port->arena + job.output.offset);
    else if (is_done)
        cell_write_samples(samples, run, port->arena + job.output.offset);
    exchange_end(offload, port);
    return is_done ? OUTCOME_DONE : OUTCOME_AWAY;
}
