/* What phyctl tells its user: results on standard output, problems on standard error. */
#ifndef CLIENT_CLI_REPORT_H
#define CLIENT_CLI_REPORT_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1, /* a block did not decode, or a check failed */
    STATUS_BAD_INPUT = 2,
    STATUS_NO_DAEMON = 3,
};

/* Prints "phyctl: " and the message, escaped for a terminal. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Complain, and give the exit status. Macros, so that analysers see that the result is not 0. */
#define check_failed(...) (complain(__VA_ARGS__), STATUS_FAILED)
#define bad_input(...) (complain(__VA_ARGS__), STATUS_BAD_INPUT)
#define no_daemon(...) (complain(__VA_ARGS__), STATUS_NO_DAEMON)

/* The text of this thread's latest complaint. */
const char *last_complaint(void);

/* Prints text from outside, with \xNN for each byte that a terminal would not just show. */
void print_text(const char *text);
/* The same for a whole line that holds such text. The format has no newline. */
__attribute__((format(printf, 1, 2))) void print_line(const char *format, ...);
/* The escaped text as a string, for the caller to free. */
char *escape_text(const char *text);

/* A JSON string of text from outside. If that isn't UTF-8, of its escaped form. */
json_t *json_text(const char *text);

/* null for a number that JSON can't hold. */
json_t *json_finite(double value);

/* Adds to the object the members of another, which is given as to json_pack(). */
#define json_add(object, ...) json_object_update_new(object, json_pack(__VA_ARGS__))

/* Appends a formatted string to a JSON array. */
#define add_sentence(sentences, ...) json_array_append_new(sentences, json_sprintf(__VA_ARGS__))

/* A string for the caller to free, or the end of the program. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *new_text(const char *format, ...);

/* Two lower-case digits a byte, for the caller to free. */
char *hex_text(const uint8_t *bytes, size_t count);

/* For people: "key value, key value". A boolean is named only if it is true. */
void write_json_members(FILE *stream, json_t *object);

/* Prints the object on one line, and releases it. */
void print_json(json_t *object);

/* The program's exit status: this one, unless standard output could not be written. */
int finish_output(int status);

/* For a step without which a command can't go on: unless it succeeded, ends the program. */
void exit_unless_ok(int status);

_Noreturn void out_of_memory(void);

/* Zeroed memory, or the end of the program. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

/* Gives an array that only ever grew this way room for one more item, or ends the program. */
__attribute__((returns_nonnull)) void *grow_array(void *items, size_t count, size_t size);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline double microseconds(uint64_t ns)
{
    return (double)ns / 1e3;
}

#endif
