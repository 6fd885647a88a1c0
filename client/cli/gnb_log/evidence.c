#include "client/cli/gnb_log/evidence.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/file.h"
#include "client/cli/replay/inputs.h"
#include "client/cli/report.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static struct stat folder_of(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    struct stat folder = {0};
    (void)stat(dirname(copy), &folder);
    return folder;
}

static void add_job(struct log_evidence *evidence, struct log_job job, const struct stat *folder)
{
    unsigned kind = job.indexed.summary.kind;
    if (kind != PHYD_LDPC_DECODE && kind != PHYD_LDPC_DECODE_BLOCK && kind != PHYD_PUSCH)
        return;
    if (evidence->client && strcmp(evidence->client, job.indexed.client.name) != 0)
        return;
    evidence->jobs = grow_array(evidence->jobs, evidence->job_count, sizeof *evidence->jobs);
    job.device = folder->st_dev;
    job.inode = folder->st_ino;
    evidence->jobs[evidence->job_count++] = job;
}

/* Takes the index over. */
static void add_index(struct log_evidence *evidence, struct capture_index index,
                      const struct stat *folder)
{
    if (index.files == 0) {
        capture_index_free(&index);
        return;
    }

    for (size_t i = 0; i < index.job_count; i++)
        add_job(evidence, (struct log_job){index.jobs[i], .is_urgent = true}, folder);
    free(index.jobs);
    index.jobs = NULL;
    index.job_count = 0;
    evidence->indexes = grow_array(evidence->indexes, evidence->index_count, sizeof index);
    evidence->indexes[evidence->index_count++] = index;
}

static void add_index_of_folder(struct log_evidence *evidence, const char *path,
                                const struct stat *folder)
{
    char error[CAPTURE_ERROR_BYTES];
    struct capture_index index;
    if (!capture_index_read(path, &index, error)) {
        complain("%s", error);
        evidence->refused++;
        index.files = 0;
    }
    add_index(evidence, index, folder);
}

static int read_index_file(struct capture_index *index, const char *path)
{
    struct file file = {0};
    int status = file_read(path, CAPTURE_INDEX_MAX_FILE_BYTES, &file);
    if (status == STATUS_OK && !file.bytes)
        status = bad_input("%s is too large for an index", path);
    if (status == STATUS_OK && !capture_index_add(index, file.bytes, file.size))
        out_of_memory();
    free(file.bytes);
    return status;
}

/* One index has many files, which a shell names in their order. */
static void add_index_files(struct log_evidence *evidence, char *const *inputs, unsigned count)
{
    struct capture_index index = {0};
    struct stat folder = {0};
    for (unsigned i = 0; i < count; i++) {
        if (!replay_is_index(inputs[i]))
            continue;
        struct stat own = folder_of(inputs[i]);
        if (own.st_dev != folder.st_dev || own.st_ino != folder.st_ino) {
            add_index(evidence, index, &folder);
            index = (struct capture_index){0};
            folder = own;
        }
        evidence->refused += read_index_file(&index, inputs[i]) != STATUS_OK;
    }
    add_index(evidence, index, &folder);
}

static void add_fault(struct log_evidence *evidence, const struct capture *capture,
                      const char *path)
{
    struct log_fault fault = {.capture = path, .time = replay_last_round(capture)->accepted};
    memcpy(fault.client, capture->header.client, sizeof fault.client);
    bool is_fault = false;
    for (unsigned i = 0; i < capture->round_count; i++)
        is_fault |= capture->rounds[i].shadow == CAPTURE_SHADOW_DIFFERS ||
                    capture->rounds[i].completion.status == PHYD_DEVICE_FAULT;
    if (!is_fault || fault.time.wall_ns < evidence->since_ns ||
        (evidence->client && strcmp(evidence->client, fault.client) != 0))
        return;
    evidence->faults = grow_array(evidence->faults, evidence->fault_count, sizeof fault);
    evidence->faults[evidence->fault_count++] = fault;
}

static void add_rounds(struct log_evidence *evidence, const struct replay_case *item)
{
    const struct capture *capture = &item->capture;
    struct stat folder = folder_of(item->path);
    char *kept = new_text("%s", item->path);
    evidence->paths = grow_array(evidence->paths, evidence->path_count, sizeof kept);
    evidence->paths[evidence->path_count++] = kept;
    add_fault(evidence, capture, kept);

    struct capture_index_job job = {.client.connection = capture->header.connection};
    memcpy(job.client.boot_id, capture->header.boot_id, sizeof job.client.boot_id);
    memcpy(job.client.name, capture->header.client, sizeof job.client.name);
    for (unsigned i = 0; i < capture->round_count; i++) {
        job.accepted = capture->rounds[i].accepted;
        job.summary = capture_index_summarise(&capture->rounds[i], capture->header.chain);
        add_job(evidence,
                (struct log_job){job, .capture = kept, .client_pid = capture->header.client_pid,
                                 .is_urgent = capture->rounds[i].job.job_class == PHYD_CLASS_URGENT,
                                 .is_lost = replay_is_lost(item)},
                &folder);
    }
}

static void add_capture(struct log_evidence *evidence, const struct replay_input *input)
{
    char error[CAPTURE_ERROR_BYTES];
    struct replay_case *item = replay_case_of_capture(input->path, error);
    if (item) {
        add_rounds(evidence, item);
        replay_case_free(item);
        return;
    }
    /* The daemon's quota may have removed it since the folder was listed. */
    if (input->listed && access(input->path, F_OK) != 0 && errno == ENOENT)
        return;
    complain("%s %s", input->path, error);
    evidence->refused++;
}

static void add_input(struct log_evidence *evidence, const char *path)
{
    struct stat info;
    bool is_folder = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    if (is_folder)
        add_index_of_folder(evidence, path, &info);

    struct replay_inputs inputs = {0};
    replay_inputs_add(&inputs, path, &(struct replay_filter){0});
    for (unsigned i = 0; i < inputs.count; i++)
        if (!is_folder || inputs.items[i].kind == REPLAY_CAPTURE)
            add_capture(evidence, &inputs.items[i]);
    replay_inputs_free(&inputs);
}

static int compare_chains(const struct log_job *a, const struct log_job *b)
{
    int order = ORDER(a->device, b->device);
    if (!order)
        order = ORDER(a->inode, b->inode);
    if (!order)
        order = memcmp(a->indexed.client.boot_id, b->indexed.client.boot_id, CAPTURE_BOOT_ID_BYTES);
    return order ? order : ORDER(a->indexed.summary.chain, b->indexed.summary.chain);
}

static int compare_jobs(const void *left, const void *right)
{
    const struct log_job *a = left, *b = right;
    int order = compare_chains(a, b);
    return order ? order
                 : ORDER(a->indexed.accepted.monotonic_ns, b->indexed.accepted.monotonic_ns);
}

/* A job is in its capture and in the index. Jobs that came in one turn share a time. */
static bool is_same_job(const struct log_job *a, const struct log_job *b)
{
    const struct capture_index_summary *x = &a->indexed.summary, *y = &b->indexed.summary;
    return x->frame == y->frame && x->slot == y->slot && x->rv == y->rv &&
           a->indexed.accepted.monotonic_ns == b->indexed.accepted.monotonic_ns;
}

/* Takes the jobs from `start` on that are of one chain, and gives the end of them. */
static size_t add_chain(struct log_evidence *evidence, size_t start)
{
    struct log_job *jobs = &evidence->jobs[start];
    struct log_chain chain = {.jobs = jobs};
    size_t end = start;
    for (; end < evidence->job_count && compare_chains(jobs, &evidence->jobs[end]) == 0; end++) {
        const struct log_job *job = &evidence->jobs[end];
        if (job->capture) {
            chain.capture = job->capture;
            chain.client_pid = job->client_pid;
            chain.is_lost = job->is_lost;
        } else {
            chain.daemon_run = job->indexed.client.run;
        }
        bool is_new = true;
        for (size_t i = chain.job_count; is_new && i-- > 0 && !compare_jobs(&jobs[i], job);)
            is_new = !is_same_job(&jobs[i], job);
        if (is_new)
            jobs[chain.job_count++] = *job;
    }
    if (log_chain_last(&chain)->indexed.accepted.wall_ns >= evidence->since_ns) {
        evidence->chains = grow_array(evidence->chains, evidence->chain_count, sizeof chain);
        evidence->chains[evidence->chain_count++] = chain;
    }
    return end;
}

void log_evidence_read(struct log_evidence *evidence, char *const *inputs, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        add_input(evidence, inputs[i]);
    add_index_files(evidence, inputs, count);
    if (evidence->job_count > 0)
        qsort(evidence->jobs, evidence->job_count, sizeof *evidence->jobs, compare_jobs);
    for (size_t start = 0; start < evidence->job_count;)
        start = add_chain(evidence, start);
}

void log_evidence_free(struct log_evidence *evidence)
{
    for (size_t i = 0; i < evidence->index_count; i++)
        capture_index_free(&evidence->indexes[i]);
    for (size_t i = 0; i < evidence->path_count; i++)
        free(evidence->paths[i]);
    free(evidence->indexes);
    free(evidence->paths);
    free(evidence->faults);
    free(evidence->chains);
    free(evidence->jobs);
}
