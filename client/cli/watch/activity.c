#include "client/cli/watch/activity.h"

#include <phyd/job.h>

#include "client/cli/fields.h"

static long long rise(const json_t *before, const json_t *after)
{
    json_int_t from = json_integer_value(before), to = json_integer_value(after);
    return to > from ? to - from : 0;
}

/* Null if the daemon doesn't count it. */
static json_t *rise_at(const json_t *before, const json_t *after, const char *key)
{
    const json_t *count = json_object_get(after, key);
    return count ? json_integer(rise(json_object_get(before, key), count)) : json_null();
}

json_t *counts_between(const json_t *before, json_t *after)
{
    if (!after)
        return json_null();
    json_t *counts = json_object(), *count;
    const char *key;
    json_object_foreach(after, key, count)
        put(counts, key, json_integer(rise(json_object_get(before, key), count)));
    return counts;
}

static long long jobs_in_bucket(const json_t *before, const json_t *after, size_t bucket)
{
    return rise(json_array_get(json_object_get(before, "counts"), bucket),
                json_array_get(json_object_get(after, "counts"), bucket));
}

static json_t *bound_us(const json_t *bounds_ns, size_t bucket)
{
    const json_t *ns = json_array_get(bounds_ns, bucket);
    return ns ? json_real(json_number_value(ns) / 1e3) : json_null();
}

static json_t *latency_between(const json_t *bounds_ns, const json_t *before, const json_t *after)
{
    static const struct {
        const char *key;
        long long per_mille;
    } percentiles[] = {{"p50", 500}, {"p99", 990}, {"p99_9", 999}};

    long long jobs = 0;
    for (size_t i = 0; i <= json_array_size(bounds_ns); i++)
        jobs += jobs_in_bucket(before, after, i);
    if (jobs == 0)
        return json_null();

    json_t *latency = json_object();
    size_t bucket = 0;
    long long covered = jobs_in_bucket(before, after, 0);
    for (size_t i = 0; i < sizeof percentiles / sizeof *percentiles; i++) {
        while (covered * 1000 < jobs * percentiles[i].per_mille)
            covered += jobs_in_bucket(before, after, ++bucket);
        put(latency, percentiles[i].key, bound_us(bounds_ns, bucket));
    }
    long long sum_ns = rise(json_object_get(before, "sum_ns"), json_object_get(after, "sum_ns"));
    put(latency, "mean", json_real(microseconds((uint64_t)sum_ns) / (double)jobs));
    put(latency, "ceiling", bound_us(bounds_ns, json_array_size(bounds_ns) - 1));
    return latency;
}

/* The daemon has them as "jobs", which for a client is their total. */
static json_t *results_of(const json_t *part)
{
    json_t *jobs = json_object_get(part, "jobs");
    return json_is_object(jobs) ? jobs : json_object_get(part, "results");
}

json_t *activity_between(const struct period *period, const json_t *before, const json_t *after)
{
    json_t *results = counts_between(results_of(before), results_of(after));
    long long jobs = json_is_object(results)
                         ? sum_of(results)
                         : rise(json_object_get(before, "jobs"), json_object_get(after, "jobs"));
    json_t *activity = json_object();
    put(activity, "jobs", json_integer(jobs));
    put(activity, "jobs_per_s",
        period->seconds > 0 ? json_real((double)jobs / period->seconds) : json_null());
    put(activity, "results", results);
    put(activity, "late", rise_at(before, after, "late"));
    put(activity, "demoted", rise_at(before, after, "demoted"));
    put(activity, "latency_us",
        latency_between(period->bounds_ns, json_object_get(before, "latency"),
                        json_object_get(after, "latency")));
    return activity;
}

long long activity_errors(const json_t *activity)
{
    json_t *results = json_object_get(activity, "results");
    return sum_of(results) - number_at(results, phyd_status_name(PHYD_OK)) -
           number_at(results, phyd_status_name(PHYD_CRC_FAILED)) -
           number_at(results, phyd_status_name(PHYD_NO_SIGNAL));
}

struct latency_text activity_latency(const json_t *activity, const char *key)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct latency_text latency = {"-"};
    const json_t *latency_us = json_object_get(activity, "latency_us");
    if (!json_is_object(latency_us))
        return latency;

    bool is_past = json_is_null(json_object_get(latency_us, key));
    double value = json_number_value(json_object_get(latency_us, is_past ? "ceiling" : key));
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        value /= 1000;
    snprintf(latency.text, sizeof latency.text, "%s%.3g %s", is_past ? ">" : "", value,
             units[unit]);
    return latency;
}
