/* The real daemon with a mock for its GPU. A test program becomes that by executing itself. */
#ifndef TEST_INTEGRATION_SERVICE_MOCK_GPU_H
#define TEST_INTEGRATION_SERVICE_MOCK_GPU_H

#include <signal.h>

#include "test/support/rig.h"

/* Those that fail abort the daemon if it closes them, or calls exit(). */
enum mock_gpu {
    MOCK_GPU_ABSENT,
    MOCK_GPU_UNOPENABLE,
    MOCK_GPU_HANGS_IN_OPEN,
    MOCK_GPU_ANSWERS_WRONGLY,
    MOCK_GPU_FAULTS,
    MOCK_GPU_HANGS_IN_SELFTEST,
    /* Passes its self-test. Then it starts one job, and finishes none before MOCK_GPU_RELEASE. */
    MOCK_GPU_HOLDS_JOBS,
    /* These two have CPU workers beside them. */
    MOCK_GPU_WORKS,
    MOCK_GPU_FAULTS_AFTER_SELFTEST,
};

#define MOCK_GPU_RELEASE SIGUSR1

/* A file that each mock leaves open, without O_CLOEXEC. */
#define MOCK_GPU_DRIVER_FILE "mock-driver"

/* For the next start of `phyd`. */
void mock_gpu_use(enum mock_gpu gpu);

/* For main(), when the test program has arguments. */
int mock_gpu_main(int argc, char **argv);

#endif
