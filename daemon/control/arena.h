/* Clients' arenas. A thread of their own maps them and attaches them to the backend, which is too
 * slow for the control loop. These functions are for the control thread. */
#ifndef DAEMON_CONTROL_ARENA_H
#define DAEMON_CONTROL_ARENA_H

#include <sys/queue.h>

#include "daemon/backend.h"
#include "daemon/mailbox.h"

struct arena {
    uint8_t *base; /* NULL if it could not be attached */
    size_t bytes;
    int error; /* why not: a negative errno */

    /* The keeper's. */
    int fd;
    struct letter errand, *on_attached;
    SLIST_ENTRY(arena) deferred;
};

struct arena_keeper;

/* NULL if touching `bytes` of `fd` can never raise SIGBUS; else what is wrong with it. */
const char *arena_flaw(int fd, uint64_t bytes);

/* NULL, with errno set, on failure. */
struct arena_keeper *arena_keeper_create(struct backend *backend, size_t max_deferred_bytes,
                                         struct mailbox *owner);

/* Once every arena has been retired. Waits until they are detached. */
void arena_keeper_destroy(struct arena_keeper *keeper);

/* Of all arenas, with those that are retired and still wait to be detached. */
size_t arena_held_bytes(const struct arena_keeper *keeper);

/* Whether another `bytes` can be attached within `limit_bytes` in all. If only the arenas that wait
 * are in the way, they are detached first. */
bool arena_make_room(struct arena_keeper *keeper, uint64_t bytes, uint64_t limit_bytes);

/* Takes `fd`, and posts `on_attached` to the owner when `base` or `error` is set. Returns NULL,
 * and leaves `fd`, when memory is short. */
struct arena *arena_attach(struct arena_keeper *keeper, int fd, size_t bytes,
                           struct letter *on_attached);

/* Takes back an arena that no job uses. Detaching keeps a GPU's driver busy, so it is put off
 * until arena_detach_deferred() or until too much has gathered. */
void arena_retire(struct arena_keeper *keeper, struct arena *arena);
void arena_detach_deferred(struct arena_keeper *keeper);
void arena_limit_deferred(struct arena_keeper *keeper, size_t max_deferred_bytes);

#endif
