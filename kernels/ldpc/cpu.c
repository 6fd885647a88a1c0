#include "kernels/ldpc/cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/ldpc/cpu/chain.h"
#include "kernels/ldpc/model.h"

struct ldpc_cpu {
    const struct ldpc_chain *chain;
    size_t mapped_bytes; /* 0 if it is from the heap */
    bool has_tables;
    _Alignas(LDPC_CHAIN_ALIGNMENT) unsigned char memory[];
};

static struct ldpc_result model_encode(void *memory, const struct ldpc_encode_task *task)
{
    return ldpc_model_encode(memory, task);
}

static struct ldpc_result model_decode(void *memory, const struct ldpc_decode_task *task,
                                       uint16_t *unsatisfied)
{
    return ldpc_model_trace(memory, task, unsatisfied);
}

static void model_combine(void *memory, const struct ldpc_decode_task *task)
{
    struct ldpc_decode_task idle = *task;
    idle.max_iterations = 0;
    idle.output_bits = 0;
    ldpc_model_decode(memory, &idle);
}

static const struct ldpc_chain model_chain = {.name = "model",
                                              .memory_bytes = sizeof(struct ldpc_model),
                                              .encode = model_encode,
                                              .decode = model_decode,
                                              .combine = model_combine};

static const struct ldpc_chain *avx2_chain(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("pclmul"))
        return &ldpc_avx2_chain;
#endif
    return NULL;
}

static const struct ldpc_chain *chain_of(enum ldpc_cpu_path path)
{
    switch (path) {
    case LDPC_CPU_FASTEST:
        return avx2_chain() ? avx2_chain() : &ldpc_portable_chain;
    case LDPC_CPU_MODEL:
        return &model_chain;
    case LDPC_CPU_PORTABLE:
        return &ldpc_portable_chain;
    case LDPC_CPU_AVX2:
        return avx2_chain();
    }
    return NULL;
}

static void *memory_of(struct ldpc_cpu *cpu)
{
    if (!cpu->has_tables && cpu->chain->init)
        cpu->chain->init(cpu->memory);
    cpu->has_tables = true;
    return cpu->memory;
}

static struct ldpc_cpu *create(enum ldpc_cpu_path path, bool is_spare)
{
    const struct ldpc_chain *chain = chain_of(path);
    if (!chain) {
        errno = ENOTSUP;
        return NULL;
    }

    size_t lines = divide_up(sizeof(struct ldpc_cpu) + chain->memory_bytes, LDPC_CHAIN_ALIGNMENT);
    size_t bytes = lines * LDPC_CHAIN_ALIGNMENT;
    struct ldpc_cpu *cpu =
        is_spare ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                 : aligned_alloc(LDPC_CHAIN_ALIGNMENT, bytes);
    if (!cpu || cpu == MAP_FAILED)
        return NULL;
    if (is_spare)
        madvise(cpu, bytes, MADV_NOHUGEPAGE);
    *cpu = (struct ldpc_cpu){.chain = chain, .mapped_bytes = is_spare ? bytes : 0};
    return cpu;
}

struct ldpc_cpu *ldpc_cpu_create(enum ldpc_cpu_path path)
{
    struct ldpc_cpu *cpu = create(path, false);
    if (cpu) {
        /* This also faults every page in, so that no task has to. */
        memset(cpu->memory, 0, cpu->chain->memory_bytes);
        memory_of(cpu);
    }
    return cpu;
}

struct ldpc_cpu *ldpc_cpu_create_spare(enum ldpc_cpu_path path)
{
    return create(path, true);
}

void ldpc_cpu_destroy(struct ldpc_cpu *cpu)
{
    if (cpu && cpu->mapped_bytes)
        munmap(cpu, cpu->mapped_bytes);
    else
        free(cpu);
}

const char *ldpc_cpu_name(const struct ldpc_cpu *cpu)
{
    return cpu->chain->name;
}

struct ldpc_result ldpc_cpu_encode(struct ldpc_cpu *cpu, const struct ldpc_encode_task *task)
{
    return cpu->chain->encode(memory_of(cpu), task);
}

struct ldpc_result ldpc_cpu_decode(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task)
{
    return cpu->chain->decode(memory_of(cpu), task, NULL);
}

struct ldpc_result ldpc_cpu_trace(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task,
                                  uint16_t *unsatisfied)
{
    return cpu->chain->decode(memory_of(cpu), task, unsatisfied);
}

void ldpc_cpu_combine(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task)
{
    cpu->chain->combine(memory_of(cpu), task);
}
