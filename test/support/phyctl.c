#include "test/support/phyctl.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test/support/reference.h"

enum {
    MAX_WORDS = 64
};

const uint8_t msg3_block[MSG3_BLOCK_BYTES] = {0x21, 0x01, 0xc5, 0x4f, 0xd1, 0xd0, 0x1a, 0xcd, 0x52};
const uint8_t msg3_codeword[MSG3_CODED_BITS / 8] = {
    0x35, 0xaa, 0xa3, 0x02, 0xb3, 0x41, 0x06, 0xd8, 0xe0, 0xe2, 0x22, 0x5c, 0x6c, 0xc8, 0xb5, 0x40,
    0x47, 0x78, 0x08, 0x4e, 0xec, 0xf0, 0x80, 0x9b, 0x6a, 0xa1, 0x31, 0xbf, 0x19, 0x9a, 0x1a, 0xff,
    0x7b, 0x89, 0x79, 0xa0, 0x89, 0xe6, 0x78, 0x53, 0xb3, 0x86, 0x34, 0x46, 0x70, 0xaa, 0x01, 0x1e,
    0xac, 0x07, 0xd6, 0x5a, 0xc8, 0x47, 0x9f, 0x78, 0x90, 0xd7, 0x24, 0x45, 0xa7, 0x7f, 0x9d, 0x4c,
    0x1e, 0x7a, 0x64, 0x51, 0x94, 0x2b, 0x79, 0xeb, 0x1a, 0x01, 0x9a, 0x57, 0xa0, 0x25, 0xdc, 0xa1,
    0xc1, 0x07, 0x6c, 0xa3, 0xe7, 0x94, 0xca, 0x63, 0xb8, 0x80, 0xd1, 0x9d, 0x46, 0x84, 0x07, 0x15,
    0xb8, 0xa0, 0xc2, 0xb7, 0xb4, 0x5f, 0xaf, 0x88, 0xc7, 0xa1, 0x50, 0x3a};

char *phyctl_out;
char *phyctl_err;

static char command_line[1024];

int msg3_sign(unsigned bit)
{
    return bit_at(msg3_codeword, bit) ? -1 : 1;
}

static bool redirect(int fd, const char *name)
{
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return file >= 0 && dup2(file, fd) == fd;
}

static _Noreturn void become_phyctl(char *program)
{
    char *argv[MAX_WORDS + 1] = {program};
    unsigned count = 1;
    setenv("PHYD_SOCKET", phyd->socket, 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    char *rest;
    for (char *word = strtok_r(command_line, " ", &rest); word && count < MAX_WORDS;
         word = strtok_r(NULL, " ", &rest)) {
        if (count == 1 && word[0] != '-' && strchr(word, '='))
            putenv(word);
        else
            argv[count++] = word;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (chdir(phyd->folder) == 0 && redirect(STDOUT_FILENO, "stdout") &&
        redirect(STDERR_FILENO, "stderr"))
        execv(program, argv);
    _exit(127);
}

__attribute__((format(printf, 1, 0))) static pid_t start(const char *format, va_list arguments)
{
    assert_in_range(vsnprintf(command_line, sizeof command_line, format, arguments), 0,
                    sizeof command_line - 1);
    char *found = test_program("phyctl"), program[PATH_MAX];
    assert_non_null(realpath(found, program));
    free(found);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0)
        become_phyctl(program);
    return pid;
}

pid_t phyctl_start(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pid_t pid = start(format, arguments);
    va_end(arguments);
    return pid;
}

void phyctl_finish(pid_t pid, int status)
{
    int result = child_wait(pid);
    free(phyctl_out);
    free(phyctl_err);
    phyctl_out = get_file("stdout", NULL);
    phyctl_err = get_file("stderr", NULL);
    /* A sanitizer exits with 1, as a failed check does. */
    if (!WIFEXITED(result) || WEXITSTATUS(result) != status || strstr(phyctl_err, "Sanitizer") ||
        strstr(phyctl_err, "runtime error"))
        fail_msg("phyctl %s\nshould exit with %d, but its wait status is %#x:\n%s%s", command_line,
                 status, result, phyctl_out, phyctl_err);
}

void phyctl(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pid_t pid = start(format, arguments);
    va_end(arguments);
    phyctl_finish(pid, status);
}

void phyctl_refuses(const char *arguments, const char *complaint)
{
    phyctl(2, "%s", arguments);
    assert_contains(phyctl_err, complaint);
}

void phyctl_refuses_each(const char *start, const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        phyctl(2, "%s %s", start, cases[i][0]);
        assert_contains(phyctl_err, cases[i][1]);
    }
}

json_t *phyctl_json(unsigned line, unsigned lines)
{
    static json_t *objects;
    json_decref(objects);
    objects = parse_lines(phyctl_out);
    assert_int_equal(json_array_size(objects), lines);
    return json_array_get(objects, line);
}

const char *folder_path(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", phyd->folder, name);
    return path;
}

void make_folder(const char *name)
{
    assert_return_code(mkdir(folder_path(name), 0700), errno);
}

FILE *create_file(const char *name)
{
    FILE *file = fopen(folder_path(name), "we");
    assert_non_null(file);
    return file;
}

void put_file(const char *name, const void *bytes, size_t size)
{
    unlink(folder_path(name));
    int fd = open(folder_path(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

void put_text(const char *name, const char *text)
{
    put_file(name, text, strlen(text));
}

void put_clean_llrs(const char *name, const uint8_t *codeword)
{
    int8_t llrs[MSG3_CODED_BITS];
    for (size_t i = 0; i < MSG3_CODED_BITS; i++)
        llrs[i] = bit_at(codeword, i) ? -20 : 20;
    put_file(name, llrs, sizeof llrs);
}

void put_link(const char *name, const char *target)
{
    char full[PATH_MAX];
    assert_non_null(realpath(target, full));
    assert_int_equal(symlink(full, folder_path(name)), 0);
}

void put_sparse_file(const char *name, off_t size)
{
    put_text(name, "");
    assert_int_equal(truncate(folder_path(name), size), 0);
}

char *get_file(const char *name, size_t *size)
{
    struct stat info = {0};
    int fd = open(folder_path(name), O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) != 0)
        fail_msg("there is no file %s after phyctl %s", name, command_line);
    char *bytes = zeroed((size_t)info.st_size + 1);
    assert_int_equal(read(fd, bytes, (size_t)info.st_size), info.st_size);
    close(fd);
    if (size)
        *size = (size_t)info.st_size;
    return bytes;
}

void assert_file_is(const char *name, const void *bytes, size_t size)
{
    size_t found;
    char *content = get_file(name, &found);
    assert_int_equal(found, size);
    assert_memory_equal(content, bytes, size);
    free(content);
}

bool file_exists(const char *name)
{
    return access(folder_path(name), F_OK) == 0;
}
