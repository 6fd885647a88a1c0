#include "daemon/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <phyd/job.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cpu.h"

enum {
    MAX_MIB = 1 << 20,
    MAX_MS = 3600 * 1000,
    MAX_DEEP_BITS = 1000 * 1000 * 1000,
    MAX_LINE_BYTES = 4096,
};

struct word {
    const char *text;
    unsigned value;
};

static const struct word no_words[] = {{0}};
static const struct word automatic[] = {{"auto", CONFIG_AUTO}, {0}};
static const struct word backends[] = {
    {"auto", PHYD_BACKEND_NONE}, {"cuda", PHYD_BACKEND_CUDA}, {"cpu", PHYD_BACKEND_CPU}, {0}};
static const struct word kernels[] = {
    {"auto", LDPC_CPU_FASTEST}, {"avx2", LDPC_CPU_AVX2}, {"portable", LDPC_CPU_PORTABLE}, {0}};

/* A value is one of `words` or, unless `max` is 0, a number. Without `words` it is the socket. */
struct key {
    const char *section, *name;
    size_t offset;
    const struct word *words;
    unsigned min, max;
};

#define AT(member) offsetof(struct config, member)

static const struct key keys[] = {
    {"daemon", "socket", AT(socket), NULL, 0, 0},
    {"daemon", "backend", AT(backend), backends, 0, 0},
    {"daemon", "poll_us", AT(poll_us), automatic, 0, 60 * 1000 * 1000},
    {"cuda", "device", AT(cuda_device), no_words, 0, 255},
    {"cuda", "watchdog_ms", AT(watchdog_ms), no_words, 1, MAX_MS},
    {"cpu", "workers", AT(cpu_workers), automatic, 1, 256},
    {"cpu", "kernels", AT(cpu_kernels), kernels, 0, 0},
    {"harq", "memory_mib", AT(harq_mib), no_words, 1, MAX_MIB},
    {"harq", "client_quota_mib", AT(harq_quota_mib), no_words, 1, MAX_MIB},
    {"harq", "expiry_ms", AT(harq_expiry_ms), no_words, 1, MAX_MS},
    {"ldpc", "default_iterations", AT(default_iterations), no_words, 1, PHYD_MAX_ITERATIONS},
    {"ldpc", "deep_limit_bits", AT(deep_limit_bits), no_words, 0, MAX_DEEP_BITS},
    {"limits", "clients", AT(max_clients), no_words, 1, 1024},
    {"limits", "client_queues", AT(max_client_queues), no_words, 1, 1024},
    {"limits", "client_arena_mib", AT(max_client_arena_mib), no_words, 1, MAX_MIB},
    {"limits", "deferred_arena_mib", AT(max_deferred_arena_mib), no_words, 0, MAX_MIB},
    {"limits", "hello_timeout_ms", AT(hello_timeout_ms), no_words, 1, MAX_MS},
};

enum {
    KEY_COUNT = sizeof keys / sizeof *keys
};

struct config config_defaults(void)
{
    return (struct config){
        .socket = CONTROL_DEFAULT_SOCKET,
        .backend = PHYD_BACKEND_NONE,
        .poll_us = CONFIG_AUTO,
        .watchdog_ms = 2000,
        .cpu_workers = CONFIG_AUTO,
        .cpu_kernels = LDPC_CPU_FASTEST,
        .harq_mib = 512,
        .harq_quota_mib = 256,
        .harq_expiry_ms = 2000,
        .default_iterations = LDPC_DEFAULT_ITERATIONS,
        .deep_limit_bits = 131072,
        .max_clients = 64,
        .max_client_queues = 64,
        .max_client_arena_mib = 2048,
        .max_deferred_arena_mib = 256,
        .hello_timeout_ms = 2000,
    };
}

__attribute__((format(printf, 2, 3))) static void append(char error[CONFIG_ERROR_BYTES],
                                                         const char *format, ...)
{
    size_t length = strlen(error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error + length, CONFIG_ERROR_BYTES - length, format, arguments);
    va_end(arguments);
}

static void explain_unknown(const char *section, const char *name, char error[CONFIG_ERROR_BYTES])
{
    bool section_exists = false;
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        if (strcmp(key->name, name) == 0) {
            append(error, "%s belongs under [%s]", name, key->section);
            return;
        }
        section_exists |= strcmp(key->section, section) == 0;
    }
    append(error, "unknown key '%s' in [%s]; the %s are:", name, section,
           section_exists ? "keys there" : "sections");
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        if (section_exists && strcmp(key->section, section) == 0)
            append(error, " %s", key->name);
        if (!section_exists && (key == keys || strcmp(key[-1].section, key->section) != 0))
            append(error, " [%s]", key->section);
    }
}

static const struct key *find_key(const char *section, const char *name,
                                  char error[CONFIG_ERROR_BYTES])
{
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++)
        if (strcmp(key->section, section) == 0 && strcmp(key->name, name) == 0)
            return key;
    explain_unknown(section, name, error);
    return NULL;
}

static bool set_socket(struct config *config, const char *path, char error[CONFIG_ERROR_BYTES])
{
    struct sockaddr_un address;
    if (!control_address(path, &address)) {
        append(error, "socket has %zu bytes, but must be a path of 1 to %d", strlen(path),
               CONTROL_PATH_BYTES - 1);
        return false;
    }
    memcpy(config->socket, address.sun_path, sizeof config->socket);
    return true;
}

static bool parse_value(const struct key *key, const char *text, unsigned *value)
{
    for (const struct word *word = key->words; word->text; word++) {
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

static bool set_key(struct config *config, const struct key *key, const char *text,
                    char error[CONFIG_ERROR_BYTES])
{
    if (!key->words)
        return set_socket(config, text, error);
    if (parse_value(key, text, (unsigned *)((char *)config + key->offset)))
        return true;
    append(error, "%s is '%.200s', but must be ", key->name, text);
    for (const struct word *word = key->words; word->text; word++)
        append(error, "%s%s", word->text, word[1].text || key->max ? " or " : "");
    if (key->max)
        append(error, "a whole number from %u to %u", key->min, key->max);
    return false;
}

bool config_set(struct config *config, const char *section, const char *name, const char *value,
                char error[CONFIG_ERROR_BYTES])
{
    error[0] = '\0';
    const struct key *key = find_key(section, name, error);
    return key && set_key(config, key, value, error);
}

struct parse {
    struct config *config;
    FILE *file;
    int line;
    int set_on_line[KEY_COUNT];
    char error[CONFIG_ERROR_BYTES]; /* about `line`, since reading stops there */
};

static size_t length_before_comment(const char *text)
{
    size_t length = 0;
    while (text[length] &&
           !(strchr("#;", text[length]) && (!length || isblank((unsigned char)text[length - 1]))))
        length++;
    return length;
}

/* inih tells its handler no line number, cuts a long line in two, and takes an indented one to
 * continue the last value. So we count the lines, and hand over only what they say. */
static char *read_line(char *buffer, int capacity, void *stream)
{
    struct parse *parse = stream;
    char line[MAX_LINE_BYTES];
    if (parse->error[0] || !fgets(line, sizeof line, parse->file))
        return NULL;
    parse->line++;
    const char *text = line + strspn(line, " \t");
    size_t length = length_before_comment(text);
    if ((!strchr(line, '\n') && !feof(parse->file)) || length + 1 >= (size_t)capacity) {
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
    const struct key *key = find_key(section, name, parse->error);
    if (!key)
        return false;
    int *earlier_line = &parse->set_on_line[key - keys];
    if (*earlier_line) {
        append(parse->error, "%s is already set on line %d; keep one", name, *earlier_line);
        return false;
    }
    *earlier_line = parse->line;
    if (!key->words && value[0] != '/') {
        append(parse->error, "%s is '%s', but must be an absolute path with no quotes", name,
               value);
        return false;
    }
    return set_key(parse->config, key, value, parse->error);
}

bool config_load(struct config *config, const char *path, char error[CONFIG_ERROR_BYTES])
{
    struct parse parse = {.config = config, .file = fopen(path, "re")};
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
