/* A file with one flat JSON object, such as a grant, read through a table of its keys. Functions
 * complain, naming the file and the key, and return an enum exit_status. */
#ifndef CLIENT_CLI_UPLINK_KEYS_H
#define CLIENT_CLI_UPLINK_KEYS_H

#include <stdbool.h>

#include "client/cli/report.h"

struct key_file {
    const char *path;
    json_t *object;         /* for the caller to release */
    const char *options[2]; /* the keys that keys_override() has set */
};

/* A key's name, and then a KEY_ macro that says where its value goes. A number may be written as a
 * string, also in hexadecimal. null, "-" and "" count as absent, which leaves the target alone. */
struct key_row {
    const char *name;
    bool is_required;
    bool is_unused; /* it does not apply, so it may hold anything and is never required */
    bool varies;    /* it may be a list, with a value for each HARQ round */
    bool in_halves; /* a number that may end in .5, and is stored doubled */

    enum {
        KEY_IS_WHOLE,
        KEY_IS_BITS,
        KEY_IS_CHOICE,
        KEY_IS_FACTOR,
    } kind;
    void *target; /* an unsigned integer of any width, or an enum */
    size_t target_bytes;
    uint64_t least, most;
    const char *const *names;
    const uint32_t *thousandths;
};

#define KEY_TO(type, field) .kind = (type), .target = &(field), .target_bytes = sizeof(field)
#define KEY_NUMBER(field, low, high) KEY_TO(KEY_IS_WHOLE, field), .least = (low), .most = (high)
/* 1 or true sets the bits. */
#define KEY_BITS(field, mask) KEY_TO(KEY_IS_BITS, field), .most = (mask)
/* These two store an index into the array. A name may be NULL, and its case does not matter. */
#define KEY_CHOICE(field, array)                                                                   \
    KEY_TO(KEY_IS_CHOICE, field), .names = (array), .most = sizeof(array) / sizeof *(array)-1
#define KEY_FACTOR(field, array)                                                                   \
    KEY_TO(KEY_IS_FACTOR, field), .thousandths = (array), .most = sizeof(array) / sizeof *(array)-1

/* Also tells output_add_input() of the file. */
int keys_load(const char *path, struct key_file *file);

/* Reads `rows`, up to one that is {0}. Any other key is refused, unless it matches one of the shell
 * patterns in `ignored`, which ends with NULL. With no HARQ, it is round 0 of 1. */
int keys_read(const struct key_file *file, const struct key_row *rows, const char *const *ignored,
              unsigned round, unsigned rounds);

bool keys_has(const struct key_file *file, const char *name);

/* NAN if it is none. */
double keys_number(const json_t *value);

/* Gives a key that varies the value of the option of its name, such as "0,2", unless that is NULL.
 * A list must have so many rounds, unless they are 0. Complaints then name the option. */
int keys_override(struct key_file *file, const char *name, const char *text, unsigned rounds);

/* Complains that the key's value breaks a rule, which starts with "must". */
int keys_refuse(const struct key_file *file, const char *name, unsigned round, const char *rule);

#endif
