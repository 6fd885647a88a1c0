/* An urgent launch beside a kernel that fills the device and never ends. */
#include <stdio.h>

#include "daemon/cuda/device.h"
#include "daemon/cuda/partition.h"
#include "test/support/probe.h"
#include "test/unit/daemon/cuda_hog.h"

enum {
    MORE_BLOCKS_THAN_FIT = 2000,
    SETTLING_US = 100000,
};

static struct cudaDeviceProp properties;

static void race(unsigned wanted, enum stream_rank hogs_rank, bool gets_past)
{
    struct cuda_partition partition;
    char why_not[BACKEND_ERROR_BYTES];
    cuda_partition_open(&partition, 0, wanted, why_not);
    if (gets_past && strstr(why_not, "green contexts"))
        skip();
    assert_int_equal(partition.reserved > 0, gets_past);
    assert_int_equal(why_not[0] != '\0', wanted && !gets_past);

    cudaStream_t hogs, urgent;
    int *is_released;
    assert_int_equal(cuda_partition_stream(&partition, hogs_rank, &hogs), 0);
    assert_int_equal(cuda_partition_stream(&partition, STREAM_URGENT, &urgent), 0);
    assert_int_equal(cudaHostAlloc((void **)&is_released, 2 * sizeof(int), cudaHostAllocMapped), 0);
    is_released[0] = false;
    is_released[1] = true;
    assert_int_equal(hog_launch(MORE_BLOCKS_THAN_FIT, is_released, hogs), 0);
    usleep(SETTLING_US);
    assert_int_equal(hog_launch(1, is_released + 1, urgent), 0);
    usleep(SETTLING_US);
    if (gets_past)
        assert_eventually(cudaStreamQuery(urgent) == cudaSuccess);
    assert_int_equal(cudaStreamQuery(urgent), gets_past ? cudaSuccess : cudaErrorNotReady);

    __atomic_store_n(is_released, true, __ATOMIC_RELAXED);
    assert_int_equal(cudaStreamSynchronize(hogs) | cudaStreamSynchronize(urgent), 0);
    assert_int_equal(cudaStreamDestroy(hogs) | cudaStreamDestroy(urgent), 0);
    assert_int_equal(cudaFreeHost(is_released), 0);
    cuda_partition_close(&partition);
}

static void reserved_multiprocessors_let_it_past(void **state)
{
    (void)state;
    race(BACKEND_USUAL_RESERVE, STREAM_SLOT, true);
    race(1, STREAM_BACKGROUND, true);
}

static void its_priority_alone_does_not(void **state)
{
    (void)state;
    race(0, STREAM_BACKGROUND, false);
}

static void reserving_too_many_reserves_none_and_says_so(void **state)
{
    (void)state;
    race((unsigned)properties.multiProcessorCount, STREAM_SLOT, false);
    race(1024, STREAM_SLOT, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reserved_multiprocessors_let_it_past),
        cmocka_unit_test(its_priority_alone_does_not),
        cmocka_unit_test(reserving_too_many_reserves_none_and_says_so),
    };
    char error[BACKEND_ERROR_BYTES];
    if (!cuda_find_device(0, &properties, error))
        return test_lacks_gpu(error);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
