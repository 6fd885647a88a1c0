#include "client/cli/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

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
    size_t length = strlen(path), ending = strlen(extension);
    return length >= ending && strcasecmp(path + length - ending, extension) == 0;
}

FILE *memory_file_open(struct memory_file *file)
{
    file->stream = open_memstream(&file->bytes, &file->size);
    if (!file->stream)
        out_of_memory();
    return file->stream;
}

char *memory_file_close(struct memory_file *file)
{
    if (ferror(file->stream) || fclose(file->stream) != 0)
        out_of_memory();
    return file->bytes;
}
