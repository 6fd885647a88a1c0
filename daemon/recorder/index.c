#include "daemon/recorder/index.h"

#include <string.h>

/* How long after one piece the next is sent: with news, with only clients, and with nothing. */
#define NEWS_NS (20 * NS_PER_MS)
#define PRESENCE_NS NS_PER_SECOND
#define SOLITUDE_NS (60 * NS_PER_SECOND)

enum {
    RECORD_BYTES = sizeof(struct capture_index_record)
};

static void extend(struct index *index, struct capture_time time)
{
    if (time.monotonic_ns > index->latest.monotonic_ns)
        index->latest = time;
}

static void put(struct index *index, struct capture_index_record record)
{
    capture_index_seal(&record);
    index->piece[index->count++] = record;
}

/* A piece ends with a tick, and one that goes on with the stretch starts on that tick. So an idle
 * daemon rewrites one record, and its index does not grow. */
void index_send(struct index *index)
{
    if (!index->in_stretch)
        return;
    put(index, (struct capture_index_record){.type = CAPTURE_INDEX_TICK, .time = index->latest});
    struct parcel *parcel = writer_take(index->writer, pool_account(0, POOL_INDEX),
                                        (struct file_id){index->file_wall_ns, FILE_INDEX},
                                        (size_t)index->count * RECORD_BYTES);
    if (parcel) {
        bool goes_on = index->piece[0].type != CAPTURE_INDEX_BEGIN;
        parcel->offset = index->sent_bytes - (goes_on ? RECORD_BYTES : 0);
        parcel->jobs = index->jobs;
        memcpy(parcel->data, index->piece, parcel->bytes);
        index->sent_bytes = parcel->offset + parcel->bytes;
        writer_post(index->writer, parcel);
    } else {
        index->counters->index_dropped += index->jobs;
        index->in_stretch = false;
    }
    index->count = index->jobs = 0;
    index->sent_ns = clock_now_ns();
}

static void append(struct index *index, struct capture_index_record record)
{
    if (!index->in_stretch)
        return;
    extend(index, record.time);
    put(index, record);
    index->jobs += record.type == CAPTURE_INDEX_JOB;
    if (index->count == INDEX_PIECE_RECORDS - 1)
        index_send(index);
}

static struct capture_index_record record_of(enum capture_index_type type,
                                             const struct recorded_client *client,
                                             struct capture_time time)
{
    struct capture_index_record record = {
        .type = type, .time = time, .connection = client->connection};
    memcpy(record.client, client->name, sizeof record.client);
    return record;
}

static void begin_stretch(struct index *index, struct capture_time time)
{
    struct capture_index_record begin = {
        .type = CAPTURE_INDEX_BEGIN, .time = time, .begin.run = index->run};
    memcpy(begin.begin.boot_id, index->boot_id, sizeof begin.begin.boot_id);
    index->in_stretch = true;
    append(index, begin);
    const struct recorded_client *client;
    LIST_FOREACH (client, index->roster, link)
        append(index, record_of(CAPTURE_INDEX_CONNECTED, client, client->came));
}

void index_break(struct index *index)
{
    index_send(index);
    index->in_stretch = false;
}

/* Whatever was lost, was lost before now. A new file after a full one leaves no gap. */
static void ensure_stretch(struct index *index)
{
    bool is_spoilt = !index->file_wall_ns || writer_has_failed(index->writer, index->file_wall_ns);
    bool is_unbroken = index->in_stretch && !is_spoilt;
    if (is_spoilt || index->sent_bytes >= index->file_bytes) {
        index_break(index);
        /* Readers take a run's files in the order of their names, whatever the clock does. */
        uint64_t wall_ns = capture_time_now().wall_ns;
        index->file_wall_ns = wall_ns > index->file_wall_ns ? wall_ns : index->file_wall_ns + 1;
        index->sent_bytes = 0;
    }
    if (!index->in_stretch)
        begin_stretch(index, is_unbroken ? index->latest : capture_time_now());
}

void index_switch(struct index *index, bool on)
{
    index->is_on = on && index->writer;
    if (index->is_on)
        ensure_stretch(index);
    else
        index_break(index);
}

void index_note_losses(struct index *index, uint64_t losses)
{
    if (losses <= index->losses)
        return;
    index->losses = losses;
    index_break(index);
}

void index_add_client(struct index *index, enum capture_index_type type,
                      const struct recorded_client *client)
{
    if (!index->is_on)
        return;
    ensure_stretch(index);
    append(index,
           record_of(type, client, type == CAPTURE_INDEX_LEFT ? client->left : client->came));
}

void index_add_job(struct index *index, const struct recorded_client *client,
                   const struct capture_round *round, uint64_t chain)
{
    if (!index->is_on)
        return;
    struct capture_index_record record = record_of(CAPTURE_INDEX_JOB, client, round->accepted);
    record.job = capture_index_summarise(round, chain);
    ensure_stretch(index);
    index->counters->index_dropped += !index->in_stretch;
    append(index, record);
}

void index_cover(struct index *index, struct capture_time time)
{
    if (!index->is_on)
        return;
    ensure_stretch(index);
    extend(index, time);
}

uint64_t index_due_ns(const struct index *index)
{
    if (!index->is_on)
        return UINT64_MAX;
    if (index->jobs)
        return index->sent_ns + NEWS_NS;
    return index->sent_ns +
           (index->count || !LIST_EMPTY(index->roster) ? PRESENCE_NS : SOLITUDE_NS);
}
