#include "client/cli/file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/report.h"

static int read_stream(FILE *stream, size_t limit, file_vetter *vet, struct file *file)
{
    uint8_t start[FILE_START_BYTES + 1] = {0};
    size_t size = fread(start, 1, FILE_START_BYTES, stream);
    int status = vet && !ferror(stream) ? vet(&(struct file){file->path, start, size}) : STATUS_OK;
    if (status != STATUS_OK)
        return status;

    struct stat info;
    bool has_size = fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
    if (has_size && (uint64_t)info.st_size > limit) {
        file->size = (uint64_t)info.st_size;
        return STATUS_OK;
    }

    /* Pages that a pipe doesn't fill are never touched. */
    limit = has_size ? (size_t)info.st_size : limit;
    uint8_t *bytes = memcpy(allocate(MAX(limit, size) + 1, 1), start, size);
    if (size == FILE_START_BYTES && size <= limit)
        size += fread(bytes + size, 1, limit + 1 - size, stream);
    if (ferror(stream))
        status = bad_input("can't read %s: %s", file->path, strerror(errno));
    else if (size > limit)
        status = bad_input("%s holds more than the %zu bytes expected of it", file->path, limit);
    if (status != STATUS_OK) {
        free(bytes);
        return status;
    }
    file->bytes = bytes;
    file->size = size;
    return STATUS_OK;
}

int file_read(const char *path, size_t limit, struct file *file)
{
    return file_read_vetted(path, limit, NULL, file);
}

int file_read_vetted(const char *path, size_t limit, file_vetter *vet, struct file *file)
{
    *file = (struct file){.path = path};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return bad_input("can't open %s: %s", path, strerror(errno));
    int status = read_stream(stream, limit, vet, file);
    fclose(stream);
    return status;
}

char *file_text(const struct file *file)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *text = (char *)file->bytes;
    if (strlen(text) != file->size)
        return NULL;
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

char *text_next_line(char **text, const char *comments)
{
    char *line = *text;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *text = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    line[strcspn(line, comments)] = '\0';
    return line;
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static int cannot_write(const char *path, int error)
{
    return bad_input("can't write %s: %s", path, strerror(error));
}

static int check_folder_of(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK) == 0 ? STATUS_OK : cannot_write(path, errno);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A terminal or /dev/null can take both. */
static bool is_standard_output(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
            same_file(&named, &standard) && !S_ISCHR(named.st_mode));
}

int file_check_output(const char *path, char *const *inputs, unsigned input_count)
{
    return file_check_option("-o", path, inputs, input_count);
}

int file_check_option(const char *option, const char *path, char *const *inputs,
                      unsigned input_count)
{
    if (!path || !*path)
        return bad_input("the output file is missing: add %s FILE", option);
    if (is_standard_output(path))
        return bad_input("%s %s is standard output, which carries the report: name another file",
                         option, path);

    struct stat output;
    if (stat(path, &output) != 0)
        return errno == ENOENT ? check_folder_of(path) : cannot_write(path, errno);
    if (S_ISDIR(output.st_mode))
        return cannot_write(path, EISDIR);
    for (unsigned i = 0; i < input_count; i++) {
        struct stat input;
        if (stat(inputs[i], &input) == 0 && same_file(&input, &output))
            return bad_input("%s %s would overwrite the input %s: name another file", option, path,
                             inputs[i]);
    }
    return access(path, W_OK) == 0 ? STATUS_OK : cannot_write(path, errno);
}

/* These three return an errno, or 0. */
static int write_and_close(FILE *stream, const void *bytes, size_t size, bool durable)
{
    bool written = fwrite(bytes, 1, size, stream) == size && fflush(stream) == 0 &&
                   (!durable || fsync(fileno(stream)) == 0);
    int error = written ? 0 : errno;
    return fclose(stream) == 0 || error ? error : errno;
}

static int write_in_place(const char *path, const void *bytes, size_t size)
{
    FILE *stream = fopen(path, "wb");
    return stream ? write_and_close(stream, bytes, size, false) : errno;
}

static int replace(const char *path, mode_t mode, const void *bytes, size_t size)
{
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= (int)sizeof temporary)
        return ENAMETOOLONG;
    int fd = mkstemp(temporary);
    if (fd < 0)
        return errno;

    /* Some file systems have no modes, which is no reason to give up. */
    (void)fchmod(fd, mode);
    FILE *stream = fdopen(fd, "wb");
    int error = stream ? write_and_close(stream, bytes, size, true) : errno;
    if (!stream)
        close(fd);
    if (!error && rename(temporary, path) != 0)
        error = errno;
    if (error)
        unlink(temporary);
    return error;
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

int file_write(const char *path, const void *bytes, size_t size)
{
    struct stat info;
    char target[PATH_MAX];
    int error;
    if (stat(path, &info) != 0)
        error = replace(path, new_file_mode(), bytes, size);
    else if (!S_ISREG(info.st_mode))
        error = write_in_place(path, bytes, size);
    else if (realpath(path, target))
        error = replace(target, info.st_mode & ACCESSPERMS, bytes, size);
    else
        error = errno;
    return error ? cannot_write(path, error) : STATUS_OK;
}

void memory_file_open(struct memory_file *file)
{
    file->stream = open_memstream(&file->bytes, &file->size);
    if (!file->stream)
        out_of_memory();
}

void memory_file_close(struct memory_file *file)
{
    if (ferror(file->stream) || fclose(file->stream) != 0)
        out_of_memory();
}
