/* An instance's log. `phyctl replay --log` reads these lines, so their wording is an interface. */
#ifndef CLIENT_OFFLOAD_LOG_H
#define CLIENT_OFFLOAD_LOG_H

#include <stdbool.h>
#include <stdint.h>

/* What can go wrong in every slot. */
enum log_topic {
    LOG_BAD_BLOCK, /* for the adapter: parameters that make no request */
    LOG_NO_CHAIN,
    LOG_ROUNDS_LOST,
    LOG_TOO_LARGE,
    LOG_HARQ_EXPIRED,
    LOG_HARQ_QUOTA,
    LOG_REFUSED,
    LOG_NOT_SHARED,
    LOG_NOT_CAPTURED,
    LOG_TOPICS
};

/* Start from {0}, which writes to standard error. */
struct log {
    /* Called from any thread, with a line that starts with "[PHYD]" and has no newline. */
    void (*write)(void *context, const char *line);
    void *context;
    _Atomic uint64_t quiet_until_ns[LOG_TOPICS];
};

__attribute__((format(printf, 2, 3))) void log_line(const struct log *log, const char *format, ...);

/* The same, at most once in ten seconds for each topic. True if it was written. */
__attribute__((format(printf, 3, 4))) bool log_seldom(struct log *log, enum log_topic topic,
                                                      const char *format, ...);

#endif
