#include "daemon/recorder/quota.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/recorder/roster.h"
#include "proto/capture/index.h"
#include "proto/capture/layout.h"
#include "proto/hash.h"

/* A file has three holders. The name outlasts reconnections and restarts, and so weighs the most.
 * The others tell apart the clients of one name, and find the process that changes its name. */
enum holder {
    HOLDER_NAME,
    HOLDER_PROCESS,
    HOLDER_CONNECTION,
    HOLDER_KINDS,
};

enum {
    NAME_WEIGHT = 8,
    HOLDER_HASHES = UINT16_MAX + 1,
    BLOCK_BYTES = 4096,
    HEAD_BYTES = 256, /* of a file: enough to say who holds it */
    /* The files are ranked again once one part in this many of the limit has been added. */
    RANKING_PERIOD = 64,
};

/* A name's time says when its file came only if the clock was never set back. */
enum era {
    ERA_FUTURE, /* it was found, with a time that is yet to come */
    ERA_PAST,
    ERA_THIS_RUN,
};

struct quota_file {
    struct file_id id;
    uint64_t arrival; /* in its era */
    uint64_t weight;  /* what its holders would keep, if it were the last that they kept */
    uint32_t blocks, jobs;
    uint16_t holders[HOLDER_KINDS];
    uint8_t era;
    bool is_there;
};

bool quota_init(struct quota *quota)
{
    quota->holdings = calloc((size_t)HOLDER_KINDS * HOLDER_HASHES, sizeof *quota->holdings);
    return quota->holdings != NULL;
}

void quota_destroy(struct quota *quota)
{
    free(quota->files);
    free(quota->holdings);
}

/* Adding */

static void find_holders(struct quota_file *file, const uint8_t head[HEAD_BYTES])
{
    struct capture_header header = {0};
    if (file->id.file_class == FILE_INDEX_REMNANT)
        memcpy(header.client,
               head + sizeof(struct capture_index_record) +
                   offsetof(struct capture_index_record, client),
               sizeof header.client);
    else if (capture_has_magic(head, HEAD_BYTES))
        memcpy(&header, head + sizeof(struct capture_preamble) + sizeof(struct capture_part),
               offsetof(struct capture_header, device));

    uint32_t process =
        hash_pair(hash_bytes(header.boot_id, sizeof header.boot_id), header.client_pid);
    file->holders[HOLDER_NAME] =
        (uint16_t)hash_bytes(header.client, strnlen(header.client, sizeof header.client));
    file->holders[HOLDER_PROCESS] = (uint16_t)process;
    file->holders[HOLDER_CONNECTION] = (uint16_t)hash_pair(process, header.connection);
}

/* When memory is short, the file is left for a later scan. */
static void add(struct quota *quota, struct quota_file file, const uint8_t head[HEAD_BYTES],
                uint64_t bytes)
{
    if (quota->count == quota->capacity) {
        size_t capacity = 2 * quota->capacity + 1;
        struct quota_file *files = reallocarray(quota->files, capacity, sizeof *files);
        if (!files)
            return;
        quota->files = files;
        quota->capacity = capacity;
    }
    uint64_t blocks = bytes ? (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES : 1;
    file.blocks = blocks < UINT32_MAX ? (uint32_t)blocks : UINT32_MAX;
    file.is_there = true;
    find_holders(&file, head);
    quota->files[quota->count++] = file;
    quota->bytes += (uint64_t)file.blocks * BLOCK_BYTES;
    quota->unranked_bytes += (uint64_t)file.blocks * BLOCK_BYTES;
}

void quota_add(struct quota *quota, struct file_id id, const void *content, uint64_t bytes,
               unsigned jobs)
{
    uint8_t head[HEAD_BYTES] = {0};
    if (content)
        memcpy(head, content, bytes < sizeof head ? bytes : sizeof head);
    add(quota,
        (struct quota_file){
            .id = id, .arrival = quota->arrivals++, .jobs = jobs, .era = ERA_THIS_RUN},
        head, bytes);
}

/* Removing */

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* What one holder would most like to keep comes first. */
static int by_worth(const void *one, const void *other)
{
    const struct quota_file *a = one, *b = other;
    if (a->id.file_class != b->id.file_class)
        return compare(b->id.file_class, a->id.file_class);
    return a->era != b->era ? compare(b->era, a->era) : compare(b->arrival, a->arrival);
}

static int by_weight(const void *one, const void *other)
{
    const struct quota_file *a = one, *b = other;
    return a->weight != b->weight ? compare(a->weight, b->weight) : by_worth(a, b);
}

static void rank(struct quota *quota)
{
    qsort(quota->files, quota->count, sizeof *quota->files, by_worth);
    for (struct quota_file *file = quota->files; file < quota->files + quota->count; file++) {
        file->weight = 0;
        for (size_t kind = 0; kind < HOLDER_KINDS; kind++) {
            uint64_t held = quota->holdings[kind * HOLDER_HASHES + file->holders[kind]] +=
                file->blocks;
            file->weight += kind == HOLDER_NAME ? NAME_WEIGHT * held : held;
        }
    }
    for (size_t i = 0; i < quota->count; i++)
        for (size_t kind = 0; kind < HOLDER_KINDS; kind++)
            quota->holdings[kind * HOLDER_HASHES + quota->files[i].holders[kind]] = 0;
    qsort(quota->files, quota->count, sizeof *quota->files, by_weight);
    quota->ranked = quota->count;
    quota->unranked_bytes = 0;
}

static void forget(struct quota *quota, struct quota_file *file, bool is_lost)
{
    quota->lost += is_lost;
    quota->lost_jobs += is_lost ? file->jobs : 0;
    quota->bytes -= (uint64_t)file->blocks * BLOCK_BYTES;
    *file = quota->files[--quota->count];
}

bool quota_next_to_go(struct quota *quota, uint64_t other_bytes, struct file_id *id)
{
    if (!quota->count || quota->bytes + other_bytes <= quota->limit_bytes)
        return false;
    if (!quota->ranked || quota->unranked_bytes > quota->limit_bytes / RANKING_PERIOD)
        rank(quota);
    *id = quota->files[quota->ranked - 1].id;
    return true;
}

void quota_remove_next(struct quota *quota, int folder_fd)
{
    struct quota_file *file = &quota->files[--quota->ranked];
    int error = unlinkat(folder_fd, file_name_of(file->id, false).text, 0) < 0 ? errno : 0;
    quota->removed += !error;
    forget(quota, file, error == ENOENT);
}

void quota_trim(struct quota *quota, int folder_fd)
{
    for (struct file_id id; quota_next_to_go(quota, 0, &id);)
        quota_remove_next(quota, folder_fd);
}

/* Scanning */

static int by_id(const void *one, const void *other)
{
    const struct file_id *a = one, *b = other;
    return a->wall_ns != b->wall_ns ? compare(a->wall_ns, b->wall_ns)
                                    : compare(a->file_class, b->file_class);
}

static void adopt(struct quota *quota, int folder_fd, const char *name, struct file_id id)
{
    struct stat status;
    if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return;
    uint8_t head[HEAD_BYTES];
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || read(fd, head, sizeof head) != sizeof head)
        memset(head, 0, sizeof head);
    if (fd >= 0)
        close(fd);
    enum era era = id.wall_ns > capture_time_now().wall_ns ? ERA_FUTURE : ERA_PAST;
    add(quota, (struct quota_file){.id = id, .arrival = id.wall_ns, .era = era}, head,
        (uint64_t)status.st_size);
}

struct scan {
    struct quota *quota;
    int folder_fd;
    size_t known; /* the first so many files are in the order of their ids */
};

static void consider(void *context, const char *name, struct file_id id, bool temporary)
{
    const struct scan *scan = context;
    struct quota *quota = scan->quota;
    if (temporary || !(quota->classes >> id.file_class & 1) || id.wall_ns == quota->open_wall_ns)
        return;
    struct quota_file *file =
        scan->known ? bsearch(&id, quota->files, scan->known, sizeof *file, by_id) : NULL;
    if (file)
        file->is_there = true;
    else
        adopt(quota, scan->folder_fd, name, id);
}

void quota_scan(struct quota *quota, int folder_fd)
{
    struct scan scan = {quota, folder_fd, quota->count};
    if (scan.known)
        qsort(quota->files, scan.known, sizeof *quota->files, by_id);
    quota->ranked = 0;
    for (size_t i = 0; i < scan.known; i++)
        quota->files[i].is_there = false;
    if (!folder_list(folder_fd, &scan, consider))
        return;
    for (size_t i = scan.known; i-- > 0;)
        if (!quota->files[i].is_there)
            forget(quota, &quota->files[i], true);
}
