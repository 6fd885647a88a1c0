/* The shadow check's sample reaches every client and every size of job, with the default settings.
 * PHYD_TEST_CELLS sets the number of cells, and each case prints how long its alarms took. */
#include "proto/clock.h"
#include "proto/kinds.h"
#include "proto/signal_layout.h"
#include "test/support/made_capture.h"
#include "test/support/phyctl.h"
#include "test/support/random_jobs.h"
#include "test/support/recording.h"

#define FAULTY_NAME "faulty"
#define QUIET_PAUSE_NS (300 * NS_PER_MS)

enum {
    MOST_CELLS = 16,
    ALARMS = 3,
};

#define TRANSPORT(bits, coded, ...)                                                                \
    .ldpc = {.tbs = (bits), .coded_bits = (coded), .qm = 2, .layers = 1, __VA_ARGS__}
#define ARRAY(kind_, ...) .kind_ = {.antennas = 32, .subcarriers = 1272, .symbols = 14, __VA_ARGS__}

static const struct sample_case {
    const char *name;
    struct phyd_job job;
} cases[] = {
    {"decode of 24 bits", {.kind = PHYD_LDPC_DECODE, TRANSPORT(24, 144, .base_graph = 2)}},
    {"decode of 100 KB", {.kind = PHYD_LDPC_DECODE, TRANSPORT(33672, 100000, .base_graph = 1)}},
    {"first HARQ round of 400 KB",
     {.kind = PHYD_LDPC_DECODE,
      TRANSPORT(134760, 200000, .base_graph = 1, .llr_format = PHYD_LLR_I16,
                .flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA | PHYD_LDPC_WITH_CRC)}},
    {"largest decode, urgent",
     {.kind = PHYD_LDPC_DECODE,
      .job_class = PHYD_CLASS_URGENT,
      TRANSPORT(PHYD_MAX_TBS, 1800000, .base_graph = 1, .llr_format = PHYD_LLR_I16,
                .flags = PHYD_LDPC_SCRAMBLED, .scrambling_seed = 5)}},
    {"56 bits in the most LLRs",
     {.kind = PHYD_LDPC_DECODE, TRANSPORT(56, PHYD_MAX_CODED_BITS, .base_graph = 2)}},
    {"code-block decode",
     {.kind = PHYD_LDPC_DECODE_BLOCK,
      .ldpc = {.coded_bits = 25344, .base_graph = 1, .qm = 2, .lifting = 384}}},
    {"encode of 24 bits", {.kind = PHYD_LDPC_ENCODE, TRANSPORT(24, 144, .base_graph = 2)}},
    {"largest encode",
     {.kind = PHYD_LDPC_ENCODE, TRANSPORT(PHYD_MAX_TBS, 1800000, .base_graph = 1)}},
    {"code-block encode",
     {.kind = PHYD_LDPC_ENCODE_BLOCK,
      .ldpc = {.coded_bits = 25344, .base_graph = 1, .qm = 2, .lifting = 384}}},
    {"256 transforms", {.kind = PHYD_FFT, .fft = {.points = 2048, .transforms = 256}}},
    {"precoding", {.kind = PHYD_BEAMFORM, ARRAY(beamform, .ports = 4)}},
    {"combining",
     {.kind = PHYD_BEAMFORM, ARRAY(beamform, .ports = 4, .flags = PHYD_BEAMFORM_COMBINE)}},
    {"modulation",
     {.kind = PHYD_OFDM_MODULATE,
      ARRAY(ofdm, .ports = 4, .points = 2048, .numerology = 1, .carrier_hz = 3619200000)}},
    {"demodulation",
     {.kind = PHYD_OFDM_DEMODULATE,
      ARRAY(ofdm, .ports = 4, .points = 2048, .window_advance = 9, .carrier_hz = 3619200000)}},
    {"modulation by antenna", {.kind = PHYD_OFDM_MODULATE, ARRAY(ofdm, .points = 2048)}},
    {"demodulation by antenna", {.kind = PHYD_OFDM_DEMODULATE, ARRAY(ofdm, .points = 2048)}},
};

static struct phyd_job place(struct rig *rig, struct phyd_job wanted)
{
    if (job_family_of(&wanted) == FAMILY_SIGNAL) {
        const struct phyd_weights weights = {
            .ports = 4, .antennas = 32, .groups = 106, .group_subcarriers = 12};
        rig_call(rig, rig_upload(rig, weights));
        return rig_signal(rig, wanted);
    }
    const uint8_t *payload = rig_payload(rig, wanted.ldpc);
    struct phyd_job job = ldpc_is_decode(&wanted) ? rig_decode_clean(rig, wanted.ldpc, payload)
                                                  : rig_encode(rig, wanted.ldpc, payload);
    job.job_class = wanted.job_class;
    return job;
}

static void run(struct rig *rig, const struct phyd_job *job)
{
    struct phyd_completion done = rig_call(rig, *job);
    assert_true(job_has_result(&done));
}

static void expect_captures_to_prove_the_fault(struct rig *rig)
{
    recording_flush(rig);
    const struct recording *taken = recording_take(phyd->captures);
    const struct capture *smallest = NULL;
    for (unsigned i = 0; i < taken->count; i++) {
        const struct capture *capture = &taken->files[i].capture;
        assert_string_equal(capture->header.client, FAULTY_NAME);
        if (capture->rounds[0].shadow == CAPTURE_SHADOW_DIFFERS &&
            (!smallest || capture_file_bytes(capture) < capture_file_bytes(smallest)))
            smallest = capture;
    }
    assert_non_null(smallest);
    put_capture(smallest, "alarm.phycap");
    phyctl(1, "replay --json alarm.phycap");
    assert_contains(phyctl_out, "\"accelerator-fault\"");
}

/* The faulty cell submits three jobs a second, and the others as many as they can. */
static void find_the_quiet_cell(const struct sample_case *item, unsigned count, unsigned faulty)
{
    struct rig *cells[MOST_CELLS] = {0};
    struct phyd_job jobs[MOST_CELLS];
    for (unsigned i = 0; i < count; i++) {
        cells[i] = rig_open_as(phyd, i == faulty ? FAULTY_NAME : "sound");
        jobs[i] = place(cells[i], item->job);
    }
    json_int_t before = rig_count(cells[0], "shadow/disagreements"), seen = before;
    uint64_t alarm_ns = phyd_now_ns(), longest_ns = 0;
    for (uint64_t quiet_due_ns = 0; seen < before + ALARMS; usleep(100)) {
        for (unsigned i = 0; i < count; i++) {
            if (i == faulty && phyd_now_ns() < quiet_due_ns)
                continue;
            run(cells[i], &jobs[i]);
            quiet_due_ns = i == faulty ? phyd_now_ns() + QUIET_PAUSE_NS : quiet_due_ns;
        }
        json_int_t alarms = rig_count(cells[0], "shadow/disagreements");
        uint64_t waited_ns = phyd_now_ns() - alarm_ns;
        assert_true(waited_ns < TEST_PATIENCE_NS);
        longest_ns = waited_ns > longest_ns ? waited_ns : longest_ns;
        alarm_ns += alarms > seen ? waited_ns : 0;
        seen = alarms;
    }
    print_message("%2u cells, %-28s at most %.2f s to an alarm\n", count, item->name,
                  (double)longest_ns / NS_PER_SECOND);
    expect_captures_to_prove_the_fault(cells[0]);
    for (unsigned i = 0; i < count; i++)
        rig_close(cells[i]);
}

static void a_quiet_cells_fault_is_found_at_every_size(void **state)
{
    (void)state;
    unsigned count = (unsigned)test_setting("PHYD_TEST_CELLS", 2);
    assert_in_range(count, 1, MOST_CELLS);
    for (unsigned i = 0; i < COUNT_OF(cases); i++)
        find_the_quiet_cell(&cases[i], count, i % count);
}

static void cells_that_take_turns_are_both_sampled(void **state)
{
    (void)state;
    struct rig *cells[] = {rig_open_as(phyd, FAULTY_NAME), rig_open_as(phyd, "sound")};
    struct phyd_job jobs[] = {place(cells[0], cases[0].job), place(cells[1], cases[0].job)};
    json_int_t alarms = rig_count(cells[0], "shadow/disagreements");
    json_int_t checked = rig_count(cells[0], "shadow/checked");
    for (unsigned i = 0; i < 2 * 10000; i++)
        run(cells[i % 2], &jobs[i % 2]);
    expect_captures_to_prove_the_fault(cells[0]);
    alarms = rig_count(cells[0], "shadow/disagreements") - alarms;
    assert_true(alarms >= 5);
    assert_true(rig_count(cells[0], "shadow/checked") - checked - alarms >= 5);
    rig_close(cells[0]);
    rig_close(cells[1]);
}

static struct phyd_job random_large_job(struct rig *rig, unsigned number)
{
    unsigned graph = 1 + number % 2;
    struct phyd_ldpc coding = random_transport_block(rig, graph, random_tbs(rig, graph, 40), 60);
    if (number % 5 == 0)
        return random_encode(rig, coding);
    coding = with_random_decoding(rig, coding);
    coding.effort = number % 3 ? PHYD_EFFORT_FAST : PHYD_EFFORT_DEEP;
    coding.flags |= number % 7 < 2 ? PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA : 0;
    return random_decode(rig, coding);
}

/* Any error in cutting a piece out would be a false alarm. */
static void pieces_of_sound_jobs_agree(void **state)
{
    (void)state;
    struct test_daemon *eager =
        test_daemon_start("[fft]\nsizes = 2048\n[shadow]\none_in = 1\nmax_kib = 1\n");
    struct rig *rig = rig_open(eager);
    unsigned jobs = 0;
    for (; jobs < 150; jobs++) {
        struct phyd_job job = random_large_job(rig, jobs);
        job.job_class = PHYD_CLASS_SLOT;
        run(rig, &job);
        recording_flush(rig);
        rig_reset(rig);
    }
    json_int_t skipped = rig_count(rig, "shadow/skipped");
    assert_in_range(skipped, 0, jobs / 10);
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        struct phyd_job job = place(rig, cases[i].job);
        /* Half of these are negated by the descrambling, and then don't fit an int16. */
        for (uint32_t k = 0; job.job_class == PHYD_CLASS_URGENT && k < job.ldpc.coded_bits; k++)
            if (k % 4 == 0 && llr_at(&job.ldpc, rig_at(rig, job.input), k) < 0)
                set_llr(&job.ldpc, rig_at(rig, job.input), k, INT16_MIN);
        job.job_class = PHYD_CLASS_SLOT;
        for (unsigned repeat = 0; repeat < 4; repeat++, jobs++) {
            run(rig, &job);
            recording_flush(rig);
        }
        rig_reset(rig);
    }
    assert_int_equal(rig_count(rig, "shadow/disagreements"), 0);
    assert_int_equal(rig_count(rig, "shadow/skipped"), skipped);
    assert_int_equal(rig_count(rig, "shadow/checked") + skipped, jobs);
    rig_close(rig);
    test_daemon_stop(eager);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_that_take_turns_are_both_sampled),
        cmocka_unit_test(a_quiet_cells_fault_is_found_at_every_size),
        cmocka_unit_test(pieces_of_sound_jobs_agree),
    };
    phyd = test_daemon_start_faulty("[fft]\nsizes = 2048\n", FAULTY_NAME);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures + rig_stop_daemon(NULL);
}
