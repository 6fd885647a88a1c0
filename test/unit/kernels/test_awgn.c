/* The channel against theory. Its seeds are fixed, so no test is left to chance. */
#include <math.h>
#include <stdlib.h>

#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

enum {
    BITS = 240000
};

static uint8_t bits[BITS / 8];
static int16_t llrs[BITS];

static void send(struct awgn air)
{
    uint64_t random = 7;
    awgn_random_bytes(&random, bits, sizeof bits);
    awgn_send_i16(&air, bits, BITS, llrs);
}

static unsigned sent_bit(unsigned at)
{
    return bits[at / 8] >> (7 - at % 8) & 1;
}

static double bit_error_rate(void)
{
    double errors = 0;
    for (unsigned i = 0; i < BITS; i++)
        errors += llrs[i] == 0 ? 0.5 : (llrs[i] < 0) != sent_bit(i);
    return errors / BITS;
}

static void assert_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g%% of %g", value, 100 * share, expected);
}

static void bit_errors_follow_theory(void **state)
{
    (void)state;
    double esn0 = pow(10, 0.4);
    send((struct awgn){.esn0_db = 4, .scale = 500, .qm = 1});
    assert_near(bit_error_rate(), erfc(sqrt(esn0)) / 2, 0.05);
    send((struct awgn){.esn0_db = 4, .scale = 500, .qm = 2});
    assert_near(bit_error_rate(), erfc(sqrt(esn0 / 2)) / 2, 0.03);
    send((struct awgn){.esn0_db = 4, .scale = 500, .qm = 2, .fade_symbols = 3});
    assert_near(bit_error_rate(), (1 - sqrt(esn0 / (2 + esn0))) / 2, 0.03);
    send((struct awgn){.esn0_db = 4, .scale = 500, .qm = 2, .silent = true});
    assert_near(bit_error_rate(), 0.5, 0.01);
}

/* TS 38.211 5.1, on one axis. The first bit is the label's lowest. */
static int amplitude(unsigned label, unsigned axis_bits)
{
    int value = 1;
    for (unsigned bit = axis_bits - 1; bit > 0; bit--)
        value = (1 << (axis_bits - bit)) - (label >> bit & 1 ? -value : value);
    return label & 1 ? -value : value;
}

static double max_log(double received, unsigned bit, unsigned axis_bits)
{
    double nearest[2] = {INFINITY, INFINITY};
    for (unsigned label = 0; label < 1U << axis_bits; label++)
        nearest[label >> bit & 1] =
            fmin(nearest[label >> bit & 1], pow(received - amplitude(label, axis_bits), 2));
    return nearest[1] - nearest[0];
}

/* The first bit's LLR rises with the received value, and so gives it away. */
static double received_of(double first_llr, unsigned axis_bits)
{
    double low = -100, high = 100;
    while (high - low > 1e-6)
        *(max_log((low + high) / 2, 0, axis_bits) < first_llr ? &low : &high) = (low + high) / 2;
    return low;
}

static void llrs_are_max_log(void **state)
{
    (void)state;
    for (unsigned qm = 4; qm <= 10; qm += 2) {
        /* N0 is 1 on the grid of odd amplitudes, and a squared distance of 1 is 16 units. */
        send(
            (struct awgn){.esn0_db = 10 * log10(2 * ((1 << qm) - 1) / 3.0), .scale = 16, .qm = qm});
        double noise_energy = 0;
        for (unsigned first = 0; first < 1000 * qm; first += qm) {
            double received = received_of(llrs[first] / 16.0, qm / 2);
            unsigned label = 0;
            for (unsigned bit = 0; bit < qm / 2; bit++) {
                assert_true(fabs(llrs[first + 2 * bit] - 16 * max_log(received, bit, qm / 2)) < 5);
                label |= sent_bit(first + 2 * bit) << bit;
            }
            noise_energy += pow(received - amplitude(label, qm / 2), 2);
        }
        assert_near(noise_energy / 1000, 0.5, 0.15);
    }
}

static void a_fade_lasts_its_symbols(void **state)
{
    (void)state;
    /* With next to no noise, a magnitude is 1000 times the power gain. */
    send((struct awgn){.esn0_db = 100, .scale = 0.5e-7, .qm = 2, .fade_symbols = 5});
    unsigned changes = 0;
    for (unsigned i = 1; i < BITS; i++) {
        bool changed = abs(abs(llrs[i]) - abs(llrs[i - 1])) > 1;
        assert_true(!changed || i % 10 == 0);
        changes += changed;
    }
    assert_near(changes, BITS / 10.0, 0.01);
}

static void the_mean_magnitude_is_as_set(void **state)
{
    (void)state;
    static const struct awgn airs[] = {{.esn0_db = -6, .qm = 2},
                                       {.esn0_db = 25, .qm = 8},
                                       {.esn0_db = 10, .qm = 4, .fade_symbols = 2},
                                       {.qm = 6, .silent = true}};
    for (size_t i = 0; i < COUNT_OF(airs); i++) {
        struct awgn air = airs[i];
        awgn_set_magnitude(&air, 300);
        send(air);
        double sum = 0;
        for (unsigned at = 0; at < BITS; at++)
            sum += abs(llrs[at]);
        assert_near(sum / BITS, 300, 0.03);
    }
}

static void large_llrs_saturate(void **state)
{
    (void)state;
    struct awgn air = {.esn0_db = 100, .scale = 1e6, .qm = 2};
    int8_t narrow[2];
    awgn_send_i8(&air, (const uint8_t[]){0x80}, 2, narrow);
    awgn_send_i16(&air, (const uint8_t[]){0x80}, 2, llrs);
    assert_true(narrow[0] == -INT8_MAX && narrow[1] == INT8_MAX);
    assert_true(llrs[0] == -INT16_MAX && llrs[1] == INT16_MAX);
}

static void wrong_llrs_are_counted_exactly_and_change_no_other(void **state)
{
    (void)state;
    static const uint8_t sent[] = {0x5a, 0xc3, 0x0f, 0x99, 0x12, 0xfe};
    int16_t plain[8 * sizeof sent], spoiled[8 * sizeof sent];
    for (unsigned wrong = 0; wrong <= COUNT_OF(plain); wrong++) {
        struct awgn air = {.random = wrong, .esn0_db = 10, .scale = 8, .qm = 4};
        struct awgn same = air;
        awgn_send_i16(&same, sent, COUNT_OF(plain), plain);
        air.wrong_llrs = wrong;
        awgn_send_i16(&air, sent, COUNT_OF(plain), spoiled);
        unsigned changed = 0;
        for (unsigned at = 0; at < COUNT_OF(plain); at++) {
            if (spoiled[at] != plain[at]) {
                assert_int_equal(spoiled[at],
                                 sent[at / 8] & 0x80 >> at % 8 ? INT16_MAX : -INT16_MAX);
                changed++;
            }
        }
        assert_int_equal(changed, wrong);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bit_errors_follow_theory),
        cmocka_unit_test(llrs_are_max_log),
        cmocka_unit_test(a_fade_lasts_its_symbols),
        cmocka_unit_test(the_mean_magnitude_is_as_set),
        cmocka_unit_test(large_llrs_saturate),
        cmocka_unit_test(wrong_llrs_are_counted_exactly_and_change_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
