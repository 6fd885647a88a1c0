/* What captures and indexes know of the decodes that a log's attempts may be. */
#ifndef CLIENT_CLI_GNB_LOG_EVIDENCE_H
#define CLIENT_CLI_GNB_LOG_EVIDENCE_H

#include "proto/capture/index.h"

/* A decode job, from an index, a capture, or both. */
struct log_job {
    struct capture_index_job indexed;
    uint64_t device, inode; /* of its folder, within which a chain's number is unique */
    const char *capture;    /* the path of a capture that holds it, or NULL */
    uint32_t client_pid;    /* from that capture, or 0 */
    bool is_urgent;
    bool is_lost; /* it is the IQ of a round that the gNB had already lost */
};

struct log_chain {
    const struct log_job *jobs; /* oldest first */
    size_t job_count;
    const char *capture;
    uint64_t daemon_run; /* 0 without an index */
    uint32_t client_pid; /* 0 without a capture */
    bool is_lost;
};

/* A capture of any kind of job, in which the daemon found its own result wrong or its device
 * failed. */
struct log_fault {
    const char *capture;
    char client[CAPTURE_CLIENT_BYTES];
    struct capture_time time;
    bool is_told; /* as an attempt's capture */
};

/* Start from {0}, with the filter set. */
struct log_evidence {
    const char *client; /* NULL for any */
    uint64_t since_ns;

    struct log_job *jobs;
    struct log_chain *chains;      /* those that pass the filter */
    struct capture_index *indexes; /* without their jobs */
    char **paths;                  /* of all the captures */
    struct log_fault *faults;      /* those that pass the filter */
    size_t fault_count, job_count, chain_count, index_count, path_count;
    unsigned refused; /* inputs that were complained of */
};

/* Reads capture files, index files, and folders with their captures and index. */
void log_evidence_read(struct log_evidence *evidence, char *const *inputs, unsigned count);
void log_evidence_free(struct log_evidence *evidence);

static inline const struct log_job *log_chain_last(const struct log_chain *chain)
{
    return &chain->jobs[chain->job_count - 1];
}

static inline const struct capture_index_client *log_chain_client(const struct log_chain *chain)
{
    return &chain->jobs->indexed.client;
}

static inline bool log_job_is_late(const struct log_job *job)
{
    const struct capture_index_summary *summary = &job->indexed.summary;
    return summary->status == PHYD_EXPIRED || summary->done_flags & PHYD_DONE_LATE;
}

static inline bool log_job_passed_in_time(const struct log_job *job)
{
    return job->indexed.summary.status == PHYD_OK && !log_job_is_late(job);
}

#endif
