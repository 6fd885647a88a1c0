/* File operations in batches: all at once through io_uring, or one by one where that is denied. */
#ifndef DAEMON_RECORDER_DISK_H
#define DAEMON_RECORDER_DISK_H

#include <liburing.h>
#include <stdbool.h>

enum {
    DISK_BATCH = 32
};

struct disk {
    int folder_fd;
    bool has_uring;
    struct io_uring uring;
};

/* Start from {.fd = -1}. Once it has an error, every step but closing passes it by. */
struct disk_file {
    const char *name, *final_name;
    const uint8_t *data; /* what is still to be written, and where */
    size_t bytes;
    uint64_t offset;
    int fd;
    int error;
};

enum disk_step {
    DISK_CREATE, /* `name`, which must not exist, with mode 0640 */
    DISK_WRITE,
    DISK_SYNC,
    DISK_RENAME, /* to `final_name` */
};

void disk_open(struct disk *disk, int folder_fd);
void disk_close(struct disk *disk);

/* Returns when the step is over for each of up to DISK_BATCH files. */
void disk_run(struct disk *disk, enum disk_step step, struct disk_file *files, unsigned count);

/* All the steps, so that each file is whole under its final name, or absent. Closes them. */
void disk_store(struct disk *disk, struct disk_file *files, unsigned count);

#endif
