#include "test/integration/watch/text_format.h"

#include <regex.h>

#include "test/support/check.h"

#define VALUE "\"([^\"\\[:cntrl:]]|\\\\[\"\\])*\""
#define HEADING "^# HELP (phyd_[a-z_]+) [^\n]+\n# TYPE \\1 (counter|gauge|histogram)\n"
#define SAMPLE "^([a-z_]+)\\{daemon=" VALUE ",?(([a-z]+=" VALUE ",?)*)\\} ([0-9.]+(e-?[0-9]+)?)\n"

enum {
    HEADING_NAME = 1,
    HEADING_TYPE = 2,
    SAMPLE_NAME = 1,
    SAMPLE_LABELS = 3,
    SAMPLE_NUMBER = 6,
    GROUPS = 8,
    NAME_BYTES = 80,
};

struct reader {
    const char *line;
    regmatch_t groups[GROUPS];
    char metric[NAME_BYTES], type[NAME_BYTES];
    json_t *metrics, *samples;
};

/* The arguments of a "%.*s". */
#define GROUP(reader, index)                                                                       \
    (int)((reader)->groups[index].rm_eo - (reader)->groups[index].rm_so),                          \
        (reader)->line + (reader)->groups[index].rm_so

static void add_once(json_t *object, const char *key, json_t *value)
{
    if (json_object_get(object, key))
        fail_msg("%s comes twice", key);
    assert_int_equal(json_object_set_new(object, key, value), 0);
}

static void take_heading(struct reader *reader)
{
    snprintf(reader->metric, NAME_BYTES, "%.*s", GROUP(reader, HEADING_NAME));
    snprintf(reader->type, NAME_BYTES, "%.*s", GROUP(reader, HEADING_TYPE));
    add_once(reader->metrics, reader->metric, json_true());
    assert_int_equal(strstr(reader->metric, "_total") != NULL,
                     strcmp(reader->type, "counter") == 0);
}

static void take_sample(struct reader *reader)
{
    char series[1024];
    snprintf(series, sizeof series, "%.*s", GROUP(reader, SAMPLE_NAME));
    if (strcmp(reader->type, "histogram") == 0)
        *strrchr(series, '_') = '\0';
    assert_string_equal(series, reader->metric);

    snprintf(series, sizeof series, "%.*s{%.*s}", GROUP(reader, SAMPLE_NAME),
             GROUP(reader, SAMPLE_LABELS));
    add_once(reader->samples, series,
             json_real(strtod(reader->line + reader->groups[SAMPLE_NUMBER].rm_so, NULL)));
}

const json_t *read_metrics(const char *text)
{
    static json_t *samples;
    json_decref(samples);
    samples = json_object();

    regex_t heading, sample;
    assert_int_equal(regcomp(&heading, HEADING, REG_EXTENDED), 0);
    assert_int_equal(regcomp(&sample, SAMPLE, REG_EXTENDED), 0);
    struct reader reader = {.line = text, .metrics = json_object(), .samples = samples};
    for (; *reader.line; reader.line += reader.groups[0].rm_eo) {
        bool is_heading = *reader.line == '#';
        if (regexec(is_heading ? &heading : &sample, reader.line, GROUPS, reader.groups, 0) != 0)
            fail_msg("this line is malformed: %.300s", reader.line);
        if (is_heading)
            take_heading(&reader);
        else
            take_sample(&reader);
    }
    json_decref(reader.metrics);
    regfree(&heading);
    regfree(&sample);
    return samples;
}
