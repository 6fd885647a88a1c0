/* Transport block size (TS 38.214 5.1.3.2) and base graph (TS 38.212 7.2.2), in exact integers. */
#include <errno.h>
#include <phyd/nr.h>
#include <string.h>

#include "proto/ldpc_layout.h"

enum {
    MAX_PRBS = 275,
    MAX_SYMBOLS = 14,
    SUBCARRIERS = 12,
    MAX_COUNTED_RES = 156, /* of one PRB */
    RATE_ONE = 2048,
    /* N_info is held with this many binary places: 11 for the rate and 2 for the scaling. */
    FRACTION_BITS = 13,
    TRANSPORT_CRC_BITS = 24,
};

/* Table 5.1.3.2-1. */
static const uint16_t small_sizes[] = {
    24,   32,   40,   48,   56,   64,   72,   80,   88,   96,   104,  112,  120,  128,  136,  144,
    152,  160,  168,  176,  184,  192,  208,  224,  240,  256,  272,  288,  304,  320,  336,  352,
    368,  384,  408,  432,  456,  480,  504,  528,  552,  576,  608,  640,  672,  704,  736,  768,
    808,  848,  888,  928,  984,  1032, 1064, 1128, 1160, 1192, 1224, 1256, 1288, 1320, 1352, 1416,
    1480, 1544, 1608, 1672, 1736, 1800, 1864, 1928, 2024, 2088, 2152, 2216, 2280, 2408, 2472, 2536,
    2600, 2664, 2728, 2792, 2856, 2976, 3104, 3240, 3368, 3496, 3624, 3752, 3824};

static unsigned floor_log2(uint32_t value)
{
    return 31 - (unsigned)__builtin_clz(value | 1);
}

static bool is_low_rate(const struct phyd_nr_grant *grant)
{
    return grant->rate_x2048 <= RATE_ONE / 4;
}

/* Step 3. This and step 4 round at multiples of 8 or more, so N_info's fraction is irrelevant. */
static uint32_t small_size(uint32_t info_bits)
{
    unsigned shift = max_unsigned(floor_log2(info_bits), 9) - 6;
    uint32_t quantised = info_bits >> shift << shift;
    const uint16_t *size = small_sizes;
    while (*size < quantised)
        size++;
    return *size;
}

/* Step 4. */
static uint32_t large_size(uint32_t info_bits, bool low_rate)
{
    uint32_t payload_bits = info_bits - TRANSPORT_CRC_BITS;
    uint32_t unit = UINT32_C(1) << floor_log2(payload_bits) >> 5;
    uint32_t quantised = max_unsigned((payload_bits + unit / 2) & ~(unit - 1), 3840);
    uint32_t attached_bits = quantised + TRANSPORT_CRC_BITS;

    uint32_t blocks = 1;
    if (low_rate)
        blocks = divide_up(attached_bits, 3816);
    else if (quantised > 8424)
        blocks = divide_up(attached_bits, 8424);
    return 8 * blocks * divide_up(attached_bits, 8 * blocks) - TRANSPORT_CRC_BITS;
}

static uint8_t base_graph_for(uint32_t tbs, const struct phyd_nr_grant *grant)
{
    bool middle_rate = 100 * grant->rate_x2048 <= 67 * RATE_ONE;
    return tbs <= 292 || (tbs <= NR_MAX_SMALL_TBS && middle_rate) || is_low_rate(grant) ? 2 : 1;
}

static bool is_valid(const struct phyd_nr_grant *grant)
{
    static const uint8_t zeros[sizeof grant->reserved];
    return grant->prbs >= 1 && grant->prbs <= MAX_PRBS && grant->rate_x2048 >= 1 &&
           grant->rate_x2048 < RATE_ONE && grant->symbols <= MAX_SYMBOLS &&
           grant->overhead_res <= 18 && grant->overhead_res % 6 == 0 &&
           grant->dmrs_res + grant->overhead_res < SUBCARRIERS * grant->symbols &&
           nr_is_modulation_order(grant->qm) && grant->layers >= 1 &&
           grant->layers <= NR_MAX_LAYERS && grant->tb_scaling_log2 <= 2 &&
           memcmp(grant->reserved, zeros, sizeof zeros) == 0;
}

int phyd_nr_grant_coding(const struct phyd_nr_grant *grant, struct phyd_ldpc *ldpc)
{
    if (!is_valid(grant))
        return -EINVAL;

    uint32_t data_res = SUBCARRIERS * (uint32_t)grant->symbols - grant->dmrs_res;
    uint32_t bits_per_re = (uint32_t)grant->prbs * grant->qm * grant->layers; /* over all PRBs */
    uint64_t counted_res = min_unsigned(data_res - grant->overhead_res, MAX_COUNTED_RES);
    uint64_t info = counted_res * bits_per_re * grant->rate_x2048 * (4U >> grant->tb_scaling_log2);
    uint32_t info_bits = (uint32_t)(info >> FRACTION_BITS);
    uint32_t tbs = info <= (uint64_t)NR_MAX_SMALL_TBS << FRACTION_BITS
                       ? small_size(info_bits)
                       : large_size(info_bits, is_low_rate(grant));
    if (tbs > PHYD_MAX_TBS)
        return -EINVAL;

    ldpc->tbs = tbs;
    ldpc->base_graph = base_graph_for(tbs, grant);
    ldpc->qm = grant->qm;
    ldpc->layers = grant->layers;
    ldpc->coded_bits = data_res * bits_per_re;
    return 0;
}

uint32_t phyd_nr_scrambling_seed(uint16_t rnti, uint16_t nid)
{
    return ((uint32_t)rnti << 15) + nid;
}
