#include "daemon/recorder/shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/recorder/remnant.h"
#include "proto/clock.h"

/* A folder's time is coarse, so a change of ours can hide another's for this long. */
#define DOUBT_NS NS_PER_SECOND

enum {
    /* A scan is followed by this many times its length without one: after a change by others, and
     * in mere doubt. */
    SHORT_REST = 20,
    LONG_REST = 200,
    REMNANT_SHARE = 8, /* they take one part in this many of [recorder] index_mib */
};

/* Not the locked descriptor, which the ring could keep open for a moment after a kill. */
static int open_again(int locked_fd)
{
    return openat(locked_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool shelf_open(struct shelf *shelf, const struct config *config, int locked_fd,
                struct recorder_counters *counters)
{
    shelf->path = config->capture_folder;
    shelf->counters = counters;
    shelf->lock_fd = fcntl(locked_fd, F_DUPFD_CLOEXEC, 0);
    disk_open(&shelf->disk, open_again(locked_fd));
    uint64_t index_bytes = config->index_mib * BYTES_PER_MIB;
    shelf->captures = (struct quota){.classes = 1 << FILE_OK | 1 << FILE_FAILED,
                                     .limit_bytes = config->capture_quota_mib * BYTES_PER_MIB};
    shelf->indexes = (struct quota){.classes = 1 << FILE_INDEX, .limit_bytes = index_bytes};
    shelf->remnants = (struct quota){.classes = 1 << FILE_INDEX_REMNANT,
                                     .limit_bytes = index_bytes / REMNANT_SHARE};
    return shelf->lock_fd >= 0 && shelf->disk.folder_fd >= 0 && quota_init(&shelf->captures) &&
           quota_init(&shelf->indexes) && quota_init(&shelf->remnants);
}

static void close_folder(const struct shelf *shelf)
{
    if (shelf->lock_fd >= 0)
        close(shelf->lock_fd);
    if (shelf->disk.folder_fd >= 0)
        close(shelf->disk.folder_fd);
}

void shelf_close(struct shelf *shelf)
{
    disk_close(&shelf->disk);
    close_folder(shelf);
    quota_destroy(&shelf->captures);
    quota_destroy(&shelf->indexes);
    quota_destroy(&shelf->remnants);
}

static bool has_file(const struct shelf *shelf, struct file_id id)
{
    return fstatat(shelf->disk.folder_fd, file_name_of(id, false).text, &(struct stat){0},
                   AT_SYMLINK_NOFOLLOW) == 0;
}

static void recover_file(void *context, const char *name, struct file_id id, bool temporary)
{
    const struct shelf *shelf = context;
    int fd = shelf->disk.folder_fd;
    if (!temporary && id.file_class != FILE_DRAFT)
        return;
    struct file_id failed = {id.wall_ns, FILE_FAILED}, ok = {id.wall_ns, FILE_OK};
    if (temporary || has_file(shelf, failed) || has_file(shelf, ok))
        unlinkat(fd, name, 0);
    else
        renameat(fd, name, fd, file_name_of(failed, false).text);
}

void shelf_recover(struct shelf *shelf)
{
    folder_list(shelf->disk.folder_fd, shelf, recover_file);
}

/* Looking */

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* If that fails we stay in the old folder, which is better than none. */
static bool reopen(struct shelf *shelf)
{
    int lock_fd = folder_lock(shelf->path);
    int fd = lock_fd < 0 ? -1 : open_again(lock_fd);
    if (fd < 0) {
        const char *cause = folder_error_text(lock_fd < 0 ? -lock_fd : errno);
        if (log_limit_allows(&shelf->reopen_limit))
            log_event(LOG_ERR, "capture-lost",
                      "the capture folder %s was moved or removed, and can't be opened again: %s "
                      "(make it, for phyd's user)",
                      shelf->path, cause);
        if (lock_fd >= 0)
            close(lock_fd);
        return false;
    }
    flock(shelf->lock_fd, LOCK_UN);
    close_folder(shelf);
    shelf->lock_fd = lock_fd;
    shelf->disk.folder_fd = fd;
    log_event(LOG_WARNING, "capture-lost",
              "warning: the capture folder %s was moved, removed or replaced; captures go to the "
              "one that is there now",
              shelf->path);
    return true;
}

static bool notice_change(struct shelf *shelf, const struct stat *folder)
{
    bool has_changed = folder->st_mtim.tv_sec != shelf->modified.tv_sec ||
                       folder->st_mtim.tv_nsec != shelf->modified.tv_nsec;
    shelf->modified = folder->st_mtim;
    if (has_changed)
        shelf->changed_ns = clock_now_ns();
    return has_changed;
}

static bool is_scan_due(const struct shelf *shelf, bool exactly)
{
    uint64_t rested_ns = clock_now_ns() - shelf->scanned_ns;
    if (shelf->was_changed_by_others)
        return exactly || rested_ns >= SHORT_REST * shelf->scan_took_ns;
    return shelf->scanned_ns < shelf->changed_ns + DOUBT_NS &&
           (exactly || (rested_ns >= DOUBT_NS && rested_ns >= LONG_REST * shelf->scan_took_ns));
}

static void scan(struct shelf *shelf)
{
    uint64_t start_ns = clock_now_ns();
    size_t known = shelf->captures.count;
    quota_scan(&shelf->captures, shelf->disk.folder_fd);
    quota_scan(&shelf->indexes, shelf->disk.folder_fd);
    quota_scan(&shelf->remnants, shelf->disk.folder_fd);
    shelf->was_changed_by_others = false;
    shelf->scanned_ns = clock_now_ns();
    /* The first has to open every file, and says nothing of the next. */
    shelf->scan_took_ns = known ? shelf->scanned_ns - start_ns : 0;
}

void shelf_look(struct shelf *shelf, bool exactly)
{
    struct stat ours, named;
    bool is_alive = fstat(shelf->disk.folder_fd, &ours) == 0;
    if (!is_alive || stat(shelf->path, &named) < 0 || !is_same_file(&ours, &named)) {
        bool is_new = reopen(shelf);
        shelf->was_changed_by_others |= is_new;
        exactly |= is_new;
    }
    shelf->was_changed_by_others |= is_alive && notice_change(shelf, &ours);
    if (is_scan_due(shelf, exactly))
        scan(shelf);
}

void shelf_settle(struct shelf *shelf)
{
    struct quota *captures = &shelf->captures;
    struct recorder_counters *counters = shelf->counters;
    quota_trim(captures, shelf->disk.folder_fd);
    struct stat folder;
    if (fstat(shelf->disk.folder_fd, &folder) == 0)
        notice_change(shelf, &folder);

    if (captures->lost != counters->lost && log_limit_allows(&shelf->loss_limit))
        log_event(LOG_NOTICE, "capture-lost",
                  "something else has moved or removed captures in %s: %" PRIu64 " so far",
                  shelf->path, captures->lost);
    counters->files = captures->count;
    counters->bytes = captures->bytes;
    counters->removed = captures->removed;
    counters->index_dropped += shelf->indexes.lost_jobs + shelf->remnants.lost_jobs;
    shelf->indexes.lost_jobs = shelf->remnants.lost_jobs = 0;
    counters->lost = captures->lost;
}

bool shelf_holds(const struct shelf *shelf, struct file_id id, const struct disk_file *file)
{
    struct stat open, named;
    return fstat(file->fd, &open) == 0 &&
           fstatat(shelf->disk.folder_fd, file_name_of(id, false).text, &named, 0) == 0 &&
           is_same_file(&open, &named) && (uint64_t)open.st_size == file->offset;
}

struct file_id shelf_unused_id(const struct shelf *shelf, struct file_id id)
{
    while (has_file(shelf, id))
        id.wall_ns++;
    return id;
}

/* The index */

static bool write_remnant(struct shelf *shelf, uint64_t wall_ns,
                          const struct capture_index_record *remnant, size_t count)
{
    struct file_id id = shelf_unused_id(shelf, (struct file_id){wall_ns, FILE_INDEX_REMNANT});
    struct file_name name = file_name_of(id, true), final_name = file_name_of(id, false);
    struct disk_file file = {.name = name.text,
                             .final_name = final_name.text,
                             .data = (const uint8_t *)remnant,
                             .bytes = count * sizeof *remnant,
                             .fd = -1};
    disk_store(&shelf->disk, &file, 1);
    if (file.error)
        return false;
    quota_add(&shelf->remnants, id, remnant, count * sizeof *remnant, (unsigned)count / 2);
    quota_trim(&shelf->remnants, shelf->disk.folder_fd);
    return true;
}

bool shelf_keep_jobs(struct shelf *shelf, uint64_t wall_ns,
                     const struct capture_index_record *begin,
                     const struct capture_index_record *records, size_t count)
{
    struct capture_index_record *remnant = reallocarray(NULL, 2 * count, sizeof *remnant);
    size_t made = remnant ? remnant_make(remnant, *begin, records, count) : 0;
    bool is_kept = remnant && (!made || write_remnant(shelf, wall_ns, remnant, made));
    free(remnant);
    return is_kept;
}

static void keep_quiet_clients(struct shelf *shelf, struct file_id id)
{
    int fd = openat(shelf->disk.folder_fd, file_name_of(id, false).text,
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    off_t bytes = lseek(fd, 0, SEEK_END);
    struct capture_index_record *records =
        bytes > 0 && bytes <= CAPTURE_INDEX_MAX_FILE_BYTES ? malloc((size_t)bytes) : NULL;
    size_t count = records && pread(fd, records, (size_t)bytes, 0) == bytes
                       ? (size_t)bytes / sizeof *records
                       : 0;
    if (count && records->type == CAPTURE_INDEX_BEGIN && capture_index_is_sound(records)) {
        remnant_drop_floods(records, count);
        shelf_keep_jobs(shelf, id.wall_ns, records, records, count);
    }
    free(records);
    close(fd);
}

void shelf_trim_index(struct shelf *shelf, uint64_t open_bytes)
{
    for (struct file_id id;
         quota_next_to_go(&shelf->indexes, open_bytes + shelf->remnants.bytes, &id);) {
        keep_quiet_clients(shelf, id);
        quota_remove_next(&shelf->indexes, shelf->disk.folder_fd);
    }
}
