#include "daemon/recorder/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log.h"
#include "proto/capture/index.h"
#include "proto/clock.h"

#define STAMP_FORMAT "%Y%m%dT%H%M%S."

enum {
    FOLDER_MODE = 0750,
    DECIMAL = 10,
    MOST_DAEMONS = 16, /* that share a default place */
};

int folder_lock(const char *path)
{
    char parents[CONFIG_FOLDER_BYTES];
    snprintf(parents, sizeof parents, "%s", path);
    for (char *slash = parents; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int error = mkdir(parents, FOLDER_MODE) < 0 && errno != EEXIST ? errno : 0;
        *slash = '/';
        if (error)
            return -error;
    }
    if (mkdir(path, FOLDER_MODE) < 0 && errno != EEXIST)
        return -errno;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) == 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

const char *folder_error_text(int error)
{
    return error == EWOULDBLOCK ? "another phyd is using it" : strerror(error);
}

/* A second daemon takes "captures-2". Returns as folder_lock(), and so do the next two. */
static int lock_below(const char *base, size_t base_length, const char *below,
                      char path[CONFIG_FOLDER_BYTES])
{
    int result = -EWOULDBLOCK;
    for (unsigned number = 1; result == -EWOULDBLOCK && number <= MOST_DAEMONS; number++) {
        int length = snprintf(path, CONFIG_FOLDER_BYTES, number == 1 ? "%.*s/%s" : "%.*s/%s-%u",
                              (int)base_length, base, below, number);
        result = length < CONFIG_FOLDER_BYTES ? folder_lock(path) : -ENAMETOOLONG;
    }
    return result;
}

/* Any user can make a name there, so it counts only if it is a folder of our own. */
static int lock_temporary(char path[CONFIG_FOLDER_BYTES])
{
    const char *parent = getenv("TMPDIR");
    char base[CONFIG_FOLDER_BYTES];
    snprintf(base, sizeof base, "%s/phyd-%u", parent && parent[0] == '/' ? parent : "/var/tmp",
             geteuid());
    memcpy(path, base, sizeof base);
    struct stat found;
    if ((mkdir(base, S_IRWXU) < 0 && errno != EEXIST) || lstat(base, &found) < 0)
        return -errno;
    if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || found.st_mode & (S_IWGRP | S_IWOTH))
        return -EPERM;
    return lock_below(base, strlen(base), "captures", path);
}

static int lock_default(char path[CONFIG_FOLDER_BYTES])
{
    static const struct {
        const char *variable, *separators, *below;
    } places[] = {
        {"STATE_DIRECTORY", ":", "captures"}, /* systemd's, which may be a list */
        {"XDG_STATE_HOME", "", "phyd/captures"},
        {"HOME", "", ".local/state/phyd/captures"},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *base = getenv(places[i].variable);
        if (!base || base[0] != '/')
            continue;
        int result = lock_below(base, strcspn(base, places[i].separators), places[i].below, path);
        if (result >= 0)
            return result;
        log_warning("warning: can't keep captures in %s: %s; trying the next place", path,
                    folder_error_text(-result));
    }
    return lock_temporary(path);
}

/* phyctl shows it, from another working directory. */
static void make_absolute(char *path, size_t bytes)
{
    char *absolute = path[0] == '/' ? NULL : realpath(path, NULL);
    if (absolute && strlen(absolute) < bytes)
        snprintf(path, bytes, "%s", absolute);
    free(absolute);
}

bool folder_open(struct config *config, int *fd)
{
    char *path = config->capture_folder;
    bool is_named = path[0] != '\0';
    *fd = -1;
    int result = is_named ? folder_lock(path) : lock_default(path);
    if (result >= 0) {
        make_absolute(path, sizeof config->capture_folder);
        *fd = result;
        return true;
    }
    log_event(is_named ? LOG_ERR : LOG_WARNING, NULL,
              "%scan't keep captures in %s: %s (name another folder with --capture-dir)",
              is_named ? "" : "warning: nothing will be captured; ", path,
              folder_error_text(-result));
    return !is_named;
}

struct file_name file_name_of(struct file_id id, bool temporary)
{
    static const char *const endings[FILE_CLASSES] = {[FILE_OK] = CAPTURE_OK_SUFFIX,
                                                      [FILE_FAILED] = CAPTURE_SUFFIX,
                                                      [FILE_INDEX] = CAPTURE_INDEX_SUFFIX,
                                                      [FILE_INDEX_REMNANT] =
                                                          "-remnant" CAPTURE_INDEX_SUFFIX,
                                                      [FILE_DRAFT] = CAPTURE_DRAFT_SUFFIX};
    struct tm utc;
    char stamp[sizeof "20260102T030405."];
    strftime(stamp, sizeof stamp, STAMP_FORMAT,
             gmtime_r(&(time_t){(time_t)(id.wall_ns / NS_PER_SECOND)}, &utc));
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%s%s%09uZ%s%s", temporary ? "." : "", stamp,
             (unsigned)(id.wall_ns % NS_PER_SECOND), endings[id.file_class],
             temporary ? ".tmp" : "");
    return name;
}

bool file_name_parse(const char *text, struct file_id *id, bool *temporary)
{
    struct tm utc = {0};
    *temporary = text[0] == '.';
    const char *fraction = strptime(text + *temporary, STAMP_FORMAT, &utc);
    if (!fraction)
        return false;
    id->wall_ns = (uint64_t)timegm(&utc) * NS_PER_SECOND + strtoul(fraction, NULL, DECIMAL);
    for (id->file_class = 0; id->file_class < FILE_CLASSES; id->file_class++)
        if (strcmp(file_name_of(*id, *temporary).text, text) == 0)
            return true;
    return false;
}

bool folder_list(int folder_fd, void *context,
                 void (*visit)(void *context, const char *name, struct file_id id, bool temporary))
{
    int fd = openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    struct file_id id;
    bool temporary;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (file_name_parse(entry->d_name, &id, &temporary))
            visit(context, entry->d_name, id, temporary);
    closedir(folder);
    return true;
}
