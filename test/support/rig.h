/* A client of a real daemon, through libphyd. Whatever goes wrong fails the test.
 *
 * It lays jobs out in its arena at odd offsets, with guard bytes between them, so that it can tell
 * if the daemon changes a byte that is not a job's output. */
#ifndef TEST_SUPPORT_RIG_H
#define TEST_SUPPORT_RIG_H

#include <phyd/phyd.h>

#include "test/support/coding.h"
#include "test/support/json.h"
#include "test/support/probe.h"
#include "test/support/workload.h"

enum {
    RIG_ARENA_BYTES = 32 << 20,
    RIG_DEPTH = 1024,
};

/* Configuration under which no HARQ round expires, however slowly the daemon runs. */
#define RIG_LONG_EXPIRY "[harq]\nexpiry_ms = 3600000\n"
/* And under which no deep pass is skipped, however many jobs fail at once. */
#define RIG_UNLIMITED_DEEP "[ldpc]\ndeep_limit_bits = 1000000000\n"

struct rig {
    struct phyd *connection;
    struct phyd_queue *queue;
    uint8_t *arena;
    uint64_t used;   /* bytes of the arena, the last guard included */
    uint64_t random; /* seeded by PHYD_TEST_SEED, if that is set */
};

/* The daemon that a program's tests share. main() starts it, and gives cmocka rig_stop_daemon() as
 * the group's teardown. */
extern struct test_daemon *phyd;
int rig_stop_daemon(void **state);

/* cmocka fixtures, which make a test's state a rig_open() on that daemon. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* Connecting. A NULL name stands for the program's. */

/* With RIG_ARENA_BYTES and RIG_DEPTH. Both require the backend of test_backend(). */
struct rig *rig_open(const struct test_daemon *daemon);
struct rig *rig_open_as(const struct test_daemon *daemon, const char *name);
/* With an arena that holds just the jobs of workload.h. */
struct rig *rig_open_small(const struct test_daemon *daemon, const char *name, unsigned depth);
/* With an empty arena. */
struct rig *rig_connect(const char *socket, const char *name, uint64_t arena_bytes, unsigned depth);
void rig_close(struct rig *rig);

/* A bare connection to the shared daemon, which may refuse it. Returns phyd_connect()'s result. */
int try_connect(const char *name, uint64_t arena_bytes, struct phyd **connection);

/* The daemon's status */

/* It lasts until the next call of any of these. */
json_t *rig_status(struct rig *rig);
/* An integer of it, such as "harq/bytes". */
json_int_t rig_count(struct rig *rig, const char *path);
size_t rig_client_count(struct rig *rig);
/* What the daemon has completed for the clients of one process. */
json_int_t rig_jobs_of(struct rig *rig, pid_t pid);
/* The same for the client of that name, which must be there. */
unsigned rig_jobs_named(struct rig *rig, const char *name);

/* Laying jobs out, in rig_jobs.c. These need only an arena, and no connection. */

/* From `low` to `high`, both included. */
unsigned rig_between(struct rig *rig, unsigned low, unsigned high);
/* From -1 to 1. */
double rig_uniform(struct rig *rig);
void rig_fill_floats(struct rig *rig, struct phyd_span span);
void rig_fill_doubles(struct rig *rig, struct phyd_span span);
/* A random_payload(), which lasts until the next call. */
const uint8_t *rig_payload(struct rig *rig, struct phyd_ldpc coding);

/* Filled with a pattern, and aligned to `alignment` bytes, up to 16, or by chance to more. */
struct phyd_span rig_take(struct rig *rig, uint64_t bytes, unsigned alignment);
/* Takes back every span. */
void rig_reset(struct rig *rig);

static inline void *rig_at(const struct rig *rig, struct phyd_span span)
{
    return rig->arena + span.offset;
}

struct phyd_job rig_encode(struct rig *rig, struct phyd_ldpc coding, const uint8_t *input);
/* With block_results. The caller writes the LLRs. */
struct phyd_job rig_decode(struct rig *rig, struct phyd_ldpc coding);
/* The same, with LLRs of zero. */
struct phyd_job rig_decode_silence(struct rig *rig, struct phyd_ldpc coding);
/* The same, with the LLRs of a bare payload sent over a perfect channel, or a noisy one. */
struct phyd_job rig_decode_clean(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload);
struct phyd_job rig_decode_noisy(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload,
                                 double esn0_db);

/* Gives an FFT, beamforming, OFDM or weights job its spans, at any alignment that is allowed, and
 * fills its input with noise: up to 4000 in each part, or for an upload up to one. */
struct phyd_job rig_signal(struct rig *rig, struct phyd_job job);
struct phyd_job rig_upload(struct rig *rig, struct phyd_weights weights);

/* Both take every span, the one for progress included. The first leaves the arrays to the caller.
 * The second's mask is all inside, and its field, source and receivers are zero. */
struct phyd_job rig_convolve(struct rig *rig, struct phyd_convolve convolve);
struct phyd_job rig_wave(struct rig *rig, struct phyd_wave wave);

/* One signal and one filter, of rank 1, with one type throughout. */
struct phyd_convolve row_convolution(uint32_t samples, uint32_t taps, enum phyd_element type);

/* Of a convolve or wave job. The second may be called while the job runs. */
struct phyd_progress *rig_progress(const struct rig *rig, const struct phyd_job *job);
uint64_t rig_done_so_far(const struct rig *rig, const struct phyd_job *job);

/* Running jobs, with no look at the arena */

void rig_send(struct rig *rig, struct phyd_job job);
struct phyd_completion rig_wait(struct rig *rig);
/* Both of those. Requires that the completion is this job's. */
struct phyd_completion rig_call(struct rig *rig, struct phyd_job job);
/* The same in one submit, with cookies from 0. Completions come in the jobs' order. */
void rig_call_all(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                  struct phyd_completion *completions);

/* Running jobs, of which nothing but the outputs may change in the arena */

struct phyd_completion rig_run(struct rig *rig, const struct phyd_job *job);
/* The same, and requires the status. */
struct phyd_completion rig_expect(struct rig *rig, const struct phyd_job *job,
                                  enum phyd_status status);
/* The same, and requires success on the backend of test_backend(). */
struct phyd_completion rig_expect_ok(struct rig *rig, const struct phyd_job *job);
/* The same, with this output. */
struct phyd_completion rig_expect_output(struct rig *rig, const struct phyd_job *job,
                                         const uint8_t *output);
/* The same for a convolve or wave job, with complete progress. */
struct phyd_completion rig_run_long(struct rig *rig, const struct phyd_job *job);
/* Submits signal jobs at once, and gives each to signal_check() with the latest upload of its
 * weights among them. */
void rig_run_signals(struct rig *rig, const struct phyd_job *jobs, unsigned count, bool by_formula,
                     struct phyd_completion *completions);

/* For a small rig. Both require the right result of a workload_encode(): the first of the next
 * completion, and the second of a job that it submits. */
void rig_check_next(struct rig *rig);
void rig_check_service(struct rig *rig);

#endif
