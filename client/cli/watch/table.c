#include "client/cli/watch/table.h"

#include "client/cli/fields.h"
#include "client/cli/watch/activity.h"

enum {
    CELL_BYTES = 32,
    NAME_COLUMNS = 16, /* that no other column may take */
};

struct column {
    const char *title;
    int width;
    unsigned rank; /* the higher, the sooner it is left out */
    void (*fill)(char cell[CELL_BYTES], const json_t *row, const char *key); /* finds "-" there */
    const char *key;
};

/* In five characters. */
static void abbreviate(char cell[CELL_BYTES], double value)
{
    const char *prefix = "kMGTPE";
    if (value < 99999.5) {
        snprintf(cell, CELL_BYTES, "%.0f", value);
        return;
    }
    for (value /= 1000; value >= 9999.5 && prefix[1]; prefix++)
        value /= 1000;
    snprintf(cell, CELL_BYTES, "%.0f%c", value, *prefix);
}

static void fill_count(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    if (json_is_integer(json_object_get(row, key)))
        abbreviate(cell, (double)number_at(row, key));
}

static void fill_rate(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    const json_t *rate = json_object_get(row, key);
    if (json_real_value(rate) >= 100)
        abbreviate(cell, json_real_value(rate));
    else if (json_is_real(rate))
        snprintf(cell, CELL_BYTES, "%.1f", json_real_value(rate));
}

static void fill_result(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    fill_count(cell, json_object_get(row, "results"), key);
}

static void fill_errors(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    if (json_is_object(json_object_get(row, key)))
        abbreviate(cell, (double)activity_errors(row));
}

static void fill_latency(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    snprintf(cell, CELL_BYTES, "%s", activity_latency(row, key).text);
}

static void fill_mib(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    if (json_is_integer(json_object_get(row, key)))
        snprintf(cell, CELL_BYTES, "%.1f", mib_at(row, key));
}

static void fill_pid(char cell[CELL_BYTES], const json_t *row, const char *key)
{
    if (json_is_integer(json_object_get(row, key)))
        snprintf(cell, CELL_BYTES, "%lld", number_at(row, key));
}

static const struct column columns[] = {
    {"jobs/s", 6, 0, fill_rate, "jobs_per_s"},
    {"CRC", 6, 2, fill_result, "crc-failed"},
    {"no sig", 7, 9, fill_result, "no-signal"},
    {"error", 6, 4, fill_errors, "results"},
    {"late", 6, 3, fill_count, "late"},
    {"demoted", 8, 10, fill_count, "demoted"},
    {"p50", 9, 6, fill_latency, "p50"},
    {"p99", 9, 1, fill_latency, "p99"},
    {"p99.9", 9, 8, fill_latency, "p99_9"},
    {"HARQ MiB", 10, 7, fill_mib, "harq_bytes"},
    {"arena MiB", 11, 12, fill_mib, "arena_bytes"},
    {"queues", 8, 11, fill_count, "queues"},
    {"pid", 8, 5, fill_pid, "pid"},
};

enum {
    COLUMN_COUNT = sizeof columns / sizeof *columns
};

static bool is_shown(const struct column *column, unsigned width)
{
    unsigned needed = sizeof "  " - 1 + NAME_COLUMNS;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (columns[i].rank <= column->rank)
            needed += (unsigned)columns[i].width;
    return needed <= width || column->rank == 0;
}

void table_print_heading(FILE *stream, unsigned width, const char *name)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (is_shown(&columns[i], width))
            fprintf(stream, "%*s", columns[i].width, columns[i].title);
    fprintf(stream, "  %s\n", name);
}

void table_print_row(FILE *stream, unsigned width, const json_t *activity, const char *name)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (!is_shown(&columns[i], width))
            continue;
        char cell[CELL_BYTES] = "-";
        columns[i].fill(cell, activity, columns[i].key);
        fprintf(stream, "%*s", columns[i].width, cell);
    }
    fputs("  ", stream);
    write_text(stream, name);
    putc('\n', stream);
}
