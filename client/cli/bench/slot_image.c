#include "client/cli/bench/slot_image.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/cases.h"
#include "client/cli/local.h"
#include "client/cli/report.h"
#include "client/cli/uplink/air.h"

enum {
    SECOND_RV = 2,
    MEAN_INT8_LLR = 32,
    MEAN_INT16_LLR = 1000,
};

/* Places the next of `jobs`. PUSCH jobs share the first one's grid. */
static void place(struct slot_image *image, struct phyd_job *jobs, unsigned index,
                  struct phyd_job job)
{
    if (job.kind == PHYD_PUSCH && index > 0)
        reserve_in_grid(&image->arena_bytes, &job, &jobs[0]);
    else
        reserve_job(&image->arena_bytes, &job);
    jobs[index] = job;
}

static struct phyd_job second_round(struct phyd_job job)
{
    if (job.kind == PHYD_PUSCH) {
        job.pusch.flags &= ~(uint32_t)PHYD_PUSCH_NEW_DATA;
        job.pusch.rv = SECOND_RV;
    } else {
        job.ldpc.flags &= ~(uint32_t)PHYD_LDPC_NEW_DATA;
        job.ldpc.rv = SECOND_RV;
    }
    return job;
}

static void lay_out(struct slot_image *image, const struct slot *slot)
{
    *image = (struct slot_image){.slot = slot};
    for (unsigned i = 0; i < slot->count; i++) {
        struct phyd_job job = slot->blocks[i].job;
        job.cookie = i;
        if (slot->blocks[i].reception == RECEPTION_REPEATED) {
            place(image, image->earlier, image->earlier_count++, job);
            job = second_round(job);
        }
        place(image, image->jobs, i, job);
    }
}

uint64_t slot_arena_bytes(const struct slot *slot)
{
    struct slot_image image;
    lay_out(&image, slot);
    return image.arena_bytes;
}

static void make_grids(struct slot_image *image, const struct slot *slot)
{
    struct air air;
    air_open(&air, ~slot->seed);
    unsigned i = 0;
    for (; i < slot->count && image->jobs[i].kind == PHYD_PUSCH; i++)
        image->expected[i] = air_send_random(&air, &image->jobs[i], slot->blocks[i].esn0_db);
    air_receive(&air, image->jobs, image->arena);
    for (const struct phyd_job *job = image->earlier; job < image->earlier + image->earlier_count;
         job++)
        air_send(&air, job, image->expected[job->cookie], slot->blocks[job->cookie].esn0_db);
    if (image->earlier_count)
        air_receive(&air, image->earlier, image->arena);
    if (i < slot->count) {
        image->expected[i] = allocate(1, 1);
        *image->expected[i] = air_send_preamble(&air, &image->jobs[i], slot->blocks[i].esn0_db);
        air_receive(&air, &image->jobs[i], image->arena);
    }
    air_close(&air);
}

static void make_inputs(struct slot_image *image, const struct slot *slot)
{
    struct awgn air = {.random = ~slot->seed};
    const struct phyd_job *earlier = image->earlier;
    for (unsigned i = 0; i < slot->count; i++) {
        const struct phyd_job *job = &image->jobs[i];
        air.esn0_db = slot->blocks[i].esn0_db;
        air.qm = job->ldpc.qm;
        if (job->kind == PHYD_LDPC_DECODE)
            awgn_set_magnitude(&air, job->ldpc.llr_format == PHYD_LLR_I8 ? MEAN_INT8_LLR
                                                                         : MEAN_INT16_LLR);
        image->expected[i] = local_fill_random(job, &air, image->arena);
        if (slot->blocks[i].reception == RECEPTION_REPEATED)
            local_transmit(earlier++, image->expected[i], &air, image->arena);
    }
}

void slot_image_make(struct slot_image *image, const struct slot *slot)
{
    lay_out(image, slot);
    image->arena = allocate(image->arena_bytes, 1);
    memset(image->arena, BENCH_POISON, image->arena_bytes);
    (image->jobs->kind == PHYD_PUSCH ? make_grids : make_inputs)(image, slot);
}

void slot_image_free(struct slot_image *image)
{
    for (unsigned i = 0; i < image->slot->count; i++)
        free(image->expected[i]);
    free(image->arena);
}

static int run_jobs(struct session *session, const struct phyd_job *jobs, unsigned count,
                    struct phyd_completion *completions)
{
    int status =
        count ? session_explain(session_run_all(session, jobs, count, completions)) : STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < count; i++)
        status = require_result(&completions[i]);
    return status;
}

static bool is_right(const struct phyd_job *job, const uint8_t *arena, const uint8_t *expected)
{
    if (job->kind == PHYD_PRACH)
        return air_find_preamble(arena + job->output.offset, *expected) != NULL;
    return memcmp(arena + job->output.offset, expected, job->output.bytes) == 0;
}

int slot_image_run(const struct slot_image *image, struct session *session,
                   struct slot_outcome *outcome)
{
    unsigned count = image->slot->count;
    struct phyd_completion completions[SLOT_MAX_JOBS];
    memcpy(session->arena, image->arena, image->arena_bytes);
    int status = run_jobs(session, image->earlier, image->earlier_count, completions);
    uint64_t start_ns = phyd_now_ns();
    if (status == STATUS_OK)
        status = run_jobs(session, image->jobs, count, completions);
    *outcome = (struct slot_outcome){.latency_ns = phyd_now_ns() - start_ns};
    for (unsigned i = 0; status == STATUS_OK && i < count; i++) {
        uint64_t block = completions[i].cookie;
        if (block >= count)
            return check_failed("the daemon completed a job that was not in flight");
        if (session->connection)
            outcome->routed += completions[i].backend != phyd_daemon_backend(session->connection);
        if (completions[i].status != PHYD_OK)
            outcome->crc_failures++;
        else if (!is_right(&image->jobs[block], session->arena, image->expected[block]))
            outcome->wrong_outputs++;
    }
    return status;
}

int slot_image_release(const struct slot_image *image, struct session *session)
{
    struct phyd_job releases[SLOT_MAX_UES];
    struct phyd_completion completions[SLOT_MAX_UES];
    unsigned count = 0;
    for (const struct phyd_job *job = image->jobs; job < image->jobs + image->slot->count; job++)
        if (slot_block_decodes(&image->slot->blocks[job->cookie]))
            releases[count++] = (struct phyd_job){
                .kind = PHYD_HARQ_RELEASE,
                .ldpc.harq_id = job->kind == PHYD_PUSCH ? job->pusch.harq_id : job->ldpc.harq_id};
    return run_jobs(session, releases, count, completions);
}
