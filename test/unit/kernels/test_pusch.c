/* The PUSCH receiver on our own transmitter's slots. Others' slots are in
 * test_phyctl_pusch_vectors. With the cuda backend the GPU runs them, and each is held against the
 * CPU as the shadow check would. */
#include "kernels/awgn/awgn.h"
#include "kernels/pusch/compare.h"
#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/transmit.h"
#include "kernels/pusch/uci.h"
#include "proto/capture/pusch.h"
#include "test/support/uplink_slot.h"
#include "test/unit/kernels/gpu_rig.h"

enum {
    ARENA_BYTES = 16 << 20,
    LLRS_AT = 12 << 20,
    MOST_SAMPLES = PHYD_MAX_UPLINK_ANTENNAS * NR_SLOT_SYMBOLS * PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS,
};

static struct job_runner runner;
static unsigned unstable;
static uint64_t random_state;
static _Alignas(4096) uint8_t arena[ARENA_BYTES];
static struct sample layers[MOST_SAMPLES], grid[MOST_SAMPLES];
static uint8_t payload[PHYD_MAX_TBS / 8], uci[PHYD_MAX_CODED_BITS];

static unsigned between(unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&random_state) % (high - low + 1));
}

static size_t grid_samples(const struct phyd_job *job)
{
    return job->pusch.grid.antennas * pusch_grid_samples(&job->pusch);
}

static struct fading air_for(const struct phyd_job *job, enum fading_profile profile)
{
    return (struct fading){awgn_random(&random_state),
                           profile,
                           .spacing_hz = (float)(15000 << job->pusch.numerology),
                           .layers = job->pusch.layers,
                           .antennas = job->pusch.grid.antennas,
                           .subcarriers = job->pusch.carrier_prbs * NR_PRB_SUBCARRIERS};
}

static void add_ue(const struct phyd_job *job, struct fading *air, float snr_db)
{
    assert_true(pusch_transmit(&runner.cpu, job, payload, uci, layers));
    fading_add(air, layers, powf(10, snr_db / 20), grid);
}

/* The noise has unit power. */
static void send_again(const struct phyd_job *job, struct fading air, float snr_db)
{
    memset(grid, 0, grid_samples(job) * sizeof *grid);
    add_ue(job, &air, snr_db);
    fading_add_noise(&air, 1, grid, grid_samples(job));
}

static void send(const struct phyd_job *job, struct fading air, float snr_db)
{
    awgn_random_bytes(&random_state, payload, job->pusch.tbs / 8);
    send_again(job, air, snr_db);
}

static void assert_cpu_agrees(const struct phyd_job *job, struct phyd_completion done)
{
    struct capture_round round = {.job = *job, .completion = done};
    round.sections[JOB_INPUT].data = arena + job->input.offset;
    round.sections[JOB_SOFT_OUT].data = job->pusch.uci.bytes ? arena + job->pusch.uci.offset : NULL;
    round.sections[JOB_LLRS].data = arena + LLRS_AT;
    uint8_t *room = aligned_alloc(CACHE_LINE_BYTES, pusch_compare_bytes(job));
    struct pusch_comparison found;
    pusch_compare(&round, runner.cpu, room, &found);
    free(room);
    unstable += found.outcome == PUSCH_UNSTABLE;
    if (found.outcome != PUSCH_AGREES && found.outcome != PUSCH_UNSTABLE)
        fail_msg("the CPU differs in its %s, by %g tolerances", found.furthest.name,
                 found.furthest.tolerances);
}

static struct phyd_completion run_on_gpu(const struct phyd_job *request)
{
    static struct job job;
    job = (struct job){.request = *request, .arena = arena, .llrs = (int16_t *)(arena + LLRS_AT)};
    assert_int_equal(phyd_job_check(request, LLRS_AT), PHYD_FIELD_NONE);
    memset(job.llrs, 0x55, capture_llr_bytes(request));
    gpu_run(&job);
    assert_cpu_agrees(request, job.completion);
    return job.completion;
}

static struct phyd_completion run_anywhere(const struct phyd_job *job)
{
    return gpu.backend ? run_on_gpu(job) : job_run(&runner, job, arena, sizeof arena);
}

/* A wrong payload must never be ok. */
static struct phyd_completion run(const struct phyd_job *job)
{
    struct phyd_completion done = run_anywhere(job);
    assert_string_equal(phyd_field_name(done.field), "none");
    if (done.status == PHYD_OK)
        assert_memory_equal(arena + job->output.offset, payload, job->pusch.tbs / 8);
    return done;
}

static struct phyd_completion receive(struct phyd_job *job)
{
    job->pusch.grid.format = PHYD_CF32;
    slot_lay_out(job, 0);
    memcpy(arena, grid, grid_samples(job) * sizeof *grid);
    return run(job);
}

static void use_isa(enum isa isa)
{
    cpu_workspace_close(&runner.cpu);
    assert_int_equal(cpu_workspace_open(&runner.cpu, isa, true, NULL), 0);
}

/* Any grant */

static void draw_dmrs(struct phyd_pusch *pusch)
{
    bool is_precoded = pusch_is_precoded(pusch);
    unsigned length = between(0, 3) ? 1 : 2;
    pusch->dmrs_type = is_precoded ? 1 : between(1, 2);
    pusch->cdm_groups_no_data = between(1 + is_precoded, pusch->dmrs_type + 1);
    pusch->dmrs_symbol_mask = pusch->dmrs_ports = 0;
    for (unsigned n = between(2, 4 / length); n > 0; n--)
        pusch->dmrs_symbol_mask |= (2 * length - 1)
                                   << (pusch->start_symbol + between(0, pusch->symbols - 1));
    for (unsigned n = 0; n < pusch->layers; n++)
        pusch->dmrs_ports |= 1 << between(0, 2 * (pusch->dmrs_type + 1) * length - 1);
}

static void draw_uci(struct phyd_pusch *pusch)
{
    pusch->ack_len = between(0, 5);
    pusch->csi1_len = between(0, 1) ? between(1, 4) : between(0, 25);
    pusch->csi2_len = pusch->csi1_len && between(0, 1) ? between(1, 25) : 0;
    pusch->alpha_index = between(0, UCI_ALPHAS - 1);
    pusch->beta_ack_index = between(0, 11);
    pusch->beta_csi1_index = between(0, 12);
    pusch->beta_csi2_index = between(0, 12);
}

/* The number picks what the validation would otherwise make rare. */
static struct phyd_job draw_job(unsigned number)
{
    struct phyd_job job = {.kind = PHYD_PUSCH};
    struct phyd_pusch *pusch = &job.pusch;
    bool is_precoded = number % 5 == 4;
    pusch->flags =
        (number % 3 ? 0 : PHYD_PUSCH_FREQUENCY_HOPPING) |
        (is_precoded ? PHYD_PUSCH_TRANSFORM_PRECODING | between(0, 2) * PHYD_PUSCH_GROUP_HOPPING
                     : 0);
    pusch->layers = is_precoded ? 1 : 1 + number % 5;
    pusch->grid.antennas = between(pusch->layers, PHYD_MAX_UPLINK_ANTENNAS);
    pusch->qm = max_unsigned(2 * between(!is_precoded, 4), 1);
    pusch->numerology = between(0, 3);
    pusch->slot = between(0, (10 << pusch->numerology) - 1);
    pusch->rb_count = between(1, number % 40 == 1 ? PHYD_MAX_PRBS - 9 : 20);
    pusch->carrier_prbs = pusch->rb_count + between(0, 9);
    pusch->rb_start = between(0, pusch->carrier_prbs - pusch->rb_count);
    pusch->hop_rb_start = between(0, pusch->carrier_prbs - pusch->rb_count);
    pusch->symbols = between(4, NR_SLOT_SYMBOLS);
    pusch->start_symbol = between(0, NR_SLOT_SYMBOLS - pusch->symbols);
    pusch->rnti = between(0, UINT16_MAX);
    pusch->dmrs_scrambling_id = between(0, UINT16_MAX);
    pusch->n_id = pusch->pusch_identity = between(0, 1007);
    pusch->n_scid = between(0, 1);
    draw_dmrs(pusch);
    if (number % 2)
        draw_uci(pusch);
    pusch->tbs = 8 * (1 + pusch->rb_count * pusch->symbols * pusch_element_bits(pusch) / 2);
    pusch->tbs_lbrm = between(0, 1) * 2 * pusch->tbs;
    pusch->base_graph = pusch->tbs > NR_MAX_SMALL_TBS ? 1 : 2;
    return job;
}

/* At a rate of at most 2/3, with all that HARQ-ACK overwrites. */
static struct phyd_job draw_valid_job(unsigned number, struct phyd_sizes *sizes)
{
    for (;;) {
        struct phyd_job job = draw_job(number);
        if (!phyd_job_sizes(&job, sizes) &&
            2 * sizes->coded_bits > 3 * (job.pusch.tbs + 24) + 8 * sizes->ack_llrs)
            return job;
    }
}

static void assert_uci_is_sent(const struct phyd_job *job, const struct phyd_sizes *sizes)
{
    const int16_t *llrs = (const int16_t *)(arena + job->pusch.uci.offset);
    const uint32_t counts[] = {sizes->ack_llrs, sizes->csi1_llrs, sizes->csi2_llrs};
    for (unsigned part = 0, at = 0; part < UCI_PARTS; part++) {
        unsigned erased = 0, wrong = 0;
        for (unsigned n = 0; n < counts[part]; n++, at++) {
            enum uci_bit bit = uci_bit_of(&job->pusch, part, n % job->pusch.qm);
            if (bit == UCI_FIXED)
                assert_int_equal(llrs[at], 0);
            else if (llrs[at])
                wrong += (llrs[at] < 0) != uci[at - (bit == UCI_REPEATS)];
            else
                erased++;
        }
        assert_int_equal(wrong, 0);
        assert_in_range(erased, 0, part == UCI_CSI2 ? sizes->ack_llrs : 0);
    }
}

static void every_grant_decodes_in_every_instruction_set(void **state)
{
    (void)state;
    for (enum isa isa = gpu.backend ? isa_choose(ISA_FASTEST) : ISA_PORTABLE;
         isa_choose(isa) < ISAS; isa++) {
        use_isa(isa);
        for (unsigned number = 0; number < 240; number++) {
            struct phyd_sizes sizes;
            struct phyd_job job = draw_valid_job(number, &sizes);
            for (unsigned n = 0; n < sizes.soft_bytes / sizeof(int16_t); n++)
                uci[n] = between(0, 1);
            struct fading air = air_for(&job, FADING_NONE);
            float delay_symbols = (float)between(0, 80) / 1000 - 0.02F;
            air.delay_us = delay_symbols * 1e6F / air.spacing_hz;
            send(&job, air, 42);
            struct phyd_completion done = receive(&job);
            if (done.status != PHYD_OK)
                fail_msg("%s: grant %u is %s", isa_name(isa), number,
                         phyd_status_name(done.status));
            assert_uci_is_sent(&job, &sizes);
            assert_float_equal(done.pusch.delay_us * air.spacing_hz / 1e6F, delay_symbols, 0.002);
            assert_float_equal(done.pusch.timing_advance, 31 + 128 * delay_symbols, 0.8);
        }
    }
    use_isa(ISA_FASTEST);
}

/* Few of these decode, but the GPU must make of each what the CPU does. */
static void any_grant_agrees_on_any_channel(void **state)
{
    (void)state;
    static const enum fading_profile profiles[] = {FADING_NONE, FADING_TDLA30, FADING_TDLB100,
                                                   FADING_TDLC300};
    unstable = 0;
    for (unsigned number = 0; number < 400; number++) {
        struct phyd_sizes sizes;
        struct phyd_job job = draw_valid_job(number, &sizes), other = job;
        job.pusch.max_iterations = 1;
        struct fading air = air_for(&job, profiles[between(0, 3)]);
        air.delay_us = ((float)between(0, 200) / 1000 - 0.1F) * 1e6F / air.spacing_hz;
        air.cfo_hz = (float)between(0, 1000) - 500;
        air.doppler_hz = (float)(between(0, 1) * between(0, 900));
        send(&job, air, (float)between(0, 60) - 15);
        other.pusch.n_id ^= 1, other.pusch.dmrs_scrambling_id ^= 1, other.pusch.pusch_identity ^= 1;
        air = air_for(&other, FADING_TDLA30);
        if (between(0, 2) == 0)
            add_ue(&other, &air, (float)between(0, 20));
        receive(&job);
    }
    assert_in_range(unstable, 0, 8);
}

static void time_samples_of_any_size_decode(void **state)
{
    (void)state;
    static const uint16_t sizes[] = {128, 384, 896, 1536, 4096, 7808, 8192};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        struct phyd_job job =
            i % 3 ? slot_of_data(min_unsigned(sizes[i] / 15, 273), 2) : slot_msg3(9, 3);
        job.pusch.flags = PHYD_PUSCH_TIME_SAMPLES | (i % 3 ? 0 : PHYD_PUSCH_FREQUENCY_HOPPING);
        job.pusch.hop_rb_start = 5;
        job.pusch.grid.format = i % 2 ? PHYD_CS16 : PHYD_CF32;
        job.pusch.grid.points = sizes[i];
        job.pusch.carrier_hz = 3619200000;
        job.pusch.window_advance = i % 2 * sizes[i] / 32;
        slot_lay_out(&job, 0);
        slot_receive(&job, air_for(&job, FADING_NONE), SLOT_CLEAN_DB, arena);
        assert_int_equal(run_anywhere(&job).status, PHYD_OK);
        assert_true(slot_has_payload(&job, arena));
    }
}

/* The values are r(4), as py5gphy makes it. A sequence of 10 PRBs is too short to hop. */
static void the_low_papr_dmrs_hops_as_another_transmitter_s(void **state)
{
    (void)state;
    static const struct {
        unsigned hopping, prbs, identity, slot, symbol;
        struct sample value;
    } cases[] = {
        {PHYD_PUSCH_GROUP_HOPPING, 5, 1007, 19, 11, {-0.0506F, 0.9987F}},
        {PHYD_PUSCH_GROUP_HOPPING, 16, 500, 7, 0, {-0.8631F, 0.5051F}},
        {PHYD_PUSCH_SEQUENCE_HOPPING, 10, 500, 19, 11, {0.1853F, 0.9827F}},
        {PHYD_PUSCH_SEQUENCE_HOPPING, 12, 41, 4, 2, {0.3258F, 0.9454F}},
        {PHYD_PUSCH_SEQUENCE_HOPPING, 12, 41, 5, 2, {0.9380F, 0.3466F}},
        {PHYD_PUSCH_SEQUENCE_HOPPING, 12, 500, 3, 2, {0.8142F, 0.5806F}},
        {PHYD_PUSCH_SEQUENCE_HOPPING, 16, 500, 19, 11, {0.6076F, 0.7942F}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct phyd_pusch pusch = {.flags = PHYD_PUSCH_TRANSFORM_PRECODING | cases[i].hopping,
                                   .rb_count = cases[i].prbs,
                                   .pusch_identity = cases[i].identity,
                                   .slot = cases[i].slot,
                                   .dmrs_type = 1};
        struct sample values[NR_PRB_SUBCARRIERS];
        dmrs_sequence(&pusch, &(struct pusch_hop){0}, cases[i].symbol, 0, 1, values);
        assert_float_equal(values[4].i, cases[i].value.i, 1e-4);
        assert_float_equal(values[4].q, cases[i].value.q, 1e-4);
    }
}

static void the_measurements_are_the_channel_s(void **state)
{
    (void)state;
    for (int snr_db = 0; snr_db <= 30; snr_db += 10) {
        struct phyd_job job = slot_of_data(52, 4);
        struct fading air = air_for(&job, FADING_NONE);
        air.cfo_hz = (float)(200 - 15 * snr_db);
        send(&job, air, (float)snr_db);
        struct phyd_pusch_result result = receive(&job).pusch;
        assert_int_equal(result.flags, PHYD_PUSCH_HAS_CFO);
        assert_float_equal(result.cfo_hz, air.cfo_hz, 30);
        assert_float_equal(10 * log10f(result.noise_power), 0, 0.6);
        assert_float_equal(10 * log10f(result.signal_power), snr_db, 0.4);
        /* Each of two layers has half of the power at four antennas. */
        assert_float_equal(result.sinr_db, snr_db + 3, 0.6);
    }
}

/* Input */

static void put_block(uint8_t *prb, const struct sample *samples, float scale)
{
    long values[2 * NR_PRB_SUBCARRIERS], largest = 0;
    for (unsigned n = 0; n < COUNT_OF(values); n++) {
        values[n] = lrintf((n % 2 ? samples[n / 2].q : samples[n / 2].i) * scale);
        largest |= labs(values[n]);
    }
    memset(prb, 0, BFP9_PRB_BYTES);
    while (largest >> prb[0] > 255)
        prb[0]++;
    for (unsigned bit = 0; bit < 9 * COUNT_OF(values); bit++)
        prb[1 + bit / 8] |= (values[bit / 9] >> prb[0] >> (8 - bit % 9) & 1) << (7 - bit % 8);
}

static void put_symbol(const struct phyd_pusch *pusch, uint8_t *to, const struct sample *from,
                       float scale)
{
    unsigned count = pusch->carrier_prbs * NR_PRB_SUBCARRIERS, points = pusch->grid.points,
             clipped = 0;
    for (unsigned k = 0; k < count; k++) {
        struct sample sample = sample_scaled(from[k], scale);
        unsigned bin = points ? (k + points - count / 2) % points : k;
        uint16_t halves[4];
        memcpy(halves, &sample, sizeof halves);
        if (pusch->grid.format == PHYD_CBF16)
            memcpy(to + 4 * bin, (uint16_t[]){halves[1], halves[3]}, 4);
        else if (pusch->grid.format != PHYD_BFP9)
            sample_store(to, pusch->grid.format, bin, sample, &clipped);
        else if (k % NR_PRB_SUBCARRIERS == 0)
            put_block(to + k / NR_PRB_SUBCARRIERS * BFP9_PRB_BYTES, from + k, scale);
    }
}

static void every_layout_and_scale_gives_the_same(void **state)
{
    (void)state;
    static const struct {
        struct phyd_grid grid;
        float scale;
    } inputs[] = {
        {{.format = PHYD_CS16}, 10},
        {{.format = PHYD_CS16, .points = 384}, 1000},
        {{.format = PHYD_CS16, .antenna_stride = 1200, .symbol_stride = 4804}, 100},
        {{.format = PHYD_CF32, .antenna_stride = 60000, .points = 512}, 1e-15F},
        {{.format = PHYD_CF32, .symbol_stride = 2408}, 1e15F},
        {{.format = PHYD_CBF16}, 1e-3F},
        {{.format = PHYD_BFP9}, 10},
        {{.format = PHYD_BFP9, .symbol_stride = 701}, 3000},
    };
    struct phyd_job job = slot_of_data(21, 4);
    job.pusch.carrier_prbs = 25;
    job.pusch.rb_start = 3;
    send(&job, air_for(&job, FADING_NONE), 12);
    struct phyd_pusch_result plain = receive(&job).pusch;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        job.pusch.grid = inputs[i].grid;
        job.pusch.grid.antennas = 4;
        struct pusch_layout layout;
        assert_int_equal(pusch_layout_of(&job, &layout), 0);
        memset(arena, 0x7f, slot_lay_out(&job, 0));
        for (unsigned row = 0; row < 4 * NR_SLOT_SYMBOLS; row++)
            put_symbol(&job.pusch,
                       arena + row / NR_SLOT_SYMBOLS * layout.input.antenna_stride +
                           row % NR_SLOT_SYMBOLS * layout.input.symbol_stride,
                       grid + row * 25 * NR_PRB_SUBCARRIERS, inputs[i].scale);
        struct phyd_completion done = run(&job);
        assert_int_equal(done.status, PHYD_OK);
        assert_float_equal(done.pusch.sinr_db, plain.sinr_db, 0.1);
        assert_float_equal(sqrtf(done.pusch.signal_power / plain.signal_power) / inputs[i].scale, 1,
                           0.01);
    }
}

static void zeros_and_non_numbers_are_no_signal(void **state)
{
    (void)state;
    const float values[] = {0, NAN, INFINITY, -3e38F};
    for (unsigned i = 0; i < 3 * COUNT_OF(values); i++) {
        struct phyd_job job = i % 3 ? slot_msg3(6, 2) : slot_of_data(30, 2);
        job.pusch.flags = i % 3 == 2 ? PHYD_PUSCH_TRANSFORM_PRECODING : 0;
        for (size_t n = 0; n < grid_samples(&job); n++)
            grid[n] = sample_of(values[i / 3], values[i / 3]);
        struct phyd_completion done = receive(&job);
        const struct phyd_pusch_result *result = &done.pusch;
        assert_int_equal(done.status, PHYD_NO_SIGNAL);
        assert_int_equal(result->flags, PHYD_PUSCH_DTX);
        assert_int_equal(result->timing_advance, 31);
        assert_true(isfinite(result->delay_us + result->cfo_hz + result->sinr_db +
                             result->signal_power + result->noise_power));
    }
}

static void a_dead_antenna_and_a_few_non_numbers_do_no_harm(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_data(30, 4);
    send(&job, air_for(&job, FADING_NONE), 16);
    memset(grid, 0, pusch_grid_samples(&job.pusch) * sizeof *grid);
    for (unsigned n = 0; n < 20; n++)
        grid[between(0, grid_samples(&job) - 1)].i = NAN;
    assert_int_equal(receive(&job).status, PHYD_OK);
}

/* Hard channels */

/* It is of another cell, or has another port: the pair of ours, or one of the other CDM group. */
static void antennas_reject_a_stronger_ue(void **state)
{
    (void)state;
    unsigned passed = 0;
    for (unsigned n = 0; n < 30; n++) {
        struct phyd_job job = slot_of_data(24, 4), other = slot_msg3(24, 4);
        job.pusch.dmrs_ports = n % 3 == 1 ? 5 : 3;
        send(&job, air_for(&job, FADING_TDLA30), 22);
        other.pusch.dmrs_symbol_mask = job.pusch.dmrs_symbol_mask;
        other.pusch.dmrs_scrambling_id = n % 3 ? 0 : 99;
        other.pusch.dmrs_ports = 1 << n % 3;
        other.pusch.rb_start = n % 2 * 8;
        other.pusch.rb_count = 24 - other.pusch.rb_start;
        struct fading air = air_for(&other, FADING_TDLA30);
        add_ue(&other, &air, 25);
        passed += receive(&job).status == PHYD_OK;
    }
    assert_in_range(passed, 28, 30);
}

static void the_power_leaves_out_a_ue_on_the_pair_s_other_port(void **state)
{
    (void)state;
    for (int other_db = 14; other_db <= 26; other_db += 6) {
        struct phyd_job job = slot_msg3(24, 4);
        job.pusch.rb_count = 24;
        struct phyd_job other = job;
        other.pusch.dmrs_ports = 2;
        other.pusch.rnti++;
        send(&job, air_for(&job, FADING_NONE), 20);
        struct fading air = air_for(&other, FADING_NONE);
        add_ue(&other, &air, (float)other_db);
        assert_float_equal(10 * log10f(receive(&job).pusch.signal_power), 20, 0.6);
    }
}

/* Only the second hop has the two DM-RS that measure an offset. */
static void a_faded_hop_does_not_turn_the_other(void **state)
{
    (void)state;
    struct phyd_job job = slot_msg3(8, 2);
    job.pusch.flags = PHYD_PUSCH_FREQUENCY_HOPPING;
    job.pusch.hop_rb_start = 5;
    job.pusch.dmrs_symbol_mask = 1 << 3 | 1 << 7 | 1 << 11;
    job.pusch.effort = PHYD_EFFORT_FAST;
    const size_t each = pusch_grid_samples(&job.pusch);
    unsigned failed = 0;
    for (unsigned n = 0; n < 300; n++) {
        struct fading air = air_for(&job, FADING_NONE);
        memset(grid, 0, 2 * each * sizeof *grid);
        add_ue(&job, &air, 10);
        for (unsigned antenna = 0; antenna < 2; antenna++)
            memset(grid + antenna * each + each / 2, 0, each / 2 * sizeof *grid);
        fading_add_noise(&air, 1, grid, 2 * each);
        failed += receive(&job).status != PHYD_OK;
    }
    assert_in_range(failed, 0, 2);
}

static unsigned passes_of(struct phyd_job job, struct fading air, float snr_db, unsigned blocks)
{
    unsigned passed = 0;
    for (unsigned n = 0; n < blocks; n++) {
        air.random = awgn_random(&random_state);
        send(&job, air, snr_db);
        passed += receive(&job).status == PHYD_OK;
    }
    return passed;
}

static void the_estimate_follows_a_long_and_a_fast_channel(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_data(24, 4);
    job.pusch.qm = 8;
    job.pusch.tbs = 33816;
    assert_in_range(passes_of(job, air_for(&job, FADING_TDLC300), 27, 20), 18, 20);
    job.pusch.dmrs_symbol_mask = 1 << 2 | 1 << 7 | 1 << 11;
    struct fading air = air_for(&job, FADING_TDLB100);
    air.doppler_hz = 400;
    assert_in_range(passes_of(job, air, 31, 20), 18, 20);
}

static void an_urgent_job_finds_a_far_delay_and_frequency(void **state)
{
    (void)state;
    static const float faults[][2] = {{7.5F, 0}, {-6, 0}, {0, 5500}, {0, -10000}, {-6, 6000}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct phyd_job job = slot_msg3(6, 2);
        struct fading air = air_for(&job, FADING_NONE);
        air.delay_us = faults[i][0];
        air.cfo_hz = faults[i][1];
        send(&job, air, 0);
        struct phyd_completion done = receive(&job);
        assert_int_equal(done.status, PHYD_OK);
        assert_int_equal(done.pusch.flags, PHYD_PUSCH_HAS_CFO | PHYD_PUSCH_RETRIED);
        assert_float_equal(done.pusch.delay_us, air.delay_us, 0.3);
        assert_float_equal(done.pusch.cfo_hz, air.cfo_hz, 300);
    }
}

static void soft_symbols_save_weak_msg3s(void **state)
{
    (void)state;
    for (unsigned precodes = 0; precodes < 2; precodes++) {
        struct phyd_job job = slot_msg3(3, 2);
        job.pusch.flags = precodes * PHYD_PUSCH_TRANSFORM_PRECODING;
        unsigned failed = 0, saved = 0;
        for (unsigned n = 0; n < 600; n++) {
            send(&job, air_for(&job, FADING_NONE), -8.9F);
            struct phyd_completion done = receive(&job);
            failed += done.status != PHYD_OK;
            saved += done.status == PHYD_OK && done.pusch.flags & PHYD_PUSCH_RETRIED;
        }
        assert_in_range(failed, 0, 30);
        assert_true(saved > failed);
    }
}

static void failed_retries_leave_the_first_measurements(void **state)
{
    (void)state;
    struct phyd_job job = slot_msg3(3, 1);
    send(&job, air_for(&job, FADING_NONE), 12);
    job.pusch.rv = 2;
    struct phyd_completion deep = receive(&job);
    job.pusch.effort = PHYD_EFFORT_FAST;
    struct phyd_completion fast = receive(&job);
    assert_int_equal(deep.status, PHYD_CRC_FAILED);
    assert_true(deep.flags & PHYD_DONE_DEEP);
    fast.pusch.iterations = deep.pusch.iterations;
    assert_memory_equal(&deep.pusch, &fast.pusch, sizeof deep.pusch);
}

/* The first round's retries fail, and must leave it counted once. */
static void rounds_too_weak_alone_decode_together(void **state)
{
    (void)state;
    unsigned rounds[5] = {0};
    for (unsigned n = 0; n < 100; n++) {
        awgn_random_bytes(&random_state, payload, sizeof(uint64_t));
        unsigned round = 0;
        for (; round < 4; round++) {
            struct phyd_job job = slot_in_round(slot_msg3(3, 1), 7, round);
            send_again(&job, air_for(&job, FADING_NONE), -8);
            struct phyd_completion done = receive(&job);
            assert_false(done.flags & PHYD_DONE_HARQ_LOST);
            if (done.status == PHYD_OK)
                break;
        }
        rounds[round]++;
    }
    assert_in_range(rounds[0], 0, 55);
    assert_in_range(rounds[0] + rounds[1], 80, 100);
    assert_int_equal(rounds[4], 0);
}

/* As behind beams that overlap, or beside an interferer. */
static void noise_that_the_antennas_share_is_dtx_too(void **state)
{
    (void)state;
    unsigned alarms = 0;
    for (unsigned n = 0; n < 1000; n++) {
        struct phyd_job job = n % 2 ? slot_msg3(3, 4) : slot_of_data(10, 8);
        job.pusch.effort = PHYD_EFFORT_FAST;
        job.pusch.max_iterations = 1;
        send(&job, air_for(&job, FADING_NONE), SLOT_SILENT_DB);
        const size_t each = pusch_grid_samples(&job.pusch);
        for (size_t k = each; k < grid_samples(&job); k++)
            grid[k] = sample_sum(grid[k % each], sample_scaled(grid[k], n % 4 < 2 ? 0.3F : 1));
        alarms += !(receive(&job).pusch.flags & PHYD_PUSCH_DTX);
    }
    assert_in_range(alarms, 0, 4);
}

static void noise_is_dtx_and_a_failed_signal_is_not(void **state)
{
    (void)state;
    unsigned alarms = 0;
    for (unsigned n = 0; n < 2000; n++) {
        struct phyd_job job = n % 2 ? slot_msg3(3, 1 + n / 2 % 4) : slot_of_data(1 + n / 2 % 12, 2);
        job.pusch.effort = PHYD_EFFORT_FAST;
        job.pusch.max_iterations = 1;
        send(&job, air_for(&job, FADING_NONE), SLOT_SILENT_DB);
        struct phyd_completion done = receive(&job);
        assert_int_not_equal(done.status, PHYD_OK);
        alarms += !(done.pusch.flags & PHYD_PUSCH_DTX);
    }
    assert_in_range(alarms, 0, 6);

    struct phyd_job job = slot_of_data(8, 2);
    send(&job, air_for(&job, FADING_NONE), -8);
    struct phyd_completion done = receive(&job);
    assert_int_equal(done.status, PHYD_CRC_FAILED);
    assert_false(done.pusch.flags & PHYD_PUSCH_DTX);
}

static int set_up(void **state)
{
    (void)state;
    random_state = test_seed();
    return !job_runner_open(&runner, NR_MAX_BLOCKS, 0);
}

static int tear_down(void **state)
{
    (void)state;
    job_runner_close(&runner);
    return 0;
}

int main(void)
{
    const struct CMUnitTest on_either[] = {
        cmocka_unit_test(every_grant_decodes_in_every_instruction_set),
        cmocka_unit_test(time_samples_of_any_size_decode),
        cmocka_unit_test(the_measurements_are_the_channel_s),
        cmocka_unit_test(every_layout_and_scale_gives_the_same),
        cmocka_unit_test(zeros_and_non_numbers_are_no_signal),
        cmocka_unit_test(a_dead_antenna_and_a_few_non_numbers_do_no_harm),
        cmocka_unit_test(antennas_reject_a_stronger_ue),
        cmocka_unit_test(the_estimate_follows_a_long_and_a_fast_channel),
        cmocka_unit_test(the_power_leaves_out_a_ue_on_the_pair_s_other_port),
        cmocka_unit_test(a_faded_hop_does_not_turn_the_other),
        cmocka_unit_test(noise_that_the_antennas_share_is_dtx_too),
        cmocka_unit_test(noise_is_dtx_and_a_failed_signal_is_not),
    };
    const struct CMUnitTest on_gpu[] = {cmocka_unit_test(any_grant_agrees_on_any_channel)};
    const struct CMUnitTest on_cpu[] = {
        cmocka_unit_test(the_low_papr_dmrs_hops_as_another_transmitter_s),
        cmocka_unit_test(an_urgent_job_finds_a_far_delay_and_frequency),
        cmocka_unit_test(soft_symbols_save_weak_msg3s),
        cmocka_unit_test(failed_retries_leave_the_first_measurements),
        cmocka_unit_test(rounds_too_weak_alone_decode_together),
    };
    gpu_open(arena, sizeof arena);
    return cmocka_run_group_tests(on_either, set_up, tear_down) +
           (gpu.backend ? cmocka_run_group_tests(on_gpu, set_up, tear_down)
                        : cmocka_run_group_tests(on_cpu, set_up, tear_down));
}
