#include "client/oai/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/clock.h"

#define QUIET_NS (10 * NS_PER_SECOND)

__attribute__((format(printf, 2, 0))) static void write_line(const char *start, const char *format,
                                                             va_list arguments)
{
    char line[1024];
    vsnprintf(line, sizeof line, format, arguments);
    fprintf(stderr, "[PHYD] %s%s\n", start, line);
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_seldom(struct log_limit *limit, const char *format, ...)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t until_ns = limit->quiet_until_ns;
    if (now_ns < until_ns ||
        !atomic_compare_exchange_strong(&limit->quiet_until_ns, &until_ns, now_ns + QUIET_NS))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_wrong_plugin(const char *format, ...)
{
    va_list arguments;
    fflush(stdout);
    va_start(arguments, format);
    write_line("wrong plugin, so this program stops: ", format, arguments);
    va_end(arguments);
    /* OAI's exit handlers would free what its other threads still use. */
    _Exit(EXIT_FAILURE);
}
