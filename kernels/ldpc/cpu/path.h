/* A whole way to run tasks: all stages of the shared channel, in one instruction set. */
#ifndef KERNELS_LDPC_CPU_PATH_H
#define KERNELS_LDPC_CPU_PATH_H

#include <stddef.h>

#include "kernels/cpu/isa.h"
#include "kernels/ldpc/task.h"

enum {
    LDPC_PATH_ALIGNMENT = 64
};

struct ldpc_path {
    size_t memory_bytes;
    void (*init)(void *memory); /* aligned and zeroed; NULL if that is enough */
    struct ldpc_result (*encode)(void *memory, const struct ldpc_encode_task *task);
    struct ldpc_result (*decode)(void *memory, const struct ldpc_decode_task *task,
                                 uint16_t *unsatisfied);
    void (*combine)(void *memory, const struct ldpc_decode_task *task);
    void (*posteriors)(const void *memory, unsigned count, int16_t *posteriors);
};

extern const struct ldpc_path ISA_SYMBOLS(ldpc_path);

#endif
