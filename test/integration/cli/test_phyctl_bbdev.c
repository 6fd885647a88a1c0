/* DPDK's own LDPC vectors, which are not part of this repository. */
#include "test/support/phyctl.h"

enum {
    FILES = 14
};

static void all_pass_on_the_daemon(void **state)
{
    (void)state;
    phyctl(0, "replay --json --socket %s bbdev", phyd->socket);
    for (unsigned i = 0; i < FILES; i++)
        assert_text_at(phyctl_json(i, FILES + 1), "result", "pass");
    const json_t *summary = phyctl_json(FILES, FILES + 1);
    assert_int_at(summary, "passed", FILES);
    assert_text_at(summary, "backend", phyd_backend_name(test_backend()));
}

int main(void)
{
    const char *folder = test_shared_folder("vectors/bbdev", "DPDK's test-bbdev LDPC files");
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_pass_on_the_daemon)};
    phyd = test_daemon_start(NULL);
    put_link("bbdev", folder);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
