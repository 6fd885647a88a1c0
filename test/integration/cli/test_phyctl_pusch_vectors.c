/* phyctl pusch, and our transmitter, on slots that OCUDU, Sionna and OpenAirInterface made, which
 * are not part of this repository. */
#include <math.h>

#include "client/cli/uplink/grant.h"
#include "kernels/pusch/transmit.h"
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
        const json_t *result = receive_row(folder, row, "--effort fast");
        assert_int_at(result, "blocks", cell(row, "code_blocks"));
        assert_text_at(result, "backend", phyd_backend_name(test_backend()));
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

/* A byte for each coded bit, from a grid with no noise. The caller frees them. */
static uint8_t *uci_sent_in(const json_t *row)
{
    assert_int_equal(json_dump_file(row, folder_path("grant.json"), 0), 0);
    phyctl(0, "pusch --grant grant.json iq/pusch/%s.tx.npy -o payload --uci uci.i16",
           text_at(row, "name"));
    size_t size;
    int16_t *llrs = (int16_t *)get_file("uci.i16", &size);
    uint8_t *bits = zeroed(size / 2);
    for (size_t n = 0; n < size / 2; n++)
        bits[n] = llrs[n] < 0;
    free(llrs);
    return bits;
}

/* TS 38.212 5.3.3 and 5.4.3: up to 11 bits are sent as a short word, again and again. */
static void assert_short_uci(const uint8_t *coded, size_t count, const char *message, size_t qm)
{
    size_t length = strlen(message);
    for (size_t n = 0; length == 2 && n < count; n++) {
        unsigned word[] = {message[0] & 1, message[1] & 1, (message[0] ^ message[1]) & 1};
        if (n % qm < 2)
            assert_int_equal(coded[n], word[(n / qm * 2 + n % qm) % 3]);
    }
    for (size_t n = 32; length > 2 && length < 12 && n < count; n++)
        assert_int_equal(coded[n], coded[n - 32]);
}

/* TPMI 2 of TS 38.211 Tables 6.3.1.5-4 and 6.3.1.5-7: each pair of layers is added, and subtracted
 * a quarter turn on. */
static struct sample port_sample(const struct phyd_pusch *pusch, const struct sample *layers,
                                 size_t n, bool has_tpmi)
{
    if (!has_tpmi)
        return layers[n];
    size_t each = pusch_grid_samples(pusch), pairs = pusch->layers / 2;
    const struct sample *first = &layers[n / each % pairs * 2 * each + n % each];
    float scale = 1 / sqrtf(2.0F * pusch->layers);
    if (n / each < pairs)
        return sample_scaled(sample_sum(first[0], first[each]), scale);
    return sample_product(sample_difference(first[0], first[each]), sample_of(0, scale));
}

static void assert_transmits(const struct cpu_workspace *cpu, const char *folder, json_t *row,
                             const char *suffix)
{
    json_object_set(row, "antennas", json_object_get(row, "layers"));
    struct key_file file = {.path = "index.tsv", .object = row};
    struct grant grant;
    assert_int_equal(grant_read(&file, (struct grant_use){.rounds = 1}, &grant), 0);
    assert_int_equal(grant_set_antennas(&file, &grant, grant.antennas, "the grid"), 0);
    const struct phyd_pusch *pusch = &grant.job.pusch;
    uint8_t *uci = pusch_has_uci(pusch) ? uci_sent_in(row) : NULL;
    if (uci) {
        size_t ack = (size_t)cell(row, "g_ack");
        assert_short_uci(uci, ack, text_at(row, "ack_bits"), pusch->qm);
        assert_short_uci(uci + ack, (size_t)cell(row, "g_csi1"), text_at(row, "csi1_bits"),
                         pusch->qm);
    }

    char name[128];
    snprintf(name, sizeof name, "iq/%s/%s.bin", folder, text_at(row, "name"));
    char *payload = get_file(name, NULL);
    size_t size, count = pusch->layers * pusch_grid_samples(pusch);
    struct sample *layers = zeroed(count * sizeof *layers);
    assert_true(pusch_transmit(cpu, &grant.job, (uint8_t *)payload, uci, layers));

    snprintf(name, sizeof name, "iq/%s/%s%s", folder, text_at(row, "name"), suffix);
    char *npy = get_file(name, &size);
    bool has_tpmi = json_object_get(row, "tpmi") && cell(row, "tpmi") == 2;
    for (size_t n = 0; n < count; n++) {
        struct sample sent =
            sample_load(npy + size - count * sample_bytes(PHYD_CS16), PHYD_CS16, n);
        struct sample error = sample_difference(sample_scaled(sent, 1.0F / 4096),
                                                port_sample(pusch, layers, n, has_tpmi));
        if (!(sample_power(error) < 1e-4F))
            fail_msg("%s differs at sample %zu", name, n);
    }
    free(npy);
    free(layers);
    free(payload);
    free(uci);
}

static void our_transmitter_sends_the_same_grids(void **state)
{
    (void)state;
    static const char *const sources[][2] = {{"pusch", ".tx.npy"}, {"sionna", ".npy"}};
    struct cpu_workspace cpu;
    assert_int_equal(cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL), 0);
    for (size_t source = 0; source < COUNT_OF(sources); source++) {
        json_t *rows = read_index(sources[source][0]);
        for (size_t i = 0; i < json_array_size(rows); i++)
            assert_transmits(&cpu, sources[source][0], json_array_get(rows, i), sources[source][1]);
        json_decref(rows);
    }
    cpu_workspace_close(&cpu);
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
    const json_t *fast = receive("oai", "good", "--grant iq/oai/good.json --effort fast");
    assert_text_at(fast, "backend", phyd_backend_name(test_backend()));
}

int main(void)
{
    const char *folder = test_shared_folder("vectors/iq", "the slots of IQ");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ocudu_s_grids_decode),
        cmocka_unit_test(sionna_s_grids_decode),
        cmocka_unit_test(uci_has_its_length_and_its_sign),
        cmocka_unit_test(our_transmitter_sends_the_same_grids),
        cmocka_unit_test(oai_s_time_samples_decode_and_show_their_faults),
    };
    phyd = test_daemon_start(NULL);
    put_link("iq", folder);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
