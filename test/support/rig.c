#include "test/support/rig.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

enum {
    ARENA_BYTES = 32 << 20,
    GUARD_BYTES = 64,
    PATTERN = 0xc3,
};

static struct test_daemon *group_daemon;

struct rig *rig_open(const struct test_daemon *daemon)
{
    return rig_open_as(daemon, NULL);
}

struct rig *rig_open_as(const struct test_daemon *daemon, const char *name)
{
    struct rig *rig = zeroed(sizeof *rig);
    struct phyd_options options = {.socket = daemon->socket,
                                   .name = name,
                                   .arena_bytes = ARENA_BYTES,
                                   .timeout_ms = TEST_PATIENCE_MS};
    if (phyd_connect(&options, &rig->connection) < 0 ||
        phyd_queue_open(rig->connection, RIG_DEPTH, &rig->queue) < 0)
        fail_msg("%s", phyd_error());
    assert_int_equal(phyd_daemon_backend(rig->connection), test_backend());
    rig->arena = phyd_arena(rig->connection);
    const char *seed = getenv("PHYD_TEST_SEED");
    rig->random = seed ? strtoull(seed, NULL, 0) : 1;
    rig_reset(rig);
    return rig;
}

void rig_close(struct rig *rig)
{
    phyd_close(rig->connection);
    free(rig);
}

void rig_start_daemon(const char *ini)
{
    group_daemon = test_daemon_start(ini);
}

int rig_stop_daemon(void **state)
{
    (void)state;
    test_daemon_stop(group_daemon);
    return 0;
}

struct rig *rig_open_another(void)
{
    return rig_open(group_daemon);
}

int rig_setup(void **state)
{
    *state = rig_open_another();
    return 0;
}

int rig_teardown(void **state)
{
    rig_close(*state);
    return 0;
}

unsigned rig_between(struct rig *rig, unsigned low, unsigned high)
{
    return low + (unsigned)(awgn_random(&rig->random) % ((uint64_t)high - low + 1));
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
    assert_in_range(end, 0, ARENA_BYTES);
    memset(rig->arena + rig->used, PATTERN, end - rig->used);
    rig->used = end;
    return span;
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

static uint8_t *encode_bare(struct phyd_ldpc coding, const uint8_t *payload)
{
    coding.flags &= ~(uint32_t)PHYD_LDPC_WITH_CRC;
    return encode_locally(coding, payload);
}

struct phyd_job rig_decode_clean(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload)
{
    struct phyd_job job = rig_decode(rig, coding);
    uint8_t *codeword = encode_bare(coding, payload);
    write_clean_llrs(&coding, codeword, rig_at(rig, job.input));
    free(codeword);
    return job;
}

struct phyd_job rig_decode_noisy(struct rig *rig, struct phyd_ldpc coding, const uint8_t *payload,
                                 double esn0_db)
{
    struct phyd_job job = rig_decode(rig, coding);
    uint8_t *codeword = encode_bare(coding, payload);
    struct awgn channel = {.random = awgn_random(&rig->random),
                           .esn0_db = esn0_db,
                           .scale = exp2(rig_between(rig, 1, coding.llr_format ? 11 : 4)),
                           .qm = coding.qm};
    if (coding.llr_format == PHYD_LLR_I16)
        awgn_send_i16(&channel, codeword, coding.coded_bits, rig_at(rig, job.input));
    else
        awgn_send_i8(&channel, codeword, coding.coded_bits, rig_at(rig, job.input));
    free(codeword);
    return job;
}

void rig_submit(struct rig *rig, const struct phyd_job *jobs, unsigned count,
                struct phyd_completion *completions)
{
    struct phyd_job *numbered = zeroed(count * sizeof *numbered);
    for (unsigned i = 0; i < count; i++) {
        numbered[i] = jobs[i];
        numbered[i].cookie = i;
        completions[i] = (struct phyd_completion){0};
    }
    assert_int_equal(phyd_submit(rig->queue, numbered, count), 0);
    free(numbered);

    for (unsigned i = 0; i < count; i++) {
        struct phyd_completion done;
        assert_int_equal(phyd_wait(rig->queue, &done, 1, TEST_PATIENCE_NS), 1);
        assert_in_range(done.cookie, 0, count - 1);
        assert_int_equal(completions[done.cookie].status, 0);
        completions[done.cookie] = done;
    }
}

struct phyd_completion rig_run(struct rig *rig, const struct phyd_job *job)
{
    uint8_t *allowed = memcpy(zeroed(rig->used), rig->arena, rig->used);
    struct phyd_completion done;
    rig_submit(rig, job, 1, &done);

    /* A job that reached no backend writes nothing at all. */
    const struct phyd_span written[] = {job->output, job->ldpc.block_results, job->ldpc.soft_out};
    for (size_t i = 0; done.backend != PHYD_BACKEND_NONE && i < COUNT_OF(written); i++)
        memcpy(allowed + written[i].offset, rig_at(rig, written[i]), written[i].bytes);

    char text[DESCRIPTION_BYTES];
    size_t at = first_difference(allowed, rig->arena, rig->used);
    free(allowed);
    if (at < rig->used)
        fail_msg("arena byte %zu was changed by %s", at, describe_job(job, text));
    return done;
}

struct phyd_completion rig_expect(struct rig *rig, const struct phyd_job *job,
                                  enum phyd_status status)
{
    char text[DESCRIPTION_BYTES];
    struct phyd_completion done = rig_run(rig, job);
    if (done.status != status)
        fail_msg("%s (field %s, %u iterations) instead of %s for %s", phyd_status_name(done.status),
                 phyd_field_name(done.field), done.ldpc.iterations, phyd_status_name(status),
                 describe_job(job, text));
    return done;
}

struct phyd_completion rig_expect_output(struct rig *rig, const struct phyd_job *job,
                                         const uint8_t *output)
{
    char text[DESCRIPTION_BYTES];
    struct phyd_completion done = rig_expect(rig, job, PHYD_OK);
    assert_int_equal(done.backend, test_backend());
    size_t at = first_difference(output, rig_at(rig, job->output), job->output.bytes);
    if (at < job->output.bytes)
        fail_msg("output byte %zu of %" PRIu64 " is wrong in %s", at, job->output.bytes,
                 describe_job(job, text));
    return done;
}
