/* What no output of phyctl may destroy, disclose or leave behind. */
#include <fcntl.h>
#include <glob.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "proto/capture/index.h"
#include "test/support/made_capture.h"
#include "test/support/phyctl.h"
#include "test/support/recording.h"
#include "test/support/sample_files.h"

#define DECODE "decode " MSG3_CODING " --rv 0 "
#define LOG "12.5 [NR_MAC] I Frame.Slot 128.0\n"

enum {
    OTHER_GROUP = 4242
};

static void put_sent(const char *name, uint32_t tbs, uint8_t base_graph, uint32_t coded_bits)
{
    put_and_free(made_capture_noisy(qpsk_block(tbs, base_graph, coded_bits), 1, 3, 12, 1000), name);
}

static int put_inputs(void **state)
{
    (void)state;
    umask(022);
    put_sent("a.phycap", 288, 2, 1920);
    put_sent("b.phycap", 288, 2, 1920);
    put_sent("two-blocks.phycap", 8456, 1, 12000);
    int8_t llrs[MSG3_CODED_BITS];
    for (unsigned i = 0; i < MSG3_CODED_BITS; i++)
        llrs[i] = (int8_t)(20 * msg3_sign(i));
    put_file("a.i8", llrs, sizeof llrs);
    put_file("b.i8", llrs, sizeof llrs);
    put_npy_file("llrs.npy", "|i1", false, "(864,)", llrs, sizeof llrs);
    put_file("a.payload", msg3_block, MSG3_PAYLOAD_BYTES);
    free(put_random("samples.npy", "(64,)", 64));
    return 0;
}

/* Before any work, so with no report. */
static void assert_refused(const char *arguments, const char *message)
{
    phyctl_refuses(arguments, message);
    assert_string_equal(phyctl_out, "");
}

static void assert_spared(const char *name, const char *arguments, const char *message)
{
    size_t size;
    char *before = get_file(name, &size);
    assert_refused(arguments, message);
    assert_file_is(name, before, size);
    free(before);
}

static void a_forgotten_name_destroys_nothing(void **state)
{
    (void)state;
    struct capture_index_record record = {.type = CAPTURE_INDEX_BEGIN};
    capture_index_seal(&record);
    put_file("index-copy", &record, sizeof record);
    put_file("0.phyidx", "", 0);
    put_sent("renamed.npy", 288, 2, 1920);
    put_sent("c.1.data", 288, 2, 1920);
    assert_int_equal(symlink("a.phycap", folder_path("capture.pcap")), 0);
    put_text("gnb.out", LOG);
    put_text("ocudu.out", "2026-03-14T09:30:00.1 [MAC     ] [I] Cell 0 started\n");
    put_text("llrs.csv", "llr\n-1.5\n2.5e-1\n3\n-4\n17\n-0.25\n12\n-8\n");
    put_file("gnb.gz", "\x1f\x8b\x08\x08 and so on", 14);
    put_text("v.data", "op_type =\nRTE_BBDEV_OP_LDPC_DEC\n");
    put_text("curves.json", "{\"title\": \"a curve\"}\n");

    static const char *const cases[][3] = {
        {"a.phycap", "replay --pcap a.phycap b.phycap", "would overwrite a capture"},
        {"a.phycap", "PHYD_SOCKET=none replay --pcap a.phycap", "would overwrite a capture"},
        {"capture.pcap", "replay --pcap capture.pcap b.phycap", "would overwrite a capture"},
        {"renamed.npy", "replay --export renamed.npy b.phycap", "would overwrite a capture"},
        {"c.1.data", "replay --export c.data two-blocks.phycap", "would overwrite a capture"},
        {"0.phyidx", "replay --pcap 0.phyidx b.phycap", "index"},
        {"index-copy", DECODE "-o index-copy b.i8", "index"},
        {"gnb.out", "replay --pcap gnb.out b.phycap", "would overwrite a log"},
        {"gnb.out", "metrics -o gnb.out", "would overwrite a log"},
        {"ocudu.out", "encode " MSG3_CODING " --rv 0 -o ocudu.out a.payload",
         "would overwrite a log"},
        {"gnb.gz", DECODE "-o gnb.gz b.i8", "archive"},
        {"a.i8", DECODE "-o a.i8 b.i8", "would overwrite LLRs"},
        {"llrs.csv", DECODE "-o llrs.csv b.i8", "would overwrite LLRs"},
        {"llrs.npy", DECODE "-o llrs.npy b.i8", "NumPy"},
        {"llrs.npy", "replay " MSG3_CODING " --rv 0 --export llrs.npy b.i8", "NumPy"},
        {"llrs.npy", "fft -o llrs.npy samples.npy", "NumPy"},
        {"llrs.npy", "convolve -o llrs.npy samples.npy samples.npy", "NumPy"},
        {"v.data", DECODE "-o v.data b.i8", "would overwrite a bbdev file"},
        {"a.payload", "replay --pcap a.payload b.phycap", "another kind"},
        {"curves.json", "bler -o curves.json more-curves.json", "another kind"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_spared(cases[i][0], cases[i][1], cases[i][2]);
    assert_false(file_exists("c.0.data"));
    assert_refused("replay --pcap new.phycap a.phycap", "the name of a capture");
}

static void an_earlier_output_is_replaced(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "replay --pcap again-pcap a.phycap",
        "replay --export again.npy a.phycap",
        "replay --export again.data two-blocks.phycap",
        "fft samples.npy -o again.npy",
        "fft samples.npy -o again.cf32",
        "metrics -o again-metrics",
        ("bler " MSG3_CODING " --esn0 -9,-8 --blocks 8 -o again-plot"),
        (DECODE "a.i8 -o again"),
        ("encode " MSG3_CODING " --rv 0 a.payload -o again"),
    };
    put_text("again-pcap", "");
    for (size_t i = 0; i < 2 * COUNT_OF(commands); i++)
        phyctl(0, "%s", commands[i / 2]);
    assert_file_is("again", msg3_codeword, sizeof msg3_codeword);

    /* A payload may hold anything. */
    put_text("again", "[MAC] 1");
    phyctl(0, DECODE "a.i8 -o again");
    assert_file_is("again", msg3_block, MSG3_PAYLOAD_BYTES);
}

static void the_standard_streams_are_files_too(void **state)
{
    (void)state;
    put_text("piped.pcap", "Only its use tells that this is a log.\n");
    int own = dup(STDIN_FILENO), log = open(folder_path("piped.pcap"), O_RDONLY | O_CLOEXEC);
    assert_int_equal(dup2(log, STDIN_FILENO), STDIN_FILENO);
    assert_spared("piped.pcap", "replay --log - --pcap piped.pcap a.phycap", "standard input");
    dup2(own, STDIN_FILENO);
    close(own);
    close(log);

    assert_refused("replay --pcap stdout a.phycap", "is standard output");
    assert_refused("replay --pcap stderr a.phycap", "is standard error");
    assert_refused("replay --log stdout a.phycap", "standard output goes to the input stdout");
}

static void two_outputs_never_share_a_file(void **state)
{
    (void)state;
    assert_int_equal(symlink(".", folder_path("here")), 0);
    assert_int_equal(symlink("d.npy", folder_path("dangling")), 0);
    put_text("e.npy", "");
    char *first = strdup(folder_path("e.npy"));
    assert_int_equal(link(first, folder_path("hard")), 0);
    free(first);

    static const char *const commands[] = {
        "replay --pcap ./d.npy --export d.npy a.phycap",
        "replay --pcap here/d.npy --export d.npy a.phycap",
        "replay --pcap dangling --export d.npy a.phycap",
        "replay --pcap hard --export e.npy a.phycap",
        "replay --pcap d.1.data --export d.data two-blocks.phycap",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_refused(commands[i], "are one file");
    assert_false(file_exists("d.npy") || file_exists("d.0.data") || file_exists("d.1.data"));
}

static struct stat info_of(const char *name)
{
    struct stat info;
    assert_int_equal(stat(folder_path(name), &info), 0);
    return info;
}

static void assert_mode(const char *name, mode_t mode)
{
    assert_int_equal(info_of(name).st_mode & ACCESSPERMS, mode);
}

static void set_mode(const char *name, mode_t mode)
{
    assert_int_equal(chmod(folder_path(name), mode), 0);
}

static void no_output_is_more_open_than_its_sources(void **state)
{
    (void)state;
    set_mode("a.phycap", 0644);
    set_mode("two-blocks.phycap", 0640);
    phyctl(0, "replay --pcap m.pcap a.phycap");
    assert_mode("m.pcap", 0644);
    phyctl(0, "replay --pcap m.pcap a.phycap two-blocks.phycap");
    assert_mode("m.pcap", 0640);
    phyctl(0, "replay --pcap m.pcap a.phycap");
    assert_mode("m.pcap", 0640);
    phyctl(0, "replay --export m.data two-blocks.phycap");
    assert_mode("m.1.data", 0640);
    set_mode("a.i8", 0400);
    phyctl(0, DECODE "a.i8 -o m.payload");
    assert_mode("m.payload", 0600);
}

static void no_other_group_gets_to_read(void **state)
{
    (void)state;
    put_sent("theirs.phycap", 288, 2, 1920);
    if (chown(folder_path("theirs.phycap"), (uid_t)-1, OTHER_GROUP) != 0)
        skip();
    set_mode("theirs.phycap", 0640);
    set_mode("b.phycap", 0640);
    phyctl(0, "replay --pcap g.pcap theirs.phycap");
    assert_mode("g.pcap", 0640);
    assert_int_equal(info_of("g.pcap").st_gid, OTHER_GROUP);
    phyctl(0, "replay --pcap g.pcap theirs.phycap b.phycap");
    assert_mode("g.pcap", 0600);
}

static size_t count_files(void)
{
    glob_t found;
    assert_int_equal(glob(folder_path("*"), GLOB_PERIOD, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* In a child: runs phyctl so that the kernel kills it at its first fsync(), when a file is written
 * but not in place. Exits with 0 if that happened. */
static _Noreturn void kill_at_fsync(const char *arguments)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (filter_system_call(SYS_fsync, SECCOMP_RET_KILL_PROCESS, 0) != 0)
        _exit(TEST_SKIPPED);
    int result = 0;
    waitpid(phyctl_start("%s", arguments), &result, 0);
    _exit(!(WIFSIGNALED(result) && WTERMSIG(result) == SIGSYS));
}

static void a_death_while_writing_leaves_nothing(void **state)
{
    (void)state;
    int unnamed = open(folder_path("."), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (unnamed < 0)
        skip();
    close(unnamed);

    static const char *const commands[] = {"replay --export k.data two-blocks.phycap",
                                           "replay --pcap k.pcap a.phycap"};
    put_text("k.0.data", "earlier");
    size_t files = count_files();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        pid_t pid = fork();
        if (pid == 0)
            kill_at_fsync(commands[i]);
        int result = child_wait(pid);
        if (WEXITSTATUS(result) == TEST_SKIPPED)
            skip();
        assert_int_equal(result, 0);
        assert_int_equal(count_files(), files);
    }
    assert_file_is("k.0.data", "earlier", strlen("earlier"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_earlier_output_is_replaced),
        cmocka_unit_test(the_standard_streams_are_files_too),
        cmocka_unit_test(two_outputs_never_share_a_file),
        cmocka_unit_test(no_output_is_more_open_than_its_sources),
        cmocka_unit_test(no_other_group_gets_to_read),
        cmocka_unit_test(a_death_while_writing_leaves_nothing),
        cmocka_unit_test(a_forgotten_name_destroys_nothing),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, put_inputs, rig_stop_daemon);
}
