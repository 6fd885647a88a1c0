#include "client/cli/file_kind.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/foreign.h"
#include "client/cli/npy.h"
#include "proto/capture/index.h"

#define PNG_MAGIC "\x89PNG\r\n\x1a\n"
/* The palette of floor_plan_write_field() starts with the walls' black and then pure blue. */
#define FIELD_PALETTE "PLTE\0\0\0\0\0\xff"

enum {
    MOST_EXTENSIONS = 2,
    LEAST_LLR_TEXT_BYTES = 32,
};

static const struct {
    const char *text;
    const char *extensions[MOST_EXTENSIONS];
    const char *start;
} kinds[] = {
    [FILE_UNKNOWN] = {.text = "a file of another kind"},
    [FILE_CAPTURE] = {"a capture", {CAPTURE_SUFFIX}, NULL},
    [FILE_INDEX] = {"a capture folder's index", {CAPTURE_INDEX_SUFFIX}, NULL},
    [FILE_LOG] = {"a log", {".log"}, NULL},
    [FILE_LLRS] = {"LLRs", {".i8", ".i16"}, NULL},
    [FILE_FOREIGN] = {.text = "an archive or another program's data"},
    [FILE_OTHERS_NPY] = {.text = "a NumPy file that phyctl did not write"},
    [FILE_OTHERS_PNG] = {.text = "a picture that phyctl did not draw", .start = PNG_MAGIC},
    [FILE_NPY] = {"a NumPy file", {".npy"}, NULL},
    [FILE_SAMPLES] = {"samples", {".cs16", ".cf32"}, NULL},
    [FILE_BBDEV] = {"a bbdev file", {".data"}, NULL},
    [FILE_PCAP] = {"a pcap file", {".pcap", ".pcapng"}, "\xa1\xb2\x3c\x4d"},
    [FILE_FIELD] = {"a picture", {".png"}, NULL},
    [FILE_PLOT] = {"a plot", {".svg"}, "<svg "},
    [FILE_METRICS] = {"metrics", {".prom"}, "# HELP phyd_"},
};

#define KINDS (sizeof kinds / sizeof *kinds)

const char *file_kind_text(enum file_kind kind)
{
    return kinds[kind].text;
}

enum file_kind file_kind_by_name(const char *path)
{
    for (enum file_kind kind = 0; kind < KINDS; kind++)
        for (unsigned i = 0; i < MOST_EXTENSIONS && kinds[kind].extensions[i]; i++)
            if (has_extension(path, kinds[kind].extensions[i]))
                return kind;
    return FILE_UNKNOWN;
}

/* An index has no magic, but each record has a CRC. */
static bool is_index(const struct file *start)
{
    struct capture_index_record record;
    memcpy(&record, start->bytes, sizeof record);
    capture_index_seal(&record);
    return memcmp(&record.crc, start->bytes, sizeof record.crc) == 0;
}

/* Every gNB names the layer in each line, as in [NR_MAC] or [PHY     ]. */
static bool is_log(const char *text)
{
    for (const char *tag = text; (tag = strchr(tag, '['));) {
        size_t length = strspn(++tag, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789- ");
        if (isupper((unsigned char)*tag) && length >= 2 && tag[length] == ']')
            return true;
    }
    return false;
}

/* Headings and comments may take half of it. */
static bool is_llr_text(const char *text)
{
    size_t length = strlen(text), numeric = 0;
    for (size_t i = 0; i < length; i++)
        numeric += strchr("0123456789+-.,; \t\r\n", text[i]) != NULL;
    return length >= LEAST_LLR_TEXT_BYTES && numeric > length / 2;
}

/* Zeros follow the start, up to FILE_START_BYTES and one more. */
static enum file_kind kind_by_content(const struct file *start)
{
    const char *text = (const char *)start->bytes;
    if (start->size >= CAPTURE_MAGIC_BYTES && capture_has_magic(text, CAPTURE_MAGIC_BYTES))
        return FILE_CAPTURE;
    if (is_index(start))
        return FILE_INDEX;
    if (npy_has_magic(start))
        return npy_has_own_header(start) ? FILE_NPY : FILE_OTHERS_NPY;
    for (enum file_kind kind = 0; kind < KINDS; kind++) {
        if (!kinds[kind].start || strncmp(text, kinds[kind].start, strlen(kinds[kind].start)) != 0)
            continue;
        bool is_field = kind == FILE_OTHERS_PNG &&
                        memmem(text, start->size, FIELD_PALETTE, sizeof FIELD_PALETTE - 1);
        return is_field ? FILE_FIELD : kind;
    }
    if (foreign_format(start))
        return FILE_FOREIGN;
    /* Raw numbers may spell anything by chance. */
    if (!file_text(start) || file_kind_by_name(start->path) == FILE_SAMPLES)
        return FILE_UNKNOWN;
    if (strstr(text, "RTE_BBDEV_OP_"))
        return FILE_BBDEV;
    if (is_log(text))
        return FILE_LOG;
    return is_llr_text(text) ? FILE_LLRS : FILE_UNKNOWN;
}

enum file_kind file_kind_of(const char *path)
{
    struct stat info;
    enum file_kind kind = FILE_UNKNOWN;
    FILE *stream = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : NULL;
    if (stream) {
        uint8_t bytes[FILE_START_BYTES + 1] = {0};
        size_t size = fread(bytes, 1, FILE_START_BYTES, stream);
        fclose(stream);
        kind = kind_by_content(&(struct file){path, bytes, size});
    }
    enum file_kind named = file_kind_by_name(path);
    return kind == FILE_UNKNOWN && named < FILE_FIRST_BY_CONTENT ? named : kind;
}
