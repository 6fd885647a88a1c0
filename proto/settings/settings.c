#include "proto/settings/settings.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINE_BYTES = 4096,
    MAX_SHOWN_BYTES = 200,
};

const struct setting_word setting_switch[] = {{"on", 1}, {"off", 0}, {0}};

__attribute__((format(printf, 2, 3))) static void append(char error[SETTINGS_ERROR_BYTES],
                                                         const char *format, ...)
{
    size_t length = strlen(error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error + length, SETTINGS_ERROR_BYTES - length, format, arguments);
    va_end(arguments);
}

struct shown {
    char text[MAX_SHOWN_BYTES + sizeof "\\xNN"];
};

/* The start of a text, for a message. Escaping keeps controls from the terminal and the log, and
 * reveals what only looks right, such as a no-break space. */
static struct shown show(const char *text)
{
    struct shown shown = {0};
    for (size_t length = 0; *text && length < MAX_SHOWN_BYTES; text++) {
        unsigned char byte = (unsigned char)*text;
        length += (size_t)snprintf(shown.text + length, sizeof shown.text - length,
                                   byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    return shown;
}

static void explain_unknown(const struct setting *table, const char *section, const char *name,
                            char error[SETTINGS_ERROR_BYTES])
{
    bool section_exists = false;
    for (const struct setting *key = table; key->name; key++) {
        if (strcmp(key->name, name) == 0) {
            append(error, "%s belongs under [%s]", name, key->section);
            return;
        }
        section_exists |= strcmp(key->section, section) == 0;
    }
    append(error, "unknown key '%s' in [%s]; the %s are:", show(name).text, show(section).text,
           section_exists ? "keys there" : "sections");
    for (const struct setting *key = table; key->name; key++) {
        if (section_exists && strcmp(key->section, section) == 0)
            append(error, " %s", key->name);
        if (!section_exists && (key == table || strcmp(key[-1].section, key->section) != 0))
            append(error, " [%s]", key->section);
    }
}

static const struct setting *find_key(const struct setting *table, const char *section,
                                      const char *name, char error[SETTINGS_ERROR_BYTES])
{
    for (const struct setting *key = table; key->name; key++)
        if (strcmp(key->section, section) == 0 && strcmp(key->name, name) == 0)
            return key;
    explain_unknown(table, section, name, error);
    return NULL;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || !isascii((unsigned char)byte);
}

/* Whether a quote or a comment in another format's manner starts here. It would silently become
 * part of a name. An apostrophe or a # within a word is that word's own. */
static bool is_stray(const char *text, size_t at)
{
    static const char *const marks[] = {"'", "’", "#", "\"", "`",   "‘",   "“",     "”",
                                        "„", "«", "»", ";",  " //", " /*", "\u00a0"};
    enum {
        WORD_MARKS = 3
    };
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text + at, marks[i], length) == 0)
            return i >= WORD_MARKS || at == 0 || !is_in_word(text[at - 1]) ||
                   !is_in_word(text[at + length]);
    }
    /* No UTF-8 text starts so, but the quotes of Windows-1252 do. */
    return at == 0 && (text[0] & 0xc0) == 0x80;
}

/* No shell has been at a file's text, and a file has no working folder. */
static bool check_file_text(const struct setting *key, const char *text,
                            char error[SETTINGS_ERROR_BYTES])
{
    for (size_t i = 0; text[i]; i++) {
        if (is_stray(text, i)) {
            append(error,
                   "%s is '%s', but must have no quote or stray mark at byte %zu; write the value "
                   "bare, and start a comment with a space and #",
                   key->name, show(text).text, i + 1);
            return false;
        }
    }
    if (key->type == SETTING_PATH && text[0] != '/')
        append(error, "%s is '%s', but must be an absolute path", key->name, show(text).text);
    return !error[0];
}

static bool set_text(const struct setting *key, const char *text, char *value,
                     char error[SETTINGS_ERROR_BYTES])
{
    size_t length = strlen(text);
    if (length == 0 || length >= key->max) {
        append(error, "%s has %zu bytes, but must be a %s of 1 to %u", key->name, length,
               key->type == SETTING_PATH ? "path" : "text", key->max - 1);
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ' || text[i] == 0x7f) {
            append(error, "%s has a control character at byte %zu; remove it", key->name, i + 1);
            return false;
        }
    }
    memcpy(value, text, length + 1);
    return true;
}

static bool parse_value(const struct setting *key, const char *text, unsigned *value)
{
    for (const struct setting_word *word = key->words; word && word->text; word++) {
        if (strcmp(word->text, text) == 0) {
            *value = word->value;
            return true;
        }
    }
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    if (!key->max || !isdigit((unsigned char)*text) || *end || number < key->min ||
        number > key->max)
        return false;
    *value = (unsigned)number;
    return true;
}

static bool set_unsigned(const struct setting *key, const char *text, unsigned *value,
                         char error[SETTINGS_ERROR_BYTES])
{
    if (parse_value(key, text, value))
        return true;
    append(error, "%s is '%s', but must be ", key->name, show(text).text);
    for (const struct setting_word *word = key->words; word && word->text; word++)
        append(error, "%s%s", word->text, word[1].text || key->max ? " or " : "");
    if (key->max)
        append(error, "a whole number from %u to %u", key->min, key->max);
    return false;
}

static bool set_list(const struct setting *key, const char *text, struct setting_list *list,
                     char error[SETTINGS_ERROR_BYTES])
{
    char items[MAX_LINE_BYTES];
    snprintf(items, sizeof items, "%s", text);
    char *rest;
    *list = (struct setting_list){0};
    for (char *item = strtok_r(items, ", \t", &rest); item; item = strtok_r(NULL, ", \t", &rest)) {
        if (list->count == SETTING_MAX_ITEMS) {
            append(error, "%s has more than %d items", key->name, SETTING_MAX_ITEMS);
            return false;
        }
        if (!set_unsigned(key, item, &list->items[list->count++], error)) {
            append(error, "; to give several, list each one, separated by commas");
            return false;
        }
    }
    return list->count > 0 || set_unsigned(key, "", list->items, error);
}

static bool set_key(void *values, const struct setting *key, const char *text,
                    char error[SETTINGS_ERROR_BYTES])
{
    char bare[MAX_LINE_BYTES];
    size_t length = strlen(text);
    if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0]) {
        snprintf(bare, sizeof bare, "%.*s", (int)length - 2, text + 1);
        text = bare;
    }
    void *value = (char *)values + key->offset;
    if (key->type == SETTING_UNSIGNED)
        return set_unsigned(key, text, value, error);
    if (key->type == SETTING_LIST)
        return set_list(key, text, value, error);
    return set_text(key, text, value, error);
}

bool settings_set(const struct setting *table, void *values, const char *section, const char *name,
                  const char *text, char error[SETTINGS_ERROR_BYTES])
{
    error[0] = '\0';
    const struct setting *key = find_key(table, section, name, error);
    return key && set_key(values, key, text, error);
}

struct parse {
    const struct setting *table;
    void *values;
    FILE *file;
    int line;
    int set_on_line[SETTINGS_MAX_KEYS];
    char error[SETTINGS_ERROR_BYTES]; /* about `line`, since reading stops there */
};

static size_t length_before_comment(const char *text)
{
    size_t length = 0;
    while (text[length] &&
           !(strchr("#;", text[length]) && (!length || isblank((unsigned char)text[length - 1]))))
        length++;
    return length;
}

/* Like fgets(), but it returns the length, so that a zero byte can't pass for the end. */
static size_t get_line(FILE *file, char line[MAX_LINE_BYTES])
{
    size_t length = 0;
    for (int byte = 0; byte != '\n' && length < MAX_LINE_BYTES - 1 && (byte = getc(file)) != EOF;)
        line[length++] = (char)byte;
    line[length] = '\0';
    return length;
}

/* inih tells its handler no line number, cuts a long line in two, and takes an indented one to
 * continue the last value. So we count the lines, and hand over only what they say. */
static char *read_line(char *buffer, int capacity, void *stream)
{
    struct parse *parse = stream;
    char line[MAX_LINE_BYTES];
    size_t bytes = parse->error[0] ? 0 : get_line(parse->file, line);
    if (bytes == 0)
        return NULL;
    parse->line++;
    const char *text = line + strspn(line, " \t");
    size_t length = length_before_comment(text);
    bool is_whole = strlen(line) == bytes && (line[bytes - 1] == '\n' || feof(parse->file));
    if (!is_whole || length + 1 >= (size_t)capacity) {
        append(parse->error, "this line is too long, or the file is not UTF-8 text");
        return NULL;
    }
    const char *line_end = text + strcspn(text, "\r\n");
    if (line_end[strspn(line_end, "\r\n")]) {
        append(parse->error, "lines end in a bare CR; save the file with LF or CRLF");
        return NULL;
    }
    memcpy(buffer, text, length);
    buffer[length] = '\0';
    return buffer;
}

static int handle_setting(void *user, const char *section, const char *name, const char *value)
{
    struct parse *parse = user;
    const struct setting *key = find_key(parse->table, section, name, parse->error);
    if (!key)
        return false;
    int *earlier_line = &parse->set_on_line[key - parse->table];
    if (*earlier_line) {
        append(parse->error, "%s is already set on line %d; keep one", name, *earlier_line);
        return false;
    }
    *earlier_line = parse->line;
    if (!set_key(parse->values, key, value, parse->error))
        return false;
    bool is_text = key->type == SETTING_TEXT || key->type == SETTING_PATH;
    return !is_text ||
           check_file_text(key, (const char *)parse->values + key->offset, parse->error);
}

bool settings_load(const struct setting *table, void *values, const char *path,
                   char error[SETTINGS_ERROR_BYTES])
{
    struct parse parse = {.table = table, .values = values, .file = fopen(path, "re")};
    int bad_line = parse.file ? ini_parse_stream(read_line, &parse, handle_setting, &parse) : 0;
    error[0] = '\0';
    if (!parse.file || ferror(parse.file))
        append(error, "can't read %s: %s", path, strerror(errno));
    else if (parse.error[0] && (!bad_line || bad_line == parse.line))
        append(error, "%s:%d: %s", path, parse.line, parse.error);
    else if (bad_line)
        append(error, "%s:%d: expected [section], key = value, or a comment after #", path,
               bad_line);
    if (parse.file)
        fclose(parse.file);
    return !error[0];
}
