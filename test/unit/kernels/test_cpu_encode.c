/* The fast encoders against the model. */
#include <stdlib.h>
#include <string.h>

#include "test/unit/kernels/cpu_paths.h"
#include "test/unit/kernels/random_task.h"

enum {
    TASKS_A_CODE = 16
};

static struct ldpc_cpu *model;

/* Picks one of the ways in which data bits and CRCs make up a block. */
static void choose_input(uint64_t *random, struct ldpc_encode_task *task)
{
    const struct nr_code *code = &task->block.code;
    unsigned bits = nr_data_bits(code) - (one_in(random, 4) ? 0 : nr_crc_bits(code->crc));
    if (bits >= nr_crc_bits(PHYD_CRC_24A) && one_in(random, 3)) {
        bits -= nr_crc_bits(PHYD_CRC_24A);
        task->transport_bytes = 1 + random_below(random, one_in(random, 2) ? 64 : 10000);
    }
    task->input_bits = (uint16_t)bits;
    task->input_first_bit = random_below(random, one_in(random, 2) ? 8 : 50000);
}

static void compare_with_model(struct ldpc_cpu *cpu, uint64_t *random, struct ldpc_block block)
{
    struct ldpc_encode_task task = {.block = block};
    choose_input(random, &task);
    size_t input_bytes = divide_up(task.input_first_bit + task.input_bits, 8);
    uint8_t *input = random_buffer(random, max_unsigned(input_bytes, task.transport_bytes));
    /* A last byte that the block only begins is not the task's to touch. */
    size_t output_bytes = (block.first_coded_bit + block.coded_bits) / 8;
    uint8_t *wanted = random_buffer(random, output_bytes);
    uint8_t *got = copy_buffer(wanted, output_bytes);

    task.input = input;
    task.output = wanted;
    struct ldpc_result wanted_result = ldpc_cpu_encode(model, &task);
    task.output = got;
    struct ldpc_result result = ldpc_cpu_encode(cpu, &task);
    if (memcmp(&result, &wanted_result, sizeof result) != 0 ||
        memcmp(got, wanted, output_bytes) != 0)
        fail_msg("BG%u Zc %u F %u Ncb %u qm %u E %u flags %#x differs", block.code.base_graph,
                 block.code.lifting, block.code.filler_bits, block.code.buffer_bits, block.qm,
                 block.coded_bits, block.flags);
    free(input);
    free(wanted);
    free(got);
}

static void every_code_equals_the_model(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 1;
    for (unsigned i = 0; i < 2 * NR_LIFTINGS * TASKS_A_CODE; i++) {
        struct nr_code code = random_code(&random, 1 + i % 2, nr_liftings[i / 2 % NR_LIFTINGS]);
        struct ldpc_block block = random_block(&random, &code);
        if (one_in(&random, 3))
            block.flags |= LDPC_LSB_FIRST;
        compare_with_model(cpu, &random, block);
    }
}

/* Every way in which a block can begin and end within its first three bytes. */
static void the_shortest_outputs_equal_the_model(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 2;
    for (unsigned first = 0; first < 8; first++) {
        for (unsigned count = 1; count <= 17; count++) {
            struct nr_code code = random_code(&random, 2, 7);
            struct ldpc_block block = random_block(&random, &code);
            block.qm = 1;
            block.coded_bits = count;
            block.first_coded_bit = first;
            compare_with_model(cpu, &random, block);
            block.flags |= LDPC_LSB_FIRST;
            compare_with_model(cpu, &random, block);
        }
    }
}

static void long_repetition_equals_the_model(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 3;
    for (unsigned i = 0; i < 24; i++) {
        struct nr_code code = random_code(&random, 1 + i % 2, 13);
        struct ldpc_block block = random_block(&random, &code);
        unsigned bits = min_unsigned(LDPC_MAX_REPETITION * block.selection.slots, 200000);
        block.coded_bits = bits - bits % block.qm;
        compare_with_model(cpu, &random, block);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_FAST_PATHS(every_code_equals_the_model),
        TEST_ON_FAST_PATHS(the_shortest_outputs_equal_the_model),
        TEST_ON_FAST_PATHS(long_repetition_equals_the_model),
    };
    model = ldpc_cpu_create(ISA_MODEL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ldpc_cpu_destroy(model);
    return failures;
}
