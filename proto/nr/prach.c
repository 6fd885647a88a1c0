#include "proto/nr/prach.h"

const struct nr_prach_format nr_prach_formats[NR_PRACH_FORMATS] = {
    [PHYD_PRACH_0] = {"0", NR_PRACH_LONG, 1250, 1, 24576, 3168},
    [PHYD_PRACH_1] = {"1", NR_PRACH_LONG, 1250, 2, 24576, 21024},
    [PHYD_PRACH_2] = {"2", NR_PRACH_LONG, 1250, 4, 24576, 4688},
    [PHYD_PRACH_3] = {"3", NR_PRACH_LONG, 5000, 4, 6144, 3168},
    [PHYD_PRACH_A1] = {"A1", NR_PRACH_SHORT, 0, 2, 2048, 288},
    [PHYD_PRACH_A2] = {"A2", NR_PRACH_SHORT, 0, 4, 2048, 576},
    [PHYD_PRACH_A3] = {"A3", NR_PRACH_SHORT, 0, 6, 2048, 864},
    [PHYD_PRACH_B1] = {"B1", NR_PRACH_SHORT, 0, 2, 2048, 216},
    [PHYD_PRACH_B2] = {"B2", NR_PRACH_SHORT, 0, 4, 2048, 360},
    [PHYD_PRACH_B3] = {"B3", NR_PRACH_SHORT, 0, 6, 2048, 504},
    [PHYD_PRACH_B4] = {"B4", NR_PRACH_SHORT, 0, 12, 2048, 936},
    [PHYD_PRACH_C0] = {"C0", NR_PRACH_SHORT, 0, 1, 2048, 1240},
    [PHYD_PRACH_C2] = {"C2", NR_PRACH_SHORT, 0, 4, 2048, 2048},
};

int nr_prach_shift_step(uint32_t scs_hz, unsigned restricted_set, unsigned zone)
{
    /* By spacing, then by set. Only the first zone of an unrestricted set has a step of 0. */
    static const uint16_t steps[][PHYD_RESTRICTED_B + 1][NR_PRACH_ZONES] = {
        {{0, 13, 15, 18, 22, 26, 32, 38, 46, 59, 76, 93, 119, 167, 279, 419},
         {15, 18, 22, 26, 32, 38, 46, 55, 68, 82, 100, 128, 158, 202, 237},
         {15, 18, 22, 26, 32, 38, 46, 55, 68, 82, 100, 118, 137}},
        {{0, 13, 26, 33, 38, 41, 49, 55, 64, 76, 93, 119, 139, 209, 279, 419},
         {36, 57, 72, 81, 89, 94, 103, 112, 121, 132, 137, 152, 173, 195, 216, 237},
         {36, 57, 60, 63, 65, 68, 71, 77, 81, 85, 97, 109, 122, 137}},
        {{0, 2, 4, 6, 8, 10, 12, 13, 15, 17, 19, 23, 27, 34, 46, 69}},
    };
    if (restricted_set > PHYD_RESTRICTED_B || zone >= NR_PRACH_ZONES)
        return -1;
    int step = steps[scs_hz == 1250 ? 0 : scs_hz == 5000 ? 1 : 2][restricted_set][zone];
    return step || (!restricted_set && !zone) ? step : -1;
}
