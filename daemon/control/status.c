#include "daemon/control/status.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/control/client.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/clock.h"

static json_t *describe_jobs(const _Atomic uint64_t counts[PHYD_DEVICE_FAULT + 1])
{
    json_t *jobs = json_object();
    for (unsigned status = PHYD_OK; status <= PHYD_DEVICE_FAULT; status++)
        json_object_set_new(jobs, phyd_status_name(status),
                            json_integer((json_int_t)counts[status]));
    return jobs;
}

/* Of `count` classes or clients together. The empty buckets at the end are left out. */
static json_t *describe_latency(const struct job_counters *counters, unsigned count)
{
    uint64_t jobs[LATENCY_BUCKETS] = {0}, sum_ns = 0;
    for (unsigned i = 0; i < count; i++) {
        sum_ns += counters[i].latency_sum_ns;
        for (unsigned bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
            jobs[bucket] += counters[i].latencies[bucket];
    }
    unsigned used = LATENCY_BUCKETS;
    while (used > 0 && jobs[used - 1] == 0)
        used--;
    json_t *counts = json_array();
    for (unsigned bucket = 0; bucket < used; bucket++)
        json_array_append_new(counts, json_integer((json_int_t)jobs[bucket]));
    return json_pack("{so sI}", "counts", counts, "sum_ns", (json_int_t)sum_ns);
}

static json_t *describe_latency_bounds(void)
{
    json_t *bounds = json_array();
    for (unsigned bucket = 0; bucket + 1 < LATENCY_BUCKETS; bucket++) {
        uint64_t bound_ns = latency_bucket_end_us(bucket) * NS_PER_US;
        json_array_append_new(bounds, json_integer((json_int_t)bound_ns));
    }
    return bounds;
}

static json_t *describe_counters(const struct job_counters *counters)
{
    /* clang-format off */
    return json_pack("{so sI sI so}",
                     "results", describe_jobs(counters->jobs),
                     "late", (json_int_t)counters->late,
                     "demoted", (json_int_t)counters->demoted,
                     "latency", describe_latency(counters, 1));
    /* clang-format on */
}

static json_t *describe_classes(const struct job_counters *classes)
{
    /* clang-format off */
    return json_pack("{so so so}",
                     "urgent", describe_counters(&classes[PHYD_CLASS_URGENT]),
                     "slot", describe_counters(&classes[PHYD_CLASS_SLOT]),
                     "background", describe_counters(&classes[PHYD_CLASS_BACKGROUND]));
    /* clang-format on */
}

static json_t *describe_harq(const struct server *server, const struct pipeline_counters *counters)
{
    size_t quota_bytes = server->config->harq_quota_mib * BYTES_PER_MIB;
    /* clang-format off */
    return json_pack("{sI sI sI sI sI}",
                     "entries", (json_int_t)counters->harq_entries,
                     "bytes", (json_int_t)counters->harq_bytes,
                     "capacity_bytes", (json_int_t)server->backend->harq_bytes,
                     "client_quota_bytes", (json_int_t)quota_bytes,
                     "expired", (json_int_t)counters->harq_expired);
    /* clang-format on */
}

/* Null for none, and for what is not UTF-8. */
static json_t *text_or_null(const char *text)
{
    json_t *string = text ? json_string(text) : NULL;
    return string ? string : json_null();
}

static json_t *describe_recorder(const struct server *server)
{
    const struct config *config = server->config;
    const struct recorder_feed *feed = recorder_feed(server->recorder);
    const struct recorder_counters *counters = &feed->counters;
    size_t quota_bytes = config->capture_quota_mib * BYTES_PER_MIB;
    /* clang-format off */
    return json_pack("{ss so sb sI sI sI sI sI sI sI sI sI sI}",
                     "mode", config_record_mode_name(feed->mode),
                     "directory", text_or_null(feed->has_folder ? config->capture_folder : NULL),
                     "io_uring", recorder_has_uring(server->recorder),
                     "open_chains", (json_int_t)counters->open_chains,
                     "written", (json_int_t)counters->written,
                     "dropped", (json_int_t)counters->dropped,
                     "rounds_dropped", (json_int_t)counters->rounds_dropped,
                     "index_dropped", (json_int_t)counters->index_dropped,
                     "removed", (json_int_t)counters->removed,
                     "lost", (json_int_t)counters->lost,
                     "files", (json_int_t)counters->files,
                     "bytes", (json_int_t)counters->bytes,
                     "quota_bytes", (json_int_t)quota_bytes);
    /* clang-format on */
}

static json_t *describe_shadow(const struct server *server)
{
    const struct recorder_counters *counters = &recorder_feed(server->recorder)->counters;
    /* clang-format off */
    return json_pack("{sb sI sI sI sI so}",
                     "failed_urgent", (int)server->config->shadow_urgent,
                     "one_in", (json_int_t)server->config->shadow_one_in,
                     "checked", (json_int_t)counters->checked,
                     "skipped", (json_int_t)counters->unchecked,
                     "disagreements", (json_int_t)counters->disagreements,
                     "injected_fault", text_or_null(server->config->sources.faulty_client));
    /* clang-format on */
}

/* Takes both objects. NULL if either is. */
static json_t *joined(json_t *first, json_t *second)
{
    if (json_object_update_new(first, second) == 0)
        return first;
    json_decref(first);
    return NULL;
}

static json_t *describe_client(const struct client *client)
{
    /* clang-format off */
    json_t *own = json_pack("{ss si sI sI sI si sI sI}",
                            "name", client->name,
                            "pid", (int)client->pid,
                            "uid", (json_int_t)client->uid,
                            "connection", (json_int_t)client->tenant.id,
                            "arena_bytes", (json_int_t)client->tenant.arena_bytes,
                            "queues", (int)client->queue_count,
                            "jobs", (json_int_t)client->tenant.jobs_completed,
                            "harq_bytes", (json_int_t)client->tenant.harq_bytes);
    /* clang-format on */
    return joined(own, describe_counters(&client->tenant.counters));
}

static json_t *describe_clients(const struct server *server)
{
    json_t *clients = json_array();
    const struct client *client;
    TAILQ_FOREACH (client, &server->clients, siblings)
        if (client->state == CLIENT_SERVED)
            json_array_append_new(clients, describe_client(client));
    return clients;
}

static json_t *describe_limits(const struct server *server)
{
    struct limit_usage usage[LIMITS];
    admission_usage(server, usage);
    json_t *limits = json_object();
    for (const struct limit_usage *one = usage; one < usage + LIMITS; one++) {
        json_t *limit =
            one->limit == LIMIT_NONE ? json_null() : json_integer((json_int_t)one->limit);
        json_object_set_new(limits, one->name,
                            json_pack("{sI so}", "used", (json_int_t)one->used, "limit", limit));
    }
    return limits;
}

/* For what may quote a path or a driver, and must not go missing because of that. */
static json_t *sentence(const char *text)
{
    json_t *string = json_string(text);
    return string ? string : json_string("the reason is not UTF-8 (see phyd's log)");
}

static json_t *describe_refusal(const struct refusal_record *refusal)
{
    /* clang-format off */
    return json_pack("{sI ss si ss so}",
                     "unix_time", (json_int_t)(refusal->wall_ns / NS_PER_SECOND),
                     "name", refusal->name,
                     "pid", (int)refusal->pid,
                     "reason", refusal_name(refusal->reason),
                     "message", sentence(refusal->message));
    /* clang-format on */
}

static json_t *describe_incidents(const struct incidents *incidents)
{
    json_t *refused = json_object(), *expelled = json_object(), *latest = json_array();
    for (enum refusal reason = 0; reason < REFUSAL_REASONS; reason++)
        json_object_set_new(refused, refusal_name(reason),
                            json_integer((json_int_t)incidents->refused[reason]));
    for (enum expulsion reason = 0; reason < EXPULSION_REASONS; reason++)
        json_object_set_new(expelled, expulsion_name(reason),
                            json_integer((json_int_t)incidents->expelled[reason]));
    const struct refusal_record *refusal;
    for (unsigned age = 0; (refusal = incidents_recent_refusal(incidents, age)); age++)
        json_array_append_new(latest, describe_refusal(refusal));
    return json_pack("{so so so}", "refused", refused, "expelled", expelled, "latest_refusals",
                     latest);
}

static json_t *describe_daemon(const struct server *server)
{
    const char *degraded = server->config->sources.degraded;
    uint64_t uptime_ns = clock_now_ns() - server->started_ns;
    /* clang-format off */
    return json_pack("{ss si si si ss ss ss si sI sI sI sI so s{sI sI sb} so}",
                     "version", PHYD_VERSION,
                     "protocol", CONTROL_VERSION,
                     "arithmetic_version", LDPC_ARITHMETIC_VERSION,
                     "pid", (int)getpid(),
                     "backend", phyd_backend_name(server->backend->id),
                     "device", server->backend->description,
                     "driver", server->backend->driver,
                     "urgent_multiprocessors", (int)server->backend->urgent_multiprocessors,
                     "device_bytes", (json_int_t)server->backend->device_bytes,
                     "uptime_seconds", (json_int_t)(uptime_ns / NS_PER_SECOND),
                     "uptime_ns", (json_int_t)uptime_ns,
                     "started_ns", (json_int_t)server->started_ns,
                     "degraded", degraded ? sentence(degraded) : json_null(),
                     "reloads", "done", (json_int_t)server->reloads.done,
                                "refused", (json_int_t)server->reloads.refused,
                                "last_was_refused", (int)server->reloads.last_was_refused,
                     "limits", describe_limits(server));
    /* clang-format on */
}

static json_t *describe_kinds(const struct pipeline_counters *counters)
{
    json_t *kinds = json_object();
    for (unsigned kind = 0; kind < KIND_LIMIT; kind++)
        if (kind_row_of(kind) && kind != PHYD_CANCEL)
            json_object_set_new(kinds, kind_row_of(kind)->name,
                                json_integer((json_int_t)counters->kinds[kind]));
    return kinds;
}

static json_t *describe_work(const struct server *server)
{
    const struct pipeline_counters *counters = dispatcher_counters(server->dispatcher);
    const unsigned classes = sizeof counters->classes / sizeof *counters->classes;
    /* clang-format off */
    return json_pack("{so so sI sI so so so s{sI sI} so s{sI sI sI} s{sI sI} sI sI so so so}",
                     "jobs", describe_jobs(counters->jobs),
                     "kinds", describe_kinds(counters),
                     "late", (json_int_t)counters->late,
                     "demoted", (json_int_t)counters->classes[PHYD_CLASS_URGENT].demoted,
                     "latency", describe_latency(counters->classes, classes),
                     "latency_bounds_ns", describe_latency_bounds(),
                     "classes", describe_classes(counters->classes),
                     "deep", "ran", (json_int_t)counters->deep_ran,
                             "skipped", (json_int_t)counters->deep_skipped,
                     "harq", describe_harq(server, counters),
                     "weights", "bytes", (json_int_t)counters->weight_bytes,
                                "capacity_bytes", (json_int_t)server->backend->weight_bytes,
                                "client_quota_bytes",
                                (json_int_t)server->config->weights_quota_mib << 20,
                     "uplink", "bytes", (json_int_t)counters->room_bytes,
                               "capacity_bytes", ((json_int_t)server->config->uplink_mib << 20) +
                                   (json_int_t)server->backend->rooms.device.bytes,
                     "unplanned", (json_int_t)counters->unplanned,
                     "routed", (json_int_t)counters->routed,
                     "recorder", describe_recorder(server),
                     "shadow", describe_shadow(server),
                     "clients", describe_clients(server));
    /* clang-format on */
}

int status_memfd(const struct server *server)
{
    json_t *status = joined(describe_daemon(server), describe_work(server));
    status = joined(status, describe_incidents(&server->incidents));
    char *text = json_dumps(status, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(status);
    if (!text)
        return -ENOMEM;
    size_t bytes = strlen(text);
    int fd = control_sealed_memfd("phyd-status", bytes);
    if (fd >= 0 && (lseek(fd, 0, SEEK_SET) < 0 || write(fd, text, bytes) != (ssize_t)bytes)) {
        close(fd);
        fd = -ENOMEM;
    }
    free(text);
    return fd;
}
