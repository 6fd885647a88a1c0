/* The two stages of a PUSCH's proof: no alarm between instruction sets, and one for every fault. */
#include "kernels/awgn/awgn.h"
#include "kernels/job/rerun.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/capture/pusch.h"
#include "test/support/uplink_slot.h"

enum {
    ARENA_BYTES = 4 << 20,
    ROUNDS = 3,
};

static struct job_runner runner;
static struct cpu_workspace workspaces[ISAS];
static unsigned isa_count;
static uint64_t random_state;
static alignas(64) uint8_t arena[ARENA_BYTES];
static uint64_t used;
static struct capture capture;
static struct rerun_round results[ROUNDS];

static unsigned below(unsigned end)
{
    return (unsigned)(awgn_random(&random_state) % end);
}

static float between(float low, float high)
{
    return low + (high - low) * (float)below(1 << 20) / (1 << 20);
}

static void start_capture(void)
{
    used = 0;
    capture = (struct capture){.header.arithmetic_version = PUSCH_ARITHMETIC_VERSION};
}

/* Runs a job whose input is in the arena, as the daemon runs one that it watches. */
static struct capture_round *record(struct phyd_job request, unsigned isa)
{
    struct job job = {.request = request, .served_class = request.job_class, .arena = arena};
    size_t llr_bytes = capture_llr_bytes(&request);
    job.llrs = (int16_t *)(arena + used);
    used += llr_bytes + -llr_bytes % JOB_PACK_ALIGNMENT;
    assert_true(used <= ARENA_BYTES);
    struct job_runner on_isa = {workspaces[isa], .services = runner.services};
    job_admit(&job, &on_isa.services);
    job.kind->begin(&job, &on_isa.services);
    job_run_begun(&on_isa, &job);

    struct capture_round *round = &capture.rounds[capture.round_count++];
    *round = (struct capture_round){request, job.completion, .history = job.place.history,
                                    .number = job.place.number,
                                    .default_iterations = LDPC_DEFAULT_ITERATIONS};
    struct job_spans spans = job_spans_of(&request);
    spans.of[JOB_LLRS] = (struct phyd_span){(uint8_t *)job.llrs - arena, llr_bytes};
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        if (spans.of[role].bytes)
            round->sections[role] =
                (struct capture_section){arena + spans.of[role].offset, spans.of[role].bytes};
    return round;
}

static struct capture_round *send(struct phyd_job job, struct fading air, float snr_db,
                                  unsigned isa)
{
    used = slot_lay_out(&job, used);
    air.random = awgn_random(&random_state);
    slot_receive(&job, air, snr_db, arena);
    return record(job, isa);
}

/* The shadow check's way must find the same as replay's. */
static const struct rerun_round *rerun(unsigned isa)
{
    void *scratch = zeroed(job_rerun_scratch_bytes(&capture));
    struct rerun_round quick = job_rerun_last(&workspaces[isa], &capture, scratch);
    job_rerun(&workspaces[isa], &capture, scratch, results);
    free(scratch);
    const struct rerun_round *last = &results[capture.round_count - 1];
    assert_int_equal(quick.comparison, last->comparison);
    assert_int_equal(quick.pusch.outcome, last->pusch.outcome);
    return last;
}

/* No false alarms */

struct census {
    unsigned outcomes[PUSCH_UNSTABLE + 1], rounds, passed, retried;
    float most_used; /* of the tolerance, where they agree */
};

static void count(struct census *census, unsigned slot)
{
    for (unsigned i = 0; i < capture.round_count; i++) {
        const struct capture_round *round = &capture.rounds[i];
        const struct pusch_comparison *found = &results[i].pusch;
        if (results[i].comparison != RERUN_AGREES) {
            char text[DIFFERENCE_TEXT_BYTES];
            pusch_kind.describe(round, &results[i], text);
            fail_msg("slot %u, round %u: %s", slot, i, text);
        }
        census->rounds++;
        census->outcomes[found->outcome]++;
        census->passed += round->completion.status == PHYD_OK;
        census->retried += !!(round->completion.pusch.flags & PHYD_PUSCH_RETRIED);
        if (found->outcome == PUSCH_AGREES)
            census->most_used = fmaxf(census->most_used, found->furthest.tolerances);
    }
}

static void print_census(const struct census *census)
{
    print_message("%u rounds, %u passed, %u retried: %u agree within %.2f of the tolerance, %u are "
                  "of a retry, %u unstable\n",
                  census->rounds, census->passed, census->retried, census->outcomes[PUSCH_AGREES],
                  census->most_used, census->outcomes[PUSCH_RETRIED],
                  census->outcomes[PUSCH_UNSTABLE]);
}

static struct phyd_job random_job(void)
{
    struct phyd_job job =
        below(4) ? slot_msg3(8, 1 << below(3)) : slot_of_data(1 + below(20), 2 << below(3));
    struct phyd_pusch *pusch = &job.pusch;
    if (pusch->layers == 1 && below(2))
        pusch->flags |= PHYD_PUSCH_TRANSFORM_PRECODING;
    if (below(4) == 0) {
        pusch->flags |= PHYD_PUSCH_FREQUENCY_HOPPING;
        pusch->hop_rb_start = pusch->carrier_prbs - pusch->rb_count;
    }
    if (below(8) == 0) {
        pusch->flags |= PHYD_PUSCH_TIME_SAMPLES;
        pusch->grid.points = 256;
    }
    pusch->grid.format = below(2) ? PHYD_CS16 : PHYD_CF32;
    return job;
}

/* Often beyond the first attempt's search. */
static struct fading random_air(void)
{
    return (struct fading){.profile = below(FADING_PROFILES),
                           .doppler_hz = between(0, 400),
                           .delay_us = between(-1, below(4) ? 2 : 8),
                           .cfo_hz = between(-1, 1) * (below(4) ? 300.0F : 6000.0F)};
}

static float marginal_snr_db(const struct phyd_pusch *pusch)
{
    return (pusch->layers == 1 ? -8.0F : 9.0F) - 10 * log10f(pusch->grid.antennas) + between(-5, 5);
}

static void marginal_slots_raise_no_alarm(void **state)
{
    (void)state;
    struct census census = {0};
    for (unsigned slot = 0; slot < test_setting("PHYD_TEST_SLOTS", 1000); slot++) {
        struct phyd_job job = random_job();
        struct fading air = random_air();
        float snr_db = below(8) ? marginal_snr_db(&job.pusch) : between(-40, 80);
        unsigned isa = below(isa_count), round = 0;
        start_capture();
        while (send(slot_in_round(job, 1, round), air, snr_db, isa)->completion.status != PHYD_OK &&
               ++round < ROUNDS)
            continue;
        rerun((isa + 1 + below(max_unsigned(isa_count - 1, 1))) % isa_count);
        count(&census, slot);
    }
    print_census(&census);
    assert_in_range(census.passed, census.rounds / 10, census.rounds * 9 / 10);
    assert_true(census.retried > 0);
    assert_true(census.outcomes[PUSCH_UNSTABLE] <= census.rounds / 100);
}

/* With no noise, and two paths that are equally strong and equally far off. */
static void exact_ties_raise_no_alarm(void **state)
{
    (void)state;
    struct census census = {0};
    for (unsigned slot = 0; slot < test_setting("PHYD_TEST_SLOTS", 1000) / 4; slot++) {
        struct phyd_job job = below(2) ? slot_msg3(3, 1) : slot_of_data(1 + below(12), 2);
        job.pusch.grid.format = PHYD_CF32;
        start_capture();
        used = slot_lay_out(&job, 0);
        slot_receive(&job, (struct fading){.random = slot}, 200, arena);
        struct sample *grid = (struct sample *)arena;
        float step = between(0, 0.8F);
        for (size_t n = 0; n < job.input.bytes / sizeof *grid; n++) {
            float gain = cosf(step * (float)(n % (job.pusch.carrier_prbs * NR_PRB_SUBCARRIERS)));
            grid[n] = sample_of(grid[n].i * gain, grid[n].q * gain);
        }
        record(job, slot % isa_count);
        rerun((slot + 1) % isa_count);
        count(&census, slot);
    }
    print_census(&census);
    assert_true(census.outcomes[PUSCH_AGREES] > 0);
}

/* Faults */

static struct capture_round *sound_round(void)
{
    start_capture();
    struct capture_round *round = send(slot_of_data(24, 4), (struct fading){0}, 15, 0);
    assert_int_equal(round->completion.status, PHYD_OK);
    assert_int_equal(rerun(isa_count - 1)->pusch.outcome, PUSCH_AGREES);
    return round;
}

static void expect_difference(const char *words)
{
    const struct rerun_round *result = rerun(isa_count - 1);
    assert_int_equal(result->comparison, RERUN_DIFFERS);
    char text[DIFFERENCE_TEXT_BYTES];
    pusch_kind.describe(capture.rounds, result, text);
    assert_contains(text, words);
}

static void one_wrong_llr_is_found(void **state)
{
    (void)state;
    int16_t *llrs = (int16_t *)sound_round()->sections[JOB_LLRS].data;
    llrs[1000] = (int16_t)(llrs[1000] / 2 + (llrs[1000] > 0 ? -200 : 200));
    expect_difference("front end differs in its LLRs");
    int16_t *uci = (int16_t *)sound_round()->sections[JOB_SOFT_OUT].data;
    uci[3] = (int16_t)-uci[3];
    expect_difference("front end differs in its UCI");
}

static void a_wrong_measurement_is_found(void **state)
{
    (void)state;
    sound_round()->completion.pusch.delay_us += 0.02F;
    expect_difference("its delay");
    sound_round()->completion.pusch.timing_advance += 2;
    expect_difference("its timing advance");
    sound_round()->completion.pusch.cfo_hz += 20;
    expect_difference("its frequency offset");
    sound_round()->completion.pusch.sinr_db += 0.5F;
    expect_difference("its SINR");
    sound_round()->completion.pusch.signal_power = NAN;
    expect_difference("its signal power");
    sound_round()->completion.pusch.noise_power *= 1.1F;
    expect_difference("its noise power");
    sound_round()->completion.pusch.flags |= PHYD_PUSCH_DTX;
    expect_difference("its flags");
}

static void the_decode_is_exact_even_after_a_retry(void **state)
{
    (void)state;
    struct capture_round *round = sound_round();
    round->completion.pusch.flags |= PHYD_PUSCH_RETRIED;
    round->completion.pusch.delay_us += 5;
    assert_int_equal(rerun(0)->comparison, RERUN_AGREES);
    assert_int_equal(results[0].pusch.outcome, PUSCH_RETRIED);
    arena[round->job.output.offset] ^= 1;
    expect_difference("output bits");
    sound_round()->completion.pusch.iterations++;
    expect_difference("iterations");
}

static void a_job_that_never_ran_is_run_from_its_iq(void **state)
{
    (void)state;
    struct capture_round *round = sound_round();
    *round = (struct capture_round){round->job,
                                    {.status = PHYD_EXPIRED},
                                    .default_iterations = LDPC_DEFAULT_ITERATIONS,
                                    .sections[JOB_INPUT] = round->sections[JOB_INPUT]};
    assert_int_equal(rerun(0)->comparison, RERUN_NO_RESULT);
    assert_int_equal(results[0].cpu.completion.status, PHYD_OK);
    assert_true(results[0].pusch.measured.sinr_db > 10);
}

int main(void)
{
    random_state = test_seed();
    assert_true(job_runner_open(&runner, 8, 0));
    for (enum isa isa = ISA_PORTABLE; isa < ISAS && isa_choose(isa) == isa; isa++)
        assert_int_equal(cpu_workspace_open(&workspaces[isa_count++], isa, false, NULL), 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marginal_slots_raise_no_alarm),
        cmocka_unit_test(exact_ties_raise_no_alarm),
        cmocka_unit_test(one_wrong_llr_is_found),
        cmocka_unit_test(a_wrong_measurement_is_found),
        cmocka_unit_test(the_decode_is_exact_even_after_a_retry),
        cmocka_unit_test(a_job_that_never_ran_is_run_from_its_iq),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
