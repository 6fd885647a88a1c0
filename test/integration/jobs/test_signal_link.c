/* A whole link through the daemon: encode, 16QAM on two layers, precode, modulate, multipath and
 * noise, demodulate, combine, equalise and decode. The test is the mapper, the air and the
 * equaliser. */
#include <math.h>

#include "kernels/awgn/awgn.h"
#include "test/support/reference.h"
#include "test/support/rig.h"
#include "test/support/signal_model.h"

enum {
    LAYERS = 2,
    ANTENNAS = 8,
    PRBS = 106,
    SUBCARRIERS = 12 * PRBS,
    GROUP_SUBCARRIERS = 48,
    GROUPS = (SUBCARRIERS + GROUP_SUBCARRIERS - 1) / GROUP_SUBCARRIERS,
    SYMBOLS = 14, /* symbol p is the pilot of layer p, and the rest are data */
    DATA_ELEMENTS = (SYMBOLS - LAYERS) * SUBCARRIERS,
    QM = 4,
    UNIT = 1000,      /* half the distance between two points */
    PILOT = 8 * UNIT, /* strong, so that the noise is mostly the data's */
    /* The prefix has 108 samples. */
    WINDOW_ADVANCE = 20,
    LONGEST_DELAY = 108 - WINDOW_ADVANCE,
    NOISE = 700,
    WEIGHTS_ID = 1,
};

static const struct phyd_ofdm carrier = {.ports = LAYERS,
                                         .antennas = ANTENNAS,
                                         .subcarriers = SUBCARRIERS,
                                         .symbols = SYMBOLS,
                                         .weights_id = WEIGHTS_ID,
                                         .carrier_hz = 3619200000,
                                         .points = 1536,
                                         .numerology = 1,
                                         .slot = 5};

struct outcome {
    enum phyd_status status;
    bool is_intact;
    unsigned wrong_llrs;
};

static size_t element(size_t layer, size_t symbol, size_t subcarrier)
{
    return (layer * SYMBOLS + symbol) * SUBCARRIERS + subcarrier;
}

static int sign_of_bit(const uint8_t *bits, size_t index)
{
    return bit_at(bits, index) ? -1 : 1;
}

/* Two orthogonal beams, which differ from group to group. */
static void upload_beams(struct rig *rig)
{
    struct phyd_job job =
        rig_upload(rig, (struct phyd_weights){.id = WEIGHTS_ID,
                                              .ports = LAYERS,
                                              .antennas = ANTENNAS,
                                              .groups = GROUPS,
                                              .group_subcarriers = GROUP_SUBCARRIERS});
    size_t index = 0;
    for (int antenna = 0; antenna < ANTENNAS; antenna++)
        for (int layer = 0; layer < LAYERS; layer++)
            for (int group = 0; group < GROUPS; group++)
                model_store(rig_at(rig, job.input), PHYD_CS16, index++,
                            32768 / sqrt(ANTENNAS) *
                                cexp(2 * M_PI * I * antenna * (3 * layer + group) / ANTENNAS));
    rig_expect_ok(rig, &job);
}

/* TS 38.211 5.1.4 and 7.3.1.3. */
static struct phyd_job map_and_modulate(struct rig *rig, const uint8_t *bits)
{
    struct phyd_job job =
        rig_signal(rig, (struct phyd_job){.kind = PHYD_OFDM_MODULATE, .ofdm = carrier});
    void *grid = memset(rig_at(rig, job.input), 0, job.input.bytes);
    for (size_t layer = 0; layer < LAYERS; layer++) {
        for (size_t k = 0; k < SUBCARRIERS; k++)
            model_store(grid, PHYD_CS16, element(layer, layer, k),
                        PILOT * sign_of_bit(bits, k)); /* any sequence that both sides know */
        for (size_t n = 0; n < DATA_ELEMENTS; n++) {
            size_t bit = (n * LAYERS + layer) * QM;
            int i = sign_of_bit(bits, bit) * (2 - sign_of_bit(bits, bit + 2));
            int q = sign_of_bit(bits, bit + 1) * (2 - sign_of_bit(bits, bit + 3));
            model_store(grid, PHYD_CS16, element(layer, LAYERS, n), UNIT * (i + I * q));
        }
    }
    rig_expect_ok(rig, &job);
    return job;
}

static double uniform(struct rig *rig)
{
    return (double)((awgn_random(&rig->random) >> 11) + 1) * 0x1p-53;
}

static double complex any_phase(struct rig *rig)
{
    return turn(uniform(rig));
}

/* Each antenna hears its counterpart, an echo of that, and a later echo of the next one. */
static void propagate(struct rig *rig, const void *sent, void *received, size_t samples,
                      unsigned longest_delay)
{
    double complex direct = 0.8 * any_phase(rig);
    for (size_t antenna = 0; antenna < ANTENNAS; antenna++) {
        const struct {
            size_t from, delay;
            double complex gain;
        } paths[] = {{antenna, 2, direct},
                     {antenna, longest_delay / 2, 0.3 * I},
                     {(antenna + 1) % ANTENNAS, longest_delay, 0.4 * any_phase(rig)}};
        for (size_t n = 0; n < samples; n++) {
            double complex sum = NOISE * sqrt(-log(uniform(rig)));
            sum *= any_phase(rig);
            for (size_t p = 0; p < COUNT_OF(paths); p++)
                if (n >= paths[p].delay)
                    sum += paths[p].gain * model_load(sent, PHYD_CS16,
                                                      paths[p].from * samples + n - paths[p].delay);
            model_store(received, PHYD_CS16, antenna * samples + n, sum);
        }
    }
}

/* Zero forcing on one subcarrier, by its pilots, and max-log LLRs. */
static void equalise(const void *grid, size_t k, double pilot, int16_t *llrs)
{
    double complex h[LAYERS][LAYERS];
    for (size_t port = 0; port < LAYERS; port++)
        for (size_t layer = 0; layer < LAYERS; layer++)
            h[port][layer] = model_load(grid, PHYD_CF32, element(port, layer, k)) / pilot;
    double complex determinant = h[0][0] * h[1][1] - h[0][1] * h[1][0];

    for (size_t n = k; n < DATA_ELEMENTS; n += SUBCARRIERS) {
        for (size_t layer = 0; layer < LAYERS; layer++) {
            size_t other = 1 - layer;
            double complex point =
                (h[other][other] * model_load(grid, PHYD_CF32, element(layer, LAYERS, n)) -
                 h[layer][other] * model_load(grid, PHYD_CF32, element(other, LAYERS, n))) /
                determinant / UNIT;
            const double metrics[QM] = {creal(point), cimag(point), 2 - fabs(creal(point)),
                                        2 - fabs(cimag(point))};
            for (size_t bit = 0; bit < QM; bit++)
                llrs[(n * LAYERS + layer) * QM + bit] =
                    (int16_t)(100 * cabs(determinant) * metrics[bit]);
        }
    }
}

static struct outcome run_link(struct rig *rig, unsigned longest_delay, uint64_t receiver_hz)
{
    const struct phyd_nr_grant grant = {.prbs = PRBS,
                                        .symbols = SYMBOLS - LAYERS,
                                        .qm = QM,
                                        .rate_x2048 = 2 * 658,
                                        .layers = LAYERS};
    struct phyd_ldpc coding = {.flags = PHYD_LDPC_SCRAMBLED,
                               .scrambling_seed = phyd_nr_scrambling_seed(0x4601, 7),
                               .llr_format = PHYD_LLR_I16};
    assert_int_equal(phyd_nr_grant_coding(&grant, &coding), 0);
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job encode = rig_encode(rig, coding, payload);
    rig_expect_ok(rig, &encode);
    const uint8_t *bits = rig_at(rig, encode.output);
    upload_beams(rig);
    struct phyd_job modulate = map_and_modulate(rig, bits);

    struct phyd_job demodulate = {.kind = PHYD_OFDM_DEMODULATE, .ofdm = carrier};
    demodulate.ofdm.flags = PHYD_WEIGHTS_CONJUGATE;
    demodulate.ofdm.output_format = PHYD_CF32;
    demodulate.ofdm.window_advance = WINDOW_ADVANCE;
    demodulate.ofdm.carrier_hz = receiver_hz;
    demodulate = rig_signal(rig, demodulate);
    propagate(rig, rig_at(rig, modulate.output), rig_at(rig, demodulate.input),
              model_output(&modulate).samples / ANTENNAS, longest_delay);
    rig_expect_ok(rig, &demodulate);

    struct phyd_job decode = rig_decode(rig, coding);
    int16_t *llrs = rig_at(rig, decode.input);
    for (size_t k = 0; k < SUBCARRIERS; k++)
        equalise(rig_at(rig, demodulate.output), k, PILOT * sign_of_bit(bits, k), llrs);
    struct outcome outcome = {.status = rig_run(rig, &decode).status};
    outcome.is_intact = memcmp(rig_at(rig, decode.output), payload, decode.output.bytes) == 0;
    for (size_t i = 0; i < coding.coded_bits; i++)
        outcome.wrong_llrs += llrs[i] * sign_of_bit(bits, i) < 0;
    return outcome;
}

static void the_payload_comes_back(void **state)
{
    struct outcome outcome = run_link(*state, LONGEST_DELAY, carrier.carrier_hz);
    print_message("the decoder had %u wrong bits to correct\n", outcome.wrong_llrs);
    assert_int_equal(outcome.status, PHYD_OK);
    assert_true(outcome.is_intact);
    assert_true(outcome.wrong_llrs > 1000);
}

/* These two show that the link is no easier than a real one. */

static void echoes_far_beyond_the_prefix_break_it(void **state)
{
    assert_int_equal(run_link(*state, 1400, carrier.carrier_hz).status, PHYD_CRC_FAILED);
}

static void a_receiver_without_phase_compensation_breaks_it(void **state)
{
    assert_int_equal(run_link(*state, LONGEST_DELAY, 0).status, PHYD_CRC_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_payload_comes_back),
        RIG_TEST(echoes_far_beyond_the_prefix_break_it),
        RIG_TEST(a_receiver_without_phase_compensation_breaks_it),
    };
    phyd = test_daemon_start("[fft]\nsizes = 1536\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
