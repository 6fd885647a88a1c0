/* phyctl replay on captures: the verdicts that come from the record, and bad files and folders. */
#include <sys/stat.h>
#include <time.h>

#include "kernels/ldpc/arithmetic.h"
#include "proto/clock.h"
#include "test/support/made_capture.h"
#include "test/support/phyctl.h"

enum {
    CASES = 50
};

static const struct phyd_ldpc codings[] = {
    {.tbs = 56, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = 864},
    {.tbs = 288, .base_graph = 2, .qm = 2, .layers = 1, .coded_bits = 1920},
    {.tbs = 1032, .base_graph = 2, .qm = 4, .layers = 1, .coded_bits = 3456},
    {.tbs = 8456, .base_graph = 1, .qm = 6, .layers = 2, .coded_bits = 24000},
    {.base_graph = 2, .qm = 2, .lifting = 20, .crc = PHYD_CRC_24B, .coded_bits = 800},
};

/* Of several sizes and SNRs, at all of which one round is enough. */
static struct made_capture *good(unsigned seed, unsigned rounds)
{
    unsigned coding = seed % COUNT_OF(codings);
    return made_capture_noisy(codings[coding], rounds, seed,
                              2.0 * codings[coding].qm + seed % 7 * 2, 100);
}

/* Doctors the record of a good block in each of many ways, and requires one verdict for all. */
static void expect_of_all(const char *verdict, void (*doctor)(struct capture *, unsigned))
{
    char *payloads[CASES];
    make_folder(verdict);
    for (unsigned seed = 0; seed < CASES; seed++) {
        struct made_capture *made = good(seed, 1 + seed / 25);
        doctor(&made->capture, seed);
        payloads[seed] = strdup(made->payload_hex);
        char name[64];
        snprintf(name, sizeof name, "%s/%u.phycap", verdict, seed);
        put_and_free(made, name);
    }
    phyctl(1, "replay --json %s", verdict);
    for (unsigned seed = 0; seed < CASES; seed++) {
        const json_t *result = phyctl_json(seed, CASES + 1);
        assert_text_at(result, "verdict", verdict);
        assert_text_at(result, "payload", payloads[seed]);
        assert_text_at(result, "daemon_rerun/comparison", "agrees");
        free(payloads[seed]);
    }
    const json_t *summary = phyctl_json(CASES, CASES + 1);
    assert_int_at(summary, "failed", CASES);
    assert_int_at(json_object_get(summary, "verdicts"), verdict, CASES);
}

static void spoil(struct capture *capture, unsigned seed)
{
    struct capture_round *round = &capture->rounds[seed % capture->round_count];
    switch (seed / COUNT_OF(codings) % 4) {
    case 0:
        round->completion.status = PHYD_CRC_FAILED;
        break;
    case 1:
        made_capture_data(round, JOB_OUTPUT)[seed % 7] ^= 1 << seed % 8;
        break;
    case 2:
        round->completion.ldpc.iterations++;
        round->completion.flags |= PHYD_DONE_LATE;
        break;
    default:
        made_capture_abort(round, PHYD_DEVICE_FAULT);
    }
}

static void delay(struct capture *capture, unsigned seed)
{
    if (seed % 2)
        capture->rounds[capture->round_count - 1].completion.flags |= PHYD_DONE_LATE;
    else
        for (unsigned i = 0; i < capture->round_count; i++)
            made_capture_abort(&capture->rounds[i], PHYD_EXPIRED);
}

static void a_wrong_record_is_an_accelerator_fault(void **state)
{
    (void)state;
    expect_of_all("accelerator-fault", spoil);
    phyctl(1, "replay accelerator-fault/5.phycap");
    assert_contains(phyctl_out, "the CPU DIFFERS");
    assert_contains(phyctl_out, "1 output bits");
}

static void a_good_block_past_its_deadline_is_late(void **state)
{
    (void)state;
    expect_of_all("late", delay);

    struct made_capture *made = good(0, 1);
    made_capture_abort(&made->capture.rounds[0], PHYD_EXPIRED);
    made->capture.rounds[0].sections[JOB_INPUT] = (struct capture_section){0};
    put_and_free(made, "a.phycap");
    phyctl(1, "replay --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "verdict", "late");
    assert_true(json_is_null(json_object_get(phyctl_json(0, 1), "payload")));
}

static void a_late_block_that_would_fail_gets_its_cause(void **state)
{
    (void)state;
    struct made_capture *made = good(0, 1);
    struct capture_round *round = &made->capture.rounds[0];
    round->job.ldpc.rv = 2;
    made_capture_rerun(made);
    round->job.deadline_ns = 500 * NS_PER_US;
    round->completion.completed_ns = 750 * NS_PER_US;
    round->completion.flags |= PHYD_DONE_LATE;
    put_and_free(made, "a.phycap");
    phyctl(1, "replay --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "verdict", "wrong-rv");
    assert_contains(phyctl_out, "completed late after 750 us, with 500 us allowed");
}

static void what_cannot_be_compared_is_no_fault(void **state)
{
    (void)state;
    struct made_capture *made = good(1, 1);
    made->capture.rounds[0].completion.ldpc.iterations++;
    made->capture.header.arithmetic_version++;
    put_and_free(made, "a.phycap");
    phyctl(0, "replay --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "rounds/0/comparison", "other-arithmetic");

    /* It passes with the second round, which alone is far too weak. */
    made = made_capture_noisy(codings[1], 2, 3, -6.5, 100);
    assert_int_equal(made->capture.rounds[0].completion.status, PHYD_CRC_FAILED);
    assert_int_equal(made->capture.rounds[1].completion.status, PHYD_OK);
    made->capture.rounds[0] = made->capture.rounds[1];
    made->capture.round_count = 1;
    put_and_free(made, "a.phycap");
    phyctl(0, "replay --quick --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "rounds/0/comparison", "round-missing");
}

static void a_failure_of_an_earlier_decoder_is_named(void **state)
{
    (void)state;
    struct made_capture *made = good(1, 1);
    made->capture.rounds[0].completion.status = PHYD_CRC_FAILED;
    made->capture.header.arithmetic_version--;
    put_and_free(made, "a.phycap");
    phyctl(0, "replay a.phycap");
    assert_contains(phyctl_out, "another version");
    assert_contains(phyctl_out, "Run the daemon of this phyctl's release");

    made = good(1, 1);
    made->capture.rounds[0].shadow = CAPTURE_SHADOW_DIFFERS;
    made->capture.header.arithmetic_version--;
    put_and_free(made, "a.phycap");
    phyctl(1, "replay a.phycap");
    assert_contains(phyctl_out, "shadow check reran round 0");
}

static void a_wrong_encode_is_a_fault_in_any_arithmetic(void **state)
{
    (void)state;
    struct made_capture *made = made_capture_encode(codings[1], &(uint64_t){1});
    made_capture_data(&made->capture.rounds[0], JOB_OUTPUT)[0] ^= 1;
    made->capture.header.arithmetic_version--;
    put_and_free(made, "a.phycap");
    phyctl(1, "replay --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "verdict", "accelerator-fault");
}

static void lost_soft_bits_are_named(void **state)
{
    (void)state;
    struct made_capture *made = made_capture_noisy(codings[1], 2, 3, -6.5, 100);
    struct capture_round *second = &made->capture.rounds[1];
    second->completion.flags = PHYD_DONE_HARQ_LOST;
    second->history = 1;
    second->number = 0;
    made_capture_rerun(made);
    assert_int_equal(second->completion.status, PHYD_CRC_FAILED);
    for (uint32_t version = 1; version <= LDPC_ARITHMETIC_VERSION; version++) {
        made->capture.header.arithmetic_version = version;
        put_capture(&made->capture, "a.phycap");
        phyctl(0, "replay a.phycap");
        assert_contains(phyctl_out, "But the block FAILED in the daemon");
        assert_null(strstr(phyctl_out, "another"));
        assert_null(strstr(phyctl_out, "Run the daemon"));
        assert_contains(phyctl_out, "no earlier soft bits to combine with round 1");
        assert_contains(phyctl_out, "expiry_ms");
    }
    made_capture_free(made);
}

static void an_encode_is_checked(void **state)
{
    (void)state;
    for (unsigned i = 0; i < COUNT_OF(codings); i++) {
        struct made_capture *made = made_capture_encode(codings[i], &(uint64_t){i});
        put_capture(&made->capture, "right.phycap");
        made_capture_data(&made->capture.rounds[0], JOB_OUTPUT)[i] ^= 1;
        put_and_free(made, "wrong.phycap");
        phyctl(1, "replay --json right.phycap wrong.phycap");
        assert_text_at(phyctl_json(0, 3), "job", "encode");
        assert_text_at(phyctl_json(0, 3), "verdict", "decodes");
        assert_text_at(phyctl_json(1, 3), "verdict", "accelerator-fault");
    }
}

static void no_daemon_is_needed(void **state)
{
    (void)state;
    put_and_free(good(0, 1), "a.phycap");
    phyctl(0, NO_DAEMON "replay a.phycap");
    assert_contains(phyctl_out, "not rerun there");
    assert_string_equal(phyctl_err, "");
    phyctl(0, "replay --socket absent.sock --json a.phycap");
    assert_text_at(phyctl_json(0, 1), "daemon_rerun/comparison", "skipped");
    assert_contains(phyctl_err, "warning: can't reach phyd at absent.sock");
    phyctl_refuses(NO_DAEMON "replay", "nothing to replay");
}

static void the_report_is_plain_text(void **state)
{
    (void)state;
    struct made_capture *made = good(0, 1);
    strcpy(made->capture.header.client, "gnb\033[2J\n\xff");
    strcpy(made->capture.header.device, "\033]0;x\a");
    put_and_free(made, "\xc3\xa9\033.phycap");
    phyctl(0, "LC_ALL=C TZ=UTC replay \xc3\xa9\033.phycap");
    assert_contains(phyctl_out, "gnb\\x1b[2J\\x0a\\xff, at 2026-03-14 09:30:00.000 +0000");
    for (const char *next = phyctl_out; *next; next++)
        assert_true(*next == '\n' || (*next >= ' ' && *next <= '~'));
    phyctl(0, "replay --json \xc3\xa9\033.phycap");
    assert_text_at(phyctl_json(0, 1), "file", "\xc3\xa9\033.phycap");
}

static void a_folder_runs_past_bad_captures(void **state)
{
    (void)state;
    make_folder("mixed");
    struct made_capture *made = good(1, 1);
    put_capture(&made->capture, "mixed/6-renamed");
    put_capture(&made->capture, "mixed/.7.tmp");
    made->capture.rounds[0].job.kind = 99;
    put_and_free(made, "mixed/4.phycap");
    size_t size;
    char *bytes = get_file("mixed/6-renamed", &size);
    put_text("mixed/0.phycap", "");
    put_file("mixed/1.phycap", bytes, size - 1);
    bytes[size / 2] ^= 1;
    put_file("mixed/2.phycap", bytes, size);
    bytes[size / 2] ^= 1;
    put_file("mixed/5.phycap", bytes, size);
    assert_int_equal(truncate(folder_path("mixed/5.phycap"), (off_t)1 << 36), 0);
    bytes[CAPTURE_MAGIC_BYTES]++;
    put_file("mixed/3.phycap", bytes, size);
    free(bytes);
    put_text("mixed/notes.txt", "Not an input.");
    put_text("mixed/0.phyidx", "Nor this.");

    static const char *const causes[] = {"only 0 bytes", "truncated",       "corrupt",
                                         "newer",        "unknown kind 99", "too large"};
    enum {
        BAD = COUNT_OF(causes)
    };
    phyctl(2, "replay --json mixed");
    for (unsigned i = 0; i < BAD; i++) {
        assert_contains(text_at(phyctl_json(i, BAD + 2), "error"), causes[i]);
        assert_contains(phyctl_err, causes[i]);
    }
    assert_text_at(phyctl_json(BAD, BAD + 2), "verdict", "decodes");
    assert_int_at(phyctl_json(BAD + 1, BAD + 2), "refused", BAD);
    phyctl(2, "replay mixed");
    assert_contains(phyctl_out, "1 capture:\n      1  decodes\n6 more refused\n");
}

static void captures_are_filtered(void **state)
{
    (void)state;
    make_folder("cells");
    struct made_capture *made = good(0, 1);
    put_capture(&made->capture, "cells/old.phycap");
    strcpy(made->capture.header.client, "north");
    made->capture.rounds[0].accepted.wall_ns += NS_PER_SECOND;
    put_and_free(made, "cells/new.phycap");
    static const char *const only_new[] = {
        "--client north",
        "--since 2026-03-14T09:30:01",
        "--since 2026-03-14T09:30:00.5Z",
        "--since 2026-03-14T11:30:01+02:00",
    };
    for (size_t i = 0; i < COUNT_OF(only_new); i++) {
        phyctl(0, "TZ=UTC replay --json %s cells", only_new[i]);
        assert_text_at(phyctl_json(0, 1), "file", "cells/new.phycap");
    }
    phyctl(0, "TZ=CET-1 replay --json --since 2026-03-14T10:30 cells");
    assert_int_at(phyctl_json(2, 3), "passed", 2);

    made = good(0, 1);
    made->capture.rounds[0].accepted.wall_ns = ((uint64_t)time(NULL) - 3600) * NS_PER_SECOND;
    put_and_free(made, "a.phycap");
    phyctl(0, "replay --since 2h a.phycap");
    phyctl_refuses("replay --since 59m a.phycap", "leave out the 1 capture");

    static const char *const bad_times[] = {"10", "-5m", "2026-02-30", "14/03/2026", "26-03-14"};
    for (size_t i = 0; i < COUNT_OF(bad_times); i++) {
        phyctl(2, "replay --since=%s cells", bad_times[i]);
        assert_contains(phyctl_err, "must be an age");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_record_is_an_accelerator_fault),
        cmocka_unit_test(a_good_block_past_its_deadline_is_late),
        cmocka_unit_test(a_late_block_that_would_fail_gets_its_cause),
        cmocka_unit_test(what_cannot_be_compared_is_no_fault),
        cmocka_unit_test(a_failure_of_an_earlier_decoder_is_named),
        cmocka_unit_test(a_wrong_encode_is_a_fault_in_any_arithmetic),
        cmocka_unit_test(lost_soft_bits_are_named),
        cmocka_unit_test(an_encode_is_checked),
        cmocka_unit_test(no_daemon_is_needed),
        cmocka_unit_test(the_report_is_plain_text),
        cmocka_unit_test(a_folder_runs_past_bad_captures),
        cmocka_unit_test(captures_are_filtered),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
