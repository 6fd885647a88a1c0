#include "kernels/selftest/selftest.h"

#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "proto/kinds.h"
#include "proto/ldpc_layout.h"

/* Jobs of different codes go in together, as they do in service. */
enum {
    BATCH = 32
};

struct selftest {
    bool lacked_room;
    struct session session;
    unsigned passed;
    unsigned skipped; /* cases that the daemon had no room for */
};

static void report_failure(const struct phyd_job *job, const char *difference)
{
    char name[SELFTEST_NAME_BYTES];
    if (!common_options.json)
        printf("FAIL  %s: %s\n", selftest_name(job, name), difference);
    else if (job->cookie < LDPC_SELFTEST_CASES)
        print_json(json_pack("{s:s, s:i, s:i, s:s}", "operation",
                             ldpc_is_decode(job) ? "decode" : "encode", "base_graph",
                             job->ldpc.base_graph, "lifting", job->ldpc.lifting, "difference",
                             difference));
    else
        print_json(json_pack("{s:s, s:s}", "operation", selftest_name(job, name), "difference",
                             difference));
}

static int run_batch(struct selftest *test, unsigned first, unsigned count)
{
    uint8_t *arena = test->session.arena;
    struct phyd_job jobs[BATCH] = {0};
    for (unsigned i = 0; i < count; i++) {
        jobs[i] = selftest_prepare(first + i, SELFTEST_MOST_POINTS, arena,
                                   (uint64_t)i * SELFTEST_CASE_BYTES);
        jobs[i].flags |= PHYD_JOB_UNRECORDED;
        /* In any other class, a daemon with a GPU may route these small jobs to the CPU. */
        if (job_family_of(&jobs[i]) == FAMILY_LDPC)
            jobs[i].job_class = PHYD_CLASS_BACKGROUND;
    }

    struct phyd_completion completions[BATCH];
    int error = session_run_all(&test->session, jobs, count, completions);
    if (error)
        return session_explain(error);
    for (const struct phyd_completion *done = completions; done < completions + count; done++) {
        if (shows_daemon_gone(done))
            return require_result(done);
        if (done->cookie - first >= count)
            return check_failed("the daemon completed a job that was not submitted");
        const struct phyd_job *job = &jobs[done->cookie - first];
        const char *difference = selftest_check(job, arena, done);
        if (selftest_was_skipped(job, done, &test->lacked_room))
            test->skipped++;
        else if (difference)
            report_failure(job, difference);
        else
            test->passed++;
    }
    return STATUS_OK;
}

static int summarize(const struct selftest *test)
{
    unsigned failed = SELFTEST_CASES - test->passed - test->skipped;
    const char *backend = session_backend(&test->session);
    if (common_options.json)
        print_json(json_pack("{s:s, s:i, s:i, s:i}", "backend", backend, "passed",
                             (int)test->passed, "failed", (int)failed, "skipped",
                             (int)test->skipped));
    else
        printf("%s  %u of %u known answers are right on %s\n", failed ? "FAIL" : "PASS",
               test->passed, test->passed + failed, backend);
    if (test->skipped)
        complain("warning: the daemon had no room for %u more (it is busy, or its deep_limit_bits "
                 "or its memory for HARQ, weights or the uplink is low)",
                 test->skipped);
    return failed ? STATUS_FAILED : STATUS_OK;
}

int command_selftest(int argc, char **argv)
{
    static const struct command_help help = {
        .text =
            "Send known answers through the running daemon: an encode and a noisy "
            "decode for each lifting size of both LDPC base graphs, a few decodes that need the "
            "deep "
            "pass, a transport block with and without HARQ, and FFT, beamforming, OFDM and uplink "
            "jobs."};
    options_parse(&help, argc, argv);

    struct selftest test = {0};
    exit_unless_ok(session_open(&test.session, (uint64_t)BATCH * SELFTEST_CASE_BYTES, BATCH));
    for (unsigned first = 0; first < SELFTEST_CASES; first += BATCH)
        exit_unless_ok(run_batch(&test, first, min_unsigned(BATCH, SELFTEST_CASES - first)));
    int status = summarize(&test);
    session_close(&test.session);
    return status;
}
