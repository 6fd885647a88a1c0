/* The framing of a capture file: a preamble, then parts. For capture_*.c and their tests. */
#ifndef PROTO_CAPTURE_LAYOUT_H
#define PROTO_CAPTURE_LAYOUT_H

#include <assert.h>
#include <zlib.h>

#include "proto/capture/capture.h"

/* A transfer that drops the eighth bit or rewrites line ends spoils it. */
#define CAPTURE_MAGIC "\x89PHYCP\r\n"

struct capture_preamble {
    char magic[CAPTURE_MAGIC_BYTES];
    uint32_t version;
    uint32_t crc; /* of all that follows it */
    uint64_t file_bytes;
};

enum capture_part_type {
    CAPTURE_PART_HEADER = 1,
    CAPTURE_PART_ROUND = 2,
    CAPTURE_PART_SECTION = 3, /* of the round before it */
};

/* Its content follows, padded with zeros to CAPTURE_PART_ALIGNMENT. */
struct capture_part {
    uint32_t type; /* enum capture_part_type */
    uint32_t role; /* of a section: enum job_span_role */
    uint64_t bytes;
};

enum {
    CAPTURE_PART_ALIGNMENT = 8,
    CAPTURE_ROUND_BYTES = offsetof(struct capture_round, sections),
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structs are stored as they are");
static_assert(sizeof CAPTURE_MAGIC == CAPTURE_MAGIC_BYTES + 1, "file layout");
static_assert(sizeof(struct capture_preamble) == 24, "file layout");
static_assert(sizeof(struct capture_part) == 16, "file layout");
static_assert(offsetof(struct capture_header, client_pid) == 32, "file layout");
static_assert(offsetof(struct capture_header, client) == 48, "file layout");
static_assert(offsetof(struct capture_header, driver) == 272, "file layout");
static_assert(sizeof(struct capture_header) == 368, "file layout");
static_assert(offsetof(struct capture_round, completion) == 184, "file layout");
static_assert(offsetof(struct capture_round, accepted) == 312, "file layout");
static_assert(offsetof(struct capture_round, number) == 336, "file layout");
static_assert(CAPTURE_ROUND_BYTES == 344, "file layout");

static inline size_t capture_padded(size_t bytes)
{
    return (bytes + CAPTURE_PART_ALIGNMENT - 1) / CAPTURE_PART_ALIGNMENT * CAPTURE_PART_ALIGNMENT;
}

/* What the preamble's crc must be, for a file that is at least a preamble. */
static inline uint32_t capture_crc(const uint8_t *file, size_t bytes)
{
    const size_t start = offsetof(struct capture_preamble, file_bytes);
    return (uint32_t)crc32_z(0, file + start, bytes - start);
}

#endif
