/* What arithmetic_deep.h promises, and the fast paths rely on, over every operand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/base_graph.h"

#define UNITS_A_NAT 11.5

static void box_plus_is_close_to_the_true_one_and_symmetric(void **state)
{
    (void)state;
    for (int a = -LDPC_DEEP_LIMIT; a <= LDPC_DEEP_LIMIT; a++) {
        for (int b = -LDPC_DEEP_LIMIT; b <= LDPC_DEEP_LIMIT; b++) {
            int sum = ldpc_box_plus(a, b);
            assert_int_equal(sum, ldpc_box_plus(b, a));
            assert_int_equal(-sum, ldpc_box_plus(-a, b));
            assert_true(abs(sum) <= abs(b));
            double exact = 2 * atanh(tanh(a / UNITS_A_NAT / 2) * tanh(b / UNITS_A_NAT / 2));
            assert_true(fabs(sum / UNITS_A_NAT - exact) < 0.25);
        }
    }
}

static void any_fold_of_the_identity_is_neutral(void **state)
{
    (void)state;
    int lowest = LDPC_DEEP_IDENTITY;
    for (unsigned edge = 0; edge <= LDPC_MAX_DEGREE; edge++)
        lowest = ldpc_box_plus(lowest, lowest);
    for (int identity = lowest; identity <= LDPC_DEEP_IDENTITY; identity++)
        for (int a = -LDPC_DEEP_LIMIT; a <= LDPC_DEEP_LIMIT; a++)
            assert_int_equal(ldpc_box_plus(a, identity), a);
}

static void information_rises_with_the_scale_and_follows_the_true_curve(void **state)
{
    (void)state;
    for (unsigned bin = 0; bin < LDPC_DEEP_BINS; bin++)
        for (unsigned step = 1; step < LDPC_DEEP_STEPS; step++)
            assert_true(ldpc_deep_information(bin, step) >= ldpc_deep_information(bin, step - 1));

    for (unsigned step = 0; step < LDPC_DEEP_STEPS; step++) {
        int prior = ldpc_prior(1, ldpc_deep_step(step, LDPC_DEEP_LIMIT));
        double wrong = 1 / (1 + exp(prior / UNITS_A_NAT));
        double bits = 1 + wrong * log2(wrong) + (1 - wrong) * log2(1 - wrong);
        assert_true(fabs(ldexp(ldpc_deep_information(0, step), -LDPC_DEEP_BIT_SHIFT) - bits) <
                    0.07);
    }
}

/* Of hard decisions, whose one magnitude says nothing. */
static int prior_of_equal_soft_bits(int magnitude, unsigned count, unsigned data_bits)
{
    uint32_t histogram[LDPC_DEEP_BINS] = {0};
    histogram[ldpc_level((unsigned)magnitude) >> LDPC_DEEP_BIN_SHIFT] = count;
    return ldpc_prior(magnitude, ldpc_deep_scale(histogram, count, data_bits));
}

static void the_callers_scale_hardly_matters(void **state)
{
    (void)state;
    /* The binary symmetric channels of these rates have LLRs of 1.6 and 4.2. */
    for (int magnitude = 1; magnitude <= INT16_MAX; magnitude += 1 + magnitude / 16) {
        assert_in_range(prior_of_equal_soft_bits(magnitude, NR_MAX_BUFFER_BITS, NR_MAX_BLOCK_BITS),
                        17, 27);
        assert_in_range(prior_of_equal_soft_bits(magnitude, 9504, NR_MAX_BLOCK_BITS), 39, 60);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(box_plus_is_close_to_the_true_one_and_symmetric),
        cmocka_unit_test(any_fold_of_the_identity_is_neutral),
        cmocka_unit_test(information_rises_with_the_scale_and_follows_the_true_curve),
        cmocka_unit_test(the_callers_scale_hardly_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
