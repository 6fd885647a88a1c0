/* Reads and checks JSON, from the daemon's status or from phyctl. A path is keys and array indices
 * between slashes, such as "rounds/0/comparison". */
#ifndef TEST_SUPPORT_JSON_H
#define TEST_SUPPORT_JSON_H

#include <jansson.h>

#include "test/support/check.h"

/* NULL if there is none. */
json_t *value_at(const json_t *root, const char *path);

/* Each requires a value of its type. */
const char *text_at(const json_t *root, const char *path);
double number_at(const json_t *root, const char *path);
size_t length_at(const json_t *root, const char *path);
#define assert_text_at(root, path, text) assert_string_equal(text_at(root, path), text)
#define assert_int_at(root, path, value) assert_int_equal((int)number_at(root, path), value)

/* Requires that the value, as JSON, holds this text: in an array of sentences, any of them may. */
void assert_mentions(const json_t *root, const char *path, const char *part);

/* Requires an object on each line, and returns an array of them for the caller to release. */
json_t *parse_lines(const char *text);

/* These take JSON with ' for ". The second adds to an object, or changes it, at any depth. */
json_t *parse(const char *text);
json_t *changed(json_t *object, const char *changes);
/* Requires that `object` has these members, at any depth, among others. */
void assert_members(const json_t *object, const char *members);

#endif
