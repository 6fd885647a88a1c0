/* How the GPU backend registers arenas. The driver is the test's own: it stands in for device.c. */
#include <cuda.h>
#include <errno.h>

#include "daemon/cuda/arenas.h"
#include "daemon/cuda/device.h"
#include "test/support/check.h"

enum {
    CHUNKS = 3,
    LAST_CHUNK_BYTES = 4096,
    ARENA_BYTES = (CHUNKS - 1) * CUDA_ARENA_CHUNK_BYTES + LAST_CHUNK_BYTES,
};

struct CUctx_st {
    unsigned destructions;
};

static struct driver {
    struct CUctx_st first, second;
    CUcontext pushed; /* over the first, or NULL */
    CUresult creation, push;
    CUresult registrations[CHUNKS];
    size_t registered_bytes[CHUNKS];
} driver;
static struct cuda_arenas arenas;
static uint8_t arena[ARENA_BYTES];

static CUresult create(CUcontext *context, unsigned flags, CUdevice device)
{
    (void)flags, (void)device;
    if (!driver.creation)
        *context = driver.pushed = &driver.second;
    return driver.creation;
}

static CUresult destroy(CUcontext context)
{
    context->destructions++;
    return CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context)
{
    *context = driver.pushed ? driver.pushed : &driver.first;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    assert_null(driver.pushed);
    driver.pushed = driver.push ? NULL : context;
    return driver.push;
}

static CUresult pop(CUcontext *context)
{
    assert_non_null(driver.pushed);
    *context = driver.pushed;
    driver.pushed = NULL;
    return CUDA_SUCCESS;
}

/* Checks what must hold for each call that takes CUDA's lock. */
static size_t chunk_of_call(const void *start)
{
    assert_true(cuda_arenas_are_changing(&arenas));
    assert_ptr_equal(driver.pushed, driver.creation ? &driver.first : &driver.second);
    size_t offset = (size_t)((const uint8_t *)start - arena);
    assert_in_range(offset, 0, ARENA_BYTES - 1);
    assert_int_equal(offset % CUDA_ARENA_CHUNK_BYTES, 0);
    return offset / CUDA_ARENA_CHUNK_BYTES;
}

static CUresult register_chunk(void *start, size_t bytes, unsigned flags)
{
    size_t chunk = chunk_of_call(start);
    assert_true(flags & CU_MEMHOSTREGISTER_PORTABLE);
    if (!driver.registrations[chunk])
        driver.registered_bytes[chunk] += bytes;
    return driver.registrations[chunk];
}

static CUresult unregister_chunk(void *start)
{
    size_t chunk = chunk_of_call(start);
    assert_int_not_equal(driver.registered_bytes[chunk], 0);
    driver.registered_bytes[chunk] = 0;
    return CUDA_SUCCESS;
}

#define SYMBOL_OF(name) CUDA_SYMBOL(name)

void *cuda_driver_function(const char *symbol)
{
    static const struct {
        const char *symbol;
        void *function;
    } functions[] = {
        {SYMBOL_OF(cuCtxCreate_v2), (void *)create},
        {SYMBOL_OF(cuCtxDestroy), (void *)destroy},
        {SYMBOL_OF(cuCtxGetCurrent), (void *)get_current},
        {SYMBOL_OF(cuCtxPushCurrent), (void *)push},
        {SYMBOL_OF(cuCtxPopCurrent), (void *)pop},
        {SYMBOL_OF(cuMemHostRegister), (void *)register_chunk},
        {SYMBOL_OF(cuMemHostUnregister), (void *)unregister_chunk},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(symbol, functions[i].symbol) == 0)
            return functions[i].function;
    return NULL;
}

static void open_with(struct driver behaviour)
{
    driver = behaviour;
    arenas = (struct cuda_arenas){0};
    assert_int_equal(cuda_arenas_open(&arenas, 0), driver.creation == CUDA_SUCCESS);
    assert_null(driver.pushed);
}

static void assert_at_rest(bool is_attached)
{
    assert_false(cuda_arenas_are_changing(&arenas));
    assert_null(driver.pushed);
    for (unsigned chunk = 0; chunk < CHUNKS; chunk++) {
        size_t bytes = chunk < CHUNKS - 1 ? CUDA_ARENA_CHUNK_BYTES : LAST_CHUNK_BYTES;
        assert_int_equal(driver.registered_bytes[chunk], is_attached ? bytes : 0);
    }
}

static void come_and_go(CUresult creation)
{
    open_with((struct driver){.creation = creation});
    assert_int_equal(cuda_arenas_attach(&arenas, arena, sizeof arena), 0);
    assert_at_rest(true);
    cuda_arenas_detach(&arenas, arena, sizeof arena);
    assert_at_rest(false);
    cuda_arenas_close(&arenas);
    assert_int_equal(driver.first.destructions, 0);
    assert_int_equal(driver.second.destructions, creation == CUDA_SUCCESS);
}

static void an_arena_comes_and_goes_by_chunks_in_the_second_context(void **state)
{
    (void)state;
    come_and_go(CUDA_SUCCESS);
}

static void with_no_second_context_it_uses_the_first(void **state)
{
    (void)state;
    come_and_go(CUDA_ERROR_DEVICE_UNAVAILABLE);
}

static void a_refused_chunk_leaves_nothing_behind(void **state)
{
    (void)state;
    static const struct {
        CUresult refusal;
        int error;
    } cases[] = {{CUDA_ERROR_OUT_OF_MEMORY, -ENOMEM}, {CUDA_ERROR_INVALID_VALUE, -EIO}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned chunk = 0; chunk < CHUNKS; chunk++) {
            open_with((struct driver){0});
            driver.registrations[chunk] = cases[i].refusal;
            assert_int_equal(cuda_arenas_attach(&arenas, arena, sizeof arena), cases[i].error);
            assert_at_rest(false);
        }
    }
}

static void a_lost_context_is_an_error(void **state)
{
    (void)state;
    open_with((struct driver){.push = CUDA_ERROR_CONTEXT_IS_DESTROYED});
    assert_int_equal(cuda_arenas_attach(&arenas, arena, sizeof arena), -EIO);
    cuda_arenas_detach(&arenas, arena, sizeof arena);
    assert_at_rest(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_comes_and_goes_by_chunks_in_the_second_context),
        cmocka_unit_test(with_no_second_context_it_uses_the_first),
        cmocka_unit_test(a_refused_chunk_leaves_nothing_behind),
        cmocka_unit_test(a_lost_context_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
