#include "client/cli/watch/summary.h"

#include <math.h>
#include <time.h>

#include "client/cli/fields.h"

void summary_print_time(FILE *stream, const json_t *object)
{
    char text[sizeof "2000-01-01 00:00:00"];
    time_t time = (time_t)number_at(object, "unix_time");
    struct tm local;
    if (localtime_r(&time, &local) && strftime(text, sizeof text, "%F %T", &local))
        fputs(text, stream);
}

void summary_print_daemon(FILE *stream, const json_t *status)
{
    fputs("daemon   phyd ", stream);
    write_text(stream, text_at(status, "version"));
    long long seconds = number_at(status, "uptime_seconds");
    fprintf(stream, ", pid %lld, up %lld:%02lld:%02lld", number_at(status, "pid"), seconds / 3600,
            seconds / 60 % 60, seconds % 60);
}

void summary_print_harq(FILE *stream, const json_t *status)
{
    const json_t *harq = json_object_get(status, "harq");
    fprintf(stream,
            "HARQ     %lld kept, %lld expired, %.1f of %.0f MiB in use, %.0f MiB a client\n",
            number_at(harq, "entries"), number_at(harq, "expired"), mib_at(harq, "bytes"),
            mib_at(harq, "capacity_bytes"), mib_at(harq, "client_quota_bytes"));
}

void summary_print_degraded(FILE *stream, const json_t *status)
{
    if (!json_is_string(json_object_get(status, "degraded")))
        return;
    fputs("DEGRADED ", stream);
    write_text(stream, text_at(status, "degraded"));
    putc('\n', stream);
}

static void print_usage(FILE *stream, const json_t *usage, double unit, const char *what)
{
    const json_t *limit = json_object_get(usage, "limit");
    fprintf(stream, "%.0f", ceil((double)number_at(usage, "used") / unit));
    if (json_is_integer(limit))
        fprintf(stream, " of %.0f", json_number_value(limit) / unit);
    fputs(what, stream);
}

void summary_print_limits(FILE *stream, const json_t *status)
{
    const json_t *limits = json_object_get(status, "limits");
    if (!json_is_object(limits))
        return;
    fputs("in use   clients ", stream);
    print_usage(stream, json_object_get(limits, "clients"), 1, ", queues ");
    print_usage(stream, json_object_get(limits, "queues"), 1, ", arenas ");
    print_usage(stream, json_object_get(limits, "arena_bytes"), 1 << 20, " MiB\n");
}

void summary_print_reloads(FILE *stream, const json_t *status)
{
    const json_t *reloads = json_object_get(status, "reloads");
    if (!number_at(reloads, "done") && !number_at(reloads, "refused"))
        return;
    fprintf(stream, "reloads  %lld done, %lld refused%s\n", number_at(reloads, "done"),
            number_at(reloads, "refused"),
            json_is_true(json_object_get(reloads, "last_was_refused"))
                ? "; the latest was refused (see phyd's log)"
                : "");
}

static void print_reasons(FILE *stream, const char *title, json_t *reasons)
{
    const char *reason, *separator = ": ";
    json_t *count;
    fprintf(stream, "%-8s %lld since the start", title, sum_of(reasons));
    json_object_foreach(reasons, reason, count)
    {
        if (json_integer_value(count) == 0)
            continue;
        fprintf(stream, "%s%lld ", separator, json_integer_value(count));
        write_text(stream, reason);
        separator = ", ";
    }
    putc('\n', stream);
}

/* The name has a line of its own, so that it can't pose as the reason or push that off the screen.
 */
static void print_refusal(FILE *stream, const json_t *refusal)
{
    fputs("         ", stream);
    summary_print_time(stream, refusal);
    fprintf(stream, ", pid %lld%s", number_at(refusal, "pid"),
            *text_at(refusal, "name") ? ", " : "");
    write_text(stream, text_at(refusal, "name"));
    fputs("\n           ", stream);
    write_text(stream, text_at(refusal, "message"));
    putc('\n', stream);
}

void summary_print_incidents(FILE *stream, const json_t *status, size_t most)
{
    json_t *expelled = json_object_get(status, "expelled");
    json_t *refused = json_object_get(status, "refused");
    if (sum_of(expelled) > 0)
        print_reasons(stream, "expelled", expelled);
    if (json_is_object(refused))
        print_reasons(stream, "refused", refused);
    const json_t *latest = json_object_get(status, "latest_refusals");
    for (size_t i = 0; i < json_array_size(latest) && i < most; i++)
        print_refusal(stream, json_array_get(latest, i));
}
