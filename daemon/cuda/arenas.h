/* Registering clients' arenas with CUDA. A call blocks every launch in its context for hundreds of
 * microseconds, so these have a context of their own, which runs nothing. */
#ifndef DAEMON_CUDA_ARENAS_H
#define DAEMON_CUDA_ARENAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cuda_arenas {
    struct CUctx_st *context;
    bool has_own_context;
};

/* Each leaves the calling thread's context as it was. If the first returns false, the device allows
 * no second context, and the arenas share that one. */
bool cuda_arenas_open(struct cuda_arenas *arenas, int device);
void cuda_arenas_close(struct cuda_arenas *arenas);

/* As attach_arena() and detach_arena() of struct backend_ops. */
int cuda_arenas_attach(const struct cuda_arenas *arenas, uint8_t *base, size_t bytes);
void cuda_arenas_detach(const struct cuda_arenas *arenas, uint8_t *base, size_t bytes);

#endif
