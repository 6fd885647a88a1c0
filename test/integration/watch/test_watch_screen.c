/* phyctl top on a pseudo-terminal. */
#include <locale.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <wchar.h>

#include "test/integration/watch/statuses.h"
#include "test/support/raw_client.h"

#define ENTERED "\033[?1049h"
#define RESTORED "\033[?7h\033[?25h\033[?1049l"
#define WIDE "\xe5\x9f\xba\xe5\x9c\xb0\xe5\xb1\x80"

static struct {
    pid_t pid;
    int master, slave;
    struct termios modes; /* before phyctl */
    char output[1 << 16];
    size_t bytes, seen;
} terminal;

static void start_top(const char *type, char *interval, char *count)
{
    memset(&terminal, 0, sizeof terminal);
    assert_int_equal(openpty(&terminal.master, &terminal.slave, NULL, NULL,
                             &(struct winsize){.ws_row = 24, .ws_col = 80}),
                     0);
    assert_int_equal(tcgetattr(terminal.slave, &terminal.modes), 0);
    char *program = test_program("phyctl");
    terminal.pid = fork();
    assert_true(terminal.pid >= 0);
    if (terminal.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("TERM", type, 1);
        setenv("LC_ALL", "C.UTF-8", 1);
        setenv("PHYD_SOCKET", folder_path(FAKE_SOCKET), 1);
        close(terminal.master);
        if (setsid() > 0 && ioctl(terminal.slave, TIOCSCTTY, 0) == 0 &&
            dup2(terminal.slave, STDIN_FILENO) >= 0 && dup2(terminal.slave, STDOUT_FILENO) >= 0)
            execl(program, program, "top", interval, count, NULL);
        _exit(127);
    }
    free(program);
}

/* Waits for text that comes after whatever was waited for before, and returns where it is. */
static char *await_text(const char *text)
{
    char *found;
    while (!(found = strstr(terminal.output + terminal.seen, text))) {
        raw_await_readable(terminal.master);
        ssize_t bytes = read(terminal.master, terminal.output + terminal.bytes,
                             sizeof terminal.output - 1 - terminal.bytes);
        assert_true(bytes > 0);
        terminal.bytes += (size_t)bytes;
    }
    terminal.seen = (size_t)(found - terminal.output) + strlen(text);
    return found;
}

static void type(const char *keys)
{
    assert_int_equal(write(terminal.master, keys, strlen(keys)), strlen(keys));
}

/* Requires the terminal's modes to be as they were. */
static void finish(int wait_status)
{
    assert_int_equal(child_wait(terminal.pid), wait_status);
    struct termios modes;
    assert_int_equal(tcgetattr(terminal.slave, &modes), 0);
    assert_int_equal(modes.c_lflag, terminal.modes.c_lflag);
    assert_memory_equal(modes.c_cc, terminal.modes.c_cc, sizeof modes.c_cc);
    close(terminal.master);
    close(terminal.slave);
    fake_hang_up();
}

static void every_way_out_restores_the_terminal(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        int signal_number;
    } ways[] = {{"xq", 0}, {"\003", 0}, {"", SIGTERM}, {"", SIGHUP}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        start_top("xterm", "--interval=0.01", NULL);
        fake_answer(new_status());
        await_text(ENTERED);
        /* It is left waiting for an answer. */
        fake_await_request();
        type(ways[i].keys);
        assert_int_equal(kill(terminal.pid, ways[i].signal_number), 0);
        await_text(RESTORED);
        finish(W_EXITCODE(0, ways[i].signal_number));
    }
}

/* Requires that a screen of this size is drawn, with no row too wide. Returns its rows as lines. */
static const char *await_screen(unsigned short columns, unsigned short rows)
{
    static char lines[4096];
    char *end = lines, mark[32];
    const char *row = await_text("\033[1;1H\033[K");
    for (unsigned number = 2; number <= rows; number++) {
        row = strchr(row, 'K') + 1;
        snprintf(mark, sizeof mark, "\033[%u;1H\033[K", number);
        const char *next = await_text(mark);
        *(char *)mempcpy(end, row, (size_t)(next - row)) = '\0';
        wchar_t characters[256];
        size_t count = mbstowcs(characters, end, COUNT_OF(characters));
        assert_in_range(count, 0, columns);
        assert_in_range(wcswidth(characters, count), 0, columns);
        end = stpcpy(end + strlen(end), "\n");
        row = next;
    }
    return lines;
}

static void resize(unsigned short columns, unsigned short rows)
{
    assert_int_equal(
        ioctl(terminal.master, TIOCSWINSZ, &(struct winsize){.ws_row = rows, .ws_col = columns}),
        0);
}

static void the_frame_follows_the_size(void **state)
{
    (void)state;
    json_t *status = new_status();
    add_client(status, WIDE WIDE WIDE WIDE, 2);
    add_client(status, AWKWARD_NAME, 3);
    for (int number = 4; number <= 30; number++)
        add_client(status, "idle", number);
    start_top("xterm", "--interval=3600", NULL);
    fake_answer(status);
    const char *lines = await_screen(80, 24);
    assert_contains(lines,
                    "jobs/s   CRC error  late      p50      p99  HARQ MiB     pid  client\n");
    assert_contains(lines, "  " WIDE WIDE "\xe5\x9f\xba\xe5\x9c\xb0>\n");
    await_text("and 18 more clients");

    resize(160, 50);
    lines = await_screen(160, 50);
    assert_contains(lines, "  arena MiB  queues     pid  client\n");
    assert_contains(lines, "  " AWKWARD_NAME_SHOWN "\n");
    assert_null(strstr(lines, "more client"));

    resize(35, 15);
    assert_contains(await_screen(35, 15), "jobs/s      p99  client\n   0.1   2.5 ms  gnb\n");
    resize(1, 2);
    assert_string_equal(await_screen(1, 2), ">\n");
    type("q");
    finish(0);
}

static void the_last_frame_of_a_count_stays(void **state)
{
    (void)state;
    start_top("xterm", "--interval=0.01", "--count=2");
    fake_answer(new_status());
    fake_hang_up();
    fake_refuse("it is full");
    await_text("DOWN");
    fake_answer(new_status());
    await_text(RESTORED);
    await_text("  gnb\r\n");
    finish(0);
}

static void a_dumb_terminal_gets_plain_frames(void **state)
{
    (void)state;
    start_top("dumb", "--interval=0.01", "--count=1");
    fake_answer(new_status());
    fake_answer(new_status());
    await_text("  gnb\r\n");
    assert_null(strchr(terminal.output, '\033'));
    finish(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(every_way_out_restores_the_terminal),
        FAKE_TEST(the_frame_follows_the_size),
        FAKE_TEST(the_last_frame_of_a_count_stays),
        FAKE_TEST(a_dumb_terminal_gets_plain_frames),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGHUP, SIG_DFL);          /* which phyctl inherits, and nohup would have it ignore */
    phyd = test_daemon_prepare(NULL); /* for its folder: it is never started */
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
