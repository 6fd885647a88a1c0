#include "client/cli/bbdev/entries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/coding.h"
#include "client/cli/file.h"
#include "client/cli/foreign.h"
#include "client/cli/options.h"
#include "client/cli/report.h"

#define BLANKS " \t"
#define SEPARATORS BLANKS ","

enum {
    /* A byte of data takes two digits at the least. */
    MAX_FILE_BYTES = 2 * BBDEV_MAX_DATA_BYTES,
    WORD_BYTES = 4,
};

static int not_bbdev(const char *path)
{
    return bad_input("%s is not a bbdev file, which is UTF-8 text that starts with op_type, and "
                     "not a capture (LLR files need their coding: add " CODING_USAGE " --rv R)",
                     path);
}

static struct bbdev_entry *find(struct bbdev_entries *file, const char *key)
{
    for (unsigned i = 0; i < file->count; i++)
        if (strcmp(file->entries[i].key, key) == 0)
            return &file->entries[i];
    return NULL;
}

/* `key` is in the storage, and its value will follow it there. */
static int add_entry(struct bbdev_entries *file, char *key, unsigned line)
{
    if (file->count == 0 && strcmp(key, "op_type") != 0)
        return not_bbdev(file->path);
    const struct bbdev_entry *earlier = find(file, key);
    if (earlier)
        return bad_input("%s, line %u: %.40s was already given on line %u", file->path, line, key,
                         earlier->line);
    if (file->count == BBDEV_MAX_ENTRIES)
        return bad_input("%s, line %u: more entries than the limit of %d", file->path, line,
                         BBDEV_MAX_ENTRIES);
    file->entries[file->count++] =
        (struct bbdev_entry){.key = key, .value = key + strlen(key) + 1, .line = line};
    return STATUS_OK;
}

/* Copies each key and then its value, lines joined, to the storage. A line grows by two bytes at
 * the most, and only if it has an equals sign. */
static int split_entries(struct bbdev_entries *file, char *text)
{
    char *end = file->storage;
    unsigned number = 0;
    for (char *line; (line = text_next_line(&text, "#"));) {
        number++;
        line += strspn(line, BLANKS);
        size_t key_length = strcspn(line, "=");
        if (line[key_length] == '=') {
            char *key = end + 1;
            char *value = line + key_length + 1;
            while (key_length > 0 && strchr(BLANKS, line[key_length - 1]))
                key_length--;
            end = (char *)mempcpy(key, line, key_length) + 1;
            int status = add_entry(file, key, number);
            if (status != STATUS_OK)
                return status;
            line = value;
        } else if (*line && file->count == 0) {
            break;
        }
        end = stpcpy(end, line);
        *end++ = ' ';
    }
    return file->count > 0 ? STATUS_OK : not_bbdev(file->path);
}

int bbdev_entries_read(const char *path, struct bbdev_entries *file)
{
    *file = (struct bbdev_entries){.path = path};
    struct file source;
    int status = file_read_vetted(path, MAX_FILE_BYTES, foreign_refuse, &source);
    if (status != STATUS_OK)
        return status;
    if (!source.bytes)
        return bad_input("%s holds %" PRIu64 " bytes, but the limit for a bbdev file is %d", path,
                         source.size, MAX_FILE_BYTES);

    char *text = file_text(&source);
    file->storage = allocate(source.size + 2 * (BBDEV_MAX_ENTRIES + 2), 1);
    status = text ? split_entries(file, text) : not_bbdev(path);
    free(source.bytes);
    return status;
}

struct bbdev_entry *bbdev_entry_take(struct bbdev_entries *file, const char *key)
{
    struct bbdev_entry *entry = find(file, key);
    if (entry)
        entry->used = true;
    return entry;
}

const char *bbdev_entry_word(struct bbdev_entry *entry)
{
    char *word = entry->value + strspn(entry->value, SEPARATORS);
    if (!*word)
        return NULL;
    entry->value = word + strcspn(word, SEPARATORS);
    if (*entry->value)
        *entry->value++ = '\0';
    return word;
}

int bbdev_entry_number(const struct bbdev_entries *file, struct bbdev_entry *entry, uint32_t most,
                       uint32_t *value)
{
    const char *word = bbdev_entry_word(entry);
    const char *extra = bbdev_entry_word(entry);
    if (word && !extra && parse_unsigned(word, value) && *value <= most)
        return STATUS_OK;
    return bad_input("%s, line %u: %s is '%.40s%s%.40s', but must be one whole number up to %u",
                     file->path, entry->line, entry->key, word ? word : "", extra ? " " : "",
                     extra ? extra : "", most);
}

/* Words are little-endian. The last may be short, and then its digits give its length. */
int bbdev_entry_data(const struct bbdev_entries *file, struct bbdev_entry *entry,
                     struct bbdev_data *data)
{
    data->bytes = allocate(strlen(entry->value) / 2, 1);
    for (const char *word = bbdev_entry_word(entry), *next; word; word = next) {
        next = bbdev_entry_word(entry);
        uint32_t value;
        size_t length = strlen(word);
        size_t size = length / 2 - 1;
        if (strncasecmp(word, "0x", 2) != 0 || !parse_unsigned(word, &value) || length % 2 != 0 ||
            size > WORD_BYTES || (next && size < WORD_BYTES))
            return bad_input("%s: word %zu of %s is '%.40s', but must be 0x and 8 hexadecimal "
                             "digits (the last may have 2, 4 or 6)",
                             file->path, data->size / WORD_BYTES, entry->key, word);
        for (size_t i = 0; i < size; i++)
            data->bytes[data->size++] = (uint8_t)(value >> 8 * i);
    }
    if (data->size == 0)
        return bad_input("%s, line %u: %s holds no data", file->path, entry->line, entry->key);
    return STATUS_OK;
}
