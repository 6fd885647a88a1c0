/* With shared_buffers, the daemon reads a gNB's LLRs where they are. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "client/offload/offload.h"
#include "test/support/rig.h"

enum {
    HEAP_BYTES = 4 << 20,
    NEIGHBOUR = 0x5a,
    /* Their rate is too high for a page of an earlier block's LLRs to go unnoticed. */
    SHORT_TBS = 200808,
    MIDDLE_TBS = 278776,
    LONG_TBS = 401640,
};

static struct offload offload;
static _Atomic unsigned returns, freed_lines, taken_lines;
static uint8_t *heap;
static struct request request;
static uint8_t *sent, *codeword, received[NR_MAX_BLOCKS * NR_MAX_BLOCK_BITS / 8];
static uint64_t seed = 1;

static void count_line(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
    returns += strstr(line, "phyd is back") != NULL;
    freed_lines += strstr(line, "frees its LLR buffers") != NULL;
    taken_lines += strstr(line, "all 2 shared_buffers are taken") != NULL;
}

/* As an allocator does when memory is freed and asked for again. */
static void renew_heap(size_t from)
{
    uint8_t *pages = mmap(heap ? heap + from : NULL, HEAP_BYTES - from, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | (heap ? MAP_FIXED : 0), -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    heap = pages - from;
    memset(pages, NEIGHBOUR, HEAP_BYTES - from);
}

static int start(void **state)
{
    (void)state;
    renew_heap(0);
    returns = freed_lines = taken_lines = 0;
    offload.log = (struct log){.write = count_line};
    struct options options = {.cell = "cell",
                              .timeout_us = TEST_PATIENCE_MS * 1000,
                              .fallback = true,
                              .threads = 1,
                              .harq_mib = 2,
                              .shared_buffers = 2};
    snprintf(options.socket, sizeof options.socket, "%s", phyd->socket);
    return !offload_start(&offload, &options);
}

static int stop(void **state)
{
    (void)state;
    offload_stop(&offload);
    free(sent);
    free(codeword);
    sent = codeword = NULL;
    return offload.by_fallback != 0;
}

/* A new block, whose LLRs are yet to be written at that place in the heap. */
static void send_block(uint32_t tbs, size_t at)
{
    struct phyd_ldpc coding = {.flags = PHYD_LDPC_WITH_CRC,
                               .tbs = tbs,
                               .coded_bits = tbs / 16 * 18,
                               .base_graph = 1,
                               .qm = 2,
                               .layers = 1,
                               .llr_format = PHYD_LLR_I16};
    request = (struct request){
        .job = decode_job_for(coding), .coded = heap + at, .has_harq = true, .new_data = true};
    assert_int_equal(request_prepare(&request), PHYD_FIELD_NONE);
    for (size_t i = 0; i < request.layout.blocks; i++)
        request.segments[i] = received + i * request_segment_bytes(&request);
    uint8_t *payload = random_payload(&seed, coding);
    free(sent);
    free(codeword);
    sent = segments_of(payload, coding, false);
    codeword = encode_locally(coding, sent);
    free(payload);
}

static void write_llrs(void)
{
    write_clean_llrs(&request.job.ldpc, codeword, request.coded);
}

static void assert_received(void)
{
    assert_true(request.passed);
    assert_memory_equal(received, sent, request.sizes.output_bytes);
}

/* Nothing in the heap may change, within the LLRs or beside them. */
static void decode(uint32_t tbs, size_t at)
{
    static uint8_t before[HEAP_BYTES];
    send_block(tbs, at);
    write_llrs();
    memcpy(before, heap, HEAP_BYTES);
    offload_run(&offload, &request, 1);
    assert_received();
    assert_memory_equal(heap, before, HEAP_BYTES);
}

/* Only a daemon that reads in place sees LLRs that are written after the submit. */
static bool is_read_in_place(uint32_t tbs, size_t at)
{
    send_block(tbs, at);
    write_llrs();
    memset(heap + at + request.sizes.input_bytes / 4, 0, request.sizes.input_bytes / 2);
    struct port *port;
    freeze_process(phyd->pid);
    assert_int_equal(offload_submit(&offload, &request, 1, &port), 0);
    write_llrs();
    assert_return_code(kill(phyd->pid, SIGCONT), errno);
    offload_wait(&offload, port);
    return request.passed;
}

static void blocks_of_any_length_follow_one_another(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {MIDDLE_TBS, MIDDLE_TBS, SHORT_TBS, LONG_TBS, MIDDLE_TBS};
    static const size_t places[] = {32, HEAP_BYTES / 2};
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            decode(sizes[size], places[place]);
        assert_true(is_read_in_place(LONG_TBS, places[place]));
    }
}

static void overlapping_and_surplus_buffers_are_copied(void **state)
{
    (void)state;
    decode(LONG_TBS, 32);
    decode(SHORT_TBS, 200000);
    assert_false(is_read_in_place(SHORT_TBS, 200000));
    decode(LONG_TBS, 32);

    assert_true(is_read_in_place(SHORT_TBS, HEAP_BYTES / 2));
    assert_int_equal(taken_lines, 0);
    decode(SHORT_TBS, HEAP_BYTES / 4);
    assert_int_equal(taken_lines, 1);
}

static void a_freed_buffer_never_gives_its_last_block_again(void **state)
{
    (void)state;
    decode(SHORT_TBS, 32);
    decode(LONG_TBS, HEAP_BYTES / 2);
    renew_heap(HEAP_BYTES / 2 + HEAP_BYTES / 8);
    decode(LONG_TBS, HEAP_BYTES / 2);
    assert_int_equal(freed_lines, 1);
    renew_heap(0);
    decode(SHORT_TBS, 32);
    decode(SHORT_TBS, 32);
}

static void erase_half(unsigned half)
{
    write_llrs();
    for (uint32_t bit = half; bit < request.job.ldpc.coded_bits; bit += 2)
        set_llr(&request.job.ldpc, request.coded, bit, 0);
}

static void buffers_and_their_rounds_outlive_the_daemon(void **state)
{
    (void)state;
    send_block(SHORT_TBS, 32);
    erase_half(0);
    offload_run(&offload, &request, 1);
    assert_false(request.passed);
    test_daemon_restart(phyd);
    assert_eventually(returns == 1);

    erase_half(1);
    request.new_data = false;
    offload_run(&offload, &request, 1);
    assert_received();
    assert_true(is_read_in_place(SHORT_TBS, 32));
}

static void buffers_outlive_the_instance(void **state)
{
    (void)state;
    decode(SHORT_TBS, 32);
    offload_stop(&offload);
    struct options options = offload.options;
    assert_true(offload_start(&offload, &options));
    offload_run(&offload, &request, 1);
    assert_received();
    assert_true(is_read_in_place(SHORT_TBS, 32));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_of_any_length_follow_one_another),
        TEST(overlapping_and_surplus_buffers_are_copied),
        TEST(a_freed_buffer_never_gives_its_last_block_again),
        TEST(buffers_and_their_rounds_outlive_the_daemon),
        TEST(buffers_outlive_the_instance),
    };
    phyd = test_daemon_start("[harq]\nexpiry_ms = 600000\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
