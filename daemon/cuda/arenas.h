/* Registering clients' arenas with CUDA. A call blocks every launch in its context for hundreds of
 * microseconds, so these have a context of their own, which runs nothing. */
#ifndef DAEMON_CUDA_ARENAS_H
#define DAEMON_CUDA_ARENAS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cuda_arenas {
    struct CUctx_st *context;
    bool has_own_context;
    atomic_uint changes; /* attaches and detaches under way */
};

/* Each leaves the calling thread's context as it was. If the first returns false, the device allows
 * no second context, and the arenas share that one. */
bool cuda_arenas_open(struct cuda_arenas *arenas, int device);
void cuda_arenas_close(struct cuda_arenas *arenas);

/* As attach_arena() and detach_arena() of struct backend_ops. */
int cuda_arenas_attach(struct cuda_arenas *arenas, uint8_t *base, size_t bytes);
void cuda_arenas_detach(struct cuda_arenas *arenas, uint8_t *base, size_t bytes);

/* The copy engine's calls look their addresses up, under a lock that registering takes in any
 * context. While this is true they can sleep on it. It is only a hint. */
static inline bool cuda_arenas_are_changing(const struct cuda_arenas *arenas)
{
    return atomic_load_explicit(&arenas->changes, memory_order_relaxed) > 0;
}

#endif
