/* The instruction sets that the CPU kernels are built for. kernels/meson.build compiles a family's
 * inner loops once for each, with ISA_NAME and VECTOR_BYTES set. */
#ifndef KERNELS_CPU_ISA_H
#define KERNELS_CPU_ISA_H

/* A processor that has one has all before it. */
enum isa {
    ISA_FASTEST, /* that this processor has */
    ISA_MODEL,   /* a family's scalar definition, which is slow; portable if it has none */
    ISA_PORTABLE,
    ISA_AVX2,   /* with BMI2, PCLMUL and, where a family allows it, FMA */
    ISA_AVX512, /* F, BW, DQ and VL */
    ISAS,
};

/* The one that was asked for, with ISA_FASTEST resolved; or ISAS if this processor lacks it. */
enum isa isa_choose(enum isa wanted);

/* "model", "portable", "avx2" or "avx512". */
const char *isa_name(enum isa isa);

/* A file that is built once has the portable build's vectors and symbols. */
#ifndef ISA_NAME
#define ISA_NAME portable
#define VECTOR_BYTES 16
#endif

#define ISA_JOIN(name, isa) name##_##isa
#define ISA_EXPAND(name, isa) ISA_JOIN(name, isa)
/* In a file that is built for each: this build's `name`. */
#define ISA_SYMBOL(name) ISA_EXPAND(name, ISA_NAME)

/* All builds of `name`: to declare them, and to fill an array by enum isa. */
#ifdef __x86_64__
#define ISA_SYMBOLS(name) name##_portable, name##_avx2, name##_avx512
#define ISA_TABLE_TO(name, widest)                                                                 \
    [ISA_PORTABLE] = &name##_portable, [ISA_AVX2] = &name##_avx2, [ISA_AVX512] = &name##_##widest
#else
#define ISA_SYMBOLS(name) name##_portable
#define ISA_TABLE_TO(name, widest) [ISA_PORTABLE] = &name##_portable
#endif
#define ISA_TABLE(name) ISA_TABLE_TO(name, avx512)

/* For a function whose constant arguments must reach its loops. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#endif
