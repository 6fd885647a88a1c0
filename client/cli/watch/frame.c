#include "client/cli/watch/frame.h"

#include <time.h>

#include "client/cli/fields.h"
#include "client/cli/watch/activity.h"
#include "proto/clock.h"

static json_t *new_frame(bool is_up)
{
    json_t *frame = json_object();
    put(frame, "unix_time", json_integer(time(NULL)));
    put(frame, "up", json_boolean(is_up));
    return frame;
}

json_t *frame_without_daemon(const char *error)
{
    json_t *frame = new_frame(false);
    put(frame, "error", json_text(error));
    return frame;
}

/* `keys` ends with NULL. */
static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(from, *keys);
        put(to, *keys, value ? json_incref(value) : json_null());
    }
}

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    const json_t *in_a = json_object_get(a, key), *in_b = json_object_get(b, key);
    return in_a == in_b || json_equal(in_a, in_b);
}

/* In a container, each daemon may have the pid of the one before. */
static bool is_same_daemon(const json_t *before, const json_t *after)
{
    return before && agree_on(before, after, "pid") && agree_on(before, after, "started_ns") &&
           number_at(before, "uptime_seconds") <= number_at(after, "uptime_seconds");
}

/* An older daemon gives no connection's number. */
static bool is_same_client(const json_t *before, const json_t *after)
{
    return agree_on(before, after, "connection") && agree_on(before, after, "pid") &&
           agree_on(before, after, "name") && number_at(before, "jobs") <= number_at(after, "jobs");
}

/* Both lists are oldest first, so the search goes on from *next, and finds no client twice. */
static const json_t *find_client(const json_t *clients, size_t *next, const json_t *client)
{
    for (size_t i = *next; i < json_array_size(clients); i++) {
        if (is_same_client(json_array_get(clients, i), client)) {
            *next = i + 1;
            return json_array_get(clients, i);
        }
    }
    return NULL;
}

static json_t *clients_between(const struct period *period, const json_t *before,
                               const json_t *after)
{
    static const char *const kept[] = {"name",        "pid",        "connection", "queues",
                                       "arena_bytes", "harq_bytes", NULL};
    json_t *clients = json_array();
    for (size_t i = 0, next = 0; i < json_array_size(after); i++) {
        const json_t *client = json_array_get(after, i);
        if (!is_working_client(client))
            continue;
        json_t *row = json_object();
        copy_members(row, client, kept);
        json_object_update_new(
            row, activity_between(period, find_client(before, &next, client), client));
        json_array_append_new(clients, row);
    }
    return clients;
}

static json_t *classes_between(const struct period *period, const json_t *before, json_t *after)
{
    json_t *classes = json_object(), *counts;
    const char *name;
    json_object_foreach(after, name, counts)
        put(classes, name, activity_between(period, json_object_get(before, name), counts));
    return classes;
}

static json_t *incidents_between(const json_t *before, const json_t *after, const char *key)
{
    return counts_between(json_object_get(before, key), json_object_get(after, key));
}

/* By the daemon's own clock, if its version gives that finely enough. */
static double seconds_between(const struct sample *earlier, const struct sample *later)
{
    const json_t *before = earlier ? earlier->status : NULL, *after = later->status;
    if (json_object_get(after, "uptime_ns"))
        return (double)(number_at(after, "uptime_ns") - number_at(before, "uptime_ns")) /
               NS_PER_SECOND;
    if (earlier)
        return (double)(later->taken_ns - earlier->taken_ns) / NS_PER_SECOND;
    return (double)number_at(after, "uptime_seconds");
}

json_t *frame_between(const struct sample *earlier, const struct sample *later)
{
    static const char *const kept[] = {
        "version", "pid",     "uptime_seconds", "backend",  "device",          "degraded", "harq",
        "limits",  "reloads", "refused",        "expelled", "latest_refusals", NULL};
    const json_t *after = later->status;
    const json_t *before = is_same_daemon(earlier->status, after) ? earlier->status : NULL;
    const struct period period = {
        .seconds = seconds_between(before ? earlier : NULL, later),
        .bounds_ns = json_object_get(after, "latency_bounds_ns"),
    };
    json_t *frame = new_frame(true);
    put(frame, "interval_seconds", json_real(period.seconds));
    put(frame, "since_start", json_boolean(!before));
    copy_members(frame, after, kept);
    put(frame, "newly_refused", incidents_between(before, after, "refused"));
    put(frame, "newly_expelled", incidents_between(before, after, "expelled"));
    put(frame, "all", activity_between(&period, before, after));
    put(frame, "classes",
        classes_between(&period, json_object_get(before, "classes"),
                        json_object_get(after, "classes")));
    put(frame, "clients",
        clients_between(&period, json_object_get(before, "clients"),
                        json_object_get(after, "clients")));
    return frame;
}
