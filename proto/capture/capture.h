/* A capture: the rounds of one HARQ chain, or one job of any other sort, with all that they read
 * and wrote. docs/capture-format.md has the file's layout, of which these structs are a part. */
#ifndef PROTO_CAPTURE_CAPTURE_H
#define PROTO_CAPTURE_CAPTURE_H

#include <phyd/job.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/job_spans.h"

#define CAPTURE_SUFFIX ".phycap"
#define CAPTURE_OK_SUFFIX "-ok" CAPTURE_SUFFIX
#define CAPTURE_DRAFT_SUFFIX CAPTURE_SUFFIX ".open"

enum {
    CAPTURE_VERSION = 1,
    CAPTURE_MAX_ROUNDS = 16,
    CAPTURE_MAX_BYTES = 512 << 20,
    CAPTURE_CLIENT_BYTES = 64,
    CAPTURE_BOOT_ID_BYTES = 16,
    CAPTURE_MAGIC_BYTES = 8,
    CAPTURE_ERROR_BYTES = 256,
};

/* One moment on both clocks. */
struct capture_time {
    uint64_t monotonic_ns; /* comparable only within one boot */
    uint64_t wall_ns;      /* since 1970, UTC */
};

/* Why the chain ended. */
enum capture_end {
    CAPTURE_END_SUCCESS = 1,
    CAPTURE_END_SINGLE = 2, /* it failed, and had no HARQ or was only sampled */
    CAPTURE_END_NEW_DATA = 3,
    CAPTURE_END_RELEASE = 4,
    CAPTURE_END_CLIENT_LEFT = 5,
    CAPTURE_END_TIMEOUT = 6,
    CAPTURE_END_FLUSH = 7,
    CAPTURE_END_SHUTDOWN = 8,
    CAPTURE_END_DEVICE_FAULT = 9,
    CAPTURE_END_LIMIT = 10,  /* of rounds, or of the recorder's memory */
    CAPTURE_END_KILLED = 11, /* the chain was still open when the daemon died */
};

enum capture_flag {
    CAPTURE_FAULT_INJECTED = 1 << 0, /* phyd --inject-fault named this client */
};

/* Texts end with a zero, and may hold any other byte: escape them. */
struct capture_header {
    uint64_t chain;      /* unique in its folder, and the same in the index */
    uint64_t connection; /* counts from 1 in each run of the daemon */
    uint8_t boot_id[CAPTURE_BOOT_ID_BYTES];
    uint32_t client_pid;
    uint32_t flags; /* enum capture_flag */
    uint32_t arithmetic_version;
    uint16_t backend; /* enum phyd_backend */
    uint16_t end;     /* enum capture_end */
    char client[CAPTURE_CLIENT_BYTES];
    char device[160]; /* "NVIDIA H100 80GB HBM3", "avx2, 4 workers" */
    char driver[64];  /* empty for the cpu backend */
    char daemon_version[32];
};

/* What the daemon's own rerun on the CPU found. */
enum capture_shadow {
    CAPTURE_SHADOW_UNCHECKED = 0,
    CAPTURE_SHADOW_AGREES = 1,
    CAPTURE_SHADOW_DIFFERS = 2,
};

enum capture_round_flag {
    /* The job ran in the client's memory, and its data was copied beside the run. A client that
     * wrote there meanwhile makes it differ from a rerun. */
    CAPTURE_COPIED_BESIDE = 1 << 0,
    /* The client submitted a larger job, of which this is the piece that the shadow check took: see
     * proto/job_piece.h. Its clipped samples were not counted apart. */
    CAPTURE_PIECE = 1 << 1,
};

struct capture_section {
    const uint8_t *data; /* NULL if the job has no such span, or it was not recorded */
    size_t bytes;
};

struct capture_round {
    struct phyd_job job; /* as submitted, so its offsets mean nothing here */
    struct phyd_completion completion;
    struct capture_time accepted;
    /* Rounds whose soft bits the daemon combined have the same history, and count from 0 in it.
     * New data and PHYD_DONE_HARQ_LOST start another. A job with no HARQ has 0 for both. */
    uint64_t history;
    uint32_t number;
    uint8_t default_iterations; /* the limit in force, if the job names none */
    uint8_t shadow;             /* enum capture_shadow */
    uint16_t flags;             /* enum capture_round_flag */

    /* By enum job_span_role, each as long as job_spans_of() says. All that the job reads is there
     * or none is, and likewise all that it writes, which needs the former and a result. The
     * weights' two sections are an exception: see proto/capture/signal.h. So is JOB_LLRS, which a
     * PUSCH round has if it has its input and a result. */
    struct capture_section sections[JOB_SPAN_ROLES];
};

struct capture {
    struct capture_header header;
    unsigned round_count; /* at least 1; oldest first, and some may be missing */
    struct capture_round rounds[CAPTURE_MAX_ROUNDS];
};

static inline bool capture_round_has_input(const struct capture_round *round)
{
    return round->sections[JOB_INPUT].data != NULL;
}

static inline bool capture_round_has_output(const struct capture_round *round)
{
    return round->sections[JOB_OUTPUT].data != NULL;
}

static inline bool capture_round_has_result(const struct capture_round *round)
{
    return job_has_result(&round->completion);
}

enum capture_flaw {
    CAPTURE_SOUND = 0,
    CAPTURE_NOT_A_CAPTURE,
    CAPTURE_TRUNCATED,
    CAPTURE_CORRUPT,
    CAPTURE_NEWER,
    CAPTURE_TOO_LARGE,
};

/* True if these first bytes of a file, up to CAPTURE_MAGIC_BYTES of them, start a capture. */
bool capture_has_magic(const void *bytes, size_t count);

/* The sections point into `bytes`, and are 8-byte aligned if it is. Every round's job is valid once
 * its spans are packed. A refusal leaves words to follow the file's name: "is truncated: ...". */
enum capture_flaw capture_parse(const void *bytes, size_t count, struct capture *capture,
                                char error[CAPTURE_ERROR_BYTES]);

/* The serialiser checks nothing. `bytes` has room for capture_file_bytes(). */
size_t capture_file_bytes(const struct capture *capture);
void capture_serialise(const struct capture *capture, void *bytes);

/* "success", "new-data"; "unknown" for a value that a later version added. */
const char *capture_end_name(unsigned end);

#endif
