#include "kernels/cpu/isa.h"

#include <stdbool.h>

static enum isa fastest(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("fma") && __builtin_cpu_supports("pclmul")) {
        bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return has_avx512 ? ISA_AVX512 : ISA_AVX2;
    }
#endif
    return ISA_PORTABLE;
}

enum isa isa_choose(enum isa wanted)
{
    return wanted == ISA_FASTEST ? fastest() : wanted <= fastest() ? wanted : ISAS;
}

const char *isa_name(enum isa isa)
{
    static const char *const names[ISAS] = {"auto", "model", "portable", "avx2", "avx512"};
    return names[isa];
}
