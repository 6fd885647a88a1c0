/* How much input one batch takes. That is decided without a call to CUDA. */
#include "daemon/cuda/batch.h"
#include "test/support/check.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
};

static bool admits(uint64_t held_bytes, uint64_t input_bytes)
{
    return cuda_batch_admits(&(struct cuda_batch){.input_bytes = held_bytes}, input_bytes);
}

/* Else no batch would ever take it. */
static void an_empty_batch_takes_a_job_of_any_size(void **state)
{
    (void)state;
    assert_true(admits(0, 100 * MIB));
}

static void one_that_has_enough_takes_not_even_the_smallest(void **state)
{
    (void)state;
    assert_true(admits(1792 * KIB - 1, 1));
    assert_false(admits(1792 * KIB, 1));
}

static void a_further_job_may_fill_it_to_3_mib(void **state)
{
    (void)state;
    assert_true(admits(MIB, 2 * MIB));
    assert_false(admits(MIB, 2 * MIB + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_batch_takes_a_job_of_any_size),
        cmocka_unit_test(one_that_has_enough_takes_not_even_the_smallest),
        cmocka_unit_test(a_further_job_may_fill_it_to_3_mib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
