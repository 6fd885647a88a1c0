/* What a daemon has recorded, and the jobs that make it record. Failures fail the test. */
#ifndef TEST_SUPPORT_RECORDING_H
#define TEST_SUPPORT_RECORDING_H

#include "kernels/job/rerun.h"
#include "proto/capture/index.h"
#include "test/support/rig.h"

struct recorded_file {
    char name[64];
    uint8_t *bytes;
    struct capture capture;
};

struct recording {
    unsigned count;
    struct recorded_file *files; /* by name */
};

/* Parses every capture in the folder, and removes it. The result lasts until the next call. */
const struct recording *recording_take(const char *folder);

/* The same after a flush, requiring exactly one capture. */
const struct capture *recording_take_one(struct rig *rig, const char *folder);

void recording_flush(struct rig *rig);
/* rig_count() after a flush. */
json_int_t flushed_count(struct rig *rig, const char *path);
void recording_set_mode(struct rig *rig, enum phyd_record_mode mode);

/* How many names in the folder end so. */
unsigned recording_count(const char *folder, const char *ending);

/* Requires these comparisons of the rounds with the CPU, a letter each: A agrees, D differs,
 * I no input, R no result, M a round is missing, V another version of the arithmetic. */
void assert_rerun(const struct capture *capture, const char *expected);

/* The CPU's output for a signal job, for the caller to free. */
struct sample *rerun_samples(const struct capture_round *round);

enum msg3_signal {
    MSG3_NOISE,
    MSG3_CLEAN,
};

/* An urgent harq_round() of a Msg3. */
struct phyd_job msg3_round(struct rig *rig, uint64_t harq_id, unsigned round,
                           enum msg3_signal signal);

/* Runs it, and requires that only a clean one decodes. */
void run_msg3_round(struct rig *rig, uint64_t harq_id, unsigned round, enum msg3_signal signal);

/* For test_daemon_start_with(): as a container's default profile does. */
void deny_io_uring(void);

/* Gives the process a seccomp filter that answers one system call so. Returns seccomp()'s result.
 */
int filter_system_call(unsigned number, unsigned action, unsigned flags);

#endif
