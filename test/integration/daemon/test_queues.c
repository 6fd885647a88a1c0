/* libphyd's interface, used by its rules. */
#include <pthread.h>
#include <signal.h>

#include "kernels/ldpc/arithmetic.h"
#include "proto/clock.h"
#include "test/support/rig.h"

enum {
    DEPTH = 5,
    MAX_CLIENTS = 3,
    THREADS = 3,
};

static const char limits[] = "[limits]\nclients = 3\nclient_queues = 4\nclient_arena_mib = 1\n";

static struct rig *rig;

static int set_up(void **state)
{
    (void)state;
    rig = rig_open_small(phyd, "main", DEPTH);
    assert_eventually(rig_client_count(rig) == 1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_close(rig);
    return 0;
}

static void a_completion_has_its_backend_and_its_times(void **state)
{
    (void)state;
    uint64_t before_ns = phyd_now_ns();
    struct phyd_completion done = rig_call(rig, workload_encode(UINT64_MAX));
    assert_true(workload_verify(rig->arena, &done));
    assert_int_equal(done.backend, test_backend());
    assert_int_equal(phyd_daemon_backend(rig->connection), test_backend());
    const uint64_t times[] = {before_ns,        done.submitted_ns, done.accepted_ns,
                              done.launched_ns, done.finished_ns,  done.completed_ns,
                              phyd_now_ns()};
    for (size_t i = 1; i < COUNT_OF(times); i++)
        assert_true(times[i - 1] <= times[i]);
}

static void expect_invalid(struct phyd_job job, const char *field)
{
    struct phyd_completion done = rig_call(rig, job);
    assert_int_equal(done.status, PHYD_INVALID);
    assert_string_equal(phyd_field_name(done.field), field);
    assert_int_equal(done.kind, job.kind);
    assert_int_equal(done.backend, PHYD_BACKEND_NONE);
}

static void an_impossible_job_names_its_field(void **state)
{
    (void)state;
    struct phyd_job jobs[6];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = workload_encode(i);
    jobs[0].kind = 999;
    jobs[1].job_class = 3;
    jobs[2].flags = 0x80;
    jobs[3].input.offset = UINT64_MAX - 2;
    jobs[4].output.offset = phyd_arena_bytes(rig->connection) - 1;
    jobs[5].ldpc.qm = 3;
    static const char *const fields[] = {"kind", "job_class", "flags", "input", "output", "qm"};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        expect_invalid(jobs[i], fields[i]);
    rig_check_service(rig);
}

static void a_job_past_its_deadline_expires(void **state)
{
    (void)state;
    struct phyd_job job = workload_encode(0);
    job.deadline_ns = phyd_now_ns() - 1;
    struct phyd_completion done = rig_call(rig, job);
    assert_int_equal(done.status, PHYD_EXPIRED);
    assert_int_equal(done.launched_ns, 0);
    job.deadline_ns = UINT64_MAX;
    assert_int_equal(rig_call(rig, job).status, PHYD_OK);
}

static void a_full_queue_refuses_the_whole_batch(void **state)
{
    (void)state;
    struct phyd_job jobs[DEPTH + 1];
    for (unsigned i = 0; i <= DEPTH; i++)
        jobs[i] = workload_encode(i);
    assert_int_equal(phyd_submit(rig->queue, jobs, DEPTH + 1), -EINVAL);
    assert_int_equal(phyd_submit(rig->queue, jobs, DEPTH - 1), 0);
    assert_int_equal(phyd_submit(rig->queue, jobs + DEPTH - 1, 2), -EAGAIN);
    assert_int_equal(phyd_submit(rig->queue, jobs + DEPTH - 1, 1), 0);
    assert_int_equal(phyd_submit(rig->queue, jobs + DEPTH, 1), -EAGAIN);

    for (unsigned i = 0; i <= DEPTH; i++) {
        struct phyd_completion done = rig_wait(rig);
        assert_true(workload_verify(rig->arena, &done));
        if (i == 0)
            assert_int_equal(phyd_submit(rig->queue, jobs + DEPTH, 1), 0);
    }
    struct phyd_completion none;
    assert_int_equal(phyd_poll(rig->queue, &none, 1), 0);
    assert_int_equal(phyd_wait(rig->queue, &none, 1, 0), -ETIMEDOUT);
}

static void the_descriptor_wakes_an_event_loop(void **state)
{
    (void)state;
    int fd = phyd_queue_fd(rig->queue);
    assert_int_equal(phyd_queue_arm(rig->queue), 0);
    rig_client_count(rig);
    assert_false(is_readable(fd, 0));

    for (uint64_t cookie = 0; cookie < 200; cookie++) {
        rig_send(rig, workload_encode(cookie));
        while (phyd_queue_arm(rig->queue) == 0)
            assert_true(is_readable(fd, TEST_PATIENCE_MS));
        struct phyd_completion done;
        assert_int_equal(phyd_poll(rig->queue, &done, 1), 1);
        assert_true(workload_verify(rig->arena, &done));
    }
    assert_eventually(phyd_queue_arm(rig->queue) == 0 && !is_readable(fd, 0));
}

static void a_stalled_daemon_means_timeouts_and_nothing_is_lost(void **state)
{
    (void)state;
    freeze_process(phyd->pid);
    struct phyd_job job = workload_encode(1);
    int submitted = phyd_submit(rig->queue, &job, 1);
    struct phyd_completion done;
    uint64_t start_ns = phyd_now_ns();
    int waited = phyd_wait(rig->queue, &done, 1, 30 * NS_PER_MS);
    uint64_t waited_ns = phyd_now_ns() - start_ns;
    struct phyd *late;
    int connected =
        phyd_connect(&(struct phyd_options){.socket = phyd->socket, .timeout_ms = 20}, &late);
    kill(phyd->pid, SIGCONT);

    assert_int_equal(submitted, 0);
    assert_int_equal(waited, -ETIMEDOUT);
    assert_true(waited_ns >= 30 * NS_PER_MS);
    assert_int_equal(connected, -ETIMEDOUT);
    assert_contains(phyd_error(), "did not answer within 20 ms");
    done = rig_wait(rig);
    assert_true(workload_verify(rig->arena, &done));
}

static void a_closed_queue_has_let_go_of_its_buffers(void **state)
{
    (void)state;
    struct phyd_job jobs[DEPTH];
    for (unsigned i = 0; i < DEPTH; i++)
        jobs[i] = workload_slow_noise(i, 0);
    assert_int_equal(phyd_submit(rig->queue, jobs, DEPTH), 0);
    rig_wait(rig);
    assert_int_equal(phyd_queue_close(rig->queue), 0);
    static const uint8_t zeros[2048];
    memset(rig->arena + jobs[0].output.offset, 0, jobs[0].output.bytes);

    /* This waits for whatever is left of the sequence. */
    assert_int_equal(phyd_queue_open(rig->connection, 1, &rig->queue), 0);
    assert_int_equal(rig_call(rig, (struct phyd_job){.kind = PHYD_HARQ_RELEASE}).status, PHYD_OK);
    assert_memory_equal(rig->arena + jobs[0].output.offset, zeros, jobs[0].output.bytes);
}

/* The rig's timeout is so long that the test's own would come first, if closing waited. */
static void closing_on_a_stalled_daemon_reports_it_or_does_not_wait(void **state)
{
    (void)state;
    struct phyd *hasty;
    struct phyd_queue *queue;
    struct phyd_options options = {.socket = phyd->socket, .timeout_ms = 1000};
    assert_eventually(phyd_connect(&options, &hasty) == 0);
    assert_eventually(phyd_queue_open(hasty, 1, &queue) == 0);
    struct rig *patient = rig_open_small(phyd, NULL, 1);
    assert_int_equal(phyd_queue_open(patient->connection, 1, &patient->queue), 0);

    freeze_process(phyd->pid);
    int closed = phyd_queue_close(queue);
    rig_close(patient);
    kill(phyd->pid, SIGCONT);
    assert_int_equal(closed, -ETIMEDOUT);
    assert_contains(phyd_error(), "did not answer within 1000 ms");
    phyd_close(hasty);
}

/* Each thread keeps to one output slot. Returns NULL on success. */
static void *use_own_queues(void *first_cookie)
{
    bool right = true;
    for (uint64_t round = 0; round < 20 && right; round++) {
        struct phyd_queue *queue;
        struct phyd_job job = workload_encode(*(uint64_t *)first_cookie + round * WORKLOAD_SLOTS);
        struct phyd_completion done;
        char *status = NULL;
        right = phyd_queue_open(rig->connection, 1, &queue) == 0 &&
                phyd_submit(queue, &job, 1) == 0 &&
                phyd_daemon_status(rig->connection, &status) == 0 &&
                phyd_wait(queue, &done, 1, TEST_PATIENCE_NS) == 1 && done.cookie == job.cookie &&
                workload_verify(rig->arena, &done);
        free(status);
        phyd_queue_close(queue);
    }
    return right ? NULL : first_cookie;
}

static void threads_share_a_connection(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    uint64_t cookies[THREADS] = {0, 1, 2};
    for (unsigned i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_own_queues, &cookies[i]), 0);
    void *failures[THREADS];
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i], &failures[i]);
    for (unsigned i = 0; i < THREADS; i++)
        assert_null(failures[i]);
}

static void the_arena_is_handed_out_aligned_until_it_is_full(void **state)
{
    (void)state;
    struct phyd *small;
    assert_int_equal(try_connect(NULL, 1, &small), 0);
    uint64_t bytes = phyd_arena_bytes(small);
    assert_int_equal(bytes, sysconf(_SC_PAGESIZE));
    struct phyd_span span;
    assert_ptr_equal(phyd_arena_take(small, 1, &span), phyd_arena(small));
    assert_null(phyd_arena_take(small, UINT64_MAX, &span));
    assert_null(phyd_arena_take(small, bytes - 63, &span));
    assert_ptr_equal(phyd_arena_take(small, bytes - 65, &span), (char *)phyd_arena(small) + 64);
    assert_int_equal(span.offset, 64);
    assert_int_equal(span.bytes, bytes - 65);
    assert_null(phyd_arena_take(small, 1, &span));
    phyd_close(small);
}

static void eviction_changes_no_byte(void **state)
{
    (void)state;
    uint8_t written[300];
    for (unsigned start = 0; start <= 64; start++) {
        for (unsigned i = 0; i < sizeof written; i++)
            rig->arena[i] = written[i] = (uint8_t)(start + i);
        phyd_evict(rig->arena + start, 3 * (uint64_t)start);
        assert_memory_equal(rig->arena, written, sizeof written);
    }
    phyd_evict(NULL, 0);
}

static void each_limit_is_refused_with_its_remedy(void **state)
{
    (void)state;
    struct phyd *others[MAX_CLIENTS];
    assert_int_equal(try_connect(NULL, UINT64_C(1) << 40, &others[0]), -EFBIG);
    assert_contains(phyd_error(), "limit of 1 MiB (raise [limits] client_arena_mib)");
    assert_int_equal(try_connect(NULL, UINT64_MAX, &others[0]), -EINVAL);
    for (unsigned i = 0; i < MAX_CLIENTS; i++)
        assert_int_equal(try_connect(NULL, 0, &others[i]), i + 1 < MAX_CLIENTS ? 0 : -EUSERS);
    assert_contains(phyd_error(), "limit of 3 clients");
    phyd_close(others[0]);
    assert_int_equal(try_connect(NULL, 0, &others[0]), 0);

    struct phyd_queue *queue;
    assert_int_equal(phyd_queue_open(others[0], 0, &queue), -EINVAL);
    assert_int_equal(phyd_queue_open(others[0], 4097, &queue), -EINVAL);
    assert_contains(phyd_error(), "1 to 4096, not 4097");
    for (unsigned i = 0; i <= 4; i++)
        assert_int_equal(phyd_queue_open(others[0], 4096, &queue), i < 4 ? 0 : -EMFILE);
    assert_contains(phyd_error(), "[limits] client_queues");
    for (unsigned i = 0; i < MAX_CLIENTS; i++)
        phyd_close(others[i]);
}

static void the_status_counts_jobs_and_lists_clients(void **state)
{
    (void)state;
    json_int_t failed_before = rig_count(rig, "jobs/crc-failed");
    rig_call(rig, workload_noise(0, 1));
    rig_check_service(rig);
    assert_int_equal(rig_count(rig, "jobs/crc-failed"), failed_before + 1);

    json_t *status = rig_status(rig);
    assert_int_at(status, "arithmetic_version", LDPC_ARITHMETIC_VERSION);
    json_object_del(status, "arithmetic_version");
    assert_int_equal(json_object_del(status, "weights"), 0);
    assert_int_equal(json_object_del(status, "kinds"), 0);
    assert_int_equal(json_object_del(status, "unplanned"), 0);
    assert_int_at(status, "routed", 0);
    json_object_del(status, "routed");
    const char *version, *backend, *device, *driver, *name;
    int protocol, pid, client_pid, queues, jobs, arena_bytes;
    json_int_t number;
    json_t *object;
    assert_int_equal(
        json_unpack(status,
                    "{ss so so ss si si ss ss sI sI so sI s{sI sI!} s{sI sI sI sI sI!} s[{ss si si "
                    "si si}!]}",
                    "driver", &driver, "recorder", &object, "shadow", &object, "version", &version,
                    "protocol", &protocol, "pid", &pid, "backend", &backend, "device", &device,
                    "device_bytes", &number, "uptime_seconds", &number, "jobs", &object, "late",
                    &number, "deep", "ran", &number, "skipped", &number, "harq", "entries", &number,
                    "bytes", &number, "expired", &number, "client_quota_bytes", &number,
                    "capacity_bytes", &number, "clients", "name", &name, "pid", &client_pid,
                    "arena_bytes", &arena_bytes, "queues", &queues, "jobs", &jobs),
        0);
    assert_string_equal(version, PHYD_VERSION);
    assert_int_equal(pid, phyd->pid);
    assert_string_equal(backend, phyd_backend_name(test_backend()));
    assert_string_equal(name, "main");
    assert_int_equal(client_pid, getpid());
    assert_int_equal(arena_bytes, WORKLOAD_BYTES);
    assert_int_equal(queues, 1);
    assert_int_equal(jobs, 2);
}

static void a_name_stays_text(void **state)
{
    (void)state;
    char long_name[80], cut_name[80];
    snprintf(long_name, sizeof long_name, "%062d\xc3\xbc", 0);
    snprintf(cut_name, sizeof cut_name, "%062d", 0);
    const char *const names[][2] = {
        {"a\nphyd: \"%s\x1b[2J", "a\nphyd: \"%s\x1b[2J"},
        {"Z\xc3\xbcrich", "Z\xc3\xbcrich"},
        {"Z\xfcrich", "Z?rich"},
        {long_name, cut_name},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct phyd *named;
        assert_int_equal(try_connect(names[i][0], 0, &named), 0);
        json_t *clients = value_at(rig_status(rig), "clients");
        json_t *newest = json_array_get(clients, json_array_size(clients) - 1);
        assert_text_at(newest, "name", names[i][1]);
        phyd_close(named);
    }
    assert_int_equal(log_count(phyd, "\x1b") + log_count(phyd, "a\nphyd"), 0);
    assert_true(log_count(phyd, "\"a\\nphyd: \\\"%s\\u001B[2J\"") > 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_completion_has_its_backend_and_its_times),
        TEST(an_impossible_job_names_its_field),
        TEST(a_job_past_its_deadline_expires),
        TEST(a_full_queue_refuses_the_whole_batch),
        TEST(the_descriptor_wakes_an_event_loop),
        TEST(a_stalled_daemon_means_timeouts_and_nothing_is_lost),
        TEST(a_closed_queue_has_let_go_of_its_buffers),
        TEST(closing_on_a_stalled_daemon_reports_it_or_does_not_wait),
        TEST(threads_share_a_connection),
        TEST(the_arena_is_handed_out_aligned_until_it_is_full),
        TEST(eviction_changes_no_byte),
        TEST(each_limit_is_refused_with_its_remedy),
        TEST(the_status_counts_jobs_and_lists_clients),
        TEST(a_name_stays_text),
    };
    phyd = test_daemon_start(limits);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
