/* The index files of a folder, which a running daemon may be writing and removing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/capture/index.h"

static int is_index_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, CAPTURE_INDEX_SUFFIX) == 0;
}

/* Returns 0 or an errno, as does the next. */
static int add_open_file(struct capture_index *index, int fd)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return 0;
    if (file.st_size > CAPTURE_INDEX_MAX_FILE_BYTES)
        return EFBIG;
    void *bytes = malloc((size_t)file.st_size + 1);
    if (!bytes)
        return ENOMEM;
    ssize_t count = read(fd, bytes, (size_t)file.st_size);
    int error = count < 0 ? errno : 0;
    if (!error && !capture_index_add(index, bytes, (size_t)count))
        error = ENOMEM;
    free(bytes);
    return error;
}

static int add_file(struct capture_index *index, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return ENAMETOOLONG;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ? 0 : errno;
    int error = add_open_file(index, fd);
    close(fd);
    return error;
}

bool capture_index_read(const char *folder, struct capture_index *index,
                        char error[CAPTURE_ERROR_BYTES])
{
    *index = (struct capture_index){0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_index_file, alphasort);
    int failure = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        if (!failure)
            failure = add_file(index, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    if (failure)
        snprintf(error, CAPTURE_ERROR_BYTES, "can't read the index in %.160s: %s%s", folder,
                 strerror(failure), failure == EACCES ? " (join the daemon's group)" : "");
    return !failure;
}
