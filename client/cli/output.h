/* The files that a command writes. The process remembers its inputs and its outputs, so that no
 * output destroys one of them, or shows more people what an input holds. Functions complain and
 * return an enum exit_status. They are for the main thread. */
#ifndef CLIENT_CLI_OUTPUT_H
#define CLIENT_CLI_OUTPUT_H

#include <stddef.h>
#include <stdint.h>

#include "client/cli/file_kind.h"
#include "client/cli/options.h"

/* Tells of files that the command reads; NULL is passed over, and "-" is standard input. Refuses
 * one that standard output goes to. */
int output_add_input(const char *path);
int output_add_inputs(struct arguments paths);

/* To be called once for each output, after the named inputs are added and before any work. Refuses
 * one that is missing or plainly can't be written; that is an input, another output or a standard
 * stream; or that exists, and can't be an earlier output of this kind. */
int output_check(const char *option, const char *path, enum file_kind kind);

/* The same for -o with so many bytes of packed bits. */
int output_check_bits(const char *path, uint64_t size);

struct output_file {
    const char *path;
    const void *bytes;
    size_t size;
};

/* Replaces each file whole, and none until all are on the disk. Nothing else is left there, even if
 * a signal ends the process. A device or a pipe is simply written to. */
int output_write_all(const struct output_file *files, size_t count);
int output_write(const char *path, const void *bytes, size_t size);

#endif
