#include "client/cli/diagnosis/statistics.h"

#include <math.h>

#include "client/cli/diagnosis/reading.h"

enum {
    /* Saturation is told from the tail of a distribution by this many LLRs, */
    MIN_SATURATED = 4,
    /* and by outnumbering this many times over those of the next magnitude that occurs. */
    PILE_FACTOR = 2,
    OUTLIER_FACTOR = 4, /* over the median magnitude */
};

static void take_moments(const struct diagnosis_round *round, struct diagnosis_round_report *report)
{
    uint32_t count = round->coding.coded_bits;
    int64_t sum = 0;
    int64_t magnitudes = 0;
    int64_t squares = 0;
    uint32_t zeros = 0;
    int min = INT16_MAX;
    int max = INT16_MIN;
    for (size_t i = 0; i < count; i++) {
        int llr = reading_raw(round, i);
        sum += llr;
        magnitudes += abs(llr);
        squares += llr * llr;
        zeros += llr == 0;
        min = llr < min ? llr : min;
        max = llr > max ? llr : max;
    }
    report->llr_count = count;
    report->min = min;
    report->max = max;
    report->mean = (double)sum / count;
    report->mean_magnitude = (double)magnitudes / count;
    report->rms = sqrt((double)squares / count);
    report->zero_share = (double)zeros / count;
    report->histogram_limit = max > -min ? max : -min;
}

static void fill_histogram(const struct diagnosis_round *round,
                           struct diagnosis_round_report *report)
{
    const int middle = DIAGNOSIS_HISTOGRAM_BINS / 2;
    int width = 2 * report->histogram_limit + 1;
    for (size_t i = 0; i < report->llr_count; i++) {
        int llr = reading_raw(round, i);
        int away = (2 * abs(llr) * DIAGNOSIS_HISTOGRAM_BINS + width) / (2 * width);
        report->histogram[llr < 0 ? middle - away : middle + away]++;
    }
}

static int find_saturation(const struct diagnosis_round *round,
                           struct diagnosis_round_report *report)
{
    /* Two's complement reaches one further below zero. */
    int limit = report->min == -report->max - 1 ? report->max : report->histogram_limit;
    uint32_t saturated = 0;
    int next = 0;
    uint32_t at_next = 0;
    for (size_t i = 0; i < report->llr_count; i++) {
        int magnitude = abs(reading_raw(round, i));
        if (magnitude >= limit) {
            saturated++;
        } else if (magnitude >= next) {
            at_next = magnitude == next ? at_next + 1 : 1;
            next = magnitude;
        }
    }
    if (limit <= 0 || saturated < MIN_SATURATED || saturated < PILE_FACTOR * at_next)
        return 0;
    report->saturated_share = (double)saturated / report->llr_count;
    return limit;
}

int statistics_of_round(const struct diagnosis_round *round, struct diagnosis_round_report *report)
{
    take_moments(round, report);
    fill_histogram(round, report);
    return find_saturation(round, report);
}

int statistics_of_outliers(const struct diagnosis_round *round,
                           struct diagnosis_round_report *report)
{
    struct tally tally = {0};
    for (size_t i = 0; i < report->llr_count; i++)
        tally_add(&tally, reading_raw(round, i));
    int limit = (int)(OUTLIER_FACTOR * tally_median_magnitude(&tally)) + 1;
    double squares = 0, count = 0;
    for (size_t i = 0; i < report->llr_count; i++) {
        double llr = reading_raw(round, i);
        squares += fabs(llr) >= limit ? llr * llr : 0;
        count += fabs(llr) >= limit;
    }
    if (2 * squares < report->rms * report->rms * report->llr_count)
        return 0;
    report->outlier_share = count / report->llr_count;
    return limit;
}
