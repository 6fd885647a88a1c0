/* The index of a capture folder: every urgent job, and who was connected when.
 * docs/capture-format.md has the files' layout. */
#ifndef PROTO_CAPTURE_INDEX_H
#define PROTO_CAPTURE_INDEX_H

#include "proto/capture/capture.h"

#define CAPTURE_INDEX_SUFFIX ".phyidx"

enum {
    CAPTURE_INDEX_VERSION = 1,
    CAPTURE_INDEX_MAX_FILE_BYTES = 64 << 20,
};

/* What is kept of an urgent job. HARQ releases and invalid jobs are left out. */
struct capture_index_summary {
    uint64_t chain; /* capture_header.chain of its capture, if one was written */
    uint32_t tbs;   /* 0 for a code block */
    uint32_t coded_bits;
    uint16_t rnti, frame, slot;
    uint16_t kind;      /* enum phyd_kind */
    uint8_t job_flags;  /* enum phyd_job_flag: which of rnti, frame and slot are known */
    uint8_t status;     /* enum phyd_status */
    uint8_t done_flags; /* enum phyd_completion_flag */
    uint8_t rv;
    uint8_t first_round; /* 1 for new data, or no HARQ */
    uint8_t reserved[3];
};

/* Writing. A file is a row of records, in stretches. Each stretch is a BEGIN, a CONNECTED for each
 * client that is already there, and then all that happened, with nothing lost, up to the latest
 * time in it. */

enum capture_index_type {
    CAPTURE_INDEX_BEGIN = 1,
    CAPTURE_INDEX_CONNECTED = 2, /* its time is when the client came, however long ago */
    CAPTURE_INDEX_LEFT = 3,
    CAPTURE_INDEX_JOB = 4,  /* its time is when the daemon accepted the job */
    CAPTURE_INDEX_TICK = 5, /* only a time */
};

struct capture_index_record {
    uint32_t crc; /* set by capture_index_seal(), like the next */
    uint16_t version;
    uint16_t type; /* enum capture_index_type */
    struct capture_time time;
    uint64_t connection;               /* CONNECTED, LEFT and JOB */
    char client[CAPTURE_CLIENT_BYTES]; /* likewise */
    union {
        struct capture_index_summary job;
        struct {
            uint8_t boot_id[CAPTURE_BOOT_ID_BYTES];
            uint64_t run; /* the same in every stretch that one daemon process writes */
        } begin;
    };
};

void capture_index_seal(struct capture_index_record *record);
bool capture_index_is_sound(const struct capture_index_record *record);

struct capture_index_summary capture_index_summarise(const struct capture_round *round,
                                                     uint64_t chain);

/* Reading. Names end with a zero, and may hold any other byte: escape them. */

struct capture_index_client {
    uint8_t boot_id[CAPTURE_BOOT_ID_BYTES];
    uint64_t run, connection; /* together they name one connection */
    char name[CAPTURE_CLIENT_BYTES];
};

struct capture_index_job {
    struct capture_index_client client;
    struct capture_time accepted;
    struct capture_index_summary summary;
};

struct capture_index_presence {
    struct capture_index_client client;
    struct capture_time from, to;
    /* If not, `to` is the last moment at which it is known to have been there: the daemon still
     * runs, or was killed, or stopped recording. */
    bool left;
};

/* Every urgent job that completed in this time, and every client with an arena, is in the index.
 * Outside such periods, that a job is absent proves nothing. A running daemon extends the last one
 * each second while it has a client, and on a flush. */
struct capture_index_period {
    uint8_t boot_id[CAPTURE_BOOT_ID_BYTES];
    struct capture_time from, to;
};

/* Each list is in the order in which it was written. */
struct capture_index {
    struct capture_index_job *jobs;
    struct capture_index_presence *presences;
    struct capture_index_period *covered;
    size_t job_count, presence_count, covered_count;
    size_t files;
    size_t damaged; /* records left out: cut short, with a wrong checksum, or of a newer version */
};

/* Reads every index file in the folder, in the order of their names; with none, the index is empty.
 * False, with a whole message in `error`, if something can't be read. Free it either way. */
bool capture_index_read(const char *folder, struct capture_index *index,
                        char error[CAPTURE_ERROR_BYTES]);

/* The same for one file's bytes, added to an index that started as {0}. False if out of memory. */
bool capture_index_add(struct capture_index *index, const void *bytes, size_t count);

void capture_index_free(struct capture_index *index);

#endif
