#include "test/unit/kernels/random_task.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"

unsigned random_below(uint64_t *random, unsigned limit)
{
    return (unsigned)((awgn_random(random) >> 32) * limit >> 32);
}

bool one_in(uint64_t *random, unsigned times)
{
    return random_below(random, times) == 0;
}

static void *allocate(size_t bytes)
{
    void *buffer = malloc(bytes);
    if (!buffer)
        abort();
    return buffer;
}

void *random_buffer(uint64_t *random, size_t bytes)
{
    void *buffer = allocate(bytes);
    awgn_random_bytes(random, buffer, bytes);
    return buffer;
}

void *copy_buffer(const void *from, size_t bytes)
{
    return from ? memcpy(allocate(bytes), from, bytes) : NULL;
}

struct nr_code random_code(uint64_t *random, unsigned base_graph, unsigned lifting)
{
    struct nr_code code = {.lifting = (uint16_t)lifting, .base_graph = (uint8_t)base_graph};
    unsigned most_filler = nr_block_bits(&code) - NR_PUNCTURED_COLUMNS * lifting;
    unsigned full = nr_full_buffer_bits(&code);
    do {
        code.filler_bits = one_in(random, 4)    ? 0
                           : one_in(random, 16) ? most_filler
                           : one_in(random, 2)  ? random_below(random, most_filler)
                                                : random_below(random, 2 * lifting);
        code.buffer_bits = one_in(random, 2)    ? full
                           : one_in(random, 16) ? 1 + random_below(random, 16)
                                                : 1 + random_below(random, full);
        code.crc = (uint8_t)random_below(random, PHYD_CRC_24B + 1);
    } while (nr_select(&code, 0).slots == 0 || nr_data_bits(&code) <= nr_crc_bits(code.crc));
    return code;
}

struct ldpc_block random_block(uint64_t *random, const struct nr_code *code)
{
    static const uint8_t qms[] = {1, 2, 4, 6, 8, 10};
    struct ldpc_block block = {.code = *code, .qm = qms[random_below(random, sizeof qms)]};
    block.selection = nr_select(code, one_in(random, 2) ? 0 : random_below(random, 4));

    unsigned slots = block.selection.slots;
    unsigned most_bits = one_in(random, 16) ? 32 : one_in(random, 4) ? 4 * slots + 256 : slots;
    block.coded_bits = block.qm * (1 + random_below(random, divide_up(most_bits, block.qm)));

    if (one_in(random, 2)) {
        block.flags |= LDPC_SCRAMBLED;
        block.scrambling_seed = random_below(random, 1U << 31);
    }
    block.first_coded_bit = one_in(random, 2)    ? random_below(random, 8)
                            : one_in(random, 64) ? random_below(random, PHYD_MAX_CODED_BITS)
                                                 : random_below(random, 100000);
    return block;
}
