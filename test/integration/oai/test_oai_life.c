/* Starting and stopping a plugin, its fallback switched off, and a daemon that is short of HARQ
 * memory or forgets. */
#include <signal.h>

#include "test/support/oai_plugin.h"
#include "test/support/rig.h"

#define LONGEST_NAME "a-name-of-sixty-three-bytes-which-is-all-that-the-daemon-allows"

static struct rig *observer;
static struct oai_block block;
static uint64_t seed = 1;

/* A plugin finds the daemon by this link, so the daemon can come and go without a restart. */
static char link_path[128];

static void show_daemon(void)
{
    assert_return_code(symlink(phyd->socket, link_path), errno);
}

static int set_up(void **state)
{
    (void)state;
    unlink(link_path);
    oai_log_clear();
    block = oai_random_block(&seed, oai_two_segments);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    oai_block_free(&block);
    return 0;
}

static enum oai_verdict decode(const struct oai_plugin *plugin, struct oai_block *which)
{
    assert_int_equal(oai_decode(plugin, which, 1), 0);
    return oai_verdict(which);
}

static enum oai_verdict decode_half(const struct oai_plugin *plugin, struct oai_block *which,
                                    unsigned half)
{
    oai_receive_part(which, half, 2);
    return decode(plugin, which);
}

static void it_starts_without_a_daemon_and_finds_one_later(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2025, link_path, "cell = early\n" OAI_SMALL);
    assert_int_equal(oai_log_count("cell early, timeout"), 1);
    assert_int_equal(oai_log_count("can't reach phyd at"), 1);
    assert_int_equal(decode_half(&plugin, &block, 0), OAI_NACK);

    show_daemon();
    assert_eventually(oai_log_count(OAI_LOG_BACK));
    assert_int_equal(decode_half(&plugin, &block, 1), OAI_ACK);
    assert_int_equal(rig_jobs_named(observer, "early"), 2);
    oai_stop_with(&plugin, 1, 1, 0);
    assert_int_equal(oai_log_count(OAI_LOG_AWAY), 1);
}

static void it_does_not_start_with_bad_settings_or_nothing_to_code_with(void **state)
{
    (void)state;
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        struct oai_plugin plugin = oai_open(layout);
        oai_log_clear();
        oai_configure(phyd->socket, "[plugin]\nfallback = no\n");
        assert_int_not_equal(oai_init(&plugin), 0);
        assert_int_equal(oai_log_count("fallback is 'no', but must be on or off"), 1);

        oai_configure(link_path, "[plugin]\nfallback = off\n" OAI_SMALL);
        assert_int_not_equal(oai_init(&plugin), 0);
        assert_int_equal(oai_log_count("the fallback is off, so this can't start"), 1);
        assert_int_equal(decode(&plugin, &block), OAI_NACK);
    }
}

static void it_takes_a_queue_a_thread_and_says_why_it_is_refused(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2025, phyd->socket, "threads = 4\nharq_mib = 1\n");
    assert_int_equal(decode(&plugin, &block), OAI_ACK);
    oai_stop_with(&plugin, 1, 0, 0);

    plugin = oai_start(OAI_2025, phyd->socket, "threads = 5\nharq_mib = 1\n");
    assert_int_equal(oai_log_count("phyd refused"), 1);
    assert_int_equal(oai_log_count("client_queues"), 1);
    assert_int_equal(decode(&plugin, &block), OAI_ACK);
    oai_stop_with(&plugin, 0, 1, 0);
}

/* Each PHY instance of a process starts and stops the plugin. */
static void the_last_shutdown_lets_go_of_everything(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_open(OAI_2025);
    oai_configure(phyd->socket, "[plugin]\n" OAI_SMALL);
    unsigned descriptors = open_descriptors(getpid());
    unsigned mappings = shared_mappings(getpid());
    assert_int_equal(oai_init(&plugin), 0);
    assert_int_equal(oai_init(&plugin), 0);
    oai_stop(&plugin);
    assert_int_equal(decode(&plugin, &block), OAI_ACK);
    oai_stop_with(&plugin, 1, 0, 0);
    oai_stop(&plugin);
    assert_int_equal(open_descriptors(getpid()), descriptors);
    assert_int_equal(shared_mappings(getpid()), mappings);
    assert_eventually(rig_client_count(observer) == 1);
}

static void shutdown_does_not_wait_for_a_stopped_daemon(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2025, phyd->socket, "timeout_us = 1000\n" OAI_SMALL);
    freeze_process(phyd->pid);
    enum oai_verdict verdict = decode(&plugin, &block);
    oai_stop(&plugin);
    assert_return_code(kill(phyd->pid, SIGCONT), errno);
    assert_int_equal(verdict, OAI_ACK);
}

static void soft_bits_that_expire_are_made_again(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2025, phyd->socket, OAI_SMALL);
    assert_int_equal(decode_half(&plugin, &block, 0), OAI_NACK);
    assert_eventually(rig_count(observer, "harq/entries") == 0);
    assert_int_equal(decode_half(&plugin, &block, 1), OAI_ACK);
    assert_int_equal(oai_log_count("see its expiry_ms"), 1);
    oai_stop_with(&plugin, 1, 1, 0);
}

static void a_block_past_the_quota_is_combined_in_process(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2026_SMALL_TIMER, phyd->socket, OAI_SMALL);
    struct oai_block large = oai_vector_block("ulsim_qam64_273prb_22dB");
    assert_int_equal(decode_half(&plugin, &large, 0), OAI_NACK);
    assert_int_equal(decode(&plugin, &block), OAI_ACK);
    assert_int_equal(decode_half(&plugin, &large, 1), OAI_ACK);
    assert_int_equal(oai_log_count("raise its client_quota_mib"), 1);
    assert_int_equal(oai_log_count(OAI_LOG_AWAY), 0);
    oai_stop_with(&plugin, 1, 2, 0);
    oai_block_free(&large);
}

/* A round that nothing decoded may have been good, and then passes when it is sent again. */
static void without_the_fallback_blocks_fail_and_their_rounds_count_later(void **state)
{
    (void)state;
    struct oai_plugin plugin = oai_start(OAI_2025, phyd->socket, "fallback = off\n" OAI_SMALL);
    struct oai_block good = oai_random_block(&seed, oai_two_segments);
    rig_close(observer);
    test_daemon_kill(phyd);
    assert_eventually(oai_log_count("every block fails until it is back"));
    good.passed_count = good.count;
    assert_int_equal(decode(&plugin, &good), OAI_NACK);
    assert_int_equal(decode_half(&plugin, &block, 0), OAI_NACK);
    assert_int_equal(oai_encode(&plugin, &block, 1), -1);

    test_daemon_configure(phyd, OAI_DAEMON_CONFIG);
    test_daemon_restart(phyd);
    observer = rig_open_small(phyd, "probe", 1);
    assert_eventually(oai_log_count(OAI_LOG_BACK));
    assert_int_equal(decode_half(&plugin, &block, 1), OAI_ACK);
    enum oai_verdict verdict = decode_half(&plugin, &good, 0);
    oai_block_free(&good);
    assert_int_equal(verdict, OAI_ACK);
    oai_stop_with(&plugin, 2, 0, 3);
    assert_int_equal(oai_log_count("expiry_ms"), 0);
}

/* The most of harq_mib is left out, since it takes 4 GiB. A timeout of 1 us leaves the work to
 * either side. */
static void the_extremes_of_every_setting_work(void **state)
{
    (void)state;
    static const char *const extremes[] = {
        "cell = x\ntimeout_us = 1\n" OAI_SMALL "[msg3]\nprbs = 1\nmax_mcs = 0\n",
        "cell = " LONGEST_NAME "\ntimeout_us = 600000000\nthreads = 64\nfallback = off\n"
        "[msg3]\nprbs = 275\nmax_mcs = 31\n",
    };
    for (unsigned i = 0; i < COUNT_OF(extremes); i++) {
        oai_log_clear();
        struct oai_plugin plugin = oai_start(OAI_2025, phyd->socket, "%s", extremes[i]);
        assert_int_equal(oai_log_count("connected to phyd"), 1);
        block.prbs = i ? 275 : 1;
        block.mcs = i ? 31 : 0;
        oai_block_renew(&block, &seed);
        assert_int_equal(decode_half(&plugin, &block, 0), OAI_NACK);
        assert_int_equal(decode_half(&plugin, &block, 1), OAI_ACK);
        assert_true(i == 0 || rig_jobs_named(observer, LONGEST_NAME) == 2);
        oai_stop(&plugin);
    }
}

#define LIFE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIFE_TEST(it_does_not_start_with_bad_settings_or_nothing_to_code_with),
        LIFE_TEST(it_takes_a_queue_a_thread_and_says_why_it_is_refused),
        LIFE_TEST(the_last_shutdown_lets_go_of_everything),
        LIFE_TEST(shutdown_does_not_wait_for_a_stopped_daemon),
        LIFE_TEST(soft_bits_that_expire_are_made_again),
        LIFE_TEST(a_block_past_the_quota_is_combined_in_process),
        /* From here on the daemon has its usual limits. */
        LIFE_TEST(without_the_fallback_blocks_fail_and_their_rounds_count_later),
        LIFE_TEST(it_starts_without_a_daemon_and_finds_one_later),
        LIFE_TEST(the_extremes_of_every_setting_work),
    };
    phyd = test_daemon_start(
        "[harq]\nclient_quota_mib = 1\nexpiry_ms = 1\n[limits]\nclient_queues = 4\n");
    snprintf(link_path, sizeof link_path, "%s/link.sock", phyd->folder);
    observer = rig_open_small(phyd, "probe", 1);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(observer);
    test_daemon_stop(phyd);
    return failures;
}
