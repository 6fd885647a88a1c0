#include "client/cli/watch/frame_text.h"

#include <stdlib.h>

#include "client/cli/fields.h"
#include "client/cli/file.h"
#include "client/cli/watch/summary.h"
#include "client/cli/watch/table.h"

enum {
    ROWS_FOR_A_REFUSAL = 20, /* one of the latest is shown for so many rows of the screen */
    MOST_REFUSALS = 3,
};

static void print_heading(FILE *stream, const json_t *frame)
{
    summary_print_daemon(stream, frame);
    fputs(", on ", stream);
    write_text(stream, text_at(frame, "backend"));
    fputs(" (", stream);
    write_text(stream, text_at(frame, "device"));
    fputs(")\n", stream);
    summary_print_degraded(stream, frame);
}

static void print_period(FILE *stream, const json_t *frame)
{
    bool since_start = json_is_true(json_object_get(frame, "since_start"));
    fprintf(stream, "interval %.2f s%s, until ",
            json_number_value(json_object_get(frame, "interval_seconds")),
            since_start ? " from the daemon's start" : "");
    summary_print_time(stream, frame);
    putc('\n', stream);
}

static void print_classes(FILE *stream, const json_t *frame, unsigned width)
{
    const char *name;
    json_t *activity;
    table_print_heading(stream, width, "class");
    table_print_row(stream, width, json_object_get(frame, "all"), "all");
    json_object_foreach(json_object_get(frame, "classes"), name, activity)
        table_print_row(stream, width, activity, name);
}

static int busiest_first(const void *a, const void *b, void *clients)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    long long jobs_of_first = number_at(json_array_get(clients, first), "jobs");
    long long jobs_of_second = number_at(json_array_get(clients, second), "jobs");
    if (jobs_of_first != jobs_of_second)
        return jobs_of_first > jobs_of_second ? -1 : 1;
    return first < second ? -1 : first > second;
}

/* In up to `size.rows` lines, the heading included. */
static void print_clients(FILE *stream, json_t *clients, struct screen_size size)
{
    size_t count = json_array_size(clients);
    size_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, busiest_first, clients);

    size_t shown = count < size.rows ? count : size.rows > 2 ? size.rows - 2 : 0;
    table_print_heading(stream, size.columns, "client");
    for (size_t i = 0; i < shown; i++) {
        const json_t *client = json_array_get(clients, order[i]);
        table_print_row(stream, size.columns, client, text_at(client, "name"));
    }
    if (shown < count)
        fprintf(stream, "and %zu more client%s\n", count - shown, plural(count - shown));
    free(order);
}

/* Returns how many lines it took. */
static unsigned print_overview(FILE *stream, const json_t *frame, struct screen_size size)
{
    unsigned refusals = size.rows / ROWS_FOR_A_REFUSAL;
    struct memory_file text;
    memory_file_open(&text);
    print_heading(text.stream, frame);
    print_period(text.stream, frame);
    summary_print_harq(text.stream, frame);
    summary_print_limits(text.stream, frame);
    summary_print_incidents(text.stream, frame,
                            refusals < MOST_REFUSALS ? refusals : MOST_REFUSALS);
    putc('\n', text.stream);
    print_classes(text.stream, frame, size.columns);
    putc('\n', text.stream);
    memory_file_close(&text);

    unsigned lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.bytes[i] == '\n';
    fputs(text.bytes, stream);
    free(text.bytes);
    return lines;
}

void frame_print(FILE *stream, const json_t *frame, struct screen_size size)
{
    if (!json_is_true(json_object_get(frame, "up"))) {
        fputs("daemon   DOWN at ", stream);
        summary_print_time(stream, frame);
        fputs("\ncause    ", stream);
        write_text(stream, text_at(frame, "error"));
        putc('\n', stream);
        return;
    }
    unsigned lines = print_overview(stream, frame, size);
    if (lines < size.rows)
        print_clients(stream, json_object_get(frame, "clients"),
                      (struct screen_size){size.columns, size.rows - lines});
}
