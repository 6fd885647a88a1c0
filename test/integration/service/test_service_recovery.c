/* A real illegal access on a real GPU, and the way back. The daemon is this program, with a backend
 * that gives one job's kernel a wild pointer. The test restarts it as the unit does. */
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "daemon/service/startup.h"
#include "proto/clock.h"
#include "test/support/rig.h"

#define FATAL_COOKIE UINT64_C(0xdead)
#define UNIT_RESTART_NS (100 * NS_PER_MS)

enum {
    FAULTS = 3
};

static struct backend_ops ops;
static const struct backend_ops *usual_ops;
static uint8_t *nowhere;

/* The worker that takes the job reads its input in place. */
static bool start_wildly(struct backend *backend, struct job *job)
{
    if (job->request.cookie == FATAL_COOKIE)
        job->ldpc.work.input = job->ldpc.work.arena = nowhere;
    return usual_ops->start(backend, job);
}

static struct backend *open_wild_gpu(const struct backend_options *options,
                                     char error[BACKEND_ERROR_BYTES])
{
    nowhere = mmap(NULL, WORKLOAD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct backend *backend = backend_open_cuda(options, error);
    if (backend) {
        usual_ops = backend->ops;
        ops = *usual_ops;
        ops.start = start_wildly;
        backend->ops = &ops;
    }
    return backend;
}

static void expect_decode_on_gpu(struct rig *rig)
{
    static const uint8_t payload[] = {0x3d, 0x01, 0x7a, 0xc4, 0x55, 0x90, 0x06};
    struct phyd_job job = rig_decode_clean(rig, msg3_coding, payload);
    assert_int_equal(rig_expect_output(rig, &job, payload).backend, PHYD_BACKEND_CUDA);
}

/* Until then, a connection has not noticed that its daemon is gone. */
static void await_loss(struct phyd_queue *queue)
{
    assert_int_equal(phyd_wait(queue, &(struct phyd_completion){0}, 1, TEST_PATIENCE_NS),
                     -ENOTCONN);
}

static void clients_decode_on_the_gpu_again(void **state)
{
    (void)state;
    struct rig *bystander = rig_open(phyd);
    struct rig *victim = rig_open_small(phyd, "victim", 1);
    for (unsigned fault = 1; fault <= FAULTS; fault++) {
        assert_int_equal(phyd_connection_wait(victim->connection, TEST_PATIENCE_NS), 0);
        expect_decode_on_gpu(bystander);

        uint64_t began_ns = phyd_now_ns();
        assert_int_equal(rig_call(victim, workload_encode(FATAL_COOKIE)).status, PHYD_DEVICE_FAULT);
        uint64_t answered_ns = phyd_now_ns();
        int status = test_daemon_await_end(phyd);
        uint64_t ended_ns = phyd_now_ns();
        assert_true(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE);
        assert_int_equal(log_count(phyd, "illegal memory access"), 1);
        await_loss(bystander->queue);
        await_loss(victim->queue);

        clock_sleep_until(ended_ns + UNIT_RESTART_NS);
        test_daemon_restart(phyd);
        assert_int_equal(phyd_connection_wait(bystander->connection, TEST_PATIENCE_NS), 0);
        expect_decode_on_gpu(bystander);
        print_message("fault %u: answered after %" PRIu64 " ms, ended after %" PRIu64
                      ", decoding on the GPU after %" PRIu64 "\n",
                      fault, (answered_ns - began_ns) / NS_PER_MS,
                      (ended_ns - began_ns) / NS_PER_MS, (phyd_now_ns() - began_ns) / NS_PER_MS);
    }
    rig_close(victim);
    rig_close(bystander);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return startup_run(argc, argv, &(struct gpu_access){open_wild_gpu, true});
    if (test_backend() != PHYD_BACKEND_CUDA)
        return test_lacks_gpu("PHYD_TEST_BACKEND is not cuda");
    static char own_path[PATH_MAX];
    /* The default sizes, since planning them is a part of every start. */
    phyd = test_daemon_prepare("[fft]\nsizes = ofdm, prach\n");
    phyd->program = realpath("/proc/self/exe", own_path);
    test_daemon_restart(phyd);
    const struct CMUnitTest tests[] = {cmocka_unit_test(clients_decode_on_the_gpu_again)};
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
