/* What phyctl metrics writes, as Prometheus's own checker sees it. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "test/integration/watch/statuses.h"

/* Its wait status, or -1 if it isn't installed. */
static int check_metrics(const char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, path, O_RDONLY, 0);
    pid_t pid;
    int status = -1;
    if (posix_spawnp(&pid, "promtool", &actions, NULL,
                     (char *[]){"promtool", "check", "metrics", NULL}, environ) == 0)
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static void promtool_accepts_every_kind_of_file(void **state)
{
    (void)state;
    struct rig *client = rig_open_small(phyd, AWKWARD_NAME, 1);
    struct rig *namesake = rig_open_small(phyd, AWKWARD_NAME, 1);
    rig_check_service(client);
    phyctl(0, "metrics -o live.prom");
    rig_close(client);
    rig_close(namesake);
    fake_run_phyctl("metrics -o old.prom", old_status());
    phyctl(3, "metrics -o down.prom --socket absent.sock --daemon %s", AWKWARD_NAME);

    static const char *const files[] = {"live.prom", "old.prom", "down.prom"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_int_equal(check_metrics(folder_path(files[i])), 0);
}

int main(void)
{
    if (check_metrics("/dev/null") == -1) {
        puts("promtool is not installed (it is in the package prometheus)");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {FAKE_TEST(promtool_accepts_every_kind_of_file)};
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
