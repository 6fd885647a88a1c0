#include "kernels/cpu/isa.h"

static enum isa fastest(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("pclmul"))
        return ISA_AVX2;
#endif
    return ISA_PORTABLE;
}

enum isa isa_choose(enum isa wanted)
{
    return wanted == ISA_FASTEST ? fastest() : wanted <= fastest() ? wanted : ISAS;
}

const char *isa_name(enum isa isa)
{
    static const char *const names[ISAS] = {"auto", "model", "portable", "avx2"};
    return names[isa];
}
