#include "daemon/recorder/recorder.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/recorder/chains.h"
#include "daemon/recorder/index.h"
#include "daemon/recorder/thread.h"

/* It looks for notes this often, until the dispatcher has answered no job for that long. */
#define LOOK_NS (4 * NS_PER_MS)
#define LINGER_NS NS_PER_SECOND
/* The wall clock was set, if it has moved by more than this against the monotonic one. */
#define CLOCK_STEP_NS NS_PER_SECOND

enum {
    STOP_SECONDS = 5,
    INDEX_FILES = 4, /* full ones, within [recorder] index_mib */
};

struct recorder {
    struct recorder_feed feed;
    struct backend *backend; /* once the pool is attached to it */
    struct writer *writer;   /* NULL with no folder */
    pthread_t thread;
    struct letter stop;
    enum capture_end stop_reason;

    /* The thread's own. */
    struct roster roster;
    struct shadow shadow;
    struct chains chains;
    struct index index;
    struct capture_time woke;
    uint64_t activity, active_ns;
    bool stopping;
};

/* Letters */

static void handle_note(void *receiver, void *subject)
{
    struct recorder *recorder = receiver;
    struct note *note = subject;
    struct recorded_client *client = LIST_FIRST(&recorder->roster);
    while (client && client->connection != note->connection)
        client = LIST_NEXT(client, link);
    if (!client) { /* it has no arena, so this was a release */
        pool_give(&recorder->feed.pool, note->block);
        return;
    }

    struct capture_round *round = &note->round;
    uint64_t accepted_ns = round->completion.accepted_ns;
    round->accepted = (struct capture_time){accepted_ns, accepted_ns + recorder->woke.wall_ns -
                                                             recorder->woke.monotonic_ns};
    round->history = note->place.history;
    round->number = note->place.number;
    round->shadow = CAPTURE_SHADOW_UNCHECKED;

    index_note_losses(&recorder->index, note->index_losses);
    struct capture_round kept = *round;
    bool indexed = note->indexed;
    uint64_t chain = chains_add(&recorder->chains, note, client);
    if (indexed)
        index_add_job(&recorder->index, client, &kept, chain);
}

static void handle_arrival(void *receiver, void *subject)
{
    struct recorder *recorder = receiver;
    struct recorded_client *client = subject;
    index_note_losses(&recorder->index, recorder->feed.index_losses);
    index_add_client(&recorder->index, CAPTURE_INDEX_CONNECTED, client);
    LIST_INSERT_HEAD(&recorder->roster, client, link);
}

static void handle_departure(void *receiver, void *subject)
{
    struct recorder *recorder = receiver;
    struct recorded_client *client = subject;
    chains_close(&recorder->chains, client, client->end);
    index_note_losses(&recorder->index, recorder->feed.index_losses);
    index_add_client(&recorder->index, CAPTURE_INDEX_LEFT, client);
    LIST_REMOVE(client, link);
    free(client);
}

static void cover(struct recorder *recorder, struct capture_time time)
{
    index_note_losses(&recorder->index, recorder->feed.index_losses);
    index_cover(&recorder->index, time);
}

/* Every note from before `time` has been handled. */
static void send_everything(struct recorder *recorder, enum capture_end end,
                            struct capture_time time)
{
    chains_close(&recorder->chains, NULL, end);
    cover(recorder, time);
    index_send(&recorder->index);
}

/* The index begins after the dispatcher starts to post for it, and ends before that stops. */
static void handle_order(void *receiver, void *subject)
{
    struct recorder *recorder = receiver;
    struct recorder_order *order = subject;
    order->flush.error = 0;
    order->flush.dropped_before = recorder->feed.counters.dropped;
    if (order->flushes || order->mode == PHYD_RECORD_OFF)
        send_everything(recorder, CAPTURE_END_FLUSH, order->posted);
    if (order->mode != PHYD_RECORD_UNCHANGED) {
        recorder->feed.mode = order->mode;
        index_switch(&recorder->index, order->mode != PHYD_RECORD_OFF);
    }
    if (order->flushes && recorder->writer)
        writer_flush(recorder->writer, &order->flush);
    else
        mailbox_post(order->flush.owner, &order->flush.on_done);
}

static void handle_stop(void *receiver, void *nothing)
{
    (void)nothing;
    struct recorder *recorder = receiver;
    send_everything(recorder, recorder->stop_reason, capture_time_now());
    recorder->stopping = true;
}

/* The thread */

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static void wait_until(struct recorder *recorder, uint64_t due_ns)
{
    struct recorder_feed *feed = &recorder->feed;
    uint64_t now_ns = clock_now_ns();
    uint64_t activity = feed->activity;
    if (activity != recorder->activity)
        recorder->active_ns = now_ns;
    recorder->activity = activity;
    if (now_ns - recorder->active_ns < LINGER_NS)
        due_ns = earlier(due_ns, now_ns + LOOK_NS);
    else
        feed->asleep = true;

    uint64_t wait_ms = due_ns > now_ns ? (due_ns - now_ns - 1) / NS_PER_MS + 1 : 0;
    if (mailbox_is_empty(&feed->inbox))
        poll(&(struct pollfd){.fd = feed->inbox.fd, .events = POLLIN}, 1,
             (int)earlier(wait_ms, INT_MAX));
    feed->asleep = false;
}

static bool was_clock_set(struct capture_time before, struct capture_time after)
{
    uint64_t step_ns = after.wall_ns - before.wall_ns - (after.monotonic_ns - before.monotonic_ns);
    return before.wall_ns && step_ns + CLOCK_STEP_NS > 2 * CLOCK_STEP_NS;
}

static void *run(void *argument)
{
    struct recorder *recorder = argument;
    for (;;) {
        struct capture_time woke = capture_time_now();
        /* A stretch across the step would claim times of day that it never saw. */
        if (was_clock_set(recorder->woke, woke))
            index_break(&recorder->index);
        recorder->woke = woke;
        recorder->shadow.spent_ns = 0;
        mailbox_deliver_signalled(&recorder->feed.inbox, recorder);
        if (recorder->stopping)
            return NULL;
        uint64_t due_ns = chains_expire(&recorder->chains, woke.monotonic_ns);
        if (index_due_ns(&recorder->index) <= woke.monotonic_ns) {
            cover(recorder, woke);
            index_send(&recorder->index);
        }
        wait_until(recorder, earlier(due_ns, index_due_ns(&recorder->index)));
    }
}

/* Starting and stopping */

/* It stays zero where /proc is hidden. */
static void read_boot_id(uint8_t id[CAPTURE_BOOT_ID_BYTES])
{
    char text[sizeof "01234567-0123-0123-0123-0123456789ab"] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool is_whole = file && fgets(text, sizeof text, file) && strlen(text) == sizeof text - 1;
    if (file)
        fclose(file);
    const int hexadecimal = 16;
    for (size_t i = 0, at = 0; is_whole && i < CAPTURE_BOOT_ID_BYTES && at + 2 < sizeof text; i++) {
        at += text[at] == '-';
        id[i] = (uint8_t)strtoul((char[]){text[at], text[at + 1], '\0'}, NULL, hexadecimal);
        at += 2;
    }
}

static void set_up_chains(struct recorder *recorder)
{
    struct chains *chains = &recorder->chains;
    chains->feed = &recorder->feed;
    chains->shadow = &recorder->shadow;
    chains->writer = recorder->writer;
    struct capture_header *header = &chains->capture.header;
    read_boot_id(header->boot_id);
    header->backend = recorder->backend->id;
    snprintf(header->device, sizeof header->device, "%s", recorder->backend->description);
    snprintf(header->driver, sizeof header->driver, "%s", recorder->backend->driver);
    snprintf(header->daemon_version, sizeof header->daemon_version, PHYD_VERSION);
    chains_init(chains);
}

static void set_up_index(struct recorder *recorder, const struct config *config)
{
    struct index *index = &recorder->index;
    index->writer = recorder->writer;
    index->roster = &recorder->roster;
    index->counters = &recorder->feed.counters;
    index->boot_id = recorder->chains.capture.header.boot_id;
    index->run = capture_time_now().wall_ns;
    index->file_bytes = config->index_mib * BYTES_PER_MIB / INDEX_FILES;
    index_switch(index, config->record_mode != PHYD_RECORD_OFF);
}

static bool stop_writer(struct recorder *recorder, const struct timespec *deadline)
{
    return !recorder->writer || writer_stop(recorder->writer, deadline);
}

/* A quarter of the memory is for jobs' data, a quarter for what waits for the disk, and half for
 * the shadow check, which needs soft bits beside the data. */
static bool start(struct recorder *recorder, const struct config *config, struct backend *backend,
                  int folder_fd)
{
    struct recorder_feed *feed = &recorder->feed;
    size_t quarter_bytes = config->recorder_mib * BYTES_PER_MIB / 4;
    if (!mailbox_init(&feed->inbox) || !pool_init(&feed->pool, quarter_bytes, true) ||
        !shadow_init(&recorder->shadow, feed, 2 * quarter_bytes))
        return false;
    errno = -backend->ops->attach_arena(backend, feed->pool.base, feed->pool.bytes);
    if (errno)
        return false;
    recorder->backend = backend;
    if (folder_fd >= 0) {
        recorder->writer = writer_create(config, folder_fd, quarter_bytes, &feed->counters);
        if (!recorder->writer)
            return false;
    }
    set_up_chains(recorder);
    set_up_index(recorder, config);
    return start_quiet_thread(&recorder->thread, "phyd-recorder", run, recorder);
}

static void tune_feed(struct recorder_feed *feed, const struct config *config)
{
    feed->checks_urgent = config->shadow_urgent;
    feed->check_one_in = config->shadow_one_in;
    feed->check_most_bytes = (size_t)config->shadow_max_kib << 10;
    feed->default_iterations = config->default_iterations;
    feed->chain_timeout_ns = config->harq_expiry_ms * NS_PER_MS;
}

struct recorder *recorder_create(const struct config *config, struct backend *backend,
                                 int folder_fd)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return NULL;
    recorder->feed.handle_note = handle_note;
    recorder->feed.has_folder = folder_fd >= 0;
    tune_feed(&recorder->feed, config);
    recorder->feed.mode = config->record_mode;
    if (start(recorder, config, backend, folder_fd))
        return recorder;
    int error = errno;
    stop_writer(recorder, NULL);
    recorder_destroy(recorder);
    errno = error;
    return NULL;
}

static void post(struct recorder *recorder, struct letter *letter,
                 void (*handle)(void *recorder, void *subject), void *subject)
{
    *letter = (struct letter){.handle = handle, .subject = subject};
    mailbox_post(&recorder->feed.inbox, letter);
}

bool recorder_stop(struct recorder *recorder, enum capture_end end)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_SECONDS;
    recorder->stop_reason = end;
    post(recorder, &recorder->stop, handle_stop, NULL);
    if (pthread_timedjoin_np(recorder->thread, NULL, &deadline) == 0 &&
        stop_writer(recorder, &deadline))
        return true;
    log_event(LOG_ERR, "capture-lost",
              "the last captures were not on the disk after %d s, and are lost", STOP_SECONDS);
    return false;
}

void recorder_destroy(struct recorder *recorder)
{
    struct pool *pool = &recorder->feed.pool;
    if (recorder->writer)
        writer_destroy(recorder->writer);
    if (recorder->backend)
        recorder->backend->ops->detach_arena(recorder->backend, pool->base, pool->bytes);
    shadow_destroy(&recorder->shadow);
    pool_destroy(pool);
    mailbox_destroy(&recorder->feed.inbox);
    free(recorder);
}

/* For the control thread */

struct recorder_feed *recorder_feed(struct recorder *recorder)
{
    return &recorder->feed;
}

bool recorder_has_uring(const struct recorder *recorder)
{
    return recorder->writer && writer_has_uring(recorder->writer);
}

void recorder_retune(struct recorder *recorder, const struct config *config)
{
    tune_feed(&recorder->feed, config);
    mailbox_signal(&recorder->feed.inbox); /* a chain may be due sooner */
    if (recorder->writer)
        writer_set_quota(recorder->writer, config->capture_quota_mib * BYTES_PER_MIB);
}

void recorder_add_client(struct recorder *recorder, struct recorded_client *client)
{
    client->came = capture_time_now();
    post(recorder, &client->on_arrival, handle_arrival, client);
}

void recorder_remove_client(struct recorder *recorder, struct recorded_client *client,
                            enum capture_end end)
{
    client->left = capture_time_now();
    client->end = end;
    post(recorder, &client->on_departure, handle_departure, client);
}

void recorder_post_order(struct recorder *recorder, struct recorder_order *order)
{
    order->posted = capture_time_now();
    post(recorder, &order->flush.letter, handle_order, order);
}
