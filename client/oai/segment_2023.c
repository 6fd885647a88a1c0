/* The interface of libldpc_phyd2023.so. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "client/oai/abi_2023.h"
#include "client/oai/plugin.h"
#include "client/oai/segment.h"

const char segment_advice[] = "_phyd2023 is for 2023.w08b, and _phyd for " OAI2025_RELEASES;

/* This interface has no way to refuse to start, and no shutdown. */
static void start_or_exit(void)
{
    if (!plugin_start())
        exit(EXIT_FAILURE);
}

static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_or_exit);
}

int ldpc_autoinit(void *argument)
{
    (void)argument;
    start_once();
    return 0;
}

void nrLDPC_initcall(struct oai_segment_code *code, int8_t *llrs, uint8_t *output)
{
    (void)code;
    (void)llrs;
    (void)output;
}

/* The kind of CRC is not passed, so the decoder stops on parity alone. */
int32_t nrLDPC_decod(struct oai_segment_code *code, int8_t *llrs, uint8_t *output, void *profile)
{
    (void)profile;
    start_once();
    return segment_decode(code, PHYD_CRC_NONE, llrs, output);
}

/* Eight at a time: the product puts bit i of a byte in byte i, and the sum carries it to bit 7. */
static void unpack(const struct segment_group *group, unsigned segment, uint8_t *output)
{
    uint32_t bit = 0;
    for (; bit + 8 <= group->coded_bits; bit += 8) {
        uint64_t spread = group->codewords[segment][bit / 8] * UINT64_C(0x0101010101010101) &
                          UINT64_C(0x8040201008040201);
        spread = (spread + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);
        memcpy(output + bit, &spread, sizeof spread);
    }
    for (; bit < group->coded_bits; bit++)
        output[bit] = segment_coded_bit(group, segment, bit);
}

int nrLDPC_encod(uint8_t **segments, uint8_t **outputs, int lifting, int info_columns,
                 short block_bits, short base_graph, struct oai2023_segment_group *group)
{
    start_once();
    struct segment_group encoded;
    encoded.base_graph = base_graph;
    encoded.lifting = lifting;
    encoded.info_columns = info_columns;
    encoded.block_bits = block_bits;
    unsigned first = min_unsigned(GROUP_SEGMENTS * group->index, group->segment_count);
    unsigned count = min_unsigned(group->segment_count - first, GROUP_SEGMENTS);
    bool is_done = segment_encode(&encoded, segments + first, count);
    for (unsigned i = 0; i < count; i++)
        unpack(&encoded, i, outputs[first + i]);
    return is_done ? 0 : -1;
}
