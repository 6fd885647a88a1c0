#include "test/support/json.h"

#include "test/support/probe.h"

json_t *value_at(const json_t *root, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, "/");
        json_t *value = json_is_array(root) ? json_array_get(root, strtoul(path, NULL, 10))
                                            : json_object_getn(root, path, length);
        if (!path[length])
            return value;
        root = value;
        path += length + 1;
    }
}

const char *text_at(const json_t *root, const char *path)
{
    if (!json_is_string(value_at(root, path)))
        fail_msg("no string %s in %s", path, json_dumps(root, 0));
    return json_string_value(value_at(root, path));
}

double number_at(const json_t *root, const char *path)
{
    if (!json_is_number(value_at(root, path)))
        fail_msg("no number %s in %s", path, json_dumps(root, 0));
    return json_number_value(value_at(root, path));
}

size_t length_at(const json_t *root, const char *path)
{
    if (!json_is_array(value_at(root, path)))
        fail_msg("no array %s in %s", path, json_dumps(root, 0));
    return json_array_size(value_at(root, path));
}

void assert_mentions(const json_t *root, const char *path, const char *part)
{
    char *text = json_dumps(value_at(root, path), JSON_ENCODE_ANY);
    assert_non_null(text);
    assert_contains(text, part);
    free(text);
}

json_t *parse_lines(const char *text)
{
    json_t *objects = json_array();
    for (const char *start = text, *end; *start; start = end + 1) {
        end = strchrnul(start, '\n');
        json_t *object = json_loadb(start, (size_t)(end - start), JSON_REJECT_DUPLICATES, NULL);
        if (!json_is_object(object) || !*end)
            fail_msg("not one JSON object a line:\n%s", text);
        json_array_append_new(objects, object);
    }
    return objects;
}

json_t *parse(const char *text)
{
    char *quoted = strdup(text);
    for (char *quote = quoted; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_error_t error;
    json_t *value = json_loads(quoted, 0, &error);
    free(quoted);
    if (!value)
        fail_msg("%s in %s", error.text, text);
    return value;
}

json_t *changed(json_t *object, const char *changes)
{
    json_t *members = parse(changes);
    assert_int_equal(json_object_update_recursive(object, members), 0);
    json_decref(members);
    return object;
}

void assert_members(const json_t *object, const char *members)
{
    assert_true(json_is_object(object));
    json_t *expected = changed(json_deep_copy(object), members);
    if (!json_equal(object, expected))
        fail_msg("%s is not in %s", members, json_dumps(object, 0));
    json_decref(expected);
}
