#include "test/integration/service/mock_gpu.h"

#include <limits.h>
#include <sys/mman.h>

#include "daemon/service/startup.h"
#include "test/unit/daemon/mock_backend.h"

#define VARIABLE "PHYD_TEST_MOCK_GPU"

static enum mock_gpu behaviour;
static struct mock_backend mock;
static struct backend_ops ops;
static const struct backend_ops *usual_ops;

void mock_gpu_use(enum mock_gpu gpu)
{
    static char own_path[PATH_MAX];
    phyd->program = realpath("/proc/self/exe", own_path);
    setenv(VARIABLE, (char[]){(char)('0' + gpu), '\0'}, true);
}

static _Noreturn void hang(void)
{
    for (;;)
        pause();
}

static void hang_in_flush(struct backend *backend)
{
    (void)backend;
    hang();
}

static int reap_wrongly(struct backend *backend, struct job **jobs, unsigned capacity)
{
    int count = usual_ops->reap(backend, jobs, capacity);
    for (int i = 0; i < count; i++)
        jobs[i]->arena[jobs[i]->request.output.offset] ^= 0x80;
    return count;
}

static void refuse_to_close(struct backend *backend)
{
    (void)backend;
    abort();
}

/* The self-test ends by detaching its arena. */
static void detach_and_hold(struct backend *backend, void *base, size_t bytes)
{
    usual_ops->detach_arena(backend, base, bytes);
    ops.detach_arena = usual_ops->detach_arena;
    mock.capacity = 1;
    mock.allowed = 0;
}

static void detach_and_break(struct backend *backend, void *base, size_t bytes)
{
    usual_ops->detach_arena(backend, base, bytes);
    mock_break(&mock);
}

/* The dispatcher can't sleep on both the mock and its workers. */
static bool never_sleep(struct backend *backend)
{
    (void)backend;
    return false;
}

static void close_with_workers(struct backend *backend)
{
    backend->cpu->ops->close(backend->cpu);
    usual_ops->close(backend);
}

static void release(int signal_number)
{
    (void)signal_number;
    /* NOLINTNEXTLINE(bugprone-signal-handler, cert-sig30-c): an atomic sum and a write() */
    mock_allow(&mock, MOCK_UNLIMITED);
}

static struct backend *open_working_mock(unsigned device)
{
    mock_open(&mock, MOCK_MAX_JOBS);
    mock_allow(&mock, MOCK_UNLIMITED);
    usual_ops = mock.base.ops;
    ops = *usual_ops;
    mock.base.ops = &ops;
    mock.base.id = PHYD_BACKEND_CUDA;
    snprintf(mock.base.description, sizeof mock.base.description, "mock %u", device);
    return &mock.base;
}

static struct backend *open_mock(const struct backend_options *options,
                                 char error[BACKEND_ERROR_BYTES])
{
    snprintf(error, BACKEND_ERROR_BYTES, "the mock will not open");
    if (behaviour == MOCK_GPU_ABSENT)
        return NULL;
    memfd_create(MOCK_GPU_DRIVER_FILE, 0);
    struct backend *backend = open_working_mock(options->cuda_device);
    if (behaviour == MOCK_GPU_HOLDS_JOBS) {
        ops.detach_arena = detach_and_hold;
        signal(MOCK_GPU_RELEASE, release);
        return backend;
    }
    if (behaviour == MOCK_GPU_WORKS || behaviour == MOCK_GPU_FAULTS_AFTER_SELFTEST) {
        backend->cpu = backend_open_cpu_beside(options, error);
        ops.may_sleep = never_sleep;
        ops.close = close_with_workers;
    }
    if (behaviour == MOCK_GPU_WORKS)
        return backend;

    atexit(abort);
    ops.close = refuse_to_close;
    if (behaviour == MOCK_GPU_HANGS_IN_OPEN)
        hang();
    if (behaviour == MOCK_GPU_HANGS_IN_SELFTEST)
        ops.flush = hang_in_flush;
    if (behaviour == MOCK_GPU_ANSWERS_WRONGLY)
        ops.reap = reap_wrongly;
    if (behaviour == MOCK_GPU_FAULTS_AFTER_SELFTEST)
        ops.detach_arena = detach_and_break;
    if (behaviour == MOCK_GPU_FAULTS)
        mock_break(&mock);
    return behaviour == MOCK_GPU_UNOPENABLE ? NULL : backend;
}

int mock_gpu_main(int argc, char **argv)
{
    const char *digit = getenv(VARIABLE);
    if (!digit) {
        fprintf(stderr, "%s takes no arguments\n", argv[0]);
        return EXIT_FAILURE;
    }
    behaviour = *digit - '0';
    return startup_run(argc, argv, &(struct gpu_access){open_mock, behaviour != MOCK_GPU_ABSENT});
}
