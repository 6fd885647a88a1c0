/* Draws a course's jobs. */
#include "test/integration/faults/course.h"

#include "kernels/awgn/awgn.h"
#include "test/support/random_jobs.h"

struct author {
    struct course_plan plan;
    struct course *course;
    struct rig rig; /* with an arena and no connection */
};

static unsigned between(struct author *author, unsigned low, unsigned high)
{
    return rig_between(&author->rig, low, high);
}

static unsigned maybe(struct author *author, unsigned flag)
{
    return between(author, 0, 1) ? flag : 0;
}

/* The recorder runs the jobs that it watches on copies, so a course has both sorts. */
static void add(struct author *author, struct phyd_job job)
{
    struct course *course = author->course;
    bool keeps_soft_bits = ldpc_is_decode(&job) &&
                           (job.ldpc.flags & PHYD_LDPC_HARQ || job.ldpc.effort == PHYD_EFFORT_DEEP);
    if (!job_is_long(&job))
        job.job_class = (uint8_t)between(author, PHYD_CLASS_SLOT, PHYD_CLASS_BACKGROUND);
    if (keeps_soft_bits && author->plan.holds_its_room)
        job.job_class = PHYD_CLASS_URGENT;
    job.flags = (uint8_t)maybe(author, PHYD_JOB_UNRECORDED);
    assert_in_range(course->count, 0, COURSE_MOST_JOBS - 1);
    course->jobs[course->count++] = job;
}

/* LDPC */

static void add_decode(struct author *author, struct phyd_job job)
{
    job.ldpc.effort = between(author, 0, 3) ? PHYD_EFFORT_FAST : PHYD_EFFORT_DEEP;
    add(author, job);
}

static struct phyd_ldpc transport_block(struct author *author)
{
    unsigned base_graph = author->plan.scale > 1 ? between(author, 1, 2) : 2;
    uint32_t tbs = random_tbs(&author->rig, base_graph, between(author, 1, author->plan.scale + 1));
    return random_transport_block(&author->rig, base_graph, tbs, between(author, 40, 80));
}

static struct phyd_ldpc code_block(struct author *author)
{
    static const unsigned liftings[] = {2, 7, 15, 32, 44, 72, 104, 144, 208, 256, 384};
    unsigned lifting = liftings[between(author, 0, author->plan.scale + 2)];
    return random_code_block(&author->rig, between(author, 1, 2), lifting, 0);
}

static void add_coding(struct author *author)
{
    struct rig *rig = &author->rig;
    add(author, random_encode(rig, transport_block(author)));
    add(author, random_encode(rig, code_block(author)));
    add_decode(author, random_decode(rig, with_random_decoding(rig, transport_block(author))));

    struct phyd_job block = random_decode(rig, with_random_decoding(rig, code_block(author)));
    unsigned soft_bits = between(author, 0, sizes_of(&block).soft_bytes / sizeof(int16_t));
    add_soft_buffers(rig, &block, soft_bits, between(author, 0, 1));
    add_decode(author, block);
}

static void add_harq(struct author *author)
{
    struct exact_batch *rounds = zeroed(sizeof *rounds);
    rounds->rig = &author->rig;
    add_harq_rounds(rounds, transport_block(author), author->plan.id);
    for (unsigned round = 0; round < rounds->count; round++)
        add_decode(author, rounds->jobs[round]);
    free(rounds);
    add(author, (struct phyd_job){.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = author->plan.id});
}

/* Signals */

static uint8_t sample_format(struct author *author)
{
    return (uint8_t)between(author, PHYD_CS16, PHYD_CF32);
}

static uint16_t planned_points(struct author *author)
{
    return (uint16_t)(128 << between(author, 0, (author->plan.scale + 1) / 2));
}

static void add_placed(struct author *author, struct phyd_job job)
{
    add(author, rig_signal(&author->rig, job));
}

static void add_fft(struct author *author)
{
    struct phyd_job job = {.kind = PHYD_FFT, .fft.scaling = PHYD_SCALE_UNITARY};
    job.fft.flags = maybe(author, PHYD_FFT_INVERSE);
    job.fft.input_format = sample_format(author);
    job.fft.output_format = sample_format(author);
    job.fft.points = between(author, 0, 3) ? planned_points(author) : between(author, 1, 600);
    job.fft.transforms = between(author, 1, 4 * author->plan.scale);
    add_placed(author, job);
}

static void add_beamform(struct author *author, const struct phyd_weights *weights,
                         unsigned subcarriers)
{
    struct phyd_job job = {.kind = PHYD_BEAMFORM,
                           .beamform = {.ports = weights->ports,
                                        .antennas = weights->antennas,
                                        .subcarriers = (uint16_t)subcarriers,
                                        .weights_id = weights->id}};
    job.beamform.flags = between(author, 0, 3) * PHYD_BEAMFORM_COMBINE; /* and conjugate */
    job.beamform.input_format = sample_format(author);
    job.beamform.output_format = sample_format(author);
    job.beamform.symbols = (uint16_t)between(author, 1, 2 * author->plan.scale);
    add_placed(author, job);
}

static void add_ofdm(struct author *author, enum phyd_kind kind, const struct phyd_weights *weights,
                     uint16_t points)
{
    struct phyd_job job = {.kind = kind, .ofdm = {.antennas = weights->antennas, .points = points}};
    job.ofdm.input_format = sample_format(author);
    job.ofdm.output_format = sample_format(author);
    job.ofdm.ports = (uint8_t)maybe(author, weights->ports);
    job.ofdm.weights_id = job.ofdm.ports ? weights->id : 0;
    job.ofdm.subcarriers = (uint16_t)(2 * between(author, 1, points / 2));
    job.ofdm.symbols = (uint16_t)between(author, 1, author->plan.scale + 2);
    job.ofdm.numerology = (uint8_t)between(author, 0, 3);
    job.ofdm.slot = (uint8_t)between(author, 0, 9);
    add_placed(author, job);
}

static void add_weighted(struct author *author)
{
    uint16_t points = planned_points(author);
    struct phyd_weights weights = {.id = author->plan.id, .format = sample_format(author)};
    weights.ports = (uint8_t)between(author, 1, author->plan.scale + 1);
    weights.antennas = (uint8_t)between(author, 1, 2 * author->plan.scale + 2);
    weights.group_subcarriers = (uint16_t)(12 * between(author, 1, 4));
    weights.groups = (uint16_t)divide_up(points, weights.group_subcarriers);

    add_placed(author, (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD, .weights = weights});
    add_beamform(author, &weights, between(author, 1, points));
    add_ofdm(author, PHYD_OFDM_MODULATE, &weights, points);
    add_ofdm(author, PHYD_OFDM_DEMODULATE, &weights, points);
    if (!author->plan.holds_its_room)
        add(author, (struct phyd_job){.kind = PHYD_WEIGHTS_RELEASE, .weights.id = weights.id});
}

/* Long jobs, though of only a few slices */

/* Any bytes are integers, and their sums are finite. */
static void add_convolve(struct author *author)
{
    bool is_complex = between(author, 0, 1);
    struct phyd_convolve convolve = {
        .signal_shape = {1, 1, 1, 1},
        .filter_shape = {1, 1, 1, 1},
        .signal_type = is_complex ? PHYD_ELEMENT_CS16 : PHYD_ELEMENT_I8,
        .filter_type = PHYD_ELEMENT_I16,
        .output_type = is_complex ? PHYD_ELEMENT_CF32 : PHYD_ELEMENT_F64};
    convolve.rank = (uint8_t)between(author, 1, 2);
    convolve.mode = (uint8_t)between(author, PHYD_CONVOLVE_SAME, PHYD_CONVOLVE_CAUSAL);
    convolve.signal_shape[2] = between(author, 1, 3);
    convolve.signal_shape[3] = between(author, 1, 1000 * author->plan.scale);
    convolve.filter_shape[3] = between(author, 1, 250 * author->plan.scale);

    struct phyd_job job = rig_convolve(&author->rig, convolve);
    awgn_random_bytes(&author->rig.random, rig_at(&author->rig, job.input), job.input.bytes);
    awgn_random_bytes(&author->rig.random, rig_at(&author->rig, job.convolve.filter),
                      job.convolve.filter.bytes);
    add(author, job);
}

static void add_wave(struct author *author)
{
    struct phyd_wave wave = {.loss = 0.1, .source_steps = 1, .receivers = 1};
    wave.rows = between(author, 1, 24 * author->plan.scale);
    wave.columns = between(author, 1, 24 * author->plan.scale);
    wave.steps = between(author, 1, 200);
    wave.source_cell = (struct phyd_cell){(uint16_t)(wave.rows / 2), (uint16_t)(wave.columns / 3)};
    struct phyd_job job = rig_wave(&author->rig, wave);
    *(double *)rig_at(&author->rig, job.wave.source) = rig_uniform(&author->rig);
    add(author, job);
}

struct course *course_make(struct course_plan plan)
{
    assert_in_range(plan.scale, 1, COURSE_LARGEST_SCALE);
    struct course *course = zeroed(sizeof *course);
    struct author author = {
        plan,
        course,
        {.arena = zeroed(COURSE_LARGEST_BYTES), .used = WORKLOAD_BYTES, .random = plan.seed}};
    add_coding(&author);
    add_harq(&author);
    add_fft(&author);
    add_weighted(&author);
    add_convolve(&author);
    add_wave(&author);
    add(&author, (struct phyd_job){.kind = PHYD_CANCEL, .cancel.cookie = UINT64_MAX}); /* of none */

    course->bytes = author.rig.used;
    course->before = memcpy(zeroed(course->bytes), author.rig.arena, course->bytes);
    free(author.rig.arena);
    course_answer(course);
    return course;
}

void course_free(struct course *course)
{
    for (unsigned i = 0; i < course->count; i++)
        free(course->samples[i]);
    free(course->after);
    free(course->before);
    free(course);
}
