/* The capture folder, and the names of the files in it. */
#ifndef DAEMON_RECORDER_FOLDER_H
#define DAEMON_RECORDER_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#include "daemon/config.h"

/* Makes and locks the configured folder, or else the first default that it can, whose path it then
 * puts in the configuration. `*fd` holds the lock; it is -1 if no default can be used, which is
 * only worth a warning. False, with the cause logged, if a configured one can't. */
bool folder_open(struct config *config, int *fd);

/* Makes and locks a folder. Returns a descriptor, or a negative errno for the next function. */
int folder_lock(const char *path);
const char *folder_error_text(int error);

/* Captures in the order in which their holder loses them, then the other files. */
enum file_class {
    FILE_OK, /* the chain ended well and in time */
    FILE_FAILED,
    FILE_INDEX,
    FILE_INDEX_REMNANT,
    FILE_DRAFT, /* of a chain that is still open; no quota counts it */
    FILE_CLASSES,
};

struct file_id {
    uint64_t wall_ns;
    enum file_class file_class;
};

struct file_name {
    char text[64];
};

/* "20260102T030405.000000006Z.phycap". A temporary one is hidden, and ends in ".tmp". */
struct file_name file_name_of(struct file_id id, bool temporary);

/* False for any name that the former does not give. */
bool file_name_parse(const char *text, struct file_id *id, bool *temporary);

/* Calls `visit` for each file in the folder that has such a name. False if it can't be read. */
bool folder_list(int folder_fd, void *context,
                 void (*visit)(void *context, const char *name, struct file_id id, bool temporary));

#endif
