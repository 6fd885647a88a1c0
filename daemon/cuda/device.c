#include "daemon/cuda/device.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cuda_find_device(int device, struct cudaDeviceProp *properties,
                      char error[BACKEND_ERROR_BYTES])
{
    int driver = 0;
    if (cudaDriverGetVersion(&driver) || driver == 0) {
        snprintf(error, BACKEND_ERROR_BYTES, "no NVIDIA driver is installed");
        return false;
    }
    cudaError_t status = cudaSetDevice(device);
    if (!status)
        status = cudaGetDeviceProperties(properties, device);
    if (status) {
        snprintf(error, BACKEND_ERROR_BYTES, "CUDA device %d can't be used: %s", device,
                 cudaGetErrorString(status));
        return false;
    }
    /* Tasks hold the daemon's own pointers, and cross the chunks of an arena. */
    if (!properties->canUseHostPointerForRegisteredMem) {
        snprintf(error, BACKEND_ERROR_BYTES,
                 "CUDA device %d can't address registered host memory in place", device);
        return false;
    }
    return true;
}

static void *loaded_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

void *cuda_driver_function(const char *symbol)
{
    void *library = loaded_driver();
    if (!library)
        return NULL;
    void *function = dlsym(library, symbol);
    dlclose(library);
    return function;
}

/* The runtime tells only which CUDA the driver supports. The driver's own version ends the name of
 * its library's file. */
void cuda_describe_driver(struct backend *backend)
{
    static const char stem[] = "libcuda.so.";
    void *library = loaded_driver();
    struct link_map *map = NULL;
    char *path = library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0
                     ? realpath(map->l_name, NULL)
                     : NULL;
    const char *name = path ? strstr(path, stem) : NULL;
    const char *version = name ? name + strlen(stem) : "";
    int cuda = 0;
    cudaDriverGetVersion(&cuda);
    snprintf(backend->driver, sizeof backend->driver, "%.32s, CUDA %d.%d",
             strchr(version, '.') ? version : "unknown", cuda / 1000, cuda % 1000 / 10);
    free(path);
    if (library)
        dlclose(library);
}

/* A copy may not cross from one registered chunk into the next. */
cudaError_t cuda_copy_arena(uint8_t *device, uint8_t *arena, uint64_t offset, uint64_t bytes,
                            enum cudaMemcpyKind direction, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    for (uint64_t done = 0; done < bytes && !error;) {
        uint64_t piece = CUDA_ARENA_CHUNK_BYTES - (offset + done) % CUDA_ARENA_CHUNK_BYTES;
        piece = piece < bytes - done ? piece : bytes - done;
        uint8_t *on_device = device + done, *on_host = arena + offset + done;
        error = direction == cudaMemcpyHostToDevice
                    ? cudaMemcpyAsync(on_device, on_host, piece, direction, stream)
                    : cudaMemcpyAsync(on_host, on_device, piece, direction, stream);
        done += piece;
    }
    return error;
}

void cuda_warn(struct backend *backend, const char *what, const char *why)
{
    unsigned used = 0;
    while (used < BACKEND_WARNINGS && backend->warnings[used][0])
        used++;
    if (why[0] && used < BACKEND_WARNINGS)
        snprintf(backend->warnings[used], sizeof *backend->warnings, "%s: %s", what, why);
}

void cuda_fail(struct backend *backend, const char *what, const char *why)
{
    if (!backend->fault[0])
        snprintf(backend->fault, sizeof backend->fault, "%s: %s", what, why);
}
