/* The whole server, in a process of its own, on a mock backend that faults. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "daemon/control/server.h"
#include "test/support/recording.h"
#include "test/unit/daemon/mock_backend.h"

enum {
    JOBS = 10
};

static _Noreturn void serve(struct config *config, int log_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log_fd, STDERR_FILENO);
    static struct mock_backend mock;
    mock_open(&mock, JOBS / 2);
    mock_break(&mock);
    int folder_fd;
    if (folder_open(config, &folder_fd))
        server_run(config, &mock.base, folder_fd);
    _exit(EXIT_SUCCESS);
}

static void skip_to_line(FILE *log, const char *part)
{
    char line[1024];
    do
        assert_non_null(fgets(line, sizeof line, log));
    while (!strstr(line, part));
}

static void remove_index_and_folder(const char *folder)
{
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*" CAPTURE_INDEX_SUFFIX, folder);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    unlink(found.gl_pathv[0]);
    globfree(&found);
    assert_return_code(rmdir(folder), errno);
}

static void fails_the_jobs_logs_the_cause_and_exits(void **state)
{
    (void)state;
    char folder[] = "/tmp/phyd-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct config config = config_defaults();
    snprintf(config.socket, sizeof config.socket, "%s/phyd.sock", folder);
    snprintf(config.capture_folder, sizeof config.capture_folder, "%s", folder);
    int log_pipe[2];
    assert_return_code(pipe(log_pipe), errno);
    pid_t server = fork();
    if (server == 0)
        serve(&config, log_pipe[1]);
    close(log_pipe[1]);
    FILE *log = fdopen(log_pipe[0], "r");
    skip_to_line(log, "ready");

    struct rig *rig = rig_connect(config.socket, NULL, WORKLOAD_BYTES, JOBS);
    workload_fill(rig->arena);
    struct phyd_job jobs[JOBS];
    for (unsigned i = 0; i < JOBS; i++)
        jobs[i] = workload_encode(i);
    jobs[0] = (struct phyd_job){.kind = PHYD_FFT,
                                .input = {0, 32},
                                .output = {32, 32},
                                .fft = {.points = 8, .transforms = 1}};
    assert_int_equal(phyd_submit(rig->queue, jobs, JOBS), 0);
    int status;
    assert_int_equal(waitpid(server, &status, 0), server);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), EXIT_FAILURE);
    skip_to_line(log, "device fault: the mock was told to break");

    for (unsigned i = 0; i < JOBS; i++)
        assert_int_equal(rig_wait(rig).status, PHYD_DEVICE_FAULT);
    struct phyd_completion completion;
    assert_int_equal(phyd_wait(rig->queue, &completion, 1, -1), -ENOTCONN);
    rig_close(rig);
    fclose(log);

    /* Whatever their class: those on the backend, and the one that it had no room for. */
    const struct recording *taken = recording_take(folder);
    assert_int_equal(taken->count, JOBS / 2 + 1);
    for (unsigned i = 0; i < taken->count; i++) {
        assert_int_equal(taken->files[i].capture.header.end, CAPTURE_END_DEVICE_FAULT);
        const struct capture_round *round = taken->files[i].capture.rounds;
        assert_true(capture_round_has_input(round));
        if (round->job.kind != PHYD_FFT)
            assert_rerun(&taken->files[i].capture, "R");
    }
    remove_index_and_folder(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fails_the_jobs_logs_the_cause_and_exits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
