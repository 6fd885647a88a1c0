/* A private phyd for a test, in a temporary folder, on the backend that PHYD_TEST_BACKEND names.
 *
 * These may be called from main(), a fixture or a test. When one fails it prints the cause and the
 * daemon's log, and ends the test program with a failure. A daemon never outlives the thread that
 * started it. */
#ifndef TEST_SUPPORT_DAEMON_H
#define TEST_SUPPORT_DAEMON_H

#include <phyd/job.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    TEST_SKIPPED = 77, /* the exit status that shows a test program as skipped */
    /* How long to wait for what must happen; enough for a daemon under compute-sanitizer. */
    TEST_PATIENCE_MS = 180 * 1000,
};

#define TEST_PATIENCE_NS (TEST_PATIENCE_MS * INT64_C(1000000))

struct test_daemon {
    pid_t pid;       /* phyd itself; 0 when it is not running */
    pid_t child;     /* the same, or its PHYD_TEST_WRAPPER */
    char folder[80]; /* removed, with the files in it, by test_daemon_stop() */
    char socket[96];
    char config_path[96];
    char log_path[96];
    char captures[96];         /* the capture folder, within the former */
    const char *faulty_client; /* for --inject-fault; or NULL */
    void (*before_exec)(void);
    const char *program;        /* a path, in place of phyd's; or NULL */
    const char *const *options; /* follow the usual ones, and end with NULL; or NULL */
};

enum phyd_backend test_backend(void);

/* The whole number in that environment variable, or `unset`. */
uint64_t test_setting(const char *name, uint64_t unset);
/* PHYD_TEST_SEED, or 1. */
uint64_t test_seed(void);

/* Prints why, and returns the exit status: skipped, unless PHYD_TEST_REQUIRE_GPU is 1. */
int test_lacks_gpu(const char *why);

/* A folder of PHYD_TEST_SHARED, which is no part of the repository. If it is missing, this names
 * its `contents` and exits with TEST_SKIPPED. */
const char *test_shared_folder(const char *name, const char *contents);

void remove_tree(const char *folder);

/* The path of a program in PHYD_TEST_BIN. The caller frees it. */
char *test_program(const char *name);

/* Returns once the daemon accepts clients. `ini` is its configuration, or NULL. If the CUDA backend
 * is wanted and can't be opened, exits with TEST_SKIPPED, unless PHYD_TEST_REQUIRE_GPU is 1.
 * A GPU is slow to plan transforms, so it plans none unless `ini` has an [fft] section. */
struct test_daemon *test_daemon_start(const char *ini);

/* The same; `before_exec` runs in the new process, to restrict it. */
struct test_daemon *test_daemon_start_with(const char *ini, void (*before_exec)(void));

/* The same, with --inject-fault. */
struct test_daemon *test_daemon_start_faulty(const char *ini, const char *client);

/* For a test that acts before the start. The first makes only the folder and the configuration. The
 * second starts the process, but does not wait for it or set `pid`, as test_daemon_restart() does.
 */
struct test_daemon *test_daemon_prepare(const char *ini);
void test_daemon_spawn(struct test_daemon *daemon);

/* Writes the configuration anew. */
void test_daemon_configure(const struct test_daemon *daemon, const char *ini);

/* The same; then sends SIGHUP, waits for the outcome, and returns whether the file was taken. */
bool test_daemon_reload(const struct test_daemon *daemon, const char *ini);

/* Waits for the process to end, and returns its wait status. */
int test_daemon_await_end(struct test_daemon *daemon);

/* Sends SIGTERM and requires exit status 0. The folder stays. */
void test_daemon_terminate(struct test_daemon *daemon);

/* Sends SIGKILL and waits for the end. The folder stays, with the stale socket in it. */
void test_daemon_kill(struct test_daemon *daemon);

/* Terminates the daemon if it is running. Then starts a new process on the same socket, with an
 * empty log. */
void test_daemon_restart(struct test_daemon *daemon);

/* Terminates the daemon if it is running, removes its folder and frees it. */
void test_daemon_stop(struct test_daemon *daemon);

/* What the daemon has logged so far. The caller frees it. */
char *test_daemon_log(const struct test_daemon *daemon);

#endif
