/* The PRACH detector and its transmitter, on each instruction set. With the cuda backend the GPU
 * runs the occasions, and each is held against the CPU as the shadow check would. */
#include <complex.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/rerun.h"
#include "kernels/prach/brief.h"
#include "kernels/prach/transmit.h"
#include "test/unit/kernels/gpu_rig.h"

static enum isa isa;
static struct prach_cpu *cpu;
static struct phyd_prach prach;
static struct fading air;
static struct arena {
    _Alignas(4096) struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES];
    struct sample samples[PRACH_MOST_SAMPLES];
} arena;
static struct sample *const samples = arena.samples;
static struct phyd_preamble *const preambles = arena.preambles;
static struct job job;
static struct phyd_prach_result result;

#define BIT(index) (UINT64_C(1) << (index))

static int set_up(void **state)
{
    (void)state;
    air = (struct fading){.random = 1};
    cpu = prach_cpu_create(isa);
    return !cpu;
}

static int tear_down(void **state)
{
    (void)state;
    prach_cpu_destroy(cpu);
    return 0;
}

static unsigned pick(unsigned count)
{
    return awgn_random(&air.random) % count;
}

static float uniform(float most)
{
    return (float)pick(1000) / 1000 * most;
}

static const struct nr_prach_format *format(void)
{
    return &nr_prach_formats[prach.format];
}

static float chip_us(void)
{
    return 1e6F / (float)(format()->length * prach.scs_hz);
}

static void choose(unsigned format_number, unsigned zone, unsigned antennas)
{
    prach = (struct phyd_prach){.grid = {.format = PHYD_CF32, .antennas = antennas},
                                .format = format_number,
                                .zero_correlation_zone = zone};
    prach.scs_hz = format()->scs_hz ? format()->scs_hz : 30000;
    prach.root_sequence_index = pick(format()->length - 1);
}

static void start(float noise)
{
    memset(samples, 0, prach_samples(&prach) * sizeof *samples);
    fading_add_noise(&air, noise, samples, prach_samples(&prach));
}

static void add(unsigned index, float snr_db, float delay_us, float cfo_hz)
{
    air.delay_us = delay_us;
    air.cfo_hz = cfo_hz;
    prach_add_preamble(&prach, index, powf(10, snr_db / 20), &air, samples);
}

/* With this power in a subcarrier, if it were spread over all. */
static void add_tone(float power, float subcarrier)
{
    unsigned length = format()->length;
    for (size_t n = 0; n < prach_samples(&prach); n++) {
        size_t row = n / length;
        double angle = M_PI * (subcarrier - (double)(n % length));
        double complex value = sqrt((double)power * length) * sin(angle) / angle *
                               cexp(I * (angle + 2 * M_PI * subcarrier * (double)row));
        samples[n] = sample_sum(samples[n], sample_of((float)creal(value), (float)cimag(value)));
    }
}

static struct job *new_job(void)
{
    job = (struct job){.request = {.kind = PHYD_PRACH,
                                   .input = {offsetof(struct arena, samples), sizeof arena.samples},
                                   .output = {0, sizeof arena.preambles},
                                   .prach = prach},
                       .arena = (uint8_t *)&arena};
    assert_int_equal(phyd_job_check(&job.request, sizeof arena), PHYD_FIELD_NONE);
    return &job;
}

static void assert_cpu_agrees(void)
{
    struct phyd_preamble expected[PHYD_PRACH_PREAMBLES];
    struct capture_round round = {.job = job.request, .completion = job.completion};
    round.sections[JOB_OUTPUT].data = job.arena;
    struct rerun_round rerun = {.cpu = round};
    rerun.cpu.sections[JOB_OUTPUT].data = (const uint8_t *)expected;
    struct phyd_prach_result *ours = &rerun.cpu.completion.prach, *theirs = &job.completion.prach;
    *ours = prach_cpu_detect(cpu, &prach, samples, NULL, expected);
    prach_kind.compare(&round, &rerun);
    if (rerun.comparison != RERUN_AGREES) {
        char text[DIFFERENCE_TEXT_BYTES];
        prach_kind.describe(&round, &rerun, text);
        fail_msg("%s", text);
    }
    assert_int_equal(theirs->tones, ours->tones);
    assert_true(ours->found != theirs->found ||
                fabsf(theirs->noise_power - ours->noise_power) <= 0.01F * ours->noise_power);
}

static bool ended_on_gpu(void)
{
    return job.processor == PROCESSOR_GPU;
}

static uint64_t detect(void)
{
    if (gpu.backend) {
        gpu_run(new_job());
        assert_cpu_agrees();
    }
    result = gpu.backend ? job.completion.prach
                         : prach_cpu_detect(cpu, &prach, samples, NULL, preambles);
    assert_int_equal(result.preambles, __builtin_popcountll(result.found));
    return result.found;
}

/* About 5 dB over the threshold. */
static float weak_db(void)
{
    return 18 - 10 * log10f((float)(format()->length * format()->symbols) *
                            powf(prach.grid.antennas, 0.75F));
}

static void a_sequence_is_the_transform_of_its_definition(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 4; n++) {
        struct nr_preamble all[PHYD_PRACH_PREAMBLES];
        choose(n % 2 ? PHYD_PRACH_0 : PHYD_PRACH_A1, 9, 1);
        unsigned index = pick(PHYD_PRACH_PREAMBLES), length = format()->length;
        nr_prach_preambles(&prach, all);
        prach_sequence(&prach, index, samples);
        for (unsigned k = 0; k < length; k += 23) {
            double complex sum = 0;
            for (unsigned m = 0; m < length; m++) {
                double i = (m + all[index].shift) % length;
                sum += cexp(-I * M_PI * (all[index].root * i * (i + 1) + 2.0 * m * k) / length);
            }
            assert_true(cabs(sum / sqrt(length) - (samples[k].i + I * samples[k].q)) < 1e-4);
        }
    }
}

static void every_format_gives_index_delay_and_strength(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 3 * NR_PRACH_FORMATS; n++) {
        choose(n % NR_PRACH_FORMATS, pick(NR_PRACH_ZONES), 1 + n % 8);
        prach.numerology = n % 2;
        prach.false_alarms = 1e-5F;
        start(1);
        assert_int_equal(detect(), 0);
        unsigned index = pick(PHYD_PRACH_PREAMBLES);
        float delay_us = n % 3 ? uniform(0.9F * result.max_delay_us) : -0.2F * chip_us();
        float snr_db = weak_db() + 10;
        add(index, snr_db, delay_us, 0);
        assert_int_equal(detect(), BIT(index));
        assert_int_equal(preambles->index, index);
        assert_float_equal(preambles->delay_us, delay_us, 0.1F * chip_us());
        assert_float_equal(preambles->timing_advance,
                           fmaxf(preambles->delay_us, 0) * 1.92F * (float)(1 + n % 2), 0.51F);
        assert_float_equal(preambles->snr_db, snr_db, 1.5F);
        assert_float_equal(10 * log10f(preambles->power), snr_db, 1);
        assert_float_equal(result.noise_power, 1, 0.25F);
    }
}

static void both_ends_of_the_window_are_searched(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 2 * NR_PRACH_FORMATS; n++) {
        choose(n / 2, n % 2 * 12, 1);
        start(1);
        add(5, weak_db() + 6, -1.8F * chip_us(), 0);
        assert_int_equal(detect(), BIT(5));
        add(20, weak_db() + 6, result.max_delay_us - 0.2F * chip_us(), 0);
        assert_int_equal(detect(), BIT(5) | BIT(20));
    }
}

static void false_alarms_come_at_the_stated_rate(void **state)
{
    (void)state;
    enum {
        PLAIN,
        WITH_TONE,
        CORRELATED,
        ONE_DEAD,
        SCENES
    };
    for (unsigned scene = 0; scene < SCENES; scene++) {
        unsigned alarms = 0;
        for (unsigned n = 0; n < 600; n++) {
            choose(PHYD_PRACH_A1, 8, 2);
            prach.false_alarms = 0.1F;
            start(1);
            if (scene == WITH_TONE)
                add_tone(100, 0.0005F + uniform(NR_PRACH_SHORT));
            for (size_t half = prach_samples(&prach) / 2, k = 0; scene >= CORRELATED && k < half;
                 k++)
                samples[k] = scene == ONE_DEAD
                                 ? sample_of(0, 0)
                                 : sample_sum(samples[k], sample_scaled(samples[half + k], 5));
            alarms += detect() != 0;
        }
        assert_in_range(alarms, 20, 65);
    }
}

/* Where OCUDU's detector misses 1%. */
static void it_is_sensitive(void **state)
{
    (void)state;
    unsigned missed = 0;
    for (unsigned n = 0; n < 300; n++) {
        unsigned index = pick(PHYD_PRACH_PREAMBLES);
        choose(n % 3 ? PHYD_PRACH_B4 : PHYD_PRACH_0, n % 3 ? 14 : 0, 1);
        start(1);
        add(index, n % 3 ? -16.4F : -12.8F, uniform(4), 0);
        missed += !(detect() & BIT(index));
    }
    assert_in_range(missed, 0, 3);
}

static void a_tone_hides_nothing(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 8; n++) {
        choose(n % 2 ? PHYD_PRACH_B4 : PHYD_PRACH_0, 11, 1 + n / 4);
        start(1);
        add_tone(1000, 50.01F + (float)n / 100 + (n % 2 ? 0 : 0.4F));
        add(n, weak_db(), 1, 0);
        assert_int_equal(detect(), BIT(n));
        assert_true(result.tones > 0);
        assert_float_equal(result.noise_power, 1, 0.2F);
    }
}

static void a_loud_preamble_raises_no_ghost_and_hides_no_neighbour(void **state)
{
    (void)state;
    static const unsigned cases[][2] = {{PHYD_PRACH_0, 0},
                                        {PHYD_PRACH_0, 1},
                                        {PHYD_PRACH_1, 9},
                                        {PHYD_PRACH_B4, 0},
                                        {PHYD_PRACH_B4, 14}};
    unsigned ghosts = 0, hidden = 0;
    for (unsigned n = 0; n < 8 * COUNT_OF(cases); n++) {
        choose(cases[n / 8][0], cases[n / 8][1], 1 + n % 2);
        unsigned loud = pick(PHYD_PRACH_PREAMBLES - 1);
        start(1);
        air.profile = n % 4 < 2 ? FADING_NONE : FADING_TDLC300;
        add(loud, weak_db() + 30, n % 3 ? uniform(3) : 0, uniform(800) - 400);
        air.profile = FADING_NONE;
        add(loud + 1, weak_db(), uniform(3), 0);
        assert_true(detect() & BIT(loud));
        ghosts += (result.found & ~(BIT(loud) | BIT(loud + 1))) != 0;
        hidden += !(result.found & BIT(loud + 1));
    }
    assert_int_equal(ghosts, 0);
    assert_in_range(hidden, 0, 1); /* it may lie on an alias of the loud one */
}

static void a_crowd_on_one_root_is_told_apart(void **state)
{
    (void)state;
    uint64_t sent = 0;
    choose(PHYD_PRACH_0, 1, 2);
    start(1);
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index += 1 + pick(4)) {
        add(index, uniform(15) - 10, uniform(8), 0);
        sent |= BIT(index);
    }
    assert_int_equal(detect(), sent);
}

static void fast_ues_are_found_where_they_are(void **state)
{
    (void)state;
    static const struct {
        unsigned format, set, max_cfo_hz;
        float cfo_hz;
    } cases[] = {
        {PHYD_PRACH_0, PHYD_RESTRICTED_A, 0, 625},     {PHYD_PRACH_0, PHYD_RESTRICTED_A, 0, 1340},
        {PHYD_PRACH_0, PHYD_RESTRICTED_B, 0, 1875},    {PHYD_PRACH_0, PHYD_RESTRICTED_B, 0, 2334},
        {PHYD_PRACH_3, PHYD_RESTRICTED_A, 0, 3750},    {PHYD_PRACH_2, PHYD_UNRESTRICTED, 0, 312},
        {PHYD_PRACH_B4, PHYD_UNRESTRICTED, 3400, 2500}};
    for (unsigned n = 0; n < 4 * COUNT_OF(cases); n++) {
        unsigned index = pick(PHYD_PRACH_PREAMBLES);
        choose(cases[n / 4].format, 8, 1);
        prach.restricted_set = cases[n / 4].set;
        prach.max_cfo_hz = cases[n / 4].max_cfo_hz;
        start(1);
        add(index, weak_db() + (n % 4 < 2 ? 1.0F : 25), 2,
            cases[n / 4].cfo_hz * (n % 2 ? -1.0F : 1));
        assert_int_equal(detect(), BIT(index));
        assert_float_equal(preambles->delay_us, 2, 0.3F * chip_us());
    }
}

static void scale_and_absent_noise_change_nothing(void **state)
{
    (void)state;
    static const float scales[] = {1e-30F, 1e-5F, 1e5F, 1e30F};
    for (unsigned n = 0; n < 4 * COUNT_OF(scales); n++) {
        choose(n % 2 ? PHYD_PRACH_0 : PHYD_PRACH_C2, 7, 4);
        start(n % 4 < 2);
        add(n, -5, uniform(2), 0);
        for (size_t k = 0; k < prach_samples(&prach); k++)
            samples[k] = sample_scaled(samples[k], scales[n / 4]);
        assert_int_equal(detect(), BIT(n));
        assert_true(isfinite(preambles->power) && isfinite(preambles->snr_db));
        if (n % 4 < 2)
            assert_float_equal(preambles->snr_db, -5, 1);
    }
}

static void what_is_no_signal_is_never_a_preamble(void **state)
{
    (void)state;
    static const float values[] = {0, NAN, INFINITY, 1e-40F, 1, 1e35F};
    for (unsigned n = 0; n < 4 * COUNT_OF(values); n++) {
        choose(n % 2 ? PHYD_PRACH_0 : PHYD_PRACH_B4, 5, 2);
        start(1);
        for (size_t k = 0; k < prach_samples(&prach); k += n % 4 < 2 ? 1 : 97)
            samples[k] = sample_of(values[n / 4], -values[n / 4]);
        assert_int_equal(detect(), 0);
        assert_true(isfinite(result.noise_power));
    }
}

static void choose_any(unsigned number)
{
    choose(number % NR_PRACH_FORMATS, pick(NR_PRACH_ZONES), 1 + pick(PHYD_MAX_UPLINK_ANTENNAS));
    unsigned set = pick(PHYD_RESTRICTED_B + 1);
    if (nr_prach_shift_step(prach.scs_hz, set, prach.zero_correlation_zone) >= 0)
        prach.restricted_set = set;
    prach.max_cfo_hz = pick(4) ? 0 : pick(prach.scs_hz);
    prach.false_alarms = pick(4) ? 0 : 0.1F;
}

static void any_occasion_agrees(void **state)
{
    (void)state;
    unsigned plain = 0, missing = 0;
    for (unsigned n = 0; n < 30 * NR_PRACH_FORMATS; n++) {
        choose_any(n);
        start(1);
        unsigned senders = pick(6) ? 1 : pick(4);
        for (unsigned sender = 0; sender < senders; sender++) {
            air.profile = pick(4) ? FADING_NONE : FADING_TDLC300;
            float cfo_hz = (float)(prach.scs_hz * pick(2)) * (uniform(1) - 0.5F) *
                           (prach.restricted_set ? 2 : 0.05F);
            add(pick(PHYD_PRACH_PREAMBLES), weak_db() - 7 + uniform(pick(3) ? 12 : 45),
                uniform(5) * chip_us(), cfo_hz);
        }
        if (pick(8) == 0)
            memset(samples, 0, prach_samples(&prach) / prach.grid.antennas * sizeof *samples);
        missing += detect() == 0;
        plain += result.found && ended_on_gpu();
    }
    print_message("%u with a preamble ended on the GPU; %u had none\n", plain, missing);
    assert_true(plain > 100);
}

static void the_gpu_ends_what_is_plain_and_nothing_else(void **state)
{
    (void)state;
    for (unsigned n = 0; n < NR_PRACH_FORMATS; n++) {
        choose(n, 0, 1 + n % 4);
        prach.false_alarms = 1e-9F;
        start(1);
        assert_true(detect() == 0 && ended_on_gpu());
        add(7, weak_db() + 6, chip_us(), 0);
        assert_true(detect() == BIT(7) && ended_on_gpu());
        add(50, weak_db() + 6, 0, 0);
        assert_true(detect() == (BIT(7) | BIT(50)) && !ended_on_gpu());
    }
}

/* The test plays the gang. */
static struct prach_outcome *begin_without_gpu(void)
{
    static _Alignas(ROOM_ALIGNMENT) uint8_t mapped[16 << 10], device[16 << 10];
    gpu.rooms =
        (struct job_rooms){.briefs = {mapped, sizeof mapped}, .device = {device, sizeof device}};
    gpu.services.rooms = &gpu.rooms;
    gpu_begin(new_job());
    assert_false(job_prefers_cpu(&job));
    return &((struct prach_gang *)job.room.memory)->outcome;
}

static void assert_no_room_is_held(void)
{
    assert_int_equal(
        workspace_used_bytes(&gpu.rooms.briefs) + workspace_used_bytes(&gpu.rooms.device), 0);
}

static void the_pursuit_follows_a_gang_s_leads_unless_it_met_a_tone(void **state)
{
    (void)state;
    choose(PHYD_PRACH_0, 5, 1);
    start(1);
    add(3, weak_db(), 1, 0);
    add(40, weak_db(), 1, 0);
    for (unsigned has_tone = 0; has_tone < 2; has_tone++) {
        struct prach_outcome *outcome = begin_without_gpu();
        outcome->needs_pursuit = outcome->leads.by_tuning[0][40] = true;
        outcome->has_tone = has_tone;
        assert_true(job_next_pass(&job, &gpu.services) && job_prefers_cpu(&job));
        assert_no_room_is_held();
        prach_kind.run_part(&job, 0, &(struct cpu_workspace){.prach = cpu});
        assert_false(job_next_pass(&job, &gpu.services));
        assert_int_equal(job.completion.prach.found, BIT(40) | (has_tone ? BIT(3) : 0));
        assert_no_room_is_held();
    }
}

static void a_job_that_is_abandoned_frees_its_rooms(void **state)
{
    (void)state;
    choose(PHYD_PRACH_0, 5, 1);
    begin_without_gpu();
    prach_kind.abandon(&job, &gpu.services);
    assert_no_room_is_held();
}

static void a_gang_s_preamble_gets_an_injected_fault(void **state)
{
    (void)state;
    choose(PHYD_PRACH_0, 5, 1);
    *begin_without_gpu() = (struct prach_outcome){
        .scale = 1, .noise = 1, .sender = {.index = 9, .peak = {2, 0.1F, 84}, .margin = 5}};
    job.has_injected_fault = true;
    assert_false(job_next_pass(&job, &gpu.services));
    assert_int_equal(job.completion.prach.found, BIT(9));
    assert_float_equal(preambles->delay_us, -2 * chip_us(), 1e-3);
    assert_no_room_is_held();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sequence_is_the_transform_of_its_definition),
        cmocka_unit_test(every_format_gives_index_delay_and_strength),
        cmocka_unit_test(both_ends_of_the_window_are_searched),
        cmocka_unit_test(false_alarms_come_at_the_stated_rate),
        cmocka_unit_test(it_is_sensitive),
        cmocka_unit_test(a_tone_hides_nothing),
        cmocka_unit_test(a_loud_preamble_raises_no_ghost_and_hides_no_neighbour),
        cmocka_unit_test(a_crowd_on_one_root_is_told_apart),
        cmocka_unit_test(fast_ues_are_found_where_they_are),
        cmocka_unit_test(scale_and_absent_noise_change_nothing),
        cmocka_unit_test(what_is_no_signal_is_never_a_preamble),
    };
    const struct CMUnitTest on_gpu[] = {
        cmocka_unit_test(any_occasion_agrees),
        cmocka_unit_test(the_gpu_ends_what_is_plain_and_nothing_else),
    };
    const struct CMUnitTest without_gpu[] = {
        cmocka_unit_test(the_pursuit_follows_a_gang_s_leads_unless_it_met_a_tone),
        cmocka_unit_test(a_job_that_is_abandoned_frees_its_rooms),
        cmocka_unit_test(a_gang_s_preamble_gets_an_injected_fault),
    };
    isa = ISA_FASTEST;
    gpu_open(&arena, sizeof arena);
    if (gpu.backend)
        return cmocka_run_group_tests(tests, set_up, tear_down) +
               cmocka_run_group_tests(on_gpu, set_up, tear_down);
    int failures = cmocka_run_group_tests(without_gpu, set_up, tear_down);
    for (isa = ISA_PORTABLE; isa < ISAS; isa++) {
        print_message("%s%s\n", isa_name(isa), isa_choose(isa) == ISAS ? ": skipped" : "");
        if (isa_choose(isa) != ISAS)
            failures += cmocka_run_group_tests_name(isa_name(isa), tests, set_up, tear_down);
    }
    return failures;
}
