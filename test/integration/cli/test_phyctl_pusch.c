/* phyctl pusch, and jobs from IQ in bler and bench. All noise is seeded. */
#include <math.h>

#include "client/cli/uplink/air.h"
#include "test/support/phyctl.h"
#include "test/support/sample_files.h"

#define PUSCH "pusch --json -o payload --grant grant.json "
#define BLER "bler --json --grant grant.json "
#define GRID_SHAPE "(2, 14, 120)"

enum {
    ANTENNAS = 2,
    SUBCARRIERS = 120,
    GRID_SAMPLES = ANTENNAS * 14 * SUBCARRIERS,
    POINTS = 256,
    SLOT_SAMPLES = 15 * POINTS,
    LEAD_SAMPLES = 100,
};

static const struct phyd_pusch msg3 = {.grid = {.format = PHYD_CF32, .antennas = ANTENNAS},
                                       .numerology = 1,
                                       .slot = 7,
                                       .carrier_prbs = SUBCARRIERS / 12,
                                       .rb_start = 2,
                                       .rb_count = 3,
                                       .symbols = 14,
                                       .dmrs_symbol_mask = 0x804,
                                       .dmrs_type = 1,
                                       .cdm_groups_no_data = 2,
                                       .dmrs_ports = 1,
                                       .dmrs_scrambling_id = 33,
                                       .rnti = 0x4601,
                                       .n_id = 44,
                                       .qm = 2,
                                       .layers = 1,
                                       .tbs = 56,
                                       .base_graph = 2};

static struct air air;
static float complex grid[GRID_SAMPLES];
static uint8_t payload[128];

/* That Msg3's, with changes. */
static void put_grant(const char *changes)
{
    json_t *grant = changed(parse("{'numerology': 1, 'slot': 7, 'rb_start': 2, 'rb_count': 3, "
                                  "'symbols': 14, 'dmrs_symbol_mask': '0x804', 'rnti': 17921, "
                                  "'dmrs_scrambling_id': 33, 'n_id': 44, 'qm': 2, 'tbs_bits': 56}"),
                            changes);
    assert_int_equal(json_dump_file(grant, folder_path("grant.json"), 0), 0);
    json_decref(grant);
}

static void put_grid(const char *name, struct phyd_pusch pusch, double snr_db)
{
    struct phyd_job job = {.kind = PHYD_PUSCH, .pusch = pusch};
    air_send(&air, &job, payload, snr_db);
    air_receive(&air, &job, (uint8_t *)grid);
    put_npy_file(name, "<c8", false, GRID_SHAPE, grid, sizeof grid);
}

static int start_afresh(void **state)
{
    (void)state;
    air.channel = (struct fading){.random = 1};
    put_grant("{}");
    put_grid("grid.npy", msg3, 20);
    unlink(folder_path("payload"));
    return 0;
}

static const json_t *receive(const char *arguments)
{
    phyctl(0, PUSCH "%s", arguments);
    assert_file_is("payload", payload, msg3.tbs / 8);
    unlink(folder_path("payload"));
    return phyctl_json(0, 1);
}

static void assert_near(const json_t *result, const char *path, double value, double tolerance)
{
    if (!(fabs(number_at(result, path) - value) <= tolerance))
        fail_msg("%s is %g, and not %g", path, number_at(result, path), value);
}

static void it_measures_the_channel(void **state)
{
    (void)state;
    air.channel.delay_us = 1;
    air.channel.cfo_hz = -300;
    put_grid("grid.npy", msg3, 20);
    const json_t *result = receive("grid.npy");
    assert_members(result, "{'status': 'ok', 'dtx': false, 'antennas': 2, 'timing_advance': 35}");
    assert_text_at(result, "backend", "cpu"); /* beside a GPU too */
    assert_near(result, "delay_us", 1, 0.1);
    assert_near(result, "cfo_hz", -300, 30);
    assert_near(result, "snr_db", 20, 1.5);
    assert_near(result, "sinr_db", 23, 1.5);
}

static void a_grid_may_be_raw_or_in_pairs(void **state)
{
    (void)state;
    static int16_t pairs[2 * GRID_SAMPLES];
    for (size_t n = 0; n < COUNT_OF(pairs); n++)
        pairs[n] = (int16_t)((float *)grid)[n];
    put_npy_file("pairs.npy", "<i2", false, "(2, 14, 120, 2)", pairs, sizeof pairs);
    assert_int_at(receive("pairs.npy"), "antennas", 2);
    put_npy_file("one.npy", "<c8", false, "(14, 120)", grid, sizeof grid / 2);
    assert_int_at(receive("one.npy"), "antennas", 1);

    put_file("raw.cs16", pairs, sizeof pairs);
    phyctl_refuses(PUSCH "raw.cs16", "carrier_prbs is missing");
    put_grant("{'carrier_prbs': 10}");
    assert_int_at(receive("raw.cs16"), "antennas", 2);
    phyctl(0, "pusch --grant grant.json raw.cs16 -o payload");
    assert_contains(phyctl_out, "read raw.cs16 as 2 antennas");
}

static void put_time_samples(void)
{
    static struct {
        float complex grid[GRID_SAMPLES], slot[ANTENNAS][SLOT_SAMPLES];
    } arena;
    memcpy(arena.grid, grid, sizeof grid);
    struct phyd_job job = {.kind = PHYD_OFDM_MODULATE,
                           .input = {0, sizeof grid},
                           .output = {sizeof grid, sizeof arena.slot},
                           .ofdm = {.input_format = PHYD_CF32,
                                    .output_format = PHYD_CF32,
                                    .antennas = ANTENNAS,
                                    .subcarriers = SUBCARRIERS,
                                    .symbols = 14,
                                    .carrier_hz = 3619200000,
                                    .points = POINTS,
                                    .numerology = 1,
                                    .slot = msg3.slot}};
    assert_int_equal(job_run_alone(&air.cpu, &job, (uint8_t *)&arena, sizeof arena).status,
                     PHYD_OK);

    static float complex by_antenna[ANTENNAS][LEAD_SAMPLES + SLOT_SAMPLES];
    static float complex by_sample[LEAD_SAMPLES + SLOT_SAMPLES][ANTENNAS];
    for (unsigned antenna = 0; antenna < ANTENNAS; antenna++)
        for (unsigned n = 0; n < SLOT_SAMPLES; n++)
            by_antenna[antenna][LEAD_SAMPLES + n] = by_sample[LEAD_SAMPLES + n][antenna] =
                arena.slot[antenna][n];
    put_file("time.cf32", by_antenna, sizeof by_antenna);
    put_npy_file("columns.npy", "<c8", false, "(3940, 2)", by_sample, sizeof by_sample);
    put_file("time.sigmf-data", by_sample, sizeof by_sample);
}

#define TIME "'fft_points': 256, 'carrier_hz': 3619200000, 'carrier_prbs': 10, 'antennas': 2"
#define META(rest) "{\"global\": {\"core:num_channels\": 2, \"core:datatype\": " rest "}}"

static void time_samples_may_be_raw_or_sigmf(void **state)
{
    (void)state;
    put_time_samples();
    put_text("time.sigmf-meta", META("\"cf32_le\", \"core:sample_rate\": 7680000"));
    put_grant("{" TIME ", 'slot_start': 100}");
    assert_near(receive("time.cf32"), "sinr_db", 23, 1.5);
    assert_near(receive("time.sigmf-meta"), "sinr_db", 23, 1.5);
    phyctl_refuses("pusch --grant grant.json time.sigmf-meta -o time.sigmf-data", "input");
    put_grant("{" TIME ", 'slot_start': 92}");
    assert_near(receive("time.sigmf-data"), "delay_us", 8 / 7.68, 0.1);

    phyctl_refuses(PUSCH "columns.npy", "transpose it");
    put_grant("{" TIME ", 'slot_start': 101}");
    phyctl_refuses(PUSCH "time.cf32", "takes 3840 from slot_start, which is 101");
    put_text("time.sigmf-meta", META("\"cf32_le\", \"core:sample_rate\": 15360000"));
    phyctl_refuses(PUSCH "time.sigmf-meta", "fft_points and numerology make 7680000");
    put_text("time.sigmf-meta", META("\"rf32_le\""));
    phyctl_refuses(PUSCH "time.sigmf-meta", "core:datatype is \"rf32_le\"");
}

static void weights_combine_time_samples(void **state)
{
    (void)state;
    static const float complex weights[2 * 9] = {0, 2 * I};
    put_npy_file("second.npy", "<c8", false, "(2, 1)", weights, 2 * sizeof *weights);
    put_npy_file("three.npy", "<c8", false, "(3, 1)", weights, 3 * sizeof *weights);
    put_npy_file("nine.npy", "<c8", false, "(2, 9)", weights, sizeof weights);
    phyctl_refuses(PUSCH "grid.npy --weights second.npy", "has no fft_points");

    put_time_samples();
    put_text("time.sigmf-meta", META("\"cf32_le\""));
    put_grant("{" TIME ", 'slot_start': 100}");
    double power = number_at(receive("time.cf32"), "signal_power");
    const json_t *result = receive("time.cf32 --weights second.npy");
    assert_int_at(result, "antennas", 1);
    assert_near(result, "signal_power", 4 * power, 0.4 * power);

    put_npy_file("pairs.npy", "<f4", false, "(2, 1, 2)", weights, 2 * sizeof *weights);
    assert_near(receive("time.cf32 --weights pairs.npy --iq"), "signal_power", 4 * power,
                0.4 * power);

    const char *const cases[][2] = {
        {"time.cf32 --weights pairs.npy", "add --iq"},
        {"time.cf32 --weights pairs.npy --real --group-subcarriers 12", "need (2, 1, 10)"},
        {"time.sigmf-meta --weights three.npy", "is for 3 antennas"},
        {"time.cf32 --weights nine.npy", "the receiver takes up to 8"},
        {"time.cf32 --conjugate", "add --weights"},
    };
    phyctl_refuses_each(PUSCH, cases, COUNT_OF(cases));
}

/* The block is larger than one round's coded bits. */
static void rounds_are_combined(void **state)
{
    (void)state;
    struct phyd_pusch pusch = msg3;
    pusch.tbs = 8 * sizeof payload;
    put_grid("first.npy", pusch, 20);
    pusch.rv = 2;
    pusch.slot = 17;
    pusch.rb_start = 5;
    put_grid("second.npy", pusch, 20);

    put_grant("{'tbs_bits': 1024, 'base_graph': 2, 'rb_start': 5}");
    phyctl(1, PUSCH "--rv 2 --slot 17 second.npy");
    assert_false(file_exists("payload"));
    put_grant("{'tbs_bits': 1024, 'base_graph': 2, 'rb_start': [2, 5, 5], 'rv': [0, 2, 3]}");
    phyctl(0, PUSCH "--slot 7,17,7 first.npy second.npy grid.npy");
    assert_members(phyctl_json(1, 2), "{'status': 'ok', 'round': 1, 'rv': 2, 'slot': 17}");
    assert_file_is("payload", payload, sizeof payload);
}

static void hopping_has_its_keys(void **state)
{
    (void)state;
    struct phyd_pusch pusch = msg3;
    pusch.flags =
        PHYD_PUSCH_FREQUENCY_HOPPING | PHYD_PUSCH_TRANSFORM_PRECODING | PHYD_PUSCH_GROUP_HOPPING;
    pusch.hop_rb_start = 7;
    pusch.pusch_identity = 500;
    put_grid("grid.npy", pusch, 20);
    put_grant("{'hop_rb_start': 7, 'transform_precoding': true, 'group_hopping': 1, "
              "'pusch_identity': 500, 'dmrs_scrambling_id': null}");
    const json_t *result = receive("grid.npy");
    assert_near(result, "snr_db", 20, 1.5);
    assert_true(json_is_null(value_at(result, "cfo_hz")));
    phyctl(1, PUSCH "--rv 1 grid.npy");
    assert_contains(phyctl_err, "the frequency offset could not be measured");
}

static void uci_is_written_even_if_the_block_fails(void **state)
{
    (void)state;
    struct phyd_pusch pusch = msg3;
    pusch.ack_len = 4;
    pusch.alpha_index = 1;
    pusch.beta_ack_index = 2;
    pusch.tbs = 8 * sizeof payload;
    put_grid("grid.npy", pusch, 20);
    put_grant("{'tbs_bits': 1024, 'base_graph': 2, 'ack_len': 4, 'alpha': 0.65, 'beta_ack': 2.5, "
              "'beta_csi1': 0}");
    phyctl(1, PUSCH "grid.npy --uci uci.npy");
    assert_int_at(phyctl_json(0, 1), "ack_llrs", 10);
    int16_t *llrs = get_array("uci.npy", "<i2", "(10,)", sizeof(int16_t[10]));
    for (unsigned n = 0; n < 10; n++)
        assert_true(llrs[n] > 0);
    free(llrs);
}

static void a_failure_says_where_to_look_and_keeps_the_old_payload(void **state)
{
    (void)state;
    put_text("payload", "earlier");
    phyctl(1, PUSCH "--slot 8 --effort fast grid.npy");
    assert_members(phyctl_json(0, 1), "{'dtx': true}");
    assert_contains(phyctl_err, "check slot");
    put_grant("{'rnti': 1}");
    phyctl(1, PUSCH "grid.npy");
    assert_contains(phyctl_err, "check rnti, n_id, the allocation");
    put_grant("{'ack_len': 2, 'csi1_len': 12, 'alpha': 1, 'beta_ack': 20, 'beta_csi1': 5}");
    phyctl_refuses(PUSCH "grid.npy", "after the DM-RS and the UCI");
    put_grant("{}");
    assert_file_is("payload", "earlier", 7);
    phyctl(3, PUSCH "--socket absent.sock grid.npy");
}

static void a_bad_grant_is_refused_by_its_key(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'rb_cuont': 3}", "unknown key 'rb_cuont' (is it rb_count?)"},
        {"{'rnti': null}", "rnti is missing"},
        {"{'rnti': 65536}", "rnti is 65536, but must be a whole number from 0 to 65535"},
        {"{'rnti': '46e1'}", "start it with 0x"},
        {"{'rb_count': 2.5}", "rb_count is 2.5"},
        {"{'qm': 'QPSK'}", "qm is \"QPSK\""},
        {"{'qm': 3}", "qm is 3, but must be 2, 4"},
        {"{'slot': 20}", "slot is 20"},
        {"{'rb_start': 8}", "rb_start is 8"},
        {"{'dmrs_symbol_mask': [2, 11]}", "dmrs_symbol_mask is a list"},
        {"{'symbols': 10}", "dmrs_symbol_mask is"},
        {"{'dmrs_symbol_mask': 2244}", "(0x8c4 names 2, 6, 7, 11, which suit frequency hopping"},
        {"{'dmrs_symbol_mask': 7}", "(0x7 names 0, 1, 2)"},
        {"{'dmrs_ports': 1000}", "dmrs_ports is 1000, but must be a mask"},
        {"{'dmrs_ports': 3, 'transform_precoding': 1, 'pusch_identity': 0}", "dmrs_ports is 3"},
        {"{'tbs_bits': 57}", "tbs_bits is 57"},
        {"{'tbs_bits': '-'}", "tbs_bits is missing"},
        {"{'tbs_bits': 640}", "base_graph is missing"},
        {"{'tbs_lbrm_bits': 8}", "tbs_lbrm_bits is 8"},
        {"{'layers': 3}", "layers is 3, but grid.npy gives 2 antennas"},
        {"{'rv': [0, 2]}", "rv lists 2 values for 1 round"},
        {"{'ack_len': 1}", "alpha is missing"},
        {"{'ack_len': 1, 'alpha': 1, 'beta_ack': 3}",
         "beta_ack is 3, but must be one of 1, 2, 2.5"},
        {"{'hop_rb_start': 7, 'dmrs_symbol_mask': '0x820', 'csi1_len': 4, 'alpha': 1, 'beta_ack': "
         "126, 'beta_csi1': 2}",
         "beta_ack is 126, but the places of HARQ-ACK"},
        {"{'ack_len': 11, 'dmrs_symbol_mask': 1, 'csi1_len': 2, 'alpha': 0.5, 'beta_ack': 126, "
         "'beta_csi1': 2}",
         "csi1_len is 2, but the places used or reserved for HARQ-ACK leave too few"},
        {"{'csi1_len': 99, 'csi2_len': 2, 'alpha': 0.5, 'beta_ack': 1, 'beta_csi1': 20, "
         "'beta_csi2': 2, 'ack_len': 3}",
         "csi2_len is 2, but HARQ-ACK and CSI part 1 leave too few"},
        {"{'csi2_len': 2, 'alpha': 1, 'beta_ack': 1, 'beta_csi2': 2}",
         "must be 0 without csi1_len"},
        {"{'transform_precoding': 1}", "pusch_identity is missing"},
        {"{'frequency_hopping': true}", "hop_rb_start is missing"},
        {"{'group_hopping': true}", "need transform_precoding"},
        {"{'ptrs': 1}", "PT-RS is not supported"},
        {"{'carrier_prbs': 11}", "must be (antennas, 14, 132), since carrier_prbs is 11"},
        {"{'fft_points': 256}", "carrier_hz is missing"},
        {"{'fft_points': 200, 'carrier_hz': 0, 'carrier_prbs': 10}", "fft_points is 200"},
        {"{" TIME "}", "time samples must be (antennas, samples)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_grant(cases[i][0]);
        phyctl_refuses(PUSCH "grid.npy", cases[i][1]);
    }
    put_text("grant.json", "{\"slot\": 1,\n\"slot\": 2}");
    phyctl_refuses(PUSCH "grid.npy", "line 2: duplicate");
}

static void bad_usage_is_refused(void **state)
{
    (void)state;
    put_npy_file("real.npy", "<f4", false, GRID_SHAPE, grid, sizeof grid / 2);
    put_npy_file("matlab.npy", "<c8", false, "(120, 14, 2)", grid, sizeof grid);
    put_npy_file("bins.npy", "<c8", false, "(14, 128)", grid, sizeof(float complex[14][128]));
    grid[5] = NAN;
    put_npy_file("nan.npy", "<c8", false, GRID_SHAPE, grid, sizeof grid);
    static const char *const cases[][2] = {
        {"pusch grid.npy -o payload", "add --grant"},
        {"pusch --grant grant.json grid.npy", "add -o"},
        {"pusch --grant grant.json grid.npy -o grant.json", "input"},
        {PUSCH, "0 IQ files"},
        {PUSCH "real.npy", "numbers are real"},
        {PUSCH "matlab.npy", "a grid must be (antennas, 14, subcarriers)"},
        {PUSCH "bins.npy", "12 subcarriers for each"},
        {PUSCH "nan.npy", "must be finite"},
        {PUSCH "grid.npy grid.npy", "rv is missing"},
        {PUSCH "grid.npy --rv 0,2", "--rv lists 2 rounds"},
        {PUSCH "grid.npy --rv 0 --slot 20", "phyctl: --slot has 20, but"},
        {BLER "--rv 0,5", "phyctl: --rv has 5, but"},
        {PUSCH "grid.npy --slot x", "--slot is 'x'"},
        {PUSCH "grid.npy --uci uci.i16", "has no ack_len"},
        {BLER "--tbs 56", "leave out --tbs"},
        {BLER "--channel TDLC300", "--channel is 'TDLC300'"},
        {BLER "--snr 3,2", "--snr is '3,2'"},
        {"bler " MSG3_CODING " --antennas 2", "--antennas goes with --grant"},
        {"bench --pusch", "goes with --sweep or --cells"},
        {"bench --sweep --shapes --pusch", "leave out --pusch"},
    };
    phyctl_refuses_each("", cases, COUNT_OF(cases));
    assert_false(file_exists("payload"));
}

static double crossing_db(const char *options)
{
    phyctl(0, BLER "--local --errors 30 --down-to 0.1 %s", options);
    return number_at(phyctl_json(0, 1), "snr_db_at_10_percent");
}

/* With the channel known, this code reaches 10% at about -6.8 dB. */
static void bler_follows_the_antennas_the_channel_and_the_rounds(void **state)
{
    (void)state;
    double plain_db = crossing_db("");
    assert_true(plain_db > -6.8 && plain_db < -5.4);
    put_text("curve.json", phyctl_out);
    assert_true(crossing_db("--antennas 2") < plain_db - 2);
    assert_true(crossing_db("--rv 0,2") < plain_db - 1.5);
    assert_true(crossing_db("--channel TDLC300-70") > plain_db + 4);
    assert_text_at(phyctl_json(0, 1), "channel", "TDLC300-70");
    assert_true(crossing_db("--cfo-hz 900") > plain_db);

    phyctl(0, "bler curve.json -o curve.svg");
    char *plot = get_file("curve.svg", NULL);
    assert_contains(plot, "SNR, dB");
    free(plot);
}

static void bler_counts_alike_on_the_daemon(void **state)
{
    (void)state;
    phyctl(0, BLER "--local --threads 1 --snr -9 --rv 0,2 --blocks 300 --errors 300");
    double errors = number_at(phyctl_json(0, 1), "points/0/errors");
    assert_in_range(errors, 20, 280);
    phyctl(0, BLER "--threads 3 --snr -9 --rv 0,2 --blocks 300 --errors 300");
    assert_int_at(phyctl_json(0, 1), "points/0/errors", errors);
}

static void bler_counts_false_alarms_on_noise(void **state)
{
    (void)state;
    phyctl(0, BLER "--noise-only --blocks 1000");
    const json_t *curve = phyctl_json(0, 1);
    assert_int_at(curve, "dtx_false_alarms/slots", 1000);
    assert_int_at(curve, "dtx_false_alarms/count", 1000 - number_at(curve, "points/0/dtx_rounds"));
    assert_true(number_at(curve, "dtx_false_alarms/rate") < 0.02);
}

static void bench_checks_each_pusch_case(void **state)
{
    (void)state;
    phyctl(0, "bench --json --count 2 pusch");
    for (unsigned i = 0; i < 5; i++) {
        const json_t *result = phyctl_json(i, 5);
        assert_members(result, "{'submits': 2, 'crc_failures': 0, 'wrong_outputs': 0}");
        assert_int_at(result, "jobs", strcmp(text_at(result, "case"), "pusch-16ue") ? 2 : 32);
    }
    phyctl(0, "bench --json --count 1 ues");
    assert_members(phyctl_json(0, 2), "{'jobs': 2, 'crc_failures': 0}");
    assert_members(phyctl_json(1, 2), "{'jobs': 20, 'crc_failures': 0}");
}

static double captures_written(void)
{
    phyctl(0, "record --flush");
    phyctl(0, "status --json");
    return number_at(phyctl_json(0, 1), "recorder/written");
}

static void bench_checks_each_prach_case(void **state)
{
    (void)state;
    double before = captures_written();
    phyctl(0, "bench --json --count 2 prach");
    for (unsigned i = 0; i < 5; i++)
        assert_members(phyctl_json(i, 5), "{'jobs': 2, 'wrong_outputs': 0, 'snr_db': -10.0}");
    assert_int_equal(captures_written(), before);
}

static void bench_sweeps_grids(void **state)
{
    (void)state;
    phyctl(0, "bench --json --sweep --pusch --seed 24 --slots 1 --count 2");
    const json_t *slot = phyctl_json(0, 2);
    assert_contains(text_at(slot, "work"), "9 up on 49 PRBs and 1 antenna: 1 weak, 2 repeated");
    assert_members(slot, "{'daemon': {'crc_failures': 1, 'wrong_outputs': 0}, "
                         "'peer': {'crc_failures': 1}}");
}

/* Of the 11 slots, the first two and the last are uplink. */
static void bench_runs_cells_in_tdd(void **state)
{
    (void)state;
    phyctl(0, "bench --json --cells 2 --pusch --slot-us 50000 --seconds 0.53");
    const json_t *slot = value_at(phyctl_json(0, 1), "slot");
    assert_int_at(slot, "jobs", 2 * 3 - number_at(slot, "overslept_slots"));
    assert_members(slot, "{'crc_failures': 0, 'wrong_outputs': 0}");
}

static void run_example(void *program)
{
    setenv("PHYD_SOCKET", phyd->socket, 1);
    assert_int_equal(execl(program, program, (char *)NULL), 0);
}

static void the_example_receives_its_msg3(void **state)
{
    (void)state;
    char *program = test_program("example_pusch");
    assert_int_equal(child_wait(child_start(run_example, program)), 0);
    free(program);
}

#define TEST(test) cmocka_unit_test_setup(test, start_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_measures_the_channel),
        TEST(a_grid_may_be_raw_or_in_pairs),
        TEST(time_samples_may_be_raw_or_sigmf),
        TEST(weights_combine_time_samples),
        TEST(rounds_are_combined),
        TEST(hopping_has_its_keys),
        TEST(uci_is_written_even_if_the_block_fails),
        TEST(a_failure_says_where_to_look_and_keeps_the_old_payload),
        TEST(a_bad_grant_is_refused_by_its_key),
        TEST(bad_usage_is_refused),
        TEST(bler_follows_the_antennas_the_channel_and_the_rounds),
        TEST(bler_counts_alike_on_the_daemon),
        TEST(bler_counts_false_alarms_on_noise),
        TEST(bench_checks_each_pusch_case),
        TEST(bench_checks_each_prach_case),
        TEST(bench_sweeps_grids),
        TEST(bench_runs_cells_in_tdd),
        TEST(the_example_receives_its_msg3),
    };
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)(37 * i + 1);
    air_open(&air, 0);
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    int failures = cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
    air_close(&air);
    return failures;
}
