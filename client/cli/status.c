#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

/* The daemon may be of another version, so a key that is absent reads as empty or as zero. */
static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static double mib_at(const json_t *object, const char *key)
{
    return (double)number_at(object, key) / (1 << 20);
}

static void print_daemon(const json_t *status)
{
    long long seconds = number_at(status, "uptime_seconds");
    printf("daemon   phyd ");
    print_text(text_at(status, "version"));
    printf(", pid %lld, up %lld:%02lld:%02lld\n", number_at(status, "pid"), seconds / 3600,
           seconds / 60 % 60, seconds % 60);
    printf("backend  ");
    print_text(text_at(status, "backend"));
    printf(" (");
    print_text(text_at(status, "device"));
    printf("), %.0f MiB reserved\n", mib_at(status, "device_bytes"));
}

static void print_jobs(const json_t *status)
{
    const char *name;
    json_t *count;
    printf("jobs     ");
    json_object_foreach(json_object_get(status, "jobs"), name, count)
    {
        if (json_integer_value(count) == 0 && strcmp(name, phyd_status_name(PHYD_OK)) != 0)
            continue;
        printf("%lld ", json_integer_value(count));
        print_text(name);
        printf(", ");
    }
    printf("%lld late\n", number_at(status, "late"));
}

static void print_deep(const json_t *deep)
{
    printf("deep     %lld ran, %lld skipped\n", number_at(deep, "ran"), number_at(deep, "skipped"));
}

static void print_harq(const json_t *harq)
{
    printf("HARQ     %lld kept, %lld expired, %.1f of %.0f MiB in use, %.0f MiB a client\n",
           number_at(harq, "entries"), number_at(harq, "expired"), mib_at(harq, "bytes"),
           mib_at(harq, "capacity_bytes"), mib_at(harq, "client_quota_bytes"));
}

static void print_clients(const json_t *clients)
{
    printf("\n%8s  %6s  %9s  %12s  %s\n", "pid", "queues", "arena MiB", "jobs", "client");
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *client = json_array_get(clients, i);
        printf("%8lld  %6lld  %9.1f  %12lld  ", number_at(client, "pid"),
               number_at(client, "queues"), mib_at(client, "arena_bytes"),
               number_at(client, "jobs"));
        print_text(text_at(client, "name"));
        putchar('\n');
    }
}

static int show(const char *text)
{
    json_error_t error;
    json_t *status = json_loads(text, 0, &error);
    if (!status)
        return check_failed("the daemon's status is not JSON: %s", error.text);
    if (common_options.json) {
        print_json(status);
        return STATUS_OK;
    }
    print_daemon(status);
    print_jobs(status);
    print_deep(json_object_get(status, "deep"));
    print_harq(json_object_get(status, "harq"));
    print_clients(json_object_get(status, "clients"));
    json_decref(status);
    return STATUS_OK;
}

int command_status(int argc, char **argv)
{
    parse_no_arguments("Show the daemon's backend, its jobs by result since it started, its HARQ "
                       "memory, and its clients, this phyctl among them.",
                       argc, argv);

    struct session session;
    int status = session_open(&session, 0, 0);
    if (status != STATUS_OK)
        return status;
    char *text = NULL;
    if (phyd_daemon_status(session.connection, &text) < 0)
        status = no_daemon("%s", phyd_error());
    else
        status = show(text);
    free(text);
    session_close(&session);
    return status;
}
