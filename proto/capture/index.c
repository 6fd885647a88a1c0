/* The index's records, and what a row of them says. */
#include "proto/capture/index.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "proto/capture/pusch.h"
#include "proto/kinds.h"

static_assert(sizeof(struct capture_index_summary) == 32, "file layout");
static_assert(offsetof(struct capture_index_summary, job_flags) == 24, "file layout");
static_assert(offsetof(struct capture_index_record, client) == 32, "file layout");
static_assert(offsetof(struct capture_index_record, job) == 96, "file layout");
static_assert(sizeof(struct capture_index_record) == 128, "file layout");

static uint32_t crc_of(const struct capture_index_record *record)
{
    return (uint32_t)crc32(0, (const uint8_t *)record + sizeof record->crc,
                           sizeof *record - sizeof record->crc);
}

void capture_index_seal(struct capture_index_record *record)
{
    record->version = CAPTURE_INDEX_VERSION;
    record->crc = crc_of(record);
}

bool capture_index_is_sound(const struct capture_index_record *record)
{
    return record->version == CAPTURE_INDEX_VERSION && record->crc == crc_of(record);
}

struct capture_index_summary capture_index_summarise(const struct capture_round *round,
                                                     uint64_t chain)
{
    struct capture_round decode = capture_decode_round(round);
    const struct phyd_job *job = &decode.job;
    struct phyd_ldpc ldpc = job_family_of(job) == FAMILY_LDPC ? job->ldpc : (struct phyd_ldpc){0};
    return (struct capture_index_summary){
        .chain = chain,
        .tbs = ldpc.tbs,
        .coded_bits = ldpc.coded_bits,
        .rnti = job->rnti,
        .frame = job->frame,
        .slot = job->slot,
        .kind = round->job.kind,
        .job_flags = job->flags,
        .status = (uint8_t)round->completion.status,
        .done_flags = round->completion.flags,
        .rv = ldpc.rv,
        .first_round = !(ldpc.flags & PHYD_LDPC_HARQ) || ldpc.flags & PHYD_LDPC_NEW_DATA,
    };
}

/* Reading */

struct reader {
    struct capture_index *index;
    struct capture_index_record begin; /* of the present stretch; all zeros before the first */
    bool unbroken;                     /* nothing since then was damaged */
    /* The clients that are there, as places in index->presences. */
    size_t *present;
    size_t present_count;
};

/* Gives a list room for one more. Its capacity is its count, rounded up to a power of two. NULL if
 * there is no memory, and then the list stays. */
static void *grown(void *list, size_t count, size_t item_bytes)
{
    return count & (count - 1) ? list : reallocarray(list, count ? 2 * count : 1, item_bytes);
}

static struct capture_index_client client_of(const struct reader *reader,
                                             const struct capture_index_record *record)
{
    struct capture_index_client client = {.run = reader->begin.begin.run,
                                          .connection = record->connection};
    memcpy(client.boot_id, reader->begin.begin.boot_id, sizeof client.boot_id);
    memcpy(client.name, record->client, sizeof client.name - 1);
    return client;
}

static void extend(struct capture_time *end, struct capture_time time)
{
    if (time.monotonic_ns > end->monotonic_ns)
        *end = time;
}

static void end_stretch(struct reader *reader)
{
    struct capture_index *index = reader->index;
    for (size_t i = 0; i < reader->present_count; i++)
        extend(&index->presences[reader->present[i]].to,
               index->covered[index->covered_count - 1].to);
    reader->present_count = 0;
}

static bool begin_stretch(struct reader *reader, const struct capture_index_record *record)
{
    end_stretch(reader);
    reader->begin = *record;
    reader->unbroken = true;

    struct capture_index *index = reader->index;
    struct capture_index_period period = {.from = record->time, .to = record->time};
    memcpy(period.boot_id, record->begin.boot_id, sizeof period.boot_id);
    if (index->covered_count) {
        /* A new file takes up where the one before it ends. */
        const struct capture_index_period *last = &index->covered[index->covered_count - 1];
        if (memcmp(last->boot_id, period.boot_id, sizeof period.boot_id) == 0 &&
            last->to.monotonic_ns == period.from.monotonic_ns)
            return true;
    }
    struct capture_index_period *list = grown(index->covered, index->covered_count, sizeof *list);
    if (!list)
        return false;
    index->covered = list;
    list[index->covered_count++] = period;
    return true;
}

/* Every stretch lists its clients again. The search ends with the run, which is contiguous. */
static size_t find_presence(const struct capture_index *index,
                            const struct capture_index_client *client)
{
    for (size_t i = index->presence_count; i-- > 0;) {
        const struct capture_index_client *other = &index->presences[i].client;
        if (other->run != client->run)
            break;
        if (other->connection == client->connection)
            return i;
    }
    return index->presence_count;
}

static bool add_presence(struct reader *reader, const struct capture_index_record *record)
{
    struct capture_index *index = reader->index;
    struct capture_index_client client = client_of(reader, record);
    bool was_there = record->time.monotonic_ns <= reader->begin.time.monotonic_ns;
    size_t place = was_there ? find_presence(index, &client) : index->presence_count;
    if (place == index->presence_count) {
        struct capture_index_presence *list = grown(index->presences, place, sizeof *list);
        if (!list)
            return false;
        index->presences = list;
        list[index->presence_count++] =
            (struct capture_index_presence){client, record->time, record->time, false};
    }
    size_t *present = grown(reader->present, reader->present_count, sizeof *present);
    if (!present)
        return false;
    reader->present = present;
    present[reader->present_count++] = place;
    return true;
}

static void end_presence(struct reader *reader, const struct capture_index_record *record)
{
    for (size_t i = reader->present_count; i-- > 0;) {
        struct capture_index_presence *presence = &reader->index->presences[reader->present[i]];
        if (presence->client.connection == record->connection) {
            presence->to = record->time;
            presence->left = true;
            reader->present[i] = reader->present[--reader->present_count];
            return;
        }
    }
}

static bool add_job(struct reader *reader, const struct capture_index_record *record)
{
    struct capture_index *index = reader->index;
    struct capture_index_job *list = grown(index->jobs, index->job_count, sizeof *list);
    if (!list)
        return false;
    index->jobs = list;
    list[index->job_count++] =
        (struct capture_index_job){client_of(reader, record), record->time, record->job};
    return true;
}

static bool add_record(struct reader *reader, const struct capture_index_record *record)
{
    struct capture_index *index = reader->index;
    bool sound = capture_index_is_sound(record);
    if (sound && record->type == CAPTURE_INDEX_BEGIN)
        return begin_stretch(reader, record);
    /* Without a BEGIN, nothing says which boot a time belongs to. */
    if (!sound || !reader->begin.type) {
        index->damaged++;
        reader->unbroken = false;
        return true;
    }
    if (reader->unbroken)
        extend(&index->covered[index->covered_count - 1].to, record->time);
    if (record->type == CAPTURE_INDEX_CONNECTED)
        return add_presence(reader, record);
    if (record->type == CAPTURE_INDEX_LEFT)
        end_presence(reader, record);
    return record->type != CAPTURE_INDEX_JOB || add_job(reader, record);
}

bool capture_index_add(struct capture_index *index, const void *bytes, size_t count)
{
    struct reader reader = {.index = index};
    struct capture_index_record record;
    bool added = true;
    for (size_t offset = 0; added && count - offset >= sizeof record; offset += sizeof record) {
        memcpy(&record, (const uint8_t *)bytes + offset, sizeof record);
        added = add_record(&reader, &record);
    }
    end_stretch(&reader);
    free(reader.present);
    index->damaged += count % sizeof record != 0;
    index->files++;
    return added;
}

void capture_index_free(struct capture_index *index)
{
    free(index->jobs);
    free(index->presences);
    free(index->covered);
    *index = (struct capture_index){0};
}
