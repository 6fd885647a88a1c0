/* Clients that die or break the rules, beside one that must never notice. */
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/hash.h"
#include "test/support/raw_client.h"
#include "test/support/recording.h"

enum {
    DEPTH = 16,
    KILLS = 25,
    HUGE_PAGE_BYTES = 2 << 20,
};

/* Soft bits must not expire, or a leak of them would mend itself. */
static const char settings[] = "[harq]\nexpiry_ms = 3600000\n[limits]\nclients = 2\n";

static struct rig *bystander;
static unsigned usual_mappings, usual_descriptors;

static bool has_only_the_bystander(void)
{
    return rig_client_count(bystander) == 1 && shared_mappings(phyd->pid) == usual_mappings;
}

static void start(void (*before_exec)(void))
{
    phyd = test_daemon_start_with(settings, before_exec);
    bystander = rig_open_small(phyd, "bystander", DEPTH);
    usual_mappings = shared_mappings(phyd->pid);

    /* CUDA may open descriptors on first use. */
    struct rig *warm_up = rig_open_small(phyd, "warm-up", 1);
    rig_check_service(warm_up);
    rig_call(warm_up, workload_slow_noise(0, 0));
    rig_close(warm_up);
    assert_eventually(has_only_the_bystander());
    /* Once this is refused, the daemon has closed the last status that it sent. */
    assert_int_equal(phyd_queue_open(bystander->connection, 0, &(struct phyd_queue *){NULL}),
                     -EINVAL);
    usual_descriptors = open_descriptors(phyd->pid);
}

static void stop(void)
{
    rig_close(bystander);
    test_daemon_stop(phyd);
}

/* After every test. */
static int nothing_is_left(void **state)
{
    (void)state;
    rig_check_service(bystander);
    assert_eventually(has_only_the_bystander());
    assert_eventually(open_descriptors(phyd->pid) <= usual_descriptors);
    assert_int_equal(rig_count(bystander, "harq/bytes"), 0);
    return 0;
}

/* Keeps its queue full, and sets a flag once it has soft bits in the daemon. */
static void be_a_victim(void *has_soft_bits)
{
    struct rig *rig = rig_open_small(phyd, "victim", DEPTH);
    for (uint64_t cookie = 0;; cookie++) {
        struct phyd_job job = workload_slow_noise(cookie, cookie % 3);
        if (phyd_submit(rig->queue, &job, 1) == -EAGAIN) {
            assert_int_equal(rig_wait(rig).status, PHYD_CRC_FAILED);
            *(volatile bool *)has_soft_bits = true;
        }
    }
}

/* The daemon admits two clients, so each victim needs the last one's place at once. */
static void a_client_killed_mid_job_leaks_nothing(void **state)
{
    (void)state;
    bool *has_soft_bits = child_shared_memory(KILLS * sizeof(bool));
    for (unsigned round = 0; round < KILLS; round++) {
        pid_t victim = child_start(be_a_victim, &has_soft_bits[round]);
        assert_eventually(has_soft_bits[round]);

        for (unsigned i = 0; i < DEPTH; i++)
            rig_send(bystander, workload_encode(round * DEPTH + i));
        kill(victim, SIGKILL);
        assert_int_equal(child_wait(victim), SIGKILL);
        for (unsigned i = 0; i < DEPTH; i++)
            rig_check_next(bystander);
    }
    munmap(has_soft_bits, KILLS * sizeof(bool));
}

static struct raw_client open_raw_client(void)
{
    struct raw_client client = raw_client_open(phyd->socket, WORKLOAD_BYTES, DEPTH);
    assert_int_equal(ftruncate(client.queue.fds.fds[CONTROL_FD_MEMORY], 0), -1);
    return client;
}

static void a_client_that_leaves_during_its_hello_leaks_nothing(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 10; i++) {
        int socket_fd = raw_connect(phyd->socket);
        struct control_request hello = raw_request(CONTROL_HELLO);
        hello.arena_bytes = WORKLOAD_BYTES;
        struct control_fds fds = {1, {control_sealed_memfd("phyd-arena", WORKLOAD_BYTES)}};
        assert_int_equal(control_send(socket_fd, &hello, sizeof hello, &fds), 0);
        control_close_fds(&fds);
        if (i % 2 == 0) {
            close(socket_fd);
        } else {
            shutdown(socket_fd, SHUT_WR);
            raw_await_hang_up(socket_fd);
        }
    }
}

static void scribbled_indices_end_the_connection(void **state)
{
    (void)state;
    for (unsigned scribble_head = 0; scribble_head < 2; scribble_head++) {
        struct raw_client client = open_raw_client();
        struct phyd_job job = workload_encode(0);
        /* The daemon looks at the head only when the ring seems full. */
        for (unsigned i = 0; i < QUEUE_MIN_CAPACITY; i++)
            raw_call(&client, job);
        if (scribble_head)
            client.queue.completion_ring.shared->head = 0x12345678;
        else
            client.queue.submission_ring.tail = 0x12345678;
        raw_submit(&client.queue, &job);
        raw_await_hang_up(client.socket_fd);
        client.socket_fd = -1;
        raw_client_close(&client);
    }
    assert_int_equal(log_count(phyd, "impossible ring index"), 2);
}

/* Half of the jobs are noise, and half are valid but for one byte. */
static void scribbled_jobs_each_get_a_completion(void **state)
{
    (void)state;
    struct raw_client client = open_raw_client();
    for (unsigned i = 0; i < 4 * sizeof(struct phyd_job); i++) {
        struct phyd_job job = i & 2 ? workload_encode(i) : workload_noise(i, i);
        for (unsigned byte = 0; byte < sizeof job; byte++)
            if (i & 1 || byte == i / 4)
                ((uint8_t *)&job)[byte] = (uint8_t)hash_pair(i, byte);
        struct phyd_completion done = raw_call(&client, job);
        assert_int_equal(done.cookie, job.cookie);
        assert_in_range(done.status, PHYD_OK, PHYD_EXPIRED);
        assert_int_equal(done.field, phyd_job_check(&job, WORKLOAD_BYTES));
    }
    raw_client_close(&client);
}

/* It asks for more wake-ups than a socket holds, and reads none. */
static void full_and_blocking_descriptors_stop_nobody(void **state)
{
    (void)state;
    struct raw_client client = open_raw_client();
    int wake_fd = client.queue.fds.fds[CONTROL_FD_WAKE];
    int doorbell_fd = client.queue.fds.fds[CONTROL_FD_DOORBELL];
    struct stat wake;
    assert_return_code(fstat(wake_fd, &wake), errno);
    if (!S_ISSOCK(wake.st_mode))
        raw_jam(wake_fd);
    fcntl(wake_fd, F_SETFL, 0);
    fcntl(doorbell_fd, F_SETFL, 0);

    for (unsigned i = 0; i < 400; i++) {
        ring_announce_sleep(&client.queue.completion_ring);
        raw_submit(&client.queue, &(struct phyd_job){.kind = PHYD_HARQ_RELEASE});
        struct phyd_completion done;
        assert_eventually(raw_poll(&client.queue, &done));
    }
    raw_jam(doorbell_fd);
    rig_check_service(bystander);
    raw_client_close(&client);
}

static void expect_bad_arena(int fd, uint64_t bytes, const char *reason)
{
    raw_expect_refused_hello(phyd->socket, fd, bytes, EINVAL, reason);
}

static void an_arena_that_could_fault_is_refused(void **state)
{
    (void)state;
    const int sealed = F_SEAL_SHRINK | F_SEAL_GROW;
    const off_t bytes = WORKLOAD_BYTES;
    expect_bad_arena(raw_memfd(0, bytes, 0), bytes, "is not sealed");
    expect_bad_arena(raw_memfd(0, bytes, F_SEAL_GROW), bytes, "is not sealed");
    expect_bad_arena(raw_memfd(0, bytes, sealed), 2 * bytes, "not of the size");
    expect_bad_arena(raw_memfd(0, 100, sealed), 100, "whole number of pages");
    raw_expect_refused_hello(phyd->socket, raw_memfd(0, bytes, sealed | F_SEAL_WRITE), bytes, EPERM,
                             "can't attach");
    expect_bad_arena(eventfd(0, 0), bytes, "is not a memfd");
    expect_bad_arena(open(phyd->config_path, O_RDWR), bytes, "the arena is not");
    expect_bad_arena(-1, bytes, "did not arrive");
    int huge_fd = raw_memfd(MFD_HUGETLB, HUGE_PAGE_BYTES, sealed);
    if (huge_fd >= 0)
        expect_bad_arena(huge_fd, HUGE_PAGE_BYTES, "MFD_HUGETLB");
}

static void expect_refusal(int socket_fd, struct control_request request, int error,
                           const char *reason)
{
    struct control_fds surplus = {2, {eventfd(0, 0), eventfd(0, 0)}};
    assert_refused(raw_exchange(socket_fd, &request, &surplus), error, reason);
}

static void a_bad_first_message_ends_the_connection(void **state)
{
    (void)state;
    struct control_request request = raw_request(CONTROL_HELLO);
    request.header.version = 99;
    int socket_fd = raw_connect(phyd->socket);
    expect_refusal(socket_fd, request, EPROTONOSUPPORT, "the client speaks protocol 99");
    raw_await_hang_up(socket_fd);

    socket_fd = raw_connect(phyd->socket);
    expect_refusal(socket_fd, raw_request(CONTROL_STATUS), EPROTO, "a hello must come first");
    raw_await_hang_up(socket_fd);

    static const char text[1000] = "status\n";
    socket_fd = raw_connect(phyd->socket);
    assert_int_equal(control_send(socket_fd, text, sizeof text, NULL), 0);
    raw_await_hang_up(socket_fd);
}

static void a_bad_request_is_refused(void **state)
{
    (void)state;
    int socket_fd = raw_greet(phyd->socket);
    expect_refusal(socket_fd, raw_request(CONTROL_HELLO), EPROTO, "only once");
    expect_refusal(socket_fd, raw_request(CONTROL_CLOSE_QUEUE), ENOENT, "no queue 0");
    expect_refusal(socket_fd, raw_request(CONTROL_RECORD + 1), EOPNOTSUPP, "no request of type");
    struct control_request request = raw_request(CONTROL_STATUS);
    request.reserved[27] = 1;
    expect_refusal(socket_fd, request, EPROTO, "reserved space");
    close(socket_fd);
}

static void a_client_that_reads_no_replies_is_dropped(void **state)
{
    (void)state;
    int socket_fd = raw_greet(phyd->socket);
    struct control_request request = raw_request(CONTROL_STATUS);
    while (send(socket_fd, &request, sizeof request, MSG_NOSIGNAL) > 0)
        continue;
    close(socket_fd);
    assert_int_equal(log_count(phyd, "does not read its replies"), 1);
}

static void silent_connections_time_out_and_keep_nobody_out(void **state)
{
    (void)state;
    int silent[100];
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        silent[i] = raw_connect(phyd->socket);
    struct rig *newcomer = rig_open_small(phyd, "newcomer", 1);
    rig_check_service(newcomer);
    rig_close(newcomer);
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        raw_await_hang_up(silent[i]);
    assert_true(log_count(phyd, "no hello in time") > 0);
}

static void the_lack_of_io_uring_is_reported_once(void **state)
{
    (void)state;
    assert_int_equal(log_count(phyd, "io_uring is unavailable"), 1);
}

#define TEST(name) cmocka_unit_test_teardown(name, nothing_is_left)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_client_killed_mid_job_leaks_nothing),
        TEST(a_client_that_leaves_during_its_hello_leaks_nothing),
        TEST(scribbled_indices_end_the_connection),
        TEST(scribbled_jobs_each_get_a_completion),
        TEST(full_and_blocking_descriptors_stop_nobody),
        TEST(an_arena_that_could_fault_is_refused),
        TEST(a_bad_first_message_ends_the_connection),
        TEST(a_bad_request_is_refused),
        TEST(a_client_that_reads_no_replies_is_dropped),
        TEST(silent_connections_time_out_and_keep_nobody_out),
    };
    const struct CMUnitTest without_io_uring[] = {
        TEST(a_client_killed_mid_job_leaks_nothing),
        TEST(full_and_blocking_descriptors_stop_nobody),
        TEST(the_lack_of_io_uring_is_reported_once),
    };
    start(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    stop();
    start(deny_io_uring);
    failures += cmocka_run_group_tests(without_io_uring, NULL, NULL);
    stop();
    return failures;
}
