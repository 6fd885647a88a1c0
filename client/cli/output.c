#include "client/cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/draft.h"
#include "client/cli/report.h"

/* A file that is not there yet is known by its folder and its name in that. */
struct place {
    dev_t device;
    ino_t inode;
    char name[NAME_MAX + 1];
};

struct known_file {
    const char *option; /* of an output; NULL for an input */
    char *path;
    struct place place;
    struct stat info; /* of an input */
};

static struct known_file *known;
static size_t known_count;

static void remember(struct known_file file, const char *path)
{
    file.path = new_text("%s", path);
    known = grow_array(known, known_count, sizeof *known);
    known[known_count++] = file;
}

static int cannot_write(const char *path, int error)
{
    return bad_input("can't write %s: %s", path, strerror(error));
}

/* Follows symbolic links, also to a file that is not there yet. Returns an errno, or 0. */
static int follow_links(const char *path, char target[PATH_MAX])
{
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int links = 0; links < MAXSYMLINKS; links++) {
        char next[PATH_MAX];
        ssize_t length = readlink(target, next, sizeof next);
        if (length < 0)
            return 0;
        char *slash = strrchr(target, '/');
        char *name = slash && next[0] != '/' ? slash + 1 : target;
        if (length >= target + PATH_MAX - name)
            return ENAMETOOLONG;
        *(char *)mempcpy(name, next, (size_t)length) = '\0';
    }
    return ELOOP;
}

/* A terminal or /dev/null can take any number of outputs. */
static bool is_stream(const struct stat *file, int fd)
{
    struct stat stream;
    return fstat(fd, &stream) == 0 && stream.st_dev == file->st_dev &&
           stream.st_ino == file->st_ino && !S_ISCHR(file->st_mode);
}

/* Inputs */

int output_add_input(const char *path)
{
    struct stat info;
    bool is_standard = path && strcmp(path, "-") == 0;
    if (!path || (is_standard ? fstat(STDIN_FILENO, &info) : stat(path, &info)) != 0)
        return STATUS_OK;
    const char *name = is_standard ? "(standard input)" : path;
    if (S_ISREG(info.st_mode) && is_stream(&info, STDOUT_FILENO))
        return bad_input("standard output goes to the input %s: send it to another file", name);
    remember(
        (struct known_file){.place = {.device = info.st_dev, .inode = info.st_ino}, .info = info},
        name);
    return STATUS_OK;
}

int output_add_inputs(struct arguments paths)
{
    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < paths.count; i++)
        status = output_add_input(paths.at[i]);
    return status;
}

/* Checks */

static int claim(const char *option, const char *path, const struct stat *info, const char *name)
{
    struct place place = {.device = info->st_dev, .inode = info->st_ino};
    snprintf(place.name, sizeof place.name, "%.*s", NAME_MAX, name);
    for (size_t i = 0; i < known_count; i++) {
        const struct known_file *other = &known[i];
        if (other->place.device != place.device || other->place.inode != place.inode ||
            strcmp(other->place.name, place.name) != 0)
            continue;
        if (other->option)
            return bad_input("%s %s and %s %s are one file: give each its own", other->option,
                             other->path, option, path);
        return bad_input("%s %s would overwrite the input %s: name another file", option, path,
                         other->path);
    }
    remember((struct known_file){.option = option, .place = place}, path);
    return STATUS_OK;
}

static bool is_recorders(enum file_kind kind)
{
    return kind == FILE_CAPTURE || kind == FILE_INDEX;
}

static int check_new(const char *option, const char *path, char *target)
{
    enum file_kind named = file_kind_by_name(target);
    if (is_recorders(named))
        return bad_input("%s %s has the name of %s: name another file", option, path,
                         file_kind_text(named));
    char *slash = strrchr(target, '/'), name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", NAME_MAX, slash ? slash + 1 : target);
    const char *folder = dirname(target);
    struct stat info;
    if (stat(folder, &info) != 0 || access(folder, W_OK) != 0)
        return cannot_write(path, errno);
    return claim(option, path, &info, name);
}

static bool may_replace(const char *path, enum file_kind found, uint64_t found_size,
                        enum file_kind kind, uint64_t size)
{
    if (is_recorders(found))
        return false;
    /* A gNB may have its log open, and not have flushed it yet. */
    if (found_size == 0)
        return found != FILE_LOG;
    /* Packed bits can look like anything, so a file of just their size passes for them. */
    return found == kind || found_size == size ||
           (found == FILE_UNKNOWN && file_kind_by_name(path) == kind);
}

static int check(const char *option, const char *path, enum file_kind kind, uint64_t size)
{
    if (!path || !*path)
        return bad_input("the output file is missing: add %s FILE", option);
    if (strncmp(path, "--", 2) == 0)
        return bad_input("%s is followed by %s, and not by a file's name: add one (for a file of "
                         "that name, write ./%s)",
                         option, path, path);
    struct stat info;
    int error = stat(path, &info) == 0 ? 0 : errno;
    if (strcmp(path, "-") == 0 || (!error && is_stream(&info, STDOUT_FILENO)))
        return bad_input("%s %s is standard output, which carries the report: name another file",
                         option, path);
    if (!error && S_ISREG(info.st_mode) && is_stream(&info, STDERR_FILENO))
        return bad_input("%s %s is standard error: name another file", option, path);

    char target[PATH_MAX];
    bool is_new = error == ENOENT;
    if (!error || is_new)
        error = !is_new && S_ISDIR(info.st_mode) ? EISDIR : follow_links(path, target);
    if (error)
        return cannot_write(path, error);
    if (is_new)
        return check_new(option, path, target);

    int status = S_ISCHR(info.st_mode) ? STATUS_OK : claim(option, path, &info, "");
    if (status != STATUS_OK)
        return status;
    enum file_kind found = file_kind_of(target);
    if (S_ISREG(info.st_mode) && !may_replace(path, found, (uint64_t)info.st_size, kind, size))
        return bad_input("%s %s would overwrite %s: name another file, or remove this one (is the "
                         "output's name missing after %s?)",
                         option, path, file_kind_text(found), option);
    return access(path, W_OK) == 0 ? STATUS_OK : cannot_write(path, errno);
}

int output_check(const char *option, const char *path, enum file_kind kind)
{
    return check(option, path, kind, 0);
}

int output_check_bits(const char *path, uint64_t size)
{
    return check("-o", path, FILE_UNKNOWN, size);
}

/* Writing */

/* The most that a file of this group may allow, and still admit nobody whom `model` shuts out. */
static mode_t mode_within(const struct stat *model, gid_t group)
{
    if (!S_ISREG(model->st_mode))
        return ACCESSPERMS;
    mode_t everybody = model->st_mode & model->st_mode >> 3 & S_IRWXO;
    return S_IRWXU | (model->st_gid == group ? model->st_mode : everybody << 3 | everybody);
}

static bool is_for_its_group(const struct stat *file)
{
    return S_ISREG(file->st_mode) && (file->st_mode & (S_IRGRP | S_IROTH)) == S_IRGRP;
}

/* `earlier` is the file that it replaces, or zeros. Some file systems have no modes, which is no
 * reason to give up; nor is a group that this user may not give. */
static void set_access(int fd, const struct stat *earlier)
{
    const struct stat *model = earlier;
    for (size_t i = 0; i < known_count; i++)
        if (is_for_its_group(&known[i].info))
            model = &known[i].info;
    struct stat own = {.st_gid = model->st_gid};
    if ((!is_for_its_group(model) || fchown(fd, (uid_t)-1, model->st_gid) != 0) &&
        fstat(fd, &own) != 0)
        return;

    mode_t mask = umask(0);
    umask(mask);
    mode_t mode = earlier->st_mode ? earlier->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
    mode &= mode_within(earlier, own.st_gid);
    for (size_t i = 0; i < known_count; i++)
        mode &= mode_within(&known[i].info, own.st_gid);
    (void)fchmod(fd, mode);
}

/* Returns an errno, or 0. */
static int write_draft(const struct output_file *file, struct draft *draft)
{
    struct stat earlier;
    if (stat(file->path, &earlier) != 0)
        earlier = (struct stat){0};
    int error;
    if (earlier.st_mode && !S_ISREG(earlier.st_mode)) {
        error = draft_open_in_place(draft, file->path);
    } else {
        char target[PATH_MAX];
        error = follow_links(file->path, target);
        if (!error)
            error = draft_open(draft, target);
        if (!error)
            set_access(fileno(draft->stream), &earlier);
    }
    return error ? error : draft_write(draft, file->bytes, file->size);
}

int output_write_all(const struct output_file *files, size_t count)
{
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, NULL, &signals);
    struct draft *drafts = allocate(count, sizeof *drafts);
    int error = 0;
    size_t at = 0;
    for (size_t i = 0; !error && i < count; i++)
        error = write_draft(&files[at = i], &drafts[i]);
    for (size_t i = 0; !error && i < count; i++)
        error = draft_publish(&drafts[at = i]);
    for (size_t i = 0; i < count; i++)
        draft_close(&drafts[i]);
    free(drafts);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return error ? cannot_write(files[at].path, error) : STATUS_OK;
}

int output_write(const char *path, const void *bytes, size_t size)
{
    return output_write_all(&(struct output_file){path, bytes, size}, 1);
}
