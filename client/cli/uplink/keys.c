#include "client/cli/uplink/keys.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/file.h"
#include "client/cli/output.h"

enum {
    MAX_FILE_BYTES = 4 << 20 /* SigMF metadata may have many annotations */
};

static int parse(const struct file *content, struct key_file *file)
{
    if (!content->bytes)
        return bad_input("%s holds %" PRIu64 " bytes, but the limit for a JSON file is %d",
                         file->path, content->size, MAX_FILE_BYTES);
    const char *text = file_text(content);
    if (!text)
        return bad_input("%s is not text, but must be JSON in UTF-8", file->path);
    json_error_t error;
    /* As a real, a number of any length reaches the check that can name its key. */
    file->object = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!file->object)
        return bad_input("%s is not valid JSON: line %d: %s", file->path, error.line, error.text);
    if (json_is_object(file->object))
        return STATUS_OK;
    json_decref(file->object);
    file->object = NULL;
    return bad_input("%s holds a list, but must hold one JSON object", file->path);
}

int keys_load(const char *path, struct key_file *file)
{
    *file = (struct key_file){.path = path};
    struct file content = {0};
    int status = output_add_input(path);
    if (status == STATUS_OK)
        status = file_read(path, MAX_FILE_BYTES, &content);
    if (status == STATUS_OK)
        status = parse(&content, file);
    free(content.bytes);
    return status;
}

static bool is_absent(const json_t *value)
{
    const char *text = json_string_value(value);
    return !value || json_is_null(value) || (text && (!*text || strcmp(text, "-") == 0));
}

bool keys_has(const struct key_file *file, const char *name)
{
    return !is_absent(json_object_get(file->object, name));
}

int keys_override(struct key_file *file, const char *name, const char *text, unsigned rounds)
{
    if (!text)
        return STATUS_OK;
    file->options[file->options[0] != NULL] = name;
    json_t *list = json_array();
    char *copy = new_text("%s", text), *next = copy;
    bool is_numbers = true;
    while (next) {
        uint32_t value = 0;
        is_numbers &= parse_unsigned(strsep(&next, ","), &value);
        json_array_append_new(list, json_real(value));
    }
    free(copy);
    size_t count = json_array_size(list);
    json_object_set(file->object, name, count == 1 ? json_array_get(list, 0) : list);
    json_decref(list);
    if (!is_numbers)
        return bad_input("--%s is '%s', but must be whole numbers, with commas between rounds",
                         name, text);
    if (count > 1 && rounds && count != rounds)
        return bad_input("--%s lists %zu rounds, but the number of IQ files is %u", name, count,
                         rounds);
    return STATUS_OK;
}

/* Unknown keys */

/* How many characters of the longer name lie in a start or an end that both have, from 0 to 1. */
static double likeness(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), start = 0, end = 0;
    size_t shorter = MIN(a_length, b_length);
    while (start < shorter && strncasecmp(a + start, b + start, 1) == 0)
        start++;
    while (start + end < shorter && strcasecmp(a + a_length - end - 1, b + b_length - end - 1) == 0)
        end++;
    return (double)(start + end) / (double)MAX(MAX(a_length, b_length), 1);
}

static int check_name(const char *path, const char *name, const struct key_row *rows,
                      const char *const *ignored)
{
    for (; *ignored; ignored++)
        if (fnmatch(*ignored, name, 0) == 0)
            return STATUS_OK;
    const char *nearest = "";
    for (; rows->name; rows++) {
        if (strcmp(name, rows->name) == 0)
            return STATUS_OK;
        if (likeness(name, rows->name) > likeness(name, nearest))
            nearest = rows->name;
    }
    if (likeness(name, nearest) >= 1.0 / 3)
        return bad_input("%s has the unknown key '%s' (is it %s?)", path, name, nearest);
    return bad_input("%s has the unknown key '%s' (--help lists the keys)", path, name);
}

/* Values */

/* As the RNTI in a gNB's log. strtod() would take 46e1 for 460. */
static bool is_bare_hexadecimal(const char *text)
{
    return !text[strspn(text, "0123456789abcdefABCDEF")] && text[strspn(text, "0123456789")];
}

double keys_number(const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    if (!json_is_string(value) || is_bare_hexadecimal(json_string_value(value)))
        return NAN;
    char *end;
    double number = strtod(json_string_value(value), &end);
    return *end ? NAN : number;
}

static bool is_entry(const struct key_row *row, size_t index, const json_t *value)
{
    if (row->kind == KEY_IS_FACTOR)
        return fabs(keys_number(value) * 1000 - row->thousandths[index]) < 0.5;
    char number[32];
    snprintf(number, sizeof number, "%g", keys_number(value));
    const char *text = json_is_string(value) ? json_string_value(value) : number;
    return row->names[index] && strcasecmp(text, row->names[index]) == 0;
}

static bool convert(const struct key_row *row, const json_t *value, uint64_t *result)
{
    double number = keys_number(value);
    if (row->kind == KEY_IS_WHOLE) {
        bool fits = number >= (double)row->least && number <= (double)row->most;
        number *= row->in_halves ? 2 : 1;
        *result = fits ? (uint64_t)number : 0;
        return fits && number == floor(number);
    }
    if (row->kind == KEY_IS_BITS) {
        memcpy(result, row->target, row->target_bytes);
        *result |= json_is_true(value) || number == 1 ? row->most : 0;
        return json_is_boolean(value) || number == 1 || number == 0;
    }
    while (*result <= row->most && !is_entry(row, *result, value))
        ++*result;
    return *result <= row->most;
}

static void write_rule(FILE *stream, const struct key_row *row)
{
    if (row->kind == KEY_IS_BITS || (row->kind == KEY_IS_WHOLE && row->least + 1 == row->most)) {
        fprintf(stream, "%" PRIu64 " or %" PRIu64, row->least, row->least + 1);
        return;
    }
    if (row->kind == KEY_IS_WHOLE) {
        fprintf(stream, "a whole %snumber from %" PRIu64 " to %" PRIu64,
                row->in_halves ? "or half " : "", row->least, row->most);
        return;
    }
    const char *separator = "one of ";
    for (size_t i = 0; i <= row->most; i++) {
        if (row->kind == KEY_IS_FACTOR)
            fprintf(stream, "%s%g", separator, row->thousandths[i] / 1e3);
        else if (row->names[i])
            fprintf(stream, "%s%s", separator, row->names[i]);
        else
            continue;
        separator = ", ";
    }
}

static int refuse(const struct key_file *file, const char *name, const json_t *value,
                  const char *rule)
{
    const char *path = file->path;
    for (size_t i = 0; i < sizeof file->options / sizeof *file->options; i++)
        if (file->options[i] && strcmp(name, file->options[i]) == 0)
            return bad_input("--%s has %.15g, but %s", name, json_number_value(value), rule);
    if (is_absent(value))
        return bad_input("%s: %s is missing, but %s", path, name, rule);
    if (json_is_number(value))
        return bad_input("%s: %s is %.15g, but %s", path, name, json_number_value(value), rule);
    if (json_is_string(value))
        return bad_input("%s: %s is \"%.40s\", but %s", path, name, json_string_value(value), rule);
    const char *other = json_is_array(value) ? "a list" : "an object";
    if (json_is_boolean(value))
        other = json_is_true(value) ? "true" : "false";
    return bad_input("%s: %s is %s, but %s", path, name, other, rule);
}

int keys_refuse(const struct key_file *file, const char *name, unsigned round, const char *rule)
{
    const json_t *value = json_object_get(file->object, name);
    return refuse(file, name, json_is_array(value) ? json_array_get(value, round) : value, rule);
}

static int refuse_row(const struct key_file *file, const struct key_row *row, const json_t *value)
{
    struct memory_file rule;
    fputs("must be ", memory_file_open(&rule));
    write_rule(rule.stream, row);
    if (row->kind == KEY_IS_WHOLE && json_is_string(value) &&
        is_bare_hexadecimal(json_string_value(value)))
        fputs(" (if it is hexadecimal, start it with 0x)", rule.stream);
    int status = refuse(file, row->name, value, memory_file_close(&rule));
    free(rule.bytes);
    return status;
}

static int read_row(const struct key_file *file, const struct key_row *row, unsigned round,
                    unsigned rounds)
{
    const json_t *value = json_object_get(file->object, row->name);
    if (row->is_unused || (is_absent(value) && !row->is_required))
        return STATUS_OK;
    if (row->varies && json_is_array(value)) {
        size_t count = json_array_size(value);
        if (count != rounds)
            return bad_input("%s: %s lists %zu value%s for %u round%s (give one for each, or one "
                             "number for all)",
                             file->path, row->name, count, plural(count), rounds, plural(rounds));
        value = json_array_get(value, round);
    }
    uint64_t result = 0;
    if (is_absent(value) || !convert(row, value, &result))
        return refuse_row(file, row, value);
    /* Integers are little-endian, so the target's bytes are the value's first. */
    memcpy(row->target, &result, row->target_bytes);
    return STATUS_OK;
}

int keys_read(const struct key_file *file, const struct key_row *rows, const char *const *ignored,
              unsigned round, unsigned rounds)
{
    int status = STATUS_OK;
    for (void *member = json_object_iter(file->object); member && status == STATUS_OK;
         member = json_object_iter_next(file->object, member))
        status = check_name(file->path, json_object_iter_key(member), rows, ignored);
    for (; rows->name && status == STATUS_OK; rows++)
        status = read_row(file, rows, round, rounds);
    return status;
}
