/* The plugin's lines on the softmodem's standard error. */
#ifndef CLIENT_OAI_LOG_H
#define CLIENT_OAI_LOG_H

#include <stdint.h>

/* Each place that can complain in every slot has one of these, static and zeroed. */
struct log_limit {
    _Atomic uint64_t quiet_until_ns;
};

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* The same, at most once in ten seconds. */
__attribute__((format(printf, 2, 3))) void log_seldom(struct log_limit *limit, const char *format,
                                                      ...);

/* For a call that can't be understood, and so can't be made to fail. Ends the process. */
__attribute__((format(printf, 1, 2))) _Noreturn void log_wrong_plugin(const char *format, ...);

#endif
