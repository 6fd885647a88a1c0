#include "client/cli/report.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static _Thread_local char complaint[8192];

/* Characters of no width are escaped too: they include the marks that reverse a line. */
char *escape_text(const char *text)
{
    enum {
        ESCAPE_LENGTH = sizeof "\\xNN" - 1
    };
    size_t left = strlen(text);
    char *escaped = allocate(left + 1, ESCAPE_LENGTH);
    char *end = escaped;
    while (left > 0) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (length <= left && wcwidth(character) > 0) {
            end = mempcpy(end, text, length);
        } else {
            length = 1;
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text);
        }
        text += length;
        left -= length;
    }
    return escaped;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);

    char *escaped = escape_text(complaint);
    fflush(stdout);
    fprintf(stderr, "phyctl: %s\n", escaped);
    free(escaped);
}

const char *last_complaint(void)
{
    return complaint;
}

void print_text(const char *text)
{
    char *escaped = escape_text(text);
    fputs(escaped, stdout);
    free(escaped);
}

__attribute__((format(printf, 1, 0))) static char *text_from(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *new_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_from(format, arguments);
    va_end(arguments);
    return text;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = text_from(format, arguments);
    va_end(arguments);
    print_text(line);
    putchar('\n');
    free(line);
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *escaped = escape_text(text);
    string = json_string(escaped);
    free(escaped);
    return string;
}

char *hex_text(const uint8_t *bytes, size_t count)
{
    char *text = allocate(2 * count + 1, 1);
    for (size_t i = 0; i < count; i++)
        snprintf(text + 2 * i, sizeof "ff", "%02x", bytes[i]);
    return text;
}

_Noreturn void out_of_memory(void)
{
    fputs("phyctl: out of memory\n", stderr);
    exit(STATUS_FAILED);
}

void write_json_members(FILE *stream, json_t *object)
{
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (json_is_false(value))
            continue;
        fprintf(stream, "%s%s", separator, key);
        if (json_is_number(value))
            fprintf(stream, json_is_real(value) ? " %g" : " %.0f", json_number_value(value));
        else if (json_is_string(value))
            fprintf(stream, " %s", json_string_value(value));
        separator = ", ";
    }
}

void print_json(json_t *object)
{
    if (!object)
        out_of_memory();
    json_dumpf(object, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    putchar('\n');
    fflush(stdout);
    json_decref(object);
}

int finish_output(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return bad_input("can't write to standard output: %s", strerror(errno));
    return status;
}

void exit_unless_ok(int status)
{
    if (status != STATUS_OK)
        exit(finish_output(status));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

/* The capacity is the count, rounded up to a power of two. */
void *grow_array(void *items, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (is_full)
        items = reallocarray(items, count ? 2 * count : 1, size);
    if (!items)
        out_of_memory();
    return items;
}
