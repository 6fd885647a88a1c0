/* From a file's bytes, which may be anything, to a capture that its user can trust. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/capture/layout.h"
#include "proto/capture/pusch.h"
#include "proto/capture/signal.h"
#include "proto/kinds.h"

__attribute__((format(printf, 3, 4))) static enum capture_flaw
refuse(char error[CAPTURE_ERROR_BYTES], enum capture_flaw flaw, const char *format, ...)
{
    static const char *const openings[] = {
        [CAPTURE_NOT_A_CAPTURE] = "is not a capture",
        [CAPTURE_TRUNCATED] = "is truncated",
        [CAPTURE_CORRUPT] = "is corrupt",
        [CAPTURE_NEWER] = "needs a newer phyctl",
        [CAPTURE_TOO_LARGE] = "is too large",
    };
    int length = snprintf(error, CAPTURE_ERROR_BYTES, "%s: ", openings[flaw]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error + length, CAPTURE_ERROR_BYTES - (size_t)length, format, arguments);
    va_end(arguments);
    return flaw;
}

bool capture_has_magic(const void *bytes, size_t count)
{
    return count > 0 && memcmp(bytes, CAPTURE_MAGIC,
                               count < CAPTURE_MAGIC_BYTES ? count : CAPTURE_MAGIC_BYTES) == 0;
}

static enum capture_flaw check_preamble(const uint8_t *file, size_t bytes, char *error)
{
    struct capture_preamble preamble;
    if (bytes > 0 && !capture_has_magic(file, bytes))
        return refuse(error, CAPTURE_NOT_A_CAPTURE,
                      "it does not start as one (if it was copied, copy it as binary)");
    if (bytes < sizeof preamble)
        return refuse(error, CAPTURE_TRUNCATED, "it has only %zu bytes (copy it again)", bytes);

    memcpy(&preamble, file, sizeof preamble);
    if (preamble.version > CAPTURE_VERSION)
        return refuse(error, CAPTURE_NEWER,
                      "it has format version %" PRIu32 ", and this one reads up to %d",
                      preamble.version, CAPTURE_VERSION);
    if (bytes > CAPTURE_MAX_BYTES)
        return refuse(error, CAPTURE_TOO_LARGE, "it has %zu bytes, and a capture at most %d", bytes,
                      CAPTURE_MAX_BYTES);
    if (preamble.version == 0 || preamble.file_bytes > CAPTURE_MAX_BYTES)
        return refuse(error, CAPTURE_CORRUPT, "its version or its length is impossible");
    if (bytes < preamble.file_bytes)
        return refuse(error, CAPTURE_TRUNCATED,
                      "it has %zu of its %" PRIu64 " bytes (copy it again)", bytes,
                      preamble.file_bytes);
    if (bytes > preamble.file_bytes)
        return refuse(error, CAPTURE_CORRUPT,
                      "it has %zu bytes, and should end after %" PRIu64 " (copy it again)", bytes,
                      preamble.file_bytes);
    if (capture_crc(file, bytes) != preamble.crc)
        return refuse(error, CAPTURE_CORRUPT, "its checksum does not match (copy it again)");
    return CAPTURE_SOUND;
}

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

static bool take_header(struct capture_header *header, const struct capture_part *part,
                        const uint8_t *content)
{
    if (part->type != CAPTURE_PART_HEADER || part->bytes < sizeof *header)
        return false;
    memcpy(header, content, sizeof *header);
    END_TEXT(header->client);
    END_TEXT(header->device);
    END_TEXT(header->driver);
    END_TEXT(header->daemon_version);
    return true;
}

static bool take_round(struct capture *capture, const struct capture_part *part,
                       const uint8_t *content)
{
    if (capture->round_count == CAPTURE_MAX_ROUNDS || part->bytes < CAPTURE_ROUND_BYTES)
        return false;
    struct capture_round *round = &capture->rounds[capture->round_count++];
    *round = (struct capture_round){0};
    memcpy(round, content, CAPTURE_ROUND_BYTES);
    return true;
}

static bool take_section(struct capture *capture, const struct capture_part *part,
                         const uint8_t *content)
{
    if (capture->round_count == 0)
        return false;
    if (part->role >= JOB_SPAN_ROLES)
        return true;
    struct capture_section *section =
        &capture->rounds[capture->round_count - 1].sections[part->role];
    if (section->data)
        return false;
    *section = (struct capture_section){content, part->bytes};
    return true;
}

/* Returns the part's length with its padding, or 0 if it can't be right. Parts, sections and fields
 * that a later version added are passed over. */
static size_t take_part(struct capture *capture, const uint8_t *start, size_t left, bool first)
{
    struct capture_part part;
    if (left < sizeof part)
        return 0;
    memcpy(&part, start, sizeof part);
    if (part.bytes > left || capture_padded(part.bytes) > left - sizeof part)
        return 0;

    const uint8_t *content = start + sizeof part;
    bool taken = part.type != CAPTURE_PART_HEADER;
    if (first)
        taken = take_header(&capture->header, &part, content);
    else if (part.type == CAPTURE_PART_ROUND)
        taken = take_round(capture, &part, content);
    else if (part.type == CAPTURE_PART_SECTION)
        taken = take_section(capture, &part, content);
    return taken ? sizeof part + capture_padded(part.bytes) : 0;
}

static enum phyd_field check_job(struct phyd_job job)
{
    struct phyd_sizes sizes;
    enum phyd_field field = phyd_job_sizes(&job, &sizes);
    if (field)
        return field;
    struct job_spans spans = job_spans_of(&job);
    uint64_t bytes = job_spans_pack(&spans, 0);
    job_set_spans(&job, &spans);
    return kind_row_of(job.kind)->is_recorded ? phyd_job_check(&job, bytes) : PHYD_FIELD_KIND;
}

static bool has_fitting_weights(const struct capture_round *round)
{
    struct capture_section parameters = round->sections[JOB_WEIGHTS_UPLOAD];
    if (!parameters.data && !capture_round_has_weights(round))
        return !capture_round_has_output(round) || capture_round_can_run(round);

    uint64_t id;
    if (!capture_round_has_input(round) || !signal_needs_weights(&round->job, &id) ||
        !parameters.data || parameters.bytes != sizeof(struct phyd_weights))
        return false;
    struct phyd_job upload = {.kind = PHYD_WEIGHTS_UPLOAD, .weights = capture_round_upload(round)};
    struct phyd_sizes sizes;
    return phyd_job_sizes(&upload, &sizes) == PHYD_FIELD_NONE &&
           sizes.input_bytes == round->sections[JOB_WEIGHTS].bytes &&
           signal_weights_suit(&upload.weights, &round->job);
}

static bool has_length(struct capture_section section, uint64_t bytes)
{
    return section.bytes == bytes && (bytes || !section.data);
}

static bool has_fitting_sections(const struct capture_round *round)
{
    bool reads = capture_round_has_input(round);
    bool writes = capture_round_has_output(round);
    if (writes && !(reads && capture_round_has_result(round)))
        return false;
    struct job_spans spans = job_spans_of(&round->job);
    /* The recorder keeps an input only if it has room for the output too, and so must a rerun. */
    if (reads && spans.of[JOB_OUTPUT].bytes > CAPTURE_MAX_BYTES)
        return false;
    for (unsigned role = 0; role < JOB_WEIGHTS_UPLOAD; role++) {
        uint64_t bytes = (job_span_is_written(role) ? writes : reads) ? spans.of[role].bytes : 0;
        if (!has_length(round->sections[role], bytes))
            return false;
    }
    size_t llr_bytes =
        reads && capture_round_has_result(round) ? capture_llr_bytes(&round->job) : 0;
    return has_length(round->sections[JOB_LLRS], llr_bytes) && has_fitting_weights(round);
}

static enum capture_flaw check_round(const struct capture_round *round, unsigned number,
                                     char *error)
{
    enum phyd_field field = check_job(round->job);
    if (field == PHYD_FIELD_KIND && round->job.kind > PHYD_WEIGHTS_RELEASE)
        return refuse(error, CAPTURE_NEWER, "round %u is a job of the unknown kind %u", number,
                      round->job.kind);
    if (field == PHYD_FIELD_RESERVED)
        return refuse(error, CAPTURE_NEWER, "the job of round %u has a field that is unknown",
                      number);
    if (field)
        return refuse(error, CAPTURE_CORRUPT, "the job of round %u has an invalid %s", number,
                      phyd_field_name(field));
    if (round->completion.status < PHYD_OK || round->completion.status > PHYD_DISCONNECTED)
        return refuse(error, CAPTURE_CORRUPT, "round %u has the status %u", number,
                      round->completion.status);
    if (round->default_iterations < 1 || round->default_iterations > PHYD_MAX_ITERATIONS)
        return refuse(error, CAPTURE_CORRUPT, "round %u has a default limit of %u iterations",
                      number, round->default_iterations);
    if (!has_fitting_sections(round))
        return refuse(error, CAPTURE_CORRUPT, "the data of round %u does not fit its job", number);
    return CAPTURE_SOUND;
}

enum capture_flaw capture_parse(const void *bytes, size_t count, struct capture *capture,
                                char error[CAPTURE_ERROR_BYTES])
{
    enum capture_flaw flaw = check_preamble(bytes, count, error);
    if (flaw)
        return flaw;

    capture->round_count = 0;
    for (size_t offset = sizeof(struct capture_preamble); offset < count;) {
        size_t length = take_part(capture, (const uint8_t *)bytes + offset, count - offset,
                                  offset == sizeof(struct capture_preamble));
        if (length == 0)
            return refuse(error, CAPTURE_CORRUPT,
                          "the part at byte %zu is out of place, or has a wrong length", offset);
        offset += length;
    }
    if (capture->round_count == 0)
        return refuse(error, CAPTURE_CORRUPT, "it has no round");
    for (unsigned i = 0; i < capture->round_count && !flaw; i++)
        flaw = check_round(&capture->rounds[i], i + 1, error);
    for (unsigned i = 0; capture->round_count > 1 && i < capture->round_count && !flaw; i++)
        if (!kind_row_of(capture->rounds[i].job.kind)->has_chains)
            flaw = refuse(error, CAPTURE_CORRUPT, "round %u is a job that has no chain", i + 1);
    for (unsigned i = 1; i < capture->round_count && !flaw; i++)
        if (job_family_of(&capture->rounds[i].job) != capture_family(capture))
            flaw = refuse(error, CAPTURE_CORRUPT, "round %u is a job of another sort", i + 1);
    return flaw;
}

const char *capture_end_name(unsigned end)
{
    static const char *const names[] = {
        [CAPTURE_END_SUCCESS] = "success",
        [CAPTURE_END_SINGLE] = "single",
        [CAPTURE_END_NEW_DATA] = "new-data",
        [CAPTURE_END_RELEASE] = "release",
        [CAPTURE_END_CLIENT_LEFT] = "client-left",
        [CAPTURE_END_TIMEOUT] = "timeout",
        [CAPTURE_END_FLUSH] = "flush",
        [CAPTURE_END_SHUTDOWN] = "shutdown",
        [CAPTURE_END_DEVICE_FAULT] = "device-fault",
        [CAPTURE_END_LIMIT] = "limit",
        [CAPTURE_END_KILLED] = "killed",
    };
    return end < sizeof names / sizeof *names && names[end] ? names[end] : "unknown";
}
