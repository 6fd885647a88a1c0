/* The control socket: one SOCK_SEQPACKET message a request, and one reply to each, in order.
 *
 * The header, and a reply's error and reason, are the same in every version of the protocol, so
 * that any daemon can tell any client why it is refused. */
#ifndef PROTO_CONTROL_H
#define PROTO_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

#define CONTROL_DEFAULT_SOCKET "/run/phyd/0.sock"

enum {
    CONTROL_MAGIC = 0x64796870, /* "phyd" */
    CONTROL_VERSION = 1,
    CONTROL_NAME_BYTES = 64,
    CONTROL_REASON_BYTES = 240,
    CONTROL_PATH_BYTES = sizeof((struct sockaddr_un){0}.sun_path),
};

enum control_type {
    CONTROL_HELLO = 1,       /* comes first, with the arena's memfd unless arena_bytes is 0 */
    CONTROL_OPEN_QUEUE = 2,  /* the reply brings the descriptors of enum control_queue_fd */
    CONTROL_CLOSE_QUEUE = 3, /* answered once the queue's jobs have let go of their buffers */
    CONTROL_STATUS = 4,      /* the reply brings a memfd that holds the JSON */
    CONTROL_RECORD = 5,      /* only for root and the daemon's user */
};

enum control_queue_fd {
    CONTROL_FD_MEMORY,   /* a struct queue_memory */
    CONTROL_FD_DOORBELL, /* an eventfd that wakes the dispatcher */
    CONTROL_FD_WAKE,     /* becomes readable to wake the client, which empties it with read() */
    CONTROL_MAX_FDS,
};

struct control_header {
    uint32_t magic;
    uint16_t version;
    uint16_t type;   /* enum control_type; a reply repeats its request's */
    uint64_t serial; /* the client's choice; a reply repeats it */
};

struct control_request {
    struct control_header header;
    uint64_t arena_bytes; /* hello */
    union {
        uint64_t queue;        /* close: the serial of the request that opened it */
        uint64_t record_flags; /* enum phyd_record_flag */
    };
    union {
        uint32_t depth;       /* open */
        uint32_t record_mode; /* enum phyd_record_mode */
    };
    uint8_t reserved[28];          /* must be zero */
    char name[CONTROL_NAME_BYTES]; /* hello: UTF-8, padded with zeros */
};

struct control_reply {
    struct control_header header;
    int32_t error;                     /* 0, or the errno of a refusal */
    uint32_t backend;                  /* enum phyd_backend */
    char reason[CONTROL_REASON_BYTES]; /* why it was refused, padded with zeros */
    uint8_t reserved[56];
};

struct control_fds {
    unsigned count;
    int fds[CONTROL_MAX_FDS];
};

/* False if `path` is empty or too long for a socket. */
bool control_address(const char *path, struct sockaddr_un *address);

/* Neither blocks nor raises SIGPIPE. `fds` may be NULL. Returns 0 or a negative errno. */
int control_send(int socket_fd, const void *message, size_t bytes, const struct control_fds *fds);

/* Never blocks. Returns the message's whole length, which may exceed `capacity`; 0 when the peer
 * has gone; or a negative errno. The caller closes what arrives in `fds`. */
ssize_t control_receive(int socket_fd, void *message, size_t capacity, struct control_fds *fds);

void control_close_fds(struct control_fds *fds);

/* A zeroed memfd whose size can't change, or a negative errno. Its offset is at its end. */
int control_sealed_memfd(const char *name, uint64_t bytes);

#endif
