/* The log, within this process: standard error is a pipe, and the journal a function of ours. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "daemon/control/client_log.h"
#include "test/support/probe.h"

static int pipe_ends[2], usual_stderr;

/* A test holds the lock to play a journal that has stalled. */
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static char journal[64 << 10]; /* each field ends with |, and each entry with a line feed */
static int journal_error;

int sd_journal_sendv(const struct iovec *iov, int n)
{
    pthread_mutex_lock(&journal_lock);
    for (int i = 0; i < n && !journal_error; i++) {
        size_t length = strlen(journal);
        snprintf(journal + length, sizeof journal - length, "%.*s|%s", (int)iov[i].iov_len,
                 (const char *)iov[i].iov_base, i == n - 1 ? "\n" : "");
    }
    pthread_mutex_unlock(&journal_lock);
    return -journal_error;
}

static unsigned count_in_journal(const char *part)
{
    pthread_mutex_lock(&journal_lock);
    unsigned count = occurrences(journal, part);
    pthread_mutex_unlock(&journal_lock);
    return count;
}

static void name_as_the_journal(int fd)
{
    struct stat file;
    assert_return_code(fstat(fd, &file), errno);
    char stream[64];
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    setenv("JOURNAL_STREAM", stream, true);
}

static int redirect(void **state)
{
    (void)state;
    assert_return_code(pipe2(pipe_ends, O_NONBLOCK), errno);
    usual_stderr = dup(STDERR_FILENO);
    dup2(pipe_ends[1], STDERR_FILENO);
    name_as_the_journal(STDERR_FILENO);
    journal[0] = '\0';
    journal_error = 0;
    return 0;
}

static int put_back(void **state)
{
    (void)state;
    dup2(usual_stderr, STDERR_FILENO);
    close(usual_stderr);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
    return 0;
}

static void expect_on_stderr(const char *expected)
{
    char text[LOG_TEXT_BYTES];
    ssize_t length = read(pipe_ends[0], text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    assert_string_equal(text, expected);
}

static void the_journal_gets_a_priority_and_fields(void **state)
{
    (void)state;
    log_with(&(struct log_fields){LOG_WARNING, "refused", "version", "a\nPRIORITY=0 %s", 42},
             "refused %d", 1);
    log_line("plain");
    assert_string_equal(journal, "MESSAGE=refused 1|PRIORITY=4|SYSLOG_IDENTIFIER=phyd|"
                                 "PHYD_EVENT=refused|PHYD_REASON=version|"
                                 "PHYD_CLIENT=a\nPRIORITY=0 %s|PHYD_CLIENT_PID=42|\n"
                                 "MESSAGE=plain|PRIORITY=6|SYSLOG_IDENTIFIER=phyd|\n");
    expect_on_stderr("");
}

static void any_other_stream_gets_lines(void **state)
{
    (void)state;
    journal_error = EACCES;
    log_error("the journal refuses");
    journal_error = 0;
    name_as_the_journal(usual_stderr);
    log_warning("redirected");
    unsetenv("JOURNAL_STREAM");
    log_line("no service");
    expect_on_stderr("phyd: the journal refuses\nphyd: redirected\nphyd: no service\n");
    assert_string_equal(journal, "");
}

static void a_stalled_log_keeps_the_first_messages_and_counts_the_rest(void **state)
{
    (void)state;
    log_start();
    pthread_mutex_lock(&journal_lock);
    for (unsigned i = 0; i < LOG_BACKLOG + 7; i++)
        log_line("number %u", i);
    pthread_mutex_unlock(&journal_lock);
    assert_eventually(count_in_journal("MESSAGE=7 messages are lost") == 1);
    assert_int_equal(count_in_journal("MESSAGE=number "), LOG_BACKLOG);
    assert_int_equal(count_in_journal("MESSAGE=number 0|"), 1);

    log_line("afterwards");
    assert_eventually(count_in_journal("afterwards") == 1);
    log_stop();
}

static void a_flood_is_counted_and_hides_no_other_topic(void **state)
{
    (void)state;
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct client_log log;
    client_log_init(&log, loop);
    log.period.repeat = 0.001;
    for (unsigned period = 1; period <= 2; period++) {
        for (unsigned i = 0; i < CLIENT_LOG_BURST + 23; i++)
            client_log_say(&log, TOPIC_REFUSED + REFUSED_VERSION, "gnb", 7, "flood");
        client_log_say(&log, TOPIC_REFUSED + REFUSED_BAD_ARENA, "gnb", 7, "another");
        client_log_say(&log, TOPIC_EXPELLED + EXPELLED_BAD_RING, NULL, 7, "another");
        ev_run(loop, 0); /* which returns only because the timer stops */

        assert_int_equal(count_in_journal("MESSAGE=flood"), period * CLIENT_LOG_BURST);
        assert_int_equal(count_in_journal("=refused|PHYD_REASON=bad-arena|PHYD_CLIENT=gnb|"),
                         period);
        assert_int_equal(count_in_journal("=expelled|PHYD_REASON=bad-ring|PHYD_CLIENT_PID"),
                         period);
        assert_int_equal(count_in_journal("suppressed"), period);
        assert_int_equal(count_in_journal("23 more messages of the kind 'refused: version'"),
                         period);
    }
    ev_loop_destroy(loop);
}

static void the_latest_refusals_are_kept_and_all_are_counted(void **state)
{
    (void)state;
    struct incidents incidents = {0};
    assert_null(incidents_recent_refusal(&incidents, 0));
    const int count = 3 * REFUSAL_REASONS + 1;
    for (int i = 0; i < count; i++)
        incidents_add_refusal(&incidents, "gnb", i, i % REFUSAL_REASONS, "no");
    for (int age = 0; age < RECENT_REFUSALS; age++)
        assert_int_equal(incidents_recent_refusal(&incidents, age)->pid, count - 1 - age);
    assert_null(incidents_recent_refusal(&incidents, RECENT_REFUSALS));
    for (enum refusal reason = 0; reason < REFUSAL_REASONS; reason++) {
        assert_int_equal(incidents.refused[reason], reason ? 3 : 4);
        assert_non_null(refusal_name(reason));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, redirect, put_back)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_journal_gets_a_priority_and_fields),
        TEST(any_other_stream_gets_lines),
        TEST(a_flood_is_counted_and_hides_no_other_topic),
        TEST(the_latest_refusals_are_kept_and_all_are_counted),
        TEST(a_stalled_log_keeps_the_first_messages_and_counts_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
