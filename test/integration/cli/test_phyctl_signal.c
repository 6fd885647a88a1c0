/* phyctl fft, beamform and ofdm, against the defining sums. */
#include <math.h>

#include "test/support/phyctl.h"
#include "test/support/sample_files.h"
#include "test/support/signal_model.h"

static void assert_transformed(const float complex *input, unsigned rows, unsigned points, int sign,
                               double scale)
{
    float complex *output = get_complex("out.npy", rows * points);
    for (unsigned at = 0; at < rows * points; at++) {
        unsigned bin = at % points;
        double complex sum = 0;
        for (unsigned n = 0; n < points; n++)
            sum += input[at - bin + n] * turn(sign * (double)(bin * n) / points);
        assert_near(output[at], scale * sum, 1e-4 * scale);
    }
    free(output);
}

static void fft_works_along_the_last_axis(void **state)
{
    (void)state;
    float complex *input = put_random("in.npy", "(2, 3, 139)", 6 * 139);
    phyctl(0, "fft in.npy -o out.npy --json");
    assert_text_at(phyctl_json(0, 1), "backend", phyd_backend_name(test_backend()));
    assert_contains(phyctl_out, "\"shape\": [2, 3, 139]");
    assert_npy_shape("out.npy", "(2, 3, 139)");
    assert_transformed(input, 6, 139, -1, 1);
    phyctl(0, "fft --inverse in.npy -o out.npy");
    assert_contains(phyctl_out, "Running on the daemon");
    assert_transformed(input, 6, 139, 1, 1.0 / 139);
    phyctl(0, NO_DAEMON "fft --scaling unitary --gain 3 in.npy -o out.npy");
    assert_contains(phyctl_out, "Running in this process");
    assert_transformed(input, 6, 139, -1, 3 / sqrt(139));
    assert_string_equal(phyctl_err, "");

    phyctl(0, "fft --shape -1,6 in.npy -o out.npy");
    assert_transformed(input, 139, 6, -1, 1);
    assert_int_equal(strstr(phyctl_err, "sizes under [fft]") != NULL,
                     test_backend() == PHYD_BACKEND_CUDA);
    free(input);
}

static void a_long_file_takes_several_jobs(void **state)
{
    (void)state;
    enum {
        POINTS = 128,
        SAMPLES = (1 << 22) + POINTS
    };
    int16_t(*samples)[2] = zeroed(SAMPLES * sizeof *samples);
    for (size_t row = 0; row < SAMPLES / POINTS; row++)
        samples[row * POINTS][1] = (int16_t)(row % 1001);
    put_file("long.cs16", samples, SAMPLES * sizeof *samples);
    phyctl(0, "fft --shape -1,128 long.cs16 -o out.cs16 --json");
    assert_int_at(phyctl_json(0, 1), "jobs", 2);
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i][1] = (int16_t)(i / POINTS % 1001);
    assert_file_is("out.cs16", samples, SAMPLES * sizeof *samples);
    free(samples);
}

static void every_layout_of_an_array_gives_one_result(void **state)
{
    (void)state;
    /* [[1, 2], [3, 5]], or that times 1 - 1j. */
    const struct {
        const char *type, *shape, *options, *data;
        size_t bytes;
        bool fortran_order, is_real;
    } cases[] = {
        {"|u1", "(2, 2)", "--real", "\1\2\3\5", 4, false, true},
        {"|i1", "(2, 2)", "--real", "\1\3\2\5", 4, true, true},
        {">i2", "(2, 2)", "--real", "\0\1\0\2\0\3\0\5", 8, false, true},
        {"<f2", "(4,)", "--shape 2,2", "\0\x3c\0\x40\0\x42\0\x45", 8, false, true},
        {"<i2", "(2, 2, 2)", "--iq", (const char *)(const int16_t[]){1, -1, 2, -2, 3, -3, 5, -5},
         16, false, false},
        {"<i2", "(2, 2, 2)", "--iq", (const char *)(const int16_t[]){1, 3, 2, 5, -1, -3, -2, -5},
         16, true, false},
        {"|i1", "(2, 2, 2)", "--iq", "\1\xff\2\xfe\3\xfd\5\xfb", 8, false, false},
        {"<f4", "(2, 2, 2)", "--iq", (const char *)(const float[]){1, -1, 2, -2, 3, -3, 5, -5}, 32,
         false, false},
        {"<f8", "(2, 2, 2)", "--iq", (const char *)(const double[]){1, 3, 2, 5, -1, -3, -2, -5}, 64,
         true, false},
        {"<c16", "(2, 2)", "", (const char *)(const double[]){1, -1, 3, -3, 2, -2, 5, -5}, 64, true,
         false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_npy_file("in.npy", cases[i].type, cases[i].fortran_order, cases[i].shape, cases[i].data,
                     cases[i].bytes);
        phyctl(0, "fft %s in.npy -o out.cs16", cases[i].options);
        assert_file_is("out.cs16",
                       cases[i].is_real ? (const int16_t[]){3, 0, -1, 0, 8, 0, -2, 0}
                                        : (const int16_t[]){3, -3, -1, 1, 8, -8, -2, 2},
                       16);
    }
}

static void clipping_is_reported(void **state)
{
    (void)state;
    put_file("loud.cf32", (const float[]){30000, -30000, 20000, -20000}, 16);
    phyctl(0, "fft loud.cf32 -o out.cs16 --json");
    assert_int_at(phyctl_json(0, 1), "clipped_samples", 1);
    assert_contains(phyctl_err, "1 of 2 samples were clipped");
    assert_file_is("out.cs16", (const int16_t[]){INT16_MAX, INT16_MIN, 10000, -10000}, 8);
}

static void beamform_precodes_and_combines(void **state)
{
    (void)state;
    enum {
        ANTENNAS = 3,
        PORTS = 2,
        GROUPS = 2,
        SYMBOLS = PHYD_MAX_BEAMFORM_SYMBOLS + 1,
        SUBCARRIERS = 6,
        STREAM = SYMBOLS * SUBCARRIERS
    };
    float complex(*weights)[PORTS][GROUPS] =
        (void *)put_random("w.npy", "(3, 2, 2)", ANTENNAS * PORTS * GROUPS);
    float complex *ports = put_random("in.npy", "(2, 1121, 6)", PORTS * STREAM);
    phyctl(0, "beamform -w w.npy in.npy -o mid.npy --json");
    assert_int_at(phyctl_json(0, 1), "jobs", 2);
    assert_int_at(phyctl_json(0, 1), "group_subcarriers", 3);
    phyctl(0, NO_DAEMON "beamform --combine --conjugate -w w.npy "
                        "--group-subcarriers 5 --skipped-subcarriers 3 mid.npy -o out.npy");
    assert_npy_shape("mid.npy", "(3, 1121, 6)");
    float complex *antennas = get_complex("mid.npy", ANTENNAS * STREAM);
    float complex *combined = get_complex("out.npy", PORTS * STREAM);

    for (unsigned at = 0; at < STREAM; at++) {
        unsigned down = at % SUBCARRIERS / 3, up = (at % SUBCARRIERS + 3) / 5;
        double complex sums[PORTS] = {0};
        for (unsigned a = 0; a < ANTENNAS; a++) {
            assert_near(antennas[a * STREAM + at],
                        weights[a][0][down] * ports[at] + weights[a][1][down] * ports[STREAM + at],
                        1e-5);
            for (unsigned p = 0; p < PORTS; p++)
                sums[p] += conj(weights[a][p][up]) * antennas[a * STREAM + at];
        }
        for (unsigned p = 0; p < PORTS; p++)
            assert_near(combined[p * STREAM + at], sums[p], 1e-5);
    }
    free(combined);
    free(antennas);
    free(ports);
    free(weights);
}

static void real_weights_and_grids_may_hold_i_and_q(void **state)
{
    (void)state;
    put_npy_file("w.npy", "<f4", false, "(1, 1, 2)", (const float[]){0, 2}, 8);
    put_npy_file("row.npy", "<f4", false, "(1, 1)", (const float[]){3}, 4);
    phyctl_refuses("beamform -w w.npy row.npy -o out.cs16",
                   "w.npy has shape (1, 1, 2) and real numbers");
    phyctl(0, "beamform --iq -w w.npy row.npy -o out.cs16");
    assert_file_is("out.cs16", (const int16_t[]){0, 6}, 4);

    /* The shapes leave no doubt: weights for two ports, and a grid with an axis too many. */
    put_npy_file("w.npy", "<f4", false, "(1, 2)", (const float[]){1, 10}, 8);
    put_npy_file("grid.npy", "<f8", false, "(2, 1, 1, 2)", (const double[]){1, 2, 3, 4}, 32);
    phyctl(0, "beamform -w w.npy grid.npy -o out.cs16");
    assert_file_is("out.cs16", (const int16_t[]){31, 42}, 4);
}

#define OFDM                                                                                       \
    "ofdm --numerology 2 --slot 39 --first-symbol 9 --carrier-hz 3.50001e9 --subcarrier-offset "   \
    "-5 "

/* 5 symbols end the frame. Two slots and 2 symbols follow; slots 0 and 2 start with a long prefix.
 */
static void ofdm_runs_over_slots_and_back(void **state)
{
    (void)state;
    enum {
        SYMBOLS = 35,
        SUBCARRIERS = 24,
        POINTS = 128,
        SAMPLES = SYMBOLS * (POINTS + 9) + 2 * 4,
        SUBFRAME_SAMPLES = 60 * POINTS,
    };
    float complex *grid = put_random("grid.npy", "(35, 24)", SYMBOLS * SUBCARRIERS);
    put_file("w.cs16", (const int16_t[]){16384, 0, 0, -16384}, 8);
    phyctl(0, OFDM "-w w.cs16 --weights-shape 2,1 grid.npy -o signal.npy --json");
    assert_int_at(phyctl_json(0, 1), "points", POINTS);
    assert_int_at(phyctl_json(0, 1), "jobs", 4);
    assert_npy_shape("signal.npy", "(2, 4803)");
    float complex *signal = get_complex("signal.npy", 2 * SAMPLES);

    for (int symbol = 0, start = 0; symbol < SYMBOLS; symbol++) {
        int prefix = symbol == 5 || symbol == 33 ? 13 : 9;
        int in_subframe = (start + prefix + SUBFRAME_SAMPLES - 5 * (POINTS + 9)) % SUBFRAME_SAMPLES;
        double complex factor = turn(-3.50001e9 * in_subframe / (60e3 * POINTS)) / sqrt(POINTS);
        for (int n = -prefix; n < POINTS; n++, start++) {
            double complex sum = 0;
            for (int k = 0, bin = -5 - SUBCARRIERS / 2; k < SUBCARRIERS; k++, bin++)
                sum += grid[symbol * SUBCARRIERS + k] * turn((double)(bin * n) / POINTS);
            assert_near(signal[start], 0.5 * factor * sum, 1e-5);
            assert_near(signal[SAMPLES + start], -0.5 * I * factor * sum, 1e-5);
        }
    }

    phyctl(0, OFDM "--demodulate --subcarriers 24 --window-advance 4 -w w.cs16 --weights-shape 2,1 "
                   "--conjugate --gain 2 signal.npy -o back.npy");
    assert_npy_shape("back.npy", "(1, 35, 24)");
    float complex *back = get_complex("back.npy", SYMBOLS * SUBCARRIERS);
    for (unsigned i = 0; i < SYMBOLS * SUBCARRIERS; i++)
        assert_near(back[i], grid[i], 1e-5);

    phyctl(0, "ofdm --numerology 2 --extended-prefix grid.npy -o signal.npy");
    assert_npy_shape("signal.npy", "(5600,)");
    free(back);
    free(signal);
    free(grid);
}

static void put_bad_files(void)
{
    free(put_random("grid.npy", "(2, 1, 48)", 96));
    free(put_random("w.npy", "(4, 2)", 8));
    free(put_random("w17.npy", "(1, 17)", 17));
    free(put_random("w18.npy", "(1, 1, 18)", 18));
    free(put_random("empty.npy", "(0, 8)", 0));
    free(put_random("scalar.npy", "()", 1));
    free(put_random("short.npy", "(4,)", 3));
    free(put_random("numpy.cf32", "(4,)", 4));
    put_npy_file("pairs.npy", "<i2", false, "(1, 2)", "\1\0\2\0", 4);
    put_npy_file("floats.npy", "<f4", false, "(256, 2)", (const float[512]){1}, 2048);
    free(put_random("column.npy", "(8, 1)", 8));
    put_npy_file("bool.npy", "|b1", false, "(1,)", "\1", 1);
    put_file("nan.cf32", (const float[]){0, 0, 1, NAN}, 16);
    put_file("vast.cf32", (const float[]){3e38F, 0, 3e38F, 0}, 16);
    put_sparse_file("odd.cs16", 6);
    put_sparse_file("grid.bin", 8);
    put_sparse_file("symbol.cs16", 4 * 3276);
    put_sparse_file("wide.cs16", 4 << 21);
    put_sparse_file("w64.cs16", 4 * 64);
    put_sparse_file("huge.cs16", 4 * (off_t)PHYD_MAX_FFT_SAMPLES + 4);
    free(put_random("vast.npy", "(8193, 8192)", 2048)); /* the header is enough to refuse it */
    free(put_random("huge.npy", "(1,)", 1));
    assert_int_equal(truncate(folder_path("huge.npy"), (off_t)1 << 36), 0);
}

static void bad_input_names_what_was_expected(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"fft", "the input is missing"},
        {"fft grid.npy w.npy", "two inputs"},
        {"fft grid.bin", "must end in .npy, or in .cs16"},
        {"fft grid.npy -o out.txt", "the output out.txt must end in"},
        {"fft kept.npy", "would overwrite the input"},
        {"fft empty.npy", "shape (0, 8), but it must hold 1 to"},
        {"fft scalar.npy", "must have an axis"},
        {"fft column.npy", "give --shape -1"},
        {"fft short.npy", "cut short"},
        {"fft numpy.cf32", "name it .npy"},
        {"fft bool.npy", "type '|b1', but samples must be complex64"},
        {"fft pairs.npy", "add --iq if it is"},
        {"fft floats.npy", "add --iq if it is"},
        {"ofdm --numerology 1 floats.npy", "add --iq if it is"},
        {"beamform -w w.npy floats.npy", "add --iq if it is"},
        {"fft --iq --real pairs.npy", "contradict"},
        {"fft nan.cf32", "sample 1 is 1+nanj"},
        {"fft vast.cf32", "overflows single precision"},
        {"fft odd.cs16", "6 bytes, but each sample takes 4"},
        {"fft huge.cs16", "limit of 67108864 samples"},
        {"fft huge.npy", "limit of 67108864 samples"},
        {"fft vast.npy", "shape (8193, 8192), which is more than the limit"},
        {"fft wide.cs16", "at most 98304 points"},
        {"fft --shape -1,7 grid.npy", "96 samples, but --shape needs a multiple of 7"},
        {"fft --shape -1,-1 grid.npy", "--shape is '-1,-1'"},
        {"fft --gain 0 grid.npy", "--gain is '0'"},
        {"beamform grid.npy", "add --weights"},
        {"beamform -w kept.npy grid.npy", "would overwrite the input"},
        {"beamform -w w17.npy grid.npy", "shape (1, 17), but weights must be (antennas, ports)"},
        {"beamform -w w.npy --combine grid.npy", "must be the 4 antennas of w.npy"},
        {"beamform -w w.npy symbol.cs16", "must be (ports, symbols, subcarriers)"},
        {"beamform -w w.npy --group-subcarriers 12 grid.npy", "need (4, 2, 4)"},
        {"beamform -w w18.npy --shape 1,-1 symbol.cs16", "add --group-subcarriers"},
        {"beamform -w w64.cs16 --weights-shape 64,1 --shape 1,-1,8 wide.cs16",
         "would have shape (64, 262144, 8)"},
        {"beamform -w vast.cf32 --weights-shape 1,2 --gain 1e3 grid.npy", "overflows single"},
        {"ofdm grid.npy", "add --numerology"},
        {"ofdm --numerology 1 --conjugate grid.npy", "add --weights"},
        {"ofdm --numerology 1 --points 200 grid.npy", "multiple of 128"},
        {"ofdm --numerology 0 --slot 10 grid.npy", "of slot 10"},
        {"ofdm --numerology 1 --subcarriers 24 grid.npy", "makes its last axis 24"},
        {"ofdm --numerology 1 --shape 1,2 --gain 1e3 vast.cf32", "overflows single"},
        {"ofdm --numerology 1 symbol.cs16", "(see --shape)"},
        {"ofdm --numerology 1 --demodulate symbol.cs16", "add --subcarriers"},
        {"ofdm --numerology 1 --demodulate --subcarriers 24 grid.npy",
         "must be (antennas, samples)"},
        {"ofdm --numerology 1 --demodulate --subcarriers 24 symbol.cs16",
         "23 take 3155 and 24 take 3292"},
    };
    put_bad_files();
    put_text("kept.npy", "kept");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyctl(2, "%s%s", cases[i][0], strstr(cases[i][0], " -o ") ? "" : " -o kept.npy");
        assert_contains(phyctl_err, cases[i][1]);
    }
    phyctl(3, "fft --socket absent.sock grid.npy -o kept.npy");
    assert_file_is("kept.npy", "kept", 4);
}

static void status_shows_weights_and_unplanned_jobs(void **state)
{
    (void)state;
    phyctl(0, "status");
    assert_contains(phyctl_out, "\nweights  0.0 of 128 MiB in use, 64 MiB a client\n");
    assert_contains(phyctl_out, " of an unplanned size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fft_works_along_the_last_axis),
        cmocka_unit_test(a_long_file_takes_several_jobs),
        cmocka_unit_test(every_layout_of_an_array_gives_one_result),
        cmocka_unit_test(clipping_is_reported),
        cmocka_unit_test(beamform_precodes_and_combines),
        cmocka_unit_test(real_weights_and_grids_may_hold_i_and_q),
        cmocka_unit_test(ofdm_runs_over_slots_and_back),
        cmocka_unit_test(bad_input_names_what_was_expected),
        cmocka_unit_test(status_shows_weights_and_unplanned_jobs),
    };
    phyd = test_daemon_start("[fft]\nsizes = 139, 128\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
