/* The capture folder as the writer's thread keeps it: within its quotas, and at its path, whatever
 * others do to it. */
#ifndef DAEMON_RECORDER_SHELF_H
#define DAEMON_RECORDER_SHELF_H

#include "daemon/log.h"
#include "daemon/recorder/counters.h"
#include "daemon/recorder/disk.h"
#include "daemon/recorder/quota.h"
#include "proto/capture/index.h"

struct shelf {
    const char *path;
    struct recorder_counters *counters;
    int lock_fd;
    struct disk disk;
    struct quota captures, indexes, remnants;

    struct timespec modified; /* the folder's time, as last seen */
    bool was_changed_by_others;
    uint64_t changed_ns, scanned_ns, scan_took_ns;
    struct log_limit loss_limit, reopen_limit;
};

/* `shelf` is zeroed. False, with errno set, on failure; close it either way. */
bool shelf_open(struct shelf *shelf, const struct config *config, int locked_fd,
                struct recorder_counters *counters);
void shelf_close(struct shelf *shelf);

/* First of all: makes captures of the drafts that a killed daemon left, and removes its temporary
 * files. */
void shelf_recover(struct shelf *shelf);

/* Before writing, and each second: goes on in the folder that is now at the path, and counts what
 * has left it. A large folder is read less often, unless the counts are wanted `exactly`. */
void shelf_look(struct shelf *shelf, bool exactly);

/* After writing: removes captures past the quota, and brings the counts up to date. */
void shelf_settle(struct shelf *shelf);

/* Whether the name still leads to this open file, and that is as long as we left it. */
bool shelf_holds(const struct shelf *shelf, struct file_id id, const struct disk_file *file);

/* The nearest id that no file has. */
struct file_id shelf_unused_id(const struct shelf *shelf, struct file_id id);

/* Removes old index files until the open one fits. Quiet clients' jobs stay in remnants. */
void shelf_trim_index(struct shelf *shelf, uint64_t open_bytes);

/* Writes the jobs among the records to a remnant. False if that fails. */
bool shelf_keep_jobs(struct shelf *shelf, uint64_t wall_ns,
                     const struct capture_index_record *begin,
                     const struct capture_index_record *records, size_t count);

#endif
