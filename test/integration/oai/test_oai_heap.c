/* A softmodem's thread allocates nothing in the plugin, whoever does the work. */
#include "test/support/oai_plugin.h"
#include "test/support/rig.h"

static _Thread_local unsigned allocations;

/* A sanitizer brings its own allocator. These are glibc's other names for its. */
#if !SANITIZED
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes)
{
    allocations++;
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    allocations++;
    return __libc_calloc(count, bytes);
}

void *realloc(void *memory, size_t bytes)
{
    allocations++;
    return __libc_realloc(memory, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    allocations++;
    return __libc_memalign(alignment, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#endif

static struct oai_plugin plugins[OAI_LAYOUTS];
static struct oai_block blocks[OAI_LAYOUTS];

static void run(int32_t (*function)(void *), struct oai_call call)
{
    allocations = 0;
    assert_int_equal(function(call.slot), 0);
    assert_int_equal(allocations, 0);
    oai_call_end(&call);
}

/* Ends the blocks that are under way, if any, and starts others. */
static void run_slots(bool first)
{
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        struct oai_block *block = &blocks[layout];
        oai_receive_part(block, 1, 2);
        run(plugins[layout].decoder, oai_decode_call(layout, block, 1));
        assert_int_equal(oai_verdict(block), first ? OAI_NACK : OAI_ACK);
        run(plugins[layout].encoder, oai_encode_call(layout, block, 1));
        oai_mark_new_data(block);
        oai_receive_part(block, 0, 2);
        run(plugins[layout].decoder, oai_decode_call(layout, block, 1));
    }
}

static void no_call_allocates(void **state)
{
    (void)state;
    oai_log_clear();
    oai_configure(phyd->socket, "[plugin]\nthreads = 1\nharq_mib = 1\n");
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        blocks[layout] = oai_vector_block("ulsim_qam16_30dB");
        plugins[layout] = oai_open(layout);
        allocations = 0;
        assert_int_equal(oai_init(&plugins[layout]), 0);
        assert_true(allocations > 0);
    }
    run_slots(true);
    run_slots(false);
    test_daemon_kill(phyd);
    run_slots(false);
    test_daemon_restart(phyd);
    assert_eventually(oai_log_count(OAI_LOG_BACK) == OAI_LAYOUTS);
    run_slots(false);

    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        oai_stop_with(&plugins[layout], 9, 3, 0);
        oai_block_free(&blocks[layout]);
    }
}

int main(void)
{
    if (SANITIZED) {
        puts("skipped: a sanitizer has replaced the allocator");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_call_allocates)};
    phyd = test_daemon_start(OAI_DAEMON_CONFIG);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
