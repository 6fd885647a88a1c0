/* A gNB's FFTs, PUSCH and PRACH on the daemon, and what it does when it can't have them there. */
#include <complex.h>
#include <math.h>
#include <signal.h>

#include "kernels/awgn/awgn.h"
#include "test/integration/oai/stand_in_gnb.h"
#include "test/support/recording.h"

static unsigned slots_in_oai;

static void run_in_oai(void *context, unsigned number)
{
    (void)context, (void)number;
    slots_in_oai++;
}

/* True if the daemon did it. */
static bool transform(enum part part, unsigned number, bool is_by_bin)
{
    struct gnb_slot slot = {cell, number, samples, grid, .run_in_oai = run_in_oai};
    slot.grid.is_by_bin = is_by_bin;
    slot.samples.advance = part == PART_RECEIVE_FFT ? TIMING_OFFSET : 0;
    unsigned before = slots_in_oai;
    gnb_transform(&oai.gnb, part, &slot);
    return slots_in_oai == before;
}

static void fill(int16_t *values, size_t bytes)
{
    uint64_t random = bytes;
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] = (int16_t)((int)(awgn_random(&random) % 2001) - 1000);
}

static double complex value_of(const int16_t *pair)
{
    return CMPLX(pair[0], pair[1]);
}

static double complex turn(int subcarrier, int sample)
{
    int bin = subcarrier - SUBCARRIERS / 2;
    return cexp(2 * M_PI * I * bin * sample / POINTS) / sqrt(POINTS);
}

/* Of the symbol proper, after its prefix. */
static int symbol_start(unsigned slot, unsigned symbol)
{
    return (int)(slot * SLOT_SAMPLES + 8 + PREFIX + symbol * (POINTS + PREFIX));
}

/* Slot 0 starts in the frame before. */
static void the_receive_fft_is_a_bare_transform_of_oais_window(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    fill(**oai.samples, sizeof oai.samples);
    for (unsigned slot = 0; slot < 20; slot += 19) {
        assert_true(transform(PART_RECEIVE_FFT, slot, true));
        for (unsigned n = 0; n < ANTENNAS * 14 * SUBCARRIERS; n += 13) {
            unsigned antenna = n / SUBCARRIERS / 14, symbol = n / SUBCARRIERS % 14;
            int first = symbol_start(slot, symbol) - TIMING_OFFSET - cell.window_advance;
            double complex sum = 0;
            for (int t = 0; t < POINTS; t++)
                sum += value_of(stand_in_sample(antenna, first + t)) *
                       conj(turn((int)(n % SUBCARRIERS), t));
            assert_true(cabs(value_of(stand_in_element(antenna, symbol, n % SUBCARRIERS)) - sum) <
                        1);
        }
    }
    static const int16_t zeros[14][POINTS][2];
    assert_memory_equal(oai.grid[1][0], zeros, sizeof zeros);
}

static void the_transmit_fft_takes_either_order_of_grid(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    fill(****oai.grid, sizeof oai.grid);
    for (unsigned is_by_bin = 0; is_by_bin < 2; is_by_bin++) {
        unsigned slot = 7 + 3 * is_by_bin;
        assert_true(transform(PART_TRANSMIT_FFT, slot, is_by_bin));
        for (unsigned row = 0; row < ANTENNAS * 14; row++) {
            for (int t = row % 14 ? -PREFIX : -PREFIX - 8; t < POINTS; t += 37) {
                double complex sum = 0;
                for (unsigned k = 0; k < SUBCARRIERS; k++)
                    sum += turn((int)k, t) * value_of(is_by_bin
                                                          ? stand_in_element(row / 14, row % 14, k)
                                                          : oai.grid[row / 14][1][row % 14][k]);
                int16_t *sent = stand_in_sample(row / 14, symbol_start(slot, row % 14) + t);
                assert_true(cabs(value_of(sent) - sum) < 1);
            }
        }
        assert_true(value_of(stand_in_sample(1, (int)(slot + 1) * SLOT_SAMPLES)) == 0);
    }
}

static void auto_races_and_off_leaves_it_to_oai(void **state)
{
    (void)state;
    struct options options = stand_in_options();
    options.receive_fft = OPTION_AUTO;
    options.transmit_fft = false;
    stand_in_start(options);
    for (unsigned slot = 0; slot < 2 * RACE_SLOTS; slot++) {
        transform(PART_RECEIVE_FFT, slot % 20, true);
        assert_false(transform(PART_TRANSMIT_FFT, slot % 20, true));
    }
    /* This OAI does nothing at all, so it wins. */
    assert_int_equal(oai.gnb.counts[PART_RECEIVE_FFT][OUTCOME_DONE], RACE_SLOTS / 2);
}

static struct phyd_job data_job(unsigned rb_start, unsigned prbs)
{
    struct phyd_job job = slot_of_data(prbs, ANTENNAS);
    job.pusch.ack_len = 0;
    job.pusch.rb_start = (uint16_t)rb_start;
    job.pusch.rnti += rb_start;
    return job;
}

static const struct gnb_context *receive(struct phyd_job job, unsigned round, float snr_db)
{
    job.pusch.rv = (uint8_t)(2 * round % 4);
    stand_in_hear(job, snr_db, 0);
    struct gnb_pusch pusch = stand_in_pusch(job, 0, round);
    gnb_receive(&oai.gnb, &cell, &grid, &pusch, 1);
    assert_int_equal(slot_has_payload(&job, pusch.payload), oai.gnb.contexts[0].passed);
    return &oai.gnb.contexts[0];
}

static void a_slots_ues_get_their_own_results(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    /* The first spans the carrier's centre, where the bins wrap. */
    struct phyd_job jobs[] = {data_job(8, 9), data_job(0, 8), data_job(17, 4), data_job(21, 4)};
    struct gnb_pusch list[COUNT_OF(jobs)];
    const float snrs_db[] = {20, 26, SLOT_SILENT_DB, 20}, delays_us[] = {1, -0.5F, 0, 0};
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        stand_in_hear(jobs[i], snrs_db[i], delays_us[i]);
        list[i] = stand_in_pusch(jobs[i], 252 + i, 0);
    }
    list[3].job.kind = 0;
    gnb_receive(&oai.gnb, &cell, &grid, list, COUNT_OF(list));

    const struct gnb_context *contexts = &oai.gnb.contexts[252];
    for (unsigned i = 0; i < 2; i++) {
        struct oai_pusch measured = contexts[i].measured;
        assert_true(contexts[i].is_ours && contexts[i].passed && !measured.is_dtx);
        assert_true(slot_has_payload(&jobs[i], list[i].payload));
        assert_true(fabs(10 * log10((double)measured.power / measured.noise) - snrs_db[i]) < 1);
        assert_true(fabs(measured.delay_samples - 15.36 * delays_us[i]) < 1.5);
    }
    assert_true(contexts[2].is_ours && !contexts[2].passed && contexts[2].measured.is_dtx);
    assert_false(contexts[3].is_ours);
    assert_int_equal(oai.gnb.counts[PART_PUSCH][OUTCOME_DONE], 3);
    assert_int_equal(oai.gnb.counts[PART_PUSCH][OUTCOME_UNSUPPORTED], 1);
    assert_true(receive(data_job(2, 3), 0, SLOT_CLEAN_DB)->passed);
}

#define HALF_ENOUGH_DB 4.5F

static void rounds_combine_only_within_a_block(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    struct phyd_job job = data_job(0, PRBS), unsupported = job;
    assert_false(receive(job, 0, HALF_ENOUGH_DB)->passed);
    assert_true(receive(job, 1, HALF_ENOUGH_DB)->passed);

    /* The gNB gives a block up, and OAI has the first round of the next. */
    assert_false(receive(job, 0, HALF_ENOUGH_DB)->passed);
    unsupported.kind = 0;
    struct gnb_pusch pusch = stand_in_pusch(unsupported, 0, 0);
    gnb_receive(&oai.gnb, &cell, &grid, &pusch, 1);
    assert_false(receive(job, 1, HALF_ENOUGH_DB)->passed);
}

static void only_a_msg3_is_urgent(void **state)
{
    stand_in_start(stand_in_options());
    struct phyd_job job = slot_msg3(PRBS, ANTENNAS);
    json_int_t before = flushed_count(*state, "kinds/pusch");
    recording_take(phyd->captures);
    assert_false(receive(job, 0, SLOT_SILENT_DB)->passed);
    accesses_expect(&oai.gnb.accesses, &(struct access){.rnti = job.pusch.rnti}, 1);
    assert_false(receive(job, 0, SLOT_SILENT_DB)->passed);
    const struct capture *capture = recording_take_one(*state, phyd->captures);
    assert_int_equal(capture->rounds[0].job.job_class, PHYD_CLASS_URGENT);
    assert_int_equal(capture->rounds[0].job.rnti, job.pusch.rnti);
    assert_int_equal(capture->rounds[0].job.pusch.carrier_prbs, PRBS);
    assert_int_equal(rig_count(*state, "kinds/pusch"), before + 2);
}

static bool detect(int preamble, struct oai_preamble *found)
{
    return gnb_detect(&oai.gnb, stand_in_occasion(preamble), 1, 1, 19, 120, found);
}

/* At -10 dB, which is under OAI's own threshold. */
static void a_sum_of_repetitions_gives_its_preamble(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    static struct occasion occasions[MAX_OCCASIONS];
    struct oai_preamble found[MAX_OCCASIONS];
    for (int i = 0; i < MAX_OCCASIONS; i++)
        occasions[i] = *stand_in_occasion(i % 3 == 1 ? -1 : 9 * i);
    assert_true(gnb_detect(&oai.gnb, occasions, MAX_OCCASIONS, 1, 19, 120, found));
    for (int i = 0; i < MAX_OCCASIONS; i++) {
        assert_int_equal(found[i].energy > found[i].floor + 120, i % 3 != 1);
        if (i % 3 != 1) {
            assert_int_equal(found[i].index, 9 * i);
            assert_in_range(found[i].timing_advance, 3, 5);
        }
    }
    assert_false(gnb_detect(&oai.gnb, occasions, 0, 1, 19, 120, found));
    assert_int_equal(oai.gnb.counts[PART_PRACH][OUTCOME_UNSUPPORTED], 1);
}

static void assert_all_on_daemon(bool expected)
{
    struct oai_preamble found;
    assert_int_equal(transform(PART_RECEIVE_FFT, 0, true), expected);
    assert_int_equal(transform(PART_TRANSMIT_FFT, 0, true), expected);
    assert_int_equal(detect(5, &found), expected);
    const struct gnb_context *context = receive(data_job(0, PRBS), 0, SLOT_CLEAN_DB);
    assert_int_equal(context->passed, expected);
    assert_int_equal(context->is_ours, expected || !oai.offload.options.fallback);
}

static void oai_does_it_all_while_the_daemon_is_dead(void **state)
{
    (void)state;
    for (unsigned fallback = 0; fallback < 2; fallback++) {
        struct options options = stand_in_options();
        options.fallback = fallback;
        stand_in_start(options);
        assert_all_on_daemon(true);
        test_daemon_kill(phyd);
        assert_all_on_daemon(false);
        stand_in_regain_daemon();
        assert_all_on_daemon(true);
        for (unsigned part = 0; part < PARTS; part++)
            assert_int_equal(oai.gnb.counts[part][OUTCOME_AWAY], 1);
        stand_in_stop(state);
    }
}

static void a_late_result_never_reaches_the_gnb(void **state)
{
    (void)state;
    struct options options = stand_in_options();
    options.timeout_us = 20 * 1000;
    stand_in_start(options);
    fill(**oai.samples, sizeof oai.samples);
    freeze_process(phyd->pid);
    assert_false(transform(PART_RECEIVE_FFT, 0, true));
    memset(oai.grid, 0, sizeof oai.grid);
    assert_int_equal(kill(phyd->pid, SIGCONT), 0);
    assert_eventually(oai.returns);
    assert_true(value_of(stand_in_element(1, 13, 0)) == 0);
}

static int stop_both(void **state)
{
    return stand_in_stop(state) | rig_teardown(state);
}

#define GNB_TEST(test) cmocka_unit_test_teardown(test, stand_in_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GNB_TEST(the_receive_fft_is_a_bare_transform_of_oais_window),
        GNB_TEST(the_transmit_fft_takes_either_order_of_grid),
        GNB_TEST(auto_races_and_off_leaves_it_to_oai),
        GNB_TEST(a_slots_ues_get_their_own_results),
        GNB_TEST(rounds_combine_only_within_a_block),
        cmocka_unit_test_setup_teardown(only_a_msg3_is_urgent, rig_setup, stop_both),
        GNB_TEST(a_sum_of_repetitions_gives_its_preamble),
        cmocka_unit_test(oai_does_it_all_while_the_daemon_is_dead),
        GNB_TEST(a_late_result_never_reaches_the_gnb),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY "[fft]\nsizes = 512\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
