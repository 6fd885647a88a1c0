#include "test/integration/watch/statuses.h"

json_t *old_status(void)
{
    return parse(
        "{'version': '0.1.0', 'protocol': 1, 'pid': 7, 'backend': 'cpu', 'device': 'avx2',"
        " 'driver': '', 'device_bytes': 1048576, 'uptime_seconds': 100,"
        " 'jobs': {'ok': 9, 'crc-failed': 1, 'no-signal': 0, 'expired': 0}, 'late': 2,"
        " 'deep': {'ran': 1, 'skipped': 0},"
        " 'harq': {'entries': 1, 'bytes': 524288, 'capacity_bytes': 8388608,"
        "          'client_quota_bytes': 4194304, 'expired': 3},"
        " 'weights': {'bytes': 0, 'capacity_bytes': 2097152, 'client_quota_bytes': 1048576},"
        " 'unplanned': 0, 'routed': 0,"
        " 'recorder': {'mode': 'urgent', 'directory': '/captures', 'open_chains': 0, 'written': 1,"
        "              'dropped': 0, 'rounds_dropped': 0, 'index_dropped': 0, 'removed': 0,"
        "              'lost': 0,"
        "              'files': 1, 'bytes': 1048576, 'quota_bytes': 4194304},"
        " 'shadow': {'checked': 1, 'skipped': 0, 'disagreements': 0, 'injected_fault': null},"
        " 'clients': [{'name': 'gnb', 'pid': 8, 'arena_bytes': 1048576, 'queues': 1, 'jobs': "
        "10}]}");
}

#define LATENCY "'latency': {'counts': [5, 4, 1], 'sum_ns': 1500000}"
#define COUNTS                                                                                     \
    "'results': {'ok': 9, 'crc-failed': 1, 'no-signal': 0, 'expired': 0}, 'late': 2, "             \
    "'demoted': 0, " LATENCY

json_t *new_status(void)
{
    json_t *status = old_status();
    changed(client_at(status, 0), "{'connection': 1, 'harq_bytes': 524288, " COUNTS "}");
    return changed(
        status,
        "{'started_ns': 5, 'uptime_ns': 100000000000, 'degraded': null, 'demoted': 0, " LATENCY ","
        " 'latency_bounds_ns': [10000, 100000, 2500000], 'classes': {'slot': {" COUNTS "}},"
        " 'limits': {'clients': {'used': 1, 'limit': 4}, 'queues': {'used': 1, 'limit': null},"
        "            'arena_bytes': {'used': 1048576, 'limit': 8388608}},"
        " 'reloads': {'done': 0, 'refused': 0, 'last_was_refused': false},"
        " 'refused': {'client-limit': 0, 'version': 0}, 'expelled': {'garbage': 0},"
        " 'latest_refusals': []}");
}

json_t *client_at(const json_t *status, size_t index)
{
    return json_array_get(json_object_get(status, "clients"), index);
}

json_t *add_client(json_t *status, const char *name, int number)
{
    json_t *client = json_deep_copy(client_at(status, 0));
    json_object_set_new(client, "name", json_string(name));
    if (json_object_get(client, "connection"))
        json_object_set_new(client, "connection", json_integer(number));
    json_array_append_new(json_object_get(status, "clients"), client);
    return client;
}
