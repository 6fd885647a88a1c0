/* Whole files, in and out. Functions complain and return an enum exit_status. */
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

/* Refuses an output that is missing, is an input or standard output, or plainly can't be written.
 * The first is for -o, and the second for an option of another name. */
int file_check_output(const char *path, char *const *inputs, unsigned input_count);
int file_check_option(const char *option, const char *path, char *const *inputs,
                      unsigned input_count);

/* Replaces the file whole or leaves it as it was. A device or a pipe is simply written to. */
int file_write(const char *path, const void *bytes, size_t size);

/* A file's content, printed to `stream`. Once it is closed, the caller frees `bytes`. */
struct memory_file {
    FILE *stream;
    char *bytes;
    size_t size;
};

void memory_file_open(struct memory_file *file);
void memory_file_close(struct memory_file *file);

#endif
