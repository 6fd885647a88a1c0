/* HARQ while the daemon goes and returns, in cells that share it and number their processes alike.
 */
#include <pthread.h>
#include <signal.h>

#include "test/support/oai_plugin.h"
#include "test/support/rig.h"

#define RECORDED "ulsim_harq_qam16_6dB"

enum {
    ROUNDS = 4,
    BLOCKS = 2 * ROUNDS,
    /* A stall costs the test this much, and a healthy daemon must never need it. */
    TIMEOUT_US = 2 * 1000 * 1000,
    WRAPPED_TIMEOUT_US = 30 * 1000 * 1000,
};

/* Three quarters of its LLRs are fewer than its bits, so it passes only if no round is lost. */
static const struct phyd_ldpc needs_every_round = {
    .tbs = 4032, .coded_bits = 5302, .base_graph = 2, .qm = 2, .layers = 1};

/* Each slot has a block of that coding in each of its rounds, and likewise the recorded block, so
 * a switch falls between every pair of rounds at once. */
struct cell {
    char name[16];
    struct oai_plugin plugin;
    uint64_t random;
    struct oai_block blocks[BLOCKS];
    unsigned rounds[BLOCKS];
    unsigned by_daemon, in_process;
    int32_t result;
};

static struct cell cells[OAI_LAYOUTS];
static unsigned recorded_rounds; /* that it takes undisturbed */
static unsigned departures, returns;

static bool is_recorded(unsigned block)
{
    return block >= ROUNDS;
}

static unsigned rounds_needed(unsigned block)
{
    return is_recorded(block) ? recorded_rounds : ROUNDS;
}

static void receive_round(struct cell *cell, unsigned index)
{
    struct oai_block *block = &cell->blocks[index];
    unsigned round = cell->rounds[index];
    if (is_recorded(index)) {
        if (round == 0)
            oai_mark_new_data(block);
        oai_receive_vector(block, RECORDED, round);
        return;
    }
    if (round == 0)
        oai_block_renew(block, &cell->random);
    oai_receive_part(block, round, ROUNDS);
}

static void *decode_slot(void *argument)
{
    struct cell *cell = argument;
    cell->result = oai_decode(&cell->plugin, cell->blocks, BLOCKS);
    return NULL;
}

static void check_slot(struct cell *cell)
{
    assert_int_equal(cell->result, 0);
    for (unsigned i = 0; i < BLOCKS; i++) {
        bool is_last = ++cell->rounds[i] == rounds_needed(i);
        if (oai_verdict(&cell->blocks[i]) != (is_last ? OAI_ACK : OAI_NACK))
            fail_msg("%s, block %u: round %u of %u has verdict %d", cell->name, i, cell->rounds[i],
                     rounds_needed(i), oai_verdict(&cell->blocks[i]));
        if (is_last)
            cell->rounds[i] = 0;
    }
}

/* One slot in every cell at once. `meanwhile` may be NULL. */
static void run_slot(bool by_daemon, void (*meanwhile)(void))
{
    pthread_t threads[OAI_LAYOUTS];
    for (unsigned c = 0; c < OAI_LAYOUTS; c++) {
        for (unsigned i = 0; i < BLOCKS; i++)
            receive_round(&cells[c], i);
        assert_int_equal(pthread_create(&threads[c], NULL, decode_slot, &cells[c]), 0);
    }
    if (meanwhile)
        meanwhile();
    for (unsigned c = 0; c < OAI_LAYOUTS; c++)
        pthread_join(threads[c], NULL);
    for (struct cell *cell = cells; cell < cells + OAI_LAYOUTS; cell++) {
        check_slot(cell);
        *(by_daemon ? &cell->by_daemon : &cell->in_process) += BLOCKS;
    }
}

static unsigned rounds_waiting(const struct cell *cell)
{
    unsigned rounds = 0;
    for (unsigned i = 0; i < BLOCKS; i++)
        rounds += cell->rounds[i];
    return rounds;
}

/* The daemon's own count must show these slots, and the earlier rounds once if it lacked them. */
static void run_on_daemon(unsigned slots, bool restores)
{
    struct rig *observer = rig_open_small(phyd, "probe", 1);
    unsigned wanted[OAI_LAYOUTS];
    for (unsigned c = 0; c < OAI_LAYOUTS; c++)
        wanted[c] = rig_jobs_named(observer, cells[c].name) + slots * BLOCKS +
                    (restores ? rounds_waiting(&cells[c]) : 0);
    for (unsigned slot = 0; slot < slots; slot++)
        run_slot(true, NULL);
    for (unsigned c = 0; c < OAI_LAYOUTS; c++)
        assert_int_equal(rig_jobs_named(observer, cells[c].name), wanted[c]);
    rig_close(observer);
}

static void run_in_process(unsigned slots)
{
    for (unsigned slot = 0; slot < slots; slot++)
        run_slot(false, NULL);
}

static void expect_departure(void)
{
    departures += OAI_LAYOUTS;
    assert_eventually(oai_log_count(OAI_LOG_AWAY) >= departures);
}

static void expect_return(void)
{
    returns += OAI_LAYOUTS;
    assert_eventually(oai_log_count(OAI_LOG_BACK) >= returns);
}

static void open_cell(struct cell *cell, enum oai_layout layout)
{
    *cell = (struct cell){.random = layout + 1};
    snprintf(cell->name, sizeof cell->name, "cell %d", layout);
    cell->plugin =
        oai_start(layout, phyd->socket, "cell = %s\nthreads = 1\nharq_mib = 2\ntimeout_us = %d\n",
                  cell->name, getenv("PHYD_TEST_WRAPPER") ? WRAPPED_TIMEOUT_US : TIMEOUT_US);
    for (unsigned i = 0; i < BLOCKS; i++) {
        cell->blocks[i] = is_recorded(i) ? oai_vector_block(RECORDED)
                                         : oai_random_block(&cell->random, needs_every_round);
        cell->blocks[i].process = i;
    }
}

static void count_recorded_rounds(struct cell *cell)
{
    struct oai_block *block = &cell->blocks[ROUNDS];
    while (oai_verdict(block) != OAI_ACK) {
        assert_true(recorded_rounds < ROUNDS);
        oai_receive_vector(block, RECORDED, recorded_rounds++);
        assert_int_equal(oai_decode(&cell->plugin, block, 1), 0);
        cell->by_daemon++;
    }
    assert_true(recorded_rounds > 1);
}

static void cells_share_a_daemon_and_their_harq_ids(void **state)
{
    (void)state;
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++)
        open_cell(&cells[layout], layout);
    count_recorded_rounds(&cells[0]);
    /* Block i starts its rounds in slot i. */
    for (unsigned slot = 0; slot < ROUNDS; slot++) {
        for (unsigned c = 0; c < OAI_LAYOUTS; c++)
            cells[c].rounds[slot] = cells[c].rounds[ROUNDS + slot] = 0;
        run_on_daemon(1, false);
    }
    run_on_daemon(ROUNDS, false);
}

static bool is_poison(const struct oai_block *block)
{
    size_t bytes = block->count * block->data_stride;
    return block->data[0] == OAI_POISON && memcmp(block->data, block->data + 1, bytes - 1) == 0;
}

static void a_stopped_daemon_leaves_no_trace_when_it_continues(void **state)
{
    (void)state;
    freeze_process(phyd->pid);
    run_in_process(1);
    expect_departure();
    assert_int_equal(oai_log_count("phyd did not answer within"), OAI_LAYOUTS);
    for (unsigned i = 0; i < OAI_LAYOUTS * BLOCKS; i++) {
        struct oai_block *block = &cells[i / BLOCKS].blocks[i % BLOCKS];
        memset(block->data, OAI_POISON, block->count * block->data_stride);
    }

    assert_return_code(kill(phyd->pid, SIGCONT), errno);
    expect_return();
    assert_int_equal(oai_log_count("; it was only slow"), OAI_LAYOUTS);
    assert_int_equal(oai_log_count("phyd has gone"), 0);
    for (unsigned i = 0; i < OAI_LAYOUTS * BLOCKS; i++)
        assert_true(is_poison(&cells[i / BLOCKS].blocks[i % BLOCKS]));
    run_on_daemon(ROUNDS, true);
}

/* The calls are most likely waiting by then, and must give the same results if they are not. */
static void kill_soon(void)
{
    usleep(50 * 1000);
    test_daemon_kill(phyd);
}

static void a_daemon_that_is_killed_during_a_call(void **state)
{
    (void)state;
    freeze_process(phyd->pid);
    run_slot(false, kill_soon);
    expect_departure();
    run_in_process(ROUNDS);

    test_daemon_restart(phyd);
    expect_return();
    run_on_daemon(ROUNDS, true);
}

static void a_daemon_that_dies_after_a_timeout_is_not_called_slow(void **state)
{
    (void)state;
    unsigned slow = oai_log_count("only slow"), gone = oai_log_count("phyd has gone");
    freeze_process(phyd->pid);
    run_in_process(1);
    expect_departure();
    test_daemon_kill(phyd);
    assert_eventually(oai_log_count("phyd has gone") == gone + OAI_LAYOUTS);

    test_daemon_restart(phyd);
    expect_return();
    assert_int_equal(oai_log_count("only slow"), slow);
    run_on_daemon(ROUNDS, true);
}

/* These switches come one slot apart, so a block meets several. */
static void a_daemon_that_is_terminated_and_soon_back(void **state)
{
    (void)state;
    test_daemon_terminate(phyd);
    expect_departure();
    run_in_process(1);
    test_daemon_restart(phyd);
    expect_return();
    run_on_daemon(1, true);
    test_daemon_kill(phyd);
    run_in_process(1);
    expect_departure();
}

static void a_daemon_that_is_replaced_between_two_slots(void **state)
{
    (void)state;
    test_daemon_restart(phyd);
    expect_return();
    run_on_daemon(1, true);
    test_daemon_kill(phyd);
    expect_departure();
    test_daemon_restart(phyd);
    expect_return();
    run_on_daemon(ROUNDS, true);
}

static void each_change_was_logged_once(void **state)
{
    (void)state;
    assert_int_equal(oai_log_count(OAI_LOG_AWAY), departures);
    assert_int_equal(oai_log_count(OAI_LOG_BACK), returns);
    unsigned start_lines = 4 * OAI_LAYOUTS;
    assert_int_equal(oai_log_count("[PHYD]"),
                     start_lines + departures + returns + oai_log_count("not just slow"));
    for (struct cell *cell = cells; cell < cells + OAI_LAYOUTS; cell++) {
        oai_stop_with(&cell->plugin, cell->by_daemon, cell->in_process, 0);
        for (unsigned i = 0; i < BLOCKS; i++)
            oai_block_free(&cell->blocks[i]);
    }
}

/* Each test goes on from the last, since a daemon on a GPU is slow to start. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_share_a_daemon_and_their_harq_ids),
        cmocka_unit_test(a_stopped_daemon_leaves_no_trace_when_it_continues),
        cmocka_unit_test(a_daemon_that_is_killed_during_a_call),
        cmocka_unit_test(a_daemon_that_dies_after_a_timeout_is_not_called_slow),
        cmocka_unit_test(a_daemon_that_is_terminated_and_soon_back),
        cmocka_unit_test(a_daemon_that_is_replaced_between_two_slots),
        cmocka_unit_test(each_change_was_logged_once),
    };
    phyd = test_daemon_start(OAI_DAEMON_CONFIG);
    oai_log_clear();
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
