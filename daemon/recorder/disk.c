#include "daemon/recorder/disk.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/log.h"

enum {
    FILE_MODE = 0640, /* a Msg3 identifies a subscriber */
    CREATE_FLAGS = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
};

/* Returns 0 or a negative errno. A filter may deny any of the ring's system calls, and a kernel
 * before 5.11 can't rename. */
static int try_uring(struct io_uring *uring)
{
    struct io_uring_probe *probe = io_uring_get_probe_ring(uring);
    bool can_rename = probe && io_uring_opcode_supported(probe, IORING_OP_RENAMEAT);
    io_uring_free_probe(probe);
    if (!can_rename)
        return -EOPNOTSUPP;
    io_uring_prep_nop(io_uring_get_sqe(uring));
    int submitted = io_uring_submit_and_wait(uring, 1);
    io_uring_cq_advance(uring, io_uring_cq_ready(uring));
    return submitted < 0 ? submitted : 0;
}

void disk_open(struct disk *disk, int folder_fd)
{
    disk->folder_fd = folder_fd;
    int error = io_uring_queue_init(DISK_BATCH, &disk->uring, 0);
    if (!error) {
        error = try_uring(&disk->uring);
        if (error)
            io_uring_queue_exit(&disk->uring);
    }
    disk->has_uring = !error;
    if (error)
        log_lack_of_io_uring(-error);
}

void disk_close(struct disk *disk)
{
    if (disk->has_uring)
        io_uring_queue_exit(&disk->uring);
    disk->has_uring = false;
}

static void prepare(struct disk *disk, enum disk_step step, struct disk_file *file)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&disk->uring);
    int folder = disk->folder_fd;
    if (step == DISK_CREATE)
        io_uring_prep_openat(entry, folder, file->name, CREATE_FLAGS, FILE_MODE);
    else if (step == DISK_WRITE)
        io_uring_prep_write(entry, file->fd, file->data, (unsigned)file->bytes, file->offset);
    else if (step == DISK_SYNC)
        io_uring_prep_fsync(entry, file->fd, 0);
    else
        io_uring_prep_renameat(entry, folder, file->name, folder, file->final_name, 0);
    io_uring_sqe_set_data(entry, file);
}

/* Gives the result as the ring would. */
static int run_plainly(const struct disk *disk, enum disk_step step, const struct disk_file *file)
{
    int result;
    if (step == DISK_CREATE)
        result = openat(disk->folder_fd, file->name, CREATE_FLAGS, FILE_MODE);
    else if (step == DISK_WRITE)
        result = (int)pwrite(file->fd, file->data, file->bytes, (off_t)file->offset);
    else if (step == DISK_SYNC)
        result = fsync(file->fd);
    else
        result = renameat(disk->folder_fd, file->name, disk->folder_fd, file->final_name);
    return result < 0 ? -errno : result;
}

static void take_result(enum disk_step step, struct disk_file *file, int result)
{
    if (result < 0) {
        file->error = -result;
    } else if (step == DISK_CREATE) {
        file->fd = result;
        /* Undoes the umask. A file system with no modes may refuse. */
        fchmod(file->fd, FILE_MODE);
    } else if (step == DISK_WRITE) {
        file->error = result == 0 ? EIO : 0;
        file->data += result;
        file->bytes -= (size_t)result;
        file->offset += (size_t)result;
    }
}

/* A ring that has worked refuses only for a passing reason, such as a lack of memory. */
static void await_results(struct disk *disk, enum disk_step step, unsigned count)
{
    const useconds_t pause_us = 1000;
    while (count) {
        if (io_uring_submit_and_wait(&disk->uring, count) < 0)
            usleep(pause_us);
        for (struct io_uring_cqe *done; io_uring_peek_cqe(&disk->uring, &done) == 0; count--) {
            take_result(step, io_uring_cqe_get_data(done), done->res);
            io_uring_cqe_seen(&disk->uring, done);
        }
    }
}

/* Returns how many files had anything to do. */
static unsigned run_once(struct disk *disk, enum disk_step step, struct disk_file *files,
                         unsigned count)
{
    unsigned started = 0;
    for (struct disk_file *file = files; file < files + count; file++) {
        if (file->error || (step == DISK_WRITE && file->bytes == 0))
            continue;
        started++;
        if (disk->has_uring)
            prepare(disk, step, file);
        else
            take_result(step, file, run_plainly(disk, step, file));
    }
    if (disk->has_uring)
        await_results(disk, step, started);
    return started;
}

void disk_run(struct disk *disk, enum disk_step step, struct disk_file *files, unsigned count)
{
    /* A short write names no cause; the next one does. */
    while (run_once(disk, step, files, count) && step == DISK_WRITE)
        continue;
}

/* Step by step across the batch, so that its files share the file system's commits. */
void disk_store(struct disk *disk, struct disk_file *files, unsigned count)
{
    for (enum disk_step step = DISK_CREATE; step <= DISK_RENAME; step++)
        disk_run(disk, step, files, count);
    for (const struct disk_file *file = files; file < files + count; file++) {
        if (file->fd >= 0)
            close(file->fd);
        if (file->fd >= 0 && file->error)
            unlinkat(disk->folder_fd, file->name, 0);
    }
}
