/* For tests that run whole jobs on the cuda backend, with no daemon. */
#ifndef TEST_UNIT_KERNELS_GPU_RIG_H
#define TEST_UNIT_KERNELS_GPU_RIG_H

#include "daemon/backend.h"
#include "kernels/ldpc/arithmetic.h"
#include "test/support/check.h"
#include "test/support/daemon.h"

static struct {
    struct backend *backend; /* or NULL */
    struct job_rooms rooms;
    struct job_services services;
} gpu;

/* If the tests are to run on the cuda backend. The arena is whole pages. */
static inline void gpu_open(void *arena, size_t bytes)
{
    static const struct backend_options options = {.harq_bytes = 1 << 20,
                                                   .room_bytes = 32 << 20,
                                                   .polls = true,
                                                   .watchdog_ns = TEST_PATIENCE_NS};
    if (test_backend() != PHYD_BACKEND_CUDA)
        return;
    char error[BACKEND_ERROR_BYTES];
    gpu.backend = backend_open_cuda(&options, error);
    if (!gpu.backend)
        exit(test_lacks_gpu(error));
    assert_int_equal(gpu.backend->ops->attach_arena(gpu.backend, arena, bytes), 0);
    gpu.rooms = backend_rooms(gpu.backend);
    gpu.services =
        (struct job_services){.rooms = &gpu.rooms, .default_iterations = LDPC_DEFAULT_ITERATIONS};
}

/* For a job that starts with a gang's pass. */
static inline void gpu_begin(struct job *job)
{
    job->processor = PROCESSOR_GPU;
    job->served_class = job->request.job_class;
    job_admit(job, &gpu.services);
    job->kind->begin(job, &gpu.services);
    assert_non_null(job->gang.brief);
}

static inline void gpu_run(struct job *job)
{
    gpu_begin(job);
    if (!backend_run_alone(gpu.backend, job, &gpu.services))
        fail_msg("%s", gpu.backend->fault);
}

#endif
