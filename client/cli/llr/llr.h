/* LLR files. Functions complain and return an enum exit_status. */
#ifndef CLIENT_CLI_LLR_LLR_H
#define CLIENT_CLI_LLR_LLR_H

#include "client/cli/file.h"

/* Reads exactly `count` LLRs, none of them NaN, in the format that the file's extension names. */
int llr_read(const char *path, uint32_t count, double *llrs);

/* The same for a NumPy matrix that has `rows` of them. */
int llr_read_rows(const char *path, unsigned rows, uint32_t count, double *llrs);

/* The reader of text, which does not look at the signs. */
int llr_read_text(const char *path, uint32_t count, double *llrs);

/* For the readers: loads a file unless it is too large for `count` LLRs of `llr_bytes` each. */
int llr_load(const char *path, uint32_t count, unsigned llr_bytes, file_vetter *vet,
             struct file *file);

/* For the readers: `remedy` is empty, or starts with a space. */
int llr_refuse_count(const char *path, uint64_t found, uint32_t count, const char *remedy);

#endif
