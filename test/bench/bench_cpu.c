/* Times whole code-block tasks on one core, for each fast path that this processor has. Decoding is
 * of int8 QPSK LLRs and includes rate recovery and the CRC; encoding includes the CRC and rate
 * matching. Each figure is the thread's CPU time a task, in the best of several batches. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/cpu.h"
#include "proto/clock.h"

enum {
    ITERATIONS = 10,
    INPUTS = 8, /* rotated, so that no branch learns one */
    BATCHES = 15,
    DECODES_A_BATCH = 2 * INPUTS,
    ENCODES_A_BATCH = 64 * INPUTS,
    QM = 2,
};

struct shape {
    const char *name;
    struct nr_code code;
    unsigned coded_bits;
    double esn0_db; /* where it decodes in a few iterations */
};

static const struct shape shapes[] = {
    {"BG1 Zc 384, 4 rows", {384, 0, 66 * 384, 1, PHYD_CRC_24B}, 24 * 384, 8.5},
    {"BG1 Zc 384, 13 rows", {384, 0, 66 * 384, 1, PHYD_CRC_24B}, 33 * 384, 5.0},
    {"BG1 Zc 384, 46 rows", {384, 0, 66 * 384, 1, PHYD_CRC_24B}, 66 * 384, 1.0},
    {"BG2 Zc 384, 42 rows", {384, 0, 50 * 384, 2, PHYD_CRC_24B}, 50 * 384, -1.5},
    {"Msg3, 56 bits in 864", {12, 48, 50 * 12, 2, PHYD_CRC_16}, 864, -2.5},
};

struct input {
    uint8_t payload[NR_MAX_BLOCK_BITS / 8];
    uint8_t coded[NR_MAX_BUFFER_BITS / 8];
    int8_t llrs[NR_MAX_BUFFER_BITS];
};

static struct input inputs[INPUTS];

static unsigned payload_bits(const struct shape *shape)
{
    return nr_data_bits(&shape->code) - nr_crc_bits(shape->code.crc);
}

static struct ldpc_block block_of(const struct shape *shape, unsigned flags)
{
    return (struct ldpc_block){.code = shape->code,
                               .selection = nr_select(&shape->code, 0),
                               .coded_bits = shape->coded_bits,
                               .qm = QM,
                               .flags = (uint8_t)flags};
}

static void encode_into(struct ldpc_cpu *cpu, const struct shape *shape, const uint8_t *payload,
                        uint8_t *coded)
{
    struct ldpc_encode_task task = {.block = block_of(shape, 0),
                                    .input = payload,
                                    .output = coded,
                                    .input_bits = payload_bits(shape)};
    ldpc_cpu_encode(cpu, &task);
}

static bool encodes(struct ldpc_cpu *cpu, const struct shape *shape, const struct input *input,
                    unsigned flags)
{
    (void)flags;
    uint8_t coded[sizeof input->coded];
    encode_into(cpu, shape, input->payload, coded);
    return memcmp(coded, input->coded, shape->coded_bits / 8) == 0;
}

static bool decodes(struct ldpc_cpu *cpu, const struct shape *shape, const struct input *input,
                    unsigned flags)
{
    uint8_t payload[sizeof input->payload];
    struct ldpc_decode_task task = {.block = block_of(shape, flags),
                                    .llrs = input->llrs,
                                    .output = payload,
                                    .output_bits = payload_bits(shape),
                                    .transport_bits = payload_bits(shape),
                                    .gain = PHYD_GAIN_ONE,
                                    .max_iterations = ITERATIONS};
    task.soft_count = nr_selection_reach(&task.block.selection, shape->coded_bits);
    return ldpc_cpu_decode(cpu, &task).outcome == LDPC_PASSED &&
           memcmp(payload, input->payload, task.output_bits / 8) == 0;
}

static void make_inputs(struct ldpc_cpu *model, const struct shape *shape)
{
    struct awgn air = {.random = 1, .esn0_db = shape->esn0_db, .scale = 4, .qm = QM};
    for (struct input *input = inputs; input < inputs + INPUTS; input++) {
        awgn_random_bytes(&air.random, input->payload, sizeof input->payload);
        encode_into(model, shape, input->payload, input->coded);
        awgn_send_i8(&air, input->coded, shape->coded_bits, input->llrs);
    }
}

static double thread_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return ((double)now.tv_sec * NS_PER_SECOND + (double)now.tv_nsec) / NS_PER_US;
}

typedef bool checked_task(struct ldpc_cpu *cpu, const struct shape *shape,
                          const struct input *input, unsigned flags);

static double time_us(checked_task *run, struct ldpc_cpu *cpu, const struct shape *shape,
                      unsigned flags, unsigned tasks)
{
    double best = 0;
    for (unsigned batch = 0; batch < BATCHES; batch++) {
        double start = thread_us();
        for (unsigned i = 0; i < tasks; i++) {
            if (!run(cpu, shape, &inputs[i % INPUTS], flags)) {
                fprintf(stderr, "bench_cpu: wrong output from the %s path for %s\n",
                        ldpc_cpu_name(cpu), shape->name);
                exit(EXIT_FAILURE);
            }
        }
        double each = (thread_us() - start) / tasks;
        best = batch == 0 || each < best ? each : best;
    }
    return best;
}

static void print_rows(struct ldpc_cpu *cpu, struct ldpc_cpu *model)
{
    printf("%-22s %15s %15s %9s\n", ldpc_cpu_name(cpu), "10 iterations", "early stop", "encode");
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        const struct shape *shape = &shapes[i];
        make_inputs(model, shape);
        double fixed = time_us(decodes, cpu, shape, LDPC_NO_EARLY_STOP, DECODES_A_BATCH);
        double early = time_us(decodes, cpu, shape, 0, DECODES_A_BATCH);
        double encode = time_us(encodes, cpu, shape, 0, ENCODES_A_BATCH);
        printf("%-22s %12.1f us %12.1f us %6.2f us\n", shape->name, fixed, early, encode);
    }
}

int main(void)
{
    struct ldpc_cpu *model = ldpc_cpu_create(ISA_MODEL);
    if (!model) {
        perror("bench_cpu");
        return EXIT_FAILURE;
    }
    for (enum isa isa = isa_choose(ISA_FASTEST); isa > ISA_MODEL; isa--) {
        struct ldpc_cpu *cpu = ldpc_cpu_create(isa);
        if (cpu)
            print_rows(cpu, model);
        ldpc_cpu_destroy(cpu);
    }
    ldpc_cpu_destroy(model);
    return EXIT_SUCCESS;
}
