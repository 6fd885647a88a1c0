/* A client that lays LDPC jobs out in its arena, at odd offsets and with guard bytes between them,
 * and fails the test if the daemon changes any byte that is not a job's output. */
#ifndef TEST_SUPPORT_RIG_H
#define TEST_SUPPORT_RIG_H

#include <phyd/phyd.h>

#include "test/support/coding.h"
#include "test/support/daemon.h"

enum {
    RIG_DEPTH = 1024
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

struct rig *rig_open(const struct test_daemon *daemon);
/* The same, under another name than the program's. */
struct rig *rig_open_as(const struct test_daemon *daemon, const char *name);
void rig_close(struct rig *rig);

/* cmocka fixtures: the first two for a group, and the others for each test, whose state is then a
 * rig on the group's daemon. */
void rig_start_daemon(const char *ini);
int rig_stop_daemon(void **state);
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* Another client of the group's daemon. */
struct rig *rig_open_another(void);

/* From `low` to `high`, both included. */
unsigned rig_between(struct rig *rig, unsigned low, unsigned high);

/* Filled with a pattern, and aligned to `alignment` bytes, up to 8, or by chance to more. */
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
/* The same, with the LLRs of a bare payload sent over a perfect channel, or a noisy one. */
struct phyd_job rig_decode_clean(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload);
struct phyd_job rig_decode_noisy(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload,
                                 double esn0_db);

/* One submit, unchecked. Completions come in the jobs' order. */
void rig_submit(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                struct phyd_completion *completions);

/* Runs one job, and checks the guards. */
struct phyd_completion rig_run(struct rig *rig, const struct phyd_job *job);
/* The same, and requires the status. */
struct phyd_completion rig_expect(struct rig *rig, const struct phyd_job *job,
                                  enum phyd_status status);
/* The same, and requires success with this output. */
struct phyd_completion rig_expect_output(struct rig *rig, const struct phyd_job *job,
                                         const uint8_t *output);

#endif
