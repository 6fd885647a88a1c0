/* The model and the fast paths against answers that come from elsewhere. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/kernels/cpu_paths.h"

enum {
    MAX_BITS = 2048,
    EXAMPLES = 4,
};

struct bits {
    uint8_t bytes[MAX_BITS / 8];
    unsigned count;
};

static unsigned bit_at(const struct bits *bits, unsigned index)
{
    return bits->bytes[index / 8] >> (7 - index % 8) & 1;
}

static void require_equal_bits(const struct bits *got, const struct bits *wanted)
{
    assert_int_equal(got->count, wanted->count);
    assert_memory_equal(got->bytes, wanted->bytes, sizeof got->bytes);
}

static struct ldpc_block block_of(struct nr_code code, unsigned rv, unsigned qm, unsigned count)
{
    return (struct ldpc_block){
        .code = code, .selection = nr_select(&code, rv), .coded_bits = count, .qm = (uint8_t)qm};
}

static struct bits encode(struct ldpc_cpu *cpu, struct ldpc_block block, const struct bits *input)
{
    struct bits coded = {.count = block.coded_bits};
    struct ldpc_encode_task task = {
        .block = block, .input = input->bytes, .output = coded.bytes, .input_bits = input->count};
    struct ldpc_result result = ldpc_cpu_encode(cpu, &task);
    assert_int_equal(result.outcome, LDPC_PASSED);
    coded.bytes[coded.count / 8] |= result.edges[1];
    return coded;
}

/* Decodes clean LLRs of `coded` into all K' bits. */
static struct ldpc_result decode(struct ldpc_cpu *cpu, struct ldpc_block block,
                                 const struct bits *coded, unsigned transport_bits,
                                 struct bits *data)
{
    int8_t llrs[MAX_BITS];
    for (unsigned i = 0; i < coded->count; i++)
        llrs[i] = bit_at(coded, i) ? -40 : 40;
    *data = (struct bits){.count = nr_data_bits(&block.code)};
    struct ldpc_decode_task task = {.block = block,
                                    .llrs = llrs,
                                    .output = data->bytes,
                                    .output_bits = data->count,
                                    .transport_bits = transport_bits,
                                    .soft_count =
                                        nr_selection_reach(&block.selection, block.coded_bits),
                                    .gain = PHYD_GAIN_ONE,
                                    .max_iterations = PHYD_MAX_ITERATIONS};
    struct ldpc_result result = ldpc_cpu_decode(cpu, &task);
    data->bytes[data->count / 8] |= result.edges[1];
    return result;
}

/* The check values of CRC-16/XMODEM, CRC-24/LTE-A and CRC-24/LTE-B in the CRC RevEng catalogue. */
static void crcs_have_their_published_check_values(void **state)
{
    static const uint32_t checks[] = {
        [PHYD_CRC_16] = 0x31c3, [PHYD_CRC_24A] = 0xcde703, [PHYD_CRC_24B] = 0x23ef52};
    static const struct bits message = {"123456789", 72};
    struct ldpc_cpu *cpu = cpu_under_test(state);

    for (unsigned crc = PHYD_CRC_16; crc <= PHYD_CRC_24B; crc++) {
        unsigned width = nr_crc_bits(crc);
        struct nr_code code = {.lifting = 10, .buffer_bits = 500, .base_graph = 2, .crc = crc};
        code.filler_bits = nr_block_bits(&code) - message.count - width;
        struct ldpc_block block = block_of(code, 0, 1, 400);
        struct bits coded = encode(cpu, block, &message);
        uint32_t sent = 0;
        for (unsigned i = 0; i < width; i++)
            sent =
                sent << 1 | bit_at(&coded, message.count - NR_PUNCTURED_COLUMNS * code.lifting + i);
        assert_int_equal(sent, checks[crc]);

        struct bits data;
        struct ldpc_result result = decode(cpu, block, &coded, message.count, &data);
        assert_int_equal(result.outcome, LDPC_PASSED);
        assert_int_equal(result.transport_crc, checks[PHYD_CRC_24A]);
    }
}

static void read_examples(char *text, size_t room)
{
    char path[4096];
    const char *folder = getenv("PHYD_TEST_DATA");
    assert_non_null(folder);
    snprintf(path, sizeof path, "%s/encode-examples.txt", folder);
    FILE *file = fopen(path, "r");
    if (!file)
        fail_msg("can't open %s: %s", path, strerror(errno));
    size_t length = fread(text, 1, room, file);
    fclose(file);
    assert_in_range(length, 1, room - 1);
    text[length] = '\0';
}

static const char *after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    assert_non_null(found);
    return found + strlen(label);
}

static unsigned number_after(const char *text, const char *label)
{
    return (unsigned)strtoul(after(text, label), NULL, 10);
}

/* A stage is "NAME (COUNT bits)", then indented lines of hex. */
static struct bits stage(const char *example, const char *label)
{
    struct bits bits = {.count = number_after(example, label)};
    assert_in_range(bits.count, 1, MAX_BITS - 1);
    const char *hex = after(after(example, label), ")");
    for (unsigned i = 0; i < divide_up(bits.count, 8); i++, hex += 2) {
        hex += strspn(hex, " \n");
        bits.bytes[i] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
    return bits;
}

/* The encoder's whole output is what rv 0 sends of a full buffer, with the filler left out. */
static void check_encoded(struct ldpc_cpu *cpu, struct nr_code code, const char *example)
{
    struct bits payload = stage(example, "\npayload (");
    struct bits encoded = stage(example, "\nencoded (");
    code.buffer_bits = nr_full_buffer_bits(&code);
    struct ldpc_block block = block_of(code, 0, 1, code.buffer_bits - code.filler_bits);
    struct bits coded = encode(cpu, block, &payload);
    assert_int_equal(encoded.count, code.buffer_bits);
    for (unsigned slot = 0; slot < coded.count; slot++)
        assert_int_equal(bit_at(&coded, slot),
                         bit_at(&encoded, nr_slot_position(&block.selection, slot)));
}

static void check_example(struct ldpc_cpu *cpu, const char *example)
{
    struct nr_code code = {.lifting = number_after(example, " zc="),
                           .filler_bits = number_after(example, " filler="),
                           .buffer_bits = number_after(example, " ncb="),
                           .base_graph = number_after(example, " bg="),
                           .crc = PHYD_CRC_16};
    unsigned rv = number_after(example, " rv=");
    unsigned count = number_after(example, " g=");
    struct ldpc_block sent = block_of(code, rv, number_after(example, " qm="), count);
    struct bits payload = stage(example, "\npayload (");
    struct bits after_crc = stage(example, "\nafter_crc (");
    struct bits selected = stage(example, "\nselected (");
    struct bits rate_matched = stage(example, "\nrate_matched (");

    check_encoded(cpu, code, example);
    struct bits got = encode(cpu, block_of(code, rv, 1, count), &payload);
    require_equal_bits(&got, &selected);
    got = encode(cpu, sent, &payload);
    require_equal_bits(&got, &rate_matched);

    /* A short rv 2 has no systematic bits, and need not decode alone. */
    bool passed = decode(cpu, sent, &rate_matched, 0, &got).outcome == LDPC_PASSED;
    assert_true(passed || rv == 2);
    if (passed)
        require_equal_bits(&got, &after_crc);
}

static void worked_examples_match_at_each_stage(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    char text[8192];
    read_examples(text, sizeof text);
    const char *example = text;
    for (unsigned i = 0; i < EXAMPLES; i++) {
        example = after(example, "\ntbs=");
        check_example(cpu, example);
    }
}

static void the_fastest_path_is_the_widest_that_runs(void **state)
{
    struct ldpc_cpu *widest = NULL;
    for (enum isa isa = ISAS - 1; !widest; isa--)
        widest = ldpc_cpu_create(isa);
    assert_string_equal(ldpc_cpu_name(cpu_under_test(state)), ldpc_cpu_name(widest));
    ldpc_cpu_destroy(widest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_ALL_PATHS(crcs_have_their_published_check_values),
        TEST_ON_ALL_PATHS(worked_examples_match_at_each_stage),
        TEST_ON_PATH(the_fastest_path_is_the_widest_that_runs, FASTEST),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
