#include "kernels/ldpc/compare.h"

#include <string.h>

static uint32_t count_differing_bits(struct capture_section a, struct capture_section b)
{
    uint32_t count = 0;
    for (size_t i = 0; a.data && b.data && i < a.bytes; i++)
        if (a.data[i] != b.data[i])
            count += (uint32_t)__builtin_popcount(a.data[i] ^ b.data[i]);
    return count;
}

static uint32_t count_differing_items(struct capture_section a, struct capture_section b,
                                      size_t item_bytes)
{
    uint32_t count = 0;
    for (size_t i = 0; a.data && b.data && i < a.bytes; i += item_bytes)
        count += memcmp(a.data + i, b.data + i, item_bytes) != 0;
    return count;
}

struct ldpc_differences ldpc_compare_rounds(const struct capture_round *a,
                                            const struct capture_round *b)
{
    const struct phyd_completion *x = &a->completion, *y = &b->completion;
    struct ldpc_differences found = {
        .output_bits = count_differing_bits(a->sections[JOB_OUTPUT], b->sections[JOB_OUTPUT]),
        .soft_bits = count_differing_items(a->sections[JOB_SOFT_OUT], b->sections[JOB_SOFT_OUT],
                                           sizeof(int16_t))};
    if (x->status != y->status)
        found.what |= LDPC_DIFFERS_STATUS;
    if (x->ldpc.iterations != y->ldpc.iterations ||
        (x->flags ^ y->flags) & (PHYD_DONE_DEEP | PHYD_DONE_DEEP_SKIPPED))
        found.what |= LDPC_DIFFERS_ITERATIONS;
    if (x->ldpc.blocks != y->ldpc.blocks || x->ldpc.blocks_passed != y->ldpc.blocks_passed ||
        count_differing_bits(a->sections[JOB_BLOCK_RESULTS], b->sections[JOB_BLOCK_RESULTS]))
        found.what |= LDPC_DIFFERS_BLOCKS;
    if (found.output_bits)
        found.what |= LDPC_DIFFERS_OUTPUT;
    if (found.soft_bits || x->ldpc.soft_count != y->ldpc.soft_count)
        found.what |= LDPC_DIFFERS_SOFT_BITS;
    return found;
}

const char *ldpc_difference_name(enum ldpc_difference difference)
{
    static const char *const names[LDPC_DIFFERENCE_KINDS] = {
        "status", "iterations", "block results", "output bits", "soft bits"};
    return names[__builtin_ctz(difference)];
}
