#include "kernels/ldpc/cpu.h"

#include <errno.h>
#include <stdlib.h>

#include "kernels/ldpc/model.h"

struct ldpc_cpu {
    struct ldpc_model model;
};

struct ldpc_cpu *ldpc_cpu_create(enum ldpc_cpu_path path)
{
    if (path != LDPC_CPU_FASTEST && path != LDPC_CPU_MODEL) {
        errno = ENOTSUP;
        return NULL;
    }
    return malloc(sizeof(struct ldpc_cpu));
}

void ldpc_cpu_destroy(struct ldpc_cpu *cpu)
{
    free(cpu);
}

const char *ldpc_cpu_name(const struct ldpc_cpu *cpu)
{
    (void)cpu;
    return "model";
}

struct ldpc_result ldpc_cpu_encode(struct ldpc_cpu *cpu, const struct ldpc_encode_task *task)
{
    return ldpc_model_encode(&cpu->model, task);
}

struct ldpc_result ldpc_cpu_decode(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task)
{
    return ldpc_model_decode(&cpu->model, task);
}
