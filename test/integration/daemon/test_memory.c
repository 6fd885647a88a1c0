/* The CPU backend's resident memory, beside arenas, the HARQ buffers in use and the recorder. */
#include "proto/queue_memory.h"
#include "test/support/rig.h"

#define LIMIT_BYTES (INT64_C(64) << 20)
/* Little, so that what it leaves untouched can hide nothing else. */
#define RECORDER_BYTES (INT64_C(4) << 20)
#define SETTINGS RIG_LONG_EXPIRY "[recorder]\nmemory_mib = 4\n"

enum {
    BLOCKS = 187,
    ROUNDS = 12, /* their soft bits alone are past the limit */
};

static struct rig *rig;
static struct rig *flood;

static int64_t own_bytes(void)
{
    int64_t arenas =
        (int64_t)(phyd_arena_bytes(rig->connection) + phyd_arena_bytes(flood->connection));
    return resident_bytes(phyd->pid) - arenas - RECORDER_BYTES - rig_count(flood, "harq/bytes");
}

static void check_limit(const char *when)
{
    int64_t bytes = own_bytes();
    print_message("%s: %d MiB\n", when, (int)(bytes >> 20));
    assert_true(bytes < LIMIT_BYTES);
}

/* Each fills the whole buffer of every block with the same LLR, which is no codeword. */
static void store_largest_blocks(void)
{
    struct phyd_ldpc coding = qpsk_block(PHYD_MAX_TBS, 1, BLOCKS * NR_MAX_BUFFER_BITS);
    coding.max_iterations = 1;
    struct phyd_job job = rig_decode(rig, harq_round(coding, 0));
    memset(rig_at(rig, job.input), -CLEAN_LLR, job.input.bytes);
    for (; job.ldpc.harq_id < ROUNDS; job.ldpc.harq_id++)
        rig_expect(rig, &job, PHYD_CRC_FAILED);
}

static void stays_under_64_mib(void **state)
{
    phyd = test_daemon_start(*state);
    rig = rig_open(phyd);
    flood = rig_open_small(phyd, "flood", QUEUE_MAX_DEPTH);
    check_limit("idle");

    store_largest_blocks();
    for (unsigned i = 0; i < QUEUE_MAX_DEPTH; i++) {
        struct phyd_job job = workload_noise(i, i % 16);
        job.ldpc.effort = PHYD_EFFORT_DEEP;
        rig_send(flood, job);
    }
    check_limit("under load");
    for (unsigned i = 0; i < QUEUE_MAX_DEPTH; i++)
        rig_wait(flood);

    for (uint64_t id = 0; id < ROUNDS; id++)
        rig_expect(rig, &(struct phyd_job){.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = id}, PHYD_OK);
    assert_eventually(own_bytes() < LIMIT_BYTES);

    rig_close(flood);
    rig_close(rig);
    test_daemon_stop(phyd);
}

int main(void)
{
    if (SANITIZED || getenv("PHYD_TEST_WRAPPER") || test_backend() != PHYD_BACKEND_CPU) {
        puts("skipped: the limit is for the cpu backend, with no sanitizer and no wrapper");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(stays_under_64_mib, SETTINGS "[cpu]\nworkers = 1\n"),
        cmocka_unit_test_prestate(stays_under_64_mib, SETTINGS "[cpu]\nworkers = 16\n"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
