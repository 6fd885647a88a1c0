/* Settings from an INI file or one at a time, into a struct that a table describes. */
#ifndef PROTO_SETTINGS_SETTINGS_H
#define PROTO_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

#define BYTES_PER_MIB ((size_t)1 << 20)

enum {
    SETTINGS_ERROR_BYTES = 768,
    SETTINGS_MAX_KEYS = 64,
    SETTING_MAX_ITEMS = 48,
};

enum setting_type {
    SETTING_UNSIGNED, /* one of `words`, or unless `max` is 0 a number from `min` to `max` */
    SETTING_LIST,     /* a struct setting_list of the same, between commas or spaces */
    SETTING_TEXT,     /* a char array of `max` bytes */
    SETTING_PATH,     /* the same; in a file it must be absolute */
};

struct setting_list {
    unsigned count;
    unsigned items[SETTING_MAX_ITEMS];
};

struct setting_word {
    const char *text;
    unsigned value;
};

/* A table ends with {0}, and keeps the keys of a section together. */
struct setting {
    const char *section, *name;
    size_t offset;
    enum setting_type type;
    unsigned min, max;
    const struct setting_word *words; /* ends with {0}; or NULL */
};

/* "on" is 1 and "off" is 0. */
extern const struct setting_word setting_switch[];

/* Both return false with the cause and the remedy in `error`. */
bool settings_load(const struct setting *table, void *values, const char *path,
                   char error[SETTINGS_ERROR_BYTES]);
bool settings_set(const struct setting *table, void *values, const char *section, const char *name,
                  const char *text, char error[SETTINGS_ERROR_BYTES]);

#endif
