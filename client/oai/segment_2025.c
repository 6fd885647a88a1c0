/* The per-segment interface of libldpc_phyd.so. */
#include <stdatomic.h>

#include "client/oai/abi_2025.h"
#include "client/oai/plugin.h"
#include "client/oai/segment.h"

enum {
    LOWEST_ADDRESS = 4096
};

const char segment_advice[] =
    "the per-segment functions of _phyd are for the ldpctest of 2025.w36 to 2026.w11, "
    "and those of _phyd2023 for 2023.w08b";

/* ldpctest starts the library again for every segment, and never shuts it down. */
static _Atomic bool started;

int32_t LDPCinit(void)
{
    if (!atomic_exchange(&started, true))
        started = plugin_start();
    return started ? 0 : -1;
}

int32_t LDPCshutdown(void)
{
    if (atomic_exchange(&started, false))
        plugin_stop();
    return 0;
}

int32_t LDPCdecoder(struct oai2025_segment_code *code, int8_t *llrs, uint8_t *output, void *profile,
                    void *abort_flag)
{
    (void)profile;
    (void)abort_flag;
    static const enum phyd_crc crcs[] = {
        [OAI_CRC_24A] = PHYD_CRC_24A, [OAI_CRC_24B] = PHYD_CRC_24B, [OAI_CRC_16] = PHYD_CRC_16};
    /* Up to v2.3.0, three bytes that identify the block come before the buffers. */
    if ((uintptr_t)llrs < LOWEST_ADDRESS || (uintptr_t)output < LOWEST_ADDRESS ||
        (code->crc_test && (uint32_t)code->crc > OAI_CRC_16))
        segment_refuse("the decoder");
    return segment_decode(&code->head, code->crc_test ? crcs[code->crc] : PHYD_CRC_NONE, llrs,
                          output);
}

int32_t LDPCencoder(uint8_t **segments, uint8_t *output, struct oai2025_segment_group *group)
{
    struct segment_group encoded;
    encoded.base_graph = group->base_graph;
    encoded.lifting = group->lifting;
    encoded.info_columns = group->info_columns;
    encoded.block_bits = group->block_bits;
    unsigned first = min_unsigned(group->first_segment, group->segment_count);
    unsigned count = min_unsigned(group->segment_count - first, GROUP_SEGMENTS);
    bool is_done = segment_encode(&encoded, segments + first, count);

    for (uint32_t bit = 0; bit < encoded.coded_bits; bit++) {
        uint8_t byte = 0;
        for (unsigned i = 0; i < count; i++)
            byte |= (uint8_t)(segment_coded_bit(&encoded, i, bit) << i);
        output[bit] = byte;
    }
    return is_done ? 0 : -1;
}
