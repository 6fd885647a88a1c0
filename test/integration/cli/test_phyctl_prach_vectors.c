/* Occasions that OCUDU's generator made, through phyctl and the daemon. */
#include "test/support/phyctl.h"

enum {
    OCCASIONS = 16
};

static const char *folder;

/* The row, as an object of strings: phyctl ignores the keys that it has no use for. */
static json_t *row_of(const char *header, char *line)
{
    json_t *row = json_object();
    char *copy = strdup(header), *names = copy;
    for (const char *name; (name = strsep(&names, "\t\n")) && *name;)
        json_object_set_new(row, name, json_string(strsep(&line, "\t\n")));
    free(copy);
    return row;
}

/* Of a list with commas. */
static double next_number(const char **list)
{
    char *end;
    double number = strtod(*list, &end);
    *list = end + (*end == ',');
    return number;
}

static void check_row(const json_t *row)
{
    assert_int_equal(json_dump_file(row, folder_path("occasion.json"), 0), 0);
    phyctl(0, "prach --json --occasion occasion.json vectors/%s.npy", text_at(row, "name"));
    json_t *found = value_at(phyctl_json(0, 1), "preambles");
    const char *count = text_at(row, "count"), *indices = text_at(row, "preambles");
    const char *delays = text_at(row, "delays_us");
    double tolerance_us = strcmp(text_at(row, "channel"), "AWGN") == 0 ? 0.15 : 0.3;
    assert_int_equal(json_array_size(found), next_number(&count));
    for (size_t n = 0; n < json_array_size(found); n++) {
        assert_int_at(json_array_get(found, n), "index", next_number(&indices));
        assert_float_equal(number_at(json_array_get(found, n), "delay_us"), next_number(&delays),
                           tolerance_us);
    }
}

static void every_occasion_gives_its_known_answer(void **state)
{
    (void)state;
    put_link("vectors", folder);
    FILE *index = fopen(folder_path("vectors/index.tsv"), "r");
    char header[1024], line[1024];
    unsigned rows = 0;
    assert_non_null(index);
    assert_non_null(fgets(header, sizeof header, index));
    for (; fgets(line, sizeof line, index); rows++) {
        json_t *row = row_of(header, line);
        check_row(row);
        json_decref(row);
    }
    fclose(index);
    assert_int_equal(rows, OCCASIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_occasion_gives_its_known_answer)};
    folder = test_shared_folder("vectors/iq/prach", "the PRACH occasions");
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
