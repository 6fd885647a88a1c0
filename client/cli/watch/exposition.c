#include "client/cli/watch/exposition.h"

#include <stdlib.h>

#include "client/cli/fields.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "proto/clock.h"

enum {
    DIGITS = 15 /* all that survive the way from decimal to a double and back */
};

json_t *labels_with(const json_t *labels, const char *name, const char *value)
{
    json_t *all = labels ? json_deep_copy(labels) : json_object();
    char *escaped = escape_text(value);
    put(all, name, json_text(escaped));
    free(escaped);
    return all;
}

/* labels_with() has left no newline. */
static void write_labels(FILE *stream, json_t *labels)
{
    char separator = '{';
    const char *name;
    json_t *value;
    json_object_foreach(labels, name, value)
    {
        fprintf(stream, "%c%s=\"", separator, name);
        for (const char *byte = json_string_value(value); *byte; byte++) {
            if (*byte == '"' || *byte == '\\')
                putc('\\', stream);
            putc(*byte, stream);
        }
        putc('"', stream);
        separator = ',';
    }
    putc('}', stream);
}

/* Releases `number`. */
static void write_sample(struct exposition *out, const struct metric *metric, const char *suffix,
                         const json_t *own_labels, json_t *number)
{
    json_t *labels = labels_with(NULL, "daemon", out->daemon);
    json_object_update_new(labels, json_deep_copy(own_labels));
    json_t *sample =
        json_pack("{ss+ so so}", "name", metric->name, suffix, "labels", labels, "value", number);
    if (!sample)
        out_of_memory();

    if (common_options.json) {
        json_dumpf(sample, out->stream, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    } else {
        if (out->latest != metric)
            fprintf(out->stream, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                    metric->name, metric->type);
        out->latest = metric;
        fputs(text_at(sample, "name"), out->stream);
        write_labels(out->stream, labels);
        putc(' ', out->stream);
        json_dumpf(number, out->stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    }
    putc('\n', out->stream);
    json_decref(sample);
}

void expose(struct exposition *out, const struct metric *metric, const json_t *labels,
            const json_t *value)
{
    if (json_is_boolean(value))
        write_sample(out, metric, "", labels, json_integer(json_is_true(value)));
    else if (json_is_number(value))
        write_sample(out, metric, "", labels, json_deep_copy(value));
}

void expose_each(struct exposition *out, const struct metric *metric, const json_t *labels,
                 const char *name, json_t *values)
{
    const char *key;
    json_t *value;
    json_object_foreach(values, key, value)
    {
        json_t *all = labels_with(labels, name, key);
        expose(out, metric, all, value);
        json_decref(all);
    }
}

static void write_bucket(struct exposition *out, const struct metric *metric, const json_t *labels,
                         const char *bound, json_int_t count)
{
    json_t *all = labels_with(labels, "le", bound);
    write_sample(out, metric, "_bucket", all, json_integer(count));
    json_decref(all);
}

void expose_histogram(struct exposition *out, const struct metric *metric, const json_t *labels,
                      const json_t *bounds_ns, const json_t *latency)
{
    if (!latency)
        return;
    const json_t *counts = json_object_get(latency, "counts");
    json_int_t total = 0, written_ns = 0;
    for (size_t i = 0; i < json_array_size(bounds_ns); i++) {
        json_int_t bound_ns = json_integer_value(json_array_get(bounds_ns, i));
        total += json_integer_value(json_array_get(counts, i));
        if (bound_ns / 2 < written_ns)
            continue;
        char bound[32];
        snprintf(bound, sizeof bound, "%.*g", DIGITS, (double)bound_ns / NS_PER_SECOND);
        write_bucket(out, metric, labels, bound, total);
        written_ns = bound_ns;
    }
    total += json_integer_value(json_array_get(counts, json_array_size(bounds_ns)));
    write_bucket(out, metric, labels, "+Inf", total);
    write_sample(out, metric, "_sum", labels,
                 json_real((double)number_at(latency, "sum_ns") / NS_PER_SECOND));
    write_sample(out, metric, "_count", labels, json_integer(total));
}
