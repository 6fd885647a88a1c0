/* The members of a status or a report. The daemon may be of another version, so one that is absent,
 * or whose object is, reads as empty or as zero. */
#ifndef CLIENT_CLI_FIELDS_H
#define CLIENT_CLI_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/report.h"

static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline double mib_at(const json_t *object, const char *key)
{
    return (double)number_at(object, key) / (1 << 20);
}

/* Of an object of counts. */
static inline long long sum_of(json_t *counts)
{
    long long sum = 0;
    const char *key;
    json_t *count;
    json_object_foreach(counts, key, count) sum += json_integer_value(count);
    return sum;
}

/* Adds a new value to an object, which takes it. */
static inline void put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0)
        out_of_memory();
}

/* print_text() for any stream. */
static inline void write_text(FILE *stream, const char *text)
{
    char *escaped = escape_text(text);
    fputs(escaped, stream);
    free(escaped);
}

/* Not one that only asks for the status, as phyctl itself does here. */
static inline bool is_working_client(const json_t *client)
{
    return number_at(client, "arena_bytes") || number_at(client, "queues") ||
           number_at(client, "jobs");
}

#endif
