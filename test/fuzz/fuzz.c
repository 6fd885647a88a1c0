#include "test/fuzz/fuzz.h"

#include <dirent.h>
#include <fcntl.h>

#include "client/cli/report.h"
#include "test/support/daemon.h"
#include "test/support/json.h"

/* The folder. Each input is a file, so a disk would set the pace. */

static char folder_path[] = "/dev/shm/phyd-fuzz-XXXXXX";
static DIR *folder;
static int first_folder;

static void remove_files(void)
{
    rewinddir(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type != DT_DIR)
            unlinkat(dirfd(folder), entry->d_name, 0);
}

static void remove_folder(void)
{
    closedir(folder);
    remove_tree(folder_path);
}

void fuzz_start(void)
{
    folder = mkdtemp(folder_path) ? opendir(folder_path) : NULL;
    if (!folder) {
        perror(folder_path);
        exit(EXIT_FAILURE);
    }
    atexit(remove_folder);
    first_folder = open(".", O_PATH | O_CLOEXEC);
    /* Replay must not find a real daemon. */
    setenv("PHYD_SOCKET", "absent.sock", true);
}

bool fuzz_read(const struct fuzz_reader *reader, struct fuzz_input input)
{
    remove_files();
    assert_int_equal(fchdir(dirfd(folder)), 0);
    bool accepted = reader->read(input);
    assert_int_equal(fchdir(first_folder), 0);
    return accepted;
}

void fuzz_put_file(const char *name, struct fuzz_input content)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, content.bytes, content.size), content.size);
    close(fd);
}

/* Inputs */

static struct fuzz_input take_bytes(struct fuzz_input *input, size_t most)
{
    struct fuzz_input taken = {input->bytes, most < input->size ? most : input->size};
    input->bytes += taken.size;
    input->size -= taken.size;
    return taken;
}

void fuzz_take(struct fuzz_input *input, void *value, size_t size)
{
    struct fuzz_input taken = take_bytes(input, size);
    memset(mempcpy(value, taken.bytes, taken.size), 0, size - taken.size);
}

struct fuzz_input fuzz_take_until(struct fuzz_input *input, const char *separator)
{
    const uint8_t *end = memmem(input->bytes, input->size, separator, strlen(separator));
    struct fuzz_input taken = take_bytes(input, end ? (size_t)(end - input->bytes) : input->size);
    take_bytes(input, strlen(separator));
    return taken;
}

void *fuzz_repeated(struct fuzz_input input, size_t size)
{
    uint8_t *block = zeroed(size);
    for (size_t at = 0; input.size > 0 && at < size; at += input.size)
        memcpy(block + at, input.bytes, input.size < size - at ? input.size : size - at);
    return block;
}

char *fuzz_text(struct fuzz_input input)
{
    return memcpy(zeroed(input.size + 1), input.bytes, input.size);
}

/* What is printed. glibc lets a program assign to stdout and stderr; the sanitizers and libFuzzer
 * still reach the real ones. */

static struct printed printed;
static FILE *real_out, *real_err;

void assert_printable(const char *text, const char *allowed_controls)
{
    for (const char *at = text; *at; at++)
        if ((*at < ' ' || *at > '~') && !strchr(allowed_controls, *at))
            fail_msg("the byte 0x%02x follows \"%.*s\"", (uint8_t)*at, (int)(at - text), text);
}

void fuzz_listen(void)
{
    static size_t out_size, err_size;
    free(printed.out);
    free(printed.err);
    real_out = stdout;
    real_err = stderr;
    stdout = open_memstream(&printed.out, &out_size);
    stderr = open_memstream(&printed.err, &err_size);
}

struct printed fuzz_stop_listening(void)
{
    fclose(stdout);
    fclose(stderr);
    stdout = real_out;
    stderr = real_err;
    /* Jansson leaves DEL as it is, and terminals ignore it. */
    assert_printable(printed.out, "\n\x7f");
    assert_printable(printed.err, "\n");
    return printed;
}

bool fuzz_was_accepted(int status, const char *name)
{
    const char *complaint = fuzz_stop_listening().err;
    if (status == STATUS_OK)
        return true;
    assert_int_equal(status, STATUS_BAD_INPUT);
    if (!strstr(complaint, name) || strcmp(strchrnul(complaint, '\n'), "\n") != 0)
        fail_msg("\"%s\" is not one line about %s", complaint, name);
    return false;
}

unsigned assert_json_lines(const char *text)
{
    json_t *objects = parse_lines(text);
    size_t count = json_array_size(objects);
    json_decref(objects);
    return (unsigned)count;
}
