/* One connection works on while its daemon is killed again and again. PHYD_TEST_KILLS sets how
 * often, and PHYD_TEST_SEED when. */
#include <err.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "kernels/awgn/awgn.h"
#include "proto/clock.h"
#include "test/integration/library/chain.h"
#include "test/support/rig.h"

/* Under a sanitizer a daemon takes seconds to start. */
#define USUAL_KILLS (SANITIZED ? 4 : 12)

enum {
    CHAINS = 8, /* of each worker */
    BATCH = 3,
    LONGEST_LIFE_US = 20000,
    POLL_US = 100,
    /* For what malloc keeps in its threads' caches. */
    HEAP_SLACK_BYTES = 16 << 10,
};

enum style {
    POLLING,
    WAITING,
    IN_AN_EVENT_LOOP,
    STYLES,
};

struct worker {
    enum style style;
    pthread_t thread;
    struct phyd_queue *queue;
    int epoll_fd;
    struct chain chains[CHAINS];
    uint64_t cookies[CHAINS]; /* of each chain's unfinished job; or 0 */
    uint64_t submitted, completed, unfinished_at_a_kill;

    /* Of its first decode since the daemon last died. */
    _Atomic uint64_t decoded_ns;
    _Atomic enum phyd_backend backend;
};

static struct phyd *connection;
static struct worker workers[STYLES];
static _Atomic uint64_t died_ns = 1;
static _Atomic bool stopping;

/* cmocka's assertions are for the main thread alone. */
static void require(bool condition, const char *otherwise)
{
    if (!condition)
        errx(EXIT_FAILURE, "%s", otherwise);
}

static void submit_what_is_due(struct worker *worker)
{
    for (unsigned i = 0; i < CHAINS; i++) {
        if (worker->cookies[i])
            continue;
        require(chain_is_untouched(&worker->chains[i]), "a job wrote after its completion");
        struct phyd_job job = chain_job(&worker->chains[i]);
        job.cookie = (worker->submitted + 1) * CHAINS + i;
        int error = phyd_submit(worker->queue, &job, 1);
        if (error == -ENOTCONN)
            return;
        require(error == 0, "a submission was refused");
        worker->cookies[i] = job.cookie;
        worker->submitted++;
    }
}

static void settle(struct worker *worker, const struct phyd_completion *done)
{
    unsigned index = done->cookie % CHAINS;
    require(done->cookie && done->cookie == worker->cookies[index], "a completion has no job");
    worker->cookies[index] = 0;
    worker->completed++;
    worker->unfinished_at_a_kill +=
        done->status == PHYD_DISCONNECTED || done->status == PHYD_CANCELLED;
    const char *flaw = chain_settle(&worker->chains[index], done);
    require(!flaw, flaw);

    uint64_t since_ns = died_ns;
    if (done->kind == PHYD_LDPC_DECODE && done->status == PHYD_OK &&
        done->submitted_ns > since_ns && worker->decoded_ns < since_ns) {
        worker->backend = done->backend;
        worker->decoded_ns = done->completed_ns;
    }
}

/* After a poll that gave `count`, which is no completion. */
static void rest(struct worker *worker, int count)
{
    if (worker->style == POLLING)
        usleep(POLL_US);
    else if (worker->style == WAITING && count < 0)
        require(phyd_connection_wait(connection, TEST_PATIENCE_NS) == 0, phyd_error());
    else if (worker->style == IN_AN_EVENT_LOOP && phyd_queue_arm(worker->queue) == 0)
        require(epoll_wait(worker->epoll_fd, &(struct epoll_event){0}, 1, TEST_PATIENCE_MS) != 0,
                "the descriptor did not wake");
}

/* With no job out there is nothing to sleep for, except the daemon. */
static void collect(struct worker *worker)
{
    bool has_jobs = worker->submitted > worker->completed;
    struct phyd_completion done[BATCH];
    int count = worker->style == WAITING && has_jobs
                    ? phyd_wait(worker->queue, done, BATCH, TEST_PATIENCE_NS)
                    : phyd_poll(worker->queue, done, BATCH);
    for (int i = 0; i < count; i++)
        settle(worker, &done[i]);
    if (count < 0) {
        require(count == -ENOTCONN && !has_jobs, "a job got no completion");
        for (unsigned i = 0; i < CHAINS; i++)
            worker->chains[i].daemon_has_state = false;
    }
    if (count < 0 || (count == 0 && has_jobs))
        rest(worker, count);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    while (!stopping) {
        submit_what_is_due(worker);
        collect(worker);
    }
    while (worker->submitted > worker->completed)
        collect(worker);
    return NULL;
}

static void start_workers(void)
{
    struct phyd_options options = {.socket = phyd->socket,
                                   .arena_bytes = STYLES * CHAINS * CHAIN_ARENA_BYTES,
                                   .timeout_ms = TEST_PATIENCE_MS};
    assert_int_equal(phyd_connect(&options, &connection), 0);
    for (enum style style = 0; style < STYLES; style++) {
        struct worker *worker = &workers[style];
        worker->style = style;
        for (unsigned i = 0; i < CHAINS; i++)
            chain_init(&worker->chains[i], connection, style * CHAINS + i);
        assert_int_equal(phyd_queue_open(connection, CHAINS, &worker->queue), 0);
        worker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
        assert_return_code(epoll_ctl(worker->epoll_fd, EPOLL_CTL_ADD, phyd_queue_fd(worker->queue),
                                     &(struct epoll_event){.events = EPOLLIN}),
                           errno);
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
    }
}

static void stop_workers(void)
{
    stopping = true;
    for (struct worker *worker = workers; worker < workers + STYLES; worker++) {
        struct timespec limit = {.tv_sec = time(NULL) + TEST_PATIENCE_MS / 1000};
        assert_int_equal(pthread_timedjoin_np(worker->thread, NULL, &limit), 0);
        assert_int_equal(phyd_poll(worker->queue, &(struct phyd_completion){0}, 1), 0);
        printf("worker %d: %" PRIu64 " jobs, of which a kill cut off %" PRIu64 "\n",
               (int)worker->style, worker->completed, worker->unfinished_at_a_kill);
        close(worker->epoll_fd);
    }
    phyd_close(connection);
}

/* Returns the one that was first. */
static const struct worker *await_decodes(void)
{
    const struct worker *first = workers;
    for (const struct worker *worker = workers; worker < workers + STYLES; worker++) {
        assert_eventually(worker->decoded_ns > died_ns);
        if (worker->decoded_ns < first->decoded_ns)
            first = worker;
    }
    return first;
}

/* With `recovers` false the next kill may come before the reconnection, or during it. */
static void kill_and_restart(unsigned number, bool gently, bool recovers)
{
    uint64_t killed_ns = phyd_now_ns();
    if (gently)
        test_daemon_terminate(phyd);
    else
        test_daemon_kill(phyd);
    died_ns = phyd_now_ns();
    test_daemon_restart(phyd);
    printf("kill %u, %s: ready after %.1f ms", number, gently ? "SIGTERM" : "SIGKILL",
           (double)(phyd_now_ns() - killed_ns) / NS_PER_MS);
    if (recovers) {
        const struct worker *first = await_decodes();
        printf(", decoding on %s after %.1f ms", phyd_backend_name(first->backend),
               (double)(first->decoded_ns - killed_ns) / NS_PER_MS);
        assert_int_equal(first->backend, test_backend());
    }
    putchar('\n');
}

static void no_kill_hangs_a_client_or_gives_it_a_wrong_result(void **state)
{
    (void)state;
    unsigned kills = (unsigned)test_setting("PHYD_TEST_KILLS", USUAL_KILLS);
    uint64_t random = test_seed();
    printf("%u kills, with seed %" PRIu64 "\n", kills, random);
    unsigned descriptors_before = open_descriptors(getpid());
    start_workers();
    await_decodes();
    unsigned descriptors = open_descriptors(getpid()), mappings = shared_mappings(getpid());
    size_t heap_bytes = mallinfo2().uordblks;

    for (unsigned number = 1; number <= kills; number++) {
        usleep(awgn_random(&random) % LONGEST_LIFE_US);
        bool gently = awgn_random(&random) % 3 == 0;
        kill_and_restart(number, gently, awgn_random(&random) % 4 != 0 || number == kills);
    }

    assert_eventually(open_descriptors(getpid()) == descriptors);
    assert_eventually(shared_mappings(getpid()) == mappings);
    assert_in_range(mallinfo2().uordblks, 0, heap_bytes + HEAP_SLACK_BYTES);
    stop_workers();
    assert_int_equal(open_descriptors(getpid()), descriptors_before);
    assert_int_equal(shared_mappings(getpid()), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_kill_hangs_a_client_or_gives_it_a_wrong_result)};
    phyd = test_daemon_start(RIG_LONG_EXPIRY "memory_mib = 64\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
