/* The captures in test/data/captures were made on a GPU. Every later phyctl must open them, and
 * with their arithmetic version must give the same bits, with no GPU and no daemon.
 *
 * Those in its folder `oai` are the first rounds of Msg3s that OAI's gNB lost, on the RF simulator
 * at an SNR of 28 dB. Each has the fault that it is named for. */
#include <dirent.h>
#include <limits.h>
#include <math.h>

#include "kernels/ldpc/arithmetic.h"
#include "test/support/phyctl.h"
#include "test/support/sample_files.h"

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

#define SAMPLES_IN_US 61.44

/* The RNTI and the preamble are those in the gNB's log, and the rest is what was planted. */
static const struct lost {
    const char *name, *verdict, *gnb_result;
    int rnti, preamble;
    const char *ue_identity; /* NULL if no phone sent */
    double delay_us, cfo_hz, snr_db;
} losses[] = {
    {"late-200", "timing-error", "crc-failed", 0x1672, 51, "0x6fcd1d7b34", 200 / SAMPLES_IN_US, 0,
     28},
    {"late-300", "timing-error", "crc-failed", 0x26d2, 44, "0x14e4804884", 300 / SAMPLES_IN_US, 0,
     28},
    {"cfo-3k", "frequency-error", "crc-failed", 0x9fe6, 16, "0x32231f5cae", 0, 3000, 28},
    {"gain-36", "overload", "crc-failed", 0x5261, 37, "0x5bc594afc1", 0, 0, 28},
    {"dtx-threshold", "below-threshold", "dtx", 0x5f7f, 5, "0x1dac2a6bf0", 0, 0, 28},
    /* With the DTX threshold off. */
    {"weak", "too-weak", "crc-failed", 0x155e, 56, "0x1a25858771", 0, 0, -7},
    {"tone", "false-prach", "dtx", 0xb724, 57, .ue_identity = NULL},
    /* So late that the gNB answered the neighbouring preamble. */
    {"offset-600", "no-signal", "dtx", 0xa013, 55, .ue_identity = NULL},
};

static void each_fixture_replays(void **state)
{
    (void)state;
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

static void each_lost_msg3_gets_its_fault(void **state)
{
    (void)state;
    for (const struct lost *lost = losses; lost < losses + COUNT_OF(losses); lost++) {
        phyctl(1, NO_DAEMON "replay --json --export %s.npy fixtures/oai/%s.phycap", lost->name,
               lost->name);
        const json_t *result = phyctl_json(0, 1);
        assert_text_at(result, "verdict", lost->verdict);
        assert_text_at(result, "rounds/0/gnb/result", lost->gnb_result);
        assert_int_at(result, "capture/rnti", lost->rnti);
        assert_int_at(result, "prach/preamble", lost->preamble);
        assert_int_equal(json_is_true(value_at(result, "prach/confirmed")),
                         strcmp(lost->verdict, "false-prach") != 0);
        /* A slot, and a symbol either side. */
        assert_npy_shape(text_at(result, "export/files/0"), "(1, 35104)");
        if (!lost->ue_identity) {
            assert_members(result, "{'payload': null, 'delay_us': null}");
            continue;
        }
        assert_text_at(result, "mac/0/fields/random_value", lost->ue_identity);
        assert_true(fabs(number_at(result, "delay_us") - lost->delay_us) < 0.1);
        assert_true(fabs(number_at(result, "cfo_hz") - lost->cfo_hz) < 100);
        assert_true(fabs(number_at(result, "snr_db") - lost->snr_db) < 2);
    }
}

/* The plugin's LLRs of the same attempt look like those of a weak signal. */
static void the_iq_outweighs_the_llrs(void **state)
{
    (void)state;
    phyctl(1, NO_DAEMON "replay --json --quick fixtures/oai/late-300-llrs.phycap");
    assert_text_at(phyctl_json(0, 1), "verdict", "too-weak");
    assert_mentions(phyctl_json(0, 1), "advice", "another capture with this RNTI");

    phyctl(1, NO_DAEMON "replay --json --quick --log fixtures/oai/late-300.log fixtures/oai");
    const json_t *result = phyctl_json(0, 1);
    assert_members(result, "{'verdict': 'timing-error', 'candidate_count': 1,"
                           " 'conclusion': {'cause': 'timing-error'}}");
    assert_mentions(result, "candidates/0/file", "late-300-llrs.phycap");
    assert_mentions(result, "iq_captures/0/file", "late-300.phycap");
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int count_files(const char *name)
{
    struct dirent **entries = NULL;
    int count = scandir(folder_path(name), &entries, is_visible, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count;
}

static void no_file_goes_unchecked(void **state)
{
    (void)state;
    assert_int_equal(count_files("fixtures"), COUNT_OF(fixtures) + 1);
    assert_int_equal(count_files("fixtures/oai"), COUNT_OF(losses) + 2);
}

static int link_fixtures(void **state)
{
    (void)state;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/captures", getenv("PHYD_TEST_DATA"));
    put_link("fixtures", folder);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fixture_replays),
        cmocka_unit_test(each_lost_msg3_gets_its_fault),
        cmocka_unit_test(the_iq_outweighs_the_llrs),
        cmocka_unit_test(no_file_goes_unchecked),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, link_fixtures, rig_stop_daemon);
}
