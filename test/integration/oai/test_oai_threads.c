/* More of a softmodem's threads than the plugin has room for, while all else changes. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "test/support/oai_plugin.h"
#include "test/support/rig.h"

enum {
    CALLERS = 6,
    PAYLOADS = 3,
    TURNS = 10,
    STALLS = 5,
    /* With more, the others could overwrite the round that a delayed caller has waiting. */
    MAX_LEAD_TURNS = 50,
};

/* A block's two rounds, and its codeword. */
struct transmission {
    struct oai_block halves[2];
    uint8_t *codeword;
};

/* It sends other payloads in turn on one HARQ process, so a result that is another call's shows. */
struct caller {
    pthread_t thread;
    struct transmission sent[PAYLOADS];
    _Atomic unsigned turns;
    unsigned faults;
};

static struct oai_plugin plugin;
static struct caller callers[CALLERS];
static _Atomic bool ending, shutting_down;

/* Once the plugin is shut down a block may fail, but may still not be wrong. */
static bool decodes_as(struct oai_block *block, enum oai_verdict wanted)
{
    return oai_decode(&plugin, block, 1) == 0 &&
           (oai_verdict(block) == wanted || (shutting_down && oai_verdict(block) == OAI_NACK));
}

static bool encodes(struct transmission *sent)
{
    if (oai_encode(&plugin, sent->halves, 1) != 0)
        return shutting_down;
    return memcmp(sent->halves[0].coded, sent->codeword,
                  divide_up(oai_one_segment.coded_bits, 8)) == 0;
}

static void await_stragglers(const struct caller *self)
{
    for (const struct caller *other = callers; other < callers + CALLERS; other++)
        while (!ending && self->turns > other->turns + MAX_LEAD_TURNS)
            usleep(1000);
}

static void *call(void *argument)
{
    struct caller *caller = argument;
    for (; !ending; caller->turns++) {
        struct transmission *sent = &caller->sent[caller->turns % PAYLOADS];
        struct oai_block first = sent->halves[0], second = sent->halves[1];
        first.soft_buffer = second.soft_buffer = caller->sent[0].halves[0].soft_buffer;
        memset(second.new_data, false, sizeof second.new_data);
        caller->faults += !decodes_as(&first, OAI_NACK);
        caller->faults += !encodes(sent);
        caller->faults += !decodes_as(&second, OAI_ACK);
        await_stragglers(caller);
    }
    return NULL;
}

static void make_transmissions(void)
{
    for (unsigned i = 0; i < CALLERS * PAYLOADS; i++) {
        struct transmission *sent = &callers[i / PAYLOADS].sent[i % PAYLOADS];
        for (unsigned half = 0; half < 2; half++) {
            uint64_t random = i;
            sent->halves[half] = oai_random_block(&random, oai_one_segment);
            sent->halves[half].process = i / PAYLOADS;
            oai_receive_part(&sent->halves[half], half, 2);
        }
        sent->codeword = oai_codeword(sent->halves);
    }
}

static void start_calls(enum oai_layout layout, const char *timeout)
{
    oai_log_clear();
    plugin = oai_start(layout, phyd->socket, "threads = 3\nharq_mib = 4\n%s\n", timeout);
    ending = shutting_down = false;
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
        caller->turns = caller->faults = 0;
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
        assert_int_equal(pthread_create(&caller->thread, NULL, call, caller), 0);
}

static void await_turns(unsigned count)
{
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        unsigned wanted = caller->turns + count;
        assert_eventually(caller->turns >= wanted);
    }
}

/* Returns how many blocks the plugin was given. */
static unsigned end_calls(void)
{
    unsigned blocks = 0, faults = 0;
    ending = true;
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        pthread_join(caller->thread, NULL);
        blocks += 3 * caller->turns;
        faults += caller->faults;
    }
    assert_int_equal(faults, 0);
    return blocks;
}

static void calls_take_turns_on_the_daemon(void **state)
{
    (void)state;
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        start_calls(layout, "");
        await_turns(TURNS);
        oai_stop_with(&plugin, end_calls(), 0, 0);
    }
}

/* The daemon is stopped at any point of its work, so jobs finish long after their calls. */
static void a_late_result_reaches_no_later_call(void **state)
{
    (void)state;
    start_calls(OAI_2025, "timeout_us = 20000");
    for (unsigned stall = 0; stall < STALLS; stall++) {
        await_turns(2);
        freeze_process(phyd->pid);
        await_turns(3);
        assert_eventually(oai_log_count(OAI_LOG_AWAY) > oai_log_count(OAI_LOG_BACK));
        unsigned returns = oai_log_count(OAI_LOG_BACK);
        assert_return_code(kill(phyd->pid, SIGCONT), errno);
        assert_eventually(oai_log_count(OAI_LOG_BACK) > returns);
    }
    await_turns(2);
    end_calls();
    oai_stop(&plugin);
}

/* OAI shuts a plugin down without stopping its own threads. */
static void shutdown_waits_for_calls_and_fails_later_ones(void **state)
{
    (void)state;
    start_calls(OAI_2025, "");
    await_turns(2);
    shutting_down = true;
    oai_stop(&plugin);
    await_turns(2);
    end_calls();

    struct oai_block block = callers[0].sent[0].halves[0];
    assert_int_equal(oai_encode(&plugin, &block, 1), -1);
    assert_int_equal(oai_init(&plugin), 0);
    assert_true(encodes(&callers[0].sent[0]));
    oai_stop_with(&plugin, 1, 0, 0);
}

static void the_daemon_dies_and_returns_amid_calls(void **state)
{
    (void)state;
    start_calls(OAI_2026_LARGE_TIMER, "");
    await_turns(2);
    test_daemon_kill(phyd);
    await_turns(TURNS);
    test_daemon_restart(phyd);
    assert_eventually(oai_log_count(OAI_LOG_BACK));
    await_turns(TURNS);
    end_calls();
    oai_stop(&plugin);
    assert_int_equal(oai_log_count(OAI_LOG_AWAY), 1);
    assert_int_equal(oai_log_count(OAI_LOG_BACK), 1);
    assert_true(oai_log_number("blocks: ") >= CALLERS * TURNS);
    assert_true(oai_log_number(" by phyd, ") >= CALLERS * TURNS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_take_turns_on_the_daemon),
        cmocka_unit_test(a_late_result_reaches_no_later_call),
        cmocka_unit_test(shutdown_waits_for_calls_and_fails_later_ones),
        cmocka_unit_test(the_daemon_dies_and_returns_amid_calls),
    };
    phyd = test_daemon_start(OAI_DAEMON_CONFIG);
    make_transmissions();
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
