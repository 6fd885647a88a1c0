/* What a file on the disk holds, as far as its name and its first bytes tell. */
#ifndef CLIENT_CLI_FILE_KIND_H
#define CLIENT_CLI_FILE_KIND_H

enum file_kind {
    FILE_UNKNOWN, /* also a payload or coded bits, which may be any bytes */
    FILE_CAPTURE,
    FILE_INDEX,
    FILE_LOG,
    FILE_LLRS,
    FILE_SAMPLES,
    FILE_FIRST_BY_CONTENT, /* from here on, a name proves nothing */
    FILE_FOREIGN = FILE_FIRST_BY_CONTENT,
    FILE_OTHERS_NPY,
    FILE_OTHERS_PNG,
    FILE_NPY,
    FILE_BBDEV,
    FILE_PCAP,
    FILE_FIELD,
    FILE_PLOT,
    FILE_METRICS,
};

enum file_kind file_kind_by_name(const char *path);

/* By its content if that tells, and else by its name. A pipe is not looked into, as that would use
 * up its start. */
enum file_kind file_kind_of(const char *path);

/* Words such as "a capture". */
const char *file_kind_text(enum file_kind kind);

#endif
