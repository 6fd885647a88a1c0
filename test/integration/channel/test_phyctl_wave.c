/* phyctl wave: plans, responses, the manual's example, the progress bar and Ctrl-C. */
#include <complex.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "test/integration/channel/plan_files.h"
#include "test/support/phyctl.h"
#include "test/support/sample_files.h"
#include "test/support/signal_model.h"

#define SMALL_RUN "--cell-size 0.1 --source 3,4 --receiver 30,20 -o out.npy"

enum {
    SMALL_WIDTH = 37,
    SMALL_HEIGHT = 23,
};

static bool nowhere(unsigned x, unsigned y)
{
    (void)x, (void)y;
    return false;
}

/* A slanted wall with a gap, and a closed cupboard in the top right corner. */
static bool in_small_room(unsigned x, unsigned y)
{
    return (x == 10 + y / 2 && y < 18) || (x == 33 && y <= 3) || (y == 3 && x >= 33);
}

static void put_small_room(const char *name, struct plan_style style)
{
    put_plan(name, style, SMALL_WIDTH, SMALL_HEIGHT, in_small_room);
}

/* With no direct path: a partition with a door, in a room of 12 by 8 metres. */
static bool in_example_room(unsigned x, unsigned y)
{
    return x >= 118 && x <= 121 && y <= 120;
}

/* The commands are those of docs/channel.md. Each subcarrier must arrive times the response's gain
 * at its frequency, which holds only if the echoes end within the prefix. */
static void the_example_sends_a_slot_through_a_room(void **state)
{
    (void)state;
    enum {
        RECEIVERS = 2,
        SYMBOLS = 14,
        SUBCARRIERS = 612,
        POINTS = 1024,
        TAPS = 32,
        GRID = SYMBOLS * SUBCARRIERS,
        GAIN = 2000,
    };
    put_plan("room.png", PLAIN_STYLE, 240, 160, in_example_room);
    float complex *sent = put_random("grid.npy", "(14, 612)", GRID);
    phyctl(0, "wave room.png --cell-size 0.05 --source 40,40 --receiver 90,110 --receiver 200,50 "
              "--sample-rate 30.72e6 --carrier-hz 700e6 -o h.npy --field field.png");
    assert_string_equal(phyctl_err, "");
    phyctl(0, "ofdm --numerology 1 --gain 2000 grid.npy -o tx.cs16");
    phyctl(0, "convolve --causal tx.cs16 h.npy -o rx.cs16");
    assert_string_equal(phyctl_err, "");
    phyctl(0, "ofdm --demodulate --numerology 1 --subcarriers 612 --shape 2,-1 rx.cs16 -o rx.npy");

    double complex *taps = get_array("h.npy", "<c16", "(2, 32)", sizeof *taps * RECEIVERS * TAPS);
    float complex *received = get_complex("rx.npy", RECEIVERS * GRID);
    double power[RECEIVERS] = {0};
    for (unsigned i = 0; i < RECEIVERS * SUBCARRIERS; i++) {
        unsigned receiver = i / SUBCARRIERS, k = i % SUBCARRIERS;
        double complex gain = 0;
        for (unsigned tap = 0; tap < TAPS; tap++)
            gain += taps[receiver * TAPS + tap] * turn((SUBCARRIERS / 2.0 - k) * tap / POINTS);
        power[receiver] += pow(cabs(gain), 2) / SUBCARRIERS;
        for (unsigned at = k; at < GRID; at += SUBCARRIERS)
            assert_near(received[receiver * GRID + at], GAIN * gain * sent[at], 4);
    }
    assert_true(power[0] > 0.5 && power[0] < 2);
    assert_true(power[1] > 1e-4 && power[1] < power[0]);
    free(sent);
    free(taps);
    free(received);
}

/* Of the response that the latest run wrote and reported, at so many Hz from its carrier. */
static double complex transfer_at(double hz, bool is_complex)
{
    json_t *report = phyctl_json(0, 1);
    size_t samples = (size_t)number_at(report, "shape/0");
    char shape[32];
    snprintf(shape, sizeof shape, "(%zu,)", samples);
    double *numbers = get_array("out.npy", is_complex ? "<c16" : "<f8", shape,
                                samples * sizeof(double) * (is_complex ? 2 : 1));
    double complex sum = 0;
    for (size_t i = 0; i < samples; i++)
        sum += (is_complex ? numbers[2 * i] + I * numbers[2 * i + 1] : numbers[i]) *
               turn(-hz * ((double)i - number_at(report, "delay_samples")) /
                    number_at(report, "sample_rate_hz"));
    free(numbers);
    return sum / number_at(report, "scale");
}

/* Until the first echo, the Green's function is -j/4 times a Hankel function of the second kind.
 * The grid is a few percent off at these 11 to 16 cells a wavelength; one step of delay is 28%. */
static void open_space_gives_the_analytic_response_at_every_rate(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        double carrier_hz;
    } cases[] = {
        {"", 0},
        {"--sample-rate 8000", 0},
        {"--sample-rate 96000", 0},
        {"--sample-rate 2400 --carrier-hz 2800", 2800},
    };
    put_plan("open.png", PLAIN_STYLE, 181, 181, nowhere);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyctl(0,
               "wave open.png --cell-size 0.01 --speed 343 --source 85,85 --receiver 95,95 "
               "--steps 270 -o out.npy --json %s",
               cases[i].options);
        for (int hz = 2200; hz <= 3000; hz += 400) {
            double omega = 2 * M_PI * hz, kr = omega / 343 * hypot(0.1, 0.1);
            double complex expected = omega / 4 * (j0(kr) - I * y0(kr));
            assert_near(transfer_at(hz - cases[i].carrier_hz, cases[i].carrier_hz > 0), expected,
                        0.05 * cabs(expected));
        }
    }
}

static void every_kind_of_png_gives_one_response(void **state)
{
    (void)state;
    static const struct plan_style styles[] = {
        {PNG_COLOR_TYPE_GRAY, 1, false, {0, 1}, {1, 1}},
        {PNG_COLOR_TYPE_GRAY, 4, true, {0.4, 1}, {0.6, 1}},
        {PNG_COLOR_TYPE_GRAY, 8, false, {127.0 / 255, 1}, {128.0 / 255, 1}},
        {PNG_COLOR_TYPE_GRAY, 16, false, {0.4, 1}, {0.6, 1}},
        {PNG_COLOR_TYPE_GRAY, 16, true, {0.4, 1}, {0.6, 1}},
        {PNG_COLOR_TYPE_GRAY_ALPHA, 8, false, {0, 1}, {0, 0}},
        {PNG_COLOR_TYPE_GRAY_ALPHA, 16, true, {0.4, 1}, {0.6, 0.7}},
        {PNG_COLOR_TYPE_PALETTE, 1, false, {0, 1}, {1, 1}},
        {PNG_COLOR_TYPE_PALETTE, 8, true, {0.2, 1}, {0, 0}},
        {PNG_COLOR_TYPE_RGB, 8, true, {0.4, 1}, {0.6, 1}},
        {PNG_COLOR_TYPE_RGB, 16, false, {0.4, 1}, {0.6, 1}},
        {PNG_COLOR_TYPE_RGB_ALPHA, 8, false, {0, 0.8}, {0, 0.1}},
        {PNG_COLOR_TYPE_RGB_ALPHA, 16, true, {0.4, 1}, {0, 0}},
    };
    put_small_room("plan.png", PLAIN_STYLE);
    phyctl(0, NO_DAEMON "wave plan.png " SMALL_RUN);
    assert_contains(phyctl_out, "Running in this process");
    size_t size;
    char *expected = get_file("out.npy", &size);
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        put_small_room("plan.png", styles[i]);
        phyctl(0, "wave plan.png " SMALL_RUN);
        assert_file_is("out.npy", expected, size);
    }
    free(expected);
}

static void the_picture_shows_walls_and_the_wave(void **state)
{
    (void)state;
    put_small_room("plan.png", PLAIN_STYLE);
    /* The second replaces the first's picture, which it could not if that were a floor plan. */
    for (int i = 0; i < 2; i++)
        phyctl(0, "wave plan.png --steps 120 --receiver 35,1 --field field.png " SMALL_RUN);
    assert_contains(phyctl_err, "nothing reached the receiver at 35,1");
    assert_contains(phyctl_err, "the response at 30,20 had not died away");
    phyctl(2, "wave --field plan.png field.png --steps 120 --receiver 35,1 " SMALL_RUN);
    assert_contains(phyctl_err, "would overwrite a picture that phyctl did not draw");

    png_image image = {.version = PNG_IMAGE_VERSION};
    png_color pixels[SMALL_HEIGHT][SMALL_WIDTH];
    assert_true(png_image_begin_read_from_file(&image, folder_path("field.png")));
    assert_true(image.width == SMALL_WIDTH && image.height == SMALL_HEIGHT);
    image.format = PNG_FORMAT_RGB;
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    unsigned reds = 0, blues = 0;
    for (unsigned y = 0; y < SMALL_HEIGHT; y++) {
        for (unsigned x = 0; x < SMALL_WIDTH; x++) {
            assert_int_equal((pixels[y][x].red | pixels[y][x].blue) == 0, in_small_room(x, y));
            reds += pixels[y][x].red > pixels[y][x].blue;
            blues += pixels[y][x].red < pixels[y][x].blue;
        }
    }
    assert_true(reds > 100 && blues > 100);
    assert_int_equal(pixels[1][35].green, UINT8_MAX);
}

static void run_on_levels(uint8_t levels[SMALL_HEIGHT][SMALL_WIDTH])
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = SMALL_WIDTH,
                       .height = SMALL_HEIGHT,
                       .format = PNG_FORMAT_GRAY};
    assert_true(png_image_write_to_file(&image, folder_path("plan.png"), false, levels, 0, NULL));
    phyctl(0, "wave plan.png " SMALL_RUN);
}

static void a_faint_wall_is_pointed_out_but_a_smoothed_edge_is_not(void **state)
{
    (void)state;
    uint8_t levels[SMALL_HEIGHT][SMALL_WIDTH];
    memset(levels, UINT8_MAX, sizeof levels);
    memset(levels[9], 150, 11);
    memset(levels[10], 0, 10);
    memset(levels[15], 220, SMALL_WIDTH); /* as of squared paper */
    run_on_levels(levels);
    assert_string_equal(phyctl_err, "");

    memset(&levels[12][20], 150, 10);
    run_on_levels(levels);
    assert_contains(phyctl_err, "what is drawn at 20,12 in plan.png is too light to be a wall");
}

static void put_bad_plans(void)
{
    put_small_room("dark.png",
                   (struct plan_style){PNG_COLOR_TYPE_GRAY, 8, false, {0, 1}, {0.1, 1}});
    put_small_room("clear.png",
                   (struct plan_style){PNG_COLOR_TYPE_GRAY_ALPHA, 8, false, {0, 0}, {1, 1}});
    put_small_room("pale.png",
                   (struct plan_style){PNG_COLOR_TYPE_GRAY, 8, false, {0.6, 1}, {1, 1}});
    put_plan("wide.png", PLAIN_STYLE, PHYD_MAX_WAVE_SIDE + 1, 1, nowhere);
    put_text("text.png", "This is not a picture.");
    size_t size;
    char *bytes = get_file("plan.png", &size);
    put_file("short.png", bytes, size - 30);
    free(bytes);
}

static void bad_input_is_refused_and_nothing_is_lost(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "the plan is missing"},
        {"absent.png", "can't open the plan absent.png"},
        {"text.png", "text.png can't be read as a PNG image"},
        {"short.png", "short.png can't be read as a PNG image"},
        {"wide.png", "8193 by 1 pixels"},
        {"dark.png", "dark all over"},
        {"clear.png", "nothing in it is dark enough"},
        {"pale.png", "nothing in it is dark enough"},
        {"plan.png --receiver 10,0", "--receiver 10,0 is in a wall"},
        {"plan.png --receiver 37,0", "whose last pixel is 36,22"},
        {"plan.png --receiver 1.5,2", "--receiver is '1.5,2'"},
        {"plan.png --receiver 1", "--receiver is '1'"},
        {"plan.png --source 1,1", "--source is given twice"},
        {"plan.png --loss -1", "--loss is '-1'"},
        {"short.png --duration 1", "the limit for this plan"}, /* before its pixels are read */
        {"plan.png --steps 2000000", "a filter may have 1048576"},
        {"plan.png --steps 53", "sent only at step 53"},
        {"plan.png --steps 9 --duration 1", "leave one out"},
        {"plan.png --carrier-hz 1e8", "needs --sample-rate"},
        {"plan.png --carrier-hz 1e6 --sample-rate 1e7", "at least the --sample-rate"},
        {"plan.png --carrier-hz 3.5e9 --sample-rate 1e8", "cells of less than 0.0141 m"},
        {"plan.png --field plan.png", "would overwrite the input"},
        {"plan.png --field out.npy", "must end in .png"},
        {"plan.png -o out.txt", "must end in .npy"},
    };
    put_small_room("plan.png", PLAIN_STYLE);
    put_bad_plans();
    put_text("out.npy", "kept");
    phyctl_refuses_each("wave " SMALL_RUN, cases, COUNT_OF(cases));
    assert_file_is("out.npy", "kept", 4);
}

static void read_until(int terminal, const char *part)
{
    char text[4096] = "";
    for (size_t used = 0; !strstr(text, part);) {
        assert_true(is_readable(terminal, TEST_PATIENCE_MS));
        ssize_t count = read(terminal, text + used, sizeof text - 1 - used);
        assert_true(count > 0);
        used += (size_t)count;
    }
}

/* The run would take many minutes. Its standard error is a terminal, through a link. */
static void interrupt_run(const char *environment)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(terminal >= 0 && unlockpt(terminal) == 0);
    unlink(folder_path("stderr"));
    put_link("stderr", ptsname(terminal));
    pid_t pid =
        phyctl_start("%s wave big.png --steps 16000000 --sample-rate 1e6 " SMALL_RUN, environment);
    read_until(terminal, "wave [");
    assert_int_equal(kill(pid, SIGINT), 0);

    int result = child_wait(pid);
    assert_true(WIFSIGNALED(result) && WTERMSIG(result) == SIGINT);
    assert_int_equal(unlink(folder_path("stderr")), 0);
    close(terminal);
}

static void a_terminal_shows_progress_and_ctrl_c_cancels(void **state)
{
    (void)state;
    put_plan("big.png", PLAIN_STYLE, 400, 400, nowhere);
    put_text("out.npy", "kept");
    struct rig *observer = rig_open_small(phyd, "watcher", 1);
    interrupt_run("");
    assert_eventually(rig_count(observer, "jobs/cancelled") == 1);
    rig_close(observer);
    interrupt_run("PHYD_SOCKET=absent.sock");
    assert_file_is("out.npy", "kept", 4);
}

int main(void)
{
    signal(SIGINT, SIG_DFL); /* which phyctl inherits, and a script's & would have it ignore */
    phyd = test_daemon_start(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_sends_a_slot_through_a_room),
        cmocka_unit_test(open_space_gives_the_analytic_response_at_every_rate),
        cmocka_unit_test(every_kind_of_png_gives_one_response),
        cmocka_unit_test(the_picture_shows_walls_and_the_wave),
        cmocka_unit_test(a_faint_wall_is_pointed_out_but_a_smoothed_edge_is_not),
        cmocka_unit_test(bad_input_is_refused_and_nothing_is_lost),
        cmocka_unit_test(a_terminal_shows_progress_and_ctrl_c_cancels),
    };
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
