/* A file that is written out of sight, and then takes its place in one step. Where the file system
 * allows it, it has no name until then, so that not even SIGKILL leaves it behind. Before a draft
 * gets any name, all signals are blocked; the caller restores its mask after draft_close().
 * Functions return an errno, or 0. */
#ifndef CLIENT_CLI_DRAFT_H
#define CLIENT_CLI_DRAFT_H

#include <limits.h>
#include <stdio.h>

/* Start from {0}. */
struct draft {
    FILE *stream;
    char target[PATH_MAX];    /* empty if it is written in place */
    char temporary[PATH_MAX]; /* empty while it has no such name */
};

/* With mode 0600. `target` is no symbolic link. */
int draft_open(struct draft *draft, const char *target);

/* For a device or a pipe. */
int draft_open_in_place(struct draft *draft, const char *path);

/* Returns once the bytes are on the disk. */
int draft_write(struct draft *draft, const void *bytes, size_t size);

int draft_publish(struct draft *draft);

/* Removes it, unless it was published. */
void draft_close(struct draft *draft);

#endif
