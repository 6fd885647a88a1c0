#include "test/integration/faults/census.h"

#include <inttypes.h>

static const struct {
    const char *name;
    int64_t slack;
} items[CENSUS_ITEMS] = {
    [CENSUS_CLIENTS] = {"clients", 0},
    [CENSUS_DESCRIPTORS] = {"descriptors", 0},
    [CENSUS_THREADS] = {"threads", 0},
    [CENSUS_SHARED_MAPPINGS] = {"shared mappings", 0},
    [CENSUS_HARQ_BYTES] = {"bytes of soft bits", 0},
    [CENSUS_WEIGHT_BYTES] = {"bytes of weights", 0},
    [CENSUS_DEVICE_BYTES] = {"device bytes", 0},
    [CENSUS_MAPPINGS] = {"mappings", 0},
    /* The heap keeps some of its highest tide. */
    [CENSUS_ALLOCATED_BYTES] = {"bytes allocated", 1 << 20},
    /* What was allocated at start-up becomes resident as it is first used. */
    [CENSUS_RESIDENT_BYTES] = {"bytes resident", 16 << 20},
};

static unsigned compared_items(void)
{
    return SANITIZED || getenv("PHYD_TEST_WRAPPER") ? CENSUS_MAPPINGS : CENSUS_ITEMS;
}

/* The kernel starts and ends io_uring's workers, "iou-wrk-PID", as it sees fit. */
static int64_t count_threads(pid_t pid)
{
    int64_t before, all;
    do {
        before = proc_count(pid, "task/*/comm", "iou-");
        all = proc_count(pid, "task/*/comm", "");
    } while (proc_count(pid, "task/*/comm", "iou-") != before);
    return all - before;
}

static struct census count(struct rig *observer)
{
    pid_t pid = phyd->pid;
    struct census census = {.of = {[CENSUS_CLIENTS] = (int64_t)rig_client_count(observer),
                                   [CENSUS_HARQ_BYTES] = rig_count(observer, "harq/bytes"),
                                   [CENSUS_WEIGHT_BYTES] = rig_count(observer, "weights/bytes"),
                                   [CENSUS_DEVICE_BYTES] = rig_count(observer, "device_bytes")}};
    /* After this, with a full disk too, the daemon has closed its captures and our last status. */
    phyd_daemon_record(observer->connection, PHYD_RECORD_UNCHANGED, PHYD_RECORD_FLUSH);
    census.of[CENSUS_DESCRIPTORS] = open_descriptors(pid);
    census.of[CENSUS_THREADS] = count_threads(pid);
    census.of[CENSUS_SHARED_MAPPINGS] = shared_mappings(pid);
    census.of[CENSUS_MAPPINGS] = proc_count(pid, "maps", "");
    census.of[CENSUS_ALLOCATED_BYTES] = (int64_t)proc_status(pid, "VmData:", 10) * 1024;
    census.of[CENSUS_RESIDENT_BYTES] = resident_bytes(pid);
    return census;
}

struct census census_take(struct rig *observer, const struct census *bare)
{
    if (bare) {
        assert_eventually((int64_t)rig_client_count(observer) == bare->of[CENSUS_CLIENTS]);
        assert_eventually(shared_mappings(phyd->pid) == bare->of[CENSUS_SHARED_MAPPINGS]);
    }
    return count(observer);
}

static bool has_grown(const struct census *before, const struct census *after)
{
    for (unsigned item = 0; item < compared_items(); item++)
        if (after->of[item] > before->of[item] + items[item].slack)
            return true;
    return false;
}

struct census census_await(struct rig *observer, const struct census *usual)
{
    const useconds_t pause_us = 5000;
    uint64_t give_up_ns = phyd_now_ns() + TEST_PATIENCE_NS;
    for (;; usleep(pause_us)) {
        struct census now = count(observer);
        if (!has_grown(usual, &now))
            return now;
        if (phyd_now_ns() > give_up_ns) {
            census_print(usual, &now);
            fail_msg("the daemon holds more than it did");
        }
    }
}

void census_print(const struct census *before, const struct census *after)
{
    for (unsigned item = 0; item < compared_items(); item++)
        print_message("%-20s %12" PRId64 " before, %12" PRId64 " after\n", items[item].name,
                      before->of[item], after->of[item]);
}
