/* Who may change the recorder of a daemon that runs as a user of its own. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "test/support/rig.h"

/* Neither needs an account. Both keep our group, which is the socket's. */
enum {
    DAEMON_USER = 65533,
    MEMBER = 65532,
};

static void become_the_daemons_user(void)
{
    if (setuid(DAEMON_USER) < 0)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user clears it */
}

/* The daemon takes a connection's user from the moment at which it was made. */
static struct rig *connect_as(uid_t user)
{
    assert_return_code(seteuid(user), errno);
    struct rig *client = rig_open_small(phyd, NULL, 1);
    assert_return_code(seteuid(0), errno);
    return client;
}

static void only_root_and_the_daemons_user_change_the_recorder(void **state)
{
    (void)state;
    struct rig *member = connect_as(MEMBER), *own = connect_as(DAEMON_USER), *root = connect_as(0);
    rig_check_service(member);
    for (unsigned mode = PHYD_RECORD_UNCHANGED; mode <= PHYD_RECORD_ALL; mode++) {
        unsigned flags = mode == PHYD_RECORD_UNCHANGED ? PHYD_RECORD_FLUSH : 0;
        assert_int_equal(phyd_daemon_record(member->connection, mode, flags), -EPERM);
        assert_contains(phyd_error(), "uid 65533, may change or flush the recorder");
        assert_text_at(rig_status(member), "recorder/mode", "urgent");
    }
    assert_int_equal(phyd_daemon_record(own->connection, PHYD_RECORD_ALL, PHYD_RECORD_FLUSH), 0);
    assert_text_at(rig_status(member), "recorder/mode", "all");
    assert_int_equal(phyd_daemon_record(root->connection, PHYD_RECORD_OFF, PHYD_RECORD_FLUSH), 0);
    assert_text_at(rig_status(member), "recorder/mode", "off");
    rig_close(member);
    rig_close(own);
    rig_close(root);
}

static bool another_user_can_run_phyd(void)
{
    char *program = test_program("phyd");
    bool can = geteuid() == 0 && seteuid(DAEMON_USER) == 0;
    if (can) {
        can = faccessat(AT_FDCWD, program, X_OK, AT_EACCESS) == 0;
        assert_return_code(seteuid(0), errno);
    }
    free(program);
    return can;
}

int main(void)
{
    if (!another_user_can_run_phyd()) {
        puts("skipped: this test needs root, and a phyd that other users can reach");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_root_and_the_daemons_user_change_the_recorder),
    };
    /* The first daemon only makes the folder. With its recorder off, it leaves no file there. */
    phyd = test_daemon_start("[recorder]\nmode = off\n");
    test_daemon_terminate(phyd);
    assert_return_code(truncate(phyd->config_path, 0), errno);
    assert_return_code(chmod(phyd->config_path, 0640), errno);
    assert_return_code(chmod(phyd->folder, 0770), errno);
    assert_return_code(chmod(phyd->captures, 0770), errno);
    phyd->before_exec = become_the_daemons_user;
    test_daemon_restart(phyd);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
