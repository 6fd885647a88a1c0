/* DPDK's own LDPC vectors, which are not part of this repository. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "test/support/phyctl.h"

enum {
    FILES = 14
};

static char folder[PATH_MAX];

static void all_pass_on_the_daemon(void **state)
{
    (void)state;
    put_link("bbdev", folder);
    phyctl(0, "replay --json --socket %s bbdev", phyd->socket);
    for (unsigned i = 0; i < FILES; i++)
        assert_text_at(phyctl_json(i, FILES + 1), "result", "pass");
    const json_t *summary = phyctl_json(FILES, FILES + 1);
    assert_int_at(summary, "passed", FILES);
    assert_text_at(summary, "backend", phyd_backend_name(test_backend()));
}

int main(void)
{
    const char *shared = getenv("PHYD_TEST_SHARED");
    snprintf(folder, sizeof folder, "%s/vectors/bbdev", shared ? shared : "");
    if (!shared || access(folder, R_OK) != 0) {
        puts("skipped: DPDK's test-bbdev LDPC files are not in $PHYD_TEST_SHARED/vectors/bbdev");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_pass_on_the_daemon)};
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
