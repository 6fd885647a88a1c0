/* The files that replay's arguments stand for. */
#ifndef CLIENT_CLI_REPLAY_INPUTS_H
#define CLIENT_CLI_REPLAY_INPUTS_H

#include "client/cli/replay/options.h"

enum replay_input_kind {
    REPLAY_CAPTURE,
    REPLAY_BBDEV, /* or so it must be, as it is nothing else */
    REPLAY_LOG,   /* named without --log */
    REPLAY_BAD_FOLDER,
};

struct replay_input {
    enum replay_input_kind kind;
    char *path;
    bool listed; /* it was found in a folder, where the daemon may remove it at any time */
    int error;   /* of a bad folder: an errno, or 0 if it holds no input */
};

/* Start from {0}. */
struct replay_inputs {
    struct replay_input *items;
    unsigned count;
    unsigned filtered; /* captures that were left out */
};

bool replay_is_index(const char *path);

/* Adds a file, or a folder's inputs in the order of their names. An index file, which a shell's
 * wildcard names beside the captures, is passed over. */
void replay_inputs_add(struct replay_inputs *inputs, const char *path,
                       const struct replay_filter *filter);

bool replay_inputs_have(const struct replay_inputs *inputs, enum replay_input_kind kind);

void replay_inputs_free(struct replay_inputs *inputs);

#endif
