/* FFT, beamforming and OFDM through a daemon, against FFTW and the formulas of TS 38.211. */
#include <math.h>

#include "kernels/cpu/isa.h"
#include "test/support/rig.h"
#include "test/support/signal_model.h"

enum {
    LARGE_PRIME = 98299,
    MAX_JOBS = 200,
};

/* Planning takes a GPU long, so unless PHYD_TEST_ALL_SIZES is 1 only these have plans. */
#define PLANNED 128, 384, 1536, 4096, 8192, 139, 839, 12, 3240, 98304, 98299, 2, 1
#define TEXT_OF(...) #__VA_ARGS__
#define SIZES_LINE(...) "[fft]\nsizes = " TEXT_OF(__VA_ARGS__)
static const unsigned planned[] = {PLANNED};
/* No configuration here names these. */
static const unsigned never_planned[] = {7, 640, 1001};

static bool plans_all;
static bool was_unplanned[PHYD_MAX_FFT_POINTS + 1];

static bool is_among(unsigned value, const unsigned *values, size_t count)
{
    while (count && values[count - 1] != value)
        count--;
    return count > 0;
}

static void check_backend(const struct phyd_job *job, const struct phyd_completion *done)
{
    bool is_ofdm = job->kind == PHYD_OFDM_MODULATE || job->kind == PHYD_OFDM_DEMODULATE;
    unsigned points = is_ofdm ? job->ofdm.points : job->kind == PHYD_FFT ? job->fft.points : 0;
    bool has_plan = plans_all ? !is_among(points, never_planned, COUNT_OF(never_planned))
                              : is_among(points, planned, COUNT_OF(planned));
    bool falls_back = test_backend() == PHYD_BACKEND_CUDA && points && !has_plan;
    if (done->backend != (falls_back ? PHYD_BACKEND_CPU : test_backend()) ||
        done->flags != (falls_back ? PHYD_DONE_UNPLANNED : 0))
        fail_msg("kind %u with %u points ran on %s, with flags %#x", job->kind, points,
                 phyd_backend_name(done->backend), done->flags);
    was_unplanned[points] |= falls_back;
}

/* Returns the last completion, and takes back the spans. */
static struct phyd_completion run(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                                  bool by_formula)
{
    struct phyd_completion completions[MAX_JOBS];
    rig_run_signals(rig, jobs, count, by_formula, completions);
    for (unsigned i = 0; i < count; i++)
        check_backend(&jobs[i], &completions[i]);
    rig_reset(rig);
    return completions[count - 1];
}

static uint8_t coin(struct rig *rig)
{
    return (uint8_t)rig_between(rig, 0, 1);
}

#define ONE_OF(rig, array) (array)[rig_between(rig, 0, COUNT_OF(array) - 1)]

static float any_gain(struct rig *rig)
{
    static const float gains[] = {0, 0, 1, 0.37F, -1.5F};
    return ONE_OF(rig, gains);
}

/* In any formats. An int16 output gets the gain that keeps it at the input's level. */
static struct phyd_job fft_job(struct rig *rig, unsigned points, unsigned transforms, bool inverse,
                               unsigned scaling)
{
    struct phyd_fft fft = {.flags = inverse ? PHYD_FFT_INVERSE : 0,
                           .scaling = (uint8_t)scaling,
                           .points = points,
                           .transforms = transforms};
    fft.gain = any_gain(rig);
    fft.input_format = coin(rig);
    fft.output_format = coin(rig);
    if (fft.output_format == PHYD_CS16 && scaling != PHYD_SCALE_UNITARY)
        fft.gain = powf((float)points, scaling == PHYD_SCALE_INVERSE && inverse ? 0.5F : -0.5F);
    return (struct phyd_job){.kind = PHYD_FFT, .fft = fft};
}

/* Both ways, with each scaling. */
static void run_size(struct rig *rig, unsigned points)
{
    struct phyd_job jobs[6];
    for (unsigned i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = rig_signal(rig, fft_job(rig, points, points > 8192 ? 1 : 1 + i, i % 2, i / 2));
    run(rig, jobs, COUNT_OF(jobs), false);
}

static void every_nr_size_transforms(void **state)
{
    static const unsigned sizes[] = {128,  256,         512,   1024, 1536, 2048, 3072,
                                     4096, 8192,        139,   571,  839,  1151, 1,
                                     2,    LARGE_PRIME, 98304, 7,    1001};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        run_size(*state, sizes[i]);
    for (unsigned twos = 1; twos <= 275; twos *= 2)
        for (unsigned threes = twos; threes <= 275; threes *= 3)
            for (unsigned prbs = threes; prbs <= 275; prbs *= 5)
                run_size(*state, 12 * prbs);
}

/* Among them, each way to fill a vector's lanes and a square of vectors in part. */
static void every_small_size_and_each_odd_power_transforms(void **state)
{
    static const unsigned powers[] = {625, 729, 59049, 78125, 84375, 93750};
    if (test_backend() != PHYD_BACKEND_CPU)
        skip();
    for (unsigned points = 1; points <= 300; points++)
        run_size(*state, points);
    for (size_t i = 0; i < COUNT_OF(powers); i++)
        run_size(*state, powers[i]);
}

/* A GPU's scratch buffer holds 524,288 samples. */
static void batches_of_any_length_transform(void **state)
{
    static const struct {
        unsigned points, transforms;
    } batches[] = {{4096, 128}, {4096, 385}, {839, 625}, {98304, 11}, {2, 262145}, {1, 70001}};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        struct phyd_job job =
            rig_signal(*state, fft_job(*state, batches[i].points, batches[i].transforms, i % 2,
                                       PHYD_SCALE_UNITARY));
        run(*state, &job, 1, false);
    }
}

/* Wideband for groups of 0 subcarriers. */
static struct phyd_job upload_job(struct rig *rig, unsigned ports, unsigned antennas,
                                  unsigned subcarriers, unsigned group)
{
    unsigned skipped = group ? rig_between(rig, 0, group - 1) : 0;
    struct phyd_weights weights = {
        .id = 7,
        .format = coin(rig),
        .ports = (uint8_t)ports,
        .antennas = (uint8_t)antennas,
        .groups = (uint16_t)(group ? (skipped + subcarriers + group - 1) / group : 1),
        .group_subcarriers = (uint16_t)group,
        .skipped_subcarriers = (uint16_t)skipped};
    return rig_upload(rig, weights);
}

static struct phyd_job beamform_job(struct rig *rig, const struct phyd_weights *weights,
                                    unsigned flags, unsigned symbols, unsigned subcarriers)
{
    struct phyd_beamform beamform = {.flags = flags,
                                     .ports = weights->ports,
                                     .antennas = weights->antennas,
                                     .subcarriers = (uint16_t)subcarriers,
                                     .symbols = (uint16_t)symbols,
                                     .weights_id = weights->id};
    beamform.gain = any_gain(rig);
    beamform.input_format = coin(rig);
    beamform.output_format = coin(rig);
    return (struct phyd_job){.kind = PHYD_BEAMFORM, .beamform = beamform};
}

static void every_form_of_weights_precodes_and_combines(void **state)
{
    static const struct {
        unsigned ports, antennas, symbols, subcarriers;
    } shapes[] = {{1, 1, 1, 1},   {2, 4, 14, 612}, {16, 64, 2, 300},
                  {16, 3, 3, 33}, {1, 2, 1, 4096}, {1, 9, 1120, 12}};
    static const unsigned groups[] = {0, 48, 1};
    static const unsigned flags[] = {0, PHYD_BEAMFORM_COMBINE, PHYD_WEIGHTS_CONJUGATE,
                                     PHYD_BEAMFORM_COMBINE | PHYD_WEIGHTS_CONJUGATE};
    struct rig *rig = *state;
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(groups); i++) {
        size_t s = i / COUNT_OF(groups);
        struct phyd_job jobs[1 + COUNT_OF(flags)] = {
            upload_job(rig, shapes[s].ports, shapes[s].antennas, shapes[s].subcarriers,
                       groups[i % COUNT_OF(groups)])};
        for (size_t f = 0; f < COUNT_OF(flags); f++)
            jobs[1 + f] = rig_signal(rig, beamform_job(rig, &jobs[0].weights, flags[f],
                                                       shapes[s].symbols, shapes[s].subcarriers));
        run(rig, jobs, COUNT_OF(jobs), false);
    }
}

static void run_both_ways(struct rig *rig, struct phyd_ofdm ofdm, bool by_formula)
{
    for (unsigned kind = PHYD_OFDM_DEMODULATE; kind >= PHYD_OFDM_MODULATE; kind--) {
        struct phyd_job jobs[2];
        unsigned count = 0;
        if (ofdm.ports) {
            jobs[count++] = upload_job(rig, ofdm.ports, ofdm.antennas, ofdm.subcarriers, 24);
            ofdm.weights_id = jobs[0].weights.id;
        }
        jobs[count++] = rig_signal(rig, (struct phyd_job){.kind = (uint16_t)kind, .ofdm = ofdm});
        run(rig, jobs, count, by_formula);
        ofdm.window_advance = 0;
    }
}

static void every_slot_follows_the_standards_formula(void **state)
{
    struct phyd_ofdm ofdm = {.output_format = PHYD_CF32,
                             .antennas = 1,
                             .subcarriers = 24,
                             .carrier_hz = 3619215001,
                             .points = 128,
                             .subcarrier_offset = -6,
                             .window_advance = 5};
    for (ofdm.numerology = 0; ofdm.numerology <= 3; ofdm.numerology++) {
        for (ofdm.slot = 0; ofdm.slot < 10 << ofdm.numerology; ofdm.slot++) {
            for (int extended = 0; extended <= (ofdm.numerology == 2); extended++) {
                ofdm.flags = extended ? PHYD_OFDM_EXTENDED_PREFIX : 0;
                ofdm.symbols = extended ? 12 : 14;
                run_both_ways(*state, ofdm, true);
            }
        }
    }
}

static void every_bandwidth_follows_the_standards_formula(void **state)
{
    static const uint16_t sizes[] = {256, 384, 512, 640, 1024, 1536, 2048, 3072, 4096, 8192};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        run_both_ways(*state,
                      (struct phyd_ofdm){.output_format = i % 2,
                                         .antennas = 1,
                                         .subcarriers = sizes[i] > 4096 ? 240 : sizes[i] / 15 * 12,
                                         .symbols = 1,
                                         .carrier_hz = 28000080000,
                                         .points = sizes[i],
                                         .numerology = i % 4,
                                         .first_symbol = 7,
                                         .window_advance = sizes[i] / 32},
                      true);
}

static void a_prefix_is_an_exact_copy_of_its_symbols_tail(void **state)
{
    enum {
        POINTS = 256,
        PREFIX = 20,
        ANTENNAS = 64
    };
    if (test_backend() != PHYD_BACKEND_CPU)
        skip();
    struct phyd_job job = rig_signal(*state, (struct phyd_job){.kind = PHYD_OFDM_MODULATE,
                                                               .ofdm = {.output_format = PHYD_CF32,
                                                                        .antennas = ANTENNAS,
                                                                        .subcarriers = 180,
                                                                        .symbols = 1,
                                                                        .carrier_hz = 3619201000,
                                                                        .points = POINTS}});
    rig_expect_ok(*state, &job);
    const uint8_t *symbol = rig_at(*state, job.output);
    for (unsigned antenna = 0; antenna < ANTENNAS; antenna++) {
        assert_memory_equal(symbol, symbol + sizeof(float[POINTS][2]), sizeof(float[PREFIX][2]));
        symbol += sizeof(float[PREFIX + POINTS][2]);
    }
}

static void whole_slots_of_273_prbs_are_right(void **state)
{
    struct phyd_ofdm ofdm = {.ports = 8,
                             .antennas = 64,
                             .subcarriers = 3276,
                             .symbols = 14,
                             .carrier_hz = 3619200000,
                             .points = 4096,
                             .numerology = 1,
                             .slot = 3,
                             .window_advance = 144};
    run_both_ways(*state, ofdm, false);
    ofdm.ports = ofdm.antennas = 4;
    run_both_ways(*state, ofdm, false);
}

/* One symbol fills a GPU's scratch buffer. */
static void the_largest_symbols_are_right(void **state)
{
    run_both_ways(*state,
                  (struct phyd_ofdm){.antennas = PHYD_MAX_ANTENNAS,
                                     .subcarriers = PHYD_MAX_SUBCARRIERS,
                                     .symbols = 2,
                                     .points = PHYD_MAX_OFDM_POINTS},
                  false);
}

static void choose_timing(struct rig *rig, struct phyd_job *job)
{
    struct phyd_ofdm *ofdm = &job->ofdm;
    ofdm->numerology = (uint8_t)rig_between(rig, 0, 3);
    ofdm->slot = (uint8_t)rig_between(rig, 0, (10U << ofdm->numerology) - 1);
    bool extended = ofdm->numerology == 2 && coin(rig);
    ofdm->flags |= extended ? PHYD_OFDM_EXTENDED_PREFIX : 0;
    unsigned slot_symbols = extended ? 12 : 14;
    ofdm->first_symbol = coin(rig) ? (uint8_t)rig_between(rig, 0, slot_symbols - 1) : 0;
    ofdm->symbols = (uint16_t)rig_between(rig, 1, slot_symbols - ofdm->first_symbol);
    unsigned prefix = ofdm->points * (extended ? 512 : 144) / 2048;
    if (job->kind == PHYD_OFDM_DEMODULATE)
        ofdm->window_advance = (uint16_t)(coin(rig) ? rig_between(rig, 0, prefix) : prefix);
    if (coin(rig))
        ofdm->carrier_hz = 1000000000000 / rig_between(rig, 1, 2000);
}

static struct phyd_job random_ofdm(struct rig *rig, const struct phyd_weights *weights,
                                   unsigned most_subcarriers, uint16_t points)
{
    struct phyd_job job = {.kind = PHYD_OFDM_MODULATE + coin(rig),
                           .ofdm.antennas = weights->antennas};
    struct phyd_ofdm *ofdm = &job.ofdm;
    ofdm->gain = any_gain(rig);
    ofdm->input_format = coin(rig);
    ofdm->output_format = coin(rig);
    ofdm->points = points;
    unsigned most = ofdm->points < most_subcarriers ? ofdm->points : most_subcarriers;
    ofdm->subcarriers = (uint16_t)(coin(rig) ? 2 * rig_between(rig, 1, most / 2) : most);
    int room = (ofdm->points - ofdm->subcarriers) / 2;
    const int offsets[] = {0, -room, room, (int)rig_between(rig, 0, 2 * (unsigned)room) - room};
    ofdm->subcarrier_offset = (int16_t)ONE_OF(rig, offsets);
    if (rig_between(rig, 0, 2)) {
        ofdm->ports = weights->ports;
        ofdm->weights_id = weights->id;
        ofdm->flags = coin(rig) ? PHYD_WEIGHTS_CONJUGATE : 0;
    }
    choose_timing(rig, &job);
    return job;
}

static struct phyd_job random_job(struct rig *rig, const struct phyd_weights *weights,
                                  unsigned most_subcarriers)
{
    static const unsigned sizes[] = {1, 2, 7, 12, 128, 139, 571, 839, 3240};
    static const uint16_t ofdm_sizes[] = {128, 128, 384, 384, 640, 1536};
    unsigned choice = rig_between(rig, 0, 3);
    unsigned rows = rig_between(rig, 1, 9);
    unsigned variant = rig_between(rig, 0, 5);
    if (choice == 0)
        return fft_job(rig, ONE_OF(rig, sizes), rows, variant % 2, variant / 2);
    if (choice == 1)
        return beamform_job(rig, weights, variant % 4 * PHYD_BEAMFORM_COMBINE, rows,
                            rig_between(rig, 1, most_subcarriers));
    return random_ofdm(rig, weights, most_subcarriers, ONE_OF(rig, ofdm_sizes));
}

/* The weights are replaced as they go, by others of any shape. */
static void random_jobs_of_every_class_run_at_once(void **state)
{
    enum {
        SUBCARRIERS = 400,
        JOBS_PER_UPLOAD = 8
    };
    static const unsigned groups[] = {0, 1, 5, 12, 192};
    struct rig *rig = *state;
    for (unsigned round = 0; round < 6; round++) {
        struct phyd_job jobs[64];
        for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
            const struct phyd_weights *weights = &jobs[i - i % JOBS_PER_UPLOAD].weights;
            unsigned ports = rig_between(rig, 1, PHYD_MAX_PORTS);
            unsigned antennas = rig_between(rig, 1, i ? 10 : 33);
            jobs[i] = i % JOBS_PER_UPLOAD
                          ? rig_signal(rig, random_job(rig, weights, SUBCARRIERS))
                          : upload_job(rig, ports, antennas, SUBCARRIERS, ONE_OF(rig, groups));
            jobs[i].job_class = (uint8_t)rig_between(rig, 0, PHYD_CLASS_BACKGROUND);
        }
        run(rig, jobs, COUNT_OF(jobs), false);
    }
}

/* A GPU has a kernel of its own for these. With many ports, its input takes several slices. */
static void precoded_symbols_of_4096_points_are_right_in_every_form(void **state)
{
    static const unsigned groups[] = {0, 1, 48};
    struct rig *rig = *state;
    for (unsigned round = 0; round < 12; round++) {
        unsigned ports = round % 2 ? PHYD_MAX_PORTS : rig_between(rig, 1, 4);
        struct phyd_job jobs[4] = {upload_job(rig, ports, rig_between(rig, 1, 5),
                                              PHYD_MAX_SUBCARRIERS,
                                              groups[round % COUNT_OF(groups)])};
        for (unsigned i = 1; i < COUNT_OF(jobs); i++) {
            do
                jobs[i] = random_ofdm(rig, &jobs[0].weights, PHYD_MAX_SUBCARRIERS, 4096);
            while (jobs[i].kind != PHYD_OFDM_MODULATE || !jobs[i].ofdm.ports);
            jobs[i].job_class = (uint8_t)(i - 1);
            jobs[i] = rig_signal(rig, jobs[i]);
        }
        run(rig, jobs, COUNT_OF(jobs), false);
    }
}

/* Each part at one end of its range. */
static struct phyd_job place_at_full_scale(struct rig *rig, struct phyd_job job)
{
    job = rig_signal(rig, job);
    int16_t *parts = rig_at(rig, job.input);
    for (size_t i = 0; i < job.input.bytes / sizeof *parts; i++)
        parts[i] = parts[i] < 0 ? INT16_MIN : INT16_MAX;
    return job;
}

static void full_scale_input_saturates(void **state)
{
    const struct phyd_weights weights = {.id = 1, .ports = 4, .antennas = 8, .groups = 1};
    const struct phyd_ofdm ofdm = {.ports = 4,
                                   .antennas = 8,
                                   .subcarriers = 1272,
                                   .symbols = 14,
                                   .weights_id = 1,
                                   .points = 1536};
    const struct phyd_job loud[] = {
        {.kind = PHYD_FFT,
         .fft = {.scaling = PHYD_SCALE_UNITARY, .points = 839, .transforms = 300}},
        {.kind = PHYD_BEAMFORM,
         .beamform = {.ports = 4, .antennas = 8, .subcarriers = 99, .symbols = 3, .weights_id = 1}},
        {.kind = PHYD_OFDM_MODULATE, .ofdm = ofdm},
        {.kind = PHYD_OFDM_DEMODULATE, .ofdm = ofdm},
    };
    for (size_t i = 0; i < COUNT_OF(loud); i++) {
        struct phyd_job jobs[2] = {place_at_full_scale(
            *state, (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD, .weights = weights})};
        jobs[1] = place_at_full_scale(*state, loud[i]);
        assert_true(run(*state, jobs, 2, false).signal.clipped_samples >
                    model_output(&loud[i]).samples / 4);
    }
}

static struct phyd_job floats_to_shorts(struct rig *rig, unsigned points, unsigned transforms)
{
    return rig_signal(
        rig, (struct phyd_job){
                 .kind = PHYD_FFT,
                 .fft = {.input_format = PHYD_CF32, .points = points, .transforms = transforms}});
}

static const float edge_floats[] = {0.5F,  1.5F,     -0.5F,      -2.5F, 32767.49F, -32768.5F,
                                    0.51F, 32767.5F, -32768.51F, 0,     1e30F,     -1e30F,
                                    65536, -65536,   NAN,        NAN};
static const int16_t edge_shorts[] = {0,      2, 0,     -2,     32767, -32768, 1, 32767,
                                      -32768, 0, 32767, -32768, 32767, -32768, 0, 0};
enum {
    EDGE_SAMPLES = COUNT_OF(edge_floats) / 2,
    UNCLIPPED_EDGE_SAMPLES = 3, /* the first */
};

/* A transform of one point only converts. */
static void conversion_rounds_to_even_and_counts_each_clipped_sample_once(void **state)
{
    struct phyd_job job = floats_to_shorts(*state, 1, EDGE_SAMPLES);
    memcpy(rig_at(*state, job.input), edge_floats, sizeof edge_floats);
    assert_int_equal(rig_expect(*state, &job, PHYD_OK).signal.clipped_samples, 5);
    assert_memory_equal(rig_at(*state, job.output), edge_shorts, sizeof edge_shorts);
}

/* So does a weight of one. Each value has a symbol to itself, long enough for whole vectors. */
static void conversion_is_the_same_amid_other_samples(void **state)
{
    enum {
        SUBCARRIERS = 50,
        PLACE = 21
    };
    struct rig *rig = *state;
    struct phyd_job upload = rig_upload(
        rig, (struct phyd_weights){.format = PHYD_CF32, .ports = 1, .antennas = 1, .groups = 1});
    memcpy(rig_at(rig, upload.input), (float[]){1, 0}, upload.input.bytes);
    rig_expect(rig, &upload, PHYD_OK);
    for (size_t edge = 0; edge < EDGE_SAMPLES; edge++) {
        struct phyd_job job =
            rig_signal(rig, (struct phyd_job){.kind = PHYD_BEAMFORM,
                                              .beamform = {.input_format = PHYD_CF32,
                                                           .ports = 1,
                                                           .antennas = 1,
                                                           .subcarriers = SUBCARRIERS,
                                                           .symbols = 1}});
        float input[SUBCARRIERS][2] = {
            [PLACE] = {edge_floats[2 * edge], edge_floats[2 * edge + 1]}};
        int16_t output[SUBCARRIERS][2] = {
            [PLACE] = {edge_shorts[2 * edge], edge_shorts[2 * edge + 1]}};
        memcpy(rig_at(rig, job.input), input, sizeof input);
        assert_int_equal(rig_expect(rig, &job, PHYD_OK).signal.clipped_samples,
                         edge >= UNCLIPPED_EDGE_SAMPLES);
        assert_memory_equal(rig_at(rig, job.output), output, sizeof output);
    }
}

static void a_nan_or_an_infinity_spoils_its_own_transform_alone(void **state)
{
    static const unsigned sizes[] = {128, 139};
    struct rig *rig = *state;
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t points = sizes[i / 2];
        struct phyd_job job = floats_to_shorts(rig, (unsigned)points, 3);
        job.fft.scaling = PHYD_SCALE_UNITARY;
        float *input = rig_at(rig, job.input);
        input[0] = i % 2 ? NAN : INFINITY;
        struct phyd_completion done = rig_expect(rig, &job, PHYD_OK);
        assert_int_equal(done.signal.clipped_samples, points);

        job.input.offset += model_bytes((struct model_side){PHYD_CF32, points});
        job.output.offset += model_bytes((struct model_side){PHYD_CS16, points});
        job.fft.transforms--;
        done.signal.clipped_samples = 0;
        signal_check(&(struct model){.job = &job, .arena = rig->arena}, &done);
        run_size(rig, (unsigned)points);
    }
}

/* Last, after jobs of many sizes. */
static void each_unplanned_size_is_logged_once(void **state)
{
    run_size(*state, never_planned[0]);
    unsigned sizes = 0;
    for (unsigned points = 1; points <= PHYD_MAX_FFT_POINTS; points++) {
        if (!was_unplanned[points])
            continue;
        char line[64];
        snprintf(line, sizeof line, "add %u to [fft] sizes", points);
        assert_eventually(log_count(phyd, line) > 0);
        sizes++;
    }
    assert_int_equal(log_count(phyd, "have no plan"), sizes);
    assert_int_equal(sizes > 0, test_backend() == PHYD_BACKEND_CUDA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_nr_size_transforms),
        RIG_TEST(every_small_size_and_each_odd_power_transforms),
        RIG_TEST(batches_of_any_length_transform),
        RIG_TEST(every_form_of_weights_precodes_and_combines),
        RIG_TEST(every_slot_follows_the_standards_formula),
        RIG_TEST(every_bandwidth_follows_the_standards_formula),
        RIG_TEST(a_prefix_is_an_exact_copy_of_its_symbols_tail),
        RIG_TEST(whole_slots_of_273_prbs_are_right),
        RIG_TEST(the_largest_symbols_are_right),
        RIG_TEST(random_jobs_of_every_class_run_at_once),
        RIG_TEST(precoded_symbols_of_4096_points_are_right_in_every_form),
        RIG_TEST(full_scale_input_saturates),
        RIG_TEST(conversion_rounds_to_even_and_counts_each_clipped_sample_once),
        RIG_TEST(conversion_is_the_same_amid_other_samples),
        RIG_TEST(a_nan_or_an_infinity_spoils_its_own_transform_alone),
        RIG_TEST(each_unplanned_size_is_logged_once),
    };
    plans_all = test_setting("PHYD_TEST_ALL_SIZES", 0) == 1;
    int failed = 0;
    enum isa widest = isa_choose(ISA_FASTEST);
    for (enum isa isa = test_backend() == PHYD_BACKEND_CPU ? ISA_PORTABLE : widest; isa <= widest;
         isa++) {
        char ini[256];
        snprintf(ini, sizeof ini, "[cpu]\nkernels = %s\n" SIZES_LINE(PLANNED) "%s\n", isa_name(isa),
                 plans_all ? ", ofdm, prach, transform-precoding" : "");
        phyd = test_daemon_start(ini);
        failed += cmocka_run_group_tests_name(isa_name(isa), tests, NULL, rig_stop_daemon);
    }
    return failed;
}
