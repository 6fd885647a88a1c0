/* libphyd-local, as a program that links it sees it. */
#include <phyd/local.h>

#include "test/support/phyctl.h"

static struct phyd_local *local;
static _Alignas(PHYD_LOCAL_ALIGNMENT) uint8_t arena[4096];

static int open_small(void **state)
{
    (void)state;
    return phyd_local_open(&(struct phyd_local_options){.harq_mib = 1, .weight_mib = 1}, &local);
}

static int close_it(void **state)
{
    (void)state;
    phyd_local_close(local);
    return 0;
}

static struct phyd_completion run(struct phyd_job job)
{
    struct phyd_completion done;
    assert_int_equal(phyd_local_run(local, &job, arena, sizeof arena, &done), 0);
    return done;
}

/* The Msg3 under a far stronger disturbance, which rounds of opposite signs cancel. */
static struct phyd_completion decode(uint64_t harq_id, unsigned flags, int sign)
{
    for (unsigned i = 0; i < MSG3_CODED_BITS; i++) {
        int disturbance = (i * i * 2654435761U >> 20 & 1) ? 100 : -100;
        arena[i] = (uint8_t)(2 * msg3_sign(i) + sign * disturbance);
    }
    struct phyd_job job = decode_job_for(msg3_coding);
    job.input = (struct phyd_span){0, MSG3_CODED_BITS};
    job.output = (struct phyd_span){MSG3_CODED_BITS, MSG3_PAYLOAD_BYTES};
    job.ldpc.flags = PHYD_LDPC_HARQ | flags;
    job.ldpc.harq_id = harq_id;
    return run(job);
}

static void rounds_combine_until_they_are_released(void **state)
{
    (void)state;
    assert_int_equal(decode(1, PHYD_LDPC_NEW_DATA, 1).status, PHYD_CRC_FAILED);
    assert_int_equal(decode(2, PHYD_LDPC_NEW_DATA, 1).status, PHYD_CRC_FAILED);
    assert_int_equal(decode(1, 0, -1).status, PHYD_OK);
    assert_memory_equal(arena + MSG3_CODED_BITS, msg3_block, MSG3_PAYLOAD_BYTES);

    assert_int_equal(run((struct phyd_job){.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = 2}).status,
                     PHYD_OK);
    struct phyd_completion done = decode(2, 0, -1);
    assert_int_equal(done.status, PHYD_CRC_FAILED);
    assert_int_equal(done.flags, PHYD_DONE_HARQ_LOST);
}

static void soft_bits_keep_to_their_memory(void **state)
{
    (void)state;
    const unsigned blocks = 1024 / 52;
    for (unsigned id = 0; id < blocks; id++)
        assert_int_equal(decode(id, PHYD_LDPC_NEW_DATA, 1).status, PHYD_CRC_FAILED);
    assert_int_equal(decode(blocks, PHYD_LDPC_NEW_DATA, 1).status, PHYD_OUT_OF_RESOURCES);
}

static void weights_outlast_their_buffer(void **state)
{
    (void)state;
    const struct phyd_job beamform = {
        .kind = PHYD_BEAMFORM,
        .input = {0, 4},
        .output = {4, 4},
        .beamform = {.ports = 1, .antennas = 1, .subcarriers = 1, .symbols = 1, .weights_id = 7}};
    assert_int_equal(run(beamform).field, PHYD_FIELD_WEIGHTS_ID);

    memcpy(arena, (int16_t[]){16384, 0}, 4);
    const struct phyd_job upload = {.kind = PHYD_WEIGHTS_UPLOAD,
                                    .input = {0, 4},
                                    .weights = {.id = 7, .ports = 1, .antennas = 1, .groups = 1}};
    assert_int_equal(run(upload).status, PHYD_OK);
    memcpy(arena, (int16_t[]){100, -200}, 4);
    assert_int_equal(run(beamform).status, PHYD_OK);
    assert_memory_equal(arena + 4, ((int16_t[]){50, -100}), 4);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    struct phyd_completion done = run((struct phyd_job){.kind = 999, .cookie = 5});
    assert_int_equal(done.status, PHYD_INVALID);
    assert_int_equal(done.field, PHYD_FIELD_KIND);
    assert_int_equal(done.cookie, 5);
    const struct phyd_job cancel = {.kind = PHYD_CANCEL};
    assert_int_equal(run(cancel).status, PHYD_OK);
    assert_int_equal(phyd_local_run(local, &cancel, arena + 1, 1, &done), -EINVAL);

    struct phyd_local *other;
    assert_int_equal(phyd_local_open(&(struct phyd_local_options){.reserved[0] = 1}, &other),
                     -EINVAL);
    assert_null(other);
}

#define LOCAL_TEST(name) cmocka_unit_test_setup_teardown(name, open_small, close_it)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOCAL_TEST(rounds_combine_until_they_are_released),
        LOCAL_TEST(soft_bits_keep_to_their_memory),
        LOCAL_TEST(weights_outlast_their_buffer),
        LOCAL_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
