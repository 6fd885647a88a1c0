#include "client/cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define OWN_FILES "/proc/self/fd"

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

/* Beside the target, since a rename stays within its file system. */
static int choose_temporary(struct draft *draft)
{
    char folder[PATH_MAX];
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) < 0)
        return errno;
    memcpy(folder, draft->target, sizeof folder);
    if (snprintf(draft->temporary, PATH_MAX, "%s/.phyctl-%016" PRIx64, dirname(folder), random) <
        PATH_MAX)
        return 0;
    draft->temporary[0] = '\0';
    return ENAMETOOLONG;
}

int draft_open(struct draft *draft, const char *target)
{
    char folder[PATH_MAX];
    snprintf(draft->target, PATH_MAX, "%s", target);
    memcpy(folder, draft->target, sizeof folder);
    const int flags = O_WRONLY | O_CLOEXEC;
    int fd = access(OWN_FILES, X_OK) == 0 ? open(dirname(folder), flags | O_TMPFILE, 0600) : -1;
    if (fd < 0) {
        block_signals();
        int error = choose_temporary(draft);
        if (error)
            return error;
        fd = open(draft->temporary, flags | O_CREAT | O_EXCL, 0600);
    }
    draft->stream = fd < 0 ? NULL : fdopen(fd, "wb");
    int error = draft->stream ? 0 : errno;
    if (error && fd >= 0)
        close(fd);
    return error;
}

int draft_open_in_place(struct draft *draft, const char *path)
{
    draft->stream = fopen(path, "wb");
    return draft->stream ? 0 : errno;
}

int draft_write(struct draft *draft, const void *bytes, size_t size)
{
    bool written = fwrite(bytes, 1, size, draft->stream) == size && fflush(draft->stream) == 0 &&
                   (!draft->target[0] || fsync(fileno(draft->stream)) == 0);
    return written ? 0 : errno;
}

static int link_as(const struct draft *draft, const char *path)
{
    char own[sizeof OWN_FILES "/2147483647"];
    snprintf(own, sizeof own, OWN_FILES "/%u", (unsigned)fileno(draft->stream));
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

int draft_publish(struct draft *draft)
{
    if (!draft->target[0])
        return 0;
    block_signals();
    if (!draft->temporary[0]) {
        int error = link_as(draft, draft->target);
        if (error != EEXIST)
            return error;
        /* Only a rename replaces a file, and that needs a name to start from. */
        if ((error = choose_temporary(draft)) || (error = link_as(draft, draft->temporary)))
            return error;
    }
    if (rename(draft->temporary, draft->target) != 0)
        return errno;
    draft->temporary[0] = '\0';
    return 0;
}

void draft_close(struct draft *draft)
{
    if (draft->stream)
        fclose(draft->stream);
    if (draft->temporary[0])
        unlink(draft->temporary);
}
