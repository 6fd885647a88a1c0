#include "test/support/probe.h"

#include <glob.h>
#include <limits.h>
#include <signal.h>

unsigned log_count(const struct test_daemon *daemon, const char *part)
{
    char *log = test_daemon_log(daemon);
    unsigned count = occurrences(log, part);
    free(log);
    return count;
}

static glob_t proc_files(pid_t pid, const char *pattern)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, pattern);
    glob_t files;
    assert_int_equal(glob(path, 0, NULL, &files), 0);
    return files;
}

/* Calls `measure` on each line of the files, and adds up what it returns. */
static unsigned long sum_lines(pid_t pid, const char *pattern,
                               unsigned long (*measure)(const char *line, const char *argument),
                               const char *argument)
{
    glob_t files = proc_files(pid, pattern);
    unsigned long sum = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (!file)
            continue; /* a thread that has just ended */
        for (char line[PATH_MAX + 128]; fgets(line, sizeof line, file);)
            sum += measure(line, argument);
        fclose(file);
    }
    globfree(&files);
    return sum;
}

unsigned open_descriptors(pid_t pid)
{
    glob_t files = proc_files(pid, "fd/*");
    unsigned count = (unsigned)files.gl_pathc;
    globfree(&files);
    return count;
}

static unsigned long mentions(const char *line, const char *part)
{
    return strstr(line, part) != NULL;
}

unsigned proc_count(pid_t pid, const char *pattern, const char *part)
{
    return (unsigned)sum_lines(pid, pattern, mentions, part);
}

unsigned shared_mappings(pid_t pid)
{
    return proc_count(pid, "maps", "memfd:phyd-") + proc_count(pid, "maps", "[io_uring]");
}

uint64_t proc_status(pid_t pid, const char *key, int base)
{
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    while (fgets(line, sizeof line, file) && strncmp(line, key, strlen(key)) != 0)
        continue;
    fclose(file);
    assert_contains(line, key);
    return strtoull(line + strlen(key), NULL, base);
}

int64_t resident_bytes(pid_t pid)
{
    uint64_t kib = proc_status(pid, "VmRSS:", 10);
    assert_true(kib > 0);
    return (int64_t)kib * 1024;
}

/* Field `number` of a stat file, as proc(5) counts them; 3 or more. */
static const char *stat_field(const char *line, unsigned number)
{
    const char *field = strrchr(line, ')') + 2;
    for (unsigned i = 3; i < number; i++)
        field = strchr(field, ' ') + 1;
    return field;
}

static unsigned long state_is_none_of(const char *line, const char *states)
{
    return !strchr(states, *stat_field(line, 3));
}

void freeze_process(pid_t pid)
{
    assert_return_code(kill(pid, SIGSTOP), errno);
    assert_eventually(sum_lines(pid, "task/*/stat", state_is_none_of, "Tt") == 0);
}

static unsigned long ticks_if_named(const char *line, const char *name)
{
    if (!strstr(line, name))
        return 0;
    return strtoul(stat_field(line, 14), NULL, 10) + strtoul(stat_field(line, 15), NULL, 10);
}

static unsigned long id_if_named(const char *line, const char *name)
{
    return strstr(line, name) ? strtoul(line, NULL, 10) : 0;
}

pid_t thread_named(pid_t pid, const char *name)
{
    assert_int_equal(proc_count(pid, "task/*/stat", name), 1);
    return (pid_t)sum_lines(pid, "task/*/stat", id_if_named, name);
}

unsigned long thread_ticks(pid_t pid, const char *name)
{
    assert_true(proc_count(pid, "task/*/stat", name) > 0);
    return sum_lines(pid, "task/*/stat", ticks_if_named, name);
}
