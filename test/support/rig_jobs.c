/* Lays jobs of each kind out in a rig's arena. */
#include <math.h>

#include "kernels/awgn/awgn.h"
#include "test/support/rig.h"
#include "test/support/signal_model.h"

enum {
    GUARD_BYTES = 64,
    PATTERN = 0xc3,
    ALIGNMENT = 16, /* of the widest element of a convolve or wave job */
};

unsigned rig_between(struct rig *rig, unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&rig->random) % ((uint64_t)high - low + 1));
}

double rig_uniform(struct rig *rig)
{
    return (double)(awgn_random(&rig->random) >> 11) * 0x1p-52 - 1;
}

void rig_fill_floats(struct rig *rig, struct phyd_span span)
{
    float *numbers = rig_at(rig, span);
    for (size_t i = 0; i < span.bytes / sizeof *numbers; i++)
        numbers[i] = (float)rig_uniform(rig);
}

void rig_fill_doubles(struct rig *rig, struct phyd_span span)
{
    double *numbers = rig_at(rig, span);
    for (size_t i = 0; i < span.bytes / sizeof *numbers; i++)
        numbers[i] = rig_uniform(rig);
}

void rig_reset(struct rig *rig)
{
    rig->used = GUARD_BYTES;
    memset(rig->arena, PATTERN, GUARD_BYTES);
}

struct phyd_span rig_take(struct rig *rig, uint64_t bytes, unsigned alignment)
{
    /* Kernels may have a path of their own for aligned data, so that is common too. */
    uint64_t skew = rig_between(rig, 0, 3) ? rig_between(rig, 1, 63) / alignment * alignment : 0;
    struct phyd_span span = {(rig->used + 63) / 64 * 64 + skew, bytes};
    uint64_t end = span.offset + bytes + GUARD_BYTES;
    assert_in_range(end, 0, RIG_ARENA_BYTES);
    memset(rig->arena + rig->used, PATTERN, end - rig->used);
    rig->used = end;
    return span;
}

/* LDPC */

const uint8_t *rig_payload(struct rig *rig, struct phyd_ldpc coding)
{
    static uint8_t *payload;
    free(payload);
    payload = random_payload(&rig->random, coding);
    return payload;
}

struct phyd_job rig_encode(struct rig *rig, struct phyd_ldpc coding, const uint8_t *input)
{
    struct phyd_job job = encode_job_for(coding);
    struct phyd_sizes sizes = sizes_of(&job);
    job.input = rig_take(rig, sizes.input_bytes, 1);
    job.output = rig_take(rig, sizes.output_bytes, 1);
    memcpy(rig_at(rig, job.input), input, job.input.bytes);
    return job;
}

struct phyd_job rig_decode(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = decode_job_for(coding);
    struct phyd_sizes sizes = sizes_of(&job);
    job.input = rig_take(rig, sizes.input_bytes, 1U << coding.llr_format);
    job.output = rig_take(rig, sizes.output_bytes, 1);
    job.ldpc.block_results = rig_take(rig, sizes.blocks * sizeof(struct phyd_block_result), 1);
    return job;
}

struct phyd_job rig_decode_silence(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = rig_decode(rig, coding);
    memset(rig_at(rig, job.input), 0, job.input.bytes);
    return job;
}

static struct phyd_ldpc bare(struct phyd_ldpc coding)
{
    coding.flags &= ~(uint32_t)PHYD_LDPC_WITH_CRC;
    return coding;
}

struct phyd_job rig_decode_clean(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload)
{
    struct phyd_job job = rig_decode(rig, coding);
    uint8_t *codeword = encode_locally(bare(coding), payload);
    write_clean_llrs(&coding, codeword, rig_at(rig, job.input));
    free(codeword);
    return job;
}

struct phyd_job rig_decode_noisy(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload,
                                 double esn0_db)
{
    struct phyd_job job = rig_decode(rig, coding);
    struct awgn channel = {.random = awgn_random(&rig->random),
                           .esn0_db = esn0_db,
                           .scale = exp2(rig_between(rig, 1, coding.llr_format ? 11 : 4)),
                           .qm = coding.qm};
    write_noisy_llrs(bare(coding), payload, &channel, rig_at(rig, job.input));
    return job;
}

/* FFT, beamforming and OFDM */

static struct phyd_span take_side(struct rig *rig, struct model_side side)
{
    if (side.samples == 0)
        return (struct phyd_span){0};
    return rig_take(rig, model_bytes(side),
                    (unsigned)model_bytes((struct model_side){side.format, 1}));
}

struct phyd_job rig_signal(struct rig *rig, struct phyd_job job)
{
    struct model_side input = model_input(&job);
    struct phyd_sizes sizes = sizes_of(&job);
    assert_int_equal(sizes.input_bytes, model_bytes(input));
    assert_int_equal(sizes.output_bytes, model_bytes(model_output(&job)));
    job.input = take_side(rig, input);
    job.output = take_side(rig, model_output(&job));

    double amplitude = job.kind != PHYD_WEIGHTS_UPLOAD ? 4000
                       : input.format == PHYD_CS16     ? INT16_MAX
                                                       : 1;
    for (size_t i = 0; i < input.samples; i++) {
        uint64_t bits = awgn_random(&rig->random);
        model_store(rig_at(rig, job.input), input.format, i,
                    ((int32_t)bits + I * (double)(int32_t)(bits >> 32)) * (amplitude * 0x1p-31));
    }
    return job;
}

struct phyd_job rig_upload(struct rig *rig, struct phyd_weights weights)
{
    return rig_signal(rig, (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD, .weights = weights});
}

/* Convolve and wave */

static struct phyd_span take_zeroed(struct rig *rig, uint64_t bytes)
{
    struct phyd_span span = rig_take(rig, bytes, ALIGNMENT);
    memset(rig_at(rig, span), 0, bytes);
    return span;
}

static struct phyd_sizes take_input_and_output(struct rig *rig, struct phyd_job *job)
{
    job->job_class = PHYD_CLASS_BACKGROUND;
    struct phyd_sizes sizes = sizes_of(job);
    job->input = rig_take(rig, sizes.input_bytes, ALIGNMENT);
    job->output = rig_take(rig, sizes.output_bytes, ALIGNMENT);
    return sizes;
}

struct phyd_job rig_convolve(struct rig *rig, struct phyd_convolve convolve)
{
    struct phyd_job job = {.kind = PHYD_CONVOLVE, .convolve = convolve};
    struct phyd_sizes sizes = take_input_and_output(rig, &job);
    job.convolve.filter = rig_take(rig, sizes.filter_bytes, ALIGNMENT);
    job.convolve.scratch = rig_take(rig, sizes.scratch_bytes, sizeof(double));
    job.convolve.progress = take_zeroed(rig, sizeof(struct phyd_progress));
    return job;
}

struct phyd_job rig_wave(struct rig *rig, struct phyd_wave wave)
{
    struct phyd_job job = {.kind = PHYD_WAVE, .wave = wave};
    take_input_and_output(rig, &job);
    memset(rig_at(rig, job.input), 1, job.input.bytes);
    job.wave.field = take_zeroed(rig, 2 * sizeof(double) * wave.rows * wave.columns);
    job.wave.source = take_zeroed(rig, sizeof(double) * wave.source_steps);
    job.wave.receiver_cells = take_zeroed(rig, sizeof(struct phyd_cell) * wave.receivers);
    job.wave.progress = take_zeroed(rig, sizeof(struct phyd_progress));
    return job;
}

struct phyd_convolve row_convolution(uint32_t samples, uint32_t taps, enum phyd_element type)
{
    return (struct phyd_convolve){.rank = 1,
                                  .signal_shape = {1, 1, 1, samples},
                                  .filter_shape = {1, 1, 1, taps},
                                  .signal_type = type,
                                  .filter_type = type,
                                  .output_type = type};
}

struct phyd_progress *rig_progress(const struct rig *rig, const struct phyd_job *job)
{
    return rig_at(rig, job->kind == PHYD_WAVE ? job->wave.progress : job->convolve.progress);
}

uint64_t rig_done_so_far(const struct rig *rig, const struct phyd_job *job)
{
    return __atomic_load_n(&rig_progress(rig, job)->done, __ATOMIC_ACQUIRE);
}
