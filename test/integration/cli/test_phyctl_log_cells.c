/* phyctl replay --log with several gNBs in one log. */
#include "proto/clock.h"
#include "test/integration/cli/log_scene.h"
#include "test/support/made_capture.h"

static void start_gnb(const char *label, const char *client)
{
    scene.label = label;
    put_plugin_start(client);
}

/* A failed attempt, with a job for each bit of `rounds`. */
static void put_joined(const char *label, uint64_t ms, unsigned connection, unsigned rounds)
{
    scene.label = label;
    put_attempt(ms, 0xa1, 4, false);
    put_chain(ms, connection, rounds, PHYD_CRC_FAILED);
}

/* The rounds of the chain that an attempt was joined to. */
static size_t rounds_joined(unsigned line, unsigned lines)
{
    const json_t *attempt = phyctl_json(line, lines);
    assert_text_at(attempt, "join", "index");
    return length_at(attempt, "candidates/0/slots");
}

static void open_two(enum stamp stamp, unsigned second)
{
    open_north(stamp);
    put_event(1000, CAPTURE_INDEX_CONNECTED, second);
    start_gnb("a  | ", "north");
    start_gnb("b  | ", second == SOUTH ? "south\x1b" : "north");
}

static void each_cell_has_its_client_and_its_conclusion(void **state)
{
    (void)state;
    open_two(NO_STAMP, SOUTH);
    put_joined("a  | ", 2000, NORTH, ALL_ROUNDS);
    put_joined("b  | ", 2000, SOUTH, 7);
    scene.label = "a  | ";
    put_attempt(3000, 0xb2, 4, false);
    put_chain(3000, SOUTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    close_scene_at(9000);

    assert_results("", 1, "not-captured not-captured not-submitted ");
    assert_int_equal(rounds_joined(0, 3), 4);
    assert_int_equal(rounds_joined(1, 3), 3);
    assert_null(json_object_get(phyctl_json(0, 3), "conclusion"));
    assert_text_at(phyctl_json(1, 3), "cell", "b");
    assert_int_at(phyctl_json(1, 3), "conclusion/attempts", 1);
    assert_conclusion(3, "not-submitted");

    assert_results("--client north", 1, "not-captured not-submitted ");
    phyctl(1, "replay --log gnb.log .");
    assert_contains(phyctl_out, "CONCLUSION for a\n");
    assert_contains(phyctl_out, "CONCLUSION for b\n");
}

static void one_firm_join_tells_like_named_cells_apart(void **state)
{
    (void)state;
    for (int has_firm = 0; has_firm < 2; has_firm++) {
        open_two(UPTIME_STAMP, OTHER_NORTH);
        put_joined("a  | ", 2000, NORTH, ALL_ROUNDS);
        put_joined("b  | ", 2000, OTHER_NORTH, 7);
        put_joined("a  | ", 3000, NORTH, has_firm ? ALL_ROUNDS : 1);
        close_scene();
        assert_results("", 1,
                       has_firm ? "not-captured not-captured not-captured "
                                : "ambiguous ambiguous not-captured ");
    }
    assert_int_equal(rounds_joined(0, 3), 4);
    assert_int_equal(rounds_joined(1, 3), 3);
}

/* The second cell's frames are 0.3 s behind. */
static void exact_times_tell_like_named_cells_apart(void **state)
{
    (void)state;
    open_two(UPTIME_STAMP, OTHER_NORTH);
    put_joined("a  | ", 2000, NORTH, ALL_ROUNDS);
    scene.frames_behind = 30;
    put_joined("b  | ", 2300, OTHER_NORTH, 7);
    close_scene();
    assert_results("", 1, "not-captured not-captured ");
    assert_int_equal(rounds_joined(0, 2), 4);
    assert_int_equal(rounds_joined(1, 2), 3);
}

static void the_journals_process_ids_tell_like_named_cells_apart(void **state)
{
    (void)state;
    static const char *const labels[] = {"ran1 gnb[77]: ", "ran1 gnb[78]: "};
    static const char *const files[] = {"77.phycap", "78.phycap"};
    struct awgn channel = {.random = 1, .esn0_db = 10, .scale = 4, .qm = 2};
    open_scene(NO_STAMP);
    for (unsigned i = 0; i < 2; i++) {
        struct made_capture *made = made_capture_send(msg3_coding, 1, &channel);
        struct phyd_job *job = &made->capture.rounds[0].job;
        made->capture.header.client_pid = 77 + i;
        made->capture.header.chain = 1 + i;
        job->flags = PHYD_JOB_HAS_SLOT;
        job->frame = frame_at(2000);
        job->slot = MSG3_SLOT;
        put_and_free(made, files[i]);
        scene.label = labels[i];
        put_attempt(2000, 0xa1, 1, true);
    }
    close_scene();
    phyctl(0, "replay --json --log gnb.log %s %s", files[0], files[1]);
    for (unsigned i = 0; i < 2; i++) {
        assert_text_at(phyctl_json(i, 2), "file", files[i]);
        assert_int_equal(remove(folder_path(files[i])), 0);
    }
}

static void a_fault_outside_the_attempts_reaches_its_cells_conclusion(void **state)
{
    (void)state;
    static const struct {
        const char *client;
        uint64_t ms;
        int faults, status;
    } cases[] = {{"north", 1900, 1, 1}, {"north", DAY_MS, 1, 0}, {"south", 1900, 0, 0}};
    struct awgn channel = {.random = 1, .esn0_db = 10, .scale = 4, .qm = 2};
    open_scene(UPTIME_STAMP);
    put_plugin_start("north");
    put_attempt(2000, 0xa1, 1, true);
    close_scene();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct made_capture *made = made_capture_send(msg3_coding, 1, &channel);
        snprintf(made->capture.header.client, CAPTURE_CLIENT_BYTES, "%s", cases[i].client);
        made->capture.rounds[0].shadow = CAPTURE_SHADOW_DIFFERS;
        made->capture.rounds[0].accepted.monotonic_ns = cases[i].ms * NS_PER_MS;
        put_and_free(made, "fault.phycap");
        phyctl(cases[i].status, "replay --json --log gnb.log fault.phycap");
        assert_int_at(phyctl_json(0, 1), "conclusion/fault_captures", cases[i].faults);
        if (cases[i].faults)
            assert_says(0, 1, "conclusion/advice/0", "without --log");
    }
    put_text("idle.log", "[NR_MAC] Frame.Slot 128.0\n");
    phyctl(2, "replay --log idle.log .");
    assert_contains(phyctl_err,
                    "accelerator fault in 1 capture, which may be why: run phyctl replay .");
    assert_int_equal(remove(folder_path("fault.phycap")), 0);
}

static void without_labels_the_other_clients_are_searched_too(void **state)
{
    (void)state;
    open_north(UPTIME_STAMP);
    put_event(1000, CAPTURE_INDEX_CONNECTED, SOUTH);
    put_plugin_start("north");
    put_plugin_start("south\x1b");
    put_joined("", 2000, NORTH, ALL_ROUNDS);
    put_joined("", 3000, SOUTH, 7);
    close_scene();
    assert_results("", 1, "not-captured not-captured ");
    assert_says(0, 2, "log_notes/0", "nothing labels its lines");
}

static void a_cells_name_stays_text(void **state)
{
    (void)state;
    open_scene(NO_STAMP);
    put_joined("a\a\xff | ", 2000, NORTH, 0);
    put_joined("b | ", 2000, NORTH, 0);
    close_scene();
    phyctl(1, "replay --log gnb.log .");
    assert_contains(phyctl_out, "in a\\x07\\xff: TC-RNTI");
    assert_null(strchr(phyctl_out, '\a'));
    phyctl(1, "replay --json --log gnb.log .");
    assert_text_at(phyctl_json(0, 2), "cell", "a\\x07\\xff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cell_has_its_client_and_its_conclusion),
        cmocka_unit_test(one_firm_join_tells_like_named_cells_apart),
        cmocka_unit_test(exact_times_tell_like_named_cells_apart),
        cmocka_unit_test(the_journals_process_ids_tell_like_named_cells_apart),
        cmocka_unit_test(a_fault_outside_the_attempts_reaches_its_cells_conclusion),
        cmocka_unit_test(without_labels_the_other_clients_are_searched_too),
        cmocka_unit_test(a_cells_name_stays_text),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
