/* The capture folder: its quota, its index, and disks that are full or hang. */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "test/support/recording.h"

static struct rig *rig;
static struct capture_index the_index;

static void start(const char *ini, void (*before_exec)(void))
{
    phyd = test_daemon_start_with(ini, before_exec);
    rig = rig_open(phyd);
}

static void restart(void)
{
    rig_close(rig);
    test_daemon_restart(phyd);
    rig = rig_open(phyd);
}

static int stop(void **state)
{
    (void)state;
    capture_index_free(&the_index);
    rig_close(rig);
    test_daemon_stop(phyd);
    return 0;
}

static const char *path_of(const char *name)
{
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", phyd->captures, name);
    return path;
}

static void put(const char *name, off_t kib)
{
    int fd = open(path_of(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
    assert_return_code(ftruncate(fd, kib << 10), errno);
    close(fd);
}

static bool exists(const char *name)
{
    return access(path_of(name), F_OK) == 0;
}

static void read_index(void)
{
    char error[CAPTURE_ERROR_BYTES];
    capture_index_free(&the_index);
    if (!capture_index_read(phyd->captures, &the_index, error))
        fail_msg("%s", error);
}

static bool is_covered(uint64_t monotonic_ns)
{
    for (size_t i = 0; i < the_index.covered_count; i++)
        if (the_index.covered[i].from.monotonic_ns <= monotonic_ns &&
            monotonic_ns <= the_index.covered[i].to.monotonic_ns)
            return true;
    return false;
}

static void fail_a_msg3(void)
{
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    recording_flush(rig);
}

static void the_quota_takes_recovered_chains_then_the_oldest(void **state)
{
    (void)state;
    static const char *const going[] = {
        "20200103T000000.000000000Z-ok.phycap", "20200104T000000.000000000Z-ok.phycap",
        "20200101T000000.000000000Z.phycap", "20200102T000000.000000000Z.phycap"};
    static const char *const foreign[] = {"notes.txt", "msg3.phycap", ".msg3.phycap.tmp",
                                          "20190101T000000.000000000Z.phycap.keep",
                                          "20190101T000000.1Z.phycap"};
    const char *filler = "20200105T000000.000000000Z.phycap";
    const char *stale = ".20200106T000000.000000000Z.phycap.tmp";
    start("[recorder]\nquota_mib = 1\n", NULL);
    test_daemon_terminate(phyd);
    for (size_t i = 0; i < COUNT_OF(going); i++)
        put(going[i], 4);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        put(foreign[i], 2048);
    put(filler, 1024 - 4 * COUNT_OF(going));
    put(stale, 4);
    restart();

    for (size_t gone = 0; gone < COUNT_OF(going); gone++) {
        recording_flush(rig);
        assert_true(exists(going[gone]));
        fail_a_msg3();
        assert_false(exists(going[gone]));
        assert_int_equal(rig_count(rig, "recorder/bytes"), 1 << 20);
    }
    assert_int_equal(rig_count(rig, "recorder/removed"), COUNT_OF(going));
    assert_true(exists(filler));
    assert_false(exists(stale));
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        assert_true(exists(foreign[i]));
}

/* Only once the queue is open: the limit holds for memfds too, and for the log. */
static void limit_file_size(void)
{
    const struct rlimit limit = {40 << 10, 40 << 10};
    assert_return_code(prlimit(phyd->pid, RLIMIT_FSIZE, &limit, NULL), errno);
}

static void fail_large_msg3s(unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++) {
        struct phyd_job job = rig_decode_silence(rig, qpsk_block(56, 2, 24000));
        job.ldpc.flags = PHYD_LDPC_HARQ | (round ? 0 : PHYD_LDPC_NEW_DATA);
        job.job_class = PHYD_CLASS_URGENT;
        rig_expect(rig, &job, PHYD_NO_SIGNAL);
    }
}

static void run_clean_msg3s(unsigned total)
{
    enum {
        BATCH = 100
    };
    struct phyd_job jobs[BATCH];
    struct phyd_completion done[BATCH];
    rig_reset(rig);
    for (unsigned i = 0; i < BATCH; i++)
        jobs[i] = msg3_round(rig, i, 0, MSG3_CLEAN);
    for (unsigned sent = 0; sent < total; sent += BATCH)
        rig_call_all(rig, jobs, BATCH, done);
}

static void fail_large_jobs(struct rig *client, unsigned jobs)
{
    rig_reset(client);
    struct phyd_job job = rig_decode(client, qpsk_block(56, 2, 100000));
    memset(rig_at(client, job.input), 0, job.input.bytes);
    job.job_class = PHYD_CLASS_URGENT;
    for (unsigned i = 0; i < jobs; i++) {
        rig_expect(client, &job, PHYD_NO_SIGNAL);
        recording_flush(client);
    }
}

/* Four that fail and one that recovers. */
static void run_five_chains(void)
{
    for (unsigned i = 0; i < 5; i++)
        run_msg3_round(rig, 1, 0, MSG3_NOISE);
    run_msg3_round(rig, 1, 1, MSG3_CLEAN);
    recording_flush(rig);
}

static unsigned take_msg3_captures(void)
{
    const struct recording *taken = recording_take(phyd->captures);
    unsigned found = 0;
    for (unsigned i = 0; i < taken->count; i++)
        found += taken->files[i].capture.rounds[0].job.ldpc.coded_bits == 864;
    return found;
}

static void a_flood_evicts_only_its_own_captures(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY "[recorder]\nquota_mib = 1\n", NULL);
    run_five_chains();
    /* Under the cell's own name; then reconnecting, under another; then after restarts. */
    for (unsigned turn = 0; turn < 24; turn++) {
        if (turn > 20)
            test_daemon_terminate(phyd), restart();
        struct rig *flooder = rig_open_as(phyd, turn ? "flooder" : NULL);
        fail_large_jobs(flooder, turn == 0 || turn > 20 ? 12 : 1);
        rig_close(flooder);
        assert_in_range(rig_count(rig, "recorder/bytes"), 800 << 10, 1 << 20);
    }
    run_five_chains();
    assert_int_equal(recording_count(phyd->captures, "-ok.phycap"), 2);
    assert_int_equal(take_msg3_captures(), 10);
}

static void many_small_captures_evict_no_smaller_holders_large_ones(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY "[recorder]\nquota_mib = 1\n", NULL);
    struct rig *cell = rig_open_as(phyd, "cell");
    fail_large_jobs(cell, 4);
    rig_close(cell);
    for (unsigned i = 0; i < 60; i++)
        run_five_chains();
    assert_int_equal(recording_count(phyd->captures, "-ok.phycap"), 0);
    json_int_t files = rig_count(rig, "recorder/files");
    assert_int_equal(files - take_msg3_captures(), 4);
}

static void files_from_the_future_go_before_new_ones(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY "[recorder]\nquota_mib = 1\nindex_mib = 1\n", NULL);
    fail_large_jobs(rig, 10);
    test_daemon_terminate(phyd);
    const struct recording *taken = recording_take(phyd->captures);
    char name[64];
    for (unsigned i = 0; i < taken->count; i++) {
        snprintf(name, sizeof name, "22000101T000000.%09uZ.phycap", i);
        FILE *file = fopen(path_of(name), "we");
        fwrite(taken->files[i].bytes, capture_file_bytes(&taken->files[i].capture), 1, file);
        fchmod(fileno(file), 0640);
        assert_int_equal(fclose(file), 0);
        snprintf(name, sizeof name, "22000101T000000.%09uZ.phyidx", i);
        put(name, 100);
    }
    for (unsigned run = 0; run < 2; run++) {
        restart();
        for (unsigned i = 0; i < 4; i++)
            run_five_chains();
        run_clean_msg3s(1000);
        test_daemon_terminate(phyd);
    }
    assert_false(exists("22000101T000000.000000000Z.phycap"));
    assert_true(exists("22000101T000000.000000009Z.phycap"));
    read_index();
    assert_true(the_index.job_count >= (size_t)2 * (1000 + 4 * 6));
    assert_true(take_msg3_captures() >= 2 * 4 * 4);
}

static void the_folder_is_followed_whatever_is_done_to_it(void **state)
{
    (void)state;
    static const char *const deeds[] = {
        "rm captures/*",
        "rm -r captures",
        "mv captures moved",
        "mkdir new && mv captures old && mv -T new captures",
        "rm captures/*.phycap && for index in captures/*.phyidx; do : >$index; done",
    };
    start(RIG_LONG_EXPIRY, NULL);
    fail_a_msg3();
    for (size_t i = 0; i < COUNT_OF(deeds); i++) {
        char command[256];
        snprintf(command, sizeof command, "cd %s && %s", phyd->folder, deeds[i]);
        freeze_process(phyd->pid);
        assert_int_equal(system(command), 0); // NOLINT(cert-env33-c): our own words
        kill(phyd->pid, SIGCONT);
        /* It notices by itself, and also if a capture comes first. */
        if (i % 2)
            assert_eventually(rig_count(rig, "recorder/lost") == (json_int_t)i + 1 &&
                              rig_count(rig, "recorder/bytes") == 0);
        fail_a_msg3();
        assert_int_equal(recording_count(phyd->captures, CAPTURE_SUFFIX), 1);
        assert_int_equal(rig_count(rig, "recorder/files"), 1);
        assert_int_equal(rig_count(rig, "recorder/bytes"), 4096);
        assert_int_equal(rig_count(rig, "recorder/lost"), i + 1);
        assert_int_equal(rig_count(rig, "recorder/index_dropped"), i + 1);
        recording_flush(rig);
        read_index();
        assert_int_equal(the_index.job_count, 1);
        assert_int_equal(the_index.presence_count, 1);
    }
    assert_int_equal(rig_count(rig, "recorder/dropped"), 0);
    assert_int_equal(log_count(phyd, "was moved, removed or replaced"), 3);
}

static void a_flood_leaves_a_quiet_cells_jobs_in_the_index(void **state)
{
    (void)state;
    start("[recorder]\nindex_mib = 1\n", NULL);
    struct rig *cell = rig_open_as(phyd, "cell");
    for (unsigned i = 0; i < 5; i++)
        run_msg3_round(cell, 1, 0, MSG3_CLEAN);
    uint64_t quiet_ns = phyd_now_ns();
    for (unsigned i = 0; i < 200; i++) {
        run_clean_msg3s(100);
        recording_flush(rig);
        /* Half of the flood comes in short connections. */
        if (i >= 100) {
            rig_close(rig);
            rig = rig_open(phyd);
        }
    }
    rig_close(cell);
    read_index();
    assert_int_equal(the_index.damaged, 0);
    assert_in_range(the_index.job_count, 4000, 8192);
    for (unsigned i = 0; i < 5; i++)
        assert_string_equal(the_index.jobs[i].client.name, "cell");
    assert_false(is_covered(quiet_ns));
}

static void an_open_chain_outlasts_a_kill(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY, NULL);
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    assert_eventually(recording_count(phyd->captures, ".open") == 1);
    run_msg3_round(rig, 1, 1, MSG3_CLEAN);
    assert_rerun(recording_take_one(rig, phyd->captures), "AA");
    assert_int_equal(recording_count(phyd->captures, ".open"), 0);

    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    assert_eventually(recording_count(phyd->captures, ".open") == 1);
    test_daemon_kill(phyd);
    restart();
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_string_equal(capture_end_name(capture->header.end), "killed");
    assert_rerun(capture, "A");
}

static void a_write_that_fails_is_counted_and_leaves_nothing(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY, NULL);
    limit_file_size();
    fail_large_msg3s(2);
    assert_int_equal(phyd_daemon_record(rig->connection, 0, PHYD_RECORD_FLUSH), -EFBIG);
    assert_contains(phyd_error(), "not everything could be written: File too large");
    assert_int_equal(rig_count(rig, "recorder/dropped"), 1);
    assert_int_equal(log_count(phyd, "can't write a capture in"), 1);
    assert_int_equal(recording_count(phyd->captures, ".tmp"), 0);
    fail_large_msg3s(1);
    assert_rerun(recording_take_one(rig, phyd->captures), "A");

    /* The index outgrows the limit too. It goes on in a new file, and admits the gap. */
    run_clean_msg3s(400);
    assert_eventually(phyd_daemon_record(rig->connection, 0, PHYD_RECORD_FLUSH) == 0);
    assert_true(rig_count(rig, "recorder/index_dropped") > 0);
    read_index();
    assert_true(the_index.covered_count > 1);
    assert_int_equal(the_index.presence_count, 1);
}

static void without_io_uring_an_idle_chain_is_written_plainly(void **state)
{
    (void)state;
    start("[harq]\nexpiry_ms = 1\n", deny_io_uring);
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    assert_eventually(recording_count(phyd->captures, CAPTURE_SUFFIX) == 1);
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_int_equal(capture->header.end, CAPTURE_END_TIMEOUT);
    assert_rerun(capture, "A");
    assert_int_equal(log_count(phyd, "io_uring"), 1);
}

/* Each fsync() waits for an answer from a listener that nobody reads. */
static void hang_the_disk(void)
{
    deny_io_uring();
    int listener =
        filter_system_call(__NR_fsync, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener < 0 || fcntl(listener, F_SETFD, 0) < 0)
        fputs("the disk can't be made to hang\n", stderr);
}

static void a_hung_disk_holds_up_nothing(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY "[recorder]\nmemory_mib = 1\n", hang_the_disk);
    if (log_count(phyd, "can't be made to hang"))
        skip();
    unsigned jobs = 0;
    while (rig_count(rig, "recorder/dropped") == 0) {
        assert_in_range(++jobs, 1, 1000);
        rig_reset(rig);
        fail_large_msg3s(1);
        assert_eventually(rig_count(rig, "shadow/checked") == jobs);
    }
    /* The flood has had its share of the memory, and another client still has one. */
    struct rig *other = rig_open(phyd);
    json_int_t dropped = rig_count(rig, "recorder/dropped");
    run_msg3_round(other, 1, 0, MSG3_NOISE);
    run_msg3_round(other, 1, 0, MSG3_NOISE);
    assert_eventually(rig_count(rig, "shadow/checked") == jobs + 2);
    assert_int_equal(rig_count(rig, "recorder/dropped"), dropped);
    rig_close(other);

    recording_set_mode(rig, PHYD_RECORD_FAILURES);
    assert_int_equal(rig_count(rig, "recorder/written"), 0);
    test_daemon_terminate(phyd);
    assert_int_equal(log_count(phyd, "the last captures were not on the disk"), 1);
}

static void the_index_tells_who_submitted_what_across_a_kill(void **state)
{
    (void)state;
    start(RIG_LONG_EXPIRY, NULL);
    struct rig *visitor = rig_open_small(phyd, "visitor", 1);
    rig_check_service(visitor);
    rig_close(visitor);
    assert_eventually(rig_client_count(rig) == 1);
    run_msg3_round(rig, 1, 0, MSG3_CLEAN);
    run_msg3_round(rig, 1, 0, MSG3_NOISE);
    run_msg3_round(rig, 1, 1, MSG3_NOISE);
    uint64_t chain = recording_take_one(rig, phyd->captures)->header.chain;

    recording_set_mode(rig, PHYD_RECORD_OFF);
    uint64_t off_ns = phyd_now_ns();
    run_msg3_round(rig, 1, 0, MSG3_CLEAN);
    recording_set_mode(rig, PHYD_RECORD_URGENT);
    /* With no job and no flush. */
    uint64_t idle_ns = phyd_now_ns();
    assert_eventually((read_index(), is_covered(idle_ns)));
    test_daemon_kill(phyd);
    uint64_t dead_ns = phyd_now_ns();
    restart();
    run_msg3_round(rig, 1, 0, MSG3_CLEAN);
    recording_flush(rig);

    read_index();
    assert_int_equal(the_index.damaged, 0);
    assert_int_equal(the_index.covered_count, 3);
    assert_false(is_covered(off_ns) || is_covered(dead_ns));
    assert_int_equal(the_index.job_count, 4);
    const struct capture_index_job *jobs = the_index.jobs;
    assert_true(is_covered(jobs[0].accepted.monotonic_ns));
    assert_string_equal(jobs[2].client.name, "test_capture_folder");
    struct capture_index_summary third = {.chain = chain,
                                          .tbs = 56,
                                          .coded_bits = 864,
                                          .rnti = 0x4601,
                                          .frame = 701,
                                          .slot = 17,
                                          .kind = PHYD_LDPC_DECODE,
                                          .job_flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT,
                                          .status = PHYD_CRC_FAILED,
                                          .done_flags = PHYD_DONE_DEEP,
                                          .rv = 2};
    assert_memory_equal(&jobs[2].summary, &third, sizeof third);
    assert_true(jobs[1].summary.chain == chain && jobs[1].summary.first_round);
    assert_true(jobs[0].summary.chain != chain && jobs[0].summary.status == PHYD_OK);
    assert_true(jobs[3].client.run != jobs[0].client.run);

    const struct capture_index_presence *presences = the_index.presences;
    assert_int_equal(the_index.presence_count, 3);
    assert_false(presences[0].left);
    assert_in_range(presences[0].to.monotonic_ns, idle_ns, dead_ns);
    assert_string_equal(presences[1].client.name, "visitor");
    assert_true(presences[1].left);
    assert_true(presences[1].to.monotonic_ns < jobs[0].accepted.monotonic_ns);
}

static void the_index_stays_bounded_and_remembers_an_old_client(void **state)
{
    (void)state;
    const unsigned mib_records = (1 << 20) / sizeof(struct capture_index_record);
    start("[recorder]\nindex_mib = 1\n[shadow]\none_in = 0\n", NULL);
    uint64_t connected_ns = phyd_now_ns();
    for (unsigned i = 0; i < 10; i++) {
        run_clean_msg3s(1000);
        recording_flush(rig);
    }
    read_index();
    assert_in_range(the_index.files, 3, 5);
    assert_in_range(the_index.job_count, mib_records / 2, mib_records);
    assert_int_equal(the_index.covered_count, 1);
    assert_false(is_covered(connected_ns));
    assert_int_equal(the_index.presence_count, 1);
    assert_true(the_index.presences[0].from.monotonic_ns < connected_ns);
    assert_int_equal(the_index.presences[0].to.monotonic_ns, the_index.covered[0].to.monotonic_ns);
}

#define TEST(name) cmocka_unit_test_teardown(name, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_quota_takes_recovered_chains_then_the_oldest),
        TEST(a_flood_evicts_only_its_own_captures),
        TEST(many_small_captures_evict_no_smaller_holders_large_ones),
        TEST(files_from_the_future_go_before_new_ones),
        TEST(the_folder_is_followed_whatever_is_done_to_it),
        TEST(a_flood_leaves_a_quiet_cells_jobs_in_the_index),
        TEST(an_open_chain_outlasts_a_kill),
        TEST(a_write_that_fails_is_counted_and_leaves_nothing),
        TEST(without_io_uring_an_idle_chain_is_written_plainly),
        TEST(a_hung_disk_holds_up_nothing),
        TEST(the_index_tells_who_submitted_what_across_a_kill),
        TEST(the_index_stays_bounded_and_remembers_an_old_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
