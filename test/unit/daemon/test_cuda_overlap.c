/* A batch's encodes may run beside its last decoder, and end before it. The watchdog takes a stream
 * that has ended with a report missing for a fault, so the stream must end with the later of them.
 */
#include "daemon/cuda/device.h"
#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/cuda/batch.h"
#include "kernels/ldpc/work.h"
#include "test/support/probe.h"

enum {
    BITS = 8424,
    CODED_BITS = NR_MAX_BUFFER_BITS,
    ARENA_BYTES = 3 * CODED_BITS,
    ROUNDS = 20,
};

static void the_stream_ends_with_a_slow_decode_before_a_quick_encode(void **state)
{
    (void)state;
    const struct phyd_ldpc coding = {
        .tbs = BITS, .coded_bits = CODED_BITS, .base_graph = 1, .qm = 2, .layers = 1};
    const struct phyd_job encode = {.kind = PHYD_LDPC_ENCODE,
                                    .input = {0, BITS / 8},
                                    .output = {CODED_BITS, CODED_BITS / 8},
                                    .ldpc = coding};
    const struct phyd_job decode = {.kind = PHYD_LDPC_DECODE,
                                    .input = {0, CODED_BITS},
                                    .output = {ARENA_BYTES - BITS / 8, BITS / 8},
                                    .ldpc = coding};
    uint8_t *arena;
    struct ldpc_cuda *cuda;
    struct ldpc_cuda_batch *batch;
    cudaStream_t stream;
    assert_int_equal(cudaHostAlloc((void **)&arena, ARENA_BYTES, cudaHostAllocMapped), 0);
    assert_int_equal(ldpc_cuda_create(&cuda), 0);
    assert_int_equal(ldpc_cuda_batch_create(cuda, NR_MAX_BLOCKS, false, &batch), 0);
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), 0);
    uint64_t random = 1;
    awgn_random_bytes(&random, arena, CODED_BITS);

    static struct ldpc_work encoding, decoding;
    ldpc_work_init(&encoding, &encode, arena, 0);
    ldpc_work_init(&decoding, &decode, arena, PHYD_MAX_ITERATIONS);
    struct ldpc_encode_task encode_task = ldpc_work_encode_task(&encoding, 0);
    struct ldpc_decode_task decode_task = ldpc_work_decode_task(&decoding, 0);
    for (unsigned round = 0; round < ROUNDS; round++) {
        ldpc_cuda_batch_add_encodes(batch, &encode_task, ldpc_run_of_one());
        ldpc_cuda_batch_add_decodes(batch, &decode_task, ldpc_run_of_one());
        assert_int_equal(ldpc_cuda_batch_launch(batch, stream), 0);
        cudaError_t found;
        while ((found = cudaStreamQuery(stream)) == cudaErrorNotReady)
            continue;
        struct ldpc_result results[2];
        assert_int_equal(ldpc_cuda_batch_results(batch, 0, 2, results), 2);
        assert_int_equal(found, cudaSuccess);
        assert_int_equal(results[0].outcome, LDPC_PASSED);
        assert_int_equal(results[1].outcome, LDPC_FAILED);
        assert_int_equal(results[1].iterations, PHYD_MAX_ITERATIONS);
        ldpc_cuda_batch_clear(batch);
    }
    ldpc_cuda_batch_destroy(batch);
    ldpc_cuda_destroy(cuda);
    assert_int_equal(cudaStreamDestroy(stream) | cudaFreeHost(arena), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stream_ends_with_a_slow_decode_before_a_quick_encode),
    };
    char error[BACKEND_ERROR_BYTES];
    struct cudaDeviceProp properties;
    if (!cuda_find_device(0, &properties, error))
        return test_lacks_gpu(error);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
