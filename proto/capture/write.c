/* From a capture to its file's bytes. */
#include <string.h>

#include "proto/capture/layout.h"

/* With no `file` it only counts. */
struct output {
    uint8_t *file;
    size_t bytes;
};

static void put_part(struct output *output, struct capture_part part, const void *content)
{
    size_t padded = capture_padded(part.bytes);
    if (output->file) {
        uint8_t *start = output->file + output->bytes;
        memcpy(start, &part, sizeof part);
        memcpy(start + sizeof part, content, part.bytes);
        memset(start + sizeof part + part.bytes, 0, padded - part.bytes);
    }
    output->bytes += sizeof part + padded;
}

static size_t put_parts(const struct capture *capture, void *file)
{
    struct output output = {file, sizeof(struct capture_preamble)};
    put_part(&output, (struct capture_part){CAPTURE_PART_HEADER, 0, sizeof capture->header},
             &capture->header);
    for (unsigned i = 0; i < capture->round_count; i++) {
        const struct capture_round *round = &capture->rounds[i];
        put_part(&output, (struct capture_part){CAPTURE_PART_ROUND, 0, CAPTURE_ROUND_BYTES}, round);
        for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
            const struct capture_section *section = &round->sections[role];
            if (section->data)
                put_part(&output, (struct capture_part){CAPTURE_PART_SECTION, role, section->bytes},
                         section->data);
        }
    }
    return output.bytes;
}

size_t capture_file_bytes(const struct capture *capture)
{
    return put_parts(capture, NULL);
}

void capture_serialise(const struct capture *capture, void *bytes)
{
    struct capture_preamble preamble = {.version = CAPTURE_VERSION,
                                        .file_bytes = put_parts(capture, bytes)};
    memcpy(preamble.magic, CAPTURE_MAGIC, sizeof preamble.magic);
    memcpy(bytes, &preamble, sizeof preamble);
    preamble.crc = capture_crc(bytes, preamble.file_bytes);
    memcpy(bytes, &preamble, sizeof preamble);
}
