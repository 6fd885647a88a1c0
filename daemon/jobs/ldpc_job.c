#include "daemon/jobs/ldpc_job.h"

#include "daemon/jobs/harq_store.h"
#include "proto/clock.h"

static bool names_harq_id(const struct phyd_job *request)
{
    return request->kind == PHYD_HARQ_RELEASE || request->ldpc.flags & PHYD_LDPC_HARQ;
}

static struct harq_key key_of(const struct job *job)
{
    return (struct harq_key){.client = job->client, .id = job->request.ldpc.harq_id};
}

static bool is_urgent(const struct job *job)
{
    return job->request.job_class == PHYD_CLASS_URGENT;
}

struct job_place ldpc_job_place(const struct phyd_job *request)
{
    struct job_place place = {.key = request->ldpc.harq_id,
                              .generation = request->ldpc.harq_generation};
    if (request->kind == PHYD_HARQ_RELEASE)
        place.step = JOB_RELEASES;
    else if (request->ldpc.flags & PHYD_LDPC_HARQ)
        place.step = request->ldpc.flags & PHYD_LDPC_NEW_DATA ? JOB_STARTS : JOB_CONTINUES;
    return place;
}

/* Returns false if there is no room for the job's soft bits. */
static bool take_harq_entry(struct job *job, struct harq_store *store)
{
    const struct phyd_ldpc *request = &job->request.ldpc;
    struct ldpc_job *ldpc = &job->ldpc;
    struct harq_subject subject = {.generation = request->harq_generation,
                                   .tbs = request->tbs,
                                   .blocks = ldpc->work.layout.blocks,
                                   .code = ldpc->work.layout.code};
    bool retransmission = !(request->flags & PHYD_LDPC_NEW_DATA);

    if (retransmission)
        ldpc->harq = harq_store_resume(store, key_of(job), &subject);
    if (!ldpc->harq) {
        ldpc->harq = harq_store_start(store, key_of(job), &subject, is_urgent(job));
        if (!ldpc->harq)
            return false;
        if (retransmission)
            job->completion.flags |= PHYD_DONE_HARQ_LOST;
    }
    ldpc->work.kept = harq_entry_blocks(ldpc->harq);
    job->place.history = harq_entry_serial(ldpc->harq);
    job->place.number = harq_entry_resumptions(ldpc->harq);
    return true;
}

/* The deep pass then needs nothing of the arena's input. With no pages it is skipped. */
static void borrow_pages(struct job *job, struct harq_store *store)
{
    struct ldpc_job *ldpc = &job->ldpc;
    ldpc->harq = harq_store_borrow(store, job->client, job->parts, is_urgent(job));
    if (ldpc->harq)
        ldpc->work.borrowed = harq_entry_blocks(ldpc->harq);
}

/* As a wrong table of starts would: the coded bits are taken to be those of another rv. */
static void inject_fault(struct job *job)
{
    const unsigned versions = 4;
    struct ldpc_layout *layout = &job->ldpc.work.layout;
    layout->selection = nr_select(&layout->code, (job->request.ldpc.rv + 1) % versions);
}

void ldpc_job_begin(struct job *job, struct job_services *services)
{
    ldpc_work_init(&job->ldpc.work, &job->request, job->arena, services->default_iterations);
    if (job->has_injected_fault)
        inject_fault(job);
    job->ldpc.harq = NULL;
    job->ldpc.deep_bits = 0;
    job->parts = job->ldpc.work.layout.blocks;
    if (!names_harq_id(&job->request)) {
        if (job->ldpc.work.wants_deep && services->deep_limit_bits)
            borrow_pages(job, services->harq);
    } else if (!take_harq_entry(job, services->harq)) {
        job->completion.status = PHYD_OUT_OF_RESOURCES;
        job->parts = 0;
    }
}

void ldpc_job_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    ldpc_work_run_part(&job->ldpc.work, part, workspace->ldpc);
}

static bool has_room_for_deep(const struct job_services *services, unsigned job_class,
                              uint32_t bits)
{
    if (services->deep_bits[job_class] == 0)
        return services->deep_limit_bits > 0;
    return (uint64_t)services->deep_bits[job_class] + bits <= services->deep_limit_bits;
}

static void finish(struct job *job, struct job_services *services)
{
    struct ldpc_job *ldpc = &job->ldpc;
    services->deep_bits[job->served_class] -= ldpc->deep_bits;
    ldpc_work_finish(&ldpc->work, &job->completion);
    if (!ldpc->harq)
        return;

    unsigned status = job->completion.status;
    if (ldpc->work.kept && (status == PHYD_CRC_FAILED || status == PHYD_NO_SIGNAL))
        harq_store_save(services->harq, ldpc->harq, clock_now_ns());
    else
        harq_store_drop(services->harq, ldpc->harq);
}

bool ldpc_job_end(struct job *job, struct job_services *services)
{
    struct ldpc_job *ldpc = &job->ldpc;
    uint32_t deep_bits = ldpc_work_deep_bits(&ldpc->work);
    if (deep_bits == 0 || !has_room_for_deep(services, job->served_class, deep_bits)) {
        finish(job, services);
        return false;
    }
    ldpc->deep_bits = deep_bits;
    services->deep_bits[job->served_class] += deep_bits;
    job->parts = ldpc_work_begin_deep(&ldpc->work);
    job->second_pass = true;
    return true;
}

void ldpc_job_skip_deep(struct job *job, struct job_services *services)
{
    ldpc_work_cancel_deep(&job->ldpc.work);
    finish(job, services);
}

void ldpc_job_abandon(struct job *job, struct job_services *services)
{
    if (job->parts && job->ldpc.harq)
        harq_store_drop(services->harq, job->ldpc.harq);
    else if (names_harq_id(&job->request))
        harq_store_forget(services->harq, key_of(job));
}

void harq_release_begin(struct job *job, struct job_services *services)
{
    harq_store_forget(services->harq, key_of(job));
    job->completion.status = PHYD_OK;
    job->parts = 0;
}
