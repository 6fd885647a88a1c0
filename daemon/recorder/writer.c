#include "daemon/recorder/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/recorder/shelf.h"
#include "daemon/recorder/thread.h"

enum {
    LOOK_MS = 1000 /* at the folder, while there is nothing to write */
};

struct writer {
    struct recorder_counters *counters;
    struct pool pool;
    struct mailbox inbox;
    struct letter stop;
    pthread_t thread;
    _Atomic uint64_t failed_index;
    _Atomic uint64_t quota_bytes;

    /* The thread's own. */
    struct shelf shelf;
    struct parcel *batch[DISK_BATCH];
    unsigned batch_count;
    struct file_id index_id;
    uint64_t index_alias;   /* the time that the recorder's thread knows it by */
    struct disk_file index; /* its offset is its length */
    struct capture_index_record index_begin;
    unsigned index_jobs;
    bool index_is_gone;
    int capture_error; /* the latest */
    struct log_limit log_limit, index_log_limit;
    bool stopping;
};

static void complain(struct writer *writer, const char *what, int error)
{
    if (log_limit_allows(&writer->log_limit))
        log_event(LOG_ERR, "capture-lost",
                  "can't write %s in %s: %s; %" PRIu64 " captures are lost so far, and jobs go on "
                  "(make room there, or lower [recorder] quota_mib)",
                  what, writer->shelf.path, strerror(error), writer->counters->dropped);
}

/* Captures */

static void count_capture(struct writer *writer, struct parcel *parcel, int error)
{
    if (parcel->id.file_class == FILE_DRAFT) {
        if (!parcel->bytes)
            unlinkat(writer->shelf.disk.folder_fd, file_name_of(parcel->id, false).text, 0);
    } else if (error) {
        writer->counters->dropped++;
        writer->capture_error = error;
        complain(writer, "a capture", error);
    } else {
        writer->counters->written++;
        quota_add(&writer->shelf.captures, parcel->id, parcel->data, parcel->bytes, 0);
    }
    pool_give(&writer->pool, parcel->block);
}

/* A clock that is set back can give a name again. */
static struct file_id unused_id(const struct writer *writer, unsigned place)
{
    for (struct file_id id = writer->batch[place]->id;; id.wall_ns++) {
        id = shelf_unused_id(&writer->shelf, id);
        unsigned other = 0;
        while (other < place && (writer->batch[other]->id.wall_ns != id.wall_ns ||
                                 writer->batch[other]->id.file_class != id.file_class))
            other++;
        if (other == place)
            return id;
    }
}

/* The quota comes after the writes, so that one which fails costs no older capture its place. */
static void write_batch(struct writer *writer)
{
    struct file_name names[DISK_BATCH], final_names[DISK_BATCH];
    struct disk_file files[DISK_BATCH];
    unsigned count = writer->batch_count;
    uint64_t limit_bytes = writer->shelf.captures.limit_bytes = writer->quota_bytes;
    for (unsigned i = 0; i < count; i++) {
        struct parcel *parcel = writer->batch[i];
        if (parcel->id.file_class != FILE_DRAFT)
            parcel->id = unused_id(writer, i);
        names[i] = file_name_of(parcel->id, true);
        final_names[i] = file_name_of(parcel->id, false);
        files[i] = (struct disk_file){.name = names[i].text,
                                      .final_name = final_names[i].text,
                                      .data = parcel->data,
                                      .bytes = parcel->bytes,
                                      .fd = -1,
                                      .error = parcel->bytes > limit_bytes ? EDQUOT : 0};
        if (!parcel->bytes)
            files[i].error = ENODATA;
    }
    disk_store(&writer->shelf.disk, files, count);
    for (unsigned i = 0; i < count; i++)
        count_capture(writer, writer->batch[i], files[i].error);
    writer->batch_count = 0;
    shelf_settle(&writer->shelf);
}

static void handle_capture(void *receiver, void *parcel)
{
    struct writer *writer = receiver;
    writer->batch[writer->batch_count++] = parcel;
    if (writer->batch_count == DISK_BATCH)
        write_batch(writer);
}

/* The index */

static void close_index(struct writer *writer)
{
    if (writer->index.fd < 0)
        return;
    close(writer->index.fd);
    writer->index.fd = -1;
    writer->shelf.indexes.open_wall_ns = 0;
    if (writer->index_is_gone)
        writer->counters->index_dropped += writer->index_jobs;
    else if (writer->index.offset)
        quota_add(&writer->shelf.indexes, writer->index_id, NULL, writer->index.offset,
                  writer->index_jobs);
    else
        unlinkat(writer->shelf.disk.folder_fd, file_name_of(writer->index_id, false).text, 0);
}

static void start_index(struct writer *writer, const struct parcel *parcel)
{
    close_index(writer);
    writer->index_id = shelf_unused_id(&writer->shelf, parcel->id);
    writer->index_alias = parcel->id.wall_ns;
    writer->shelf.indexes.open_wall_ns = writer->index_id.wall_ns;
    writer->index_jobs = 0;
    writer->index_is_gone = false;
    memcpy(&writer->index_begin, parcel->data, sizeof writer->index_begin);
    struct file_name name = file_name_of(writer->index_id, false);
    writer->index = (struct disk_file){.name = name.text, .fd = -1};
    disk_run(&writer->shelf.disk, DISK_CREATE, &writer->index, 1);
    writer->index.name = NULL;
}

static void append_to_index(struct writer *writer, const struct parcel *parcel)
{
    struct disk_file *file = &writer->index;
    file->data = parcel->data;
    file->bytes = parcel->bytes;
    file->offset = parcel->offset;
    disk_run(&writer->shelf.disk, DISK_WRITE, file, 1);
    if (file->error) {
        writer->failed_index = writer->index_alias;
        writer->counters->index_dropped += parcel->jobs;
        complain(writer, "the index", file->error);
        close_index(writer);
    } else {
        writer->index_jobs += parcel->jobs;
    }
    shelf_trim_index(&writer->shelf, file->fd < 0 ? 0 : file->offset);
}

/* Pieces of a file that is gone keep coming until the recorder's thread has heard of it. */
static void handle_index_piece(void *receiver, void *subject)
{
    struct writer *writer = receiver;
    struct parcel *parcel = subject;
    if (parcel->offset == 0)
        start_index(writer, parcel);
    if (!writer->index_is_gone)
        append_to_index(writer, parcel);
    else if (!shelf_keep_jobs(&writer->shelf, parcel->id.wall_ns, &writer->index_begin,
                              (const struct capture_index_record *)parcel->data,
                              parcel->bytes / sizeof writer->index_begin))
        writer->counters->index_dropped += parcel->jobs;
    pool_give(&writer->pool, parcel->block);
}

static void look(struct writer *writer, bool exactly)
{
    shelf_look(&writer->shelf, exactly);
    if (writer->index.fd < 0 || shelf_holds(&writer->shelf, writer->index_id, &writer->index))
        return;
    writer->index_is_gone = true;
    writer->failed_index = writer->index_alias;
    close_index(writer);
    if (log_limit_allows(&writer->index_log_limit))
        log_event(LOG_WARNING, "capture-lost",
                  "warning: something else has moved, removed or changed the index in %s; it goes "
                  "on in a new file, without %u urgent jobs",
                  writer->shelf.path, writer->index_jobs);
}

/* Flushing */

/* Returns 0 or an errno. */
static int sync_everything(struct writer *writer)
{
    look(writer, true);
    write_batch(writer);
    struct disk_file files[] = {writer->index, {.fd = writer->shelf.disk.folder_fd}};
    bool has_index = writer->index_id.wall_ns != 0 && !writer->index_is_gone;
    disk_run(&writer->shelf.disk, DISK_SYNC, files + !has_index, 1 + has_index);
    return files[0].error ? files[0].error : files[1].error;
}

static void handle_flush(void *receiver, void *subject)
{
    struct writer *writer = receiver;
    struct flush *flush = subject;
    flush->error = sync_everything(writer);
    if (writer->counters->dropped != flush->dropped_before)
        flush->error = writer->capture_error ? writer->capture_error : ENOBUFS;
    writer->capture_error = 0;
    mailbox_post(flush->owner, &flush->on_done);
}

static void handle_stop(void *receiver, void *nothing)
{
    (void)nothing;
    struct writer *writer = receiver;
    sync_everything(writer);
    close_index(writer);
    writer->stopping = true;
}

static void *run(void *argument)
{
    struct writer *writer = argument;
    shelf_recover(&writer->shelf);
    look(writer, true);
    while (!writer->stopping) {
        write_batch(writer);
        poll(&(struct pollfd){.fd = writer->inbox.fd, .events = POLLIN}, 1, LOOK_MS);
        look(writer, false);
        mailbox_deliver_signalled(&writer->inbox, writer);
    }
    return NULL;
}

/* For other threads */

struct writer *writer_create(const struct config *config, int folder_fd, size_t memory_bytes,
                             struct recorder_counters *counters)
{
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->counters = counters;
    writer->quota_bytes = config->capture_quota_mib * BYTES_PER_MIB;
    writer->index.fd = writer->inbox.fd = -1;
    if (shelf_open(&writer->shelf, config, folder_fd, counters) && mailbox_init(&writer->inbox) &&
        pool_init(&writer->pool, memory_bytes, false) &&
        start_quiet_thread(&writer->thread, "phyd-writer", run, writer))
        return writer;
    int error = errno;
    writer_destroy(writer);
    errno = error;
    return NULL;
}

bool writer_stop(struct writer *writer, const struct timespec *wall_deadline)
{
    writer->stop = (struct letter){.handle = handle_stop};
    mailbox_post(&writer->inbox, &writer->stop);
    return pthread_timedjoin_np(writer->thread, NULL, wall_deadline) == 0;
}

void writer_destroy(struct writer *writer)
{
    shelf_close(&writer->shelf);
    pool_destroy(&writer->pool);
    mailbox_destroy(&writer->inbox);
    free(writer);
}

bool writer_has_uring(const struct writer *writer)
{
    return writer->shelf.disk.has_uring;
}

void writer_set_quota(struct writer *writer, uint64_t bytes)
{
    writer->quota_bytes = bytes;
    mailbox_signal(&writer->inbox);
}

struct parcel *writer_take(struct writer *writer, uint32_t account, struct file_id id, size_t bytes)
{
    struct pool_block block;
    struct parcel *parcel = pool_take(&writer->pool, account, sizeof *parcel + bytes, &block);
    if (parcel)
        *parcel = (struct parcel){.block = block, .id = id, .bytes = bytes};
    return parcel;
}

void writer_post(struct writer *writer, struct parcel *parcel)
{
    parcel->letter = (struct letter){
        .handle = parcel->id.file_class == FILE_INDEX ? handle_index_piece : handle_capture,
        .subject = parcel};
    mailbox_post(&writer->inbox, &parcel->letter);
}

void writer_flush(struct writer *writer, struct flush *flush)
{
    flush->letter = (struct letter){.handle = handle_flush, .subject = flush};
    mailbox_post(&writer->inbox, &flush->letter);
}

bool writer_has_failed(const struct writer *writer, uint64_t index_wall_ns)
{
    return writer->failed_index == index_wall_ns;
}
