/* Turns what the recorder's thread hears into index files, in stretches that have lost nothing. */
#ifndef DAEMON_RECORDER_INDEX_H
#define DAEMON_RECORDER_INDEX_H

#include "daemon/recorder/roster.h"
#include "daemon/recorder/writer.h"
#include "proto/capture/index.h"

enum {
    INDEX_PIECE_RECORDS = 256
};

struct index {
    /* Set by its owner, with the rest zeroed. */
    struct writer *writer;
    const struct roster *roster;
    struct recorder_counters *counters;
    const uint8_t *boot_id;
    uint64_t run;
    uint64_t file_bytes; /* a file that has reached this is followed by another */

    bool is_on;
    bool in_stretch;
    struct capture_time latest; /* in the stretch */
    uint64_t losses;            /* the feed's, as last seen */
    uint64_t file_wall_ns;
    uint64_t sent_bytes; /* of that file; its last record is a tick */
    uint64_t sent_ns;
    unsigned count, jobs;
    struct capture_index_record piece[INDEX_PIECE_RECORDS];
};

/* Only an index that has a writer can be on. The other calls do nothing while it is off. */
void index_switch(struct index *index, bool on);

/* Ends the stretch. What comes next begins another. */
void index_break(struct index *index);

/* Before each of the next three: how many jobs had been lost by the time that it is about. */
void index_note_losses(struct index *index, uint64_t losses);

/* `type` is CONNECTED, before the client joins the roster, or LEFT, before it is taken off. */
void index_add_client(struct index *index, enum capture_index_type type,
                      const struct recorded_client *client);
void index_add_job(struct index *index, const struct recorded_client *client,
                   const struct capture_round *round, uint64_t chain);

/* All that happened before `time` has been added. */
void index_cover(struct index *index, struct capture_time time);

/* When index_send() is next due; UINT64_MAX for never. */
uint64_t index_due_ns(const struct index *index);
void index_send(struct index *index);

#endif
