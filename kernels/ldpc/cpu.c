#include "kernels/ldpc/cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/ldpc/cpu/path.h"
#include "kernels/ldpc/model.h"

struct ldpc_cpu {
    const struct ldpc_path *path;
    enum isa isa;
    size_t mapped_bytes; /* 0 if it is from the heap */
    bool has_tables;
    _Alignas(LDPC_PATH_ALIGNMENT) unsigned char memory[];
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

static void model_posteriors(const void *memory, unsigned count, int16_t *posteriors)
{
    memcpy(posteriors, ((const struct ldpc_model *)memory)->posteriors, count * sizeof *posteriors);
}

static const struct ldpc_path model_path = {.memory_bytes = sizeof(struct ldpc_model),
                                            .encode = model_encode,
                                            .decode = model_decode,
                                            .combine = model_combine,
                                            .posteriors = model_posteriors};

static void *memory_of(struct ldpc_cpu *cpu)
{
    if (!cpu->has_tables && cpu->path->init)
        cpu->path->init(cpu->memory);
    cpu->has_tables = true;
    return cpu->memory;
}

static struct ldpc_cpu *create(enum isa isa, bool is_spare)
{
    static const struct ldpc_path *const paths[] = {[ISA_MODEL] = &model_path,
                                                    ISA_TABLE(ldpc_path)};
    isa = isa_choose(isa);
    if (isa == ISAS) {
        errno = ENOTSUP;
        return NULL;
    }

    const struct ldpc_path *path = paths[isa];
    size_t lines = divide_up(sizeof(struct ldpc_cpu) + path->memory_bytes, LDPC_PATH_ALIGNMENT);
    size_t bytes = lines * LDPC_PATH_ALIGNMENT;
    struct ldpc_cpu *cpu =
        is_spare ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                 : aligned_alloc(LDPC_PATH_ALIGNMENT, bytes);
    if (!cpu || cpu == MAP_FAILED)
        return NULL;
    if (is_spare)
        madvise(cpu, bytes, MADV_NOHUGEPAGE);
    *cpu = (struct ldpc_cpu){.path = path, .isa = isa, .mapped_bytes = is_spare ? bytes : 0};
    return cpu;
}

struct ldpc_cpu *ldpc_cpu_create(enum isa isa)
{
    struct ldpc_cpu *cpu = create(isa, false);
    if (cpu) {
        /* This also faults every page in, so that no task has to. */
        memset(cpu->memory, 0, cpu->path->memory_bytes);
        memory_of(cpu);
    }
    return cpu;
}

struct ldpc_cpu *ldpc_cpu_create_spare(enum isa isa)
{
    return create(isa, true);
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
    return isa_name(cpu->isa);
}

struct ldpc_result ldpc_cpu_encode(struct ldpc_cpu *cpu, const struct ldpc_encode_task *task)
{
    return cpu->path->encode(memory_of(cpu), task);
}

struct ldpc_result ldpc_cpu_decode(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task)
{
    return cpu->path->decode(memory_of(cpu), task, NULL);
}

struct ldpc_result ldpc_cpu_trace(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task,
                                  uint16_t *unsatisfied)
{
    return cpu->path->decode(memory_of(cpu), task, unsatisfied);
}

void ldpc_cpu_combine(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task)
{
    cpu->path->combine(memory_of(cpu), task);
}

void ldpc_cpu_posteriors(struct ldpc_cpu *cpu, const struct nr_code *code, int16_t *posteriors)
{
    cpu->path->posteriors(cpu->memory, ldpc_core_bits(code), posteriors);
}
