/* Loading a case. */
#include "client/cli/replay/case.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/file.h"
#include "client/cli/report.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/capture/pusch.h"

/* Returns NULL, or why it can't. The file is mapped, so the parser refuses a huge one unread. */
static const char *map_descriptor(int fd, struct replay_case *item)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return strerror(errno);
    if (!S_ISREG(info.st_mode))
        return "a capture must be a regular file";
    if (info.st_size == 0)
        return NULL;
    void *bytes = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return strerror(errno);
    item->storage = bytes;
    item->storage_bytes = (size_t)info.st_size;
    return NULL;
}

/* A running daemon may have replaced a draft by its capture since the folder was listed. */
static int open_capture(const char *path)
{
    static const char *const endings[] = {CAPTURE_SUFFIX, CAPTURE_OK_SUFFIX};
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = open(path, flags);
    int stem = (int)strlen(path) - (int)strlen(CAPTURE_DRAFT_SUFFIX);
    bool is_draft = has_extension(path, CAPTURE_DRAFT_SUFFIX);
    for (size_t i = 0; is_draft && fd < 0 && errno == ENOENT && i < 2; i++) {
        char closed[PATH_MAX];
        snprintf(closed, sizeof closed, "%.*s%s", stem, path, endings[i]);
        fd = open(closed, flags);
    }
    return fd;
}

static bool map_file(struct replay_case *item, char error[CAPTURE_ERROR_BYTES])
{
    int fd = open_capture(item->path);
    bool forbidden = fd < 0 && errno == EACCES;
    const char *problem = fd < 0 ? strerror(errno) : map_descriptor(fd, item);
    if (fd >= 0)
        close(fd);
    if (problem)
        snprintf(error, CAPTURE_ERROR_BYTES, "can't be read: %s%s", problem,
                 forbidden ? " (captures are for the daemon's user and group)" : "");
    return !problem;
}

void replay_case_take_decodes(struct replay_case *item)
{
    if (item->capture.rounds[0].job.kind != PHYD_PUSCH)
        return;
    item->pusch = item->capture;
    for (unsigned i = 0; i < item->pusch.round_count; i++)
        item->capture.rounds[i] = capture_decode_round(&item->pusch.rounds[i]);
}

struct replay_case *replay_case_of_capture(const char *path, char error[CAPTURE_ERROR_BYTES])
{
    struct replay_case *item = allocate(1, sizeof *item);
    item->path = path;
    item->recorded = true;
    if (map_file(item, error) &&
        capture_parse(item->storage ? item->storage : "", item->storage_bytes, &item->capture,
                      error) == CAPTURE_SOUND) {
        replay_case_take_decodes(item);
        return item;
    }
    replay_case_free(item);
    return NULL;
}

void replay_case_append(struct replay_case *item, struct replay_case *sequel)
{
    unsigned count = replay_is_lost(item) ? sequel->pusch.round_count : 0;
    for (unsigned i = 0; i < count && item->pusch.round_count < CAPTURE_MAX_ROUNDS; i++) {
        item->pusch.rounds[item->pusch.round_count++] = sequel->pusch.rounds[i];
        item->capture.rounds[item->capture.round_count++] = sequel->capture.rounds[i];
    }
    sequel->sequel = item->sequel;
    item->sequel = sequel;
}

static struct replay_case *new_case(const char *path)
{
    struct replay_case *item = allocate(1, sizeof *item);
    item->path = path;
    item->capture.header.arithmetic_version = LDPC_ARITHMETIC_VERSION;
    return item;
}

/* It counts as failed, so that the rerun keeps its soft bits for the next. */
static struct capture_round *add_round(struct replay_case *item, const struct phyd_job *job)
{
    unsigned number = item->capture.round_count++;
    struct capture_round *round = &item->capture.rounds[number];
    *round = (struct capture_round){.job = *job,
                                    .completion = {.kind = job->kind, .status = PHYD_CRC_FAILED},
                                    .number = number,
                                    .default_iterations = LDPC_DEFAULT_ITERATIONS};
    return round;
}

struct replay_case *replay_case_of_llrs(const struct llr_rounds *llrs, const struct phyd_job *job)
{
    const struct coding *coding = &llrs->arguments->coding;
    size_t round_bytes = llrs->count * sizeof(int16_t);
    struct replay_case *item = new_case(llr_rounds_path(llrs, 0));
    item->scale_log2 = llrs->exponent;
    item->storage = allocate(coding->rounds, round_bytes);
    item->storage_bytes = coding->rounds * round_bytes;
    for (unsigned i = 0; i < coding->rounds; i++) {
        struct phyd_job round_job = coding_round_job(coding, *job, i);
        struct capture_round *round = add_round(item, &round_job);
        int16_t *input = (int16_t *)item->storage + (size_t)i * llrs->count;
        llr_rounds_quantize(llrs, i, input);
        round->sections[JOB_INPUT] = (struct capture_section){(uint8_t *)input, round_bytes};
    }
    return item;
}

struct replay_case *replay_case_of_job(const char *path, const struct phyd_job *job,
                                       const uint8_t *arena)
{
    struct replay_case *item = new_case(path);
    struct capture_round *round = add_round(item, job);
    struct job_spans spans = job_spans_of(job);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        if (spans.of[role].bytes && !job_span_is_written(role))
            round->sections[role] =
                (struct capture_section){arena + spans.of[role].offset, spans.of[role].bytes};
    return item;
}

void replay_case_free(struct replay_case *item)
{
    for (struct replay_case *sequel; item; item = sequel) {
        sequel = item->sequel;
        if (item->diagnosed)
            diagnosis_release(&item->diagnosis);
        if (!item->recorded)
            free(item->storage);
        else if (item->storage)
            munmap(item->storage, item->storage_bytes);
        free(item->scratch);
        free(item);
    }
}
