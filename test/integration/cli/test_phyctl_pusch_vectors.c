/* phyctl pusch on slots that OCUDU, Sionna and OpenAirInterface made, which are not part of this
 * repository. */
#include <math.h>

#include "test/support/phyctl.h"

/* An object for each row of the folder's table, with every cell as a string. */
static json_t *read_index(const char *folder)
{
    char name[64];
    snprintf(name, sizeof name, "iq/%s/index.tsv", folder);
    char *text = get_file(name, NULL), *rest = text;
    json_t *rows = json_array(), *columns = json_array();
    for (char *heading = strsep(&rest, "\n"); heading;)
        json_array_append_new(columns, json_string(strsep(&heading, "\t")));
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        json_t *row = json_object();
        for (size_t i = 0; line; i++)
            json_object_set_new(row, json_string_value(json_array_get(columns, i)),
                                json_string(strsep(&line, "\t")));
        json_array_append_new(rows, row);
    }
    json_decref(columns);
    free(text);
    return rows;
}

static double cell(const json_t *row, const char *column)
{
    return strtod(text_at(row, column), NULL);
}

static const json_t *receive(const char *folder, const char *name, const char *options)
{
    unlink(folder_path("payload"));
    phyctl(0, "pusch --json %s iq/%s/%s.npy -o payload", options, folder, name);
    char sent_name[128];
    snprintf(sent_name, sizeof sent_name, "iq/%s/%s.bin", folder, name);
    size_t size;
    char *sent = get_file(sent_name, &size);
    assert_file_is("payload", sent, size);
    free(sent);
    return phyctl_json(0, 1);
}

static const json_t *receive_row(const char *folder, const json_t *row, const char *options)
{
    char all[64];
    snprintf(all, sizeof all, "--grant grant.json %s", options);
    assert_int_equal(json_dump_file(row, folder_path("grant.json"), 0), 0);
    return receive(folder, text_at(row, "name"), all);
}

static void assert_all_decode(const char *folder, size_t count)
{
    json_t *rows = read_index(folder);
    assert_int_equal(json_array_size(rows), count);
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array_get(rows, i);
        assert_int_at(receive_row(folder, row, "--effort fast"), "blocks",
                      cell(row, "code_blocks"));
        static const char *const derived[] = {"tbs_bits", "base_graph", "layers", "carrier_prbs"};
        for (size_t key = 0; key < COUNT_OF(derived); key++)
            assert_int_equal(json_object_del(row, derived[key]), 0);
        receive_row(folder, row, "--local");
    }
    json_decref(rows);
}

static void ocudu_s_grids_decode(void **state)
{
    (void)state;
    assert_all_decode("pusch", 41);
}

static void sionna_s_grids_decode(void **state)
{
    (void)state;
    assert_all_decode("sionna", 12);
}

static void uci_has_its_length_and_its_sign(void **state)
{
    (void)state;
    json_t *rows = read_index("pusch");
    unsigned signs = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (cell(row, "g_ack") + cell(row, "g_csi1") == 0)
            continue;
        const json_t *result = receive_row("pusch", row, "--uci uci.i16");
        assert_int_at(result, "ack_llrs", cell(row, "g_ack"));
        assert_int_at(result, "csi1_llrs", cell(row, "g_csi1"));
        assert_int_at(result, "csi2_llrs", cell(row, "g_csi2"));
        size_t size;
        int16_t *llrs = (int16_t *)get_file("uci.i16", &size);
        assert_int_equal(size / 2, cell(row, "g_ack") + cell(row, "g_csi1") + cell(row, "g_csi2"));
        if (cell(row, "ack_len") == 1) {
            int sum = 0;
            for (size_t n = 0; n < size / 2; n += (size_t)cell(row, "qm"))
                sum += llrs[n];
            assert_int_equal(sum < 0, cell(row, "ack_bits"));
            signs++;
        }
        free(llrs);
    }
    assert_int_not_equal(signs, 0);
    json_decref(rows);
}

static void oai_s_time_samples_decode_and_show_their_faults(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double delay_us, cfo_hz;
    } slots[] = {{"good", 0, 0}, {"late", 4.88, 0}, {"offset", 0, 3000}};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        char options[64];
        snprintf(options, sizeof options, "--grant iq/oai/%s.json", slots[i].name);
        const json_t *result = receive("oai", slots[i].name, options);
        assert_true(fabs(number_at(result, "delay_us") - slots[i].delay_us) < 0.1);
        assert_true(fabs(number_at(result, "cfo_hz") - slots[i].cfo_hz) < 50);
    }
}

int main(void)
{
    const char *folder = test_shared_folder("vectors/iq", "the slots of IQ");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ocudu_s_grids_decode),
        cmocka_unit_test(sionna_s_grids_decode),
        cmocka_unit_test(uci_has_its_length_and_its_sign),
        cmocka_unit_test(oai_s_time_samples_decode_and_show_their_faults),
    };
    phyd = test_daemon_start(NULL);
    put_link("iq", folder);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
