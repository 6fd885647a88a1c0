/* What no OAI plugin asks of the offload: several instances, 8-bit LLRs, HARQ by code block, and
 * submit and poll apart. */
#include <signal.h>
#include <stdatomic.h>

#include "client/offload/offload.h"
#include "test/support/reference.h"
#include "test/support/rig.h"

enum {
    MAX_LLRS = 6000,
    MAX_DATA_BYTES = 600,
    PATIENT_US = TEST_PATIENCE_MS * 1000,
};

/* Half of the LLRs of each are fewer than its bits, so it passes only with both halves. */
static const struct phyd_ldpc codings[] = {
    {.tbs = 4032, .coded_bits = 5301, .base_graph = 1, .qm = 1, .layers = 1},
    {.tbs = 1032,
     .coded_bits = 1368,
     .base_graph = 2,
     .qm = 2,
     .layers = 1,
     .llr_format = PHYD_LLR_I16},
    {.lifting = 104, .coded_bits = 1401, .base_graph = 2, .qm = 1, .crc = PHYD_CRC_24B},
};

enum {
    BLOCKS = COUNT_OF(codings)
};

/* An instance, with a block of each coding. Every cell numbers its HARQ processes alike. */
struct cell {
    struct offload offload;
    _Atomic unsigned departures, returns, refusals;
    struct request requests[BLOCKS];
    int16_t llrs[BLOCKS][MAX_LLRS];
    uint8_t sent[BLOCKS][MAX_DATA_BYTES], received[BLOCKS][MAX_DATA_BYTES];
};

static struct cell north, south;
static uint64_t seed = 1;

static void count_line(void *context, const char *line)
{
    struct cell *cell = context;
    fprintf(stderr, "%s\n", line);
    cell->departures += strstr(line, "coding in this process") != NULL;
    cell->returns += strstr(line, "[PHYD] phyd is back") != NULL;
    cell->refusals += strstr(line, "client_queues") != NULL;
}

static void start(struct cell *cell, unsigned threads, unsigned timeout_us)
{
    memset(cell, 0, sizeof *cell);
    cell->offload.log.write = count_line;
    cell->offload.log.context = cell;
    struct options options = {.cell = "cell",
                              .timeout_us = timeout_us,
                              .fallback = true,
                              .threads = threads,
                              .harq_mib = 1};
    snprintf(options.socket, sizeof options.socket, "%s", phyd->socket);
    assert_true(offload_start(&cell->offload, &options));
}

static void stop_with(struct cell *cell, unsigned daemon_calls, unsigned fallback_calls)
{
    offload_stop(&cell->offload);
    assert_int_equal(cell->offload.by_daemon, daemon_calls * BLOCKS);
    assert_int_equal(cell->offload.by_fallback, fallback_calls * BLOCKS);
}

static void choose_data(struct phyd_ldpc coding, uint8_t *data, size_t bytes)
{
    uint8_t *payload = random_payload(&seed, coding);
    if (coding.tbs) {
        uint8_t *segments = segments_of(payload, coding, false);
        memcpy(data, segments, bytes);
        free(segments);
    } else {
        reference_attach_crc(payload, 8 * bytes - nr_crc_bits(coding.crc), coding.crc);
        memcpy(data, payload, bytes);
    }
    free(payload);
}

/* Half 0 begins new blocks. */
static struct request *receive(struct cell *cell, unsigned half)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        struct request *request = &cell->requests[i];
        struct phyd_ldpc coding = codings[i];
        coding.flags = PHYD_LDPC_WITH_CRC;
        *request = (struct request){.job = decode_job_for(coding),
                                    .coded = cell->llrs[i],
                                    .segments = {cell->received[i]},
                                    .has_harq = true,
                                    .new_data = half == 0,
                                    .process.number = i};
        assert_int_equal(request_prepare(request), PHYD_FIELD_NONE);
        if (half == 0)
            choose_data(codings[i], cell->sent[i], request_segment_bytes(request));
        uint8_t *codeword = encode_locally(coding, cell->sent[i]);
        write_clean_llrs(&coding, codeword, cell->llrs[i]);
        free(codeword);
        for (uint32_t bit = !half; bit < coding.coded_bits; bit += 2)
            set_llr(&coding, cell->llrs[i], bit, 0);
    }
    return cell->requests;
}

static void check(const struct cell *cell, unsigned half)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        const struct request *request = &cell->requests[i];
        assert_true(request->done);
        assert_int_equal(request->passed, half);
        if (half)
            assert_memory_equal(cell->received[i], cell->sent[i], request_segment_bytes(request));
    }
}

static void decode(struct cell *cell, unsigned half)
{
    offload_run(&cell->offload, receive(cell, half), BLOCKS);
    check(cell, half);
}

static struct port *submit(struct cell *cell, unsigned half)
{
    struct port *port = NULL;
    assert_int_equal(offload_submit(&cell->offload, receive(cell, half), BLOCKS, &port), 0);
    return port;
}

static void instances_share_nothing(void **state)
{
    (void)state;
    start(&north, 1, PATIENT_US);
    start(&south, 1, PATIENT_US);
    decode(&north, 0);
    decode(&south, 0);
    decode(&north, 1);
    stop_with(&north, 2, 0);
    decode(&south, 1);
    stop_with(&south, 2, 0);

    struct port *port;
    assert_int_equal(offload_submit(&north.offload, north.requests, BLOCKS, &port), -ESHUTDOWN);
    assert_false(north.requests[0].done);
}

static void rounds_of_either_width_outlive_the_daemon(void **state)
{
    (void)state;
    start(&north, 1, PATIENT_US);
    start(&south, 2, PATIENT_US);
    decode(&north, 0);
    decode(&south, 0);
    test_daemon_kill(phyd);
    decode(&north, 1);
    test_daemon_restart(phyd);
    assert_eventually(south.returns == 1);
    decode(&south, 1);
    stop_with(&north, 1, 1);
    stop_with(&south, 2, 0);
}

static void a_thread_has_as_many_calls_under_way_as_ports(void **state)
{
    (void)state;
    start(&north, 2, PATIENT_US);
    freeze_process(phyd->pid);
    struct port *first = submit(&north, 0), *second, *third;
    struct request *others = receive(&south, 0);
    for (unsigned i = 0; i < BLOCKS; i++)
        others[i].process.soft_buffer = &south;
    assert_int_equal(offload_submit(&north.offload, others, BLOCKS, &second), 0);
    assert_int_equal(offload_submit(&north.offload, others, 0, &third), -EAGAIN);
    assert_false(offload_poll(&north.offload, first));
    assert_false(offload_poll(&north.offload, second));

    assert_return_code(kill(phyd->pid, SIGCONT), errno);
    assert_eventually(offload_poll(&north.offload, second));
    offload_wait(&north.offload, first);
    check(&north, 0);
    check(&south, 0);
    decode(&north, 1);
    stop_with(&north, 3, 0);
}

static void a_poll_falls_back_at_the_timeout(void **state)
{
    (void)state;
    start(&north, 1, 20000);
    freeze_process(phyd->pid);
    struct port *port = submit(&north, 0);
    assert_eventually(offload_poll(&north.offload, port));
    check(&north, 0);
    assert_eventually(north.departures == 1);
    assert_true(offload_poll(&north.offload, submit(&north, 1)));
    check(&north, 1);
    assert_return_code(kill(phyd->pid, SIGCONT), errno);
    assert_eventually(north.returns == 1);
    stop_with(&north, 0, 2);
}

static void the_daemon_is_replaced_between_a_submit_and_its_poll(void **state)
{
    (void)state;
    start(&north, 1, PATIENT_US);
    freeze_process(phyd->pid);
    struct port *port = submit(&north, 0);
    test_daemon_kill(phyd);
    test_daemon_restart(phyd);
    assert_eventually(offload_poll(&north.offload, port));
    check(&north, 0);
    assert_eventually(north.returns == 1);
    decode(&north, 1);
    stop_with(&north, 1, 1);
    assert_int_equal(north.departures, 1);
}

static void a_later_daemon_that_refuses_is_logged_once(void **state)
{
    (void)state;
    start(&north, 2, PATIENT_US);
    test_daemon_configure(phyd, "[limits]\nclient_queues = 1\n");
    test_daemon_restart(phyd);
    assert_eventually(north.refusals);
    decode(&north, 0);
    test_daemon_configure(phyd, NULL);
    test_daemon_restart(phyd);
    assert_eventually(north.returns == 1);
    decode(&north, 1);
    stop_with(&north, 1, 1);
    assert_int_equal(north.refusals, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instances_share_nothing),
        cmocka_unit_test(rounds_of_either_width_outlive_the_daemon),
        cmocka_unit_test(a_thread_has_as_many_calls_under_way_as_ports),
        cmocka_unit_test(a_poll_falls_back_at_the_timeout),
        cmocka_unit_test(the_daemon_is_replaced_between_a_submit_and_its_poll),
        cmocka_unit_test(a_later_daemon_that_refuses_is_logged_once),
    };
    phyd = test_daemon_start("[harq]\nexpiry_ms = 600000\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
