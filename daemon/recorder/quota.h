/* Keeps one sort of file in the folder under a limit. Only the writer's thread uses a quota. */
#ifndef DAEMON_RECORDER_QUOTA_H
#define DAEMON_RECORDER_QUOTA_H

#include <stddef.h>

#include "daemon/recorder/folder.h"

struct quota_file;

struct quota {
    /* Its owner's. The rest starts as zeros. */
    unsigned classes; /* of the files that it counts: a bit for each enum file_class */
    uint64_t limit_bytes;
    uint64_t open_wall_ns; /* of a file that is being written, and is not to be counted; or 0 */

    uint64_t bytes; /* each file counts as whole 4 KiB blocks */
    uint64_t removed;
    uint64_t lost,
        lost_jobs; /* files that went by another's hand, and the jobs known to be in them */
    struct quota_file *files;
    size_t count, capacity;
    size_t ranked; /* the first so many are in order, with the next to go last */
    uint64_t unranked_bytes, arrivals;
    uint32_t *holdings;
};

/* False when memory is short; destroy it either way. */
bool quota_init(struct quota *quota);
void quota_destroy(struct quota *quota);

/* Learns which files have come and gone. */
void quota_scan(struct quota *quota, int folder_fd);

/* For a file that was just written. Its content says who holds it; NULL means nobody. */
void quota_add(struct quota *quota, struct file_id id, const void *content, uint64_t bytes,
               unsigned jobs);

/* Unless `other_bytes` more would fit, names the file that is to go next and returns true. That is
 * the largest holder's oldest, and one that ended well if it has any. */
bool quota_next_to_go(struct quota *quota, uint64_t other_bytes, struct file_id *id);
void quota_remove_next(struct quota *quota, int folder_fd);

/* Both of those, until the files fit. */
void quota_trim(struct quota *quota, int folder_fd);

#endif
