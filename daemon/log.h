/* One line on standard error for each call. It may block, so the dispatcher never logs. */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

#endif
