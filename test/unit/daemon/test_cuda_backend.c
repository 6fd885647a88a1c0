/* The CUDA backend when the device lets it down: never a result, always a reason. A fault is fatal
 * to a process, so each scenario has its own, and this one never touches CUDA. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/backend.h"
#include "proto/clock.h"
#include "test/support/daemon.h"

enum {
    INPUT_BYTES = 2 * PHYD_MAX_CODED_BITS,
    ARENA_BYTES = INPUT_BYTES + 4096,
};

static struct backend_options options = {
    .harq_bytes = 1 << 20, .polls = true, .watchdog_ns = TEST_PATIENCE_NS};

/* What the last scenario had to say, in memory that it shares with this process. */
static char *message;

static bool in_child(bool (*scenario)(void))
{
    message[0] = '\0';
    pid_t child = fork();
    if (child == 0)
        _exit(scenario() ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void assert_says(const char *words)
{
    if (!strstr(message, words))
        fail_msg("expected '%s' in '%s'", words, message);
}

static bool opens(void)
{
    return backend_open_cuda(&options, message);
}

static bool passes_selftest(void)
{
    struct backend *backend = backend_open_cuda(&options, message);
    return backend && backend_selftest(backend, &options, message);
}

static bool passes_selftest_with_plans_and_weights(void)
{
    static const unsigned sizes[] = {512, 4096};
    options.fft_sizes = sizes;
    options.fft_size_count = 2;
    options.weight_bytes = 1 << 20;
    return passes_selftest();
}

/* True if a decode that takes milliseconds ends in a fault, and is never returned. */
static bool faults(bool attached)
{
    static struct job job = {.request = {.kind = PHYD_LDPC_DECODE,
                                         .input = {0, INPUT_BYTES},
                                         .output = {INPUT_BYTES, 128},
                                         .ldpc = {.tbs = 1024,
                                                  .coded_bits = PHYD_MAX_CODED_BITS,
                                                  .llr_format = PHYD_LLR_I16,
                                                  .base_graph = 2,
                                                  .qm = 2,
                                                  .layers = 1}}};
    struct job_services services = {.default_iterations = 1};
    struct backend *backend = backend_open_cuda(&options, message);
    job.arena = mmap(NULL, ARENA_BYTES, attached ? PROT_READ | PROT_WRITE : PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!backend || job.arena == MAP_FAILED ||
        (attached && backend->ops->attach_arena(backend, job.arena, ARENA_BYTES) < 0))
        return false;

    job.kind = job_kind_of(job.request.kind);
    job.kind->begin(&job, &services);
    if (!backend->ops->start(backend, &job))
        return false;
    backend->ops->flush(backend);

    struct job *done = NULL;
    int count = 0;
    while (count == 0)
        count = backend->ops->reap(backend, &done, 1);
    snprintf(message, BACKEND_ERROR_BYTES, "%s", backend->fault);
    return count < 0;
}

static bool faults_on_unmapped_input(void)
{
    return faults(false);
}

static bool faults_when_overdue(void)
{
    options.watchdog_ns = 1;
    return faults(true);
}

/* The driver then ignores all machine code, as it does that for another GPU. */
static bool refuses_without_machine_code(void)
{
    return setenv("CUDA_FORCE_PTX_JIT", "1", 1) == 0 && !opens();
}

static void the_known_answers_pass(void **state)
{
    (void)state;
    if (!in_child(passes_selftest) || !in_child(passes_selftest_with_plans_and_weights))
        fail_msg("%s", message);
}

static void a_binary_built_for_another_gpu_refuses_to_start(void **state)
{
    (void)state;
    assert_true(in_child(refuses_without_machine_code));
    assert_says("-Dgpu_archs=");
}

static void an_illegal_address_is_a_fault(void **state)
{
    (void)state;
    assert_true(in_child(faults_on_unmapped_input));
    assert_says("illegal memory access");
}

static void an_overdue_kernel_is_a_fault(void **state)
{
    (void)state;
    assert_true(in_child(faults_when_overdue));
    assert_says("watchdog");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_known_answers_pass),
        cmocka_unit_test(a_binary_built_for_another_gpu_refuses_to_start),
        cmocka_unit_test(an_illegal_address_is_a_fault),
        cmocka_unit_test(an_overdue_kernel_is_a_fault),
    };
    message =
        mmap(NULL, BACKEND_ERROR_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (message == MAP_FAILED)
        return EXIT_FAILURE;
    if (!in_child(opens))
        return test_lacks_gpu(message);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
