#include "daemon/recorder/remnant.h"

#include "proto/hash.h"

enum {
    CLIENT_HASHES = 4096,
    QUIET_SHARE = 32, /* a quiet client has at most one part in this many of a file */
    KEPT_SHARE = 8,   /* and all that are kept, in this many */
};

static bool is_job(const struct capture_index_record *record)
{
    return record->type == CAPTURE_INDEX_JOB;
}

static unsigned client_of(const struct capture_index_record *record, bool by_name)
{
    return (by_name ? hash_bytes(record->client, sizeof record->client)
                    : hash_pair(0, record->connection)) %
           CLIENT_HASHES;
}

/* Unless that would keep too many, drops all but the quiet clients' jobs and returns true. */
static bool keep_the_quiet(struct capture_index_record *records, size_t count, bool by_name)
{
    uint32_t jobs[CLIENT_HASHES] = {0};
    for (size_t i = 0; i < count; i++)
        jobs[client_of(&records[i], by_name)] += is_job(&records[i]);
    size_t kept = 0;
    for (size_t client = 0; client < CLIENT_HASHES; client++)
        kept += jobs[client] <= count / QUIET_SHARE ? jobs[client] : 0;
    if (!by_name && kept > count / KEPT_SHARE)
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_job(&records[i]) && jobs[client_of(&records[i], by_name)] > count / QUIET_SHARE)
            records[i].type = CAPTURE_INDEX_TICK;
    return true;
}

/* By connection, since two cells may have one name; or else by name, for one that reconnects. */
void remnant_drop_floods(struct capture_index_record *records, size_t count)
{
    if (!keep_the_quiet(records, count, false))
        keep_the_quiet(records, count, true);
}

size_t remnant_make(struct capture_index_record *remnant, struct capture_index_record begin,
                    const struct capture_index_record *records, size_t count)
{
    size_t made = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_job(&records[i]) || !capture_index_is_sound(&records[i]))
            continue;
        begin.time = records[i].time;
        capture_index_seal(&begin);
        remnant[made++] = begin;
        remnant[made++] = records[i];
    }
    return made;
}
