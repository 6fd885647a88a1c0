#include "client/cli/status.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/fields.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/watch/activity.h"
#include "client/cli/watch/summary.h"

static void print_daemon(const json_t *status)
{
    summary_print_daemon(stdout, status);
    putchar('\n');
    print_line("backend  %s (%s), %.0f MiB reserved", text_at(status, "backend"),
               text_at(status, "device"), mib_at(status, "device_bytes"));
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

static void print_kinds(const json_t *status)
{
    const char *name;
    json_t *count;
    unsigned shown = 0;
    json_object_foreach(json_object_get(status, "kinds"), name, count)
    {
        if (json_integer_value(count) == 0)
            continue;
        printf("%s%lld ", shown++ ? ", " : "kinds    ", json_integer_value(count));
        print_text(name);
    }
    if (shown)
        printf("\n");
}

static void print_class(const char *name, const json_t *activity)
{
    long long jobs = number_at(activity, "jobs");
    if (jobs == 0)
        return;
    print_line("class    %s: %lld job%s, %lld late, %lld demoted; p50 %s, p99 %s, p99.9 %s", name,
               jobs, plural((uint64_t)jobs), number_at(activity, "late"),
               number_at(activity, "demoted"), activity_latency(activity, "p50").text,
               activity_latency(activity, "p99").text, activity_latency(activity, "p99_9").text);
}

static void print_classes(const json_t *status)
{
    const struct period life = {.bounds_ns = json_object_get(status, "latency_bounds_ns")};
    const char *name;
    json_t *counts;
    json_object_foreach(json_object_get(status, "classes"), name, counts)
    {
        json_t *activity = activity_between(&life, NULL, counts);
        print_class(name, activity);
        json_decref(activity);
    }
}

static void print_deep(const json_t *deep)
{
    printf("deep     %lld ran, %lld skipped\n", number_at(deep, "ran"), number_at(deep, "skipped"));
}

static void print_routed(long long jobs)
{
    if (jobs)
        printf("routed   %lld job%s to the CPU\n", jobs, plural((uint64_t)jobs));
}

static void print_signal(const json_t *status)
{
    const json_t *weights = json_object_get(status, "weights");
    printf("weights  %.1f of %.0f MiB in use, %.0f MiB a client\n", mib_at(weights, "bytes"),
           mib_at(weights, "capacity_bytes"), mib_at(weights, "client_quota_bytes"));
    const json_t *uplink = json_object_get(status, "uplink");
    if (uplink)
        printf("uplink   %.1f of %.0f MiB in use\n", mib_at(uplink, "bytes"),
               mib_at(uplink, "capacity_bytes"));
    /* The daemon has one count for every job that a GPU left to the CPU. */
    long long unplanned = number_at(status, "unplanned");
    if (unplanned == 0)
        printf("FFT      0 jobs of an unplanned size\n");
    else
        printf("on CPU   %lld job%s: PUSCH and PRACH jobs, FFTs of an unplanned size (phyd's log "
               "names the sizes), or "
               "convolve and wave jobs too large for the GPU\n",
               unplanned, plural((uint64_t)unplanned));
}

static void print_clients(const json_t *clients)
{
    printf("\n%8s  %6s  %9s  %12s  %s\n", "pid", "queues", "arena MiB", "jobs", "client");
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *client = json_array_get(clients, i);
        print_line("%8lld  %6lld  %9.1f  %12lld  %s", number_at(client, "pid"),
                   number_at(client, "queues"), mib_at(client, "arena_bytes"),
                   number_at(client, "jobs"), text_at(client, "name"));
    }
}

static void print_captures(const json_t *recorder)
{
    const char *mode = text_at(recorder, "mode"), *folder = text_at(recorder, "directory");
    if (!*folder) {
        print_line("recorder mode %s, but with no folder (see phyd's log)", mode);
        return;
    }
    print_line("recorder mode %s, in %s", mode, folder);
    printf("captures %lld written, %lld open, %lld removed; %lld kept in %.1f of %.0f MiB\n",
           number_at(recorder, "written"), number_at(recorder, "open_chains"),
           number_at(recorder, "removed"), number_at(recorder, "files"), mib_at(recorder, "bytes"),
           mib_at(recorder, "quota_bytes"));
    printf("dropped  %lld captures, %lld rounds, %lld index entries\n",
           number_at(recorder, "dropped"), number_at(recorder, "rounds_dropped"),
           number_at(recorder, "index_dropped"));
    if (number_at(recorder, "lost"))
        printf("lost     %lld captures that something else moved or removed\n",
               number_at(recorder, "lost"));
}

static void print_shadow(const json_t *shadow)
{
    printf("shadow   %lld checked, %lld skipped, %lld disagreed\n", number_at(shadow, "checked"),
           number_at(shadow, "skipped"), number_at(shadow, "disagreements"));
    if (json_is_string(json_object_get(shadow, "injected_fault")))
        print_line("WARNING  --inject-fault makes results wrong for the client %s",
                   text_at(shadow, "injected_fault"));
}

void status_print_recorder(const json_t *daemon)
{
    print_captures(json_object_get(daemon, "recorder"));
    print_shadow(json_object_get(daemon, "shadow"));
}

int status_fetch(struct session *session, json_t **daemon)
{
    char *text = NULL;
    if (phyd_daemon_status(session->connection, &text) < 0)
        return no_daemon("%s", phyd_error());
    json_error_t error;
    *daemon = json_loads(text, 0, &error);
    free(text);
    return *daemon ? STATUS_OK : check_failed("the daemon's status is not JSON: %s", error.text);
}

int status_fetch_once(json_t **daemon)
{
    struct session session;
    int status = session_open_as(&session, "phyctl", 0, 0);
    if (status != STATUS_OK)
        return status;
    status = status_fetch(&session, daemon);
    session_close(&session);
    return status;
}

static void show(json_t *status)
{
    if (common_options.json) {
        print_json(status);
        return;
    }
    print_daemon(status);
    summary_print_degraded(stdout, status);
    print_jobs(status);
    print_kinds(status);
    print_classes(status);
    print_deep(json_object_get(status, "deep"));
    summary_print_harq(stdout, status);
    print_routed(number_at(status, "routed"));
    print_signal(status);
    status_print_recorder(status);
    summary_print_limits(stdout, status);
    summary_print_reloads(stdout, status);
    summary_print_incidents(stdout, status, SIZE_MAX);
    print_clients(json_object_get(status, "clients"));
    json_decref(status);
}

int command_status(int argc, char **argv)
{
    static const struct command_help help = {
        .text = "Show the daemon's backend, its jobs by result, kind and class since it started, "
                "its HARQ and weights memory, its recorder, its limits, whom it refused and "
                "why, and its clients, this phyctl among them."};
    options_parse(&help, argc, argv);

    json_t *daemon;
    int status = status_fetch_once(&daemon);
    if (status == STATUS_OK)
        show(daemon);
    return status;
}
