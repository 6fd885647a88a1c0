/* Two sample blocks that are not part of this repository. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "test/support/phyctl.h"

#define QPSK "--bg 2 --qm 2 --layers 1 --coded-bits 864 --iterations 8 "

static void assert_decodes_to(const char *hex_file)
{
    size_t size;
    char *sent = get_file(hex_file, &size);
    sent[strcspn(sent, "\n")] = '\0';
    assert_text_at(phyctl_json(0, 1), "verdict", "decodes");
    assert_text_at(phyctl_json(0, 1), "payload", sent);
    free(sent);
}

static void a_matrix_from_scipy_decodes(void **state)
{
    (void)state;
    phyctl(0, "replay --json --tbs 56 " QPSK "--rv 0,2 reports/fortran-npy/llrs.npy");
    assert_decodes_to("reports/fortran-npy/sent.hex");
    assert_holds(phyctl_out, "RRCSetupRequest");
}

static void a_downlink_block_gets_no_identity(void **state)
{
    (void)state;
    phyctl(0, "replay --json --tbs 128 " QPSK "--rv 0 reports/downlink-block/llrs.npy");
    assert_decodes_to("reports/downlink-block/sent.hex");
    assert_null(strstr(phyctl_out, "\"fields\""));
    phyctl(0, "replay --tbs 128 " QPSK "--rv 0 reports/downlink-block/llrs.npy");
    assert_holds(phyctl_out, "not an uplink MAC PDU");
    assert_null(strstr(phyctl_out, "RRC"));
}

int main(void)
{
    char folder[PATH_MAX];
    const char *shared = getenv("PHYD_TEST_SHARED");
    snprintf(folder, sizeof folder, "%s/samples/reports", shared ? shared : "");
    if (!shared || access(folder, R_OK) != 0) {
        puts("skipped: the sample blocks are not in $PHYD_TEST_SHARED/samples/reports");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_from_scipy_decodes),
        cmocka_unit_test(a_downlink_block_gets_no_identity),
    };
    phyctl_start_daemon();
    put_link("reports", folder);
    return cmocka_run_group_tests(tests, NULL, phyctl_stop_daemon);
}
