/* The jobs that go to the device together, with room for each family of kernels. */
#ifndef DAEMON_CUDA_BATCH_H
#define DAEMON_CUDA_BATCH_H

#include "kernels/ldpc/cuda/batch.h"

struct cuda_batch {
    struct ldpc_cuda_batch *ldpc;
};

#endif
