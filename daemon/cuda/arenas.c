#include "daemon/cuda/arenas.h"

#include <cuda.h>
#include <errno.h>
#include <sys/param.h>

#include "daemon/cuda/device.h"
#include "proto/clock.h"

#define PAUSE_NS (200 * NS_PER_US)

static void leave_context(void)
{
    CUcontext left;
    CUDA_DRIVER(cuCtxPopCurrent)(&left);
}

/* The header's cuCtxCreate changes its arguments with the toolkit; the driver keeps each form. */
bool cuda_arenas_open(struct cuda_arenas *arenas, int device)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice) =
        (__typeof__(create))cuda_driver_function("cuCtxCreate_v2");
    arenas->has_own_context = create && create(&arenas->context, 0, device) == CUDA_SUCCESS;
    if (arenas->has_own_context)
        leave_context();
    else
        CUDA_DRIVER(cuCtxGetCurrent)(&arenas->context);
    return arenas->has_own_context;
}

void cuda_arenas_close(struct cuda_arenas *arenas)
{
    if (arenas->has_own_context)
        CUDA_DRIVER(cuCtxDestroy)(arenas->context);
}

static void let_launches_by(const struct cuda_arenas *arenas)
{
    if (!arenas->has_own_context)
        clock_sleep_until(clock_now_ns() + PAUSE_NS);
}

static bool begin_change(struct cuda_arenas *arenas)
{
    if (CUDA_DRIVER(cuCtxPushCurrent)(arenas->context))
        return false;
    arenas->changes++;
    return true;
}

static void end_change(struct cuda_arenas *arenas)
{
    arenas->changes--;
    leave_context();
}

void cuda_arenas_detach(struct cuda_arenas *arenas, uint8_t *base, size_t bytes)
{
    if (!begin_change(arenas))
        return;
    for (size_t offset = 0; offset < bytes; offset += CUDA_ARENA_CHUNK_BYTES) {
        CUDA_DRIVER(cuMemHostUnregister)(base + offset);
        let_launches_by(arenas);
    }
    end_change(arenas);
}

int cuda_arenas_attach(struct cuda_arenas *arenas, uint8_t *base, size_t bytes)
{
    if (!begin_change(arenas))
        return -EIO;
    CUresult result = CUDA_SUCCESS;
    size_t offset = 0;
    for (; offset < bytes; offset += CUDA_ARENA_CHUNK_BYTES) {
        result = CUDA_DRIVER(cuMemHostRegister)(
            base + offset, MIN(bytes - offset, (size_t)CUDA_ARENA_CHUNK_BYTES),
            CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
        if (result)
            break;
        let_launches_by(arenas);
    }
    end_change(arenas);
    if (!result)
        return 0;
    cuda_arenas_detach(arenas, base, offset);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? -ENOMEM : -EIO;
}
