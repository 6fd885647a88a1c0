#include "test/support/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/exit_status.h"
#include "proto/clock.h"

enum {
    MAX_ARGUMENTS = 64,
    MAX_OPTIONS = 16,
    POLL_US = 2000,
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void remove_tree(const char *folder)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void leave(const struct test_daemon *daemon, int exit_status)
{
    if (daemon) {
        if (daemon->pid)
            kill(daemon->pid, SIGKILL);
        char *log = test_daemon_log(daemon);
        fputs(log, stderr);
        free(log);
        remove_tree(daemon->folder);
    }
    /* Not exit(): a leak checker would replace the status over what the caller still holds. */
    fflush(NULL);
    _exit(exit_status);
}

__attribute__((format(printf, 2, 3))) static _Noreturn void
give_up(const struct test_daemon *daemon, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    leave(daemon, EXIT_FAILURE);
}

enum phyd_backend test_backend(void)
{
    const char *name = getenv("PHYD_TEST_BACKEND");
    if (!name || strcmp(name, "cpu") == 0)
        return PHYD_BACKEND_CPU;
    if (strcmp(name, "cuda") != 0)
        give_up(NULL, "PHYD_TEST_BACKEND is '%s'; set it to cpu or cuda", name);
    return PHYD_BACKEND_CUDA;
}

uint64_t test_setting(const char *name, uint64_t unset)
{
    const char *text = getenv(name);
    if (!text)
        return unset;
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 0);
    if (errno || end == text || *end || *text == '-')
        give_up(NULL, "%s is '%s'; set it to a whole number", name, text);
    return value;
}

uint64_t test_seed(void)
{
    return test_setting("PHYD_TEST_SEED", 1);
}

static bool requires_gpu(void)
{
    const char *required = getenv("PHYD_TEST_REQUIRE_GPU");
    return required && strcmp(required, "1") == 0;
}

int test_lacks_gpu(const char *why)
{
    fprintf(stderr, "this test needs a GPU: %s\n", why);
    return requires_gpu() ? EXIT_FAILURE : TEST_SKIPPED;
}

const char *test_shared_folder(const char *name, const char *contents)
{
    static char folder[PATH_MAX];
    const char *shared = getenv("PHYD_TEST_SHARED");
    snprintf(folder, sizeof folder, "%s/%s", shared ? shared : "", name);
    if (!shared || access(folder, R_OK) != 0) {
        printf("skipped: %s are not in $PHYD_TEST_SHARED/%s\n", contents, name);
        leave(NULL, TEST_SKIPPED);
    }
    return folder;
}

char *test_program(const char *name)
{
    const char *folders = getenv("PHYD_TEST_BIN");
    for (const char *folder = folders; folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        char *path;
        if (asprintf(&path, "%.*s/%s", length, folder, name) < 0)
            give_up(NULL, "out of memory");
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        folder += length + (folder[length] == ':');
    }
    give_up(NULL, "no %s in PHYD_TEST_BIN (%s); list the folders of the built programs there", name,
            folders ? folders : "not set");
}

char *test_daemon_log(const struct test_daemon *daemon)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(daemon->log_path, "re");
    bool has_text = file && getdelim(&text, &capacity, '\0', file) > 0;
    if (file)
        fclose(file);
    if (has_text)
        return text;
    free(text);
    return strdup("");
}

static _Noreturn void execute(struct test_daemon *daemon, char *program, int log_fd)
{
    char *arguments[MAX_ARGUMENTS + MAX_OPTIONS];
    char *own[] = {program,
                   "--config",
                   daemon->config_path,
                   "--socket",
                   daemon->socket,
                   "--backend",
                   test_backend() == PHYD_BACKEND_CUDA ? "cuda" : "cpu",
                   "--capture-dir",
                   daemon->captures,
                   daemon->faulty_client ? "--inject-fault" : NULL,
                   (char *)daemon->faulty_client,
                   NULL};
    size_t count = 0;
    const char *wrapper = getenv("PHYD_TEST_WRAPPER");
    /* Not on the heap: a sanitizer's allocator may have been locked by another thread at the fork.
     */
    char words[4096];
    snprintf(words, sizeof words, "%s", wrapper ? wrapper : "");
    char *rest = NULL;
    for (char *word = strtok_r(words, " ", &rest);
         word && count + sizeof own / sizeof *own < MAX_ARGUMENTS;
         word = strtok_r(NULL, " ", &rest))
        arguments[count++] = word;
    for (char **word = own; *word; word++)
        arguments[count++] = *word;
    for (size_t i = 0; daemon->options && daemon->options[i] && i < MAX_OPTIONS; i++)
        arguments[count++] = (char *)daemon->options[i];
    arguments[count] = NULL;

    unsetenv("NOTIFY_SOCKET"); /* of a service that runs the tests */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log_fd, STDOUT_FILENO);
    dup2(log_fd, STDERR_FILENO);
    if (daemon->before_exec)
        daemon->before_exec();
    execvp(arguments[0], arguments);
    perror(arguments[0]);
    _exit(EXIT_FAILURE);
}

/* The pid on the daemon's "ready" line; 0 until it has written one. */
static pid_t ready_pid(const struct test_daemon *daemon)
{
    static const char marker[] = "ready as pid ";
    char *log = test_daemon_log(daemon);
    const char *line = strstr(log, marker);
    pid_t pid = line && strchr(line, '\n') ? (pid_t)strtol(line + strlen(marker), NULL, 10) : 0;
    free(log);
    return pid;
}

static _Noreturn void explain_early_exit(const struct test_daemon *daemon, int status)
{
    if (test_backend() == PHYD_BACKEND_CUDA && WIFEXITED(status) &&
        WEXITSTATUS(status) == EXIT_NO_BACKEND && !requires_gpu()) {
        fputs("skipped: this test needs a GPU\n", stderr);
        leave(daemon, TEST_SKIPPED);
    }
    give_up(daemon, "phyd ended while starting, with wait status %#x", (unsigned)status);
}

void test_daemon_spawn(struct test_daemon *daemon)
{
    char *program = daemon->program ? strdup(daemon->program) : test_program("phyd");
    if (!program)
        give_up(daemon, "out of memory");
    int log_fd = open(daemon->log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    daemon->child = log_fd < 0 ? -1 : fork();
    if (daemon->child < 0)
        give_up(daemon, "can't start %s: %s", program, strerror(errno));
    if (daemon->child == 0)
        execute(daemon, program, log_fd);
    close(log_fd);
    free(program);
}

static void await_ready(struct test_daemon *daemon)
{
    uint64_t deadline_ns = clock_now_ns() + TEST_PATIENCE_NS;
    while (!(daemon->pid = ready_pid(daemon))) {
        int status;
        if (waitpid(daemon->child, &status, WNOHANG) > 0)
            explain_early_exit(daemon, status);
        if (clock_now_ns() > deadline_ns)
            give_up(daemon, "phyd did not become ready");
        usleep(POLL_US);
    }
}

void test_daemon_restart(struct test_daemon *daemon)
{
    if (daemon->pid)
        test_daemon_terminate(daemon);
    test_daemon_spawn(daemon);
    await_ready(daemon);
}

static bool write_config(FILE *file, const char *ini)
{
    fputs(ini, file);
    if (test_backend() == PHYD_BACKEND_CUDA && !strstr(ini, "[fft]"))
        fputs("\n[fft]\nsizes = none\n", file);
    /* Under a wrapper a kernel can be slow enough to look hung. */
    const char *wrapper = getenv("PHYD_TEST_WRAPPER");
    if (wrapper && !strstr(ini, "watchdog_ms"))
        fprintf(file, "\n[cuda]\nwatchdog_ms = %d\n", TEST_PATIENCE_MS);
    /* With GPU workers that wait for orders, a daemon under racecheck is killed as it starts. */
    if (wrapper && strstr(wrapper, "racecheck") && !strstr(ini, "poll_us"))
        fputs("\n[daemon]\npoll_us = 0\n", file);
    return !ferror(file);
}

void test_daemon_configure(const struct test_daemon *daemon, const char *ini)
{
    FILE *config = fopen(daemon->config_path, "we");
    if (!config || !write_config(config, ini ? ini : "") || fclose(config) != 0)
        give_up(daemon, "can't write %s: %s", daemon->config_path, strerror(errno));
}

struct test_daemon *test_daemon_prepare(const char *ini)
{
    struct test_daemon *daemon = malloc(sizeof *daemon);
    if (!daemon)
        give_up(NULL, "out of memory");
    /* Not $TMPDIR, which may be too long for a socket's address. */
    *daemon = (struct test_daemon){.folder = "/tmp/phyd-test-XXXXXX"};
    if (!mkdtemp(daemon->folder))
        give_up(NULL, "can't make %s: %s", daemon->folder, strerror(errno));
    snprintf(daemon->socket, sizeof daemon->socket, "%s/phyd.sock", daemon->folder);
    snprintf(daemon->config_path, sizeof daemon->config_path, "%s/phyd.conf", daemon->folder);
    snprintf(daemon->log_path, sizeof daemon->log_path, "%s/phyd.log", daemon->folder);
    snprintf(daemon->captures, sizeof daemon->captures, "%s/captures", daemon->folder);
    test_daemon_configure(daemon, ini);
    return daemon;
}

struct test_daemon *test_daemon_start(const char *ini)
{
    return test_daemon_start_with(ini, NULL);
}

struct test_daemon *test_daemon_start_with(const char *ini, void (*before_exec)(void))
{
    struct test_daemon *daemon = test_daemon_prepare(ini);
    daemon->before_exec = before_exec;
    test_daemon_restart(daemon);
    return daemon;
}

struct test_daemon *test_daemon_start_faulty(const char *ini, const char *client)
{
    struct test_daemon *daemon = test_daemon_prepare(ini);
    daemon->faulty_client = client;
    test_daemon_restart(daemon);
    return daemon;
}

static void send_signal(const struct test_daemon *daemon, int signal_number)
{
    if (!daemon->pid)
        give_up(daemon, "phyd is not running");
    kill(daemon->pid, signal_number);
}

bool test_daemon_reload(const struct test_daemon *daemon, const char *ini)
{
    char *log = test_daemon_log(daemon);
    size_t old_bytes = strlen(log);
    free(log);
    test_daemon_configure(daemon, ini);
    send_signal(daemon, SIGHUP);
    for (uint64_t deadline_ns = clock_now_ns() + TEST_PATIENCE_NS;; usleep(POLL_US)) {
        log = test_daemon_log(daemon);
        bool taken = strstr(log + old_bytes, "reloaded the settings");
        bool refused = strstr(log + old_bytes, "can't reload");
        free(log);
        if (taken || refused)
            return taken;
        if (clock_now_ns() > deadline_ns)
            give_up(daemon, "phyd did not reload");
    }
}

int test_daemon_await_end(struct test_daemon *daemon)
{
    uint64_t deadline_ns = clock_now_ns() + TEST_PATIENCE_NS;
    int status = 0;
    while (waitpid(daemon->child, &status, WNOHANG) != daemon->child) {
        if (clock_now_ns() > deadline_ns)
            give_up(daemon, "phyd did not end");
        usleep(POLL_US);
    }
    daemon->pid = daemon->child = 0;
    return status;
}

static int signal_and_wait(struct test_daemon *daemon, int signal_number)
{
    send_signal(daemon, signal_number);
    return test_daemon_await_end(daemon);
}

void test_daemon_terminate(struct test_daemon *daemon)
{
    int status = signal_and_wait(daemon, SIGTERM);
    if (status != 0)
        give_up(daemon, "phyd did not exit cleanly: wait status %#x", (unsigned)status);
}

void test_daemon_kill(struct test_daemon *daemon)
{
    signal_and_wait(daemon, SIGKILL);
}

void test_daemon_stop(struct test_daemon *daemon)
{
    if (daemon->pid)
        test_daemon_terminate(daemon);
    remove_tree(daemon->folder);
    free(daemon);
}
