#include "client/cli/watch/series.h"

#include <string.h>

#include "client/cli/fields.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Where a metric is in the daemon's, a limit's, a class's or a client's part of the status. */
struct source {
    struct metric metric;
    const char *path;  /* keys, between dots */
    const char *label; /* if that is an object of counts, what its keys are */
};

/* clang-format off */
static const struct source daemon_sources[] = {
    {{"phyd_uptime_seconds", "gauge", "Time since the daemon started."},
     "uptime_seconds", NULL},
    {{"phyd_jobs_total", "counter", "Jobs completed, by status."},
     "jobs", "status"},
    {{"phyd_late_jobs_total", "counter", "Jobs that finished after their deadline."},
     "late", NULL},
    {{"phyd_kind_jobs_total", "counter", "Jobs that ran to a result."},
     "kinds", "kind"},
    {{"phyd_deep_passes_total", "counter", "Jobs whose deep pass ran, or was due and skipped."},
     "deep", "outcome"},
    {{"phyd_unplanned_jobs_total", "counter", "Jobs that the GPU could not run, and left to the CPU."},
     "unplanned", NULL},
    {{"phyd_routed_jobs_total", "counter", "Jobs that went to the CPU instead of the GPU."},
     "routed", NULL},
    {{"phyd_device_bytes", "gauge", "Memory that the backend has reserved."},
     "device_bytes", NULL},
    {{"phyd_harq_entries", "gauge", "HARQ ids that hold soft bits."},
     "harq.entries", NULL},
    {{"phyd_harq_bytes", "gauge", "HARQ memory in use."},
     "harq.bytes", NULL},
    {{"phyd_harq_limit_bytes", "gauge", "HARQ memory for all clients."},
     "harq.capacity_bytes", NULL},
    {{"phyd_harq_client_limit_bytes", "gauge", "HARQ memory that one client may use."},
     "harq.client_quota_bytes", NULL},
    {{"phyd_harq_expired_total", "counter", "HARQ ids whose soft bits were dropped as unused."},
     "harq.expired", NULL},
    {{"phyd_weights_bytes", "gauge", "Memory in use for beamforming weights."},
     "weights.bytes", NULL},
    {{"phyd_weights_limit_bytes", "gauge", "Memory for the weights of all clients."},
     "weights.capacity_bytes", NULL},
    {{"phyd_uplink_bytes", "gauge", "Memory that running PUSCH jobs hold."},
     "uplink.bytes", NULL},
    {{"phyd_uplink_limit_bytes", "gauge", "Memory for the PUSCH jobs of all clients."},
     "uplink.capacity_bytes", NULL},
    {{"phyd_refusals_total", "counter", "Refusals of clients and of their requests, by reason."},
     "refused", "reason"},
    {{"phyd_expulsions_total", "counter", "Clients that the daemon disconnected, by reason."},
     "expelled", "reason"},
    {{"phyd_reloads_total", "counter", "Reloads of the configuration that were done."},
     "reloads.done", NULL},
    {{"phyd_refused_reloads_total", "counter", "Reloads of the configuration that were refused."},
     "reloads.refused", NULL},
    {{"phyd_last_reload_refused", "gauge", "Whether the latest reload was refused."},
     "reloads.last_was_refused", NULL},
    {{"phyd_captures_written_total", "counter", "Captures written to the disk."},
     "recorder.written", NULL},
    {{"phyd_captures_dropped_total", "counter", "Captures lost to a slow or failing disk."},
     "recorder.dropped", NULL},
    {{"phyd_captures_lost_total", "counter", "Captures that something else took from the folder."},
     "recorder.lost", NULL},
    {{"phyd_capture_rounds_dropped_total", "counter", "Rounds that were due and not captured."},
     "recorder.rounds_dropped", NULL},
    {{"phyd_captures_bytes", "gauge", "Captures on the disk."},
     "recorder.bytes", NULL},
    {{"phyd_captures_limit_bytes", "gauge", "The quota for captures."},
     "recorder.quota_bytes", NULL},
    {{"phyd_shadow_checked_total", "counter", "Jobs that the CPU ran again as a check."},
     "shadow.checked", NULL},
    {{"phyd_shadow_skipped_total", "counter", "Jobs that were due for that check and missed it."},
     "shadow.skipped", NULL},
    {{"phyd_shadow_disagreements_total", "counter", "Checked jobs whose result was wrong."},
     "shadow.disagreements", NULL},
};

static const struct source limit_sources[] = {
    {{"phyd_limit", "gauge", "Each limit that is set, in the unit of its resource."},
     "limit", NULL},
    {{"phyd_limit_used", "gauge", "What is in use; of a limit on each, by the one that uses most."},
     "used", NULL},
};

static const struct source class_sources[] = {
    {{"phyd_class_jobs_total", "counter", "Jobs completed, by class and status."},
     "results", "status"},
    {{"phyd_class_late_jobs_total", "counter", "Jobs that finished after their deadline, by class."},
     "late", NULL},
    {{"phyd_class_demoted_jobs_total", "counter", "Urgent jobs that were served as slot jobs."},
     "demoted", NULL},
    {{"phyd_class_latency_seconds", "histogram", "Latency of jobs, by class."},
     "latency", NULL},
};

static const struct source client_sources[] = {
    {{"phyd_client_jobs_total", "counter", "Jobs of one connection, by status."},
     "results", "status"},
    {{"phyd_client_late_jobs_total", "counter", "Late jobs of one connection."},
     "late", NULL},
    {{"phyd_client_demoted_jobs_total", "counter", "Demoted jobs of one connection."},
     "demoted", NULL},
    {{"phyd_client_latency_seconds", "histogram", "Latency of the jobs of one connection."},
     "latency", NULL},
    {{"phyd_client_harq_bytes", "gauge", "HARQ memory that one connection uses."},
     "harq_bytes", NULL},
    {{"phyd_client_arena_bytes", "gauge", "The arena of one connection."},
     "arena_bytes", NULL},
    {{"phyd_client_queues", "gauge", "Open queues of one connection."},
     "queues", NULL},
};
/* clang-format on */

static json_t *value_at(const json_t *part, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        part = json_object_getn(part, path, (size_t)(dot - path));
    return json_object_get(part, path);
}

static void write_source(struct exposition *out, const struct source *source, const json_t *status,
                         const json_t *part, const json_t *labels)
{
    json_t *value = value_at(part, source->path);
    if (strcmp(source->metric.type, "histogram") == 0)
        expose_histogram(out, &source->metric, labels, json_object_get(status, "latency_bounds_ns"),
                         value);
    else if (source->label)
        expose_each(out, &source->metric, labels, source->label, value);
    else
        expose(out, &source->metric, labels, value);
}

static void write_identity(struct exposition *out, const json_t *status)
{
    static const struct metric info = {"phyd_info", "gauge", "The daemon's version and backend."};
    static const struct metric degraded = {"phyd_degraded", "gauge",
                                           "Whether the CPU serves in place of a GPU that failed."};
    static const char *const keys[] = {"version", "backend", "device", "driver"};
    json_t *labels = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_update_new(labels, labels_with(NULL, keys[i], text_at(status, keys[i])));
    expose(out, &info, labels, json_true());
    json_decref(labels);

    const json_t *reason = json_object_get(status, "degraded");
    if (reason)
        expose(out, &degraded, NULL, json_boolean(json_is_string(reason)));
}

/* For each member of the status's object `key`, whose name becomes the `label`. */
static void write_members(struct exposition *out, const struct source *source, const json_t *status,
                          const char *key, const char *label)
{
    const char *name;
    json_t *member;
    json_object_foreach(json_object_get(status, key), name, member)
    {
        json_t *labels = labels_with(NULL, label, name);
        write_source(out, source, status, member, labels);
        json_decref(labels);
    }
}

/* A series for each connection, not for each name: a sum over namesakes would fall when one of
 * them leaves, and Prometheus would take that for a reset. */
static void write_clients(struct exposition *out, const struct source *source, const json_t *status)
{
    const json_t *clients = json_object_get(status, "clients");
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *client = json_array_get(clients, i);
        if (!is_working_client(client) || !json_object_get(client, "connection"))
            continue;
        json_t *labels = labels_with(NULL, "client", text_at(client, "name"));
        put(labels, "connection", json_sprintf("%lld", number_at(client, "connection")));
        write_source(out, source, status, client, labels);
        json_decref(labels);
    }
}

void series_write(struct exposition *out, const json_t *status)
{
    static const struct metric up = {"phyd_up", "gauge", "Whether the daemon gave its status."};
    expose(out, &up, NULL, json_boolean(status));
    if (!status)
        return;
    write_identity(out, status);
    for (size_t i = 0; i < COUNT_OF(daemon_sources); i++)
        write_source(out, &daemon_sources[i], status, status, NULL);
    for (size_t i = 0; i < COUNT_OF(limit_sources); i++)
        write_members(out, &limit_sources[i], status, "limits", "resource");
    for (size_t i = 0; i < COUNT_OF(class_sources); i++)
        write_members(out, &class_sources[i], status, "classes", "class");
    for (size_t i = 0; i < COUNT_OF(client_sources); i++)
        write_clients(out, &client_sources[i], status);
}
