/* A gNB's own LLR buffers, moved into the arena so that a call need not copy them.
 *
 * A buffer's whole pages are replaced, at their address and with their contents, by pages of the
 * arena. From then on the gNB's demapper writes where the daemon reads. The partial pages at its
 * two ends may hold other data, so each call copies those parts to the neighbouring pages.
 *
 * Nothing says when the gNB frees a buffer, and its pages may then hold anything. So a place in the
 * arena is never used for another buffer, and no page that was given away is written from here. */
#ifndef CLIENT_OFFLOAD_SHARING_H
#define CLIENT_OFFLOAD_SHARING_H

#include <phyd/phyd.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "client/offload/options.h"

enum {
    SHARED_BUFFER_BYTES = 4 << 20,
    /* A shorter input is soon copied, and must not take the place of a long one. */
    LEAST_SHARED_PAGES = 16,
};

struct shared_buffer {
    uint8_t *start;     /* in the gNB */
    size_t moved_bytes; /* from its first whole page */
    bool is_given_up;
};

struct sharing {
    pthread_mutex_t lock;
    struct log *log;
    int arena_fd;
    uint8_t *arena;
    size_t page_bytes;
    uint64_t first_offset; /* each buffer has SHARED_BUFFER_BYTES from here, in order */
    unsigned capacity, count;
    struct shared_buffer buffers[MAX_SHARED_BUFFERS];
};

/* Takes room for `capacity` buffers from the connection's arena, at the start of a page. */
void sharing_init(struct sharing *sharing, struct phyd *connection, unsigned capacity,
                  struct log *log);

/* If the `input->bytes` at `llrs` can be had in the arena without a copy, sets `input->offset` and
 * returns true. No other thread may use those bytes meanwhile. A new buffer, or more of one than
 * before, costs a copy and a system call. */
bool sharing_place(struct sharing *sharing, uint8_t *llrs, struct phyd_span *input);

#endif
