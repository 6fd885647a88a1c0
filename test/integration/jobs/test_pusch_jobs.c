/* Many PUSCH jobs at once, and HARQ rounds, on the backend under test. */
#include "test/support/uplink_slot.h"

enum {
    /* One round of slot_of_data() on two antennas fails here, and two pass. */
    MARGINAL_DB = 6
};

/* More than the daemon's rooms hold, and of sizes that share a GPU's workers unevenly. */
static void a_full_ring_of_all_sizes_decodes(void **state)
{
    struct rig *rig = *state;
    static const unsigned prbs[] = {273, 1, 5, 17, 1, 9, 51, 2, 1, 24, 3};
    static struct phyd_job jobs[RIG_DEPTH];
    static struct phyd_completion done[RIG_DEPTH];
    for (unsigned i = 0; i < RIG_DEPTH; i++) {
        if (i < COUNT_OF(prbs)) {
            jobs[i] = slot_of_data(prbs[i], 2 + i % 3 * 2);
            jobs[i].pusch.ack_len *= i % 2;
            jobs[i] = rig_slot(rig, jobs[i], SLOT_CLEAN_DB);
            jobs[i].pusch.uci = (struct phyd_span){0};
        } else {
            jobs[i] = jobs[i % COUNT_OF(prbs)];
            jobs[i].output = rig_take(rig, jobs[i].output.bytes, 1);
        }
    }
    rig_call_all(rig, jobs, RIG_DEPTH, done);
    for (unsigned i = 0; i < RIG_DEPTH; i++) {
        assert_string_equal(phyd_status_name(done[i].status), "ok");
        assert_int_equal(done[i].backend, test_backend());
        assert_true(slot_has_payload(&jobs[i], rig->arena));
        assert_float_equal(done[i].pusch.sinr_db, done[i % COUNT_OF(prbs)].pusch.sinr_db, 1e-3);
    }
    assert_int_equal(rig_count(rig, "uplink/bytes"), 0);
}

static void two_rounds_decode_together(void **state)
{
    struct rig *rig = *state;
    for (unsigned round = 0; round < 2; round++) {
        struct phyd_job job =
            rig_slot(rig, slot_in_round(slot_of_data(106, 2), 1, round), MARGINAL_DB);
        struct phyd_completion done = rig_call(rig, job);
        assert_int_equal(done.status, round ? PHYD_OK : PHYD_CRC_FAILED);
        assert_int_equal(done.backend, test_backend());
        assert_int_equal(slot_has_payload(&job, rig->arena), round);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_full_ring_of_all_sizes_decodes),
        RIG_TEST(two_rounds_decode_together),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
