/* The start-up self-test, on backends that are wrong in one place or short of memory. */
#include "daemon/backend.h"
#include "kernels/selftest/selftest.h"
#include "test/support/check.h"
#include "test/support/probe.h"

static const struct backend_options usual = {
    .harq_bytes = 1 << 20, .weight_bytes = 1 << 20, .room_bytes = 1 << 20, .cpu_workers = 1};
static char error[BACKEND_ERROR_BYTES];
static const struct backend_ops *true_ops;
static void (*spoil)(struct job *job);
static unsigned spoiled_case;

static int reap_wrongly(struct backend *backend, struct job **jobs, unsigned capacity)
{
    int count = true_ops->reap(backend, jobs, capacity);
    for (int i = 0; i < count; i++)
        if (jobs[i]->request.cookie == spoiled_case)
            spoil(jobs[i]);
    return count;
}

static struct backend *open_cpu(const struct backend_options *options, bool is_wrong)
{
    static struct backend_ops wrong_ops;
    struct backend *backend = backend_open_cpu(options, error);
    assert_non_null(backend);
    true_ops = backend->ops;
    wrong_ops = *true_ops;
    wrong_ops.reap = reap_wrongly;
    if (is_wrong)
        backend->ops = &wrong_ops;
    return backend;
}

static void expect_pass(struct backend_options options)
{
    struct backend *backend = open_cpu(&options, false);
    if (!backend_selftest(backend, &options, error))
        fail_msg("%s", error);
    backend->ops->close(backend);
}

static void expect_failure(struct backend *backend, const char *words)
{
    assert_false(backend_selftest(backend, &usual, error));
    if (!strstr(error, words))
        fail_msg("expected '%s' in '%s'", words, error);
    backend->ops->close(backend);
}

static void the_scalar_model_gives_every_answer(void **state)
{
    (void)state;
    struct backend_options options = usual;
    options.isa = ISA_MODEL;
    expect_pass(options);
}

static void no_setting_makes_it_fail(void **state)
{
    (void)state;
    static const unsigned sizes[] = {1, 2, 3, 139, 3240, 4093, PHYD_MAX_FFT_POINTS};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        expect_pass((struct backend_options){.harq_bytes = (size_t)i * LDPC_PAGE_BYTES,
                                             .weight_bytes = (size_t)i << 13,
                                             .room_bytes = (size_t)i << 14,
                                             .fft_sizes = &sizes[i],
                                             .fft_size_count = 1,
                                             .cpu_workers = 1});
}

/* A high bit of its last value, in any format. */
static void spoil_output(struct job *job)
{
    job->arena[job->request.output.offset + job->request.output.bytes - 1] ^= 0x40;
}

static void each_wrong_output_is_named(void **state)
{
    (void)state;
    static const struct {
        enum selftest_case index;
        const char *words;
    } cases[] = {
        {SELFTEST_ENCODE, "in transport-block encode: the coded bits differ"},
        {SELFTEST_DECODE, "in transport-block decode"},
        {SELFTEST_SECOND_ROUND, "in second HARQ round"},
        {SELFTEST_FFT, "in FFT: the samples differ"},
        {SELFTEST_INVERSE_FFT, "in inverse FFT"},
        {SELFTEST_MODULATE, "in OFDM modulation"},
        {SELFTEST_PRECODE, "in precoding"},
        {SELFTEST_COMBINE, "in combining"},
        {SELFTEST_PRECODED_MODULATE, "in precoded OFDM modulation"},
        {SELFTEST_DEMODULATE, "in OFDM demodulation"},
        {SELFTEST_MSG3, "in PUSCH of a Msg3: the payload differs"},
        {SELFTEST_TWO_LAYERS, "in PUSCH of two layers"},
    };
    spoil = spoil_output;
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        spoiled_case = cases[i].index;
        expect_failure(open_cpu(&usual, true), cases[i].words);
        assert_ptr_equal(strstr(error, "1 of 228"), error);
    }
}

static void find_another_preamble(struct job *job)
{
    job->prach.result.found |= 1;
}

static void a_wrong_detection_is_named(void **state)
{
    (void)state;
    spoil = find_another_preamble;
    spoiled_case = SELFTEST_PRACH;
    expect_failure(open_cpu(&usual, true), "in PRACH: the preambles differ");
}

static struct backend *forgetful;

static void wipe_stores(struct job *job)
{
    (void)job;
    memset(forgetful->harq_memory, 0, forgetful->harq_bytes);
    memset(forgetful->weight_memory, 0, forgetful->weight_bytes);
}

static void forget_a_port(struct job *job)
{
    job->signal.weights->upload.ports--;
}

static void lost_soft_bits_and_weights_are_noticed(void **state)
{
    (void)state;
    spoil = wipe_stores;
    spoiled_case = SELFTEST_FIRST_ROUND;
    forgetful = open_cpu(&usual, true);
    expect_failure(forgetful, "in second HARQ round: crc-failed");
    spoiled_case = SELFTEST_UPLOAD;
    forgetful = open_cpu(&usual, true);
    expect_failure(forgetful, "4 of 228 known answers are wrong, the first in precoding");
    spoil = forget_a_port;
    expect_failure(open_cpu(&usual, true), "the first in precoding: invalid");
}

static enum route to_the_device(struct backend *backend, const struct job *job)
{
    (void)backend, (void)job;
    return ROUTE_GPU;
}

/* With one wrong answer from its workers. */
static bool device_passes(unsigned wrong_case)
{
    spoil = spoil_output;
    spoiled_case = wrong_case;
    struct backend_options options = usual;
    struct backend *device = open_cpu(&options, false);
    struct backend *workers = backend_open_cpu_beside(&options, error);
    struct backend_ops worker_ops = *workers->ops;
    worker_ops.reap = reap_wrongly;
    workers->ops = &worker_ops;
    struct backend_ops device_ops = *device->ops;
    device_ops.route = to_the_device;
    device->ops = &device_ops;
    device->cpu = workers;
    bool passes = backend_selftest(device, &options, error);
    workers->ops->close(workers);
    device->ops->close(device);
    return passes;
}

static void the_workers_beside_a_device_are_tested_too(void **state)
{
    (void)state;
    assert_false(device_passes(SELFTEST_DEMODULATE));
    assert_contains(error, "wrong on its CPU workers, the first in OFDM demodulation");
    assert_false(device_passes(SELFTEST_SECOND_ROUND));
    assert_contains(error, "wrong on its CPU workers, the first in second HARQ round");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scalar_model_gives_every_answer),
        cmocka_unit_test(no_setting_makes_it_fail),
        cmocka_unit_test(each_wrong_output_is_named),
        cmocka_unit_test(a_wrong_detection_is_named),
        cmocka_unit_test(lost_soft_bits_and_weights_are_noticed),
        cmocka_unit_test(the_workers_beside_a_device_are_tested_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
