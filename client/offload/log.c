#include "client/offload/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "proto/clock.h"

#define QUIET_NS (10 * NS_PER_SECOND)
#define TAG "[PHYD] "

__attribute__((format(printf, 2, 0))) static void write_line(const struct log *log,
                                                             const char *format, va_list arguments)
{
    char line[sizeof TAG + 1024] = TAG;
    vsnprintf(line + sizeof TAG - 1, sizeof line - sizeof TAG, format, arguments);
    if (log->write)
        log->write(log->context, line);
    else
        fprintf(stderr, "%s\n", line);
}

void log_line(const struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(log, format, arguments);
    va_end(arguments);
}

bool log_seldom(struct log *log, enum log_topic topic, const char *format, ...)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t until_ns = log->quiet_until_ns[topic];
    if (now_ns < until_ns ||
        !atomic_compare_exchange_strong(&log->quiet_until_ns[topic], &until_ns, now_ns + QUIET_NS))
        return false;
    va_list arguments;
    va_start(arguments, format);
    write_line(log, format, arguments);
    va_end(arguments);
    return true;
}
