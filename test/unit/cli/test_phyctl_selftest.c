/* phyctl selftest against a session that gets one answer wrong, which no real daemon will do. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/work.h"
#include "kernels/selftest/selftest.h"
#include "test/support/check.h"

static uint64_t spoiled_case;

int session_open(struct session *session, uint64_t arena_bytes, unsigned depth)
{
    (void)depth;
    *session = (struct session){.arena = zeroed(arena_bytes), .arena_bytes = arena_bytes};
    return STATUS_OK;
}

void session_close(struct session *session)
{
    free(session->arena);
}

const char *session_backend(const struct session *session)
{
    (void)session;
    return "mock";
}

static struct phyd_completion copy_answer(const struct phyd_job *job, uint8_t *arena)
{
    uint8_t *output = arena + job->output.offset;
    memcpy(output, output + SELFTEST_ANSWER_AT, job->output.bytes);
    bool fails = job->cookie == SELFTEST_FIRST_ROUND;
    return (struct phyd_completion){.cookie = job->cookie,
                                    .status = fails ? PHYD_CRC_FAILED : PHYD_OK};
}

static struct phyd_completion run_job(struct session *session, const struct phyd_job *job)
{
    struct phyd_completion completion;
    if (job->cookie < LDPC_SELFTEST_CASES) {
        struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
        assert_non_null(cpu);
        completion = job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, job, session->arena,
                                   session->arena_bytes);
        ldpc_cpu_destroy(cpu);
    } else if (job->cookie >= SELFTEST_MSG3) {
        struct cpu_workspace cpu;
        assert_int_equal(cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL), 0);
        completion = job_run_alone(&cpu, job, session->arena, session->arena_bytes);
        cpu_workspace_close(&cpu);
    } else {
        completion = copy_answer(job, session->arena);
    }
    if (job->cookie == spoiled_case && job->cookie == SELFTEST_SECOND_ROUND)
        completion = (struct phyd_completion){
            .cookie = job->cookie, .status = PHYD_CRC_FAILED, .flags = PHYD_DONE_HARQ_LOST};
    else if (job->cookie == spoiled_case)
        session->arena[job->output.offset] ^= 0x80;
    return completion;
}

int session_run_all(struct session *session, const struct phyd_job *jobs, unsigned count,
                    struct phyd_completion *completions)
{
    for (unsigned i = 0; i < count; i++)
        completions[i] = run_job(session, &jobs[i]);
    return 0;
}

/* No job here ends without a result. */
int session_explain(int error)
{
    return error;
}

int require_result(const struct phyd_completion *completion)
{
    return completion->status;
}

/* `option` may be NULL. */
static void assert_fails_with(char *option, const char *report)
{
    FILE *capture = tmpfile();
    assert_non_null(capture);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    assert_true(saved >= 0);
    dup2(fileno(capture), STDOUT_FILENO);
    int status = command_selftest(option ? 2 : 1, (char *[]){(char[]){"selftest"}, option, NULL});
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);

    char printed[512] = "";
    assert_true(pread(fileno(capture), printed, sizeof printed - 1, 0) > 0);
    fclose(capture);
    assert_string_equal(printed, report);
    assert_int_equal(status, STATUS_FAILED);
}

static void a_wrong_answer_is_named_and_fails(void **state)
{
    (void)state;
    spoiled_case = 0;
    assert_fails_with(NULL, "FAIL  encode, base graph 1, Zc 2: the coded bits differ\n"
                            "FAIL  227 of 228 known answers are right on mock\n");
    spoiled_case = SELFTEST_PRECODE;
    assert_fails_with(NULL, "FAIL  precoding: the samples differ\n"
                            "FAIL  227 of 228 known answers are right on mock\n");
    spoiled_case = SELFTEST_SECOND_ROUND;
    assert_fails_with(NULL, "FAIL  second HARQ round: crc-failed\n"
                            "FAIL  227 of 228 known answers are right on mock\n");
    spoiled_case = 1;
    assert_fails_with((char[]){"--json"},
                      "{\"operation\": \"decode\", \"base_graph\": 1, \"lifting\": 2, "
                      "\"difference\": \"the payload differs\"}\n"
                      "{\"backend\": \"mock\", \"passed\": 227, \"failed\": 1, \"skipped\": 0}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_wrong_answer_is_named_and_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
