/* Gathers notes into chains, has their rounds checked, and hands the closed ones to the writer. */
#ifndef DAEMON_RECORDER_CHAINS_H
#define DAEMON_RECORDER_CHAINS_H

#include "daemon/recorder/shadow.h"
#include "daemon/recorder/writer.h"

enum {
    CHAIN_BUCKETS = 4096
};

struct chains {
    /* Set by its owner, with the rest zeroed, before chains_init(). */
    struct recorder_feed *feed;
    struct shadow *shadow;
    struct writer *writer;  /* or NULL */
    struct capture capture; /* the header's fields about the daemon; the rest is work space */

    uint64_t latest_id;
    TAILQ_HEAD(, note) by_age; /* of their last rounds */
    struct note *undrafted; /* the first in that list whose last round has had no draft; or NULL */
    LIST_HEAD(chain_bucket, note) buckets[CHAIN_BUCKETS];
    uint32_t open_grains[POOL_ACCOUNTS];
};

void chains_init(struct chains *chains);

/* Takes the note over, and returns the id of its chain, which a job that is no round has too. */
uint64_t chains_add(struct chains *chains, struct note *note, struct recorded_client *client);

/* `client` is NULL for all. */
void chains_close(struct chains *chains, const struct recorded_client *client,
                  enum capture_end end);

/* Drafts and closes those that are due, and returns when the next one is; UINT64_MAX for never. */
uint64_t chains_expire(struct chains *chains, uint64_t now_ns);

#endif
