#include "test/support/recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static bool ends_with(const char *name, const char *ending)
{
    size_t length = strlen(name);
    return length >= strlen(ending) && strcmp(name + length - strlen(ending), ending) == 0;
}

static int is_capture(const struct dirent *entry)
{
    return ends_with(entry->d_name, CAPTURE_SUFFIX);
}

static void take_file(const char *folder, const char *name, struct recorded_file *file)
{
    char path[PATH_MAX], error[CAPTURE_ERROR_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(file->name, sizeof file->name, "%.63s", name);
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_return_code(fstat(fd, &status), errno);
    assert_int_equal(status.st_mode, S_IFREG | 0640);
    file->bytes = zeroed((size_t)status.st_size);
    assert_int_equal(read(fd, file->bytes, (size_t)status.st_size), status.st_size);
    close(fd);
    assert_return_code(unlink(path), errno);
    if (capture_parse(file->bytes, (size_t)status.st_size, &file->capture, error))
        fail_msg("%s %s", name, error);
}

const struct recording *recording_take(const char *folder)
{
    static struct recording taken;
    for (unsigned i = 0; i < taken.count; i++)
        free(taken.files[i].bytes);
    free(taken.files);
    taken = (struct recording){0};

    struct dirent **entries;
    int count = scandir(folder, &entries, is_capture, alphasort);
    assert_return_code(count, errno);
    taken.files = zeroed((size_t)count * sizeof *taken.files);
    for (int i = 0; i < count; i++) {
        take_file(folder, entries[i]->d_name, &taken.files[taken.count++]);
        free(entries[i]);
    }
    free((void *)entries);
    return &taken;
}

void recording_flush(struct rig *rig)
{
    if (phyd_daemon_record(rig->connection, PHYD_RECORD_UNCHANGED, PHYD_RECORD_FLUSH) < 0)
        fail_msg("%s", phyd_error());
}

json_int_t flushed_count(struct rig *rig, const char *path)
{
    recording_flush(rig);
    return rig_count(rig, path);
}

void recording_set_mode(struct rig *rig, enum phyd_record_mode mode)
{
    assert_int_equal(phyd_daemon_record(rig->connection, mode, 0), 0);
}

const struct capture *recording_take_one(struct rig *rig, const char *folder)
{
    recording_flush(rig);
    const struct recording *taken = recording_take(folder);
    assert_int_equal(taken->count, 1);
    return &taken->files[0].capture;
}

unsigned recording_count(const char *folder, const char *ending)
{
    unsigned count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count += ends_with(entry->d_name, ending);
    if (listing)
        closedir(listing);
    return count;
}

void assert_rerun(const struct capture *capture, const char *expected)
{
    static const char letters[] = {
        [RERUN_AGREES] = 'A',        [RERUN_DIFFERS] = 'D',   [RERUN_NO_INPUT] = 'I',
        [RERUN_ROUND_MISSING] = 'M', [RERUN_NO_RESULT] = 'R', [RERUN_OTHER_ARITHMETIC] = 'V'};
    struct rerun_round results[CAPTURE_MAX_ROUNDS];
    char found[CAPTURE_MAX_ROUNDS + 1] = "";
    void *scratch = job_rerun_alone(capture, results);
    assert_non_null(scratch);
    for (unsigned i = 0; i < capture->round_count; i++)
        found[i] = letters[results[i].comparison];
    free(scratch);
    assert_string_equal(found, expected);
}

struct sample *rerun_samples(const struct capture_round *round)
{
    struct rerun_round rerun;
    void *scratch =
        job_rerun_alone(&(struct capture){.round_count = 1, .rounds = {*round}}, &rerun);
    assert_non_null(scratch);
    assert_int_equal(rerun.cpu.completion.status, PHYD_OK);
    return memmove(scratch, rerun.cpu.sections[JOB_OUTPUT].data,
                   rerun.cpu.sections[JOB_OUTPUT].bytes);
}

struct phyd_job msg3_round(struct rig *rig, uint64_t harq_id, unsigned round,
                           enum msg3_signal signal)
{
    static const uint8_t payload[16] = {0x34, 0x1d, 0x5e, 0xa7, 0x09, 0xc6, 0x46};
    struct phyd_ldpc coding = harq_round(msg3_coding, round);
    coding.harq_id = harq_id;
    struct phyd_job job = rig_decode_clean(rig, coding, payload);
    /* So weak that a clean round outweighs several. */
    for (uint32_t i = 0; signal == MSG3_NOISE && i < coding.coded_bits; i++)
        set_llr(&coding, rig_at(rig, job.input), i, (int)rig_between(rig, 0, 8) - 4);
    job.job_class = PHYD_CLASS_URGENT;
    job.flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT;
    job.rnti = 0x4601;
    job.frame = (uint16_t)(700 + round);
    job.slot = 17;
    return job;
}

void run_msg3_round(struct rig *rig, uint64_t harq_id, unsigned round, enum msg3_signal signal)
{
    struct phyd_job job = msg3_round(rig, harq_id, round, signal);
    rig_expect(rig, &job, signal == MSG3_CLEAN ? PHYD_OK : PHYD_CRC_FAILED);
}

int filter_system_call(unsigned number, unsigned action, unsigned flags)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(rules), rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

void deny_io_uring(void)
{
    if (filter_system_call(__NR_io_uring_setup, SECCOMP_RET_ERRNO | EPERM, 0) < 0)
        perror("can't deny io_uring");
}
