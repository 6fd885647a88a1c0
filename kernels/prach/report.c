#include "kernels/prach/report.h"

#include <float.h>

enum {
    MOST_TIMING_ADVANCE = 3846
};

/* At numerology 0: 16 x 64 Tc. */
#define TIMING_ADVANCE_US (1 / 1.92F)

static float unscaled(const struct prach_report *report, float power)
{
    return (float)fmin((double)power / report->scale / report->scale, FLT_MAX);
}

void prach_report_noise(struct prach_report *report)
{
    report->result = (struct phyd_prach_result){
        .noise_power = report->noise > 0 ? unscaled(report, report->noise) : 0,
        .max_delay_us = report->search->latest * report->search->chip_us};
}

void prach_report_preamble(struct prach_report *report, unsigned index, float delay, float energy,
                           float margin)
{
    const struct prach_search *search = report->search;
    float power =
        energy / (float)(search->antennas * search->length * search->symbols * search->symbols);
    float delay_us = delay * search->chip_us;
    float advance = roundf(delay_us / TIMING_ADVANCE_US * (float)(1 << report->numerology));
    report->result.found |= UINT64_C(1) << index;
    report->preambles[report->result.preambles++] = (struct phyd_preamble){
        .index = index,
        .timing_advance = (uint16_t)fminf(fmaxf(advance, 0), MOST_TIMING_ADVANCE),
        .delay_us = delay_us,
        .power = unscaled(report, power),
        .snr_db = 10 * log10f(power / fmaxf(report->noise, power * FLT_EPSILON)),
        .margin_db = 10 * log10f(margin)};
}
