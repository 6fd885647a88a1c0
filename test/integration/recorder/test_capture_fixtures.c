/* The captures in test/data/captures were made on a GPU. Every later phyctl must open them, and
 * with their arithmetic version must give the same bits, with no GPU and no daemon. */
#include <dirent.h>
#include <limits.h>

#include "kernels/ldpc/arithmetic.h"
#include "test/support/phyctl.h"

enum {
    ROUNDS = 4
};

static const struct fixture {
    const char *name;
    const char *comparison; /* of every round, with the same arithmetic */
    const char *verdict;
    const char *payload;
} fixtures[] = {
    /* phyctl demo */
    {"v1-weak-msg3.phycap", "agrees", "decodes", "c987cff7764fc0"},
    {"v2-weak-msg3.phycap", "agrees", "decodes", "c987cff7764fc0"},
    /* phyctl demo --failing-msg3 */
    {"v1-injected-fault.phycap", "differs", "accelerator-fault",
     "34174b2e91c8a63f00000000000000000000000000000000000000000000000000000000"},
    {"v2-injected-fault.phycap", "differs", "accelerator-fault",
     "34174b2e91c8a63f00000000000000000000000000000000000000000000000000000000"},
};

static char folder[PATH_MAX];

static void each_fixture_replays(void **state)
{
    (void)state;
    put_link("fixtures", folder);
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        const struct fixture *fixture = &fixtures[i];
        phyctl(strcmp(fixture->verdict, "decodes") != 0,
               "PHYD_SOCKET=absent.sock replay --json fixtures/%s", fixture->name);
        const json_t *result = phyctl_json(0, 1);
        assert_text_at(result, "verdict", fixture->verdict);
        assert_text_at(result, "payload", fixture->payload);
        assert_text_at(result, "capture/backend", "cuda");
        bool comparable =
            number_at(result, "capture/arithmetic_version") == LDPC_ARITHMETIC_VERSION;
        const json_t *rounds = json_object_get(result, "rounds");
        assert_int_equal(json_array_size(rounds), ROUNDS);
        for (size_t round = 0; round < ROUNDS; round++)
            assert_text_at(json_array_get(rounds, round), "comparison",
                           comparable ? fixture->comparison : "other-arithmetic");
    }
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void no_file_goes_unchecked(void **state)
{
    (void)state;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    assert_int_equal(count, COUNT_OF(fixtures));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fixture_replays),
        cmocka_unit_test(no_file_goes_unchecked),
    };
    snprintf(folder, sizeof folder, "%s/captures", getenv("PHYD_TEST_DATA"));
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
