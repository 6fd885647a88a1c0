#include "client/cli/bler/decoder.h"

#include "client/cli/report.h"
#include "client/cli/session.h"
#include "proto/clock.h"

int bler_decoder_open(struct bler_decoder *decoder, struct phyd *connection, uint8_t *arena,
                      unsigned slots, unsigned blocks)
{
    *decoder = (struct bler_decoder){0};
    decoder->arena = arena;
    if (!job_runner_open(&decoder->runner, connection ? 0 : (size_t)slots * blocks, 0))
        out_of_memory();
    if (connection && phyd_queue_open(connection, slots, &decoder->queue) < 0)
        return no_daemon("%s (each thread needs a queue: see --threads)", phyd_error());
    return STATUS_OK;
}

void bler_decoder_close(struct bler_decoder *decoder)
{
    job_runner_close(&decoder->runner);
}

/* It sleeps rather than polls: the processors are needed for noise, or by the daemon. */
static void run_on_daemon(struct phyd_queue *queue, const struct phyd_job *jobs, unsigned count,
                          struct phyd_completion by_slot[BLER_MAX_SLOTS])
{
    for (unsigned i = 0; i < count; i++)
        by_slot[jobs[i].cookie] = (struct phyd_completion){.status = PHYD_DISCONNECTED};
    if (phyd_submit(queue, jobs, count) < 0)
        return;
    for (; count > 0; count--) {
        struct phyd_completion completion;
        if (phyd_wait(queue, &completion, 1, SESSION_PATIENCE_SECONDS * NS_PER_SECOND) < 1)
            return;
        by_slot[completion.cookie % BLER_MAX_SLOTS] = completion;
    }
}

void bler_decoder_run(struct bler_decoder *decoder, const struct phyd_job *jobs, unsigned count,
                      struct phyd_completion by_slot[BLER_MAX_SLOTS])
{
    if (decoder->queue)
        run_on_daemon(decoder->queue, jobs, count, by_slot);
    else
        for (unsigned i = 0; i < count; i++)
            by_slot[jobs[i].cookie] =
                job_run(&decoder->runner, &jobs[i], decoder->arena, UINT64_MAX);
}
