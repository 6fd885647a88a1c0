/* Whole files, read into memory or made there. Functions complain and return an enum exit_status.
 */
#ifndef CLIENT_CLI_FILE_H
#define CLIENT_CLI_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    FILE_START_BYTES = 8192
};

struct file {
    const char *path;
    uint8_t *bytes; /* followed by a zero byte; NULL if the file is over the limit */
    uint64_t size;
};

/* Reads a file or a pipe. A file of more than `limit` bytes is left unread, with its size set, for
 * the caller to refuse in its own terms. The caller frees file->bytes. */
int file_read(const char *path, size_t limit, struct file *file);

/* The same, but first `vet` must accept the file's start, of up to FILE_START_BYTES. */
typedef int file_vetter(const struct file *start);
int file_read_vetted(const char *path, size_t limit, file_vetter *vet, struct file *file);

/* The file as text, past any UTF-8 byte-order mark; NULL if it holds a zero byte. */
char *file_text(const struct file *file);

/* Cuts the next line from *text, without its end (LF, CRLF or CR) and without what follows any
 * character of `comments`. NULL after the last. */
char *text_next_line(char **text, const char *comments);

bool has_extension(const char *path, const char *extension);

/* A file's content, printed to `stream`. Once it is closed, the caller frees `bytes`. */
struct memory_file {
    FILE *stream;
    char *bytes;
    size_t size;
};

/* These return `stream` and `bytes`, which a zero byte follows. */
FILE *memory_file_open(struct memory_file *file);
char *memory_file_close(struct memory_file *file);

#endif
