/* Runs the same cmocka tests on one path of kernels/ldpc/cpu.h after another. */
#ifndef TEST_UNIT_KERNELS_CPU_PATHS_H
#define TEST_UNIT_KERNELS_CPU_PATHS_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/ldpc/cpu.h"

struct path_under_test {
    enum isa isa;
    struct ldpc_cpu *cpu;
};

static inline int open_path(void **state)
{
    struct path_under_test *tested = *state;
    tested->cpu = ldpc_cpu_create(tested->isa);
    return tested->cpu || errno == ENOTSUP ? 0 : -1;
}

static inline int close_path(void **state)
{
    ldpc_cpu_destroy(((struct path_under_test *)*state)->cpu);
    return 0;
}

/* Skips the test if this processor lacks its path. */
static inline struct ldpc_cpu *cpu_under_test(void **state)
{
    struct ldpc_cpu *cpu = ((struct path_under_test *)*state)->cpu;
    if (!cpu)
        skip();
    return cpu;
}

// clang-format off
#define TEST_ON_PATH(test, name) \
    {#test " on " #name, test, open_path, close_path, \
     &(struct path_under_test){.isa = ISA_##name}}
// clang-format on
#define TEST_ON_FAST_PATHS(test)                                                                   \
    TEST_ON_PATH(test, PORTABLE), TEST_ON_PATH(test, AVX2), TEST_ON_PATH(test, AVX512)
#define TEST_ON_ALL_PATHS(test) TEST_ON_PATH(test, MODEL), TEST_ON_FAST_PATHS(test)

#endif
